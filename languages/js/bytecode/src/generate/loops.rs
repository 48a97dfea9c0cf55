//! Loops. Each has one header, and one `Loop` instruction that jumps back to it.

use oxc_ast::ast::*;
use oxc_span::GetSpan;

use super::Generator;
use super::control::TargetKind;
use super::pattern::Target;
use crate::assembler::Label;
use crate::bytecode::SlotKind;
use crate::instruction::Instruction::*;
use crate::operand::{IterationMode, Reg};
use crate::scope::ScopeKind;

impl<'a> Generator<'_, 'a> {
    pub fn repeat(&mut self, header: Label) {
        let counter = self.code.slot(SlotKind::Loop);
        self.code.jump(|to| Loop(counter, to), header);
    }

    /// Generates an iteration statement that has the given labels.
    pub fn iteration(&mut self, statement: &'a Statement<'a>, labels: &[&'a str]) {
        self.reset_completion();
        self.with_target(TargetKind::Break, labels, true, |this, end| match statement {
            Statement::WhileStatement(it) => {
                let header = this.code.label_here();
                this.branch(&it.test, false, end);
                this.loop_body(labels, |this| this.statement(&it.body));
                this.repeat(header);
            }
            Statement::DoWhileStatement(it) => {
                let header = this.code.label_here();
                this.loop_body(labels, |this| this.statement(&it.body));
                this.branch(&it.test, false, end);
                this.repeat(header);
            }
            Statement::ForStatement(it) => {
                this.scoped(ScopeKind::Block, it.span.start, |this| this.for_loop(it, labels));
            }
            Statement::ForInStatement(it) => this.for_in(it, labels, end),
            Statement::ForOfStatement(it) => this.for_of(it, labels, end),
            _ => unreachable!("not a loop"),
        });
    }

    fn loop_body(&mut self, labels: &[&'a str], generate: impl FnOnce(&mut Self)) {
        self.with_target(TargetKind::Continue, labels, true, |this, _| generate(this));
    }

    fn for_loop(&mut self, statement: &'a ForStatement<'a>, labels: &[&'a str]) {
        // Closures see the variables of the iteration that created them.
        let mut copies_context = false;
        match &statement.init {
            Some(ForStatementInit::VariableDeclaration(it)) => {
                self.variables(it);
                copies_context = it.kind == VariableDeclarationKind::Let
                    && self.analysis.scopes[self.scope].has_context();
            }
            Some(expression) => self.effect(expression.to_expression()),
            None => {}
        }
        if copies_context {
            self.emit(CloneContext);
        }
        let (header, end) = (self.code.label_here(), self.code.label());
        if let Some(test) = &statement.test {
            self.branch(test, false, end);
        }
        self.loop_body(labels, |this| this.statement(&statement.body));
        if copies_context {
            self.emit(CloneContext);
        }
        if let Some(update) = &statement.update {
            self.effect(update);
        }
        self.repeat(header);
        self.code.bind(end);
    }

    /// Evaluates what a loop runs over, in a scope where its variables are uninitialized.
    fn subject(
        &mut self,
        position: u32,
        left: &'a ForStatementLeft<'a>,
        right: &'a Expression<'a>,
    ) -> Reg {
        self.scoped(ScopeKind::Block, position, |this| {
            // Annex B.3.5 allows `for (var x = 0 in object)`.
            if let ForStatementLeft::VariableDeclaration(it) = left
                && it.has_init()
            {
                this.variables(it);
            }
            this.expression(right);
        });
        self.code.at(right.span().start);
        self.registers(2)
    }

    /// Binds the accumulator to the loop's variable, and runs the body.
    fn each(
        &mut self,
        position: u32,
        left: &'a ForStatementLeft<'a>,
        body: &'a Statement<'a>,
        labels: &[&'a str],
    ) {
        let target = match left {
            ForStatementLeft::VariableDeclaration(it) => Target::of(it, &it.declarations[0].id),
            target => Target::Assignment(target.to_assignment_target()),
        };
        let value = self.save();
        self.loop_body(labels, |this| {
            this.scoped(ScopeKind::Block, position, |this| {
                this.assign(target.into(), |this| this.emit(Load(value)));
                this.statement(body);
            });
        });
    }

    fn for_in(&mut self, statement: &'a ForInStatement<'a>, labels: &[&'a str], end: Label) {
        let iteration = self.subject(statement.span.start, &statement.left, &statement.right);
        self.emit(EnumerateKeys(iteration));
        let header = self.code.label_here();
        self.code.jump(|to| NextKey(iteration, to), end);
        self.each(statement.span.start, &statement.left, &statement.body, labels);
        self.repeat(header);
    }

    fn for_of(&mut self, statement: &'a ForOfStatement<'a>, labels: &[&'a str], end: Label) {
        let is_async = statement.r#await;
        let iteration = self.subject(statement.span.start, &statement.left, &statement.right);
        self.emit(GetIterator(
            iteration,
            if is_async { IterationMode::ASYNC } else { IterationMode::OPAQUE },
        ));
        let header = self.code.label_here();
        if is_async {
            self.call_method(iteration.plus(1), iteration, false);
            self.check_iterator_result(true);
            let result = self.save();
            self.get_named(result, "done");
            self.branch_on_accumulator(true, end);
            self.get_named(result, "value");
        } else {
            let slot = self.code.slot(SlotKind::LoadKeyed);
            self.code.jump(|to| IteratorStep(iteration, slot, to), end);
        }
        self.closing_iterator(iteration, is_async, |this| {
            this.each(statement.span.start, &statement.left, &statement.body, labels);
            this.repeat(header);
        });
    }
}
