//! Functions that are written in Rust.

use std::cell::Cell;
use std::marker::PhantomData;

use super::{Body, Builtin, Code, Frame, closure};
use crate::blueprint::CommonShape;
use crate::cx::Cx;
use crate::error::Completion;
use crate::handle::Value;
use crate::heap::{Gc, Store};
use crate::object::{Object, ObjectCell};
use crate::raw::Raw;
use crate::vm::Vm;

/// The body of a native function.
pub type Native = for<'s> fn(&mut Cx<'s>, Args<'s>) -> Completion<'s>;

/// A way in which a function only passes its call on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Forwarding {
    None,
    Call,
    Apply,
    Bound,
}

/// The declaration of a native function.
#[derive(Clone, Copy)]
pub struct NativeFunction {
    pub(crate) name: &'static str,
    pub(crate) length: u8,
    pub(crate) is_constructor: bool,
    pub(crate) forwarding: Forwarding,
    pub(crate) builtin: Builtin,
    call: Native,
}

impl NativeFunction {
    /// `Function.prototype.call`, which the interpreter runs without recursing.
    pub const CALL: NativeFunction =
        NativeFunction::forwarding("call", 1, Forwarding::Call).known_as(Builtin::Call);
    /// `Function.prototype.apply`, likewise.
    pub const APPLY: NativeFunction =
        NativeFunction::forwarding("apply", 2, Forwarding::Apply).known_as(Builtin::Apply);

    /// A function that is not a constructor.
    pub const fn new(name: &'static str, length: u8, call: Native) -> NativeFunction {
        let (forwarding, builtin) = (Forwarding::None, Builtin::Other);
        NativeFunction { name, length, is_constructor: false, forwarding, builtin, call }
    }

    /// The same, which does just what a standard function does. Compiled code may do that instead.
    pub const fn known_as(self, builtin: Builtin) -> NativeFunction {
        NativeFunction { builtin, ..self }
    }

    /// A constructor. Under `new` it must create and return its object.
    pub const fn constructor(name: &'static str, length: u8, call: Native) -> NativeFunction {
        NativeFunction { is_constructor: true, ..NativeFunction::new(name, length, call) }
    }

    pub(super) const fn forwarding(
        name: &'static str,
        length: u8,
        forwarding: Forwarding,
    ) -> NativeFunction {
        NativeFunction {
            forwarding,
            ..NativeFunction::new(name, length, |_, _| unreachable!("it forwards"))
        }
    }
}

/// The receiver and the arguments of a call of a native function.
#[derive(Clone, Copy)]
pub struct Args<'s> {
    frame: *mut Frame,
    scope: PhantomData<&'s Frame>,
}

impl<'s> Args<'s> {
    #[inline(always)]
    fn frame(self) -> &'s Frame {
        // SAFETY: the frame stays on the stack, unchanged, for the whole call.
        unsafe { &*self.frame }
    }

    #[inline(always)]
    fn slots(self) -> &'s [Cell<Raw>] {
        // SAFETY: the arguments follow the receiver.
        unsafe {
            std::slice::from_raw_parts(Frame::registers(self.frame).add(1).cast(), self.len())
        }
    }

    /// The number of arguments.
    #[inline(always)]
    pub fn len(self) -> usize {
        self.frame().argument_count.get() as usize
    }

    /// Whether there are none.
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// An argument, or undefined.
    #[inline(always)]
    pub fn get(self, index: usize) -> Value<'s> {
        self.slots().get(index).map_or(Value::UNDEFINED, Value::borrowing)
    }

    /// The arguments.
    #[inline]
    pub fn iter(self) -> impl ExactSizeIterator<Item = Value<'s>> + DoubleEndedIterator + Clone {
        self.slots().iter().map(Value::borrowing)
    }

    /// The receiver, which is undefined under `new`.
    #[inline(always)]
    pub fn this(self) -> Value<'s> {
        let this = &self.frame().this;
        if this.get() == Raw::HOLE { Value::UNDEFINED } else { Value::borrowing(this) }
    }

    /// `new.target`.
    pub fn new_target(self) -> Value<'s> {
        Value::borrowing(&self.frame().new_target)
    }

    /// `new.target`, or a `TypeError` if the call has none.
    pub fn require_new(self, cx: &Cx<'_>) -> Completion<'s> {
        self.new_target().defined().ok_or_else(|| cx.needs_new(self.frame().code()))
    }

    /// The function that was called.
    pub fn callee(self) -> Object<'s> {
        Object(Value::borrowing(&self.frame().callee))
    }

    /// One of the values that [`Cx::closure`] was given. Panics if there is no such value.
    pub fn captured<'t>(self, cx: &Cx<'t>, index: u32) -> Value<'t> {
        cx.root(self.captures().get(index))
    }

    /// Replaces one of the values that [`Cx::closure`] was given.
    pub fn set_captured<'v>(self, cx: &Cx<'_>, index: u32, value: impl Into<Value<'v>>) {
        self.captures().set(&cx.vm.heap, index, value.into().raw());
    }

    fn captures(self) -> Gc<Store> {
        self.frame().context.get().downcast().expect("the function is a closure")
    }
}

/// The entry of native functions.
pub(super) unsafe extern "C-unwind" fn enter_native(vm: &Vm, frame: *mut Frame) -> Raw {
    let args = Args { frame, scope: PhantomData };
    let Body::Native(function) = args.frame().code().body else {
        unreachable!("the code is native")
    };
    (function.call)(&mut Cx::new(vm), args).map_or(Raw::THROWN, Value::raw)
}

impl Vm {
    /// A function of which there is only one, so that it needs no shared code.
    pub fn native_function(
        &self,
        function: &'static NativeFunction,
        prefix: &str,
    ) -> Gc<ObjectCell> {
        closure(
            self,
            self.common_shape(CommonShape::Function),
            Code::native(self, function, prefix),
            Raw::UNDEFINED,
        )
    }
}

impl<'s> Cx<'s> {
    /// A new native function, which reads `captures` through [`Args::captured`].
    pub fn closure(&self, function: &'static NativeFunction, captures: &[Value<'_>]) -> Object<'s> {
        let context = Store::filled(&self.vm.heap, captures.len() as u32, Raw::UNDEFINED);
        context.values().iter().zip(captures).for_each(|(slot, value)| slot.set(value.raw()));
        let shape = self.vm.common_shape(CommonShape::Function);
        self.root_object(closure(self.vm, shape, self.vm.native_code(function), context.raw()))
    }

    #[cold]
    pub(crate) fn needs_new(&self, code: Gc<Code>) -> crate::error::Thrown {
        let name = self.display(self.root(code.name.get()));
        self.type_error(format_args!("The constructor {name} must be called with 'new'"))
    }
}
