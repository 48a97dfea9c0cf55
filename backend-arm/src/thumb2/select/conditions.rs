//! Comparisons, as flags, as values and in selects.

use surmise_codegen::{Condition, Constraint, Selector, Test};
use surmise_ir::{Node, Op, Type};

use super::operands::{constant, declare, merit, pattern_with};
use crate::common::{Cc, Shift, Shifted, tested_bits};
use crate::thumb2::assembler::{Alu, Flags, Precision, is_one_move};
use crate::thumb2::form::{Check, Kind, Pattern, Second};

/// The value of a comparison.
pub(super) fn materialize(s: &mut Selector<'_>, comparison: Node) -> Kind {
    let (check, cc) = check(s, s.comparison(comparison));
    Kind::Flag(check, cc)
}

/// The arms come first, so that the result tends to share a register with one.
pub(super) fn select(s: &mut Selector<'_>, test: Node, arms: [Node; 2]) -> Kind {
    let condition = s.condition(test);
    let arms = arms.map(|arm| {
        let is_float = s.nodes.types[arm].is_float();
        let immediate = constant(s, arm).filter(|&value| !is_float && is_one_move(value));
        if immediate.is_none() {
            declare(s, arm);
        }
        immediate
    });
    let (check, cc) = check(s, condition);
    Kind::Choose(arms, check, cc)
}

/// What sets the flags, and what they say if the condition holds.
#[inline]
pub(crate) fn check(s: &mut Selector<'_>, condition: Condition) -> (Check, Cc) {
    let (check, cc) = match condition.test {
        Test::Compare(op, x, y) => match s.nodes.types[x] {
            Type::F32 | Type::F64 => compare_floats(s, op, x, y),
            Type::I64 => order_pairs(s, op, s.pair(x), s.pair(y)),
            _ => compare(s, op, x, y),
        },
        Test::NonZero(value) => (any_bits(s, condition, value), Cc::Ne),
    };
    (check, if condition.negated { cc.inverse() } else { cc })
}

#[inline]
fn any_bits(s: &mut Selector<'_>, condition: Condition, value: Node) -> Check {
    let op = s.nodes.ops[value];
    let alu = match op {
        Op::And => Some(Alu::And),
        Op::Or => Some(Alu::Orr),
        Op::Xor | Op::Sub => Some(Alu::Sub),
        Op::Add => Some(Alu::Add),
        _ => None,
    };
    let Some((alu, [x, y])) =
        alu.and_then(|alu| Some((alu, tested_bits(s, condition, value, op)?)))
    else {
        declare(s, value);
        return Check::Zero;
    };
    // The mask can move instead of the value, if it loses no bit on the way.
    if let (Alu::And, Some(mask)) = (alu, constant(s, y))
        && let Some((x, count)) = Shifted::by(s, x, Shift::Lsr)
        && mask.leading_zeros() >= count
        && let Some((op, mask)) = alu.immediate(mask << count, Flags::Set)
    {
        declare(s, x);
        return Check::Word(Pattern { op, second: Second::Immediate(mask) });
    }
    Check::Word(setting_flags(s, alu, x, y))
}

#[inline]
fn compare(s: &mut Selector<'_>, op: Op, x: Node, y: Node) -> (Check, Cc) {
    let (cc, mirrored) = Cc::of(op);
    let (cc, x, y) = if merit(s, x) > merit(s, y) { (mirrored, y, x) } else { (cc, x, y) };
    (Check::Word(setting_flags(s, Alu::Sub, x, y)), cc)
}

fn order_pairs(s: &mut Selector<'_>, op: Op, x: [Node; 2], y: [Node; 2]) -> (Check, Cc) {
    let signed = matches!(op, Op::LtS | Op::LeS);
    let less = if signed { Cc::Lt } else { Cc::Lo };
    let (cc, x, y) =
        if matches!(op, Op::LtS | Op::LtU) { (less, x, y) } else { (less.inverse(), y, x) };

    // Only what is subtracted can be an immediate, and `c < y` says that `y < c + 1` is false.
    if let [Some(low), Some(high)] = x.map(|half| constant(s, half))
        && let Some(low) = low.checked_add(1)
        && let Some(low) = Alu::Sub.immediate(low, Flags::Set)
        && let Some(high) = Alu::Sbc.immediate(high, Flags::Set)
    {
        y.into_iter().for_each(|half| declare(s, half));
        let [low, high] =
            [low, high].map(|(op, value)| Pattern { op, second: Second::Immediate(value) });
        return (Check::Pair(low, high), cc.inverse());
    }
    let low = setting_flags(s, Alu::Sub, x[0], y[0]);
    (Check::Pair(low, setting_flags(s, Alu::Sbc, x[1], y[1])), cc)
}

fn compare_floats(s: &mut Selector<'_>, op: Op, x: Node, y: Node) -> (Check, Cc) {
    let (cc, mirrored) = Cc::of(op);
    let (cc, x, y) = if s.nodes.constant(x) == Some(0) { (mirrored, y, x) } else { (cc, x, y) };
    let with_zero = s.nodes.constant(y) == Some(0);
    declare(s, x);
    if !with_zero {
        declare(s, y);
    }
    (Check::Float { precision: Precision::of(s.nodes.types[x]), with_zero }, cc)
}

#[inline]
fn setting_flags(s: &mut Selector<'_>, op: Alu, x: Node, y: Node) -> Pattern {
    pattern_with(s, op, [x, y], Flags::Set, Constraint::Reg)
}
