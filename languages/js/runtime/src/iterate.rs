//! The iterator protocol, and the enumeration of `for`-`in`.

use std::cell::Cell;

use rustc_hash::FxHashSet;
use surmise_js_bytecode::IterationMode;

use crate::blueprint::{CommonShape, Intrinsic};
use crate::cx::{Cx, Var};
use crate::error::{Completion, Result, Thrown};
use crate::handle::Value;
use crate::heap::{Gc, Store, Watch};
use crate::key::{Key, Name};
use crate::object::{Class, Object, ObjectCell, Shape, shape_flag};
use crate::raw::Raw;
use crate::vm::Vm;

/// What an array iterator yields. Its internal slot holds this as an integer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "these are the methods that create the iterators")]
pub enum ArrayIteration {
    Values,
    Keys,
    Entries,
}

/// An iteration in progress.
#[derive(Clone, Copy, Debug)]
pub struct Iteration<'s> {
    /// The iterator, or an array that needs none. Undefined once the iteration has finished.
    iterator: Var<'s>,
    /// The iterator's `next` method, or the integer index into that array.
    next: Var<'s>,
}

impl<'s> Iteration<'s> {
    /// GetIterator.
    pub fn new(cx: &mut Cx<'s>, iterable: Value<'s>) -> Result<Iteration<'s>> {
        let iteration = Iteration { iterator: cx.var(()), next: cx.var(()) };
        iteration.start(cx, iterable, IterationMode::OPAQUE).map(|()| iteration)
    }

    /// GetIteratorFromMethod.
    pub fn from_method(
        cx: &mut Cx<'s>,
        iterable: Value<'s>,
        method: Value<'s>,
    ) -> Result<Iteration<'s>> {
        let iteration = Iteration { iterator: cx.var(()), next: cx.var(()) };
        iteration.start_with(cx, iterable, Some(method), true).map(|()| iteration)
    }

    /// An iteration that can only be closed.
    pub fn of_iterator(cx: &Cx<'s>, iterator: Object<'_>) -> Iteration<'s> {
        Iteration { iterator: cx.var(iterator), next: cx.var(()) }
    }

    pub(crate) fn in_registers(registers: &'s [Cell<Raw>; 2]) -> Iteration<'s> {
        Iteration { iterator: Var::in_slot(&registers[0]), next: Var::in_slot(&registers[1]) }
    }

    pub(crate) fn start(self, cx: &mut Cx<'s>, iterable: Value<'s>, mode: u32) -> Result<()> {
        if iterable.is_nullish() {
            return Err(cx.expected("iterable", iterable));
        }
        if mode == IterationMode::ASYNC
            && let Some(method) = iterable.get_method(cx, Name::AsyncIterator)?
        {
            return self.start_with(cx, iterable, Some(method), false);
        }
        let method = match cx.vm.cached_data(iterable.raw(), cx.vm.name(Name::Iterator)) {
            Some(method) => Some(cx.root(method)),
            None => iterable.get_method(cx, Name::Iterator)?,
        };
        self.start_with(cx, iterable, method, mode == IterationMode::OPAQUE)?;
        if mode == IterationMode::ASYNC {
            let wrapper = cx.instance(
                Class::AsyncFromSyncIterator,
                cx.intrinsic(Intrinsic::AsyncFromSyncIteratorPrototype),
            );
            wrapper.set_internal(cx, 0, self.iterator.get(cx));
            wrapper.set_internal(cx, 1, self.next.get(cx));
            self.iterator.set(wrapper);
            self.next.set(wrapper.get(cx, Name::Next)?);
        }
        Ok(())
    }

    fn start_with(
        self,
        cx: &mut Cx<'s>,
        iterable: Value<'s>,
        method: Option<Value<'s>>,
        is_opaque: bool,
    ) -> Result<()> {
        let (vm, method) = (
            cx.vm,
            method
                .filter(|it| it.is_callable())
                .ok_or_else(|| cx.expected("iterable", iterable))?,
        );
        let is_plain_array = is_opaque
            && iterable.as_instance(Class::Array).is_some()
            && method.raw() == vm.intrinsic(Intrinsic::ArrayValues).raw()
            && vm.array_iterator_member(Name::Next)
                == Some(vm.intrinsic(Intrinsic::ArrayIteratorNext).raw());
        if is_plain_array {
            self.iterator.set(iterable);
            self.next.set(0);
            return Ok(());
        }
        let iterator = cx.call(method, iterable, &[])?.require_object(cx)?;
        // Whatever is not callable fails alike, and must not be taken for an index.
        self.next.set(Some(iterator.get(cx, Name::Next)?).filter(|next| next.is_callable()));
        self.iterator.set(iterator);
        Ok(())
    }

    /// IteratorStepValue. After the end or an exception, the iteration stays finished.
    pub fn step(self, cx: &mut Cx<'s>) -> Result<Option<Value<'s>>> {
        let Some(iterator) = self.iterator.get(cx).as_object() else { return Ok(None) };
        self.iterator.set(());
        let next = self.next.get(cx);
        let value = match next.as_int().map(i32::cast_unsigned) {
            Some(index) if index >= iterator.gc().array_length() => return Ok(None),
            Some(index) => {
                self.next.set(index.wrapping_add(1).cast_signed());
                iterator.get(cx, u64::from(index))?
            }
            None => {
                let result = cx.call(next, iterator, &[])?.require_object(cx)?;
                if result_member(cx, result, Name::Done)?.is_truthy() {
                    return Ok(None);
                }
                result_member(cx, result, Name::Value)?
            }
        };
        self.iterator.set(iterator);
        Ok(Some(value))
    }

    /// Calls the iterator's `return` method, if it has one and has not finished.
    pub(crate) fn call_return(self, cx: &mut Cx<'s>) -> Result<Option<Value<'s>>> {
        let Some(mut iterator) = self.iterator.get(cx).as_object() else { return Ok(None) };
        if let Some(index) = self.next.get(cx).as_int() {
            if cx.vm.array_iterator_member(Name::Return) == Some(Raw::UNDEFINED) {
                return Ok(None);
            }
            iterator = cx.array_iterator(iterator, ArrayIteration::Values);
            iterator.set_internal(cx, 1, index.cast_unsigned());
        }
        iterator
            .0
            .get_method(cx, Name::Return)?
            .map(|method| cx.call(method, iterator, &[]))
            .transpose()
    }

    /// IteratorClose for an exception, which it passes on.
    pub fn abort(self, cx: &mut Cx<'s>, thrown: Thrown) -> Thrown {
        let outcome = cx.catch(thrown).and_then(|exception| {
            self.call_return(cx).map(Value::from).or_else(|ignored| cx.catch(ignored))?;
            Ok(cx.throw(exception))
        });
        outcome.unwrap_or_else(|termination| termination)
    }

    /// Appends all remaining values to an array under construction.
    pub fn collect_into(self, cx: &mut Cx<'s>, array: Object<'s>) -> Result<()> {
        loop {
            let cx = &mut cx.step()?;
            let Some(value) = self.step(cx)? else { return Ok(()) };
            array.push(cx, value)?;
        }
    }
}

impl Vm {
    fn array_iterator_member(&self, name: Name) -> Option<Raw> {
        self.cached_data(self.intrinsic(Intrinsic::ArrayIteratorPrototype).raw(), self.name(name))
    }
}

/// `value` or `done` of an iterator result, which nearly always has the same shape.
#[inline]
fn result_member<'s>(cx: &mut Cx<'s>, result: Object<'s>, name: Name) -> Completion<'s> {
    if result.gc().header.shape.get() != cx.vm.common_shape(CommonShape::IteratorResult).id {
        return result.get(cx, name);
    }
    Ok(cx.root(result.gc().inline((name == Name::Done).into()).get()))
}

impl<'s> Cx<'s> {
    /// CreateIterResultObject.
    #[inline]
    pub fn iterator_result<'v>(&self, value: impl Into<Value<'v>>, is_done: bool) -> Value<'s> {
        let slots = [value.into().raw(), Raw::boolean(is_done)];
        self.root(
            ObjectCell::with_slots(
                self.vm,
                self.vm.common_shape(CommonShape::IteratorResult),
                |index| slots[index],
            )
            .raw(),
        )
    }

    /// CreateArrayIterator.
    pub fn array_iterator(&self, object: Object<'_>, kind: ArrayIteration) -> Object<'s> {
        let iterator =
            self.instance(Class::ArrayIterator, self.intrinsic(Intrinsic::ArrayIteratorPrototype));
        iterator.set_internal(self, 0, object);
        iterator.set_internal(self, 1, 0);
        iterator.set_internal(self, 2, kind as i32);
        iterator
    }
}

/// The state of a `for`-`in` loop, which its second register holds. The first has the object.
mod enumeration {
    pub const KEYS: u32 = 0;
    pub const NEXT: u32 = 1;
    /// While the object has this shape and its watch holds, all the keys still exist.
    pub const SHAPE: u32 = 2;
}

/// The shape that can remember an object's enumerable keys.
fn enumeration_shape(vm: &Vm, object: Gc<ObjectCell>) -> Option<Gc<Shape>> {
    let shape = object.full_shape(vm);
    let has_only_names = !object.class().has_exotic_indices()
        && object.elements.get().len() == 0
        && object.inherits_no_index(vm);
    (has_only_names && !shape.has(shape_flag::UNIQUE)).then_some(shape)
}

fn has_valid_keys(shape: Gc<Shape>) -> bool {
    shape.enumeration_watch.try_get().is_some_and(|watch: Gc<Watch>| watch.holds.get())
}

/// EnumerateObjectProperties, as a list of strings.
fn collect_keys<'s>(cx: &mut Cx<'s>, object: Object<'s>) -> Result<Gc<Store>> {
    let (keys, mut seen) = (cx.array(&[]), FxHashSet::default());
    let mut holder = Some(object);
    while let Some(current) = holder {
        for key in current.own_keys(cx)?.into_iter().filter(|key| key.as_symbol().is_none()) {
            let cx = &mut cx.step()?;
            let Some(is_enumerable) = current.enumerability(cx, key)? else { continue };
            if seen.insert(key) && is_enumerable {
                keys.push(cx, key.to_value(cx))?;
            }
        }
        cx.poll()?;
        holder = current.prototype(cx)?;
    }
    Ok(keys.gc().elements.get())
}

pub fn enumerate_keys<'s>(
    cx: &mut Cx<'s>,
    subject: Value<'s>,
    registers: &[Cell<Raw>; 2],
) -> Result<()> {
    let vm = cx.vm;
    let object = if subject.is_nullish() {
        cx.instance(Class::Ordinary, None)
    } else {
        subject.to_object(cx)?
    };
    let shape = enumeration_shape(vm, object.gc());
    let keys = match shape {
        Some(shape) if has_valid_keys(shape) => shape.enumeration.get(),
        _ => collect_keys(cx, object)?,
    };
    if let Some(shape) = shape {
        vm.heap.write(shape.header(), &shape.enumeration.word, keys.raw());
        shape.enumeration_watch.word.set(vm.watch_prototypes_of(shape).raw());
    }
    registers[0].set(object.0.raw());
    registers[1].set(
        Store::of(&vm.heap, &[keys.raw(), Raw::int(0), shape.map_or(Raw::UNDEFINED, Gc::raw)])
            .raw(),
    );
    Ok(())
}

/// The next key, or undefined after the last. If that key may have been deleted, the hole.
#[inline]
pub fn next_unchanged_key(object: Gc<ObjectCell>, state: Gc<Store>) -> Raw {
    let (keys, next) =
        (state.get(enumeration::KEYS).cast::<Store>(), state.known_slot(enumeration::NEXT));
    let Some(key) = keys.values().get(next.get().low_bits() as usize) else {
        return Raw::UNDEFINED;
    };
    let is_unchanged = |shape: Gc<Shape>| {
        shape.id == object.header.shape.get()
            && has_valid_keys(shape)
            && shape.enumeration.get() == keys
    };
    if !state.get(enumeration::SHAPE).downcast().is_some_and(is_unchanged) {
        return Raw::HOLE;
    }
    next.set(Raw::unsigned(next.get().low_bits() + 1));
    key.get()
}

/// The next key that still exists, or the hole.
pub fn next_key<'s>(cx: &mut Cx<'s>, registers: &[Cell<Raw>; 2]) -> Completion<'s> {
    loop {
        let (object, state) =
            (registers[0].get().cast::<ObjectCell>(), registers[1].get().cast::<Store>());
        match next_unchanged_key(object, state) {
            Raw::UNDEFINED => return Ok(Value::immediate(Raw::HOLE)),
            Raw::HOLE => {}
            key => return Ok(cx.root(key)),
        }
        let index = state.get(enumeration::NEXT).low_bits();
        state.set(&cx.vm.heap, enumeration::NEXT, Raw::unsigned(index + 1));
        let name = cx.root(state.get(enumeration::KEYS).cast::<Store>().get(index));
        let (object, key): (_, Key) = (cx.root_object(object), name.to_key(cx)?);
        if object.has_key(cx, key)? {
            return Ok(name);
        }
    }
}
