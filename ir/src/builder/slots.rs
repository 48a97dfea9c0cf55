//! A persistent array of slots, so that an environment is copied in constant time and two are
//! compared in time proportional to how they differ.

use std::ops::Range;

use crate::{Block, Entity, Node};

const FANOUT_BITS: u32 = 4;
const FANOUT: usize = 1 << FANOUT_BITS;

/// What a slot holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Content {
    Unset,
    Value(Node),
    /// Whatever it holds on entry to this block, whose predecessors may disagree.
    Merged(Block),
}

/// A subtree of the trie: a chunk of children, or one [`Content`] that fills all of its slots.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Cell(u32);

impl Cell {
    const VALUE: u32 = 1;
    const MERGED: u32 = 2;
    const CHUNK: u32 = 3;

    #[inline]
    fn tagged(tag: u32, index: usize) -> Self {
        Self((index as u32) << 2 | tag)
    }

    #[inline]
    fn filled(content: Content) -> Self {
        match content {
            Content::Unset => Self::default(),
            Content::Value(node) => Self::tagged(Self::VALUE, node.index()),
            Content::Merged(block) => Self::tagged(Self::MERGED, block.index()),
        }
    }

    #[inline]
    fn chunk(self) -> Option<usize> {
        (self.0 & 3 == Self::CHUNK).then_some(self.0 as usize >> 2)
    }

    #[inline]
    fn content(self) -> Content {
        match self.0 & 3 {
            Self::VALUE => Content::Value(Node::new(self.0 as usize >> 2)),
            Self::MERGED => Content::Merged(Block::new(self.0 as usize >> 2)),
            _ => Content::Unset,
        }
    }
}

/// One version of the array.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Slots {
    root: Cell,
    height: u32,
}

impl Slots {
    /// The array with `content` in every slot that this one has room for.
    pub(super) fn filled(self, content: Content) -> Self {
        Self { root: Cell::filled(content), ..self }
    }

    #[inline]
    fn has_room_for(self, slot: u32) -> bool {
        u64::from(slot) >> (self.height * FANOUT_BITS) == 0
    }
}

/// The slots that one cell covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Subtree {
    pub(super) first: u32,
    height: u32,
}

impl Subtree {
    #[inline]
    pub(super) fn leaf(slot: u32) -> Self {
        Self { first: slot, height: 0 }
    }

    /// The fewest subtrees that cover `slots`.
    pub(super) fn covering(Range { mut start, end }: Range<u32>) -> impl Iterator<Item = Self> {
        std::iter::from_fn(move || {
            let longest = end.checked_sub(start)?.checked_ilog2()?.min(start.trailing_zeros());
            let subtree = Self { first: start, height: longest / FANOUT_BITS };
            start += subtree.len();
            Some(subtree)
        })
    }

    /// Replaces each full run of siblings by their parent. Marking that leaves one cell, which
    /// later comparisons need not look into, however many slots it covers.
    pub(super) fn coarsen(subtrees: &mut Vec<Self>) {
        let mut kept = 0;
        for index in 0..subtrees.len() {
            subtrees[kept] = subtrees[index];
            kept += 1;
            while let Some(run) = subtrees[..kept].last_chunk::<FANOUT>()
                && let parent = (Self { height: run[0].height + 1, ..run[0] })
                && parent.first.trailing_zeros() >= parent.height * FANOUT_BITS
                && run.iter().copied().eq((0..FANOUT).map(|index| parent.child(index)))
            {
                kept -= FANOUT - 1;
                subtrees[kept - 1] = parent;
            }
        }
        subtrees.truncate(kept);
    }

    fn len(self) -> u32 {
        1 << (self.height * FANOUT_BITS)
    }

    fn child(self, index: usize) -> Self {
        let first = Self { height: self.height - 1, ..self };
        Self { first: self.first + index as u32 * first.len(), ..first }
    }
}

/// The memory of every version.
#[derive(Debug, Default)]
pub(super) struct SlotStore {
    chunks: Vec<[Cell; FANOUT]>,
    /// Chunks below this index may belong to several versions.
    shared: usize,
}

#[inline]
fn digit(slot: u32, height: u32) -> usize {
    (slot >> ((height - 1) * FANOUT_BITS)) as usize % FANOUT
}

impl SlotStore {
    pub(super) fn clear(&mut self) {
        self.chunks.clear();
        self.shared = 0;
    }

    /// Makes every existing version safe to copy: later writes leave the copies as they are.
    #[inline]
    pub(super) fn share(&mut self) {
        self.shared = self.chunks.len();
    }

    #[inline]
    pub(super) fn get(&self, slots: Slots, slot: u32) -> Content {
        if !slots.has_room_for(slot) {
            return Content::Unset;
        }
        let Slots { root: mut cell, mut height } = slots;
        while let Some(chunk) = cell.chunk() {
            cell = self.chunks[chunk][digit(slot, height)];
            height -= 1;
        }
        cell.content()
    }

    #[inline]
    pub(super) fn set(&mut self, slots: &mut Slots, place: Subtree, content: Content) {
        if place.first == 0 && place.height >= slots.height {
            // Raising the trie for this would make it higher with every merge.
            *slots = Slots { root: Cell::filled(content), height: place.height };
            return;
        }
        while !slots.has_room_for(place.first) {
            self.raise(slots);
        }
        let mut chunk = self.own(slots.root);
        slots.root = Cell::tagged(Cell::CHUNK, chunk);
        let mut height = slots.height;
        while height > place.height + 1 {
            let index = digit(place.first, height);
            let child = self.own(self.chunks[chunk][index]);
            self.chunks[chunk][index] = Cell::tagged(Cell::CHUNK, child);
            (chunk, height) = (child, height - 1);
        }
        self.chunks[chunk][digit(place.first, height)] = Cell::filled(content);
    }

    /// Adds the places where `a` and `b` may differ to `found`.
    pub(super) fn differences(&mut self, mut a: Slots, mut b: Slots, found: &mut Vec<Subtree>) {
        while a.height != b.height {
            self.raise(if a.height < b.height { &mut a } else { &mut b });
        }
        if a.root != b.root {
            self.compare(a.root, b.root, Subtree { first: 0, height: a.height }, found);
        }
    }

    /// Recurses no deeper than the trie is high: eight levels at most.
    fn compare(&self, a: Cell, b: Cell, place: Subtree, found: &mut Vec<Subtree>) {
        // A filled cell has nothing in common with a subtree that was not written over it.
        let is_apart = |filled: Cell, other: Cell| {
            filled.chunk().is_none()
                && other.chunk().is_none_or(|chunk| !self.chunks[chunk].contains(&filled))
        };
        if is_apart(a, b) || is_apart(b, a) {
            return found.push(place);
        }
        for (index, (a, b)) in self.children(a).into_iter().zip(self.children(b)).enumerate() {
            if a != b {
                self.compare(a, b, place.child(index), found);
            }
        }
    }

    #[inline]
    fn children(&self, cell: Cell) -> [Cell; FANOUT] {
        cell.chunk().map_or([cell; FANOUT], |chunk| self.chunks[chunk])
    }

    /// A chunk with the children of `cell` that no other version sees.
    #[inline]
    fn own(&mut self, cell: Cell) -> usize {
        cell.chunk().filter(|&chunk| chunk >= self.shared).unwrap_or_else(|| {
            self.chunks.push(self.children(cell));
            self.chunks.len() - 1
        })
    }

    fn raise(&mut self, slots: &mut Slots) {
        let chunk = self.own(Cell::default());
        self.chunks[chunk][0] = slots.root;
        *slots = Slots { root: Cell::tagged(Cell::CHUNK, chunk), height: slots.height + 1 };
    }
}
