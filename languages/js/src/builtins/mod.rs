//! The built-in objects. Each file declares its objects as static blueprints.

mod array;
mod array_buffer;
mod bigint;
mod boolean;
mod collection;
mod data_view;
mod date;
mod error;
mod function;
mod generator;
mod global;
mod iterator;
mod json;
mod math;
mod number;
mod object;
mod promise;
mod proxy;
mod reflect;
mod regexp;
mod string;
mod symbol;
mod typed_array;
mod uri;
mod weak;

pub(crate) use date::iso_date;
pub(crate) use object::enumerable_names;

/// What nearly every built-in uses.
mod prelude {
    pub use surmise_js_runtime::tier::Builtin;
    pub(super) use surmise_js_runtime::{
        Args, Attributes, Blueprint, Chars, Class, Completion, Cx, Descriptor, ErrorKind,
        Intrinsic, Iteration, Key, Member, Name, NativeFunction, Object, Result, Str,
        StringBuilder, Value,
    };

    pub(super) use super::{SPECIES, relative_end, relative_index};
}

use prelude::*;
use surmise_js_runtime::MAX_ARRAY_ELEMENTS;

pub(crate) fn library(intrinsic: Intrinsic) -> &'static Blueprint {
    match intrinsic {
        Intrinsic::ObjectPrototype => &object::PROTOTYPE,
        Intrinsic::FunctionPrototype => &function::PROTOTYPE,
        Intrinsic::ArrayPrototype => &array::PROTOTYPE,
        Intrinsic::ArrayValues => &array::VALUES,
        Intrinsic::ArrayIteratorPrototype => &array::ITERATOR_PROTOTYPE,
        Intrinsic::ArrayIteratorNext => &array::ITERATOR_NEXT,
        Intrinsic::BooleanPrototype => &boolean::PROTOTYPE,
        Intrinsic::NumberPrototype => &number::PROTOTYPE,
        Intrinsic::StringPrototype => &string::PROTOTYPE,
        Intrinsic::SymbolPrototype => &symbol::PROTOTYPE,
        Intrinsic::BigIntPrototype => &bigint::PROTOTYPE,
        Intrinsic::ErrorPrototype => &error::PROTOTYPE,
        Intrinsic::RangeErrorPrototype => &error::range::PROTOTYPE,
        Intrinsic::ReferenceErrorPrototype => &error::reference::PROTOTYPE,
        Intrinsic::SyntaxErrorPrototype => &error::syntax::PROTOTYPE,
        Intrinsic::TypeErrorPrototype => &error::r#type::PROTOTYPE,
        Intrinsic::UriErrorPrototype => &error::uri::PROTOTYPE,
        Intrinsic::GeneratorFunctionPrototype => &generator::FUNCTION_PROTOTYPE,
        Intrinsic::GeneratorPrototype => &generator::PROTOTYPE,
        Intrinsic::AsyncFunctionPrototype => &function::ASYNC_PROTOTYPE,
        Intrinsic::AsyncGeneratorFunctionPrototype => &generator::ASYNC_FUNCTION_PROTOTYPE,
        Intrinsic::AsyncGeneratorPrototype => &generator::ASYNC_PROTOTYPE,
        Intrinsic::AsyncFromSyncIteratorPrototype => &iterator::ASYNC_FROM_SYNC_PROTOTYPE,
        Intrinsic::Promise => &promise::CONSTRUCTOR,
        Intrinsic::PromisePrototype => &promise::PROTOTYPE,
        Intrinsic::HasInstance => &function::HAS_INSTANCE,
        Intrinsic::ThrowTypeError => &function::THROW_TYPE_ERROR,
        Intrinsic::Eval => &global::EVAL,
        Intrinsic::CreateRegExp => &regexp::CREATE_LITERAL,
        Intrinsic::Global => &global::OBJECT,
    }
}

const SPECIES: Member =
    Member::getter("[Symbol.species]", |_, args| Ok(args.this())).keyed(Name::Species);

/// The Rust data that a machine keeps in a hidden built-in of class `Host`.
fn state<T: Default + 'static>(cx: &Cx<'_>, holder: &'static Blueprint) -> std::rc::Rc<T> {
    let holder = cx.builtin(holder);
    holder.host_data().unwrap_or_else(|| {
        let state = std::rc::Rc::<T>::default();
        holder.set_host_data(cx, state.clone(), 0);
        state
    })
}

/// An argument that counts from the start or, if negative, from the end, clamped to the length.
#[inline]
fn relative_index<'s>(cx: &mut Cx<'s>, value: Value<'s>, length: u64) -> Result<u64> {
    let index = value.to_integer(cx)? as i64;
    Ok(if index < 0 {
        length.saturating_add_signed(index)
    } else {
        length.min(index.cast_unsigned())
    })
}

/// Like [`relative_index`], where undefined means the length.
#[inline]
fn relative_end<'s>(cx: &mut Cx<'s>, value: Value<'s>, length: u64) -> Result<u64> {
    if value.is_undefined() { Ok(length) } else { relative_index(cx, value, length) }
}

/// The argument of an `at` or `with` method, if it is in bounds.
fn element_index(index: f64, length: u64) -> Option<u64> {
    let index = if index < 0.0 { index + length as f64 } else { index };
    (0.0..length as f64).contains(&index).then_some(index as u64)
}

/// The length of an array-like all of whose elements are about to be copied.
pub(crate) fn list_length<'s>(cx: &mut Cx<'s>, object: Object<'s>) -> Result<u64> {
    object.length(cx).and_then(|length| check_list_length(cx, length))
}

fn check_list_length(cx: &Cx<'_>, length: u64) -> Result<u64> {
    if length > MAX_ARRAY_ELEMENTS.into() { Err(cx.too_many_elements()) } else { Ok(length) }
}

/// The primitive that the receiver is or wraps, if `select` accepts it.
#[inline]
fn this_primitive<'s, T>(
    cx: &Cx<'s>,
    args: Args<'s>,
    class: Class,
    select: fn(Value<'s>) -> Option<T>,
) -> Result<T> {
    let this = args.this();
    let found = select(this).or_else(|| select(this.as_instance(class)?.internal(cx, 0)));
    found.ok_or_else(|| cx.expected(&format!("a {class:?}"), this))
}

/// What the constructor of a primitive's wrapper returns: the primitive, or under `new` a wrapper.
fn wrap_if_new<'s>(
    cx: &mut Cx<'s>,
    args: Args<'s>,
    value: Value<'s>,
    class: Class,
    prototype: &'static Blueprint,
) -> Completion<'s> {
    let Some(new_target) = args.new_target().defined() else { return Ok(value) };
    let wrapper = cx.instance_for(new_target, class, prototype)?;
    wrapper.set_internal(cx, 0, value);
    Ok(wrapper.into())
}
