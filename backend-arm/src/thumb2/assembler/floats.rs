//! VFPv3. Nothing here changes the flags but a comparison.

use surmise_codegen::Reg;
use surmise_ir::Type;

use super::{Assembler, number};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Precision {
    Single,
    Double,
}

use Precision::{Double, Single};

impl Precision {
    /// Any word travels as a single.
    #[inline]
    pub(crate) fn of(ty: Type) -> Self {
        if ty == Type::F64 { Double } else { Single }
    }

    fn bit(self) -> u32 {
        (self as u32) << 8
    }

    /// The byte that stands for `bits`: a sign, three bits of exponent and four of fraction.
    pub(super) fn immediate(self, bits: u64) -> Option<u32> {
        let (width, fraction) = if self == Double { (64, 48) } else { (32, 19) };
        let repeats = width - fraction - 8;
        let exponent = bits >> (fraction + 6) & ((2 << repeats) - 1);
        let fits = bits.trailing_zeros() >= fraction
            && [1 << repeats, (1 << repeats) - 1].contains(&exponent);
        fits.then_some((bits >> (width - 1) << 7 | bits >> fraction & 0x7f) as u32)
    }

    /// `vldr` or `vstr`, without the offset.
    pub(super) fn transfer(self, loads: bool, t: Reg, n: Reg) -> u32 {
        0xed80_0a00 | u32::from(loads) << 20 | self.bit() | d(t) | number(n) << 16
    }
}

fn d(reg: Reg) -> u32 {
    place(reg, 12, 22)
}

fn n(reg: Reg) -> u32 {
    place(reg, 16, 7)
}

fn m(reg: Reg) -> u32 {
    place(reg, 0, 5)
}

/// A double and its two singles share the four-bit `field`. The bit `half` picks the upper single.
fn place(reg: Reg, field: u32, half: u32) -> u32 {
    (number(reg) % 16) << field | (number(reg) / 16) << half
}

#[derive(Clone, Copy, Debug)]
#[repr(u32)]
pub(crate) enum FloatBinary {
    Vmul = 0xee20_0a00,
    Vadd = 0xee30_0a00,
    Vsub = 0xee30_0a40,
    Vdiv = 0xee80_0a00,
}

/// In a conversion, the precision is that of the float operand, or else of the result. The
/// integer is in a single.
#[derive(Clone, Copy, Debug)]
#[repr(u32)]
pub(crate) enum FloatUnary {
    Vmov = 0xeeb0_0a40,
    Vabs = 0xeeb0_0ac0,
    Vneg = 0xeeb1_0a40,
    Vsqrt = 0xeeb1_0ac0,
    ToOtherPrecision = 0xeeb7_0ac0,
    FromUnsigned = 0xeeb8_0a40,
    FromSigned = 0xeeb8_0ac0,
    ToUnsigned = 0xeebc_0ac0,
    ToSigned = 0xeebd_0ac0,
}

impl Assembler<'_> {
    pub(crate) fn float_binary(
        &mut self,
        op: FloatBinary,
        precision: Precision,
        to: Reg,
        x: Reg,
        y: Reg,
    ) {
        self.wide(op as u32 | precision.bit() | d(to) | n(x) | m(y));
    }

    pub(crate) fn float_unary(&mut self, op: FloatUnary, precision: Precision, to: Reg, x: Reg) {
        self.wide(op as u32 | precision.bit() | d(to) | m(x));
    }

    pub(super) fn float_immediate(&mut self, precision: Precision, to: Reg, byte: u32) {
        self.wide(0xeeb0_0a00 | precision.bit() | d(to) | byte >> 4 << 16 | byte & 15);
    }

    /// Compares `x` with `y`, or else with zero, and brings the outcome to the flags.
    pub(crate) fn float_compare(&mut self, precision: Precision, x: Reg, y: Option<Reg>) {
        self.wide(0xeeb4_0a40 | precision.bit() | d(x) | y.map_or(1 << 16, m));
        self.wide(0xeef1_fa10);
    }

    pub(crate) fn single_from_word(&mut self, single: Reg, word: Reg) {
        self.wide(0xee00_0a10 | n(single) | number(word) << 12);
    }

    pub(crate) fn word_from_single(&mut self, word: Reg, single: Reg) {
        self.wide(0xee10_0a10 | n(single) | number(word) << 12);
    }

    pub(crate) fn double_from_words(&mut self, double: Reg, [low, high]: [Reg; 2]) {
        self.wide(0xec40_0b10 | m(double) | number(high) << 16 | number(low) << 12);
    }

    pub(crate) fn words_from_double(&mut self, [low, high]: [Reg; 2], double: Reg) {
        self.wide(0xec50_0b10 | m(double) | number(high) << 16 | number(low) << 12);
    }

    /// Pushes `count` doubles from `first` on.
    pub(crate) fn vpush(&mut self, first: Reg, count: u32) {
        self.wide(0xed2d_0b00 | d(first) | count << 1);
    }

    pub(crate) fn vpop(&mut self, first: Reg, count: u32) {
        self.wide(0xecbd_0b00 | d(first) | count << 1);
    }
}
