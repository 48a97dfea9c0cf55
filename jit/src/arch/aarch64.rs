//! AArch64 Linux, with the AAPCS64.

use std::arch::naked_asm;

use surmise_codegen::HOST_STACK_RESERVE;

use super::{Context, Top};
use crate::stack::{HEADER_SIZE, STACK_SIZE};

/// The bytes of [`exit`] up to the end of its probe.
pub(super) const PROBE_END: usize = 8;

/// Stores or loads what C preserves, each at `base` plus eight times its index.
macro_rules! preserved {
    ($op:literal) => {
        concat!(
            ".irp n, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30\n",
            concat!($op, " x\\n, [sp, {base} + 8 * \\n]\n"),
            ".endr\n",
            ".irp n, 8, 9, 10, 11, 12, 13, 14, 15\n",
            concat!($op, " d\\n, [sp, {base} + 8 * (32 + \\n)]\n"),
            ".endr",
        )
    };
}

/// Likewise for the other registers that can hold values.
macro_rules! volatile {
    ($op:literal) => {
        concat!(
            ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n",
            concat!($op, " x\\n, [sp, {base} + 8 * \\n]\n"),
            ".endr\n",
            ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29\n",
            concat!($op, " d\\n, [sp, {base} + 8 * (32 + \\n)]\n"),
            ".endr",
        )
    };
}

/// Stores or loads the preserved registers that can hold references, in the [`Top`] at `x17`.
macro_rules! traced {
    ($op:literal) => {
        concat!(
            concat!($op, " x19, x20, [x17, {base} + 8 * 19]\n"),
            concat!($op, " x21, x22, [x17, {base} + 8 * 21]\n"),
            concat!($op, " x23, x24, [x17, {base} + 8 * 23]\n"),
            concat!($op, " x25, x26, [x17, {base} + 8 * 25]\n"),
            concat!($op, " x27, x28, [x17, {base} + 8 * 27]"),
        )
    };
}

/// Saves what C preserves, notes the stack pointer in `resume_sp`, moves to `stack` unless that is
/// zero, and calls `entry(first, second)`.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn enter(
    first: usize,
    second: usize,
    entry: usize,
    resume_sp: *mut usize,
    stack: usize,
) {
    naked_asm!(
        ".cfi_startproc",
        "sub sp, sp, {size}",
        preserved!("str"),
        "mov x19, sp",
        ".cfi_def_cfa x19, {size}",
        ".irp n, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30",
        ".cfi_offset \\n, {base} + 8 * \\n - {size}",
        ".endr",
        "str x19, [x3]",
        "cmp x4, 0",
        "csel x4, x4, x19, ne",
        "mov sp, x4",
        "blr x2",
        "mov sp, x19",
        "b {leave}",
        ".cfi_endproc",
        size = const Context::SIZE,
        base = const Context::REGISTERS,
        leave = sym leave,
    )
}

/// Returns from [`enter`], given the stack pointer that it noted.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn leave() {
    naked_asm!(
        preserved!("ldr"),
        "add sp, sp, {size}",
        "ret",
        size = const Context::SIZE,
        base = const Context::REGISTERS,
    )
}

/// Goes on at the handler of `exception`.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn throw(exception: u64) -> ! {
    naked_asm!(
        "mov x16, sp",
        "sub sp, sp, {size}",
        "str x16, [sp, {sp}]",
        "str x30, [sp, {pc}]",
        preserved!("str"),
        "mov x1, sp",
        "bl {unwind}",
        "b {restore}",
        size = const Context::SIZE,
        sp = const Context::SP,
        pc = const Context::PC,
        base = const Context::REGISTERS,
        unwind = sym crate::unwind::unwind,
        restore = sym restore,
    )
}

/// Saves every register, and deoptimizes at the exit whose stub has called it.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn exit() -> ! {
    naked_asm!(
        "sub x16, sp, {reserve}",
        "ldr xzr, [x16]",
        "mov x16, sp",
        "sub sp, sp, {size}",
        "str x16, [sp, {sp}]",
        "str x30, [sp, {pc}]",
        volatile!("str"),
        preserved!("str"),
        "mov x0, sp",
        "bl {exit}",
        "b {restore}",
        reserve = const HOST_STACK_RESERVE,
        size = const Context::SIZE,
        sp = const Context::SP,
        pc = const Context::PC,
        base = const Context::REGISTERS,
        exit = sym crate::unwind::exit,
        restore = sym restore,
    )
}

/// Goes on with the context at the stack pointer, as a call's return would.
#[unsafe(naked)]
unsafe extern "C" fn restore() -> ! {
    naked_asm!(
        volatile!("ldr"),
        preserved!("ldr"),
        "ldr x16, [sp, {pc}]",
        "ldr x17, [sp, {sp}]",
        "mov sp, x17",
        "br x16",
        sp = const Context::SP,
        pc = const Context::PC,
        base = const Context::REGISTERS,
    )
}

/// Calls the address in `x15` with its own arguments, while the innermost [`Top`] is filled in.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn call_helper() {
    naked_asm!(
        ".cfi_startproc",
        "mov x16, sp",
        "orr x17, x16, {mask}",
        "ldur x17, [x17, 1 - {header}]",
        "str x16, [x17, {sp}]",
        "str x30, [x17, {pc}]",
        traced!("stp"),
        "mov x19, x17",
        kept_at!(30, 19, "{pc}"),
        kept_at!(19, 19, "{base} + 8 * 19"),
        "blr x15",
        "mov x17, x19",
        traced!("ldp"),
        "ldr x30, [x17, {pc}]",
        ".cfi_restore 19",
        ".cfi_restore 30",
        "str xzr, [x17, {pc}]",
        "ret",
        ".cfi_endproc",
        mask = const STACK_SIZE - 1,
        header = const HEADER_SIZE,
        sp = const Top::SP,
        pc = const Top::PC,
        base = const Top::REGISTERS,
    )
}

/// # Safety
/// `interrupted` must come from the kernel.
pub(crate) unsafe fn interrupted_at(interrupted: *mut libc::ucontext_t) -> usize {
    // SAFETY: the kernel fills in the machine context.
    unsafe { (*interrupted).uc_mcontext.pc as usize }
}

/// Makes the thread go on at the pc and sp of `context`.
///
/// # Safety
/// `interrupted` must come from the kernel.
pub(crate) unsafe fn redirect(interrupted: *mut libc::ucontext_t, context: &Context) {
    // SAFETY: the caller vouches for the pointer.
    let machine = unsafe { &mut (*interrupted).uc_mcontext };
    machine.sp = context.sp as u64;
    machine.pc = context.pc as u64;
}
