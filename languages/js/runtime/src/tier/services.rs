//! The helpers that may run JavaScript, collect or invalidate code.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::{REGISTER_ARGUMENTS, local};
use crate::cx::Cx;
use crate::error::Termination;
use crate::function::{Code, Frame, slot};
use crate::heap::{Gc, Word};
use crate::interpreter;
use crate::object::{Class, Object, ObjectCell};
use crate::operations;
use crate::raw::Raw;
use crate::vm::Vm;

impl Vm {
    /// Runs Rust for compiled code, which may then go on. A panic is carried past that code's
    /// frames as a termination.
    #[inline(always)]
    pub(super) fn serve(&self, run: impl FnOnce() -> Raw) -> Raw {
        let (frame, top) = (self.stack.frame.get(), self.stack.top.get());
        let status = catch_unwind(AssertUnwindSafe(run)).unwrap_or_else(|panic| {
            self.stack.frame.set(frame);
            self.stack.top.set(top);
            self.active_jit().panic.set(Some(panic));
            drop(Cx::new(self).terminate(Termination::Interrupted));
            Raw::THROWN
        });
        self.settle();
        status
    }
}

/// Has the interpreter run one instruction on the locals in the exchange. The registers that it
/// writes are left in a frame above the top.
pub extern "C" fn step(vm: &Vm, acc: Raw, code: Gc<Code>, offset: u32) -> Raw {
    // SAFETY: compiled code has put all that the instruction reads in the exchange, and the slack
    // of the stack holds the frame.
    vm.serve(|| unsafe {
        let exchange = vm.bridge.exchange.get().0;
        let take = |index: u32| exchange.add(index as usize).replace(Raw::UNDEFINED);
        let frame = vm.stack.open_in(
            code,
            take(local::CALLEE),
            take(local::CONTEXT),
            Raw::UNDEFINED,
            take(local::NEW_TARGET),
            0,
        );
        for register in 0..code.register_count.get() {
            Frame::registers(frame).add(register as usize).write(take(local::REGISTERS + register));
        }
        interpreter::close_registers(vm, frame, take(local::ARGUMENTS).downcast());
        let (status, stopped_at) = interpreter::step(vm, frame, offset, acc);
        vm.bridge.stopped_at.set(stopped_at);
        vm.stack.close(frame);
        status
    })
}

/// [`step`], for an instruction that had never run when the unit of `root` and `entry` was compiled.
/// A negative entry is that of calls.
pub extern "C" fn step_unvisited(
    vm: &Vm,
    acc: Raw,
    code: Gc<Code>,
    offset: u32,
    root: Gc<Code>,
    entry: i32,
) -> Raw {
    root.count_unvisited(vm, entry.try_into().ok());
    step(vm, acc, code, offset)
}

/// Calls what has no compiled code, with the arguments in the mailbox.
pub extern "C" fn call_uncompiled(vm: &Vm) -> Raw {
    let mailbox = &vm.bridge.mailbox;
    let [callee, this, new_target] = [1, 2, 3].map(|index| mailbox[index].get());
    let (rest, count) = (mailbox[0].get().address::<Raw>(), mailbox[4].get().low_bits() as usize);
    let status = vm.serve(|| {
        let Some(code) = callee.callable_code() else {
            return operations::throw_not_callable(vm, callee, false);
        };
        if vm.native_stack_is_full()
            || !vm.stack.has_room(Frame::registers(vm.stack.top.get().0.cast()), count + 1)
        {
            drop(Cx::new(vm).stack_overflow());
            return Raw::THROWN;
        }
        // SAFETY: the stack has room for the frame, and the caller has spread the rest of `count` arguments.
        unsafe {
            let frame = vm.stack.open(code, callee, this, new_target, count as u32);
            let first = Frame::registers(frame).add(1);
            first
                .cast::<[Raw; REGISTER_ARGUMENTS]>()
                .write([5, 6, 7].map(|index| mailbox[index].get()));
            for index in REGISTER_ARGUMENTS..count {
                first.add(index).write_volatile(rest.add(index - REGISTER_ARGUMENTS).read());
            }
            vm.stack.top.set(Word(first.add(count)));
            let status = (code.entry.get().0)(vm, frame);
            vm.stack.close(frame);
            status
        }
    });
    mailbox[0].set(vm.exception.get());
    status
}

/// A safepoint. Its caller cannot throw, so an exception makes it deoptimize.
pub extern "C" fn poll(vm: &Vm) {
    if vm.serve(|| operations::poll(vm)) == Raw::THROWN {
        let jit = vm.active_jit();
        jit.poll_has_thrown.set(true);
        jit.tiers.discard_all();
    }
}

pub extern "C" fn allocate(vm: &Vm, bytes: u32) -> Gc<ObjectCell> {
    Gc::from_raw(Raw::from_address(vm.heap.take_young(bytes as usize)))
}

pub extern "C" fn overflow_stack(vm: &Vm) -> Raw {
    vm.serve(|| {
        drop(Cx::new(vm).stack_overflow());
        Raw::THROWN
    })
}

/// The shape of what `new_target` creates, or undefined if finding that out may run JavaScript.
pub extern "C" fn instance_shape(vm: &Vm, new_target: Gc<ObjectCell>) -> Raw {
    vm.serve(|| {
        if new_target.class() != Class::Function || new_target.code().script_function().is_none() {
            return Raw::UNDEFINED;
        }
        // The `prototype` of a script's constructor is a data property for good.
        let cx = &mut Cx::new(vm);
        drop(Object(cx.root(new_target.raw())).instance_shape(cx));
        new_target.inline(slot::EXTRA).get()
    })
}
