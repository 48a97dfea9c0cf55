//! The cache that all megamorphic sites share, indexed by shape and key.

use std::cell::{Cell, OnceCell};

use super::CacheEntry;
use crate::heap::Visitor;
use crate::raw::Raw;

const SIZE_BITS: u32 = 12;

#[derive(Default)]
struct Line {
    key: Cell<Raw>,
    entry: CacheEntry,
}

/// One direct-mapped table, which is allocated when it is first needed.
#[derive(Default)]
pub struct Stubs(OnceCell<Box<[Line]>>);

#[inline(always)]
fn index_of(shape: u32, key: Raw) -> usize {
    ((shape.wrapping_mul(0x85eb_ca6b) ^ key.low_bits()).wrapping_mul(0x9e37_79b9)
        >> (32 - SIZE_BITS)) as usize
}

impl Stubs {
    #[inline(always)]
    pub fn find(&self, shape: u32, key: Raw) -> Option<&CacheEntry> {
        let line = self.0.get()?.get(index_of(shape, key))?;
        (line.key.get() == key && line.entry.shape.get() == shape).then_some(&line.entry)
    }

    pub fn insert(&self, key: Raw, entry: &CacheEntry) {
        let lines = self.0.get_or_init(|| (0..1 << SIZE_BITS).map(|_| Line::default()).collect());
        let line = &lines[index_of(entry.shape.get(), key)];
        line.key.set(key);
        line.entry.assign(entry);
    }
}

/// A major collection empties it, so it keeps nothing alive for long.
#[derive(Default)]
pub struct StubCache {
    pub loads: Stubs,
    pub stores: Stubs,
    /// Whether an entry may point into the nursery.
    has_young_targets: Cell<bool>,
}

impl StubCache {
    pub fn insert(&self, table: &Stubs, key: Raw, entry: &CacheEntry) {
        table.insert(key, entry);
        if entry.target.get().as_cell().is_some_and(|cell| cell.has(crate::heap::state::YOUNG)) {
            self.has_young_targets.set(true);
        }
    }

    fn lines(&self) -> impl Iterator<Item = &Line> {
        [&self.loads, &self.stores].into_iter().filter_map(|table| table.0.get()).flatten()
    }

    pub fn trace(&self, visitor: &mut impl Visitor) {
        if self.has_young_targets.take() {
            self.lines().for_each(|line| visitor.visit(&line.entry.target));
        }
    }

    pub fn clear(&self) {
        self.lines().for_each(|line| line.entry.assign(&CacheEntry::default()));
    }
}
