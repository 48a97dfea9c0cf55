//! The instructions that only allocate. They cannot throw or collect.

use std::cell::Cell;

use crate::blueprint::{CommonShape, Intrinsic};
use crate::feedback::LiteralShape;
use crate::function::{Code, Frame};
use crate::heap::{Gc, Store};
use crate::object::{Attributes, Class, DEFAULT_CAPACITY, ObjectCell, Property, Shape};
use crate::raw::Raw;
use crate::vm::Vm;

/// A context is a store of its parent and then its slots.
#[inline(never)]
pub fn context(vm: &Vm, parent: Raw, size: u32) -> Raw {
    let context = Store::filled(&vm.heap, size + 1, Raw::UNDEFINED);
    context.known_slot(0).set(parent);
    context.raw()
}

#[inline(never)]
pub(super) fn closure(vm: &Vm, code: Gc<Code>, context: Raw) -> Raw {
    code.close_over(vm, context).raw()
}

#[inline(never)]
pub(super) fn array(vm: &Vm, values: &[Cell<Raw>]) -> Raw {
    vm.array_of(values).raw()
}

fn plain_shape(vm: &Vm, capacity: u32) -> Gc<Shape> {
    vm.root_shape(vm.intrinsic(Intrinsic::ObjectPrototype).raw(), Class::Ordinary, capacity as u8)
}

#[inline(never)]
pub(super) fn object(vm: &Vm, capacity: u32) -> Raw {
    let is_small = capacity <= DEFAULT_CAPACITY.into();
    ObjectCell::new(
        vm,
        if is_small { vm.common_shape(CommonShape::Object) } else { plain_shape(vm, capacity) },
    )
    .raw()
}

impl Vm {
    /// A getter and a setter that both throw.
    pub fn throwing_accessors(&self) -> Raw {
        Store::filled(&self.heap, 2, self.intrinsic(Intrinsic::ThrowTypeError).raw()).raw()
    }

    /// The shape of an object literal with these keys.
    pub fn literal_shape(&self, keys: Gc<Store>) -> Gc<Shape> {
        let add = |shape: Gc<Shape>, key: &Cell<Raw>| {
            shape.transition(self, Property { key: key.get(), attributes: Attributes::PLAIN })
        };
        keys.values().iter().fold(plain_shape(self, keys.len()), add)
    }
}

#[inline(never)]
pub(super) fn literal(vm: &Vm, keys: Raw, values: &[Cell<Raw>], cache: &LiteralShape) -> Raw {
    let shape = cache.try_get().unwrap_or_else(|| {
        let shape = vm.literal_shape(keys.cast());
        cache.word.set(shape.raw());
        shape
    });
    ObjectCell::with_slots(vm, shape, |index| values[index].get()).raw()
}

/// CreateUnmappedArgumentsObject, or with the context slots of parameters the mapped kind.
#[inline(never)]
pub(super) fn arguments(
    vm: &Vm,
    frame: &Frame,
    values: &[Cell<Raw>],
    aliased: Option<Gc<Store>>,
) -> Raw {
    let code = frame.code();
    let (count, iterator) =
        (Raw::unsigned(values.len() as u32), vm.intrinsic(Intrinsic::ArrayValues).raw());
    let create = |shape, slots: &[Raw]| {
        ObjectCell::with_slots(vm, vm.common_shape(shape), |index| slots[index])
    };
    let elements = vm.elements_of(values);
    let object = if let Some(aliased) = aliased {
        let slots = &aliased.values()[..values.len().min(aliased.len() as usize)];
        // The elements of aliased indices are holes, which keeps the fast paths away from them.
        for (element, _) in
            elements.values().iter().zip(slots).filter(|(_, slot)| slot.get().is_int())
        {
            elements.allow_holes();
            element.set(Raw::HOLE);
        }
        let slots = Store::copy_of(&vm.heap, slots, slots.len() as u32).raw();
        create(
            CommonShape::MappedArguments,
            &[frame.context.get(), slots, count, frame.callee.get(), iterator],
        )
    } else if code.function().info.is_strict || !code.function().info.has_simple_parameters {
        create(CommonShape::StrictArguments, &[count, vm.throwing_accessors(), iterator])
    } else {
        create(CommonShape::SloppyArguments, &[count, frame.callee.get(), iterator])
    };
    object.set_elements(vm, elements);
    object.raw()
}
