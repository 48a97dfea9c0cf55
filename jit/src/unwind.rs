//! Leaves frames out of turn: to find the handler of an exception, or because code deoptimizes.
//! Either can lead to the other. Both go by the tables alone, so nothing is paid until then.

use crate::activation::{Abort, Activation};
use crate::arch::{CODE_BIT, Context};
use crate::deopt::Exit;
use crate::image::{Loaded, Placed, with_function_at};

/// Changes `context`, which is that of a throw's return address, into the one to go on with.
///
/// # Safety
/// Only `arch::throw` may call this.
pub(crate) unsafe extern "C" fn unwind(exception: u64, context: &mut Context) {
    // SAFETY: the innermost frame is in the call of `throw`.
    unsafe { finish(context, Err(Abort::Exception(exception))) }
}

/// Changes `context`, which is that of an exit's call, into the one to go on with.
///
/// # Safety
/// Only `arch::exit` may call this.
pub(crate) unsafe extern "C" fn exit(context: &mut Context) {
    // The call may be the last instruction of its function.
    let exit = with_function_at(context.instruction() - 1, |image, function, offset| {
        let site = function.metadata.speculation.as_ref()?.exit_before(offset)?;
        let call = site.call.map(|index| &function.metadata.calls[index as usize]);
        context.sp -= call.map_or(0, |call| call.popped as usize);
        // SAFETY: that is the context which the exit's state describes.
        Some(unsafe { Exit::read(image, function, site, context, None) })
    });
    let exit = exit.flatten().expect("only the stub of an exit calls this");
    // SAFETY: as above. Afterwards the innermost frame is in the call of the one that has left.
    unsafe {
        let ended = exit.resume(context);
        finish(context, ended);
    }
}

#[allow(clippy::large_enum_variant, reason = "one lives at a time, on the stack")]
enum Step {
    Caught,
    Popped,
    /// The frame's code is invalid, so the VM has to look for the handler.
    Abandoned(Exit),
}

/// Goes on as the end of a callee demands.
///
/// # Safety
/// `context` must be as the call in the innermost compiled frame would leave it on returning.
unsafe fn finish(context: &mut Context, mut ended: Result<(), Abort>) {
    while let Err(Abort::Exception(exception)) = ended {
        // SAFETY: each step leads from a frame that is in a call to its caller's, which is too.
        unsafe {
            let step = with_function_at(context.instruction(), |image, function, offset| {
                step(context, image, function, offset, exception)
            });
            match step {
                Some(Step::Caught) => return context.set_exception(exception),
                Some(Step::Popped) => {}
                Some(Step::Abandoned(exit)) => ended = exit.resume(context),
                // The first return address outside compiled code is the one in `arch::enter`.
                None => break,
            }
        }
    }
    if let Err(abort) = ended {
        Activation::with_innermost(|activation| {
            activation.end(context, abort);
            Some(())
        })
        .expect("code that throws or deoptimizes is called through `enter`");
    }
}

/// Goes to the handler of the call that returns to `offset`, or else out of its function.
///
/// # Safety
/// `context` must be as that call would leave it on returning.
unsafe fn step(
    context: &mut Context,
    image: &Loaded,
    function: &Placed,
    offset: u32,
    exception: u64,
) -> Step {
    if let Some(call) = function.metadata.call_at(offset) {
        context.sp -= call.popped as usize;
        if call.offset != offset
            && let Some(site) = function.safepoint(call).and_then(|safepoint| safepoint.exit)
        {
            // SAFETY: the call's state describes this context.
            return Step::Abandoned(unsafe {
                Exit::read(image, function, site, context, Some(exception))
            });
        }
        if let Some(handler) = call.handler {
            context.pc = (function.start + handler as usize) | CODE_BIT;
            return Step::Caught;
        }
    }
    // SAFETY: the stack pointer is that of the body again.
    unsafe { context.pop(function.metadata.frame) };
    Step::Popped
}
