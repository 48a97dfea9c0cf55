//! ARMv7 Linux, with the hard-float variant of the AAPCS.
//!
//! Compiled code is Thumb code. The routines here assemble in either instruction set.

use std::arch::naked_asm;

use surmise_codegen::HOST_STACK_RESERVE;

use super::{CODE_BIT, Context, Top};
use crate::stack::{HEADER_SIZE, STACK_SIZE};

/// The bytes of [`exit`] up to the end of its probe.
pub(super) const PROBE_END: usize = 8;

/// Stores or loads what C preserves, each at `base` plus eight times its index.
macro_rules! preserved {
    ($op:literal) => {
        concat!(
            ".fpu vfpv3-d16\n",
            ".irp n, 4, 5, 6, 7, 8, 9, 10, 11, 14\n",
            concat!($op, " r\\n, [sp, #{base} + 8 * \\n]\n"),
            ".endr\n",
            ".irp n, 8, 9, 10, 11, 12, 13, 14, 15\n",
            concat!("v", $op, " d\\n, [sp, #{base} + 8 * (32 + \\n)]\n"),
            ".endr",
        )
    };
}

/// Likewise for the registers of arguments and results.
macro_rules! volatile {
    ($op:literal) => {
        concat!(
            ".fpu vfpv3-d16\n",
            ".irp n, 0, 1, 2, 3\n",
            concat!($op, " r\\n, [sp, #{base} + 8 * \\n]\n"),
            ".endr\n",
            ".irp n, 0, 1, 2, 3, 4, 5, 6, 7\n",
            concat!("v", $op, " d\\n, [sp, #{base} + 8 * (32 + \\n)]\n"),
            ".endr",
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
        "ldr r12, [sp]",
        "sub sp, sp, #{size}",
        preserved!("str"),
        "mov r4, sp",
        ".cfi_def_cfa r4, {size}",
        ".irp n, 4, 5, 6, 7, 8, 9, 10, 11, 14",
        ".cfi_offset \\n, {base} + 8 * \\n - {size}",
        ".endr",
        "str r4, [r3]",
        "cmp r12, #0",
        "it ne",
        "movne sp, r12",
        "blx r2",
        "mov sp, r4",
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
        "add sp, sp, #{size}",
        "bx lr",
        size = const Context::SIZE,
        base = const Context::REGISTERS,
    )
}

/// Goes on at the handler of `exception`.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn throw(exception: u64) -> ! {
    naked_asm!(
        "mov r12, sp",
        "sub sp, sp, #{size}",
        "str r12, [sp, #{sp}]",
        "str lr, [sp, #{pc}]",
        preserved!("str"),
        "mov r2, sp",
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

/// Saves every register, and deoptimizes at the exit whose stub has pushed `lr` and called it.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn exit() -> ! {
    naked_asm!(
        "sub r12, sp, #{reserve}",
        "ldr r12, [r12]",
        "add r12, sp, #4",
        "sub sp, sp, #{size} + 4",
        "str r12, [sp, #{sp}]",
        "str lr, [sp, #{pc}]",
        "ldr lr, [r12, #-4]",
        volatile!("str"),
        preserved!("str"),
        "mov r0, sp",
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
        "ldr lr, [sp, #{pc}]",
        "ldr r12, [sp, #{sp}]",
        "mov sp, r12",
        "bx lr",
        sp = const Context::SP,
        pc = const Context::PC,
        base = const Context::REGISTERS,
    )
}

/// Calls the address in `r12` with its own arguments, while the innermost [`Top`] is filled in.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn call_helper() {
    naked_asm!(
        ".cfi_startproc",
        "push {{r12}}",
        "mov r12, sp",
        "bfc r12, #0, #{bits}",
        "add r12, r12, #{stack}",
        "ldr r12, [r12, #-{header}]",
        "str lr, [r12, #{pc}]",
        "add lr, r12, #{base} + 4 * 4",
        "stm lr, {{r4-r11}}",
        "mov r4, r12",
        "pop {{r12}}",
        "mov lr, sp",
        "str lr, [r4, #{sp}]",
        kept_at!(14, 4, "{pc}"),
        kept_at!(4, 4, "{base} + 4 * 4"),
        "blx r12",
        "ldr lr, [r4, #{pc}]",
        "mov r12, #0",
        "str r12, [r4, #{pc}]",
        "add r12, r4, #{base} + 4 * 4",
        "ldm r12, {{r4-r11}}",
        "bx lr",
        ".cfi_endproc",
        bits = const STACK_SIZE.ilog2(),
        stack = const STACK_SIZE,
        header = const HEADER_SIZE,
        sp = const Top::SP,
        pc = const Top::PC,
        base = const Top::REGISTERS,
    )
}

/// The bit of the status register that selects the Thumb instruction set.
const THUMB_STATE: u32 = 1 << 5;
/// The bits of the status register that make the next few instructions conditional.
const IT_STATE: u32 = 0x0600_fc00;

/// # Safety
/// `interrupted` must come from the kernel.
pub(crate) unsafe fn interrupted_at(interrupted: *mut libc::ucontext_t) -> usize {
    // SAFETY: the kernel fills in the machine context.
    unsafe { (*interrupted).uc_mcontext.arm_pc as usize }
}

/// Makes the thread go on at the pc and sp of `context`, in the instruction set that the pc names
/// and outside any IT block.
///
/// # Safety
/// `interrupted` must come from the kernel.
pub(crate) unsafe fn redirect(interrupted: *mut libc::ucontext_t, context: &Context) {
    // SAFETY: the caller vouches for the pointer.
    let machine = unsafe { &mut (*interrupted).uc_mcontext };
    machine.arm_sp = context.sp as u32;
    machine.arm_pc = context.instruction() as u32;
    machine.arm_cpsr &= !(THUMB_STATE | IT_STATE);
    if context.pc & CODE_BIT != 0 {
        machine.arm_cpsr |= THUMB_STATE;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn redirection_leaves_the_it_block_and_picks_the_instruction_set() {
        const FLAGS: u32 = 0xf000_0010;
        for (from, pc, to) in [(THUMB_STATE, 0x8000, 0), (0, 0x8001, THUMB_STATE)] {
            // SAFETY: all zeros is a valid context.
            let mut interrupted: libc::ucontext_t = unsafe { std::mem::zeroed() };
            interrupted.uc_mcontext.arm_cpsr = FLAGS | IT_STATE | from;
            let context = Context { sp: 0x100, pc, ..Context::default() };
            // SAFETY: only the machine context is touched.
            unsafe { redirect(&raw mut interrupted, &context) };
            let machine = interrupted.uc_mcontext;
            assert_eq!((machine.arm_pc, machine.arm_cpsr), (0x8000, FLAGS | to));
        }
    }
}
