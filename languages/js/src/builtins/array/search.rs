//! The methods that only read elements.

use std::cell::RefCell;

use surmise_js_runtime::{MAX_STRING_LENGTH, Persistent};

use super::super::element_index;
use super::super::prelude::*;
use super::this_array;

pub fn at<'s, const TYPED: bool>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let (object, length) = this_array::<TYPED>(cx, args)?;
    element_index(args.get(0).to_integer(cx)?, length)
        .map_or(Ok(Value::UNDEFINED), |index| object.get(cx, index))
}

pub fn includes<'s, const TYPED: bool>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let (object, length) = this_array::<TYPED>(cx, args)?;
    let start = if length == 0 { 0 } else { relative_index(cx, args.get(1), length)? };
    for index in start..length {
        let cx = &mut cx.step()?;
        if object.get(cx, index)?.is_same_or_zero(cx, args.get(0)) {
            return Ok(true.into());
        }
    }
    Ok(false.into())
}

fn position<'s>(
    cx: &mut Cx<'s>,
    object: Object<'s>,
    wanted: Value<'s>,
    indices: impl Iterator<Item = u64>,
) -> Completion<'s> {
    for index in indices {
        let cx = &mut cx.step()?;
        if object.get_if_present(cx, index)?.is_some_and(|element| element.is_identical(cx, wanted))
        {
            return Ok(index.into());
        }
    }
    Ok((-1).into())
}

pub fn index_of<'s, const TYPED: bool>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let (object, length) = this_array::<TYPED>(cx, args)?;
    let start = if length == 0 { 0 } else { relative_index(cx, args.get(1), length)? };
    if object.plain_array_length(cx).is_some_and(|current| current as u64 == length) {
        return Ok(object
            .find_element(cx, start as usize, args.get(0))
            .map_or((-1).into(), Value::from));
    }
    position(cx, object, args.get(0), start..length)
}

pub fn last_index_of<'s, const TYPED: bool>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let (object, length) = this_array::<TYPED>(cx, args)?;
    let last = if length == 0 || args.len() < 2 { -1.0 } else { args.get(1).to_integer(cx)? };
    let end = (if last < 0.0 { length as f64 + last + 1.0 } else { last + 1.0 } as u64).min(length);
    position(cx, object, args.get(0), (0..end).rev())
}

/// The arrays that are being joined. One that contains itself is empty there, as in every engine.
#[derive(Default)]
struct Joining(RefCell<Vec<Persistent>>);

static JOINING: Blueprint = Blueprint::object("joining", &[]).of_class(Class::Host);

/// The text of an element of an array.
fn element_text<'s>(cx: &mut Cx<'s>, array: Object<'s>, element: Value<'s>) -> Result<Str<'s>> {
    if !element.is_object() {
        return element.to_string(cx);
    }
    let joining = super::super::state::<Joining>(cx, &JOINING);
    joining.0.borrow_mut().push(cx.persist(array));
    let is_cycle = joining.0.borrow().iter().any(|outer| outer.get(cx).is_identical(cx, element));
    let text = if is_cycle { Ok(cx.string("")) } else { element.to_string(cx) };
    joining.0.borrow_mut().pop();
    text
}

fn join_with<'s>(
    cx: &mut Cx<'s>,
    (object, length): (Object<'s>, u64),
    separator: Str<'s>,
    is_localized: bool,
) -> Completion<'s> {
    if length.saturating_sub(1).saturating_mul(separator.len() as u64) > MAX_STRING_LENGTH as u64 {
        return Err(cx.string_too_long());
    }
    let mut text = StringBuilder::new();
    for index in 0..length {
        let cx = &mut cx.step()?;
        if index != 0 {
            text.push(separator.chars(cx));
        }
        let element = object.get(cx, index)?;
        if !element.is_nullish() {
            let element =
                if is_localized { element.invoke(cx, "toLocaleString", &[])? } else { element };
            text.push(element_text(cx, object, element)?.chars(cx));
            text.check(cx)?;
        }
    }
    text.finish(cx).map(Value::from)
}

pub fn join<'s, const TYPED: bool>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let array = this_array::<TYPED>(cx, args)?;
    let separator = args.get(0).defined().unwrap_or_else(|| cx.string(",").into()).to_string(cx)?;
    join_with(cx, array, separator, false)
}

pub fn to_locale_string<'s, const TYPED: bool>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let array = this_array::<TYPED>(cx, args)?;
    join_with(cx, array, cx.string(","), true)
}
