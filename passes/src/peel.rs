//! Copies the first iteration of an innermost loop in front of it.
//!
//! A guard keeps everything after it from being hoisted. Once the copy has made the checks and
//! loads that do not vary, simplifying removes them from the loop.
//!
//! Near-linear in nodes and operands. Copies add at most as many nodes as the function had.

use smallvec::SmallVec;
use surmise_ir::{
    Block, Column, Declarations, Defines, Effects, Function, Inst, Lists, Node, Op, Origin, Set,
    Type,
};

use crate::regions::Regions;
use crate::writes::{HeapSet, find_loop_writes};
use crate::{ControlFlow, LoopId};

/// The most nodes in a loop that is peeled.
const SIZE_LIMIT: usize = 600;

/// The pass.
#[derive(Debug, Default)]
pub struct Peel {
    writes: Column<LoopId, HeapSet>,
    invariant: Set<Node>,
    /// The blocks to copy, for each loop that is peeled: its own, and those that only it can precede.
    peeled: Lists<LoopId, Block>,
    regions: Regions,
}

impl Peel {
    /// Peels the loops that gain by it, and tells whether there were any.
    pub fn run(
        &mut self,
        function: &mut Function,
        declarations: &Declarations,
        flow: &ControlFlow,
    ) -> bool {
        if flow.loops.is_empty() {
            return false;
        }
        find_loop_writes(function, declarations, flow, &mut self.writes);
        self.invariant.reset(function.nodes.len());
        self.peeled.reset(flow.loops.len());
        self.regions.reset(function);
        let mut is_outer = Set::default();
        is_outer.reset(flow.loops.len());
        flow.loops
            .values()
            .iter()
            .filter_map(|info| info.parent)
            .for_each(|outer| _ = is_outer.insert(outer));
        for id in flow.loops.keys().filter(|&id| !is_outer.contains(id)) {
            if self.gains(function, declarations, flow, id) {
                self.choose_region(function, flow, id);
            }
        }
        if self.peeled.keys().all(|id| self.peeled[id].is_empty()) {
            return false;
        }
        self.regions.close(function, flow);
        for id in self.peeled.keys() {
            if let Some(&header) = self.peeled[id].first() {
                let first = self.regions.copy(function, &self.peeled[id]);
                self.enter_through_copy(function, header, first);
            }
        }
        true
    }

    /// Whether each iteration repeats a check or a load, or unboxes what the one before has boxed.
    fn gains(
        &mut self,
        function: &Function,
        declarations: &Declarations,
        flow: &ControlFlow,
        id: LoopId,
    ) -> bool {
        let (Function { nodes, phis, order, .. }, info) = (function, &flow.loops[id]);
        let is_boxed_late = |&phi: &Node| {
            let boxes = || nodes.args[phi].iter().filter(|&&arg| nodes.ops[arg] == Op::Box);
            boxes().count() < nodes.args[phi].len()
                && boxes().any(|&arg| flow.contains(id, nodes.blocks[arg]))
        };
        let always =
            flow.body(id).iter().filter(|&&block| flow.dominators.dominates(block, info.latch));
        let mut repeats = |&node: &Node| {
            let (op, effects) = (nodes.ops[node], Effects::of(nodes, declarations, node));
            let is_fixed =
                |&arg: &Node| self.invariant.contains(arg) || !flow.contains(id, nodes.blocks[arg]);
            let leaves = || {
                function.graph.successors[nodes.blocks[node]]
                    .iter()
                    .any(|&to| !flow.contains(id, to))
            };
            let is_known_after = match effects.defines {
                Defines::Nothing => op == Op::Branch && leaves(),
                Defines::Value => op != Op::Assume,
                Defines::Location(_, value) => {
                    value == node && !self.writes[id].overlaps(effects.reads)
                }
            };
            let args = &nodes.args[node][..nodes.args[node].len() - usize::from(op.is_guard())];
            is_known_after
                && args.iter().all(is_fixed)
                && self.invariant.insert(node)
                && effects.depends_on_control
        };
        phis[info.header].iter().any(is_boxed_late)
            || always.flat_map(|&block| &order[block]).any(&mut repeats)
    }

    fn choose_region(
        &mut self,
        Function { nodes, graph, order, .. }: &Function,
        flow: &ControlFlow,
        id: LoopId,
    ) {
        self.peeled.set(id, flow.body(id).iter().copied());
        let (mut next, mut size) = (0, 0);
        while let Some(&block) = self.peeled[id].get(next) {
            size += order[block].len();
            // One area serves all iterations.
            if size > SIZE_LIMIT
                || order[block].iter().any(|&node| nodes.ops[node] == Op::StackArea)
            {
                return self.peeled.truncate(id, 0);
            }
            // The successors of an invoke can have no other predecessor.
            if order[block].last().is_some_and(|&last| nodes.ops[last] == Op::Invoke) {
                graph.successors[block]
                    .iter()
                    .filter(|&&to| !flow.contains(id, to))
                    .for_each(|&to| self.peeled.push(id, to));
            }
            next += 1;
        }
        self.regions.add(&self.peeled[id]);
    }

    /// Leads the ways into the loop to its copy, and the copy's back edges to the loop.
    fn enter_through_copy(&self, function: &mut Function, header: Block, first: Block) {
        let between = function.add_block();
        let is_back: SmallVec<[bool; 4]> = function.graph.predecessors[header]
            .iter()
            .map(|&from| self.regions.head(from) == Some(header))
            .collect();
        fn those<T: Copy>(all: &[T], is_back: &[bool], back: bool) -> SmallVec<[T; 4]> {
            all.iter()
                .zip(is_back)
                .filter(|(_, is_back)| **is_back == back)
                .map(|(&item, _)| item)
                .collect()
        }
        for index in 0..function.phis[header].len() {
            let phi = function.phis[header][index];
            let (twin, ty) = (self.regions.copies[phi], function.nodes.types[phi]);
            let second = those(&function.nodes.args[twin], &is_back, true);
            let second =
                function.append(between, Inst::new(Op::Phi, ty, &second), Origin::default());
            let args = &mut function.nodes.args;
            args.set(twin, those(&args[twin], &is_back, false));
            args.set(phi, [second].into_iter().chain(those(&args[phi], &is_back, true)));
        }
        function.append(between, Inst::new(Op::Jump, Type::Void, &[]), Origin::default());
        let graph = &mut function.graph;
        let [entries, latches] =
            [false, true].map(|back| those(&graph.predecessors[first], &is_back, back));
        for (sources, old, new) in [(entries, header, first), (latches, first, between)] {
            for &from in &sources {
                graph.successors[from].iter_mut().filter(|to| **to == old).for_each(|to| *to = new);
            }
            graph.predecessors.set(new, sources);
        }
        graph.successors.push(between, header);
        graph.predecessors.set(
            header,
            [between].into_iter().chain(those(&graph.predecessors[header], &is_back, true)),
        );
    }
}
