//! `ArrayBuffer`.

use std::cell::Cell;

use surmise_js_runtime::ArrayBuffer;

use super::prelude::*;

pub static CONSTRUCTOR: Blueprint = Blueprint::function(
    NativeFunction::constructor("ArrayBuffer", 1, construct),
    &[Member::prototype(&PROTOTYPE), Member::method("isView", 1, is_view), SPECIES],
);

pub static PROTOTYPE: Blueprint = Blueprint::object(
    "ArrayBuffer.prototype",
    &[
        Member::object("constructor", &CONSTRUCTOR),
        Member::getter("byteLength", |cx, args| {
            Ok(require(cx, args.this())?.bytes(cx).map_or(0, <[_]>::len).into())
        }),
        Member::method("slice", 2, slice),
        Member::tag("ArrayBuffer"),
    ],
);

pub fn require<'s>(cx: &Cx<'s>, value: Value<'s>) -> Result<ArrayBuffer<'s>> {
    ArrayBuffer::from_value(value).ok_or_else(|| cx.expected("an ArrayBuffer", value))
}

/// Copies as many bytes as both have, from the first to the last.
pub fn copy_forwards(source: &[Cell<u8>], target: &[Cell<u8>]) {
    source.iter().zip(target).for_each(|(from, to)| to.set(from.get()));
}

/// Copies all of `source`, which may overlap `target`.
pub fn copy_bytes(source: &[Cell<u8>], target: &[Cell<u8>]) {
    if source.as_ptr_range().contains(&target.as_ptr()) {
        source.iter().zip(&target[..source.len()]).rev().for_each(|(from, to)| to.set(from.get()));
    } else {
        copy_forwards(source, target);
    }
}

fn construct<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let (new_target, length) = (args.require_new(cx)?, args.get(0).to_index(cx)?);
    let prototype = cx.prototype_for(new_target, &PROTOTYPE)?;
    Ok(ArrayBuffer::new(cx, prototype, length)?.object().into())
}

fn is_view<'s>(_: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    Ok(args
        .get(0)
        .as_object()
        .is_some_and(|it| matches!(it.class(), Class::TypedArray | Class::DataView))
        .into())
}

fn slice<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let buffer = require(cx, args.this())?;
    let length = buffer.attached_bytes(cx)?.len() as u64;
    let start = relative_index(cx, args.get(0), length)? as usize;
    let count = (relative_end(cx, args.get(1), length)? as usize).saturating_sub(start);
    let constructor = buffer.object().species(cx, cx.builtin(&CONSTRUCTOR))?;
    let copy = cx.construct(constructor, &[count.into()])?;
    let target = require(cx, copy.into())?.attached_bytes(cx)?;
    if copy == buffer.object() || target.len() < count {
        return Err(
            cx.type_error("The species constructor must create a new buffer that is large enough")
        );
    }
    copy_forwards(&buffer.attached_bytes(cx)?[start..start + count], target);
    Ok(copy.into())
}
