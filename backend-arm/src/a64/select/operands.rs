//! Recognizes the shifts and extensions that an instruction can apply to its last operand.

use surmise_codegen::Selector;
use surmise_ir::{Node, Op};

use crate::a64::assembler::{Extend, Shift, Size};

/// A value that is shifted by a count below its width.
#[derive(Clone, Copy)]
pub(super) struct Shifted {
    pub(super) value: Node,
    pub(super) shift: Shift,
    pub(super) count: u32,
}

impl Shifted {
    /// `value` itself.
    #[inline]
    pub(super) fn not(value: Node) -> Self {
        Self { value, shift: Shift::Lsl, count: 0 }
    }

    /// What `node` does, if it is an exclusive shift or rotation by a constant.
    #[inline]
    pub(super) fn of(s: &Selector<'_>, node: Node) -> Option<Self> {
        let (op, nodes) = (s.nodes.ops[node], s.nodes);
        let shift = shift_of(op)?;
        let [value, count] = s.exclusive(node, op)?;
        let count = nodes.constant(count)? as u32 % Size::of(nodes.types[node]).bits();
        Some(Self { value, shift, count })
    }

    /// The value and count, if `node` is an exclusive `shift` by a constant.
    #[inline]
    pub(super) fn by(s: &Selector<'_>, node: Node, shift: Shift) -> Option<(Node, u32)> {
        Self::of(s, node)
            .filter(|found| found.shift == shift)
            .map(|found| (found.value, found.count))
    }
}

#[inline]
pub(super) fn shift_of(op: Op) -> Option<Shift> {
    Some(match op {
        Op::Shl => Shift::Lsl,
        Op::ShrU => Shift::Lsr,
        Op::ShrS => Shift::Asr,
        Op::RotR => Shift::Ror,
        _ => return None,
    })
}

/// The narrow value and its extension, if that is what `node` is and folding it repeats no work.
#[inline]
pub(super) fn extended(s: &Selector<'_>, node: Node) -> Option<(Node, Extend)> {
    let extend = match s.nodes.ops[node] {
        // Its operand serves every other user too.
        Op::Zext => return Some((s.nodes.args[node][0], Extend::Uxtw)),
        Op::Sext => Extend::Sxtw,
        Op::Sext16 => Extend::Sxth,
        Op::Sext8 => Extend::Sxtb,
        Op::And => match s.nodes.constant(s.nodes.args[node][1])? {
            0xff => Extend::Uxtb,
            0xffff => Extend::Uxth,
            0xffff_ffff => Extend::Uxtw,
            _ => return None,
        },
        _ => return None,
    };
    s.is_exclusive(node).then(|| (s.nodes.args[node][0], extend))
}

/// The operand of `node`, if it is an exclusive negation.
#[inline]
pub(super) fn negated(s: &Selector<'_>, node: Node) -> Option<Node> {
    let [zero, operand] = s.exclusive(node, Op::Sub)?;
    (s.nodes.constant(zero) == Some(0)).then_some(operand)
}
