//! Encodes instructions, as volume 2 of the Intel Software Developer's Manual describes them.

mod branches;
mod instructions;
#[cfg(test)]
mod tests;

use surmise_codegen::{CodeBuffer, Label, Linked, Reg, RelocationKind};
use surmise_ir::{Type, Width};

pub(crate) use branches::{Cc, write_padding};
pub(crate) use instructions::{Alu, BitCount, Logic, Rounding, Scalar, Shift, Unary};

use crate::registers::RSP;

/// The size of an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Size {
    Byte,
    Word,
    Double,
    Quad,
}

impl Size {
    #[inline]
    pub(crate) fn of(ty: Type) -> Self {
        if ty.bits(64) == 32 { Self::Double } else { Self::Quad }
    }

    #[inline]
    pub(crate) fn of_access(width: Width, ty: Type) -> Self {
        match width.bytes(ty, 64) {
            1 => Self::Byte,
            2 => Self::Word,
            4 => Self::Double,
            _ => Self::Quad,
        }
    }

    pub(crate) fn bits(self) -> u8 {
        8 << self as u8
    }
}

/// An operand in memory.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Memory {
    /// `base + (index << scale) + offset`.
    Computed { base: Reg, index: Option<Reg>, scale: u8, offset: i32 },
    /// Relative to the next instruction, so no immediate may follow.
    Label(Label),
    /// Likewise, with a displacement that the linker fills in.
    Cell(Linked),
}

impl Memory {
    #[inline]
    pub(crate) fn based(base: Reg, offset: i32) -> Self {
        Self::Computed { base, index: None, scale: 0, offset }
    }

    #[inline]
    pub(crate) fn indexed(base: Reg, index: Reg, scale: u8, offset: i32) -> Self {
        Self::Computed { base, index: Some(index), scale, offset }
    }

    #[inline]
    pub(crate) fn stack(offset: u32) -> Self {
        Self::based(RSP, offset as i32)
    }
}

/// What the r/m field names.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Rm {
    Reg(Reg),
    Memory(Memory),
}

impl From<Reg> for Rm {
    #[inline]
    fn from(reg: Reg) -> Self {
        Self::Reg(reg)
    }
}

impl From<Memory> for Rm {
    #[inline]
    fn from(memory: Memory) -> Self {
        Self::Memory(memory)
    }
}

impl Rm {
    /// The X and B bits of a REX prefix.
    #[inline]
    fn extensions(self) -> u8 {
        match self {
            Self::Reg(reg) => reg.number() >> 3,
            Self::Memory(Memory::Computed { base, index, .. }) => {
                index.map_or(0, |index| index.number() >> 3 << 1) | base.number() >> 3
            }
            Self::Memory(_) => 0,
        }
    }

    /// Whether, as a byte, this would be `ah` to `bh` without a REX prefix.
    #[inline]
    fn is_high_byte(self) -> bool {
        matches!(self, Self::Reg(reg) if reg.number() >= 4)
    }
}

/// Everything that stands before the ModRM byte.
#[derive(Clone, Copy, Debug)]
struct Opcode {
    /// Zero for none.
    prefix: u8,
    /// Zero for none, or a REX prefix that the operands add their bits to.
    rex: u8,
    /// Up to three bytes, the first in the highest place.
    bytes: u32,
}

const REX: u8 = 0x40;
const REX_W: u8 = 0x48;

impl Opcode {
    /// An opcode whose operand size follows from prefixes alone.
    #[inline]
    fn sized(size: Size, bytes: u32) -> Self {
        let prefix = if size == Size::Word { 0x66 } else { 0 };
        Self { prefix, rex: if size == Size::Quad { REX_W } else { 0 }, bytes }
    }

    /// One of a pair of opcodes: the even one is for bytes.
    #[inline]
    fn paired(size: Size, even: u8, has_high_byte: bool) -> Self {
        match size {
            Size::Byte => Self::sized(size, even.into()).with_rex(has_high_byte),
            _ => Self::sized(size, (even + 1).into()),
        }
    }

    #[inline]
    fn with_rex(self, is_needed: bool) -> Self {
        Self { rex: self.rex | if is_needed { REX } else { 0 }, ..self }
    }

    #[inline]
    fn with_prefix(self, prefix: u8) -> Self {
        Self { prefix, ..self }
    }
}

/// Appends instructions. Operands stand in Intel's order, the destination first.
pub(crate) struct Assembler<'a>(pub(crate) &'a mut CodeBuffer);

impl Assembler<'_> {
    /// `field` is a register's number or an extension of the opcode.
    #[inline]
    fn encode(&mut self, opcode: Opcode, field: u8, rm: Rm) {
        self.opcode(opcode, field >> 3 << 2 | rm.extensions());
        self.operands(field, rm);
    }

    /// An instruction that has its register in the opcode's low bits.
    #[inline]
    fn encode_short(&mut self, size: Size, opcode: u8, reg: Reg) {
        self.opcode(Opcode::sized(size, (opcode | reg.number() & 7).into()), reg.number() >> 3);
    }

    /// A three-byte VEX instruction of the `0F38` or `0F3A` map, with a third register.
    fn encode_vex(&mut self, opcode: Opcode, field: u8, third: u8, rm: Rm) {
        let map = if opcode.bytes >> 8 == 0x0f38 { 2 } else { 3 };
        let prefix = [0, 0x66, 0xf3, 0xf2].iter().position(|&prefix| prefix == opcode.prefix);
        let extensions = field >> 3 << 2 | rm.extensions();
        let last =
            u8::from(opcode.rex == REX_W) << 7 | (!third & 15) << 3 | prefix.unwrap_or(0) as u8;
        self.0.bytes(&[0xc4, !extensions << 5 | map, last, opcode.bytes as u8]);
        self.operands(field, rm);
    }

    #[inline]
    fn opcode(&mut self, Opcode { prefix, rex, bytes }: Opcode, extensions: u8) {
        if prefix != 0 {
            self.0.byte(prefix);
        }
        if rex | extensions != 0 {
            self.0.byte(REX | rex | extensions);
        }
        if bytes > 0xffff {
            self.0.byte((bytes >> 16) as u8);
        }
        if bytes > 0xff {
            self.0.byte((bytes >> 8) as u8);
        }
        self.0.byte(bytes as u8);
    }

    /// The ModRM byte, and any SIB byte and displacement.
    #[inline]
    fn operands(&mut self, field: u8, rm: Rm) {
        const HAS_SIB: u8 = 4;
        const RELATIVE: u8 = 5;
        let field = (field & 7) << 3;
        match rm {
            Rm::Reg(reg) => self.0.byte(0xc0 | field | reg.number() & 7),
            Rm::Memory(Memory::Label(label)) => {
                self.0.byte(field | RELATIVE);
                self.0.displacement(label);
            }
            Rm::Memory(Memory::Cell(target)) => {
                self.0.byte(field | RELATIVE);
                self.0.relocate(RelocationKind::Address, target);
                self.0.word(0);
            }
            Rm::Memory(Memory::Computed { base, index, scale, offset }) => {
                let base = base.number() & 7;
                let mode = match offset {
                    0 if base != RELATIVE => 0x00,
                    -128..128 => 0x40,
                    _ => 0x80,
                };
                if index.is_some() || base == HAS_SIB {
                    let index = index.unwrap_or(RSP).number() & 7;
                    self.0.bytes(&[mode | field | HAS_SIB, scale << 6 | index << 3 | base]);
                } else {
                    self.0.byte(mode | field | base);
                }
                match mode {
                    0x00 => {}
                    0x40 => self.0.byte(offset as u8),
                    _ => self.0.word(offset as u32),
                }
            }
        }
    }

    /// An immediate as wide as its operand, but no wider than 32 bits.
    #[inline]
    fn immediate(&mut self, size: Size, value: i32) {
        match size {
            Size::Byte => self.0.byte(value as u8),
            Size::Word => self.0.bytes(&(value as u16).to_le_bytes()),
            _ => self.0.word(value as u32),
        }
    }
}
