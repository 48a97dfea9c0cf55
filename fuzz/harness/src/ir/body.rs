//! The generator of one function: its variables, and its statements that do not branch.

use std::ops::Range;

use surmise::ir::{
    Access, Builder, Label, Liveness, NegativeZero, Op, Reason, Resume, TrapCode, Type, Value,
};

use super::control::LoopStyle;
use super::program::Program;
use crate::choices::Choices;

/// How deeply statements nest. The first locals count the trips of a loop at each depth.
pub(super) const DEPTH_LIMIT: u32 = 5;

/// No choice depends on what the builder has folded, and no value outlives its statement except
/// in a local.
pub(super) struct Body<'g, 'b> {
    pub(super) program: &'g Program<'g>,
    pub(super) index: usize,
    pub(super) choices: Choices<'g>,
    pub(super) builder: &'g mut Builder<'b>,
    /// The type of each variable. They follow the trip counters.
    variables: Vec<Type>,
    /// The variables that the innermost loop may assign.
    pub(super) assignable: Range<u32>,
    pub(super) loop_style: LoopStyle,
    pub(super) depth: u32,
    /// The ends of the constructs around the statement.
    pub(super) exits: Vec<Label>,
    /// The headers of the loops around it, with their counters.
    pub(super) headers: Vec<(Label, u32)>,
    pub(super) has_handler: bool,
    /// Addresses of initialized bytes in the frame.
    pub(super) areas: Vec<Value>,
    /// The type, depth and choices of earlier expressions, to be generated again.
    pub(super) history: Vec<(Type, u32, &'g [u8])>,
}

impl<'g, 'b> Body<'g, 'b> {
    pub(super) const LOCALS: u32 = 288;

    pub(super) fn generate(
        program: &'g Program<'g>,
        index: usize,
        mut choices: Choices<'g>,
        builder: &'g mut Builder<'b>,
    ) {
        let count = choices.pick(&[2, 2, 4, 4, 8, 8, 8, 16, 16, 24, 24, 40, 40, 64, 90, 200]);
        let palette = [(); 7].map(|()| choices.ty());
        let mut body = Self {
            program,
            index,
            variables: Vec::new(),
            assignable: 0..0,
            loop_style: choices.pick(&LoopStyle::ALL),
            choices,
            builder,
            depth: 0,
            exits: Vec::new(),
            headers: Vec::new(),
            has_handler: false,
            areas: Vec::new(),
            history: Vec::new(),
        };
        body.declare_variables(palette.into_iter().cycle().take(count));
        body.declare_areas();
        while !body.choices.rest().is_empty() {
            body.statement();
        }
        body.leave();
    }

    fn declare_variables(&mut self, types: impl Iterator<Item = Type>) {
        let zero = self.builder.i32(0);
        (0..DEPTH_LIMIT).for_each(|counter| self.builder.set_local(counter, zero));
        let own = self.program.functions[self.index];
        let (params, passed) =
            (self.program.arguments(own), self.program.signature(own).params.len());
        for (ty, index) in params.iter().copied().chain(types).zip(0..) {
            let value = match index as usize {
                // The address of the spread arguments differs from run to run.
                0 if own.call.spread > 0 => self.input(ty, index),
                place if place < passed => self.builder.param(index),
                place if place < params.len() => {
                    let (area, offset) = (self.builder.param(0), 8 * (place - passed) as i32);
                    self.builder.load(ty, area, Access::new(self.program.stack_heap, offset))
                }
                _ => self.input(ty, index),
            };
            self.builder.set_local(DEPTH_LIMIT + index, value);
            self.variables.push(ty);
            self.assignable.end += 1;
        }
    }

    /// A statement after which control can go on.
    pub(super) fn statement(&mut self) {
        match self.choices.below(32) {
            7 => self.checked_arithmetic(),
            8 => self.atomic(),
            0..=6 => {
                let (local, ty) = self.target();
                let value = self.expression(ty);
                self.builder.set_local(local, value);
            }
            9 => self.bound(),
            10..=13 => self.store(),
            14 => self.modify_memory(),
            15 => self.rotate_variables(),
            16..=18 => self.call(),
            19 => self.call_host(),
            20 => self.check(),
            21 => self.observe_variables(),
            _ if self.depth < DEPTH_LIMIT => self.construct(),
            _ => self.modify_memory(),
        }
    }

    /// The local and type of a variable that may be assigned.
    pub(super) fn target(&mut self) -> (u32, Type) {
        let index = self.assignable.start + self.choices.below(self.assignable.len() as u32);
        (DEPTH_LIMIT + index, self.variables[index as usize])
    }

    fn locals_of(&self, ty: Type, among: Range<u32>) -> Vec<u32> {
        among.filter(|&i| self.variables[i as usize] == ty).map(|i| DEPTH_LIMIT + i).collect()
    }

    pub(super) fn variable(&mut self, ty: Type) -> Value {
        let locals = self.locals_of(ty, 0..self.variables.len() as u32);
        if locals.is_empty() {
            let index = self.choices.below(8);
            return self.input(ty, index);
        }
        self.builder.local(self.choices.pick(&locals))
    }

    /// Assigns `value` to a variable of its type, or else adds it to the checksum.
    pub(super) fn keep(&mut self, ty: Type, value: Value) {
        match &self.locals_of(ty, self.assignable.clone())[..] {
            [] => self.observe(&[(ty, value)]),
            locals => self.builder.set_local(self.choices.pick(locals), value),
        }
    }

    /// In a loop, this makes a cycle of phis.
    fn rotate_variables(&mut self) {
        let (_, ty) = self.target();
        let mut locals = self.locals_of(ty, self.assignable.clone());
        locals.truncate(self.choices.pick(&[2, 3, 5, 40]));
        let mut values: Vec<_> = locals.iter().map(|&local| self.builder.local(local)).collect();
        values.rotate_left(1);
        locals.into_iter().zip(values).for_each(|(local, v)| self.builder.set_local(local, v));
    }

    pub(super) fn observe_variables(&mut self) {
        let stride = self.choices.pick(&[1, 1, 2, 7]);
        let chosen = self.variables.iter().zip(DEPTH_LIMIT..).step_by(stride);
        let values: Vec<_> = chosen.map(|(&ty, local)| (ty, self.builder.local(local))).collect();
        self.observe(&values);
    }

    /// A guard or a conditional trap, which usually lets the run go on.
    fn check(&mut self) {
        let is_guard = self.choices.one_in(2);
        let condition = if self.choices.one_in(4) {
            self.condition()
        } else {
            let ty = self.choices.fixed();
            let (x, y) = (self.expression(ty), self.constant(ty));
            self.builder.binary(if is_guard { Op::Ne } else { Op::Eq }, x, y)
        };
        if is_guard {
            let state = self.state();
            self.builder.guard(condition, state, Reason::CONDITION);
        } else {
            let code = self.trap_code();
            self.builder.trap_if(condition, code);
        }
    }

    /// Its operands are usually small enough to let the run go on.
    fn checked_arithmetic(&mut self) {
        let op = self.choices.pick(&[Op::Add, Op::Sub, Op::Mul, Op::Mul, Op::DivS, Op::RemS]);
        let args = [(); 2].map(|()| match self.choices.pick(&[17, 17, 16, 16, 1, 0, -1, -1]) {
            -1 => self.constant(Type::I32),
            count => {
                let x = self.expression(Type::I32);
                self.with_constant(Op::ShrS, Type::I32, x, count)
            }
        });
        let zero = self.choices.pick(&[NegativeZero::Ignored, NegativeZero::Checked]);
        let state = self.state();
        let result = self.builder.checked(op, args, zero, state);
        self.keep(Type::I32, result);
    }

    pub(super) fn trap_code(&mut self) -> TrapCode {
        TrapCode::custom(self.choices.below(3) as u8)
    }

    /// A chain of frame states.
    pub(super) fn state(&mut self) -> Value {
        let mut state = None;
        for _ in 0..=self.choices.below(3) {
            let operands = self.choices.below(3);
            for _ in 0..operands {
                let ty = self.choices.ty();
                let value = self.expression(ty);
                self.builder.push(value);
            }
            let (offset, stride) = (self.choices.below(4), self.choices.pick(&[1, 2, 5, 17]));
            let resume = self.choices.pick(&[Resume::Before, Resume::Push, Resume::Local(1)]);
            let end = DEPTH_LIMIT + self.variables.len() as u32;
            let is_live = |local| local < end && (local + offset) % stride == 0;
            state = Some(self.builder.checkpoint(offset, resume, Liveness::Only(&is_live), state));
            self.builder.discard(operands);
        }
        state.expect("a chain has a frame")
    }
}
