//! `Object`.

use surmise_js_runtime::Integrity;

use super::prelude::*;

pub static CONSTRUCTOR: Blueprint = Blueprint::function(
    NativeFunction::constructor("Object", 1, construct),
    &[
        Member::prototype(&PROTOTYPE),
        Member::method("assign", 2, assign),
        Member::method("create", 2, create),
        Member::method("defineProperties", 2, |cx, args| {
            define_properties(cx, args.get(0).require_object(cx)?, args.get(1))
        }),
        Member::method("defineProperty", 3, define_property),
        Member::method("entries", 1, |cx, args| list_values(cx, args, true)),
        Member::method("freeze", 1, |cx, args| restrict(cx, args, Integrity::Frozen)),
        Member::method("fromEntries", 1, from_entries),
        Member::method("getOwnPropertyDescriptor", 2, |cx, args| {
            describe_property(cx, args.get(0).to_object(cx)?, args.get(1))
        }),
        Member::method("getOwnPropertyDescriptors", 1, get_own_property_descriptors),
        Member::method("getOwnPropertyNames", 1, |cx, args| {
            list_keys(cx, args.get(0).to_object(cx)?, |key| key.as_symbol().is_none())
        }),
        Member::method("getOwnPropertySymbols", 1, |cx, args| {
            list_keys(cx, args.get(0).to_object(cx)?, |key| key.as_symbol().is_some())
        }),
        Member::method("getPrototypeOf", 1, |cx, args| {
            prototype_of(cx, args.get(0).to_object(cx)?)
        }),
        Member::method("hasOwn", 2, has_own),
        Member::method("is", 2, |cx, args| Ok(args.get(0).is_same(cx, args.get(1)).into())),
        Member::method("isExtensible", 1, |cx, args| {
            args.get(0).as_object().map_or(Ok(false), |it| it.is_extensible(cx)).map(Value::from)
        }),
        Member::method("isFrozen", 1, |cx, args| is_restricted(cx, args, Integrity::Frozen)),
        Member::method("isSealed", 1, |cx, args| is_restricted(cx, args, Integrity::Sealed)),
        Member::method("keys", 1, |cx, args| {
            enumerable_names(cx, args.get(0).to_object(cx)?)
                .and_then(|keys| array_of_keys(cx, keys))
        }),
        Member::method("preventExtensions", 1, prevent_extensions),
        Member::method("seal", 1, |cx, args| restrict(cx, args, Integrity::Sealed)),
        Member::method("setPrototypeOf", 2, set_prototype_of),
        Member::method("values", 1, |cx, args| list_values(cx, args, false)),
    ],
);

pub static PROTOTYPE: Blueprint = Blueprint::object(
    "Object.prototype",
    &[
        Member::object("constructor", &CONSTRUCTOR),
        Member::known(Builtin::HasOwnProperty, "hasOwnProperty", 1, |cx, args| {
            Ok(own_enumerability(cx, args)?.is_some().into())
        }),
        Member::method("isPrototypeOf", 1, is_prototype_of),
        Member::method("propertyIsEnumerable", 1, |cx, args| {
            Ok((own_enumerability(cx, args)? == Some(true)).into())
        }),
        Member::method("toLocaleString", 0, |cx, args| args.this().invoke(cx, Name::ToString, &[])),
        Member::method("toString", 0, |cx, args| to_string(cx, args.this())),
        Member::method("valueOf", 0, |cx, args| args.this().to_object(cx).map(Value::from)),
        Member::accessor(
            "__proto__",
            |cx, args| prototype_of(cx, args.this().to_object(cx)?),
            set_proto,
        ),
        Member::method("__defineGetter__", 2, define_accessor::<true>),
        Member::method("__defineSetter__", 2, define_accessor::<false>),
        Member::method("__lookupGetter__", 1, lookup_accessor::<true>),
        Member::method("__lookupSetter__", 1, lookup_accessor::<false>),
    ],
)
.inheriting(None);

fn construct<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    match args.new_target().as_object() {
        Some(subclass) if subclass != args.callee() => {
            cx.instance_for(subclass.into(), Class::Ordinary, &PROTOTYPE)
        }
        _ if args.get(0).is_nullish() => Ok(cx.object()),
        _ => args.get(0).to_object(cx),
    }
    .map(Value::from)
}

fn assign<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let target = args.get(0).to_object(cx)?;
    for source in args.iter().skip(1).filter(|source| !source.is_nullish()) {
        let source = source.to_object(cx)?;
        for key in source.own_keys(cx)? {
            let cx = &mut cx.step()?;
            if source.enumerability(cx, key)? == Some(true) {
                let value = source.get(cx, key)?;
                target.set(cx, key, value)?;
            }
        }
    }
    Ok(target.into())
}

/// An argument that must be an object or null.
pub fn prototype_argument<'s>(cx: &Cx<'s>, value: Value<'s>) -> Result<Option<Object<'s>>> {
    if value.is_null() || value.is_object() {
        Ok(value.as_object())
    } else {
        Err(cx.expected("an object or null", value))
    }
}

pub fn prototype_of<'s>(cx: &mut Cx<'s>, object: Object<'s>) -> Completion<'s> {
    Ok(object.prototype(cx)?.map_or(Value::NULL, Value::from))
}

fn create<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let object = cx.instance(Class::Ordinary, prototype_argument(cx, args.get(0))?);
    args.get(1)
        .defined()
        .map_or(Ok(object.into()), |properties| define_properties(cx, object, properties))
}

fn define_properties<'s>(
    cx: &mut Cx<'s>,
    object: Object<'s>,
    properties: Value<'s>,
) -> Completion<'s> {
    let (properties, mut descriptors) = (properties.to_object(cx)?, Vec::new());
    for key in properties.own_keys(cx)? {
        if properties.enumerability(cx, key)? == Some(true) {
            let value = properties.get(cx, key)?;
            descriptors.push((key, Descriptor::from_object(cx, value)?));
        }
    }
    descriptors.into_iter().try_for_each(|(key, descriptor)| object.define(cx, key, descriptor))?;
    Ok(object.into())
}

fn define_property<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let (object, key) = (args.get(0).require_object(cx)?, args.get(1).to_key(cx)?);
    let descriptor = Descriptor::from_object(cx, args.get(2))?;
    object.define(cx, key, descriptor).and(Ok(object.into()))
}

/// EnumerableOwnProperties, for keys.
pub fn enumerable_names<'s>(cx: &mut Cx<'s>, object: Object<'s>) -> Result<Vec<Key<'s>>> {
    let mut names = Vec::new();
    for key in object.own_keys(cx)? {
        if key.as_symbol().is_none() && object.enumerability(cx, key)? == Some(true) {
            names.push(key);
        }
    }
    Ok(names)
}

fn array_of_keys<'s>(cx: &mut Cx<'s>, keys: impl IntoIterator<Item = Key<'s>>) -> Completion<'s> {
    let array = cx.array(&[]);
    for key in keys {
        let cx = &mut cx.step()?;
        array.push(cx, key.to_value(cx))?;
    }
    Ok(array.into())
}

pub fn list_keys<'s>(
    cx: &mut Cx<'s>,
    object: Object<'s>,
    selects: fn(&Key<'s>) -> bool,
) -> Completion<'s> {
    object.own_keys(cx).and_then(|keys| array_of_keys(cx, keys.into_iter().filter(selects)))
}

fn list_values<'s>(cx: &mut Cx<'s>, args: Args<'s>, with_keys: bool) -> Completion<'s> {
    let (object, list) = (args.get(0).to_object(cx)?, cx.array(&[]));
    for key in object.own_keys(cx)? {
        let cx = &mut cx.step()?;
        if key.as_symbol().is_none() && object.enumerability(cx, key)? == Some(true) {
            let value = object.get(cx, key)?;
            list.push(
                cx,
                if with_keys { cx.array(&[key.to_value(cx), value]).into() } else { value },
            )?;
        }
    }
    Ok(list.into())
}

/// The key and the value of one item of AddEntriesFromIterable.
pub fn entry_parts<'s>(cx: &mut Cx<'s>, entry: Value<'s>) -> Result<[Value<'s>; 2]> {
    let entry = entry.require_object(cx)?;
    Ok([entry.get(cx, 0)?, entry.get(cx, 1)?])
}

fn from_entries<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let (object, entries) = (cx.object(), Iteration::new(cx, args.get(0))?);
    loop {
        let cx = &mut cx.step()?;
        let Some(entry) = entries.step(cx)? else { return Ok(object.into()) };
        let added = entry_parts(cx, entry)
            .and_then(|[key, value]| key.to_key(cx).and_then(|key| object.create(cx, key, value)));
        added.map_err(|thrown| entries.abort(cx, thrown))?;
    }
}

pub fn describe_property<'s>(
    cx: &mut Cx<'s>,
    object: Object<'s>,
    key: Value<'s>,
) -> Completion<'s> {
    let key = key.to_key(cx)?;
    Ok(object.own_property(cx, key)?.map(|descriptor| descriptor.to_object(cx)).into())
}

fn get_own_property_descriptors<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let (object, descriptors) = (args.get(0).to_object(cx)?, cx.object());
    for key in object.own_keys(cx)? {
        let cx = &mut cx.step()?;
        if let Some(descriptor) = object.own_property(cx, key)? {
            descriptors.create(cx, key, descriptor.to_object(cx))?;
        }
    }
    Ok(descriptors.into())
}

fn has_own<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let (object, key) = (args.get(0).to_object(cx)?, args.get(1).to_key(cx)?);
    Ok(object.enumerability(cx, key)?.is_some().into())
}

fn restrict<'s>(cx: &mut Cx<'s>, args: Args<'s>, level: Integrity) -> Completion<'s> {
    args.get(0).as_object().map_or(Ok(()), |object| object.restrict(cx, level)).and(Ok(args.get(0)))
}

fn is_restricted<'s>(cx: &mut Cx<'s>, args: Args<'s>, level: Integrity) -> Completion<'s> {
    args.get(0)
        .as_object()
        .map_or(Ok(true), |object| object.is_restricted(cx, level))
        .map(Value::from)
}

fn prevent_extensions<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    match args.get(0).as_object() {
        Some(object) if !object.try_prevent_extensions(cx)? => {
            Err(cx.type_error("Cannot prevent extensions of the object"))
        }
        _ => Ok(args.get(0)),
    }
}

fn set_prototype<'s>(
    cx: &mut Cx<'s>,
    target: Value<'s>,
    prototype: Option<Object<'s>>,
) -> Completion<'s> {
    match target.as_object() {
        Some(object) if !object.try_set_prototype(cx, prototype)? => {
            Err(cx.type_error("Cannot give the object this prototype"))
        }
        _ => Ok(target),
    }
}

fn set_prototype_of<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    set_prototype(cx, args.get(0).require_coercible(cx)?, prototype_argument(cx, args.get(1))?)
}

fn set_proto<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let (this, prototype) = (args.this().require_coercible(cx)?, args.get(0));
    if prototype.is_null() || prototype.is_object() {
        set_prototype(cx, this, prototype.as_object())?;
    }
    Ok(Value::UNDEFINED)
}

fn own_enumerability<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Result<Option<bool>> {
    let key = args.get(0).to_key(cx)?;
    args.this().to_object(cx)?.enumerability(cx, key)
}

fn is_prototype_of<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let Some(object) = args.get(0).as_object() else { return Ok(false.into()) };
    object.inherits_from(cx, args.this().to_object(cx)?).map(Value::from)
}

pub fn to_string<'s>(cx: &mut Cx<'s>, value: Value<'s>) -> Completion<'s> {
    if value.is_nullish() {
        return Ok(cx
            .string(if value.is_null() { "[object Null]" } else { "[object Undefined]" })
            .into());
    }
    let object = value.to_object(cx)?;
    let builtin = match object.class() {
        _ if value.is_array(cx)? => "[object Array]",
        Class::Arguments | Class::MappedArguments => "[object Arguments]",
        Class::Function | Class::CallableProxy => "[object Function]",
        Class::Error => "[object Error]",
        Class::Boolean => "[object Boolean]",
        Class::Number => "[object Number]",
        Class::String => "[object String]",
        Class::Date => "[object Date]",
        Class::RegExp => "[object RegExp]",
        _ => "[object Object]",
    };
    match object.get(cx, Name::ToStringTag)?.as_string() {
        Some(tag) => {
            cx.string("[object ").concat(cx, tag)?.concat(cx, cx.string("]")).map(Value::from)
        }
        None => Ok(cx.string(builtin).into()),
    }
}

fn define_accessor<'s, const IS_GETTER: bool>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let (object, function) = (args.this().to_object(cx)?, args.get(1).require_callable(cx)?);
    let (get, set) = (IS_GETTER.then_some(function), (!IS_GETTER).then_some(function));
    let key = args.get(0).to_key(cx)?;
    object
        .define(
            cx,
            key,
            Descriptor {
                get,
                set,
                enumerable: Some(true),
                configurable: Some(true),
                ..Descriptor::default()
            },
        )
        .map(Value::from)
}

fn lookup_accessor<'s, const IS_GETTER: bool>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let (mut holder, key) = (Some(args.this().to_object(cx)?), args.get(0).to_key(cx)?);
    while let Some(object) = holder {
        if let Some(descriptor) = object.own_property(cx, key)? {
            return Ok(if IS_GETTER { descriptor.get } else { descriptor.set }.into());
        }
        holder = object.prototype(cx)?;
    }
    Ok(Value::UNDEFINED)
}
