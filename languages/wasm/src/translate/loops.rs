//! Finds the locals that each loop assigns, so that the builder makes phis for those alone.

use std::ops::Range;

use surmise::ir::Loop;

/// A loop that assigns more locals than this is not described, which keeps deep nests linear.
const LOCAL_LIMIT: usize = 1024;

struct OpenLoop {
    /// Its place in `Loops::sets`.
    index: usize,
    /// Where its part of `Loops::pending` starts.
    start: usize,
    is_described: bool,
}

#[derive(Default)]
pub(super) struct Loops {
    open: Vec<OpenLoop>,
    /// What the open loops have assigned so far, with repeats.
    pending: Vec<u32>,
    /// For each local, the last loop in which it was counted.
    stamps: Vec<u64>,
    stamp: u64,
    /// For each loop, in the order in which they start, its part of `locals`.
    sets: Vec<Option<Range<usize>>>,
    locals: Vec<u32>,
    taken: usize,
}

impl Loops {
    pub(super) fn reset(&mut self, locals: u32) {
        self.open.clear();
        self.pending.clear();
        self.sets.clear();
        self.locals.clear();
        self.taken = 0;
        self.stamps.resize(self.stamps.len().max(locals as usize), 0);
    }

    pub(super) fn begin(&mut self) {
        let (index, start) = (self.sets.len(), self.pending.len());
        self.open.push(OpenLoop { index, start, is_described: true });
        self.sets.push(None);
    }

    #[inline]
    pub(super) fn assign(&mut self, local: u32) {
        if !self.open.is_empty() {
            self.pending.push(local);
        }
    }

    pub(super) fn end(&mut self) {
        let Some(OpenLoop { index, start, is_described }) = self.open.pop() else { return };
        self.stamp += 1;
        let is_new = |&local: &u32| {
            std::mem::replace(&mut self.stamps[local as usize], self.stamp) != self.stamp
        };
        let first = self.locals.len();
        self.locals.extend(self.pending.drain(start..).filter(is_new));
        let is_described = is_described && self.locals.len() - first <= LOCAL_LIMIT;
        if is_described {
            self.sets[index] = Some(first..self.locals.len());
        } else {
            self.locals.truncate(first);
        }
        if let Some(outer) = self.open.last_mut() {
            outer.is_described &= is_described;
            self.pending.extend_from_slice(&self.locals[first..]);
        }
    }

    /// Describes the next loop, once all have ended.
    pub(super) fn take(&mut self) -> Loop<'_> {
        self.taken += 1;
        let set = self.sets[self.taken - 1].clone();
        set.map_or(Loop::Unknown, |set| Loop::Assigning(&self.locals[set]))
    }
}
