//! `Function` and `AsyncFunction`.

use super::prelude::*;

pub static CONSTRUCTOR: Blueprint = Blueprint::function(
    NativeFunction::constructor("Function", 1, |cx, args| {
        compile(cx, args, "function", &PROTOTYPE)
    }),
    &[Member::prototype(&PROTOTYPE)],
);

pub static PROTOTYPE: Blueprint = Blueprint::function(
    NativeFunction::new("", 0, |_, _| Ok(Value::UNDEFINED)),
    &[
        Member::object("constructor", &CONSTRUCTOR),
        Member::native(NativeFunction::APPLY),
        Member::method("bind", 1, bind),
        Member::native(NativeFunction::CALL),
        Member::method("toString", 0, to_string),
        Member::object("", &HAS_INSTANCE).keyed(Name::HasInstance).with(Attributes::FIXED),
        Member::shared_accessor("arguments", &THROW_TYPE_ERROR),
        Member::shared_accessor("caller", &THROW_TYPE_ERROR),
    ],
)
.inheriting(Some(&super::object::PROTOTYPE));

pub static HAS_INSTANCE: Blueprint = Blueprint::function(
    NativeFunction::new("[Symbol.hasInstance]", 1, |cx, args| {
        args.this()
            .as_object()
            .map_or(Ok(false), |this| this.ordinary_has_instance(cx, args.get(0)))
            .map(Value::from)
    }),
    &[],
);

pub static THROW_TYPE_ERROR: Blueprint = Blueprint::function(
    NativeFunction::new("", 0, |cx, _| {
        Err(cx.type_error("'caller', 'callee' and 'arguments' cannot be accessed here"))
    }),
    &[Member::number("length", 0.0), Member::text("name", "").with(Attributes::FIXED)],
)
.closed();

static ASYNC_CONSTRUCTOR: Blueprint = Blueprint::function(
    NativeFunction::constructor("AsyncFunction", 1, |cx, args| {
        compile(cx, args, "async function", &ASYNC_PROTOTYPE)
    }),
    &[Member::prototype(&ASYNC_PROTOTYPE)],
)
.inheriting(Some(&CONSTRUCTOR));

pub static ASYNC_PROTOTYPE: Blueprint = Blueprint::object(
    "AsyncFunction.prototype",
    &[
        Member::object("constructor", &ASYNC_CONSTRUCTOR).with(Attributes::CONFIGURABLE),
        Member::tag("AsyncFunction"),
    ],
)
.inheriting(Some(&PROTOTYPE));

/// CreateDynamicFunction.
pub fn compile<'s>(
    cx: &mut Cx<'s>,
    args: Args<'s>,
    keywords: &str,
    fallback: &'static Blueprint,
) -> Completion<'s> {
    let mut parameters =
        args.iter().map(|argument| argument.to_string(cx)).collect::<Result<Vec<_>>>()?;
    let body = parameters.pop().unwrap_or_else(|| cx.string(""));
    let function = cx.compile_function(keywords, &parameters, body)?;
    let prototype = cx.prototype_for(args.new_target(), fallback)?;
    function.try_set_prototype(cx, Some(prototype)).and(Ok(function.into()))
}

fn bind<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let target = args.this().require_callable(cx)?.require_object(cx)?;
    let bound = cx.bind(target, &args.iter().collect::<Vec<_>>())?;
    let length_key = Name::Length.value(cx).to_key(cx)?;
    let length = if target.enumerability(cx, length_key)?.is_some() {
        target.get(cx, Name::Length)?.as_number()
    } else {
        None
    };
    let remaining = Value::from(length).to_integer(cx)? - args.len().saturating_sub(1) as f64;
    bound.insert(cx, Name::Length, remaining.max(0.0), Attributes::CONFIGURABLE);
    let name = target.get(cx, Name::Name)?.as_string().unwrap_or_else(|| cx.string(""));
    bound.insert(cx, Name::Name, cx.string("bound ").concat(cx, name)?, Attributes::CONFIGURABLE);
    Ok(bound.into())
}

fn to_string<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let function = args.this().require_callable(cx)?.require_object(cx)?;
    let native =
        || format!("function {}() {{ [native code] }}", cx.display(function.initial_name(cx)));
    Ok(cx.string(&function.source_text().unwrap_or_else(native)).into())
}
