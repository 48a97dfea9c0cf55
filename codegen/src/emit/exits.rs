//! Exits, and the records of where values are at each exit and call.

use smallvec::SmallVec;
use surmise_ir::{Access, CallInfo, Convention, Effects, Node, Nodes, Op, Reason, Signature, Type};

use super::Driver;
use crate::location::StackWord;
use crate::machine::{Passed, StackUse};
use crate::select::{Demand, is_spelled_out, parts};
use crate::{
    Error, ExitSite, Jump, Label, Located, Part, Place, Record, Speculation, Target, ValueLocation,
};

impl<'a, T: Target> Driver<'a, T> {
    /// Deoptimizes to the state of `guard` if `jump` is taken.
    pub(super) fn exit_if(&mut self, jump: Jump, guard: Node) {
        let nodes = self.emitter.nodes;
        let is_arithmetic = nodes.ops[guard].unchecked().is_some();
        let reason = if is_arithmetic { Reason::OVERFLOW } else { nodes.immediate(guard) };
        let state = self.write_state(guard, []);
        let label = match self.sites.exits.last() {
            Some(&(label, last))
                if last.reason == reason
                    && self.sites.records.retract_if_equal(last.state, state) =>
            {
                label
            }
            _ => self.add_exit(ExitSite { offset: 0, reason, call: None, state }),
        };
        self.emitter.code.branch(jump, label);
    }

    /// Writes the record of the call that was just emitted, unless no runtime would read it.
    #[inline]
    pub(super) fn safepoint(&mut self, call: Node, stack: StackUse) -> Option<Record> {
        let (nodes, signature) = (self.emitter.nodes, self.signature(call));
        let has_state = nodes.split_state(&nodes.args[call]).1.is_some();
        let is_needed = has_state
            || self.selection.has_traced_values
            || signature.convention == Convention::Helper
            || !self.input.function.inlined.is_empty();
        is_needed.then(|| self.write_safepoint(call, stack, has_state))
    }

    /// Takes the tables, once offsets are known.
    pub(super) fn speculation(&mut self) -> Result<Option<Box<Speculation>>, Error> {
        let function = self.input.function;
        if self.sites.records.words.is_empty() && self.sites.assumptions.is_empty() {
            return Ok(None);
        }
        let stateless_call = self.stateless_call();
        let returns = self.sites.records.next_record();
        let own = self.input.declarations.signature(function.signature);
        let results = self.results(own, StackWord::Incoming);
        self.sites.records.list(results);

        let super::Sites { exits, records, assumptions, .. } = self.sites;
        let placed =
            |(label, site)| ExitSite { offset: self.emitter.code.label_offset(label), ..site };
        let [assumptions, held_symbols] = [assumptions, &mut records.symbols].map(|symbols| {
            symbols.sort();
            symbols.dedup();
            symbols.drain(..).collect::<Box<_>>()
        });
        let (exits, words) =
            (exits.drain(..).map(placed).collect(), records.words.drain(..).collect());
        let inlined = function.inlined[..].into();
        match stateless_call {
            Some(position) => Err(Error::Stateless(position)),
            None => Ok(Some(
                Speculation { exits, inlined, assumptions, held_symbols, returns, words }.into(),
            )),
        }
    }

    /// The position of a call that may break one of the function's assumptions, and has no state.
    fn stateless_call(&self) -> Option<u32> {
        self.sites.assumptions.first()?;
        let (nodes, order) = (self.emitter.nodes, &self.selection.order);
        let mut emitted = order.keys().flat_map(|block| &order[block]);
        let call = emitted
            .find(|&&node| Effects::is_stateless_break(nodes, self.input.declarations, node))?;
        Some(nodes.positions[*call])
    }

    fn add_exit(&mut self, exit: ExitSite) -> Label {
        let label = self.emitter.code.label();
        self.sites.exits.push((label, exit));
        label
    }

    fn write_safepoint(&mut self, call: Node, stack: StackUse, has_state: bool) -> Record {
        let (nodes, signature) = (self.emitter.nodes, self.signature(call));
        if has_state {
            let results =
                self.results(signature, move |word| StackWord::Outgoing(stack.arguments + word));
            let (state, call) =
                (self.write_state(call, results), Some(self.sites.calls.len() as u32));
            self.add_exit(ExitSite { offset: 0, reason: Reason::INVALIDATED, call, state });
        }
        let live = self.emitter.allocation.roots(call).map(|(value, place, tag)| match tag {
            Some(tag) => (Type::Tagged, ValueLocation::Pair(part(nodes, place), part(nodes, tag))),
            None => (nodes.types[value], ValueLocation::Whole(part(nodes, place))),
        });
        let (frame, count) = (self.emitter.frame, nodes.immediate::<CallInfo>(call).spread);
        let area = frame.offset_of(StackWord::Outgoing(stack.first_spread_word()));
        let places = (area..).step_by(8).map(|offset| ValueLocation::Whole(Part::Stack(offset)));
        let spread = signature.params[signature.params.len() - usize::from(count)..].iter();
        let spread = spread.copied().zip(places).filter(|(ty, _)| ty.is_traced());

        let exit = if has_state { self.sites.exits.len() as u32 } else { 0 };
        let records = &mut self.sites.records;
        let record = records.next_record();
        records.words.extend([nodes.positions[call], nodes.inlinings[call].into(), exit]);
        records.list(live.chain(spread));
        record
    }

    /// Writes the state of the node being emitted, which declared its values in this order.
    fn write_state(&mut self, node: Node, results: impl IntoIterator<Item = Located>) -> Record {
        let (nodes, allocation) = (self.emitter.nodes, self.emitter.allocation);
        let state = nodes.args[node][nodes.args[node].len() - 1];
        let operands =
            self.emitter.operands.iter().filter(|operand| operand.demand == Demand::State);
        let mut places = operands.map(|operand| allocation.place(operand.location));
        let mut locate = |value: &Node| {
            let mut next = |value: Node| match is_spelled_out(nodes, value) {
                true => Some(part(nodes, Place::Constant(value))),
                false => Some(part(nodes, places.next()?)),
            };
            let location = match (nodes.ops[*value], parts(nodes, value)) {
                (Op::Dead, _) => return None,
                (Op::Boxed, &[held]) => ValueLocation::Boxed(nodes.types[held], next(held)?),
                (_, &[low, high]) => ValueLocation::Pair(next(low)?, next(high)?),
                _ => ValueLocation::Whole(next(*value)?),
            };
            Some((nodes.types[*value], location))
        };

        let records = &mut self.sites.records;
        let record = records.next_record();
        let wrappers = |op| nodes.wrappers(state).filter(move |&node| nodes.ops[node] == op);
        let number = |wrapper: Node| nodes.immediates[nodes.args[wrapper][1]] as u32;
        records.counted(wrappers(Op::Rebuild), |records, object| {
            records.words.extend([number(object), nodes.immediates[object] as u32]);
        });
        records.counted(wrappers(Op::RebuildField), |records, field| {
            records.words.extend([number(field), nodes.immediate::<Access>(field).offset as u32]);
            records.value(locate(&nodes.args[field][2]));
        });
        records.counted(nodes.frames(state), |records, frame| {
            records.wide(nodes.immediates[frame]);
            records.word(nodes.inlinings[frame].into());
            let values = nodes.split_caller(&nodes.args[frame]).1;
            records.counted(values, |records, value| records.value(locate(value)));
        });
        records.list(results);
        record
    }

    fn results(
        &self,
        signature: &Signature,
        word_at: impl Fn(i16) -> StackWord,
    ) -> SmallVec<[Located; 2]> {
        let (machine, frame) = (self.target.machine(), self.emitter.frame);
        let locate = |(&ty, passed)| match passed {
            Passed::Reg(reg) if machine.splits(ty) => {
                (ty, ValueLocation::Pair(Part::Reg(reg), Part::Reg(reg.next())))
            }
            Passed::Reg(reg) | Passed::Upper(reg) => (ty, ValueLocation::Whole(Part::Reg(reg))),
            Passed::Word(word) => {
                (ty, ValueLocation::Whole(Part::Stack(frame.offset_of(word_at(word)))))
            }
        };
        let passing = machine.results(signature.convention, &signature.results);
        signature.results.iter().zip(passing).map(locate).collect()
    }
}

fn part(nodes: &Nodes, place: Place) -> Part {
    match place {
        Place::Reg(reg) => Part::Reg(reg),
        Place::Stack(offset) => Part::Stack(offset),
        Place::Constant(node) => match nodes.ops[node] {
            Op::Symbol | Op::Object | Op::Id => Part::Symbol(nodes.immediate(node)),
            Op::Virtual => Part::Virtual(nodes.immediates[node] as u32),
            _ => Part::Constant(nodes.immediates[node]),
        },
    }
}
