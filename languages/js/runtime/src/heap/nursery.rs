//! The young generation: one region that is filled by bumping a pointer.

use std::cell::{Cell, RefCell};
use std::mem::MaybeUninit;

use super::{MAX_YOUNG_SIZE, Word};

/// Small enough to stay in the cache, as long as little survives.
const MIN_SIZE: usize = 1 << 20;
const MAX_SIZE: usize = 16 << 20;
const OVERFLOW_SIZE: usize = 8 * MAX_YOUNG_SIZE;

/// Memory that is only ever accessed through raw pointers.
pub struct Region(*mut [MaybeUninit<u64>]);

impl Region {
    pub fn new(bytes: usize) -> Region {
        Region(Box::into_raw(Box::new_uninit_slice(bytes / 8)))
    }

    pub fn start(&self) -> *mut u8 {
        self.0.cast()
    }

    pub fn size(&self) -> usize {
        self.0.len() * 8
    }
}

impl Drop for Region {
    fn drop(&mut self) {
        // SAFETY: the pointer came from a box.
        drop(unsafe { Box::from_raw(self.0) });
    }
}

#[repr(C)]
pub struct Nursery {
    pub next: Cell<Word<*mut u8>>,
    pub limit: Cell<Word<*mut u8>>,
    region: Region,
    /// How much of the region is used before a collection.
    size: Cell<usize>,
    /// Room taken between running out and the next safepoint.
    overflow: RefCell<Vec<Region>>,
}

impl Nursery {
    pub fn new(heap_limit: usize) -> Nursery {
        let region = Region::new((heap_limit / 8).clamp(MIN_SIZE, MAX_SIZE));
        let (next, limit) = (Word(region.start()), Word(region.start().wrapping_add(MIN_SIZE)));
        Nursery {
            next: next.into(),
            limit: limit.into(),
            region,
            size: MIN_SIZE.into(),
            overflow: RefCell::default(),
        }
    }

    #[inline(always)]
    pub(super) fn bump(&self, size: usize) -> Option<*mut u8> {
        let start = self.next.get().0;
        let end = start.wrapping_add(size);
        (end <= self.limit.get().0).then(|| {
            self.next.set(Word(end));
            start
        })
    }

    pub(super) fn overflow(&self, size: usize) -> *mut u8 {
        let region = Region::new(OVERFLOW_SIZE);
        let start = region.start();
        self.overflow.borrow_mut().push(region);
        self.next.set(Word(start.wrapping_add(size)));
        self.limit.set(Word(start.wrapping_add(OVERFLOW_SIZE)));
        start
    }

    /// Overwrites what has been allocated, so that a stale pointer fails at once.
    pub(super) fn poison(&self) {
        let used = self.next.get().0.addr().wrapping_sub(self.region.start().addr());
        // SAFETY: the range lies in the region, and nothing in it is live.
        unsafe { self.region.start().write_bytes(0xdb, used.min(self.size.get())) };
    }

    /// Empties the nursery, and grows it if much of it survived.
    pub(super) fn reset(&self, survivors: usize) {
        if survivors > self.size.get() / 16 {
            self.size.set((self.size.get() * 2).min(self.region.size()));
        }
        self.overflow.borrow_mut().clear();
        self.next.set(Word(self.region.start()));
        self.limit.set(Word(self.region.start().wrapping_add(self.size.get())));
    }
}
