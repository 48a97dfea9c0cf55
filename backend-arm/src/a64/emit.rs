//! Carries out a node's form, now that its registers are known.

use surmise_codegen::{Emitter, Jump, Reg};
use surmise_ir::{Op, TrapCode};

use super::assembler::{
    Arithmetic, Assembler, Binary, Bitfield, Cc, Extend, Instruction, Product, Shift, Size, Unary,
};
use super::form::{Data, Kind, Pattern};
use super::registers::{FLOAT_SCRATCH, SCRATCH, ZERO};

/// One node being emitted. It takes the operands in the order in which they were declared.
pub(crate) struct Operation<'a, 'b> {
    pub(crate) emitter: &'a mut Emitter<'b>,
    taken: usize,
}

impl<'a, 'b> Operation<'a, 'b> {
    #[inline]
    pub(crate) fn new(emitter: &'a mut Emitter<'b>) -> Self {
        Self { emitter, taken: 0 }
    }

    #[inline]
    pub(crate) fn emit(mut self, kind: Kind) {
        match kind {
            Kind::Nothing => {}
            Kind::Single(pattern) => self.define(pattern),
            Kind::Sequence => self.sequence(),
            Kind::Atomic => self.atomic(),
            Kind::AddConstant(value) => {
                let (size, to, x) = (self.size(), self.emitter.result(), self.reg());
                self.asm().add_constant(size, to, x, value.into());
            }
            Kind::ShiftAndSubtract(count) => {
                let (size, to, x) = (self.size(), self.emitter.result(), self.reg());
                self.put(Bitfield::Unsigned.insert(size, count, size.bits()).d(SCRATCH).n(x));
                self.put(Arithmetic::Sub.registers(size).d(to).n(SCRATCH).m(x));
            }
            Kind::Based { transfer, offset, data, trap } => {
                let (base, data) = (self.reg(), self.data(data));
                self.asm().access(transfer, data, base, offset, trap);
            }
            Kind::Indexed { pattern, data, trap } => {
                let access = self.fill(pattern).d(self.data(data));
                self.emitter.code.may_trap(trap);
                self.put(access);
            }
            Kind::Choose { test, choice } => {
                self.test(test);
                self.define(choice);
            }
            Kind::Test(..) | Kind::Branch(_) => unreachable!("a condition is not a node's form"),
        }
    }

    #[inline]
    pub(crate) fn fill(&mut self, pattern: Pattern) -> Instruction {
        let fill = |instruction: Instruction, &field| instruction.with(field, self.reg());
        pattern.fields().iter().fold(pattern.instruction, fill)
    }

    #[inline]
    pub(crate) fn test(&mut self, pattern: Pattern) {
        let test = self.fill(pattern);
        self.put(test);
    }

    #[inline]
    pub(crate) fn define(&mut self, pattern: Pattern) {
        let instruction = self.fill(pattern).d(self.emitter.result());
        self.put(instruction);
    }

    /// Multiplies to 64 bits, and gives the branch that is taken if 32 hold the product.
    pub(crate) fn checked_multiply(&mut self) -> Jump {
        let (to, x, y) = (self.emitter.result(), self.reg(), self.reg());
        self.put(Product::SignedLong.accumulate(Size::Double, false).d(SCRATCH).n(x).m(y).a(ZERO));
        let compare = Arithmetic::Subs.extended(Size::Double, Extend::Sxtw, 0);
        self.put(compare.d(ZERO).n(SCRATCH).m(SCRATCH));
        self.asm().copy(Size::Word, to, SCRATCH);
        Instruction::branch_if(Cc::Eq).jump()
    }

    /// The result may share a register with an operand, so it is written after they are read.
    fn sequence(&mut self) {
        let (op, size, to, x) = (self.emitter.op(), self.size(), self.emitter.result(), self.reg());
        match op {
            Op::Ctz => {
                self.put(Unary::Rbit.of(size).d(to).n(x));
                self.put(Unary::Clz.of(size).d(to).n(to));
            }
            Op::Popcnt => {
                self.asm().copy(size, FLOAT_SCRATCH, x);
                self.put(Instruction::CNT.d(FLOAT_SCRATCH).n(FLOAT_SCRATCH));
                self.put(Instruction::ADDV.d(FLOAT_SCRATCH).n(FLOAT_SCRATCH));
                self.asm().copy(Size::Word, to, FLOAT_SCRATCH);
            }
            Op::RotL => {
                let count = self.reg();
                self.put(Arithmetic::Sub.registers(size).d(SCRATCH).n(ZERO).m(count));
                self.put(Shift::Ror.by_register(size).d(to).n(x).m(SCRATCH));
            }
            Op::MulHighS | Op::MulHighU => {
                let product =
                    if op == Op::MulHighS { Product::SignedLong } else { Product::UnsignedLong };
                let y = self.reg();
                self.put(product.accumulate(Size::Double, false).d(to).n(x).m(y).a(ZERO));
                self.put(Bitfield::Unsigned.extract(Size::Double, 32, 32).d(to).n(to));
            }
            Op::FCopysign => {
                let sign = self.reg();
                self.put(Instruction::take_sign(size).d(FLOAT_SCRATCH).n(sign));
                self.put(Instruction::insert_sign(size).d(to).n(FLOAT_SCRATCH));
            }
            Op::DivS | Op::DivU | Op::RemS | Op::RemU => self.divide(op, size, to, x),
            _ => unreachable!("`{op}` is selected as a single instruction"),
        }
    }

    /// The hardware gives a result for any operands, so both faults are tested for.
    fn divide(&mut self, op: Op, size: Size, to: Reg, x: Reg) {
        let (y, nodes) = (self.reg(), self.emitter.nodes);
        let divisor = nodes.signed_constant(nodes.args[self.emitter.node][1]);
        let may_be = |value| divisor.is_none_or(|divisor| divisor == value);
        if may_be(0) {
            self.emitter
                .code
                .trap_if(Instruction::cbz(size).d(y).jump(), TrapCode::DIVISION_BY_ZERO);
        }
        if op == Op::DivS && may_be(-1) {
            let compare = Arithmetic::Subs.immediate(size, -1).expect("one is an immediate");
            self.put(compare.d(ZERO).n(y));
            // Only the least integer overflows when one is subtracted.
            self.put(Instruction::ccmp(size, 1, Cc::Eq).n(x));
            let overflows = Instruction::branch_if(Cc::Vs).jump();
            self.emitter.code.trap_if(overflows, TrapCode::INTEGER_OVERFLOW);
        }
        let divide = if matches!(op, Op::DivS | Op::RemS) { Binary::Sdiv } else { Binary::Udiv };
        let divide = divide.of(size).n(x).m(y);
        if matches!(op, Op::DivS | Op::DivU) {
            return self.put(divide.d(to));
        }
        self.put(divide.d(SCRATCH));
        self.put(Product::Plain.accumulate(size, true).d(to).n(SCRATCH).m(y).a(x));
    }

    #[inline]
    fn data(&mut self, data: Data) -> Reg {
        match data {
            Data::Result => self.emitter.result(),
            Data::Operand => self.reg(),
            Data::Zero => ZERO,
        }
    }

    #[inline]
    pub(crate) fn reg(&mut self) -> Reg {
        self.taken += 1;
        self.emitter.reg(self.taken - 1)
    }

    fn size(&self) -> Size {
        Size::of(self.emitter.ty())
    }

    #[inline]
    fn asm(&mut self) -> Assembler<'_> {
        Assembler(self.emitter.code)
    }

    #[inline]
    pub(crate) fn put(&mut self, instruction: Instruction) {
        self.asm().put(instruction);
    }
}
