//! Throwing and catching. An exception is the address of its tag, followed by its values.

use surmise::ir::{Access, Handler, Label, Op, Type, Value};
use wasmparser::{Catch, TryTable};

use super::Translator;
use super::control::Kind;
use crate::abi::{EXCEPTION_TAG, Helper, slots};
use crate::trap;

/// An open `try_table`.
pub(super) struct Try {
    thrown: Label,
    outer: Option<Handler>,
    catches: Vec<Catch>,
}

impl Translator<'_, '_> {
    pub(super) fn try_table(&mut self, TryTable { ty, catches }: TryTable) {
        let (params, results) = self.arity(ty);
        let thrown = self.builder.scoped_label(params, 1);
        self.builder.mark_cold(thrown);
        let outer = self.builder.set_handler(Some(Handler { label: thrown, ty: Type::Ptr }));
        self.open((params, results), Kind::Try(Try { thrown, outer, catches }));
    }

    /// Builds the handler of a `try_table` that has just been closed.
    pub(super) fn dispatch(&mut self, Try { thrown, outer, catches }: Try) {
        self.builder.set_handler(outer);
        self.builder.bind(thrown);
        let [exception] = self.pop();
        for catch in catches {
            let (tag, depth, takes_reference) = match catch {
                Catch::One { tag, label } => (Some(tag), label, false),
                Catch::OneRef { tag, label } => (Some(tag), label, true),
                Catch::All { label } => (None, label, false),
                Catch::AllRef { label } => (None, label, true),
            };
            let next = self.builder.label();
            if let Some(tag) = tag {
                self.unpack(exception, tag, next);
            }
            if takes_reference {
                self.builder.push(exception);
            }
            self.br(depth);
            self.builder.bind(next);
        }
        self.builder.throw(exception);
    }

    /// Pushes the values of `exception` if it has this tag, and else jumps to `otherwise`.
    fn unpack(&mut self, exception: Value, tag: u32, otherwise: Label) {
        let (sections, heap) = (&self.program.sections, self.program.heaps.exceptions);
        let found = self.builder.load(Type::Ptr, exception, Access::new(heap, EXCEPTION_TAG));
        let wanted = self.context_word(self.program.layout.tag(tag));
        let matches = self.builder.binary(Op::Eq, found, wanted);
        self.builder.jump_unless(matches, otherwise);
        for (ty, slot) in sections.ty(sections.tags[tag as usize]).params.iter().zip(slots(heap, 1))
        {
            let value = self.builder.load(ty.ir(), exception, slot);
            self.builder.push(value);
        }
    }

    pub(super) fn throw(&mut self, tag: u32) {
        let sections = &self.program.sections;
        self.pop_values(sections.ty(sections.tags[tag as usize]).params.len());
        let exception = self.call_helper(Helper::NewException, &[tag], &[]);
        for (&value, slot) in
            self.scratch.values.iter().zip(slots(self.program.heaps.exceptions, 1))
        {
            self.builder.store(exception, value, slot);
        }
        self.builder.throw(exception);
    }

    pub(super) fn throw_ref(&mut self) {
        let [exception] = self.pop();
        let is_null = self.is_null(exception);
        self.builder.trap_if(is_null, trap::NULL_EXCEPTION);
        self.builder.throw(exception);
    }
}
