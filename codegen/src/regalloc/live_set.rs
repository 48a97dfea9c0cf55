//! Live values and their futures, as a backward scan of one block sees them.

use surmise_ir::{Column, Entity, Node, Nodes};

use crate::Class;

/// The future of a value, seen from some point.
#[derive(Clone, Copy, Debug)]
pub(crate) struct NextUse {
    /// Where its next use is expected: from the end of the block, or for live-in values and phis
    /// from its start.
    pub(super) at: f32,
    /// The chance that it is live across a call.
    pub(super) crossing: f32,
}

impl NextUse {
    pub(super) const NOW: Self = Self { at: 0.0, crossing: 0.0 };
    pub(crate) const NEVER: Self = Self { at: f32::INFINITY, crossing: 0.0 };

    #[inline]
    pub(super) fn is_dead(self) -> bool {
        self.at == f32::INFINITY
    }

    #[inline]
    pub(super) fn shifted(self, by: f32) -> Self {
        Self { at: self.at + by, ..self }
    }
}

/// A live value.
#[derive(Clone, Copy, Debug)]
pub(super) struct Live {
    pub(super) value: Node,
    pub(super) next: NextUse,
    /// How many of the block's calls the scan had passed when it first met the value, modulo 2^16.
    calls: u16,
    class: Class,
    pub(super) floats: bool,
}

impl Live {
    #[inline]
    pub(super) fn new(nodes: &Nodes, value: Node, next: NextUse) -> Self {
        let (class, floats) = (Class::of(nodes.types[value]), nodes.ops[value].floats());
        Self { value, next, calls: 0, class, floats }
    }

    #[inline]
    pub(super) fn with(self, next: NextUse) -> Self {
        Self { next, ..self }
    }
}

/// The values that are live where the scan stands, as a sparse set.
#[derive(Debug, Default)]
pub(super) struct LiveSet {
    pub(super) members: Vec<Live>,
    indices: Column<Node, u32>,
    /// How many members each class has.
    pub(super) counts: [u32; 2],
    calls: u16,
}

impl LiveSet {
    /// Makes room for a function with this many nodes.
    pub(super) fn reserve(&mut self, nodes: usize) {
        self.indices.grow(nodes, 0);
    }

    /// Notes that every member is live across a call.
    #[inline]
    pub(super) fn pass_call(&mut self) {
        self.calls = self.calls.wrapping_add(1);
    }

    pub(super) fn clear(&mut self) {
        self.members.clear();
        (self.counts, self.calls) = ([0; 2], 0);
    }

    #[inline]
    fn find(&self, value: Node) -> Option<usize> {
        let index = self.indices[value] as usize;
        self.members.get(index).is_some_and(|live| live.value == value).then_some(index)
    }

    /// Gives an empty set these members, with their futures changed.
    #[inline]
    pub(super) fn fill(&mut self, members: &[Live], change: impl Fn(NextUse) -> NextUse) {
        let (indices, mut floats) = (self.indices.values_mut(), 0);
        self.members.extend(members.iter().enumerate().map(|(index, live)| {
            indices[live.value.index()] = index as u32;
            floats += live.class as u32;
            Live { calls: 0, next: change(live.next), ..*live }
        }));
        self.counts = [members.len() as u32 - floats, floats];
    }

    /// Adds a value that is not in the set.
    #[inline]
    fn insert(&mut self, live: Live) {
        self.counts[live.class as usize] += 1;
        self.indices[live.value] = self.members.len() as u32;
        self.members.push(Live { calls: self.calls, ..live });
    }

    /// The future of `value`, which is added as `initial` gives it if it is new.
    #[inline]
    pub(super) fn entry(&mut self, value: Node, initial: impl FnOnce() -> Live) -> &mut NextUse {
        let index = self.find(value).unwrap_or_else(|| {
            self.insert(initial());
            self.members.len() - 1
        });
        &mut self.members[index].next
    }

    #[inline]
    pub(super) fn future(&self, live: Live) -> NextUse {
        if live.calls != self.calls { NextUse { crossing: 1.0, ..live.next } } else { live.next }
    }

    #[inline]
    pub(super) fn next_use(&self, value: Node) -> NextUse {
        self.find(value).map_or(NextUse::NEVER, |index| self.future(self.members[index]))
    }

    #[inline]
    pub(super) fn remove(&mut self, value: Node) -> NextUse {
        let Some(index) = self.find(value) else { return NextUse::NEVER };
        let live = self.members.swap_remove(index);
        if let Some(moved) = self.members.get(index) {
            self.indices[moved.value] = index as u32;
        }
        self.counts[live.class as usize] -= 1;
        self.future(live)
    }
}
