//! The constraints that calling conventions put on parameters, calls and returns.

use surmise_ir::{CallInfo, Convention, Node, Nodes, Op, Signature, Symbol};

use super::{Constraint, Demand, Output, Selector};
use crate::location::StackWord;
use crate::machine::Passed;
use crate::{Class, RegSet};

/// The symbol that a call goes to, unless it is indirect.
#[inline]
pub(crate) fn direct_callee(nodes: &Nodes, call: Node) -> Option<Symbol> {
    let callee = nodes.args[call][0];
    (nodes.ops[callee] == Op::Symbol).then(|| nodes.immediate(callee))
}

impl<'a> Selector<'a> {
    pub(super) fn param(&mut self) {
        let popped = self.selection.frame.popped_words;
        let passed = self.machine.arguments(self.own_signature()).nth(self.number());
        self.arrive(passed, |word| StackWord::Incoming(word - popped));
    }

    pub(super) fn result(&mut self) {
        let call = self.nodes.args[self.node][0];
        self.want(call);
        let (machine, signature) = (self.machine, self.callee_signature(call));
        let passed = machine.results(signature).nth(self.number());
        self.arrive(passed, |word| {
            StackWord::Outgoing(machine.stack_use(signature).arguments + word)
        });
    }

    pub(super) fn call(&mut self) {
        let Self { nodes, machine, node, .. } = *self;
        let signature = self.callee_signature(node);
        let (mut args, state) = nodes.split_state(&nodes.args[node][1..]);
        let is_tail = nodes.ops[node] == Op::TailCall;
        if direct_callee(nodes, node).is_none() {
            self.operand(nodes.args[node][0], Constraint::Fixed(machine.callee));
        }
        if nodes.immediate::<CallInfo>(node).repins {
            let pinned = machine.pinned_by(self.input.declarations);
            for (&value, &reg) in args.iter().zip(pinned) {
                self.operand(value, Constraint::Fixed(reg));
            }
            args = &args[pinned.len()..];
            if !is_tail {
                self.selection.frame.changed |= RegSet::of(pinned);
            }
        }

        let stack = machine.stack_use(signature);
        let frame = &mut self.selection.frame;
        if is_tail {
            // This function's own stack arguments were all loaded on entry.
            frame.tail_words = frame.tail_words.max(stack.arguments);
            self.pass(args, machine.arguments(signature), |word| {
                StackWord::Incoming(word - stack.popped)
            });
        } else {
            frame.outgoing_words = frame.outgoing_words.max(stack.arguments + stack.results);
            self.pass(args, machine.arguments(signature), StackWord::Outgoing);
            self.come_back_from(signature.convention);
        }
        state.into_iter().for_each(|state| self.state(state));
    }

    pub(super) fn return_(&mut self) {
        let results = self.machine.results(self.own_signature());
        self.pass(&self.nodes.args[self.node], results, StackWord::Incoming);
    }

    pub(super) fn throw(&mut self) {
        let first = self.machine.c.arguments[Class::Int as usize][0];
        self.operand(self.nodes.args[self.node][0], Constraint::Fixed(first));
        self.selection.frame.needs_link = true;
    }

    fn come_back_from(&mut self, convention: Convention) {
        let destroyed = self.machine.allocatable - self.machine.abi(convention).preserved;
        self.clobber(destroyed);
        self.shape.is_call = true;
        self.selection.frame.needs_link = true;
        self.selection.frame.changed |= destroyed;
    }

    #[inline]
    fn pass(
        &mut self,
        values: &[Node],
        passed: impl Iterator<Item = Passed>,
        word_at: impl Fn(i16) -> StackWord,
    ) {
        for (&value, passed) in values.iter().zip(passed) {
            match passed {
                Passed::Reg(reg) => self.operand(value, Constraint::Fixed(reg)),
                Passed::Word(word) => self.demand(value, Demand::Stack(word_at(word))),
            }
            self.shape.is_constrained = true;
        }
    }

    /// Within a class, the values in registers come first, so loading the others evicts none that
    /// is yet to be defined.
    fn arrive(&mut self, passed: Option<Passed>, word_at: impl FnOnce(i16) -> StackWord) {
        match passed.expect("type checking found the value in its signature") {
            Passed::Reg(reg) => self.output(Output::Fixed(reg)),
            Passed::Word(word) => {
                self.output(Output::Reg);
                self.shape.arrives_in = Some(word_at(word));
            }
        }
    }

    fn number(&self) -> usize {
        self.nodes.immediates[self.node] as usize
    }

    fn own_signature(&self) -> &'a Signature {
        self.input.declarations.signature(self.input.function.signature)
    }

    fn callee_signature(&self, call: Node) -> &'a Signature {
        self.input.declarations.signature(self.nodes.immediate::<CallInfo>(call).signature)
    }
}
