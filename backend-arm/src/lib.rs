//! Surmise's ARM back ends.

mod a64;

pub use a64::A64;
