//! Equality and order.

use std::cmp::Ordering;

use num_bigint::BigInt as Integer;
use num_traits::FromPrimitive;

use crate::bigint::{self, BigIntCell};
use crate::convert::Hint;
use crate::cx::Cx;
use crate::error::Result;
use crate::handle::{Unpacked, Value};
use crate::heap::Kind;
use crate::raw::Raw;
use crate::string::StringCell;
use crate::vm::Vm;

impl Raw {
    /// IsStrictlyEqual.
    #[inline]
    pub fn is_identical(self, vm: &Vm, other: Raw) -> bool {
        if let Some(number) = self.as_number() {
            return other.as_number() == Some(number);
        }
        self == other
            || match (
                self.as_cell().map(|cell| cell.kind()),
                other.as_cell().map(|cell| cell.kind()),
            ) {
                (Some(Kind::String), Some(Kind::String)) => {
                    self.cast::<StringCell>().equals(vm, other.cast())
                }
                (Some(Kind::BigInt), Some(Kind::BigInt)) => {
                    let (left, right) = (self.cast::<BigIntCell>(), other.cast::<BigIntCell>());
                    left.is_negative == right.is_negative && left.digits() == right.digits()
                }
                _ => false,
            }
    }

    /// SameValueZero.
    #[inline]
    pub fn is_same_or_zero(self, vm: &Vm, other: Raw) -> bool {
        let is_nan = |value: Raw| value.as_number().is_some_and(f64::is_nan);
        self == other || self.is_identical(vm, other) || is_nan(self) && is_nan(other)
    }
}

fn compare_with_double(integer: &Integer, number: f64) -> Option<Ordering> {
    match Integer::from_f64(number.floor()) {
        Some(floor) => Some(integer.cmp(&floor).then(number.floor().total_cmp(&number))),
        None => 0f64.partial_cmp(&number),
    }
}

impl<'s> Value<'s> {
    /// IsStrictlyEqual.
    #[inline]
    pub fn is_identical<'v>(self, cx: &Cx<'_>, other: impl Into<Value<'v>>) -> bool {
        self.raw().is_identical(cx.vm, other.into().raw())
    }

    /// SameValueZero.
    #[inline]
    pub fn is_same_or_zero(self, cx: &Cx<'_>, other: Value<'_>) -> bool {
        self.raw().is_same_or_zero(cx.vm, other.raw())
    }

    /// SameValue.
    pub fn is_same(self, cx: &Cx<'_>, other: Value<'_>) -> bool {
        let is_negative_zero = |value: Value| value.raw() == Raw::double(-0.0);
        self.is_same_or_zero(cx, other) && is_negative_zero(self) == is_negative_zero(other)
    }

    /// IsLooselyEqual.
    pub fn is_loosely_equal(self, cx: &mut Cx<'s>, other: Value<'s>) -> Result<bool> {
        use Unpacked::{Object, Symbol};
        if self.is_nullish() || other.is_nullish() {
            return Ok(self.is_nullish() && other.is_nullish());
        }
        match (self.unpack(), other.unpack()) {
            (Object(_), Object(_)) => Ok(self.is_identical(cx, other)),
            (Object(_), _) => self.to_primitive(cx, Hint::Default)?.is_loosely_equal(cx, other),
            (_, Object(_)) => other.is_loosely_equal(cx, self),
            (Symbol(_), _) | (_, Symbol(_)) => Ok(self.is_identical(cx, other)),
            _ => Ok(self.compare(cx, other)? == Some(Ordering::Equal)),
        }
    }

    /// The order of the relational operators, which converts `self` first.
    pub fn compare(self, cx: &mut Cx<'s>, other: Value<'s>) -> Result<Option<Ordering>> {
        use Unpacked::{BigInt, String};
        let left = self.to_primitive(cx, Hint::Number)?;
        let right = other.to_primitive(cx, Hint::Number)?;
        Ok(match (left.unpack(), right.unpack()) {
            (String(left), String(right)) => Some(left.chars(cx).cmp(&right.chars(cx))),
            (BigInt(left), BigInt(right)) => Some(left.value().cmp(&right.value())),
            (BigInt(left), String(right)) => {
                bigint::parse(right.chars(cx)).map(|right| left.value().cmp(&right))
            }
            (BigInt(left), _) => compare_with_double(&left.value(), right.to_number(cx)?),
            (_, BigInt(_)) => right.compare(cx, left)?.map(Ordering::reverse),
            _ => left.to_number(cx)?.partial_cmp(&right.to_number(cx)?),
        })
    }
}
