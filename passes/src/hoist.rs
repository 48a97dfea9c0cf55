//! Moves what a loop computes the same way each time to the block before the loop.
//!
//! Linear in the nodes within loops. A loop that is not entered by one jump is left alone.

use surmise_ir::{
    Block, Column, Declarations, Defines, Effects, Function, Node, Nodes, Op, Set, Type,
};

use crate::writes::{HeapSet, find_loop_writes};
use crate::{ControlFlow, LoopId};

/// The most loops that one node leaves.
const DEPTH_LIMIT: usize = 4;

/// The pass.
#[derive(Debug, Default)]
pub struct Hoist {
    writes: Column<LoopId, HeapSet>,
    preheaders: Column<LoopId, Option<Block>>,
    /// Each node that could move, with the block that it is in. Until the pass has decided, the
    /// node's own entry in the block column says where it would go.
    candidates: Vec<(Node, Block)>,
    wanted: Set<Node>,
}

impl Hoist {
    /// Hoists what is invariant and worth a register.
    pub fn run(
        &mut self,
        function: &mut Function,
        declarations: &Declarations,
        flow: &ControlFlow,
    ) {
        if flow.loops.is_empty() {
            return;
        }
        find_loop_writes(function, declarations, flow, &mut self.writes);
        self.preheaders.clear();
        for id in flow.loops.keys() {
            self.preheaders.push(preheader(function, flow, id));
        }
        self.candidates.clear();
        for &block in &flow.order {
            if let Some(id) = flow.loop_of(block)
                && flow.dominators.dominates(block, flow.loops[id].latch)
            {
                self.find_candidates(function, declarations, flow, id, block);
            }
        }

        let Function { nodes, order, .. } = function;
        self.wanted.reset(nodes.len());
        for &(node, block) in self.candidates.iter().rev() {
            if self.wanted.contains(node) || !is_free(nodes, node) {
                nodes.args[node].iter().for_each(|&arg| _ = self.wanted.insert(arg));
            } else {
                nodes.blocks[node] = block;
            }
        }
        for &(node, block) in &self.candidates {
            let target = nodes.blocks[node];
            if target != block {
                order.push(target, node);
                let len = order[target].len();
                order[target].swap(len - 2, len - 1);
            }
        }
        for group in self.candidates.chunk_by(|a, b| a.1 == b.1) {
            let block = group[0].1;
            order.retain(block, |node| nodes.blocks[node] == block);
        }
    }

    fn find_candidates(
        &mut self,
        function: &mut Function,
        declarations: &Declarations,
        flow: &ControlFlow,
        id: LoopId,
        block: Block,
    ) {
        let Function { nodes, order, .. } = function;
        // Up to its first effect, a header runs whenever the block before it does.
        let mut runs_first = block == flow.loops[id].header;
        for &node in &order[block] {
            let effects = Effects::of(nodes, declarations, node);
            let levels = match effects.defines {
                Defines::Nothing => 0,
                _ if !effects.writes.is_empty() => 0,
                _ if effects.depends_on_control => usize::from(runs_first),
                // The loop may be what defines a late object.
                _ if nodes.args[node].iter().any(|&arg| nodes.ops[arg] == Op::Object) => 0,
                _ => DEPTH_LIMIT,
            };
            let is_invariant = |&id: &LoopId| {
                !self.writes[id].overlaps(effects.reads)
                    && nodes.args[node].iter().all(|&arg| !flow.contains(id, nodes.blocks[arg]))
            };
            let around = std::iter::successors(Some(id), |&id| flow.loops[id].parent);
            let left = around.take(levels).take_while(is_invariant);
            match left.map_while(|id| self.preheaders[id]).last() {
                Some(target) => {
                    nodes.blocks[node] = target;
                    self.candidates.push((node, block));
                }
                None => runs_first &= !effects.must_run(),
            }
        }
    }
}

/// The one block that enters the loop, if it does so by a jump.
pub(crate) fn preheader(function: &Function, flow: &ControlFlow, id: LoopId) -> Option<Block> {
    let predecessors = &function.graph.predecessors[flow.loops[id].header];
    let mut entries = predecessors.iter().copied().filter(|&from| !flow.contains(id, from));
    let only = entries.next().filter(|_| entries.next().is_none())?;
    (function.nodes.ops[function.terminator(only)] == Op::Jump).then_some(only)
}

/// Whether a back end usually folds `node` into its user, so that hoisting would only tie up a
/// register.
fn is_free(nodes: &Nodes, node: Node) -> bool {
    let op = nodes.ops[node];
    op.is_comparison()
        || matches!(op, Op::Zext | Op::Trunc)
        || nodes.types[node] == Type::State
        || nodes.matches_constant(node, Op::Add).is_some()
}
