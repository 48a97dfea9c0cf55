//! Reading, writing and seeking. Each is one call to the host, with no buffer in between.

use rustix::fs::{SeekFrom, seek, tell};
use rustix::io::{preadv, pwritev, readv, retry_on_intr, writev};

use super::Call;
use crate::abi::Rights;
use crate::descriptor::Fd;
use crate::errno::{Errno, Result};
use crate::memory::{IoVectors, Out};

impl Call<'_> {
    pub(crate) fn fd_read(&mut self, fd: Fd, vectors: IoVectors, out: Out<4>) -> Result {
        let file = self.wasi.descriptors.get(fd, Rights::FD_READ)?;
        let mut buffers = self.memory.destinations(vectors)?;
        let size = retry_on_intr(|| readv(file, &mut buffers))?;
        self.memory.put_size(out, size)
    }

    pub(crate) fn fd_pread(
        &mut self,
        fd: Fd,
        vectors: IoVectors,
        offset: u64,
        out: Out<4>,
    ) -> Result {
        let file = self.wasi.descriptors.get(fd, Rights::FD_READ | Rights::FD_SEEK)?;
        let mut buffers = self.memory.destinations(vectors)?;
        let size = retry_on_intr(|| preadv(file, &mut buffers, offset))?;
        self.memory.put_size(out, size)
    }

    pub(crate) fn fd_write(&mut self, fd: Fd, vectors: IoVectors, out: Out<4>) -> Result {
        let file = self.wasi.descriptors.get(fd, Rights::FD_WRITE)?;
        let buffers = self.memory.sources(vectors)?;
        let size = retry_on_intr(|| writev(file, &buffers))?;
        self.memory.put_size(out, size)
    }

    pub(crate) fn fd_pwrite(
        &mut self,
        fd: Fd,
        vectors: IoVectors,
        offset: u64,
        out: Out<4>,
    ) -> Result {
        let file = self.wasi.descriptors.get(fd, Rights::FD_WRITE | Rights::FD_SEEK)?;
        let buffers = self.memory.sources(vectors)?;
        let size = retry_on_intr(|| pwritev(file, &buffers, offset))?;
        self.memory.put_size(out, size)
    }

    pub(crate) fn fd_seek(&mut self, fd: Fd, offset: u64, whence: u32, out: Out<8>) -> Result {
        let position = match whence {
            0 => SeekFrom::Start(offset),
            1 if offset == 0 => return self.fd_tell(fd, out),
            1 => SeekFrom::Current(offset.cast_signed()),
            2 => SeekFrom::End(offset.cast_signed()),
            _ => return Err(Errno::INVAL),
        };
        let file = self.wasi.descriptors.get(fd, Rights::FD_SEEK)?;
        self.memory.put(out, seek(file, position)?.to_le_bytes())
    }

    pub(crate) fn fd_tell(&mut self, fd: Fd, out: Out<8>) -> Result {
        // The right to seek implies the right to tell.
        let descriptors = &self.wasi.descriptors;
        let file = descriptors.get(fd, Rights::FD_TELL).or(descriptors.get(fd, Rights::FD_SEEK))?;
        self.memory.put(out, tell(file)?.to_le_bytes())
    }
}
