//! Recognizes the extensions that an instruction can apply to its last operand.

use surmise_codegen::Selector;
use surmise_ir::{Node, Op};

use crate::a64::assembler::Extend;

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
