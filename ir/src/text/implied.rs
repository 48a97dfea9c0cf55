//! The types that the text leaves out because the opcode table or a signature gives them.

use std::ops::Range;

use crate::{CallInfo, Declarations, Function, Immediate, ImmediateKind, Inst, Kind, Op, Type};

/// The operands that share one type, which is also that of a [`Kind::Same`] result.
pub(super) fn alike_operands(op: Op) -> Range<usize> {
    let kinds = op.info().operands;
    kinds.iter().rposition(|&kind| kind != Kind::Same).unwrap_or(0)..kinds.len()
}

/// The type that a bare number has as operand `index` of `inst`, whose `args` are not read.
///
/// `stated` gives the type of each operand that has one of its own.
pub(super) fn operand_type(
    function: &Function,
    declarations: &Declarations,
    inst: Inst<'_>,
    index: usize,
    stated: impl Fn(usize) -> Option<Type>,
) -> Option<Type> {
    let info = inst.op.info();
    match inst.op {
        Op::Phi => Some(inst.ty),
        Op::Return => declarations.find_signature(function.signature)?.results.get(index).copied(),
        _ if info.immediate == ImmediateKind::CallInfo => {
            let call = CallInfo::unpack(inst.immediate);
            let addresses = 1 + if call.repins { declarations.pinned() as usize } else { 0 };
            let Some(param) = index.checked_sub(addresses) else { return Some(Type::Ptr) };
            declarations.find_signature(call.signature)?.params.get(param).copied()
        }
        op => {
            let mut alike = alike_operands(op);
            if alike.len() > 1 && alike.contains(&index) {
                return alike.find_map(stated);
            }
            info.operands.get(index)?.only_type(Type::Void)
        }
    }
}
