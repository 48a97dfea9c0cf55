//! Comparisons, as branches, as flags and as values.

use surmise_codegen::{Condition, Selector, Test};
use surmise_ir::{Node, Op, Type};

use super::{arithmetic, bits, on_one, on_two};
use crate::a64::assembler::{Arithmetic, Cc, Choice, Field, Instruction, Logic, Shift, Size};
use crate::a64::form::{Kind, Pattern};
use crate::common::{Shifted, negated, tested_bits};

#[inline]
pub(crate) fn branch(s: &mut Selector<'_>, condition: Condition) -> Kind {
    let Some((if_zero, value, holds_if_zero)) = as_zero_test(s, condition) else {
        let (test, cc) = flags(s, condition);
        return Kind::Test(test, cc);
    };
    let branch = if holds_if_zero == condition.negated { if_zero.inverse() } else { if_zero };
    Kind::Branch(Pattern::new(branch).reading(s, Field::D, value))
}

/// A `cbz` or `tbz` that decides the test, its operand, and whether it is taken on a yes.
#[inline]
fn as_zero_test(s: &Selector<'_>, condition: Condition) -> Option<(Instruction, Node, bool)> {
    let size = |value| Size::of(s.nodes.types[value]);
    let all = |value, holds| Some((Instruction::cbz(size(value)), value, holds));
    let sign = |value, holds| Some((Instruction::tbz(size(value).bits() - 1), value, holds));
    match condition.test {
        Test::NonZero(value) => {
            let Some([x, mask]) = tested_bits(s, condition, value, Op::And) else {
                return all(value, false);
            };
            let bit = s.nodes.constant(mask).filter(|mask| mask.is_power_of_two())?.ilog2();
            let shifted =
                Shifted::by(s, x, Shift::Lsr).filter(|(_, count)| bit + count < size(x).bits());
            let (x, count) = shifted.unwrap_or((x, 0));
            Some((Instruction::tbz(bit + count), x, false))
        }
        Test::Compare(op, x, y) => {
            match (op, s.nodes.signed_constant(x), s.nodes.signed_constant(y)) {
                (Op::LtS, _, Some(0)) | (Op::LeS, _, Some(-1)) => sign(x, false),
                (Op::LeS, Some(0), _) | (Op::LtS, Some(-1), _) => sign(y, true),
                (Op::LeU, _, Some(0)) | (Op::LtU, _, Some(1)) => all(x, true),
                (Op::LtU, Some(0), _) | (Op::LeU, Some(1), _) => all(y, false),
                _ => None,
            }
        }
    }
}

/// The value of a comparison.
pub(super) fn materialize(s: &mut Selector<'_>, comparison: Node) -> Kind {
    let (test, cc) = flags(s, s.comparison(comparison));
    let cset = Pattern::new(Choice::Csinc.of(Size::Word, cc.inverse()));
    Kind::Choose { test, choice: cset.zero(Field::N).zero(Field::M) }
}

/// `x` plus the value of a comparison.
pub(super) fn increment(s: &mut Selector<'_>, size: Size, x: Node, comparison: Node) -> Kind {
    let (test, cc) = flags(s, s.comparison(comparison));
    Kind::Choose { test, choice: on_two(s, Choice::Csinc.of(size, cc.inverse()), x, x) }
}

pub(super) fn select(
    s: &mut Selector<'_>,
    ty: Type,
    test: Node,
    then: Node,
    otherwise: Node,
) -> Kind {
    let (size, (test, cc)) = (Size::of(ty), flags(s, s.condition(test)));
    if ty.is_float() {
        return Kind::Choose {
            test,
            choice: on_two(s, Instruction::fcsel(size, cc), then, otherwise),
        };
    }
    let (cc, first, (choice, second)) = match (alternative(s, otherwise), alternative(s, then)) {
        (Some(second), _) => (cc, then, second),
        (_, Some(second)) => (cc.inverse(), otherwise, second),
        _ => (cc, then, (Choice::Csel, Some(otherwise))),
    };
    let choice = Pattern::new(choice.of(size, cc)).reading_or_zero(s, Field::N, first);
    let choice = match second {
        Some(second) => choice.reading_or_zero(s, Field::M, second),
        None => choice.zero(Field::M),
    };
    Kind::Choose { test, choice }
}

/// The instruction that makes `value` from its second source, and that source unless it is zero.
fn alternative(s: &Selector<'_>, value: Node) -> Option<(Choice, Option<Node>)> {
    let (choice, source) = match s.nodes.signed_constant(value) {
        Some(1) => return Some((Choice::Csinc, None)),
        Some(-1) => return Some((Choice::Csinv, None)),
        _ if let Some(source) = s.inverted(value) => (Choice::Csinv, source),
        _ if let Some(source) = negated(s, value) => (Choice::Csneg, source),
        _ => match s.nodes.matches_constant(value, Op::Add)? {
            (source, 1) if s.is_exclusive(value) => (Choice::Csinc, source),
            _ => return None,
        },
    };
    Some((choice, Some(source)))
}

/// An instruction that sets the flags, and what they say if the condition holds.
#[inline]
fn flags(s: &mut Selector<'_>, condition: Condition) -> (Pattern, Cc) {
    let (test, cc) = match condition.test {
        Test::Compare(op, x, y) if s.nodes.types[x].is_float() => compare_floats(s, op, x, y),
        Test::Compare(op, x, y) => compare(s, op, x, y),
        Test::NonZero(value) => {
            let size = Size::of(s.nodes.types[value]);
            let test = match tested_bits(s, condition, value, Op::And) {
                Some([x, y]) => bits::logic(s, Logic::Ands, size, x, y),
                None => on_one(s, Arithmetic::Subs.registers(size), value).zero(Field::M),
            };
            (test.zero(Field::D), Cc::Ne)
        }
    };
    (test, if condition.negated { cc.inverse() } else { cc })
}

#[inline]
fn compare(s: &mut Selector<'_>, op: Op, x: Node, y: Node) -> (Pattern, Cc) {
    let (cc, mirrored) = Cc::of(op);
    let merit = |node| (s.nodes.ops[node] == Op::Const, arithmetic::is_foldable(s, node));
    let (cc, x, y) = if merit(x) > merit(y) { (mirrored, y, x) } else { (cc, x, y) };
    let size = Size::of(s.nodes.types[x]);
    (arithmetic::with_any(s, Arithmetic::Subs, size, x, y).zero(Field::D), cc)
}

fn compare_floats(s: &mut Selector<'_>, op: Op, x: Node, y: Node) -> (Pattern, Cc) {
    let (cc, mirrored) = Cc::of(op);
    let size = Size::of(s.nodes.types[x]);
    match (s.nodes.constant(x), s.nodes.constant(y)) {
        (_, Some(0)) => (on_one(s, Instruction::fcmp_zero(size), x), cc),
        (Some(0), _) => (on_one(s, Instruction::fcmp_zero(size), y), mirrored),
        _ => (on_two(s, Instruction::fcmp(size), x, y), cc),
    }
}
