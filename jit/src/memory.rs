//! Executable memory. A page is writable or executable, never both.

use std::io;

use memmap2::{Advice, Mmap, MmapMut};

/// Memory for code that is still being written.
pub(crate) struct Writable(MmapMut);

/// Code that can run and can no longer change.
#[derive(Debug)]
pub(crate) struct Executable(Mmap);

impl Writable {
    pub(crate) fn new(len: usize) -> io::Result<Self> {
        let memory = MmapMut::map_anon(len.max(1))?;
        if len >= 64 << 10 {
            // All of it is about to be written, so a fault for each page would be wasted.
            let _ = [Advice::HugePage, Advice::PopulateWrite].map(|advice| memory.advise(advice));
        }
        Ok(Self(memory))
    }

    pub(crate) fn bytes(&mut self) -> &mut [u8] {
        &mut self.0
    }

    /// The only way to an [`Executable`], so no code can run without the flush.
    pub(crate) fn publish(self) -> io::Result<Executable> {
        let code = self.0.make_exec()?;
        crate::arch::flush_instructions(&code);
        #[cfg(test)]
        tests::FLUSHED.set(code.as_ptr() as usize..code.as_ptr() as usize + code.len());
        Ok(Executable(code))
    }
}

impl Executable {
    pub(crate) fn bytes(&self) -> &[u8] {
        &self.0
    }

    pub(crate) fn addresses(&self) -> std::ops::Range<usize> {
        let start = self.0.as_ptr() as usize;
        start..start + self.0.len()
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;
    use std::ops::Range;

    use super::*;

    thread_local!(pub(super) static FLUSHED: Cell<Range<usize>> = const { Cell::new(0..0) });

    /// An emulator runs stale code correctly, so only this shows a missing flush.
    #[test]
    fn published_code_is_flushed() {
        let code = Writable::new(10_000).unwrap().publish().unwrap();
        assert_eq!(FLUSHED.take(), code.addresses());
    }
}
