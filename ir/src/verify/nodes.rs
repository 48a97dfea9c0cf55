//! The rules for where nodes stand and what they use.

use super::{Place, Rule, Verified, Verifier};
use crate::{Block, Column, Dominators, Entity, Function, Node, Op, check_types};

/// Each listed node's place in its block, counting phis first.
type Positions = Column<Node, Option<u32>>;

impl Verifier<'_> {
    pub(super) fn listing(&self) -> Verified<Positions> {
        let Function { nodes, order, phis, .. } = self.function;
        let mut positions = Positions::default();
        positions.reset(nodes.len(), None);
        for block in order.keys() {
            for (position, node) in self.function.listed(block).enumerate() {
                self.require(positions.get(node) == Some(&None), node, Rule::ListedOnce)?;
                positions[node] = Some(position as u32);
                let (op, among_phis) = (nodes.ops[node], position < phis[block].len());
                self.require(!op.floats(), node, Rule::Floating)?;
                self.require(nodes.blocks[node] == block, node, Rule::NodeBlock)?;
                self.require((op == Op::Phi) == among_phis, node, Rule::PhiPlacement)?;
            }
        }
        Ok(positions)
    }

    pub(super) fn operands(&self, order: &[Block], positions: &Positions) -> Verified {
        let Function { nodes, graph, .. } = self.function;
        let mut dominators = Dominators::default();
        dominators.compute(graph, order);
        for node in order.iter().flat_map(|&block| self.function.listed(block)) {
            let (block, args) = (nodes.blocks[node], &nodes.args[node]);
            let (is_phi, predecessors) = (nodes.ops[node] == Op::Phi, &graph.predecessors[block]);
            self.require(!is_phi || args.len() == predecessors.len(), node, Rule::PhiOperands)?;
            for (index, &arg) in args.iter().enumerate() {
                let blame = |rule| Err(self.error(node.into(), rule, Some(format!("uses {arg}"))));
                if nodes.ops.get(arg).is_some_and(|op| op.floats()) {
                    self.require(nodes.blocks[arg] == Block::ENTRY, arg, Rule::Floating)?;
                    self.types(arg)?;
                    continue;
                }
                if arg.index() >= nodes.len() || positions[arg].is_none() {
                    return blame(Rule::LiveOperand);
                }
                let is_available = match nodes.blocks[arg] {
                    home if is_phi => dominators.dominates(home, predecessors[index]),
                    home if home == block => positions[arg] < positions[node],
                    home => dominators.dominates(home, block),
                };
                if !is_available {
                    return blame(Rule::Dominance);
                }
            }
            self.types(node)?;
        }
        Ok(())
    }

    fn types(&self, node: Node) -> Verified {
        check_types(self.function, self.declarations, self.function.nodes.inst(node))
            .map_err(|error| self.error(Place::Node(node), Rule::Types, Some(error.to_string())))
    }

    /// Checks the nodes that receive values: parameters, results and exceptions.
    pub(super) fn anchors(&self) -> Verified {
        let Function { nodes, order, .. } = self.function;
        for block in self.function.blocks() {
            let mut previous = None;
            for &node in &order[block] {
                let continues = |before: Node| {
                    nodes.ops[before] == nodes.ops[node]
                        && nodes.args[before] == nodes.args[node]
                        && nodes.immediates[before] < nodes.immediates[node]
                };
                match nodes.ops[node] {
                    Op::Param => {
                        let fits = previous.map_or(block == Block::ENTRY, continues);
                        self.require(fits, node, Rule::ParamPlacement)?;
                    }
                    Op::Result => {
                        let call = nodes.args[node][0];
                        let fits = match previous {
                            Some(before) => before == call || continues(before),
                            None => self.invoke_before(block, 0) == Some(call),
                        };
                        self.require(fits, node, Rule::ResultPlacement)?;
                    }
                    Op::Caught => {
                        let fits = previous.is_none() && self.invoke_before(block, 1).is_some();
                        self.require(fits, node, Rule::CaughtPlacement)?;
                    }
                    _ => {}
                }
                previous = Some(node);
            }
        }
        Ok(())
    }

    /// The invoke whose successor at `position` is `block`.
    fn invoke_before(&self, block: Block, position: usize) -> Option<Node> {
        let Function { nodes, graph, .. } = self.function;
        let from = *graph.predecessors[block].first()?;
        let last = self.function.terminator(from);
        (nodes.ops[last] == Op::Invoke && graph.successors[from][position] == block).then_some(last)
    }
}
