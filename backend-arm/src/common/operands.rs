//! Recognizes what an instruction can do to an operand on the way.

use surmise_codegen::{Condition, Selector};
use surmise_ir::{Node, Op};

/// What the shifter does, by the hardware's number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shift {
    Lsl,
    Lsr,
    Asr,
    Ror,
}

impl Shift {
    #[inline]
    pub(crate) fn of(op: Op) -> Option<Self> {
        Some(match op {
            Op::Shl => Self::Lsl,
            Op::ShrU => Self::Lsr,
            Op::ShrS => Self::Asr,
            Op::RotR => Self::Ror,
            _ => return None,
        })
    }
}

/// A value that is shifted by a count below its width.
#[derive(Clone, Copy)]
pub(crate) struct Shifted {
    pub(crate) value: Node,
    pub(crate) shift: Shift,
    pub(crate) count: u32,
}

impl Shifted {
    /// `value` itself.
    #[inline]
    pub(crate) fn not(value: Node) -> Self {
        Self { value, shift: Shift::Lsl, count: 0 }
    }

    /// What `node` does, if it is an exclusive shift or rotation by a constant.
    #[inline]
    pub(crate) fn of(s: &Selector<'_>, node: Node) -> Option<Self> {
        let (op, nodes) = (s.nodes.ops[node], s.nodes);
        let shift = if op == Op::RotL { Shift::Ror } else { Shift::of(op)? };
        let [value, count] = s.exclusive(node, op)?;
        let count = nodes.constant(count)? as u32;
        let count = if op == Op::RotL { count.wrapping_neg() } else { count };
        Some(Self {
            value,
            shift,
            count: count % if s.is_wide(nodes.types[node]) { 64 } else { 32 },
        })
    }

    /// The value and count, if `node` is an exclusive `shift` by a constant.
    #[inline]
    pub(crate) fn by(s: &Selector<'_>, node: Node, shift: Shift) -> Option<(Node, u32)> {
        Self::of(s, node)
            .filter(|found| found.shift == shift)
            .map(|found| (found.value, found.count))
    }
}

/// The operand of `node`, if it is an exclusive negation.
#[inline]
pub(crate) fn negated(s: &Selector<'_>, node: Node) -> Option<Node> {
    let [zero, operand] = s.exclusive(node, Op::Sub)?;
    (s.nodes.constant(zero) == Some(0)).then_some(operand)
}

/// The operands of the `value` that `condition` tests, if it is an `op` that nothing else needs.
#[inline]
pub(crate) fn tested_bits(
    s: &Selector<'_>,
    condition: Condition,
    value: Node,
    op: Op,
) -> Option<[Node; 2]> {
    s.exclusive(value, op).filter(|_| condition.is_exclusive)
}

/// How many ones `mask` has, if it has some and they are its lowest bits.
#[inline]
pub(crate) fn low_ones(mask: u64) -> Option<u32> {
    (mask != 0 && mask & mask.wrapping_add(1) == 0).then(|| mask.trailing_ones())
}
