//! What compiling gives: position-independent code, and the tables that a runtime needs.

use std::ops::Range;

use rkyv::{Archive, Deserialize, Serialize};
use surmise_ir::{Declarations, Symbol, TrapCode};

use crate::{Class, Record, Reg, RegSet, Routine, Speculation};

/// The machine code of one function. Offsets count from its first byte.
#[derive(Clone, Debug, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct CompiledFunction {
    /// The symbol that it defines.
    pub symbol: Symbol,
    /// The code, which must start at a multiple of [`Self::ALIGNMENT`].
    pub code: Box<[u8]>,
    /// The parts of `code` that are tables and literals, in order.
    pub data: Box<[Range<u32>]>,
    /// What the linker must fill in, in order.
    pub relocations: Box<[Relocation]>,
    /// What is needed while it runs.
    pub metadata: Metadata,
}

impl CompiledFunction {
    /// Where functions start, in bytes.
    pub const ALIGNMENT: usize = 16;

    /// The symbols that its code and tables refer to, with repeats.
    pub fn references(&self) -> impl Iterator<Item = Symbol> {
        let in_tables = self.metadata.speculation.iter().flat_map(|tables| tables.symbols());
        let in_code = self.relocations.iter().filter_map(|relocation| match relocation.target {
            Linked::Symbol(symbol) => Some(symbol),
            _ => None,
        });
        in_code.chain(in_tables)
    }
}

/// The tables that describe running code, each in the order of its offsets.
#[derive(Clone, Debug, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct Metadata {
    /// The frame.
    pub frame: FrameLayout,
    /// The instructions that may raise a signal on purpose.
    pub traps: Box<[TrapSite]>,
    /// The calls that have anything to record.
    pub calls: Box<[CallSite]>,
    /// What a collector and a deoptimizer need, if the function holds anything for them.
    pub speculation: Option<Box<Speculation>>,
}

impl Metadata {
    /// The trap of the instruction at `offset`.
    pub fn trap_at(&self, offset: u32) -> Option<&TrapSite> {
        find(&self.traps, offset, |site| site.offset)
    }

    /// The call that returns to `offset`, or that was redirected there.
    pub fn call_at(&self, offset: u32) -> Option<&CallSite> {
        find(&self.calls, offset, |site| site.offset).or_else(|| {
            let exit = find(&self.speculation.as_ref()?.exits, offset, |site| site.offset)?;
            self.calls.get(exit.call? as usize)
        })
    }
}

fn find<T>(sites: &[T], offset: u32, offset_of: impl Fn(&T) -> u32) -> Option<&T> {
    sites.binary_search_by_key(&offset, offset_of).ok().map(|index| &sites[index])
}

/// A frame, in bytes above the stack pointer of the function's body.
///
/// There is no frame pointer: these figures lead from one frame to the next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct FrameLayout {
    /// Where the stack pointer stands once the function has returned.
    pub size: u32,
    /// The registers that the prologue saves, a link register included.
    pub saved: RegSet,
    /// Where the first of them lies. The others follow in order: a word for an integer register,
    /// and eight bytes for a float register.
    pub saves: u32,
    /// The bytes of a word.
    pub word: u32,
    /// Where the return address lies, if the function makes a call.
    pub return_address: u32,
}

impl FrameLayout {
    /// Each saved register, and where it lies.
    pub fn saved_registers(&self) -> impl Iterator<Item = (Reg, u32)> + use<> {
        let (mut next, word) = (self.saves, self.word);
        self.saved.into_iter().map(move |reg| {
            let offset = next;
            next += Self::save_bytes(reg, word);
            (reg, offset)
        })
    }

    pub(crate) fn save_bytes(reg: Reg, word: u32) -> u32 {
        if reg.class() == Class::Int { word } else { 8 }
    }
}

/// An instruction that stops the program by raising a signal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct TrapSite {
    /// Where it starts.
    pub offset: u32,
    /// The source position.
    pub position: u32,
    /// The inlined call that holds the position.
    pub inlining: u16,
    /// What the signal means.
    pub code: TrapCode,
}

/// A call, as a stack walk finds it.
#[derive(Clone, Debug, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct CallSite {
    /// The return address.
    pub offset: u32,
    /// The bytes of arguments that the callee pops.
    pub popped: u32,
    /// Where an exception goes.
    pub handler: Option<u32>,
    /// Its [`Safepoint`](crate::Safepoint), if the function has references or states.
    pub safepoint: Option<Record>,
}

/// A reference to something whose address the linker knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct Relocation {
    /// Where the bytes to patch start.
    pub offset: u32,
    /// How they refer to the target.
    pub kind: RelocationKind,
    /// What they refer to.
    pub target: Linked,
}

/// How code refers to an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub enum RelocationKind {
    /// It calls the address, through a veneer if that is too far.
    Call,
    /// It jumps to the address, likewise.
    Jump,
    /// It loads the address from a cell.
    Address,
}

/// Something that has an address at run time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Archive, Serialize, Deserialize)]
pub enum Linked {
    /// One of the VM's symbols.
    Symbol(Symbol),
    /// The runtime's routine that takes an exception as a C argument and unwinds to a handler.
    Throw,
    /// The runtime's routine that an exit calls, with every register as the code left it.
    Exit,
    /// The runtime's routine that notes where compiled frames end, and calls a helper.
    Helper,
    /// A routine that stands in for an instruction.
    Routine(Routine),
}

impl Linked {
    /// Its name in objects and listings.
    pub fn name(self, declarations: &Declarations) -> &str {
        match self {
            Self::Symbol(symbol) => declarations.symbol_name(symbol),
            Self::Throw => "surmise_throw",
            Self::Exit => "surmise_exit",
            Self::Helper => "surmise_call_helper",
            Self::Routine(routine) => routine.name(),
        }
    }
}

/// One ELF relocation, relative to a [`Relocation`].
#[derive(Clone, Copy, Debug)]
pub struct ElfRelocation {
    /// Added to the offset.
    pub offset: u32,
    /// Its `r_type`.
    pub kind: u32,
    /// Its `r_addend`.
    pub addend: i64,
}

/// What a linker must know about a target.
pub trait Linkage: Sync {
    /// How far a call or jump is sure to reach, in bytes.
    fn reach(&self) -> usize;

    /// What is set in a pointer to code, beside its address: 1 for Thumb, else 0. Function
    /// pointers, return addresses and the cells of veneers have it; offsets in tables do not.
    fn entry_bit(&self) -> usize {
        0
    }

    /// Code that jumps to `address` and disturbs no argument. Its last eight bytes are the
    /// address, low word first, and serve as the cell for [`RelocationKind::Address`].
    fn veneer(&self, address: u64) -> [u8; 16];

    /// Makes the reference that starts `code`, and will run at `from`, refer to `to`.
    /// Either address may have the [entry bit](Self::entry_bit).
    fn patch(&self, kind: RelocationKind, code: &mut [u8], from: u64, to: u64);

    /// What asks the same of a system linker.
    fn elf_relocations(&self, kind: RelocationKind) -> &'static [ElfRelocation];
}
