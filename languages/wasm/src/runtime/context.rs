//! The memory that an instance's code reaches through its first pinned register.

use std::cell::Cell;

/// Zeroed bytes that never move, laid out by [`Layout`](crate::abi::Layout).
pub(super) struct Context(Vec<Cell<u64>>);

impl Context {
    pub(super) fn new(bytes: usize) -> Self {
        Self(vec![Cell::new(0); bytes.div_ceil(size_of::<u64>())])
    }

    pub(super) fn address(&self, offset: i32) -> usize {
        self.0.as_ptr() as usize + offset as usize
    }

    /// Stores `record`, which is made of words.
    pub(super) fn write<T>(&self, offset: i32, record: T) {
        assert!(offset as usize + size_of::<T>() <= size_of_val(&*self.0), "outside the context");
        // SAFETY: the place is in bounds, and cells may be written through a shared reference.
        unsafe { (self.address(offset) as *mut T).write_unaligned(record) }
    }
}
