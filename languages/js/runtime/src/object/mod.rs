//! Objects, and the operations on them that the specification builds from the internal methods.

mod array;
mod buffer;
mod cell;
mod class;
mod descriptor;
mod elements;
mod methods;
mod own;
mod property;
mod prototype;
mod proxy;
mod shape;
mod typed_array;

use std::any::Any;
use std::rc::Rc;

pub use buffer::{ArrayBuffer, MAX_BUFFER_BYTES};
pub use cell::{Location, ObjectCell};
pub use class::Class;
pub use descriptor::Descriptor;
pub use elements::{MAX_ARRAY_ELEMENTS, SPARSE_LENGTH, kind as element_kind};
pub use own::Own;
pub use property::{Attributes, Property};
pub use shape::{Pending, Shape, Shapes, flag as shape_flag};
pub use typed_array::{ElementType, TypedArray, View};

use crate::blueprint::{Blueprint, CommonShape};
use crate::cx::Cx;
use crate::error::{Completion, Result, Thrown};
use crate::handle::Value;
use crate::heap::{Gc, Header, Host, Kind};
use crate::key::{Key, Name, ToKey};
use crate::raw::Raw;

/// The inline room of an object whose properties are not known in advance.
pub const DEFAULT_CAPACITY: u8 = 4;

/// An object.
#[derive(Clone, Copy, Debug)]
pub struct Object<'s>(pub(crate) Value<'s>);

impl PartialEq for Object<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.gc() == other.gc()
    }
}

/// How far an object is closed to change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Integrity {
    /// Properties cannot be added, removed or reconfigured.
    Sealed,
    /// Nor can they be assigned to.
    Frozen,
}

impl<'s> Cx<'s> {
    #[inline(always)]
    pub(crate) fn root_object(&self, object: Gc<ObjectCell>) -> Object<'s> {
        Object(self.root(object.raw()))
    }

    /// A new plain object.
    pub fn object(&self) -> Object<'s> {
        self.root_object(ObjectCell::new(self.vm, self.vm.common_shape(CommonShape::Object)))
    }

    /// A new object whose internal slots are undefined.
    ///
    /// # Panics
    ///
    /// For a class that has a constructor of its own, such as that of functions.
    pub fn instance<'p>(
        &self,
        class: Class,
        prototype: impl Into<Option<Object<'p>>>,
    ) -> Object<'s> {
        assert!(
            class.can_start_blank() && class != Class::Global,
            "{class:?} has a constructor of its own"
        );
        self.root_object(self.blank(class, prototype.into()))
    }

    pub(crate) fn blank(&self, class: Class, prototype: Option<Object<'_>>) -> Gc<ObjectCell> {
        let capacity = match class {
            Class::Ordinary | Class::Error => DEFAULT_CAPACITY,
            Class::RegExp => 1,
            _ => 0,
        };
        ObjectCell::new(
            self.vm,
            self.vm.root_shape(prototype.map_or(Raw::NULL, |it| it.0.raw()), class, capacity),
        )
    }

    /// A copy of a regular expression that has no property but `lastIndex`. Panics for another object.
    pub fn copy_of_regexp(&self, original: Object<'_>) -> Object<'s> {
        let (original, shape) = (original.gc(), original.gc().shape(self.vm));
        assert!(
            original.class() == Class::RegExp
                && shape.count.get() == 1
                && !shape.has(shape_flag::UNIQUE)
        );
        self.root_object(ObjectCell::with_slots(self.vm, shape, |index| {
            original.inline(index as u32).get()
        }))
    }

    /// GetPrototypeFromConstructor. An undefined `new_target` gives the fallback.
    pub fn prototype_for(
        &mut self,
        new_target: Value<'s>,
        fallback: &'static Blueprint,
    ) -> Result<Object<'s>> {
        let given = new_target
            .as_object()
            .map(|constructor| constructor.get(self, Name::Prototype))
            .transpose()?;
        Ok(given.and_then(Value::as_object).unwrap_or_else(|| self.builtin(fallback)))
    }

    /// OrdinaryCreateFromConstructor.
    pub fn instance_for(
        &mut self,
        new_target: Value<'s>,
        class: Class,
        fallback: &'static Blueprint,
    ) -> Result<Object<'s>> {
        let prototype = self.prototype_for(new_target, fallback)?;
        Ok(self.instance(class, prototype))
    }

    /// Throws because an object refused an operation on a property.
    #[cold]
    pub(crate) fn refused(&self, verb: &str, key: Key<'_>) -> Thrown {
        self.type_error(format_args!("Cannot {verb} the property '{}'", key.describe(self)))
    }
}

impl<'s> Value<'s> {
    /// GetV.
    pub fn get(self, cx: &mut Cx<'s>, key: impl ToKey) -> Completion<'s> {
        let key = key.key(cx);
        let holder = match self.as_object() {
            Some(object) => object,
            None if self.is_nullish() => {
                let message = format_args!(
                    "Cannot read the property '{}' of {}",
                    key.describe(cx),
                    cx.display(self)
                );
                return Err(cx.type_error(message));
            }
            None if self.as_string().is_some()
                && (key.as_index().is_some() || key.is(cx, Name::Length)) =>
            {
                self.to_object(cx)?
            }
            None => cx.intrinsic(self.wrapper_class().1),
        };
        holder.get_for(cx, key, self)
    }

    /// GetMethod.
    pub fn get_method(self, cx: &mut Cx<'s>, key: impl ToKey) -> Result<Option<Value<'s>>> {
        let method = self.get(cx, key)?;
        if method.is_nullish() { Ok(None) } else { method.require_callable(cx).map(Some) }
    }

    /// Invoke.
    pub fn invoke(
        self,
        cx: &mut Cx<'s>,
        key: impl ToKey,
        arguments: &[Value<'_>],
    ) -> Completion<'s> {
        let method = self.get(cx, key)?;
        cx.call(method, self, arguments)
    }

    /// This value, or a `TypeError` if it is not a function.
    #[inline]
    pub fn require_callable(self, cx: &Cx<'_>) -> Completion<'s> {
        if self.is_callable() { Ok(self) } else { Err(cx.expected("a function", self)) }
    }

    /// This object, or a `TypeError` if it is none.
    #[inline]
    pub fn require_object(self, cx: &Cx<'_>) -> Result<Object<'s>> {
        self.as_object().ok_or_else(|| cx.expected("an object", self))
    }

    /// RequireInternalSlot.
    #[inline]
    pub fn require_instance(self, cx: &Cx<'_>, class: Class) -> Result<Object<'s>> {
        self.as_instance(class)
            .ok_or_else(|| cx.expected(&format!("an instance of {class:?}"), self))
    }

    /// IsArray.
    pub fn is_array(self, cx: &Cx<'s>) -> Result<bool> {
        let mut value = self;
        while let Some(proxy) = value.as_object().filter(|object| object.class().is_proxy()) {
            value = proxy.proxy_parts(cx)?.0.into();
        }
        Ok(value.as_instance(Class::Array).is_some())
    }
}

impl<'s> Object<'s> {
    #[inline(always)]
    pub(crate) fn gc(self) -> Gc<ObjectCell> {
        self.0.cell().cast()
    }

    /// The object as a value.
    #[inline(always)]
    pub fn value(self) -> Value<'s> {
        self.0
    }

    /// Its class.
    #[inline(always)]
    pub fn class(self) -> Class {
        self.gc().class()
    }

    #[inline]
    fn open_slot(self, index: u8) -> u32 {
        let (private, open) = self.class().slots();
        assert!(index < open, "the class has no such slot");
        (private + index).into()
    }

    /// One of the internal slots that its [`Class`] lists.
    #[inline]
    pub fn internal<'t>(self, cx: &Cx<'t>, index: u8) -> Value<'t> {
        cx.root(self.gc().inline(self.open_slot(index)).get())
    }

    /// Writes one of the internal slots that its [`Class`] lists.
    #[inline]
    pub fn set_internal<'v>(self, cx: &Cx<'_>, index: u8, value: impl Into<Value<'v>>) {
        self.gc().set_inline(cx.vm, self.open_slot(index), value.into().raw());
    }

    /// The Rust data of a host object or a regular expression.
    pub fn host_data<T: Any>(self) -> Option<Rc<T>> {
        let host = matches!(self.class(), Class::Host | Class::RegExp)
            .then(|| self.gc().inline(0).get())?;
        Rc::clone(&host.downcast::<Host>()?.data).downcast().ok()
    }

    /// Gives a host object or a regular expression Rust data, of about `size` bytes.
    pub fn set_host_data(self, cx: &Cx<'_>, data: Rc<dyn Any>, size: usize) {
        assert!(
            matches!(self.class(), Class::Host | Class::RegExp),
            "the class holds no Rust data"
        );
        cx.vm.heap.note_external(size);
        let host = cx.vm.heap.allocate_old(Host { header: Header::plain(Kind::Host), data }, 0);
        self.gc().set_inline(cx.vm, 0, host.raw());
    }

    /// Whether this is a built-in none of whose own properties has been changed or removed.
    pub fn is_pristine(self, cx: &Cx<'_>) -> bool {
        self.gc().full_shape(cx.vm).is_pristine.get()
    }

    /// Whether it inherits straight from `prototype`, and has just `count` plainly added properties.
    pub fn is_bare_instance(self, cx: &Cx<'_>, prototype: Object<'_>, count: u32) -> bool {
        let shape = self.gc().shape(cx.vm);
        shape.prototype.get() == prototype.0.raw()
            && shape.count.get() == count
            && !shape.has(shape_flag::UNIQUE)
    }

    /// Get.
    #[inline]
    pub fn get(self, cx: &mut Cx<'s>, key: impl ToKey) -> Completion<'s> {
        let key = key.key(cx);
        match key.as_index().and_then(|index| self.gc().element(index)) {
            Some(element) => Ok(cx.root(element)),
            None => self.get_for(cx, key, self.0),
        }
    }

    /// HasProperty, then Get.
    #[inline]
    pub fn get_if_present(self, cx: &mut Cx<'s>, key: impl ToKey) -> Result<Option<Value<'s>>> {
        let key = key.key(cx);
        match key.as_index().and_then(|index| self.gc().element(index)) {
            Some(element) => Ok(Some(cx.root(element))),
            None if self.has_key(cx, key)? => self.get_for(cx, key, self.0).map(Some),
            None => Ok(None),
        }
    }

    /// The value of an own or inherited data property, if finding it needs no JavaScript to run.
    pub fn peek<'t>(self, cx: &Cx<'t>, key: impl ToKey) -> Option<Value<'t>> {
        match self.gc().lookup(cx.vm, key.key(cx).raw()).1 {
            Own::Data(value, _) if value != Raw::HOLE => Some(cx.root(value)),
            _ => None,
        }
    }

    /// Set, which throws if the object refuses.
    #[inline]
    pub fn set(self, cx: &mut Cx<'s>, key: impl ToKey, value: impl Into<Value<'s>>) -> Result<()> {
        let (key, value) = (key.key(cx), value.into());
        let is_done = key
            .as_index()
            .is_some_and(|index| self.gc().try_store_element(cx.vm, index, value.raw()));
        if is_done || self.try_set(cx, key, value, self.0)? {
            Ok(())
        } else {
            Err(cx.refused("assign to", key))
        }
    }

    /// HasProperty.
    pub fn has(self, cx: &mut Cx<'s>, key: impl ToKey) -> Result<bool> {
        self.has_key(cx, key.key(cx))
    }

    /// Whether an own property exists, and if so whether it is enumerable.
    #[inline]
    pub fn enumerability(self, cx: &mut Cx<'s>, key: Key<'s>) -> Result<Option<bool>> {
        match self.gc().own(cx.vm, key.raw()) {
            Own::Intercepted | Own::Data(Raw::HOLE, _) => {
                Ok(self.own_property(cx, key)?.and_then(|it| it.enumerable))
            }
            own => Ok(own.attributes().map(|attributes| attributes.has(Attributes::ENUMERABLE))),
        }
    }

    /// DeletePropertyOrThrow.
    pub fn delete(self, cx: &mut Cx<'s>, key: impl ToKey) -> Result<()> {
        let key = key.key(cx);
        if self.try_delete(cx, key)? { Ok(()) } else { Err(cx.refused("delete", key)) }
    }

    /// DefinePropertyOrThrow.
    pub fn define(
        self,
        cx: &mut Cx<'s>,
        key: impl ToKey,
        descriptor: Descriptor<'s>,
    ) -> Result<()> {
        let key = key.key(cx);
        if self.try_define(cx, key, descriptor)? { Ok(()) } else { Err(cx.refused("define", key)) }
    }

    /// CreateDataPropertyOrThrow.
    #[inline]
    pub fn create(
        self,
        cx: &mut Cx<'s>,
        key: impl ToKey,
        value: impl Into<Value<'s>>,
    ) -> Result<()> {
        let (key, value, object) = (key.key(cx), value.into(), self.gc());
        let is_plain = matches!(object.class(), Class::Ordinary | Class::Array);
        match key.as_index() {
            Some(index) if is_plain && object.add_dense(cx.vm, index, value.raw()) => Ok(()),
            None if object.class() == Class::Ordinary
                && !object.shape(cx.vm).has(shape_flag::UNIQUE)
                && object.shape(cx.vm).find(key.raw()).is_none() =>
            {
                object.add_property(cx.vm, key.raw(), Attributes::PLAIN, value.raw());
                Ok(())
            }
            _ => self.define(cx, key, Descriptor::data(value, Attributes::PLAIN)),
        }
    }

    /// Creates or replaces a data property without asking, as suits an object that is being built.
    /// Does nothing if the object's class provides or intercepts the key.
    pub fn insert<'v>(
        self,
        cx: &Cx<'_>,
        key: impl ToKey,
        value: impl Into<Value<'v>>,
        attributes: Attributes,
    ) {
        let key = key.key(cx).raw();
        if self.class() != Class::Namespace && self.gc().exotic_own(cx.vm, key).is_none() {
            self.gc().put(cx.vm, key, attributes, value.into().raw());
        }
    }

    /// LengthOfArrayLike.
    #[inline]
    pub fn length(self, cx: &mut Cx<'s>) -> Result<u64> {
        match self.class() {
            Class::Array => Ok(self.gc().array_length().into()),
            _ => self.get(cx, Name::Length)?.to_length(cx),
        }
    }

    /// SpeciesConstructor.
    pub fn species(self, cx: &mut Cx<'s>, fallback: Object<'s>) -> Completion<'s> {
        let Some(constructor) = self.get(cx, Name::Constructor)?.defined() else {
            return Ok(fallback.0);
        };
        match constructor.require_object(cx)?.get(cx, Name::Species)? {
            species if species.is_nullish() => Ok(fallback.0),
            species if species.is_constructor() => Ok(species),
            species => Err(cx.expected("a constructor", species)),
        }
    }

    /// CopyDataProperties.
    pub fn copy_properties(
        self,
        cx: &mut Cx<'s>,
        source: Object<'s>,
        excluded: &[Key<'s>],
    ) -> Result<()> {
        for key in source.own_keys(cx)?.into_iter().filter(|key| !excluded.contains(key)) {
            let cx = &mut cx.step()?;
            if source.enumerability(cx, key)? == Some(true) {
                let value = source.get(cx, key)?;
                self.create(cx, key, value)?;
            }
        }
        Ok(())
    }

    /// SetIntegrityLevel, which throws if the object refuses.
    pub fn restrict(self, cx: &mut Cx<'s>, level: Integrity) -> Result<()> {
        if !self.try_prevent_extensions(cx)? {
            return Err(cx.type_error("Cannot prevent extensions of the object"));
        }
        for key in self.own_keys(cx)? {
            let cx = &mut cx.step()?;
            let mut descriptor = Descriptor { configurable: Some(false), ..Descriptor::default() };
            if level == Integrity::Frozen {
                let Some(current) = self.own_property(cx, key)? else { continue };
                descriptor.writable = current.writable.and(Some(false));
            }
            self.define(cx, key, descriptor)?;
        }
        Ok(())
    }

    /// TestIntegrityLevel.
    pub fn is_restricted(self, cx: &mut Cx<'s>, level: Integrity) -> Result<bool> {
        if self.is_extensible(cx)? {
            return Ok(false);
        }
        for key in self.own_keys(cx)? {
            let is_open = |it: Descriptor| {
                it.configurable == Some(true)
                    || level == Integrity::Frozen && it.writable == Some(true)
            };
            if self.own_property(&mut cx.step()?, key)?.is_some_and(is_open) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
