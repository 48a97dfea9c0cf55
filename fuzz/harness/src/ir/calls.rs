//! Calls, tail calls and returns.

use surmise::ir::{CallInfo, Convention, Op, Type, Value};

use super::body::Body;
use super::host;
use super::program::Callee;

impl Body<'_, '_> {
    pub(super) fn call(&mut self) {
        // An `invoke` cannot repin.
        let may_repin = !self.has_handler;
        let Some(callee) = self.later_function(|callee| may_repin || !callee.is_repinned) else {
            return self.call_host();
        };
        let repins = callee.is_repinned || (may_repin && self.choices.one_in(4));
        let args = self.arguments(callee, repins);
        self.finish_call(callee, repins, args);
    }

    pub(super) fn call_host(&mut self) {
        let index = self.choices.below(host::FUNCTIONS.len() as u32) as usize;
        self.call_host_at(index);
    }

    pub(super) fn call_host_at(&mut self, index: usize) {
        let callee = self.program.host[index];
        let mut args = self.arguments(callee, false);
        if index == host::EXCHANGE {
            args[0] = self.exchanged_address();
        }
        self.finish_call(callee, false, args);
    }

    /// Returns, throws or makes a tail call.
    pub(super) fn leave(&mut self) {
        self.observe_variables();
        let program = self.program;
        let own = program.functions[self.index];
        let is_fast = |callee| program.signature(callee).convention == Convention::Fast;
        let results = &program.signature(own).results;
        let tail_callee = self.later_function(|callee| {
            is_fast(own)
                && is_fast(callee)
                && callee.call.spread == 0
                && program.signature(callee).results == *results
                && (own.is_repinned || !callee.is_repinned)
        });
        match tail_callee {
            Some(callee) if !self.choices.one_in(3) => {
                let repins = own.is_repinned && self.choices.one_in(2);
                let (args, address) = (self.arguments(callee, repins), self.address_of(callee));
                let call = CallInfo { repins, ..callee.call };
                self.builder.tail_call(call, address, &args);
            }
            _ if self.choices.one_in(8) => self.throw(),
            _ => {
                let values = self.values(results);
                self.builder.return_(&values);
            }
        }
    }

    fn later_function(&mut self, suits: impl Fn(Callee) -> bool) -> Option<Callee> {
        let mut later = self.program.functions[self.index + 1..].to_vec();
        later.retain(|&callee| suits(callee));
        (!later.is_empty()).then(|| self.choices.pick(&later))
    }

    fn values(&mut self, types: &[Type]) -> Vec<Value> {
        let depth = self.choices.below(2);
        types.iter().map(|&ty| self.tree(ty, depth)).collect()
    }

    fn arguments(&mut self, callee: Callee, repins: bool) -> Vec<Value> {
        let pins = if repins { self.program.declarations.pinned() } else { 0 };
        let mut args: Vec<_> = (0..pins).map(|_| self.pinnable()).collect();
        args.extend(self.values(self.program.arguments(callee)));
        args
    }

    fn address_of(&mut self, callee: Callee) -> Value {
        let direct = self.builder.symbol(callee.symbol);
        if !self.choices.one_in(3) {
            return direct;
        }
        let zero = self.opaque_zero(Type::Ptr);
        self.builder.binary(Op::Add, direct, zero)
    }

    fn finish_call(&mut self, callee: Callee, repins: bool, mut args: Vec<Value>) {
        let address = self.address_of(callee);
        if !repins && self.choices.one_in(4) {
            args.push(self.state());
        }
        let call = CallInfo { repins, ..callee.call };
        let results = self.builder.call(call, address, &args);
        for (index, &ty) in self.program.signature(callee).results.iter().enumerate() {
            if !self.choices.one_in(5) {
                self.keep(ty, results.get(index).copied().unwrap_or_default());
            }
        }
    }
}
