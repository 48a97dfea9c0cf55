//! The target-independent half of Surmise's back ends.

mod compiled;
mod register;

pub use compiled::*;
pub use register::{Class, Reg, RegSet, Registers};

/// The stack that code compiled for a JIT makes sure of before it calls a C function, in bytes.
pub const HOST_STACK_RESERVE: u32 = 512 << 10;
