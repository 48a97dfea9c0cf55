//! What each system call does: one method of [`Call`] each, under the specification's name.

mod clock;
mod directory;
mod fd;
mod io;
mod path;
mod poll;
mod process;
mod socket;

use crate::Wasi;
use crate::memory::Memory;

/// The state that one system call works on.
pub(crate) struct Call<'a> {
    pub(crate) wasi: &'a mut Wasi,
    pub(crate) memory: Memory<'a>,
}
