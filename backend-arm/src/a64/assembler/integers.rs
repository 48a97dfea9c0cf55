//! Integer instructions.

use super::{Cc, Instruction, Shift, Size};

impl Shift {
    /// The shift by the count in a register.
    #[inline]
    pub(crate) fn by_register(self, size: Size) -> Instruction {
        Instruction(0x1ac0_2000 | size.sf() | (self as u32) << 10)
    }

    #[inline]
    fn operand(self, count: u32) -> u32 {
        (self as u32) << 22 | count << 10
    }
}

/// How a register operand is widened.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Extend {
    Uxtb,
    Uxth,
    Uxtw,
    /// Not at all.
    Uxtx,
    Sxtb,
    Sxth,
    Sxtw,
}

impl Extend {
    /// The bits that it keeps.
    #[inline]
    pub(crate) fn bits(self) -> u32 {
        8 << (self as u32 & 3)
    }

    #[inline]
    pub(crate) fn is_signed(self) -> bool {
        self as u32 & 4 != 0
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Arithmetic {
    Add = 0,
    /// Sets the flags.
    Adds = 1,
    Sub = 2,
    /// Sets the flags. Into the zero register, it is `cmp`.
    Subs = 3,
}

impl Arithmetic {
    /// With 12 bits, perhaps shifted by 12. For a negative value it is the opposite operation,
    /// which sets the same flags.
    #[inline]
    pub(crate) fn immediate(self, size: Size, value: i64) -> Option<Instruction> {
        let field = match value.unsigned_abs() {
            low @ ..0x1000 => low,
            high if high & !0xff_f000 == 0 => 0x1000 | high >> 12,
            _ => return None,
        };
        let opposite = u32::from(value < 0) << 30;
        Some(Instruction((self.opcode(size) ^ opposite) | 0x1100_0000 | (field as u32) << 10))
    }

    #[inline]
    pub(crate) fn registers(self, size: Size) -> Instruction {
        self.shifted(size, Shift::Lsl, 0)
    }

    #[inline]
    pub(crate) fn shifted(self, size: Size, shift: Shift, count: u32) -> Instruction {
        Instruction(self.opcode(size) | 0x0b00_0000 | shift.operand(count))
    }

    /// The widened operand is shifted left by `count`, which is at most 4.
    #[inline]
    pub(crate) fn extended(self, size: Size, extend: Extend, count: u32) -> Instruction {
        Instruction(self.opcode(size) | 0x0b20_0000 | (extend as u32) << 13 | count << 10)
    }

    #[inline]
    fn opcode(self, size: Size) -> u32 {
        size.sf() | (self as u32) << 29
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Logic {
    And,
    Orr,
    Eor,
    /// Sets the flags. Into the zero register, it is `tst`.
    Ands,
}

impl Logic {
    /// With a mask that is one rotated run of ones, repeated.
    #[inline]
    pub(crate) fn immediate(self, size: Size, mask: u64) -> Option<Instruction> {
        let mask = if size == Size::Word { mask << 32 | mask & 0xffff_ffff } else { mask };
        let starts_of_runs = mask & !mask.rotate_left(1);
        if starts_of_runs == 0 {
            return None;
        }
        let start = starts_of_runs.trailing_zeros();
        let aligned = mask.rotate_right(start);
        let ones = aligned.trailing_ones();
        let period = ones + aligned.leading_zeros();
        // Only a power of two can pass: any other period implies one shorter than a run and a gap.
        (mask.rotate_right(period) == mask).then(|| {
            let rotation = start.wrapping_neg() & (period - 1);
            let length = ((2 * period).wrapping_neg() | (ones - 1)) & 63;
            let fields = (period / 64) << 22 | rotation << 16 | length << 10;
            Instruction(self.opcode(size) | 0x1200_0000 | fields)
        })
    }

    /// If `inverts`, this is `bic`, `orn`, `eon` or `bics`.
    #[inline]
    pub(crate) fn shifted(
        self,
        size: Size,
        shift: Shift,
        count: u32,
        inverts: bool,
    ) -> Instruction {
        let operand = shift.operand(count) | u32::from(inverts) << 21;
        Instruction(self.opcode(size) | 0x0a00_0000 | operand)
    }

    #[inline]
    fn opcode(self, size: Size) -> u32 {
        size.sf() | (self as u32) << 29
    }
}

/// Moves a run of bits, with zeros below it and zeros or its sign above.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Bitfield {
    Signed = 0x1300_0000,
    Unsigned = 0x5300_0000,
}

impl Bitfield {
    /// From bit `lowest` to bit 0. The run ends at the top of the register, if not before.
    #[inline]
    pub(crate) fn extract(self, size: Size, lowest: u32, width: u32) -> Instruction {
        self.encode(size, lowest, (lowest + width).min(size.bits()))
    }

    /// From bit 0 to bit `lowest`, likewise.
    #[inline]
    pub(crate) fn insert(self, size: Size, lowest: u32, width: u32) -> Instruction {
        let room = size.bits() - lowest;
        self.encode(size, room % size.bits(), width.min(room))
    }

    #[inline]
    fn encode(self, size: Size, rotation: u32, end: u32) -> Instruction {
        Instruction(self as u32 | size.sf() | size.bit_22() | rotation << 16 | (end - 1) << 10)
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Unary {
    Rbit = 0,
    Clz = 4,
}

impl Unary {
    #[inline]
    pub(crate) fn of(self, size: Size) -> Instruction {
        Instruction(0x5ac0_0000 | size.sf() | (self as u32) << 10)
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Binary {
    Udiv = 0x1ac0_0800,
    Sdiv = 0x1ac0_0c00,
    /// Of 64 bits only.
    Smulh = 0x1b40_7c00,
    /// Likewise.
    Umulh = 0x1bc0_7c00,
}

impl Binary {
    #[inline]
    pub(crate) fn of(self, size: Size) -> Instruction {
        Instruction(self as u32 | size.sf())
    }
}

/// A multiplication whose result is added to a third register, or subtracted from it.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Product {
    Plain = 0,
    /// From 32 bits to 64.
    SignedLong = 1,
    /// Likewise.
    UnsignedLong = 5,
}

impl Product {
    #[inline]
    pub(crate) fn accumulate(self, size: Size, subtracts: bool) -> Instruction {
        Instruction(0x1b00_0000 | size.sf() | (self as u32) << 21 | u32::from(subtracts) << 15)
    }
}

/// Gives the first source if a condition holds, and else something of the second.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Choice {
    Csel = 0x1a80_0000,
    Csinc = 0x1a80_0400,
    Csinv = 0x5a80_0000,
    Csneg = 0x5a80_0400,
}

impl Choice {
    #[inline]
    pub(crate) fn of(self, size: Size, cc: Cc) -> Instruction {
        Instruction(self as u32 | size.sf() | (cc as u32) << 12)
    }
}

impl Instruction {
    /// A register's worth of bits from the two sources side by side, starting at `lowest`.
    #[inline]
    pub(crate) fn extr(size: Size, lowest: u32) -> Self {
        Self(0x1380_0000 | size.sf() | size.bit_22() | lowest << 10)
    }

    /// Compares with a `value` below 32 if `cc` holds, and else clears the flags.
    pub(crate) fn ccmp(size: Size, value: u32, cc: Cc) -> Self {
        Self(0x7a40_0800 | size.sf() | value << 16 | (cc as u32) << 12)
    }

    /// Sets the halfword with this index, and clears the others.
    #[inline]
    pub(super) fn movz(size: Size, index: u32, half: u16) -> Self {
        Self::move_wide(0x5280_0000, size, index, half)
    }

    /// Sets the halfword with this index, and fills the others with ones.
    #[inline]
    pub(super) fn movn(size: Size, index: u32, half: u16) -> Self {
        Self::move_wide(0x1280_0000, size, index, !half)
    }

    /// Sets the halfword with this index, and keeps the others.
    #[inline]
    pub(super) fn movk(size: Size, index: u32, half: u16) -> Self {
        Self::move_wide(0x7280_0000, size, index, half)
    }

    #[inline]
    fn move_wide(opcode: u32, size: Size, index: u32, half: u16) -> Self {
        Self(opcode | size.sf() | index << 21 | u32::from(half) << 5)
    }
}
