//! Tidies the graph: branches skip blocks that only jump, and a block absorbs a successor that
//! nothing else reaches.
//!
//! Linear in blocks, edges and nodes.

use surmise_ir::{Block, Column, Function, Op};

use crate::edges::remove_block;

/// The pass.
#[derive(Debug, Default)]
pub struct Branches {
    /// The block that has taken over each removed block's outgoing edges.
    heirs: Column<Block, Block>,
}

impl Branches {
    /// Tidies `function`, and tells whether its edges changed.
    pub fn run(&mut self, function: &mut Function) -> bool {
        self.heirs.reset(function.graph.len(), Block::NONE);
        let mut changed = false;
        for block in function.order.keys() {
            // Only the head of a chain absorbs, so that no node is moved twice.
            let from = self.only_predecessor(function, block);
            if !from.is_some_and(|from| can_absorb(function, from, block)) {
                while let Some(next) = jump_target(function, block)
                    && can_absorb(function, block, next)
                {
                    absorb(function, block, next);
                    self.heirs[next] = block;
                    changed = true;
                }
            }
        }
        self.rename_predecessors(function);
        for block in function.order.keys() {
            if let Some(branch) = skip(function, block) {
                self.heirs[block] = branch;
                changed = true;
            }
        }
        self.rename_predecessors(function);
        changed
    }

    /// The only predecessor of `block`, under its present name.
    fn only_predecessor(&self, function: &Function, block: Block) -> Option<Block> {
        let [from] = function.graph.predecessors[block] else { return None };
        Some(self.heirs[from].some().unwrap_or(from))
    }

    fn rename_predecessors(&self, function: &mut Function) {
        for block in function.order.keys() {
            for from in &mut function.graph.predecessors[block] {
                *from = self.heirs[*from].some().unwrap_or(*from);
            }
        }
    }
}

fn jump_target(function: &Function, block: Block) -> Option<Block> {
    let [next] = function.graph.successors[block] else { return None };
    (function.nodes.ops[function.terminator(block)] == Op::Jump).then_some(next)
}

/// Whether `block` can be appended to `from`. A cold block stays apart, to keep its mark.
fn can_absorb(function: &Function, from: Block, block: Block) -> bool {
    function.graph.predecessors[block].len() == 1
        && jump_target(function, from).is_some()
        && function.phis[block].is_empty()
        && (function.cold[from] || !function.cold[block])
}

fn absorb(function: &mut Function, block: Block, next: Block) {
    let Function { nodes, graph, order, .. } = function;
    order.truncate(block, order[block].len() - 1);
    for index in 0..order[next].len() {
        let node = order[next][index];
        nodes.blocks[node] = block;
        order.push(block, node);
    }
    graph.successors.swap(block, next);
    remove_block(function, next);
}

/// Removes `block` if it only passes control from a branch on to a merge, and gives the branch.
fn skip(function: &mut Function, block: Block) -> Option<Block> {
    let [from] = function.graph.predecessors[block] else { return None };
    let is_empty = function.order[block].len() == 1 && function.phis[block].is_empty();
    let next = jump_target(function, block).filter(|_| is_empty && !function.cold[block])?;
    let [first, second] = function.graph.successors[from] else { return None };
    // A jump forward to a block that a later one also reaches is the way into a loop, and stays
    // as the place to hoist to.
    let enters_loop = block < next && function.graph.predecessors[next].last() >= Some(&next);
    let is_branch = function.nodes.ops[function.terminator(from)] == Op::Branch;
    if !is_branch || enters_loop || next == first || next == second {
        return None;
    }
    function.graph.successors[from][usize::from(second == block)] = next;
    remove_block(function, block);
    Some(from)
}
