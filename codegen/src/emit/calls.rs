//! Calls and guards, and the tables that describe the frame at each.

use surmise_ir::{CallInfo, Convention, Node, Op, Signature, Type};

use super::Driver;
use crate::location::StackWord;
use crate::machine::{Passed, StackUse};
use crate::select::{Demand, direct_callee, frames, parts};
use crate::{
    CallSite, Callee, Exit, ExitSite, FrameState, HOST_STACK_RESERVE, Linked, Part, Place, Reg,
    Safepoint, Target, ValueLocation,
};

impl<'a, T: Target> Driver<'a, T> {
    /// Emits a parameter or a call's result.
    pub(super) fn receive(&mut self, node: Node) {
        let nodes = self.emitter.nodes;
        if let Some(word) = self.selection.shapes[node].arrives_in {
            return self.load_result(Place::Stack(self.emitter.frame.offset_of(word)));
        }
        let signature = match nodes.matches(node, Op::Result) {
            Some([call]) => self.signature(call),
            None => self.input.declarations.signature(self.input.function.signature),
        };
        // C leaves the upper half of the register unspecified.
        let has_upper_half = self.target.machine().pointer_bits == 64;
        if signature.convention == Convention::C && nodes.types[node] == Type::I32 && has_upper_half
        {
            self.load_result(Place::Reg(self.emitter.result()));
        }
    }

    /// Saves the parameters that arrive in the upper half of a register.
    pub(super) fn stage_parameters(&mut self) {
        let signature = self.input.declarations.signature(self.input.function.signature);
        for (upper, staged) in self.staged(signature, |_| StackUse::default()) {
            self.target.copy(&mut self.emitter, Type::F32, upper, staged);
        }
    }

    /// Each argument that travels in the upper half of a register, with its staging word.
    fn staged(
        &self,
        signature: &'a Signature,
        stack: fn(StackUse) -> StackUse,
    ) -> impl Iterator<Item = (Place, Place)> + use<'a, T> {
        let (machine, frame) = (self.target.machine(), self.emitter.frame);
        let params =
            if machine.abi(signature.convention).packs_singles { &*signature.params } else { &[] };
        machine.arguments(signature.convention, params).filter_map(move |passed| {
            let Passed::Upper(reg) = passed else { return None };
            let word = StackWord::Outgoing(stack(machine.stack_use(signature)).staging_word(reg));
            Some((Place::Reg(Reg::float(16 + reg.number())), Place::Stack(frame.offset_of(word))))
        })
    }

    pub(super) fn call(&mut self, node: Node) {
        let (nodes, signature) = (self.emitter.nodes, self.signature(node));
        for (upper, staged) in self.staged(signature, |stack| stack) {
            self.target.copy(&mut self.emitter, Type::F32, staged, upper);
        }
        self.transfer(self.callee(node), signature.convention);
        let returned = self.emitter.code.mark();
        let popped = self.popped_bytes(signature);
        if popped > 0 {
            self.target.grow_stack(self.emitter.code, popped);
        }
        for (reg, saved) in self.repinned(node) {
            self.target.copy(&mut self.emitter, Type::Ptr, saved, Place::Reg(reg));
        }

        let mut handler = None;
        if nodes.ops[node] == Op::Invoke {
            let edges = &self.input.layout.edges[self.block];
            handler = Some(self.label(edges[1].to));
            self.follow(edges[0]);
        }
        let safepoint = self.safepoint(node);
        if popped > 0 || handler.is_some() || safepoint.is_some() {
            self.sites.calls.push((
                returned,
                handler,
                CallSite { offset: 0, popped, handler: None, safepoint },
            ));
        }
    }

    pub(super) fn tail_call(&mut self, node: Node) {
        // The epilogue restores whatever is saved, so it has to find the new values there.
        for (reg, saved) in self.repinned(node) {
            self.target.copy(&mut self.emitter, Type::Ptr, Place::Reg(reg), saved);
        }
        let exit = Exit::TailCall {
            callee: self.callee(node),
            kept: self.popped_bytes(self.signature(node)),
        };
        self.target.epilogue(&mut self.emitter, exit);
    }

    pub(super) fn throw(&mut self) {
        self.transfer(Callee::Direct(Linked::Throw), Convention::C);
        // The return address, by which the unwinder finds the frame, must lie in this function.
        self.target.trap(self.emitter.code);
    }

    pub(super) fn guard(&mut self, node: Node) {
        let holds = self.target.emit_condition(&mut self.emitter, self.forms[node]);
        let exit = self.emitter.code.label();
        self.emitter.code.branch(T::invert(holds), exit);
        let frames = self.frame_states(node);
        self.sites.exits.push((exit, ExitSite { offset: 0, frames }));
    }

    fn transfer(&mut self, callee: Callee, convention: Convention) {
        // An overflow is caught here, because one inside Rust or C code could not be.
        if convention == Convention::C && self.input.guards_host_stack {
            self.target.probe_stack(self.emitter.code, HOST_STACK_RESERVE);
        }
        self.target.call(self.emitter.code, callee);
    }

    fn callee(&self, call: Node) -> Callee {
        let symbol = direct_callee(self.emitter.nodes, call);
        symbol.map_or(Callee::Indirect, |symbol| Callee::Direct(Linked::Symbol(symbol)))
    }

    fn signature(&self, call: Node) -> &'a Signature {
        self.input.declarations.signature(self.emitter.nodes.immediate::<CallInfo>(call).signature)
    }

    fn popped_bytes(&self, signature: &Signature) -> u32 {
        self.target.machine().stack_use(signature).popped as u32
            * self.target.machine().word_bytes()
    }

    /// The pinned registers that `call` changes and the prologue saves, with their places.
    fn repinned(&self, call: Node) -> impl Iterator<Item = (Reg, Place)> + use<'a, T> {
        let repins = self.emitter.nodes.immediate::<CallInfo>(call).repins;
        let pinned = self.target.machine().pinned_by(self.input.declarations);
        let saved =
            repins.then(|| self.emitter.frame.layout.saved_registers()).into_iter().flatten();
        saved
            .filter(|(reg, _)| pinned.contains(reg))
            .map(|(reg, offset)| (reg, Place::Stack(offset)))
    }

    fn safepoint(&self, call: Node) -> Option<Box<Safepoint>> {
        let nodes = self.emitter.nodes;
        let describe = |(value, place, tag): (Node, Place, Option<Place>)| match tag {
            Some(tag) => {
                (Type::Tagged, ValueLocation::Pair(self.describe(place), self.describe(tag)))
            }
            None => (nodes.types[value], ValueLocation::Whole(self.describe(place))),
        };
        let roots: Vec<_> = self.emitter.allocation.roots(call).map(describe).collect();
        let frames = self.frame_states(call);
        let is_needed = !roots.is_empty() || !frames.is_empty();
        is_needed.then(|| Box::new(Safepoint { origin: nodes.origin(call), roots, frames }))
    }

    fn frame_states(&self, node: Node) -> Vec<FrameState> {
        let nodes = self.emitter.nodes;
        let Some(state) = nodes.split_state(&nodes.args[node]).1 else { return Vec::new() };
        let mut operands =
            self.emitter.operands.iter().filter(|operand| operand.demand == Demand::State);
        let mut next_part =
            || operands.next().map(|operand| self.describe(self.place(operand.location)));
        let mut describe = |value: &Node| {
            let location = match parts(nodes, value) {
                _ if nodes.ops[*value] == Op::Dead => return None,
                [_] => ValueLocation::Whole(next_part()?),
                _ => ValueLocation::Pair(next_part()?, next_part()?),
            };
            Some((nodes.types[*value], location))
        };
        let frame = |(state, values): (Node, &[Node])| FrameState {
            checkpoint: nodes.immediate(state),
            inlining: nodes.inlinings[state],
            values: values.iter().map(&mut describe).collect(),
        };
        frames(nodes, state).map(frame).collect()
    }

    fn describe(&self, place: Place) -> Part {
        let nodes = self.emitter.nodes;
        match place {
            Place::Reg(reg) => Part::Reg(reg),
            Place::Stack(offset) => Part::Stack(offset),
            Place::Constant(node) => nodes
                .constant(node)
                .map_or_else(|| Part::Symbol(nodes.immediate(node)), Part::Constant),
        }
    }
}
