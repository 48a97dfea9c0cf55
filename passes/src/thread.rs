//! Jump threading: an edge gets its own copy of a merge, if what it brings is likely to decide the
//! branch there. Simplifying the copy then does the deciding, so a wrong guess costs only size.
//!
//! Near-linear in nodes and operands, since only small blocks with few neighbours are copied.

use smallvec::SmallVec;
use surmise_ir::{Block, Function, Node, Op};

use crate::ControlFlow;
use crate::knowledge::is_fixed;
use crate::regions::Regions;

/// The most phis and other nodes in a merge that is copied.
const SIZE_LIMIT: usize = 20;
/// The most edges into it, and out of it.
const EDGE_LIMIT: usize = 16;
/// The most edges into one of its successors, and phis there.
const SUCCESSOR_LIMIT: usize = 256;

/// The pass.
#[derive(Debug, Default)]
pub struct Thread {
    merges: Vec<Block>,
    regions: Regions,
}

impl Thread {
    /// Copies the merges that gain by it, and tells whether there were any.
    pub fn run(&mut self, function: &mut Function, flow: &ControlFlow) -> bool {
        self.merges.clear();
        self.regions.reset(function);
        for &block in &flow.order {
            // Along a chain of regions, each value would need a phi in every later one.
            let follows_region =
                || flow.dominators.parent(block).and_then(|it| self.regions.head(it)).is_some();
            let mut edges = 0..function.graph.predecessors[block].len();
            if can_copy(function, flow, block)
                && !follows_region()
                && edges.any(|edge| is_decided(function, block, edge))
            {
                self.regions.add(&[block]);
                self.merges.push(block);
            }
        }
        if self.merges.is_empty() {
            return false;
        }
        self.regions.close(function, flow);
        for index in 0..self.merges.len() {
            let merge = self.merges[index];
            for edge in (0..function.graph.predecessors[merge].len().min(EDGE_LIMIT)).rev() {
                if function.graph.predecessors[merge].len() > 1 && is_decided(function, merge, edge)
                {
                    self.divert(function, merge, edge);
                }
            }
        }
        true
    }

    /// Leads one edge of `merge` to a copy of it.
    fn divert(&mut self, function: &mut Function, merge: Block, edge: usize) {
        let twin = self.regions.copy(function, &[merge]);
        let Function { nodes, graph, phis, .. } = function;
        let from = graph.predecessors[merge][edge];
        graph.successors[from].iter_mut().filter(|to| **to == merge).for_each(|to| *to = twin);
        graph.predecessors.set(twin, [from]);
        graph.predecessors.retain(merge, |other| other != from);
        for &phi in &phis[merge] {
            let (operand, mut edges) = (nodes.args[phi][edge], 0..);
            nodes.args.set(self.regions.copies[phi], [operand]);
            nodes.args.retain(phi, |_| edges.next() != Some(edge));
        }
    }
}

/// Whether `block` is a small merge that ends in a test. A copy of a loop's header would be a
/// second way into the loop.
fn can_copy(function: &Function, flow: &ControlFlow, block: Block) -> bool {
    let Function { nodes, graph, phis, order, .. } = function;
    let (sources, targets) = (&graph.predecessors[block], &graph.successors[block]);
    let is_plain = |&node: &Node| !nodes.ops[node].is_call() && nodes.ops[node] != Op::StackArea;
    let is_small = |&to: &Block| graph.predecessors[to].len() + phis[to].len() <= SUCCESSOR_LIMIT;
    !phis[block].is_empty()
        && [sources, targets].iter().all(|edges| (2..=EDGE_LIMIT).contains(&edges.len()))
        && phis[block].len() + order[block].len() <= SIZE_LIMIT
        && order[block].iter().all(is_plain)
        && targets.iter().all(is_small)
        && !sources.iter().any(|&from| flow.retreats(from, block))
}

/// Whether the test that ends `merge` depends only on constants and on telling operands of `edge`.
fn is_decided(function: &Function, merge: Block, edge: usize) -> bool {
    let Function { nodes, graph, phis, order, .. } = function;
    let from = graph.predecessors[merge][edge];
    let is_telling = |&phi: &Node| is_telling(function, from, nodes.args[phi][edge]);
    let mut known: SmallVec<[Node; SIZE_LIMIT]> =
        phis[merge].iter().copied().filter(is_telling).collect();
    for &node in &order[merge] {
        let args = nodes.split_state(&nodes.args[node]).0;
        let op = nodes.ops[node];
        let may_fold = op.is_pure() || op.is_terminator() || op == Op::Apply;
        if may_fold && args.iter().all(|arg| is_fixed(nodes, *arg) || known.contains(arg)) {
            known.push(node);
        }
    }
    known.last() == order[merge].last() && graph.successors[from].len() <= EDGE_LIMIT
}

/// Whether a test of `value` at the end of `from` is likely to fold, now or in a later round.
fn is_telling(function: &Function, from: Block, value: Node) -> bool {
    let nodes = &function.nodes;
    let (args, terminator) = (&nodes.args[value], function.terminator(from));
    let is_flag = |value: Node| match nodes.ops[value] {
        Op::Select => nodes.args[value][1..].iter().all(|&arm| is_fixed(nodes, arm)),
        op => op.is_comparison() || is_fixed(nodes, value),
    };
    let was_tested = nodes.matches(terminator, Op::Branch).is_some_and(|[condition]| {
        condition == value
            || (nodes.ops[condition].is_pure() && nodes.args[condition].contains(&value))
    });
    was_tested
        || is_flag(value)
        || nodes.ops[value] == Op::Box
        || (nodes.ops[value] == Op::Phi
            && nodes.blocks[value] == from
            && args.iter().take(EDGE_LIMIT).any(|&arg| is_flag(arg)))
}
