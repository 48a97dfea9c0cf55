//! Loads and stores.

use surmise_codegen::Class;

use super::{Extend, Instruction, Size, signed_field};

/// How an offset applies to its base.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Indexing {
    /// The base moves after the access.
    Post = 1,
    /// The base stays.
    Offset = 2,
    /// The base moves before the access.
    Pre = 3,
}

/// A load or store, before its addressing mode is chosen.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Transfer(u32);

impl Transfer {
    const LOADS: u32 = 1 << 22;
    const FLOAT: u32 = 1 << 26;

    #[inline]
    pub(crate) fn store(class: Class, bytes: u32) -> Self {
        let float = if class == Class::Float { Self::FLOAT } else { 0 };
        Self(0x3800_0000 | bytes.trailing_zeros() << 30 | float)
    }

    /// Fills the rest of the register with zeros.
    #[inline]
    pub(crate) fn load(class: Class, bytes: u32) -> Self {
        Self(Self::store(class, bytes).0 | Self::LOADS)
    }

    /// Loads fewer bytes than `size` has.
    #[inline]
    pub(crate) fn load_signed(bytes: u32, size: Size) -> Self {
        Self(Self::store(Class::Int, bytes).0 | (3 - size as u32) << 22)
    }

    /// The logarithm of its bytes, by which offsets and indices are scaled.
    #[inline]
    pub(crate) fn scale(self) -> u32 {
        self.0 >> 30
    }

    /// At an offset of 12 unsigned bits, scaled, or else of 9 signed bits.
    #[inline]
    pub(crate) fn at(self, offset: i32) -> Option<Instruction> {
        let scaled = (offset as u32).rotate_right(self.scale());
        if scaled < 0x1000 {
            return Some(self.at_base().with_scaled_offset(scaled));
        }
        Some(Instruction(self.0 | signed_field(offset.into(), 9)? << 12))
    }

    #[inline]
    pub(crate) fn at_base(self) -> Instruction {
        Instruction(self.0 | 1 << 24)
    }

    /// With an index of 32 or 64 bits.
    #[inline]
    pub(crate) fn indexed(self, extend: Extend, is_scaled: bool) -> Instruction {
        Instruction(self.0 | 0x0020_0800 | (extend as u32) << 13 | u32::from(is_scaled) << 12)
    }

    pub(crate) fn single(self, indexing: Indexing, offset: i32) -> Option<Instruction> {
        if indexing == Indexing::Offset {
            return self.at(offset);
        }
        Some(Instruction(self.0 | signed_field(offset.into(), 9)? << 12 | (indexing as u32) << 10))
    }

    /// `ldp` or `stp`, for a transfer of eight bytes and an offset that is a multiple of eight.
    pub(crate) fn pair(self, indexing: Indexing, offset: i32) -> Option<Instruction> {
        let opcode = if self.0 & Self::FLOAT != 0 { 0x6c00_0000 } else { 0xa800_0000 };
        let address = (indexing as u32) << 23 | signed_field((offset / 8).into(), 7)? << 15;
        Some(Instruction(opcode | self.0 & Self::LOADS | address))
    }
}

impl Instruction {
    /// Fills in the offset that [`Transfer::at_base`] leaves blank.
    #[inline]
    pub(crate) fn with_scaled_offset(self, offset: u32) -> Self {
        Self(self.0 | offset << 10)
    }
}

/// A load that acquires or a store that releases, at a base register.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Ordered {
    Ldar = 0x08df_fc00,
    Stlr = 0x089f_fc00,
    Ldaxr = 0x085f_fc00,
    /// Its status goes to the register in the `m` field.
    Stlxr = 0x0800_fc00,
}

impl Ordered {
    pub(crate) fn of(self, size: Size) -> Instruction {
        Instruction(size.bytes().ilog2() << 30 | self as u32)
    }
}

impl Instruction {
    pub(crate) const DMB_ISH: Self = Self(0xd503_3bbf);
    pub(crate) const DMB_ISHST: Self = Self(0xd503_3abf);
}
