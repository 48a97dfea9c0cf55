//! The methods that all typed arrays share.

use surmise_js_runtime::ArrayIteration;

use super::super::array::callbacks::{self, Walk};
use super::super::array::{self, iterate, search, sort};
use super::super::array_buffer::copy_forwards;
use super::super::element_index;
use super::*;

pub static OBJECT: Blueprint = Blueprint::object(
    "TypedArray.prototype",
    &[
        Member::object("constructor", &ABSTRACT),
        Member::getter("buffer", |cx, args| {
            Ok(require(cx, args.this())?.buffer(cx).object().into())
        }),
        Member::getter("byteLength", |cx, args| {
            require(cx, args.this())
                .map(|it| (it.length() * it.element_type().size() as u64).into())
        }),
        Member::getter("byteOffset", |cx, args| {
            require(cx, args.this())
                .map(|it| it.buffer(cx).bytes(cx).map_or(0, |_| it.byte_offset()).into())
        }),
        Member::getter("length", |cx, args| Ok(require(cx, args.this())?.length().into())),
        Member::method("at", 1, search::at::<true>),
        Member::method("copyWithin", 2, copy_within),
        Member::method("entries", 0, |cx, args| iterate::<true>(cx, args, ArrayIteration::Entries)),
        Member::method("every", 1, callbacks::every::<true>),
        Member::method("fill", 1, fill),
        Member::method("filter", 1, filter),
        Member::method("find", 1, |cx, args| Ok(callbacks::find::<true>(cx, args, false)?.1)),
        Member::method("findIndex", 1, |cx, args| Ok(callbacks::find::<true>(cx, args, false)?.0)),
        Member::method("findLast", 1, |cx, args| Ok(callbacks::find::<true>(cx, args, true)?.1)),
        Member::method("findLastIndex", 1, |cx, args| {
            Ok(callbacks::find::<true>(cx, args, true)?.0)
        }),
        Member::method("forEach", 1, callbacks::for_each::<true>),
        Member::method("includes", 1, search::includes::<true>),
        Member::method("indexOf", 1, search::index_of::<true>),
        Member::method("join", 1, search::join::<true>),
        Member::method("keys", 0, |cx, args| iterate::<true>(cx, args, ArrayIteration::Keys)),
        Member::method("lastIndexOf", 1, search::last_index_of::<true>),
        Member::method("map", 1, map),
        Member::method("reduce", 1, |cx, args| callbacks::reduce::<true>(cx, args, false)),
        Member::method("reduceRight", 1, |cx, args| callbacks::reduce::<true>(cx, args, true)),
        Member::method("reverse", 0, |cx, args| reverse(cx, validate(cx, args.this())?)),
        Member::method("set", 1, set),
        Member::method("slice", 2, slice),
        Member::method("some", 1, callbacks::some::<true>),
        Member::method("sort", 1, |cx, args| {
            sort_elements(cx, sort::comparator(cx, args)?, validate(cx, args.this())?)
        }),
        Member::method("subarray", 2, subarray),
        Member::method("toLocaleString", 0, search::to_locale_string::<true>),
        Member::method("toReversed", 0, |cx, args| {
            reverse(cx, duplicate(cx, validate(cx, args.this())?)?)
        }),
        Member::method("toSorted", 1, |cx, args| {
            sort_elements(
                cx,
                sort::comparator(cx, args)?,
                duplicate(cx, validate(cx, args.this())?)?,
            )
        }),
        Member::object("toString", &array::TO_STRING),
        Member::object("values", &VALUES),
        Member::method("with", 2, with),
        Member::object("", &VALUES).keyed(Name::Iterator),
        Member::getter("[Symbol.toStringTag]", tag).keyed(Name::ToStringTag),
    ],
);

static VALUES: Blueprint = Blueprint::function(
    NativeFunction::new("values", 0, |cx, args| iterate::<true>(cx, args, ArrayIteration::Values)),
    &[],
);

fn tag<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    Ok(TypedArray::from_value(args.this())
        .map(|array| cx.string(family(array.element_type()).0))
        .into())
}

/// The bytes of an array from an index on.
fn bytes_from<'a>(
    cx: &'a Cx<'_>,
    array: TypedArray<'_>,
    index: u64,
) -> Result<&'a [std::cell::Cell<u8>]> {
    Ok(&array.bytes(cx)?[index as usize * array.element_type().size()..])
}

fn copy_within<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let array = validate(cx, args.this())?;
    let (source, target) = array::copied_range(cx, args, array.length())?;
    if !source.is_empty() {
        let count = (source.end - source.start) as usize * array.element_type().size();
        copy_bytes(&bytes_from(cx, array, source.start)?[..count], bytes_from(cx, array, target)?);
    }
    Ok(args.this())
}

fn fill<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let array = validate(cx, args.this())?;
    let (length, bits) = (array.length(), array.element_type().encode(cx, args.get(0))?);
    let (start, end) =
        (relative_index(cx, args.get(1), length)?, relative_end(cx, args.get(2), length)?);
    validate(cx, args.this())?;
    (start..end).for_each(|index| array.set_encoded(index, bits));
    Ok(args.this())
}

fn filter<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let (walk, selected) = (Walk::new::<true>(cx, args)?, cx.array(&[]));
    let count = callbacks::select_into(cx, walk, selected)?;
    let result = create_like(cx, require(cx, args.this())?, &[count.into()])?;
    copy_elements(cx, selected, 0..count, result, 0).and(Ok(result.object().into()))
}

fn map<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let walk = Walk::new::<true>(cx, args)?;
    let results = create_like(cx, require(cx, args.this())?, &[walk.length.into()])?;
    for index in 0..walk.length {
        let cx = &mut cx.step()?;
        if let Some((_, result)) = walk.visit(cx, index)? {
            results.set(cx, index, result)?;
        }
    }
    Ok(results.object().into())
}

fn reverse<'s>(cx: &Cx<'s>, array: TypedArray<'s>) -> Completion<'s> {
    let elements = array.bytes(cx)?.chunks_exact(array.element_type().size());
    for (low, high) in elements.clone().zip(elements.rev()).take(array.length() as usize / 2) {
        low.iter().zip(high).for_each(|(low, high)| low.swap(high));
    }
    Ok(array.object().into())
}

fn set<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let (target, offset) = (require(cx, args.this())?, args.get(1).to_integer(cx)?);
    let no_room = |cx: &Cx| cx.range_error("The source does not fit at this offset");
    if offset < 0.0 {
        return Err(no_room(cx));
    }
    let (room, source) = (validate(cx, args.this())?.length(), args.get(0).to_object(cx)?);
    let typed =
        TypedArray::from_value(source.into()).map(|_| validate(cx, source.into())).transpose()?;
    let length = typed.map_or_else(|| source.length(cx), |typed| Ok(typed.length()))?;
    match typed {
        _ if offset + length as f64 > room as f64 => Err(no_room(cx)),
        Some(typed) => copy_typed(cx, typed, target, offset as u64),
        None => copy_elements(cx, source, 0..length, target, offset as u64),
    }
    .map(Value::from)
}

/// The start and the length of the range that the first two arguments give.
fn range<'s>(cx: &mut Cx<'s>, args: Args<'s>, length: u64) -> Result<(u64, u64)> {
    let start = relative_index(cx, args.get(0), length)?;
    Ok((start, relative_end(cx, args.get(1), length)?.saturating_sub(start)))
}

fn slice<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let array = validate(cx, args.this())?;
    let (start, count) = range(cx, args, array.length())?;
    let copy = create_like(cx, array, &[count.into()])?;
    if count != 0 && validate(cx, args.this())?.element_type() == copy.element_type() {
        copy_forwards(
            &bytes_from(cx, array, start)?[..count as usize * array.element_type().size()],
            copy.bytes(cx)?,
        );
    } else {
        copy_elements(cx, array.object(), start..start + count, copy, 0)?;
    }
    Ok(copy.object().into())
}

fn subarray<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let array = require(cx, args.this())?;
    let (start, count) = range(cx, args, array.length())?;
    let offset = array.byte_offset() + start * array.element_type().size() as u64;
    Ok(create_like(cx, array, &[array.buffer(cx).object().into(), offset.into(), count.into()])?
        .object()
        .into())
}

fn sort_elements<'s>(
    cx: &mut Cx<'s>,
    comparator: Option<Value<'s>>,
    array: TypedArray<'s>,
) -> Completion<'s> {
    let length = super::super::check_list_length(cx, array.length())?;
    let mut values: Vec<_> = (0..length).map(|index| array.get(cx, index)).collect();
    match comparator {
        Some(comparator) => sort::sort_by(cx, &mut values, comparator)?,
        None if array.element_type().is_bigint() => {
            values.sort_by_cached_key(|value| value.as_bigint().map(|it| it.value()))
        }
        // Every NaN that an array gives is positive, so it comes last.
        None => values.sort_unstable_by(|left, right| {
            left.as_number().unwrap_or(0.0).total_cmp(&right.as_number().unwrap_or(0.0))
        }),
    }
    (0..)
        .zip(values)
        .try_for_each(|(index, value)| array.set(cx, index, value))
        .and(Ok(array.object().into()))
}

fn with<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let array = validate(cx, args.this())?;
    let (index, bits) =
        (args.get(0).to_integer(cx)?, array.element_type().encode(cx, args.get(1))?);
    let index = element_index(index, array.length())
        .ok_or_else(|| cx.range_error("The index is out of range"))?;
    let copy = duplicate(cx, array)?;
    copy.set_encoded(index, bits);
    Ok(copy.object().into())
}
