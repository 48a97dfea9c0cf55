//! Opens scopes, and records declarations and uses in them.

use std::rc::Rc;

use oxc_ast::ast::*;
use oxc_ast_visit::VisitJs;
use oxc_span::{GetSpan, Span};
use rustc_hash::FxHashSet;

use super::*;
use crate::function::{FunctionInfo, Syntax};
use crate::parse::{Excerpt, MAX_NESTING, MAX_SCOPE_DEPTH, TOO_DEEP, descend};
use crate::source::Problem;
use crate::unit::Goal;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Usage {
    Read,
    /// A read of one of the value's properties, which does not let the value itself escape.
    Inspect,
    Assign,
    Export,
}

pub(super) struct Use<'a> {
    pub name: &'a str,
    pub scope: ScopeId,
    pub position: u32,
    pub usage: Usage,
}

/// What the builder tracks for the function that it is in.
#[derive(Default)]
pub(super) struct FunctionState<'a> {
    pub id: u32,
    pub is_strict: bool,
    pub instance_properties: FxHashSet<&'a str>,
}

pub(super) struct Builder<'a> {
    pub analysis: Analysis,
    /// That of each function.
    pub syntax: Vec<Syntax<'a>>,
    pub current: ScopeId,
    pub function: FunctionState<'a>,
    pub uses: Vec<Use<'a>>,
    /// Plain function declarations in sloppy blocks, with the block.
    pub block_functions: Vec<(&'a Function<'a>, ScopeId)>,
    /// Sloppy functions with simple parameters, whose `arguments` may alias them.
    pub aliasing_functions: Vec<ScopeId>,
    /// Whether function expressions bind their name, which that of `Function` does not.
    binds_own_name: bool,
    problem: Option<Problem>,
    depth: usize,
    scope_depth: usize,
}

/// Finds the scopes and functions of a program, and decides where each variable lives.
pub(crate) fn analyze<'a>(
    program: &'a Program<'a>,
    goal: Goal<'_>,
) -> Result<(Analysis, Vec<Syntax<'a>>), Problem> {
    let mut builder = Builder {
        analysis: Analysis::default(),
        syntax: Vec::new(),
        current: ScopeId(0),
        function: FunctionState::default(),
        uses: Vec::new(),
        block_functions: Vec::new(),
        aliasing_functions: Vec::new(),
        binds_own_name: !matches!(goal, Goal::Function(_)),
        problem: None,
        depth: 0,
        scope_depth: 0,
    };
    builder.program(program, goal);
    builder.resolve();
    builder.problem.map_or(Ok((builder.analysis, builder.syntax)), Err)
}

fn new_scope(kind: ScopeKind) -> Rc<Scope> {
    Rc::new(Scope {
        kind,
        variables: IndexMap::default(),
        context_size: 0,
        register_count: 0,
        is_visible_to_eval: false,
        is_dynamic: false,
        has_body_scope: false,
        maps_arguments: false,
        has_fields: false,
    })
}

impl<'a> Builder<'a> {
    fn program(&mut self, program: &'a Program<'a>, goal: Goal<'_>) {
        let is_module = matches!(goal, Goal::Module);
        let is_strict = is_module || program.has_use_strict_directive();
        if let Goal::DirectEval(caller, site) = goal {
            self.adopt_scopes(&caller.analysis().scopes, site.scope);
        } else {
            let kind = if is_module { ScopeKind::Module } else { ScopeKind::Global };
            self.analysis.scopes.push(new_scope(kind), None);
        }
        if matches!(goal, Goal::Eval | Goal::DirectEval(..)) {
            self.current = self.open(ScopeKind::Eval { is_strict }, 0);
        }
        self.function.is_strict = is_strict;
        let info = self.plain_info(FunctionKind::TopLevel, program.span);
        self.add_function(info.clone(), Syntax::Program(program), self.current);
        if is_module {
            self.add_function(info, Syntax::ModuleHoisting(program), self.current);
        }
        self.visit_statements(&program.body);
    }

    fn adopt_scopes(&mut self, outer: &Scopes, innermost: ScopeId) {
        let chain: Vec<ScopeId> = outer.chain(innermost).map(|(id, _)| id).collect();
        self.scope_depth = chain.len();
        let mut parent = None;
        for id in chain.into_iter().rev() {
            self.current =
                self.analysis.scopes.push(Rc::clone(&outer.scopes[id.0 as usize]), parent);
            parent = Some(self.current);
        }
    }

    pub fn fail(&mut self, message: impl Into<String>, position: u32) {
        self.problem.get_or_insert_with(|| Problem::new(message, position));
    }

    /// Visits one level of the tree, unless that is too deep.
    pub fn nested(&mut self, node: &impl GetSpan, visit: impl FnOnce(&mut Self)) {
        if self.depth == MAX_NESTING || self.scope_depth > MAX_SCOPE_DEPTH {
            return self.fail(TOO_DEEP, node.span().start);
        }
        self.depth += 1;
        self.analysis.depth = self.analysis.depth.max(self.depth);
        // Few frames fit in the margin that `descend` keeps, so most levels can skip it.
        if self.depth % 8 == 1 {
            descend(|| visit(self))
        } else {
            visit(self)
        }
        self.depth -= 1;
    }

    /// Creates a scope inside the current one.
    pub fn open(&mut self, kind: ScopeKind, position: u32) -> ScopeId {
        let id = self.analysis.scopes.push(new_scope(kind), Some(self.current));
        self.analysis.scope_at.insert((position, kind), id);
        id
    }

    pub fn within(&mut self, scope: ScopeId, visit: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.current, scope);
        self.scope_depth += 1;
        visit(self);
        self.scope_depth -= 1;
        self.current = outer;
    }

    pub fn scoped(&mut self, kind: ScopeKind, span: Span, visit: impl FnOnce(&mut Self)) {
        let scope = self.open(kind, span.start);
        self.within(scope, visit);
    }

    /// A scope of this unit.
    pub fn scope_mut(&mut self, id: ScopeId) -> &mut Scope {
        self.analysis.scopes.get_mut(id).expect("only adopted scopes are shared")
    }

    /// Declares a variable in a scope of this unit, unless it has one of that name.
    pub fn declare_in(&mut self, scope: ScopeId, name: &str, kind: VariableKind) -> &mut Variable {
        let variables = &mut self.scope_mut(scope).variables;
        let index = variables.get_index_of(name).unwrap_or_else(|| {
            let variable = Variable {
                kind,
                storage: Storage::Register(0),
                argument: None,
                initialized_at: 0,
                starts_as_hole: false,
                is_captured: false,
                is_shared: false,
                assignments: Vec::new(),
            };
            variables.insert_full(name.into(), variable).0
        });
        &mut variables[index]
    }

    /// Declares a name in the current scope, uninitialized before a position.
    pub fn declare_lexical(&mut self, name: &'a str, kind: VariableKind, initialized_at: u32) {
        if self.analysis.scopes[self.current].kind == ScopeKind::Global {
            self.analysis.outward.push((name.into(), kind));
        } else {
            self.declare_in(self.current, name, kind).initialized_at = initialized_at;
        }
    }

    /// Whether the `var`s that a scope holds are declared at run time, outside this unit's frames.
    pub fn is_outside(&mut self, var_scope: ScopeId) -> bool {
        self.analysis.scopes.get_mut(var_scope).is_none_or(|scope| scope.kind == ScopeKind::Global)
    }

    pub fn declare_var(&mut self, id: &BindingIdentifier<'a>, kind: VariableKind) {
        let (name, target) = (id.name.as_str(), self.analysis.scopes.var_scope(self.current));
        if !self.is_outside(target) {
            self.declare_in(target, name, kind);
            return;
        }
        if self.blocks_hoisting(self.current, name, false) {
            self.fail(format!("Identifier `{name}` has already been declared"), id.span.start);
        }
        self.analysis.outward.push((name.into(), kind));
    }

    /// Whether a declaration between a scope and its variable scope rules out a `var` of a name.
    pub fn blocks_hoisting(&self, from: ScopeId, name: &str, parameters_block: bool) -> bool {
        for (_, scope) in self.analysis.scopes.chain(from) {
            let kind = scope.variables.get(name).map(|variable| variable.kind);
            let blocks = kind.is_some_and(|kind| match kind {
                VariableKind::Parameter => parameters_block || scope.has_body_scope,
                VariableKind::Implicit => scope.has_body_scope,
                other => other.is_lexical(),
            });
            if blocks || scope.kind.holds_vars() {
                return blocks;
            }
        }
        false
    }

    pub fn declare_function(&mut self, function: &'a Function<'a>) {
        let Some(id) = &function.id else { return };
        match self.analysis.scopes[self.current].kind {
            ScopeKind::Block | ScopeKind::Switch => {
                self.declare_in(self.current, &id.name, VariableKind::BlockFunction);
                if !(self.function.is_strict || function.generator || function.r#async) {
                    self.block_functions.push((function, self.current));
                }
            }
            _ => self.declare_var(id, VariableKind::Function),
        }
    }

    pub fn record_use(&mut self, name: &'a str, position: u32, usage: Usage) {
        if name == ARGUMENTS {
            self.declare_arguments(position);
        }
        self.uses.push(Use { name, scope: self.current, position, usage });
    }

    fn declare_arguments(&mut self, position: u32) {
        match self.analysis.scopes.this_scope(self.current) {
            Some((_, kind)) if kind.is_initializer() => {
                self.fail("'arguments' is not allowed in a class initializer", position);
            }
            Some((scope, _)) => self.declare_implicit(scope, ARGUMENTS),
            None => {}
        }
    }

    /// Declares one of the variables that a function sets up only if they are used.
    pub fn declare_implicit(&mut self, function: ScopeId, name: &str) {
        // A function around an `eval` already has them all.
        let Some(scope) = self.analysis.scopes.get_mut(function) else { return };
        let is_derived = scope.kind == ScopeKind::Function(FunctionKind::DerivedConstructor);
        let variable = self.declare_in(function, name, VariableKind::Implicit);
        if name == THIS {
            variable.argument = Some(0);
            variable.initialized_at = if is_derived { u32::MAX } else { 0 };
        }
    }

    /// Records a use of an implicit variable, and returns the kind of function that provides it.
    pub fn use_implicit(&mut self, name: &'static str, position: u32) -> Option<FunctionKind> {
        let (scope, kind) = self.analysis.scopes.this_scope(self.current)?;
        self.declare_implicit(scope, name);
        self.record_use(name, position, Usage::Read);
        Some(kind)
    }

    /// Prepares for code that may use any visible variable and, if sloppy, add more.
    pub fn record_direct_eval(&mut self) {
        if let Some((function, kind)) = self.analysis.scopes.this_scope(self.current) {
            for name in [THIS, NEW_TARGET, ACTIVE_FUNCTION] {
                self.declare_implicit(function, name);
            }
            if !kind.is_initializer() {
                self.declare_implicit(function, ARGUMENTS);
            }
        }
        let var_scope = self.analysis.scopes.var_scope(self.current);
        if !self.function.is_strict && !self.is_outside(var_scope) {
            self.make_dynamic(var_scope);
        }
        let mut next = Some(self.current);
        while let Some(id) = next
            && let Some(scope) = self.analysis.scopes.get_mut(id)
            && !std::mem::replace(&mut scope.is_visible_to_eval, true)
        {
            next = self.analysis.scopes.parent(id);
        }
    }

    pub fn make_dynamic(&mut self, scope: ScopeId) {
        self.scope_mut(scope).is_dynamic = true;
        self.declare_in(scope, BINDING_OBJECT, VariableKind::Implicit).is_captured = true;
    }

    pub fn plain_info(&self, kind: FunctionKind, span: Span) -> FunctionInfo {
        FunctionInfo {
            kind,
            is_strict: self.function.is_strict,
            is_async: false,
            is_generator: false,
            has_simple_parameters: true,
            length: 0,
            instance_size: 0,
            span: span.start..span.end,
        }
    }

    pub fn add_function(
        &mut self,
        info: FunctionInfo,
        syntax: Syntax<'a>,
        scope: ScopeId,
    ) -> FunctionId {
        let id = FunctionId(self.analysis.functions.len() as u32);
        self.analysis.function_at.insert((info.span.start, info.kind), id);
        self.analysis.functions.push(FunctionEntry { info, excerpt: Excerpt::of(syntax), scope });
        self.syntax.push(syntax);
        id
    }

    /// Creates a function with an empty scope, which [`Self::within_function`] enters.
    pub fn open_function(&mut self, info: FunctionInfo, syntax: Syntax<'a>) -> FunctionId {
        let scope = self.open(ScopeKind::Function(info.kind), info.span.start);
        self.add_function(info, syntax, scope)
    }

    pub fn within_function(&mut self, id: FunctionId, visit: impl FnOnce(&mut Self)) {
        let entry = &self.analysis.functions[id.0 as usize];
        let scope = entry.scope;
        let state =
            FunctionState { id: id.0, is_strict: entry.info.is_strict, ..Default::default() };
        let outer = std::mem::replace(&mut self.function, state);
        self.within(scope, visit);
        let inner = std::mem::replace(&mut self.function, outer);
        self.analysis.functions[id.0 as usize].info.instance_size +=
            inner.instance_properties.len() as u32;
    }

    /// Analyzes a function whose text, as `toString` gives it, is `span`.
    pub fn function(
        &mut self,
        function: &'a Function<'a>,
        kind: FunctionKind,
        span: Span,
    ) -> FunctionId {
        let mut info = self.plain_info(kind, span);
        info.is_strict |= function.has_use_strict_directive();
        info.is_async = function.r#async;
        info.is_generator = function.generator;
        info.length = expected_arguments(&function.params);
        let binds_name =
            std::mem::replace(&mut self.binds_own_name, true) && function.is_expression();
        let id = self.open_function(info, Syntax::Function(function));
        self.within_function(id, |this| {
            this.parameters_and_body(&function.params, |this| {
                if let Some(body) = &function.body {
                    this.visit_statements(&body.statements);
                }
            });
            if binds_name && let Some(name) = &function.id {
                this.declare_in(this.current, &name.name, VariableKind::OwnName);
            }
        });
        id
    }

    pub fn arrow(&mut self, arrow: &'a ArrowFunctionExpression<'a>) {
        let mut info = self.plain_info(FunctionKind::Arrow, arrow.span);
        info.is_strict |= arrow.has_use_strict_directive();
        info.is_async = arrow.r#async;
        info.length = expected_arguments(&arrow.params);
        let id = self.open_function(info, Syntax::Arrow(arrow));
        self.within_function(id, |this| {
            this.parameters_and_body(&arrow.params, |this| {
                this.visit_arrow_function_body(&arrow.body)
            });
        });
    }

    fn parameters_and_body(
        &mut self,
        parameters: &FormalParameters<'a>,
        body: impl FnOnce(&mut Self),
    ) {
        let scope = self.current;
        let rest = parameters.rest.as_ref().map(|rest| &rest.rest.argument);
        let has_expressions = rest.is_some_and(|rest| !rest.is_binding_identifier())
            || (parameters.items.iter())
                .any(|item| item.initializer.is_some() || !item.pattern.is_binding_identifier());
        let items = parameters.items.iter().map(|item| (&item.pattern, item.span.end));
        for (index, (pattern, end)) in
            items.chain(rest.map(|rest| (rest, rest.span().end))).enumerate()
        {
            let is_passed = pattern.is_binding_identifier() && index < parameters.items.len();
            for id in pattern.get_binding_identifiers() {
                let variable = self.declare_in(scope, &id.name, VariableKind::Parameter);
                variable.argument = is_passed.then_some(index as u32 + 1);
                variable.initialized_at = if has_expressions { end } else { 0 };
            }
        }
        let info = &mut self.analysis.functions[self.function.id as usize].info;
        info.has_simple_parameters = !has_expressions && rest.is_none();
        if !has_expressions {
            if !self.function.is_strict && rest.is_none() && !parameters.items.is_empty() {
                self.aliasing_functions.push(scope);
            }
            return body(self);
        }
        self.scope_mut(scope).has_body_scope = true;
        self.visit_formal_parameters(parameters);
        self.scoped(ScopeKind::Body, parameters.span, body);
    }
}

/// The number of parameters before the first with a default value.
fn expected_arguments(parameters: &FormalParameters<'_>) -> u32 {
    parameters.items.iter().take_while(|item| item.initializer.is_none()).count() as u32
}
