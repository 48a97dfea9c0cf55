//! The few routines that only assembly can express, for the host.

/// Tells unwinders that the caller's `$register` is kept at `$offset` from `$base`, by DWARF's
/// numbers. Assemblers have no directive for this, so it is a `DW_CFA_expression` of a `DW_OP_breg`.
macro_rules! kept_at {
    ($register:literal, $base:literal, $offset:literal) => {
        concat!(
            concat!(".cfi_escape 0x10, ", $register, ", 3, 0x70 + ", $base),
            concat!(", ((", $offset, ") & 0x7f) | 0x80, (", $offset, ") >> 7"),
        )
    };
}

#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
#[cfg_attr(target_arch = "arm", path = "arm.rs")]
mod host;

use std::arch::asm;
use std::cell::Cell;
use std::mem::offset_of;

pub(crate) use host::{call_helper, enter, exit, interrupted_at, leave, redirect, throw};
use surmise_codegen::{Class, FrameLayout, Reg};

/// What is set in an address of compiled code that is called or returned to: on ARM, the bit that
/// selects the Thumb instruction set.
pub(crate) const CODE_BIT: usize = cfg!(target_arch = "arm") as usize;

/// A thread's registers, aligned as the stack is.
#[repr(C)]
#[cfg_attr(target_pointer_width = "64", repr(align(16)))]
#[derive(Clone, Copy)]
pub(crate) struct Context {
    pub(crate) sp: usize,
    /// As a branch takes it, so with [`CODE_BIT`] in compiled code.
    pub(crate) pc: usize,
    /// By [`Reg::index`]. A throw fills in only those that calls preserve.
    pub(crate) registers: [u64; Reg::COUNT],
}

impl Default for Context {
    fn default() -> Self {
        Self { sp: 0, pc: 0, registers: [0; Reg::COUNT] }
    }
}

impl Context {
    const SIZE: usize = size_of::<Self>();
    const SP: usize = offset_of!(Self, sp);
    const PC: usize = offset_of!(Self, pc);
    const REGISTERS: usize = offset_of!(Self, registers);

    /// The address of the next instruction, as the tables know it.
    pub(crate) fn instruction(&self) -> usize {
        self.pc & !CODE_BIT
    }

    /// Puts `exception` where a handler finds it: in the first register, and on 32 bits the second.
    pub(crate) fn set_exception(&mut self, exception: u64) {
        self.registers[..2].copy_from_slice(&[exception, exception >> 32]);
    }

    /// Leaves `frame` as its function's return would.
    ///
    /// # Safety
    /// The stack pointer must be that of the function's body, and the frame must be intact.
    pub(crate) unsafe fn pop(&mut self, frame: FrameLayout) {
        let sp = self.sp;
        // SAFETY: the prologue has stored these values.
        let read = |offset: u32, class| unsafe {
            let slot = sp + offset as usize;
            match class {
                Class::Int => (slot as *const usize).read() as u64,
                Class::Float => (slot as *const u64).read_unaligned(),
            }
        };
        for (reg, offset) in frame.saved_registers() {
            self.registers[reg.index()] = read(offset, reg.class());
        }
        self.pc = read(frame.return_address, Class::Int) as usize;
        self.sp += frame.size as usize;
    }
}

/// Where compiled frames end while Rust runs above them. They go on with these values, so a stack
/// walk can change them.
#[derive(Default)]
#[repr(C)]
pub(crate) struct Top {
    pub(crate) sp: Cell<usize>,
    /// Zero while compiled code runs, or a C function that is no helper.
    pub(crate) pc: Cell<usize>,
    /// The integer registers that calls preserve, by number.
    pub(crate) registers: [Cell<usize>; 32],
}

impl Top {
    const SP: usize = offset_of!(Self, sp);
    const PC: usize = offset_of!(Self, pc);
    const REGISTERS: usize = offset_of!(Self, registers);

    /// Runs `rust` with the frames that `context` returns to open to a stack walk.
    pub(crate) fn suspend<R>(&self, context: &mut Context, rust: impl FnOnce() -> R) -> R {
        self.sp.set(context.sp);
        self.pc.set(context.pc);
        self.registers
            .iter()
            .zip(context.registers)
            .for_each(|(kept, bits)| kept.set(bits as usize));
        let result = rust();
        context.pc = self.pc.take();
        context
            .registers
            .iter_mut()
            .zip(&self.registers)
            .for_each(|(bits, kept)| *bits = kept.get() as u64);
        result
    }
}

/// Whether the instruction at `address` is where [`exit`] makes sure of stack for Rust.
pub(crate) fn probes_for_exit(address: usize) -> bool {
    address.wrapping_sub(exit as *const () as usize & !CODE_BIT) < host::PROBE_END
}

/// The stack pointer. A local's address would not do, since a sanitizer may move locals elsewhere.
#[inline]
pub(crate) fn stack_pointer() -> usize {
    let sp;
    // SAFETY: the instruction only copies a register.
    unsafe {
        cfg_select! {
            target_arch = "x86_64" => asm!("mov {}, rsp", out(reg) sp, options(nomem, nostack)),
            _ => asm!("mov {}, sp", out(reg) sp, options(nomem, nostack)),
        }
    }
    sp
}

/// Makes instruction fetch see `code`: on this core at once, and on others once they have
/// [synchronized](synchronize_cores).
#[cfg(not(target_arch = "x86_64"))]
pub(crate) fn flush_instructions(code: &[u8]) {
    use std::ffi::c_char;
    unsafe extern "C" {
        fn __clear_cache(start: *const c_char, end: *const c_char);
    }
    let range = code.as_ptr_range();
    // SAFETY: the range is mapped and readable, which is all that cache maintenance needs.
    unsafe { __clear_cache(range.start.cast(), range.end.cast()) }
}

/// Instruction fetch is coherent with stores here.
#[cfg(target_arch = "x86_64")]
pub(crate) fn flush_instructions(_code: &[u8]) {}

/// Has each core that runs a thread of this process drop the instructions that it has fetched ahead.
///
/// On ARM no store, fence or lock does that for another core. On x86-64, taking write access from
/// the pages has interrupted those cores already.
pub(crate) fn synchronize_cores() {
    if cfg!(not(target_arch = "x86_64")) {
        let commands = [
            libc::MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE,
            libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE,
        ];
        for command in commands {
            // A kernel that lacks them still runs the code rightly on the thread that linked it.
            // SAFETY: neither command touches memory.
            unsafe { libc::syscall(libc::SYS_membarrier, command, 0, 0) };
        }
    }
}
