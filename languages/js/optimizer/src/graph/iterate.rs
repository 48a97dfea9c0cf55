//! Iterates over an array by an index, without an iterator.

use surmise::ir::Type::Tagged;
use surmise::ir::{Access, Op, Reason};
use surmise_js_bytecode::{Instruction, IterationMode, Reg};
use surmise_js_runtime::layout::{objects, value};
use surmise_js_runtime::tier::{CommonShape, Fact, Keyed, Site};

use super::{Form, Graph};
use crate::emit::Emit;

impl Graph<'_, '_> {
    /// What the steps of an iteration have met, if that was only arrays.
    fn arrays_at(&self, slot: u32) -> Option<Keyed> {
        let &Site::Keyed(keyed) = self.site(slot)? else { return None };
        (!keyed.other).then_some(keyed)
    }

    /// Whether the iteration in some registers has been over arrays, by its step nearest to here.
    fn is_over_arrays(&self, iteration: Reg, looks_ahead: bool) -> bool {
        let instructions = &self.analysis.instructions;
        let (earlier, later) =
            instructions.split_at(instructions.partition_point(|it| it.offset < self.at.offset));
        let step = |placed: &crate::analysis::Placed| match placed.instruction {
            Instruction::IteratorStep(own, slot, _) if own == iteration => Some(slot),
            _ => None,
        };
        let slot = if looks_ahead {
            later.iter().find_map(step)
        } else {
            earlier.iter().rev().find_map(step)
        };
        self.snapshot.input.has_plain_iteration
            && slot.and_then(|slot| self.arrays_at(slot)).is_some()
    }

    pub(super) fn get_iterator(&mut self, iteration: Reg, mode: u32) -> Form {
        if mode != IterationMode::OPAQUE || !self.is_over_arrays(iteration, true) {
            return Form::Generic;
        }
        self.assume(Fact::PlainIteration);
        let (array, shape) = (self.acc(), self.common_shape(CommonShape::Array));
        let cell = self.cell(array);
        let is_plain = self.has_shape(cell, shape);
        self.check(is_plain, Reason::CLASS);
        let start = self.b.i32(0);
        self.set(iteration, array);
        self.set(iteration.plus(1), start);
        Form::Special
    }

    pub(super) fn iterator_step(&mut self, iteration: Reg, slot: u32) -> Form {
        let Some(keyed) = self.arrays_at(slot) else { return Form::Generic };
        let (array, index) = (self.get(iteration), self.get(iteration.plus(1)));
        let index = self.int(index);
        let (is_running, finished) = (self.b.unary(Op::IsRef, array), self.b.label());
        self.b.jump_unless(is_running, finished);
        let array = self.b.as_cell(array);
        let elements = self.elements_of(array);
        let length = self.length_of(elements);
        let (has_more, more) = (self.b.binary(Op::LtU, index, length), self.b.label());
        self.b.jump_if(has_more, more);
        // An array that has become sparse keeps its length elsewhere.
        let sparse_length = self.b.load_field(
            Tagged,
            array,
            Access::new(self.heaps.length, objects::SPARSE_LENGTH),
        );
        let is_dense = self.b.is(sparse_length, value::UNDEFINED);
        self.check(is_dense, Reason::CLASS);

        self.b.bind(finished);
        let undefined = self.b.undefined();
        self.set(iteration, undefined);
        self.set_acc(undefined);
        self.jump(self.target());

        self.b.bind(more);
        let (element, next) = (
            self.load_dense(array, index, keyed.element_kinds),
            self.b.binary_with(Op::Add, index, 1),
        );
        self.set(iteration.plus(1), next);
        self.set_acc(element);
        Form::Special
    }

    pub(super) fn iterator_return(&mut self, iteration: Reg) -> Form {
        if !self.is_over_arrays(iteration, false) {
            return Form::Generic;
        }
        self.assume(Fact::PlainIteration);
        let (index, undefined) = (self.get(iteration.plus(1)), self.b.undefined());
        self.int(index);
        self.set_acc(undefined);
        self.jump(self.target());
        Form::Special
    }
}
