//! Executable memory. A page is writable or executable, never both.

use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::{io, slice};

use memmap2::{Advice, MmapMut, MmapRaw};

use crate::pool::Pages;
use crate::stack::check;

#[derive(Debug)]
enum Memory {
    Mapped(MmapRaw),
    Pooled(Pages),
}

impl Memory {
    fn addresses(&self) -> Range<usize> {
        match self {
            Self::Mapped(map) => map.as_ptr() as usize..map.as_ptr() as usize + map.len(),
            Self::Pooled(pages) => pages.code(),
        }
    }

    fn cells(&self) -> &[AtomicUsize] {
        if let Self::Pooled(pages) = self { pages.cells() } else { &[] }
    }

    fn protect(&self, access: libc::c_int) -> io::Result<()> {
        let pages = self.addresses();
        // SAFETY: these whole pages are ours alone, and no code in them runs yet.
        check(unsafe {
            libc::mprotect(pages.start as *mut _, pages.len(), libc::PROT_READ | access)
        })
    }
}

/// Memory for code that is still being written, and how many bytes of it are needed.
pub(crate) struct Writable(Memory, usize);

/// Code that can run and can no longer change.
#[derive(Debug)]
pub(crate) struct Executable(Memory);

impl Writable {
    pub(crate) fn new(len: usize) -> io::Result<Self> {
        let memory = MmapMut::map_anon(len.max(1))?;
        if len >= 64 << 10 {
            // All of it is about to be written, so a fault for each page would be wasted.
            let _ = [Advice::HugePage, Advice::PopulateWrite].map(|advice| memory.advise(advice));
        }
        Ok(Self(Memory::Mapped(memory.into()), len.max(1)))
    }

    /// Memory for one function, with `cells` words within its reach that stay writable.
    pub(crate) fn pooled(len: usize, cells: usize) -> io::Result<Self> {
        let pages = Pages::take(len, cells)?;
        let (is_writable, memory) = (pages.is_fresh, Memory::Pooled(pages));
        if !is_writable {
            memory.protect(libc::PROT_WRITE)?;
        }
        Ok(Self(memory, len))
    }

    pub(crate) fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: the pages are writable and ours alone.
        unsafe { slice::from_raw_parts_mut(self.0.addresses().start as *mut u8, self.1) }
    }

    pub(crate) fn cells(&self) -> &[AtomicUsize] {
        self.0.cells()
    }

    /// The only way to an [`Executable`], so no code can run without the flush.
    pub(crate) fn publish(self) -> io::Result<Executable> {
        self.0.protect(libc::PROT_EXEC)?;
        let code = Executable(self.0);
        let written = &code.bytes()[..self.1];
        crate::arch::flush_instructions(written);
        // Pooled code belongs to a runtime, and so to this thread.
        if let Memory::Mapped(_) = code.0 {
            crate::arch::synchronize_cores();
            #[cfg(test)]
            tests::IS_SYNCHRONIZED.set(true);
        }
        #[cfg(test)]
        tests::FLUSHED.set(written.as_ptr() as usize..written.as_ptr() as usize + written.len());
        Ok(code)
    }
}

impl Executable {
    pub(crate) fn bytes(&self) -> &[u8] {
        let pages = self.addresses();
        // SAFETY: the pages are readable, and do not change while they are ours.
        unsafe { slice::from_raw_parts(pages.start as *const u8, pages.len()) }
    }

    pub(crate) fn addresses(&self) -> Range<usize> {
        self.0.addresses()
    }

    pub(crate) fn cells(&self) -> &[AtomicUsize] {
        self.0.cells()
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;
    use std::ops::Range;

    use super::*;

    thread_local!(pub(super) static FLUSHED: Cell<Range<usize>> = const { Cell::new(0..0) });
    thread_local!(pub(super) static IS_SYNCHRONIZED: Cell<bool> = const { Cell::new(false) });

    #[test]
    fn code_that_threads_may_share_is_published_to_every_core() {
        Writable::new(100).unwrap().publish().unwrap();
        assert!(IS_SYNCHRONIZED.get());
    }

    /// An emulator runs stale code correctly, so only this shows a missing flush.
    #[test]
    fn published_code_is_flushed() {
        for memory in [Writable::new(10_000), Writable::pooled(10_000, 3)] {
            let start = memory.unwrap().publish().unwrap().addresses().start;
            assert_eq!(FLUSHED.take(), start..start + 10_000);
        }
    }
}
