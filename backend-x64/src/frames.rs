//! Prologues, epilogues, and moves between registers and the frame.

use surmise_codegen::{Class, Emitter, Exit, Frame, Linked, Place, Reg};
use surmise_ir::Type;

use crate::assembler::{Alu, Assembler, Cc, Logic, Memory, Scalar, Size};
use crate::registers::{R11, RSP, SCRATCH};

const PAGE: u32 = 4096;

pub(crate) fn prologue(asm: &mut Assembler<'_>, frame: &Frame) {
    if frame.growth > 0 {
        asm.pop(R11);
        adjust_stack(asm, Alu::Sub, frame.growth);
        asm.push(R11);
    }
    frame.layout.saved.into_iter().rev().for_each(|reg| asm.push(reg));
    let bytes = frame.layout.saves;
    if bytes < PAGE {
        return adjust_stack(asm, Alu::Sub, bytes);
    }
    asm.lea(Size::Quad, R11, Memory::stack(bytes.wrapping_neg()));
    let again = asm.0.label();
    asm.0.bind(again);
    adjust_stack(asm, Alu::Sub, PAGE);
    asm.touch(Memory::stack(0));
    asm.alu(Alu::Cmp, Size::Quad, RSP, R11.into());
    asm.0.branch(Cc::Above.jump(), again);
    asm.load(Size::Quad, RSP, R11.into());
}

pub(crate) fn epilogue(asm: &mut Assembler<'_>, frame: &Frame, exit: Exit) {
    adjust_stack(asm, Alu::Add, frame.layout.saves);
    frame.layout.saved.into_iter().for_each(|reg| asm.pop(reg));
    let above = frame.growth + frame.arguments;
    match exit {
        Exit::Return => asm.ret(above as u16),
        Exit::TailCall { callee, kept } => {
            // The return address moves up, to lie just below the callee's arguments.
            if let Some(distance) = (above - kept).checked_sub(8) {
                asm.pop_into(Memory::stack(distance));
                adjust_stack(asm, Alu::Add, distance);
            }
            asm.tail_call(callee);
        }
    }
}

fn adjust_stack(asm: &mut Assembler<'_>, alu: Alu, bytes: u32) {
    if bytes > 0 {
        asm.alu_immediate(alu, Size::Quad, RSP.into(), bytes as i32);
    }
}

#[inline]
pub(crate) fn copy(emitter: &mut Emitter<'_>, ty: Type, from: Place, to: Place) {
    let (nodes, size, asm) = (emitter.nodes, Size::of(ty), &mut Assembler(emitter.code));
    let source = match (from, to) {
        (Place::Reg(from), Place::Reg(to)) => return copy_register(asm, size, to, from),
        (Place::Reg(from), Place::Stack(to)) => return store(asm, size, Memory::stack(to), from),
        (Place::Stack(from), _) => Memory::stack(from),
        (Place::Constant(node), _) => match (nodes.constant(node), to) {
            (None, _) => Memory::Cell(Linked::Symbol(nodes.immediate(node))),
            (Some(bits), Place::Reg(to)) => return constant(asm, size, to, bits),
            (Some(bits), _) => match (i32::try_from(ty.signed(bits)), to) {
                (Ok(value), Place::Stack(to)) => {
                    return asm.store_immediate(size, Memory::stack(to), value);
                }
                _ => Memory::Label(asm.0.literal(bits)),
            },
        },
        (_, Place::Constant(_)) => unreachable!("nothing moves into a constant"),
    };
    let reg = if let Place::Reg(to) = to { to } else { SCRATCH };
    load(asm, size, reg, source);
    if let Place::Stack(to) = to {
        store(asm, size, Memory::stack(to), reg);
    }
}

/// Copies bits between registers of any class.
#[inline]
pub(crate) fn copy_register(asm: &mut Assembler<'_>, size: Size, to: Reg, from: Reg) {
    match (to.class(), from.class()) {
        (Class::Int, Class::Int) => asm.load(size, to, from.into()),
        (Class::Int, Class::Float) => asm.float_to_bits(size, to, from),
        (Class::Float, Class::Int) => asm.bits_to_float(size, to, from),
        (Class::Float, Class::Float) => asm.logic(Logic::Move, to, from),
    }
}

#[inline]
pub(crate) fn constant(asm: &mut Assembler<'_>, size: Size, to: Reg, bits: u64) {
    match to.class() {
        Class::Int => asm.constant(to, bits),
        Class::Float if bits == 0 => asm.logic(Logic::Xor, to, to),
        Class::Float => {
            let literal = asm.0.literal(bits);
            load(asm, size, to, Memory::Label(literal));
        }
    }
}

#[inline]
pub(crate) fn load(asm: &mut Assembler<'_>, size: Size, to: Reg, from: Memory) {
    match to.class() {
        Class::Int => asm.zero_extend(size, to, from.into()),
        Class::Float => asm.scalar(Scalar::Load, size, to, from.into()),
    }
}

#[inline]
pub(crate) fn store(asm: &mut Assembler<'_>, size: Size, to: Memory, from: Reg) {
    match from.class() {
        Class::Int => asm.store(size, to, from),
        Class::Float => asm.store_float(size, to, from),
    }
}
