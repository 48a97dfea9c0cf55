//! A major collection: empties the nursery, then marks and sweeps the old space.

use std::cell::Cell;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::trace::trace;
use super::{Gc, Header, Kind, MIN_MAJOR_THRESHOLD, Store, Visitor, state};
use crate::object::Shapes;
use crate::raw::Raw;
use crate::table::Entries;
use crate::vm::Vm;

struct Marker<'a> {
    shapes: &'a Shapes,
    pending: Vec<Gc<Header>>,
    weak_tables: Vec<Entries>,
    /// The values of weak tables that become live if their key does.
    ephemerons: FxHashMap<Raw, SmallVec<[Raw; 1]>>,
}

fn is_marked(value: Raw) -> bool {
    value.as_cell().is_none_or(|cell| cell.has(state::MARKED))
}

impl Visitor for Marker<'_> {
    #[inline(always)]
    fn visit(&mut self, slot: &Cell<Raw>) {
        if let Some(cell) = slot.get().as_cell()
            && !cell.has(state::MARKED)
        {
            cell.state.set(state::MARKED);
            self.pending.push(cell);
        }
    }

    #[inline]
    fn visit_shape(&mut self, id: u32) {
        if let Some(shape) = self.shapes.try_get(id) {
            self.visit_old(shape.raw());
        }
    }
}

impl Marker<'_> {
    fn drain(&mut self) {
        while let Some(cell) = self.pending.pop() {
            if cell.kind() == Kind::WeakStore {
                self.visit_weak_table(Entries(Gc::<Store>::from_raw(cell.raw())));
            } else {
                trace(cell, self);
            }
            if !self.ephemerons.is_empty() {
                let values = self.ephemerons.remove(&cell.raw()).unwrap_or_default();
                values.into_iter().for_each(|value| self.visit_old(value));
            }
        }
    }

    fn visit_weak_table(&mut self, table: Entries) {
        for (key, value) in table.pairs() {
            if is_marked(key) {
                self.visit_old(value);
            } else if !is_marked(value) {
                self.ephemerons.entry(key).or_default().push(value);
            }
        }
        self.weak_tables.push(table);
    }
}

impl Vm {
    pub fn collect_major(&self) {
        self.stub_cache.clear();
        self.collect_minor();
        let mut marker = Marker {
            shapes: &self.shapes,
            pending: Vec::new(),
            weak_tables: Vec::new(),
            ephemerons: FxHashMap::default(),
        };
        self.visit_roots(&mut marker);
        self.visit_old_roots(&mut marker);
        marker.drain();

        marker.weak_tables.iter().for_each(|table| table.retain(is_marked));
        self.atoms.retain(is_marked);
        self.shapes.retain(is_marked);
        let heap = &self.heap;
        heap.old.borrow_mut().sweep();
        self.scripts.forget_dead();

        // Near the limit there must still be room to allocate between collections.
        let live = heap.old_size();
        let threshold = live.saturating_mul(2).max(MIN_MAJOR_THRESHOLD).min(heap.limit);
        heap.major_threshold
            .set(threshold.max(live + heap.limit / 16 * usize::from(live > heap.limit / 2)));
        heap.external_growth.set(0);
    }
}
