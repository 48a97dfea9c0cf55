//! `WeakMap`, `WeakSet`, `WeakRef` and `FinalizationRegistry`.

use surmise_js_runtime::{Cursor, Table};

use super::collection::{construct, delete, get, has};
use super::prelude::*;

pub static MAP: Blueprint = Blueprint::function(
    NativeFunction::constructor("WeakMap", 0, |cx, args| {
        construct(cx, args, Class::WeakMap, &MAP_PROTOTYPE)
    }),
    &[Member::prototype(&MAP_PROTOTYPE)],
);

static MAP_PROTOTYPE: Blueprint = Blueprint::object(
    "WeakMap.prototype",
    &[
        Member::object("constructor", &MAP),
        Member::method("delete", 1, |cx, args| delete(cx, args, Class::WeakMap)),
        Member::method("get", 1, |cx, args| get(cx, args, Class::WeakMap)),
        Member::method("has", 1, |cx, args| has(cx, args, Class::WeakMap)),
        Member::method("set", 2, |cx, args| {
            insert(cx, args.this(), Class::WeakMap, args.get(0), args.get(1))
        }),
        Member::tag("WeakMap"),
    ],
);

pub static SET: Blueprint = Blueprint::function(
    NativeFunction::constructor("WeakSet", 0, |cx, args| {
        construct(cx, args, Class::WeakSet, &SET_PROTOTYPE)
    }),
    &[Member::prototype(&SET_PROTOTYPE)],
);

static SET_PROTOTYPE: Blueprint = Blueprint::object(
    "WeakSet.prototype",
    &[
        Member::object("constructor", &SET),
        Member::method("add", 1, |cx, args| {
            insert(cx, args.this(), Class::WeakSet, args.get(0), Value::UNDEFINED)
        }),
        Member::method("delete", 1, |cx, args| delete(cx, args, Class::WeakSet)),
        Member::method("has", 1, |cx, args| has(cx, args, Class::WeakSet)),
        Member::tag("WeakSet"),
    ],
);

pub static REFERENCE: Blueprint = Blueprint::function(
    NativeFunction::constructor("WeakRef", 1, construct_reference),
    &[Member::prototype(&REFERENCE_PROTOTYPE)],
);

static REFERENCE_PROTOTYPE: Blueprint = Blueprint::object(
    "WeakRef.prototype",
    &[
        Member::object("constructor", &REFERENCE),
        Member::method("deref", 0, deref),
        Member::tag("WeakRef"),
    ],
);

/// The specification lets a host never call cleanup callbacks, and this one does not.
pub static REGISTRY: Blueprint = Blueprint::function(
    NativeFunction::constructor("FinalizationRegistry", 1, construct_registry),
    &[Member::prototype(&REGISTRY_PROTOTYPE)],
);

static REGISTRY_PROTOTYPE: Blueprint = Blueprint::object(
    "FinalizationRegistry.prototype",
    &[
        Member::object("constructor", &REGISTRY),
        Member::method("register", 2, register),
        Member::method("unregister", 1, |cx, args| {
            weak_key(cx, args.get(0)).and_then(|_| delete(cx, args, Class::FinalizationRegistry))
        }),
        Member::tag("FinalizationRegistry"),
    ],
);

/// CanBeHeldWeakly.
fn weak_key<'s>(cx: &Cx<'s>, value: Value<'s>) -> Completion<'s> {
    let can_be_weak =
        value.is_object() || value.as_symbol().is_some_and(|symbol| !symbol.is_registered());
    if can_be_weak {
        Ok(value)
    } else {
        Err(cx.expected("something that can be held weakly", value))
    }
}

fn insert<'s>(
    cx: &Cx<'s>,
    holder: Value<'s>,
    class: Class,
    key: Value<'s>,
    value: Value<'s>,
) -> Completion<'s> {
    Table::of(cx, holder, class)?.insert(cx, weak_key(cx, key)?, value).and(Ok(holder))
}

fn construct_reference<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let (new_target, target) = (args.require_new(cx)?, weak_key(cx, args.get(0))?);
    let reference = cx.instance_for(new_target, Class::WeakRef, &REFERENCE_PROTOTYPE)?;
    cx.keep_during_job(reference, target);
    insert(cx, reference.into(), Class::WeakRef, target, Value::UNDEFINED)
}

fn deref<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let entry = Table::of(cx, args.this(), Class::WeakRef)?.next(cx, &mut Cursor::default());
    let target = entry.map(|(target, _)| target).into();
    cx.keep_during_job(args.this().require_object(cx)?, target);
    Ok(target)
}

fn construct_registry<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let new_target = args.require_new(cx)?;
    args.get(0).require_callable(cx)?;
    cx.instance_for(new_target, Class::FinalizationRegistry, &REGISTRY_PROTOTYPE).map(Value::from)
}

fn register<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let tokens = Table::of(cx, args.this(), Class::FinalizationRegistry)?;
    if weak_key(cx, args.get(0))?.is_same(cx, args.get(1)) {
        return Err(cx.type_error("The held value must not be the target"));
    }
    args.get(2)
        .defined()
        .map_or(Ok(()), |token| tokens.insert(cx, weak_key(cx, token)?, Value::UNDEFINED))
        .map(Value::from)
}
