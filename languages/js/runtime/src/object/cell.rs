//! Objects in the heap, and the changes to their named properties that no script can veto.

use std::cell::Cell;
use std::rc::Rc;

use rkyv::{Archive, Deserialize, Serialize};

use super::Class;
use super::property::{Attributes, Property};
use super::shape::{Pending, Shape, flag};
use crate::heap::{Field, Gc, Header, Kind, Store, Variable, Visitor};
use crate::key::Name;
use crate::raw::Raw;
use crate::registry::digest;
use crate::tier::Callee;
use crate::vm::Vm;

/// An object with more properties than this is taken to be a dictionary, unless the source names them.
const MAX_SHARED_PROPERTIES: u32 = 128;

/// An object. Its inline slots follow: first the internal ones, then those of properties.
#[repr(C)]
pub struct ObjectCell {
    pub header: Header,
    /// The store of the properties that do not fit inline. Without one, it may hold the hash.
    pub overflow: Field<Store>,
    pub elements: Field<Store>,
}

/// Where the slot of a property is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Archive, Serialize, Deserialize)]
pub enum Location {
    /// In the object.
    Inline(u32),
    /// In its overflow store.
    Overflow(u32),
}

impl Shape {
    #[inline(always)]
    pub fn location(&self, position: u32) -> Location {
        let slot = position + u32::from(self.internal_slots);
        slot.checked_sub(self.inline_slots.into())
            .map_or(Location::Inline(slot), Location::Overflow)
    }
}

impl ObjectCell {
    #[inline(always)]
    pub const fn size_for(inline_slots: u8) -> usize {
        size_of::<ObjectCell>() + inline_slots as usize * size_of::<Raw>()
    }

    /// An object whose inline slots are all undefined. They must hold all the shape's properties.
    #[inline(always)]
    pub fn new(vm: &Vm, shape: Gc<Shape>) -> Gc<ObjectCell> {
        ObjectCell::with_slots(vm, shape, |_| Raw::UNDEFINED)
    }

    #[inline(always)]
    pub fn with_slots(vm: &Vm, shape: Gc<Shape>, slot: impl Fn(usize) -> Raw) -> Gc<ObjectCell> {
        let inline_slots = shape.inline_slots;
        let head = ObjectCell {
            header: Header::new(Kind::Object, shape.id, shape.class as u8, inline_slots),
            overflow: Field::default(),
            elements: Field::new(vm.empty_store.0),
        };
        let object = vm.heap.allocate(head, ObjectCell::size_for(inline_slots));
        for index in 0..usize::from(inline_slots) {
            // SAFETY: the cell has room for that many slots. A volatile write keeps this short loop
            // from being vectorized, which would cost more than it saves.
            unsafe { object.trailing::<Raw>().add(index).write_volatile(slot(index)) };
        }
        object
    }
}

impl Gc<ObjectCell> {
    #[inline(always)]
    pub fn class(self) -> Class {
        // SAFETY: the variant of an object is written once, from a class.
        unsafe { std::mem::transmute::<u8, Class>(self.header.variant.get()) }
    }

    #[inline(always)]
    pub fn shape(self, vm: &Vm) -> Gc<Shape> {
        vm.shapes.get(self.header.shape.get())
    }

    /// An inline slot that the object's class or shape says that it has.
    #[inline(always)]
    pub fn inline<'a>(self, index: u32) -> &'a Cell<Raw> {
        debug_assert!(index < self.header.extra.get().into());
        // SAFETY: the slot exists, as the caller knows.
        unsafe { &*self.trailing::<Cell<Raw>>().add(index as usize) }
    }

    #[inline(always)]
    pub fn set_inline(self, vm: &Vm, index: u32, value: Raw) {
        vm.heap.write(self.header(), self.inline(index), value);
    }

    #[inline]
    pub fn trace(self, visitor: &mut impl Visitor) {
        visitor.visit_shape(self.header.shape.get());
        visitor.visit(&self.overflow.word);
        visitor.visit(&self.elements.word);
        let first =
            if self.class() == Class::TypedArray { super::typed_array::UNTRACED_SLOTS } else { 0 };
        (first..self.header.extra.get().into()).for_each(|index| visitor.visit(self.inline(index)));
    }

    #[inline(always)]
    pub fn read(self, location: Location) -> Raw {
        match location {
            Location::Inline(index) => self.inline(index).get(),
            Location::Overflow(index) => self.overflow.get().known_slot(index).get(),
        }
    }

    #[inline(always)]
    pub fn write(self, vm: &Vm, location: Location, value: Raw) {
        match location {
            Location::Inline(index) => self.set_inline(vm, index, value),
            Location::Overflow(index) => {
                let store = self.overflow.get();
                vm.heap.write(store.header(), store.known_slot(index), value);
            }
        }
    }

    /// Writes the slot of a property that is being added.
    #[inline(always)]
    pub fn write_new(self, vm: &Vm, location: Location, value: Raw) {
        if let Location::Overflow(index) = location
            && self.overflow.try_get().is_none_or(|store| index >= store.len())
        {
            self.grow_overflow(vm, index);
        }
        self.write(vm, location, value);
    }

    #[inline(never)]
    pub fn grow_overflow(self, vm: &Vm, index: u32) {
        let capacity = (index * 2).max(4);
        let values = self.overflow.try_get().map_or(&[][..], |store| store.values());
        let store = Store::copy_of(&vm.heap, values, capacity);
        store.resize(capacity, Raw::UNDEFINED);
        store.header.shape.set(self.existing_hash());
        vm.heap.write(self.header(), &self.overflow.word, store.raw());
    }

    /// The identity hash, or zero if the object has none yet.
    #[inline]
    pub fn existing_hash(self) -> u32 {
        match self.overflow.try_get() {
            Some(store) => store.header.shape.get(),
            None => self.overflow.word.get().as_int().map_or(0, i32::cast_unsigned),
        }
    }

    /// A hash that stays the same when the object moves.
    #[inline]
    pub fn hash(self, vm: &Vm) -> u32 {
        if self.existing_hash() == 0 {
            let hash = vm.next_hash.get().wrapping_add(1).max(1);
            vm.next_hash.set(hash);
            match self.overflow.try_get() {
                Some(store) => store.header.shape.set(hash),
                None => self.overflow.word.set(Raw::int(hash.cast_signed())),
            }
        }
        self.existing_hash()
    }

    /// The shape, once the properties that are pending have been created.
    #[inline(always)]
    pub fn full_shape(self, vm: &Vm) -> Gc<Shape> {
        let shape = self.shape(vm);
        if matches!(shape.pending.get(), Pending::None) { shape } else { self.materialize(vm) }
    }

    /// The shape, with any pending property that could have a key.
    #[inline(always)]
    pub fn shape_for(self, vm: &Vm, key: Raw) -> Gc<Shape> {
        let shape = self.shape(vm);
        match shape.pending.get() {
            Pending::None => shape,
            Pending::Function
                if [Name::Length, Name::Name, Name::Prototype]
                    .iter()
                    .all(|&name| vm.name(name) != key) =>
            {
                shape
            }
            _ if key.is_int() => shape,
            _ => self.materialize(vm),
        }
    }

    #[cold]
    fn materialize(self, vm: &Vm) -> Gc<Shape> {
        let shape = self.shape(vm);
        if let Pending::Builtin(blueprint) = shape.pending.get() {
            shape.pending.set(Pending::None);
            blueprint.populate(vm, self);
            self.shape(vm).is_pristine.set(true);
        } else {
            let root = vm.root_shape(shape.prototype.get(), Class::Function, 0);
            self.header.shape.set(root.id);
            self.create_function_properties(vm);
        }
        self.shape(vm)
    }

    /// Gives the object a shape of its own, which no cache that `cached` describes relies on.
    pub fn own_shape(self, vm: &Vm, cached: u8) -> Gc<Shape> {
        let old = self.full_shape(vm);
        let shape = if !old.has(flag::UNIQUE) {
            let shape = old.derive(old.copy_table());
            shape.mark(flag::UNIQUE);
            vm.add_shape(shape, digest((old.key, self.first_function(old))))
        } else if old.has(cached) {
            // Caches keep the old shape alive, but nothing looks at its properties again.
            let shape = old.derive(Rc::clone(&old.table));
            old.count.set(0);
            shape.flags.set(old.flags.get() & !(flag::PRESENCE_CACHED | flag::ABSENCE_CACHED));
            shape.descendants.swap(&old.descendants);
            vm.replace_shape(old, Shape { generation: old.generation.saturating_add(1), ..shape })
        } else {
            old
        };
        self.header.shape.set(shape.id);
        shape
    }

    /// The function that it is, or one among its first properties. That tells prototypes apart.
    fn first_function(self, shape: Gc<Shape>) -> Option<Callee> {
        let values =
            (0..shape.count.get().min(4)).map(|position| self.read(shape.location(position)));
        [self.raw()]
            .into_iter()
            .chain(values)
            .find_map(|value| Some(value.callable_code()?.callee()))
    }

    /// Prepares for any change to the shape, and tells those who rely on it as a prototype.
    pub fn reshape(self, vm: &Vm) -> Gc<Shape> {
        let shape = self.own_shape(vm, flag::PRESENCE_CACHED | flag::ABSENCE_CACHED);
        shape.invalidate_chains(vm);
        shape
    }

    /// Adds a property that the object does not have. An accessor's `value` is its pair.
    pub fn add_property(self, vm: &Vm, key: Raw, mut attributes: Attributes, mut value: Raw) {
        if self.class() == Class::Global && !attributes.has(Attributes::ACCESSOR) {
            (attributes, value) =
                (attributes | Attributes::VARIABLE, Variable::new(&vm.heap, value).raw());
        }
        let (old, property) = (self.full_shape(vm), Property { key, attributes });
        let position = old.count.get();
        self.write_new(vm, old.location(position), value);
        let can_share = position < MAX_SHARED_PROPERTIES || old.has_transition(property);
        if !old.has(flag::UNIQUE) && can_share {
            return self.header.shape.set(old.transition(vm, property).id);
        }
        let shape = self.own_shape(vm, flag::ABSENCE_CACHED);
        shape.table.borrow_mut().push(property);
        shape.count.set(position + 1);
        shape.invalidate_chains(vm);
    }

    /// Writes the value of an existing data property.
    #[inline]
    pub fn overwrite(
        self,
        vm: &Vm,
        shape: Gc<Shape>,
        (position, attributes): (u32, Attributes),
        value: Raw,
    ) {
        let location = shape.location(position);
        shape.is_pristine.set(false);
        if attributes.has(Attributes::VARIABLE) {
            return self.read(location).cast::<Variable>().assign(vm, value);
        }
        if shape.has(flag::PROTOTYPE) && !attributes.has(Attributes::CHANGING) {
            shape.table.borrow_mut().set_attributes(position, attributes | Attributes::CHANGING);
            shape.invalidate_chains(vm);
        }
        if self.class() == Class::Function
            && shape.properties()[position as usize].key == vm.name(Name::Prototype)
        {
            self.forget_instance_shape();
        }
        self.write(vm, location, value);
    }

    /// Replaces the attributes and the value of an existing property.
    pub fn replace_property(
        self,
        vm: &Vm,
        position: u32,
        mut attributes: Attributes,
        mut value: Raw,
    ) {
        let shape = self.shape(vm);
        let old = shape.properties()[position as usize].attributes;
        if self.class() == Class::Global && !attributes.has(Attributes::ACCESSOR) {
            attributes = attributes | Attributes::VARIABLE;
        }
        if old.with(Attributes::CHANGING, false) == attributes
            && !attributes.has(Attributes::ACCESSOR)
        {
            return self.overwrite(vm, shape, (position, old), value);
        }
        self.retire_slot(vm, position);
        if attributes.has(Attributes::VARIABLE) {
            value = Variable::new(&vm.heap, value).raw();
        }
        if self.class() == Class::Function && self.code().is_constructor {
            self.forget_instance_shape();
        }
        // Caches load an own accessor's pair from its slot, but copy that of a prototype.
        let shape =
            if old == attributes && !shape.has(flag::PROTOTYPE) { shape } else { self.reshape(vm) };
        shape.table.borrow_mut().set_attributes(position, attributes);
        self.write(vm, shape.location(position), value);
    }

    /// Empties a slot, and makes caches that hold its variable miss.
    fn retire_slot(self, vm: &Vm, position: u32) {
        let location = self.shape(vm).location(position);
        self.shape(vm).is_pristine.set(false);
        if let Some(variable) = self.read(location).downcast::<Variable>() {
            variable.assign(vm, Raw::HOLE);
        }
        self.write(vm, location, Raw::UNDEFINED);
    }

    pub fn remove_property(self, vm: &Vm, position: u32) {
        self.retire_slot(vm, position);
        let shape = self.shape(vm);
        if let Some(parent) = shape.parent.filter(|parent| parent.count.get() == position) {
            return self.header.shape.set(parent.id);
        }
        let shape = self.reshape(vm);
        let mut table = shape.table.borrow_mut();
        table.remove(position);
        if !table.is_mostly_gaps() {
            return;
        }
        let kept = || (0..).zip(table.entries()).filter(|(_, property)| property.key != Raw::HOLE);
        for (to, (from, _)) in (0..).zip(kept()) {
            let value = self.read(shape.location(from));
            self.write(vm, shape.location(from), Raw::UNDEFINED);
            self.write(vm, shape.location(to), value);
        }
        *table = kept().map(|(_, &property)| property).collect();
        shape.count.set(table.entries().len() as u32);
    }
}
