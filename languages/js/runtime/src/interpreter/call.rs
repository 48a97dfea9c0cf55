//! Calls and returns.

use std::cell::Cell;

use super::{Flow, Interpreter, Stop};
use crate::cx::Cx;
use crate::error::Result;
use crate::feedback::CallSite;
use crate::function::{Builtin, Code, Frame, MAX_ARGUMENTS, Mode, forward, frame_flag};
use crate::heap::{Gc, Store, Word};
use crate::object::ObjectCell;
use crate::operations;
use crate::raw::Raw;
use crate::tier;
use crate::vm::Vm;

/// The callee and the receivers of a call. Without a `new.target`, that is undefined.
#[derive(Clone, Copy)]
pub(super) struct Target {
    callee: Raw,
    this: Raw,
    new_target: Raw,
}

impl Target {
    #[inline(always)]
    pub fn call(callee: Raw, this: Raw) -> Target {
        Target { callee, this, new_target: Raw::UNDEFINED }
    }

    #[inline(always)]
    pub fn construct(callee: Raw, new_target: Raw) -> Target {
        Target { callee, this: Raw::HOLE, new_target }
    }
}

/// Makes the registers after the parameters undefined, moves the top past them and counts the call.
///
/// # Safety
///
/// The frame must be the innermost, and its registers must end before the limit of the stack.
#[inline(always)]
unsafe fn clear_registers(vm: &Vm, frame: *mut Frame, code: Gc<Code>, argument_count: u32) {
    let registers = Frame::registers(frame);
    // SAFETY: the last round writes at most four words past the end, into the slack of the stack.
    unsafe {
        let end = registers.add(code.register_count.get() as usize);
        let mut next = registers.add(1 + argument_count.min(code.parameter_count.get()) as usize);
        loop {
            next.cast::<[Raw; 4]>().write([Raw::UNDEFINED; 4]);
            next = std::hint::black_box(next).add(4);
            if next >= end {
                break;
            }
        }
        vm.stack.top.set(Word(end));
    }
    code.calls.set(code.calls.get().wrapping_add(1));
    code.spend(1);
}

/// Whether a call of a script's function goes to compiled code. It has its bytecode afterwards.
#[inline(always)]
pub(super) fn has_compiled_code(vm: &Vm, code: Gc<Code>) -> bool {
    code.link(vm);
    code.has_compiled_code(vm)
}

/// Gives a frame its receiver unless it has one, and tells whether it is that of a base constructor
/// under `new`.
#[inline(always)]
pub fn create_receiver(vm: &Vm, frame: &Frame) -> Result<bool> {
    let constructs = frame.new_target.get() != Raw::UNDEFINED && frame.code().creates_receiver;
    if constructs && frame.this.get() == Raw::HOLE {
        frame.this.set(match frame.new_target.get().cast::<ObjectCell>().known_instance_shape() {
            Some(shape) => ObjectCell::new(vm, shape).raw(),
            None => operations::create_receiver(vm, frame.new_target.get()).checked()?,
        });
    }
    Ok(constructs)
}

/// Moves the top past the registers of a frame that compiled code has asked for, and past a copy
/// of its arguments if it still needs them.
///
/// # Safety
///
/// The frame must be the innermost, and the stack must have room.
#[inline]
pub unsafe fn close_registers(vm: &Vm, frame: *mut Frame, arguments: Option<Gc<Store>>) {
    // SAFETY: the caller vouches for the frame and the room.
    unsafe {
        let mut end = Frame::registers(frame).add((*frame).code().register_count.get() as usize);
        if let Some(arguments) = arguments {
            (*frame).argument_count.set(arguments.len());
            end.cast::<[Raw; KEPT_ARGUMENTS_GAP]>().write([Raw::UNDEFINED; KEPT_ARGUMENTS_GAP]);
            end.add(KEPT_ARGUMENTS_GAP)
                .copy_from_nonoverlapping(arguments.trailing(), arguments.len() as usize);
            end = end.add(KEPT_ARGUMENTS_GAP + arguments.len() as usize);
        }
        vm.stack.top.set(Word(end));
    }
}

/// Completes the frame of an interpreted function, in any mode.
///
/// # Safety
///
/// The frame must be the innermost, and end with its arguments.
#[inline]
pub(super) unsafe fn prepare(vm: &Vm, frame: *mut Frame) -> Result<()> {
    // SAFETY: the caller vouches for the frame.
    let header = unsafe { &*frame };
    let (code, count, registers) =
        (header.code(), header.argument_count.get(), Frame::registers(frame));
    let keeps_arguments =
        code.mode.get() != Mode::Interpreted && code.link(vm).bytecode.reads_arguments;
    if create_receiver(vm, header)? {
        header.flags.set(frame_flag::CONSTRUCTS);
    }
    let (register_count, kept) =
        (code.register_count.get() as usize, if keeps_arguments { count as usize } else { 0 });
    if !vm.stack.has_room(registers, register_count + KEPT_ARGUMENTS_GAP + kept) {
        return Err(Cx::new(vm).stack_overflow());
    }
    // SAFETY: the stack has room for the registers, and for a copy of the arguments after them.
    unsafe {
        let copy = registers.add(register_count + KEPT_ARGUMENTS_GAP);
        if keeps_arguments {
            copy.copy_from(registers.add(1), kept);
        }
        clear_registers(vm, frame, code, count);
        if keeps_arguments {
            registers
                .add(register_count)
                .cast::<[Raw; KEPT_ARGUMENTS_GAP]>()
                .write([Raw::UNDEFINED; KEPT_ARGUMENTS_GAP]);
            vm.stack.top.set(Word(copy.add(kept)));
        }
    }
    Ok(())
}

/// The words between the registers and the kept arguments, which clearing may run into.
const KEPT_ARGUMENTS_GAP: usize = 4;

/// All the arguments of a frame whose function reads them.
pub fn kept_arguments<'a>(frame: *mut Frame) -> &'a [Cell<Raw>] {
    // SAFETY: `prepare` has copied the arguments after the registers.
    unsafe {
        let first = Frame::registers(frame)
            .add((*frame).code().register_count.get() as usize + KEPT_ARGUMENTS_GAP);
        std::slice::from_raw_parts(first.cast(), (*frame).argument_count.get() as usize)
    }
}

/// Runs the native function of a frame.
///
/// # Safety
///
/// As for [`prepare`].
#[inline(always)]
unsafe fn call_native(vm: &Vm, frame: *mut Frame, site: &CallSite) -> Raw {
    // SAFETY: the caller vouches for the frame.
    unsafe {
        let code = (*frame).code();
        if code.header.extra.get() == Builtin::Other as u8 {
            return (code.entry.get().0)(vm, frame);
        }
        let arguments = Frame::registers(frame).add(1);
        (0..(*frame).argument_count.get().min(2))
            .for_each(|index| site.record_argument(arguments.add(index as usize).read()));
        let status = (code.entry.get().0)(vm, frame);
        site.record_result(status);
        status
    }
}

/// Enters a frame in any mode. Returns the hole if it is ready to be interpreted. Otherwise it has
/// run or failed and is popped, and this is its status.
///
/// # Safety
///
/// As for [`prepare`].
#[inline(never)]
unsafe fn enter_generally(vm: &Vm, frame: *mut Frame, site: &CallSite) -> Raw {
    // SAFETY: the caller vouches for the frame.
    unsafe {
        let forwards = (*frame).code().mode.get() == Mode::Forwards;
        let is_resolved = !forwards || forward::resolve(vm, frame).is_ok();
        let code = (*frame).code();
        if forwards {
            site.record(code);
        } else if let Some(new_target) = (*frame).new_target.get().downcast() {
            site.record_instance(new_target);
        }
        let status = match code.mode.get() {
            _ if !is_resolved => Raw::THROWN,
            Mode::External => call_native(vm, frame, site),
            _ if has_compiled_code(vm, code) => tier::call(vm, frame),
            _ if prepare(vm, frame).is_ok() => return Raw::HOLE,
            _ => Raw::THROWN,
        };
        vm.stack.close(frame);
        status
    }
}

impl Interpreter<'_> {
    /// Calls with a list of arguments and perhaps one more. `is_long` says that there may be over 256.
    #[inline(always)]
    pub(super) fn call(
        &mut self,
        is_long: bool,
        target: Target,
        list: &[Cell<Raw>],
        last: Option<Raw>,
        slot: u32,
    ) -> Flow {
        let (vm, constructs) = (self.vm, target.new_target != Raw::UNDEFINED);
        let count = list.len() + usize::from(last.is_some());
        self.save_pc();
        let Some(code) =
            target.callee.callable_code().filter(|code| !constructs || code.is_constructor)
        else {
            return self
                .produce(|vm| operations::throw_not_callable(vm, target.callee, constructs));
        };
        if is_long
            && (count > MAX_ARGUMENTS
                || !vm.stack.has_room(Frame::registers(vm.stack.top.get().0.cast()), count + 1))
        {
            drop(Cx::new(vm).too_many_arguments());
            return Err(Stop::Threw);
        }
        let site = self.slot::<CallSite>(slot);
        site.record(code);

        // SAFETY: a short list fits in the slack of the stack, and a long one has been checked. The
        // registers are checked before they are cleared.
        unsafe {
            let frame =
                vm.stack.open(code, target.callee, target.this, target.new_target, count as u32);
            let registers = Frame::registers(frame);
            list.iter()
                .enumerate()
                .for_each(|(index, value)| registers.add(1 + index).write_volatile(value.get()));
            last.inspect(|&value| registers.add(count).write(value));

            let mode = code.mode.get();
            let fits = registers.addr() as u64 + u64::from(code.register_count.get()) * 8
                <= vm.stack.limit.0.addr() as u64;
            if mode == Mode::Interpreted && !constructs && fits {
                clear_registers(vm, frame, code, count as u32);
            } else {
                vm.stack.top.set(Word(registers.add(1 + count)));
                let status = if mode == Mode::External {
                    let status = call_native(vm, frame, site);
                    vm.stack.close(frame);
                    status
                } else {
                    enter_generally(vm, frame, site)
                };
                if status != Raw::HOLE {
                    self.acc = status.checked().map_err(|_| Stop::Threw)?;
                    self.store_ahead();
                    return Ok(());
                }
            }
            self.frame = frame;
        }
        self.pc = self.code().bytecode.get().0;
        self.feedback = self.code().feedback.get().0;
        self.poll()
    }

    /// Returns the accumulator.
    #[inline(always)]
    pub(super) fn leave(&mut self) -> Flow {
        let frame = self.frame();
        if frame.flags.get() != 0 {
            if frame.flags.get() & frame_flag::CONSTRUCTS != 0
                && self.acc.downcast::<ObjectCell>().is_none()
            {
                self.acc = frame.this.get();
            }
            if frame.flags.get() & frame_flag::ENTRY != 0 {
                return Err(Stop::Exited);
            }
        }
        // SAFETY: the frame is the innermost, and an interpreted frame called it.
        unsafe { self.vm.stack.close(self.frame) };
        self.switch_to(frame.caller.0);
        self.store_ahead();
        Ok(())
    }
}
