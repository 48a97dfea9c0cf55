//! Entries from Rust into compiled code. Each keeps a record at which all unwinding stops.

use std::cell::{Cell, RefCell};
use std::{io, ptr};

use surmise_ir::{Frame, Origin, Outcome, TrapCode, Type};

use crate::arch::{self, Context, Top};
use crate::stack::{HEADER_SIZE, code_stack};
use crate::{Deoptimization, Host, ResumedFrame};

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
    /// It deoptimized, and was entered without a [`Host`] or in the middle of a loop.
    #[error("the code deoptimized")]
    Deoptimized(Deoptimization),
    /// It deoptimized, and needed this method of the [`Host`] to rebuild its frames.
    #[error("deoptimizing needs `Host::{0}`, which the VM does not implement")]
    Unimplemented(&'static str),
    /// It could not start.
    #[error("cannot prepare the thread for compiled code: {0}")]
    Setup(io::Error),
}

// A message holds its cause. `#[from]` would make that its source too, and reports would repeat it.
impl From<io::Error> for Abort {
    fn from(error: io::Error) -> Self {
        Self::Setup(error)
    }
}

impl Abort {
    /// The same end of a run, as the interpreter reports it.
    ///
    /// # Errors
    /// If the code could not start, or its frames could not be rebuilt.
    pub fn into_outcome(self) -> io::Result<Outcome> {
        match self {
            Self::Trap(trap) => Ok(Outcome::Trapped(trap.code)),
            Self::Exception(value) => Ok(Outcome::Threw(value)),
            Self::Deoptimized(Deoptimization { frames, .. }) => {
                let plain = |ResumedFrame { checkpoint, inlining, values, .. }| Frame {
                    checkpoint,
                    inlining,
                    values,
                };
                Ok(Outcome::Deoptimized(frames.into_iter().map(plain).collect()))
            }
            Self::Unimplemented(_) => Err(io::Error::other(self)),
            Self::Setup(error) => Err(error),
        }
    }
}

/// The record of one call of [`enter`].
#[repr(C)]
pub(crate) struct Activation<'a> {
    /// It comes first, so that the stack's header points to it.
    pub(crate) top: Top,
    /// The stack pointer at which `arch::leave` returns from it.
    resume_sp: Cell<usize>,
    abort: Cell<Option<Abort>>,
    pub(crate) stack_bottom: usize,
    pub(crate) outer: *const Activation<'static>,
    pub(crate) host: Option<&'a dyn Host>,
    /// The values of a frame that is being rebuilt, which a collector has to see.
    pub(crate) held: RefCell<Vec<(Type, u64)>>,
}

thread_local! {
    // Signal handlers read this, so it has neither an initializer nor a destructor to run.
    pub(crate) static INNERMOST: Cell<*const Activation<'static>> = const { Cell::new(ptr::null()) };
}

impl Activation<'_> {
    /// Calls `inspect` with this thread's innermost activation.
    pub(crate) fn with_innermost<R>(
        inspect: impl FnOnce(&Activation<'_>) -> Option<R>,
    ) -> Option<R> {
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
/// Entering from another stack that it has switched to fails with [`Abort::Setup`].
///
/// # Errors
/// If the code does anything but return.
///
/// # Safety
/// `entry` must be such a function in a live [`Image`](crate::Image). Compiled IR can touch any
/// address, so the caller also vouches for all that it does. Every call from it to Rust must have
/// the C or the helper convention, and Rust may call compiled code that can trap or throw only through `enter`.
pub unsafe fn enter(entry: usize, first: usize, second: usize) -> Result<(), Abort> {
    // SAFETY: the caller vouches for the code.
    unsafe { enter_with(None, entry, first, second) }
}

/// Like [`enter`], with a host to take over if the code deoptimizes.
///
/// # Safety
/// As for `enter`.
#[inline]
pub(crate) unsafe fn enter_with(
    host: Option<&dyn Host>,
    entry: usize,
    first: usize,
    second: usize,
) -> Result<(), Abort> {
    crate::signals::install()?;
    let (stack, outer) = (code_stack()?, INNERMOST.get());
    // Helpers find their activation, and overflow is recognized, only on the code's own stack.
    if !outer.is_null() && !stack.contains(&arch::stack_pointer()) {
        return Err(io::Error::other("a function that it has called has switched stacks").into());
    }
    let (top, resume_sp, abort, held) = Default::default();
    let activation =
        Activation { top, resume_sp, abort, stack_bottom: stack.start, outer, host, held };
    INNERMOST.set((&raw const activation).cast());
    let header = stack.end - HEADER_SIZE;
    // A nested entry is already on the code's stack.
    let sp = if outer.is_null() { header } else { 0 };
    // SAFETY: the caller vouches for the code, and the stack lives as long as the thread.
    unsafe {
        (header as *mut *const Activation<'_>).write(&raw const activation);
        arch::enter(first, second, entry, activation.resume_sp.as_ptr(), sp);
        (header as *mut *const Activation<'_>).write(outer);
    }
    INNERMOST.set(outer);
    activation.abort.take().map_or(Ok(()), Err)
}
