//! Turns the signals that compiled code raises on purpose into aborts, and passes on all others.

use std::ffi::{c_int, c_void};
use std::sync::OnceLock;
use std::{io, mem, ptr};

use surmise_codegen::{FrameState, Part, ValueLocation};
use surmise_ir::{Frame, Origin, TrapCode, Type};

use crate::activation::{Abort, Activation, Trap};
use crate::arch::{self, Context};
use crate::image::{Loaded, with_function_at};
use crate::stack::check;

const SIGNALS: [c_int; 4] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE];

type Handler = unsafe extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);

/// What each of [`SIGNALS`] did before.
static PREVIOUS: [OnceLock<libc::sigaction>; SIGNALS.len()] = [const { OnceLock::new() }; _];

/// Installs the handlers, once per process.
pub(crate) fn install() -> io::Result<()> {
    static INSTALLED: OnceLock<Result<(), io::ErrorKind>> = OnceLock::new();
    let install_all = || SIGNALS.into_iter().zip(&PREVIOUS).try_for_each(install_one);
    Ok((*INSTALLED.get_or_init(|| install_all().map_err(|error| error.kind())))?)
}

fn install_one((signal, previous): (c_int, &OnceLock<libc::sigaction>)) -> io::Result<()> {
    // SAFETY: all zeros is a valid `sigaction`, and `handle` has the type that SA_SIGINFO needs.
    // The previous action is on record before ours can run.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        check(libc::sigaction(signal, ptr::null(), &mut action))?;
        previous.get_or_init(|| action);
        action = mem::zeroed();
        action.sa_sigaction = handle as Handler as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
        check(libc::sigaction(signal, &action, ptr::null_mut()))
    }
}

unsafe extern "C" fn handle(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes valid pointers, which only this handler uses while it runs.
    unsafe {
        // A signal that a process sent says nothing about the instruction that it interrupted.
        let is_fault = (*info).si_code > 0;
        if !is_fault || end_activation(signal, (*info).si_addr() as usize, context.cast()).is_none()
        {
            pass_on(signal, info, context, is_fault);
        }
    }
}

/// # Safety
/// `interrupted` must be the context of the signal being handled.
unsafe fn end_activation(
    signal: c_int,
    address: usize,
    interrupted: *mut libc::ucontext_t,
) -> Option<()> {
    Activation::with_innermost(|activation| {
        // SAFETY: the caller vouches for the context.
        let mut context = unsafe { arch::read_context(interrupted) };
        let overflowed = signal == libc::SIGSEGV && activation.stack_guard.contains(&address);
        let abort = explain(&context, overflowed)?;
        activation.end(&mut context, abort);
        // SAFETY: as above; the new pc and sp are those of the live activation.
        unsafe { arch::redirect(interrupted, &context) };
        Some(())
    })
}

/// What the interrupted instruction meant by its signal, if it is compiled code's.
///
/// Compiled code holds no lock and is not inside the allocator, so it is safe to allocate here.
fn explain(context: &Context, overflowed: bool) -> Option<Abort> {
    let address = context.instruction();
    let trap = |code, origin| Abort::Trap(Trap { code, address, origin });
    with_function_at(address, |image, function, offset| {
        if overflowed {
            Some(trap(TrapCode::STACK_OVERFLOW, None))
        } else if let Some(site) = function.metadata.trap_at(offset) {
            Some(trap(site.code, Some(Origin { position: site.position, inlining: site.inlining })))
        } else {
            let frames = &function.metadata.exit_at(offset)?.frames;
            Some(Abort::Deoptimized(frames.iter().map(|f| read_frame(image, context, f)).collect()))
        }
    })?
}

fn read_frame(image: &Loaded, context: &Context, frame: &FrameState) -> Frame {
    let read_part = |ty: Type, part| match part {
        Part::Reg(reg) => ty.wrap(context.registers[reg.index()]),
        Part::Constant(bits) => ty.sized(usize::BITS).wrap(bits),
        Part::Symbol(symbol) => image.addresses[&symbol] as u64,
        Part::Stack(offset) => {
            let slot = context.sp + offset as usize;
            // SAFETY: the compiler recorded a slot of this size in the interrupted frame.
            unsafe {
                match ty.bits(usize::BITS) {
                    32 => (slot as *const u32).read().into(),
                    _ => (slot as *const u64).read_unaligned(),
                }
            }
        }
    };
    let read = |(ty, location)| match location {
        ValueLocation::Whole(part) => read_part(ty, part),
        ValueLocation::Pair(low, high) => {
            read_part(Type::I32, high) << 32 | read_part(Type::I32, low)
        }
    };
    let values = frame.values.iter().map(|value| value.map(read)).collect();
    Frame { checkpoint: frame.checkpoint, inlining: frame.inlining, values }
}

/// Does what would have happened without our handler.
///
/// # Safety
/// The arguments must be those of the signal being handled.
unsafe fn pass_on(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void, is_fault: bool) {
    let index = SIGNALS.iter().position(|&ours| ours == signal);
    let Some(previous) = index.and_then(|index| PREVIOUS[index].get()) else { return };
    // SAFETY: the previous handler is called with the type that its flags declare.
    unsafe {
        match previous.sa_sigaction {
            libc::SIG_IGN if !is_fault => {}
            libc::SIG_DFL | libc::SIG_IGN => {
                // A fault repeats once this handler returns; a sent signal has to be sent again.
                libc::sigaction(signal, previous, ptr::null_mut());
                if !is_fault {
                    libc::raise(signal);
                }
            }
            handler if previous.sa_flags & libc::SA_SIGINFO != 0 => {
                mem::transmute::<usize, Handler>(handler)(signal, info, context);
            }
            handler => mem::transmute::<usize, unsafe extern "C" fn(c_int)>(handler)(signal),
        }
    }
}
