//! Indexed properties.
//!
//! They are *dense* while all are plain data properties without large gaps: then they lie in the
//! object's elements, whose length is also that of an array. Otherwise they are *sparse*, and are
//! keys of the object's own shape.

use std::cell::Cell;

use super::shape::{Shape, flag};
use super::{Attributes, Class, ObjectCell};
use crate::heap::{Gc, Header, Heap, Kind, Store};
use crate::raw::Raw;
use crate::vm::Vm;

/// The most elements that an array can hold. A longer one must be sparse.
pub const MAX_ARRAY_ELEMENTS: u32 = 1 << 26;
/// The most holes that one assignment may create.
const MAX_GAP: u32 = 1 << 12;

/// What elements hold, as bits of their store's variant. With none, all are 32-bit integers.
pub mod kind {
    /// Some may be holes.
    pub const HOLEY: u8 = 1;
    /// All are numbers, boxed as doubles.
    pub const DOUBLE: u8 = 2;
    /// They are any values.
    pub const GENERIC: u8 = 4;
}

/// The internal slot that holds the length of a sparse array.
pub const SPARSE_LENGTH: u32 = 0;

impl Store {
    pub fn new_old_and_empty(heap: &Heap) -> Gc<Store> {
        heap.allocate_old(
            Store { header: Header::new(Kind::Store, 0, 0, 0), length: Cell::new(0), capacity: 0 },
            0,
        )
    }
}

impl Shape {
    pub fn has_sparse_indices(&self) -> bool {
        self.has(flag::SPARSE) && self.properties().iter().any(|property| property.key.is_int())
    }
}

impl Gc<Store> {
    #[inline(always)]
    pub fn element_kind(self) -> u8 {
        self.header.variant.get()
    }

    /// Writes an element below the length, and generalizes the kind if the value needs it.
    #[inline(always)]
    pub fn set_element(self, vm: &Vm, index: u32, value: Raw) {
        let slot = self.known_slot(index);
        if self.element_kind() >= kind::GENERIC {
            vm.heap.write(self.header(), slot, value);
        } else if self.element_kind() < kind::DOUBLE && value.is_int() {
            slot.set(value);
        } else {
            self.set_non_integer(vm, slot, value);
        }
    }

    fn set_non_integer(self, vm: &Vm, slot: &Cell<Raw>, value: Raw) {
        match value.as_number() {
            Some(number) if self.element_kind() & kind::DOUBLE != 0 => {
                slot.set(Raw::double(number))
            }
            Some(number) if Raw::number(number).is_int() => slot.set(Raw::number(number)),
            Some(number) => {
                self.become_double();
                slot.set(Raw::double(number));
            }
            None => {
                self.header.variant.set(self.element_kind() & kind::HOLEY | kind::GENERIC);
                vm.heap.write(self.header(), slot, value);
            }
        }
    }

    fn become_double(self) {
        for slot in self.values() {
            slot.get().as_int().inspect(|&int| slot.set(Raw::double(int.into())));
        }
        self.header.variant.set(self.element_kind() | kind::DOUBLE);
    }

    pub fn allow_holes(self) {
        self.header.variant.set(self.element_kind() | kind::HOLEY);
    }

    /// Gives a new store the narrowest kind for the values that it was filled with.
    #[inline]
    pub fn classify(self) {
        let mut found = 0;
        for value in self.values().iter().map(Cell::get).filter(|value| !value.is_int()) {
            found |= match value {
                Raw::HOLE => kind::HOLEY,
                _ if value.is_number() => kind::DOUBLE,
                _ => kind::GENERIC,
            };
        }
        self.header.variant.set(found & !kind::DOUBLE);
        if found & !kind::HOLEY == kind::DOUBLE {
            self.become_double();
        }
    }

    /// Appends within the capacity.
    #[inline(always)]
    pub fn push_element(self, vm: &Vm, value: Raw) {
        let index = self.len();
        self.resize(index + 1, Raw::HOLE);
        self.set_element(vm, index, value);
    }
}

impl Gc<ObjectCell> {
    /// The dense element at an index, unless that is a hole or out of bounds.
    #[inline(always)]
    pub fn element(self, index: u32) -> Option<Raw> {
        self.elements
            .get()
            .values()
            .get(index as usize)
            .map(Cell::get)
            .filter(|&value| value != Raw::HOLE)
    }

    #[inline]
    pub fn set_elements(self, vm: &Vm, store: Gc<Store>) {
        vm.heap.write(self.header(), &self.elements.word, store.raw());
    }

    /// Whether this array keeps its length in its elements.
    #[inline(always)]
    pub fn is_dense_array(self) -> bool {
        self.class() == Class::Array && self.inline(SPARSE_LENGTH).get() == Raw::UNDEFINED
    }

    #[inline]
    pub fn array_length(self) -> u32 {
        self.inline(SPARSE_LENGTH)
            .get()
            .as_number()
            .map_or(self.elements.get().len(), |length| length as u32)
    }

    /// The elements, with room for `length` of them. That must not be zero or beyond the limit.
    #[inline]
    pub fn reserve(self, vm: &Vm, length: u32) -> Gc<Store> {
        let old = self.elements.get();
        if length <= old.capacity {
            return old;
        }
        let capacity = length.max(old.capacity * 2).clamp(4, MAX_ARRAY_ELEMENTS);
        let store = Store::copy_of(&vm.heap, old.values(), capacity);
        store.header.variant.set(old.element_kind());
        self.set_elements(vm, store);
        store
    }

    /// Adds a plain element that is absent, and says whether it could stay dense.
    pub fn add_dense(self, vm: &Vm, index: u32, value: Raw) -> bool {
        let length = self.elements.get().len();
        if index >= MAX_ARRAY_ELEMENTS
            || index > length + MAX_GAP
            || self.shape(vm).has(flag::SPARSE)
        {
            return false;
        }
        let store = self.reserve(vm, index + 1);
        if index > length {
            store.allow_holes();
        }
        store.resize(length.max(index + 1), Raw::HOLE);
        store.set_element(vm, index, value);
        true
    }

    /// Adds an element that is absent, with any attributes.
    pub fn add_element(self, vm: &Vm, index: u32, attributes: Attributes, value: Raw) {
        if attributes == Attributes::PLAIN && self.add_dense(vm, index, value) {
            return;
        }
        self.make_sparse(vm);
        if self.shape(vm).has(flag::PROTOTYPE) {
            vm.plain_indexed_prototypes.0.fire(vm);
        }
        self.add_property(vm, Raw::index_key(index), attributes, value);
        if self.class() == Class::Array && index >= self.array_length() {
            self.inline(SPARSE_LENGTH).set(Raw::unsigned(index + 1));
        }
    }

    /// Moves the elements into the shape, for good.
    pub fn make_sparse(self, vm: &Vm) {
        if self.shape(vm).has(flag::SPARSE) {
            return;
        }
        let (shape, elements) = (self.reshape(vm), self.elements.get());
        shape.mark(flag::SPARSE);
        if self.class() == Class::Array {
            self.inline(SPARSE_LENGTH).set(Raw::unsigned(elements.len()));
        }
        if shape.has(flag::PROTOTYPE) && elements.len() != 0 {
            vm.plain_indexed_prototypes.0.fire(vm);
        }
        self.set_elements(vm, vm.empty_store.0);
        for (index, value) in (0..).zip(elements.values().iter().map(Cell::get)) {
            if let Some(value) = self
                .aliased_argument(index)
                .map(|(context, slot)| context.get(slot))
                .or((value != Raw::HOLE).then_some(value))
            {
                self.add_property(vm, Raw::index_key(index), Attributes::PLAIN, value);
            }
        }
    }

    /// Sets the length of an array. Says whether no element that cannot be deleted was in the way.
    pub fn set_array_length(self, vm: &Vm, length: u32) -> bool {
        let old = self.array_length();
        if self.is_dense_array() && length <= old {
            self.elements.get().resize(length, Raw::HOLE);
            return true;
        }
        // Holes take memory, so a huge array that is still empty starts sparse.
        if self.is_dense_array() && length <= MAX_ARRAY_ELEMENTS / 2 {
            let store = self.reserve(vm, length);
            store.allow_holes();
            store.resize(length, Raw::HOLE);
            return true;
        }
        self.make_sparse(vm);
        let blocked = self.truncate_sparse(vm, length, old);
        self.inline(SPARSE_LENGTH).set(Raw::unsigned(blocked.map_or(length, |index| index + 1)));
        blocked.is_none()
    }

    /// Deletes indices from `end` down to `start`, and stops at one that is not configurable.
    fn truncate_sparse(self, vm: &Vm, start: u32, end: u32) -> Option<u32> {
        let shape = self.shape(vm);
        let mut doomed: Vec<u32> = if end.saturating_sub(start) <= shape.count.get() {
            (start..end).collect()
        } else {
            shape
                .properties()
                .iter()
                .filter_map(|it| it.key.key_index())
                .filter(|&index| index >= start)
                .collect()
        };
        doomed.sort_unstable();
        for index in doomed.into_iter().rev() {
            match self.shape(vm).find(Raw::index_key(index)) {
                Some((position, attributes)) if attributes.has(Attributes::CONFIGURABLE) => {
                    self.remove_property(vm, position)
                }
                Some(_) => return Some(index),
                None => {}
            }
        }
        None
    }

    /// Whether no prototype has any index, so that a hole reads as undefined.
    pub fn inherits_no_index(self, vm: &Vm) -> bool {
        let mut prototypes =
            std::iter::successors(self.shape(vm).prototype(), |it| it.shape(vm).prototype());
        vm.plain_indexed_prototypes.0.holds.get()
            && prototypes.all(|it| it.elements.get().len() == 0)
    }
}
