//! The bytecode of one function, with its tables.

use std::ops::Range;

use rkyv::{Archive, Deserialize, Serialize};

use crate::function::FunctionId;
use crate::instruction::{Instruction, Opcode};
use crate::operand::{OperandKind, OperandReader, Width};
use crate::scope::EvalSite;
use crate::text::Text;

/// The code of one function. Only a [`Unit`](crate::Unit) makes it, and it is well formed: operands
/// are in range, slots have the kind that their instruction needs, and no path runs off the end.
#[derive(Clone, Debug, Default, PartialEq, Archive, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Bytecode {
    /// The instructions.
    pub code: Vec<u8>,
    /// The number of parameters, without `this` and a rest parameter.
    pub parameter_count: u32,
    /// The number of registers, with `this` and the parameters.
    pub register_count: u32,
    /// Whether arguments beyond the parameters must be kept for `arguments` or a rest parameter.
    pub reads_arguments: bool,
    /// The constant pool.
    pub constants: Vec<Constant>,
    /// The feedback slots, in the order in which they lie in the vector.
    pub slots: Vec<SlotKind>,
    /// The property and variable names of the slots.
    pub names: Vec<Text>,
    /// The exception handlers. An inner one comes before those that enclose it.
    pub handlers: Vec<Handler>,
    /// The tables of `Switch` instructions.
    pub switch_tables: Vec<SwitchTable>,
    /// Pairs of a code offset and the source position of the code from there on, in order.
    pub positions: Vec<(u32, u32)>,
}

/// An entry of the constant pool.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Archive, Serialize, Deserialize)]
pub enum Constant {
    /// A number, as the bits of a double.
    Number(u64),
    /// A string.
    String(Text),
    /// A big integer, in decimal.
    BigInt(String),
    /// An inner function, and the name that it gets here.
    Function(FunctionId, Text),
    /// A regular expression's pattern and flags.
    RegExp(Text, Text),
    /// The source position and the pieces of a tagged template.
    Template(u32, Vec<TemplatePiece>),
    /// The keys of an object literal. None is an array index.
    Keys(Vec<Text>),
    /// For each parameter, the context slot that `arguments` aliases.
    ParameterSlots(Vec<Option<u32>>),
    /// What a script adds to the global scope.
    Globals(Box<GlobalDeclarations>),
    /// The surroundings of a call that may be a direct `eval`.
    EvalSite(EvalSite),
}

/// The text between two substitutions of a tagged template.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Archive, Serialize, Deserialize)]
pub struct TemplatePiece {
    /// With escapes replaced, unless one is invalid.
    pub cooked: Option<Text>,
    /// As written.
    pub raw: Text,
}

/// The global bindings that a script or sloppy `eval` code declares.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Archive, Serialize, Deserialize)]
pub struct GlobalDeclarations {
    /// The function declarations.
    pub functions: Vec<Text>,
    /// The `var` declarations.
    pub variables: Vec<Text>,
    /// Functions in blocks, which become variables only if nothing is in the way.
    pub block_functions: Vec<Text>,
    /// The lexical declarations, each with whether it is constant.
    pub lexicals: Vec<(Text, bool)>,
    /// Whether `delete` can remove the variables.
    pub deletable: bool,
}

/// The type of a feedback slot. A `name` is an index into [`Bytecode::names`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Archive, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the fields are described above")]
pub enum SlotKind {
    /// The types of the operands of arithmetic, a comparison or a test.
    Operands,
    /// An inline cache for loading a named property.
    LoadNamed { name: u32 },
    /// An inline cache for assigning to a named property.
    StoreNamed { name: u32, strict: bool },
    /// An inline cache for defining a named property.
    DefineNamed { name: u32 },
    /// An inline cache for a private member.
    Private,
    /// The receivers and keys of a keyed load or an iteration.
    LoadKeyed,
    /// The receivers and keys of a keyed store.
    StoreKeyed { strict: bool },
    /// The cell of a global variable that is loaded. Under `typeof` it may be missing.
    LoadGlobal { name: u32, may_be_missing: bool },
    /// The cell of a global variable that is assigned.
    StoreGlobal { name: u32, strict: bool },
    /// The targets of a call, with their counts.
    Call,
    /// The iterations of a loop.
    Loop,
    /// The shape of an object literal.
    Literal,
}

impl SlotKind {
    /// The size of the slot, in 64-bit words.
    pub const fn words(self) -> u32 {
        match self {
            Self::Operands | Self::Loop | Self::Literal => 1,
            Self::LoadKeyed | Self::StoreKeyed { .. } => 1,
            Self::Call => 6,
            Self::LoadGlobal { .. } | Self::StoreGlobal { .. } => 3,
            Self::LoadNamed { .. } | Self::StoreNamed { .. } => 7,
            Self::DefineNamed { .. } | Self::Private => 7,
        }
    }
}

/// Where the exceptions of a range of code go. The handler starts with the exception in `acc`.
#[derive(Clone, Debug, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct Handler {
    /// The offsets that it covers.
    pub range: Range<u32>,
    /// Its offset.
    pub target: u32,
    /// How many of the contexts that the function has pushed remain.
    pub context_depth: u32,
}

/// The targets of a `switch` over consecutive integers, as code offsets.
#[derive(Clone, Debug, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct SwitchTable {
    /// The value that selects the first target.
    pub first: i32,
    /// The target for each value from `first` on.
    pub targets: Vec<u32>,
    /// The target for all other values.
    pub default: u32,
}

struct SliceReader<'a> {
    rest: &'a [u8],
    width: Width,
}

impl SliceReader<'_> {
    fn opcode(&mut self) -> Option<Opcode> {
        Some(Opcode::ALL[usize::from(*self.rest.split_off_first()?)])
    }
}

impl OperandReader for SliceReader<'_> {
    fn read(&mut self, kind: OperandKind) -> u32 {
        let (bytes, rest) = self.rest.split_at(kind.size(self.width));
        self.rest = rest;
        bytes.iter().rfold(0, |bits, &byte| bits << 8 | u32::from(byte))
    }
}

impl Bytecode {
    /// Each instruction with the offsets that it occupies, its `Wide` prefix included.
    pub fn instructions(&self) -> impl Iterator<Item = (Range<u32>, Instruction)> {
        self.instructions_from(0)
    }

    /// The same, from the instruction that starts at an offset on.
    pub fn instructions_from(
        &self,
        offset: u32,
    ) -> impl Iterator<Item = (Range<u32>, Instruction)> {
        let mut reader = SliceReader { rest: &self.code[offset as usize..], width: Width::Narrow };
        let offset = |reader: &SliceReader| (self.code.len() - reader.rest.len()) as u32;
        std::iter::from_fn(move || {
            let start = offset(&reader);
            let opcode;
            (opcode, reader.width) = match reader.opcode()? {
                Opcode::Wide => (reader.opcode()?, Width::Wide),
                opcode => (opcode, Width::Narrow),
            };
            let instruction = Instruction::decode(opcode, &mut reader);
            Some((start..offset(&reader), instruction))
        })
    }

    /// Each feedback slot with its offset in the vector.
    pub fn slot_offsets(&self) -> impl Iterator<Item = (u32, SlotKind)> {
        self.slots.iter().scan(0, |next, &kind| {
            let offset = *next;
            *next += kind.words();
            Some((offset, kind))
        })
    }

    /// The innermost handler that covers an offset.
    pub fn handler_at(&self, offset: u32) -> Option<&Handler> {
        self.handlers.iter().find(|handler| handler.range.contains(&offset))
    }

    /// The source position of the instruction that covers an offset.
    pub fn position_at(&self, offset: u32) -> u32 {
        let after = self.positions.partition_point(|&(start, _)| start <= offset);
        self.positions[after.saturating_sub(1)].1
    }
}
