//! AArch64 Linux, with the AAPCS64.

use std::arch::naked_asm;

use surmise_codegen::Reg;

use super::Context;

/// Stores or loads what C preserves, each at `base` plus eight times its [`Reg::index`].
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
        "sub sp, sp, {size}",
        preserved!("str"),
        "mov x19, sp",
        "str x19, [x3]",
        "cmp x4, 0",
        "csel x4, x4, x19, ne",
        "mov sp, x4",
        "blr x2",
        "mov sp, x19",
        "b {leave}",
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

/// Goes on at the handler of `exception`, which finds it in `x0`.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn throw(exception: u64) -> ! {
    naked_asm!(
        "mov x16, sp",
        "sub sp, sp, {size}",
        "str x16, [sp, {sp}]",
        "str x30, [sp, {pc}]",
        "str x0, [sp, {base}]",
        preserved!("str"),
        "mov x1, sp",
        "bl {unwind}",
        preserved!("ldr"),
        "ldr x0, [sp, {base}]",
        "ldr x16, [sp, {pc}]",
        "ldr x17, [sp, {sp}]",
        "mov sp, x17",
        "br x16",
        size = const Context::SIZE,
        sp = const Context::SP,
        pc = const Context::PC,
        base = const Context::REGISTERS,
        unwind = sym crate::unwind::unwind,
    )
}

/// The record of the float registers, from the kernel's `asm/sigcontext.h`.
#[repr(C)]
struct FloatRecord {
    magic: u32,
    size: u32,
    status: [u32; 2],
    registers: [u128; 32],
}

const FLOAT_MAGIC: u32 = 0x4650_8001;

/// # Safety
/// `interrupted` must come from the kernel.
pub(crate) unsafe fn read_context(interrupted: *mut libc::ucontext_t) -> Context {
    let mut registers = [0; Reg::COUNT];
    // SAFETY: the kernel fills in the machine context. A list of records follows `pstate`, aligned
    // to 16 bytes, and always has one for the float registers.
    unsafe {
        let machine = &raw const (*interrupted).uc_mcontext;
        registers[..31].copy_from_slice(&(*machine).regs);
        let end = (&raw const (*machine).pstate).add(1);
        let mut record = end.map_addr(|address| address.next_multiple_of(16)).cast::<FloatRecord>();
        while (*record).magic != FLOAT_MAGIC {
            record = record.byte_add((*record).size as usize);
        }
        for (bits, vector) in registers[Reg::float(0).index()..].iter_mut().zip((*record).registers)
        {
            *bits = vector as u64;
        }
        Context { sp: (*machine).sp as usize, pc: (*machine).pc as usize, registers }
    }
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
