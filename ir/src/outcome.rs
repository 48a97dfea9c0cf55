//! How a run ends. The interpreter and compiled code report it alike.

use crate::{Checkpoint, TrapCode};

/// How a run of a function ended. Values are bits, as [`Type::wrap`](crate::Type::wrap) gives them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// It returned these results.
    Returned(Vec<u64>),
    /// It stopped with a trap.
    Trapped(TrapCode),
    /// It threw this value, and nothing caught it.
    Threw(u64),
    /// A guard failed. These are the frames of its state, outermost first.
    Deoptimized(Vec<Frame>),
}

/// One frame of the VM, rebuilt from a frame state.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Frame {
    /// Where the VM goes on.
    pub checkpoint: Checkpoint,
    /// The inlining id of the state; zero for the function itself.
    pub inlining: u16,
    /// Locals, operands and contexts; `None` for a dead slot.
    pub values: Vec<Option<u64>>,
}
