//! What the evaluator has met, from which the compiler guesses.

use std::collections::BTreeMap;

use super::bytecode::Bytecode;

/// What one instruction has met.
#[derive(Clone, Debug, Default)]
pub(super) struct Site {
    pub(super) is_visited: bool,
    /// Whether its condition has been false, and whether true.
    pub(super) outcomes: [bool; 2],
    /// How often a call has met each class, and each method.
    pub(super) classes: BTreeMap<usize, u32>,
    pub(super) methods: BTreeMap<usize, u32>,
}

/// The sites of each method.
pub(super) type Profile = Vec<Vec<Site>>;

pub(super) fn empty(bytecode: &Bytecode) -> Profile {
    bytecode.methods.iter().map(|method| vec![Site::default(); method.code.len()]).collect()
}
