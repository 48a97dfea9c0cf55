//! Loads and stores of integer registers, which work at any alignment.

use std::ops::RangeInclusive;

use surmise_codegen::{Reg, RegSet};

use super::integers::low_two;
use super::{Assembler, is_low, number};
use crate::thumb2::registers::{LINK, PC, SP};

/// A load or store, by its number among the 16-bit forms with an index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Transfer {
    Str,
    Strh,
    Strb,
    Ldrsb,
    Ldr,
    Ldrh,
    Ldrb,
    Ldrsh,
}

impl Transfer {
    /// The offsets that one instruction can add.
    pub(crate) const OFFSETS: RangeInclusive<i32> = -255..=4095;

    #[inline]
    pub(crate) fn load(bytes: u32, signed: bool) -> Self {
        match (bytes, signed) {
            (1, false) => Self::Ldrb,
            (1, true) => Self::Ldrsb,
            (2, false) => Self::Ldrh,
            (2, true) => Self::Ldrsh,
            _ => Self::Ldr,
        }
    }

    #[inline]
    pub(crate) fn store(bytes: u32) -> Self {
        match bytes {
            1 => Self::Strb,
            2 => Self::Strh,
            _ => Self::Str,
        }
    }

    #[inline]
    pub(crate) fn loads(self) -> bool {
        !matches!(self, Self::Str | Self::Strh | Self::Strb)
    }

    #[inline]
    fn is_signed(self) -> bool {
        matches!(self, Self::Ldrsb | Self::Ldrsh)
    }

    /// The logarithm of its bytes.
    #[inline]
    fn scale(self) -> u32 {
        match self {
            Self::Strb | Self::Ldrb | Self::Ldrsb => 0,
            Self::Strh | Self::Ldrh | Self::Ldrsh => 1,
            Self::Str | Self::Ldr => 2,
        }
    }

    #[inline]
    fn wide(self, t: Reg, n: Reg) -> u32 {
        let kind = u32::from(self.is_signed()) << 4 | self.scale() << 1 | u32::from(self.loads());
        0xf800_0000 | kind << 20 | number(n) << 16 | number(t) << 12
    }
}

/// What a `dmb` orders, among the cores that share memory.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Barrier {
    Stores = 0xa,
    All = 0xb,
}

impl Assembler<'_> {
    /// Transfers `t` at one of the [`Transfer::OFFSETS`] from `n`.
    pub(crate) fn transfer(&mut self, transfer: Transfer, t: Reg, n: Reg, offset: i32) {
        let (scale, loads) = (transfer.scale(), u32::from(transfer.loads()) << 11);
        let units = offset as u32 >> scale;
        let may_be_narrow = is_low(t) && !transfer.is_signed() && units << scale == offset as u32;
        if may_be_narrow && is_low(n) && units < 32 {
            self.narrow(low_two(
                [0x7000, 0x8000, 0x6000][scale as usize] | loads | units << 6,
                t,
                n,
            ));
        } else if may_be_narrow && n == SP && scale == 2 && units < 256 {
            self.narrow(0x9000 | loads | number(t) << 8 | units);
        } else {
            let form = if offset < 0 { 0xc00 } else { 1 << 23 };
            self.wide(transfer.wide(t, n) | form | offset.unsigned_abs());
        }
    }

    /// Transfers `t` at `n` plus `m`, which is shifted left by up to three bits.
    pub(crate) fn transfer_indexed(
        &mut self,
        transfer: Transfer,
        t: Reg,
        n: Reg,
        m: Reg,
        count: u32,
    ) {
        if count == 0 && is_low(t) && is_low(n) && is_low(m) {
            self.narrow(low_two(0x5000 | (transfer as u32) << 9 | number(m) << 6, t, n));
        } else {
            self.wide(transfer.wide(t, n) | count << 4 | number(m));
        }
    }

    pub(crate) fn dmb(&mut self, barrier: Barrier) {
        self.wide(0xf3bf_8f50 | barrier as u32);
    }

    pub(crate) fn ldrex(&mut self, t: Reg, n: Reg) {
        self.wide(0xe850_0f00 | number(n) << 16 | number(t) << 12);
    }

    pub(crate) fn strex(&mut self, status: Reg, t: Reg, n: Reg) {
        self.wide(0xe840_0000 | number(n) << 16 | number(t) << 12 | number(status) << 8);
    }

    pub(crate) fn ldrexd(&mut self, [low, high]: [Reg; 2], n: Reg) {
        self.wide(0xe8d0_007f | number(n) << 16 | number(low) << 12 | number(high) << 8);
    }

    pub(crate) fn strexd(&mut self, status: Reg, [low, high]: [Reg; 2], n: Reg) {
        let registers = number(n) << 16 | number(low) << 12 | number(high) << 8 | number(status);
        self.wide(0xe8c0_0070 | registers);
    }

    pub(crate) fn push(&mut self, registers: RegSet) {
        self.transfer_list(registers, LINK, [0xb400, 0xf84d_0d04, 0xe92d_0000]);
    }

    pub(crate) fn pop(&mut self, registers: RegSet) {
        self.transfer_list(registers, PC, [0xbc00, 0xf85d_0b04, 0xe8bd_0000]);
    }

    /// The 16-bit form takes one `high` register, and the 32-bit form needs two registers or more.
    fn transfer_list(&mut self, registers: RegSet, high: Reg, [narrow, single, wide]: [u32; 3]) {
        let Some(first) = registers.first() else { return };
        let list = registers.into_iter().fold(0, |list, reg| list | 1 << number(reg));
        if (registers - high).into_iter().all(is_low) {
            self.narrow(narrow | u32::from(registers.contains(high)) << 8 | list & 0xff);
        } else if registers.len() == 1 {
            self.wide(single | number(first) << 12);
        } else {
            self.wide(wide | list);
        }
    }
}
