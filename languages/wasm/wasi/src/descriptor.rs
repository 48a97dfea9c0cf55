//! The guest's open files and directories.

use std::fs::File;
use std::io::{self, IsTerminal};
use std::os::fd::{AsFd, BorrowedFd};

use cap_std::fs::{Dir, Metadata};

use crate::abi::Rights;
use crate::errno::{Errno, Result};

/// The guest's number for a descriptor.
pub(crate) type Fd = u32;

pub(crate) enum Handle {
    File(File),
    Directory(Dir),
}

pub(crate) struct Descriptor {
    pub(crate) handle: Handle,
    pub(crate) rights: Rights,
    /// The most that a descriptor opened through this one may have.
    pub(crate) inheritable: Rights,
    /// The guest's name for a preopened directory.
    pub(crate) preopen: Option<String>,
    /// The directory's entries when the guest last read it from the start, as `dirent` records.
    pub(crate) listing: Vec<Vec<u8>>,
}

impl Descriptor {
    /// A file with those of `rights` that apply to it.
    pub(crate) fn file(file: File, rights: Rights) -> Self {
        // `isatty` in wasi-libc looks for a character device that cannot seek.
        let unusable = if file.is_terminal() { Rights::SEEKING } else { Rights::empty() };
        Self::new(Handle::File(file), (rights & Rights::FILE) - unusable, Rights::empty())
    }

    /// A standard stream. The host shares its flags, so the guest may not change them.
    pub(crate) fn stream(file: File, rights: Rights) -> Self {
        Self::file(file, rights - Rights::FD_FDSTAT_SET_FLAGS)
    }

    /// A directory with those of `rights` that apply to it, which passes on all of them.
    pub(crate) fn directory(file: File, rights: Rights) -> Self {
        Self::new(Handle::Directory(Dir::from_std_file(file)), rights & Rights::DIRECTORY, rights)
    }

    fn new(handle: Handle, rights: Rights, inheritable: Rights) -> Self {
        Self { handle, rights, inheritable, preopen: None, listing: Vec::new() }
    }

    pub(crate) fn metadata(&self) -> io::Result<Metadata> {
        match &self.handle {
            Handle::File(file) => Metadata::from_file(file),
            Handle::Directory(dir) => dir.dir_metadata(),
        }
    }

    fn require(&self, rights: Rights) -> Result {
        let missing = rights - self.rights;
        if missing.intersects(Rights::FD_READ | Rights::FD_WRITE) {
            // As in POSIX, for a file that is not open in that direction.
            Err(Errno::BADF)
        } else if missing.is_empty() {
            Ok(())
        } else {
            Err(Errno::NOTCAPABLE)
        }
    }
}

impl AsFd for Descriptor {
    fn as_fd(&self) -> BorrowedFd<'_> {
        match &self.handle {
            Handle::File(file) => file.as_fd(),
            Handle::Directory(dir) => dir.as_fd(),
        }
    }
}

/// Descriptors by number. The host's limit on open files bounds its length.
pub(crate) struct Descriptors(pub(crate) Vec<Option<Descriptor>>);

impl Descriptors {
    /// The descriptor `fd`, whatever its rights.
    pub(crate) fn any(&self, fd: Fd) -> Result<&Descriptor> {
        self.0.get(fd as usize).and_then(Option::as_ref).ok_or(Errno::BADF)
    }

    pub(crate) fn any_mut(&mut self, fd: Fd) -> Result<&mut Descriptor> {
        self.0.get_mut(fd as usize).and_then(Option::as_mut).ok_or(Errno::BADF)
    }

    /// The descriptor `fd`, which must have `rights`.
    pub(crate) fn get(&self, fd: Fd, rights: Rights) -> Result<&Descriptor> {
        let descriptor = self.any(fd)?;
        descriptor.require(rights).and(Ok(descriptor))
    }

    /// The directory `fd`, which must have `rights`.
    pub(crate) fn dir(&self, fd: Fd, rights: Rights) -> Result<&Dir> {
        let descriptor = self.any(fd)?;
        match &descriptor.handle {
            Handle::Directory(dir) => descriptor.require(rights).and(Ok(dir)),
            Handle::File(_) => Err(Errno::NOTDIR),
        }
    }

    /// Gives `descriptor` the lowest free number.
    pub(crate) fn insert(&mut self, descriptor: Descriptor) -> Fd {
        let free = self.0.iter().position(Option::is_none).unwrap_or_else(|| {
            self.0.push(None);
            self.0.len() - 1
        });
        self.0[free] = Some(descriptor);
        free as Fd
    }

    pub(crate) fn remove(&mut self, fd: Fd) -> Result<Descriptor> {
        self.0.get_mut(fd as usize).and_then(Option::take).ok_or(Errno::BADF)
    }
}
