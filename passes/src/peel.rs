//! Copies the first iteration of an innermost loop in front of it.
//!
//! A guard keeps everything after it from being hoisted. Once the copy has made the checks and
//! loads that do not vary, simplifying removes them from the loop.
//!
//! Near-linear in nodes and operands. Copies add at most as many nodes as the function had.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use surmise_ir::{
    Block, Column, Declarations, Defines, Effects, Function, Inst, Lists, Node, Op, Origin, Set,
    Type,
};

use crate::edges::add_edge;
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
    regions: Lists<LoopId, Block>,
    region_of: Column<Block, LoopId>,
    /// The phi that stands for a value in a block after its region.
    closed: FxHashMap<(Node, Block), Node>,
    unfinished: Vec<(Node, Node)>,
    pending: Vec<Node>,
    copies: Column<Node, Node>,
    block_copies: Column<Block, Block>,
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
        self.regions.reset(flow.loops.len());
        self.region_of.reset(function.graph.len(), LoopId::NONE);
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
        if self.regions.keys().all(|id| self.regions[id].is_empty()) {
            return false;
        }
        self.close_regions(function, flow);
        self.copies.reset(function.nodes.len(), Node::NONE);
        self.block_copies.reset(function.graph.len(), Block::NONE);
        for id in self.regions.keys() {
            if !self.regions[id].is_empty() {
                self.copy_region(function, id);
                self.enter_through_copy(function, id);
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
        self.regions.set(id, flow.body(id).iter().copied());
        let (mut next, mut size) = (0, 0);
        while let Some(&block) = self.regions[id].get(next) {
            size += order[block].len();
            // One area serves all iterations.
            if size > SIZE_LIMIT
                || order[block].iter().any(|&node| nodes.ops[node] == Op::StackArea)
            {
                return self.regions.truncate(id, 0);
            }
            // The successors of an invoke can have no other predecessor.
            if order[block].last().is_some_and(|&last| nodes.ops[last] == Op::Invoke) {
                graph.successors[block]
                    .iter()
                    .filter(|&&to| !flow.contains(id, to))
                    .for_each(|&to| self.regions.push(id, to));
            }
            next += 1;
        }
        self.regions[id].iter().for_each(|&block| self.region_of[block] = id);
    }

    /// Makes values leave their regions through phis only, so that a copy just adds operands.
    fn close_regions(&mut self, function: &mut Function, flow: &ControlFlow) {
        self.closed.clear();
        let mut pending = std::mem::take(&mut self.pending);
        for &block in &flow.order {
            pending.clear();
            pending.extend(&function.phis[block]);
            self.unfinished.extend(pending.iter().map(|&phi| (phi, Node::NONE)));
            pending.clear();
            pending.extend(&function.order[block]);
            function.order.truncate(block, 0);
            for &node in &pending {
                self.close_operands(function, flow, block, node);
                function.order.push(block, node);
            }
        }
        self.pending = pending;
        while let Some((phi, value)) = self.unfinished.pop() {
            let block = function.nodes.blocks[phi];
            for edge in 0..function.graph.predecessors[block].len() {
                let operand = value.some().unwrap_or(function.nodes.args[phi][edge]);
                function.nodes.args[phi][edge] = self.value_in(
                    function,
                    flow,
                    function.graph.predecessors[block][edge],
                    operand,
                );
            }
        }
    }

    fn close_operands(
        &mut self,
        function: &mut Function,
        flow: &ControlFlow,
        block: Block,
        node: Node,
    ) {
        for index in 0..function.nodes.args[node].len() {
            function.nodes.args[node][index] =
                self.value_in(function, flow, block, function.nodes.args[node][index]);
        }
    }

    /// What stands for `value` at the end of `block`, as far as that is listed.
    fn value_in(
        &mut self,
        function: &mut Function,
        flow: &ControlFlow,
        block: Block,
        mut value: Node,
    ) -> Node {
        while let Some(id) = self.region_of[function.nodes.blocks[value]].some()
            && id != self.region_of[block]
        {
            let Inst { op, ty, args, immediate } = function.nodes.inst(value);
            if ty == Type::State || op.only_describes() {
                // No phi can merge a state. This recurses no deeper than the region has nodes.
                let (args, origin) =
                    (SmallVec::<[Node; 16]>::from_slice(args), function.nodes.origin(value));
                let copy =
                    function.nodes.add(Inst { op, ty, args: &args, immediate }, block, origin);
                self.close_operands(function, flow, block, copy);
                function.order.push(block, copy);
                return copy;
            }
            let header = flow.ranks[flow.loops[id].header];
            let first = flow
                .dominators
                .farthest(block, |it| flow.ranks[it] > header && self.region_of[it] != id);
            value = *self.closed.entry((value, first)).or_insert_with(|| {
                let operands = vec![value; function.graph.predecessors[first].len()];
                let phi =
                    function.append(first, Inst::new(Op::Phi, ty, &operands), Origin::default());
                self.unfinished.push((phi, value));
                phi
            });
        }
        value
    }

    /// Copies the blocks and their edges, except those that enter the header.
    fn copy_region(&mut self, function: &mut Function, id: LoopId) {
        let Self { regions, region_of, copies, block_copies, pending, .. } = self;
        let region = &regions[id];
        pending.clear();
        for &block in region {
            block_copies[block] = function.add_block();
            function.cold[block_copies[block]] = function.cold[block];
            pending.extend(function.phis[block].iter().chain(&function.order[block]));
        }
        for &node in &*pending {
            let Inst { op, ty, immediate, .. } = function.nodes.inst(node);
            let (block, origin) =
                (block_copies[function.nodes.blocks[node]], function.nodes.origin(node));
            copies[node] = function.append(block, Inst { op, ty, args: &[], immediate }, origin);
        }
        let is_inside = |block: Block| region_of.get(block) == Some(&id);
        let copy = |function: &Function, node: Node| {
            if is_inside(function.nodes.blocks[node]) { copies[node] } else { node }
        };
        for &node in &*pending {
            let args: SmallVec<[Node; 16]> =
                function.nodes.args[node].iter().map(|&arg| copy(function, arg)).collect();
            function.nodes.args.set(copies[node], args);
        }
        for &block in region {
            let twin = block_copies[block];
            for index in 0..function.graph.successors[block].len() {
                let to = function.graph.successors[block][index];
                if is_inside(to) {
                    function.graph.successors.push(twin, block_copies[to]);
                    continue;
                }
                let edge = function.graph.predecessors[to].iter().position(|&from| from == block);
                add_edge(function, twin, to);
                for index in 0..function.phis[to].len() {
                    let phi = function.phis[to][index];
                    let operand =
                        copy(function, function.nodes.args[phi][edge.expect("edges are mirrored")]);
                    function.nodes.args.push(phi, operand);
                }
            }
            let sources = function.graph.predecessors[block].iter();
            let sources: SmallVec<[Block; 4]> = sources
                .map(|&from| if is_inside(from) { block_copies[from] } else { from })
                .collect();
            function.graph.predecessors.set(twin, sources);
        }
    }

    /// Leads the ways into the loop to its copy, and the copy's back edges to the loop.
    fn enter_through_copy(&mut self, function: &mut Function, id: LoopId) {
        let header = self.regions[id][0];
        let (first, between) = (self.block_copies[header], function.add_block());
        let is_back: SmallVec<[bool; 4]> = function.graph.predecessors[header]
            .iter()
            .map(|&from| self.region_of.get(from) == Some(&id))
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
            let (twin, ty) = (self.copies[phi], function.nodes.types[phi]);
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
