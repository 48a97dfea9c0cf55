//! Tests of the whole compiler, in one binary so that they link once.

#![allow(unsafe_code, reason = "these tests run generated code")]

mod arithmetic;
mod budgets;
mod bytecode;
mod c_convention;
mod cache;
mod deoptimization;
mod descriptions;
mod determinism;
mod emission;
mod files;
mod filetest;
mod harness;
mod lifetime;
mod linking;
mod managed;
mod runtime;
mod signals;
mod tables;
mod threads;
mod tiers;
