//! Carries out a node's form, now that its registers are known.
//!
//! The result may share a register with an operand that is not late, so it is written after those
//! are read.

mod atomics;
mod conditions;
mod floats;
mod integers;

use surmise_codegen::{Emitter, Reg};
use surmise_ir::TrapCode;

use super::assembler::{Alu, Assembler, Flags, Operand, Transfer};
use super::form::{Address, Kind, Pattern, Second};
use super::registers::{PC, SCRATCH};
use crate::common::Shift;

/// One node being emitted. It takes the operands in the order in which they were declared.
pub(crate) struct Operation<'a, 'b> {
    emitter: &'a mut Emitter<'b>,
    taken: usize,
}

impl<'a, 'b> Operation<'a, 'b> {
    #[inline]
    pub(crate) fn new(emitter: &'a mut Emitter<'b>) -> Self {
        emitter.code.keep_literals_in_reach(0);
        Self { emitter, taken: 0 }
    }

    #[inline]
    pub(crate) fn emit(mut self, kind: Kind) {
        match kind {
            Kind::Nothing => {}
            Kind::Alu(pattern) => self.define(Flags::Any, self.emitter.result(), pattern),
            Kind::Move(Pattern { op, second }) => {
                let (to, second) = (self.emitter.result(), self.second(second));
                self.asm().alu(op, to, PC, second);
            }
            Kind::Carrying(low, high) => {
                self.define(Flags::Set, self.emitter.result(), low);
                self.define(Flags::Any, self.high(), high);
            }
            Kind::Multiply { product, accumulates } => {
                let (to, [x, y]) = (self.emitter.result(), self.regs());
                let addend = if accumulates { self.reg() } else { PC };
                self.asm().multiply(product, to, x, y, addend);
            }
            Kind::Extract { signed, lowest, width } => {
                let (to, x) = (self.emitter.result(), self.reg());
                self.asm().extract(signed, to, x, lowest.into(), width.into());
            }
            Kind::MovedField { lowest, width, count, adds } => {
                let (to, x) = (self.emitter.result(), self.reg());
                let (op, first) = if adds { (Alu::Add, self.reg()) } else { (Alu::Orr, PC) };
                self.asm().extract(false, SCRATCH, x, lowest.into(), width.into());
                self.asm().alu(op, to, first, Operand::Shifted(SCRATCH, Shift::Lsl, count.into()));
            }
            Kind::ExtendAndAdd { signed, width } => {
                let (to, [x, y]) = (self.emitter.result(), self.regs());
                self.asm().extend_and_add(signed, width.into(), to, x, y);
            }
            Kind::ShiftBy { shift, masks } => self.shift_by(shift, masks),
            Kind::Access { transfer, address, trap } => self.access(transfer, address, trap),
            Kind::FloatAccess { precision, address, trap } => {
                self.float_access(precision, address, trap)
            }
            Kind::Flag(check, cc) => self.flag(check, cc),
            Kind::Choose(arms, check, cc) => self.choose(arms, check, cc),
            Kind::Atomic => self.atomic(),
            Kind::Routine(routine) => self.call_routine(routine),
            Kind::Plain
                if self.emitter.ty().is_float() || self.emitter.argument_type().is_float() =>
            {
                self.plain_float();
            }
            Kind::Plain => self.plain_integer(),
            Kind::Condition(..) => unreachable!("a condition is not a node's form"),
        }
    }

    #[inline]
    fn define(&mut self, flags: Flags, to: Reg, Pattern { op, second }: Pattern) {
        let (first, second) = (self.reg(), self.second(second));
        self.asm().alu_with(flags, op, to, first, second);
    }

    fn shift_by(&mut self, shift: Shift, masks: bool) {
        let (to, [x, mut count]) = (self.emitter.result(), self.regs());
        if masks {
            self.asm().alu(Alu::And, SCRATCH, count, 31);
            count = SCRATCH;
        }
        self.asm().shift_by(shift, to, x, count);
    }

    #[inline]
    fn access(&mut self, transfer: Transfer, address: Address, trap: Option<TrapCode>) {
        let base = self.reg();
        let data =
            |this: &mut Self| if transfer.loads() { this.emitter.result() } else { this.reg() };
        match address {
            Address::Offset(offset) => {
                let (data, (base, offset)) = (data(self), self.asm().within_reach(base, offset));
                self.emitter.code.may_trap(trap);
                self.asm().transfer(transfer, data, base, offset);
            }
            Address::Indexed(count) => {
                let (index, data) = (self.reg(), data(self));
                self.emitter.code.may_trap(trap);
                self.asm().transfer_indexed(transfer, data, base, index, count.into());
            }
        }
    }

    #[inline]
    fn second(&mut self, second: Second) -> Operand {
        match second {
            Second::Immediate(value) => Operand::Immediate(value),
            Second::Shifted(shift, count) => Operand::Shifted(self.reg(), shift, count.into()),
        }
    }

    #[inline]
    fn reg(&mut self) -> Reg {
        self.taken += 1;
        self.emitter.reg(self.taken - 1)
    }

    #[inline]
    fn regs<const N: usize>(&mut self) -> [Reg; N] {
        std::array::from_fn(|_| self.reg())
    }

    /// Where the upper half of the result goes, even if nothing uses it.
    #[inline]
    fn high(&self) -> Reg {
        self.emitter.high().unwrap_or(SCRATCH)
    }

    #[inline]
    fn asm(&mut self) -> Assembler<'_> {
        Assembler(self.emitter.code)
    }
}
