//! Removes the bounds and overflow checks that the ranges of `i32` values decide, and takes a `bound` out of a loop
//! whose index moves in small steps.
//!
//! Past a `bound` its index is below the limit, even if the node is removed: the VM has promised
//! to trap on an index in the slack. So each access vouches for its neighbours, and each iteration
//! for the next.
//!
//! One walk down the dominator tree, linear in nodes and operands. A function without such checks is
//! left alone.

use surmise_ir::{
    Access, Block, Column, Declarations, Effects, Function, Inst, Lists, Node, Nodes, Op, Slack,
    TrapCode, Type,
};

use crate::ControlFlow;
use crate::facts::{DEPTH, Facts};
use crate::induction::{SimpleLoop, only_rises};
use crate::interval::Interval;

/// The pass.
#[derive(Debug, Default)]
pub struct Ranges {
    facts: Facts,
    /// For each phi, what the edges that were walked so far bring.
    entering: Column<Node, Option<Interval>>,
    /// Each block's edges to blocks with phis, and their places among the predecessors.
    phi_edges: Lists<Block, (Block, u32)>,
    /// The dominator tree: each block's first child and next sibling, in the order of the flow.
    relatives: Column<Block, [Block; 2]>,
    /// Blocks to visit, each with the mark of the facts that hold at the end of its parent.
    work: Vec<(Block, usize)>,
    /// Checks of a loop's phi, which can be judged only once its back edges have been walked.
    postponed: Vec<Postponed>,
}

/// A `bound` that is needless if `phi` always lies in `caught`.
#[derive(Debug)]
struct Postponed {
    bound: Node,
    phi: Node,
    caught: Interval,
}

/// What can be seen of a loop's header up to some node.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Seen {
    Nothing,
    /// At most a trap with this code.
    Trap(TrapCode),
    More,
}

impl Seen {
    /// Whether a check with this code may run first.
    fn yields_to(self, code: TrapCode) -> bool {
        self == Self::Nothing || self == Self::Trap(code)
    }

    fn after(self, nodes: &Nodes, declarations: &Declarations, node: Node) -> Self {
        let code = match nodes.ops[node] {
            Op::Bound => Some(nodes.immediate::<Slack>(node).trap),
            Op::Load => nodes.immediate::<Access>(node).trap,
            _ => None,
        };
        match code {
            Some(code) if self.yields_to(code) => Self::Trap(code),
            _ if Effects::of(nodes, declarations, node).must_run() => Self::More,
            _ => self,
        }
    }
}

impl Ranges {
    /// Removes and moves checks.
    pub fn run(
        &mut self,
        function: &mut Function,
        declarations: &Declarations,
        flow: &ControlFlow,
    ) {
        // Without an early exit, this looks at many opcodes at once.
        let is_check = |&op| {
            matches!(op, Op::Bound | Op::Guard | Op::CheckedAdd | Op::CheckedSub | Op::CheckedMul)
        };
        if !function.nodes.ops.values().iter().fold(false, |any, op| any | is_check(op)) {
            return;
        }
        self.prepare(function, flow);
        self.work.push((Block::ENTRY, 0));
        while let Some((block, mark)) = self.work.pop() {
            self.facts.rewind(mark);
            self.enter(function, flow, block);
            self.visit(function, declarations, flow, block);
            self.leave(function, block);
            // A merge is a later sibling than those that lead to it, so its phis are known in time.
            let [child, sibling] = self.relatives[block];
            self.work.extend(sibling.some().map(|sibling| (sibling, mark)));
            self.work.extend(child.some().map(|child| (child, self.facts.mark())));
        }
        self.judge_postponed(function);
    }

    fn judge_postponed(&mut self, Function { nodes, order, .. }: &mut Function) {
        self.postponed
            .retain(|it| self.entering[it.phi].is_some_and(|all| it.caught.contains(all)));
        for group in self.postponed.chunk_by(|a, b| nodes.blocks[a.bound] == nodes.blocks[b.bound])
        {
            let mut needless = group.iter().map(|it| it.bound).peekable();
            order.retain(nodes.blocks[group[0].bound], |node| needless.next_if_eq(&node).is_none());
        }
        self.postponed.clear();
    }

    fn prepare(&mut self, Function { nodes, graph, phis, .. }: &Function, flow: &ControlFlow) {
        self.facts.reset(nodes.len());
        self.entering.reset(nodes.len(), None);
        self.phi_edges.reset(graph.len());
        self.relatives.reset(graph.len(), [Block::NONE; 2]);
        for &block in flow.order.iter().rev() {
            let Some(parent) = flow.dominators.parent(block) else { continue };
            self.relatives[block][1] = std::mem::replace(&mut self.relatives[parent][0], block);
            if phis[block].is_empty() || flow.irreducible {
                continue;
            }
            for (&from, index) in graph.predecessors[block].iter().zip(0..) {
                self.phi_edges.push(from, (block, index));
            }
        }
    }

    fn enter(&mut self, function: &Function, flow: &ControlFlow, block: Block) {
        if let [from] = function.graph.predecessors[block] {
            self.follow(function, from, block);
        }
        for &phi in &function.phis[block] {
            let entering = self.entering[phi].unwrap_or(Interval::ALL);
            match flow.headed_by(block) {
                None => self.facts.learn(phi, entering),
                Some(id) if only_rises(function, flow, id, phi) => {
                    self.facts.learn(phi, entering.and_above())
                }
                Some(_) => {}
            }
        }
    }

    /// Learns what taking this edge tells.
    fn follow(&mut self, function: &Function, from: Block, to: Block) {
        if let Some([condition]) = function.nodes.matches(function.terminator(from), Op::Branch)
            && let [then, otherwise] = function.graph.successors[from]
            && then != otherwise
        {
            self.facts.assume(&function.nodes, condition, to == then);
        }
    }

    fn leave(&mut self, function: &Function, block: Block) {
        let (nodes, mark) = (&function.nodes, self.facts.mark());
        for edge in 0..self.phi_edges[block].len() {
            let (to, index) = self.phi_edges[block][edge];
            self.follow(function, block, to);
            for &phi in function.phis[to].iter().filter(|&&phi| nodes.types[phi] == Type::I32) {
                let others = self.entering[phi];
                if !others.is_some_and(Interval::is_all) {
                    let own = self.facts.of(nodes, nodes.args[phi][index as usize]);
                    self.entering[phi] = Some(others.map_or(own, |others| others.join(own)));
                }
            }
            self.facts.rewind(mark);
        }
    }

    fn visit(
        &mut self,
        function: &mut Function,
        declarations: &Declarations,
        flow: &ControlFlow,
        block: Block,
    ) {
        let mut seen = if flow.headed_by(block).is_some() { Seen::Nothing } else { Seen::More };
        let mut kept = 0;
        for index in 0..function.order[block].len() {
            let (node, nodes) = (function.order[block][index], &function.nodes);
            let is_needed = match nodes.ops[node] {
                Op::Bound => self.bound(function, flow, node, seen),
                op @ (Op::TrapIf | Op::Guard) => {
                    let (condition, passes) = (nodes.args[node][0], op == Op::Guard);
                    let can_fail = !self.facts.proves(nodes, condition, passes);
                    self.facts.assume(nodes, condition, passes);
                    can_fail
                }
                Op::CheckedAdd | Op::CheckedSub | Op::CheckedMul => {
                    self.checked(&mut function.nodes, node);
                    true
                }
                _ => true,
            };
            if seen != Seen::More {
                seen = seen.after(&function.nodes, declarations, node);
            }
            function.order[block][kept] = node;
            kept += usize::from(is_needed);
        }
        function.order.truncate(block, kept);
    }

    /// Learns from checked arithmetic, and drops its check if the result always fits.
    fn checked(&mut self, nodes: &mut Nodes, node: Node) {
        let args = [0, 1].map(|index| nodes.args[node][index]);
        let ([a, b], [c, d]) =
            (self.facts.signed(nodes, args[0]), self.facts.signed(nodes, args[1]));
        let op = nodes.ops[node].unchecked().expect("the node is checked");
        let mut corners = match op {
            Op::Add => [a + c, a + d, b + c, b + d],
            Op::Sub => [a - c, a - d, b - c, b - d],
            _ => [a * c, a * d, b * c, b * d],
        };
        corners.sort_unstable();
        let [min, .., max] = corners.map(|corner| corner.clamp(i32::MIN.into(), i32::MAX.into()));
        if [min, max] == [corners[0], corners[3]] {
            nodes.replace(node, Inst::new(op, Type::I32, &args));
        }
        self.facts.learn(node, Interval::between(min as u32, max as u32));
    }

    /// Learns from a `bound`, and tells whether it has to stay.
    fn bound(
        &mut self,
        function: &mut Function,
        flow: &ControlFlow,
        node: Node,
        seen: Seen,
    ) -> bool {
        let nodes = &function.nodes;
        let (index, limit) = (nodes.args[node][0], nodes.args[node][1]);
        let Some(last) = nodes.constant(limit).and_then(|limit| limit.checked_sub(1)) else {
            return true;
        };
        let Slack { trap, below, above } = nodes.immediate(node);
        let valid = Interval::up_to(last as u32);
        let caught = valid.widened(below, above);
        let mut is_needed = !caught.contains(self.facts.of(nodes, index));
        if is_needed
            && let Some(around) = SimpleLoop::around(function, flow, nodes.blocks[node])
            && let Some(run) = around.progression(nodes, &self.facts, &self.entering, index, DEPTH)
            && caught.contains(valid.plus(run.step))
        {
            is_needed = !caught.contains(run.first);
            if is_needed && seen.yields_to(trap) {
                // Away from its access, the check has no slack.
                let args = [around.first_value(function, index), limit];
                let first = Inst::new(Op::Bound, Type::Void, &args).with(Slack::none(trap));
                around.add_before(function, first, node);
                is_needed = false;
            }
        }
        let nodes = &function.nodes;
        let (phi, offset) = nodes.matches_constant(index, Op::Add).unwrap_or((index, 0));
        if is_needed && nodes.ops[phi] == Op::Phi && flow.headed_by(nodes.blocks[phi]).is_some() {
            let caught = caught.minus(Interval::only(offset as u32));
            self.postponed.push(Postponed { bound: node, phi, caught });
        }
        self.facts.learn_with_terms(nodes, index, valid);
        is_needed
    }
}
