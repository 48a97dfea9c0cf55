//! Locals, operand stack and contexts, and the phis that reading them may need.
//!
//! Where paths meet, a slot that differs is only marked. Its phi is made when the slot is first
//! read, so a dead variable costs no phi and the front end needs no liveness to avoid one.

use smallvec::SmallVec;

use super::Builder;
use super::slots::{Content, Slots, Subtree};
use crate::{
    Block, Checkpoint, Entity, Error, Inst, Node, Op, Origin, Resume, STATE_DEPTH_LIMIT, Type,
    Value,
};

/// The abstract state of the VM's frame on one path.
///
/// The slots hold the locals, then operands and contexts alternately, so that both can grow.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Environment {
    pub(super) slots: Slots,
    /// The operands that are in the slots. More may lie above them, in the builder's `top`.
    pub(super) depth: u32,
    pub(super) contexts: u32,
}

#[inline]
pub(super) fn operand_slot(locals: u32, index: u32) -> u32 {
    locals + 2 * index
}

pub(super) fn context_slot(locals: u32, index: u32) -> u32 {
    operand_slot(locals, index) + 1
}

/// Which locals a frame state must keep.
#[derive(Clone, Copy)]
pub enum Liveness<'a> {
    /// Every local that is set, as a debugger needs.
    Debuggable,
    /// The locals for which the function holds.
    Only(&'a dyn Fn(u32) -> bool),
}

impl Builder<'_> {
    /// The value of a local.
    #[inline]
    pub fn local(&mut self, index: u32) -> Value {
        if self.has_local(index) { self.read_value(index) } else { Value::default() }
    }

    /// Binds a local to `value`.
    #[inline]
    pub fn set_local(&mut self, index: u32, value: Value) {
        if self.has_local(index)
            && let Some(node) = self.node(value)
        {
            self.write(index, node);
        }
    }

    /// The number of operands on the stack.
    #[inline]
    pub fn depth(&self) -> u32 {
        self.environment.depth + self.memory.top.len() as u32
    }

    /// Pushes an operand.
    #[inline]
    pub fn push(&mut self, value: Value) {
        if let Some(node) = self.node(value) {
            self.memory.top.push(node);
        }
    }

    /// Pops an operand.
    #[inline]
    pub fn pop(&mut self) -> Value {
        if let Some(node) = self.memory.top.pop() {
            return self.function.nodes.value(node);
        }
        let value = self.peek(0);
        self.discard(1);
        value
    }

    /// Pops `count` operands, and gives them in the order in which they were pushed.
    pub fn pop_many(&mut self, count: u32) -> Vec<Value> {
        let operands = (0..count).rev().map(|below| self.peek(below)).collect();
        self.discard(count);
        operands
    }

    /// The operand that lies `below` places under the top.
    pub fn peek(&mut self, below: u32) -> Value {
        let Some(index) = self.operand_index(below) else { return Value::default() };
        match index.checked_sub(self.environment.depth) {
            Some(index) => self.function.nodes.value(self.memory.top[index as usize]),
            None => self.read_value(operand_slot(self.locals, index)),
        }
    }

    /// Replaces the operand that lies `below` places under the top.
    pub fn poke(&mut self, below: u32, value: Value) {
        if let (Some(index), Some(node)) = (self.operand_index(below), self.node(value)) {
            match index.checked_sub(self.environment.depth) {
                Some(index) => self.memory.top[index as usize] = node,
                None => self.write(operand_slot(self.locals, index), node),
            }
        }
    }

    /// Drops the top `count` operands.
    pub fn discard(&mut self, count: u32) {
        if count > 0
            && let Some(depth) = self.operand_index(count - 1)
        {
            self.memory.top.truncate(depth.saturating_sub(self.environment.depth) as usize);
            self.environment.depth = self.environment.depth.min(depth);
        }
    }

    /// Enters a context, such as a closure's scope.
    pub fn push_context(&mut self, context: Value) {
        if self.environment.contexts == u32::from(Checkpoint::CONTEXT_LIMIT) {
            self.fail(Error::Limit { what: "contexts", limit: Checkpoint::CONTEXT_LIMIT.into() });
        } else if let Some(node) = self.node(context) {
            self.write(context_slot(self.locals, self.environment.contexts), node);
            self.environment.contexts += 1;
        }
    }

    /// Leaves the innermost context.
    pub fn pop_context(&mut self) {
        if self.require(self.environment.contexts > 0, "there is no context to leave") {
            self.environment.contexts -= 1;
        }
    }

    /// The context that lies `outward` places from the innermost.
    pub fn context(&mut self, outward: u32) -> Value {
        if !self.require(outward < self.environment.contexts, "there is no such context") {
            return Value::default();
        }
        self.read_value(context_slot(self.locals, self.environment.contexts - 1 - outward))
    }

    /// Captures the environment as a frame state, for a guard or a call.
    ///
    /// `caller` is the state of the calling frame, if this one is inlined. Equal states are shared.
    pub fn checkpoint(
        &mut self,
        offset: u32,
        resume: Resume,
        liveness: Liveness<'_>,
        caller: Option<Value>,
    ) -> Value {
        if let Some(caller) = caller.and_then(|caller| self.node(caller)) {
            self.check_caller(caller);
        }
        if !self.is_reachable() {
            return Value::default();
        }
        self.flush();
        let Environment { slots, depth, contexts } = self.environment;
        let dead = self.no_state();
        let Some(dead) = self.node(dead) else { return Value::default() };
        let mut args =
            SmallVec::<[Node; 32]>::from_iter(caller.and_then(|caller| self.node(caller)));
        for index in 0..self.locals {
            let node = match liveness {
                Liveness::Debuggable => self.read(slots, index),
                Liveness::Only(is_live) if is_live(index) => self.read_set(slots, index),
                Liveness::Only(_) => None,
            };
            args.push(node.unwrap_or(dead));
        }
        let locals = self.locals;
        let operands = (0..depth).map(|index| operand_slot(locals, index));
        for slot in operands.chain((0..contexts).map(|index| context_slot(locals, index))) {
            args.push(self.read_set(slots, slot).unwrap_or(dead));
        }
        let checkpoint = Checkpoint { offset, resume, contexts: contexts as u16 };
        self.emit(Inst::new(Op::State, Type::State, &args).with(checkpoint))
    }

    fn check_caller(&mut self, caller: Node) {
        let nodes = &self.function.nodes;
        let limit = STATE_DEPTH_LIMIT as usize;
        if nodes.types[caller] != Type::State {
            self.fail(Error::Misuse("the caller of a checkpoint must be a state"));
        } else if nodes.frames(caller).count() >= limit {
            self.fail(Error::Limit { what: "frames in a state", limit });
        }
    }

    /// Moves every operand into the slots, where a copy of the environment can see it.
    #[inline]
    pub(super) fn flush(&mut self) {
        for index in 0..self.memory.top.len() {
            self.write(operand_slot(self.locals, self.environment.depth), self.memory.top[index]);
            self.environment.depth += 1;
        }
        self.memory.top.clear();
    }

    #[inline]
    fn has_local(&mut self, index: u32) -> bool {
        self.require(index < self.locals, "there is no such local")
    }

    fn operand_index(&mut self, below: u32) -> Option<u32> {
        self.require(below < self.depth(), "the operand stack is too short")
            .then(|| self.depth() - 1 - below)
    }

    #[inline]
    fn write(&mut self, slot: u32, node: Node) {
        let slots = &mut self.environment.slots;
        self.memory.store.set(slots, Subtree::leaf(slot), Content::Value(node));
        let written_in = &mut self.memory.written_in;
        if written_in.len() <= slot as usize {
            written_in.resize(slot as usize + 1, Block::ENTRY);
        }
        written_in[slot as usize] = Block::new(self.function.graph.len() - 1);
    }

    #[inline]
    fn read_value(&mut self, slot: u32) -> Value {
        let node = self.read_set(self.environment.slots, slot);
        node.map_or_else(Value::default, |node| self.function.nodes.value(node))
    }

    /// Like [`Self::read`], for a slot that has to be set.
    #[inline]
    pub(super) fn read_set(&mut self, slots: Slots, slot: u32) -> Option<Node> {
        let node = self.read(slots, slot);
        if node.is_none() {
            self.fail(Error::Misuse("a local is read that some path leaves unset"));
        }
        node
    }

    /// The node in `slot`, unless some path leaves it unset.
    #[inline]
    fn read(&mut self, slots: Slots, slot: u32) -> Option<Node> {
        match self.look_up(slots, slot) {
            Ok(node) => node.some(),
            Err(block) => self.merge(block, slot).some(),
        }
    }

    /// The node in `slot`, or else the block whose merge must be worked out first.
    #[inline]
    fn look_up(&self, slots: Slots, slot: u32) -> Result<Node, Block> {
        match self.memory.store.get(slots, slot) {
            Content::Value(node) => Ok(node),
            Content::Unset => Ok(Node::NONE),
            Content::Merged(block) => self.memory.merged.get(&(block, slot)).copied().ok_or(block),
        }
    }

    /// Works out what `slot` holds on entry to `block`, and to the earlier merges that lead there.
    fn merge(&mut self, block: Block, slot: u32) -> Node {
        let mut result = Node::NONE;
        self.memory.unfinished.push((block, 0));
        while let Some(&(block, first)) = self.memory.unfinished.last() {
            // A loop's back edges may not exist yet, so its first edge gives the phi a type and
            // `complete_loop_phis` does the rest. That also keeps this search free of cycles.
            let is_loop = self.memory.is_loop[block];
            let wanted = if is_loop { 1 } else { self.memory.incoming[block].len() };
            let next = self.memory.operands.len() - first;
            if next < wanted {
                match self.look_up(self.memory.incoming[block][next], slot) {
                    Ok(node) => self.memory.operands.push(node),
                    Err(earlier) => {
                        self.memory.unfinished.push((earlier, self.memory.operands.len()));
                    }
                }
                continue;
            }
            result = self.phi(block, first, is_loop);
            if is_loop && result != Node::NONE {
                self.memory.loop_phis.push((result, slot));
            }
            self.memory.operands.truncate(first);
            self.memory.merged.insert((block, slot), result);
            self.memory.unfinished.pop();
        }
        result
    }

    /// Joins the operands from `first` on, with a phi if they differ or still may.
    fn phi(&mut self, block: Block, first: usize, is_loop: bool) -> Node {
        let operands = &self.memory.operands[first..];
        if operands.contains(&Node::NONE) {
            return Node::NONE;
        }
        if !is_loop && operands.iter().all(|&operand| operand == operands[0]) {
            return operands[0];
        }
        let inst = Inst::new(Op::Phi, self.function.nodes.types[operands[0]], operands);
        let phi = self.function.append(block, inst, Origin::default());
        self.check_phi(phi);
        phi
    }

    fn check_phi(&mut self, phi: Node) {
        let nodes = &self.function.nodes;
        let ty = nodes.types[phi];
        if let Some(&other) = nodes.args[phi].iter().find(|&&arg| nodes.types[arg] != ty) {
            self.fail(Error::SlotTypes(ty, nodes.types[other]));
        } else if !ty.is_value() {
            self.fail(Error::Misuse("only values can be merged"));
        }
        self.check_size();
    }

    /// Gives each loop phi its other operands. Reading them may make more loop phis.
    pub(super) fn complete_loop_phis(&mut self) {
        while self.error.is_none()
            && let Some((phi, slot)) = self.memory.loop_phis.pop()
        {
            let header = self.function.nodes.blocks[phi];
            for edge in 1..self.memory.incoming[header].len() {
                if let Some(operand) = self.read_set(self.memory.incoming[header][edge], slot) {
                    self.function.nodes.args.push(phi, operand);
                }
            }
            self.check_phi(phi);
        }
    }
}
