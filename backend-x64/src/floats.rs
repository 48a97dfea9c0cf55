//! Emits float arithmetic and conversions.

use surmise_codegen::Reg;
use surmise_ir::Op;

use crate::assembler::{Alu, Assembler, Cc, Logic, Memory, Rounding, Scalar, Shift, Size, Unary};
use crate::form::{Operation, Source};
use crate::frames::constant;
use crate::registers::{SCRATCH, SPARE};

impl Operation<'_, '_> {
    pub(crate) fn float(&mut self, op: Op, source: Source) {
        let (size, from) = (Size::of(self.emitter.ty()), Size::of(self.emitter.argument_type()));
        let (to, x) = (self.emitter.result(), self.reg());
        let sign = 1 << (size.bits() - 1);
        match op {
            Op::FAdd => self.scalar(Scalar::Add, size, source),
            Op::FSub => self.scalar(Scalar::Sub, size, source),
            Op::FMul => self.scalar(Scalar::Mul, size, source),
            Op::FDiv => self.scalar(Scalar::Div, size, source),
            Op::FMin => self.extreme(Scalar::Min, Logic::Or, size),
            Op::FMax => self.extreme(Scalar::Max, Logic::And, size),
            Op::FAbs => mask(&mut self.asm(), Logic::And, size, to, sign - 1),
            Op::FNeg => mask(&mut self.asm(), Logic::Xor, size, to, sign),
            Op::FCopysign => {
                let (y, asm) = (self.reg(), &mut self.asm());
                asm.logic(Logic::Move, SPARE, y);
                asm.logic(Logic::Xor, SPARE, to);
                mask(asm, Logic::And, size, SPARE, sign);
                asm.logic(Logic::Xor, to, SPARE);
            }
            Op::FSqrt => self.asm().scalar(Scalar::Sqrt, size, to, x.into()),
            Op::FCeil => self.asm().round(Rounding::Up, size, to, x),
            Op::FFloor => self.asm().round(Rounding::Down, size, to, x),
            Op::FTrunc => self.asm().round(Rounding::TowardZero, size, to, x),
            Op::FNearest => self.asm().round(Rounding::Nearest, size, to, x),
            Op::Promote | Op::Demote => self.asm().scalar(Scalar::Convert, from, to, x.into()),
            Op::FromSigned => from_signed(&mut self.asm(), size, from, to, x),
            Op::FromUnsigned if from == Size::Double => {
                from_signed(&mut self.asm(), size, Size::Quad, to, x)
            }
            Op::FromUnsigned => self.convert_from_u64(size, to, x),
            Op::ToSigned => self.convert_to_signed(size, from, to, x),
            Op::ToUnsigned => self.convert_to_unsigned(size, from, to, x),
            _ => unreachable!("shared code emits `{op}`, or selection gives it a form"),
        }
    }

    fn scalar(&mut self, operation: Scalar, size: Size, source: Source) {
        let (to, from) = (self.emitter.result(), self.rm(source));
        self.asm().scalar(operation, size, to, from);
    }

    /// The instructions ignore the sign of zero and give their second operand for NaN.
    fn extreme(&mut self, operation: Scalar, merge_signs: Logic, size: Size) {
        let (to, y) = (self.emitter.result(), self.reg());
        let mut asm = self.asm();
        asm.compare_floats(size, to, y.into());
        let differ = asm.skip_if(Cc::NotEqual);
        let unordered = asm.skip_if(Cc::Parity);
        asm.logic(merge_signs, to, y);
        let done = asm.skip_if(Cc::Always);
        asm.0.bind(unordered);
        asm.scalar(Scalar::Add, size, to, y.into());
        asm.0.branch(Cc::Always.jump(), done);
        asm.0.bind(differ);
        asm.scalar(operation, size, to, y.into());
        asm.0.bind(done);
    }

    fn convert_from_u64(&mut self, size: Size, to: Reg, x: Reg) {
        let (half, asm) = (self.reg(), &mut self.asm());
        from_signed(asm, size, Size::Quad, to, x);
        asm.test(Size::Quad, x.into(), x);
        let done = asm.skip_if(Cc::NoSign);
        // Halve, keeping the lowest bit so that rounding still sees it; then double.
        asm.load(Size::Double, half, x.into());
        asm.alu_immediate(Alu::And, Size::Double, half.into(), 1);
        asm.alu(Alu::Add, Size::Double, half, half.into());
        asm.alu(Alu::Or, Size::Quad, half, x.into());
        asm.shift_immediate(Shift::Shr, Size::Quad, half, 1);
        asm.int_to_float(size, Size::Quad, to, half);
        asm.scalar(Scalar::Add, size, to, to.into());
        asm.0.bind(done);
    }

    fn convert_to_signed(&mut self, size: Size, from: Size, to: Reg, x: Reg) {
        let mut asm = self.asm();
        asm.float_to_int(size, from, to, x);
        // Only the least integer, which stands for failure, overflows when one is subtracted.
        asm.alu_immediate(Alu::Cmp, size, to.into(), 1);
        let done = asm.skip_if(Cc::NoOverflow);
        constant(&mut asm, from, SCRATCH, 0);
        asm.compare_floats(from, SCRATCH, x.into());
        asm.0.branch(Cc::Above.jump(), done);
        asm.unary(Unary::Not, size, to.into());
        asm.0.branch(Cc::NoParity.jump(), done);
        asm.constant(to, 0);
        asm.0.bind(done);
    }

    fn convert_to_unsigned(&mut self, size: Size, from: Size, to: Reg, x: Reg) {
        let (greatest, asm) = (self.reg(), &mut self.asm());
        constant(asm, from, SPARE, 0);
        asm.logic(Logic::Move, SCRATCH, x);
        // This turns NaN into its second operand.
        asm.scalar(Scalar::Max, from, SCRATCH, SPARE.into());
        asm.constant(greatest, u64::MAX >> (64 - size.bits()));
        asm.float_to_int(Size::Quad, from, to, SCRATCH);
        if size == Size::Double {
            asm.alu(Alu::Cmp, Size::Quad, to, greatest.into());
            return asm.cmov(Cc::Above, size, to, greatest.into());
        }
        asm.test(size, to.into(), to);
        let done = asm.skip_if(Cc::NoSign);
        let half_range = 1_u64 << 63;
        let bits = match from {
            Size::Quad => (half_range as f64).to_bits(),
            _ => (half_range as f32).to_bits().into(),
        };
        let half_range = Memory::Label(asm.0.literal(bits));
        asm.scalar(Scalar::Sub, from, SCRATCH, half_range.into());
        asm.float_to_int(size, from, to, SCRATCH);
        // The carry is the old top bit, which is set if even the difference was too large.
        asm.bts(to, 63);
        asm.cmov(Cc::Below, size, to, greatest.into());
        asm.0.bind(done);
    }
}

fn mask(asm: &mut Assembler<'_>, logic: Logic, size: Size, to: Reg, bits: u64) {
    constant(asm, size, SCRATCH, bits);
    asm.logic(logic, to, SCRATCH);
}

fn from_signed(asm: &mut Assembler<'_>, size: Size, from: Size, to: Reg, x: Reg) {
    // The conversion writes only a part of the register, and would wait for the rest.
    asm.logic(Logic::Xor, to, to);
    asm.int_to_float(size, from, to, x);
}
