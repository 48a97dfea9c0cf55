//! Values that change by a small amount from one iteration of a loop to the next: sums and
//! multiples of invariants and of phis that are themselves added to.

use surmise_ir::{Block, Column, Function, Inst, Node, Nodes, Op, Type};

use crate::facts::{DEPTH, Facts};
use crate::hoist::preheader;
use crate::interval::Interval;
use crate::{ControlFlow, LoopId};

/// A loop with one way in and one back edge.
#[derive(Clone, Copy)]
pub(crate) struct SimpleLoop<'a> {
    flow: &'a ControlFlow,
    id: LoopId,
    pub(crate) preheader: Block,
    /// The place of the way in among the header's two predecessors.
    entry: usize,
}

/// How a value runs through a loop.
#[derive(Clone, Copy)]
pub(crate) struct Progression {
    pub(crate) first: Interval,
    /// What is added between this iteration and the next.
    pub(crate) step: Interval,
}

impl<'a> SimpleLoop<'a> {
    /// The innermost loop around `block`, if it is simple and `block` runs in every iteration.
    pub(crate) fn around(function: &Function, flow: &'a ControlFlow, block: Block) -> Option<Self> {
        let id = flow.loop_of(block)?;
        let predecessors = &function.graph.predecessors[flow.loops[id].header];
        if predecessors.len() != 2 || !flow.dominators.dominates(block, flow.loops[id].latch) {
            return None;
        }
        let preheader = preheader(function, flow, id)?;
        Some(Self { flow, id, preheader, entry: usize::from(predecessors[1] == preheader) })
    }

    /// How `value` runs, given the intervals that the header's phis start in.
    pub(crate) fn progression(
        self,
        nodes: &Nodes,
        facts: &Facts,
        entering: &Column<Node, Option<Interval>>,
        value: Node,
        depth: u32,
    ) -> Option<Progression> {
        if self.is_invariant(nodes, value) {
            return Some(Progression { first: facts.of(nodes, value), step: Interval::only(0) });
        }
        let args = &nodes.args[value];
        let operand = |index: usize| {
            self.progression(nodes, facts, entering, args[index], depth.checked_sub(1)?)
        };
        let scaled = |factor: u32| {
            let Progression { first, step } = operand(0)?;
            Some(Progression { first: first.times(factor), step: step.times(factor) })
        };
        let combined = |op: fn(Interval, Interval) -> Interval| {
            let (x, y) = (operand(0)?, operand(1)?);
            Some(Progression { first: op(x.first, y.first), step: op(x.step, y.step) })
        };
        match nodes.ops[value] {
            Op::Phi if nodes.blocks[value] == self.flow.loops[self.id].header => {
                let step = distance(nodes, facts, value, args[1 - self.entry])?;
                Some(Progression { first: entering[value]?, step })
            }
            Op::Add => combined(Interval::plus),
            Op::Sub => combined(Interval::minus),
            Op::Mul => scaled(nodes.constant(args[1])? as u32),
            Op::Shl => scaled(1_u32.wrapping_shl(nodes.constant(args[1])? as u32)),
            _ => None,
        }
    }

    /// Computes before the loop what `value`, which has a progression, is in the first iteration.
    /// Recurses no deeper than finding that progression did.
    pub(crate) fn first_value(self, function: &mut Function, value: Node) -> Node {
        let nodes = &function.nodes;
        if self.is_invariant(nodes, value) {
            return value;
        }
        let Inst { op, ty, args, .. } = nodes.inst(value);
        if op == Op::Phi {
            return args[self.entry];
        }
        let args = [args[0], args[1]].map(|arg| self.first_value(function, arg));
        self.add_before(function, Inst::new(op, ty, &args), value)
    }

    /// Adds `inst` at the end of the preheader, with the origin of `model`.
    pub(crate) fn add_before(self, function: &mut Function, inst: Inst<'_>, model: Node) -> Node {
        let node = function.append(self.preheader, inst, function.nodes.origin(model));
        let order = &mut function.order[self.preheader];
        order.swap(order.len() - 2, order.len() - 1);
        node
    }

    fn is_invariant(self, nodes: &Nodes, value: Node) -> bool {
        !self.flow.contains(self.id, nodes.blocks[value])
    }
}

/// What is added to `from` to give `to`, if that is how `to` is made.
fn distance(nodes: &Nodes, facts: &Facts, from: Node, mut to: Node) -> Option<Interval> {
    let mut sum = Interval::only(0);
    for _ in 0..DEPTH {
        if to == from {
            return Some(sum);
        }
        let [x, y] = nodes.matches(to, Op::Add)?;
        let (rest, term) = if y == from { (y, x) } else { (x, y) };
        (to, sum) = (rest, sum.plus(facts.of(nodes, term)));
    }
    None
}

/// Whether `phi`, in the header of a loop, never becomes less: each back edge adds to it in a way
/// that cannot wrap around.
pub(crate) fn only_rises(function: &Function, flow: &ControlFlow, id: LoopId, phi: Node) -> bool {
    let (Function { nodes, graph, .. }, header) = (function, flow.loops[id].header);
    let is_below_something = |block| {
        let test = nodes
            .matches(function.terminator(header), Op::Branch)
            .and_then(|[it]| nodes.matches(it, Op::LtS));
        let body = || graph.successors[header][0];
        test.is_some_and(|[less, _]| less == phi)
            && graph.predecessors[body()].len() == 1
            && flow.dominators.dominates(body(), block)
    };
    let rises = |next: Node| match (nodes.ops[next], &nodes.args[next]) {
        (Op::CheckedAdd, &[x, step, _]) => x == phi && nodes.signed_constant(step) >= Some(0),
        (Op::Add, &[x, step]) => {
            x == phi && nodes.constant(step) == Some(1) && is_below_something(nodes.blocks[next])
        }
        _ => next == phi,
    };
    let mut edges = graph.predecessors[header].iter().zip(&nodes.args[phi]);
    nodes.types[phi] == Type::I32
        && edges.all(|(&from, &next)| !flow.contains(id, from) || rises(next))
}
