//! Tells profilers and debuggers about code.

#[cfg(feature = "gdb")]
mod gdb;
mod perf;
#[cfg(feature = "gdb")]
mod unwind_table;

use std::io;
use std::path::Path;

use surmise_ir::Declarations;

use crate::image::{Loaded, Placed};

/// The `e_machine` of this process.
const ELF_MACHINE: u16 = cfg_select! {
    target_arch = "x86_64" => 62,
    target_arch = "aarch64" => 183,
    target_arch = "arm" => 40,
};

/// Something outside the process that can be told about its code.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Tool<'a> {
    /// `perf report` reads the functions' names from `/tmp/perf-PID.map`.
    PerfMap,
    /// `perf inject --jit` reads their names and code from `jit-PID.dump` in this folder. It can
    /// tell apart functions that have had the same address.
    Jitdump(&'a Path),
    /// gdb gets their names and frames through its JIT interface.
    #[cfg(feature = "gdb")]
    Gdb,
}

impl Tool<'_> {
    /// Tells the tool about all code that this process makes ready from now on.
    ///
    /// # Errors
    /// If its file cannot be made.
    pub fn enable(self) -> io::Result<()> {
        match self {
            Self::PerfMap => perf::open_map()?,
            Self::Jitdump(folder) => perf::open_dump(folder)?,
            #[cfg(feature = "gdb")]
            Self::Gdb => gdb::enable(),
        }
        Ok(())
    }
}

/// Keeps the tools informed of some code, until it is dropped.
#[derive(Debug)]
pub(crate) struct Announcement {
    #[cfg(feature = "gdb")]
    _registration: Option<gdb::Registration>,
}

impl Announcement {
    pub(crate) fn new(code: &Loaded, declarations: &Declarations) -> Self {
        perf::announce(code, declarations);
        Self {
            #[cfg(feature = "gdb")]
            _registration: gdb::register(code, declarations),
        }
    }
}

/// A name that can end neither a line nor a C string.
fn name(function: &Placed, declarations: &Declarations) -> String {
    declarations.symbol_name(function.symbol).replace(char::is_control, "\u{fffd}")
}
