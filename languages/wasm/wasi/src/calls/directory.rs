//! Finding the preopened directories, and listing a directory.

use cap_std::fs::Dir;

use super::Call;
use crate::Wasi;
use crate::abi::{Rights, filetype, record};
use crate::descriptor::Fd;
use crate::errno::{Errno, Result};
use crate::memory::{Bytes, Out};

impl Call<'_> {
    pub(crate) fn fd_prestat_get(&mut self, fd: Fd, out: Out<8>) -> Result {
        const DIRECTORY: u8 = 0;
        let length = preopen_name(self.wasi, fd)?.len() as u32;
        self.memory.put(out, record! { 8; 0 => DIRECTORY, 4 => length })
    }

    pub(crate) fn fd_prestat_dir_name(&mut self, fd: Fd, buffer: Bytes) -> Result {
        let name = preopen_name(self.wasi, fd)?;
        if self.memory.fill(buffer, name.bytes()) < name.len() {
            return Err(Errno::NAMETOOLONG);
        }
        Ok(())
    }

    /// A cookie is a position in the listing taken at cookie zero, so it stays good while the
    /// guest removes entries. The last entry is cut off: a full buffer means that there is more.
    pub(crate) fn fd_readdir(&mut self, fd: Fd, buffer: Bytes, cookie: u64, out: Out<4>) -> Result {
        let descriptors = &mut self.wasi.descriptors;
        let dir = descriptors.dir(fd, Rights::FD_READDIR)?;
        if cookie == 0 || descriptors.any(fd)?.listing.is_empty() {
            descriptors.any_mut(fd)?.listing = list(dir)?;
        }
        let position = usize::try_from(cookie).unwrap_or(usize::MAX);
        let entries = descriptors.any(fd)?.listing.iter().skip(position);
        let size = self.memory.fill(buffer, entries.flatten().copied());
        self.memory.put_size(out, size)
    }
}

/// Guests count up from descriptor 3 until this fails with `BADF`.
fn preopen_name(wasi: &Wasi, fd: Fd) -> Result<&str> {
    wasi.descriptors.any(fd)?.preopen.as_deref().ok_or(Errno::BADF)
}

/// Each entry of `dir`, with `.` and `..`, as a `dirent` record followed by its name.
fn list(dir: &Dir) -> Result<Vec<Vec<u8>>> {
    let entries = rustix::fs::Dir::read_from(dir)?.zip(1u64..).map(|(entry, next_cookie)| {
        let entry = entry?;
        let name = entry.file_name().to_bytes();
        let dirent = record! { 24;
            0 => next_cookie,
            8 => entry.ino(),
            16 => name.len() as u32,
            20 => filetype(entry.file_type()),
        };
        Ok([&dirent, name].concat())
    });
    entries.collect()
}
