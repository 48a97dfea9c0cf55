//! Differential checks that turn any bytes into a test case, and panic if Surmise gets it wrong.
//!
//! The fuzz targets and the seeded tests share them. With `SURMISE_FUZZ_PRINT` set, each case is
//! printed before it runs, which shows one that kills the process.

mod archive;
mod builder;
mod choices;
mod damage;
mod fuzzers;
mod ir;
mod js;
mod managed;
mod pack;
mod text;
mod wasm;

pub use archive::{check_archive, check_module};
pub use builder::check_builder;
pub use fuzzers::{Fuzzer, TextForm};
pub use ir::{
    Operation, check_encoding, check_ir, check_operations, check_passes, check_registers, ir_text,
};
pub use js::check_js;
pub use managed::{check_managed, managed_census};
pub use pack::check_pack;
pub use text::check_text;
pub use wasm::{check_wasm, wasm_text};

use surmise::{Compiler, Options, Target};

/// How far a case got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Checked {
    /// It ran, and agreed with its oracle.
    Compared,
    /// It was only compiled and verified, because the oracle has no answer for it.
    Compiled,
}

/// How much is checked of a case.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// It is compiled in every way and for every target, with the verifiers on.
    Everything,
    /// It is compiled in one way, for one target that runs here and one that does not, with the
    /// verifiers on. Its bytes choose those. This suits a fuzzer, which gets through more cases.
    Sample,
    /// It is compiled in one way for one target that runs here, both chosen by its bytes, and
    /// run. This suits a long run under an emulator: what the compiler does is the same on every
    /// host, so the rest is better checked natively.
    Execution,
}

impl Scope {
    /// The one that `SURMISE_FUZZ_SCOPE` names, or else this one.
    ///
    /// # Panics
    /// If it names none.
    pub fn or_as_set(self) -> Self {
        match std::env::var("SURMISE_FUZZ_SCOPE").as_deref() {
            Ok("execution") => Self::Execution,
            Ok("sample") => Self::Sample,
            Ok("everything") => Self::Everything,
            Err(_) => self,
            Ok(other) => panic!("there is no scope `{other}`"),
        }
    }

    /// All of `options`, or the one that `byte` picks.
    fn narrow<T: Copy>(self, options: &[T], byte: u8) -> Vec<T> {
        match self {
            Self::Everything => options.to_vec(),
            _ => vec![options[usize::from(byte) % options.len()]],
        }
    }

    /// Those for targets that run here come first.
    fn compilers(self, byte: Option<&u8>) -> impl Iterator<Item = Compiler> + use<> {
        let (jobs, verify) = (std::num::NonZeroUsize::MIN, self != Self::Execution);
        let (here, elsewhere): (Vec<_>, Vec<_>) = Target::ALL.iter().partition(|it| it.runs_here());
        let byte = byte.copied().unwrap_or(0);
        let mut targets = self.narrow(&here, byte);
        if self != Self::Execution {
            targets.extend(self.narrow(&elsewhere, byte / 2));
        }
        targets.into_iter().map(move |target| {
            Compiler::new(Options { target, jobs, verify, time_phases: false, standalone: false })
        })
    }
}

fn prints() -> bool {
    std::env::var_os("SURMISE_FUZZ_PRINT").is_some()
}

/// The variable that names a file to which each case is written before it runs.
pub const CASE_FILE: &str = "SURMISE_FUZZ_CASE_FILE";

/// Prints a case if its check panics.
struct Report<F: Fn() -> String>(F);

impl<F: Fn() -> String> Report<F> {
    fn new(text: F) -> Self {
        if prints() {
            eprintln!("{}", text());
        }
        if let Some(path) = std::env::var_os(CASE_FILE) {
            std::fs::write(path, text()).unwrap();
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
