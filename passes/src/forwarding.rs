//! What replaces each node. It stands in for use lists.

use surmise_ir::{Block, Column, Function, Node, Nodes};

#[derive(Debug, Default)]
pub(crate) struct Forwarding(Column<Node, Node>);

impl Forwarding {
    /// Only the first `len` nodes can be replaced.
    pub(crate) fn reset(&mut self, len: usize) {
        self.0.reset(len, Node::NONE);
    }

    #[inline]
    pub(crate) fn replace(&mut self, node: Node, by: Node) {
        self.0[node] = by;
    }

    #[inline]
    pub(crate) fn resolve(&mut self, node: Node) -> Node {
        let next =
            |column: &Column<Node, Node>, node| column.get(node).and_then(|&to: &Node| to.some());
        let mut current = node;
        while let Some(target) = next(&self.0, current) {
            self.0[current] = next(&self.0, target).unwrap_or(target);
            current = self.0[current];
        }
        current
    }

    #[inline]
    pub(crate) fn rewrite_operands(&mut self, nodes: &mut Nodes, node: Node) {
        for arg in &mut nodes.args[node] {
            *arg = self.resolve(*arg);
        }
    }

    /// A walk in dominator order meets a phi before the operands on its back edges.
    pub(crate) fn rewrite_phis(&mut self, function: &mut Function, blocks: &[Block]) {
        for &phi in blocks.iter().flat_map(|&block| &function.phis[block]) {
            self.rewrite_operands(&mut function.nodes, phi);
        }
    }

    /// Removes the phis of `block` that can take only one value. Tells whether there were any.
    pub(crate) fn remove_trivial_phis(&mut self, function: &mut Function, block: Block) -> bool {
        let Function { nodes, phis, .. } = function;
        let before = phis[block].len();
        phis.retain(block, |phi| {
            self.rewrite_operands(nodes, phi);
            let mut others = nodes.args[phi].iter().filter(|&&arg| arg != phi);
            match others.next() {
                Some(first) if others.all(|arg| arg == first) => self.0[phi] = *first,
                _ => return true,
            }
            false
        });
        phis[block].len() < before
    }
}
