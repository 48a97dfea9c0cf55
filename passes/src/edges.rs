//! Changes to the graph that several passes make.
//!
//! Taking one edge out of a long list of predecessors would be slow, so passes change successors
//! only, and a [`Pruner`] then mends all predecessors and phis at once.

use surmise_ir::{Block, Function, Inst, Op, ReversePostorder, Type};

/// Makes `block` end in a jump to its successor at `index`.
pub(crate) fn jump_to(function: &mut Function, block: Block, index: usize) {
    let terminator = function.terminator(block);
    function.nodes.replace(terminator, Inst::new(Op::Jump, Type::Void, &[]));
    function.graph.successors[block].swap(0, index);
    function.graph.successors.truncate(block, 1);
}

/// Adds an edge, after those that the two blocks have. Phis are the caller's to mend.
pub(crate) fn add_edge(function: &mut Function, from: Block, to: Block) {
    function.graph.successors.push(from, to);
    function.graph.predecessors.push(to, from);
}

/// Moves the nodes after `position`, and the outgoing edges, to a new block without predecessors.
pub(crate) fn cut_after(function: &mut Function, block: Block, position: usize) -> Block {
    let rest = function.add_block();
    let Function { nodes, graph, order, cold, .. } = function;
    for index in position + 1..order[block].len() {
        let node = order[block][index];
        nodes.blocks[node] = rest;
        order.push(rest, node);
    }
    order.truncate(block, position + 1);
    cold[rest] = cold[block];
    graph.successors.swap(block, rest);
    for &to in &graph.successors[rest] {
        graph.predecessors[to]
            .iter_mut()
            .filter(|from| **from == block)
            .for_each(|from| *from = rest);
    }
    rest
}

/// Makes `block` dead. Its neighbours' lists are the caller's to mend.
pub(crate) fn remove_block(function: &mut Function, block: Block) {
    function.order.truncate(block, 0);
    function.phis.truncate(block, 0);
    function.graph.successors.truncate(block, 0);
    function.graph.predecessors.truncate(block, 0);
}

#[derive(Debug, Default)]
pub(crate) struct Pruner {
    reachable: ReversePostorder,
    kept: Vec<bool>,
}

impl Pruner {
    /// Removes unreachable blocks, and the edges that they or [`jump_to`] gave up.
    pub(crate) fn run(&mut self, function: &mut Function) {
        self.reachable.compute(&function.graph);
        for block in function.order.keys().filter(|&block| !self.reachable.reaches(block)) {
            remove_block(function, block);
        }
        let Function { nodes, graph, phis, .. } = function;
        for &block in &self.reachable.blocks {
            self.kept.clear();
            self.kept.extend(graph.predecessors[block].iter().map(|&from| match graph.successors
                [from]
            {
                [] => false,
                [only] => only == block,
                _ => true,
            }));
            let filter = || {
                let mut kept = self.kept.iter();
                move || kept.next() == Some(&true)
            };
            let mut keep = filter();
            graph.predecessors.retain(block, |_| keep());
            for &phi in &phis[block] {
                let mut keep = filter();
                nodes.args.retain(phi, |_| keep());
            }
        }
    }
}
