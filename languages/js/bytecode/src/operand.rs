//! The kinds of operand, their encoding, and the meaning of flag operands.

use std::fmt;

/// A register of the frame: `r0` is `this`, then come the parameters, variables and temporaries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Reg(pub u32);

impl Reg {
    /// The receiver.
    pub const THIS: Reg = Reg(0);

    /// The register that lies `distance` above this one.
    pub const fn plus(self, distance: u32) -> Reg {
        Reg(self.0 + distance)
    }
}

impl fmt::Display for Reg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "r{}", self.0)
    }
}

/// What an operand means, and for a register whether the instruction reads or writes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OperandKind {
    /// A register that is read.
    In,
    /// A register that is written.
    Out,
    /// A register that is read and written.
    InOut,
    /// The first of several registers that are read. The next operand counts them.
    List,
    /// The first of an iteration's two registers, which are written.
    NewIteration,
    /// The first of an iteration's two registers, which are read and written.
    Iteration,
    /// A count, a depth or flags.
    Small,
    /// An index into [`Bytecode::constants`](crate::Bytecode::constants).
    Const,
    /// The offset of a feedback slot in its vector, in 64-bit words.
    Slot,
    /// An index into a context or into the switch tables.
    Index,
    /// A signed integer.
    Int,
    /// A signed distance from the end of the instruction. It is always the last operand.
    Jump,
}

/// How much room the operands of one instruction take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Width {
    /// Each operand has the size of its kind.
    Narrow,
    /// After the `Wide` prefix, each operand has four bytes.
    Wide,
}

impl OperandKind {
    /// The operand's size in bytes. Operands are little-endian and unaligned.
    #[inline(always)]
    pub const fn size(self, width: Width) -> usize {
        match (width, self) {
            (Width::Wide, _) | (_, Self::Int | Self::Jump) => 4,
            // Ordinary functions have more than 256 words of feedback.
            (_, Self::Slot | Self::Index) => 2,
            _ => 1,
        }
    }
}

/// What an instruction does with the accumulator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Accumulator {
    /// Neither reads nor changes it.
    Ignores,
    /// Reads it and leaves it as it is.
    Reads,
    /// Overwrites it.
    Writes,
    /// Reads it, then overwrites it.
    Updates,
}

/// A source of operands, positioned after an opcode.
pub trait OperandReader {
    /// Consumes one operand, and returns its bits extended with zeros.
    fn read(&mut self, kind: OperandKind) -> u32;
}

/// A Rust type that holds an operand.
pub trait Operand: Copy {
    fn from_bits(bits: u32) -> Self;
    fn to_bits(self) -> u32;
}

impl Operand for Reg {
    #[inline(always)]
    fn from_bits(bits: u32) -> Self {
        Reg(bits)
    }

    fn to_bits(self) -> u32 {
        self.0
    }
}

impl Operand for u32 {
    #[inline(always)]
    fn from_bits(bits: u32) -> Self {
        bits
    }

    fn to_bits(self) -> u32 {
        self
    }
}

impl Operand for i32 {
    #[inline(always)]
    fn from_bits(bits: u32) -> Self {
        bits.cast_signed()
    }

    fn to_bits(self) -> u32 {
        self.cast_unsigned()
    }
}

/// The Rust type of each [`OperandKind`], under the same name.
pub mod types {
    pub type In = super::Reg;
    pub type Out = super::Reg;
    pub type InOut = super::Reg;
    pub type List = super::Reg;
    pub type NewIteration = super::Reg;
    pub type Iteration = super::Reg;
    pub type Small = u32;
    pub type Const = u32;
    pub type Slot = u32;
    pub type Index = u32;
    pub type Int = i32;
    pub type Jump = i32;
}

/// The flags of `DefineKeyed` and `DefinePrivate`.
#[derive(Debug)]
pub enum Definition {}

impl Definition {
    /// The property is enumerable.
    pub const ENUMERABLE: u32 = 1;
    /// The value is a getter.
    pub const GETTER: u32 = 2;
    /// The value is a setter.
    pub const SETTER: u32 = 4;
    /// The value is a private method, which cannot be assigned to.
    pub const METHOD: u32 = 8;
}

/// The protocols that `GetIterator` can start.
#[derive(Debug)]
pub enum IterationMode {}

impl IterationMode {
    /// Only iteration instructions will read the registers, so an array needs no iterator object.
    pub const OPAQUE: u32 = 0;
    /// The registers hold the iterator and its `next` method.
    pub const SYNC: u32 = 1;
    /// The registers hold the asynchronous iterator and its `next` method.
    pub const ASYNC: u32 = 2;
}

/// How a generator is resumed. `Yield` writes it to a register as an integer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ResumeMode {
    /// By `next`.
    Next,
    /// By `throw`.
    Throw,
    /// By `return`.
    Return,
}

/// A result of `typeof`. `TestType` takes its index in [`TypeTest::ALL`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names are those of the language")]
pub enum TypeTest {
    Undefined,
    Object,
    Boolean,
    Number,
    String,
    Symbol,
    BigInt,
    Function,
}

impl TypeTest {
    /// Each type with its spelling, in the order of the discriminants.
    pub const ALL: [(TypeTest, &'static str); 8] = [
        (Self::Undefined, "undefined"),
        (Self::Object, "object"),
        (Self::Boolean, "boolean"),
        (Self::Number, "number"),
        (Self::String, "string"),
        (Self::Symbol, "symbol"),
        (Self::BigInt, "bigint"),
        (Self::Function, "function"),
    ];
}
