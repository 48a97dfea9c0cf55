//! Works out, from the heap as it is, what an access would do. Profiles and facts both ask here.

use surmise_js_bytecode::SlotKind;

use super::{Callee, GlobalPlan, Known, Plan, ShapeKey};
use crate::feedback::{Action, CacheEntry, load_entry, store_entry, string_entry};
use crate::function::{Body, Code};
use crate::heap::{Gc, Variable};
use crate::object::{Class, ObjectCell, Shape};
use crate::raw::Raw;
use crate::vm::Vm;

impl Code {
    pub fn callee(&self) -> Callee {
        match &self.body {
            Body::Native(native) => Callee::Native(native.builtin),
            Body::Script(function) => Callee::Script(function.key()),
        }
    }
}

impl Known {
    pub(super) fn of(value: Raw) -> Known {
        match value.downcast::<ObjectCell>().filter(|it| it.class() == Class::Function) {
            Some(function) => Known::Function(function.code().callee()),
            None if value.is_cell() => Known::Cell,
            None => Known::Immediate(value.bits()),
        }
    }
}

/// The receivers of one shape key.
#[derive(Clone, Copy)]
pub(super) enum Receivers {
    Strings,
    Objects(Gc<Shape>),
}

impl Receivers {
    /// The receivers that have a key now, if any do.
    pub fn with_key(vm: &Vm, key: ShapeKey) -> Option<Receivers> {
        if key == ShapeKey::STRING {
            return Some(Receivers::Strings);
        }
        vm.shapes.with_key(key)?.populate_builtin(vm);
        vm.shapes.with_key(key).map(Receivers::Objects)
    }

    pub fn shape_id(self) -> u32 {
        match self {
            Receivers::Strings => crate::heap::STRING_SHAPE,
            Receivers::Objects(shape) => shape.id,
        }
    }

    /// What a site of some kind does with them under `name`, and the cache entry that says so.
    pub fn plan(self, vm: &Vm, kind: SlotKind, name: Raw) -> Option<(Plan, CacheEntry)> {
        let entry = match (self, kind) {
            (Receivers::Strings, SlotKind::LoadNamed { .. }) => string_entry(vm, name),
            (Receivers::Objects(shape), SlotKind::LoadNamed { .. }) => load_entry(vm, shape, name),
            (Receivers::Objects(shape), SlotKind::StoreNamed { .. }) => {
                store_entry(vm, shape, name, false)
            }
            (Receivers::Objects(shape), SlotKind::DefineNamed { .. }) => {
                store_entry(vm, shape, name, true)
            }
            _ => None,
        }?;
        let plan = match entry.action.get() {
            Action::Inline | Action::Overflow => Plan::Own(entry.location()),
            Action::Constant => Plan::Constant(Known::of(entry.target.get())),
            Action::Inherited => Plan::Inherited(entry.location()),
            Action::Accessor => Plan::Accessor(entry.target.get().callable_code()?.callee()),
            Action::OwnAccessor => return None,
            Action::ArrayLength => Plan::ArrayLength,
            Action::StringLength => Plan::StringLength,
            Action::Add => Plan::Add(entry.location(), vm.shapes.get(entry.next_shape.get()).key),
        };
        Some((plan, entry))
    }
}

/// A global variable that can be accessed without a lookup.
pub(super) struct Global {
    pub variable: Gc<Variable>,
    pub is_writable: bool,
}

impl Global {
    pub fn named(vm: &Vm, name: Raw) -> Option<Global> {
        let (variable, is_writable) = vm.global_variable(name)?;
        (variable.value.get() != Raw::HOLE).then_some(Global { variable, is_writable })
    }

    /// How a load may go about it. A variable that is undefined has yet to get its first value.
    pub fn load_plan(&self) -> GlobalPlan {
        let value = self.variable.value.get();
        match self.variable.is_constant() && (value != Raw::UNDEFINED || !self.is_writable) {
            true => GlobalPlan::Constant(Known::of(value)),
            false => GlobalPlan::Variable,
        }
    }
}
