//! Turns the signals that compiled code raises on purpose into aborts, and passes on all others.

use std::ffi::{c_int, c_void};
use std::sync::OnceLock;
use std::{io, mem, ptr};

use surmise_ir::{Origin, TrapCode};

use crate::activation::{Abort, Activation, Trap};
use crate::arch::{self, Context};
use crate::image::with_function_at;
use crate::stack::{check, guard_below};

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
        let instruction = unsafe { arch::interrupted_at(interrupted) };
        let overflowed =
            signal == libc::SIGSEGV && guard_below(activation.stack_bottom).contains(&address);
        let mut context = Context::default();
        activation.end(&mut context, Abort::Trap(explain(instruction, overflowed)?));
        // SAFETY: as above; the new pc and sp are those of the live activation.
        unsafe { arch::redirect(interrupted, &context) };
        Some(())
    })
}

/// What the interrupted instruction meant by its signal, if it is compiled code's.
fn explain(address: usize, overflowed: bool) -> Option<Trap> {
    if overflowed {
        let is_ours =
            arch::probes_for_exit(address) || with_function_at(address, |_, _, _| ()).is_some();
        return is_ours.then_some(Trap { code: TrapCode::STACK_OVERFLOW, address, origin: None });
    }
    let site =
        with_function_at(address, |_, function, at| function.metadata.trap_at(at).copied())??;
    let origin = Origin { position: site.position, inlining: site.inlining };
    Some(Trap { code: site.code, address, origin: Some(origin) })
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
