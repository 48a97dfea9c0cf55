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
        for &root in order.keys().flat_map(|block| &order[block]) {
            let op = nodes.ops[root];
            if !op.is_pure()
                && (op.is_terminator() || Effects::of(nodes, declarations, root).must_run())
            {
                live.insert(root);
                work.push(root);
            }
        }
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
