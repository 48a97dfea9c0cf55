//! Keeps values unboxed for as long as possible: through phis, and in frame states.
//!
//! Linear in nodes and operands.

use surmise_ir::{Column, Function, Inst, Node, Op, Type};

use crate::ControlFlow;

/// Each round carries a doubt around one more back edge.
const ROUND_LIMIT: usize = 12;

/// The pass.
#[derive(Debug, Default)]
pub struct Representation {
    /// What each tagged phi is the box of: `void` while nothing is known, and `tagged` if it varies.
    held: Column<Node, Type>,
    phis: Vec<Node>,
    /// The latest `boxed` of each box.
    described: Column<Node, Node>,
    pending: Vec<Node>,
}

impl Representation {
    /// Moves the box after each phi whose operands are all boxes of one type. Tells whether there
    /// were any.
    pub fn unbox_phis(&mut self, function: &mut Function, flow: &ControlFlow) -> bool {
        let Function { nodes, phis, order, .. } = function;
        self.phis.clear();
        self.phis.extend(
            flow.order
                .iter()
                .flat_map(|&block| &phis[block])
                .filter(|&&phi| nodes.types[phi] == Type::Tagged),
        );
        self.held.reset(nodes.len(), Type::Void);
        let mut round = || {
            self.phis.iter().fold(false, |changed, &phi| {
                let held = nodes.args[phi].iter().map(|&arg| match nodes.ops[arg] {
                    Op::Box => nodes.types[nodes.args[arg][0]],
                    Op::Phi => self.held[arg],
                    _ => Type::Tagged,
                });
                let common = held
                    .filter(|&ty| ty != Type::Void)
                    .reduce(|a, b| if a == b { a } else { Type::Tagged });
                let common = common.unwrap_or(Type::Tagged);
                changed | (std::mem::replace(&mut self.held[phi], common) != common)
            })
        };
        if (0..ROUND_LIMIT).all(|_| round()) {
            return false;
        }
        self.phis.retain(|&phi| self.held[phi] != Type::Tagged);

        // Each old phi becomes the box of a new one, so that no use has to change.
        let first = nodes.len();
        for &phi in &self.phis {
            self.pending.clear();
            self.pending.extend(&nodes.args[phi]);
            let unboxed = nodes.add(
                Inst::new(Op::Phi, self.held[phi], &self.pending),
                nodes.blocks[phi],
                nodes.origin(phi),
            );
            nodes.replace(phi, Inst::new(Op::Box, Type::Tagged, &[unboxed]));
        }
        for unboxed in nodes.ops.keys().skip(first) {
            for index in 0..nodes.args[unboxed].len() {
                nodes.args[unboxed][index] = nodes.args[nodes.args[unboxed][index]][0];
            }
        }
        for boxes in self.phis.chunk_by(|&a, &b| nodes.blocks[a] == nodes.blocks[b]) {
            let block = nodes.blocks[boxes[0]];
            for phi in phis[block].iter_mut().filter(|phi| nodes.ops[**phi] == Op::Box) {
                *phi = nodes.args[*phi][0];
            }
            boxes.iter().for_each(|&node| order.push(block, node));
            order[block].rotate_right(boxes.len());
        }
        !self.phis.is_empty()
    }

    /// Leaves the boxes in states to a deoptimization, and makes a box again where it is used only
    /// after its loop or on a cold path.
    pub fn sink_boxes(&mut self, function: &mut Function, flow: &ControlFlow) {
        self.described.reset(function.nodes.len(), Node::NONE);
        for &block in &flow.order {
            self.pending.clear();
            self.pending.extend(&function.order[block]);
            function.order.truncate(block, 0);
            for &node in &self.pending {
                for index in 0..function.nodes.args[node].len() {
                    let (nodes, arg) = (&function.nodes, function.nodes.args[node][index]);
                    let Some([held]) = nodes.matches(arg, Op::Box) else { continue };
                    let (home, origin) = (nodes.blocks[arg], nodes.origin(arg));
                    let is_rarer = flow.exits_loop(home, block)
                        || (function.cold[block] && !function.cold[home]);
                    function.nodes.args[node][index] = if nodes.types[node] == Type::State {
                        let known = self.described[arg]
                            .some()
                            .filter(|&it| flow.dominators.dominates(nodes.blocks[it], block));
                        self.described[arg] = known.unwrap_or_else(|| {
                            function.append(
                                block,
                                Inst::new(Op::Boxed, Type::Tagged, &[held]),
                                origin,
                            )
                        });
                        self.described[arg]
                    } else if is_rarer
                        && flow.loop_of(block).is_none_or(|id| flow.contains(id, home))
                    {
                        function.append(block, Inst::new(Op::Box, Type::Tagged, &[held]), origin)
                    } else {
                        arg
                    };
                }
                function.order.push(block, node);
            }
        }
    }
}
