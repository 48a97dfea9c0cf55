//! Sorting.

use super::super::check_list_length;
use super::super::prelude::*;
use super::mutate::put;
use super::this_array;

/// A stable merge sort. The standard one may panic on the inconsistent orders that scripts give.
fn merge_sort<T: Copy>(
    items: &mut [T],
    scratch: &mut Vec<T>,
    is_after: &mut impl FnMut(T, T) -> Result<bool>,
) -> Result<()> {
    let middle = items.len() / 2;
    if middle == 0 {
        return Ok(());
    }
    merge_sort(&mut items[..middle], scratch, is_after)?;
    merge_sort(&mut items[middle..], scratch, is_after)?;
    if middle > 4 && !is_after(items[middle - 1], items[middle])? {
        return Ok(());
    }
    scratch.clear();
    scratch.extend_from_slice(&items[..middle]);
    let (mut left, mut right) = (0, middle);
    while left < middle {
        let takes_right = right < items.len() && is_after(scratch[left], items[right])?;
        items[left + right - middle] = if takes_right { items[right] } else { scratch[left] };
        *if takes_right { &mut right } else { &mut left } += 1;
    }
    Ok(())
}

/// The optional comparison function of a sorting method.
pub fn comparator<'s>(cx: &Cx<'s>, args: Args<'s>) -> Result<Option<Value<'s>>> {
    args.get(0).defined().map(|function| function.require_callable(cx)).transpose()
}

pub fn sort_by<'s>(cx: &mut Cx<'s>, values: &mut [Value<'s>], comparator: Value<'s>) -> Result<()> {
    merge_sort(values, &mut Vec::new(), &mut |left, right| {
        let cx = &mut cx.step()?;
        Ok(cx.call(comparator, (), &[left, right])?.to_number(cx)? > 0.0)
    })
}

/// SortIndexedProperties. Undefined comes last, and without a comparator the rest sort as strings.
fn sorted<'s>(
    cx: &mut Cx<'s>,
    (object, length): (Object<'s>, u64),
    comparator: Option<Value<'s>>,
    skips_holes: bool,
) -> Result<Vec<Value<'s>>> {
    let (mut values, mut count) = (Vec::new(), 0);
    for index in 0..length {
        cx.poll()?;
        let element = if skips_holes {
            object.get_if_present(cx, index)?
        } else {
            Some(object.get(cx, index)?)
        };
        count += usize::from(element.is_some());
        values.extend(element.and_then(Value::defined));
    }
    if let Some(comparator) = comparator {
        sort_by(cx, &mut values, comparator)?;
    } else if values.len() > 1 {
        let mut keyed = values
            .iter()
            .map(|&value| Ok((value.to_string(cx)?, value)))
            .collect::<Result<Vec<_>>>()?;
        keyed.sort_by_key(|(text, _)| text.chars(cx));
        values = keyed.into_iter().map(|(_, value)| value).collect();
    }
    values.resize(count, Value::UNDEFINED);
    Ok(values)
}

pub fn sort<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let (comparator, (object, length)) = (comparator(cx, args)?, this_array::<false>(cx, args)?);
    let mut values = sorted(cx, (object, length), comparator, true)?.into_iter();
    (0..length)
        .try_for_each(|index| put(&mut cx.step()?, object, index, values.next()))
        .and(Ok(object.into()))
}

pub fn to_sorted<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let (comparator, (object, length)) = (comparator(cx, args)?, this_array::<false>(cx, args)?);
    let values = sorted(cx, (object, check_list_length(cx, length)?), comparator, false)?;
    Ok(cx.array(&values).into())
}
