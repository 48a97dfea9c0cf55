//! Feedback: what each site of a function has seen, laid out for compiled code to use.

mod cache;
mod miss;
mod stub_cache;

use std::cell::{Cell, OnceCell, RefCell};

use surmise_js_bytecode::{Bytecode, SlotKind};

pub use cache::{Action, CacheEntry, CacheState, Polymorphic, PropertyCache};
pub use miss::{
    entry_for_load, entry_for_store, inherited_load, load_entry, store_entry, string_entry,
};
pub use stub_cache::{StubCache, Stubs};

use crate::function::Code;
use crate::heap::{Field, Gc, Kind, NO_SHAPE, Variable, Visitor};
use crate::object::{ObjectCell, Shape};
use crate::raw::Raw;
use crate::tier::seen;
use crate::vm::Vm;

/// What arithmetic, a comparison or a test has [`seen`].
#[derive(Default)]
#[repr(C, align(8))]
pub struct Operands(pub Cell<u16>);

impl Operands {
    #[inline(always)]
    pub fn note(&self, bits: u16) {
        self.0.set(self.0.get() | bits);
    }

    /// Notes two numbers.
    #[inline(always)]
    pub fn note_numbers(&self, left: Raw, right: Raw) {
        let side = |value: Raw, bit| if value.is_int() { 0 } else { bit };
        self.note(seen::NUMBER | side(left, seen::LEFT_DOUBLE) | side(right, seen::RIGHT_DOUBLE));
    }

    #[inline(always)]
    pub fn note_result(&self, result: Raw) -> Raw {
        self.note(if result.is_number() && !result.is_int() { seen::DOUBLE_RESULT } else { 0 });
        result
    }

    #[inline(always)]
    pub fn record(&self, value: Raw) {
        self.note(value.seen_as());
    }
}

impl Raw {
    /// Its bits among those of [`seen`], on either side.
    #[inline(always)]
    fn seen_as(self) -> u16 {
        match self.as_cell().map(|cell| cell.kind()) {
            Some(Kind::Object) => seen::OBJECT,
            Some(Kind::String) => seen::STRING,
            Some(_) => seen::OTHER,
            None if self.is_int() => seen::NUMBER,
            None if self.is_number() => seen::NUMBER | seen::LEFT_DOUBLE | seen::RIGHT_DOUBLE,
            None if self.is_boolean() => seen::BOOLEAN,
            None => seen::NULLISH,
        }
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
    /// The code of the first callees. Code is old, so storing it needs no write barrier.
    targets: [Field<Code>; 3],
    counts: [Cell<u32>; 3],
    /// The id of the shape that `new` has created, or zero, or `NO_SHAPE` if that varies.
    pub instance: Cell<u32>,
    /// What the built-ins that the optimizer knows have [`seen`].
    pub operands: Cell<u16>,
    pub is_partial: Cell<bool>,
}

impl CallSite {
    #[inline(always)]
    pub fn record(&self, code: Gc<Code>) {
        if self.targets[0].word.get() == code.raw() {
            self.counts[0].set(self.counts[0].get().wrapping_add(1));
        } else {
            self.record_other(code);
        }
    }

    #[inline(never)]
    fn record_other(&self, code: Gc<Code>) {
        let is_free =
            |target: &Field<Code>| [code.raw(), Raw::UNDEFINED].contains(&target.word.get());
        let Some(index) = self.targets.iter().position(is_free) else {
            return self.is_partial.set(true);
        };
        self.targets[index].word.set(code.raw());
        self.counts[index].update(|count| count.wrapping_add(1));
    }

    /// Notes what a `new.target` creates, if that is known yet.
    #[inline]
    pub fn record_instance(&self, new_target: Gc<ObjectCell>) {
        if let Some(shape) = new_target.known_instance_shape() {
            self.instance.update(|id| if id == 0 || id == shape.id { shape.id } else { NO_SHAPE });
        }
    }

    /// Notes an argument of a built-in.
    #[inline(always)]
    pub fn record_argument(&self, value: Raw) {
        self.operands.update(|bits| bits | value.seen_as());
    }

    /// Notes the result of a built-in, unless that is an integer.
    #[inline(always)]
    pub fn record_result(&self, result: Raw) {
        self.operands
            .update(|bits| if result.is_int() { bits } else { bits | seen::DOUBLE_RESULT });
    }

    pub fn targets(&self) -> impl Iterator<Item = (Gc<Code>, u32)> {
        self.targets
            .iter()
            .zip(&self.counts)
            .filter_map(|(it, count)| Some((it.try_get()?, count.get())))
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
    pub has_run: Cell<bool>,
}

/// Tells when a loop is hot.
#[derive(Default)]
#[repr(C, align(8))]
pub struct LoopCounter {
    /// The iterations until it next reports to the tier.
    pub countdown: Cell<u16>,
    /// How often it has reported during one call of its function.
    pub ticks: Cell<u16>,
    /// The number of that call.
    pub call: Cell<u32>,
}

/// The shape of an object literal, once it has been created.
pub type LiteralShape = Field<Shape>;

/// A slot of any kind.
#[derive(Clone, Copy)]
pub enum Slot<'a> {
    Operands(&'a Operands),
    Named(&'a PropertyCache),
    Keyed(&'a Keyed),
    Global(&'a GlobalCache),
    Call(&'a CallSite),
    Loop,
    Literal(&'a LiteralShape),
}

/// The feedback vector of one function.
pub struct Feedback {
    words: Box<[Cell<u64>]>,
    /// The offset of each slot, once one has been looked for by that.
    offsets: OnceCell<Box<[u32]>>,
    /// The further entries of polymorphic caches, which point at them.
    #[expect(clippy::vec_box, reason = "the entries must not move")]
    overflow: RefCell<Vec<Box<Polymorphic>>>,
}

impl Feedback {
    pub fn new(vm: &Vm, bytecode: &Bytecode) -> Feedback {
        let size = bytecode.slots.iter().map(|kind| kind.words() as usize).sum();
        let feedback = Feedback {
            words: vec![Cell::new(0); size].into(),
            offsets: OnceCell::new(),
            overflow: RefCell::default(),
        };
        let names: Vec<Raw> = bytecode.names.iter().map(|name| vm.atom(name)).collect();
        for (offset, kind) in bytecode.slot_offsets() {
            let slot = &feedback.words[offset as usize..][..kind.words() as usize];
            let global = |name: u32, is_lenient| GlobalCache {
                variable: Field::new(vm.globals.missing),
                name: names[name as usize],
                is_lenient,
                has_run: Cell::new(false),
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

    /// The kind of the slot that starts at an offset, if one does.
    pub fn kind_at(&self, bytecode: &Bytecode, offset: u32) -> Option<SlotKind> {
        let offsets = self.offsets.get_or_init(|| bytecode.slot_offsets().map(|it| it.0).collect());
        Some(bytecode.slots[offsets.binary_search(&offset).ok()?])
    }

    /// The slot that the bytecode has at an offset.
    #[inline]
    pub fn slot(&self, offset: u32, kind: SlotKind) -> Slot<'_> {
        let slot = self.start().wrapping_add(offset as usize);
        // SAFETY: `new` has put a slot of the matching type at each offset.
        unsafe {
            match kind {
                SlotKind::Operands => Slot::Operands(&*slot.cast()),
                SlotKind::Loop => Slot::Loop,
                SlotKind::LoadKeyed | SlotKind::StoreKeyed { .. } => Slot::Keyed(&*slot.cast()),
                SlotKind::Call => Slot::Call(&*slot.cast()),
                SlotKind::Literal => Slot::Literal(&*slot.cast()),
                SlotKind::LoadGlobal { .. } | SlotKind::StoreGlobal { .. } => {
                    Slot::Global(&*slot.cast())
                }
                SlotKind::LoadNamed { .. }
                | SlotKind::StoreNamed { .. }
                | SlotKind::DefineNamed { .. }
                | SlotKind::Private => Slot::Named(&*slot.cast()),
            }
        }
    }

    pub fn trace(&self, bytecode: &Bytecode, visitor: &mut impl Visitor) {
        for (offset, kind) in bytecode.slot_offsets() {
            match self.slot(offset, kind) {
                Slot::Operands(_) | Slot::Loop | Slot::Keyed(_) => {}
                Slot::Call(site) => {
                    site.targets.iter().for_each(|target| visitor.visit(&target.word));
                    visitor.visit_shape(site.instance.get());
                }
                Slot::Literal(shape) => visitor.visit(&shape.word),
                Slot::Global(cache) => {
                    visitor.visit(&cache.variable.word);
                    visitor.visit_old(cache.name);
                }
                Slot::Named(cache) => cache.trace(visitor),
            }
        }
    }
}

fn place<T>(words: &[Cell<u64>], slot: T) {
    assert_eq!(size_of::<T>(), size_of_val(words));
    // SAFETY: the words are as large and as aligned as the slot, and may be written through.
    unsafe { words.as_ptr().cast::<T>().cast_mut().write(slot) };
}
