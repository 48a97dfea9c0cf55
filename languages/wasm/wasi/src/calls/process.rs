//! Arguments, the environment, randomness and scheduling.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;

use super::Call;
use crate::errno::{Errno, Result};
use crate::memory::{Bytes, Memory, Out};

impl Call<'_> {
    pub(crate) fn args_get(&mut self, pointers: u32, buffer: u32) -> Result {
        put_strings(&mut self.memory, &self.wasi.args, pointers, buffer)
    }

    pub(crate) fn args_sizes_get(&mut self, count: Out<4>, size: Out<4>) -> Result {
        put_sizes(&mut self.memory, &self.wasi.args, count, size)
    }

    pub(crate) fn environ_get(&mut self, pointers: u32, buffer: u32) -> Result {
        put_strings(&mut self.memory, &self.wasi.environment, pointers, buffer)
    }

    pub(crate) fn environ_sizes_get(&mut self, count: Out<4>, size: Out<4>) -> Result {
        put_sizes(&mut self.memory, &self.wasi.environment, count, size)
    }

    pub(crate) fn random_get(&mut self, buffer: Bytes) -> Result {
        getrandom::fill(self.memory.bytes_mut(buffer)).or(Err(Errno::IO))
    }

    pub(crate) fn sched_yield(&mut self) -> Result {
        std::thread::yield_now();
        Ok(())
    }

    /// A guest has no signal handlers, and may not signal its host.
    pub(crate) fn proc_raise(&mut self, _signal: u32) -> Result {
        Err(Errno::NOTSUP)
    }
}

fn put_sizes(memory: &mut Memory<'_>, strings: &[OsString], count: Out<4>, size: Out<4>) -> Result {
    memory.put_size(count, strings.len())?;
    memory.put_size(size, strings.iter().map(|string| string.len() + 1).sum())
}

/// Writes NUL-terminated `strings` end to end at `buffer`, and their addresses at `pointers`.
fn put_strings(
    memory: &mut Memory<'_>,
    strings: &[OsString],
    pointers: u32,
    buffer: u32,
) -> Result {
    let narrow = |value: u64| u32::try_from(value).or(Err(Errno::FAULT));
    let mut next = u64::from(buffer);
    for (pointer, string) in (u64::from(pointers)..).step_by(4).zip(strings) {
        let (start, size) = (narrow(next)?, string.len() as u64 + 1);
        memory.fill(
            memory.array(start, narrow(size)?)?,
            string.as_bytes().iter().copied().chain([0]),
        );
        memory.put(memory.out(narrow(pointer)?)?, start.to_le_bytes())?;
        next += size;
    }
    Ok(())
}
