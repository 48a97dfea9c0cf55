//! The methods that change their receiver.

use std::ops::Range;

use super::super::prelude::*;
use super::copy::copy_range;
use super::{check_length, this_array, with_length};

/// Writes an element, or deletes it if there is no value.
pub fn put<'s>(
    cx: &mut Cx<'s>,
    object: Object<'s>,
    index: u64,
    value: Option<Value<'s>>,
) -> Result<()> {
    match value {
        Some(value) => object.set(cx, index, value),
        None => object.delete(cx, index),
    }
}

/// Moves elements and holes, in the order that overwrites none before it has moved.
fn move_elements<'s>(
    cx: &mut Cx<'s>,
    object: Object<'s>,
    source: Range<u64>,
    target: u64,
    is_backwards: bool,
) -> Result<()> {
    let count = source.end.saturating_sub(source.start);
    for step in 0..count {
        let (cx, offset) = (&mut cx.step()?, if is_backwards { count - 1 - step } else { step });
        let value = object.get_if_present(cx, source.start + offset)?;
        put(cx, object, target + offset, value)?;
    }
    Ok(())
}

/// Replaces a range of an array-like with items, and returns the new length.
#[inline]
fn replace<'s>(
    cx: &mut Cx<'s>,
    (object, length): (Object<'s>, u64),
    range: Range<u64>,
    items: impl ExactSizeIterator<Item = Value<'s>>,
) -> Result<u64> {
    let new_end = range.start + items.len() as u64;
    let new_length = check_length(cx, length - range.end + new_end)?;
    if object.plain_array_length(cx).is_some_and(|current| current as u64 == length) {
        return object
            .splice_elements(cx, range.start as usize..range.end as usize, items)
            .and(Ok(new_length));
    }
    if new_end != range.end {
        move_elements(cx, object, range.end..length, new_end, new_end > range.end)?;
    }
    (new_length..length).rev().try_for_each(|index| object.delete(&mut cx.step()?, index))?;
    (range.start..).zip(items).try_for_each(|(index, item)| object.set(cx, index, item))?;
    with_length(cx, object, new_length).and(Ok(new_length))
}

pub fn push<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    if args.len() == 1
        && let Some(length) =
            args.this().as_object().and_then(|array| array.try_push(cx, args.get(0)))
    {
        return Ok(length.into());
    }
    let (object, length) = this_array::<false>(cx, args)?;
    replace(cx, (object, length), length..length, args.iter()).map(Value::from)
}

pub fn unshift<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    this_array::<false>(cx, args)
        .and_then(|array| replace(cx, array, 0..0, args.iter()))
        .map(Value::from)
}

/// Removes and returns the one element in a range, which is empty if the array-like is.
#[inline]
fn take<'s>(cx: &mut Cx<'s>, array: (Object<'s>, u64), range: Range<u64>) -> Completion<'s> {
    let element = if range.is_empty() { Value::UNDEFINED } else { array.0.get(cx, range.start)? };
    replace(cx, array, range, std::iter::empty()).and(Ok(element))
}

pub fn pop<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let (object, length) = this_array::<false>(cx, args)?;
    take(cx, (object, length), length.saturating_sub(1)..length)
}

pub fn shift<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let (object, length) = this_array::<false>(cx, args)?;
    take(cx, (object, length), 0..length.min(1))
}

/// The range that `splice` and `toSpliced` remove.
pub fn spliced_range<'s>(cx: &mut Cx<'s>, args: Args<'s>, length: u64) -> Result<Range<u64>> {
    let start = relative_index(cx, args.get(0), length)?;
    let count = if args.len() == 1 { u64::MAX } else { args.get(1).to_integer(cx)? as u64 };
    let end = start + count.min(length - start);
    check_length(cx, length - (end - start) + args.len().saturating_sub(2) as u64)
        .and(Ok(start..end))
}

pub fn splice<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let (object, length) = this_array::<false>(cx, args)?;
    let range = spliced_range(cx, args, length)?;
    let removed = copy_range(cx, object, range.clone())?;
    replace(cx, (object, length), range, args.iter().skip(2)).and(Ok(removed))
}

pub fn fill<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let (object, length) = this_array::<false>(cx, args)?;
    let (start, end) =
        (relative_index(cx, args.get(1), length)?, relative_end(cx, args.get(2), length)?);
    super::super::check_list_length(cx, end.saturating_sub(start))?;
    (start..end)
        .try_for_each(|index| object.set(&mut cx.step()?, index, args.get(0)))
        .and(Ok(object.into()))
}

/// The source and the target of `copyWithin`.
pub fn copied_range<'s>(cx: &mut Cx<'s>, args: Args<'s>, length: u64) -> Result<(Range<u64>, u64)> {
    let (target, start) =
        (relative_index(cx, args.get(0), length)?, relative_index(cx, args.get(1), length)?);
    Ok((
        start..relative_end(cx, args.get(2), length)?.min(start + length - target).max(start),
        target,
    ))
}

pub fn copy_within<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let (object, length) = this_array::<false>(cx, args)?;
    let (source, target) = copied_range(cx, args, length)?;
    let is_backwards = source.start < target && target < source.end;
    move_elements(cx, object, source, target, is_backwards).and(Ok(object.into()))
}

pub fn reverse<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let (object, length) = this_array::<false>(cx, args)?;
    if object.plain_array_length(cx).is_some() {
        object.reverse_elements(cx);
        return Ok(object.into());
    }
    for (lower, upper) in (0..length / 2).zip((0..length).rev()) {
        let cx = &mut cx.step()?;
        let (low, high) = (object.get_if_present(cx, lower)?, object.get_if_present(cx, upper)?);
        if low.or(high).is_some() {
            put(cx, object, lower, high)?;
            put(cx, object, upper, low)?;
        }
    }
    Ok(object.into())
}
