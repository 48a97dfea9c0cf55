//! Statements that branch. Every cycle counts down a local, so each function ends.

use surmise::ir::{Handler, Label, Loop, Op, Reason, Type, Value};

use super::body::{Body, DEPTH_LIMIT};

/// How a function declares its loops. The builder allows no mixture.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum LoopStyle {
    Assigning,
    Unknown,
    Irreducible,
}

impl LoopStyle {
    pub(super) const ALL: [Self; 3] = [Self::Assigning, Self::Unknown, Self::Irreducible];
}

impl Body<'_, '_> {
    pub(super) fn construct(&mut self) {
        let end = self.builder.label();
        self.exits.push(end);
        self.depth += 1;
        match self.choices.below(12) {
            0..=2 => self.if_else(end),
            3 | 4 => self.small_diamond(end),
            5 => self.switch(end),
            6 | 7 => self.try_catch(end),
            8 | 9 if self.loop_style == LoopStyle::Irreducible => self.tangle(end),
            _ => self.counted_loop(end),
        }
        self.depth -= 1;
        self.exits.pop();
        self.builder.bind(end);
    }

    fn statements(&mut self) {
        for _ in 0..self.choices.pick(&[0, 1, 1, 2, 3, 5]) {
            self.statement();
        }
        if self.choices.one_in(6) {
            let (condition, exit) = (self.condition(), self.choices.pick(&self.exits));
            self.builder.jump_if(condition, exit);
        }
    }

    /// Statements that need not go on to what follows them.
    fn arm(&mut self) {
        self.statements();
        match self.choices.below(32) {
            23..=25 if !self.headers.is_empty() => {
                let (header, counter) = self.choices.pick(&self.headers);
                self.repeat(header, counter);
            }
            26 | 27 => self.builder.jump(self.choices.pick(&self.exits)),
            28 => self.leave(),
            29 | 30 if self.has_handler || self.index > 0 => self.throw(),
            22 if self.choices.one_in(2) => {
                let state = self.state();
                self.builder.deoptimize(state, Reason::UNVISITED);
            }
            31 if self.choices.one_in(4) => {
                let code = self.trap_code();
                self.builder.trap(code);
            }
            _ => {}
        }
    }

    fn label(&mut self) -> Label {
        let label = self.builder.label();
        if self.choices.one_in(6) {
            self.builder.mark_cold(label);
        }
        label
    }

    fn if_else(&mut self, end: Label) {
        let (condition, otherwise) = (self.condition(), self.label());
        self.builder.jump_unless(condition, otherwise);
        self.arm();
        self.builder.jump(end);
        self.builder.bind(otherwise);
        self.statements();
    }

    /// A diamond or triangle that is cheap enough to become selects.
    fn small_diamond(&mut self, end: Label) {
        let ((local, ty), condition) = (self.target(), self.condition());
        let otherwise = if self.choices.one_in(2) { end } else { self.builder.label() };
        let assign = |body: &mut Self| {
            let depth = body.choices.below(2);
            let value = body.tree(ty, depth);
            body.builder.set_local(local, value);
        };
        self.builder.jump_if(condition, otherwise);
        assign(self);
        if otherwise != end {
            self.builder.jump(end);
            self.builder.bind(otherwise);
            assign(self);
        }
    }

    fn switch(&mut self, end: Label) {
        let arms: Vec<_> = (0..=self.choices.below(5)).map(|_| self.label()).collect();
        let targets = [&arms[..], &[end]].concat();
        let cases: Vec<_> =
            (0..self.choices.below(14)).map(|_| self.choices.pick(&targets)).collect();
        let (index, mask) = (self.expression(Type::I32), self.choices.pick(&[3, 7, 15, -1]));
        let index = self.with_constant(Op::And, Type::I32, index, mask);
        self.builder.switch(index, &cases, self.choices.pick(&targets));
        for arm in arms {
            self.builder.bind(arm);
            self.arm();
            if !self.choices.one_in(3) {
                self.builder.jump(end);
            }
        }
    }

    fn try_catch(&mut self, end: Label) {
        let handler =
            Handler { label: self.builder.scoped_label(0, 1), ty: self.program.exception };
        let outer = self.builder.set_handler(Some(handler));
        self.has_handler = true;
        self.statements();
        self.call();
        self.arm();
        self.builder.set_handler(outer);
        self.has_handler = outer.is_some();
        self.builder.jump(end);
        self.builder.bind(handler.label);
        let exception = self.builder.pop();
        self.keep(handler.ty, exception);
        self.arm();
    }

    pub(super) fn throw(&mut self) {
        let exception = self.expression(self.program.exception);
        self.builder.throw(exception);
    }

    fn counted_loop(&mut self, end: Label) {
        let (header, counter, outer) =
            (self.label(), self.start_counter(4), self.assignable.clone());
        if self.choices.one_in(2) {
            self.assignable.start += self.choices.below(outer.len() as u32);
            self.assignable.end = outer.end.min(self.assignable.start + 1 + self.choices.below(6));
        }
        let variables = self.assignable.clone().map(|index| DEPTH_LIMIT + index);
        let assigned: Vec<_> = (0..DEPTH_LIMIT).chain(variables).collect();
        let kind = match self.loop_style {
            LoopStyle::Assigning => Loop::Assigning(&assigned),
            LoopStyle::Unknown => Loop::Unknown,
            LoopStyle::Irreducible => Loop::Irreducible,
        };
        self.builder.bind_loop(header, kind);
        self.headers.push((header, counter));
        let tests_first = self.choices.one_in(2);
        if tests_first {
            let goes_on = self.count_down(counter);
            self.builder.jump_unless(goes_on, end);
        }
        self.statement();
        self.statements();
        if tests_first {
            self.builder.jump(header);
        } else {
            self.repeat(header, counter);
        }
        self.headers.pop();
        self.assignable = outer;
    }

    /// Blocks that are entered anywhere, and jump to each other at will.
    fn tangle(&mut self, end: Label) {
        let labels: Vec<_> = (0..2 + self.choices.below(3)).map(|_| self.label()).collect();
        let counter = self.start_counter(8);
        // A loop's header has to be reachable when it is bound, so the builder must not fold this.
        let (index, zero) = (self.expression(Type::I32), self.opaque_zero(Type::I32));
        let index = self.with_constant(Op::And, Type::I32, index, 3);
        let index = self.builder.binary(Op::Add, index, zero);
        self.builder.switch(index, &labels, labels[0]);
        for &label in &labels {
            self.builder.bind_loop(label, Loop::Irreducible);
            self.statements();
            let target = self.choices.pick(&labels);
            self.repeat(target, counter);
            if self.choices.one_in(3) {
                self.builder.jump(end);
            }
        }
    }

    fn start_counter(&mut self, limit: u32) -> u32 {
        let (counter, trips) = (self.depth - 1, 2 + self.choices.below(limit));
        let trips = self.builder.i32(trips as i32);
        self.builder.set_local(counter, trips);
        counter
    }

    /// Gives whether trips are left.
    fn count_down(&mut self, counter: u32) -> Value {
        let (before, zero) = (self.builder.local(counter), self.builder.i32(0));
        let after = self.with_constant(Op::Sub, Type::I32, before, 1);
        self.builder.set_local(counter, after);
        self.builder.binary(Op::LtS, zero, self.choices.pick(&[before, after]))
    }

    fn repeat(&mut self, header: Label, counter: u32) {
        let goes_on = self.count_down(counter);
        self.builder.jump_if(goes_on, header);
    }
}
