//! The builder's methods for managed operations. [`Op`] describes each.
//!
//! Boxing and its tests need none: they are [`unary`](Builder::unary) opcodes.

use smallvec::SmallVec;

use super::{Builder, Helper};
use crate::{Access, CallInfo, ClassTest, Inst, Op, Symbol, Type, Value};

fn bare(op: Op, ty: Type) -> Inst<'static> {
    Inst::new(op, ty, &[])
}

impl Builder<'_> {
    /// The heap constant that `symbol` is bound to.
    pub fn object(&mut self, symbol: Symbol) -> Value {
        self.emit(bare(Op::Object, Type::Ref).with(symbol))
    }

    /// The 32-bit number that `symbol` is bound to.
    pub fn id(&mut self, symbol: Symbol) -> Value {
        self.emit(bare(Op::Id, Type::I32).with(symbol))
    }

    /// `value` as a `tagged`: itself if it is one, and else its box.
    pub fn boxed(&mut self, value: Value) -> Value {
        if self.type_of(value) == Type::Tagged { value } else { self.unary(Op::Box, value) }
    }

    /// Allocates `bytes` bytes. With a state, it deoptimizes if the heap is full.
    pub fn allocate(&mut self, bytes: Value, state: Option<Value>) -> Value {
        let state = state.unwrap_or_else(|| self.no_state());
        self.place_with(bare(Op::Allocate, Type::Ref), &[bytes, state])
    }

    /// Loads a field of type `ty`, with the VM's read barrier.
    pub fn load_field(&mut self, ty: Type, object: Value, field: Access) -> Value {
        self.place_with(bare(Op::LoadField, ty).with(field), &[object])
    }

    /// Stores a field, with the VM's write barrier.
    pub fn store_field(&mut self, object: Value, value: Value, field: Access) {
        self.place_with(bare(Op::StoreField, Type::Void).with(field), &[object, value]);
    }

    /// Loads the element of type `ty` that lies `index` places after `first`.
    pub fn load_element(&mut self, ty: Type, array: Value, index: Value, first: Access) -> Value {
        self.place_with(bare(Op::LoadElement, ty).with(first), &[array, index])
    }

    /// Stores the element that lies `index` places after `first`.
    pub fn store_element(&mut self, array: Value, index: Value, value: Value, first: Access) {
        self.place_with(bare(Op::StoreElement, Type::Void).with(first), &[array, index, value]);
    }

    /// Loads a field that other threads may write.
    pub fn load_volatile(&mut self, ty: Type, object: Value, field: Access) -> Value {
        self.place_with(bare(Op::LoadVolatile, ty).with(field), &[object])
    }

    /// Stores a field that other threads may read.
    pub fn store_volatile(&mut self, object: Value, value: Value, field: Access) {
        self.place_with(bare(Op::StoreVolatile, Type::Void).with(field), &[object, value]);
    }

    /// `object`, which the VM knows here to be null or an instance of `class` or a subclass.
    pub fn refine(&mut self, object: Value, class: Symbol) -> Value {
        self.emit_with(bare(Op::Refine, Type::Ref).with(class), &[object])
    }

    /// Whether `class` is `target`, extends it or implements it.
    pub fn is_subclass(&mut self, class: Value, target: Value, test: ClassTest) -> Value {
        self.emit_with(bare(Op::IsSubclass, Type::I32).with(test), &[class, target])
    }

    /// The method in a slot of the table of `class`.
    pub fn virtual_method(&mut self, class: Value, slot: u32) -> Value {
        let inst = Inst { immediate: slot.into(), ..bare(Op::VirtualMethod, Type::Ptr) };
        self.emit_with(inst, &[class])
    }

    /// The method in a slot of the table that `class` has for `interface`.
    pub fn interface_method(&mut self, class: Value, interface: Value, slot: u32) -> Value {
        let inst = Inst { immediate: slot.into(), ..bare(Op::InterfaceMethod, Type::Ptr) };
        self.emit_with(inst, &[class, interface])
    }

    /// The code of `method`, for the [`call`](Self::call) that comes next. The inliner may guess
    /// at the method with guards if it gets the state from `before` the call.
    pub fn entry(&mut self, method: Value, before: Option<Value>) -> Value {
        let state = before.unwrap_or_else(|| self.no_state());
        self.place_with(bare(Op::Entry, Type::Ptr), &[method, state])
    }

    /// Lets the VM suspend the thread.
    pub fn poll(&mut self, state: Value) {
        self.place_with(bare(Op::Poll, Type::Void), &[state]);
    }

    /// Enters the monitor of `object`. `state` is the frame once the monitor is held.
    pub fn lock(&mut self, object: Value, state: Value) {
        self.place_with(bare(Op::Lock, Type::Void), &[object, state]);
    }

    /// Leaves the monitor of `object`.
    pub fn unlock(&mut self, object: Value) {
        self.place_with(bare(Op::Unlock, Type::Void), &[object]);
    }

    /// The `ptr` or `ref` in `cell`, which the VM fills on first use.
    pub fn resolve(&mut self, ty: Type, cell: Value, state: Value) -> Value {
        self.emit_with(bare(Op::Resolve, ty), &[cell, state])
    }

    /// Has the VM initialize `class`, unless it has.
    pub fn initialize(&mut self, class: Value, state: Value) {
        self.emit_with(bare(Op::Initialize, Type::Void), &[class, state]);
    }

    /// Applies one of the VM's own operations. `args` may end with a state.
    pub fn operation(&mut self, operation: Helper, args: &[Value]) -> Value {
        let signature = self.declarations.find_signature(operation.signature);
        let ty = signature.and_then(|signature| signature.results.first()).copied();
        let mut operands = SmallVec::<[Value; 6]>::from_slice(args);
        operands.insert(0, self.symbol(operation.symbol));
        let inst = bare(Op::Apply, ty.unwrap_or_default());
        self.place_with(inst.with(CallInfo::from(operation.signature)), &operands)
    }
}
