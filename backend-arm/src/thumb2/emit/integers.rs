//! Integer operations that take several instructions, or a call.

use surmise_codegen::{Callee, Linked, Reg, Routine};
use surmise_ir::{Op, TrapCode, Type};

use super::Operation;
use crate::common::{Cc, Shift};
use crate::thumb2::assembler::{Alu, Flags, Operand, Product, Unary, branches};
use crate::thumb2::registers::{LINK, SCRATCH};

/// More stack than any [`Routine`] needs.
const ROUTINE_STACK: u32 = 4096;

impl Operation<'_, '_> {
    pub(super) fn plain_integer(&mut self) {
        let (op, to, x) = (self.emitter.op(), self.emitter.result(), self.reg());
        match op {
            Op::Clz => self.asm().unary(Unary::Clz, to, x),
            Op::Ctz => {
                self.asm().unary(Unary::Rbit, to, x);
                self.asm().unary(Unary::Clz, to, to);
            }
            Op::Popcnt => self.count_ones(to, x),
            Op::RotL => {
                let count = self.reg();
                self.asm().alu(Alu::Rsb, SCRATCH, count, 0);
                self.asm().shift_by(Shift::Ror, to, x, SCRATCH);
            }
            Op::Mul | Op::MulHighU => {
                let (y, (low, high)) =
                    (self.reg(), if op == Op::Mul { (to, self.high()) } else { (SCRATCH, to) });
                self.asm().umull(low, high, x, y);
            }
            Op::Shl => self.shift_pair_left(to, x),
            Op::ShrU => self.shift_pair_right(Shift::Lsr, to, x),
            Op::ShrS => self.shift_pair_right(Shift::Asr, to, x),
            Op::DivS | Op::DivU | Op::RemS | Op::RemU => self.divide(op, to, x),
            _ => unreachable!("`{op}` has a form of its own"),
        }
    }

    /// Adds neighboring fields of 1, 2, 4, 8 and 16 bits.
    fn count_ones(&mut self, to: Reg, x: Reg) {
        let (mut asm, right) = (self.asm(), |reg, count| Operand::Shifted(reg, Shift::Lsr, count));
        asm.alu(Alu::And, SCRATCH, x, 0xaaaa_aaaa);
        asm.alu(Alu::Sub, to, x, right(SCRATCH, 1));
        asm.alu(Alu::And, SCRATCH, to, 0xcccc_cccc);
        asm.alu(Alu::And, to, to, 0x3333_3333);
        asm.alu(Alu::Add, to, to, right(SCRATCH, 2));
        asm.alu(Alu::Add, to, to, right(to, 4));
        asm.alu(Alu::And, to, to, 0x0f0f_0f0f);
        asm.alu(Alu::Add, to, to, right(to, 8));
        asm.alu(Alu::Add, to, to, right(to, 16));
        asm.alu(Alu::And, to, to, 63);
    }

    /// A count that comes out negative is large as a byte, so the term that it shifts drops out.
    fn shift_pair_left(&mut self, low: Reg, x_low: Reg) {
        let ([x_high, unmasked, count], high) = (self.regs(), self.emitter.high());
        let mut asm = self.asm();
        asm.alu(Alu::And, count, unmasked, 63);
        let Some(high) = high else { return asm.shift_by(Shift::Lsl, low, x_low, count) };
        asm.shift_by(Shift::Lsl, SCRATCH, x_high, count);
        asm.alu(Alu::Rsb, low, count, 32);
        asm.shift_by(Shift::Lsr, low, x_low, low);
        asm.alu(Alu::Orr, SCRATCH, SCRATCH, low);
        asm.shift_by(Shift::Lsl, low, x_low, count);
        asm.alu(Alu::Sub, count, count, 32);
        asm.shift_by(Shift::Lsl, count, x_low, count);
        asm.alu(Alu::Orr, high, SCRATCH, count);
    }

    fn shift_pair_right(&mut self, shift: Shift, low: Reg, x_low: Reg) {
        let ([x_high, unmasked, count], high) = (self.regs(), self.emitter.high());
        let mut asm = self.asm();
        asm.alu(Alu::And, count, unmasked, 63);
        asm.shift_by(Shift::Lsr, low, x_low, count);
        asm.alu(Alu::Rsb, SCRATCH, count, 32);
        asm.shift_by(Shift::Lsl, SCRATCH, x_high, SCRATCH);
        asm.alu(Alu::Orr, low, low, SCRATCH);
        asm.alu_with(Flags::Set, Alu::Sub, SCRATCH, count, Operand::Immediate(32));
        asm.it(Cc::Pl, [true]);
        asm.shift_by(shift, low, x_high, SCRATCH);
        if let Some(high) = high {
            asm.shift_by(shift, high, x_high, count);
        }
    }

    fn divide(&mut self, op: Op, to: Reg, x: Reg) {
        let (y, signed) = (self.reg(), matches!(op, Op::DivS | Op::RemS));
        self.check_division(x, y);
        if matches!(op, Op::DivS | Op::DivU) {
            return self.asm().divide(signed, to, x, y);
        }
        self.asm().divide(signed, SCRATCH, x, y);
        self.asm().multiply(Product::Mls, to, SCRATCH, y, x);
    }

    pub(super) fn call_routine(&mut self, routine: Routine) {
        // Only divisions give an `i32`. Splitting has already checked those that are wide.
        if self.emitter.ty() == Type::I32 {
            let [x, y] = self.regs();
            self.check_division(x, y);
        }
        // An overflow is caught here, because one inside the routine could not be.
        if self.emitter.guards_host_stack {
            self.asm().probe_stack(ROUTINE_STACK);
        }
        self.asm().call(Callee::Direct(Linked::Routine(routine)), LINK);
    }

    fn check_division(&mut self, x: Reg, y: Reg) {
        let (nodes, op) = (self.emitter.nodes, self.emitter.op());
        let divisor = nodes.signed_constant(nodes.args[self.emitter.node][1]);
        let (mut asm, may_be) =
            (self.asm(), |value| divisor.is_none_or(|divisor| divisor == value));
        if may_be(0) {
            let if_zero = asm.if_zero(y);
            asm.0.trap_if(if_zero, TrapCode::DIVISION_BY_ZERO);
        }
        if op == Op::DivS && may_be(-1) {
            asm.test(Alu::Add, y, 1);
            asm.it(Cc::Eq, [true]);
            asm.test(Alu::Sub, x, 1 << 31);
            asm.0.trap_if(branches::branch_if(Cc::Eq), TrapCode::INTEGER_OVERFLOW);
        }
    }
}
