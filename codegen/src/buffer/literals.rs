//! Constants that code loads from beside itself.
//!
//! They follow the function, unless a load would not reach that far. Then they go in an island
//! amid the code. Branches have no size yet, so distances are taken at their longest.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::{CodeBuffer, Difference, Filling, Jump, LONGEST_GAP, Label, Mark};
use crate::{Linked, RelocationKind, Target};

/// The most that a target adds to the code and the literals, at their longest, before it offers
/// another place for an island. The island's own branch and padding are included.
const SLACK: usize = 160;
/// Literals that are due within this many bytes take the first place that needs no branch.
const SOON: usize = 512;

/// A constant in the code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Literal {
    /// Four bytes.
    Word(u32),
    /// Eight bytes.
    Double(u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Entry {
    Literal(Literal),
    /// The distance from the mark to the cell that holds an address.
    Cell(Linked, Mark),
}

/// The literals that are yet to be placed.
#[derive(Debug, Default)]
pub(super) struct Pool {
    entries: IndexMap<Entry, Label, FxBuildHasher>,
    bytes: usize,
    /// The longest position by which they must end, and the branch that goes over them.
    due: Option<(usize, Jump)>,
}

impl CodeBuffer {
    /// The label of eight bytes after the code that hold `bits`.
    pub fn literal(&mut self, bits: u64) -> Label {
        self.pend(Entry::Literal(Literal::Double(bits)))
    }

    /// Appends `load`, which the target writes like a branch to `literal`. That will lie ahead,
    /// within [`Target::LITERAL_REACH`].
    pub fn load_literal<T: Target>(&mut self, load: Jump, literal: Literal) {
        self.load::<T>(load, Entry::Literal(literal));
    }

    /// Like [`load_literal`](Self::load_literal), for the distance to the cell of `target` from
    /// `lead` bytes past the end of the load.
    pub fn load_cell_distance<T: Target>(&mut self, load: Jump, target: Linked, lead: u32) {
        let Mark { bytes, gaps } = self.mark();
        self.load::<T>(load, Entry::Cell(target, Mark { bytes: bytes + lead, gaps: gaps + 1 }));
    }

    /// Offers a place for an island, which keeps registers and flags. A target that loads literals
    /// does so every few instructions, and before it appends a table of `bytes`.
    #[inline]
    pub fn keep_literals_in_reach(&mut self, bytes: usize) {
        if let Some(over) = self.due_within(bytes) {
            let after = self.label();
            self.gap(Filling::Branch(over, after), 0);
            self.place_literals();
            self.bind(after);
        }
    }

    /// Offers the place after `jump`, in case that is always taken.
    #[inline]
    pub(super) fn place_literals_after(&mut self, jump: Jump) {
        if self.due_within(SOON) == Some(jump) {
            self.place_literals();
        }
    }

    pub(super) fn place_literals(&mut self) {
        if self.pool.entries.is_empty() {
            return;
        }
        self.align(if self.pool.due.is_some() { 4 } else { 8 });
        let (start, mut entries) = (self.mark(), std::mem::take(&mut self.pool).entries);
        for (entry, label) in entries.drain(..) {
            self.bind(label);
            match entry {
                Entry::Literal(Literal::Word(bits)) => self.word(bits),
                Entry::Literal(Literal::Double(bits)) => self.bytes(&bits.to_le_bytes()),
                Entry::Cell(target, anchor) => {
                    // The linker adds the distance from this word to the cell.
                    self.differences.push(Difference { word: self.mark(), label, anchor });
                    self.relocate(RelocationKind::Address, target);
                    self.word(0);
                }
            }
        }
        self.pool.entries = entries;
        self.data.push(start..self.mark());
    }

    fn load<T: Target>(&mut self, load: Jump, entry: Entry) {
        let (label, due) = (self.pend(entry), self.longest_position() + T::LITERAL_REACH as usize);
        self.pool.due.get_or_insert((due, T::ALWAYS));
        self.gap(Filling::Branch(load, label), 0);
    }

    fn pend(&mut self, entry: Entry) -> Label {
        *self.pool.entries.entry(entry).or_insert_with(|| {
            self.pool.bytes += if let Entry::Literal(Literal::Double(_)) = entry { 8 } else { 4 };
            self.labels.push(Mark::default())
        })
    }

    /// The branch over the literals, if they cannot wait for `bytes` more.
    #[inline]
    fn due_within(&self, bytes: usize) -> Option<Jump> {
        let (due, over) = self.pool.due?;
        (self.longest_position() + bytes + self.pool.bytes + SLACK > due).then_some(over)
    }

    #[inline]
    fn longest_position(&self) -> usize {
        self.bytes.len() + self.gaps.len() * usize::from(LONGEST_GAP)
    }
}
