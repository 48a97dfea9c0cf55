//! Shows values to people, without running any JavaScript.

use surmise_js_runtime::{Class, Cursor, Cx, Key, Name, Object, Result, Table, TypedArray, Value};

/// How many levels of objects, and how many entries of each, are shown.
const MAX_DEPTH: usize = 3;
const MAX_ENTRIES: usize = 100;

/// What an uncaught exception says.
pub(crate) fn report<'s>(cx: &mut Cx<'s>, value: Value<'s>) -> String {
    inspect(cx, value).unwrap_or_else(|_| cx.describe(value))
}

pub(crate) fn inspect<'s>(cx: &mut Cx<'s>, value: Value<'s>) -> Result<String> {
    show(cx, value, 0)
}

fn show<'s>(cx: &mut Cx<'s>, value: Value<'s>, depth: usize) -> Result<String> {
    let Some(object) = value.as_object() else {
        return Ok(match value.as_string() {
            Some(text) => quote(&text.to_rust(cx)),
            None if value.is_same(cx, (-0.0).into()) => "-0".into(),
            None => cx.display(value),
        });
    };
    let inner = |index| cx.display(object.internal(cx, index));
    let label = constructor_name(cx, object);
    Ok(match object.class() {
        Class::Proxy | Class::CallableProxy => "[Proxy]".into(),
        Class::Function => match text(cx, object, Name::Name).filter(|name| !name.is_empty()) {
            Some(name) => format!("[Function: {name}]"),
            None => "[Function (anonymous)]".into(),
        },
        Class::Error => error_text(cx, object),
        Class::RegExp => format!("/{}/{}", inner(0), inner(1)),
        Class::Date => {
            crate::builtins::iso_date(object.internal(cx, 0).as_number().unwrap_or(f64::NAN))
                .unwrap_or_else(|| "Invalid Date".into())
        }
        Class::Boolean | Class::Number | Class::String | Class::Symbol | Class::BigInt => {
            format!("[{label}: {}]", show(cx, object.internal(cx, 0), depth)?)
        }
        _ if depth == MAX_DEPTH => format!("[{label}]"),
        class => {
            let (open, close) = if matches!(class, Class::Array | Class::TypedArray) {
                ('[', ']')
            } else {
                ('{', '}')
            };
            let size = match class {
                Class::Map | Class::Set => Some(Table::of(cx, value, class)?.size().into()),
                _ => TypedArray::from_value(value).map(TypedArray::length),
            };
            let prefix = match size {
                Some(size) => format!("{label}({size}) "),
                None if matches!(label.as_str(), "Object" | "Array") => String::new(),
                None => label + " ",
            };
            match entries(cx, object, depth + 1)? {
                entries if entries.is_empty() => format!("{prefix}{open}{close}"),
                entries => format!("{prefix}{open} {} {close}", entries.join(", ")),
            }
        }
    })
}

/// Prefers the kind of quote that needs no escape.
fn quote(text: &str) -> String {
    let escaped = format!("{text:?}");
    if text.contains('\'') {
        return escaped;
    }
    format!("'{}'", escaped[1..escaped.len() - 1].replace("\\\"", "\""))
}

fn text(cx: &Cx<'_>, object: Object<'_>, name: Name) -> Option<String> {
    object.peek(cx, name)?.as_string().map(|text| text.to_rust(cx))
}

fn constructor_name(cx: &Cx<'_>, object: Object<'_>) -> String {
    let constructor = object.peek(cx, Name::Constructor).and_then(Value::as_object);
    constructor
        .and_then(|constructor| text(cx, constructor, Name::Name))
        .unwrap_or_else(|| "Object".into())
}

/// The stack, headed by the name and message that the error has now.
fn error_text(cx: &Cx<'_>, error: Object<'_>) -> String {
    let stack = text(cx, error, Name::Stack).unwrap_or_default();
    cx.summarize(error) + stack.find("\n    at ").map_or("", |start| &stack[start..])
}

fn entries<'s>(cx: &mut Cx<'s>, object: Object<'s>, depth: usize) -> Result<Vec<String>> {
    let mut entries = Vec::new();
    if let class @ (Class::Map | Class::Set) = object.class() {
        let (table, mut cursor) = (Table::of(cx, object.into(), class)?, Cursor::default());
        while let Some((key, value)) =
            table.next(cx, &mut cursor).filter(|_| entries.len() <= MAX_ENTRIES)
        {
            let key = show(cx, key, depth)?;
            entries.push(if class == Class::Map {
                format!("{key} => {}", show(cx, value, depth)?)
            } else {
                key
            });
        }
    } else if let Some(array) = TypedArray::from_value(object.into()) {
        entries.extend(
            (0..array.length()).take(MAX_ENTRIES + 1).map(|index| cx.display(array.get(cx, index))),
        );
    } else {
        let length = if object.class() == Class::Array { object.length(cx)? } else { 0 };
        let mut next = 0;
        for key in object.own_keys(cx)? {
            if entries.len() <= MAX_ENTRIES {
                // An array's `length` follows its indices, and so ends its last run of holes.
                let index = key.as_index().map_or(length, u64::from).min(length);
                entries.extend(holes(index.saturating_sub(next)));
                next = index + 1;
                entries.extend(property(&mut cx.step()?, object, key, depth)?);
            }
        }
    }
    if entries.len() > MAX_ENTRIES {
        entries.splice(MAX_ENTRIES.., ["...".into()]);
    }
    Ok(entries)
}

fn holes(count: u64) -> Option<String> {
    (count > 0).then(|| format!("<{count} empty item{}>", if count == 1 { "" } else { "s" }))
}

fn property<'s>(
    cx: &mut Cx<'s>,
    object: Object<'s>,
    key: Key<'s>,
    depth: usize,
) -> Result<Option<String>> {
    let Some(descriptor) = object.own_property(cx, key)?.filter(|it| it.enumerable == Some(true))
    else {
        return Ok(None);
    };
    let value = descriptor.value.map_or(Ok("[Accessor]".into()), |value| show(cx, value, depth))?;
    let is_element = object.class() == Class::Array && key.as_index().is_some();
    Ok(Some(if is_element { value } else { format!("{}: {value}", key.describe(cx)) }))
}
