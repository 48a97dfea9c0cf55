//! Creating objects, classes and iterations.

use std::cell::Cell;

use surmise_js_bytecode::{Constant, Definition, Text};

use super::Pair;
use crate::blueprint::Intrinsic;
use crate::cx::Cx;
use crate::error::{Completion, Result};
use crate::function::Code;
use crate::handle::Value;
use crate::heap::Gc;
use crate::iterate::Iteration;
use crate::key::Name;
use crate::object::{Attributes, Class, Integrity, Object, ObjectCell, Own};
use crate::raw::Raw;
use crate::string::{Chars, StringBuilder};

pub fn create_receiver<'s>(cx: &mut Cx<'s>, new_target: Value<'s>) -> Result<Object<'s>> {
    let shape = Object(new_target).instance_shape(cx)?;
    Ok(cx.root_object(ObjectCell::new(cx.vm, shape)))
}

pub fn create_class<'s>(
    cx: &mut Cx<'s>,
    code: Gc<Code>,
    context: Value<'s>,
    heritage: Value<'s>,
    prototype_register: &Cell<Raw>,
) -> Result<Object<'s>> {
    let parent = match heritage.raw() {
        Raw::HOLE => Some(cx.intrinsic(Intrinsic::ObjectPrototype)),
        Raw::NULL => None,
        _ if !heritage.is_constructor() => {
            return Err(cx.expected("a constructor that a class can extend", heritage));
        }
        _ => Some(heritage.get(cx, Name::Prototype)?)
            .filter(|it| !it.is_null())
            .map(|it| it.require_object(cx))
            .transpose()?,
    };
    let prototype = cx.instance(Class::Ordinary, parent);
    prototype.gc().become_prototype(cx.vm);
    let constructor = cx.root_object(code.close_over(cx.vm, context.raw()));
    if heritage.is_object() {
        constructor.gc().replace_prototype(cx.vm, heritage.raw());
    }
    constructor.insert(cx, Name::Prototype, prototype, Attributes::FIXED);
    prototype.insert(cx, Name::Constructor, constructor, Attributes::HIDDEN);
    prototype_register.set(prototype.0.raw());
    Ok(constructor)
}

/// SetFunctionName.
pub fn set_function_name<'s>(
    cx: &mut Cx<'s>,
    function: Value<'s>,
    key: Value<'s>,
    flags: u32,
) -> Result<()> {
    let mut name = StringBuilder::new();
    match flags & (Definition::GETTER | Definition::SETTER) {
        Definition::GETTER => name.push_str("get "),
        Definition::SETTER => name.push_str("set "),
        _ => {}
    }
    match key.as_symbol().map(|symbol| symbol.description(cx)) {
        Some(None) => {}
        Some(Some(description)) => {
            [Chars::Latin1(b"["), description.chars(cx), Chars::Latin1(b"]")]
                .into_iter()
                .for_each(|part| name.push(part))
        }
        None => name.push(key.to_string(cx)?.chars(cx)),
    }
    Object(function).insert(cx, Name::Name, name.finish(cx)?, Attributes::CONFIGURABLE);
    Ok(())
}

pub fn initialize_fields<'s>(
    cx: &mut Cx<'s>,
    object: Value<'s>,
    class: Value<'s>,
) -> Completion<'s> {
    let Own::Data(initializer, _) =
        Object(class).gc().own_in_shape(cx.vm, cx.vm.field_initializer_name())
    else {
        return Ok(object);
    };
    cx.call(cx.root(initializer), object, &[])
}

pub fn copy_properties<'s>(
    cx: &mut Cx<'s>,
    target: Value<'s>,
    source: Value<'s>,
    excluded: Value<'s>,
) -> Result<()> {
    if source.is_nullish() {
        return Ok(());
    }
    let excluded = cx
        .list_from_array_like(excluded)?
        .into_iter()
        .map(|key| key.to_key(cx))
        .collect::<Result<Vec<_>>>()?;
    Object(target).copy_properties(cx, source.to_object(cx)?, &excluded)
}

pub fn append<'s>(cx: &mut Cx<'s>, array: Value<'s>, value: Value<'s>) -> Completion<'s> {
    let array = Object(array);
    if value.raw() == Raw::HOLE {
        array.gc().set_array_length(cx.vm, array.gc().array_length() + 1);
        return Ok(value);
    }
    array.push(cx, value).and(Ok(value))
}

pub fn append_spread<'s>(cx: &mut Cx<'s>, array: Value<'s>, iterable: Value<'s>) -> Result<()> {
    Iteration::new(cx, iterable)?.collect_into(cx, Object(array))
}

fn string<'s>(cx: &Cx<'s>, text: &Text) -> Value<'s> {
    cx.string_of(Chars::Utf16(text.units())).into()
}

/// The first evaluation of a literal compiles it. Each one copies that result, which no script sees.
pub fn create_regexp<'s>(cx: &mut Cx<'s>, code: Gc<Code>, literal: u32) -> Completion<'s> {
    let create = cx.intrinsic(Intrinsic::CreateRegExp);
    if code.constant(literal) == Raw::UNDEFINED {
        let Constant::RegExp(pattern, flags) = code.declared_constant(literal) else {
            unreachable!("bytecode is well formed")
        };
        let original = cx.call(create, (), &[string(cx, pattern), string(cx, flags)])?;
        code.set_constant(cx.vm, literal, original.raw());
    }
    cx.call(create, (), &[cx.root(code.constant(literal))])
}

/// GetTemplateObject.
pub fn get_template<'s>(cx: &mut Cx<'s>, code: Gc<Code>, index: u32) -> Completion<'s> {
    if code.constant(index) == Raw::UNDEFINED {
        let Constant::Template(_, pieces) = code.declared_constant(index) else {
            unreachable!("bytecode is well formed")
        };
        let (cooked, raw) = (cx.array(&[]), cx.array(&[]));
        for piece in pieces {
            cooked.push(cx, piece.cooked.as_ref().map(|text| string(cx, text)))?;
            raw.push(cx, string(cx, &piece.raw))?;
        }
        cooked.insert(cx, Name::Raw, raw, Attributes::FIXED);
        raw.restrict(cx, Integrity::Frozen)?;
        cooked.restrict(cx, Integrity::Frozen)?;
        code.set_constant(cx.vm, index, cooked.0.raw());
    }
    Ok(cx.root(code.constant(index)))
}

pub fn get_iterator<'s>(
    cx: &mut Cx<'s>,
    iterable: Value<'s>,
    iteration: &'s Pair,
    mode: u32,
) -> Result<()> {
    Iteration::in_registers(iteration).start(cx, iterable, mode)
}

/// The next value, or the hole.
pub fn iterator_step<'s>(cx: &mut Cx<'s>, iteration: &'s Pair) -> Completion<'s> {
    Ok(Iteration::in_registers(iteration).step(cx)?.unwrap_or(Value::immediate(Raw::HOLE)))
}

/// The result of `return`, or the hole if that was not called.
pub fn iterator_return<'s>(cx: &mut Cx<'s>, iteration: &'s Pair) -> Completion<'s> {
    Ok(Iteration::in_registers(iteration).call_return(cx)?.unwrap_or(Value::immediate(Raw::HOLE)))
}

pub fn check_iterator_result<'s>(cx: &mut Cx<'s>, result: Value<'s>) -> Result<Object<'s>> {
    result.as_object().ok_or_else(|| cx.expected("an iterator result", result))
}
