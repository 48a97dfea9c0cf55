//! Property access.

use surmise_js_bytecode::Definition;

use crate::blueprint::Intrinsic;
use crate::cx::Cx;
use crate::error::{Completion, Result};
use crate::feedback::{
    Action, CacheEntry, CacheState, Keyed, PropertyCache, entry_for_load, entry_for_store,
};
use crate::function::{Code, slot};
use crate::handle::Value;
use crate::heap::{Gc, Store};
use crate::key::{Key, Name};
use crate::object::{Attributes, Class, Descriptor, Object, ObjectCell, Own};
use crate::raw::Raw;
use crate::string::StringCell;
use crate::vm::Vm;

/// The entry that a site or, once it is megamorphic, a table of the stub cache has for a receiver.
#[inline(always)]
fn known_entry<'a>(
    cache: &'a PropertyCache,
    stubs: &'a crate::feedback::Stubs,
    receiver: Raw,
) -> Option<&'a CacheEntry> {
    let shape = receiver.as_cell()?.shape.get();
    if cache.state.get() == CacheState::Megamorphic
        && let Some(entry) = stubs.find(shape, cache.name.get())
    {
        return Some(entry);
    }
    cache.find(shape)
}

/// Loads through any entry that needs no call. Returns the hole if there is none.
#[inline(never)]
pub extern "C" fn probe_load(vm: &Vm, receiver: Raw, cache: &PropertyCache) -> Raw {
    known_entry(cache, &vm.stub_cache.loads, receiver)
        .and_then(|entry| entry.load(receiver))
        .unwrap_or(Raw::HOLE)
}

/// Stores through any entry that needs no call, and says whether there was one.
#[inline(never)]
pub extern "C" fn probe_store(vm: &Vm, receiver: Raw, value: Raw, cache: &PropertyCache) -> u32 {
    known_entry(cache, &vm.stub_cache.stores, receiver)
        .is_some_and(|entry| entry.store(vm, receiver, value))
        .into()
}

fn remember(
    vm: &Vm,
    cache: &PropertyCache,
    code: Gc<Code>,
    entry: Option<CacheEntry>,
    stubs: Option<&crate::feedback::Stubs>,
) {
    let Some(entry) = entry else { return cache.state.set(CacheState::Megamorphic) };
    cache.update(vm, code, &entry);
    if let Some(stubs) = stubs.filter(|_| cache.state.get() == CacheState::Megamorphic) {
        vm.stub_cache.insert(stubs, cache.name.get(), &entry);
    }
}

pub fn get_named<'s>(
    cx: &mut Cx<'s>,
    object: Value<'s>,
    cache: &PropertyCache,
    code: Gc<Code>,
) -> Completion<'s> {
    let (vm, name) = (cx.vm, cache.name.get());
    let getter =
        known_entry(cache, &vm.stub_cache.loads, object.raw()).and_then(|entry| {
            match entry.action.get() {
                Action::Accessor => entry.holds().then(|| entry.target.get()),
                Action::OwnAccessor => Some(
                    object.raw().cast::<ObjectCell>().read(entry.location()).cast::<Store>().get(0),
                ),
                _ => None,
            }
        });
    if let Some(getter) = getter.filter(|getter| getter.is_cell()) {
        return cx.call(cx.root(getter), object, &[]);
    }
    remember(vm, cache, code, entry_for_load(vm, object.raw(), name), Some(&vm.stub_cache.loads));
    object.get(cx, Key(cx.root(name)))
}

/// PutValue, for a property.
fn assign<'s>(
    cx: &mut Cx<'s>,
    base: Value<'s>,
    key: Key<'s>,
    value: Value<'s>,
    receiver: Value<'s>,
    is_strict: bool,
) -> Completion<'s> {
    if base.is_nullish() {
        return Err(cx.type_error(format_args!(
            "Cannot set the property '{}' of {}",
            key.describe(cx),
            cx.display(base)
        )));
    }
    let is_done = base.to_object(cx)?.try_set(cx, key, value, receiver)?;
    if is_done || !is_strict { Ok(value) } else { Err(cx.refused("assign to", key)) }
}

pub fn set_named<'s>(
    cx: &mut Cx<'s>,
    object: Value<'s>,
    value: Value<'s>,
    cache: &PropertyCache,
    code: Gc<Code>,
) -> Completion<'s> {
    let (vm, name) = (cx.vm, cache.name.get());
    if let Some(entry) = known_entry(cache, &vm.stub_cache.stores, object.raw())
        && entry.action.get() == Action::Accessor
        && entry.holds()
    {
        return cx.call(cx.root(entry.target.get()), object, &[value]).and(Ok(value));
    }
    remember(
        vm,
        cache,
        code,
        entry_for_store(vm, object.raw(), name, false),
        Some(&vm.stub_cache.stores),
    );
    assign(cx, object, Key(cx.root(name)), value, object, cache.is_strict)
}

pub fn define_named<'s>(
    cx: &mut Cx<'s>,
    object: Value<'s>,
    value: Value<'s>,
    cache: &PropertyCache,
    code: Gc<Code>,
) -> Completion<'s> {
    let name = cache.name.get();
    if cache.state.get() != CacheState::Megamorphic {
        remember(cx.vm, cache, code, entry_for_store(cx.vm, object.raw(), name, true), None);
    }
    Object(object).create(cx, Key(cx.root(name)), value).and(Ok(value))
}

/// A keyed load that is not of a plain element but runs no JavaScript. Returns the hole otherwise.
#[inline(never)]
pub fn probe_keyed(vm: &Vm, receiver: Raw, key: Raw, feedback: &Keyed) -> Raw {
    let Some(key) = key.as_key(vm) else { return Raw::HOLE };
    if let Some(object) = receiver.downcast::<ObjectCell>() {
        match key.key_index() {
            None => feedback.named.set(true),
            Some(index) if object.element(index).is_some() => {
                feedback.record_kind(object.elements.get().element_kind())
            }
            Some(_) => feedback.out_of_bounds.set(true),
        }
        return match object.lookup(vm, key).1 {
            Own::Data(value, _) => value,
            Own::Missing | Own::Blocked => Raw::UNDEFINED,
            Own::Accessor(..) | Own::Intercepted => Raw::HOLE,
        };
    }
    let unit = || receiver.downcast::<StringCell>()?.chars(vm).get(key.key_index()? as usize);
    unit()
        .inspect(|_| feedback.string.set(true))
        .map_or(Raw::HOLE, |unit| vm.short_string(Some(unit)).raw())
}

/// The key of an access, which is not converted if the base is null or undefined.
fn key_of<'s>(cx: &mut Cx<'s>, base: Value<'s>, key: Value<'s>) -> Result<Key<'s>> {
    if key.is_object() {
        base.require_coercible(cx)?;
    }
    key.to_key(cx)
}

pub fn get_keyed<'s>(
    cx: &mut Cx<'s>,
    object: Value<'s>,
    key: Value<'s>,
    feedback: &Keyed,
) -> Completion<'s> {
    feedback.generic.set(true);
    let key = key_of(cx, object, key)?;
    object.get(cx, key)
}

pub fn set_keyed<'s>(
    cx: &mut Cx<'s>,
    object: Value<'s>,
    key: Value<'s>,
    value: Value<'s>,
    feedback: &Keyed,
) -> Completion<'s> {
    let key = key_of(cx, object, key)?;
    match (object.as_object().map(Object::gc), key.as_index()) {
        (Some(_), None) => feedback.named.set(true),
        (Some(object), Some(index)) if !object.class().has_exotic_indices() => {
            feedback
                .out_of_bounds
                .set(feedback.out_of_bounds.get() || object.element(index).is_none());
            if cx.vm.plain_indexed_prototypes.0.holds.get()
                && object.add_dense(cx.vm, index, value.raw())
            {
                feedback.record_kind(object.elements.get().element_kind());
                return Ok(value);
            }
            feedback.generic.set(true);
        }
        _ => feedback.generic.set(true),
    }
    assign(cx, object, key, value, object, feedback.is_strict)
}

pub fn define_keyed<'s>(
    cx: &mut Cx<'s>,
    object: Value<'s>,
    key: Value<'s>,
    value: Value<'s>,
    flags: u32,
) -> Result<()> {
    let key = key.to_key(cx)?;
    let enumerable = flags & Definition::ENUMERABLE != 0;
    let accessor = Descriptor {
        enumerable: Some(enumerable),
        configurable: Some(true),
        ..Descriptor::default()
    };
    let descriptor = match flags & !Definition::ENUMERABLE {
        Definition::GETTER => Descriptor { get: Some(value), ..accessor },
        Definition::SETTER => Descriptor { set: Some(value), ..accessor },
        _ => Descriptor::data(value, Attributes::HIDDEN.with(Attributes::ENUMERABLE, enumerable)),
    };
    Object(object).define(cx, key, descriptor)
}

pub fn delete<'s>(
    cx: &mut Cx<'s>,
    object: Value<'s>,
    key: Value<'s>,
    is_strict: bool,
) -> Result<bool> {
    let (object, key) = (object.to_object(cx)?, key.to_key(cx)?);
    if is_strict { object.delete(cx, key).and(Ok(true)) } else { object.try_delete(cx, key) }
}

pub fn has_property<'s>(cx: &mut Cx<'s>, key: Value<'s>, object: Value<'s>) -> Result<bool> {
    let (object, key) = (object.require_object(cx)?, key.to_key(cx)?);
    object.has_key(cx, key)
}

/// `instanceof`, if the target is a plain constructor and no proxy is involved.
fn ordinary_instance_of(vm: &Vm, value: Raw, target: Raw) -> Option<bool> {
    let is_plain = target.callable_code()?.mode.get() != crate::function::Mode::Forwards
        && vm.cached_data(target, vm.name(Name::HasInstance))?
            == vm.intrinsic(Intrinsic::HasInstance).raw();
    let prototype = vm
        .cached_data(target, vm.name(Name::Prototype))
        .filter(|_| is_plain)?
        .downcast::<ObjectCell>()?;
    value.inherits_from(vm, prototype)
}

impl Raw {
    /// Whether this is an object with `prototype` on its chain, unless a proxy would have to tell.
    #[inline]
    pub fn inherits_from(self, vm: &Vm, prototype: Gc<ObjectCell>) -> Option<bool> {
        let Some(mut object) = self.downcast::<ObjectCell>() else { return Some(false) };
        while !object.class().is_proxy() {
            match object.shape(vm).prototype() {
                Some(next) if next != prototype => object = next,
                found => return Some(found.is_some()),
            }
        }
        None
    }
}

pub fn instance_of<'s>(cx: &mut Cx<'s>, value: Value<'s>, target: Value<'s>) -> Result<bool> {
    ordinary_instance_of(cx.vm, value.raw(), target.raw())
        .map_or_else(|| value.is_instance_of(cx, target), Ok)
}

pub fn check_coercible<'s>(cx: &mut Cx<'s>, object: Value<'s>) -> Completion<'s> {
    object.require_coercible(cx)
}

pub fn get_super_base<'s>(cx: &mut Cx<'s>, method: Value<'s>) -> Completion<'s> {
    let method = Object(method);
    // A class constructor keeps a shape where methods keep their home, which is its `prototype`.
    let home = if method.0.is_constructor() {
        method.get(cx, Name::Prototype)?
    } else {
        cx.root(method.gc().inline(slot::EXTRA).get())
    };
    Ok(home.require_object(cx)?.prototype(cx)?.map_or(Value::NULL, Value::from))
}

pub fn get_super<'s>(
    cx: &mut Cx<'s>,
    base: Value<'s>,
    key: Value<'s>,
    receiver: Value<'s>,
) -> Completion<'s> {
    let (base, key) = (base.to_object(cx)?, key.to_key(cx)?);
    base.get_for(cx, key, receiver)
}

pub fn set_super<'s>(
    cx: &mut Cx<'s>,
    base: Value<'s>,
    key: Value<'s>,
    value: Value<'s>,
    receiver: Value<'s>,
    is_strict: bool,
) -> Completion<'s> {
    let key = key_of(cx, base, key)?;
    assign(cx, base, key, value, receiver, is_strict)
}

/// The private member of an object, which proxies do not intercept and prototypes do not pass on.
fn private_member(cx: &Cx<'_>, object: Value<'_>, name: Value<'_>) -> Result<Own> {
    match object
        .as_object()
        .map_or(Own::Missing, |object| object.gc().own_in_shape(cx.vm, name.raw()))
    {
        Own::Missing => Err(cx.type_error(format_args!(
            "{} is not a member of {}",
            Key(name).describe(cx),
            cx.describe(object)
        ))),
        own => Ok(own),
    }
}

/// Whether a site may cache a private name. It keeps to the first that it sees.
fn caches_name(cache: &PropertyCache, name: Value<'_>) -> bool {
    if cache.name.get() == Raw::UNDEFINED {
        cache.name.set(name.raw());
    }
    cache.name.get() == name.raw()
}

pub fn get_private<'s>(
    cx: &mut Cx<'s>,
    object: Value<'s>,
    name: Value<'s>,
    cache: &PropertyCache,
    code: Gc<Code>,
) -> Completion<'s> {
    match private_member(cx, object, name)? {
        Own::Data(value, _) => {
            let entry = entry_for_load(cx.vm, object.raw(), name.raw());
            remember(cx.vm, cache, code, entry.filter(|_| caches_name(cache, name)), None);
            Ok(cx.root(value))
        }
        Own::Accessor(pair, _) if pair.get(0).is_cell() => {
            cx.call(cx.root(pair.get(0)), object, &[])
        }
        _ => Err(cx.refused("read", Key(name))),
    }
}

pub fn set_private<'s>(
    cx: &mut Cx<'s>,
    object: Value<'s>,
    name: Value<'s>,
    value: Value<'s>,
    cache: &PropertyCache,
    code: Gc<Code>,
) -> Completion<'s> {
    match private_member(cx, object, name)? {
        Own::Data(_, attributes) if attributes.has(Attributes::WRITABLE) => {
            Object(object).gc().put(cx.vm, name.raw(), Attributes::WRITABLE, value.raw());
            let entry = entry_for_store(cx.vm, object.raw(), name.raw(), false);
            remember(cx.vm, cache, code, entry.filter(|_| caches_name(cache, name)), None);
            Ok(value)
        }
        Own::Accessor(pair, _) if pair.get(1).is_cell() => {
            cx.call(cx.root(pair.get(1)), object, &[value]).and(Ok(value))
        }
        _ => Err(cx.refused("assign to", Key(name))),
    }
}

pub fn define_private<'s>(
    cx: &mut Cx<'s>,
    object: Value<'s>,
    name: Value<'s>,
    value: Value<'s>,
    flags: u32,
) -> Result<()> {
    let (vm, object, key) = (cx.vm, Object(object).gc(), name.raw());
    let is_accessor = flags & (Definition::GETTER | Definition::SETTER) != 0;
    let half = u32::from(flags & Definition::SETTER != 0);
    match object.own_in_shape(vm, key) {
        Own::Missing if is_accessor => {
            let pair = Store::filled(&vm.heap, 2, Raw::UNDEFINED);
            pair.set(&vm.heap, half, value.raw());
            object.add_property(vm, key, Attributes::ACCESSOR, pair.raw());
        }
        Own::Missing => object.add_property(
            vm,
            key,
            Attributes::FIXED.with(Attributes::WRITABLE, flags & Definition::METHOD == 0),
            value.raw(),
        ),
        Own::Accessor(pair, _) if is_accessor && pair.get(half) == Raw::UNDEFINED => {
            pair.set(&vm.heap, half, value.raw())
        }
        _ => {
            return Err(cx.type_error(format_args!(
                "The object already has the member {}",
                Key(name).describe(cx)
            )));
        }
    }
    Ok(())
}

pub fn has_private<'s>(cx: &mut Cx<'s>, object: Value<'s>, name: Value<'s>) -> Result<bool> {
    Ok(object.require_object(cx)?.gc().own_in_shape(cx.vm, name.raw()).attributes().is_some())
}

impl Raw {
    /// The receiver of a function that was found in the object of a `with` statement or of `eval`.
    pub fn implicit_receiver(self) -> Raw {
        self.downcast::<ObjectCell>()
            .filter(|object| object.class() != Class::Variables)
            .map_or(Raw::UNDEFINED, Gc::raw)
    }
}
