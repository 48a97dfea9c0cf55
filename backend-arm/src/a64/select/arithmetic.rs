//! Sums, differences and products.

use surmise_codegen::Selector;
use surmise_ir::{Node, Op};

use super::operands::extended;
use super::{conditions, on_one, on_two};
use crate::a64::assembler::{Arithmetic, Field, Product, Shift, Size};
use crate::a64::form::{Kind, Pattern, declare};
use crate::common::{Shifted, negated};

#[inline]
pub(super) fn add(s: &mut Selector<'_>, size: Size, x: Node, y: Node) -> Kind {
    if let Some(value) = s.nodes.signed_constant(y) {
        if let Some(add) = Arithmetic::Add.immediate(size, value) {
            return Kind::Single(on_one(s, add, x));
        }
        // Up to 16 bits, making the constant costs no more, and that can be shared.
        if (1 << 16..1 << 24).contains(&value.unsigned_abs()) {
            declare(s, x);
            return Kind::AddConstant(value as i32);
        }
    }
    for (addend, term) in [(x, y), (y, x)] {
        if let Some([a, b]) = factors(s, term) {
            return Kind::Single(product(s, size, a, b, false).reading(s, Field::A, addend));
        }
        if let Some(negated) = negated(s, term) {
            return subtract(s, size, addend, negated);
        }
        if s.nodes.ops[term].is_comparison() && s.is_exclusive(term) {
            return conditions::increment(s, size, addend, term);
        }
    }
    let (x, y) = if is_foldable(s, x) && !is_foldable(s, y) { (y, x) } else { (x, y) };
    Kind::Single(with_register(s, Arithmetic::Add, size, x, y))
}

#[inline]
pub(super) fn subtract(s: &mut Selector<'_>, size: Size, x: Node, y: Node) -> Kind {
    Kind::Single(match factors(s, y) {
        Some([a, b]) => product(s, size, a, b, true).reading_or_zero(s, Field::A, x),
        None => with_any(s, Arithmetic::Sub, size, x, y),
    })
}

pub(super) fn multiply(s: &mut Selector<'_>, size: Size, x: Node, y: Node) -> Kind {
    if let Some(factor) = s.nodes.signed_constant(y) {
        if let Some((arithmetic, count)) = as_shifted_sum(size, factor) {
            return Kind::Single(on_two(s, arithmetic.shifted(size, Shift::Lsl, count), x, x));
        }
        if let Some(count) = logarithm(size, factor.wrapping_add(1)) {
            declare(s, x);
            return Kind::ShiftAndSubtract(count);
        }
    }
    Kind::Single(product(s, size, x, y, false).zero(Field::A))
}

/// `x` and `y`, which may become an immediate.
#[inline]
pub(super) fn with_any(
    s: &mut Selector<'_>,
    arithmetic: Arithmetic,
    size: Size,
    x: Node,
    y: Node,
) -> Pattern {
    match s.nodes.signed_constant(y).and_then(|value| arithmetic.immediate(size, value)) {
        Some(instruction) => on_one(s, instruction, x),
        None => with_register(s, arithmetic, size, x, y),
    }
}

/// Whether `node` would be folded as the second operand.
#[inline]
pub(super) fn is_foldable(s: &Selector<'_>, node: Node) -> bool {
    shifted(s, node).is_some() || extended(s, node).is_some()
}

#[inline]
fn with_register(
    s: &mut Selector<'_>,
    arithmetic: Arithmetic,
    size: Size,
    x: Node,
    y: Node,
) -> Pattern {
    let Shifted { value, shift, count } = shifted(s, y).unwrap_or(Shifted::not(y));
    match extended(s, value).filter(|_| shift == Shift::Lsl && count <= 4) {
        Some((narrow, extend)) => on_two(s, arithmetic.extended(size, extend, count), x, narrow),
        None => Pattern::new(arithmetic.shifted(size, shift, count))
            .reading_or_zero(s, Field::N, x)
            .reading(s, Field::M, value),
    }
}

#[inline]
fn shifted(s: &Selector<'_>, node: Node) -> Option<Shifted> {
    Shifted::of(s, node).filter(|found| found.shift != Shift::Ror)
}

/// The operands of `node`, if it is an exclusive product that needs the multiplier.
#[inline]
fn factors(s: &Selector<'_>, node: Node) -> Option<[Node; 2]> {
    let [x, y] = s.exclusive(node, Op::Mul)?;
    let size = Size::of(s.nodes.types[node]);
    let sum = s.nodes.signed_constant(y).and_then(|factor| as_shifted_sum(size, factor));
    sum.is_none().then_some([x, y])
}

/// A multiplication whose addend is still blank.
fn product(s: &mut Selector<'_>, size: Size, x: Node, y: Node, subtracts: bool) -> Pattern {
    let both = |op| s.nodes.matches(x, op).zip(s.nodes.matches(y, op));
    let (product, x, y) = match (both(Op::Sext), both(Op::Zext)) {
        (Some(([x], [y])), _) => (Product::SignedLong, x, y),
        (_, Some(([x], [y]))) => (Product::UnsignedLong, x, y),
        _ => (Product::Plain, x, y),
    };
    on_two(s, product.accumulate(size, subtracts), x, y)
}

/// The operation and `k`, if `factor` is 1 + 2ᵏ or 1 − 2ᵏ.
fn as_shifted_sum(size: Size, factor: i64) -> Option<(Arithmetic, u32)> {
    let sum = logarithm(size, factor.wrapping_sub(1)).map(|count| (Arithmetic::Add, count));
    sum.or_else(|| Some((Arithmetic::Sub, logarithm(size, 1_i64.wrapping_sub(factor))?)))
}

fn logarithm(size: Size, value: i64) -> Option<u32> {
    Some(value.trailing_zeros()).filter(|&count| value.count_ones() == 1 && count < size.bits())
}
