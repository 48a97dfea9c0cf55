//! Finds the locals that each loop assigns, so that the builder makes phis for those alone.

use std::ops::Range;

use surmise::ir::Loop;

/// A loop whose locals make more ranges than this is not described, which keeps deep nests linear.
const RANGE_LIMIT: usize = 1024;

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
    pending: Vec<Range<u32>>,
    /// For each loop, in the order in which they start, its part of `locals`.
    sets: Vec<Option<Range<usize>>>,
    locals: Vec<Range<u32>>,
    taken: usize,
}

impl Loops {
    pub(super) fn reset(&mut self) {
        self.open.clear();
        self.pending.clear();
        self.sets.clear();
        self.locals.clear();
        self.taken = 0;
    }

    pub(super) fn begin(&mut self) {
        let (index, start) = (self.sets.len(), self.pending.len());
        self.open.push(OpenLoop { index, start, is_described: true });
        self.sets.push(None);
    }

    #[inline]
    pub(super) fn assign(&mut self, local: u32) {
        if !self.open.is_empty() {
            self.pending.push(local..local + 1);
        }
    }

    pub(super) fn end(&mut self) {
        let Some(OpenLoop { index, start, is_described }) = self.open.pop() else { return };
        self.pending[start..].sort_unstable_by_key(|range| range.start);
        let first = self.locals.len();
        for range in self.pending.drain(start..) {
            match self.locals[first..].last_mut() {
                Some(last) if range.start <= last.end => last.end = last.end.max(range.end),
                _ => self.locals.push(range),
            }
        }
        let is_described = is_described && self.locals.len() - first <= RANGE_LIMIT;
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
        set.map_or(Loop::Unknown, |set| Loop::AssigningRanges(&self.locals[set]))
    }
}
