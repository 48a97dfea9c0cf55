//! Fills the frame where control enters a function.

use surmise::ir::Type::{Ptr, Tagged};
use surmise::ir::{Access, Heap, Op, Resume, Value};
use surmise_js_bytecode::{Reg, SlotKind};
use surmise_js_runtime::layout::{cells, context, frame};
use surmise_js_runtime::tier::{Helper, Plan, REGISTER_ARGUMENTS, Shapes, Site, local};

use super::Graph;
use crate::analysis::{local_count, local_of};
use crate::cells::fixed;
use crate::emit::Emit;
use crate::world::parameter;

/// How control enters the code.
#[derive(Clone, Copy)]
pub enum Start {
    Called,
    Inlined,
    /// At an offset, with the values of an interpreter's frame.
    At(u32),
}

impl Graph<'_, '_> {
    pub(super) fn enter(&mut self, start: Start) {
        let undefined = self.b.undefined();
        (0..local_count(&self.function.bytecode))
            .for_each(|local| self.b.set_local(local, undefined));
        self.b.set_position(self.at.offset);
        if let Start::At(offset) = start {
            return self.take_over(offset);
        }
        let fixed = [
            (local::CALLEE, parameter::CALLEE),
            (local::NEW_TARGET, parameter::NEW_TARGET),
            (local_of(Reg::THIS), parameter::THIS),
        ];
        for (local, parameter) in fixed {
            let value = self.b.param(parameter);
            self.b.set_local(local, value);
        }
        if let Start::Inlined = start { self.take_known_arguments() } else { self.take_arguments() }
    }

    fn take_known_arguments(&mut self) {
        let types =
            self.b.signature().map_or(&[][..], |it| &it.params[parameter::ARGUMENTS as usize..]);
        let count = types.iter().filter(|&&ty| ty == Tagged).count() as u32;
        let arguments: Vec<_> =
            (0..count).map(|index| self.b.param(parameter::ARGUMENTS + index)).collect();
        (1..=self.function.bytecode.parameter_count)
            .zip(&arguments)
            .for_each(|(index, &it)| self.set(Reg(index), it));
        self.argument_count = Some(count);
        if self.function.bytecode.reads_arguments {
            let elements = self.generic_elements(&arguments);
            self.b.set_local(local::ARGUMENTS, elements);
        }
    }

    fn take_arguments(&mut self) {
        let (rest, count) = (self.b.param(parameter::REST), self.b.param(parameter::COUNT));
        let direct: [Value; REGISTER_ARGUMENTS] =
            std::array::from_fn(|index| self.b.param(parameter::ARGUMENTS + index as u32));
        for index in 0..self.function.bytecode.parameter_count {
            let argument = direct.get(index as usize).copied().unwrap_or_else(|| {
                let (vm, offset) =
                    (self.b.pinned(0), 8 * (index as i32 - REGISTER_ARGUMENTS as i32));
                let missing = self.b.binary_with(Op::Add, vm, (context::UNDEFINED - offset).into());
                let is_missing = self.b.binary_with(Op::LeU, count, index.into());
                let base = self.b.select(is_missing, missing, rest);
                self.b.load(Tagged, base, Access::new(Heap::WORLD, offset))
            });
            self.set(Reg(1 + index), argument);
        }
        if self.function.bytecode.reads_arguments {
            let elements =
                self.help(Helper::GatherArguments, &[[rest, count].as_slice(), &direct].concat());
            self.b.set_local(local::ARGUMENTS, elements);
        }
        if self.may_recurse() {
            self.check_stack();
        }
    }

    /// Whether it calls other compiled code by itself. All else goes through the VM, which checks.
    fn may_recurse(&self) -> bool {
        let has_accessor = |(_, site): &(u32, Site)| matches!(site, Site::Named(Shapes { cases, .. }) if cases.iter().any(|case| matches!(case.plan, Plan::Accessor(_))));
        self.function.bytecode.slots.contains(&SlotKind::Call)
            || self.function.profile.sites.iter().any(has_accessor)
    }

    /// Throws if the stack is full, and else polls, since recursion can run as long as a loop.
    fn check_stack(&mut self) {
        let (vm, here, state) =
            (self.b.pinned(0), self.b.stack_area(1), self.state(Resume::Before));
        let limit = self.b.load(Ptr, vm, fixed(context::STACK_LIMIT));
        let is_full = self.b.binary(Op::LtU, here, limit);
        self.b.begin_unlikely(is_full);
        self.help(Helper::OverflowStack, &[state]);
        self.b.jump(self.rethrow);
        self.b.end();
        self.b.poll(state);
    }

    fn take_over(&mut self, offset: u32) {
        let (base, acc) = (self.b.param(0), self.b.param(1));
        let registers = (0..self.function.bytecode.register_count)
            .map(|index| (local_of(Reg(index)), frame::REGISTERS + 8 * index as i32));
        let places = [(local::CALLEE, frame::CALLEE), (local::NEW_TARGET, frame::NEW_TARGET)]
            .into_iter()
            .chain(registers);
        for (local, place) in places.filter(|&(local, _)| self.analysis.flow.is_live(offset, local))
        {
            let value = self.b.load(Tagged, base, Access::new(Heap::WORLD, place));
            self.b.set_local(local, value);
        }
        self.set_acc(acc);
        if self.analysis.flow.is_live(offset, local::ARGUMENTS) {
            let elements = self.help(Helper::FrameArguments, &[base]);
            self.b.set_local(local::ARGUMENTS, elements);
        }
        let innermost = self.b.load(Tagged, base, Access::new(Heap::WORLD, frame::CONTEXT));
        let mut contexts = vec![innermost];
        for index in 1..self.at.contexts as usize {
            let inner = self.b.as_cell(contexts[index - 1]);
            contexts.push(self.b.load_field(Tagged, inner, fixed(cells::STORE_VALUES)));
        }
        contexts
            .into_iter()
            .take(self.at.contexts as usize)
            .rev()
            .for_each(|context| self.b.push_context(context));
    }
}
