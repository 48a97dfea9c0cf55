//! The constraints that calling conventions put on parameters, calls and returns.

use smallvec::SmallVec;
use surmise_ir::{Block, CallInfo, Convention, Node, Nodes, Op, Signature, Symbol, Type};

use super::{Constraint, Demand, Output, Selection, Selector, parts};
use crate::RegSet;
use crate::location::StackWord;
use crate::machine::{Passed, StackUse};

/// The symbol that a call goes straight to. A helper is reached through the runtime.
#[inline]
pub(crate) fn direct_callee(nodes: &Nodes, call: Node, convention: Convention) -> Option<Symbol> {
    let callee = nodes.args[call][0];
    let is_direct = nodes.ops[callee] == Op::Symbol && convention != Convention::Helper;
    is_direct.then(|| nodes.immediate(callee))
}

impl<'a> Selector<'a> {
    pub(super) fn param(&mut self) {
        let Signature { params, convention, .. } = self.own_signature();
        let passed = self.machine.arguments(*convention, params).nth(self.number());
        let popped = self.selection.frame.popped_words;
        self.arrive(passed, |word| StackWord::Incoming(word - popped));
    }

    /// Loading a parameter takes a register, which must not be one that another still arrives in.
    pub(super) fn load_stack_parameters_last(&mut self) {
        let Selection { order, shapes, .. } = self.selection;
        let entry = &mut order[Block::ENTRY];
        let count = entry.partition_point(|&node| self.nodes.ops[node] == Op::Param);
        entry[..count].sort_by_key(|&param| shapes[param].arrives_in.is_some());
    }

    pub(super) fn result(&mut self) {
        let call = self.nodes.args[self.node][0];
        self.want(call);
        let (machine, signature) = (self.machine, self.callee_signature(call));
        let passed = machine.results(signature.convention, &signature.results).nth(self.number());
        let CallInfo { spread, .. } = self.nodes.immediate(call);
        self.arrive(passed, |word| {
            StackWord::Outgoing(machine.stack_use(signature, spread).arguments + word)
        });
    }

    /// Declares that the node is a call of a C function that takes its operands and gives its
    /// result, all in registers.
    pub fn call_routine(&mut self) {
        let Self { nodes, machine, node, .. } = *self;
        let types: SmallVec<[Type; 2]> =
            nodes.args[node].iter().map(|&arg| nodes.types[arg]).collect();
        self.pass(&nodes.args[node], machine.arguments(Convention::C, &types), StackWord::Outgoing);
        self.arrive(
            machine.results(Convention::C, &[nodes.types[node]]).next(),
            StackWord::Outgoing,
        );
        self.come_back_from(Convention::C);
    }

    pub(super) fn call(&mut self) {
        let Self { nodes, machine, node, .. } = *self;
        let signature = self.callee_signature(node);
        let (mut args, state) = nodes.split_state(&nodes.args[node][1..]);
        let is_tail = nodes.ops[node] == Op::TailCall;
        let CallInfo { repins, spread, .. } = nodes.immediate(node);
        if direct_callee(nodes, node, signature.convention).is_none() {
            self.operand(nodes.args[node][0], Constraint::Fixed(machine.callee));
        }
        if repins {
            let pinned = machine.pinned_by(self.input.declarations);
            for (&value, &reg) in args.iter().zip(pinned) {
                self.operand(value, Constraint::Fixed(reg));
            }
            args = &args[pinned.len()..];
            if !is_tail {
                self.selection.frame.changed |= RegSet::of(pinned);
            }
        }

        let stack = machine.stack_use(signature, spread);
        let (args, spread) = args.split_at(args.len() - usize::from(spread));
        let frame = &mut self.selection.frame;
        let passing = machine.arguments(signature.convention, &signature.params);
        if is_tail {
            // This function's own stack arguments were all loaded on entry.
            frame.tail_words = frame.tail_words.max(stack.arguments);
            self.pass(args, passing, |word| StackWord::Incoming(word - stack.popped));
        } else {
            frame.outgoing_words = frame.outgoing_words.max(stack.total());
            let staged = |passed| match passed {
                Passed::Upper(reg) => Passed::Word(stack.staging_word(reg)),
                _ => passed,
            };
            self.pass(args, passing.map(staged), StackWord::Outgoing);
            let words = (stack.first_spread_word()..).step_by(machine.spread_stride() as usize);
            self.pass(spread, words.map(Passed::Word), StackWord::Outgoing);
            self.come_back_from(signature.convention);
        }
        state.into_iter().for_each(|state| self.state(state));
    }

    pub(super) fn return_(&mut self) {
        let Signature { results, convention, .. } = self.own_signature();
        self.pass(
            &self.nodes.args[self.node],
            self.machine.results(*convention, results),
            StackWord::Incoming,
        );
    }

    pub(super) fn throw(&mut self) {
        let passing = self.machine.arguments(Convention::C, &[Type::I64]);
        self.pass(&self.nodes.args[self.node], passing, StackWord::Outgoing);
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
        for (value, mut passed) in values.iter().zip(passed) {
            for &part in parts(self.nodes, value) {
                passed = match passed {
                    Passed::Reg(reg) => {
                        self.operand(part, Constraint::Fixed(reg));
                        Passed::Reg(reg.next())
                    }
                    Passed::Word(word) => {
                        self.demand(part, Demand::Stack(word_at(word)));
                        Passed::Word(word + 1)
                    }
                    Passed::Upper(_) => unreachable!("a call stages its singles"),
                };
            }
            self.shape.is_constrained = true;
        }
    }

    /// Among results of one class, those in registers come first, so loading the others evicts
    /// none that is yet to be defined.
    fn arrive(&mut self, passed: Option<Passed>, word_at: impl FnOnce(i16) -> StackWord) {
        let word = match passed.expect("type checking found the value in its signature") {
            Passed::Reg(reg) => return self.output(Output::Fixed(reg)),
            Passed::Word(word) => word_at(word),
            Passed::Upper(reg) => StackWord::Outgoing(StackUse::default().staging_word(reg)),
        };
        self.output(Output::Reg);
        self.shape.arrives_in = Some(word);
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
