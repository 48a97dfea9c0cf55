//! Entries from Rust into compiled code. Each keeps a record at which all unwinding stops.

use std::cell::{Cell, OnceCell};
use std::ops::Range;
use std::{io, ptr};

use surmise_ir::{Frame, Origin, Outcome, TrapCode};

use crate::arch::{self, Context};
use crate::stack::Stacks;

/// A trap, and where it happened.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Trap {
    /// Why.
    pub code: TrapCode,
    /// The instruction; [`Image::symbol_at`](crate::Image::symbol_at) tells its function.
    pub address: usize,
    /// The place in the source. A stack overflow has none.
    pub origin: Option<Origin>,
}

/// Why compiled code did not return.
#[derive(Debug, thiserror::Error)]
pub enum Abort {
    /// It trapped.
    #[error("trap: {}", .0.code)]
    Trap(Trap),
    /// It threw this value, and no compiled caller caught it.
    #[error("uncaught exception")]
    Exception(u64),
    /// A guard failed, with these frames, outermost first.
    #[error("a guard failed")]
    Deoptimized(Vec<Frame>),
    /// It could not start.
    #[error("cannot prepare the thread for compiled code: {0}")]
    Setup(#[from] io::Error),
}

impl Abort {
    /// The same end of a run, as the interpreter reports it.
    ///
    /// # Errors
    /// If the code could not start.
    pub fn into_outcome(self) -> io::Result<Outcome> {
        match self {
            Self::Trap(trap) => Ok(Outcome::Trapped(trap.code)),
            Self::Exception(value) => Ok(Outcome::Threw(value)),
            Self::Deoptimized(frames) => Ok(Outcome::Deoptimized(frames)),
            Self::Setup(error) => Err(error),
        }
    }
}

/// The record of one call of [`enter`].
pub(crate) struct Activation {
    /// The stack pointer at which `arch::leave` returns from it.
    resume_sp: Cell<usize>,
    abort: Cell<Option<Abort>>,
    pub(crate) stack_guard: Range<usize>,
}

thread_local! {
    // Signal handlers read this one, so it has neither an initializer nor a destructor to run.
    static INNERMOST: Cell<*const Activation> = const { Cell::new(ptr::null()) };
    static STACKS: OnceCell<Stacks> = const { OnceCell::new() };
}

impl Activation {
    /// Calls `inspect` with this thread's innermost activation.
    pub(crate) fn with_innermost<R>(inspect: impl FnOnce(&Self) -> Option<R>) -> Option<R> {
        // SAFETY: `enter` keeps an activation alive for as long as it is in `INNERMOST`.
        unsafe { INNERMOST.get().as_ref() }.and_then(inspect)
    }

    /// Makes `context` into one that ends this activation with `abort`.
    pub(crate) fn end(&self, context: &mut Context, abort: Abort) {
        self.abort.set(Some(abort));
        context.sp = self.resume_sp.get();
        context.pc = arch::leave as *const () as usize;
    }
}

/// Runs the compiled function at `entry`, which takes two pointers in the C convention.
///
/// A C function that compiled code calls may enter again, and has
/// [`HOST_STACK_RESERVE`](surmise_codegen::HOST_STACK_RESERVE) bytes of stack. It must not unwind.
///
/// # Errors
/// If the code does anything but return.
///
/// # Safety
/// `entry` must be such a function in a live [`Image`](crate::Image). Compiled IR can touch any
/// address, so the caller also vouches for all that it does. Every call from it to Rust must have
/// the C convention, and Rust may call compiled code that can trap or throw only through `enter`.
pub unsafe fn enter(entry: usize, first: usize, second: usize) -> Result<(), Abort> {
    crate::signals::install()?;
    let (stack_guard, top) = STACKS.with(|stacks| {
        if stacks.get().is_none() {
            let _ = stacks.set(Stacks::new()?);
        }
        let stacks = stacks.get().expect("the stacks were just made");
        io::Result::Ok((stacks.guard(), stacks.top()))
    })?;
    let activation = Activation { resume_sp: Cell::new(0), abort: Cell::new(None), stack_guard };
    let outer = INNERMOST.replace(&raw const activation);
    // A nested entry is already on the code's stack.
    let stack = if outer.is_null() { top } else { 0 };
    // SAFETY: the caller vouches for the code, and the stack lives as long as the thread.
    unsafe { arch::enter(first, second, entry, activation.resume_sp.as_ptr(), stack) };
    INNERMOST.set(outer);
    activation.abort.take().map_or(Ok(()), Err)
}
