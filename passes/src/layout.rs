//! Guesses how often each block and edge runs, and puts the cold blocks last.
//!
//! Linear in blocks and edges. The guesses use only exactly rounded float operations, so they are
//! the same on every host.

use surmise_ir::{Block, Column, Function, Lists, Op, Set};

use crate::ControlFlow;

/// How many times a loop is taken to run.
const TRIPS: f32 = 8.0;
/// The odds of an edge into cold code.
const COLD_ODDS: f32 = 1.0 / 1024.0;
/// The odds of an arm that calls against one that does not. Such arms tend to handle rare cases.
const CALL_ODDS: f32 = 0.25;
/// A block that is not cold runs at least this often, relative to its loop's header.
const WARM_FLOOR: f32 = 1.0 / 64.0;
const FREQUENCY_LIMIT: f32 = 1e9;

/// An edge, seen from its source.
#[derive(Clone, Copy, Debug, Default)]
pub struct Edge {
    /// Where it goes.
    pub to: Block,
    /// Its place among the predecessors there, and so among the operands of each phi.
    pub index: u32,
    /// The chance that it is the one taken.
    pub probability: f32,
}

/// Where blocks go, and how much each matters.
#[derive(Debug, Default)]
pub struct Layout {
    /// The blocks in the order of their code.
    pub placement: Vec<Block>,
    /// Runs of each block for one run of the function.
    pub frequencies: Column<Block, f32>,
    /// Each block's edges, in the order of its successors.
    pub edges: Lists<Block, Edge>,
    /// Runs of each edge, in the order of its target's predecessors.
    pub inflows: Lists<Block, f32>,
    /// Blocks that are marked cold, or from which every path traps, throws, deoptimizes or meets such a mark.
    unlikely: Set<Block>,
    /// Blocks that make a call and have one predecessor.
    calling_arms: Set<Block>,
    warm: Set<Block>,
    indices: Column<Block, u32>,
    switches: Vec<Block>,
}

impl Layout {
    /// Lays out `function`, and marks as cold each block that only cold edges reach.
    pub fn run(&mut self, function: &mut Function, flow: &ControlFlow) {
        self.list_edges(function, flow);
        self.find_unlikely(function, flow);
        self.frequencies.reset(function.graph.len(), 0.0);
        self.frequencies[Block::ENTRY] = 1.0;
        self.warm.reset(function.graph.len());
        self.warm.insert(Block::ENTRY);
        for &block in &flow.order {
            function.cold[block] = !self.warm.contains(block);
            self.settle_frequency(block, flow);
            self.spread(block, &function.cold, flow);
        }
        self.placement.clear();
        for cold in [false, true] {
            self.placement.extend(flow.order.iter().filter(|&&block| function.cold[block] == cold));
        }
    }

    fn list_edges(&mut self, function: &Function, flow: &ControlFlow) {
        let graph = &function.graph;
        self.edges.reset(0);
        self.inflows.reset(0);
        for block in function.order.keys() {
            self.edges
                .add(graph.successors[block].iter().map(|&to| Edge { to, ..Edge::default() }));
            self.inflows.add(graph.predecessors[block].iter().map(|_| 0.0));
        }
        // Searching a switch's list for each of its targets would be quadratic, so its edges are
        // dealt out to it first and put in order afterwards.
        self.indices.reset(graph.len(), 0);
        self.switches.clear();
        for &to in &flow.order {
            for (&from, index) in graph.predecessors[to].iter().zip(0..) {
                match &mut self.edges[from] {
                    [only] => only.index = index,
                    [first, second] => (if first.to == to { first } else { second }).index = index,
                    edges => {
                        let dealt = &mut self.indices[from];
                        self.switches.extend((*dealt == 0).then_some(from));
                        edges[*dealt as usize] = Edge { to, index, probability: 0.0 };
                        *dealt += 1;
                    }
                }
            }
        }
        for &from in &self.switches {
            self.edges[from].iter().for_each(|edge| self.indices[edge.to] = edge.index);
            for (edge, &to) in self.edges[from].iter_mut().zip(&graph.successors[from]) {
                (edge.to, edge.index) = (to, self.indices[to]);
            }
        }
    }

    fn find_unlikely(&mut self, function: &Function, flow: &ControlFlow) {
        self.unlikely.reset(function.graph.len());
        self.calling_arms.reset(function.graph.len());
        for &block in flow.order.iter().rev() {
            let calls =
                || function.order[block].iter().any(|&node| function.nodes.ops[node].is_call());
            if function.graph.predecessors[block].len() == 1 && calls() {
                self.calling_arms.insert(block);
            }
            let doomed = match &function.graph.successors[block] {
                [] => {
                    matches!(
                        function.nodes.ops[function.terminator(block)],
                        Op::Trap | Op::Throw | Op::Deoptimize
                    )
                }
                successors => successors.iter().all(|&next| self.unlikely.contains(next)),
            };
            if doomed || function.cold[block] {
                self.unlikely.insert(block);
            }
        }
    }

    /// Keeps the guesses from drifting: no block outruns its loop's header, or fades to nothing.
    fn settle_frequency(&mut self, block: Block, flow: &ControlFlow) {
        let headed = flow.headed_by(block);
        let within = headed.map_or(flow.loop_of(block), |id| flow.loops[id].parent);
        let ceiling = within.map_or(1.0, |id| self.frequencies[flow.loops[id].header]);
        let floor = if self.warm.contains(block) { WARM_FLOOR } else { WARM_FLOOR * COLD_ODDS };
        let entries = self.frequencies[block].clamp(ceiling * floor, ceiling);
        let runs = if headed.is_some() { entries * TRIPS } else { entries };
        self.frequencies[block] = runs.clamp(1.0 / FREQUENCY_LIMIT, FREQUENCY_LIMIT);
    }

    fn spread(&mut self, block: Block, marked: &Column<Block, bool>, flow: &ControlFlow) {
        // Where every path is doomed, as in a `main` that ends by exiting, none is colder.
        let is_doomed = self.unlikely.contains(block);
        let is_warm = self.warm.contains(block);
        let mut total = 0.0;
        for edge in &mut self.edges[block] {
            let is_forward = !flow.retreats(block, edge.to);
            let is_cold =
                is_forward && (marked[edge.to] || (self.unlikely.contains(edge.to) && !is_doomed));
            edge.probability = if is_cold {
                COLD_ODDS
            } else if flow.exits_loop(block, edge.to) {
                1.0 / (TRIPS - 1.0)
            } else if self.calling_arms.contains(edge.to) {
                CALL_ODDS
            } else {
                1.0
            };
            total += edge.probability;
            if is_warm && !is_cold && is_forward {
                self.warm.insert(edge.to);
            }
        }
        for edge in &mut self.edges[block] {
            edge.probability /= total;
            let runs = self.frequencies[block] * edge.probability;
            self.inflows[edge.to][edge.index as usize] = runs;
            if !flow.retreats(block, edge.to) {
                self.frequencies[edge.to] += runs;
            }
        }
    }
}
