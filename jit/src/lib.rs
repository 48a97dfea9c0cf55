//! Loads and runs the code that Surmise compiles. It does not know how that code was optimized.
//!
//! [`Image::link`] makes functions executable and [`enter`] runs one, on a stack of its own.
//! Traps, failed guards and uncaught exceptions come back from `enter` as an [`Abort`]; they never
//! unwind a Rust frame.

#![allow(unsafe_code, reason = "this crate is where generated code is run")]

mod activation;
mod arch;
mod entry;
#[cfg(target_arch = "arm")]
mod features;
mod image;
mod link;
mod memory;
mod routines;
mod signals;
mod snapshot;
mod stack;
mod unwind;

pub use activation::{Abort, Trap, enter};
pub use entry::Entry;
#[cfg(target_arch = "arm")]
pub use features::divides_in_thumb_state;
pub use image::Image;
pub use link::LinkError;
pub use snapshot::Plan;
pub use stack::STACK_SIZE;
