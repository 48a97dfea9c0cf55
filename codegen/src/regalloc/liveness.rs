//! Which values are live, how soon each is likely to be used, and whether it must outlast a call.
//!
//! Blocks are scanned backward. Those in loops are scanned twice, which is exact for SSA form: a
//! value that is live into a loop's header, and is no phi of it, is live in the whole loop.
//!
//! At most [`LIVE_LIMIT`] values are tracked from block to block, which keeps the time linear. The
//! rest become *resident*: they are stored when they are defined, and can be reloaded anywhere.
//! Traced values are exempt, because stack maps must be exact.

use std::ops::Range;

use surmise_ir::{Block, Column, Function, Lists, Node, Op, Set};
use surmise_passes::LoopId;

use super::allocation::Root;
use super::live_set::{Live, LiveSet, NextUse};
use crate::location::Location;
use crate::select::{Constraint, Demand, Output, Selection};
use crate::{Error, Input, Reg};

const LIVE_LIMIT: usize = 160;
/// An irreducible graph is scanned until nothing changes. After this many rounds, values become
/// resident instead.
const ROUND_LIMIT: usize = 12;
/// Constants may stay in registers around an innermost loop of at most this many blocks.
const CONSTANT_LOOP_LIMIT: usize = 24;

/// Distances count nodes; a call counts as this many.
pub(super) const CALL_DISTANCE: f32 = 20.0;
/// Leaving a loop counts as this many, so that any use within the loop is nearer.
pub(super) const EXIT_DISTANCE: f32 = 1e5;
/// The distance of a use that does not need a register.
const FAR: f32 = 1e8;

/// The register that would save a move.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Hint {
    /// The phi or tied result that the value flows into.
    pub(super) follower: Node,
    /// The register that a use demands.
    pub(super) fixed: Option<Reg>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct LoopSummary {
    /// The most values of each class that are live at once, outside cold blocks.
    pub(super) pressure: [u32; 2],
    /// Whether most iterations make a call.
    pub(super) calls: bool,
    keeps_constants: bool,
}

#[derive(Debug, Default)]
pub(super) struct Liveness {
    /// The values that are live into each block, without its phis.
    pub(super) live_in: Lists<Block, Live>,
    /// The future of each value, seen from its definition.
    pub(super) definitions: Column<Node, NextUse>,
    pub(super) hints: Column<Node, Hint>,
    pub(super) lengths: Column<Block, f32>,
    pub(super) loops: Column<LoopId, LoopSummary>,
    pub(super) residents: Vec<Node>,
    is_resident: Set<Node>,
    live: LiveSet,
    kept: Vec<Live>,
    limit: usize,
    /// How often each loop makes a call.
    call_counts: Column<LoopId, f32>,
}

impl Liveness {
    /// Also fills in each operand's `next`, and lists each call's `roots`.
    pub(super) fn run(
        &mut self,
        input: Input<'_>,
        selection: &mut Selection,
        roots: &mut Lists<Node, Root>,
    ) -> Result<(), Error> {
        let flow = input.flow;
        self.reset(input, selection);
        let mut scan_all = |this: &mut Self, ranks: Range<usize>| {
            let blocks = flow.order[ranks].iter().rev();
            blocks
                .fold(false, |changed, &block| this.scan(input, selection, roots, block) | changed)
        };
        if flow.irreducible {
            let mut rounds = 0;
            while scan_all(self, 0..flow.order.len()) {
                rounds += 1;
                self.limit = if rounds < ROUND_LIMIT { LIVE_LIMIT } else { 0 };
            }
        } else {
            for (rank, &block) in flow.order.iter().enumerate().rev() {
                scan_all(self, rank..rank + 1);
                if let Some(id) =
                    flow.headed_by(block).filter(|&id| flow.loops[id].parent.is_none())
                {
                    self.extend_to_inner_loops(input, id);
                    scan_all(self, rank..flow.loops[id].ranks.end as usize);
                }
            }
        }
        for (id, info) in flow.loops.iter() {
            if let Some(parent) = info.parent {
                let inner = self.loops[id].pressure;
                raise(&mut self.loops[parent].pressure, inner);
            }
        }
        self.live_in[Block::ENTRY].first().map_or(Ok(()), |live| Err(Error::Undefined(live.value)))
    }

    fn reset(&mut self, Input { function, flow, layout, .. }: Input<'_>, selection: &Selection) {
        let (nodes, blocks) = (function.nodes.len(), function.graph.len());
        self.live_in.reset(blocks);
        self.lengths.reset(blocks, 0.0);
        self.definitions.reset(nodes, NextUse::NOW);
        self.hints.reset(nodes, Hint::default());
        self.live.reserve(nodes);
        self.residents.clear();
        self.is_resident.reset(nodes);
        self.limit = LIVE_LIMIT;

        self.loops.clear();
        self.call_counts.reset(flow.loops.len(), 0.0);
        for &block in flow.order.iter().filter(|&&block| selection.calling.contains(block)) {
            if let Some(id) = flow.loop_of(block) {
                self.call_counts[id] += layout.frequencies[block];
            }
        }
        for (id, info) in flow.loops.iter() {
            let count = self.call_counts[id];
            let calls = count >= 0.5 * layout.frequencies[info.header];
            let body = flow.body(id);
            let keeps_constants = !calls
                && body.len() <= CONSTANT_LOOP_LIMIT
                && body.iter().all(|&block| flow.loop_of(block) == Some(id));
            self.loops.push(LoopSummary { pressure: [0; 2], calls, keeps_constants });
            if let Some(parent) = info.parent {
                self.call_counts[parent] += count;
            }
        }
    }

    /// Makes what is live around each loop live into the headers of the loops inside it.
    fn extend_to_inner_loops(
        &mut self,
        Input { function, flow, .. }: Input<'_>,
        outermost: LoopId,
    ) {
        for &header in flow.body(outermost) {
            let Some(parent) = flow.headed_by(header).and_then(|id| flow.loops[id].parent) else {
                continue;
            };
            self.live.clear();
            for (block, extra) in [(header, 0.0), (flow.loops[parent].header, EXIT_DISTANCE)] {
                for &live in &self.live_in[block] {
                    self.live.entry(live.value, || live.with(live.next.shifted(extra)));
                }
            }
            self.record_live_in(function, header, 0.0, true);
        }
    }

    /// Scans one block, and tells whether that changed what is live.
    fn scan(
        &mut self,
        input: Input<'_>,
        selection: &mut Selection,
        roots: &mut Lists<Node, Root>,
        block: Block,
    ) -> bool {
        let Input { function, flow, .. } = input;
        let nodes = &function.nodes;
        self.start_at_end(input, block);
        let (mut now, mut pressure) = (0.0, self.live.counts);
        for &node in selection.order[block].iter().rev() {
            let shape = &selection.shapes[node];
            shape.results().for_each(|value| self.definitions[value] = self.live.remove(value));
            let operands = &mut selection.operands[node];
            let is_tracked = |value: Node| value != Node::NONE && nodes.ops[value] != Op::Pinned;
            let mut has_state = false;
            for operand in operands.iter_mut().filter(|operand| is_tracked(operand.value)) {
                operand.next = self.live.next_use(operand.value);
                self.note_hint(operand.value, operand.demand);
                has_state |= matches!(operand.demand, Demand::State);
            }
            if let (Output::Tied | Output::TiedToEither, [first, ..]) = (shape.output, &*operands)
                && first.next.is_dead()
            {
                self.hints[first.value].follower = shape.result;
            }
            let used = || operands.iter().filter(|operand| is_tracked(operand.value));
            let unneeded =
                |value| move || Live::new(nodes, value, NextUse { at: FAR, crossing: 0.0 });
            if has_state {
                for operand in used().filter(|operand| operand.demand == Demand::State) {
                    self.live.entry(operand.value, unneeded(operand.value));
                }
            }
            now -= 1.0;
            if shape.is_call {
                now -= CALL_DISTANCE;
                self.live.pass_call();
                if selection.has_traced_values {
                    let live = self.live.members.iter().map(|live| live.value);
                    let traced =
                        live.filter(|&v| nodes.types[v].is_traced() && !nodes.ops[v].floats());
                    roots.set(
                        node,
                        traced.map(|value| Root {
                            value,
                            reg: None,
                            is_stored: true,
                            tag: Location::Nowhere,
                        }),
                    );
                }
            }
            for operand in used().filter(|operand| operand.demand != Demand::State) {
                // A constant can be made right where a call wants it.
                let is_made_in_place = shape.is_call && nodes.ops[operand.value].floats();
                if !is_made_in_place {
                    self.live.entry(operand.value, unneeded(operand.value)).at = now;
                }
            }
            raise(&mut pressure, self.live.counts);
        }
        for &phi in &function.phis[block] {
            self.definitions[phi] = self.live.remove(phi).shifted(-now);
        }
        self.lengths[block] = -now;

        let summary = flow.loop_of(block).map(|id| &mut self.loops[id]);
        let keeps_constants = summary.as_ref().is_some_and(|summary| summary.keeps_constants);
        if let Some(summary) = summary.filter(|_| !function.cold[block]) {
            raise(&mut summary.pressure, pressure);
        }
        let before = (self.live_in[block].len(), self.residents.len());
        self.record_live_in(function, block, -now, keeps_constants);
        before != (self.live_in[block].len(), self.residents.len())
    }

    #[inline]
    fn note_hint(&mut self, value: Node, demand: Demand) {
        if let Demand::Operand(Constraint::Fixed(reg)) = demand {
            self.hints[value].fixed = Some(reg);
        }
    }

    /// Finds what is live out of `block`. A value's distance is the harmonic mean over the edges,
    /// so a use on every path is nearer than the same use on one path of many.
    fn start_at_end(&mut self, Input { function, flow, layout, .. }: Input<'_>, block: Block) {
        let nodes = &function.nodes;
        self.live.clear();
        let edges = &layout.edges[block];
        for (position, edge) in edges.iter().enumerate() {
            let extra = if flow.exits_loop(block, edge.to) { EXIT_DISTANCE } else { 1.0 };
            // Until the end, `at` holds the sum of the weighted reciprocals.
            let share = |next: NextUse| NextUse {
                at: edge.probability / (nearer(next.at, FAR) + extra),
                crossing: edge.probability * next.crossing,
            };
            let add = |set: &mut LiveSet, live: Live| {
                let (sum, share) =
                    (set.entry(live.value, || live.with(NextUse::NOW)), share(live.next));
                *sum = NextUse { at: sum.at + share.at, crossing: sum.crossing + share.crossing };
            };
            let inherited = &self.live_in[edge.to];
            let (own, other) = (flow.loop_of(block), flow.loop_of(edge.to));
            let drops_constants =
                own != other && other.is_some_and(|id| self.loops[id].keeps_constants);
            if position == 0 && !drops_constants {
                self.live.fill(inherited, share);
            } else {
                let inherited = inherited.iter().filter(|live| !(drops_constants && live.floats));
                inherited.for_each(|&live| add(&mut self.live, live));
            }
            for &phi in &function.phis[edge.to] {
                let live =
                    Live::new(nodes, nodes.args[phi][edge.index as usize], self.definitions[phi]);
                if !live.floats {
                    add(&mut self.live, live);
                    self.hints[live.value].follower = phi;
                }
            }
        }
        for Live { next, .. } in &mut self.live.members {
            *next =
                NextUse { at: nearer(next.at.recip(), FAR), crossing: nearer(next.crossing, 1.0) };
        }
    }

    fn record_live_in(
        &mut self,
        function: &Function,
        block: Block,
        length: f32,
        keeps_constants: bool,
    ) {
        let nodes = &function.nodes;
        let is_kept = |live: &&Live| {
            (keeps_constants || !live.floats)
                && (self.residents.is_empty() || !self.is_resident.contains(live.value))
        };
        let members = self.live.members.iter().filter(is_kept);
        let members = members.map(|&live| live.with(self.live.future(live).shifted(length)));
        if self.live.members.len() <= self.limit {
            return self.live_in.set(block, members);
        }

        self.kept.clear();
        self.kept.extend(members);
        self.kept.sort_by(|a, b| a.next.at.total_cmp(&b.next.at));
        // Leaving some room makes this sort rare.
        let mut room = self.limit / 2;
        self.kept.retain(|&Live { value, floats, .. }| {
            if nodes.types[value].is_traced() && !floats {
                return true;
            }
            let fits = room > 0;
            room = room.saturating_sub(1);
            if !fits && !floats && self.is_resident.insert(value) {
                self.residents.push(value);
            }
            fits
        });
        self.live_in.set(block, self.kept.iter().copied());
    }
}

/// `f32::min` without its care for NaN, which no distance is.
#[inline]
fn nearer(a: f32, b: f32) -> f32 {
    if a < b { a } else { b }
}

#[inline]
fn raise(highest: &mut [u32; 2], counts: [u32; 2]) {
    *highest = [highest[0].max(counts[0]), highest[1].max(counts[1])];
}
