//! The addresses that interpreted code can use.

use std::ops::Range;

/// The caller's bytes at the address that it chose, and the stack areas of active frames.
#[derive(Debug, Default)]
pub struct Memory<'a> {
    pub(super) base: u64,
    pub(super) bytes: &'a mut [u8],
    pub(super) stack: Vec<u8>,
}

impl Memory<'_> {
    /// No process has an address this high, so it cannot collide with the caller's.
    const STACK_BASE: u64 = 0xffff_c000_0000_0000;
    const STACK_LIMIT: usize = 64 << 20;

    /// The `len` bytes at `address`, if all of them exist.
    pub fn bytes(&mut self, address: u64, len: usize) -> Option<&mut [u8]> {
        let range = |base: u64| -> Option<Range<usize>> {
            let start = usize::try_from(address.checked_sub(base)?).ok()?;
            Some(start..start.checked_add(len)?)
        };
        let flat = range(self.base).and_then(|range| self.bytes.get_mut(range));
        flat.or_else(|| self.stack.get_mut(range(Self::STACK_BASE)?))
    }

    /// The address of a new stack area, unless the stack is used up.
    pub(super) fn allocate(&mut self, len: usize) -> Option<u64> {
        let start = self.stack.len();
        let end = start + len.max(1).next_multiple_of(16);
        (end <= Self::STACK_LIMIT).then(|| {
            self.stack.resize(end, 0);
            Self::STACK_BASE + start as u64
        })
    }
}
