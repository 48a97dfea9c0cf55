//! Property descriptors.

use super::own::Own;
use super::{Attributes, Object};
use crate::cx::Cx;
use crate::error::Result;
use crate::handle::Value;
use crate::heap::Store;
use crate::key::Name;
use crate::raw::Raw;

/// A property descriptor, any of whose fields may be absent.
#[derive(Clone, Copy, Debug, Default)]
#[expect(missing_docs, reason = "these are the fields of the specification")]
pub struct Descriptor<'s> {
    pub value: Option<Value<'s>>,
    pub writable: Option<bool>,
    pub get: Option<Value<'s>>,
    pub set: Option<Value<'s>>,
    pub enumerable: Option<bool>,
    pub configurable: Option<bool>,
}

impl<'s> Descriptor<'s> {
    /// A complete data descriptor.
    pub fn data(value: impl Into<Value<'s>>, attributes: Attributes) -> Descriptor<'s> {
        Descriptor {
            value: Some(value.into()),
            writable: Some(attributes.has(Attributes::WRITABLE)),
            enumerable: Some(attributes.has(Attributes::ENUMERABLE)),
            configurable: Some(attributes.has(Attributes::CONFIGURABLE)),
            ..Descriptor::default()
        }
    }

    pub(super) fn of(cx: &Cx<'s>, own: Own) -> Option<Descriptor<'s>> {
        match own {
            Own::Data(value, attributes) => Some(Descriptor::data(cx.root(value), attributes)),
            Own::Accessor(pair, attributes) => Some(Descriptor {
                value: None,
                writable: None,
                get: Some(cx.root(pair.get(0))),
                set: Some(cx.root(pair.get(1))),
                ..Descriptor::data((), attributes)
            }),
            _ => None,
        }
    }

    /// IsAccessorDescriptor.
    pub fn is_accessor(&self) -> bool {
        self.get.is_some() || self.set.is_some()
    }

    /// IsDataDescriptor.
    pub fn is_data(&self) -> bool {
        self.value.is_some() || self.writable.is_some()
    }

    /// IsCompatiblePropertyDescriptor.
    pub(super) fn is_allowed(
        &self,
        cx: &Cx<'_>,
        current: Option<&Descriptor<'_>>,
        is_extensible: bool,
    ) -> bool {
        let Some(current) = current else { return is_extensible };
        let keeps = |new: Option<Value>, old: Option<Value>| {
            new.is_none_or(|new| old.is_some_and(|old| new.is_same(cx, old)))
        };
        current.configurable == Some(true)
            || self.configurable != Some(true)
                && self.enumerable.is_none_or(|enumerable| Some(enumerable) == current.enumerable)
                && keeps(self.get, current.get)
                && keeps(self.set, current.set)
                && (current.writable == Some(true)
                    || self.writable.is_none_or(|writable| Some(writable) == current.writable)
                        && keeps(self.value, current.value))
    }

    /// The complete descriptor that results from applying this one to `current`.
    pub(super) fn merged(self, current: Option<Descriptor<'s>>) -> Descriptor<'s> {
        let current = current.unwrap_or_default();
        let is_accessor = self.is_accessor() || !self.is_data() && current.is_accessor();
        let value = |new: Option<Value<'s>>, old| new.or(old).unwrap_or(Value::UNDEFINED);
        let flag = |new: Option<bool>, old| new.or(old).unwrap_or(false);
        Descriptor {
            value: (!is_accessor).then(|| value(self.value, current.value)),
            writable: (!is_accessor).then(|| flag(self.writable, current.writable)),
            get: is_accessor.then(|| value(self.get, current.get)),
            set: is_accessor.then(|| value(self.set, current.set)),
            enumerable: Some(flag(self.enumerable, current.enumerable)),
            configurable: Some(flag(self.configurable, current.configurable)),
        }
    }

    /// The attributes and the slot value of a complete descriptor.
    pub(super) fn to_stored(self, cx: &Cx<'_>) -> (Attributes, Raw) {
        let attributes = Attributes::FIXED
            .with(Attributes::WRITABLE, self.writable == Some(true))
            .with(Attributes::ENUMERABLE, self.enumerable == Some(true))
            .with(Attributes::CONFIGURABLE, self.configurable == Some(true));
        let raw = |field| Value::from(field).raw();
        match self.value {
            Some(value) => (attributes, value.raw()),
            None => (
                attributes | Attributes::ACCESSOR,
                Store::of(&cx.vm.heap, &[raw(self.get), raw(self.set)]).raw(),
            ),
        }
    }

    /// ToPropertyDescriptor.
    pub fn from_object(cx: &mut Cx<'s>, value: Value<'s>) -> Result<Descriptor<'s>> {
        let object =
            value.as_object().ok_or_else(|| cx.expected("a property descriptor", value))?;
        let mut field = |name: Name| -> Result<Option<Value<'s>>> {
            let Some(value) = object.get_if_present(cx, name)? else { return Ok(None) };
            if matches!(name, Name::Get | Name::Set)
                && !value.is_undefined()
                && !value.is_callable()
            {
                return Err(cx.expected("a function", value));
            }
            Ok(Some(value))
        };
        let descriptor = Descriptor {
            enumerable: field(Name::Enumerable)?.map(Value::is_truthy),
            configurable: field(Name::Configurable)?.map(Value::is_truthy),
            value: field(Name::Value)?,
            writable: field(Name::Writable)?.map(Value::is_truthy),
            get: field(Name::Get)?,
            set: field(Name::Set)?,
        };
        if descriptor.is_accessor() && descriptor.is_data() {
            return Err(cx.type_error("A property cannot have both accessors and a value"));
        }
        Ok(descriptor)
    }

    /// FromPropertyDescriptor.
    pub fn to_object(self, cx: &Cx<'s>) -> Object<'s> {
        let object = cx.object();
        let fields = [
            (Name::Value, self.value),
            (Name::Writable, self.writable.map(Value::from)),
            (Name::Get, self.get),
            (Name::Set, self.set),
            (Name::Enumerable, self.enumerable.map(Value::from)),
            (Name::Configurable, self.configurable.map(Value::from)),
        ];
        for (name, value) in fields {
            value.inspect(|&value| object.insert(cx, name, value, Attributes::PLAIN));
        }
        object
    }
}
