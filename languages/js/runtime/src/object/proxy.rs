//! The internal methods of proxies, with the invariants that their handlers must keep.

use rustc_hash::FxHashSet;

use super::{Class, Descriptor, Object, ObjectCell};
use crate::cx::Cx;
use crate::error::{Completion, Result};
use crate::function::{Args, NativeFunction};
use crate::handle::Value;
use crate::key::Key;
use crate::raw::Raw;

// The first internal slot holds the code of a callable proxy, as it does for any function.
const TARGET: u32 = 1;
const HANDLER: u32 = 2;

static CALLABLE: NativeFunction = NativeFunction::new("", 0, call_proxy);
static CONSTRUCTIBLE: NativeFunction = NativeFunction::constructor("", 0, call_proxy);

/// The target of a proxy, and the handler's method for one operation if it has one.
struct Trap<'s> {
    name: &'static str,
    target: Object<'s>,
    handler: Object<'s>,
    method: Option<Value<'s>>,
}

impl<'s> Trap<'s> {
    /// Calls the method with the target and more arguments, if there is a method.
    fn call(&self, cx: &mut Cx<'s>, arguments: &[Value<'s>]) -> Result<Option<Value<'s>>> {
        let all: smallvec::SmallVec<[Value; 4]> =
            [self.target.0].into_iter().chain(arguments.iter().copied()).collect();
        self.method.map(|method| cx.call(method, self.handler, &all)).transpose()
    }

    fn ensure(&self, cx: &Cx<'_>, is_consistent: bool) -> Result<()> {
        if is_consistent {
            return Ok(());
        }
        Err(cx.type_error(format_args!(
            "The result of the proxy's '{}' trap contradicts its target",
            self.name
        )))
    }

    /// Checks that the target could lack a property that the handler says is absent.
    fn ensure_removable(&self, cx: &mut Cx<'s>, current: Option<Descriptor<'s>>) -> Result<()> {
        let Some(current) = current else { return Ok(()) };
        let is_removable = current.configurable == Some(true) && self.target.is_extensible(cx)?;
        self.ensure(cx, is_removable)
    }

    /// The target's property, if it can never change.
    fn fixed_property(&self, cx: &mut Cx<'s>, key: Key<'s>) -> Result<Option<Descriptor<'s>>> {
        Ok(self
            .target
            .own_property(cx, key)?
            .filter(|it| it.configurable == Some(false) && it.writable != Some(true)))
    }
}

fn call_proxy<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let new_target = args.new_target().defined();
    let trap = args.callee().trap(cx, if new_target.is_some() { "construct" } else { "apply" })?;
    let arguments: Vec<_> = args.iter().collect();
    let list = cx.array(&arguments).into();
    match new_target {
        None => trap
            .call(cx, &[args.this(), list])?
            .map_or_else(|| cx.call(trap.target, args.this(), &arguments), Ok),
        Some(new_target) => match trap.call(cx, &[list, new_target])? {
            Some(result) => result.require_object(cx),
            None => cx.construct_for(trap.target.0, &arguments, new_target),
        }
        .map(Value::from),
    }
}

impl<'s> Cx<'s> {
    /// ProxyCreate.
    pub fn proxy(&self, target: Object<'_>, handler: Object<'_>) -> Object<'s> {
        let (class, code) = match target.0 {
            it if it.is_constructor() => {
                (Class::CallableProxy, self.vm.native_code(&CONSTRUCTIBLE).raw())
            }
            it if it.is_callable() => (Class::CallableProxy, self.vm.native_code(&CALLABLE).raw()),
            _ => (Class::Proxy, Raw::UNDEFINED),
        };
        let slots = [code, target.0.raw(), handler.0.raw()];
        self.root_object(ObjectCell::with_slots(
            self.vm,
            self.vm.root_shape(Raw::NULL, class, 0),
            |index| slots[index],
        ))
    }
}

impl<'s> Object<'s> {
    /// Revokes a proxy. Does nothing to another object.
    pub fn revoke(self) {
        if self.class().is_proxy() {
            [TARGET, HANDLER].into_iter().for_each(|slot| self.gc().inline(slot).set(Raw::NULL));
        }
    }

    pub(super) fn proxy_parts(self, cx: &Cx<'s>) -> Result<(Object<'s>, Object<'s>)> {
        let part = |slot| cx.root(self.gc().inline(slot).get()).as_object();
        part(TARGET).zip(part(HANDLER)).ok_or_else(|| cx.type_error("The proxy has been revoked"))
    }

    fn trap(self, cx: &mut Cx<'s>, name: &'static str) -> Result<Trap<'s>> {
        cx.check_recursion()?;
        let (target, handler) = self.proxy_parts(cx)?;
        Ok(Trap { name, target, handler, method: handler.0.get_method(cx, name)? })
    }

    pub(super) fn proxy_prototype(self, cx: &mut Cx<'s>) -> Result<Option<Object<'s>>> {
        let trap = self.trap(cx, "getPrototypeOf")?;
        let Some(result) = trap.call(cx, &[])? else { return trap.target.prototype(cx) };
        let prototype = if result.is_null() { None } else { Some(result.require_object(cx)?) };
        let is_consistent =
            trap.target.is_extensible(cx)? || trap.target.prototype(cx)? == prototype;
        trap.ensure(cx, is_consistent).map(|()| prototype)
    }

    pub(super) fn proxy_set_prototype(
        self,
        cx: &mut Cx<'s>,
        prototype: Option<Object<'s>>,
    ) -> Result<bool> {
        let trap = self.trap(cx, "setPrototypeOf")?;
        let Some(result) = trap.call(cx, &[prototype.map_or(Value::NULL, Value::from)])? else {
            return trap.target.try_set_prototype(cx, prototype);
        };
        let is_consistent = !result.is_truthy()
            || trap.target.is_extensible(cx)?
            || trap.target.prototype(cx)? == prototype;
        trap.ensure(cx, is_consistent).map(|()| result.is_truthy())
    }

    pub(super) fn proxy_is_extensible(self, cx: &mut Cx<'s>) -> Result<bool> {
        let trap = self.trap(cx, "isExtensible")?;
        let result = trap.call(cx, &[])?;
        let actual = trap.target.is_extensible(cx)?;
        trap.ensure(cx, result.is_none_or(|result| result.is_truthy() == actual)).map(|()| actual)
    }

    pub(super) fn proxy_prevent_extensions(self, cx: &mut Cx<'s>) -> Result<bool> {
        let trap = self.trap(cx, "preventExtensions")?;
        let Some(result) = trap.call(cx, &[])? else {
            return trap.target.try_prevent_extensions(cx);
        };
        let is_consistent = !(result.is_truthy() && trap.target.is_extensible(cx)?);
        trap.ensure(cx, is_consistent).map(|()| result.is_truthy())
    }

    pub(super) fn proxy_own_property(
        self,
        cx: &mut Cx<'s>,
        key: Key<'s>,
    ) -> Result<Option<Descriptor<'s>>> {
        let trap = self.trap(cx, "getOwnPropertyDescriptor")?;
        let Some(result) = trap.call(cx, &[key.to_value(cx)])? else {
            return trap.target.own_property(cx, key);
        };
        trap.ensure(cx, result.is_object() || result.is_undefined())?;
        let current = trap.target.own_property(cx, key)?;
        if result.is_undefined() {
            return trap.ensure_removable(cx, current).map(|()| None);
        }
        let is_extensible = trap.target.is_extensible(cx)?;
        let descriptor = Descriptor::from_object(cx, result)?.merged(None);
        trap.ensure(cx, descriptor.is_allowed(cx, current.as_ref(), is_extensible))?;
        let is_as_fixed =
            |it: Descriptor| it.configurable == Some(false) && it.writable == descriptor.writable;
        trap.ensure(cx, descriptor.configurable == Some(true) || current.is_some_and(is_as_fixed))?;
        Ok(Some(descriptor))
    }

    pub(super) fn proxy_define(
        self,
        cx: &mut Cx<'s>,
        key: Key<'s>,
        descriptor: Descriptor<'s>,
    ) -> Result<bool> {
        let trap = self.trap(cx, "defineProperty")?;
        match trap.call(cx, &[key.to_value(cx), descriptor.to_object(cx).into()])? {
            None => return trap.target.try_define(cx, key, descriptor),
            Some(result) if !result.is_truthy() => return Ok(false),
            Some(_) => {}
        }
        let current = trap.target.own_property(cx, key)?;
        let is_extensible = trap.target.is_extensible(cx)?;
        let claims_too_much = match current.filter(|it| it.configurable == Some(false)) {
            Some(current) => current.writable == Some(true) && descriptor.writable == Some(false),
            None => descriptor.configurable == Some(false),
        };
        trap.ensure(
            cx,
            descriptor.is_allowed(cx, current.as_ref(), is_extensible) && !claims_too_much,
        )
        .map(|()| true)
    }

    pub(super) fn proxy_has(self, cx: &mut Cx<'s>, key: Key<'s>) -> Result<bool> {
        let trap = self.trap(cx, "has")?;
        let Some(result) = trap.call(cx, &[key.to_value(cx)])? else {
            return trap.target.has_key(cx, key);
        };
        if !result.is_truthy() {
            let current = trap.target.own_property(cx, key)?;
            trap.ensure_removable(cx, current)?;
        }
        Ok(result.is_truthy())
    }

    pub(super) fn proxy_get(
        self,
        cx: &mut Cx<'s>,
        key: Key<'s>,
        receiver: Value<'s>,
    ) -> Completion<'s> {
        let trap = self.trap(cx, "get")?;
        let Some(result) = trap.call(cx, &[key.to_value(cx), receiver])? else {
            return trap.target.get_for(cx, key, receiver);
        };
        let forced = trap
            .fixed_property(cx, key)?
            .and_then(|it| it.value.or(it.get.filter(|get| get.is_undefined())));
        trap.ensure(cx, forced.is_none_or(|value| value.is_same(cx, result))).map(|()| result)
    }

    pub(super) fn proxy_set(
        self,
        cx: &mut Cx<'s>,
        key: Key<'s>,
        value: Value<'s>,
        receiver: Value<'s>,
    ) -> Result<bool> {
        let trap = self.trap(cx, "set")?;
        let Some(result) = trap.call(cx, &[key.to_value(cx), value, receiver])? else {
            return trap.target.try_set(cx, key, value, receiver);
        };
        if result.is_truthy()
            && let Some(fixed) = trap.fixed_property(cx, key)?
        {
            trap.ensure(
                cx,
                fixed
                    .value
                    .map_or(fixed.set.is_some_and(Value::is_callable), |it| it.is_same(cx, value)),
            )?;
        }
        Ok(result.is_truthy())
    }

    pub(super) fn proxy_delete(self, cx: &mut Cx<'s>, key: Key<'s>) -> Result<bool> {
        let trap = self.trap(cx, "deleteProperty")?;
        let Some(result) = trap.call(cx, &[key.to_value(cx)])? else {
            return trap.target.try_delete(cx, key);
        };
        if result.is_truthy() {
            let current = trap.target.own_property(cx, key)?;
            trap.ensure_removable(cx, current)?;
        }
        Ok(result.is_truthy())
    }

    pub(super) fn proxy_own_keys(self, cx: &mut Cx<'s>) -> Result<Vec<Key<'s>>> {
        let trap = self.trap(cx, "ownKeys")?;
        let Some(result) = trap.call(cx, &[])? else { return trap.target.own_keys(cx) };
        let mut keys = Vec::new();
        for value in cx.list_from_array_like(result)? {
            if value.as_string().is_none() && value.as_symbol().is_none() {
                return Err(cx.expected("a property key", value));
            }
            keys.push(value.to_key(cx)?);
        }
        let mut unmatched: FxHashSet<Key> = keys.iter().copied().collect();
        trap.ensure(cx, unmatched.len() == keys.len())?;
        let is_extensible = trap.target.is_extensible(cx)?;
        let mut is_complete = true;
        for key in trap.target.own_keys(cx)? {
            let is_fixed =
                trap.target.own_property(cx, key)?.is_some_and(|it| it.configurable == Some(false));
            is_complete &= unmatched.remove(&key) || is_extensible && !is_fixed;
        }
        trap.ensure(cx, is_complete && (is_extensible || unmatched.is_empty())).map(|()| keys)
    }
}
