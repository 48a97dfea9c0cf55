//! WASI preview 1, confined to preopened directories.
//!
//! This crate knows no engine. An engine looks each import of [`MODULE`] up with
//! [`Syscall::named`], and passes the guest's memory and arguments to [`Syscall::call`].
//!
//! ```
//! use surmise_wasi::{Syscall, Wasi};
//!
//! let mut wasi = Wasi::new(vec!["echo".into(), "hi".into()]);
//! let mut memory = [0; 8];
//! let sizes = Syscall::named("args_sizes_get").unwrap();
//! assert_eq!(sizes.call(&mut wasi, &mut memory, &[0, 4]), Ok(0));
//! assert_eq!(memory, [2, 0, 0, 0, 8, 0, 0, 0]);
//! ```
//!
//! A path that leaves its directory, by `..`, a root or a symbolic link, fails with `PERM`. A
//! pointer outside the memory fails with `FAULT`. The guest has no sockets and no signals.

#![forbid(unsafe_code)]

mod abi;
mod calls;
mod descriptor;
mod errno;
mod memory;
mod syscall;

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustix::fs::{Mode, OFlags};

use crate::abi::Rights;
use crate::descriptor::{Descriptor, Descriptors};
pub use crate::syscall::{Exit, Param, Syscall};

/// The module name that the calls are imported from.
pub const MODULE: &str = "wasi_snapshot_preview1";

/// Everything that one guest can see of its host.
pub struct Wasi {
    args: Vec<OsString>,
    /// Entries of the form `NAME=value`.
    environment: Vec<OsString>,
    descriptors: Descriptors,
}

impl Wasi {
    /// A guest with this process's standard streams, an empty environment and no directory.
    ///
    /// `args` starts with the program's name.
    pub fn new(args: Vec<OsString>) -> Wasi {
        let descriptors = Descriptors(vec![None, None, None]);
        let mut wasi = Wasi { args, environment: Vec::new(), descriptors };
        // The guest gets duplicates, so that it cannot close the host's own.
        let mut inherit = |stream: BorrowedFd<'_>, set: fn(&mut Wasi, File)| {
            if let Ok(duplicate) = stream.try_clone_to_owned() {
                set(&mut wasi, duplicate.into());
            }
        };
        inherit(io::stdin().as_fd(), Wasi::set_stdin);
        inherit(io::stdout().as_fd(), Wasi::set_stdout);
        inherit(io::stderr().as_fd(), Wasi::set_stderr);
        wasi
    }

    /// Sets an environment variable, replacing any earlier value.
    pub fn env(&mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) {
        let mut entry = name.as_ref().to_owned();
        entry.push("=");
        self.environment.retain(|old| !old.as_bytes().starts_with(entry.as_bytes()));
        entry.push(value);
        self.environment.push(entry);
    }

    /// Lets the guest read and write everything below `host`, which it knows as `guest`.
    pub fn preopen(&mut self, host: &Path, guest: &str) -> io::Result<()> {
        let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC;
        let dir = rustix::fs::open(host, flags, Mode::empty())?;
        let mut descriptor = Descriptor::directory(dir.into(), Rights::all());
        descriptor.preopen = Some(guest.to_owned());
        self.descriptors.0.push(Some(descriptor));
        Ok(())
    }

    /// Replaces the guest's standard input.
    pub fn set_stdin(&mut self, file: File) {
        self.descriptors.0[0] = Some(Descriptor::stream(file, !Rights::WRITING));
    }

    /// Replaces the guest's standard output.
    pub fn set_stdout(&mut self, file: File) {
        self.descriptors.0[1] = Some(Descriptor::stream(file, !Rights::FD_READ));
    }

    /// Replaces the guest's standard error.
    pub fn set_stderr(&mut self, file: File) {
        self.descriptors.0[2] = Some(Descriptor::stream(file, !Rights::FD_READ));
    }
}
