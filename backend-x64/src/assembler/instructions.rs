//! One method for each form of instruction that the back end uses.

use surmise_codegen::{Callee, Label, Reg, RelocationKind};

use super::{Assembler, Cc, Memory, Opcode, Rm, Size};
use crate::registers::{R11, RAX};

/// Arithmetic with two operands, by its extension of the opcode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Alu {
    Add = 0,
    Or = 1,
    And = 4,
    Sub = 5,
    Xor = 6,
    Cmp = 7,
}

/// Arithmetic with one explicit operand, by its extension of the opcode.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Unary {
    Not = 2,
    Neg = 3,
    Mul = 4,
    Imul = 5,
    Div = 6,
    Idiv = 7,
}

/// A shift, by its extension of the opcode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shift {
    Rol = 0,
    Ror = 1,
    Shl = 4,
    Shr = 5,
    Sar = 7,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum BitCount {
    Bsf,
    Bsr,
    Tzcnt,
    Lzcnt,
    Popcnt,
}

/// Arithmetic on one float, by its opcode.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Scalar {
    Load = 0x10,
    Sqrt = 0x51,
    Add = 0x58,
    Mul = 0x59,
    /// To the other width.
    Convert = 0x5a,
    Sub = 0x5c,
    Min = 0x5d,
    Div = 0x5e,
    Max = 0x5f,
}

/// An operation on whole vector registers, by its opcode. None takes memory here, since it would
/// read more than a float.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Logic {
    Move = 0x28,
    And = 0x54,
    Or = 0x56,
    Xor = 0x57,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Rounding {
    Nearest,
    Down,
    Up,
    TowardZero,
}

/// The opcode of an instruction on one float of this size.
fn scalar(size: Size, opcode: u8) -> Opcode {
    let prefix = if size == Size::Quad { 0xf2 } else { 0xf3 };
    Opcode::sized(Size::Double, 0x0f00 | u32::from(opcode)).with_prefix(prefix)
}

impl Assembler<'_> {
    /// `mov to, from`.
    #[inline]
    pub(crate) fn load(&mut self, size: Size, to: Reg, from: Rm) {
        self.encode(Opcode::sized(size, 0x8b), to.number(), from);
    }

    /// `mov [to], from`.
    #[inline]
    pub(crate) fn store(&mut self, size: Size, to: Memory, from: Reg) {
        let opcode = Opcode::paired(size, 0x88, Rm::Reg(from).is_high_byte());
        self.encode(opcode, from.number(), to.into());
    }

    #[inline]
    pub(crate) fn store_immediate(&mut self, size: Size, to: Memory, value: i32) {
        self.encode(Opcode::paired(size, 0xc6, false), 0, to.into());
        self.immediate(size, value);
    }

    /// The shortest way to put `bits` in a register. It may change the flags.
    #[inline]
    pub(crate) fn constant(&mut self, to: Reg, bits: u64) {
        if bits == 0 {
            self.alu(Alu::Xor, Size::Double, to, to.into());
        } else if let Ok(low) = u32::try_from(bits) {
            self.encode_short(Size::Double, 0xb8, to);
            self.0.word(low);
        } else if let Ok(signed) = i32::try_from(bits as i64) {
            self.encode(Opcode::sized(Size::Quad, 0xc7), 0, to.into());
            self.immediate(Size::Quad, signed);
        } else {
            self.encode_short(Size::Quad, 0xb8, to);
            self.0.bytes(&bits.to_le_bytes());
        }
    }

    /// Fills all of `to` from an operand of size `narrow`.
    #[inline]
    pub(crate) fn zero_extend(&mut self, narrow: Size, to: Reg, from: Rm) {
        let opcode = match narrow {
            Size::Byte => Opcode::sized(Size::Double, 0x0fb6).with_rex(from.is_high_byte()),
            Size::Word => Opcode::sized(Size::Double, 0x0fb7),
            _ => Opcode::sized(narrow, 0x8b),
        };
        self.encode(opcode, to.number(), from);
    }

    pub(crate) fn sign_extend(&mut self, size: Size, narrow: Size, to: Reg, from: Rm) {
        let opcode = match narrow {
            Size::Byte => Opcode::sized(size, 0x0fbe).with_rex(from.is_high_byte()),
            Size::Word => Opcode::sized(size, 0x0fbf),
            _ => Opcode::sized(size, 0x63),
        };
        self.encode(opcode, to.number(), from);
    }

    #[inline]
    pub(crate) fn lea(&mut self, size: Size, to: Reg, address: Memory) {
        self.encode(Opcode::sized(size, 0x8d), to.number(), address.into());
    }

    #[inline]
    pub(crate) fn alu(&mut self, alu: Alu, size: Size, to: Reg, from: Rm) {
        self.encode(Opcode::sized(size, (alu as u32) << 3 | 3), to.number(), from);
    }

    /// The form whose first operand may be in memory.
    #[inline]
    pub(crate) fn alu_into(&mut self, alu: Alu, size: Size, to: Rm, from: Reg) {
        let has_high_byte = to.is_high_byte() || Rm::Reg(from).is_high_byte();
        self.encode(Opcode::paired(size, (alu as u8) << 3, has_high_byte), from.number(), to);
    }

    #[inline]
    pub(crate) fn alu_immediate(&mut self, alu: Alu, size: Size, to: Rm, value: i32) {
        if size != Size::Byte && i8::try_from(value).is_ok() {
            self.encode(Opcode::sized(size, 0x83), alu as u8, to);
            self.immediate(Size::Byte, value);
        } else {
            self.encode(Opcode::paired(size, 0x80, to.is_high_byte()), alu as u8, to);
            self.immediate(size, value);
        }
    }

    #[inline]
    pub(crate) fn test(&mut self, size: Size, left: Rm, right: Reg) {
        self.encode(Opcode::sized(size, 0x85), right.number(), left);
    }

    pub(crate) fn test_immediate(&mut self, size: Size, left: Rm, mask: i32) {
        self.encode(Opcode::paired(size, 0xf6, left.is_high_byte()), 0, left);
        self.immediate(size, mask);
    }

    /// Reads memory, and changes only the flags.
    pub(crate) fn touch(&mut self, memory: Memory) {
        self.test(Size::Double, memory.into(), RAX);
    }

    pub(crate) fn unary(&mut self, unary: Unary, size: Size, operand: Rm) {
        self.encode(Opcode::sized(size, 0xf7), unary as u8, operand);
    }

    pub(crate) fn imul(&mut self, size: Size, to: Reg, from: Rm) {
        self.encode(Opcode::sized(size, 0x0faf), to.number(), from);
    }

    pub(crate) fn imul_immediate(&mut self, size: Size, to: Reg, from: Rm, factor: i32) {
        let (opcode, width) =
            if i8::try_from(factor).is_ok() { (0x6b, Size::Byte) } else { (0x69, size) };
        self.encode(Opcode::sized(size, opcode), to.number(), from);
        self.immediate(width, factor);
    }

    /// `cdq` or `cqo`.
    pub(crate) fn spread_sign(&mut self, size: Size) {
        self.opcode(Opcode::sized(size, 0x99), 0);
    }

    pub(crate) fn shift_immediate(&mut self, shift: Shift, size: Size, to: Reg, count: u8) {
        self.encode(Opcode::sized(size, 0xc1), shift as u8, to.into());
        self.0.byte(count);
    }

    /// Shifts by `cl`.
    pub(crate) fn shift(&mut self, shift: Shift, size: Size, to: Reg) {
        self.encode(Opcode::sized(size, 0xd3), shift as u8, to.into());
    }

    /// `shlx`, `shrx` or `sarx`, of BMI2.
    pub(crate) fn shift_any(&mut self, shift: Shift, size: Size, to: Reg, from: Rm, count: Reg) {
        let prefix = match shift {
            Shift::Shl => 0x66,
            Shift::Sar => 0xf3,
            _ => 0xf2,
        };
        self.encode_vex(
            Opcode::sized(size, 0x0f38f7).with_prefix(prefix),
            to.number(),
            count.number(),
            from,
        );
    }

    /// Of BMI2.
    pub(crate) fn rorx(&mut self, size: Size, to: Reg, from: Rm, count: u8) {
        self.encode_vex(Opcode::sized(size, 0x0f3af0).with_prefix(0xf2), to.number(), 0, from);
        self.0.byte(count);
    }

    /// `to = !inverted & other`, of BMI1.
    pub(crate) fn andn(&mut self, size: Size, to: Reg, inverted: Reg, other: Rm) {
        self.encode_vex(Opcode::sized(size, 0x0f38f2), to.number(), inverted.number(), other);
    }

    pub(crate) fn count_bits(&mut self, count: BitCount, size: Size, to: Reg, from: Rm) {
        let (prefix, opcode) = match count {
            BitCount::Bsf => (0, 0x0fbc),
            BitCount::Bsr => (0, 0x0fbd),
            BitCount::Tzcnt => (0xf3, 0x0fbc),
            BitCount::Lzcnt => (0xf3, 0x0fbd),
            BitCount::Popcnt => (0xf3, 0x0fb8),
        };
        self.encode(Opcode::sized(size, opcode).with_prefix(prefix), to.number(), from);
    }

    /// Sets one bit of a 64-bit register.
    pub(crate) fn bts(&mut self, to: Reg, bit: u8) {
        self.encode(Opcode::sized(Size::Quad, 0x0fba), 5, to.into());
        self.0.byte(bit);
    }

    pub(crate) fn set(&mut self, cc: Cc, to: Reg) {
        let opcode = Opcode::sized(Size::Double, 0x0f90 | cc as u32);
        self.encode(opcode.with_rex(Rm::Reg(to).is_high_byte()), 0, to.into());
    }

    pub(crate) fn cmov(&mut self, cc: Cc, size: Size, to: Reg, from: Rm) {
        self.encode(Opcode::sized(size, 0x0f40 | cc as u32), to.number(), from);
    }

    /// `xchg`, which is locked without a prefix.
    pub(crate) fn exchange(&mut self, size: Size, memory: Memory, reg: Reg) {
        self.encode(Opcode::sized(size, 0x87), reg.number(), memory.into());
    }

    /// `lock cmpxchg`.
    pub(crate) fn compare_exchange(&mut self, size: Size, memory: Memory, new: Reg) {
        self.encode(Opcode::sized(size, 0x0fb1).with_prefix(0xf0), new.number(), memory.into());
    }

    pub(crate) fn mfence(&mut self) {
        self.0.bytes(&[0x0f, 0xae, 0xf0]);
    }

    pub(crate) fn push(&mut self, reg: Reg) {
        self.encode_short(Size::Double, 0x50, reg);
    }

    pub(crate) fn pop(&mut self, reg: Reg) {
        self.encode_short(Size::Double, 0x58, reg);
    }

    /// An address that uses the stack pointer sees its value after the pop.
    pub(crate) fn pop_into(&mut self, to: Memory) {
        self.encode(Opcode::sized(Size::Double, 0x8f), 0, to.into());
    }

    pub(crate) fn call(&mut self, callee: Callee) {
        self.transfer(callee, RelocationKind::Call, 0xe8, 2);
    }

    pub(crate) fn tail_call(&mut self, callee: Callee) {
        self.transfer(callee, RelocationKind::Jump, 0xe9, 4);
    }

    fn transfer(&mut self, callee: Callee, kind: RelocationKind, direct: u8, extension: u8) {
        let Callee::Direct(target) = callee else {
            return self.encode(Opcode::sized(Size::Double, 0xff), extension, R11.into());
        };
        self.0.byte(direct);
        self.0.relocate(kind, target);
        self.0.word(0);
    }

    pub(crate) fn jump_to(&mut self, address: Reg) {
        self.encode(Opcode::sized(Size::Double, 0xff), 4, address.into());
    }

    /// A branch to a new label.
    pub(crate) fn skip_if(&mut self, cc: Cc) -> Label {
        let label = self.0.label();
        self.0.branch(cc.jump(), label);
        label
    }

    pub(crate) fn ret(&mut self, popped: u16) {
        if popped == 0 {
            self.0.byte(0xc3);
        } else {
            self.0.byte(0xc2);
            self.immediate(Size::Word, popped.into());
        }
    }

    pub(crate) fn ud2(&mut self) {
        self.0.bytes(&[0x0f, 0x0b]);
    }

    #[inline]
    pub(crate) fn scalar(&mut self, operation: Scalar, size: Size, to: Reg, from: Rm) {
        self.encode(scalar(size, operation as u8), to.number(), from);
    }

    pub(crate) fn store_float(&mut self, size: Size, to: Memory, from: Reg) {
        self.encode(scalar(size, 0x11), from.number(), to.into());
    }

    pub(crate) fn logic(&mut self, logic: Logic, to: Reg, from: Reg) {
        self.encode(Opcode::sized(Size::Double, 0x0f00 | logic as u32), to.number(), from.into());
    }

    /// `ucomiss` or `ucomisd`: unordered sets the zero, parity and carry flags.
    pub(crate) fn compare_floats(&mut self, size: Size, left: Reg, right: Rm) {
        let prefix = if size == Size::Quad { 0x66 } else { 0 };
        self.encode(Opcode::sized(Size::Double, 0x0f2e).with_prefix(prefix), left.number(), right);
    }

    pub(crate) fn round(&mut self, rounding: Rounding, size: Size, to: Reg, from: Reg) {
        const QUIETLY: u8 = 8;
        let opcode = Opcode::sized(Size::Double, 0x0f3a0a | u32::from(size == Size::Quad));
        self.encode(opcode.with_prefix(0x66), to.number(), from.into());
        self.0.byte(rounding as u8 | QUIETLY);
    }

    /// `cvtsi2ss` or `cvtsi2sd`.
    pub(crate) fn int_to_float(&mut self, float: Size, int: Size, to: Reg, from: Reg) {
        let opcode = Opcode::sized(int, 0x0f2a).with_prefix(scalar(float, 0).prefix);
        self.encode(opcode, to.number(), from.into());
    }

    /// `cvttss2si` or `cvttsd2si`: what does not fit gives the least integer.
    pub(crate) fn float_to_int(&mut self, int: Size, float: Size, to: Reg, from: Reg) {
        let opcode = Opcode::sized(int, 0x0f2c).with_prefix(scalar(float, 0).prefix);
        self.encode(opcode, to.number(), from.into());
    }

    /// `movd` or `movq` into a float register.
    pub(crate) fn bits_to_float(&mut self, size: Size, to: Reg, from: Reg) {
        self.encode(Opcode::sized(size, 0x0f6e).with_prefix(0x66), to.number(), from.into());
    }

    /// `movd` or `movq` out of a float register.
    pub(crate) fn float_to_bits(&mut self, size: Size, to: Reg, from: Reg) {
        self.encode(Opcode::sized(size, 0x0f7e).with_prefix(0x66), from.number(), to.into());
    }
}
