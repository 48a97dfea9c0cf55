//! Feedback: what each site of a function has seen, laid out for compiled code to use.

mod cache;
mod miss;
mod stub_cache;

use std::cell::{Cell, RefCell};

use surmise_js_bytecode::{Bytecode, SlotKind};

pub use cache::{Action, CacheEntry, CacheState, Polymorphic, PropertyCache};
pub use miss::{entry_for_load, entry_for_store};
pub use stub_cache::{StubCache, Stubs};

use crate::function::Code;
use crate::handle::{Unpacked, Value};
use crate::heap::{Field, Gc, Variable, Visitor};
use crate::object::Shape;
use crate::raw::Raw;
use crate::vm::Vm;

/// The types that arithmetic or a comparison has met. If none, it has not run.
#[derive(Default)]
#[repr(C, align(8))]
pub struct Operands {
    /// Integers, with an integer result.
    pub int: Cell<bool>,
    /// Any numbers, or integers whose result was not one.
    pub double: Cell<bool>,
    pub string: Cell<bool>,
    pub bigint: Cell<bool>,
    /// Booleans, null or undefined.
    pub oddball: Cell<bool>,
    /// Objects or symbols.
    pub reference: Cell<bool>,
}

impl Operands {
    pub fn record(&self, value: Value<'_>) {
        let flag = match value.unpack() {
            Unpacked::Number(_) if value.as_int().is_some() => &self.int,
            Unpacked::Number(_) => &self.double,
            Unpacked::String(_) => &self.string,
            Unpacked::BigInt(_) => &self.bigint,
            Unpacked::Undefined | Unpacked::Null | Unpacked::Boolean(_) => &self.oddball,
            Unpacked::Object(_) | Unpacked::Symbol(_) => &self.reference,
        };
        flag.set(true);
    }
}

/// The receivers and keys that a keyed access or an iteration has met.
#[derive(Default)]
#[repr(C, align(8))]
pub struct Keyed {
    /// Bit `n` is set for dense elements of kind `n`.
    pub element_kinds: Cell<u8>,
    /// An index of a string.
    pub string: Cell<bool>,
    /// Bit `n` is set for typed arrays of element type `n`.
    pub element_types: Cell<u16>,
    /// An index that was a hole, past the end or negative.
    pub out_of_bounds: Cell<bool>,
    /// A string or a symbol as the key.
    pub named: Cell<bool>,
    /// Anything else.
    pub generic: Cell<bool>,
    pub is_strict: bool,
}

impl Keyed {
    #[inline(always)]
    pub fn record_kind(&self, kind: u8) {
        self.element_kinds.set(self.element_kinds.get() | 1u8.wrapping_shl(kind.into()));
    }

    #[inline(always)]
    pub fn record_type(&self, element_type: crate::object::ElementType) {
        self.element_types.set(self.element_types.get() | 1 << element_type as u8);
    }
}

/// The targets of a call.
#[derive(Default)]
#[repr(C)]
pub struct CallSite {
    /// The code of the first callee.
    pub target: Field<Code>,
    /// All calls, and those of them that went to other code, modulo 2³².
    pub calls: Cell<u32>,
    pub other_calls: Cell<u32>,
}

impl CallSite {
    #[inline(always)]
    pub fn record(&self, code: Gc<Code>) {
        self.calls.set(self.calls.get().wrapping_add(1));
        match self.target.word.get() {
            target if target == code.raw() => {}
            // Code is old, so this needs no write barrier.
            Raw::UNDEFINED => self.target.word.set(code.raw()),
            _ => self.other_calls.set(self.other_calls.get().wrapping_add(1)),
        }
    }
}

/// The cache of a global variable.
#[repr(C)]
pub struct GlobalCache {
    /// The variable, or one that holds the hole.
    pub variable: Field<Variable>,
    pub name: Raw,
    /// For a load, whether a missing variable is undefined. For a store, whether it is created.
    pub is_lenient: bool,
}

/// How often a loop has repeated, modulo 2³².
#[derive(Default)]
#[repr(C, align(8))]
pub struct LoopCounter(pub Cell<u32>);

/// The shape of an object literal, once it has been created.
pub type LiteralShape = Field<Shape>;

/// The feedback vector of one function.
pub struct Feedback {
    words: Box<[Cell<u64>]>,
    /// The further entries of polymorphic caches, which point at them.
    #[expect(clippy::vec_box, reason = "the entries must not move")]
    overflow: RefCell<Vec<Box<Polymorphic>>>,
}

impl Feedback {
    pub fn new(vm: &Vm, bytecode: &Bytecode) -> Feedback {
        let size = bytecode.slots.iter().map(|kind| kind.words() as usize).sum();
        let feedback =
            Feedback { words: vec![Cell::new(0); size].into(), overflow: RefCell::default() };
        let names: Vec<Raw> = bytecode.names.iter().map(|name| vm.atom(name)).collect();
        for (offset, kind) in bytecode.slot_offsets() {
            let slot = &feedback.words[offset as usize..][..kind.words() as usize];
            let global = |name: u32, is_lenient| GlobalCache {
                variable: Field::new(vm.globals.missing),
                name: names[name as usize],
                is_lenient,
            };
            match kind {
                SlotKind::Operands => place(slot, Operands::default()),
                SlotKind::LoadNamed { name } | SlotKind::DefineNamed { name } => {
                    place(slot, PropertyCache::new(names[name as usize], true))
                }
                SlotKind::StoreNamed { name, strict } => {
                    place(slot, PropertyCache::new(names[name as usize], strict))
                }
                SlotKind::Private => place(slot, PropertyCache::new(Raw::UNDEFINED, true)),
                SlotKind::LoadKeyed => place(slot, Keyed::default()),
                SlotKind::StoreKeyed { strict } => {
                    place(slot, Keyed { is_strict: strict, ..Keyed::default() })
                }
                SlotKind::LoadGlobal { name, may_be_missing } => {
                    place(slot, global(name, may_be_missing))
                }
                SlotKind::StoreGlobal { name, strict } => place(slot, global(name, !strict)),
                SlotKind::Call => place(slot, CallSite::default()),
                SlotKind::Loop => place(slot, LoopCounter::default()),
                SlotKind::Literal => place(slot, LiteralShape::default()),
            }
        }
        feedback
    }

    pub fn start(&self) -> *const u64 {
        self.words.as_ptr().cast()
    }

    pub fn add_overflow(&self) -> *const Polymorphic {
        &raw const **self.overflow.borrow_mut().push_mut(Box::default())
    }

    pub fn trace(&self, bytecode: &Bytecode, visitor: &mut impl Visitor) {
        for (offset, kind) in bytecode.slot_offsets() {
            let slot = self.start().wrapping_add(offset as usize);
            // SAFETY: `new` has put a slot of the matching type at each offset.
            unsafe {
                match kind {
                    SlotKind::Operands
                    | SlotKind::Loop
                    | SlotKind::LoadKeyed
                    | SlotKind::StoreKeyed { .. } => {}
                    SlotKind::Call => visitor.visit(&(*slot.cast::<CallSite>()).target.word),
                    SlotKind::Literal => visitor.visit(&(*slot.cast::<LiteralShape>()).word),
                    SlotKind::LoadGlobal { .. } | SlotKind::StoreGlobal { .. } => {
                        let cache = &*slot.cast::<GlobalCache>();
                        visitor.visit(&cache.variable.word);
                        visitor.visit_old(cache.name);
                    }
                    SlotKind::LoadNamed { .. }
                    | SlotKind::StoreNamed { .. }
                    | SlotKind::DefineNamed { .. }
                    | SlotKind::Private => {
                        (*slot.cast::<PropertyCache>()).trace(visitor);
                    }
                }
            }
        }
    }
}

fn place<T>(words: &[Cell<u64>], slot: T) {
    assert_eq!(size_of::<T>(), size_of_val(words));
    // SAFETY: the words are as large and as aligned as the slot, and may be written through.
    unsafe { words.as_ptr().cast::<T>().cast_mut().write(slot) };
}
