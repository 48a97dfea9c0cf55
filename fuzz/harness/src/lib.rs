//! Differential checks that turn any bytes into a test case, and panic if Surmise gets it wrong.
//!
//! The fuzz targets and the seeded tests share them. With `SURMISE_FUZZ_PRINT` set, each case is
//! printed before it runs, which shows one that kills the process.

mod ir;
mod wasm;

pub use ir::check_ir;
pub use wasm::check_wasm;

use surmise::{Compiler, Options, Target};

/// How far a case got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Checked {
    /// It ran, and agreed with its oracle.
    Compared,
    /// It was only compiled and verified, because the oracle has no answer for it.
    Compiled,
}

fn verifying_compiler(target: Target) -> Compiler {
    let jobs = std::num::NonZeroUsize::MIN;
    Compiler::new(Options { target, jobs, verify: true, ..Options::default() })
}

/// Prints a case if its check panics.
struct Report<F: Fn() -> String>(F);

impl<F: Fn() -> String> Report<F> {
    fn new(text: F) -> Self {
        if std::env::var_os("SURMISE_FUZZ_PRINT").is_some() {
            eprintln!("{}", text());
        }
        Self(text)
    }
}

impl<F: Fn() -> String> Drop for Report<F> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.0());
        }
    }
}
