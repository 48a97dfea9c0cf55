//! `Reflect`.

use super::object::{describe_property, list_keys, prototype_argument, prototype_of};
use super::prelude::*;

pub static OBJECT: Blueprint = Blueprint::object(
    "Reflect",
    &[
        Member::method("apply", 3, apply),
        Member::method("construct", 2, construct),
        Member::method("defineProperty", 3, define_property),
        Member::method("deleteProperty", 2, |cx, args| {
            property(cx, args).and_then(|(it, key)| it.try_delete(cx, key)).map(Value::from)
        }),
        Member::method("get", 2, |cx, args| {
            property(cx, args).and_then(|(it, key)| it.get_for(cx, key, or_target(args, 2)))
        }),
        Member::method("getOwnPropertyDescriptor", 2, |cx, args| {
            describe_property(cx, target(cx, args)?, args.get(1))
        }),
        Member::method("getPrototypeOf", 1, |cx, args| prototype_of(cx, target(cx, args)?)),
        Member::method("has", 2, |cx, args| {
            property(cx, args).and_then(|(it, key)| it.has_key(cx, key)).map(Value::from)
        }),
        Member::method("isExtensible", 1, |cx, args| {
            target(cx, args)?.is_extensible(cx).map(Value::from)
        }),
        Member::method("ownKeys", 1, |cx, args| list_keys(cx, target(cx, args)?, |_| true)),
        Member::method("preventExtensions", 1, |cx, args| {
            target(cx, args)?.try_prevent_extensions(cx).map(Value::from)
        }),
        Member::method("set", 3, set),
        Member::method("setPrototypeOf", 2, |cx, args| {
            target(cx, args)?
                .try_set_prototype(cx, prototype_argument(cx, args.get(1))?)
                .map(Value::from)
        }),
        Member::tag("Reflect"),
    ],
);

fn target<'s>(cx: &Cx<'s>, args: Args<'s>) -> Result<Object<'s>> {
    args.get(0).require_object(cx)
}

fn property<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Result<(Object<'s>, Key<'s>)> {
    Ok((target(cx, args)?, args.get(1).to_key(cx)?))
}

/// An argument that defaults to the target if it is absent.
fn or_target(args: Args<'_>, index: usize) -> Value<'_> {
    args.get(if index < args.len() { index } else { 0 })
}

fn apply<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let (function, arguments) =
        (args.get(0).require_callable(cx)?, cx.list_from_array_like(args.get(2))?);
    cx.call(function, args.get(1), &arguments)
}

fn construct<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let (constructor, new_target) = (args.get(0), or_target(args, 2));
    if let Some(other) = [constructor, new_target].into_iter().find(|it| !it.is_constructor()) {
        return Err(cx.expected("a constructor", other));
    }
    let arguments = cx.list_from_array_like(args.get(1))?;
    cx.construct_for(constructor, &arguments, new_target).map(Value::from)
}

fn define_property<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let ((object, key), descriptor) =
        (property(cx, args)?, Descriptor::from_object(cx, args.get(2))?);
    object.try_define(cx, key, descriptor).map(Value::from)
}

fn set<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let (object, key) = property(cx, args)?;
    object.try_set(cx, key, args.get(2), or_target(args, 3)).map(Value::from)
}
