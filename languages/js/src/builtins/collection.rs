//! `Map` and `Set`, and their iterators.

use surmise_js_runtime::{ArrayIteration, Cursor, Table};

use super::iterator;
use super::prelude::*;

pub static MAP: Blueprint = Blueprint::function(
    NativeFunction::constructor("Map", 0, |cx, args| {
        construct(cx, args, Class::Map, &MAP_PROTOTYPE)
    }),
    &[Member::prototype(&MAP_PROTOTYPE), SPECIES],
);

static MAP_PROTOTYPE: Blueprint = Blueprint::object(
    "Map.prototype",
    &[
        Member::object("constructor", &MAP),
        Member::method("clear", 0, |cx, args| clear(cx, args, Class::Map)),
        Member::method("delete", 1, |cx, args| delete(cx, args, Class::Map)),
        Member::object("entries", &MAP_ENTRIES),
        Member::method("forEach", 1, |cx, args| for_each(cx, args, Class::Map)),
        Member::method("get", 1, |cx, args| get(cx, args, Class::Map)),
        Member::method("has", 1, |cx, args| has(cx, args, Class::Map)),
        Member::method("keys", 0, |cx, args| iterate(cx, args, Class::Map, ArrayIteration::Keys)),
        Member::method("set", 2, |cx, args| {
            Table::of(cx, args.this(), Class::Map)?
                .insert(cx, args.get(0), args.get(1))
                .and(Ok(args.this()))
        }),
        Member::getter("size", |cx, args| {
            Ok(Table::of(cx, args.this(), Class::Map)?.size().into())
        }),
        Member::method("values", 0, |cx, args| {
            iterate(cx, args, Class::Map, ArrayIteration::Values)
        }),
        Member::object("", &MAP_ENTRIES).keyed(Name::Iterator),
        Member::tag("Map"),
    ],
);

static MAP_ENTRIES: Blueprint = Blueprint::function(
    NativeFunction::new("entries", 0, |cx, args| {
        iterate(cx, args, Class::Map, ArrayIteration::Entries)
    }),
    &[],
);

static MAP_ITERATOR: Blueprint = Blueprint::object(
    "MapIterator.prototype",
    &[
        Member::method("next", 0, |cx, args| next(cx, args, Class::Map)),
        Member::tag("Map Iterator"),
    ],
)
.inheriting(Some(&iterator::PROTOTYPE));

pub static SET: Blueprint = Blueprint::function(
    NativeFunction::constructor("Set", 0, |cx, args| {
        construct(cx, args, Class::Set, &SET_PROTOTYPE)
    }),
    &[Member::prototype(&SET_PROTOTYPE), SPECIES],
);

static SET_PROTOTYPE: Blueprint = Blueprint::object(
    "Set.prototype",
    &[
        Member::object("constructor", &SET),
        Member::method("add", 1, |cx, args| {
            Table::of(cx, args.this(), Class::Set)?
                .insert(cx, args.get(0), Value::UNDEFINED)
                .and(Ok(args.this()))
        }),
        Member::method("clear", 0, |cx, args| clear(cx, args, Class::Set)),
        Member::method("delete", 1, |cx, args| delete(cx, args, Class::Set)),
        Member::method("entries", 0, |cx, args| {
            iterate(cx, args, Class::Set, ArrayIteration::Entries)
        }),
        Member::method("forEach", 1, |cx, args| for_each(cx, args, Class::Set)),
        Member::method("has", 1, |cx, args| has(cx, args, Class::Set)),
        Member::object("keys", &SET_VALUES),
        Member::getter("size", |cx, args| {
            Ok(Table::of(cx, args.this(), Class::Set)?.size().into())
        }),
        Member::object("values", &SET_VALUES),
        Member::object("", &SET_VALUES).keyed(Name::Iterator),
        Member::tag("Set"),
    ],
);

static SET_VALUES: Blueprint = Blueprint::function(
    NativeFunction::new("values", 0, |cx, args| {
        iterate(cx, args, Class::Set, ArrayIteration::Values)
    }),
    &[],
);

static SET_ITERATOR: Blueprint = Blueprint::object(
    "SetIterator.prototype",
    &[
        Member::method("next", 0, |cx, args| next(cx, args, Class::Set)),
        Member::tag("Set Iterator"),
    ],
)
.inheriting(Some(&iterator::PROTOTYPE));

// The internal slots of an iterator.
const COLLECTION: u8 = 0;
const KIND: u8 = 1;
const POSITION: u8 = 2;
const SERIAL: u8 = 3;

/// Creates a map or a set, weak or not, and adds the items of an iterable to it.
pub fn construct<'s>(
    cx: &mut Cx<'s>,
    args: Args<'s>,
    class: Class,
    fallback: &'static Blueprint,
) -> Completion<'s> {
    let collection = cx.instance_for(args.require_new(cx)?, class, fallback)?.value();
    if args.get(0).is_nullish() {
        return Ok(collection);
    }
    let is_map = matches!(class, Class::Map | Class::WeakMap);
    let adder = collection.get(cx, if is_map { "set" } else { "add" })?.require_callable(cx)?;
    let items = Iteration::new(cx, args.get(0))?;
    loop {
        let cx = &mut cx.step()?;
        let Some(item) = items.step(cx)? else { return Ok(collection) };
        let added = match is_map {
            true => super::object::entry_parts(cx, item)
                .and_then(|entry| cx.call(adder, collection, &entry)),
            false => cx.call(adder, collection, &[item]),
        };
        added.map_err(|thrown| items.abort(cx, thrown))?;
    }
}

#[inline]
pub fn get<'s>(cx: &mut Cx<'s>, args: Args<'s>, class: Class) -> Completion<'s> {
    Ok(Table::of(cx, args.this(), class)?.get(cx, args.get(0)).into())
}

#[inline]
pub fn has<'s>(cx: &mut Cx<'s>, args: Args<'s>, class: Class) -> Completion<'s> {
    Ok(Table::of(cx, args.this(), class)?.get(cx, args.get(0)).is_some().into())
}

pub fn delete<'s>(cx: &mut Cx<'s>, args: Args<'s>, class: Class) -> Completion<'s> {
    Ok(Table::of(cx, args.this(), class)?.remove(cx, args.get(0)).into())
}

fn clear<'s>(cx: &mut Cx<'s>, args: Args<'s>, class: Class) -> Completion<'s> {
    Table::of(cx, args.this(), class)?.clear(cx);
    Ok(Value::UNDEFINED)
}

fn for_each<'s>(cx: &mut Cx<'s>, args: Args<'s>, class: Class) -> Completion<'s> {
    let (table, callback) = (Table::of(cx, args.this(), class)?, args.get(0).require_callable(cx)?);
    let mut cursor = Cursor::default();
    loop {
        let cx = &mut cx.step()?;
        let Some((key, value)) = table.next(cx, &mut cursor) else { return Ok(Value::UNDEFINED) };
        cx.call(
            callback,
            args.get(1),
            &[if class == Class::Set { key } else { value }, key, args.this()],
        )?;
    }
}

fn iterator_class(class: Class) -> (Class, &'static Blueprint) {
    if class == Class::Map {
        (Class::MapIterator, &MAP_ITERATOR)
    } else {
        (Class::SetIterator, &SET_ITERATOR)
    }
}

fn iterate<'s>(
    cx: &mut Cx<'s>,
    args: Args<'s>,
    class: Class,
    kind: ArrayIteration,
) -> Completion<'s> {
    let (collection, (class, prototype)) =
        (args.this().require_instance(cx, class)?, iterator_class(class));
    let iterator = cx.instance(class, cx.builtin(prototype));
    iterator.set_internal(cx, COLLECTION, collection);
    iterator.set_internal(cx, KIND, kind as i32);
    Ok(iterator.into())
}

fn next<'s>(cx: &mut Cx<'s>, args: Args<'s>, class: Class) -> Completion<'s> {
    let iterator = args.this().require_instance(cx, iterator_class(class).0)?;
    let number = |slot| iterator.internal(cx, slot).as_number().unwrap_or(0.0);
    let mut cursor = Cursor { position: number(POSITION) as u32, serial: number(SERIAL) };
    let table = iterator
        .internal(cx, COLLECTION)
        .defined()
        .map(|it| Table::of(cx, it, class))
        .transpose()?;
    let Some((key, value)) = table.and_then(|table| table.next(cx, &mut cursor)) else {
        iterator.set_internal(cx, COLLECTION, ());
        return Ok(cx.iterator_result((), true));
    };
    iterator.set_internal(cx, POSITION, cursor.position);
    iterator.set_internal(cx, SERIAL, cursor.serial);
    let item = super::array::iteration_item(
        cx,
        iterator.internal(cx, KIND),
        key,
        if class == Class::Set { key } else { value },
    );
    Ok(cx.iterator_result(item, false))
}
