//! Tests of the engine, through its public API.

mod exceptions;
mod harness;
mod host;
mod memory;
mod modules;
mod scripts;
mod wasi;
