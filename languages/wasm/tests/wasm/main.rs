//! Tests of the engine, through its public API.

mod cache;
mod exceptions;
mod harness;
mod host;
mod memory;
mod modules;
mod scripts;
mod wasi;
