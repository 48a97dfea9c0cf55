//! `call`, `apply` and bound functions, which turn their frame into that of another call.

use super::native::{Forwarding, NativeFunction};
use super::{Body, Frame, MAX_ARGUMENTS, Mode, context_of};
use crate::cx::Cx;
use crate::error::Result;
use crate::handle::Value;
use crate::heap::{Gc, Store, Word};
use crate::key::Name;
use crate::object::{Class, Object, ObjectCell, Own};
use crate::raw::Raw;
use crate::vm::Vm;

/// A bound function captures its target, its receiver and then its arguments.
static BOUND: NativeFunction = NativeFunction::forwarding("", 0, Forwarding::Bound);
static BOUND_CONSTRUCTOR: NativeFunction = {
    let mut function = NativeFunction::forwarding("", 0, Forwarding::Bound);
    function.is_constructor = true;
    function
};

impl<'s> Cx<'s> {
    /// BoundFunctionCreate. `bound` is the receiver and then the arguments.
    pub fn bind(&mut self, target: Object<'s>, bound: &[Value<'s>]) -> Result<Object<'s>> {
        let prototype = target.0.require_callable(self).and_then(|_| target.prototype(self))?;
        let receiver = bound.is_empty().then_some(Value::UNDEFINED);
        let captures: Vec<_> =
            [target.0].into_iter().chain(receiver).chain(bound.iter().copied()).collect();
        let function = self.closure(
            if target.0.is_constructor() { &BOUND_CONSTRUCTOR } else { &BOUND },
            &captures,
        );
        function.try_set_prototype(self, prototype).map(|_| function)
    }
}

impl Object<'_> {
    /// The target of a bound function.
    pub fn bound_target<'t>(self, cx: &Cx<'t>) -> Option<Value<'t>> {
        let code = (self.class() == Class::Function).then(|| self.gc().code())?;
        let is_bound =
            matches!(code.body, Body::Native(native) if native.forwarding == Forwarding::Bound);
        is_bound.then(|| cx.root(context_of(self.0.raw()).cast::<Store>().get(0)))
    }
}

impl Gc<ObjectCell> {
    /// The elements, if reading the object as an array-like would give just those.
    fn as_argument_list(self, vm: &Vm) -> Option<Gc<Store>> {
        let elements = self.elements.get();
        let has_length = self.is_dense_array()
            || self.class() == Class::Arguments
                && matches!(self.own(vm, vm.name(Name::Length)), Own::Data(length, _) if length == Raw::unsigned(elements.len()));
        (has_length && elements.values().iter().all(|value| value.get() != Raw::HOLE))
            .then_some(elements)
    }
}

impl<'s> Cx<'s> {
    /// CreateListFromArrayLike, for at most [`MAX_ARGUMENTS`] values.
    pub fn list_from_array_like(&mut self, value: Value<'s>) -> Result<Vec<Value<'s>>> {
        let object = value.require_object(self)?;
        let length = object.length(self)?;
        if length > MAX_ARGUMENTS as u64 {
            return Err(self.too_many_arguments());
        }
        (0..length).map(|index| object.get(self, index)).collect()
    }
}

/// Rewrites the innermost frame until its callee is one that does not forward.
///
/// # Safety
///
/// The frame must be the innermost, and end with its arguments.
#[inline(never)]
pub unsafe fn resolve(vm: &Vm, frame: *mut Frame) -> Result<()> {
    // SAFETY: the caller vouches for the frame.
    let (header, this) = (unsafe { &*frame }, Frame::registers(frame));
    let arguments = this.wrapping_add(1);
    while let (Mode::Forwards, &Body::Native(native)) =
        (header.code().mode.get(), &header.code().body)
    {
        let cx = &mut Cx::new(vm);
        cx.poll()?;
        let count = header.argument_count.get() as usize;
        let argument = |index| match index < count {
            // SAFETY: there are `count` arguments.
            true => unsafe { arguments.add(index).read() },
            false => Raw::UNDEFINED,
        };
        let resize = |cx: &Cx, count: usize| {
            if count > MAX_ARGUMENTS || !vm.stack.has_room(arguments, count) {
                return Err(cx.too_many_arguments());
            }
            header.argument_count.set(count as u32);
            vm.stack.top.set(Word(arguments.wrapping_add(count)));
            Ok(())
        };
        let callee = if native.forwarding == Forwarding::Bound {
            let bound = header.context.get().cast::<Store>();
            let added = &bound.values()[2..];
            resize(cx, count + added.len())?;
            // SAFETY: the frame has just been made large enough.
            unsafe {
                arguments.add(added.len()).copy_from(arguments, count);
                arguments.copy_from_nonoverlapping(added.as_ptr().cast(), added.len());
            }
            match header.new_target.get() {
                Raw::UNDEFINED => header.this.set(bound.get(1)),
                new_target if new_target == header.callee.get() => {
                    header.new_target.set(bound.get(0))
                }
                _ => {}
            }
            bound.get(0)
        } else {
            let callee = cx.root(header.this.get()).require_callable(cx)?;
            header.this.set(argument(0));
            if native.forwarding == Forwarding::Call {
                // SAFETY: the frame only shrinks.
                (1..count).for_each(|index| unsafe {
                    arguments.add(index - 1).write_volatile(argument(index))
                });
                resize(cx, count.saturating_sub(1))?;
            } else if let Some(list) =
                argument(1).downcast::<ObjectCell>().and_then(|it| it.as_argument_list(vm))
            {
                resize(cx, list.len() as usize)?;
                // SAFETY: the frame has just been made large enough.
                unsafe { arguments.copy_from_nonoverlapping(list.trailing(), list.len() as usize) };
            } else {
                let list = cx.root(argument(1));
                let list =
                    if list.is_nullish() { Vec::new() } else { cx.list_from_array_like(list)? };
                resize(cx, list.len())?;
                // SAFETY: the frame has just been made large enough.
                list.iter()
                    .enumerate()
                    .for_each(|(index, value)| unsafe { arguments.add(index).write(value.raw()) });
            }
            callee.raw()
        };
        header.callee.set(callee);
        header.code.set(callee.cast::<ObjectCell>().code().raw());
        header.context.set(context_of(callee));
    }
    Ok(())
}

/// The entry of functions that forward.
pub(super) unsafe extern "C-unwind" fn enter(vm: &Vm, frame: *mut Frame) -> Raw {
    // SAFETY: an entry gets the innermost frame, and passes it on as such.
    unsafe {
        resolve(vm, frame).map_or(Raw::THROWN, |()| ((*frame).code().entry.get().0)(vm, frame))
    }
}
