//! A moving generational collector: a nursery whose survivors are promoted, and two old semispaces.
//!
//! A store into an object marks the card in which that object starts, so a minor collection scans
//! only the old objects of marked cards.

use std::cell::Cell;
use std::ops::Range;
use std::ptr;

use memmap2::{MmapMut, MmapOptions};

use crate::object::{Object, WORD};
use crate::value::Value;

pub const CARD_SHIFT: u8 = 9;
const NURSERY: usize = 1 << 20;
const SEMISPACE: usize = 128 << 20;
const SIZE: usize = NURSERY + 2 * SEMISPACE;
const CARDS: usize = SIZE >> CARD_SHIFT;
/// A larger object starts out old.
const LARGE: usize = NURSERY / 4;
/// The least that the old space grows by between major collections.
const GROWTH: usize = 8 << 20;
/// Marks a header that holds the address of the object's copy.
const MOVED: usize = 1;

/// Replaces each root by what the given function makes of it.
pub type Roots<'a> = &'a dyn Fn(&dyn Fn(Value) -> Value);

pub struct Heap {
    /// Where the nursery's free part starts and ends. Compiled code allocates from it too.
    pub next: Cell<usize>,
    pub limit: Cell<usize>,
    /// The address that the card of address zero would have.
    pub card_table: usize,
    /// The nursery and the semispaces, then a mark and an offset for each card.
    _memory: MmapMut,
    start: usize,
    old_start: Cell<usize>,
    old_end: Cell<usize>,
    /// The size of the old space at which the next collection is a major one.
    major_at: Cell<usize>,
    /// For tests: each allocation moves every object.
    is_restless: bool,
    pub collections: Cell<usize>,
}

impl Heap {
    pub fn new(is_restless: bool) -> std::io::Result<Self> {
        let mut memory = MmapOptions::new().len(SIZE + 2 * CARDS).no_reserve_swap().map_anon()?;
        let start = memory.as_mut_ptr() as usize;
        Ok(Self {
            next: start.into(),
            limit: start.into(),
            card_table: (start + SIZE).wrapping_sub(start >> CARD_SHIFT),
            _memory: memory,
            start,
            old_start: (start + NURSERY).into(),
            old_end: (start + NURSERY).into(),
            major_at: GROWTH.into(),
            is_restless,
            collections: 0.into(),
        })
    }

    /// Room for an object that needs no barrier until the next collection, unless the heap is full.
    #[inline]
    pub fn allocate(&self, bytes: usize, roots: Roots<'_>) -> Option<Object> {
        if bytes > self.limit.get() - self.next.get() {
            return self.allocate_slowly(bytes, roots);
        }
        Some(Object(self.next.replace(self.next.get() + bytes)))
    }

    #[cold]
    fn allocate_slowly(&self, bytes: usize, roots: Roots<'_>) -> Option<Object> {
        // A semispace always keeps room for all of the nursery.
        let fits_in = |size: usize| size.checked_sub(self.old().len()) >= Some(bytes);
        self.collect(self.is_restless || !fits_in(self.major_at.get() - NURSERY), roots);
        if !fits_in(SEMISPACE - NURSERY) {
            return None;
        }
        let object = if bytes > LARGE {
            let object = self.take_old(bytes);
            self.mark(object);
            object
        } else {
            Object(self.next.replace(self.start + bytes))
        };
        self.limit.set(if self.is_restless { self.next.get() } else { self.start + NURSERY });
        Some(object)
    }

    /// The write barrier.
    #[inline]
    pub fn mark(&self, object: Object) {
        self.card(object.0, 0).set(1);
    }

    /// Empties the nursery. A major collection also moves every old object to the other semispace.
    pub fn collect(&self, is_major: bool, roots: Roots<'_>) {
        let (young, old) = (self.start..self.next.get(), self.old());
        if is_major {
            let first = self.start + NURSERY;
            self.old_start.set(if old.start == first { first + SEMISPACE } else { first });
            self.old_end.set(self.old_start.get());
        }
        let forward = |value: Value| match value.as_object() {
            Some(object) if young.contains(&object.0) || (is_major && old.contains(&object.0)) => {
                self.evacuate(object).into()
            }
            _ => value,
        };
        // Gives the address after the object.
        let scan = |object: Object| {
            object.values().iter().for_each(|value| value.update(forward));
            object.0 + object.extent().1 * WORD
        };
        let mut scanned = self.old_end.get();
        for card in old.clone().step_by(1 << CARD_SHIFT) {
            if self.card(card, 0).replace(0) != 0 && !is_major {
                let mut address = card + usize::from(self.card(card, CARDS).get() - 1) * WORD;
                while address < old.end.min(card + (1 << CARD_SHIFT)) {
                    address = scan(Object(address));
                }
            } else if is_major {
                self.card(card, CARDS).set(0);
            }
        }
        roots(&forward);
        while scanned < self.old_end.get() {
            scanned = scan(Object(scanned));
        }
        if is_major {
            self.major_at.set((2 * self.old().len() + GROWTH).min(SEMISPACE - NURSERY));
        }
        if is_major && self.is_restless {
            for Range { start, end } in [young, old] {
                // SAFETY: nothing lives there now. A reference that was missed finds no class.
                unsafe { ptr::write_bytes(start as *mut u8, 0, end - start) };
            }
        }
        self.next.set(self.start);
        self.limit.set(self.start);
        self.collections.update(|count| count + 1);
    }

    fn evacuate(&self, object: Object) -> Object {
        if object.header().get() & MOVED == 0 {
            let words = object.extent().1;
            let copy = self.take_old(words * WORD);
            // SAFETY: both have that many words, in different spaces.
            unsafe { ptr::copy_nonoverlapping(object.0 as *const u64, copy.0 as *mut u64, words) };
            object.header().set(copy.0 | MOVED);
        }
        Object(object.header().get() & !MOVED)
    }

    fn take_old(&self, bytes: usize) -> Object {
        let address = self.old_end.replace(self.old_end.get() + bytes);
        let first = self.card(address, CARDS);
        if first.get() == 0 {
            first.set((address % (1 << CARD_SHIFT) / WORD + 1) as u8);
        }
        Object(address)
    }

    fn old(&self) -> Range<usize> {
        self.old_start.get()..self.old_end.get()
    }

    /// The byte for `address` in the table of marks, or in the one that lies `CARDS` after it. That
    /// holds one more than the word at which the card's first object starts.
    #[inline]
    fn card(&self, address: usize, table: usize) -> &Cell<u8> {
        // SAFETY: both tables cover the whole heap.
        unsafe { &*((self.card_table.wrapping_add(address >> CARD_SHIFT) + table) as *const _) }
    }
}
