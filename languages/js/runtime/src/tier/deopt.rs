//! Makes interpreter frames of those that compiled code has given up, and runs them.

use std::cell::Cell;

use surmise::ir::{Checkpoint, Reason, Resume, Type};
use surmise::jit::{Abort, Deoptimization, Host, Pending, ResumedFrame};
use surmise::vm::NanBoxing;
use surmise_js_bytecode::Accumulator;

use super::local;
use crate::function::{Code, Frame, context_of};
use crate::heap::{Gc, Store, Word};
use crate::interpreter;
use crate::object::ObjectCell;
use crate::raw::Raw;
use crate::vm::Vm;

/// How a frame goes on.
pub enum Continuation {
    /// It has returned this, or thrown.
    Finished(Raw),
    /// As [`interpreter::resume`] says.
    At(u32, Raw),
}

impl Continuation {
    /// # Safety
    ///
    /// The frame must be the innermost, and the one that this is for.
    pub(super) unsafe fn run(self, vm: &Vm, frame: *mut Frame) -> Raw {
        match self {
            Continuation::Finished(status) => status,
            // SAFETY: the caller vouches for the frame.
            Continuation::At(offset, pending) => unsafe {
                interpreter::resume(vm, frame, offset, pending)
            },
        }
    }
}

/// A frame that has been rebuilt, and waits for those above it.
struct Rebuilt {
    frame: *mut Frame,
    checkpoint: Checkpoint,
    /// Where its accumulator and the receiver that it constructs lie, for the collector to see.
    held: *const [Cell<Raw>; 2],
}

fn code_of(frame: &ResumedFrame) -> Gc<Code> {
    Raw::from_bits(frame.function as u64).cast()
}

/// Pushes a frame, or fills one that compiled code had taken over.
///
/// # Safety
///
/// The slack of the stack holds all the frames of one exit. `own` must be the innermost frame.
unsafe fn rebuild(vm: &Vm, resumed: &ResumedFrame, own: Option<*mut Frame>) -> Rebuilt {
    let code = code_of(resumed);
    let value = |index: u32| resumed.values[index as usize].map(Raw::from_bits);
    let locals = (local::REGISTERS + code.register_count.get()) as usize;
    let (operands, contexts) = resumed.values[locals..]
        .split_at(resumed.values.len() - locals - usize::from(resumed.checkpoint.contexts));
    let context = |bits: &Option<u64>| bits.map(Raw::from_bits);
    // SAFETY: the caller vouches for the room.
    unsafe {
        let frame = own.unwrap_or_else(|| {
            // Where nothing asks for the callee any more, any closure of its code will do.
            let outer =
                contexts.first().and_then(context).map(|first| first.cast::<Store>().get(0));
            let callee = value(local::CALLEE)
                .unwrap_or_else(|| code.close_over(vm, outer.unwrap_or_default()).raw());
            let frame = vm.stack.open(
                code,
                callee,
                Raw::UNDEFINED,
                value(local::NEW_TARGET).unwrap_or_default(),
                0,
            );
            interpreter::close_registers(vm, frame, value(local::ARGUMENTS).map(Raw::cast));
            frame
        });
        (*frame).context.set(
            contexts.last().and_then(context).unwrap_or_else(|| context_of((*frame).callee.get())),
        );
        for register in 0..code.register_count.get() {
            // The frame of a constructor returns its receiver, even if that is dead.
            if let Some(value) =
                value(local::REGISTERS + register).or((register > 0).then_some(Raw::UNDEFINED))
            {
                Frame::registers(frame).add(register as usize).write(value);
            }
        }
        (*frame).pc.set(Word(code.bytecode.get().0.add(resumed.checkpoint.offset as usize + 1)));
        let held = vm.stack.top.get().0;
        let receiver = operands.first().and_then(context).unwrap_or(Raw::HOLE);
        held.cast::<[Raw; 2]>().write([value(local::ACCUMULATOR).unwrap_or_default(), receiver]);
        vm.stack.top.set(Word(held.add(2)));
        Rebuilt { frame, checkpoint: resumed.checkpoint, held: held.cast() }
    }
}

impl Rebuilt {
    /// How the frame goes on, now that the call it was in has ended with `status`. `stepped` has the
    /// registers that the interpreter wrote, if that call had it run the instruction.
    ///
    /// # Safety
    ///
    /// The frame must be the innermost.
    unsafe fn complete(&self, vm: &Vm, status: Raw, stepped: &[Raw]) -> Continuation {
        // SAFETY: the caller vouches for the frame, which the held values follow.
        let (code, [acc, receiver]) =
            unsafe { ((*self.frame).code(), (*self.held).each_ref().map(Cell::get)) };
        vm.stack.top.set(Word(self.held.cast_mut().cast()));
        let Checkpoint { offset, resume, .. } = self.checkpoint;
        let (range, instruction) = code.instruction_at(offset);
        for (register, &value) in instruction.writes().zip(stepped) {
            // SAFETY: the frame has the registers that its bytecode names.
            unsafe { Frame::registers(self.frame).add(register.0 as usize).write(value) };
        }
        let opcode = instruction.to_parts().0;
        match resume {
            _ if status == Raw::THROWN => Continuation::At(range.end, status),
            Resume::Before => Continuation::At(offset, acc),
            Resume::Push if opcode.suspends() => Continuation::Finished(status),
            Resume::Push => {
                let jumped =
                    instruction.target(range.end).filter(|&to| to == vm.bridge.stopped_at.get());
                let writes =
                    matches!(opcode.accumulator(), Accumulator::Writes | Accumulator::Updates);
                Continuation::At(jumped.unwrap_or(range.end), if writes { status } else { acc })
            }
            Resume::Ignore => Continuation::At(range.end, acc),
            _ if receiver != Raw::HOLE && status.downcast::<ObjectCell>().is_none() => {
                Continuation::At(range.end, receiver)
            }
            _ => Continuation::At(range.end, status),
        }
    }
}

/// Rebuilds the frames of an exit, and runs all but the outermost. Gives that, and how it goes on.
///
/// # Safety
///
/// `own` must be the innermost frame, if the code had taken that over.
pub(super) unsafe fn unfold(
    vm: &Vm,
    exit: Deoptimization,
    mut own: Option<*mut Frame>,
) -> (*mut Frame, Continuation) {
    let jit = vm.active_jit();
    let innermost = exit.frames.last().expect("an exit has a frame");
    let (code, Checkpoint { offset, resume, .. }) = (code_of(innermost), innermost.checkpoint);
    if !matches!(exit.reason, Reason::INVALIDATED | Reason::STRESS | Reason::UNVISITED) {
        code.link(vm).history.borrow_mut().failures.push(offset);
    }
    jit.report_exit(vm, code_of(&exit.frames[0]), code, offset, exit.reason);
    vm.restart_countdown();

    // The frame in which an instruction was interpreted still lies above the top.
    let registers = Frame::registers(vm.stack.top.get().0.cast());
    let written = code.instruction_at(offset).1.writes().filter(|_| resume == Resume::Push);
    // SAFETY: that frame had these registers, and nothing has been pushed or collected since.
    let mut stepped: Vec<_> =
        written.map(|it| unsafe { registers.add(it.0 as usize).read() }).collect();
    let mut status = match &exit.pending {
        _ if jit.poll_has_thrown.take() => Raw::THROWN,
        Pending::Nothing => Raw::UNDEFINED,
        Pending::Results(results) => Raw::from_bits(results[0]),
        Pending::Exception(thrown) => vm.rethrow(*thrown),
    };
    // SAFETY: each frame is completed when those above it are gone.
    unsafe {
        let mut frames: Vec<_> = exit.frames.iter().map(|it| rebuild(vm, it, own.take())).collect();
        loop {
            let rebuilt = frames.pop().expect("the outermost frame ends the loop");
            let continuation = rebuilt.complete(vm, status, &std::mem::take(&mut stepped));
            if frames.is_empty() {
                return (rebuilt.frame, continuation);
            }
            status = continuation.run(vm, rebuilt.frame);
            vm.stack.close(rebuilt.frame);
        }
    }
}

impl Vm {
    /// Takes over an exception from compiled code.
    pub(super) fn rethrow(&self, exception: u64) -> Raw {
        self.exception.set(Raw::from_bits(exception));
        Raw::THROWN
    }
}

impl Host for Vm {
    fn resume(&self, exit: Deoptimization) -> Result<Vec<u64>, Abort> {
        // SAFETY: the frames are new, and the outermost is closed once it has ended.
        let status = self.serve(|| unsafe {
            let (frame, continuation) = unfold(self, exit, None);
            let status = continuation.run(self, frame);
            self.stack.close(frame);
            status
        });
        status
            .checked()
            .map(|result| vec![result.bits()])
            .map_err(|_| Abort::Exception(self.exception.take().bits()))
    }

    fn tag(&self, ty: Type, bits: u64) -> Option<u64> {
        Some(NanBoxing::encode(ty, bits))
    }

    fn allocate(&self, sizes: &[u32]) -> Option<Vec<usize>> {
        Some(
            sizes
                .iter()
                .map(|&size| self.heap.take_young(size as usize).expose_provenance())
                .collect(),
        )
    }
}
