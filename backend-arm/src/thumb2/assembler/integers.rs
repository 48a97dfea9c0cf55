//! Arithmetic, logic, shifts and bitfields.

use surmise_codegen::Reg;

use super::{Assembler, is_low, number};
use crate::common::Shift;
use crate::thumb2::registers::{PC, SCRATCH, SP};

/// An operation with a flexible second operand, by the hardware's number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Alu {
    And = 0,
    Bic = 1,
    Orr = 2,
    Orn = 3,
    Eor = 4,
    Add = 8,
    Adc = 10,
    Sbc = 11,
    Sub = 13,
    Rsb = 14,
}

/// Whether an instruction has to set the flags.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Flags {
    Any,
    Set,
}

/// A flexible second operand.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Operand {
    Immediate(u32),
    /// The count is below 32.
    Shifted(Reg, Shift, u32),
}

impl From<Reg> for Operand {
    #[inline]
    fn from(reg: Reg) -> Self {
        Self::Shifted(reg, Shift::Lsl, 0)
    }
}

impl From<u32> for Operand {
    #[inline]
    fn from(value: u32) -> Self {
        Self::Immediate(value)
    }
}

impl Alu {
    /// An operation and an immediate that it can encode, with the effect of this one on `value`.
    /// For arithmetic, that includes the effect on the flags.
    #[inline]
    pub(crate) fn immediate(self, value: u32, flags: Flags) -> Option<(Self, u32)> {
        let opposite = match self {
            Self::And => (Self::Bic, !value),
            Self::Orr => (Self::Orn, !value),
            Self::Add => (Self::Sub, value.wrapping_neg()),
            Self::Sub => (Self::Add, value.wrapping_neg()),
            Self::Adc => (Self::Sbc, !value),
            Self::Sbc => (Self::Adc, !value),
            _ => (self, value),
        };
        let has_plain_form = matches!(self, Self::Add | Self::Sub) && flags == Flags::Any;
        let fits = |&(_, value): &(Self, u32)| {
            has_plain_form && value < 1 << 12 || modified(value).is_some()
        };
        // The smaller immediate is the one that may have a 16-bit form.
        let own = (self, value);
        if opposite.1 < value { [opposite, own] } else { [own, opposite] }.into_iter().find(fits)
    }

    #[inline]
    pub(crate) fn commutes(self) -> bool {
        matches!(self, Self::And | Self::Orr | Self::Eor | Self::Add | Self::Adc)
    }
}

/// The twelve bits that stand for `value`: a byte that is shifted, or repeated in one of three ways.
#[inline]
pub(super) fn modified(value: u32) -> Option<u32> {
    if value < 0x100 {
        return Some(value);
    }
    let lowest = value.ilog2() - 7;
    let [first, second, ..] = value.to_le_bytes().map(u32::from);
    match value {
        _ if value.trailing_zeros() >= lowest => Some((32 - lowest) << 7 | value >> lowest & 0x7f),
        _ if value == first * 0x0001_0001 => Some(0x100 | first),
        _ if value == second * 0x0100_0100 => Some(0x200 | second),
        _ if value == first * 0x0101_0101 => Some(0x300 | first),
        _ => None,
    }
}

#[inline]
fn immediate_fields(bits: u32) -> u32 {
    (bits >> 11 & 1) << 26 | (bits >> 8 & 7) << 12 | bits & 0xff
}

#[inline]
fn count_fields(count: u32) -> u32 {
    count >> 2 << 12 | (count & 3) << 6
}

/// A multiplication with a result of one word.
#[derive(Clone, Copy, Debug)]
#[repr(u32)]
pub(crate) enum Product {
    Mla = 0xfb00_0000,
    Mls = 0xfb00_0010,
    Smmla = 0xfb50_0000,
}

#[derive(Clone, Copy, Debug)]
#[repr(u32)]
pub(crate) enum Unary {
    Rbit = 0xfa90_f0a0,
    Clz = 0xfab0_f080,
}

impl Assembler<'_> {
    /// `d = n op second`.
    #[inline]
    pub(crate) fn alu(&mut self, op: Alu, d: Reg, n: Reg, second: impl Into<Operand>) {
        self.alu_with(Flags::Any, op, d, n, second.into());
    }

    /// Sets the flags by `n op second`.
    #[inline]
    pub(crate) fn test(&mut self, op: Alu, n: Reg, second: impl Into<Operand>) {
        let needs_result = !matches!(op, Alu::And | Alu::Eor | Alu::Add | Alu::Sub);
        self.alu_with(Flags::Set, op, if needs_result { SCRATCH } else { PC }, n, second.into());
    }

    /// Copies a register, and keeps the flags.
    #[inline]
    pub(crate) fn mov(&mut self, d: Reg, m: Reg) {
        if d != m {
            self.narrow(any_two(0x4600, d, m));
        }
    }

    #[inline]
    pub(crate) fn shift(&mut self, shift: Shift, d: Reg, m: Reg, count: u32) {
        self.alu(Alu::Orr, d, PC, Operand::Shifted(m, shift, count));
    }

    /// With [`PC`] for `n`, `orr` and `orn` are `mov` and `mvn`.
    pub(crate) fn alu_with(&mut self, flags: Flags, op: Alu, d: Reg, n: Reg, second: Operand) {
        let narrow = match second {
            Operand::Immediate(value) => narrow_immediate(flags, op, d, n, value),
            Operand::Shifted(m, _, 0) => narrow_registers(flags, op, d, n, m),
            Operand::Shifted(m, shift, count) => {
                ((op, n) == (Alu::Orr, PC) && shift != Shift::Ror && is_low(d) && is_low(m))
                    .then(|| low_two((shift as u32) << 11 | count << 6, d, m))
            }
        };
        if let Some(bits) = narrow {
            return self.narrow(bits);
        }
        let operation = (op as u32) << 21 | u32::from(flags == Flags::Set) << 20;
        let bits = match second {
            // With a count of zero, the other shifts mean something else.
            Operand::Shifted(m, _, 0) => 0xea00_0000 | operation | number(m),
            Operand::Shifted(m, shift, count) => {
                0xea00_0000 | operation | count_fields(count) | (shift as u32) << 4 | number(m)
            }
            Operand::Immediate(value) => match (modified(value), op, flags, value) {
                (Some(bits), ..) => 0xf000_0000 | operation | immediate_fields(bits),
                (_, Alu::Add, Flags::Any, ..0x1000) => 0xf200_0000 | immediate_fields(value),
                (_, Alu::Sub, Flags::Any, ..0x1000) => 0xf2a0_0000 | immediate_fields(value),
                _ => unreachable!("{op:?} has no immediate {value:#x}"),
            },
        };
        self.wide(bits | number(n) << 16 | number(d) << 8);
    }

    #[inline]
    pub(crate) fn movw(&mut self, d: Reg, value: u16) {
        let value = u32::from(value);
        self.wide(0xf240_0000 | value >> 12 << 16 | immediate_fields(value) | number(d) << 8);
    }

    /// Shifts by the lowest byte of `m`, so that a count from 32 on leaves nothing of `n`.
    pub(crate) fn shift_by(&mut self, shift: Shift, d: Reg, n: Reg, m: Reg) {
        if d == n && is_low(d) && is_low(m) {
            self.narrow(low_two([0x4080, 0x40c0, 0x4100, 0x41c0][shift as usize], d, m));
        } else {
            self.three(0xfa00_f000 | (shift as u32) << 21, d, n, m);
        }
    }

    /// With [`PC`] for `a`, nothing is added.
    pub(crate) fn multiply(&mut self, product: Product, d: Reg, n: Reg, m: Reg, a: Reg) {
        let is_plain = matches!(product, Product::Mla) && a == PC;
        if is_plain && is_low(n) && is_low(m) && (d == n || d == m) {
            self.narrow(low_two(0x4340, d, if d == n { m } else { n }));
        } else {
            self.three(product as u32 | number(a) << 12, d, n, m);
        }
    }

    pub(crate) fn umull(&mut self, low: Reg, high: Reg, n: Reg, m: Reg) {
        self.three(0xfba0_0000 | number(low) << 12, high, n, m);
    }

    pub(crate) fn smull(&mut self, low: Reg, high: Reg, n: Reg, m: Reg) {
        self.wide(
            0xfb80_0000 | number(n) << 16 | number(low) << 12 | number(high) << 8 | number(m),
        );
    }

    pub(crate) fn divide(&mut self, signed: bool, d: Reg, n: Reg, m: Reg) {
        self.three(if signed { 0xfb90_f0f0 } else { 0xfbb0_f0f0 }, d, n, m);
    }

    pub(crate) fn unary(&mut self, unary: Unary, d: Reg, m: Reg) {
        self.three(unary as u32, d, m, m);
    }

    /// Extends the `width` bits of `n` from the `lowest` on.
    pub(crate) fn extract(&mut self, signed: bool, d: Reg, n: Reg, lowest: u32, width: u32) {
        if lowest + width == 32 {
            self.shift(if signed { Shift::Asr } else { Shift::Lsr }, d, n, lowest);
        } else if matches!((lowest, width), (0, 8 | 16)) {
            self.extend_and_add(signed, width, d, PC, n);
        } else {
            let operation = if signed { 0xf340_0000 } else { 0xf3c0_0000 };
            let field = count_fields(lowest) | (width - 1);
            self.wide(operation | field | number(n) << 16 | number(d) << 8);
        }
    }

    /// Adds the lowest 8 or 16 bits of `m` to `n`, which may be [`PC`] for nothing.
    pub(crate) fn extend_and_add(&mut self, signed: bool, width: u32, d: Reg, n: Reg, m: Reg) {
        let (unsigned, byte) = (u32::from(!signed), u32::from(width == 8));
        if n == PC && is_low(d) && is_low(m) {
            self.narrow(low_two(0xb200 | unsigned << 7 | byte << 6, d, m));
        } else {
            self.three(0xfa00_f080 | byte << 22 | unsigned << 20, d, n, m);
        }
    }

    #[inline]
    fn three(&mut self, bits: u32, d: Reg, n: Reg, m: Reg) {
        self.wide(bits | number(n) << 16 | number(d) << 8 | number(m));
    }
}

#[inline]
fn narrow_immediate(flags: Flags, op: Alu, d: Reg, n: Reg, value: u32) -> Option<u32> {
    let subtracts = u32::from(op == Alu::Sub);
    let is_in_frame = n == SP && flags == Flags::Any && value.is_multiple_of(4);
    Some(match (op, value) {
        (Alu::Add | Alu::Sub, ..8) if is_low(d) && is_low(n) => {
            low_two(0x1c00 | subtracts << 9 | value << 6, d, n)
        }
        (Alu::Add | Alu::Sub, ..0x100) if d == n && is_low(d) => {
            0x3000 | subtracts << 11 | number(d) << 8 | value
        }
        (Alu::Sub, ..0x100) if d == PC && is_low(n) => 0x2800 | number(n) << 8 | value,
        (Alu::Orr, ..0x100) if n == PC && is_low(d) => 0x2000 | number(d) << 8 | value,
        (Alu::Rsb, 0) if is_low(d) && is_low(n) => low_two(0x4240, d, n),
        (Alu::Add | Alu::Sub, ..0x200) if is_in_frame && d == SP => {
            0xb000 | subtracts << 7 | value >> 2
        }
        (Alu::Add, ..0x400) if is_in_frame && is_low(d) => 0xa800 | number(d) << 8 | value >> 2,
        _ => return None,
    })
}

#[inline]
fn narrow_registers(flags: Flags, op: Alu, d: Reg, n: Reg, m: Reg) -> Option<u32> {
    let (n, m) = if d == m && op.commutes() && n != PC { (m, n) } else { (n, m) };
    let are_low = is_low(n) && is_low(m);
    let opcode = match op {
        Alu::Add | Alu::Sub if are_low && is_low(d) => {
            return Some(low_two(0x1800 | u32::from(op == Alu::Sub) << 9 | number(m) << 6, d, n));
        }
        Alu::Add if d == n && flags == Flags::Any => return Some(any_two(0x4400, d, m)),
        Alu::Orr if n == PC && flags == Flags::Any => return Some(any_two(0x4600, d, m)),
        Alu::Orn if n == PC && is_low(d) && is_low(m) => return Some(low_two(0x43c0, d, m)),
        Alu::Sub if d == PC && !are_low => return Some(any_two(0x4500, n, m)),
        _ if !are_low => return None,
        Alu::And if d == PC => 8,
        Alu::Sub if d == PC => 10,
        Alu::Add if d == PC => 11,
        _ if d != n => return None,
        Alu::And => 0,
        Alu::Eor => 1,
        Alu::Adc => 5,
        Alu::Sbc => 6,
        Alu::Orr => 12,
        Alu::Bic => 14,
        _ => return None,
    };
    Some(low_two(0x4000 | opcode << 6, n, m))
}

#[inline]
pub(super) fn low_two(bits: u32, d: Reg, m: Reg) -> u32 {
    bits | number(m) << 3 | number(d)
}

#[inline]
fn any_two(bits: u32, d: Reg, m: Reg) -> u32 {
    bits | number(d) >> 3 << 7 | number(m) << 3 | number(d) & 7
}
