//! A precise, generational heap.
//!
//! Cells are born in a nursery by bumping a pointer. A minor collection copies its survivors to the
//! old space, which a major collection marks and sweeps. Shapes, atoms and code are born old, so
//! they never move. Allocation never collects: when it runs out of room it takes more, and asks
//! for a collection at the next safepoint.

mod cell;
mod cells;
mod major;
mod minor;
mod nursery;
mod old;
mod trace;

use std::cell::{Cell, RefCell};
use std::sync::atomic::{AtomicU32, Ordering};

pub use cell::*;
pub use cells::*;
pub use nursery::{Nursery, Region};
pub use trace::Visitor;

use crate::raw::Raw;
use old::OldSpace;

/// The bits of the interrupt flag, which every safepoint tests.
pub mod request {
    pub const COLLECT: u32 = 1;
    pub const TERMINATE: u32 = 2;
    /// There is compiled code to install.
    pub const INSTALL: u32 = 4;
}

/// Larger cells are born old, because copying them would cost more than it saves.
const MAX_YOUNG_SIZE: usize = 32 << 10;
/// A store with a greater capacity is remembered slot by slot, not as a whole.
const MAX_WHOLLY_REMEMBERED: u32 = 256;
const MAX_REMEMBERED_SLOTS: usize = 1 << 20;
const MIN_MAJOR_THRESHOLD: usize = 24 << 20;

#[repr(C)]
pub struct Heap {
    pub interrupt: AtomicU32,
    pub nursery: Nursery,
    old: RefCell<OldSpace>,
    /// Old cells, and slots of large old stores, that may point into the nursery.
    remembered_cells: RefCell<Vec<Gc<Header>>>,
    remembered_slots: RefCell<Vec<*const Cell<Raw>>>,
    /// The size of the old space that calls for a major collection.
    major_threshold: Cell<usize>,
    /// Memory outside the heap that cells have come to own since the last major collection.
    external_growth: Cell<usize>,
    pub limit: usize,
}

impl Heap {
    pub fn new(limit: usize) -> Heap {
        Heap {
            nursery: Nursery::new(limit),
            interrupt: AtomicU32::new(0),
            old: RefCell::default(),
            remembered_cells: RefCell::default(),
            remembered_slots: RefCell::default(),
            major_threshold: Cell::new(MIN_MAJOR_THRESHOLD.min(limit)),
            external_growth: Cell::new(0),
            limit,
        }
    }

    pub fn request(&self, bits: u32) {
        self.interrupt.fetch_or(bits, Ordering::Relaxed);
    }

    /// Allocates `size` bytes, a multiple of 8, that start with `cell`. The caller initializes the
    /// rest before the next safepoint, and needs no write barrier for that.
    #[inline(always)]
    pub fn allocate<T: CellType>(&self, cell: T, size: usize) -> Gc<T> {
        const { assert!(!std::mem::needs_drop::<T>(), "nursery cells are never dropped") };
        if size > MAX_YOUNG_SIZE {
            return self.allocate_old(cell, size - size_of::<T>());
        }
        let address = self.take_young(size);
        // SAFETY: the nursery has just handed out `size` aligned bytes, which hold a `T`.
        unsafe { address.cast::<T>().write(cell) };
        Gc::from_raw(Raw::from_address(address))
    }

    /// Room for a small cell, which the caller writes before the next safepoint.
    #[inline(always)]
    pub fn take_young(&self, size: usize) -> *mut u8 {
        self.nursery.bump(size).unwrap_or_else(|| self.overflow(size))
    }

    #[cold]
    #[inline(never)]
    fn overflow(&self, size: usize) -> *mut u8 {
        self.request(request::COLLECT);
        self.nursery.overflow(size)
    }

    /// Like [`Self::allocate`], for a cell that never moves and is followed by `extra` zero bytes.
    #[inline(never)]
    pub fn allocate_old<T: CellType>(&self, cell: T, extra: usize) -> Gc<T> {
        let size = (size_of::<T>() + extra).next_multiple_of(8);
        let address = self.old.borrow_mut().allocate_zeroed(size);
        // SAFETY: the old space has just handed out `size` aligned bytes, which hold a `T`.
        unsafe { address.cast::<T>().write(cell) };
        let cell = Gc::<T>::from_raw(Raw::from_address(address));
        self.remember(cell.header());
        if self.needs_major() {
            self.request(request::COLLECT);
        }
        cell
    }

    /// Stores a value in a slot of a cell, with the write barrier.
    #[inline(always)]
    pub fn write(&self, holder: Gc<Header>, slot: &Cell<Raw>, value: Raw) {
        slot.set(value);
        if holder.has(state::WATCHED) && value.as_cell().is_some_and(|cell| cell.has(state::YOUNG))
        {
            self.record_write(holder, slot);
        }
    }

    /// The slow path of the write barrier.
    #[cold]
    #[inline(never)]
    pub fn record_write(&self, holder: Gc<Header>, slot: &Cell<Raw>) {
        let is_store = matches!(holder.kind(), Kind::Store | Kind::WeakStore);
        if !is_store || Gc::<Store>::from_raw(holder.raw()).capacity <= MAX_WHOLLY_REMEMBERED {
            return self.remember(holder);
        }
        let mut slots = self.remembered_slots.borrow_mut();
        slots.push(slot);
        if slots.len() == MAX_REMEMBERED_SLOTS {
            self.request(request::COLLECT);
        }
    }

    /// The write barrier for any number of stores into one cell.
    #[inline]
    pub fn wrote_into(&self, holder: Gc<Header>) {
        if holder.has(state::WATCHED) {
            self.remember(holder);
        }
    }

    fn remember(&self, cell: Gc<Header>) {
        cell.state.set(0);
        self.remembered_cells.borrow_mut().push(cell);
    }

    /// Brings the next major collection nearer, for memory that only it can free.
    pub fn note_external(&self, bytes: usize) {
        self.external_growth.set(self.external_growth.get().saturating_add(bytes));
        if self.needs_major() {
            self.request(request::COLLECT);
        }
    }

    pub fn old_size(&self) -> usize {
        self.old.borrow().size()
    }

    pub fn needs_major(&self) -> bool {
        self.old_size().saturating_add(self.external_growth.get()) > self.major_threshold.get()
    }

    /// Visits every old cell, live or not.
    pub fn for_each_old(&self, visit: impl FnMut(Gc<Header>)) {
        self.old.borrow_mut().for_each(visit);
    }
}
