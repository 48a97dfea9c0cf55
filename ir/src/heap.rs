//! Abstract heaps: a tree of names for memory, in which only ancestors and descendants overlap.

use std::sync::OnceLock;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use crate::{Column, Entity, Error};

crate::entity! {
    /// A part of memory that the VM has named.
    pub struct Heap = "heap";
}

impl Heap {
    /// Memory that never changes. It overlaps nothing, so to load from it is not a read.
    pub const IMMUTABLE: Self = Self(0);
    /// All mutable memory: the root of the tree.
    pub const WORLD: Self = Self(1);
}

/// A heap and its descendants, as an interval of the tree's preorder.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct HeapRange {
    /// The heap's own number.
    pub start: u32,
    /// One past the number of its last descendant.
    pub end: u32,
}

impl HeapRange {
    /// No memory.
    pub const EMPTY: Self = Self { start: 0, end: 0 };
    /// All mutable memory.
    pub const WORLD: Self = Self { start: 0, end: u32::MAX };

    /// Whether this is no memory.
    #[inline]
    pub fn is_empty(self) -> bool {
        self.start == self.end
    }

    /// Whether some location may be in both.
    #[inline]
    pub fn overlaps(self, other: Self) -> bool {
        self.start < other.end && other.start < self.end
    }
}

/// The VM's tree of heaps.
///
/// A payload, such as a property name or a closure slot, is a child of its kind's heap.
#[derive(Clone, Debug)]
pub struct Heaps {
    entries: IndexSet<(Heap, String), FxBuildHasher>,
    ranges: OnceLock<Column<Heap, HeapRange>>,
}

impl Default for Heaps {
    fn default() -> Self {
        let roots = ["immutable", "world"].map(|name| (Heap::NONE, name.to_owned()));
        Self { entries: roots.into_iter().collect(), ranges: OnceLock::new() }
    }
}

impl Heaps {
    /// The most heaps that a tree can hold: as many as an [`Access`](crate::Access) can name.
    pub const LIMIT: usize = 1 << 20;

    /// The child of `parent` called `name`, added if it is new.
    ///
    /// # Errors
    /// If `parent` is not a mutable heap of this tree, or the tree is full.
    pub fn child(&mut self, parent: Heap, name: &str) -> Result<Heap, Error> {
        if parent == Heap::IMMUTABLE || !self.contains(parent) {
            return Err(Error::Undeclared(format!("parent of heap `{name}`")));
        }
        if self.entries.len() == Self::LIMIT {
            return Err(Error::Limit { what: "heaps", limit: Self::LIMIT });
        }
        let (index, added) = self.entries.insert_full((parent, name.to_owned()));
        if added {
            self.ranges.take();
        }
        Ok(Heap::new(index))
    }

    /// Whether `heap` is one of this tree's.
    #[inline]
    pub fn contains(&self, heap: Heap) -> bool {
        heap.index() < self.entries.len()
    }

    /// Every heap. Parents come before their children.
    pub fn keys(&self) -> impl DoubleEndedIterator<Item = Heap> + use<> {
        (0..self.entries.len()).map(Heap::new)
    }

    /// The name of `heap` among its siblings.
    pub fn name(&self, heap: Heap) -> &str {
        &self.entries[heap.index()].1
    }

    /// The heap that directly contains `heap`.
    pub fn parent(&self, heap: Heap) -> Option<Heap> {
        self.entries[heap.index()].0.some()
    }

    /// The interval that `heap` covers.
    #[inline]
    pub fn range(&self, heap: Heap) -> HeapRange {
        self.ranges.get_or_init(|| self.number())[heap]
    }

    fn number(&self) -> Column<Heap, HeapRange> {
        let children = || self.keys().filter_map(|heap| Some((heap, self.parent(heap)?)));
        let mut sizes = Column::default();
        sizes.reset(self.entries.len(), 1);
        children().rev().for_each(|(heap, parent)| sizes[parent] += sizes[heap]);

        // A range grows as its children take their places, until it has its full size.
        let mut ranges = Column::default();
        ranges.reset(self.entries.len(), HeapRange::EMPTY);
        ranges[Heap::WORLD].end = 1;
        for (heap, parent) in children() {
            let start = ranges[parent].end;
            ranges[parent].end += sizes[heap];
            ranges[heap] = HeapRange { start, end: start + 1 };
        }
        ranges
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn heaps_overlap_when_one_contains_the_other() {
        let mut heaps = Heaps::default();
        for index in 0..40 {
            // Asking in between checks that a new heap renumbers the tree.
            heaps.range(Heap::WORLD);
            heaps.child(Heap::new(1 + index * 7 % (index + 1) / 2), &index.to_string()).unwrap();
        }
        let contains = |a, b| std::iter::successors(Some(b), |&h| heaps.parent(h)).any(|h| h == a);
        for a in heaps.keys().skip(1) {
            assert!(!heaps.range(a).overlaps(heaps.range(Heap::IMMUTABLE)));
            for b in heaps.keys().skip(1) {
                let overlap = heaps.range(a).overlaps(heaps.range(b));
                assert_eq!(overlap, contains(a, b) || contains(b, a), "{a} and {b}");
            }
        }
    }

    #[test]
    fn a_payload_names_the_same_heap_each_time() {
        let mut heaps = Heaps::default();
        let property = heaps.child(Heap::WORLD, "property").unwrap();
        assert_eq!(heaps.child(property, "x"), heaps.child(property, "x"));
        assert_ne!(heaps.child(property, "x"), heaps.child(Heap::WORLD, "x"));
        assert!(heaps.child(Heap::IMMUTABLE, "x").is_err());
    }
}
