//! Own properties of every class but proxies. Nothing here runs JavaScript.

use super::shape::flag;
use super::{Attributes, Class, ObjectCell};
use crate::heap::{Gc, Store, Variable};
use crate::key::Name;
use crate::raw::Raw;
use crate::string::StringCell;
use crate::vm::Vm;

/// The internal slots of a mapped `arguments` object.
pub mod mapped {
    pub const CONTEXT: u32 = 0;
    /// For each index, the slot of the context that it aliases, or undefined.
    pub const SLOTS: u32 = 1;
}

/// What an object has under a key.
#[derive(Clone, Copy)]
pub enum Own {
    Missing,
    /// Missing, and not inherited either: an invalid index of a typed array.
    Blocked,
    /// The value is the hole for an export that is not initialized.
    Data(Raw, Attributes),
    /// A getter and a setter.
    Accessor(Gc<Store>, Attributes),
    /// Only the proxy's handler knows.
    Intercepted,
}

impl Own {
    pub fn attributes(self) -> Option<Attributes> {
        match self {
            Own::Data(_, attributes) | Own::Accessor(_, attributes) => Some(attributes),
            _ => None,
        }
    }
}

impl Gc<ObjectCell> {
    #[inline]
    pub fn own(self, vm: &Vm, key: Raw) -> Own {
        if let Some(value) = key.key_index().and_then(|index| self.element(index)) {
            return Own::Data(value, Attributes::PLAIN);
        }
        if self.class() != Class::Ordinary
            && let Some(own) = self.exotic_own(vm, key)
        {
            return own;
        }
        self.own_in_shape(vm, key)
    }

    #[inline(always)]
    pub fn own_in_shape(self, vm: &Vm, key: Raw) -> Own {
        let shape = self.shape_for(vm, key);
        if key.is_int() && !shape.has(flag::SPARSE) {
            return Own::Missing;
        }
        let Some((position, attributes)) = shape.find(key) else { return Own::Missing };
        let value = self.read(shape.location(position));
        if attributes.has(Attributes::ACCESSOR) {
            Own::Accessor(value.cast(), attributes)
        } else if attributes.has(Attributes::VARIABLE) {
            Own::Data(value.cast::<Variable>().value.get(), attributes)
        } else {
            Own::Data(value, attributes)
        }
    }

    /// The properties that the class provides, rather than the shape or the elements.
    pub fn exotic_own(self, vm: &Vm, key: Raw) -> Option<Own> {
        let is_length = key == vm.name(Name::Length);
        match self.class() {
            Class::Array if is_length => {
                let is_writable = !self.shape(vm).has(flag::FIXED_LENGTH);
                Some(Own::Data(
                    Raw::unsigned(self.array_length()),
                    Attributes::FIXED.with(Attributes::WRITABLE, is_writable),
                ))
            }
            Class::String if is_length => Some(Own::Data(
                Raw::unsigned(self.wrapped_string().map_or(0, |it| it.length)),
                Attributes::FIXED,
            )),
            Class::String => {
                let unit = self.wrapped_string()?.chars(vm).get(key.key_index()? as usize)?;
                Some(Own::Data(vm.short_string(Some(unit)).raw(), Attributes::ENUMERABLE))
            }
            Class::TypedArray => self.typed_own(vm, key),
            Class::MappedArguments => {
                let (context, slot) = self.aliased_argument(key.key_index()?)?;
                Some(Own::Data(
                    context.get(slot),
                    self.own_in_shape(vm, key).attributes().unwrap_or(Attributes::PLAIN),
                ))
            }
            Class::Proxy | Class::CallableProxy => Some(Own::Intercepted),
            _ => None,
        }
    }

    pub fn wrapped_string(self) -> Option<Gc<StringCell>> {
        self.inline(0).get().downcast()
    }

    /// The context and the slot of the parameter that an index of `arguments` aliases.
    pub fn aliased_argument(self, index: u32) -> Option<(Gc<Store>, u32)> {
        if self.class() != Class::MappedArguments {
            return None;
        }
        let slot = self
            .inline(mapped::SLOTS)
            .get()
            .cast::<Store>()
            .values()
            .get(index as usize)?
            .get()
            .as_int()?;
        Some((self.inline(mapped::CONTEXT).get().cast(), slot.cast_unsigned()))
    }

    pub fn unalias_argument(self, vm: &Vm, index: u32) {
        self.inline(mapped::SLOTS).get().cast::<Store>().set(&vm.heap, index, Raw::UNDEFINED);
    }

    /// Creates or replaces a property that the class does not provide.
    pub fn put(self, vm: &Vm, key: Raw, attributes: Attributes, value: Raw) {
        if let Some(index) = key.key_index().filter(|&index| self.element(index).is_some()) {
            if attributes == Attributes::PLAIN {
                return self.elements.get().set_element(vm, index, value);
            }
            self.make_sparse(vm);
        }
        match (self.shape_for(vm, key).find(key), key.key_index()) {
            (Some((position, _)), _) => self.replace_property(vm, position, attributes, value),
            (None, Some(index)) => self.add_element(vm, index, attributes, value),
            (None, None) => self.add_property(vm, key, attributes, value),
        }
    }

    /// OrdinaryDelete.
    pub fn delete_own(self, vm: &Vm, key: Raw) -> bool {
        let Some(attributes) = self.own(vm, key).attributes() else { return true };
        let is_typed_element = self.class() == Class::TypedArray && key.is_int();
        if !attributes.has(Attributes::CONFIGURABLE) || is_typed_element {
            return false;
        }
        if let Some(index) = key.key_index() {
            if self.aliased_argument(index).is_some() {
                self.unalias_argument(vm, index);
            }
            if let Some(slot) = self.elements.get().values().get(index as usize) {
                self.elements.get().allow_holes();
                slot.set(Raw::HOLE);
            }
        }
        if let Some((position, _)) = self.shape(vm).find(key) {
            self.remove_property(vm, position);
        }
        true
    }

    pub fn forbid_extensions(self, vm: &Vm) {
        if !self.shape(vm).has(flag::NOT_EXTENSIBLE) {
            // Sparse objects have no capacity, so no fast path can append to them.
            self.make_sparse(vm);
            self.reshape(vm).mark(flag::NOT_EXTENSIBLE);
        }
    }

    /// OrdinaryOwnPropertyKeys: indices in order, then strings, then symbols.
    pub fn own_keys(self, vm: &Vm) -> Vec<Raw> {
        let shape = self.full_shape(vm);
        let provided = match self.class() {
            Class::String => self.wrapped_string().map_or(0, |string| string.length),
            Class::TypedArray => self.view().length.get(),
            _ => 0,
        };
        let is_present =
            |&index: &u32| self.element(index).is_some() || self.aliased_argument(index).is_some();
        let dense = (0..self.elements.get().len()).filter(is_present);
        let properties = shape.properties();
        let stored = || properties.iter().map(|property| property.key);
        let mut keys = Vec::with_capacity(properties.len());
        keys.extend((0..provided).chain(dense).map(Raw::index_key));
        if shape.has(flag::SPARSE) {
            keys.extend(stored().filter(|key| key.is_int()));
            keys.sort_unstable_by_key(|key| key.low_bits());
        }
        if matches!(self.class(), Class::Array | Class::String) {
            keys.push(vm.name(Name::Length));
        }
        let is_string = |key: &Raw| key.downcast::<StringCell>().is_some();
        keys.extend(stored().filter(is_string));
        keys.extend(
            stored().filter(|key| key.is_cell() && !is_string(key) && !key.is_private_key()),
        );
        keys
    }
}
