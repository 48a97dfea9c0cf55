//! Declares operands, and fills the flexible second one.

use surmise_codegen::{Constraint, Selector};
use surmise_ir::{Node, Op};

use crate::common::Shifted;
use crate::thumb2::assembler::{Alu, Flags};
use crate::thumb2::form::{Pattern, Second};

/// Between `i32` and `ptr`, a conversion changes nothing.
#[inline]
fn converted(s: &Selector<'_>, value: Node) -> Option<Node> {
    matches!(s.nodes.ops[value], Op::Zext | Op::Sext | Op::Trunc).then(|| s.nodes.args[value][0])
}

/// The operand of `value` if it is an exclusive conversion that changes nothing, else `value`.
#[inline]
pub(super) fn unconverted(s: &Selector<'_>, value: Node) -> Node {
    converted(s, value).filter(|_| s.is_exclusive(value)).unwrap_or(value)
}

#[inline]
pub(super) fn declare(s: &mut Selector<'_>, value: Node) {
    declare_as(s, value, Constraint::Reg);
}

#[inline]
fn declare_as(s: &mut Selector<'_>, value: Node, constraint: Constraint) {
    s.operand(converted(s, value).unwrap_or_else(|| s.unextended(value)), constraint);
}

#[inline]
pub(super) fn constant(s: &Selector<'_>, value: Node) -> Option<u32> {
    s.nodes.constant(value).map(|bits| bits as u32)
}

#[inline]
pub(super) fn shifted(s: &Selector<'_>, value: Node) -> Option<Shifted> {
    Shifted::of(s, unconverted(s, value))
}

/// How much is gained by making `value` the second operand.
#[inline]
pub(super) fn merit(s: &Selector<'_>, value: Node) -> u8 {
    if s.nodes.ops[value] == Op::Const { 2 } else { shifted(s, value).is_some().into() }
}

/// `x op y`, where no flags are wanted.
#[inline]
pub(super) fn pattern(s: &mut Selector<'_>, op: Alu, x: Node, y: Node) -> Pattern {
    pattern_with(s, op, [x, y], Flags::Any, Constraint::Reg)
}

pub(super) fn pattern_with(
    s: &mut Selector<'_>,
    op: Alu,
    [x, y]: [Node; 2],
    flags: Flags,
    constraint: Constraint,
) -> Pattern {
    let inverting = if op == Alu::And { Alu::Bic } else { Alu::Orn };
    let (op, x, y) = match op {
        Alu::And | Alu::Orr if let Some(y) = s.inverted(y) => (inverting, x, y),
        Alu::And | Alu::Orr if let Some(x) = s.inverted(x) => (inverting, y, x),
        Alu::Sub if merit(s, x) > merit(s, y) => (Alu::Rsb, y, x),
        _ if op.commutes() && merit(s, x) > merit(s, y) => (op, y, x),
        _ => (op, x, y),
    };
    declare_as(s, x, constraint);
    match constant(s, y).and_then(|value| op.immediate(value, flags)) {
        Some((op, value)) => Pattern { op, second: Second::Immediate(value) },
        None => with_register(s, op, shifted(s, y).unwrap_or(Shifted::not(y)), constraint),
    }
}

/// Declares the second operand.
#[inline]
pub(super) fn with_register(
    s: &mut Selector<'_>,
    op: Alu,
    Shifted { value, shift, count }: Shifted,
    constraint: Constraint,
) -> Pattern {
    declare_as(s, value, constraint);
    Pattern { op, second: Second::Shifted(shift, count as u8) }
}

/// The operand of `value`, whether it is signed, and its width, if `value` is an exclusive
/// extension of a byte or a halfword.
#[inline]
pub(super) fn extended(s: &Selector<'_>, value: Node) -> Option<(Node, bool, u8)> {
    let (signed, width) = match s.nodes.ops[value] {
        Op::Sext8 => (true, 8),
        Op::Sext16 => (true, 16),
        Op::And => match constant(s, s.nodes.args[value][1])? {
            0xff => (false, 8),
            0xffff => (false, 16),
            _ => return None,
        },
        _ => return None,
    };
    s.is_exclusive(value).then(|| (s.nodes.args[value][0], signed, width))
}
