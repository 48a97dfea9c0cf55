//! What A64 and Thumb-2 have in common: the flags, the shifter, and the patterns that use them.

mod flags;
mod operands;

pub(crate) use flags::Cc;
pub(crate) use operands::{Shift, Shifted, low_ones, negated, tested_bits};
