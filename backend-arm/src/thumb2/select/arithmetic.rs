//! Sums, differences and products.

use surmise_codegen::{Constraint, Selector};
use surmise_ir::{Node, Op};

use super::bits::moved_field;
use super::operands::{constant, declare, extended, merit, pattern, with_register};
use crate::common::{Shift, Shifted, negated};
use crate::thumb2::assembler::{Alu, Product};
use crate::thumb2::form::Kind;

#[inline]
pub(super) fn add(s: &mut Selector<'_>, x: Node, y: Node) -> Kind {
    for (addend, term) in [(x, y), (y, x)] {
        // What would be folded as the second operand costs an instruction anywhere else.
        if merit(s, addend) > 0 {
            break;
        }
        if let Some(factors) = factors(s, term) {
            return product(s, Product::Mla, factors, Some(addend));
        }
        if let Some(negated) = negated(s, term) {
            return subtract(s, addend, negated);
        }
        if let Some([shifted, mask]) = s.exclusive(term, Op::And)
            && let Some(sum) =
                constant(s, mask).and_then(|mask| moved_field(s, shifted, mask, Some(addend)))
        {
            return sum;
        }
        if let Some((narrow, signed, width)) = extended(s, term) {
            declare(s, addend);
            declare(s, narrow);
            return Kind::ExtendAndAdd { signed, width };
        }
    }
    Kind::Alu(pattern(s, Alu::Add, x, y))
}

#[inline]
pub(super) fn subtract(s: &mut Selector<'_>, x: Node, y: Node) -> Kind {
    match factors(s, y).filter(|_| merit(s, x) == 0) {
        Some(factors) => product(s, Product::Mls, factors, Some(x)),
        None => Kind::Alu(pattern(s, Alu::Sub, x, y)),
    }
}

pub(super) fn multiply(s: &mut Selector<'_>, x: Node, y: Node) -> Kind {
    let Some((op, count)) = constant(s, y).and_then(as_shifted_sum) else {
        return product(s, Product::Mla, [x, y], None);
    };
    declare(s, x);
    Kind::Alu(with_register(s, op, Shifted { value: x, shift: Shift::Lsl, count }, Constraint::Reg))
}

pub(super) fn product(
    s: &mut Selector<'_>,
    product: Product,
    factors: [Node; 2],
    addend: Option<Node>,
) -> Kind {
    factors.into_iter().chain(addend).for_each(|operand| declare(s, operand));
    Kind::Multiply { product, accumulates: addend.is_some() }
}

/// The operands of `node`, if it is an exclusive product that needs the multiplier.
#[inline]
fn factors(s: &Selector<'_>, node: Node) -> Option<[Node; 2]> {
    s.exclusive(node, Op::Mul).filter(|&[_, y]| constant(s, y).and_then(as_shifted_sum).is_none())
}

/// The operation and `k`, if `factor` is 1 + 2ᵏ, 1 − 2ᵏ or 2ᵏ − 1.
fn as_shifted_sum(factor: u32) -> Option<(Alu, u32)> {
    let powers = [
        (Alu::Add, factor.wrapping_sub(1)),
        (Alu::Sub, 1_u32.wrapping_sub(factor)),
        (Alu::Rsb, factor.wrapping_add(1)),
    ];
    powers
        .into_iter()
        .find(|(_, power)| power.is_power_of_two())
        .map(|(op, power)| (op, power.ilog2()))
}
