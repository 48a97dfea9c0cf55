//! Float instructions, and the few vector instructions that serve scalars.

use super::{Cc, Instruction, Size};

#[derive(Clone, Copy, Debug)]
pub(crate) enum FloatUnary {
    Fmov = 0,
    Fabs = 1,
    Fneg = 2,
    Fsqrt = 3,
    ToSingle = 4,
    ToDouble = 5,
    Frintn = 8,
    Frintp = 9,
    Frintm = 10,
    Frintz = 11,
}

impl FloatUnary {
    /// `size` is that of the source.
    #[inline]
    pub(crate) fn of(self, size: Size) -> Instruction {
        Instruction(0x1e20_4000 | size.bit_22() | (self as u32) << 15)
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum FloatBinary {
    Fmul,
    Fdiv,
    Fadd,
    Fsub,
    Fmax,
    Fmin,
}

impl FloatBinary {
    #[inline]
    pub(crate) fn of(self, size: Size) -> Instruction {
        Instruction(0x1e20_0800 | size.bit_22() | (self as u32) << 12)
    }
}

/// Goes from one class of registers to the other.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Conversion {
    Scvtf = 2,
    Ucvtf = 3,
    /// `fmov`, whose two sizes must agree.
    ToBits = 6,
    /// Likewise.
    FromBits = 7,
    Fcvtzs = 24,
    Fcvtzu = 25,
}

impl Conversion {
    #[inline]
    pub(crate) fn of(self, int: Size, float: Size) -> Instruction {
        Instruction(0x1e20_0000 | int.sf() | float.bit_22() | (self as u32) << 16)
    }
}

impl Instruction {
    /// Clears a float register.
    pub(crate) const MOVI_ZERO: Self = Self(0x2f00_e400);
    /// Counts the ones in each of eight bytes.
    pub(crate) const CNT: Self = Self(0x0e20_5800);
    /// Adds up eight bytes.
    pub(crate) const ADDV: Self = Self(0x0e31_b800);

    /// Unordered operands set the carry and overflow flags.
    #[inline]
    pub(crate) fn fcmp(size: Size) -> Self {
        Self(0x1e20_2000 | size.bit_22())
    }

    #[inline]
    pub(crate) fn fcmp_zero(size: Size) -> Self {
        Self(Self::fcmp(size).0 | 8)
    }

    #[inline]
    pub(crate) fn fcsel(size: Size, cc: Cc) -> Self {
        Self(0x1e20_0c00 | size.bit_22() | (cc as u32) << 12)
    }

    /// For a float with a sign, three bits of exponent and four of fraction.
    #[inline]
    pub(crate) fn fmov_immediate(size: Size, bits: u64) -> Option<Self> {
        let (zeros, repeats) = if size == Size::Word { (19, 5) } else { (48, 8) };
        // The top of the exponent is a bit, then its opposite repeated.
        let top = bits >> (zeros + 6) & ((2 << repeats) - 1);
        let fits = bits.trailing_zeros() >= zeros && [top, top + 1].contains(&(1 << repeats));
        let field = (bits >> (size.bits() - 1) << 7 | bits >> zeros & 0x7f) as u32;
        fits.then(|| Self(0x1e20_1000 | size.bit_22() | field << 13))
    }

    /// `ushr`: moves the sign of a float to bit 0.
    pub(crate) fn take_sign(size: Size) -> Self {
        Self::shift_lanes(size, 0x0400, size.bits() + 1)
    }

    /// `sli`: replaces the sign of the destination by bit 0 of the source.
    pub(crate) fn insert_sign(size: Size) -> Self {
        Self::shift_lanes(size, 0x5400, 2 * size.bits() - 1)
    }

    /// There is no scalar form for 32 bits, so that is a vector of two.
    fn shift_lanes(size: Size, opcode: u32, count: u32) -> Self {
        Self(if size == Size::Word { 0x2f00_0000 } else { 0x7f00_0000 } | count << 16 | opcode)
    }
}
