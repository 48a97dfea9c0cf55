//! What is particular to ARMv7.

mod reach;
mod selection;
