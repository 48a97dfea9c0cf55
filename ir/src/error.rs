//! What can be wrong with a declaration or a function under construction.

use crate::{Op, Type};

/// A mistake in the use of the builder or the declarations.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Something is named that the declarations do not hold.
    #[error("undeclared {0}")]
    Undeclared(String),
    /// A signature cannot be compiled.
    #[error("bad signature: {0}")]
    Signature(&'static str),
    /// A stated limit is passed.
    #[error("too many {what}: the limit is {limit}")]
    Limit {
        /// What was counted.
        what: &'static str,
        /// The most that is allowed.
        limit: usize,
    },
    /// A node does not fit its opcode's signature.
    #[error("`{op}` {problem}")]
    Type {
        /// The node's opcode.
        op: Op,
        /// What does not fit.
        problem: String,
    },
    /// A value comes from another function, or from this one before it was compacted.
    #[error("a value belongs to another function")]
    ForeignValue,
    /// A label comes from another function, or takes no more jumps.
    #[error("a label is already bound, or belongs to another function")]
    StaleLabel,
    /// Paths that meet hold different types in a slot that is read afterwards.
    #[error("a slot is {0} on one path and {1} on another")]
    SlotTypes(Type, Type),
    /// The environment or the control flow is used against its rules.
    #[error("{0}")]
    Misuse(&'static str),
    /// A part of the VM's description is missing, or has made a mistake.
    #[error("in the VM's description of `{part}`: {problem}")]
    Description {
        /// The field of the description, or the name of the VM's operation.
        part: String,
        /// What is wrong with it.
        problem: String,
    },
    /// Where the builder was when it met an error.
    #[error("at position {position}: {error}")]
    At {
        /// The source position last given to the builder.
        position: u32,
        /// The error.
        error: Box<Error>,
    },
}
