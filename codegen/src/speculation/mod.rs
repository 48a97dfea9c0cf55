//! The tables that say where a VM's values are, at calls and at exits.
//!
//! Most are never read, so they are kept as packed words and decoded on demand.

mod words;

use rkyv::{Archive, Deserialize, Serialize};
use smallvec::SmallVec;
use surmise_ir::{Checkpoint, InlinedCall, Origin, Reason, Symbol, Type};

pub(crate) use words::Writer;

use crate::Reg;
use words::Reader;

/// A value's type, and where a runtime finds it.
pub type Located = (Type, ValueLocation);

/// A place among the words of a [`Speculation`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct Record(u32);

/// What a runtime needs to collect, deoptimize and invalidate one function.
#[derive(Clone, Debug, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct Speculation {
    /// The stubs that leave the code, in the order of their offsets.
    pub exits: Box<[ExitSite]>,
    /// The calls that the inlining ids from one up stand for.
    pub inlined: Box<[InlinedCall]>,
    /// The assumptions that the code depends on.
    pub assumptions: Box<[Symbol]>,
    pub(crate) held_symbols: Box<[Symbol]>,
    pub(crate) returns: Record,
    pub(crate) words: Box<[u32]>,
}

impl Speculation {
    /// The symbols whose addresses the tables refer to: those in states, and the inlined callees.
    pub fn symbols(&self) -> impl Iterator<Item = Symbol> {
        self.held_symbols.iter().copied().chain(self.inlined.iter().map(|call| call.callee))
    }

    /// The exit whose stub has called the runtime, given the offset that it would return to.
    pub fn exit_before(&self, offset: u32) -> Option<&ExitSite> {
        self.exits[..self.exits.partition_point(|exit| exit.offset < offset)].last()
    }

    /// Where the function leaves its results.
    pub fn returns(&self) -> impl Iterator<Item = Located> {
        self.reader(self.returns).list()
    }

    /// Decodes the record of a [`CallSite`](crate::CallSite).
    pub fn safepoint(&self, record: Record) -> Safepoint<'_> {
        let mut reader = self.reader(record);
        let origin = Origin { position: reader.word(), inlining: reader.word() as u16 };
        let exit = reader.word().checked_sub(1).map(|index| &self.exits[index as usize]);
        Safepoint { origin, exit, roots: reader }
    }

    /// Decodes the state of `exit`.
    pub fn state(&self, exit: &ExitSite) -> ExitState {
        self.reader(exit.state).state()
    }

    fn reader(&self, Record(start): Record) -> Reader<'_> {
        Reader(self.words[start as usize..].iter())
    }
}

/// A frame during a call. Registers in it are ones that the callee preserves.
#[derive(Clone, Debug)]
pub struct Safepoint<'a> {
    /// Where the call comes from.
    pub origin: Origin,
    /// Where the call has to return instead once the code is invalid, if it has a state.
    pub exit: Option<&'a ExitSite>,
    roots: Reader<'a>,
}

impl<'a> Safepoint<'a> {
    /// The stack map: every copy of a `ref` or `tagged` value that may still be read.
    pub fn roots(&self) -> impl Iterator<Item = Located> + use<'a> {
        self.roots.clone().list()
    }
}

/// A stub of a few bytes that calls the runtime to deoptimize.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct ExitSite {
    /// Where it starts.
    pub offset: u32,
    /// Why control would get there.
    pub reason: Reason,
    /// The place among [`Metadata::calls`](crate::Metadata::calls) of the call that may be
    /// redirected to it.
    pub call: Option<u32>,
    pub(crate) state: Record,
}

/// All that a deoptimization rebuilds.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ExitState {
    /// The number and size of each object that was never allocated.
    pub objects: Vec<(u32, u32)>,
    /// What those objects hold.
    pub fields: Vec<VirtualField>,
    /// The VM's frames, outermost first.
    pub frames: SmallVec<[FrameState; 2]>,
    /// After a call, its results.
    pub results: SmallVec<[Located; 1]>,
}

/// A field of an object that was never allocated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VirtualField {
    /// The object's number.
    pub object: u32,
    /// The field's offset.
    pub offset: u32,
    /// What it holds.
    pub value: Located,
}

/// Where the values of one of the VM's frames are.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FrameState {
    /// The point in the VM's program.
    pub checkpoint: Checkpoint,
    /// The inlined call that the frame belongs to.
    pub inlining: u16,
    /// Its locals, operands and contexts; `None` for those that are dead.
    pub values: Vec<Option<Located>>,
}

/// Where a runtime finds a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ValueLocation {
    /// In one place.
    Whole(Part),
    /// Its lower 32 bits are in the first place, and its upper 32 bits in the second.
    Pair(Part, Part),
    /// It is the box, yet to be made, of a value of this type.
    Boxed(Type, Part),
}

/// Where a runtime finds a value, or half of one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Part {
    /// In a register.
    Reg(Reg),
    /// This many bytes above the stack pointer.
    Stack(u32),
    /// It is these bits.
    Constant(u64),
    /// It is what the cell of this symbol holds.
    Symbol(Symbol),
    /// It is the object with this number, which is yet to be made.
    Virtual(u32),
}
