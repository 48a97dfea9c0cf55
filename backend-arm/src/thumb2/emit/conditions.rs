//! Tests, and the values that depend on them.

use surmise_codegen::{Jump, Reg};

use super::Operation;
use crate::common::{Cc, Shift};
use crate::thumb2::assembler::{Alu, Flags, Operand, Precision, Unary, branches};
use crate::thumb2::form::{Check, Pattern};
use crate::thumb2::registers::SCRATCH;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Arm {
    Constant(u32),
    Reg(Reg),
}

impl Operation<'_, '_> {
    /// Gives the branch that is taken if `cc` holds.
    #[inline]
    pub(crate) fn condition(mut self, check: Check, cc: Cc) -> Jump {
        if let Check::Zero = check {
            let value = self.reg();
            let if_zero = self.asm().if_zero(value);
            return if cc == Cc::Eq { if_zero } else { branches::inverse(if_zero) };
        }
        self.set_flags(check);
        branches::branch_if(cc)
    }

    /// Adds or subtracts, and gives the branch that is taken if the result fits.
    pub(crate) fn checked(mut self, pattern: Pattern) -> Jump {
        self.define(Flags::Set, self.emitter.result(), pattern);
        branches::branch_if(Cc::Vc)
    }

    /// Multiplies to 64 bits, and gives the branch that is taken if 32 hold the product.
    pub(crate) fn checked_multiply(mut self) -> Jump {
        let (to, [x, y]) = (self.emitter.result(), self.regs());
        self.asm().smull(to, SCRATCH, x, y);
        self.asm().test(Alu::Sub, SCRATCH, Operand::Shifted(to, Shift::Asr, 31));
        branches::branch_if(Cc::Eq)
    }

    /// Equality and the carry can be turned into a number without an IT block.
    pub(super) fn flag(&mut self, check: Check, cc: Cc) {
        let to = self.emitter.result();
        let difference = match (check, cc) {
            (Check::Zero, _) => self.reg(),
            (Check::Word(pattern), Cc::Eq | Cc::Ne) => {
                self.define(Flags::Any, to, pattern);
                to
            }
            (Check::Word(_) | Check::Pair(..), Cc::Lo | Cc::Hs) => {
                self.set_flags(check);
                self.asm().alu(Alu::Sbc, to, to, to);
                let (op, value) = if cc == Cc::Lo { (Alu::Rsb, 0) } else { (Alu::Add, 1) };
                return self.asm().alu(op, to, to, value);
            }
            _ => return self.choose([Some(1), Some(0)], check, cc),
        };
        let mut asm = self.asm();
        if cc == Cc::Eq {
            asm.unary(Unary::Clz, to, difference);
            asm.shift(Shift::Lsr, to, to, 5);
        } else {
            // Taking one away borrows only from zero.
            asm.alu_with(Flags::Set, Alu::Sub, SCRATCH, difference, Operand::Immediate(1));
            asm.alu(Alu::Sbc, to, difference, SCRATCH);
        }
    }

    pub(super) fn choose(&mut self, arms: [Option<u32>; 2], check: Check, cc: Cc) {
        let [then, otherwise] =
            arms.map(|arm| arm.map_or_else(|| Arm::Reg(self.reg()), Arm::Constant));
        self.set_flags(check);
        let in_place = Arm::Reg(self.emitter.result());
        match (then == in_place, otherwise == in_place) {
            (true, true) => {}
            (false, false) => self.asm().it(cc, [true, false]),
            (false, true) => self.asm().it(cc, [true]),
            (true, false) => self.asm().it(cc.inverse(), [true]),
        }
        let (to, precision) = (self.emitter.result(), Precision::of(self.emitter.ty()));
        for arm in [then, otherwise] {
            match arm {
                Arm::Constant(value) => self.asm().constant(to, value),
                Arm::Reg(from) => self.asm().copy(precision, to, from),
            }
        }
    }

    #[inline]
    fn set_flags(&mut self, check: Check) {
        match check {
            Check::Zero => {
                let value = self.reg();
                self.asm().test(Alu::Sub, value, 0);
            }
            Check::Word(pattern) => self.test(pattern),
            Check::Pair(low, high) => {
                self.test(low);
                self.test(high);
            }
            Check::Float { precision, with_zero } => {
                let (x, y) = (self.reg(), (!with_zero).then(|| self.reg()));
                self.asm().float_compare(precision, x, y);
            }
        }
    }

    #[inline]
    fn test(&mut self, Pattern { op, second }: Pattern) {
        let (first, second) = (self.reg(), self.second(second));
        self.asm().test(op, first, second);
    }
}
