//! Parameters, calls and results.

use surmise_ir::{CallInfo, Convention, Node, Op, Signature, Type};

use super::Driver;
use crate::location::StackWord;
use crate::machine::{Passed, StackUse};
use crate::select::direct_callee;
use crate::{CallSite, Callee, Class, Exit, HOST_STACK_RESERVE, Linked, Place, Reg, Target};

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
        if signature.convention.is_native() && nodes.types[node] == Type::I32 && has_upper_half {
            self.load_result(Place::Reg(self.emitter.result()));
        }
    }

    /// Saves the parameters that arrive in the upper half of a register.
    pub(super) fn stage_parameters(&mut self) {
        let signature = self.input.declarations.signature(self.input.function.signature);
        for (upper, staged) in
            self.staged(signature.convention, &signature.params, StackUse::default())
        {
            self.target.copy(&mut self.emitter, Type::F32, upper, staged);
        }
    }

    /// Each argument that travels in the upper half of a register, with its staging word.
    fn staged(
        &self,
        convention: Convention,
        params: &'a [Type],
        stack: StackUse,
    ) -> impl Iterator<Item = (Place, Place)> + use<'a, T> {
        let (machine, frame) = (self.target.machine(), self.emitter.frame);
        let params = if machine.abi(convention).packs_singles { params } else { &[] };
        machine.arguments(convention, params).filter_map(move |passed| {
            let Passed::Upper(reg) = passed else { return None };
            let word = StackWord::Outgoing(stack.staging_word(reg));
            Some((Place::Reg(Reg::float(16 + reg.number())), Place::Stack(frame.offset_of(word))))
        })
    }

    pub(super) fn call(&mut self, node: Node) {
        let (nodes, signature) = (self.emitter.nodes, self.signature(node));
        let (stack, spread) = (self.stack_use(node), nodes.immediate::<CallInfo>(node).spread);
        let passed = &signature.params[..signature.params.len() - usize::from(spread)];
        for (upper, staged) in self.staged(signature.convention, passed, stack) {
            self.target.copy(&mut self.emitter, Type::F32, staged, upper);
        }
        if spread > 0 {
            let area = self.emitter.frame.offset_of(StackWord::Outgoing(stack.first_spread_word()));
            let registers = self.target.machine().abi(signature.convention).arguments;
            self.target.stack_address(self.emitter.code, area, registers[Class::Int as usize][0]);
        }
        self.transfer(self.callee(node), signature.convention);
        let returned = self.emitter.code.mark();
        let popped = self.popped_bytes(stack);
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
        let safepoint = self.safepoint(node, stack);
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
            kept: self.popped_bytes(self.stack_use(node)),
        };
        self.target.epilogue(&mut self.emitter, exit);
    }

    pub(super) fn throw(&mut self) {
        self.transfer(Callee::Direct(Linked::Throw), Convention::C);
        // The return address, by which the unwinder finds the frame, must lie in this function.
        self.target.trap(self.emitter.code);
    }

    fn transfer(&mut self, callee: Callee, convention: Convention) {
        // An overflow is caught here, because one inside Rust or C code could not be.
        if convention.is_native() && self.input.guards_host_stack {
            self.target.probe_stack(self.emitter.code, HOST_STACK_RESERVE);
        }
        match convention {
            Convention::Helper => self.target.call_helper(self.emitter.code),
            _ => self.target.call(self.emitter.code, callee),
        }
    }

    fn callee(&self, call: Node) -> Callee {
        let symbol = direct_callee(self.emitter.nodes, call, self.signature(call).convention);
        symbol.map_or(Callee::Indirect, |symbol| Callee::Direct(Linked::Symbol(symbol)))
    }

    pub(super) fn signature(&self, call: Node) -> &'a Signature {
        self.input.declarations.signature(self.emitter.nodes.immediate::<CallInfo>(call).signature)
    }

    fn stack_use(&self, call: Node) -> StackUse {
        let CallInfo { spread, .. } = self.emitter.nodes.immediate(call);
        self.target.machine().stack_use(self.signature(call), spread)
    }

    fn popped_bytes(&self, stack: StackUse) -> u32 {
        stack.popped as u32 * self.target.machine().word_bytes()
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
}
