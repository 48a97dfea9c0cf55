//! `Array`. The methods whose `TYPED` parameter is true also serve typed arrays.

pub(super) mod callbacks;
mod copy;
mod mutate;
pub(super) mod search;
pub(super) mod sort;

use surmise_js_runtime::number::MAX_SAFE_INTEGER;
use surmise_js_runtime::{ArrayIteration, TypedArray};

use super::prelude::*;
pub use mutate::copied_range;

pub static CONSTRUCTOR: Blueprint = Blueprint::function(
    NativeFunction::constructor("Array", 1, construct),
    &[
        Member::prototype(&PROTOTYPE),
        Member::method("from", 1, from),
        Member::known(Builtin::IsArray, "isArray", 1, |cx, args| {
            args.get(0).is_array(cx).map(Value::from)
        }),
        Member::method("of", 0, of),
        SPECIES,
    ],
);

pub static PROTOTYPE: Blueprint = Blueprint::object(
    "Array.prototype",
    &[
        Member::object("constructor", &CONSTRUCTOR),
        Member::method("at", 1, search::at::<false>),
        Member::method("concat", 1, copy::concat),
        Member::method("copyWithin", 2, mutate::copy_within),
        Member::method("entries", 0, |cx, args| {
            iterate::<false>(cx, args, ArrayIteration::Entries)
        }),
        Member::method("every", 1, callbacks::every::<false>),
        Member::method("fill", 1, mutate::fill),
        Member::method("filter", 1, callbacks::filter),
        Member::method("find", 1, |cx, args| Ok(callbacks::find::<false>(cx, args, false)?.1)),
        Member::method("findIndex", 1, |cx, args| Ok(callbacks::find::<false>(cx, args, false)?.0)),
        Member::method("findLast", 1, |cx, args| Ok(callbacks::find::<false>(cx, args, true)?.1)),
        Member::method("findLastIndex", 1, |cx, args| {
            Ok(callbacks::find::<false>(cx, args, true)?.0)
        }),
        Member::method("flat", 0, copy::flat),
        Member::method("flatMap", 1, copy::flat_map),
        Member::method("forEach", 1, callbacks::for_each::<false>),
        Member::method("includes", 1, search::includes::<false>),
        Member::method("indexOf", 1, search::index_of::<false>),
        Member::method("join", 1, search::join::<false>),
        Member::method("keys", 0, |cx, args| iterate::<false>(cx, args, ArrayIteration::Keys)),
        Member::method("lastIndexOf", 1, search::last_index_of::<false>),
        Member::method("map", 1, callbacks::map),
        Member::known(Builtin::Pop, "pop", 0, mutate::pop),
        Member::known(Builtin::Push, "push", 1, mutate::push),
        Member::method("reduce", 1, |cx, args| callbacks::reduce::<false>(cx, args, false)),
        Member::method("reduceRight", 1, |cx, args| callbacks::reduce::<false>(cx, args, true)),
        Member::method("reverse", 0, mutate::reverse),
        Member::method("shift", 0, mutate::shift),
        Member::method("slice", 2, copy::slice),
        Member::method("some", 1, callbacks::some::<false>),
        Member::method("sort", 1, sort::sort),
        Member::method("splice", 2, mutate::splice),
        Member::method("toLocaleString", 0, search::to_locale_string::<false>),
        Member::method("toReversed", 0, copy::to_reversed),
        Member::method("toSorted", 1, sort::to_sorted),
        Member::method("toSpliced", 2, copy::to_spliced),
        Member::object("toString", &TO_STRING),
        Member::method("unshift", 1, mutate::unshift),
        Member::object("values", &VALUES),
        Member::method("with", 2, copy::with),
        Member::object("", &VALUES).keyed(Name::Iterator),
        Member::object("", &UNSCOPABLES).keyed(Name::Unscopables).with(Attributes::CONFIGURABLE),
    ],
)
.of_class(Class::Array);

pub static VALUES: Blueprint = Blueprint::function(
    NativeFunction::new("values", 0, |cx, args| iterate::<false>(cx, args, ArrayIteration::Values)),
    &[],
);
pub static TO_STRING: Blueprint =
    Blueprint::function(NativeFunction::new("toString", 0, to_string), &[]);

static UNSCOPABLES: Blueprint = Blueprint::object(
    "Array.prototype[Symbol.unscopables]",
    &[
        Member::flag("at"),
        Member::flag("copyWithin"),
        Member::flag("entries"),
        Member::flag("fill"),
        Member::flag("find"),
        Member::flag("findIndex"),
        Member::flag("findLast"),
        Member::flag("findLastIndex"),
        Member::flag("flat"),
        Member::flag("flatMap"),
        Member::flag("includes"),
        Member::flag("keys"),
        Member::flag("toReversed"),
        Member::flag("toSorted"),
        Member::flag("toSpliced"),
        Member::flag("values"),
    ],
)
.inheriting(None);

pub static ITERATOR_PROTOTYPE: Blueprint = Blueprint::object(
    "ArrayIterator.prototype",
    &[Member::object("next", &ITERATOR_NEXT), Member::tag("Array Iterator")],
)
.inheriting(Some(&super::iterator::PROTOTYPE));

pub static ITERATOR_NEXT: Blueprint =
    Blueprint::function(NativeFunction::new("next", 0, next), &[]);

/// The receiver as an array-like or as a valid typed array, with its length.
#[inline]
fn this_array<'s, const TYPED: bool>(cx: &mut Cx<'s>, args: Args<'s>) -> Result<(Object<'s>, u64)> {
    if TYPED {
        return super::typed_array::validate(cx, args.this())
            .map(|array| (array.object(), array.length()));
    }
    let object = args.this().to_object(cx)?;
    Ok((object, object.length(cx)?))
}

fn check_length(cx: &Cx<'_>, length: u64) -> Result<u64> {
    if length > MAX_SAFE_INTEGER {
        Err(cx.type_error("The array would be longer than 2^53 - 1"))
    } else {
        Ok(length)
    }
}

/// The constructor of ArraySpeciesCreate, unless that would create a plain array.
fn species<'s>(cx: &mut Cx<'s>, original: Object<'s>) -> Result<Option<Value<'s>>> {
    if !original.value().is_array(cx)? {
        return Ok(None);
    }
    let (mut constructor, plain) = (original.get(cx, Name::Constructor)?, cx.builtin(&CONSTRUCTOR));
    if let Some(object) =
        constructor.as_object().filter(|&object| object != plain || !plain.is_pristine(cx))
    {
        constructor =
            Some(object.get(cx, Name::Species)?).filter(|species| !species.is_null()).into();
    }
    Ok(constructor.defined().filter(|constructor| constructor.as_object() != Some(plain)))
}

/// An array of a length, from a constructor or else plain.
fn create<'s>(cx: &mut Cx<'s>, constructor: Option<Value<'s>>, length: u64) -> Result<Object<'s>> {
    match constructor {
        Some(constructor) => cx.construct(constructor, &[length.into()]),
        None => cx.array_of_length(length, None),
    }
}

/// ArraySpeciesCreate.
fn create_like<'s>(cx: &mut Cx<'s>, original: Object<'s>, length: u64) -> Result<Object<'s>> {
    species(cx, original).and_then(|constructor| create(cx, constructor, length))
}

/// Sets the length of an array-like, and returns the array-like.
fn with_length<'s>(cx: &mut Cx<'s>, object: Object<'s>, length: u64) -> Completion<'s> {
    if object.plain_array_length(cx).is_none_or(|current| current as u64 != length) {
        object.set(cx, Name::Length, length)?;
    }
    Ok(object.into())
}

fn construct<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let subclass = args.new_target().as_object().filter(|&new_target| new_target != args.callee());
    let prototype =
        subclass.map(|subclass| cx.prototype_for(subclass.into(), &PROTOTYPE)).transpose()?;
    if let (1, Some(length)) = (args.len(), args.get(0).as_number()) {
        let length = if f64::from(length as u32) == length { length as u64 } else { u64::MAX };
        return cx.array_of_length(length, prototype).map(Value::from);
    }
    let array = cx.array_of_length(0, prototype)?;
    array.splice_elements(cx, 0..0, args.iter()).and(Ok(array.into()))
}

/// The optional mapping function of a `from` method.
#[derive(Clone, Copy)]
pub struct Mapper<'s>(Option<Value<'s>>, Value<'s>);

impl<'s> Mapper<'s> {
    pub fn new(cx: &Cx<'s>, args: Args<'s>) -> Result<Mapper<'s>> {
        Ok(Mapper(
            args.get(1).defined().map(|function| function.require_callable(cx)).transpose()?,
            args.get(2),
        ))
    }

    pub fn apply(self, cx: &mut Cx<'s>, value: Value<'s>, index: u64) -> Completion<'s> {
        self.0.map_or(Ok(value), |function| cx.call(function, self.1, &[value, index.into()]))
    }
}

fn from<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let (mapper, constructor) =
        (Mapper::new(cx, args)?, Some(args.this()).filter(|this| this.is_constructor()));
    let Some(method) = args.get(0).get_method(cx, Name::Iterator)? else {
        let source = args.get(0).to_object(cx)?;
        let length = source.length(cx)?;
        let array = create(cx, constructor, length)?;
        for index in 0..super::check_list_length(cx, length)? {
            let cx = &mut cx.step()?;
            let value = source.get(cx, index).and_then(|value| mapper.apply(cx, value, index))?;
            array.create(cx, index, value)?;
        }
        return with_length(cx, array, length);
    };
    let array =
        constructor.map_or(Ok(cx.array(&[])), |constructor| cx.construct(constructor, &[]))?;
    let (items, mut length) = (Iteration::from_method(cx, args.get(0), method)?, 0);
    loop {
        let cx = &mut cx.step()?;
        let Some(item) = items.step(cx)? else { break };
        let added =
            mapper.apply(cx, item, length).and_then(|value| array.create(cx, length, value));
        added.map_err(|thrown| items.abort(cx, thrown))?;
        length += 1;
    }
    with_length(cx, array, length)
}

fn of<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let array =
        create(cx, Some(args.this()).filter(|this| this.is_constructor()), args.len() as u64)?;
    (0..).zip(args.iter()).try_for_each(|(index, value)| array.create(cx, index, value))?;
    with_length(cx, array, args.len() as u64)
}

fn to_string<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let object = args.this().to_object(cx)?;
    let join = object.get(cx, "join")?;
    if join.is_callable() {
        cx.call(join, object, &[])
    } else {
        super::object::to_string(cx, object.into())
    }
}

pub fn iterate<'s, const TYPED: bool>(
    cx: &mut Cx<'s>,
    args: Args<'s>,
    kind: ArrayIteration,
) -> Completion<'s> {
    let object = if TYPED {
        super::typed_array::validate(cx, args.this())?.object()
    } else {
        args.this().to_object(cx)?
    };
    Ok(cx.array_iterator(object, kind).into())
}

/// What an iterator of some [`ArrayIteration`] yields for a key and its value.
pub fn iteration_item<'s>(
    cx: &Cx<'s>,
    kind: Value<'s>,
    key: Value<'s>,
    value: Value<'s>,
) -> Value<'s> {
    match kind.as_int() {
        kind if kind == Some(ArrayIteration::Keys as i32) => key,
        kind if kind == Some(ArrayIteration::Values as i32) => value,
        _ => cx.array(&[key, value]).into(),
    }
}

fn next<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let iterator = args.this().require_instance(cx, Class::ArrayIterator)?;
    let [subject, index, kind] = [0, 1, 2].map(|slot| iterator.internal(cx, slot));
    let Some(object) = subject.as_object() else { return Ok(cx.iterator_result((), true)) };
    let length = match TypedArray::from_value(subject) {
        Some(_) => super::typed_array::validate(cx, subject)?.length(),
        None => object.length(cx)?,
    };
    let index = index.to_length(cx)?;
    if index >= length {
        iterator.set_internal(cx, 0, ());
        return Ok(cx.iterator_result((), true));
    }
    iterator.set_internal(cx, 1, index + 1);
    let value = if kind.as_int() == Some(ArrayIteration::Keys as i32) {
        Value::UNDEFINED
    } else {
        object.get(cx, index)?
    };
    Ok(cx.iterator_result(iteration_item(cx, kind, index.into(), value), false))
}
