//! What selection decides about a node. Each form takes its operands in the order of its fields.

use surmise_codegen::Routine;
use surmise_ir::TrapCode;

use super::assembler::{Alu, Precision, Product, Transfer};
use crate::common::{Cc, Shift};

/// How a node is emitted.
#[derive(Clone, Copy, Debug, Default)]
pub struct Form(pub(crate) Kind);

#[derive(Clone, Copy, Debug, Default)]
pub(crate) enum Kind {
    /// The tied operand is the result already.
    #[default]
    Nothing,
    /// One instruction that writes the result.
    Alu(Pattern),
    /// Like `Alu`, without a first operand: a shift, a complement or both.
    Move(Pattern),
    /// One instruction for each half of a wide result, with a carry between them.
    Carrying(Pattern, Pattern),
    /// Two factors, and a third operand if it `accumulates`.
    Multiply { product: Product, accumulates: bool },
    /// A field of the operand.
    Extract { signed: bool, lowest: u8, width: u8 },
    /// A field of the first operand shifted left by `count`, plus the second operand if it `adds`.
    MovedField { lowest: u8, width: u8, count: u8, adds: bool },
    /// The first operand plus the lowest byte or halfword of the second.
    ExtendAndAdd { signed: bool, width: u8 },
    /// A shift by the second operand, which `masks` that if it could pass 31.
    ShiftBy { shift: Shift, masks: bool },
    /// A load or store of an integer register, which for a store is the last operand.
    Access { transfer: Transfer, address: Address, trap: Option<TrapCode> },
    /// A load or store of a float, by way of integer registers: temporaries, then the scratch one.
    FloatAccess { precision: Precision, address: Address, trap: Option<TrapCode> },
    /// A condition for a branch.
    Condition(Check, Cc),
    /// A condition as 0 or 1.
    Flag(Check, Cc),
    /// The first arm if the condition holds, else the second. An arm is a constant or an operand.
    Choose([Option<u32>; 2], Check, Cc),
    /// An atomic access or a fence.
    Atomic,
    /// A call, with the operands in place.
    Routine(Routine),
    /// The node's own opcode on its operands.
    Plain,
}

/// An operation on the next operand and a [`Second`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pattern {
    pub(crate) op: Alu,
    pub(crate) second: Second,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Second {
    Immediate(u32),
    /// The next operand, shifted by this count.
    Shifted(Shift, u8),
}

/// What is added to the first operand.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Address {
    Offset(i32),
    /// The second operand, shifted left by this count.
    Indexed(u8),
}

impl Address {
    /// Whether both words of a double can be reached without the scratch register.
    pub(crate) fn is_near(self) -> bool {
        let fits = |offset| Transfer::OFFSETS.contains(&offset);
        matches!(self, Self::Offset(offset) if fits(offset) && fits(offset + 4))
    }
}

/// What sets the flags.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Check {
    /// A comparison with zero for equality, which a branch may do itself.
    Zero,
    Word(Pattern),
    /// A subtraction of halves, which tells only whether one pair is less.
    Pair(Pattern, Pattern),
    Float {
        precision: Precision,
        with_zero: bool,
    },
}
