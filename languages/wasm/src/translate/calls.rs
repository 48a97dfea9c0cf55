//! Calls. One that leaves the instance goes to a thunk, which finds its callee in the context.

use surmise::ir::{Access, Heap, Op, Type, Value};

use super::Translator;
use crate::abi::{CONTEXT, Helper, field};
use crate::trap;

/// What becomes of the caller's frame.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Call {
    Plain,
    Tail,
}

impl Translator<'_, '_> {
    pub(super) fn call(&mut self, function: u32, call: Call) {
        let program = self.program;
        let ty = program.sections.functions[function as usize].ty;
        self.pop_values(program.sections.ty(ty).params.len());
        let code = match function.checked_sub(program.sections.imported_functions) {
            Some(body) => self.builder.symbol(program.symbols[body as usize]),
            None => self.import_thunk(function, ty, call),
        };
        self.transfer(code, ty, call);
    }

    pub(super) fn call_indirect(&mut self, ty: u32, table: u32, call: Call) {
        let (sections, layout) = (&self.program.sections, &self.program.layout);
        let ([index], ty) = (self.pop(), sections.canonical[ty as usize]);
        self.pop_values(sections.ty(ty).params.len());
        let callee = self.element(table, index, trap::UNDEFINED_ELEMENT);
        let part = |field| Access::new(Heap::IMMUTABLE, layout.offset(field));
        let key = part(field!(Callee.key)).trapping(trap::UNINITIALIZED_ELEMENT);
        let key = self.builder.load(Type::Ptr, callee, key);
        let wanted = self.context_plus(ty.into());
        let is_plain = self.builder.binary(Op::Eq, key, wanted);

        let (foreign, found) = (self.builder.label(), self.builder.label());
        self.builder.mark_cold(foreign);
        self.builder.jump_unless(is_plain, foreign);
        let code = self.builder.load(Type::Ptr, callee, part(field!(Callee.code)));
        self.builder.push(code);
        self.builder.jump(found);

        self.builder.bind(foreign);
        let thunk = self.find_thunk(callee, ty, call);
        self.builder.push(thunk);
        self.builder.bind(found);
        let [code] = self.pop();
        self.transfer(code, ty, call);
    }

    pub(super) fn ref_func(&mut self, function: u32) {
        let callee = self.callee(function);
        self.builder.push(callee);
    }

    /// The record of a function that is imported or has one in the context.
    fn callee(&mut self, function: u32) -> Value {
        let layout = &self.program.layout;
        match self.program.sections.functions[function as usize].record {
            Some(record) => self.context_plus(layout.record(record) as u64),
            None => self
                .context_word(layout.import(function) + layout.offset(field!(ImportEntry.callee))),
        }
    }

    fn import_thunk(&mut self, function: u32, ty: u32, call: Call) -> Value {
        let (callee, layout) = (self.callee(function), &self.program.layout);
        if call == Call::Tail {
            return self.find_thunk(callee, ty, call);
        }
        let context = self.builder.pinned(CONTEXT);
        let stash = Access::new(self.program.heaps.callee, layout.offset(field!(Header.callee)));
        self.builder.store(context, callee, stash);
        self.context_word(layout.import(function) + layout.offset(field!(ImportEntry.thunk)))
    }

    fn find_thunk(&mut self, callee: Value, ty: u32, call: Call) -> Value {
        let returns_to = match call {
            Call::Plain => self.builder.constant(Type::Ptr, 0),
            Call::Tail => self.builder.return_address(),
        };
        let ty = self.builder.i32(ty as i32);
        let thunk = self.call_helper(Helper::FindThunk, &[], &[callee, ty, returns_to]);
        let mismatches = self.is_null(thunk);
        self.builder.trap_if(mismatches, trap::TYPE_MISMATCH);
        thunk
    }

    /// Calls `code` with `scratch.values`.
    fn transfer(&mut self, code: Value, ty: u32, call: Call) {
        let (signature, args) = (self.program.signatures[ty as usize], &self.scratch.values);
        match call {
            Call::Plain => {
                let results = self.builder.call(signature, code, args);
                results.into_iter().for_each(|result| self.builder.push(result));
            }
            Call::Tail => self.builder.tail_call(signature, code, args),
        }
    }
}
