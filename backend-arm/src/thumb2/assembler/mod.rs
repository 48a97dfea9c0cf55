//! Encodes Thumb-2 and VFP instructions, each in the shortest form that fits.
//!
//! Most 16-bit forms set the flags, except in an IT block. So unless a method says otherwise, it
//! may change them outside such a block and keeps them inside.

pub(crate) mod branches;
mod floats;
mod integers;
mod memory;
mod sequences;
#[cfg(test)]
mod tests;

use surmise_codegen::{CodeBuffer, Reg};

pub(crate) use floats::{FloatBinary, FloatUnary, Precision};
pub(crate) use integers::{Alu, Flags, Operand, Product, Unary};
pub(crate) use memory::{Barrier, Transfer};
pub(crate) use sequences::is_one_move;

use crate::common::Cc;

pub(crate) const NOP: u32 = 0xbf00;

/// Appends instructions to a buffer.
pub(crate) struct Assembler<'a>(pub(crate) &'a mut CodeBuffer);

impl<'a> Assembler<'a> {
    /// For the start of a node or a move, where an island of literals may come first.
    #[inline]
    pub(crate) fn start(code: &'a mut CodeBuffer) -> Self {
        code.keep_literals_in_reach(0);
        Self(code)
    }

    #[inline]
    pub(crate) fn narrow(&mut self, bits: u32) {
        self.0.bytes(&narrow_bytes(bits));
    }

    #[inline]
    pub(crate) fn wide(&mut self, bits: u32) {
        self.0.bytes(&wide_bytes(bits));
    }

    /// Makes each of the next one to four instructions depend on `cc` or, if false, its inverse.
    #[inline]
    pub(crate) fn it<const N: usize>(&mut self, cc: Cc, holds: [bool; N]) {
        let lowest_bit = |holds: bool| (cc as u32 & 1) ^ u32::from(!holds);
        let bits =
            holds.into_iter().fold(cc as u32 >> 1, |bits, holds| bits << 1 | lowest_bit(holds));
        self.narrow(0xbf00 | (bits << 1 | 1) << (4 - N));
    }

    pub(crate) fn udf(&mut self) {
        self.narrow(0xde00);
    }
}

#[inline]
pub(crate) fn narrow_bytes(bits: u32) -> [u8; 2] {
    (bits as u16).to_le_bytes()
}

/// The upper halfword comes first.
#[inline]
pub(crate) fn wide_bytes(bits: u32) -> [u8; 4] {
    bits.rotate_left(16).to_le_bytes()
}

#[inline]
fn number(reg: Reg) -> u32 {
    reg.number().into()
}

/// Whether 16-bit forms can name `reg`.
#[inline]
pub(crate) fn is_low(reg: Reg) -> bool {
    reg.number() < 8
}
