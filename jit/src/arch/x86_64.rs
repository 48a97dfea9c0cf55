//! x86-64 Linux, with the System V ABI.

use std::arch::naked_asm;

use surmise_codegen::Reg;

use super::Context;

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
        ".irp reg, rbx, rbp, r12, r13, r14, r15, rax",
        "push \\reg",
        ".endr",
        "mov [rcx], rsp",
        "mov rbx, rsp",
        "test r8, r8",
        "cmovnz rsp, r8",
        "call rdx",
        "mov rsp, rbx",
        "jmp {leave}",
        leave = sym leave,
    )
}

/// Returns from [`enter`], given the stack pointer that it noted.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn leave() {
    naked_asm!(".irp reg, rax, r15, r14, r13, r12, rbp, rbx", "pop \\reg", ".endr", "ret")
}

/// Goes on at the handler of `exception`, which finds it in `rax`.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn throw(exception: u64) -> ! {
    naked_asm!(
        "pop rax",
        "mov rcx, rsp",
        "sub rsp, {size}",
        "mov [rsp + {sp}], rcx",
        "mov [rsp + {pc}], rax",
        "mov [rsp + {registers}], rdi",
        "mov [rsp + {registers} + 8 * 3], rbx",
        "mov [rsp + {registers} + 8 * 5], rbp",
        ".irp n, 12, 13, 14, 15",
        "mov [rsp + {registers} + 8 * \\n], r\\n",
        ".endr",
        "mov rsi, rsp",
        "call {unwind}",
        "mov rax, [rsp + {registers}]",
        "mov rbx, [rsp + {registers} + 8 * 3]",
        "mov rbp, [rsp + {registers} + 8 * 5]",
        ".irp n, 12, 13, 14, 15",
        "mov r\\n, [rsp + {registers} + 8 * \\n]",
        ".endr",
        "mov rcx, [rsp + {pc}]",
        "mov rsp, [rsp + {sp}]",
        "jmp rcx",
        size = const Context::SIZE,
        sp = const Context::SP,
        pc = const Context::PC,
        registers = const Context::REGISTERS,
        unwind = sym crate::unwind::unwind,
    )
}

/// # Safety
/// `interrupted` must come from the kernel.
pub(crate) unsafe fn read_context(interrupted: *mut libc::ucontext_t) -> Context {
    use libc::*;
    const BY_NUMBER: [c_int; 16] = [
        REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI, REG_R8, REG_R9,
        REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15,
    ];
    // SAFETY: the kernel fills in the machine context and the float state that it points to.
    let (ints, floats) = unsafe {
        let machine = &(*interrupted).uc_mcontext;
        (machine.gregs, (*machine.fpregs)._xmm)
    };
    let mut registers = [0; Reg::COUNT];
    for number in 0..16 {
        let [low, high, ..] = floats[usize::from(number)].element;
        registers[Reg::int(number).index()] = ints[BY_NUMBER[usize::from(number)] as usize] as u64;
        registers[Reg::float(number).index()] = u64::from(high) << 32 | u64::from(low);
    }
    Context { sp: ints[REG_RSP as usize] as usize, pc: ints[REG_RIP as usize] as usize, registers }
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
