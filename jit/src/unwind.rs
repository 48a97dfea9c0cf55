//! Finds the handler of an exception, by the tables alone: nothing is paid until a throw.

use surmise_codegen::Class;

use crate::activation::{Abort, Activation};
use crate::arch::{CODE_BIT, Context};
use crate::image::{Placed, with_function_at};

/// Changes `context`, which is that of a throw's return address, into that of its handler.
///
/// # Safety
/// Only `arch::throw` may call this.
pub(crate) unsafe extern "C" fn unwind(exception: u64, context: &mut Context) {
    // SAFETY: each step leads from a frame that is in a call to its caller's, which is too.
    let mut step =
        || with_function_at(context.instruction(), |_, f, at| unsafe { step(context, f, at) });
    loop {
        match step() {
            Some(Step::Caught) => return,
            Some(Step::Popped) => {}
            None => break,
        }
    }
    // The first return address outside compiled code is the one in `arch::enter`.
    Activation::with_innermost(|activation| {
        activation.end(context, Abort::Exception(exception));
        Some(())
    })
    .expect("code that throws is called through `enter`");
}

enum Step {
    Caught,
    Popped,
}

/// Goes to the handler of the call that returns to `offset`, or else out of its function.
///
/// # Safety
/// `context` must be as that call would leave it on returning.
unsafe fn step(context: &mut Context, function: &Placed, offset: u32) -> Step {
    if let Some(call) = function.metadata.call_at(offset) {
        context.sp -= call.popped as usize;
        if let Some(handler) = call.handler {
            context.pc = (function.start + handler as usize) | CODE_BIT;
            return Step::Caught;
        }
    }
    let (frame, sp) = (function.metadata.frame, context.sp);
    // SAFETY: the prologue has stored these values, and the frame is still intact.
    let read = |offset: u32, class| unsafe {
        let slot = sp + offset as usize;
        match class {
            Class::Int => (slot as *const usize).read() as u64,
            Class::Float => (slot as *const u64).read_unaligned(),
        }
    };
    for (reg, offset) in frame.saved_registers() {
        context.registers[reg.index()] = read(offset, reg.class());
    }
    context.pc = read(frame.return_address, Class::Int) as usize;
    context.sp += frame.size as usize;
    Step::Popped
}
