//! Summaries of what a stretch of code may write.

use surmise_ir::{Column, Declarations, Effects, Function, HeapRange};

use crate::{ControlFlow, LoopId};

/// A set of heaps that may claim too many: heaps whose numbers are equal modulo 64 share a bit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct HeapSet(u64);

impl HeapSet {
    pub(crate) const ALL: Self = Self(u64::MAX);

    #[inline]
    pub(crate) fn of(range: HeapRange) -> Self {
        match range.end - range.start {
            len @ 0..64 => Self(((1_u64 << len) - 1).rotate_left(range.start)),
            _ => Self::ALL,
        }
    }

    #[inline]
    pub(crate) fn add(&mut self, other: Self) {
        self.0 |= other.0;
    }

    #[inline]
    pub(crate) fn overlaps(self, range: HeapRange) -> bool {
        self.0 & Self::of(range).0 != 0
    }
}

/// Finds what each loop may write, inner loops included. Linear in the nodes within loops.
pub(crate) fn find_loop_writes(
    function: &Function,
    declarations: &Declarations,
    flow: &ControlFlow,
    writes: &mut Column<LoopId, HeapSet>,
) {
    writes.reset(flow.loops.len(), HeapSet::default());
    for (id, &block) in flow.order.iter().filter_map(|block| Some((flow.loop_of(*block)?, block))) {
        for &node in
            function.order[block].iter().filter(|&&node| !function.nodes.ops[node].is_pure())
        {
            writes[id].add(HeapSet::of(Effects::of(&function.nodes, declarations, node).writes));
        }
    }
    for (id, info) in flow.loops.iter() {
        if let Some(parent) = info.parent {
            let inner = writes[id];
            writes[parent].add(inner);
        }
    }
}
