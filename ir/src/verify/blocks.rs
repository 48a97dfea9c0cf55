//! The rules for edges and terminators.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Rule, Verified, Verifier};
use crate::{Block, Entity, Function, Op, ReversePostorder, Table};

impl Verifier<'_> {
    pub(super) fn edges(&self) -> Verified {
        let Function { graph, order, phis, .. } = self.function;
        let is_start = |block| graph.predecessors[block].is_empty() && phis[block].is_empty();
        let entry = Block::ENTRY;
        self.require(is_start(entry) && !order[entry].is_empty(), entry, Rule::Entry)?;

        // Whether each edge has been met from its target too.
        let mut mirrored = FxHashMap::default();
        for block in order.keys() {
            let is_bare = is_start(block) && graph.successors[block].is_empty();
            self.require(is_bare || !order[block].is_empty(), block, Rule::DeadBlock)?;
            for &to in &graph.successors[block] {
                let is_new = mirrored.insert((block, to), false).is_none();
                self.require(is_new, block, Rule::DuplicateEdge)?;
            }
        }
        for block in order.keys() {
            for &from in &graph.predecessors[block] {
                let before = mirrored.insert((from, block), true);
                self.require(before.is_some(), block, Rule::MirroredEdges)?;
                self.require(before == Some(false), block, Rule::DuplicateEdge)?;
            }
        }
        order.keys().try_for_each(|block| {
            let all = graph.successors[block].iter().all(|&to| mirrored[&(block, to)]);
            self.require(all, block, Rule::MirroredEdges)
        })
    }

    pub(super) fn terminators(&self) -> Verified {
        let Function { nodes, graph, order, phis, tables, .. } = self.function;
        // Worked out once a table, since switches may share one.
        let reach: Vec<_> = tables.keys().map(|table| successors_named(&tables[table])).collect();
        for block in self.function.blocks() {
            let last = self.function.terminator(block);
            let first = order[block].iter().find(|&&node| nodes.ops[node].is_terminator());
            self.require(first == Some(&last), block, Rule::Terminator)?;

            let (op, successors) = (nodes.ops[last], &graph.successors[block]);
            if let Some(count) = op.successor_count() {
                self.require(successors.len() == count, block, Rule::SuccessorCount)?;
            } else {
                let named = reach.get(nodes.immediate::<Table>(last).index());
                self.require(named == Some(&Some(successors.len())), last, Rule::SwitchTable)?;
            }
            for &to in successors.iter().filter(|_| op == Op::Invoke) {
                let is_private = graph.predecessors[to].len() == 1 && phis[to].is_empty();
                self.require(is_private, to, Rule::InvokeSuccessors)?;
            }
        }
        Ok(())
    }

    /// Gives the live blocks in reverse postorder.
    pub(super) fn reachability(&self) -> Verified<Vec<Block>> {
        let mut order = ReversePostorder::default();
        order.compute(&self.function.graph);
        for block in self.function.blocks() {
            self.require(order.reaches(block), block, Rule::Reachable)?;
        }
        Ok(order.blocks)
    }
}

/// The number of successors that `table` names, if it names some and skips none.
fn successors_named(table: &[u32]) -> Option<usize> {
    let distinct = table.iter().collect::<FxHashSet<_>>().len();
    (*table.iter().max()? as usize == distinct - 1).then_some(distinct)
}

impl Op {
    /// The number of successors that this opcode takes, unless a table decides it.
    pub(crate) fn successor_count(self) -> Option<usize> {
        match self {
            Self::Switch => None,
            Self::Branch | Self::Invoke => Some(2),
            Self::Jump => Some(1),
            _ => Some(0),
        }
    }
}
