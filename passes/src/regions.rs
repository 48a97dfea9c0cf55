//! Copies regions of the graph, and keeps SSA form. A region is a list of blocks that its first
//! one, the *head*, dominates.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use surmise_ir::{Block, Column, Function, Inst, Node, Op, Origin, Type};

use crate::ControlFlow;
use crate::edges::add_edge;

/// All regions are added, then closed at once, and then copied.
#[derive(Debug, Default)]
pub(crate) struct Regions {
    /// The head of each block's region.
    heads: Column<Block, Block>,
    /// The phi that stands for a value in a block after its region.
    closed: FxHashMap<(Node, Block), Node>,
    unfinished: Vec<(Node, Node)>,
    pending: Vec<Node>,
    /// The latest copy of each node.
    pub(crate) copies: Column<Node, Node>,
    block_copies: Column<Block, Block>,
}

impl Regions {
    pub(crate) fn reset(&mut self, function: &Function) {
        self.heads.reset(function.graph.len(), Block::NONE);
    }

    pub(crate) fn add(&mut self, region: &[Block]) {
        region.iter().for_each(|&block| self.heads[block] = region[0]);
    }

    /// The head of the region that holds `block`. A copy is in none.
    pub(crate) fn head(&self, block: Block) -> Option<Block> {
        self.heads.get(block)?.some()
    }

    /// Makes values leave their regions through phis only, so that a copy just adds operands.
    pub(crate) fn close(&mut self, function: &mut Function, flow: &ControlFlow) {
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
        self.copies.reset(function.nodes.len(), Node::NONE);
        self.block_copies.reset(function.graph.len(), Block::NONE);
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
        while let Some(head) = self.heads[function.nodes.blocks[value]].some()
            && head != self.heads[block]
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
            let first = flow
                .dominators
                .farthest(block, |it| flow.ranks[it] > flow.ranks[head] && self.heads[it] != head);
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

    /// Copies a closed region and its edges, and gives the copy of its head. That lists the
    /// predecessors from outside, but none of them goes to it yet.
    pub(crate) fn copy(&mut self, function: &mut Function, region: &[Block]) -> Block {
        let Self { heads, copies, block_copies, pending, .. } = self;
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
        let is_inside = |block: Block| heads.get(block) == Some(&region[0]);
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
        block_copies[region[0]]
    }
}
