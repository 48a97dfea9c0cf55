//! Dynamic bindings, `this`, and the errors that bytecode raises.

use surmise_js_bytecode::{Constant, Goal};

use crate::blueprint::Intrinsic;
use crate::cx::Cx;
use crate::error::{Completion, ErrorKind, Result};
use crate::function::Code;
use crate::handle::Value;
use crate::heap::Gc;
use crate::key::{Key, Name};
use crate::object::Object;
use crate::raw::Raw;

pub fn declare_globals(cx: &mut Cx<'_>, code: Gc<Code>, declarations: u32) -> Result<()> {
    let Constant::Globals(declarations) = code.declared_constant(declarations) else {
        unreachable!("bytecode is well formed")
    };
    crate::global::declare_globals(cx, declarations)
}

/// HasBinding of an object environment.
pub fn has_binding<'s>(cx: &mut Cx<'s>, object: Value<'s>, name: Value<'s>) -> Result<bool> {
    if !Object(object).has(cx, Key(name))? {
        return Ok(false);
    }
    let Some(unscopables) = object.get(cx, Name::Unscopables)?.as_object() else { return Ok(true) };
    Ok(!unscopables.get(cx, Key(name))?.is_truthy())
}

pub fn get_binding<'s>(
    cx: &mut Cx<'s>,
    object: Value<'s>,
    name: Value<'s>,
    is_strict: bool,
) -> Completion<'s> {
    match Object(object).get_if_present(cx, Key(name))? {
        None if is_strict => Err(cx.not_defined(Key(name))),
        found => Ok(found.into()),
    }
}

pub fn set_binding<'s>(
    cx: &mut Cx<'s>,
    object: Value<'s>,
    name: Value<'s>,
    value: Value<'s>,
    is_strict: bool,
) -> Result<()> {
    let (object, name) = (Object(object), Key(name));
    match (object.has(cx, name)?, is_strict) {
        (false, true) => Err(cx.not_defined(name)),
        (true, true) => object.set(cx, name, value),
        (_, false) => object.try_set(cx, name, value, object.0).map(drop),
    }
}

pub fn call_eval<'s>(
    cx: &mut Cx<'s>,
    callee: Value<'s>,
    receiver: Value<'s>,
    arguments: Value<'s>,
    context: Value<'s>,
    code: Gc<Code>,
    site: u32,
) -> Completion<'s> {
    let arguments = cx.list_from_array_like(arguments)?;
    if callee.raw() != cx.vm.intrinsic(Intrinsic::Eval).raw() {
        return cx.call(callee, receiver, &arguments);
    }
    let &Constant::EvalSite(site) = code.declared_constant(site) else {
        unreachable!("bytecode is well formed")
    };
    let goal = Goal::DirectEval(&code.pinned().function().script.unit, site);
    cx.evaluate_dynamic(arguments.first().copied().into(), goal, context.raw())
}

pub fn coerce_this<'s>(cx: &mut Cx<'s>, this: Value<'s>) -> Result<Object<'s>> {
    if this.is_nullish() { Ok(cx.global()) } else { this.to_object(cx) }
}

pub fn check_derived_result<'s>(
    cx: &mut Cx<'s>,
    result: Value<'s>,
    this: Value<'s>,
) -> Completion<'s> {
    match result.defined() {
        Some(result) if result.is_object() => Ok(result),
        Some(_) => {
            Err(cx.type_error("A derived constructor may only return an object or undefined"))
        }
        None if this.raw() == Raw::HOLE => Err(cx.uninitialized("this")),
        None => Ok(this),
    }
}

pub fn get_super_constructor<'s>(cx: &mut Cx<'s>, constructor: Value<'s>) -> Completion<'s> {
    Ok(Object(constructor).prototype(cx)?.map_or(Value::NULL, Value::from))
}

pub fn throw_uninitialized(cx: &mut Cx<'_>, name: Value<'_>) -> Result<()> {
    Err(cx.uninitialized(&cx.display(name)))
}

pub fn throw_error(cx: &mut Cx<'_>, message: Value<'_>, is_reference_error: bool) -> Result<()> {
    Err(cx.throw_error(
        if is_reference_error { ErrorKind::Reference } else { ErrorKind::Type },
        cx.display(message),
    ))
}

/// Names the callee as the source does, if it is written as a name.
pub fn throw_not_callable(cx: &mut Cx<'_>, callee: Value<'_>, is_construction: bool) -> Result<()> {
    let what = if is_construction { "a constructor" } else { "a function" };
    let position = cx.vm.running().next().and_then(|frame| frame.source_position());
    match position.map(|(source, position)| source.identifier_at(position)) {
        None | Some("") => Err(cx.expected(what, callee)),
        Some(name) => Err(cx.type_error(format_args!("{name} is not {what}"))),
    }
}

pub fn poll(cx: &mut Cx<'_>) -> Result<()> {
    cx.poll()
}
