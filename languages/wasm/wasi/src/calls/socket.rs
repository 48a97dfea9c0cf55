//! Socket calls. A guest is given no socket, and preview 1 has no way to make one.

use super::Call;
use crate::descriptor::Fd;
use crate::errno::{Errno, Result};
use crate::memory::IoVectors;

impl Call<'_> {
    pub(crate) fn sock_accept(&mut self, fd: Fd, _flags: u32, _accepted: u32) -> Result {
        self.not_a_socket(fd)
    }

    pub(crate) fn sock_recv(
        &mut self,
        fd: Fd,
        _: IoVectors,
        _flags: u32,
        _size: u32,
        _out_flags: u32,
    ) -> Result {
        self.not_a_socket(fd)
    }

    pub(crate) fn sock_send(&mut self, fd: Fd, _: IoVectors, _flags: u32, _size: u32) -> Result {
        self.not_a_socket(fd)
    }

    pub(crate) fn sock_shutdown(&mut self, fd: Fd, _how: u32) -> Result {
        self.not_a_socket(fd)
    }

    fn not_a_socket(&self, fd: Fd) -> Result {
        self.wasi.descriptors.any(fd).and(Err(Errno::NOTSOCK))
    }
}
