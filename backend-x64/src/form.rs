//! What selection decides about a node, and the way from that to its operands.

use surmise_codegen::{Emitter, Place, Reg};
use surmise_ir::TrapCode;

use crate::Level;
use crate::assembler::{Alu, Assembler, Cc, Memory, Rm, Size};
use crate::frames;

/// An address whose base is the next operand, and whose index, if it has one, follows.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Address {
    pub(crate) offset: i32,
    /// The shift of the index.
    pub(crate) scale: Option<u8>,
    pub(crate) trap: Option<TrapCode>,
}

/// An instruction's last input.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Source {
    /// The next operand.
    Operand,
    /// A constant.
    Immediate(i32),
    /// A constant that is too wide for that, and is read from beside the code: its low and high
    /// half, which keep a form small.
    Literal([u32; 2]),
    /// A folded load.
    Memory(Address),
}

/// An instruction that sets the flags, and the condition to read from them.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Test {
    pub(crate) kind: TestKind,
    pub(crate) size: Size,
    pub(crate) cc: Cc,
    pub(crate) left: Source,
    pub(crate) right: Source,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TestKind {
    Compare,
    CommonBits,
    CompareFloats,
}

/// How a node is emitted.
#[derive(Clone, Copy, Debug, Default)]
pub struct Form(pub(crate) Kind);

#[derive(Clone, Copy, Debug, Default)]
pub(crate) enum Kind {
    /// The node's own opcode, on its operands.
    #[default]
    Plain,
    /// The node's own opcode, on operand 0 if it takes two, and on this.
    With(Source),
    Lea(Address),
    Negate,
    Atomic,
    AndNot,
    /// A move that widens a source of this size.
    Extend {
        source: Source,
        from: Size,
        is_signed: bool,
    },
    Store {
        address: Address,
        size: Size,
        value: Source,
    },
    /// Arithmetic on memory in place.
    Modify {
        address: Address,
        size: Size,
        alu: Alu,
        value: Source,
    },
    /// A condition, or a comparison's value.
    Test(Test),
    /// Operand 0 is the value if the test fails, and operand 1 if it holds.
    Select(Test),
}

/// One node being emitted. It takes the operands in the order in which they were declared.
pub(crate) struct Operation<'a, 'b> {
    pub(crate) level: Level,
    pub(crate) emitter: &'a mut Emitter<'b>,
    taken: usize,
}

impl<'a, 'b> Operation<'a, 'b> {
    #[inline]
    pub(crate) fn new(level: Level, emitter: &'a mut Emitter<'b>) -> Self {
        Self { level, emitter, taken: 0 }
    }

    #[inline]
    pub(crate) fn asm(&mut self) -> Assembler<'_> {
        Assembler(self.emitter.code)
    }

    #[inline]
    pub(crate) fn reg(&mut self) -> Reg {
        self.taken += 1;
        self.emitter.reg(self.taken - 1)
    }

    /// Also notes the trap of a folded load, so its instruction has to come next.
    #[inline]
    pub(crate) fn rm(&mut self, source: Source) -> Rm {
        match source {
            Source::Memory(address) => return self.memory(address).into(),
            Source::Literal([low, high]) => {
                let bits = u64::from(high) << 32 | u64::from(low);
                return Memory::Label(self.emitter.code.literal(bits)).into();
            }
            _ => self.taken += 1,
        }
        match self.emitter.place(self.taken - 1) {
            Place::Reg(reg) => reg.into(),
            Place::Stack(offset) => Memory::stack(offset).into(),
            Place::Constant(_) => unreachable!("a constant operand is loaded first"),
        }
    }

    #[inline]
    fn memory(&mut self, Address { offset, scale, trap }: Address) -> Memory {
        self.emitter.code.may_trap(trap);
        let base = self.reg();
        match scale {
            Some(scale) => Memory::indexed(base, self.reg(), scale, offset),
            None => Memory::based(base, offset),
        }
    }

    #[inline]
    pub(crate) fn emit(mut self, Form(kind): Form) {
        let size = Size::of(self.emitter.ty());
        match kind {
            Kind::Plain => self.arithmetic(Source::Operand),
            Kind::With(source) => self.arithmetic(source),
            Kind::Lea(address) => {
                let (address, to) = (self.memory(address), self.emitter.result());
                self.asm().lea(size, to, address);
            }
            Kind::Atomic => self.atomic(),
            Kind::Negate => self.negate(size),
            Kind::AndNot => {
                let (to, inverted, other) =
                    (self.emitter.result(), self.reg(), self.rm(Source::Operand));
                self.asm().andn(size, to, inverted, other);
            }
            Kind::Extend { source, from, is_signed } => {
                match (self.rm(source), self.emitter.result()) {
                    (source, to) if is_signed => self.asm().sign_extend(size, from, to, source),
                    (Rm::Memory(source), to) => frames::load(&mut self.asm(), from, to, source),
                    (source, to) => self.asm().zero_extend(from, to, source),
                }
            }
            Kind::Store { address, size, value } => match (self.memory(address), value) {
                (to, Source::Immediate(value)) => self.asm().store_immediate(size, to, value),
                (to, _) => {
                    let from = self.reg();
                    frames::store(&mut self.asm(), size, to, from);
                }
            },
            Kind::Modify { address, size, alu, value } => {
                let to = self.memory(address).into();
                self.alu(alu, size, to, value);
            }
            Kind::Test(test) => self.materialize(test),
            Kind::Select(test) => self.select(size, test),
        }
    }

    /// `to` is in memory only if `source` is not.
    #[inline]
    pub(crate) fn alu(&mut self, alu: Alu, size: Size, to: Rm, source: Source) {
        match (to, source) {
            (_, Source::Immediate(value)) => self.asm().alu_immediate(alu, size, to, value),
            (Rm::Reg(to), _) => {
                let from = self.rm(source);
                self.asm().alu(alu, size, to, from);
            }
            (Rm::Memory(_), _) => {
                let from = self.reg();
                self.asm().alu_into(alu, size, to, from);
            }
        }
    }

    #[inline]
    pub(crate) fn test(&mut self, Test { kind, size, cc, left, right }: Test) -> Cc {
        match (kind, self.rm(left), right) {
            // For every condition in use, this sets the flags as a comparison with zero does.
            (TestKind::Compare, Rm::Reg(left), Source::Immediate(0)) => {
                self.asm().test(size, left.into(), left)
            }
            (TestKind::Compare, left, _) => self.alu(Alu::Cmp, size, left, right),
            (TestKind::CommonBits, left, Source::Immediate(mask)) => {
                self.asm().test_immediate(size, left, mask)
            }
            (TestKind::CommonBits, left, _) => {
                let right = self.reg();
                self.asm().test(size, left, right);
            }
            (TestKind::CompareFloats, Rm::Reg(left), _) => {
                let right = self.rm(right);
                self.asm().compare_floats(size, left, right);
            }
            (TestKind::CompareFloats, Rm::Memory(_), _) => {
                unreachable!("the first float is in a register")
            }
        }
        cc
    }

    fn materialize(&mut self, test: Test) {
        let (cc, to) = (self.test(test), self.emitter.result());
        if let Cc::FloatEqual | Cc::FloatNotEqual = cc {
            let (other, is_equal) = (self.reg(), cc == Cc::FloatEqual);
            let mut asm = self.asm();
            asm.set(if is_equal { Cc::Equal } else { Cc::NotEqual }, to);
            asm.set(if is_equal { Cc::NoParity } else { Cc::Parity }, other);
            asm.alu_into(if is_equal { Alu::And } else { Alu::Or }, Size::Byte, to.into(), other);
        } else {
            self.asm().set(cc, to);
        }
        self.asm().zero_extend(Size::Byte, to, to.into());
    }

    fn select(&mut self, size: Size, test: Test) {
        let (to, from) = (self.reg(), self.rm(Source::Operand));
        let (cc, is_float) = (self.test(test), self.emitter.ty().is_float());
        let mut asm = self.asm();
        if !is_float && !matches!(cc, Cc::FloatEqual | Cc::FloatNotEqual) {
            return asm.cmov(cc, size, to, from);
        }
        let done = asm.skip_if(cc.inverse());
        match from {
            Rm::Reg(from) => frames::copy_register(&mut asm, size, to, from),
            Rm::Memory(from) => frames::load(&mut asm, size, to, from),
        }
        asm.0.bind(done);
    }
}
