//! Emits integer arithmetic.

use surmise_ir::{Op, TrapCode};

use crate::Level;
use crate::assembler::{Alu, BitCount, Cc, Memory, Rm, Shift, Size, Unary};
use crate::form::{Operation, Source};
use crate::frames;
use crate::registers::RDX;

#[inline]
pub(crate) fn alu_of(op: Op) -> Option<Alu> {
    Some(match op {
        Op::Add => Alu::Add,
        Op::Sub => Alu::Sub,
        Op::And => Alu::And,
        Op::Or => Alu::Or,
        Op::Xor => Alu::Xor,
        _ => return None,
    })
}

impl Operation<'_, '_> {
    /// Emits the node's own opcode, whose last input is `source`.
    #[inline]
    pub(crate) fn arithmetic(&mut self, source: Source) {
        match (self.emitter.op(), source) {
            (Op::Add, Source::Operand | Source::Immediate(_)) => self.add(source),
            (op, _) => self.operation(op, source),
        }
    }

    /// Emits checked arithmetic, and gives the condition under which its result fits.
    pub(crate) fn checked(&mut self, source: Source) -> Cc {
        self.operation(self.emitter.op().unchecked().expect("the node is checked"), source);
        Cc::NoOverflow
    }

    #[inline]
    fn operation(&mut self, op: Op, source: Source) {
        let (size, to) = (Size::of(self.emitter.ty()), self.emitter.result());
        match (op, source) {
            _ if let Some(alu) = alu_of(op) => {
                let tied = self.reg();
                self.alu(alu, size, tied.into(), source);
            }
            (Op::Mul, Source::Immediate(factor)) => {
                let from = self.rm(Source::Operand);
                self.asm().imul_immediate(size, to, from, factor);
            }
            (Op::Mul, _) => {
                let (tied, from) = (self.reg(), self.rm(source));
                self.asm().imul(size, tied, from);
            }
            (Op::MulHighS | Op::MulHighU, _) => self.multiply_high(size, op == Op::MulHighS),
            (Op::DivS | Op::DivU | Op::RemS | Op::RemU, _) => self.divide(op, size),
            (Op::Shl, _) => self.shift(Shift::Shl, size, source),
            (Op::ShrS, _) => self.shift(Shift::Sar, size, source),
            (Op::ShrU, _) => self.shift(Shift::Shr, size, source),
            (Op::RotL, _) => self.shift(Shift::Rol, size, source),
            (Op::RotR, _) => self.shift(Shift::Ror, size, source),
            (Op::Clz | Op::Ctz | Op::Popcnt, _) => self.count_bits(op, size),
            // The tied operand has zeros above it already.
            (Op::Zext, _) => {}
            (Op::Bitcast, _) => match self.reg() {
                from if from == to => {}
                from => frames::copy_register(&mut self.asm(), size, to, from),
            },
            _ => self.float(op, source),
        }
    }

    pub(crate) fn negate(&mut self, size: Size) {
        let tied = self.reg();
        self.asm().unary(Unary::Neg, size, tied.into());
    }

    #[inline]
    fn add(&mut self, source: Source) {
        let (size, to, x) = (Size::of(self.emitter.ty()), self.emitter.result(), self.reg());
        if to == x {
            return self.alu(Alu::Add, size, to.into(), source);
        }
        if let Source::Immediate(offset) = source {
            return self.asm().lea(size, to, Memory::based(x, offset));
        }
        match self.rm(source) {
            Rm::Reg(y) if y != to => return self.asm().lea(size, to, Memory::indexed(x, y, 0, 0)),
            Rm::Reg(_) => {}
            slot => self.asm().load(size, to, slot),
        }
        self.asm().alu(Alu::Add, size, to, x.into());
    }

    fn multiply_high(&mut self, size: Size, is_signed: bool) {
        let (to, x, mut y) =
            (self.emitter.result(), self.rm(Source::Operand), self.rm(Source::Operand));
        if size == Size::Quad {
            return self.asm().unary(if is_signed { Unary::Imul } else { Unary::Mul }, size, y);
        }
        if is_signed {
            let temp = self.reg();
            self.asm().sign_extend(Size::Quad, size, temp, y);
            self.asm().sign_extend(Size::Quad, size, to, x);
            y = temp.into();
        }
        self.asm().imul(Size::Quad, to, y);
        self.asm().shift_immediate(Shift::Shr, Size::Quad, to, 32);
    }

    /// The instruction raises one signal for both of its faults, so one is ruled out before it.
    fn divide(&mut self, op: Op, size: Size) {
        let (_, divisor) = (self.reg(), self.reg());
        let mut asm = self.asm();
        let (mut fault, mut done) = (TrapCode::DIVISION_BY_ZERO, None);
        if op == Op::DivS {
            asm.test(size, divisor.into(), divisor);
            asm.0.trap_if(Cc::Equal.jump(), fault);
            fault = TrapCode::INTEGER_OVERFLOW;
        } else {
            asm.constant(RDX, 0);
        }
        if op == Op::RemS {
            asm.alu_immediate(Alu::Cmp, size, divisor.into(), -1);
            done = Some(asm.skip_if(Cc::Equal));
        }
        let is_signed = matches!(op, Op::DivS | Op::RemS);
        if is_signed {
            asm.spread_sign(size);
        }
        asm.0.may_trap(Some(fault));
        asm.unary(if is_signed { Unary::Idiv } else { Unary::Div }, size, divisor.into());
        done.into_iter().for_each(|done| asm.0.bind(done));
    }

    fn shift(&mut self, shift: Shift, size: Size, count: Source) {
        let (to, from, has_bmi2) =
            (self.emitter.result(), self.rm(Source::Operand), self.level == Level::V3);
        match (shift, count) {
            (Shift::Ror, Source::Immediate(count)) if has_bmi2 => {
                self.asm().rorx(size, to, from, count as u8)
            }
            (_, Source::Immediate(count)) => {
                self.asm().shift_immediate(shift, size, to, count as u8)
            }
            (Shift::Shl | Shift::Shr | Shift::Sar, _) if has_bmi2 => {
                let count = self.reg();
                self.asm().shift_any(shift, size, to, from, count);
            }
            _ => self.asm().shift(shift, size, to),
        }
    }

    fn count_bits(&mut self, op: Op, size: Size) {
        let (to, from) = (self.emitter.result(), self.rm(Source::Operand));
        let (scan, for_zero) = match (op, self.level) {
            (Op::Popcnt, _) => return self.asm().count_bits(BitCount::Popcnt, size, to, from),
            (Op::Clz, Level::V3) => return self.asm().count_bits(BitCount::Lzcnt, size, to, from),
            (_, Level::V3) => return self.asm().count_bits(BitCount::Tzcnt, size, to, from),
            (Op::Clz, _) => (BitCount::Bsr, 2 * size.bits() - 1),
            _ => (BitCount::Bsf, size.bits()),
        };
        let temp = self.reg();
        let mut asm = self.asm();
        asm.constant(temp, for_zero.into());
        asm.count_bits(scan, size, to, from);
        asm.cmov(Cc::Equal, Size::Double, to, temp.into());
        if op == Op::Clz {
            // From the index of the highest bit to the number of bits above it.
            asm.alu_immediate(Alu::Xor, Size::Double, to.into(), (size.bits() - 1).into());
        }
    }
}
