//! What selection decides about a node. For most, that is all of an instruction but its registers.

use surmise_codegen::{Constraint, Selector};
use surmise_ir::{Node, Op, TrapCode};

use super::assembler::{Cc, Field, Instruction, Transfer};
use super::registers::ZERO;

/// An instruction, and the fields that take the next operands.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pattern {
    pub(crate) instruction: Instruction,
    fields: [Field; 3],
    len: u8,
}

impl Pattern {
    #[inline]
    pub(crate) fn new(instruction: Instruction) -> Self {
        Self { instruction, fields: [Field::D; 3], len: 0 }
    }

    #[inline]
    pub(crate) fn fields(&self) -> &[Field] {
        &self.fields[..self.len.into()]
    }

    /// Declares `value` as the operand in `field`.
    #[inline]
    pub(crate) fn reading(mut self, s: &mut Selector<'_>, field: Field, value: Node) -> Self {
        declare(s, value);
        self.fields[usize::from(self.len)] = field;
        self.len += 1;
        self
    }

    /// Like [`reading`](Self::reading), for a field in which number 31 is the zero register.
    #[inline]
    pub(crate) fn reading_or_zero(self, s: &mut Selector<'_>, field: Field, value: Node) -> Self {
        match s.nodes.constant(value) {
            Some(0) => self.zero(field),
            _ => self.reading(s, field, value),
        }
    }

    #[inline]
    pub(crate) fn zero(self, field: Field) -> Self {
        Self { instruction: self.instruction.with(field, ZERO), ..self }
    }
}

/// Declares an operand of which the instruction reads no more bits than its type has, so that it
/// need not be cut first.
#[inline]
pub(crate) fn declare(s: &mut Selector<'_>, value: Node) {
    let holder = s.exclusive(value, Op::Trunc).map_or_else(|| s.unextended(value), |[wide]| wide);
    s.operand(holder, Constraint::Reg);
}

/// How a node is emitted.
#[derive(Clone, Copy, Debug, Default)]
pub struct Form(pub(crate) Kind);

#[derive(Clone, Copy, Debug, Default)]
pub(crate) enum Kind {
    /// The tied operand is the result already.
    #[default]
    Nothing,
    /// One instruction that writes the result.
    Single(Pattern),
    /// The node's own opcode on its operands, in several instructions.
    Sequence,
    /// An atomic access or a fence.
    Atomic,
    /// The operand plus a constant of 24 bits.
    AddConstant(i32),
    /// The operand times one less than this power of two.
    ShiftAndSubtract(u32),
    /// A load or store at an offset from operand 0.
    Based { transfer: Transfer, offset: i32, data: Data, trap: Option<TrapCode> },
    /// A load or store at the sum of two operands.
    Indexed { pattern: Pattern, data: Data, trap: Option<TrapCode> },
    /// An instruction that sets the flags, and one that makes the result from them.
    Choose { test: Pattern, choice: Pattern },
    /// A condition that is read from the flags that the instruction sets.
    Test(Pattern, Cc),
    /// A condition that the branch itself tests.
    Branch(Pattern),
}

/// The register that is loaded or stored.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Data {
    Result,
    /// The one after those of the address.
    Operand,
    Zero,
}
