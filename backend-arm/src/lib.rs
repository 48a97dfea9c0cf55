//! Surmise's ARM back ends.

mod a64;
mod common;
mod thumb2;

pub use a64::A64;
pub use thumb2::Thumb2;
