//! The few routines that only assembly can express, for the host.

#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
mod host;

pub(crate) use host::{enter, flush_instructions, leave, read_context, redirect, throw};
use surmise_codegen::Reg;

/// A thread's registers.
#[repr(C, align(16))]
pub(crate) struct Context {
    pub(crate) sp: usize,
    pub(crate) pc: usize,
    /// By [`Reg::index`]. A throw fills in only those that calls preserve.
    pub(crate) registers: [u64; Reg::COUNT],
}

impl Context {
    const SIZE: usize = size_of::<Self>();
    const SP: usize = std::mem::offset_of!(Self, sp);
    const PC: usize = std::mem::offset_of!(Self, pc);
    const REGISTERS: usize = std::mem::offset_of!(Self, registers);
}
