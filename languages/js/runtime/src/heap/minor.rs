//! A minor collection: copies all that is live in the nursery to the old space.

use std::cell::Cell;

use super::old::OldSpace;
use super::trace::{trace, young_size};
use super::{Gc, Header, Kind, Visitor, state};
use crate::raw::Raw;
use crate::vm::Vm;

struct Evacuator<'a> {
    old: &'a mut OldSpace,
    /// Old cells that may still point into the nursery.
    pending: &'a mut Vec<Gc<Header>>,
}

impl Visitor for Evacuator<'_> {
    #[inline(always)]
    fn visit(&mut self, slot: &Cell<Raw>) {
        if let Some(cell) = slot.get().as_cell()
            && cell.has(state::YOUNG)
        {
            slot.set(self.evacuate(cell));
        }
    }
}

impl Evacuator<'_> {
    fn evacuate(&mut self, cell: Gc<Header>) -> Raw {
        let forwarding = cell.trailing::<Raw>();
        if cell.kind() == Kind::Forwarded {
            // SAFETY: the second word was written below.
            return unsafe { forwarding.read() };
        }
        let size = young_size(cell);
        let copy = self.old.allocate(size);
        let moved = Raw::from_address(copy);
        // SAFETY: both cells have `size` bytes, which are at least two words.
        unsafe {
            copy.copy_from_nonoverlapping(cell.pointer().cast(), size);
            forwarding.write(moved);
        }
        cell.kind.set(Kind::Forwarded);
        let copy = Gc::<Header>::from_raw(moved);
        copy.state.set(0);
        self.pending.push(copy);
        moved
    }
}

impl Vm {
    pub fn collect_minor(&self) {
        self.scripts.shed_trees();
        let heap = &self.heap;
        let (old, pending) =
            (&mut *heap.old.borrow_mut(), &mut *heap.remembered_cells.borrow_mut());
        let size_before = old.size();
        let mut evacuator = Evacuator { old, pending };
        self.visit_roots(&mut evacuator);
        self.stub_cache.trace(&mut evacuator);
        for slot in heap.remembered_slots.borrow_mut().drain(..) {
            // SAFETY: the slot is in an old cell, and none has been freed since it was recorded.
            evacuator.visit(unsafe { &*slot });
        }
        while let Some(cell) = evacuator.pending.pop() {
            cell.state.set(state::WATCHED);
            trace(cell, &mut evacuator);
        }
        if self.options.stress_collector {
            heap.nursery.poison();
        }
        heap.nursery.reset(evacuator.old.size() - size_before);
    }
}
