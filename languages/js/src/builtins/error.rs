//! `Error` and its subclasses.

use super::prelude::*;

pub static CONSTRUCTOR: Blueprint = Blueprint::function(
    NativeFunction::constructor("Error", 1, |cx, args| {
        construct(cx, args, 0, &PROTOTYPE).map(Value::from)
    }),
    &[Member::prototype(&PROTOTYPE), Member::method("captureStackTrace", 2, capture_stack_trace)],
);

pub static PROTOTYPE: Blueprint = Blueprint::object(
    "Error.prototype",
    &[
        Member::object("constructor", &CONSTRUCTOR),
        Member::text("message", ""),
        Member::text("name", "Error"),
        Member::method("toString", 0, to_string),
    ],
);

macro_rules! native_errors {
    ($($module:ident $name:literal),+) => {$(
        pub mod $module {
            use super::*;

            pub static CONSTRUCTOR: Blueprint = Blueprint::function(
                NativeFunction::constructor($name, 1, |cx, args| construct(cx, args, 0, &PROTOTYPE).map(Value::from)),
                &[Member::prototype(&PROTOTYPE)],
            )
            .inheriting(Some(&super::CONSTRUCTOR));

            pub static PROTOTYPE: Blueprint = Blueprint::object(
                concat!($name, ".prototype"),
                &[Member::object("constructor", &CONSTRUCTOR), Member::text("message", ""), Member::text("name", $name)],
            )
            .inheriting(Some(&super::PROTOTYPE));
        }
    )+};
}

native_errors! {
    eval "EvalError", range "RangeError", reference "ReferenceError", syntax "SyntaxError",
    r#type "TypeError", uri "URIError"
}

pub static AGGREGATE: Blueprint = Blueprint::function(
    NativeFunction::constructor("AggregateError", 2, construct_aggregate),
    &[Member::prototype(&AGGREGATE_PROTOTYPE)],
)
.inheriting(Some(&CONSTRUCTOR));

static AGGREGATE_PROTOTYPE: Blueprint = Blueprint::object(
    "AggregateError.prototype",
    &[
        Member::object("constructor", &AGGREGATE),
        Member::text("message", ""),
        Member::text("name", "AggregateError"),
    ],
)
.inheriting(Some(&PROTOTYPE));

/// Creates an error from the message and the options that start at argument `first`.
fn construct<'s>(
    cx: &mut Cx<'s>,
    args: Args<'s>,
    first: usize,
    fallback: &'static Blueprint,
) -> Result<Object<'s>> {
    let error = cx.instance_for(args.new_target(), Class::Error, fallback)?;
    if let Some(message) = args.get(first).defined() {
        let message = message.to_string(cx)?;
        error.insert(cx, Name::Message, message, Attributes::HIDDEN);
    }
    if let Some(options) = args.get(first + 1).as_object()
        && let Some(cause) = options.get_if_present(cx, "cause")?
    {
        error.insert(cx, "cause", cause, Attributes::HIDDEN);
    }
    // The trace starts where `new` was written, not in the constructor of a subclass.
    cx.capture_stack(error, args.new_target().defined());
    Ok(error)
}

fn construct_aggregate<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let (error, errors) = (construct(cx, args, 1, &AGGREGATE_PROTOTYPE)?, cx.array(&[]));
    Iteration::new(cx, args.get(0))?.collect_into(cx, errors)?;
    error.insert(cx, "errors", errors, Attributes::HIDDEN);
    Ok(error.into())
}

/// The reason with which `Promise.any` rejects.
pub fn aggregate<'s>(cx: &Cx<'s>, errors: Object<'s>) -> Object<'s> {
    let error = cx.instance(Class::Error, cx.builtin(&AGGREGATE_PROTOTYPE));
    error.insert(cx, Name::Message, cx.string("All promises were rejected"), Attributes::HIDDEN);
    error.insert(cx, "errors", errors, Attributes::HIDDEN);
    error
}

/// Not standard, but many libraries call it without testing for it.
fn capture_stack_trace<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let object = args.get(0).require_object(cx)?;
    // This throws if the object cannot take the property.
    object.define(cx, Name::Stack, Descriptor::data((), Attributes::HIDDEN))?;
    cx.capture_stack(object, args.get(1).defined());
    Ok(Value::UNDEFINED)
}

fn to_string<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let error = args.this().require_object(cx)?;
    let mut part = |key, fallback| {
        error.get(cx, key)?.defined().unwrap_or_else(|| cx.string(fallback).into()).to_string(cx)
    };
    let (name, message) = (part(Name::Name, "Error")?, part(Name::Message, "")?);
    let separator = if name.is_empty() || message.is_empty() { "" } else { ": " };
    name.concat(cx, cx.string(separator))?.concat(cx, message).map(Value::from)
}
