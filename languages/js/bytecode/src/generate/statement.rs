//! Statements and declarations.

use oxc_ast::ast::*;

use super::Generator;
use super::control::{Exit, TargetKind};
use super::expression::{Naming, integer_literal};
use super::pattern::Target;
use crate::assembler::Label;
use crate::function::FunctionKind;
use crate::instruction::Instruction::*;
use crate::module::default_binding;
use crate::scope::{BINDING_OBJECT, DEFAULT_EXPORT, ScopeKind};
use crate::text::Text;

/// The function that a statement declares, behind any labels or `export`.
fn declared_function<'a>(mut statement: &'a Statement<'a>) -> Option<&'a Function<'a>> {
    while let Statement::LabeledStatement(labeled) = statement {
        statement = &labeled.body;
    }
    match statement {
        Statement::FunctionDeclaration(function) => Some(function),
        Statement::ExportDeclaration(export) => match &export.declaration {
            Declaration::FunctionDeclaration(function) => Some(function),
            _ => None,
        },
        Statement::ExportDefaultDeclaration(export) => match &export.declaration {
            ExportDefaultDeclarationKind::FunctionDeclaration(function) => Some(function),
            _ => None,
        },
        _ => None,
    }
}

impl<'a> Generator<'_, 'a> {
    /// Creates the functions that statements declare, in the current scope.
    pub fn hoist_functions(&mut self, statements: &'a [Statement<'a>]) {
        let scopes = &self.analysis.scopes;
        let kind = scopes[self.scope].kind;
        let is_global = scopes[scopes.var_scope(self.scope)].kind == ScopeKind::Global;
        for function in statements.iter().filter_map(declared_function) {
            let name = function.id.as_ref().map(|id| id.name.as_str());
            self.closure(
                function.span.start,
                FunctionKind::Normal,
                name.unwrap_or("default").into(),
            );
            let name = name.unwrap_or(DEFAULT_EXPORT);
            match kind {
                ScopeKind::Global => self.emit_string(name, |name| DefineGlobalFunction(name, 0)),
                ScopeKind::Eval { .. } if is_global => {
                    self.emit_string(name, |name| DefineGlobalFunction(name, 1))
                }
                ScopeKind::Eval { .. } => self.store_var(name),
                _ => self.initialize(name),
            }
        }
    }

    /// Generates the statements of a scope that has just been entered.
    pub fn statements(&mut self, statements: &'a [Statement<'a>]) {
        self.hoist_functions(statements);
        statements.iter().for_each(|statement| self.statement(statement));
    }

    pub fn block(&mut self, block: &'a BlockStatement<'a>) {
        self.scoped(ScopeKind::Block, block.span.start, |this| this.statements(&block.body));
    }

    pub fn statement(&mut self, statement: &'a Statement<'a>) {
        self.nested(|this| this.unnested_statement(statement));
    }

    fn unnested_statement(&mut self, statement: &'a Statement<'a>) {
        if let Some(declaration) = statement.as_declaration() {
            return self.declaration(declaration);
        }
        match statement {
            Statement::ExpressionStatement(it) => match self.completion {
                Some(completion) => {
                    self.expression(&it.expression);
                    self.emit(Store(completion));
                }
                None => self.effect(&it.expression),
            },
            Statement::BlockStatement(it) => self.block(it),
            Statement::IfStatement(it) => self.if_statement(it),
            Statement::SwitchStatement(it) => self.switch(it),
            Statement::LabeledStatement(_) => self.labeled(statement),
            _ if statement.is_iteration_statement() => self.iteration(statement, &[]),
            Statement::BreakStatement(it) => self.jump_out(TargetKind::Break, it.label.as_ref()),
            Statement::ContinueStatement(it) => {
                self.jump_out(TargetKind::Continue, it.label.as_ref())
            }
            Statement::ReturnStatement(it) => match &it.argument {
                Some(value) => {
                    self.expression(value);
                    self.return_value();
                }
                None => {
                    self.emit(LoadUndefined);
                    self.exit(Exit::Return);
                }
            },
            Statement::ThrowStatement(it) => {
                self.expression(&it.argument);
                self.code.at(it.span.start);
                self.emit(Throw);
            }
            Statement::TryStatement(it) => {
                self.reset_completion();
                self.try_statement(it);
            }
            Statement::WithStatement(it) => {
                self.reset_completion();
                self.expression(&it.object);
                self.code.at(it.span.start);
                self.emit(ToObject);
                self.scoped(ScopeKind::With, it.span.start, |this| {
                    this.initialize(BINDING_OBJECT);
                    this.statement(&it.body);
                });
            }
            Statement::ExportDeclaration(it) => self.declaration(&it.declaration),
            Statement::ExportDefaultDeclaration(it) => self.export_default(it),
            // Empty statements and `debugger` do nothing, and linking handles imports and exports.
            _ => {}
        }
    }

    fn declaration(&mut self, declaration: &'a Declaration<'a>) {
        match declaration {
            Declaration::VariableDeclaration(it) => self.variables(it),
            Declaration::ClassDeclaration(class) => {
                if let Some(id) = &class.id {
                    self.class(class, &Naming::Static(Text::default()));
                    self.initialize(&id.name);
                }
            }
            Declaration::FunctionDeclaration(function) => {
                if let Some(id) = &function.id
                    && self.analysis.hoisted_block_functions.contains(&function.span.start)
                {
                    self.load_implicit(&id.name);
                    self.store_var(&id.name);
                }
            }
            _ => self.emit_string("This syntax is not part of ES2023", ThrowTypeError),
        }
    }

    pub fn variables(&mut self, declaration: &'a VariableDeclaration<'a>) {
        for declarator in &declaration.declarations {
            let target = Target::of(declaration, &declarator.id);
            match &declarator.init {
                Some(value) => self.declare(target, value),
                None if declaration.kind.is_var() => {}
                None => self.assign(target.into(), |this| this.emit(LoadUndefined)),
            }
        }
    }

    fn export_default(&mut self, export: &'a ExportDefaultDeclaration<'a>) {
        let naming = Naming::Static("default".into());
        match &export.declaration {
            ExportDefaultDeclarationKind::FunctionDeclaration(_) => return,
            ExportDefaultDeclarationKind::ClassDeclaration(class) => self.class(class, &naming),
            value => self.named(value.to_expression(), || naming),
        }
        self.initialize(default_binding(export));
    }

    /// Makes the value of a script undefined, as a statement does that may produce none.
    pub fn reset_completion(&mut self) {
        if let Some(completion) = self.completion {
            self.emit(LoadUndefined);
            self.emit(Store(completion));
        }
    }

    /// Generates a `finally` block, whose value counts only if it does not reach its end.
    pub fn keeping_completion(&mut self, generate: impl FnOnce(&mut Self)) {
        let Some(completion) = self.completion else { return generate(self) };
        let kept = self.registers(1);
        self.emit(Move(completion, kept));
        self.reset_completion();
        generate(self);
        self.emit(Move(kept, completion));
    }

    fn labeled(&mut self, mut statement: &'a Statement<'a>) {
        let mut labels = Vec::new();
        while let Statement::LabeledStatement(labeled) = statement {
            labels.push(labeled.label.name.as_str());
            statement = &labeled.body;
        }
        if statement.is_iteration_statement() {
            self.iteration(statement, &labels);
        } else {
            self.with_target(TargetKind::Break, &labels, false, |this, _| {
                this.statement(statement)
            });
        }
    }

    fn if_statement(&mut self, statement: &'a IfStatement<'a>) {
        let (otherwise, end) = (self.code.label(), self.code.label());
        self.reset_completion();
        self.branch(&statement.test, false, otherwise);
        self.if_branch(&statement.consequent);
        if statement.alternate.is_some() {
            self.code.jump(Jump, end);
        }
        self.code.bind(otherwise);
        if let Some(alternate) = &statement.alternate {
            self.if_branch(alternate);
        }
        self.code.bind(end);
    }

    fn if_branch(&mut self, statement: &'a Statement<'a>) {
        match statement {
            Statement::FunctionDeclaration(function) => {
                self.scoped(ScopeKind::Block, function.span.start, |this| {
                    this.statements(std::slice::from_ref(statement))
                });
            }
            _ => self.statement(statement),
        }
    }

    fn switch(&mut self, statement: &'a SwitchStatement<'a>) {
        self.reset_completion();
        let subject = self.operand(&statement.discriminant, statement.span);
        self.scoped(ScopeKind::Switch, statement.span.start, |this| {
            statement.cases.iter().for_each(|case| this.hoist_functions(&case.consequent));
            this.with_target(TargetKind::Break, &[], true, |this, end| {
                let cases: Vec<_> =
                    statement.cases.iter().map(|case| (case, this.code.label())).collect();
                let default = cases
                    .iter()
                    .find(|(case, _)| case.test.is_none())
                    .map_or(end, |&(_, label)| label);
                let tests =
                    || cases.iter().filter_map(|&(case, label)| Some((case.test.as_ref()?, label)));
                if let Some((first, targets)) = jump_table(tests(), default) {
                    this.emit(Load(subject));
                    this.code.switch(first, &targets, default);
                } else {
                    for (test, label) in tests() {
                        this.expression(test);
                        this.jump_on_comparison(JumpIfIdentical, subject, label);
                    }
                    this.code.jump(Jump, default);
                }
                for &(case, label) in &cases {
                    this.code.bind(label);
                    case.consequent.iter().for_each(|statement| this.statement(statement));
                }
            });
        });
    }
}

/// The first value and the targets of a table, if the cases are integers that lie close enough.
fn jump_table<'a>(
    cases: impl Iterator<Item = (&'a Expression<'a>, Label)>,
    default: Label,
) -> Option<(i32, Vec<Label>)> {
    const MIN_CASES: usize = 3;
    const MAX_ENTRIES_PER_CASE: usize = 32;
    let cases: Vec<_> =
        cases.map(|(test, label)| Some((integer_literal(test)?, label))).collect::<Option<_>>()?;
    let first = cases.iter().map(|&(value, _)| value).min()?;
    let last_index = cases.iter().map(|&(value, _)| value.abs_diff(first) as usize).max()?;
    if cases.len() < MIN_CASES || last_index >= cases.len() * MAX_ENTRIES_PER_CASE {
        return None;
    }
    let mut targets = vec![default; last_index + 1];
    // Of equal cases the first wins.
    for &(value, label) in cases.iter().rev() {
        targets[value.abs_diff(first) as usize] = label;
    }
    Some((first, targets))
}
