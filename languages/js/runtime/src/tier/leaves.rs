//! The helpers that run no JavaScript, create no shape and break no assumption.
//!
//! Most are attempts: they give the hole, or zero, where only the interpreter can go on.

use std::cell::Cell;

use super::REGISTER_ARGUMENTS;
use crate::blueprint::Intrinsic;
use crate::feedback::PropertyCache;
use crate::function::{Frame, Mode, slot};
use crate::heap::{Gc, Header, Store};
use crate::key::Name;
use crate::object::{Attributes, Class, ObjectCell, element_kind, shape_flag};
use crate::operations::{Binary, Relation};
use crate::raw::Raw;
use crate::string::StringCell;
use crate::vm::Vm;
use crate::{interpreter, iterate};

pub extern "C" fn record_write(vm: &Vm, holder: Gc<Header>, slot: &Cell<Raw>) {
    vm.heap.record_write(holder, slot);
}

/// Loads a private member.
pub extern "C" fn load_private(receiver: Raw, name: Raw, cache: &PropertyCache) -> Raw {
    let entry = || cache.find(receiver.as_cell().filter(|_| cache.name.get() == name)?.shape.get());
    entry().and_then(|entry| entry.load(receiver)).unwrap_or(Raw::HOLE)
}

/// Stores a private member, or defines a property if `name` is undefined.
pub extern "C" fn store_own(
    vm: &Vm,
    receiver: Raw,
    name: Raw,
    value: Raw,
    cache: &PropertyCache,
) -> u32 {
    let is_for_name = name == Raw::UNDEFINED || cache.name.get() == name;
    let entry =
        receiver.as_cell().filter(|_| is_for_name).and_then(|cell| cache.find(cell.shape.get()));
    entry.is_some_and(|entry| entry.store(vm, receiver, value)).into()
}

/// What an object itself has under a key: a value, or the hole for nothing.
#[inline(always)]
fn own_value(vm: &Vm, object: Gc<ObjectCell>, key: Raw) -> Option<Raw> {
    let shape = object.shape(vm);
    if let Some(index) = key.key_index() {
        let is_plain = !object.class().has_exotic_indices() && !shape.has(shape_flag::SPARSE);
        if let Some(element) = object.element(index).or(is_plain.then_some(Raw::HOLE)) {
            return Some(element);
        }
    }
    if !shape.tells_about(vm, key) {
        return None;
    }
    match shape.find(key) {
        None => Some(Raw::HOLE),
        Some((_, attributes)) if attributes.has(Attributes::ACCESSOR | Attributes::VARIABLE) => {
            None
        }
        Some((position, _)) => Some(object.read(shape.location(position))),
    }
}

/// The same along the prototype chain.
#[inline(always)]
fn inherited_value(vm: &Vm, mut object: Gc<ObjectCell>, key: Raw) -> Option<Raw> {
    loop {
        match (own_value(vm, object, key)?, object.shape(vm).prototype()) {
            (Raw::HOLE, Some(prototype)) => object = prototype,
            (value, _) => return Some(value),
        }
    }
}

pub extern "C" fn load_keyed(vm: &Vm, receiver: Raw, key: Raw) -> Raw {
    let load = || {
        let key = key.as_key(vm)?;
        let Some(object) = receiver.downcast::<ObjectCell>() else {
            let unit =
                receiver.downcast::<StringCell>()?.chars(vm).get(key.key_index()? as usize)?;
            return Some(vm.short_string(Some(unit)).raw());
        };
        if let (Class::TypedArray, Some(index)) = (object.class(), key.key_index()) {
            return Some(object.view().get(vm, index).unwrap_or_default());
        }
        inherited_value(vm, object, key)
            .map(|value| if value == Raw::HOLE { Raw::UNDEFINED } else { value })
    };
    load().unwrap_or(Raw::HOLE)
}

/// Stores or adds a dense element.
pub extern "C" fn store_element(vm: &Vm, object: Gc<ObjectCell>, index: u32, value: Raw) -> u32 {
    let can_grow =
        || !object.class().has_exotic_indices() && vm.plain_indexed_prototypes.0.holds.get();
    (object.try_store_element(vm, index, value) || can_grow() && object.add_dense(vm, index, value))
        .into()
}

pub extern "C" fn store_keyed(vm: &Vm, receiver: Raw, key: Raw, value: Raw) -> u32 {
    let store = || {
        let (object, key) = (receiver.downcast::<ObjectCell>()?, key.as_key(vm)?);
        match key.key_index() {
            Some(index) if object.class() == Class::TypedArray => {
                return Some(object.view().try_set(index, value).into());
            }
            Some(index) => return Some(store_element(vm, object, index, value)),
            None => {}
        }
        let shape = Some(object.shape(vm))
            .filter(|it| it.class == Class::Ordinary && !it.is_pristine.get())?;
        let (position, attributes) =
            shape.find(key).filter(|_| !shape.has(shape_flag::PROTOTYPE))?;
        attributes
            .has(Attributes::WRITABLE)
            .then(|| object.write(vm, shape.location(position), value))
            .and(Some(1))
    };
    store().unwrap_or(0)
}

pub extern "C" fn has_own(vm: &Vm, receiver: Raw, key: Raw) -> Raw {
    let find = || own_value(vm, receiver.downcast()?, key.as_key(vm)?);
    find().map_or(Raw::HOLE, |value| Raw::boolean(value != Raw::HOLE))
}

pub extern "C" fn has_property(vm: &Vm, receiver: Raw, key: Raw) -> Raw {
    let find = || inherited_value(vm, receiver.downcast()?, key.as_key(vm)?);
    find().map_or(Raw::HOLE, |value| Raw::boolean(value != Raw::HOLE))
}

pub extern "C" fn grow_overflow(vm: &Vm, object: Gc<ObjectCell>, index: u32) {
    object.grow_overflow(vm, index);
}

pub extern "C" fn instance_of(vm: &Vm, value: Raw, target: Raw) -> Raw {
    let test = || {
        let cached = |name| {
            vm.stub_cache.loads.find(target.as_cell()?.shape.get(), vm.name(name))?.load(target)
        };
        let is_plain = target.callable_code()?.mode.get() != Mode::Forwards
            && cached(Name::HasInstance)? == vm.existing_intrinsic(Intrinsic::HasInstance);
        value.inherits_from(vm, cached(Name::Prototype).filter(|_| is_plain)?.downcast()?)
    };
    test().map_or(Raw::HOLE, Raw::boolean)
}

/// The prototype of what is no proxy.
pub extern "C" fn prototype_of(vm: &Vm, object: Raw) -> Raw {
    object.cast::<ObjectCell>().shape(vm).prototype.get()
}

/// Adds strings and numbers.
pub extern "C" fn add(vm: &Vm, left: Raw, right: Raw) -> Raw {
    if let Some((left, right)) = left.as_number().zip(right.as_number()) {
        return Raw::number(left + right);
    }
    let text = |value: Raw| {
        value.downcast::<StringCell>().or_else(|| Some(vm.number_string(value.as_number()?)))
    };
    let join = || text(left)?.concat(vm, text(right)?);
    join().map_or(Raw::HOLE, Gc::raw)
}

/// Compares what needs no conversion.
pub extern "C" fn compare(vm: &Vm, relation: Relation, left: Raw, right: Raw) -> Raw {
    let kind = |value: Raw| value.as_cell().map(|cell| cell.kind());
    Raw::boolean(if let Some((left, right)) = left.as_number().zip(right.as_number()) {
        relation.holds(left, right)
    } else if relation != Relation::Equal {
        let Some((left, right)) = left.downcast::<StringCell>().zip(right.downcast::<StringCell>())
        else {
            return Raw::HOLE;
        };
        relation.holds(left.chars(vm).cmp(&right.chars(vm)), std::cmp::Ordering::Equal)
    } else if left.is_nullish() || right.is_nullish() {
        left.is_nullish() && right.is_nullish()
    } else if left.is_cell() && kind(left) == kind(right) || left.is_boolean() && right.is_boolean()
    {
        left.is_identical(vm, right)
    } else {
        return Raw::HOLE;
    })
}

pub extern "C" fn is_identical(vm: &Vm, left: Raw, right: Raw) -> u32 {
    left.is_identical(vm, right).into()
}

pub extern "C" fn is_truthy(value: Raw) -> u32 {
    value.is_truthy().into()
}

pub extern "C" fn type_of(vm: &Vm, value: Raw) -> Raw {
    vm.names[value.type_of() as usize].get()
}

pub extern "C" fn flatten(vm: &Vm, string: Gc<StringCell>) {
    string.chars(vm);
}

/// The string of one code unit, or the empty one for a negative number.
pub extern "C" fn character(vm: &Vm, unit: i32) -> Gc<StringCell> {
    vm.short_string(unit.try_into().ok())
}

pub extern "C" fn to_int32(number: f64) -> i32 {
    crate::number::to_int32(number)
}

pub extern "C" fn remainder(left: f64, right: f64) -> f64 {
    Binary::Remainder.on_doubles(left, right).as_number().unwrap_or(f64::NAN)
}

pub extern "C" fn power(base: f64, exponent: f64) -> f64 {
    crate::number::power(base, exponent)
}

macro_rules! functions_of_a_number {
    ($($name:ident),+) => {$(
        pub extern "C" fn $name(number: f64) -> f64 {
            number.$name()
        }
    )+};
}

functions_of_a_number!(sin, cos, exp, ln);

/// The next key of a `for`-`in` loop, or undefined after the last.
pub extern "C" fn next_key(object: Raw, state: Raw) -> Raw {
    iterate::next_unchanged_key(object.cast(), state.cast())
}

pub extern "C" fn new_context(vm: &Vm, parent: Raw, size: u32) -> Raw {
    interpreter::allocate::context(vm, parent, size)
}

pub extern "C" fn clone_context(vm: &Vm, context: Raw) -> Raw {
    let values = context.cast::<Store>().values();
    Store::copy_of(&vm.heap, values, values.len() as u32).raw()
}

/// The receiver for a base constructor, if the shape for its `new.target` is known.
pub extern "C" fn new_instance(vm: &Vm, new_target: Gc<ObjectCell>) -> Raw {
    let shape =
        (new_target.class() == Class::Function).then(|| new_target.inline(slot::EXTRA).get());
    shape.and_then(Raw::downcast).map_or(Raw::HOLE, |shape| ObjectCell::new(vm, shape).raw())
}

fn generic_elements(vm: &Vm, count: u32, value: impl Fn(usize) -> Raw) -> Raw {
    let store = Store::filled(&vm.heap, count, Raw::UNDEFINED);
    store.values().iter().enumerate().for_each(|(index, slot)| slot.set(value(index)));
    store.header.variant.set(element_kind::GENERIC);
    store.raw()
}

/// The arguments of a compiled function, as elements.
pub extern "C" fn gather_arguments(
    vm: &Vm,
    rest: *const Raw,
    count: u32,
    first: Raw,
    second: Raw,
    third: Raw,
) -> Raw {
    generic_elements(vm, count, |index| match index.checked_sub(REGISTER_ARGUMENTS) {
        // SAFETY: the caller has spread the rest of `count` arguments.
        Some(index) => unsafe { rest.add(index).read() },
        None => [first, second, third][index],
    })
}

/// The arguments of an interpreted function that keeps them, as elements.
pub extern "C" fn frame_arguments(vm: &Vm, frame: *mut Frame) -> Raw {
    let kept = interpreter::kept_arguments(frame);
    generic_elements(vm, kept.len() as u32, |index| kept[index].get())
}

/// The elements of a rest parameter.
pub extern "C" fn rest_elements(vm: &Vm, arguments: Raw, skip: u32) -> Raw {
    vm.elements_of(arguments.cast::<Store>().values().get(skip as usize..).unwrap_or(&[])).raw()
}
