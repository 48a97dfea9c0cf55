//! Why a store cannot be used.

use std::io;
use std::path::{Path, PathBuf};

/// Why a store cannot be opened or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Whoever can write to the folder could put code there for this user to run.
    #[error("the cache folder {0} belongs to another user, or others can write to it")]
    NotPrivate(PathBuf),
    /// There is no default folder.
    #[error("this user has no cache folder")]
    NoHome,
    /// This build could not be told from another.
    #[error("the program has no build ID to key a cache by: link it with `--build-id`")]
    NoBuildId,
    /// The system refused.
    #[error("cannot use {path} for the cache: {error}")]
    Io {
        /// The folder or file.
        path: PathBuf,
        /// The cause.
        error: io::Error,
    },
}

impl Error {
    pub(crate) fn at(path: &Path) -> impl FnOnce(io::Error) -> Self {
        |error| Self::Io { path: path.to_owned(), error }
    }
}
