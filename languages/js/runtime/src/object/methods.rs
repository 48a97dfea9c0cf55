//! The essential internal methods, for every class.

use super::own::Own;
use super::shape::flag;
use super::{Attributes, Class, Descriptor, MAX_ARRAY_ELEMENTS, Object, ObjectCell, TypedArray};
use crate::blueprint::Intrinsic;
use crate::cx::Cx;
use crate::error::{Completion, Result};
use crate::handle::Value;
use crate::heap::Gc;
use crate::key::{Key, Name};
use crate::raw::Raw;
use crate::vm::Vm;

impl Gc<ObjectCell> {
    /// The first object of the chain that has or intercepts a key, or else the last.
    #[inline]
    pub fn lookup(self, vm: &Vm, key: Raw) -> (Gc<ObjectCell>, Own) {
        let mut holder = self;
        loop {
            match (holder.own(vm, key), holder.shape(vm).prototype()) {
                (Own::Missing, Some(prototype)) => holder = prototype,
                (own, _) => return (holder, own),
            }
        }
    }
}

impl<'s> Object<'s> {
    /// `[[GetPrototypeOf]]`
    #[inline]
    pub fn prototype(self, cx: &mut Cx<'s>) -> Result<Option<Object<'s>>> {
        if self.class().is_proxy() {
            return self.proxy_prototype(cx);
        }
        Ok(self.gc().shape(cx.vm).prototype().map(|prototype| cx.root_object(prototype)))
    }

    /// `[[SetPrototypeOf]]`
    pub fn try_set_prototype(self, cx: &mut Cx<'s>, prototype: Option<Object<'s>>) -> Result<bool> {
        if self.class().is_proxy() {
            return self.proxy_set_prototype(cx, prototype);
        }
        let (vm, object, new) = (cx.vm, self.gc(), prototype.map(Object::gc));
        if object.shape(vm).prototype() == new {
            return Ok(true);
        }
        let is_immutable = object.shape(vm).has(flag::NOT_EXTENSIBLE)
            || self == cx.intrinsic(Intrinsic::ObjectPrototype);
        // Only an object that something inherits from can be further up the chain.
        let reach = if object.shape(vm).has(flag::PROTOTYPE) { usize::MAX } else { 1 };
        if is_immutable
            || std::iter::successors(new, |it| it.shape(vm).prototype())
                .take(reach)
                .any(|it| it == object)
        {
            return Ok(false);
        }
        object.replace_prototype(vm, new.map_or(Raw::NULL, Gc::raw));
        Ok(true)
    }

    /// `[[IsExtensible]]`
    pub fn is_extensible(self, cx: &mut Cx<'s>) -> Result<bool> {
        if self.class().is_proxy() {
            return self.proxy_is_extensible(cx);
        }
        Ok(!self.gc().shape(cx.vm).has(flag::NOT_EXTENSIBLE))
    }

    /// `[[PreventExtensions]]`
    pub fn try_prevent_extensions(self, cx: &mut Cx<'s>) -> Result<bool> {
        if self.class().is_proxy() {
            return self.proxy_prevent_extensions(cx);
        }
        self.gc().forbid_extensions(cx.vm);
        Ok(true)
    }

    /// `[[GetOwnProperty]]`
    pub fn own_property(self, cx: &mut Cx<'s>, key: Key<'s>) -> Result<Option<Descriptor<'s>>> {
        match self.gc().own(cx.vm, key.raw()) {
            Own::Intercepted => self.proxy_own_property(cx, key),
            Own::Data(Raw::HOLE, _) => Err(cx.uninitialized(&key.describe(cx))),
            own => Ok(Descriptor::of(cx, own)),
        }
    }

    /// `[[DefineOwnProperty]]`
    pub fn try_define(
        self,
        cx: &mut Cx<'s>,
        key: Key<'s>,
        descriptor: Descriptor<'s>,
    ) -> Result<bool> {
        match self.class() {
            Class::Proxy | Class::CallableProxy => self.proxy_define(cx, key, descriptor),
            Class::Array if key.is(cx, Name::Length) => self.define_length(cx, descriptor),
            Class::TypedArray if self.gc().typed_own(cx.vm, key.raw()).is_some() => {
                TypedArray(self).define_element(cx, key, descriptor)
            }
            Class::Namespace if key.as_symbol().is_none() => {
                let Some(current) = self.own_property(cx, key)? else { return Ok(false) };
                let fixed = Descriptor { writable: Some(false), ..current };
                let rest = Descriptor {
                    writable: descriptor.writable.map(|writable| !writable),
                    ..descriptor
                };
                Ok(rest.is_allowed(cx, Some(&fixed), false))
            }
            _ => self.ordinary_define(cx, key, descriptor),
        }
    }

    fn ordinary_define(
        self,
        cx: &Cx<'s>,
        key: Key<'s>,
        descriptor: Descriptor<'s>,
    ) -> Result<bool> {
        let (vm, object) = (cx.vm, self.gc());
        let current = Descriptor::of(cx, object.own(vm, key.raw()));
        let can_add = current.is_none() && self.can_add(cx, key)?;
        if !descriptor.is_allowed(cx, current.as_ref(), can_add) {
            return Ok(false);
        }
        if self.class() == Class::String && object.exotic_own(vm, key.raw()).is_some() {
            return Ok(true);
        }
        let merged = descriptor.merged(current);
        if let Some(index) = key.as_index()
            && let Some((context, slot)) = object.aliased_argument(index)
        {
            object.make_sparse(vm);
            merged.value.inspect(|value| context.set(&vm.heap, slot, value.raw()));
            if merged.writable != Some(true) {
                object.unalias_argument(vm, index);
            }
        }
        let (attributes, value) = merged.to_stored(cx);
        object.put(vm, key.raw(), attributes, value);
        Ok(true)
    }

    /// Whether a key that is missing can be added.
    #[inline]
    fn can_add(self, cx: &Cx<'_>, key: Key<'_>) -> Result<bool> {
        let (object, shape) = (self.gc(), self.gc().shape(cx.vm));
        let Some(index) = key.as_index() else { return Ok(!shape.has(flag::NOT_EXTENSIBLE)) };
        if index >= MAX_ARRAY_ELEMENTS && object.elements.get().len() > MAX_ARRAY_ELEMENTS / 2 {
            return Err(cx.too_many_elements());
        }
        Ok(!(shape.has(flag::NOT_EXTENSIBLE)
            || shape.has(flag::FIXED_LENGTH) && index >= object.array_length()))
    }

    /// ArraySetLength.
    fn define_length(self, cx: &mut Cx<'s>, mut descriptor: Descriptor<'s>) -> Result<bool> {
        let mut length = None;
        if let Some(value) = descriptor.value {
            let converted = value.to_uint32(cx)?;
            if f64::from(converted) != value.to_number(cx)? {
                return Err(cx.range_error("Invalid array length"));
            }
            (length, descriptor.value) = (Some(converted), Some(converted.into()));
        }
        let (vm, array) = (cx.vm, self.gc());
        let current = Descriptor::of(cx, array.own(vm, vm.name(Name::Length)));
        if !descriptor.is_allowed(cx, current.as_ref(), false) {
            return Ok(false);
        }
        let is_complete = length.is_none_or(|length| array.set_array_length(vm, length));
        if descriptor.writable == Some(false) {
            array.make_sparse(vm);
            array.reshape(vm).mark(flag::FIXED_LENGTH);
        }
        Ok(is_complete)
    }

    /// `[[HasProperty]]`
    pub fn has_key(self, cx: &mut Cx<'s>, key: Key<'s>) -> Result<bool> {
        match self.gc().lookup(cx.vm, key.raw()) {
            (proxy, Own::Intercepted) => cx.root_object(proxy).proxy_has(cx, key),
            (_, own) => Ok(own.attributes().is_some()),
        }
    }

    /// `[[Get]]`
    pub fn get_for(self, cx: &mut Cx<'s>, key: Key<'s>, receiver: Value<'s>) -> Completion<'s> {
        match self.gc().lookup(cx.vm, key.raw()) {
            (_, Own::Data(Raw::HOLE, _)) => Err(cx.uninitialized(&key.describe(cx))),
            (_, Own::Data(value, _)) => Ok(cx.root(value)),
            (_, Own::Accessor(pair, _)) if pair.get(0) != Raw::UNDEFINED => {
                cx.call(cx.root(pair.get(0)), receiver, &[])
            }
            (proxy, Own::Intercepted) => cx.root_object(proxy).proxy_get(cx, key, receiver),
            _ => Ok(Value::UNDEFINED),
        }
    }

    /// `[[Set]]`
    pub fn try_set(
        self,
        cx: &mut Cx<'s>,
        key: Key<'s>,
        value: Value<'s>,
        receiver: Value<'s>,
    ) -> Result<bool> {
        let (vm, object) = (cx.vm, self.gc());
        let (holder, own) = object.lookup(vm, key.raw());
        let is_on_receiver = holder.raw() == receiver.raw();
        if holder.class() == Class::Namespace {
            return Ok(false);
        }
        if holder.class() == Class::TypedArray && holder.typed_own(vm, key.raw()).is_some() {
            if is_on_receiver {
                let index = key.as_index().unwrap_or(u32::MAX);
                return TypedArray(cx.root_object(holder))
                    .set(cx, index.into(), value)
                    .map(|()| true);
            } else if matches!(own, Own::Blocked) {
                return Ok(true);
            }
        }
        match own {
            Own::Intercepted => cx.root_object(holder).proxy_set(cx, key, value, receiver),
            Own::Accessor(pair, _) if pair.get(1) == Raw::UNDEFINED => Ok(false),
            Own::Accessor(pair, _) => {
                cx.call(cx.root(pair.get(1)), receiver, &[value]).map(|_| true)
            }
            Own::Data(_, attributes) if !attributes.has(Attributes::WRITABLE) => Ok(false),
            Own::Data(..)
                if is_on_receiver && holder.overwrite_stored(vm, key.raw(), value.raw()) =>
            {
                Ok(true)
            }
            _ if !is_on_receiver || matches!(own, Own::Missing) => {
                if object.raw() != receiver.raw() {
                    return set_on_receiver(cx, key, value, receiver);
                }
                let can_add = self.can_add(cx, key)?;
                match key.as_index() {
                    _ if !can_add => {}
                    Some(index) => object.add_element(vm, index, Attributes::PLAIN, value.raw()),
                    None => object.add_property(vm, key.raw(), Attributes::PLAIN, value.raw()),
                }
                Ok(can_add)
            }
            _ => set_on_receiver(cx, key, value, receiver),
        }
    }

    /// `[[Delete]]`
    pub fn try_delete(self, cx: &mut Cx<'s>, key: Key<'s>) -> Result<bool> {
        if self.class().is_proxy() {
            return self.proxy_delete(cx, key);
        }
        Ok(self.gc().delete_own(cx.vm, key.raw()))
    }

    /// `[[OwnPropertyKeys]]`
    pub fn own_keys(self, cx: &mut Cx<'s>) -> Result<Vec<Key<'s>>> {
        if self.class().is_proxy() {
            return self.proxy_own_keys(cx);
        }
        self.check_key_count(cx)?;
        Ok(self.gc().own_keys(cx.vm).into_iter().map(|key| Key(cx.root(key))).collect())
    }

    /// Strings and typed arrays can have more indices than a list of keys may hold.
    fn check_key_count(self, cx: &Cx<'_>) -> Result<()> {
        let count = match self.class() {
            Class::String => self.gc().wrapped_string().map_or(0, |string| string.length),
            Class::TypedArray => self.gc().view().length.get(),
            _ => 0,
        };
        if count > MAX_ARRAY_ELEMENTS { Err(cx.too_many_elements()) } else { Ok(()) }
    }
}

impl Gc<ObjectCell> {
    /// Writes an existing writable property, unless the class provides it.
    fn overwrite_stored(self, vm: &Vm, key: Raw, value: Raw) -> bool {
        if let Some(index) = key.key_index() {
            if let Some((context, slot)) = self.aliased_argument(index) {
                context.set(&vm.heap, slot, value);
                return true;
            } else if self.element(index).is_some() {
                self.elements.get().set_element(vm, index, value);
                return true;
            }
        }
        let shape = self.shape(vm);
        shape.find(key).inspect(|&found| self.overwrite(vm, shape, found, value)).is_some()
    }
}

/// The last steps of OrdinarySetWithOwnDescriptor.
fn set_on_receiver<'s>(
    cx: &mut Cx<'s>,
    key: Key<'s>,
    value: Value<'s>,
    receiver: Value<'s>,
) -> Result<bool> {
    let Some(receiver) = receiver.as_object() else { return Ok(false) };
    let descriptor = match receiver.own_property(cx, key)? {
        Some(existing) if existing.writable != Some(true) => return Ok(false),
        Some(_) => Descriptor { value: Some(value), ..Descriptor::default() },
        None => Descriptor::data(value, Attributes::PLAIN),
    };
    receiver.try_define(cx, key, descriptor)
}
