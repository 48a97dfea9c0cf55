//! Arithmetic, comparisons and conversions.

use std::cmp::Ordering;

use num_bigint::{BigInt as Integer, Sign};
use num_traits::{Signed, ToPrimitive, Zero};
use surmise_js_bytecode::TypeTest;

use crate::bigint::MAX_BIGINT_BITS;
use crate::convert::Hint;
use crate::cx::Cx;
use crate::error::{Completion, Result};
use crate::feedback::Operands;
use crate::handle::Value;
use crate::heap::Kind;
use crate::number::{power, to_int32};
use crate::raw::Raw;

/// An operator with two operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
#[expect(missing_docs, reason = "the names say what each does")]
pub enum Binary {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Exponentiate,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    ShiftRightUnsigned,
}

impl Binary {
    /// The result for two integers, if it is an integer and quick to find.
    #[inline(always)]
    pub(crate) fn on_ints(self, left: i32, right: i32) -> Option<i32> {
        match self {
            Binary::Add => left.checked_add(right),
            Binary::Subtract => left.checked_sub(right),
            // A zero may have to be negative.
            Binary::Multiply => {
                left.checked_mul(right).filter(|&product| product != 0 || left | right >= 0)
            }
            Binary::Divide => (left > 0 && right > 0 && left % right == 0).then(|| left / right),
            Binary::Remainder => (left >= 0 && right > 0).then(|| left % right),
            Binary::Exponentiate => left.checked_pow(right.try_into().ok()?),
            Binary::And => Some(left & right),
            Binary::Or => Some(left | right),
            Binary::Xor => Some(left ^ right),
            Binary::ShiftLeft => Some(left.wrapping_shl(right.cast_unsigned())),
            Binary::ShiftRight => Some(left.wrapping_shr(right.cast_unsigned())),
            Binary::ShiftRightUnsigned => {
                left.cast_unsigned().wrapping_shr(right.cast_unsigned()).try_into().ok()
            }
        }
    }

    #[inline(always)]
    pub(crate) fn on_doubles(self, left: f64, right: f64) -> Raw {
        match self {
            Binary::Add => Raw::double(left + right),
            Binary::Subtract => Raw::double(left - right),
            Binary::Multiply => Raw::double(left * right),
            Binary::Divide => Raw::number(left / right),
            _ => self.on_doubles_slowly(left, right),
        }
    }

    #[inline(never)]
    fn on_doubles_slowly(self, left: f64, right: f64) -> Raw {
        match self {
            Binary::Remainder => Raw::number(remainder(left, right)),
            Binary::Exponentiate => Raw::number(power(left, right)),
            Binary::ShiftRightUnsigned => Raw::unsigned(
                to_int32(left).cast_unsigned().wrapping_shr(to_int32(right).cast_unsigned()),
            ),
            _ => self.on_ints(to_int32(left), to_int32(right)).map_or(Raw::UNDEFINED, Raw::int),
        }
    }

    fn on_bigints(self, cx: &Cx<'_>, left: Integer, right: Integer) -> Result<Integer> {
        let fits = |bits: Option<u64>| {
            bits.filter(|&bits| bits <= MAX_BIGINT_BITS).ok_or_else(|| cx.bigint_too_large())
        };
        Ok(match self {
            Binary::Add => left + right,
            Binary::Subtract => left - right,
            Binary::Multiply => left * right,
            Binary::Divide | Binary::Remainder if right.is_zero() => {
                return Err(cx.range_error("Division by zero"));
            }
            Binary::Divide => left / right,
            Binary::Remainder => left % right,
            Binary::Exponentiate if right.is_negative() => {
                return Err(cx.range_error("The exponent of a BigInt must not be negative"));
            }
            // Only the parity of a large exponent matters to 0, 1 and -1.
            Binary::Exponentiate if left.bits() <= 1 && !right.is_zero() => {
                left.pow(2 - u32::from(right.bit(0)))
            }
            Binary::Exponentiate => {
                fits(
                    right
                        .to_u64()
                        .and_then(|exponent| exponent.checked_mul(left.bits().saturating_sub(1))),
                )?;
                left.pow(right.to_u32().unwrap_or(0))
            }
            Binary::And => left & right,
            Binary::Or => left | right,
            Binary::Xor => left ^ right,
            Binary::ShiftLeft | Binary::ShiftRight => match (self == Binary::ShiftLeft)
                == (right.sign() != Sign::Minus)
            {
                true if left.is_zero() => left,
                true => left << fits(right.magnitude().to_u64())?,
                false => {
                    left >> right.magnitude().to_u64().unwrap_or(u64::MAX).min(2 * MAX_BIGINT_BITS)
                }
            },
            Binary::ShiftRightUnsigned => {
                return Err(cx.type_error("A BigInt has no unsigned right shift"));
            }
        })
    }
}

/// Number::remainder. Integer division is much quicker than the general case.
fn remainder(left: f64, right: f64) -> f64 {
    let (dividend, divisor) = (left as i64, right as i64);
    let are_positive_integers = dividend > 0
        && divisor > 0
        && dividend.max(divisor) < i64::MAX
        && (dividend as f64, divisor as f64) == (left, right);
    if are_positive_integers { (dividend % divisor) as f64 } else { left % right }
}

pub fn binary<'s>(
    cx: &mut Cx<'s>,
    operator: Binary,
    mut left: Value<'s>,
    mut right: Value<'s>,
    feedback: &Operands,
) -> Completion<'s> {
    feedback.record(left.raw());
    feedback.record(right.raw());
    if operator == Binary::Add {
        left = left.to_primitive(cx, Hint::Default)?;
        right = right.to_primitive(cx, Hint::Default)?;
        if left.as_string().or(right.as_string()).is_some() {
            let (left, right) = (left.to_string(cx)?, right.to_string(cx)?);
            return left.concat(cx, right).map(Value::from);
        }
    }
    let (left, right) = (left.to_numeric(cx)?, right.to_numeric(cx)?);
    if let Some((left, right)) = left.as_number().zip(right.as_number()) {
        let result = Value::from(operator.on_doubles(left, right).as_number());
        feedback.note_result(result.raw());
        return Ok(result);
    }
    let (left, right) = left
        .as_bigint()
        .zip(right.as_bigint())
        .ok_or_else(|| cx.type_error("Cannot mix a BigInt with another type"))?;
    cx.bigint(operator.on_bigints(cx, left.value(), right.value())?).map(Value::from)
}

/// An operator with one operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
#[expect(missing_docs, reason = "the names say what each does")]
pub enum Unary {
    Increment,
    Decrement,
    Negate,
    Complement,
    ToNumber,
    ToNumeric,
}

impl Unary {
    #[inline(always)]
    pub(crate) fn on_int(self, operand: i32) -> Option<i32> {
        match self {
            Unary::Increment => operand.checked_add(1),
            Unary::Decrement => operand.checked_sub(1),
            Unary::Negate => operand.checked_neg().filter(|&negated| negated != 0),
            Unary::Complement => Some(!operand),
            Unary::ToNumber | Unary::ToNumeric => Some(operand),
        }
    }

    #[inline(always)]
    pub(crate) fn on_double(self, operand: f64) -> Raw {
        match self {
            Unary::Increment => Raw::number(operand + 1.0),
            Unary::Decrement => Raw::number(operand - 1.0),
            Unary::Negate => Raw::double(-operand),
            Unary::Complement => Raw::int(!to_int32(operand)),
            Unary::ToNumber | Unary::ToNumeric => Raw::double(operand),
        }
    }
}

pub fn unary<'s>(
    cx: &mut Cx<'s>,
    operator: Unary,
    operand: Value<'s>,
    feedback: &Operands,
) -> Completion<'s> {
    feedback.record(operand.raw());
    let operand = operand.to_numeric(cx)?;
    let result = match (operator, operand.as_bigint().map(|it| it.value())) {
        (Unary::ToNumber, _) | (_, None) => {
            let result = Value::from(operator.on_double(operand.to_number(cx)?).as_number());
            feedback.note_result(result.raw());
            return Ok(result);
        }
        (Unary::Increment, Some(integer)) => integer + 1,
        (Unary::Decrement, Some(integer)) => integer - 1,
        (Unary::Negate, Some(integer)) => -integer,
        (Unary::Complement, Some(integer)) => !integer,
        (Unary::ToNumeric, Some(integer)) => integer,
    };
    cx.bigint(result).map(Value::from)
}

/// A comparison.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
#[expect(missing_docs, reason = "the names say what each does")]
pub enum Relation {
    Equal,
    Identical,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

impl Relation {
    #[inline(always)]
    pub(crate) fn holds<T: PartialOrd>(self, left: T, right: T) -> bool {
        match self {
            Relation::Equal | Relation::Identical => left == right,
            Relation::Less => left < right,
            Relation::AtMost => left <= right,
            Relation::Greater => left > right,
            Relation::AtLeast => left >= right,
        }
    }
}

pub fn compare<'s>(
    cx: &mut Cx<'s>,
    relation: Relation,
    left: Value<'s>,
    right: Value<'s>,
    feedback: &Operands,
) -> Result<bool> {
    feedback.record(left.raw());
    feedback.record(right.raw());
    match relation {
        Relation::Identical => Ok(left.is_identical(cx, right)),
        Relation::Equal => left.is_loosely_equal(cx, right),
        _ => {
            Ok(left.compare(cx, right)?.is_some_and(|order| relation.holds(order, Ordering::Equal)))
        }
    }
}

pub fn to_string<'s>(cx: &mut Cx<'s>, value: Value<'s>) -> Completion<'s> {
    value.to_string(cx).map(Value::from)
}

pub fn to_object<'s>(cx: &mut Cx<'s>, value: Value<'s>) -> Completion<'s> {
    value.to_object(cx).map(Value::from)
}

pub fn to_key<'s>(cx: &mut Cx<'s>, value: Value<'s>) -> Completion<'s> {
    value.to_primitive(cx, Hint::String)
}

impl Raw {
    /// What `typeof` says.
    #[inline]
    pub fn type_of(self) -> TypeTest {
        match self.as_cell().map(|cell| cell.kind()) {
            Some(Kind::String) => TypeTest::String,
            Some(Kind::Symbol) => TypeTest::Symbol,
            Some(Kind::BigInt) => TypeTest::BigInt,
            Some(_) if self.callable_code().is_some() => TypeTest::Function,
            None if self.is_number() => TypeTest::Number,
            None if self.is_boolean() => TypeTest::Boolean,
            None if self == Raw::UNDEFINED => TypeTest::Undefined,
            _ => TypeTest::Object,
        }
    }
}
