//! x86-64 Linux, with the System V ABI.

use std::arch::naked_asm;

use surmise_codegen::HOST_STACK_RESERVE;

use super::{Context, Top};
use crate::stack::{HEADER_SIZE, STACK_SIZE};

/// The bytes of [`exit`] up to the end of its probe.
pub(super) const PROBE_END: usize = 7;

/// Moves registers to or from `[$base + {registers}]`, each at eight times its number.
macro_rules! each {
    ($direction:ident $base:literal: $($reg:ident $number:literal),+) => {
        concat!($(each!(@$direction $base, $reg, $number), "\n"),+)
    };
    (@store $base:literal, $reg:ident, $number:literal) => {
        concat!("mov [", $base, " + {registers} + 8 * ", $number, "], ", stringify!($reg))
    };
    (@load $base:literal, $reg:ident, $number:literal) => {
        concat!("mov ", stringify!($reg), ", [", $base, " + {registers} + 8 * ", $number, "]")
    };
}

macro_rules! preserved {
    ($direction:ident $base:literal) => {
        each!($direction $base: rbx 3, rbp 5, r12 12, r13 13, r14 14, r15 15)
    };
}

macro_rules! volatile {
    ($direction:ident) => {
        each!($direction "rsp": rax 0, rcx 1, rdx 2, rsi 6, rdi 7, r8 8, r9 9, r10 10, r11 11)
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
        ".irp reg, rbx, rbp, r12, r13, r14, r15, rax",
        "push \\reg",
        ".cfi_adjust_cfa_offset 8",
        ".cfi_rel_offset \\reg, 0",
        ".endr",
        "mov [rcx], rsp",
        "mov rbx, rsp",
        ".cfi_def_cfa_register rbx",
        "test r8, r8",
        "cmovnz rsp, r8",
        "call rdx",
        "mov rsp, rbx",
        "jmp {leave}",
        ".cfi_endproc",
        leave = sym leave,
    )
}

/// Returns from [`enter`], given the stack pointer that it noted.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn leave() {
    naked_asm!(".irp reg, rax, r15, r14, r13, r12, rbp, rbx", "pop \\reg", ".endr", "ret")
}

/// Goes on at the handler of `exception`.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn throw(exception: u64) -> ! {
    naked_asm!(
        "pop rax",
        "mov rcx, rsp",
        "sub rsp, {size}",
        "mov [rsp + {sp}], rcx",
        "mov [rsp + {pc}], rax",
        preserved!(store "rsp"),
        "mov rsi, rsp",
        "call {unwind}",
        "jmp {restore}",
        size = const Context::SIZE,
        sp = const Context::SP,
        pc = const Context::PC,
        registers = const Context::REGISTERS,
        unwind = sym crate::unwind::unwind,
        restore = sym restore,
    )
}

/// Saves every register, and deoptimizes at the exit whose stub has called it.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn exit() -> ! {
    naked_asm!(
        "test [rsp - {reserve}], eax",
        "sub rsp, {size} + 8",
        volatile!(store),
        preserved!(store "rsp"),
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13",
        "movsd [rsp + {registers} + 8 * (32 + \\n)], xmm\\n",
        ".endr",
        "mov rax, [rsp + {size} + 8]",
        "mov [rsp + {pc}], rax",
        "lea rax, [rsp + {size} + 16]",
        "mov [rsp + {sp}], rax",
        "mov rdi, rsp",
        "call {exit}",
        "jmp {restore}",
        reserve = const HOST_STACK_RESERVE,
        size = const Context::SIZE,
        sp = const Context::SP,
        pc = const Context::PC,
        registers = const Context::REGISTERS,
        exit = sym crate::unwind::exit,
        restore = sym restore,
    )
}

/// Goes on with the context at the stack pointer, as a call's return would.
#[unsafe(naked)]
unsafe extern "C" fn restore() -> ! {
    naked_asm!(
        volatile!(load),
        preserved!(load "rsp"),
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
        "movsd xmm\\n, [rsp + {registers} + 8 * (32 + \\n)]",
        ".endr",
        "mov r11, [rsp + {pc}]",
        "mov rsp, [rsp + {sp}]",
        "jmp r11",
        sp = const Context::SP,
        pc = const Context::PC,
        registers = const Context::REGISTERS,
    )
}

/// Calls the address in `r11` with its own arguments, while the innermost [`Top`] is filled in.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn call_helper() {
    naked_asm!(
        ".cfi_startproc",
        "mov rax, rsp",
        "or rax, {mask}",
        "mov rax, [rax + 1 - {header}]",
        "pop qword ptr [rax + {pc}]",
        "mov [rax + {sp}], rsp",
        preserved!(store "rax"),
        "mov rbx, rax",
        ".cfi_remember_state",
        ".cfi_def_cfa_offset 0",
        kept_at!(16, 3, "{pc}"),
        kept_at!(3, 3, "{registers} + 8 * 3"),
        "call r11",
        "mov r11, rbx",
        preserved!(load "r11"),
        "push qword ptr [r11 + {pc}]",
        ".cfi_restore_state",
        "mov qword ptr [r11 + {pc}], 0",
        "ret",
        ".cfi_endproc",
        mask = const STACK_SIZE - 1,
        header = const HEADER_SIZE,
        sp = const Top::SP,
        pc = const Top::PC,
        registers = const Top::REGISTERS,
    )
}

/// # Safety
/// `interrupted` must come from the kernel.
pub(crate) unsafe fn interrupted_at(interrupted: *mut libc::ucontext_t) -> usize {
    // SAFETY: the kernel fills in the machine context.
    unsafe { (*interrupted).uc_mcontext.gregs[libc::REG_RIP as usize] as usize }
}

/// Makes the thread go on at the pc and sp of `context`.
///
/// # Safety
/// `interrupted` must come from the kernel.
pub(crate) unsafe fn redirect(interrupted: *mut libc::ucontext_t, context: &Context) {
    // SAFETY: the caller vouches for the pointer.
    let ints = unsafe { &mut (*interrupted).uc_mcontext.gregs };
    ints[libc::REG_RSP as usize] = context.sp as i64;
    ints[libc::REG_RIP as usize] = context.pc as i64;
}
