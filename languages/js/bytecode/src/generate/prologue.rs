//! The start and end of each kind of function: FunctionDeclarationInstantiation and its relatives.

use oxc_ast::ast::*;

use super::Generator;
use super::pattern::{Element, Target};
use super::variable::Location;
use crate::bytecode::{Constant, GlobalDeclarations, SlotKind};
use crate::function::{FunctionKind, Syntax};
use crate::instruction::Instruction::*;
use crate::operand::Reg;
use crate::scope::{
    ACTIVE_FUNCTION, ARGUMENTS, BINDING_OBJECT, NEW_TARGET, ScopeId, ScopeKind, Storage, THIS,
    VariableKind,
};
use crate::text::Text;

pub(super) fn parameters_of(syntax: Syntax<'_>) -> Option<&FormalParameters<'_>> {
    match syntax {
        Syntax::Function(function) => Some(&function.params),
        Syntax::Arrow(arrow) => Some(&arrow.params),
        _ => None,
    }
}

impl<'a> Generator<'_, 'a> {
    pub fn body(&mut self, syntax: Syntax<'a>, scope: ScopeId) {
        match syntax {
            Syntax::Program(program) if program.source_type.is_module() => {
                if self.info.is_async {
                    self.emit(StartAsync);
                }
                program.body.iter().for_each(|statement| self.statement(statement));
            }
            Syntax::Program(program) => return self.script(program, scope),
            Syntax::ModuleHoisting(program) => {
                // Imports are never initialized here: their cells belong to other modules.
                self.mark_uninitialized(|variable| variable.initialized_at != u32::MAX);
                self.hoist_functions(&program.body);
            }
            Syntax::Function(function) => self.function(scope, &function.params, |this| {
                if let Some(body) = &function.body {
                    this.statements(&body.statements);
                }
            }),
            Syntax::Arrow(arrow) => self.function(scope, &arrow.params, |this| match &arrow.body {
                ArrowFunctionBody::FunctionBody(body) => this.statements(&body.statements),
                value => {
                    this.expression(value.to_expression());
                    this.emit(Return);
                }
            }),
            Syntax::DefaultConstructor => return self.default_constructor(scope),
            Syntax::Initializer(class) => {
                self.enter_function(scope);
                self.initializer(class);
            }
        }
        self.emit(LoadUndefined);
        self.emit(Return);
    }

    fn script(&mut self, program: &'a Program<'a>, scope: ScopeId) {
        let completion = self.registers(1);
        self.completion = Some(completion);
        self.enter_scope(scope);
        self.declare_outward();
        // A directive is also an expression statement, unless it was added to make `eval` strict.
        let written =
            program.directives.last().filter(|it| it.span.start >= self.source.prologue_length());
        if let Some(Directive { expression, .. }) = written {
            self.emit_string(
                Text::from_literal(&expression.value, expression.lone_surrogates),
                LoadConstant,
            );
            self.emit(Store(completion));
        }
        self.statements(&program.body);
        self.emit(Load(completion));
        self.emit(Return);
    }

    /// Declares the names that a script or sloppy `eval` code adds to its surroundings.
    fn declare_outward(&mut self) {
        let (analysis, var_scope) = (self.analysis, self.analysis.scopes.var_scope(self.scope));
        if analysis.outward.is_empty() {
            return;
        }
        if let Some(object) = self.location_in(var_scope, BINDING_OBJECT) {
            self.load_location(object);
            for (name, _) in &analysis.outward {
                let existing = analysis.scopes[var_scope].variables.get(name);
                if existing.is_none_or(|variable| variable.kind == VariableKind::OwnName) {
                    self.emit_string(&**name, DeclareVariable);
                }
            }
            return;
        }
        let mut globals =
            GlobalDeclarations { deletable: var_scope != self.scope, ..Default::default() };
        for (name, kind) in analysis.outward.iter().map(|(name, kind)| (&**name, *kind)) {
            match kind {
                VariableKind::Function => globals.functions.push(name.into()),
                VariableKind::Var => globals.variables.push(name.into()),
                VariableKind::BlockFunction => globals.block_functions.push(name.into()),
                _ => globals.lexicals.push((name.into(), kind == VariableKind::Const)),
            }
        }
        self.emit_constant(Constant::Globals(Box::new(globals)), DeclareGlobals);
    }

    /// Enters the scope of a function, and sets up the implicit variables that it uses.
    fn enter_function(&mut self, id: ScopeId) {
        if self.info.kind.is_class() {
            self.emit(CheckNew);
        }
        self.enter_scope(id);
        let scope = &self.analysis.scopes[id];
        for (name, variable) in &scope.variables {
            match (&**name, variable.kind) {
                (THIS, _) => {
                    if !self.is_strict {
                        self.emit(CoerceThis(Reg::THIS));
                    }
                    if variable.storage == Storage::Argument(0) {
                        continue;
                    }
                    self.emit(Load(Reg::THIS));
                }
                (NEW_TARGET, _) if self.info.is_generator || self.info.is_async => {
                    self.emit(LoadUndefined)
                }
                (NEW_TARGET, _) => self.emit(LoadNewTarget),
                (ACTIVE_FUNCTION, _) | (_, VariableKind::OwnName) => self.emit(LoadCallee),
                _ => continue,
            }
            self.initialize(name);
        }
        if scope.has_fields && self.info.kind == FunctionKind::BaseConstructor {
            self.emit(LoadCallee);
            self.emit(InitializeFields(Reg::THIS));
        }
    }

    fn function(
        &mut self,
        scope: ScopeId,
        parameters: &'a FormalParameters<'a>,
        body: impl FnOnce(&mut Self),
    ) {
        self.enter_function(scope);
        let rest = self.collect_arguments(parameters);
        // An async function rejects its promise if a parameter throws. A generator just throws.
        if self.info.is_async && !self.info.is_generator {
            self.emit(StartAsync);
        }
        self.bind_parameters(parameters, rest);
        if self.info.is_generator {
            self.emit(StartGenerator);
        }
        let body = |this: &mut Self| match this.analysis.scopes[scope].has_body_scope {
            true => this.body_scope(parameters.span.start, body),
            false => body(this),
        };
        if self.info.kind != FunctionKind::DerivedConstructor {
            return body(self);
        }
        // The check of the result comes after every `finally`, and no `catch` may see it throw.
        let region = self.region(body);
        self.emit(LoadUndefined);
        region.exits.iter().for_each(|&(_, label)| self.code.bind(label));
        let result = self.save();
        self.load_implicit(THIS);
        let this = self.save();
        self.emit(Load(result));
        self.emit(CheckDerivedResult(this));
        self.emit(Return);
    }

    /// Creates `arguments` and the rest parameter's array, while the frame still has all arguments.
    fn collect_arguments(&mut self, parameters: &FormalParameters<'_>) -> Option<Reg> {
        let scope = &self.analysis.scopes[self.scope];
        self.reads_arguments = scope.has_arguments_object() || parameters.rest.is_some();
        if scope.maps_arguments {
            let slots = parameters.items.iter().zip(1..).map(|(item, register)| {
                let variable = &scope.variables[item.pattern.get_identifier_name()?.as_str()];
                // Of parameters with one name, only the last is aliased.
                match variable.storage {
                    Storage::Captured(slot) if variable.argument == Some(register) => Some(slot),
                    _ => None,
                }
            });
            self.emit_constant(Constant::ParameterSlots(slots.collect()), CreateMappedArguments);
        } else if scope.has_arguments_object() {
            self.emit(CreateArguments);
        }
        if scope.has_arguments_object() {
            self.initialize(ARGUMENTS);
        }
        parameters.rest.is_some().then(|| {
            self.emit(CreateRest(parameters.items.len() as u32));
            self.save()
        })
    }

    fn bind_parameters(&mut self, parameters: &'a FormalParameters<'a>, rest: Option<Reg>) {
        for (item, register) in parameters.items.iter().zip(1..) {
            let location =
                item.pattern.get_identifier_name().and_then(|name| self.resolve_static(&name));
            let stays = matches!(location, Some(Location::Register(Reg(own))) if own <= parameters.items.len() as u32);
            if !stays || item.initializer.is_some() {
                let element = Element {
                    target: Target::Declaration(&item.pattern),
                    default: item.initializer.as_deref(),
                };
                self.assign(element, |this| this.emit(Load(Reg(register))));
            }
        }
        if let Some((parameter, array)) = parameters.rest.as_ref().zip(rest) {
            self.assign(Target::Declaration(&parameter.rest.argument).into(), |this| {
                this.emit(Load(array))
            });
        }
    }

    /// Generates code in a scope of `var`s, which start with the value of a parameter of their name.
    pub fn body_scope(&mut self, position: u32, generate: impl FnOnce(&mut Self)) {
        let function = self.scope;
        self.scoped(ScopeKind::Body, position, |this| {
            let scopes = &this.analysis.scopes;
            for (name, variable) in &scopes[this.scope].variables {
                if variable.kind != VariableKind::Var {
                    continue;
                }
                let outer = scopes[function]
                    .variables
                    .get(name)
                    .filter(|it| it.kind != VariableKind::OwnName);
                match outer.and_then(|_| this.location_in(function, name)) {
                    Some(parameter) => this.load_location(parameter),
                    None => this.emit(LoadUndefined),
                }
                this.initialize(name);
            }
            generate(this);
        });
    }

    fn default_constructor(&mut self, scope: ScopeId) {
        self.enter_function(scope);
        if self.info.kind == FunctionKind::DerivedConstructor {
            self.reads_arguments = true;
            self.emit(LoadCallee);
            self.emit(GetSuperConstructor);
            let parent = self.save();
            self.emit(LoadNewTarget);
            let new_target = self.save();
            self.emit(CreateRest(0));
            self.emit_with(SlotKind::Call, |slot| ConstructSpread(parent, new_target, slot));
            self.emit(Store(Reg::THIS));
            if self.analysis.scopes[scope].has_fields {
                self.emit(LoadCallee);
                self.emit(InitializeFields(Reg::THIS));
            }
        }
        self.emit(Load(Reg::THIS));
        self.emit(Return);
    }
}
