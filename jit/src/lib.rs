//! Loads and runs the code that Surmise compiles. It does not know how that code was optimized.
//!
//! [`Image::link`] makes functions executable and [`enter`] runs one, on a stack of its own.
//! Traps and uncaught exceptions come back from `enter` as an [`Abort`]; they never unwind a Rust
//! frame.
//!
//! A speculative VM instead installs one function at a time in a [`Runtime`], which invalidates and
//! frees it. The VM's [`Host`] takes over when code deoptimizes, and a [`Stack`] shows its collector
//! the compiled frames.

#![allow(unsafe_code, reason = "this crate is where generated code is run")]

mod activation;
mod arch;
mod deopt;
mod entry;
mod exits;
#[cfg(target_arch = "arm")]
mod features;
mod image;
mod link;
mod memory;
mod pool;
mod routines;
mod runtime;
mod signals;
mod snapshot;
mod stack;
mod tools;
mod unwind;
mod walk;

pub use activation::{Abort, Trap, enter};
pub use deopt::{Deoptimization, Host, Pending, ResumedFrame};
pub use entry::Entry;
pub use exits::{Advice, Failure};
#[cfg(target_arch = "arm")]
pub use features::divides_in_thumb_state;
pub use image::Image;
pub use link::LinkError;
pub use runtime::{Assumption, Binder, Binding, Code, EnteredBy, Runtime, Stats};
pub use snapshot::Plan;
pub use stack::{STACK_SIZE, stack_limit};
pub use tools::Tool;
pub use walk::{SourceFrame, Stack};
