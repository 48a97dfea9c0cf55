//! Functions: closures, and calling them from Rust.

mod builtin;
mod code;
pub mod forward;
mod native;
mod stack;

pub use builtin::Builtin;
pub use code::{Body, Code, Mode};
pub use native::{Args, Native, NativeFunction};
pub use stack::{Frame, Stack, flag as frame_flag};

use crate::blueprint::{CommonShape, Intrinsic};
use crate::cx::Cx;
use crate::error::{Completion, Result, Thrown};
use crate::handle::Value;
use crate::heap::{Gc, Word};
use crate::key::Name;
use crate::object::{Attributes, Class, DEFAULT_CAPACITY, Object, ObjectCell, Shape};
use crate::raw::Raw;
use crate::vm::Vm;

/// The most arguments that a call can spread or apply.
pub const MAX_ARGUMENTS: usize = 1 << 18;
const MAX_INSTANCE_CAPACITY: u32 = 64;

/// The internal slots of a function.
pub mod slot {
    pub const CODE: u32 = 0;
    /// The innermost context around it, or what a native function has captured.
    pub const CONTEXT: u32 = 1;
    /// The home object of a method, or the shape of the objects that a constructor creates.
    pub const EXTRA: u32 = 2;
}

#[inline(always)]
pub fn context_of(callable: Raw) -> Raw {
    callable.cast::<ObjectCell>().inline(slot::CONTEXT).get()
}

#[inline(always)]
fn closure(vm: &Vm, shape: Gc<Shape>, code: Gc<Code>, context: Raw) -> Gc<ObjectCell> {
    ObjectCell::with_slots(vm, shape, |index| match index as u32 {
        slot::CODE => code.raw(),
        slot::CONTEXT => context,
        _ => Raw::UNDEFINED,
    })
}

impl Raw {
    /// The code of a callable value.
    #[inline(always)]
    pub fn callable_code(self) -> Option<Gc<Code>> {
        // No other kind of cell has a variant that is a class.
        let variant = self.as_cell()?.variant.get();
        (variant == Class::Function as u8 || variant == Class::CallableProxy as u8)
            .then(|| self.cast::<ObjectCell>().code())
    }
}

impl Gc<Code> {
    /// A closure of a script's function.
    #[inline]
    pub fn close_over(self, vm: &Vm, context: Raw) -> Gc<ObjectCell> {
        let info = &self.function().info;
        let prototype = match (info.is_async, info.is_generator) {
            (false, false) => {
                return closure(vm, vm.common_shape(CommonShape::Function), self, context);
            }
            (false, true) => Intrinsic::GeneratorFunctionPrototype,
            (true, false) => Intrinsic::AsyncFunctionPrototype,
            (true, true) => Intrinsic::AsyncGeneratorFunctionPrototype,
        };
        closure(vm, vm.new_function_shape(vm.intrinsic(prototype).raw()), self, context)
    }
}

impl Gc<ObjectCell> {
    /// The code of a callable object.
    #[inline(always)]
    pub fn code(self) -> Gc<Code> {
        self.inline(slot::CODE).get().cast()
    }

    /// Adds `length`, `name`, and the `prototype` of a generator or a plain function.
    pub fn create_function_properties(self, vm: &Vm) {
        let code = self.code();
        let length = match &code.body {
            Body::Native(native) => native.length.into(),
            Body::Script(function) => function.info.length,
        };
        self.add_property(
            vm,
            vm.name(Name::Length),
            Attributes::CONFIGURABLE,
            Raw::unsigned(length),
        );
        self.add_property(vm, vm.name(Name::Name), Attributes::CONFIGURABLE, code.name.get());
        let Some(info) = code.script_function().map(|function| &function.info) else { return };
        let prototype = if info.is_generator {
            let parent = if info.is_async {
                Intrinsic::AsyncGeneratorPrototype
            } else {
                Intrinsic::GeneratorPrototype
            };
            ObjectCell::new(vm, vm.root_shape(vm.intrinsic(parent).raw(), Class::Ordinary, 0))
        } else if code.is_constructor && !info.kind.is_class() {
            let prototype = ObjectCell::new(vm, vm.common_shape(CommonShape::Object));
            prototype.add_property(vm, vm.name(Name::Constructor), Attributes::HIDDEN, self.raw());
            prototype
        } else {
            return;
        };
        self.add_property(vm, vm.name(Name::Prototype), Attributes::WRITABLE, prototype.raw());
    }

    /// Must be called when the `prototype` property of a function changes.
    pub fn forget_instance_shape(self) {
        if self.code().is_constructor {
            self.inline(slot::EXTRA).set(Raw::UNDEFINED);
        }
    }

    /// The shape of what this constructor creates as `new.target`, if that is known.
    #[inline(always)]
    pub fn known_instance_shape(self) -> Option<Gc<Shape>> {
        self.inline(slot::EXTRA).get().downcast()
    }
}

impl<'s> Object<'s> {
    /// The shape of the receiver that a base constructor gets for this `new.target`.
    pub(crate) fn instance_shape(self, cx: &mut Cx<'s>) -> Result<Gc<Shape>> {
        let prototype = self
            .get(cx, Name::Prototype)?
            .as_object()
            .unwrap_or_else(|| cx.intrinsic(Intrinsic::ObjectPrototype));
        let vm = cx.vm;
        let parents = std::iter::successors(Some(self.gc()), |it| it.shape(vm).prototype());
        let sizes = parents
            .map_while(|it| Some(it.raw().callable_code()?.script_function()?.info.instance_size));
        // A constructor that shows no property probably has another function add them.
        let capacity =
            Some(sizes.sum::<u32>().min(MAX_INSTANCE_CAPACITY) as u8).filter(|&sum| sum != 0);
        let shape =
            vm.root_shape(prototype.0.raw(), Class::Ordinary, capacity.unwrap_or(DEFAULT_CAPACITY));
        if self.gc().code().script_function().is_some() {
            self.gc().set_inline(vm, slot::EXTRA, shape.raw());
        }
        Ok(shape)
    }

    /// The source text of a function that has one.
    pub fn source_text(self) -> Option<String> {
        let code = self.0.raw().callable_code()?;
        let function = code.script_function()?;
        Some(
            function.script.unit.source().text()
                [function.info.span.start as usize..function.info.span.end as usize]
                .to_owned(),
        )
    }

    /// The name that a function was created with, whatever its `name` property says now.
    pub fn initial_name<'t>(self, cx: &Cx<'t>) -> Option<crate::string::Str<'t>> {
        cx.root(self.0.raw().callable_code()?.name.get()).as_string()
    }

    /// OrdinaryHasInstance.
    pub fn ordinary_has_instance(self, cx: &mut Cx<'s>, value: Value<'s>) -> Result<bool> {
        if let Some(target) = self.bound_target(cx) {
            cx.check_recursion()?;
            return value.is_instance_of(cx, target);
        }
        let Some(object) = value.as_object().filter(|_| self.class().is_callable()) else {
            return Ok(false);
        };
        let prototype = self.get(cx, Name::Prototype)?.require_object(cx)?;
        object.inherits_from(cx, prototype)
    }

    /// Whether another object is on this one's prototype chain.
    pub fn inherits_from(self, cx: &mut Cx<'s>, ancestor: Object<'s>) -> Result<bool> {
        let current = cx.var(self);
        loop {
            let cx = &mut cx.step()?;
            match Object(current.get(cx)).prototype(cx)? {
                Some(next) if next != ancestor => current.set(next),
                found => return Ok(found.is_some()),
            }
        }
    }
}

impl<'s> Value<'s> {
    /// InstanceofOperator.
    pub fn is_instance_of(self, cx: &mut Cx<'s>, target: Value<'s>) -> Result<bool> {
        let object = target.require_object(cx)?;
        match target.get_method(cx, Name::HasInstance)? {
            Some(method) => Ok(cx.call(method, target, &[self])?.is_truthy()),
            None => {
                target.require_callable(cx).and_then(|_| object.ordinary_has_instance(cx, self))
            }
        }
    }
}

/// Pops a frame, even while a panic unwinds.
pub struct Activation<'a>(pub &'a Vm, pub *mut Frame);

impl Drop for Activation<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: an activation is made for a frame that has just been opened.
        unsafe { self.0.stack.close(self.1) };
    }
}

impl<'s> Cx<'s> {
    /// Call.
    #[inline]
    pub fn call<'v>(
        &mut self,
        callee: impl Into<Value<'v>>,
        this: impl Into<Value<'v>>,
        arguments: &[Value<'_>],
    ) -> Completion<'s> {
        self.enter(callee.into().raw(), this.into().raw(), Raw::UNDEFINED, arguments)
    }

    /// Construct.
    pub fn construct(&mut self, callee: Value<'_>, arguments: &[Value<'_>]) -> Result<Object<'s>> {
        self.construct_for(callee, arguments, callee)
    }

    /// Construct, with another `new.target`.
    pub fn construct_for(
        &mut self,
        callee: Value<'_>,
        arguments: &[Value<'_>],
        new_target: Value<'_>,
    ) -> Result<Object<'s>> {
        if let Some(other) = [callee, new_target].into_iter().find(|it| !it.is_constructor()) {
            return Err(self.expected("a constructor", other));
        }
        self.enter(callee.raw(), Raw::HOLE, new_target.raw(), arguments)?.require_object(self)
    }

    fn enter(
        &mut self,
        callee: Raw,
        this: Raw,
        new_target: Raw,
        arguments: &[Value<'_>],
    ) -> Completion<'s> {
        let (vm, count) = (self.vm, arguments.len());
        let Some(code) = callee.callable_code() else {
            return Err(self.expected("a function", self.root(callee)));
        };
        if vm.native_stack_is_full()
            || !vm.stack.has_room(Frame::registers(vm.stack.top.get().0.cast()), count + 1)
        {
            return Err(self.stack_overflow());
        }
        // SAFETY: the stack has room for the frame and its arguments, which are written before
        // the entry sees them.
        let result = unsafe {
            let activation =
                Activation(vm, vm.stack.open(code, callee, this, new_target, count as u32));
            let first = Frame::registers(activation.1).add(1);
            arguments
                .iter()
                .enumerate()
                .for_each(|(index, value)| first.add(index).write(value.raw()));
            vm.stack.top.set(Word(first.add(count)));
            (code.entry.get().0)(vm, activation.1)
        };
        result.checked().map(|value| self.root(value))
    }

    #[cold]
    pub(crate) fn too_many_arguments(&self) -> Thrown {
        self.range_error(format_args!(
            "Too many arguments: the limit is {MAX_ARGUMENTS}, or what fits on the stack"
        ))
    }
}
