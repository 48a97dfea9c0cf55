//! Leaving constructs early: `break`, `continue`, `return` and exceptions.

use oxc_ast::ast::*;

use super::Generator;
use super::pattern::Target;
use crate::assembler::Label;
use crate::instruction::Instruction::*;
use crate::operand::Reg;
use crate::scope::ScopeKind;

/// A construct that matters to code that jumps out of it.
pub(super) enum Control<'a> {
    /// A scope with a context, which must be popped.
    Context,
    /// A statement that `break` or `continue` may name.
    Target(JumpTarget<'a>),
    /// Code that must run on the way out. Each exit that passes it goes to a label of its own.
    Cleanup(Vec<(Exit, Label)>),
}

pub(super) struct JumpTarget<'a> {
    pub labels: Vec<&'a str>,
    pub kind: TargetKind,
    /// Whether it applies without a label.
    pub is_default: bool,
    pub label: Label,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum TargetKind {
    Break,
    Continue,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Exit {
    /// To the target at an index of the control stack.
    Jump(usize),
    /// Returns the accumulator.
    Return,
}

/// A range of code that has been generated, and the ways out of it.
pub(super) struct Region {
    start: u32,
    end: u32,
    pub exits: Vec<(Exit, Label)>,
}

impl<'a> Generator<'_, 'a> {
    /// Generates a statement, at the end of which a `break` or `continue` lands.
    pub fn with_target(
        &mut self,
        kind: TargetKind,
        labels: &[&'a str],
        is_default: bool,
        generate: impl FnOnce(&mut Self, Label),
    ) {
        let label = self.code.label();
        self.controls.push(Control::Target(JumpTarget {
            labels: labels.to_vec(),
            kind,
            is_default,
            label,
        }));
        generate(self, label);
        self.controls.pop();
        self.code.bind(label);
    }

    pub fn jump_out(&mut self, kind: TargetKind, label: Option<&LabelIdentifier<'a>>) {
        let index = self.controls.iter().rposition(|control| match control {
            Control::Target(target) if target.kind == kind => label
                .map_or(target.is_default, |label| target.labels.contains(&label.name.as_str())),
            _ => false,
        });
        self.exit(Exit::Jump(index.expect("the checker found the target")));
    }

    pub fn exit(&mut self, exit: Exit) {
        let floor = if let Exit::Jump(index) = exit { index } else { 0 };
        let cleanup =
            self.controls[floor..].iter().rposition(|it| matches!(it, Control::Cleanup(_)));
        if exit == Exit::Return && cleanup.is_none() {
            return self.emit(Return);
        }
        let stop = floor + cleanup.unwrap_or(0);
        for _ in 0..count_contexts(&self.controls[stop..]) {
            self.emit(PopContext);
        }
        let label = match &mut self.controls[stop] {
            Control::Target(target) => target.label,
            Control::Cleanup(exits) => match exits.iter().find(|(known, _)| *known == exit) {
                Some(&(_, label)) => label,
                None => exits.push_mut((exit, self.code.label())).1,
            },
            Control::Context => unreachable!("an exit stops at a target or a cleanup"),
        };
        self.code.jump(Jump, label);
    }

    /// Generates code whose exits are collected rather than taken.
    pub fn region(&mut self, generate: impl FnOnce(&mut Self)) -> Region {
        let start = self.code.offset();
        self.controls.push(Control::Cleanup(Vec::new()));
        generate(self);
        let Some(Control::Cleanup(exits)) = self.controls.pop() else {
            unreachable!("controls nest")
        };
        Region { start, end: self.code.offset(), exits }
    }

    fn start_handler(&mut self, start: u32, end: u32) {
        self.code.handler(start, end, count_contexts(&self.controls));
    }

    /// Generates `body`, and `handler` for the exception that it may leave in the accumulator.
    pub fn catching(&mut self, body: impl FnOnce(&mut Self), handler: impl FnOnce(&mut Self)) {
        let (start, after) = (self.code.offset(), self.code.label());
        body(self);
        let end = self.code.offset();
        self.code.jump(Jump, after);
        self.start_handler(start, end);
        handler(self);
        self.code.bind(after);
    }

    pub fn try_statement(&mut self, statement: &'a TryStatement<'a>) {
        let guarded = |this: &mut Self| match &statement.handler {
            Some(clause) => {
                this.catching(|this| this.block(&statement.block), |this| this.catch_clause(clause))
            }
            None => this.block(&statement.block),
        };
        match &statement.finalizer {
            Some(finalizer) => self.try_finally(guarded, finalizer),
            None => guarded(self),
        }
    }

    fn catch_clause(&mut self, clause: &'a CatchClause<'a>) {
        let exception = self.save();
        self.reset_completion();
        self.scoped(ScopeKind::Catch, clause.span.start, |this| {
            if let Some(parameter) = &clause.param {
                this.assign(Target::Declaration(&parameter.pattern).into(), |this| {
                    this.emit(Load(exception))
                });
            }
            this.block(&clause.body);
        });
    }

    /// The finalizer exists once. Each way into it leaves a token, which selects the way out.
    fn try_finally(&mut self, guarded: impl FnOnce(&mut Self), finalizer: &'a BlockStatement<'a>) {
        const FALLS_THROUGH: i32 = 0;
        const THROWS: i32 = 1;
        let (token, value, entry) = (self.registers(1), self.registers(1), self.code.label());
        let enter = |this: &mut Self, number: i32| {
            this.emit(LoadInt(number));
            this.emit(Store(token));
            this.code.jump(Jump, entry);
        };
        let region = self.region(guarded);
        enter(self, FALLS_THROUGH);
        self.start_handler(region.start, region.end);
        self.emit(Store(value));
        enter(self, THROWS);
        for (&(exit, label), number) in region.exits.iter().zip(THROWS + 1..) {
            self.code.bind(label);
            if exit == Exit::Return {
                self.emit(Store(value));
            }
            enter(self, number);
        }

        self.code.bind(entry);
        self.keeping_completion(|this| this.block(finalizer));
        let exits = region.exits.iter().map(|&(exit, _)| Some(exit));
        for (exit, number) in [None].into_iter().chain(exits).zip(THROWS..) {
            let other = self.code.label();
            self.emit(LoadInt(number));
            self.jump_on_comparison(JumpUnlessIdentical, token, other);
            self.emit(Load(value));
            match exit {
                Some(exit) => self.exit(exit),
                None => self.emit(Throw),
            }
            self.code.bind(other);
        }
    }

    /// Generates code that closes an iterator whenever it is left other than at its end.
    pub fn closing_iterator(
        &mut self,
        iteration: Reg,
        is_async: bool,
        generate: impl FnOnce(&mut Self),
    ) {
        let region = self.region(generate);
        let (after, value) = (self.code.label(), self.registers(1));
        self.code.jump(Jump, after);
        self.start_handler(region.start, region.end);
        self.emit(Store(value));
        // The first exception wins over one from closing.
        self.catching(|this| this.close_iterator(iteration, is_async), |_| {});
        self.emit(Load(value));
        self.emit(Throw);
        for (exit, label) in region.exits {
            self.code.bind(label);
            if exit == Exit::Return {
                self.emit(Store(value));
            }
            self.close_iterator(iteration, is_async);
            self.emit(Load(value));
            self.exit(exit);
        }
        self.code.bind(after);
    }

    /// IteratorClose, or AsyncIteratorClose.
    pub fn close_iterator(&mut self, iteration: Reg, is_async: bool) {
        let skipped = self.code.label();
        self.code.jump(|to| IteratorReturn(iteration, to), skipped);
        self.check_iterator_result(is_async);
        self.code.bind(skipped);
    }

    pub fn check_iterator_result(&mut self, is_async: bool) {
        if is_async {
            self.emit(Await);
        }
        self.emit(CheckIteratorResult);
    }
}

fn count_contexts(controls: &[Control<'_>]) -> u32 {
    controls.iter().filter(|control| matches!(control, Control::Context)).count() as u32
}
