//! Tests through the public API, each in a temporary directory.

#[macro_use]
mod guest;

mod confinement;
mod directories;
mod files;
mod poll;
mod process;
