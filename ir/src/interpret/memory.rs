//! The addresses that interpreted code can use.

use std::ops::Range;

/// The caller's bytes at the address that it chose, and the stack areas of active frames.
#[derive(Debug)]
pub struct Memory<'a> {
    pub(super) base: u64,
    pub(super) bytes: &'a mut [u8],
    pub(super) stack: Vec<u8>,
    pub(super) pointer_bits: u32,
}

impl Default for Memory<'_> {
    fn default() -> Self {
        Self { base: 0, bytes: &mut [], stack: Vec::new(), pointer_bits: usize::BITS }
    }
}

impl Memory<'_> {
    const STACK_LIMIT: usize = 64 << 20;

    /// Where the interpreter's own addresses start, clear of any that the caller has from Linux: in
    /// the kernel's half, or on 32 bits in the gap that it leaves below the main stack.
    fn stack_base(&self) -> u64 {
        if self.pointer_bits == 32 { 0xf800_0000 } else { 0xffff_8000_0000_0000 }
    }

    /// Symbols go up from here, and return addresses down.
    pub(super) fn symbol_base(&self) -> u64 {
        self.stack_base() + Self::STACK_LIMIT as u64 + (16 << 20)
    }

    /// The `len` bytes at `address`, if all of them exist.
    pub fn bytes(&mut self, address: u64, len: usize) -> Option<&mut [u8]> {
        let range = |base: u64| -> Option<Range<usize>> {
            let start = usize::try_from(address.checked_sub(base)?).ok()?;
            Some(start..start.checked_add(len)?)
        };
        let in_stack = range(self.stack_base());
        let flat = range(self.base).and_then(|range| self.bytes.get_mut(range));
        flat.or_else(|| self.stack.get_mut(in_stack?))
    }

    /// The address of a new stack area, unless the stack is used up.
    pub(super) fn allocate(&mut self, len: usize) -> Option<u64> {
        let start = self.stack.len();
        let end = start + len.max(1).next_multiple_of(16);
        (end <= Self::STACK_LIMIT).then(|| {
            self.stack.resize(end, 0);
            self.stack_base() + start as u64
        })
    }
}
