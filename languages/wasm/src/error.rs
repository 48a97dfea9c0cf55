//! Everything that can go wrong between a module's bytes and its results.

use crate::{Exception, Trap};

/// Why a module could not be read, linked or run to its end.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The text form has a mistake. The message gives its line and column.
    #[error("{0}")]
    Text(String),
    /// The module is malformed or invalid.
    #[error("invalid module: {message} (at offset {offset:#x})")]
    Invalid {
        /// What is wrong.
        message: String,
        /// The byte at which that shows.
        offset: u64,
    },
    /// The module needs a feature that the engine does not have.
    #[error("the module needs {feature}, which is not supported (at offset {offset:#x})")]
    Unsupported {
        /// The feature's name.
        feature: &'static str,
        /// The first byte that needs it.
        offset: u64,
    },
    /// Something is larger than the engine allows.
    #[error("too many {what}: the limit is {limit}")]
    Limit {
        /// What was counted.
        what: &'static str,
        /// The most that are allowed.
        limit: usize,
    },
    /// Surmise could not compile or link the code.
    #[error(transparent)]
    Compile(Box<surmise::Error>),
    /// Nothing was provided for an import.
    #[error("unknown import {module:?} {name:?}")]
    UnknownImport {
        /// The module that it is imported from.
        module: String,
        /// Its name there.
        name: String,
    },
    /// What was provided for an import has another type.
    #[error("incompatible import type for {module:?} {name:?}")]
    IncompatibleImport {
        /// The module that it is imported from.
        module: String,
        /// Its name there.
        name: String,
    },
    /// The instance has no export of this name and of the kind that was asked for.
    #[error("the module has no export {0:?} of the right kind")]
    UnknownExport(String),
    /// The embedder passed something that does not fit, such as a handle from another store.
    #[error("{0}")]
    Misuse(&'static str),
    /// The system refused memory, or something else that running code needs.
    #[error("out of resources: {0}")]
    System(std::io::Error),
    /// The code trapped.
    #[error("trap: {0}")]
    Trap(Trap),
    /// Nothing caught this exception. A host function throws it by returning this error.
    #[error("uncaught exception")]
    Exception(Exception),
    /// The program called `proc_exit` with this status.
    #[error("the program exited with status {0}")]
    Exit(u32),
    /// A host function failed for a reason of its own.
    #[error(transparent)]
    Host(Box<dyn std::error::Error + Send + Sync>),
}

// A message holds its cause. `#[from]` would make that its source too, and reports would repeat it.
impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::System(error)
    }
}

impl From<Trap> for Error {
    fn from(trap: Trap) -> Self {
        Self::Trap(trap)
    }
}

impl From<surmise::Error> for Error {
    fn from(error: surmise::Error) -> Self {
        Self::Compile(error.into())
    }
}

impl From<surmise::ir::Error> for Error {
    fn from(error: surmise::ir::Error) -> Self {
        surmise::Error::from(error).into()
    }
}

impl From<wasmparser::Error> for Error {
    fn from(error: wasmparser::Error) -> Self {
        let offset = error.offset();
        match crate::features::missing(&error) {
            Some(feature) => Self::Unsupported { feature, offset },
            None => Self::Invalid { message: error.message().to_owned(), offset },
        }
    }
}
