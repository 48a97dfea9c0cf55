//! The VM's side of the optimizing tier. An [`Optimizer`] builds the code; this module decides when,
//! tells it what has been seen, links the result, and takes over when a guess fails.
//!
//! Nothing that the optimizer reads or writes holds an address, so new code and code from the cache
//! are linked in the same way.
//!
//! # Calls
//!
//! A compiled function takes the address of the arguments after the third, the callee, the receiver,
//! `new.target`, the number of arguments, and the first three of them or undefined. Under `new`, the
//! caller creates the receiver and checks the result. A helper that throws leaves the exception in
//! the VM.

mod cache;
mod deopt;
mod enter;
mod facts;
mod heat;
mod helper;
mod leaves;
mod link;
mod observe;
mod plans;
mod profile;
mod recipe;
mod report;
mod services;
mod snapshot;
mod state;
mod walk;

use std::num::NonZeroU32;
use std::sync::Arc;

use surmise::ir::{Declarations, SignatureId};
use surmise::tiers::Snapshot;
use surmise::vm::Description;

pub(crate) use deopt::Continuation;
pub(crate) use enter::{call, repeat_loop, resume_coroutine};
pub(crate) use facts::Event;
pub(crate) use heat::History;
pub use helper::Helper;
pub use profile::*;
pub use recipe::{Fact, Notes, Recipe};
pub use report::Stats;
use state::Jit;
pub(crate) use state::{Bridge, Tier};

pub use crate::blueprint::CommonShape;
pub use crate::function::Builtin;
pub use crate::object::Location;
pub use crate::operations::{Binary, Relation, Unary};

/// How many arguments a compiled function gets as parameters of their own.
pub const REGISTER_ARGUMENTS: usize = 3;
/// The most bytecode in a function that is optimized.
pub const MAX_OPTIMIZED_BYTES: usize = 1 << 19;
/// The most registers in a function that is optimized.
pub const MAX_OPTIMIZED_REGISTERS: u32 = 1 << 12;

/// The locals of a compiled frame. The exchange has them in the same places.
pub mod local {
    /// The accumulator.
    pub const ACCUMULATOR: u32 = 0;
    /// In the exchange, which has no accumulator, the innermost context.
    pub const CONTEXT: u32 = 0;
    /// The function that is running.
    pub const CALLEE: u32 = 1;
    /// `new.target`, or the coroutine.
    pub const NEW_TARGET: u32 = 2;
    /// All arguments, as generic elements.
    pub const ARGUMENTS: u32 = 3;
    /// The first register.
    pub const REGISTERS: u32 = 4;
}

/// When functions are optimized.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tiering {
    /// Never.
    Interpret,
    /// Once they are hot, on another thread if the compiler may use two.
    #[default]
    Auto,
    /// At their first call and again as feedback comes in, for testing.
    Eager,
}

/// A way to test the optimizing tier, which must change no result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stress {
    /// Every this-manyth guard fails.
    Guards(NonZeroU32),
    /// All code is invalidated at every this-manyth call from it into the VM, or back.
    Invalidation(NonZeroU32),
}

/// Builds IR from bytecode and profiles.
pub trait Optimizer {
    /// What all compilations share.
    fn declarations(&self) -> Arc<Declarations>;

    /// How the VM's objects look.
    fn description(&self) -> &Description;

    /// The signature of a function, and that of code which takes over a frame with an accumulator.
    fn signatures(&self) -> [SignatureId; 2];

    /// One compilation. Its [notes](Snapshot::notes) are archived [`Notes`].
    fn snapshot(&self, input: Input) -> Box<dyn Snapshot>;
}

/// Makes an optimizer, whose guards count down if it is told so.
pub type MakeOptimizer = fn(bool) -> Box<dyn Optimizer>;
