//! The ways from the interpreter and the built-ins into compiled code.

use surmise::jit::{Abort, Code as Version, Entry};
use surmise_js_bytecode::native_stack;

use super::deopt::{self, Continuation};
use super::{Jit, REGISTER_ARGUMENTS};
use crate::cx::Cx;
use crate::feedback::LoopCounter;
use crate::function::{Frame, frame_flag};
use crate::heap::Word;
use crate::interpreter;
use crate::object::ObjectCell;
use crate::raw::Raw;
use crate::vm::Vm;

impl Jit {
    /// Runs compiled code in place of the innermost frame. Gives nothing if there is no stack for it.
    ///
    /// # Safety
    ///
    /// The frame must be the innermost.
    #[inline(always)]
    unsafe fn run<R>(&self, vm: &Vm, frame: *mut Frame, run: impl FnOnce() -> R) -> Option<R> {
        if vm.native_stack_is_full() || !vm.stack.has_room(vm.stack.top.get().0, 0) {
            drop(Cx::new(vm).stack_overflow());
            return None;
        }
        // SAFETY: the caller vouches for the frame.
        let flags = unsafe { &(*frame).flags };
        flags.update(|flags| flags | frame_flag::COMPILED);
        // Compiled code has a stack of its own, on which all that it calls runs too.
        let limit = vm.bridge.stack_limit.get().0;
        let outer = (
            vm.native_stack_limit.replace(Word(limit)),
            native_stack::set_foreign_limit(Some(limit)),
        );
        let result = run();
        vm.native_stack_limit.set(outer.0);
        native_stack::set_foreign_limit(outer.1);
        flags.update(|flags| flags & !frame_flag::COMPILED);
        if let Some(panic) = self.panic.take() {
            std::panic::resume_unwind(panic);
        }
        Some(result)
    }
}

fn status(vm: &Vm, ended: Result<(), Abort>, result: u64) -> Raw {
    match ended {
        Ok(()) => Raw::from_bits(result),
        Err(Abort::Exception(thrown)) => vm.rethrow(thrown),
        Err(abort) => panic!("compiled code has failed: {abort}"),
    }
}

/// Calls the compiled code of a frame's function.
///
/// # Safety
///
/// The frame must be the innermost, end with its arguments, and be of a function that had code.
#[inline(never)]
pub unsafe fn call(vm: &Vm, frame: *mut Frame) -> Raw {
    // SAFETY: the caller vouches for the frame.
    let (header, jit) = (unsafe { &*frame }, vm.active_jit());
    let Ok(constructs) = interpreter::create_receiver(vm, header) else { return Raw::THROWN };
    vm.settle();
    let (count, first) = (header.argument_count.get(), Frame::registers(frame).wrapping_add(1));
    let argument = |index| {
        // SAFETY: there are `count` arguments.
        if index < count as usize { unsafe { first.add(index).read() } } else { Raw::UNDEFINED }
    };
    let mut values = [
        std::ptr::from_ref(vm).expose_provenance() as u64,
        first.wrapping_add(REGISTER_ARGUMENTS).expose_provenance() as u64,
        header.callee.get().bits(),
        header.this.get().bits(),
        header.new_target.get().bits(),
        count.into(),
        argument(0).bits(),
        argument(1).bits(),
        argument(2).bits(),
    ];
    let (entry, address) = (&jit.entries()[0], header.code().compiled_address());
    // SAFETY: the cell holds code or the stub, both of which take these values.
    let ended =
        unsafe { jit.run(vm, frame, || jit.tiers.runtime().call(vm, entry, address, &mut values)) };
    match ended.map_or(Raw::THROWN, |ended| status(vm, ended, values[0])) {
        Raw::THROWN => Raw::THROWN,
        result if constructs && result.downcast::<ObjectCell>().is_none() => header.this.get(),
        result => result,
    }
}

/// Has compiled code take over a frame at an offset, if there is any.
///
/// # Safety
///
/// The frame must be the innermost, and be interpreted up to there.
unsafe fn take_over(
    vm: &Vm,
    frame: *mut Frame,
    version: Option<Version>,
    offset: u32,
    acc: Raw,
) -> Continuation {
    let Some(version) = version else { return Continuation::At(offset, acc) };
    vm.settle();
    let jit = vm.active_jit();
    let entry: &Entry = &jit.entries()[1];
    let mut values = [
        std::ptr::from_ref(vm).expose_provenance() as u64,
        frame.expose_provenance() as u64,
        acc.bits(),
    ];
    // SAFETY: the code was compiled for this function and this offset, and reads the frame.
    unsafe {
        let ended =
            jit.run(vm, frame, || jit.tiers.runtime().enter_loop(vm, entry, version, &mut values));
        match ended {
            None => Continuation::Finished(Raw::THROWN),
            Some(None) => Continuation::At(offset, acc),
            Some(Some(Err(Abort::Deoptimized(exit)))) => deopt::unfold(vm, exit, Some(frame)).1,
            Some(Some(ended)) => Continuation::Finished(status(vm, ended, values[0])),
        }
    }
}

/// Deals with a loop of `length` bytes whose counter has run out.
///
/// # Safety
///
/// The frame must be the innermost, and be about to go back to the loop's header.
#[cold]
pub unsafe fn repeat_loop(
    vm: &Vm,
    frame: *mut Frame,
    counter: &LoopCounter,
    header: u32,
    length: u32,
) -> Continuation {
    // SAFETY: the caller vouches for the frame.
    unsafe {
        let version = (*frame).code().loop_version(vm, counter, header, length);
        take_over(vm, frame, version, header, Raw::UNDEFINED)
    }
}

/// Runs a coroutine from where it was suspended, as [`interpreter::resume`] does.
///
/// # Safety
///
/// As for that function.
pub unsafe fn resume_coroutine(vm: &Vm, frame: *mut Frame, offset: u32, sent: Raw) -> Raw {
    // SAFETY: the caller vouches for the frame.
    unsafe {
        let version = (*frame).code().resume_version(vm, offset).filter(|_| sent != Raw::THROWN);
        take_over(vm, frame, version, offset, sent).run(vm, frame)
    }
}
