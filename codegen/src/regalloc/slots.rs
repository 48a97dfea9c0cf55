//! Spill slots. A phi shares one with its operands wherever their lives do not overlap, so that
//! values which stay in memory cost no moves. Such webs then reuse each other's slots in turn.
//!
//! O(n log² n) in the live ranges of spilled values.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use rustc_hash::FxHashSet;
use surmise_ir::{Column, Entity, Lists, Node, Op};

use super::Allocation;
use super::liveness::Liveness;
use crate::select::Selection;
use crate::{Input, Machine};

surmise_ir::entity! {
    /// Spilled values that share a slot. At first each value has one, in the order of
    /// `Allocation::spilled`.
    struct Web = "web";
}

/// A stretch of the allocation order, end excluded. One that ends where another starts is read by
/// the node that defines the other.
#[derive(Clone, Copy, Debug)]
struct Stretch {
    start: u32,
    end: u32,
}

#[derive(Debug, Default)]
pub(super) struct SlotAllocator {
    webs: Column<Node, Web>,
    /// The web that each has joined, or itself.
    leaders: Column<Web, Web>,
    stretches: Lists<Web, Stretch>,
    /// The stretches of the webs that others have tried to join: ends, by web and start.
    indexed: BTreeMap<(Web, u32), u32>,
    is_indexed: Column<Web, bool>,
    /// Pairs that were found to overlap.
    apart: FxHashSet<(Web, Web)>,
    offsets: Column<Web, u32>,
    hulls: Vec<(u32, u32, Web)>,
    /// For slots of four and eight bytes: when each falls free, and its offset.
    slots: [BinaryHeap<Reverse<(u32, u32)>>; 2],
}

impl SlotAllocator {
    /// Decides where each spilled value is stored, and when. Gives the end of the slots.
    pub(super) fn run(
        &mut self,
        machine: &Machine,
        input: Input<'_>,
        liveness: &Liveness,
        selection: &Selection,
        allocation: &mut Allocation,
    ) -> u32 {
        let nodes = &input.function.nodes;
        let start = selection.frame.outgoing_bytes(machine);
        if allocation.spilled.is_empty() {
            return start;
        }
        self.webs.reset(nodes.len(), Web::NONE);
        self.leaders.clear();
        for &value in &allocation.spilled {
            self.webs[value] = self.leaders.push(Web::new(self.leaders.len()));
            let spill = &mut allocation.spills[value];
            spill.at_definition =
                spill.eviction_cost >= input.layout.frequencies[nodes.blocks[value]];
        }
        self.find_stretches(input, liveness, selection);

        self.indexed.clear();
        self.apart = FxHashSet::default();
        self.is_indexed.reset(self.leaders.len(), false);
        for &phi in allocation.spilled.iter().filter(|&&value| nodes.ops[value] == Op::Phi) {
            for &operand in &nodes.args[phi] {
                if let Some(web) = self.webs[operand].some() {
                    self.join(self.webs[phi], web);
                }
            }
        }

        let bytes =
            |web: Web| nodes.types[allocation.spilled[web.index()]].bits(machine.pointer_bits) / 8;
        let end = self.place_webs(start, bytes);
        for (web, &value) in self.leaders.keys().zip(&allocation.spilled) {
            let leader = self.leader(web);
            allocation.spills[value].offset = self.offsets[leader];
        }
        end
    }

    fn find_stretches(
        &mut self,
        Input { function, flow, .. }: Input<'_>,
        liveness: &Liveness,
        selection: &Selection,
    ) {
        let Self { webs, stretches, .. } = self;
        stretches.reset(self.leaders.len());
        let mut start = 0;
        for &block in &flow.order {
            // A value lives to the end of the block unless a use there says otherwise.
            let order = &selection.order[block];
            let end = start + order.len() as u32 + 1;
            let open = |stretches: &mut Lists<Web, Stretch>, value: Node, start| {
                if let Some(web) = webs[value].some() {
                    match stretches[web].last_mut() {
                        Some(last) if last.end == start => last.end = end,
                        _ => stretches.push(web, Stretch { start, end }),
                    }
                }
            };
            let live_in = liveness.live_in[block].iter().map(|live| live.value);
            live_in
                .chain(function.phis[block].iter().copied())
                .for_each(|v| open(stretches, v, start));
            for (&node, position) in order.iter().zip(start + 1..) {
                for operand in
                    selection.operands[node].iter().filter(|operand| operand.next.is_dead())
                {
                    let web = operand.value.some().and_then(|value| webs[value].some());
                    if let Some(last) = web.and_then(|web| stretches[web].last_mut()) {
                        last.end = position;
                    }
                }
                selection.shapes[node].results().for_each(|value| open(stretches, value, position));
            }
            start = end;
        }
        // Where a resident value is live is not known.
        for &value in &liveness.residents {
            stretches.set(webs[value], [Stretch { start: 0, end: start }]);
        }
    }

    fn leader(&mut self, mut web: Web) -> Web {
        while self.leaders[web] != web {
            self.leaders[web] = self.leaders[self.leaders[web]];
            web = self.leaders[web];
        }
        web
    }

    /// Makes two webs one unless they overlap, in time that depends on the smaller.
    fn join(&mut self, a: Web, b: Web) {
        let mut pair = [self.leader(a), self.leader(b)];
        pair.sort_by_key(|&web| self.stretches[web].len());
        let [small, large] = pair;
        if small == large || self.apart.contains(&(small, large)) {
            return;
        }
        if !std::mem::replace(&mut self.is_indexed[large], true) {
            self.indexed.extend(self.stretches[large].iter().map(|s| ((large, s.start), s.end)));
        }
        let overlaps = |stretch: &Stretch| {
            let before = self.indexed.range((large, 0)..(large, stretch.end)).next_back();
            before.is_some_and(|(_, &end)| end > stretch.start)
        };
        if self.stretches[small].iter().any(overlaps) {
            self.apart.insert((small, large));
            return;
        }
        for index in 0..self.stretches[small].len() {
            let stretch = self.stretches[small][index];
            self.indexed.insert((large, stretch.start), stretch.end);
            self.stretches.push(large, stretch);
        }
        self.leaders[small] = large;
    }

    /// Gives each leading web the slot that fell free first, or a new one.
    fn place_webs(&mut self, mut end: u32, bytes: impl Fn(Web) -> u32) -> u32 {
        self.hulls.clear();
        for web in self.leaders.keys().filter(|&web| self.leaders[web] == web) {
            let hull = |(start, end): (u32, u32), s: &Stretch| (start.min(s.start), end.max(s.end));
            let (start, end) = self.stretches[web].iter().fold((u32::MAX, 0), hull);
            self.hulls.push((start, end, web));
        }
        self.hulls.sort_unstable();
        self.offsets.reset(self.leaders.len(), 0);
        self.slots.iter_mut().for_each(BinaryHeap::clear);
        for &(start, last, web) in &self.hulls {
            let size = bytes(web);
            let slots = &mut self.slots[usize::from(size == 8)];
            let offset = match slots.peek() {
                Some(&Reverse((free_from, offset))) if free_from <= start => {
                    slots.pop();
                    offset
                }
                _ => {
                    end = end.next_multiple_of(size) + size;
                    end - size
                }
            };
            slots.push(Reverse((last, offset)));
            self.offsets[web] = offset;
        }
        end
    }
}
