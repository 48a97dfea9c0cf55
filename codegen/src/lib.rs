//! The target-independent half of Surmise's back ends. It knows no encoding.
//!
//! A back end implements [`Target`]. A [`Backend`] then takes a function through three phases,
//! each of which adds columns to its nodes: selection gives them forms and constraints,
//! allocation gives them locations, and emission turns them into a [`CompiledFunction`].

mod backend;
mod buffer;
mod compiled;
mod emit;
mod frame;
mod location;
mod machine;
mod moves;
mod regalloc;
mod register;
mod routine;
mod select;
mod speculation;
mod target;
mod trace;

pub use backend::{Backend, Error, Generator, Input};
pub use buffer::{CodeBuffer, Jump, Label, Literal};
pub use compiled::*;
pub use emit::Emitter;
pub use frame::Frame;
pub use location::Place;
pub use machine::{Abi, Machine};
pub use register::{Class, Reg, RegSet, Registers};
pub use routine::Routine;
pub use select::{Condition, Constraint, Output, Selector, Test};
pub use speculation::*;
pub use target::{Callee, Exit, Target};
pub use trace::{Step, Trace};

/// The stack that code compiled for a JIT makes sure of before it calls a C function, in bytes.
pub const HOST_STACK_RESERVE: u32 = 512 << 10;
