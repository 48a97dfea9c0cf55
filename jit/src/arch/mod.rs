//! The few routines that only assembly can express, for the host.

#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
#[cfg_attr(target_arch = "arm", path = "arm.rs")]
mod host;

pub(crate) use host::{enter, leave, read_context, redirect, throw};
use surmise_codegen::Reg;

/// What is set in an address of compiled code that is called or returned to: on ARM, the bit that
/// selects the Thumb instruction set.
pub(crate) const CODE_BIT: usize = cfg!(target_arch = "arm") as usize;

/// A thread's registers, aligned as the stack is.
#[repr(C)]
#[cfg_attr(target_pointer_width = "64", repr(align(16)))]
pub(crate) struct Context {
    pub(crate) sp: usize,
    /// As a branch takes it, so with [`CODE_BIT`] in compiled code.
    pub(crate) pc: usize,
    /// By [`Reg::index`]. A throw fills in only those that calls preserve.
    pub(crate) registers: [u64; Reg::COUNT],
}

impl Context {
    const SIZE: usize = size_of::<Self>();
    const SP: usize = std::mem::offset_of!(Self, sp);
    const PC: usize = std::mem::offset_of!(Self, pc);
    const REGISTERS: usize = std::mem::offset_of!(Self, registers);

    /// The address of the next instruction, as the tables know it.
    pub(crate) fn instruction(&self) -> usize {
        self.pc & !CODE_BIT
    }
}

/// Makes instruction fetch see `code`, on every core.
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
