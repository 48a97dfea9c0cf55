//! What may take several instructions: constants, far offsets, and copies between classes.

use surmise_codegen::{Class, Jump, Linked, Literal, Reg};

use super::branches::{PC_LEAD, load_word};
use super::{Alu, Assembler, Flags, FloatUnary, Precision, Transfer};
use crate::thumb2::Thumb2;
use crate::thumb2::registers::{PC, SCRATCH, SP};

/// The offsets that `vldr` and `vstr` can add.
const FLOAT_OFFSETS: u32 = 0x3fc;

/// Whether a constant needs no literal, and so can be made in an IT block.
#[inline]
pub(crate) fn is_one_move(value: u32) -> bool {
    value <= 0xffff || Alu::Orr.immediate(value, Flags::Any).is_some()
}

impl Assembler<'_> {
    /// One load of a literal is fewer instructions and bytes than `movw` and `movt`.
    #[inline]
    pub(crate) fn constant(&mut self, d: Reg, value: u32) {
        match (Alu::Orr.immediate(value, Flags::Any), u16::try_from(value)) {
            (Some((op, immediate)), _) => self.alu(op, d, PC, immediate),
            (_, Ok(value)) => self.movw(d, value),
            _ => self.0.load_literal::<Thumb2>(load_word(d), Literal::Word(value)),
        }
    }

    pub(crate) fn float_constant(&mut self, precision: Precision, d: Reg, bits: u64) {
        if let Some(byte) = precision.immediate(bits) {
            return self.float_immediate(precision, d, byte);
        }
        let literal = match precision {
            Precision::Single => Literal::Word(bits as u32),
            Precision::Double => Literal::Double(bits),
        };
        self.0.load_literal::<Thumb2>(Jump(precision.transfer(true, d, PC)), literal);
    }

    pub(crate) fn address_of(&mut self, d: Reg, target: Linked) {
        self.0.load_cell_distance::<Thumb2>(load_word(d), target, PC_LEAD as u32);
        self.add_pc(d);
        self.transfer(Transfer::Ldr, d, d, 0);
    }

    /// Adds any constant a few bits at a time, so that it needs no other register.
    pub(crate) fn add_constant(&mut self, d: Reg, mut n: Reg, value: i32) {
        let op = if value < 0 { Alu::Sub } else { Alu::Add };
        let mut left = value.unsigned_abs();
        while left != 0 {
            let part = if left < 1 << 12 { left } else { left & 0xff << (left.ilog2() - 7) };
            self.alu(op, d, n, part);
            (n, left) = (d, left - part);
        }
        self.mov(d, n);
    }

    #[inline]
    pub(crate) fn move_stack(&mut self, bytes: i32) {
        self.add_constant(SP, SP, bytes);
    }

    /// Reads the stack `bytes` below its pointer.
    pub(crate) fn probe_stack(&mut self, bytes: u32) {
        self.add_constant(SCRATCH, SP, -(bytes as i32));
        self.transfer(Transfer::Ldr, SCRATCH, SCRATCH, 0);
    }

    /// The same address with one of the [`Transfer::OFFSETS`]. It may need the scratch register.
    #[inline]
    pub(crate) fn within_reach(&mut self, base: Reg, offset: i32) -> (Reg, i32) {
        if Transfer::OFFSETS.contains(&offset) {
            return (base, offset);
        }
        self.add_constant(SCRATCH, base, offset & !0xfff);
        (SCRATCH, offset & 0xfff)
    }

    /// Loads or stores a register of either class in an aligned slot.
    #[inline]
    pub(crate) fn slot(&mut self, loads: bool, precision: Precision, t: Reg, offset: u32) {
        if t.class() == Class::Int {
            let (base, offset) = self.within_reach(SP, offset as i32);
            return self.transfer(
                if loads { Transfer::Ldr } else { Transfer::Str },
                t,
                base,
                offset,
            );
        }
        let base = if offset <= FLOAT_OFFSETS { SP } else { SCRATCH };
        self.add_constant(base, SP, (offset & !FLOAT_OFFSETS) as i32);
        self.wide(precision.transfer(loads, t, base) | (offset & FLOAT_OFFSETS) >> 2);
    }

    /// Copies between registers of any class, and keeps the flags.
    #[inline]
    pub(crate) fn copy(&mut self, precision: Precision, to: Reg, from: Reg) {
        match (to.class(), from.class()) {
            (Class::Int, Class::Int) => self.mov(to, from),
            (Class::Int, Class::Float) => self.word_from_single(to, from),
            (Class::Float, Class::Int) => self.single_from_word(to, from),
            _ if to == from => {}
            _ => self.float_unary(FloatUnary::Vmov, precision, to, from),
        }
    }
}
