//! Tests of the whole compiler, in one binary so that they link once.

#![allow(unsafe_code, reason = "these tests run generated code")]

mod arithmetic;
mod c_convention;
mod cache;
mod determinism;
mod emission;
mod files;
mod filetest;
mod harness;
mod bytecode;
mod deoptimization;
mod descriptions;
mod lifetime;
mod managed;
mod threads;
mod linking;
mod runtime;
mod signals;
mod tables;
