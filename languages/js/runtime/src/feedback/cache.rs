//! Inline caches for named properties.

use std::cell::Cell;

use crate::function::Code;
use crate::heap::{Gc, Visitor, Watch, Word};
use crate::object::{Location, ObjectCell};
use crate::raw::Raw;
use crate::string::StringCell;
use crate::vm::Vm;

/// What an access does for receivers of one shape.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
#[repr(u8)]
pub enum Action {
    /// Loads or stores an inline slot of the receiver.
    #[default]
    Inline,
    /// Loads or stores a slot of the receiver's overflow store.
    Overflow,
    /// The value is `target`: that of a prototype's property, or undefined for a missing one.
    Constant,
    /// Loads a slot of the prototype in `target`.
    Inherited,
    /// Calls the getter or setter in `target`.
    Accessor,
    /// Calls the getter of the pair in a slot of the receiver.
    OwnAccessor,
    ArrayLength,
    StringLength,
    /// Stores into a new slot, and changes the receiver's shape to `next_shape`.
    Add,
}

/// One case of an inline cache.
#[derive(Default)]
#[repr(C)]
pub struct CacheEntry {
    /// Zero, which no cell has, while the entry is empty.
    pub shape: Cell<u32>,
    /// How often it has matched, modulo 2³².
    pub hits: Cell<u32>,
    pub next_shape: Cell<u32>,
    pub index: Cell<u16>,
    pub is_inline: Cell<bool>,
    pub action: Cell<Action>,
    pub target: Cell<Raw>,
    /// The watch on the prototype chain, for the actions that depend on that.
    pub watch: Cell<Raw>,
}

impl CacheEntry {
    #[inline(always)]
    pub fn location(&self) -> Location {
        let index = self.index.get().into();
        if self.is_inline.get() { Location::Inline(index) } else { Location::Overflow(index) }
    }

    #[inline(always)]
    pub fn holds(&self) -> bool {
        self.watch.get().cast::<Watch>().holds.get()
    }

    /// The value that it gives for every receiver, if there is one.
    pub fn constant(&self) -> Option<Raw> {
        (self.action.get() == Action::Constant).then(|| self.target.get())
    }

    #[inline(always)]
    pub fn count_hit(&self) {
        self.hits.set(self.hits.get().wrapping_add(1));
    }

    /// The value for a receiver of this entry's shape, unless that needs a call or the entry is stale.
    #[inline(always)]
    pub fn load(&self, receiver: Raw) -> Option<Raw> {
        let (object, index, action) =
            (Gc::<ObjectCell>::from_raw(receiver), self.index.get().into(), self.action.get());
        if action == Action::Inline {
            return Some(object.read(Location::Inline(index)));
        } else if action == Action::Constant {
            return self.holds().then(|| self.target.get());
        }
        // Without this, the two common cases above would go through a jump table too.
        std::hint::black_box(());
        if action == Action::Overflow {
            Some(object.read(Location::Overflow(index)))
        } else if action == Action::ArrayLength {
            Some(Raw::int(object.elements.get().len().cast_signed()))
        } else if action == Action::StringLength {
            Some(Raw::int(receiver.cast::<StringCell>().length.cast_signed()))
        } else {
            (action == Action::Inherited && self.holds())
                .then(|| self.target.get().cast::<ObjectCell>().read(self.location()))
        }
    }

    /// Stores into a receiver of this entry's shape, unless that needs a call or the entry is stale.
    #[inline(always)]
    pub fn store(&self, vm: &Vm, receiver: Raw, value: Raw) -> bool {
        let (object, action) = (Gc::<ObjectCell>::from_raw(receiver), self.action.get());
        if action == Action::Inline || action == Action::Overflow {
            object.write(vm, self.location(), value);
        } else if action == Action::Add && self.holds() {
            object.write_new(vm, self.location(), value);
            object.header.shape.set(self.next_shape.get());
        } else {
            return false;
        }
        true
    }

    /// Takes over all but the count of another entry.
    pub fn assign(&self, other: &CacheEntry) {
        self.shape.set(other.shape.get());
        self.next_shape.set(other.next_shape.get());
        self.index.set(other.index.get());
        self.is_inline.set(other.is_inline.get());
        self.action.set(other.action.get());
        self.target.set(other.target.get());
        self.watch.set(other.watch.get());
    }

    pub fn trace(&self, visitor: &mut impl Visitor) {
        visitor.visit_shape(self.shape.get());
        visitor.visit_shape(self.next_shape.get());
        visitor.visit(&self.target);
        visitor.visit(&self.watch);
    }
}

/// How many shapes a site has seen.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub enum CacheState {
    Uninitialized,
    Monomorphic,
    Polymorphic,
    /// More than its entries hold, or an access that cannot be cached. The stub cache takes over.
    Megamorphic,
}

/// The entries after the first.
pub type Polymorphic = [CacheEntry; 3];

/// The inline cache of one site.
#[repr(C)]
pub struct PropertyCache {
    pub first: CacheEntry,
    /// Null until the site is polymorphic.
    pub others: Cell<Word<*const Polymorphic>>,
    /// The key. For a private member it is the name that the entries are for.
    pub name: Cell<Raw>,
    pub state: Cell<CacheState>,
    pub is_strict: bool,
}

impl PropertyCache {
    pub fn new(name: Raw, is_strict: bool) -> PropertyCache {
        let state = CacheState::Uninitialized.into();
        PropertyCache {
            first: CacheEntry::default(),
            others: Cell::default(),
            name: name.into(),
            state,
            is_strict,
        }
    }

    #[inline(always)]
    fn others(&self) -> &[CacheEntry] {
        // SAFETY: the feedback vector that holds this cache owns the entries.
        unsafe { self.others.get().0.as_ref() }.map_or(&[], |entries| entries)
    }

    pub fn entries(&self) -> impl Iterator<Item = &CacheEntry> {
        [&self.first].into_iter().chain(self.others())
    }

    /// The site's own entry for a shape.
    #[inline(always)]
    pub fn find(&self, shape: u32) -> Option<&CacheEntry> {
        let entry = if self.first.shape.get() == shape {
            &self.first
        } else {
            self.others().iter().find(|it| it.shape.get() == shape)?
        };
        entry.count_hit();
        Some(entry)
    }

    /// Records an entry in a site of `code`, and says whether there was room for it.
    pub fn update(&self, vm: &Vm, code: Gc<Code>, new: &CacheEntry) -> bool {
        let is_free = |entry: &&CacheEntry| entry.shape.get() == 0 || entry.shape == new.shape;
        if self.others().is_empty() && !is_free(&&self.first) {
            self.others.set(Word(code.function().linked().feedback.add_overflow()));
        }
        let entry = self.entries().find(is_free);
        self.state.set(match entry {
            _ if self.state.get() == CacheState::Megamorphic => CacheState::Megamorphic,
            None => CacheState::Megamorphic,
            Some(_) if self.others().is_empty() => CacheState::Monomorphic,
            Some(_) => CacheState::Polymorphic,
        });
        let Some(entry) = entry else { return false };
        entry.assign(new);
        entry.hits.set(entry.hits.get().max(1));
        vm.heap.write(code.header(), &entry.target, new.target.get());
        true
    }

    pub fn trace(&self, visitor: &mut impl Visitor) {
        visitor.visit(&self.name);
        self.entries().for_each(|entry| entry.trace(visitor));
    }
}
