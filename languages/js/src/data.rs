//! Values outside the engine.

use surmise_js_runtime::{
    Class, Completion, Cx, MAX_STRING_LENGTH, Persistent, Result, Unpacked, Value,
};

/// How deeply [`Engine::copy`](crate::Engine::copy) follows nested values, which may form a cycle.
const MAX_COPY_DEPTH: usize = 256;

/// A JavaScript value in Rust. The engine gives out each object as a [`Reference`].
#[derive(Clone, Debug, PartialEq)]
pub enum Data {
    /// `undefined`
    Undefined,
    /// `null`
    Null,
    /// A boolean.
    Boolean(bool),
    /// A number.
    Number(f64),
    /// A string, with U+FFFD for each lone surrogate.
    String(String),
    /// The elements of an array.
    Array(Vec<Data>),
    /// The enumerable properties of a plain object.
    Object(Vec<(String, Data)>),
    /// An object, symbol or big integer that stays in its engine.
    Reference(Reference),
}

/// Keeps a value alive in its engine. Passing it to another engine panics.
///
/// It is equal only to its own clones.
#[derive(Clone, Debug)]
pub struct Reference(std::rc::Rc<Persistent>);

impl PartialEq for Reference {
    fn eq(&self, other: &Self) -> bool {
        std::rc::Rc::ptr_eq(&self.0, &other.0)
    }
}

macro_rules! conversions {
    ($($type:ty => $variant:ident),+) => {$(
        impl From<$type> for Data {
            fn from(value: $type) -> Data {
                Data::$variant(value.into())
            }
        }
    )+};
}

conversions!(bool => Boolean, i32 => Number, f64 => Number, &str => String, String => String, Vec<Data> => Array);

impl Data {
    /// A handle's value.
    pub fn of(cx: &Cx<'_>, value: Value<'_>) -> Data {
        match value.unpack() {
            Unpacked::Undefined => Data::Undefined,
            Unpacked::Null => Data::Null,
            Unpacked::Boolean(value) => Data::Boolean(value),
            Unpacked::Number(value) => Data::Number(value),
            Unpacked::String(text) => Data::String(text.to_rust(cx)),
            _ => Data::Reference(Reference(cx.persist(value).into())),
        }
    }

    /// A handle to the value. Arrays and objects are created anew.
    pub fn to_value<'s>(&self, cx: &mut Cx<'s>) -> Completion<'s> {
        cx.check_recursion()?;
        Ok(match self {
            Data::Undefined => Value::UNDEFINED,
            Data::Null => Value::NULL,
            Data::Boolean(value) => (*value).into(),
            Data::Number(value) => (*value).into(),
            Data::String(text) if text.len() > MAX_STRING_LENGTH => {
                return Err(cx.string_too_long());
            }
            Data::String(text) => cx.string(text).into(),
            Data::Reference(reference) => reference.0.get(cx),
            Data::Array(elements) => {
                let array = cx.array(&[]);
                for element in elements {
                    let cx = &mut cx.step()?;
                    element.to_value(cx).and_then(|value| array.push(cx, value))?;
                }
                array.into()
            }
            Data::Object(properties) => {
                let object = cx.object();
                for (name, value) in properties {
                    let cx = &mut cx.step()?;
                    value.to_value(cx).and_then(|value| object.create(cx, name.as_str(), value))?;
                }
                object.into()
            }
        })
    }

    pub(crate) fn copy_of<'s>(cx: &mut Cx<'s>, value: Value<'s>) -> Result<Data> {
        copy(cx, value, 0)
    }
}

fn copy<'s>(cx: &mut Cx<'s>, value: Value<'s>, depth: usize) -> Result<Data> {
    let Some(object) = value.as_instance(Class::Array).or(value.as_instance(Class::Ordinary))
    else {
        return Ok(Data::of(cx, value));
    };
    if depth == MAX_COPY_DEPTH {
        return Err(cx.range_error("The value is cyclic or nested too deeply"));
    }
    cx.check_recursion()?;
    if object.class() == Class::Array {
        let length = crate::builtins::list_length(cx, object)?;
        let element = |index| {
            let cx = &mut cx.step()?;
            object.get(cx, index).and_then(|element| copy(cx, element, depth + 1))
        };
        return (0..length).map(element).collect::<Result<_>>().map(Data::Array);
    }
    let keys = crate::builtins::enumerable_names(cx, object)?;
    let property = |key: surmise_js_runtime::Key<'s>| {
        let cx = &mut cx.step()?;
        let value = object.get(cx, key)?;
        Ok((key.describe(cx), copy(cx, value, depth + 1)?))
    };
    keys.into_iter().map(property).collect::<Result<_>>().map(Data::Object)
}
