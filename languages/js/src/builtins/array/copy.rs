//! The methods that make a new array from the elements of their receiver.

use std::ops::Range;

use super::super::prelude::*;
use super::super::{check_list_length, element_index};
use super::callbacks::Walk;
use super::mutate::spliced_range;
use super::{check_length, create, create_like, species, this_array, with_length};

/// Defines the elements of a range of `source` in `target`, from an index on. Holes stay holes.
fn copy_into<'s>(
    cx: &mut Cx<'s>,
    source: Object<'s>,
    range: Range<u64>,
    target: Object<'s>,
    start: u64,
) -> Result<()> {
    for (from, to) in range.zip(start..) {
        let cx = &mut cx.step()?;
        if let Some(element) = source.get_if_present(cx, from)? {
            target.create(cx, to, element)?;
        }
    }
    Ok(())
}

/// A range of an array-like, in a new array of its species.
pub fn copy_range<'s>(cx: &mut Cx<'s>, source: Object<'s>, range: Range<u64>) -> Completion<'s> {
    let (constructor, count) = (species(cx, source)?, range.end - range.start);
    if constructor.is_none()
        && source.plain_array_length(cx).is_some_and(|length| range.end <= length as u64)
    {
        return Ok(source.copy_elements(cx, range.start as usize..range.end as usize).into());
    }
    let copy = create(cx, constructor, count)?;
    copy_into(cx, source, range, copy, 0).and_then(|()| with_length(cx, copy, count))
}

pub fn slice<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let (object, length) = this_array::<false>(cx, args)?;
    let (start, end) =
        (relative_index(cx, args.get(0), length)?, relative_end(cx, args.get(1), length)?);
    copy_range(cx, object, start..end.max(start))
}

/// The item as an object, if IsConcatSpreadable.
fn spreadable<'s>(cx: &mut Cx<'s>, item: Value<'s>) -> Result<Option<Object<'s>>> {
    let Some(object) = item.as_object() else { return Ok(None) };
    let choice = object.get(cx, Name::IsConcatSpreadable)?;
    Ok(if choice.is_undefined() { item.is_array(cx)? } else { choice.is_truthy() }
        .then_some(object))
}

pub fn concat<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let first = args.this().to_object(cx)?;
    let (result, mut length) = (create_like(cx, first, 0)?, 0);
    for item in [first.into()].into_iter().chain(args.iter()) {
        let source = spreadable(cx, item)?.unwrap_or_else(|| cx.array(&[item]));
        let count = source.length(cx)?;
        let end = check_length(cx, length + count)?;
        if !result.try_extend(cx, length, source)? {
            copy_into(cx, source, 0..count, result, length)?;
        }
        length = end;
    }
    with_length(cx, result, length)
}

/// One step of FlattenIntoArray: adds an element, or to some depth the elements of an array.
fn flatten<'s>(
    cx: &mut Cx<'s>,
    target: Object<'s>,
    count: &mut u64,
    element: Value<'s>,
    depth: f64,
) -> Result<()> {
    if depth <= 0.0 || !element.is_array(cx)? {
        *count += 1;
        return target.create(cx, *count - 1, element);
    }
    let source = element.require_object(cx)?;
    source
        .length(cx)
        .and_then(|length| flatten_all(cx, target, count, (source, length), depth - 1.0))
}

fn flatten_all<'s>(
    cx: &mut Cx<'s>,
    target: Object<'s>,
    count: &mut u64,
    (source, length): (Object<'s>, u64),
    depth: f64,
) -> Result<()> {
    cx.check_recursion()?;
    for index in 0..length {
        let cx = &mut cx.step()?;
        if let Some(element) = source.get_if_present(cx, index)? {
            flatten(cx, target, count, element, depth)?;
        }
    }
    Ok(())
}

pub fn flat<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let source = this_array::<false>(cx, args)?;
    let depth = args.get(0).defined().map_or(Ok(1.0), |depth| depth.to_integer(cx))?;
    let target = create_like(cx, source.0, 0)?;
    flatten_all(cx, target, &mut 0, source, depth).and(Ok(target.into()))
}

pub fn flat_map<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let walk = Walk::new::<false>(cx, args)?;
    let (target, mut count) = (create_like(cx, walk.object, 0)?, 0);
    for index in 0..walk.length {
        let cx = &mut cx.step()?;
        if let Some((_, result)) = walk.visit(cx, index)? {
            flatten(cx, target, &mut count, result, 1.0)?;
        }
    }
    Ok(target.into())
}

/// Appends the elements at some indices to an array under construction. Holes become undefined.
fn append<'s>(
    cx: &mut Cx<'s>,
    target: Object<'s>,
    source: Object<'s>,
    indices: impl Iterator<Item = u64>,
) -> Completion<'s> {
    for index in indices {
        let cx = &mut cx.step()?;
        source.get(cx, index).and_then(|element| target.push(cx, element))?;
    }
    Ok(target.into())
}

pub fn to_reversed<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let (object, length) = this_array::<false>(cx, args)?;
    append(cx, cx.array(&[]), object, (0..check_list_length(cx, length)?).rev())
}

/// A copy of an array-like with items in place of a range.
fn replaced<'s>(
    cx: &mut Cx<'s>,
    (object, length): (Object<'s>, u64),
    range: Range<u64>,
    items: &[Value<'s>],
) -> Completion<'s> {
    check_list_length(cx, length - (range.end - range.start) + items.len() as u64)?;
    let copy = cx.array(&[]);
    append(cx, copy, object, 0..range.start)?;
    items.iter().try_for_each(|&item| copy.push(cx, item))?;
    append(cx, copy, object, range.end..length)
}

pub fn to_spliced<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let array = this_array::<false>(cx, args)?;
    let range = spliced_range(cx, args, array.1)?;
    replaced(cx, array, range, &args.iter().skip(2).collect::<Vec<_>>())
}

pub fn with<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let array = this_array::<false>(cx, args)?;
    let index = element_index(args.get(0).to_integer(cx)?, array.1)
        .ok_or_else(|| cx.range_error("The index is out of range"))?;
    replaced(cx, array, index..index + 1, &[args.get(1)])
}
