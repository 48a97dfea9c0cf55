//! The defence against compiling and deoptimizing without end.

use rustc_hash::FxHashMap;
use surmise_ir::Reason;

/// After this many of a function's versions have failed, the next makes no guess that could.
const SPECULATIVE_VERSIONS: u32 = 8;
/// After this many, there is no next, even if the VM has ignored the advice before.
const VERSIONS: u32 = 10;

/// How a function should be compiled next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Advice {
    /// With guesses, except at its [failures](crate::Runtime::failures).
    Speculate,
    /// With diamonds and generic operations only.
    Generalize,
    /// Not at all.
    Interpret,
}

/// A place where a guess has failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Failure {
    /// The offset of the checkpoint that the code deoptimized to.
    pub offset: u32,
    /// Why it did.
    pub reason: Reason,
    /// How often.
    pub count: u32,
}

#[derive(Debug, Default)]
pub(crate) struct History {
    pub(crate) failures: Vec<Failure>,
    pub(crate) failed_versions: u32,
}

impl History {
    pub(crate) fn count(&mut self, offset: u32, reason: Reason) {
        match self.failures.binary_search_by_key(&(offset, reason), |it| (it.offset, it.reason)) {
            Ok(index) => self.failures[index].count = self.failures[index].count.saturating_add(1),
            Err(index) => self.failures.insert(index, Failure { offset, reason, count: 1 }),
        }
    }

    pub(crate) fn advice(&self) -> Advice {
        match self.failed_versions {
            ..SPECULATIVE_VERSIONS => Advice::Speculate,
            SPECULATIVE_VERSIONS..VERSIONS => Advice::Generalize,
            VERSIONS.. => Advice::Interpret,
        }
    }
}

/// The history of each function that has one, by the address that stands for it.
pub(crate) type Histories = FxHashMap<usize, History>;
