//! Works out what an inline cache may remember about an access.

use super::{Action, CacheEntry};
use crate::blueprint::Intrinsic;
use crate::heap::{Gc, STRING_SHAPE, Store};
use crate::key::Name;
use crate::object::{
    Attributes, Class, Location, ObjectCell, Own, Pending, Property, Shape, shape_flag as flag,
};
use crate::raw::Raw;
use crate::string::StringCell;
use crate::vm::Vm;

/// A shared shape with more properties than this grows into a dictionary, which is not cached.
const MAX_ADDED_POSITION: u32 = 1000;

fn entry(shape: u32, action: Action) -> CacheEntry {
    CacheEntry { shape: shape.into(), action: action.into(), ..CacheEntry::default() }
}

impl CacheEntry {
    fn at(self, location: Location) -> Option<CacheEntry> {
        let (Location::Inline(index) | Location::Overflow(index)) = location;
        self.index.set(index.try_into().ok()?);
        self.is_inline.set(matches!(location, Location::Inline(_)));
        Some(self)
    }

    fn own_slot(shape: Gc<Shape>, position: u32) -> Option<CacheEntry> {
        let location = shape.location(position);
        let action =
            if matches!(location, Location::Inline(_)) { Action::Inline } else { Action::Overflow };
        entry(shape.id, action).at(location)
    }
}

/// What a prototype chain has under a key.
enum Inherited {
    Missing,
    Data(Gc<ObjectCell>, Location, Attributes),
    Accessor(Gc<Store>),
}

/// Searches a chain, unless something on it cannot be watched.
fn search(vm: &Vm, first: Option<Gc<ObjectCell>>, key: Raw) -> Option<Inherited> {
    for holder in std::iter::successors(first, |it| it.shape(vm).prototype()) {
        if holder.exotic_own(vm, key).is_some() || holder.class() == Class::Namespace {
            return None;
        }
        let shape = holder.full_shape(vm);
        let Some((position, attributes)) = shape.find(key) else { continue };
        let location = shape.location(position);
        return match attributes {
            _ if attributes.has(Attributes::VARIABLE) => None,
            _ if attributes.has(Attributes::ACCESSOR) => {
                Some(Inherited::Accessor(holder.read(location).cast()))
            }
            _ => Some(Inherited::Data(holder, location, attributes)),
        };
    }
    Some(Inherited::Missing)
}

pub fn inherited_load(
    vm: &Vm,
    shape: u32,
    first: Option<Gc<ObjectCell>>,
    key: Raw,
) -> Option<CacheEntry> {
    let (entry, target) = match search(vm, first, key)? {
        Inherited::Missing => (entry(shape, Action::Constant), Raw::UNDEFINED),
        Inherited::Accessor(pair) if pair.get(0) == Raw::UNDEFINED => {
            (entry(shape, Action::Constant), Raw::UNDEFINED)
        }
        Inherited::Accessor(pair) => (entry(shape, Action::Accessor), pair.get(0)),
        Inherited::Data(holder, location, attributes) if attributes.has(Attributes::CHANGING) => {
            (entry(shape, Action::Inherited).at(location)?, holder.raw())
        }
        Inherited::Data(holder, location, _) => {
            (entry(shape, Action::Constant), holder.read(location))
        }
    };
    entry.target.set(target);
    entry.watch.set(first.map_or(vm.eternal, |prototype| prototype.chain_watch(vm)).raw());
    Some(entry)
}

/// The entry for loading a key that is no index.
pub fn entry_for_load(vm: &Vm, receiver: Raw, key: Raw) -> Option<CacheEntry> {
    if receiver.downcast::<StringCell>().is_some() {
        return string_entry(vm, key);
    }
    load_entry(vm, receiver.downcast::<ObjectCell>()?.shape_for(vm, key), key)
}

/// The same for all strings.
pub fn string_entry(vm: &Vm, key: Raw) -> Option<CacheEntry> {
    if key == vm.name(Name::Length) {
        return Some(entry(STRING_SHAPE, Action::StringLength));
    }
    let prototype = vm.intrinsic(Intrinsic::StringPrototype);
    prototype.become_prototype(vm);
    inherited_load(vm, STRING_SHAPE, Some(prototype), key)
}

/// The same for all objects of a shape.
pub fn load_entry(vm: &Vm, shape: Gc<Shape>, key: Raw) -> Option<CacheEntry> {
    if !shape.tells_about(vm, key) {
        let is_dense_length =
            key == vm.name(Name::Length) && shape.class == Class::Array && !shape.has(flag::SPARSE);
        let is_cached = is_dense_length && shape.allows_caching(flag::PRESENCE_CACHED);
        return is_cached.then(|| entry(shape.id, Action::ArrayLength));
    }
    match shape.find(key) {
        Some((_, attributes))
            if attributes.has(Attributes::VARIABLE)
                || !shape.allows_caching(flag::PRESENCE_CACHED) =>
        {
            None
        }
        Some((position, attributes)) if attributes.has(Attributes::ACCESSOR) => {
            entry(shape.id, Action::OwnAccessor).at(shape.location(position))
        }
        Some((position, _)) => CacheEntry::own_slot(shape, position),
        None if shape.allows_caching(flag::ABSENCE_CACHED) => {
            inherited_load(vm, shape.id, shape.prototype(), key)
        }
        None => None,
    }
}

/// The entry for assigning to a key that is no index, or for defining it as a plain property.
pub fn entry_for_store(
    vm: &Vm,
    receiver: Raw,
    key: Raw,
    is_definition: bool,
) -> Option<CacheEntry> {
    store_entry(vm, receiver.downcast::<ObjectCell>()?.full_shape(vm), key, is_definition)
}

/// The same for all objects of a shape.
pub fn store_entry(vm: &Vm, shape: Gc<Shape>, key: Raw, is_definition: bool) -> Option<CacheEntry> {
    let is_watched = shape.class == Class::Function && key == vm.name(Name::Prototype);
    let is_complete = matches!(shape.pending.get(), Pending::None) && shape.tells_about(vm, key);
    if is_watched || !is_complete || shape.class == Class::Global {
        return None;
    }
    if let Some((position, attributes)) = shape.find(key) {
        let is_plain = if is_definition {
            attributes == Attributes::PLAIN
        } else {
            attributes.has(Attributes::WRITABLE)
        };
        let is_copied = shape.has(flag::PROTOTYPE) && !attributes.has(Attributes::CHANGING);
        let is_cached = is_plain && !is_copied && shape.allows_caching(flag::PRESENCE_CACHED);
        shape.is_pristine.set(false);
        return CacheEntry::own_slot(shape, position).filter(|_| is_cached);
    }
    let entry = match if is_definition {
        Inherited::Missing
    } else {
        search(vm, shape.prototype(), key)?
    } {
        Inherited::Accessor(pair)
            if pair.get(1) != Raw::UNDEFINED && shape.allows_caching(flag::ABSENCE_CACHED) =>
        {
            CacheEntry { target: pair.get(1).into(), ..entry(shape.id, Action::Accessor) }
        }
        Inherited::Accessor(_) => return None,
        Inherited::Data(_, _, attributes) if !attributes.has(Attributes::WRITABLE) => return None,
        _ if shape.has(flag::UNIQUE) || shape.count.get() > MAX_ADDED_POSITION => return None,
        _ => {
            let next = shape.transition(vm, Property { key, attributes: Attributes::PLAIN });
            CacheEntry {
                next_shape: next.id.into(),
                ..entry(shape.id, Action::Add).at(shape.location(shape.count.get()))?
            }
        }
    };
    entry.watch.set(if is_definition { vm.eternal } else { vm.watch_prototypes_of(shape) }.raw());
    Some(entry)
}

impl Vm {
    /// The value of a data property of a cell, through the stub cache.
    #[inline]
    pub fn cached_data(&self, receiver: Raw, key: Raw) -> Option<Raw> {
        let shape = receiver.as_cell()?.shape.get();
        self.stub_cache
            .loads
            .find(shape, key)
            .and_then(|entry| entry.load(receiver))
            .or_else(|| self.cache_data(receiver, key))
    }

    #[inline(never)]
    fn cache_data(&self, receiver: Raw, key: Raw) -> Option<Raw> {
        let Some(entry) = entry_for_load(self, receiver, key) else {
            return match receiver.downcast::<ObjectCell>()?.lookup(self, key).1 {
                Own::Data(value, _) => Some(value).filter(|&value| value != Raw::HOLE),
                _ => None,
            };
        };
        self.stub_cache.insert(&self.stub_cache.loads, key, &entry);
        entry.load(receiver)
    }
}
