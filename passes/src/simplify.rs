//! One walk in dominator order that removes needless phis, folds and numbers values, forwards
//! loads, and decides the branches whose condition is known.
//!
//! Near-linear in nodes and operands.

use surmise_ir::{
    Block, Column, Cursor, Declarations, Defines, Effects, Function, Inst, Node, Op, Origin,
    Simplifier, Table, Type,
};

use crate::checks::Checks;
use crate::edges::{Pruner, jump_to};
use crate::forwarding::Forwarding;
use crate::loads::KnownMemory;
use crate::vm::Vm;
use crate::{ControlFlow, Folder, Reducer, Remark};

/// Each round frees the phis that only the last round's kept alive; real code needs two or three.
const PHI_ROUNDS: usize = 8;

/// The pass.
#[derive(Debug, Default)]
pub struct Simplify {
    reducer: Reducer,
    memory: KnownMemory,
    checks: Checks,
    forwarding: Forwarding,
    /// For a condition, the block of the latest branch on it.
    tested_in: Column<Node, Block>,
    /// Blocks whose terminator can only go to the successor with this index.
    decided: Vec<(Block, usize)>,
    /// Blocks that end early, at a guard that is sure to fail.
    doomed: Vec<Block>,
    pending: Vec<Node>,
    args: Vec<Node>,
    pruner: Pruner,
}

impl Simplify {
    /// Takes what has been found out about calls.
    pub fn remarks(&mut self) -> impl Iterator<Item = Remark> {
        self.checks.remarks.drain(..)
    }

    /// Simplifies `function`, and tells whether its edges changed. Only with a `vm` does it learn
    /// from guards and type tests.
    pub fn run(
        &mut self,
        function: &mut Function,
        declarations: &Declarations,
        flow: &ControlFlow,
        vm: Option<&dyn Vm>,
    ) -> bool {
        self.reducer.reset();
        self.memory.reset(function, declarations, flow);
        self.forwarding.reset(function.nodes.len());
        self.checks.reset();
        self.tested_in.reset(function.nodes.len(), Block::NONE);
        let (dominators, origin) = (&flow.dominators, Origin::default());
        let mut cursor = Cursor { function, dominators, block: Block::ENTRY, origin };

        for node in cursor.function.nodes.ops.keys() {
            if cursor.function.nodes.ops[node].floats() {
                self.reduce(&mut cursor, node);
            }
        }
        for _ in 0..PHI_ROUNDS {
            let remove = |&block| self.forwarding.remove_trivial_phis(cursor.function, block);
            if !flow.order.iter().rev().map(remove).fold(false, |any, removed| any | removed) {
                break;
            }
        }
        for &block in &flow.order {
            cursor.block = block;
            self.visit(&mut cursor, declarations, flow, vm);
        }
        self.forwarding.rewrite_phis(function, &flow.order);

        let changed = !self.decided.is_empty() || !self.doomed.is_empty();
        if changed {
            self.decided.drain(..).for_each(|(block, index)| jump_to(function, block, index));
            self.doomed.drain(..).for_each(|block| function.graph.successors.truncate(block, 0));
            self.pruner.run(function);
        }
        changed
    }

    /// Lists the nodes of the cursor's block again, without those that others replace.
    fn visit(
        &mut self,
        cursor: &mut Cursor<'_>,
        declarations: &Declarations,
        flow: &ControlFlow,
        vm: Option<&dyn Vm>,
    ) {
        let block = cursor.block;
        self.forwarding.remove_trivial_phis(cursor.function, block);
        self.memory.enter(block, &cursor.function.graph, flow);
        vm.into_iter().for_each(|vm| self.checks.enter(cursor, vm));
        self.pending.clear();
        self.pending.extend(&cursor.function.order[block]);
        cursor.function.order.truncate(block, 0);
        for index in 0..self.pending.len() {
            let node = self.pending[index];
            self.forwarding.rewrite_operands(&mut cursor.function.nodes, node);
            if let Some(vm) = vm {
                let mut folder = Folder { reducer: &mut self.reducer, cursor };
                if let Some(known) = self.checks.visit(&mut folder, declarations, vm, node) {
                    self.forwarding.replace(node, known);
                    continue;
                } else if end_at_failing_guard(cursor, node) {
                    self.doomed.push(block);
                    break;
                }
            }
            if cursor.function.nodes.ops[node].is_pure() {
                self.reduce(cursor, node);
                continue;
            }
            let effects = Effects::of(&cursor.function.nodes, declarations, node);
            self.memory.apply(&effects);
            match effects.defines {
                Defines::Nothing => {}
                Defines::Value => {
                    self.reduce(cursor, node);
                    continue;
                }
                Defines::Location(place, value) => {
                    if value == node
                        && let Some(known) = self.memory.recall(place, effects.reads, block, flow)
                    {
                        self.forwarding.replace(node, known);
                        continue;
                    }
                    self.memory.learn(place, value, block);
                }
            }
            cursor.function.order.push(block, node);
        }
        self.memory.leave(block);
        if let Some(index) = self.only_successor(cursor.function, block, flow) {
            self.decided.push((block, index));
        }
    }

    /// Forwards `node` to a simpler or earlier one, or else lists it.
    #[inline]
    fn reduce(&mut self, cursor: &mut Cursor<'_>, node: Node) {
        let nodes = &cursor.function.nodes;
        let Inst { op, ty, args, immediate } = nodes.inst(node);
        self.args.clear();
        self.args.extend(args);
        cursor.origin = nodes.origin(node);
        let inst = Inst { op, ty, args: &self.args, immediate };
        let reduced = self.reducer.reduce(cursor, inst, |cursor, inst| {
            if !op.floats() {
                cursor.function.nodes.args[node].copy_from_slice(inst.args);
                cursor.function.order.push(cursor.block, node);
            }
            node
        });
        if reduced != node {
            self.forwarding.replace(node, reduced);
        }
    }

    /// The one successor that `block` can go to, by a constant or by an earlier test.
    fn only_successor(
        &mut self,
        function: &Function,
        block: Block,
        flow: &ControlFlow,
    ) -> Option<usize> {
        let Function { nodes, graph, tables, .. } = function;
        let terminator = function.terminator(block);
        if let Some([index]) = nodes.matches(terminator, Op::Switch) {
            let table = &tables[nodes.immediate::<Table>(terminator)];
            let case = table.get(nodes.constant(index)? as usize).or(table.last())?;
            return Some(*case as usize);
        }
        let [condition] = nodes.matches(terminator, Op::Branch)?;
        if let Some(known) = nodes.constant(condition) {
            return Some(usize::from(known == 0));
        }
        self.tested_in.grow(nodes.len(), Block::NONE);
        let leads_here = |&arm: &Block| {
            graph.predecessors[arm].len() == 1 && flow.dominators.dominates(arm, block)
        };
        let earlier = self.tested_in[condition].some();
        let taken =
            earlier.and_then(|earlier| graph.successors[earlier].iter().position(leads_here));
        if taken.is_none() {
            self.tested_in[condition] = block;
        }
        taken
    }
}

/// Makes `node` the terminator of the cursor's block, if it is a guard that never holds.
fn end_at_failing_guard(cursor: &mut Cursor<'_>, node: Node) -> bool {
    let Function { nodes, order, .. } = cursor.function;
    let Some([condition, state]) = nodes.matches(node, Op::Guard) else { return false };
    let fails = nodes.constant(condition) == Some(0);
    if fails {
        let immediate = nodes.immediates[node];
        nodes.replace(node, Inst { op: Op::Deoptimize, ty: Type::Void, args: &[state], immediate });
        order.push(cursor.block, node);
    }
    fails
}
