//! Removes the nodes that no effect, exit or terminator needs, cycles of phis included.
//!
//! Linear in nodes and operands.

use surmise_ir::{Block, Declarations, Effects, Lists, Node, Nodes, Set};

/// The pass.
#[derive(Debug, Default)]
pub struct DeadCode {
    live: Set<Node>,
    work: Vec<Node>,
}

impl DeadCode {
    /// Takes the dead nodes out of `phis` and `order`.
    pub fn run(
        &mut self,
        nodes: &Nodes,
        declarations: &Declarations,
        phis: &mut Lists<Block, Node>,
        order: &mut Lists<Block, Node>,
    ) {
        let Self { live, work } = self;
        live.reset(nodes.len());
        // Blocks tend to follow their dominators, so a backward walk meets most users before their
        // operands. Only phis, and the nodes that it has passed, need the list of work.
        for block in order.keys().rev() {
            for &node in order[block].iter().rev() {
                let op = nodes.ops[node];
                let must_run =
                    || op.is_terminator() || Effects::of(nodes, declarations, node).must_run();
                if live.contains(node) || (!op.is_pure() && must_run() && live.insert(node)) {
                    for &arg in &nodes.args[node] {
                        if live.insert(arg) & (nodes.blocks[arg] > block) {
                            work.push(arg);
                        }
                    }
                }
            }
        }
        work.extend(phis.keys().flat_map(|block| &phis[block]).filter(|&&phi| live.contains(phi)));
        while let Some(node) = work.pop() {
            // Frame states are operands, so what a deoptimization needs survives too.
            for &arg in &nodes.args[node] {
                if live.insert(arg) {
                    work.push(arg);
                }
            }
        }
        for block in order.keys() {
            phis.retain(block, |phi| live.contains(phi));
            order.retain(block, |node| live.contains(node));
        }
    }
}
