//! What each piece of syntax declares and uses.

use oxc_ast::ast::*;
use oxc_ast_visit::{VisitJs, walk_js as walk};
use oxc_span::{GetSpan, Span};
use oxc_syntax::scope::ScopeFlags;

use super::builder::{Builder, Usage};
use super::*;
use crate::module::default_binding;

impl<'a> Builder<'a> {
    pub fn unsupported(&mut self, what: &str, span: Span) {
        self.fail(format!("{what} are not part of ES2023"), span.start);
    }

    fn variables(&mut self, declaration: &VariableDeclaration<'a>, loop_subject: Option<Span>) {
        for declarator in &declaration.declarations {
            let initialized_at = loop_subject.unwrap_or(declarator.span).end;
            for id in declarator.id.get_binding_identifiers() {
                let name = id.name.as_str();
                match declaration.kind {
                    VariableDeclarationKind::Var => {
                        self.declare_var(id, VariableKind::Var);
                        if declarator.init.is_some() || loop_subject.is_some() {
                            self.record_use(name, id.span.start, Usage::Assign);
                        }
                    }
                    VariableDeclarationKind::Let => {
                        self.declare_lexical(name, VariableKind::Let, initialized_at)
                    }
                    VariableDeclarationKind::Const => {
                        self.declare_lexical(name, VariableKind::Const, initialized_at);
                    }
                    _ => self.unsupported("'using' declarations", declaration.span),
                }
            }
            walk::walk_variable_declarator(self, declarator);
        }
    }

    fn for_each(
        &mut self,
        span: Span,
        left: &ForStatementLeft<'a>,
        right: &Expression<'a>,
        body: &Statement<'a>,
    ) {
        self.scoped(ScopeKind::Block, span, |this| {
            match left {
                ForStatementLeft::VariableDeclaration(it) => this.variables(it, Some(right.span())),
                target => walk::walk_for_statement_left(this, target),
            }
            this.visit_expression(right);
            this.visit_statement(body);
        });
    }

    /// A branch of an `if`, where a function declaration is as if in a block (Annex B.3.4).
    fn branch(&mut self, statement: &Statement<'a>) {
        match statement {
            Statement::FunctionDeclaration(function) => {
                self.scoped(ScopeKind::Block, function.span, |this| {
                    this.visit_statement(statement)
                });
            }
            _ => self.visit_statement(statement),
        }
    }

    fn record_await(&mut self) {
        self.analysis.functions[self.function.id as usize].info.is_async = true;
    }

    fn check_import(&mut self, phase: Option<ImportPhase>, has_attributes: bool, span: Span) {
        if phase.is_some() || has_attributes {
            self.unsupported("Import phases and attributes", span);
        }
    }

    /// Visits `arguments.length` or `arguments[key]` as a value, and says whether this was one.
    fn inspects_arguments(&mut self, expression: &Expression<'a>) -> bool {
        let (object, key) = match expression {
            Expression::StaticMemberExpression(it) if it.property.name == "length" => {
                (&it.object, None)
            }
            Expression::ComputedMemberExpression(it) => (&it.object, Some(&it.expression)),
            _ => return false,
        };
        if !matches!(object, Expression::Identifier(id) if id.name == ARGUMENTS) {
            return false;
        }
        self.record_use(ARGUMENTS, object.span().start, Usage::Inspect);
        if let Some(key) = key {
            self.visit_expression(key);
        }
        true
    }

    /// Visits an expression that is used as a reference, so that its base may escape or change.
    fn reference(&mut self, expression: &Expression<'a>) {
        self.nested(expression, |this| walk::walk_expression(this, expression));
    }
}

impl<'a> VisitJs<'a> for Builder<'a> {
    fn visit_expression(&mut self, it: &Expression<'a>) {
        self.nested(it, |this| {
            if !this.inspects_arguments(it) {
                walk::walk_expression(this, it);
            }
        });
    }

    fn visit_statement(&mut self, it: &Statement<'a>) {
        self.nested(it, |this| walk::walk_statement(this, it));
    }

    fn visit_binding_pattern(&mut self, it: &BindingPattern<'a>) {
        self.nested(it, |this| walk::walk_binding_pattern(this, it));
    }

    fn visit_assignment_target(&mut self, it: &AssignmentTarget<'a>) {
        self.nested(it, |this| walk::walk_assignment_target(this, it));
    }

    fn visit_parenthesized_expression(&mut self, it: &ParenthesizedExpression<'a>) {
        self.reference(&it.expression);
    }

    fn visit_identifier_reference(&mut self, it: &IdentifierReference<'a>) {
        self.record_use(it.name.as_str(), it.span.start, Usage::Read);
    }

    fn visit_simple_assignment_target(&mut self, it: &SimpleAssignmentTarget<'a>) {
        match it {
            SimpleAssignmentTarget::AssignmentTargetIdentifier(id) => {
                return self.record_use(id.name.as_str(), id.span.start, Usage::Assign);
            }
            SimpleAssignmentTarget::StaticMemberExpression(member) => {
                if matches!(member.object, Expression::ThisExpression(_)) {
                    self.function.instance_properties.insert(member.property.name.as_str());
                }
            }
            _ if it.is_member_expression() => {}
            _ => self.unsupported("Type annotations", it.span()),
        }
        walk::walk_simple_assignment_target(self, it);
    }

    fn visit_assignment_target_property_identifier(
        &mut self,
        it: &AssignmentTargetPropertyIdentifier<'a>,
    ) {
        self.record_use(it.binding.name.as_str(), it.span.start, Usage::Assign);
        if let Some(default) = &it.init {
            self.visit_expression(default);
        }
    }

    fn visit_unary_expression(&mut self, it: &UnaryExpression<'a>) {
        if it.operator == UnaryOperator::Delete {
            self.reference(&it.argument);
        } else {
            self.visit_expression(&it.argument);
        }
    }

    fn visit_this_expression(&mut self, it: &ThisExpression) {
        self.use_implicit(THIS, it.span.start);
    }

    fn visit_new_target(&mut self, it: &NewTarget) {
        if self.use_implicit(NEW_TARGET, it.span.start).is_none() {
            self.fail("'new.target' is only allowed in functions", it.span.start);
        }
    }

    fn visit_super(&mut self, it: &Super) {
        self.use_implicit(THIS, it.span.start);
        if !self.use_implicit(ACTIVE_FUNCTION, it.span.start).is_some_and(FunctionKind::has_home) {
            self.fail("'super' is only allowed in methods", it.span.start);
        }
    }

    fn visit_call_expression(&mut self, it: &CallExpression<'a>) {
        match it.callee.without_parentheses() {
            Expression::Super(_) => {
                let function = self.use_implicit(NEW_TARGET, it.span.start);
                if function != Some(FunctionKind::DerivedConstructor) {
                    self.fail("'super()' is only allowed in derived constructors", it.span.start);
                }
            }
            Expression::Identifier(id) if id.name == "eval" && !it.optional => {
                self.record_direct_eval()
            }
            _ => {}
        }
        self.reference(&it.callee);
        self.visit_arguments(&it.arguments);
    }

    fn visit_tagged_template_expression(&mut self, it: &TaggedTemplateExpression<'a>) {
        self.reference(&it.tag);
        self.visit_template_literal(&it.quasi);
    }

    fn visit_private_identifier(&mut self, it: &PrivateIdentifier<'a>) {
        let name = format!("#{}", it.name);
        let mut scopes = self.analysis.scopes.chain(self.current);
        let is_declared = scopes.any(|(_, scope)| scope.variables.contains_key(name.as_str()));
        drop(scopes);
        if !is_declared {
            self.fail(
                format!("The private name {name} is not declared in an enclosing class"),
                it.span.start,
            );
        }
    }

    fn visit_await_expression(&mut self, it: &AwaitExpression<'a>) {
        self.record_await();
        self.visit_expression(&it.argument);
    }

    fn visit_import_expression(&mut self, it: &ImportExpression<'a>) {
        self.check_import(it.phase, it.options.is_some(), it.span);
        self.visit_expression(&it.source);
    }

    fn visit_object_property(&mut self, it: &ObjectProperty<'a>) {
        self.visit_property_key(&it.key);
        match &it.value {
            Expression::FunctionExpression(method)
                if it.method || it.kind != PropertyKind::Init =>
            {
                self.function(self.alloc(method), FunctionKind::Method, it.span);
            }
            value => self.visit_expression(value),
        }
    }

    fn visit_function(&mut self, it: &Function<'a>, _: ScopeFlags) {
        let function = self.alloc(it);
        if function.is_declaration() {
            self.declare_function(function);
        }
        if function.body.is_none() {
            self.unsupported("Functions without a body", it.span);
        }
        self.function(function, FunctionKind::Normal, it.span);
    }

    fn visit_arrow_function_expression(&mut self, it: &ArrowFunctionExpression<'a>) {
        self.arrow(self.alloc(it));
    }

    fn visit_class(&mut self, it: &Class<'a>) {
        if let (true, Some(id)) = (it.is_declaration(), &it.id) {
            self.declare_lexical(id.name.as_str(), VariableKind::Let, it.span.end);
        }
        self.class(self.alloc(it));
    }

    fn visit_variable_declaration(&mut self, it: &VariableDeclaration<'a>) {
        self.variables(it, None);
    }

    fn visit_block_statement(&mut self, it: &BlockStatement<'a>) {
        self.scoped(ScopeKind::Block, it.span, |this| this.visit_statements(&it.body));
    }

    fn visit_if_statement(&mut self, it: &IfStatement<'a>) {
        self.visit_expression(&it.test);
        self.branch(&it.consequent);
        if let Some(alternate) = &it.alternate {
            self.branch(alternate);
        }
    }

    fn visit_for_statement(&mut self, it: &ForStatement<'a>) {
        self.scoped(ScopeKind::Block, it.span, |this| walk::walk_for_statement(this, it));
    }

    fn visit_for_in_statement(&mut self, it: &ForInStatement<'a>) {
        self.for_each(it.span, &it.left, &it.right, &it.body);
    }

    fn visit_for_of_statement(&mut self, it: &ForOfStatement<'a>) {
        if it.r#await {
            self.record_await();
        }
        self.for_each(it.span, &it.left, &it.right, &it.body);
    }

    fn visit_switch_statement(&mut self, it: &SwitchStatement<'a>) {
        self.visit_expression(&it.discriminant);
        self.scoped(ScopeKind::Switch, it.span, |this| this.visit_switch_cases(&it.cases));
    }

    fn visit_with_statement(&mut self, it: &WithStatement<'a>) {
        self.visit_expression(&it.object);
        self.scoped(ScopeKind::With, it.span, |this| {
            this.make_dynamic(this.current);
            this.visit_statement(&it.body);
        });
    }

    fn visit_catch_clause(&mut self, it: &CatchClause<'a>) {
        self.scoped(ScopeKind::Catch, it.span, |this| {
            if let Some(CatchParameter { pattern, span, .. }) = &it.param {
                let (kind, initialized_at) = match pattern {
                    BindingPattern::BindingIdentifier(_) => (VariableKind::Caught, 0),
                    _ => (VariableKind::Let, span.end),
                };
                for id in pattern.get_binding_identifiers() {
                    this.declare_lexical(id.name.as_str(), kind, initialized_at);
                }
            }
            walk::walk_catch_clause(this, it);
        });
    }

    fn visit_import_declaration(&mut self, it: &ImportDeclaration<'a>) {
        self.check_import(it.phase, it.with_clause.is_some(), it.span);
        for specifier in it.specifiers.iter().flatten() {
            let name = specifier.local().name.as_str();
            // The exporting module may not have run yet.
            self.declare_lexical(name, VariableKind::Const, u32::MAX);
            self.record_use(name, it.span.start, Usage::Export);
        }
    }

    fn visit_export_all_declaration(&mut self, it: &ExportAllDeclaration<'a>) {
        self.check_import(None, it.with_clause.is_some(), it.span);
    }

    fn visit_export_from_declaration(&mut self, it: &ExportFromDeclaration<'a>) {
        self.check_import(None, it.with_clause.is_some(), it.span);
    }

    fn visit_export_named_declaration(&mut self, it: &ExportNamedDeclaration<'a>) {
        for specifier in &it.specifiers {
            self.record_use(specifier.local.name().as_str(), specifier.span.start, Usage::Export);
        }
    }

    fn visit_export_declaration(&mut self, it: &ExportDeclaration<'a>) {
        for name in declared_names(&it.declaration) {
            self.record_use(name, it.span.start, Usage::Export);
        }
        self.visit_declaration(&it.declaration);
    }

    fn visit_export_default_declaration(&mut self, it: &ExportDefaultDeclaration<'a>) {
        let name = default_binding(it);
        if matches!(it.declaration, ExportDefaultDeclarationKind::FunctionDeclaration(_)) {
            self.declare_lexical(name, VariableKind::Function, 0);
        } else {
            self.declare_lexical(name, VariableKind::Let, it.span.end);
        }
        self.record_use(name, it.span.start, Usage::Export);
        walk::walk_export_default_declaration(self, it);
    }
}
