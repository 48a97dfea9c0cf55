//! Float arithmetic, conversions and accesses.

use surmise_codegen::Reg;
use surmise_ir::{Op, TrapCode, Type};

use super::Operation;
use crate::common::{Cc, Shift};
use crate::thumb2::assembler::{Alu, FloatBinary, FloatUnary, Operand, Precision, Transfer};
use crate::thumb2::form::Address;
use crate::thumb2::registers::{FLOAT_SCRATCH, SCRATCH, upper};

impl Operation<'_, '_> {
    pub(super) fn plain_float(&mut self) {
        let (op, ty, from) = (self.emitter.op(), self.emitter.ty(), self.emitter.argument_type());
        let (to, x) = (self.emitter.result(), self.reg());
        let precision = Precision::of(if from.is_float() { from } else { ty });
        let unary = |this: &mut Self, op, to, x| this.asm().float_unary(op, precision, to, x);
        let binary = |this: &mut Self, op| {
            let y = this.reg();
            this.asm().float_binary(op, precision, to, x, y);
        };
        match op {
            Op::FAdd => binary(self, FloatBinary::Vadd),
            Op::FSub => binary(self, FloatBinary::Vsub),
            Op::FMul => binary(self, FloatBinary::Vmul),
            Op::FDiv => binary(self, FloatBinary::Vdiv),
            Op::FAbs => unary(self, FloatUnary::Vabs, to, x),
            Op::FNeg => unary(self, FloatUnary::Vneg, to, x),
            Op::FSqrt => unary(self, FloatUnary::Vsqrt, to, x),
            Op::Promote | Op::Demote => unary(self, FloatUnary::ToOtherPrecision, to, x),
            Op::FMin | Op::FMax => self.extreme(op, precision, to, x),
            Op::FCopysign => {
                let sign = self.reg();
                self.test_sign(precision, sign);
                unary(self, FloatUnary::Vabs, to, x);
                self.asm().it(Cc::Mi, [true]);
                unary(self, FloatUnary::Vneg, to, to);
            }
            Op::FromSigned | Op::FromUnsigned => {
                let op = if op == Op::FromSigned {
                    FloatUnary::FromSigned
                } else {
                    FloatUnary::FromUnsigned
                };
                self.asm().single_from_word(to, x);
                unary(self, op, to, to);
            }
            Op::ToSigned | Op::ToUnsigned => {
                let op =
                    if op == Op::ToSigned { FloatUnary::ToSigned } else { FloatUnary::ToUnsigned };
                unary(self, op, FLOAT_SCRATCH, x);
                self.asm().word_from_single(to, FLOAT_SCRATCH);
            }
            Op::Bitcast if ty == Type::F64 => {
                let high = self.reg();
                self.asm().double_from_words(to, [x, high]);
            }
            Op::Bitcast if from == Type::F64 => {
                let high = self.high();
                self.asm().words_from_double([to, high], x);
            }
            Op::Bitcast => self.asm().copy(precision, to, x),
            _ => unreachable!("`{op}` is a call of a routine"),
        }
    }

    /// Of equal operands, `x` counts as less if it is negative, which orders the two zeros.
    fn extreme(&mut self, op: Op, precision: Precision, to: Reg, x: Reg) {
        let y = self.reg();
        let (if_less, otherwise) = if op == Op::FMin { (x, y) } else { (y, x) };
        self.asm().float_compare(precision, x, Some(y));
        self.asm().it(Cc::Eq, [true, true]);
        self.test_sign(precision, x);
        let mut asm = self.asm();
        asm.copy(precision, to, otherwise);
        asm.it(Cc::Mi, [true]);
        asm.copy(precision, to, if_less);
        asm.it(Cc::Vs, [true]);
        asm.float_binary(FloatBinary::Vadd, precision, to, x, y);
    }

    /// Sets the negative flag to the sign of `x`, in two instructions.
    fn test_sign(&mut self, precision: Precision, x: Reg) {
        let mut asm = self.asm();
        asm.word_from_single(SCRATCH, if precision == Precision::Double { upper(x) } else { x });
        asm.test(Alu::Sub, SCRATCH, 0);
    }

    /// The upper word goes first: if a store runs past the end of memory, it writes nothing.
    pub(super) fn float_access(
        &mut self,
        precision: Precision,
        address: Address,
        trap: Option<TrapCode>,
    ) {
        let (base, is_double) = (self.reg(), precision == Precision::Double);
        let (base, offset) = match address {
            Address::Offset(offset) if address.is_near() => (base, offset),
            Address::Offset(offset) => {
                self.asm().add_constant(SCRATCH, base, offset & !0x7ff);
                (SCRATCH, offset & 0x7ff)
            }
            Address::Indexed(count) => {
                let index = Operand::Shifted(self.reg(), Shift::Lsl, count.into());
                self.asm().alu(Alu::Add, SCRATCH, base, index);
                (SCRATCH, 0)
            }
        };
        let stored = (self.emitter.op() == Op::Store).then(|| self.reg());
        let high = is_double.then(|| self.reg());
        let low = if address.is_near() { SCRATCH } else { self.reg() };
        match (stored, high) {
            (Some(value), Some(high)) => self.asm().words_from_double([low, high], value),
            (Some(value), None) => self.asm().word_from_single(low, value),
            (None, _) => {}
        }
        let transfer = if stored.is_some() { Transfer::Str } else { Transfer::Ldr };
        for (word, offset) in high.map(|high| (high, offset + 4)).into_iter().chain([(low, offset)])
        {
            self.emitter.code.may_trap(trap);
            self.asm().transfer(transfer, word, base, offset);
        }
        if stored.is_none() {
            let to = self.emitter.result();
            match high {
                Some(high) => self.asm().double_from_words(to, [low, high]),
                None => self.asm().single_from_word(to, low),
            }
        }
    }
}
