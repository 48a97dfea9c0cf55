//! Load forwarding: what memory is known to hold, during a walk in dominator order.
//!
//! The writes on the way to the current node form a chain of epochs that runs through its
//! dominators; where paths meet, one epoch stands for all that they wrote. A known value is still
//! good if no epoch since may have changed it. Each question follows a bounded number of links.

use rustc_hash::FxHashMap;
use surmise_ir::{
    Block, Column, Declarations, Effects, Function, Graph, HeapLocation, HeapRange, Node,
};

use crate::writes::{HeapSet, find_loop_writes};
use crate::{ControlFlow, LoopId};

/// The most epochs that one question looks at before it assumes the worst.
const BUDGET: usize = 24;
const KEPT_CAPACITY: usize = 256;
/// All facts are forgotten when there are this many, so that they stay in the processor's cache.
const FACT_LIMIT: usize = 3500;

surmise_ir::entity! {
    /// The state of memory between two writes.
    struct Epoch = "epoch";
}

/// What began an epoch.
#[derive(Clone, Copy, Debug)]
enum Change {
    Write(HeapRange, Option<HeapLocation>),
    Merge(HeapSet),
}

#[derive(Clone, Copy, Debug)]
struct Fact {
    value: Node,
    block: Block,
    epoch: Epoch,
}

#[derive(Debug, Default)]
pub(crate) struct KnownMemory {
    facts: FxHashMap<HeapLocation, Fact>,
    epochs: Column<Epoch, (Epoch, Change)>,
    current: Epoch,
    at_end: Column<Block, Epoch>,
    loop_writes: Column<LoopId, HeapSet>,
}

impl KnownMemory {
    pub(crate) fn reset(
        &mut self,
        function: &Function,
        declarations: &Declarations,
        flow: &ControlFlow,
    ) {
        self.facts.clear();
        self.facts.shrink_to(KEPT_CAPACITY);
        self.epochs.clear();
        self.current = Epoch::NONE;
        self.at_end.reset(function.graph.len(), Epoch::NONE);
        find_loop_writes(function, declarations, flow, &mut self.loop_writes);
    }

    pub(crate) fn enter(&mut self, block: Block, graph: &Graph, flow: &ControlFlow) {
        let Some(dominator) = flow.dominators.parent(block) else { return };
        self.current = self.at_end[dominator];
        let mut written = HeapSet::default();
        for &from in &graph.predecessors[block] {
            written.add(if flow.retreats(from, block) {
                flow.headed_by(block).map_or(HeapSet::ALL, |id| self.loop_writes[id])
            } else {
                self.written_between(self.current, self.at_end[from])
            });
        }
        if written != HeapSet::default() {
            self.begin(Change::Merge(written));
        }
    }

    pub(crate) fn leave(&mut self, block: Block) {
        self.at_end[block] = self.current;
    }

    /// Takes note of what a node writes.
    #[inline]
    pub(crate) fn apply(&mut self, effects: &Effects) {
        if !effects.writes.is_empty() {
            self.begin(Change::Write(effects.writes, effects.overwrites));
        }
    }

    /// Takes note that `place` holds `value` from here on.
    pub(crate) fn learn(&mut self, place: HeapLocation, value: Node, block: Block) {
        if self.facts.len() == FACT_LIMIT {
            self.facts.clear();
        }
        self.facts.insert(place, Fact { value, block, epoch: self.current });
    }

    /// What a load of `place`, which is in `heap`, would give here.
    pub(crate) fn recall(
        &self,
        place: HeapLocation,
        heap: HeapRange,
        block: Block,
        flow: &ControlFlow,
    ) -> Option<Node> {
        let fact = self.facts.get(&place)?;
        let spares = |change| match change {
            Some(Change::Write(range, other)) => {
                !range.overlaps(heap) || other.is_some_and(|other| place.is_beside(other))
            }
            Some(Change::Merge(written)) => !written.overlaps(heap),
            None => false,
        };
        (flow.dominators.dominates(fact.block, block)
            && (heap.is_empty() || self.changes(fact.epoch, self.current).all(spares)))
        .then_some(fact.value)
    }

    fn begin(&mut self, change: Change) {
        self.current = self.epochs.push((self.current, change));
    }

    fn written_between(&self, earlier: Epoch, later: Epoch) -> HeapSet {
        let mut written = HeapSet::default();
        for change in self.changes(earlier, later) {
            written.add(match change {
                Some(Change::Write(range, _)) => HeapSet::of(range),
                Some(Change::Merge(set)) => set,
                None => HeapSet::ALL,
            });
        }
        written
    }

    /// The changes from `later` back to `earlier`, ending in `None` if they are too many.
    fn changes(&self, earlier: Epoch, mut later: Epoch) -> impl Iterator<Item = Option<Change>> {
        (0..=BUDGET).map_while(move |step| {
            (later != earlier).then(|| {
                let change;
                (later, change) = self.epochs[later];
                (step < BUDGET).then_some(change)
            })
        })
    }
}
