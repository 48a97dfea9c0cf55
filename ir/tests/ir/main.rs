//! Tests of the public API, in one binary.

mod archive;
mod builder;
mod compiled;
mod effects;
mod harness;
mod interpreter;
mod misuse;
mod programs;
mod reference;
mod structured;
mod text;
mod verifier;
