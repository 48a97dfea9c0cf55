//! Labels, and the jumps and merges between them.

use std::ops::Range;

use slotmap::DefaultKey;

use super::environment::{Environment, context_slot, operand_slot};
use super::finally::Exit;
use super::slots::{Content, Subtree};
use super::{Builder, Handler};
use crate::{Block, Error, Inst, Node, Op, TrapCode, Type, Value};

/// A place to jump to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Label {
    key: DefaultKey,
    /// Tells this function's labels from another's.
    function: u32,
}

/// What the front end knows about a loop before its body is built.
#[derive(Clone, Copy, Debug)]
pub enum Loop<'a> {
    /// The body assigns these locals and no others.
    Assigning(&'a [u32]),
    /// The body assigns the locals in these ranges and no others. In a deep nest, where each loop
    /// assigns all that the loops inside it do, this takes far less time than a list.
    AssigningRanges(&'a [Range<u32>]),
    /// The body may assign any local. The phis that prove needless are removed later.
    Unknown,
    /// Jumps may also come from code that has not passed the header. Every loop around such a
    /// loop is declared this way too.
    Irreducible,
}

crate::entity! {
    /// The edges that wait for one label to be bound.
    pub(super) struct Waiting = "edges";
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Edge {
    from: Block,
    /// Its place among the successors of `from`.
    position: u32,
    environment: Environment,
}

/// What a jump keeps: `base` operands, the top `carried` above them, and `contexts` contexts.
#[derive(Clone, Copy, Debug)]
struct Scope {
    base: u32,
    carried: u32,
    contexts: u32,
}

#[derive(Clone, Copy, Debug)]
enum Binding {
    Forward(Waiting),
    /// `last` is the environment of the header, then of the latest back edge.
    Header {
        block: Block,
        entry: Environment,
        last: Environment,
        irreducible: bool,
    },
    Unreachable,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct LabelData {
    scope: Option<Scope>,
    binding: Binding,
    cold: bool,
    /// The latest block with an edge here, and the edge's place among its successors.
    latest: (Block, u32),
}

impl Builder<'_> {
    /// A label that every jump reaches with equally many operands and contexts.
    pub fn label(&mut self) -> Label {
        self.add_label(None)
    }

    /// The label of a bytecode offset: the same one each time it is asked for.
    pub fn label_at(&mut self, offset: u32) -> Label {
        self.memory.offsets.get(&offset).copied().unwrap_or_else(|| {
            let label = self.label();
            self.memory.offsets.insert(offset, label);
            label
        })
    }

    /// The handler at a bytecode offset, which keeps `depth` operands and `contexts` contexts and
    /// finds an exception of type `ty` above them.
    pub fn handler_at(&mut self, offset: u32, depth: u32, contexts: u32, ty: Type) -> Handler {
        let label = self.label_at(offset);
        if let Some(data) = self.label_data(label) {
            (data.scope, data.cold) = (Some(Scope { base: depth, carried: 1, contexts }), true);
        }
        Handler { label, ty }
    }

    /// Makes [`label_at`](Self::label_at) give a new label for `offset`, whose code is built again.
    pub(crate) fn forget_label_at(&mut self, offset: u32) {
        self.memory.offsets.remove(&offset);
    }

    /// The label of `offset`, if a jump to it waits.
    pub(crate) fn awaited_label_at(&self, offset: u32) -> Option<Label> {
        let label = *self.memory.offsets.get(&offset)?;
        let Binding::Forward(waiting) = self.memory.labels.get(label.key)?.binding else {
            return None;
        };
        (!self.memory.waiting[waiting].is_empty()).then_some(label)
    }

    /// A label for a construct that starts here and takes the top `taken` operands.
    ///
    /// A jump to it brings its top `carried` operands along, and drops the other operands and the
    /// contexts that the construct has gained. A loop must not change the operands below its own.
    #[inline]
    pub fn scoped_label(&mut self, taken: u32, carried: u32) -> Label {
        self.require(taken <= self.depth(), "the operand stack is too short");
        let base = self.depth().saturating_sub(taken);
        self.add_label(Some(Scope { base, carried, contexts: self.environment.contexts }))
    }

    /// Says that control rarely reaches `label`, which is not bound yet.
    pub fn mark_cold(&mut self, label: Label) {
        if let Some(data) = self.label_data(label) {
            data.cold = true;
        }
    }

    /// Goes on at `label`, where the jumps to it and the code before it meet.
    /// It takes no more jumps afterwards.
    pub fn bind(&mut self, label: Label) {
        let Some((data, waiting)) = self.unbound(label) else { return };
        if self.memory.waiting[waiting].is_empty() && !data.cold {
            if self.is_reachable() && data.scope.is_some_and(|scope| !self.fits(scope)) {
                self.flush();
                self.environment = self.trimmed(data.scope);
            }
        } else {
            self.jump(label);
            self.merge_edges(waiting, data.cold, false);
        }
        self.memory.labels.remove(label.key);
    }

    /// Like [`bind`](Self::bind), for a label that the code after it jumps back to.
    ///
    /// The loop of a scoped label may change only the operands that the label carries.
    pub fn bind_loop(&mut self, label: Label, kind: Loop<'_>) {
        let Some((data, waiting)) = self.unbound(label) else { return };
        let irreducible = matches!(kind, Loop::Irreducible);
        self.jump(label);
        self.merge_edges(waiting, data.cold, irreducible);
        let binding = self.block.map_or(Binding::Unreachable, |block| {
            self.memory.is_loop[block] = true;
            self.forget_assigned(block, kind, data.scope.map_or(0, |scope| scope.base));
            self.memory.store.share();
            let entry = self.environment;
            Binding::Header { block, entry, last: entry, irreducible }
        });
        self.memory.labels[label.key].binding = binding;
    }

    /// Jumps to `label`.
    pub fn jump(&mut self, label: Label) {
        if let Some(from) = self.terminate(Inst::new(Op::Jump, Type::Void, &[])) {
            self.add_edge(from, label);
        }
    }

    /// Jumps to `label` if `condition` holds, and otherwise goes on.
    pub fn jump_if(&mut self, condition: Value, label: Label) {
        self.jump_when(condition, true, label);
    }

    /// Jumps to `label` unless `condition` holds, and otherwise goes on.
    pub fn jump_unless(&mut self, condition: Value, label: Label) {
        self.jump_when(condition, false, label);
    }

    /// Jumps to the case at the unsigned `index`, or to `default` if there is none.
    pub fn switch(&mut self, index: Value, cases: &[Label], default: Label) {
        let Some(index) = self.node(index) else { return };
        if let Some(known) = self.known_i32(index) {
            return self.jump(*cases.get(known as usize).unwrap_or(&default));
        }
        let table = self.function.tables.add([]);
        if let Some(from) = self.terminate(Inst::new(Op::Switch, Type::Void, &[index]).with(table))
        {
            for &label in cases.iter().chain([&default]) {
                let position = self.add_edge(from, label);
                self.function.tables.push(table, position);
            }
        }
    }

    /// Returns `results` to the caller, by way of every `finally` that is due.
    pub fn return_(&mut self, results: &[Value]) {
        self.leave(Exit::Return, results);
    }

    /// Stops the program.
    pub fn trap(&mut self, code: TrapCode) {
        self.terminate(Inst::new(Op::Trap, Type::Void, &[]).with(code));
    }

    fn jump_when(&mut self, condition: Value, holds: bool, label: Label) {
        let Some(condition) = self.node(condition) else { return };
        if let Some(known) = self.known_i32(condition) {
            if (known != 0) == holds {
                self.jump(label);
            }
        } else if let Some(from) = self.terminate(Inst::new(Op::Branch, Type::Void, &[condition])) {
            if holds {
                self.add_edge(from, label);
            }
            let next = self.add_successor(from);
            if !holds {
                self.add_edge(from, label);
            }
            self.enter(next);
        }
    }

    /// Ends the current block, and leaves the environment ready to be copied along its edges.
    pub(super) fn terminate(&mut self, inst: Inst<'_>) -> Option<Block> {
        self.append(inst)?;
        self.flush();
        self.block.take()
    }

    /// Adds a block that only `from` leads to.
    pub(super) fn add_successor(&mut self, from: Block) -> Block {
        let block = self.add_block(from);
        self.function.graph.successors.push(from, block);
        self.function.graph.predecessors.push(block, from);
        block
    }

    pub(super) fn enter(&mut self, block: Block) {
        self.block = self.error.is_none().then_some(block);
    }

    pub(super) fn known_i32(&self, node: Node) -> Option<u64> {
        let nodes = &self.function.nodes;
        nodes.constant(node).filter(|_| nodes.types[node] == Type::I32)
    }

    fn add_block(&mut self, dominator: Block) -> Block {
        let block = self.function.add_block();
        self.memory.incoming.add([]);
        self.memory.is_loop.push(false);
        self.memory.dominators.add(block, dominator);
        block
    }

    #[inline]
    fn add_label(&mut self, scope: Option<Scope>) -> Label {
        let binding = Binding::Forward(self.memory.waiting.add([]));
        let data = LabelData { scope, binding, cold: false, latest: (Block::NONE, 0) };
        Label { key: self.memory.labels.insert(data), function: self.function.nodes.identity() }
    }

    #[inline]
    fn label_data(&mut self, label: Label) -> Option<&mut LabelData> {
        let is_ours = label.function == self.function.nodes.identity();
        if !is_ours || !self.memory.labels.contains_key(label.key) {
            self.fail(Error::StaleLabel);
            return None;
        }
        self.memory.labels.get_mut(label.key)
    }

    fn unbound(&mut self, label: Label) -> Option<(LabelData, Waiting)> {
        let data = *self.label_data(label)?;
        let Binding::Forward(waiting) = data.binding else {
            self.fail(Error::StaleLabel);
            return None;
        };
        Some((data, waiting))
    }

    pub(super) fn check_labels_are_bound(&mut self) {
        let waits = |data: &LabelData| match data.binding {
            Binding::Forward(waiting) => !self.memory.waiting[waiting].is_empty(),
            _ => false,
        };
        if self.memory.labels.values().any(waits) {
            self.fail(Error::Misuse("a label is jumped to but never bound"));
        }
    }

    /// Makes sure of an edge from `from` to `label`, and gives its place among the successors.
    fn add_edge(&mut self, from: Block, label: Label) -> u32 {
        let position = self.function.graph.successors[from].len() as u32;
        let Some(data) = self.label_data(label) else { return 0 };
        if data.latest.0 == from {
            return data.latest.1;
        }
        data.latest = (from, position);
        let LabelData { scope, binding, .. } = *data;
        let environment = self.trimmed(scope);
        self.memory.store.share();
        self.function.graph.successors.push(from, Block::NONE);
        let edge = Edge { from, position, environment };
        match binding {
            Binding::Forward(waiting) => self.memory.waiting.push(waiting, edge),
            Binding::Header { block, entry, last, irreducible } => {
                if !irreducible && !self.memory.dominators.dominates(block, from) {
                    self.fail(Error::Misuse("a loop with a second entry must be `Irreducible`"));
                }
                self.check_assignments(block, entry, last, environment);
                self.connect(edge, block, entry);
                self.memory.labels[label.key].binding =
                    Binding::Header { block, entry, last: environment, irreducible };
            }
            Binding::Unreachable => {
                self.fail(Error::Misuse("a loop is bound before any jump to it"))
            }
        }
        position
    }

    fn connect(&mut self, edge: Edge, block: Block, expected: Environment) {
        let Environment { slots, depth, contexts } = edge.environment;
        if (depth, contexts) != (expected.depth, expected.contexts) {
            self.fail(Error::Misuse("paths meet with different numbers of operands or contexts"));
        }
        self.function.graph.successors[edge.from][edge.position as usize] = block;
        self.function.graph.predecessors.push(block, edge.from);
        self.memory.incoming.push(block, slots);
    }

    #[inline]
    fn fits(&self, scope: Scope) -> bool {
        self.depth() == scope.base + scope.carried && self.environment.contexts == scope.contexts
    }

    /// The flushed environment as a jump out of `scope` leaves it.
    fn trimmed(&mut self, scope: Option<Scope>) -> Environment {
        let mut trimmed = self.environment;
        let Some(Scope { base, carried, contexts }) = scope.filter(|&scope| !self.fits(scope))
        else {
            return trimmed;
        };
        if trimmed.depth < base + carried || trimmed.contexts < contexts {
            self.fail(Error::Misuse("a jump lacks operands or contexts that its label expects"));
            return trimmed;
        }
        self.memory.store.share();
        for index in 0..carried {
            let source = operand_slot(self.locals, trimmed.depth - carried + index);
            let content = self.read_set(self.environment.slots, source).map(Content::Value);
            let place = Subtree::leaf(operand_slot(self.locals, base + index));
            self.memory.store.set(&mut trimmed.slots, place, content.unwrap_or(Content::Unset));
        }
        Environment { depth: base + carried, contexts, ..trimmed }
    }

    /// Enters a new block where the waiting edges meet, if there are any.
    fn merge_edges(&mut self, waiting: Waiting, cold: bool, irreducible: bool) {
        let edges = &self.memory.waiting[waiting];
        let Some(&first) = edges.first() else { return };
        let dominators = &self.memory.dominators;
        let start = if irreducible { Block::ENTRY } else { first.from };
        let count = edges.len();
        let block = self.add_block(edges.iter().fold(start, |a, b| dominators.common(a, b.from)));
        self.function.cold[block] = cold;
        self.environment = first.environment;

        // Neighbouring edges tend to differ least, and any slot that varies differs in some pair.
        let mut previous = first.environment.slots;
        for index in 0..count {
            let edge = self.memory.waiting[waiting][index];
            self.connect(edge, block, first.environment);
            let memory = &mut *self.memory;
            memory.store.differences(previous, edge.environment.slots, &mut memory.differences);
            previous = edge.environment.slots;
        }
        Subtree::coarsen(&mut self.memory.differences);
        for place in self.memory.differences.drain(..) {
            self.memory.store.set(&mut self.environment.slots, place, Content::Merged(block));
        }
        self.enter(block);
    }

    /// Marks the slots that the body of the loop at `header` may change.
    fn forget_assigned(&mut self, header: Block, kind: Loop<'_>, first_operand: u32) {
        let Environment { mut slots, depth, contexts } = self.environment;
        let merged = Content::Merged(header);
        let (listed, ranges) = match kind {
            Loop::Assigning(listed) => (listed, &[][..]),
            Loop::AssigningRanges(ranges) => (&[][..], ranges),
            Loop::Unknown | Loop::Irreducible => {
                // A local that nothing has set yet lies past the trie's end, and is unset here too.
                self.environment.slots = slots.filled(merged);
                return;
            }
        };
        let exist = listed.iter().all(|&index| index < self.locals)
            && ranges.iter().all(|range| range.end <= self.locals);
        if self.require(exist, "there is no such local") {
            let operands = (first_operand..depth).map(|index| operand_slot(self.locals, index));
            let contexts = (0..contexts).map(|index| context_slot(self.locals, index));
            let singles = listed.iter().copied().chain(operands).chain(contexts).map(Subtree::leaf);
            for place in singles.chain(ranges.iter().cloned().flat_map(Subtree::covering)) {
                self.memory.store.set(&mut slots, place, merged);
            }
            self.environment.slots = slots;
        }
    }

    /// Checks that the slots which differ between two back edges were declared as assigned.
    fn check_assignments(
        &mut self,
        header: Block,
        entry: Environment,
        a: Environment,
        b: Environment,
    ) {
        let memory = &mut *self.memory;
        memory.store.differences(a.slots, b.slots, &mut memory.differences);
        let is_in_frame = |slot: u32| {
            slot.checked_sub(self.locals)
                .is_none_or(|above| above % 2 == 0 && above / 2 < entry.depth)
        };
        let undeclared = memory.differences.drain(..).any(|Subtree { first: slot, .. }| {
            // An inner loop may have marked a slot without writing it.
            let is_written =
                memory.written_in.get(slot as usize).is_some_and(|&block| block >= header);
            let content = memory.store.get(entry.slots, slot);
            is_written
                && is_in_frame(slot)
                && content != Content::Merged(header)
                && content != Content::Unset
        });
        if undeclared {
            self.fail(Error::Misuse("a loop assigns a local or operand that it did not declare"));
        }
    }
}
