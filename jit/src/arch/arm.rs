//! ARMv7 Linux, with the hard-float variant of the AAPCS.
//!
//! Compiled code is Thumb code. The routines here assemble in either instruction set.

use std::arch::naked_asm;

use surmise_codegen::Reg;

use super::{CODE_BIT, Context};

/// Stores or loads what C preserves, each at `base` plus eight times its [`Reg::index`].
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
        "ldr r12, [sp]",
        "sub sp, sp, #{size}",
        preserved!("str"),
        "mov r4, sp",
        "str r4, [r3]",
        "cmp r12, #0",
        "it ne",
        "movne sp, r12",
        "blx r2",
        "mov sp, r4",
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
        "add sp, sp, #{size}",
        "bx lr",
        size = const Context::SIZE,
        base = const Context::REGISTERS,
    )
}

/// Goes on at the handler of `exception`, which finds it in `r0` and `r1`.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn throw(exception: u64) -> ! {
    naked_asm!(
        "mov r12, sp",
        "sub sp, sp, #{size}",
        "str r12, [sp, #{sp}]",
        "str lr, [sp, #{pc}]",
        "strd r0, r1, [sp, #{base}]",
        preserved!("str"),
        "mov r2, sp",
        "bl {unwind}",
        preserved!("ldr"),
        "ldrd r0, r1, [sp, #{base}]",
        "ldr r2, [sp, #{pc}]",
        "ldr r3, [sp, #{sp}]",
        "mov sp, r3",
        "bx r2",
        size = const Context::SIZE,
        sp = const Context::SP,
        pc = const Context::PC,
        base = const Context::REGISTERS,
        unwind = sym crate::unwind::unwind,
    )
}

/// The record of the float registers, from the kernel's `asm/ucontext.h`.
#[repr(C)]
struct FloatRecord {
    magic: u32,
    size: u32,
    registers: [u64; 32],
}

const FLOAT_MAGIC: u32 = 0x5646_5001;

/// The bit of the status register that selects the Thumb instruction set.
const THUMB_STATE: u32 = 1 << 5;
/// The bits of the status register that make the next few instructions conditional.
const IT_STATE: u32 = 0x0600_fc00;

/// # Safety
/// `interrupted` must come from the kernel.
pub(crate) unsafe fn read_context(interrupted: *mut libc::ucontext_t) -> Context {
    // SAFETY: the kernel fills in the machine context, where r0 to r15 lie side by side. The list
    // of coprocessors' records always has one for the float registers on a hard-float system.
    let (ints, status, floats) = unsafe {
        let machine = &raw const (*interrupted).uc_mcontext;
        let mut record = (&raw const (*interrupted).uc_regspace).cast::<FloatRecord>();
        while (*record).magic != FLOAT_MAGIC {
            record = record.byte_add((*record).size as usize);
        }
        let ints = (&raw const (*machine).arm_r0).cast::<[u32; 16]>().read();
        (ints, (*machine).arm_cpsr, (*record).registers)
    };
    let mut registers = [0; Reg::COUNT];
    registers[..ints.len()].copy_from_slice(&ints.map(u64::from));
    registers[Reg::float(0).index()..].copy_from_slice(&floats);
    let [.., sp, _, pc] = ints.map(|bits| bits as usize);
    Context { sp, pc: if status & THUMB_STATE == 0 { pc } else { pc | CODE_BIT }, registers }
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
            let context = Context { sp: 0x100, pc, registers: [0; Reg::COUNT] };
            // SAFETY: only the machine context is touched.
            unsafe { redirect(&raw mut interrupted, &context) };
            let machine = interrupted.uc_mcontext;
            assert_eq!((machine.arm_pc, machine.arm_cpsr), (0x8000, FLAGS | to));
        }
    }
}
