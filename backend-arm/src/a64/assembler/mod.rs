//! Encodes instructions, as chapter C4 of the Arm Architecture Reference Manual describes them.
//!
//! An [`Instruction`] starts with blank register fields, so selection can settle all else about it
//! before registers are allocated.

pub(crate) mod branches;
mod floats;
mod integers;
mod memory;
mod sequences;
#[cfg(test)]
mod tests;

use surmise_codegen::Reg;
use surmise_ir::Type;

pub(crate) use crate::common::{Cc, Shift};
pub(crate) use floats::{Conversion, FloatBinary, FloatUnary};
pub(crate) use integers::{Arithmetic, Binary, Bitfield, Choice, Extend, Logic, Product, Unary};
pub(crate) use memory::{Indexing, Ordered, Transfer};
pub(crate) use sequences::Assembler;

/// The size of a register: `w` or `s`, and `x` or `d`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Size {
    Word,
    Double,
}

impl Size {
    #[inline]
    pub(crate) fn of(ty: Type) -> Self {
        if ty.bits(64) == 32 { Self::Word } else { Self::Double }
    }

    #[inline]
    pub(crate) fn bits(self) -> u32 {
        32 << self as u32
    }

    #[inline]
    pub(crate) fn bytes(self) -> u32 {
        self.bits() / 8
    }

    /// The `sf` bit of an integer instruction.
    #[inline]
    fn sf(self) -> u32 {
        (self as u32) << 31
    }

    /// The `ftype` field of a float instruction, or the `N` bit of a bitfield instruction.
    #[inline]
    fn bit_22(self) -> u32 {
        (self as u32) << 22
    }
}

/// A register field, by its lowest bit.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Field {
    /// The destination, or the register that is stored or tested.
    D = 0,
    /// The first source, or a base.
    N = 5,
    /// An addend, or the second register of a pair.
    A = 10,
    /// The second source, or an index.
    M = 16,
}

/// The bits of one instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Instruction(pub(crate) u32);

impl Instruction {
    pub(crate) const NOP: Self = Self(0xd503_201f);
    pub(crate) const UDF: Self = Self(0);

    /// Fills in a blank field.
    #[inline]
    pub(crate) fn with(self, field: Field, reg: Reg) -> Self {
        Self(self.0 | u32::from(reg.number()) << field as u32)
    }

    #[inline]
    pub(crate) fn d(self, reg: Reg) -> Self {
        self.with(Field::D, reg)
    }

    #[inline]
    pub(crate) fn n(self, reg: Reg) -> Self {
        self.with(Field::N, reg)
    }

    #[inline]
    pub(crate) fn m(self, reg: Reg) -> Self {
        self.with(Field::M, reg)
    }

    #[inline]
    pub(crate) fn a(self, reg: Reg) -> Self {
        self.with(Field::A, reg)
    }

    #[inline]
    pub(crate) fn bytes(self) -> [u8; 4] {
        self.0.to_le_bytes()
    }
}

/// The two's complement of `value` in a field of `width` bits, if it fits.
#[inline]
fn signed_field(value: i64, width: u32) -> Option<u32> {
    matches!(value >> (width - 1), 0 | -1).then(|| low_bits(value, width))
}

#[inline]
fn low_bits(value: i64, width: u32) -> u32 {
    value as u32 & ((1 << width) - 1)
}
