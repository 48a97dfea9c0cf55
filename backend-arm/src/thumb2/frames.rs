//! Prologues, epilogues, and moves between registers and the frame.

use surmise_codegen::{Callee, Class, Emitter, Exit, Frame, Linked, Place, Reg, RegSet};
use surmise_ir::Type;

use super::assembler::{Alu, Assembler, Flags, Operand, Precision, Transfer, branches};
use super::registers::{FLOAT_SCRATCH, LINK, PC, SCRATCH, SP};
use crate::common::Cc;

const PAGE: u32 = 4096;

pub(crate) fn prologue(asm: &mut Assembler<'_>, frame: &Frame) {
    let (integers, floats) = saved(frame);
    reserve(asm, frame.growth);
    runs(floats).rev().for_each(|(first, count)| asm.vpush(first, count));
    let (fillers, rest) = fillers(frame, 4);
    asm.push(integers | fillers);
    reserve(asm, rest);
}

pub(crate) fn epilogue(emitter: &mut Emitter<'_>, exit: Exit) {
    let (frame, asm) = (emitter.frame, &mut Assembler::start(emitter.code));
    let (integers, floats) = saved(frame);
    let (callee, holder, kept, unused) = match exit {
        // One result takes at most two of the four registers for arguments.
        Exit::Return if emitter.nodes.args[emitter.node].len() <= 1 => {
            (Callee::Indirect, LINK, 0, 2)
        }
        Exit::Return => (Callee::Indirect, LINK, 0, 0),
        Exit::TailCall { callee, kept } => (callee, SCRATCH, kept, 0),
    };
    if let Callee::Indirect = callee {
        asm.mov(holder, LINK);
    }
    let (fillers, rest) = fillers(frame, unused);
    let above = frame.growth + frame.arguments - kept;
    asm.move_stack(rest as i32);
    if integers.contains(holder) && floats.is_empty() && above == 0 {
        return asm.pop((integers - LINK) | fillers | PC);
    }
    asm.pop(integers | fillers);
    runs(floats).for_each(|(first, count)| asm.vpop(first, count));
    asm.move_stack(above as i32);
    asm.jump(callee, holder);
}

fn saved(frame: &Frame) -> (RegSet, RegSet) {
    (frame.layout.saved & Class::Int.registers(), frame.layout.saved & Class::Float.registers())
}

/// A few words below the saves come and go with them, as the last of the registers for arguments,
/// of which `unused` may be overwritten. This gives those registers, and the bytes that are left.
fn fillers(frame: &Frame, unused: u32) -> (RegSet, u32) {
    let words = frame.layout.saves / 4;
    if words == 0 || words > unused || saved(frame).0.is_empty() {
        return (RegSet::EMPTY, frame.layout.saves);
    }
    (RegSet::span(Reg::int(4 - words as u8), Reg::int(3)), 0)
}

/// The first register and the length of each run of neighbors in `set`.
fn runs(set: RegSet) -> impl DoubleEndedIterator<Item = (Reg, u32)> {
    let starts = set.into_iter().filter(move |reg| !set.contains(Reg::float(reg.number() - 1)));
    starts.map(move |first| {
        let run = (first.number()..).take_while(|&number| set.contains(Reg::float(number)));
        (first, run.count() as u32)
    })
}

/// Lowers the stack pointer, touching each whole page.
fn reserve(asm: &mut Assembler<'_>, bytes: u32) {
    if bytes >= PAGE {
        asm.constant(SCRATCH, bytes / PAGE);
        let again = asm.0.label();
        asm.0.bind(again);
        asm.move_stack(-(PAGE as i32));
        asm.transfer(Transfer::Str, SCRATCH, SP, 0);
        asm.alu_with(Flags::Set, Alu::Sub, SCRATCH, SCRATCH, Operand::Immediate(1));
        asm.0.branch(branches::branch_if(Cc::Ne), again);
    }
    asm.move_stack(-((bytes % PAGE) as i32));
}

#[inline]
pub(crate) fn copy(emitter: &mut Emitter<'_>, ty: Type, from: Place, to: Place) {
    let (nodes, precision) = (emitter.nodes, Precision::of(ty));
    let asm = &mut Assembler::start(emitter.code);
    let destination = match to {
        Place::Reg(to) => to,
        _ if precision == Precision::Double => FLOAT_SCRATCH,
        _ => SCRATCH,
    };
    let holder = match from {
        Place::Reg(from) => from,
        Place::Stack(offset) => {
            asm.slot(true, precision, destination, offset);
            destination
        }
        Place::Constant(node) => {
            match (nodes.constant(node), destination.class()) {
                (Some(bits), Class::Int) => asm.constant(destination, bits as u32),
                (Some(bits), Class::Float) => asm.float_constant(precision, destination, bits),
                (None, _) => asm.address_of(destination, Linked::Symbol(nodes.immediate(node))),
            }
            destination
        }
    };
    match to {
        // A far slot needs the integer scratch register for its address.
        Place::Stack(offset)
            if holder == SCRATCH && !Transfer::OFFSETS.contains(&(offset as i32)) =>
        {
            asm.copy(precision, FLOAT_SCRATCH, holder);
            asm.slot(false, precision, FLOAT_SCRATCH, offset);
        }
        Place::Stack(offset) => asm.slot(false, precision, holder, offset),
        _ => asm.copy(precision, destination, holder),
    }
}
