//! Entering scopes, and reading and writing variables.

use oxc_span::Span;

use super::Generator;
use super::control::Control;
use crate::bytecode::SlotKind;
use crate::instruction::Instruction::*;
use crate::operand::Reg;
use crate::scope::{BINDING_OBJECT, ScopeId, ScopeKind, Storage, THIS, Variable, VariableKind};

#[derive(Clone, Copy)]
pub(super) enum Location {
    Register(Reg),
    Captured { depth: u32, slot: u32 },
    Cell { depth: u32, slot: u32 },
}

/// A variable, as seen from one use.
#[derive(Clone, Copy)]
pub(super) struct Local<'g> {
    pub location: Location,
    pub variable: &'g Variable,
    pub needs_check: bool,
}

/// What a name means at one use.
pub(super) struct Binding<'g> {
    pub name: &'g str,
    pub position: u32,
    /// The objects of `with` and `eval` that may bind the name first, innermost first.
    pub objects: Vec<Location>,
    /// The variable, unless the name is global.
    pub local: Option<Local<'g>>,
}

impl Binding<'_> {
    /// The register that holds the value, if reading it needs no instruction.
    pub fn register(&self) -> Option<Reg> {
        match self.local? {
            Local { location: Location::Register(register), needs_check: false, .. } => {
                self.objects.is_empty().then_some(register)
            }
            _ => None,
        }
    }

    /// That register, if nothing in a span assigns to it.
    pub fn stable_register(&self, span: Span) -> Option<Reg> {
        let assignments = &self.local?.variable.assignments;
        let next = assignments.get(assignments.partition_point(|&position| position < span.start));
        self.register().filter(|_| next.is_none_or(|&position| position >= span.end))
    }

    /// That register, if writing it needs no instruction either.
    pub fn mutable_register(&self) -> Option<Reg> {
        let kind = self.local?.variable.kind;
        self.register().filter(|_| !matches!(kind, VariableKind::Const | VariableKind::OwnName))
    }
}

impl<'g> Generator<'g, '_> {
    /// Generates code inside the scope that the syntax at a position opens.
    pub fn scoped(&mut self, kind: ScopeKind, position: u32, generate: impl FnOnce(&mut Self)) {
        let (outer, id) = (self.scope, self.analysis.scope_at[&(position, kind)]);
        self.nested(|this| {
            this.enter_scope(id);
            generate(this);
        });
        if self.analysis.scopes[id].has_context() {
            self.controls.pop();
            self.emit(PopContext);
        }
        self.scope = outer;
    }

    pub fn enter_scope(&mut self, id: ScopeId) {
        let scope = &self.analysis.scopes[id];
        self.scope = id;
        let first = self.registers(scope.register_count);
        self.scope_registers.insert(id, first);
        if scope.has_context() {
            self.emit(PushContext(scope.context_size));
            self.controls.push(Control::Context);
        }
        self.mark_uninitialized(|_| true);
        if scope.is_dynamic && scope.kind != ScopeKind::With {
            self.emit(CreateVariables);
            self.initialize(BINDING_OBJECT);
        }
    }

    /// Stores the hole in those variables of the current scope that start as one.
    pub fn mark_uninitialized(&mut self, selects: impl Fn(&Variable) -> bool) {
        let variables = self.analysis.scopes[self.scope].variables.values();
        let mut holds_hole = false;
        for variable in variables.filter(|variable| variable.starts_as_hole && selects(variable)) {
            if !std::mem::replace(&mut holds_hole, true) {
                self.emit(LoadHole);
            }
            self.store_location(self.location(self.scope, 0, variable));
        }
    }

    fn location(&self, scope: ScopeId, depth: u32, variable: &Variable) -> Location {
        match variable.storage {
            Storage::Argument(register) => Location::Register(Reg(register)),
            Storage::Register(index) => {
                Location::Register(self.scope_registers[&scope].plus(index))
            }
            Storage::Captured(slot) => Location::Captured { depth, slot },
            Storage::Cell(slot) => Location::Cell { depth, slot },
        }
    }

    /// The location of a variable of an enclosing scope, whatever hides it.
    pub fn location_in(&self, target: ScopeId, name: &str) -> Option<Location> {
        let inner = self.analysis.scopes.chain(self.scope).take_while(|&(id, _)| id != target);
        let depth = inner.filter(|(_, scope)| scope.has_context()).count() as u32;
        Some(self.location(target, depth, self.analysis.scopes[target].variables.get(name)?))
    }

    pub fn resolve(&self, name: &'g str, position: u32) -> Binding<'g> {
        let mut binding = Binding { name, position, objects: Vec::new(), local: None };
        let (mut depth, mut from_other_frame) = (0, false);
        for (id, scope) in self.analysis.scopes.chain(self.scope) {
            let variable = scope.variables.get(name);
            // The name of a function lies outside the variables that `eval` adds to it.
            if scope.is_dynamic
                && variable.is_none_or(|variable| variable.kind == VariableKind::OwnName)
            {
                binding.objects.push(self.location(id, depth, &scope.variables[BINDING_OBJECT]));
            }
            if let Some(variable) = variable {
                let needs_check =
                    variable.may_be_uninitialized(scope.kind, position, from_other_frame);
                binding.local = Some(Local {
                    location: self.location(id, depth, variable),
                    variable,
                    needs_check,
                });
                break;
            }
            depth += u32::from(scope.has_context());
            from_other_frame |= scope.kind.starts_frame();
        }
        binding
    }

    /// A variable that no object can hide: a declaration being initialized, or an implicit one.
    pub fn resolve_static(&self, name: &str) -> Option<Location> {
        let mut scopes = self.analysis.scopes.chain(self.scope);
        let (id, _) = scopes.find(|(_, scope)| scope.variables.contains_key(name))?;
        self.location_in(id, name)
    }

    pub fn load_implicit(&mut self, name: &str) {
        self.load_location(self.resolve_static(name).expect("the analysis declared it"));
    }

    /// Gives a declaration the value in the accumulator.
    pub fn initialize(&mut self, name: &str) {
        match self.resolve_static(name) {
            Some(location) => self.store_location(location),
            None => self.emit_string(name, InitializeGlobal),
        }
    }

    /// The binding of `this`, unless the code is outside all functions.
    pub fn resolve_this(&self, position: u32) -> Option<Binding<'g>> {
        let binding = Binding { objects: Vec::new(), ..self.resolve(THIS, position) };
        binding.local.is_some().then_some(binding)
    }

    pub fn load_this(&mut self, position: u32) {
        let mut scopes = self.analysis.scopes.chain(self.scope);
        match self.resolve_this(position) {
            Some(binding) => self.load_declared(&binding, false),
            None if scopes.any(|(_, scope)| scope.kind == ScopeKind::Module) => {
                self.emit(LoadUndefined)
            }
            None => self.emit(LoadGlobalThis),
        }
    }

    pub fn load_location(&mut self, location: Location) {
        match location {
            Location::Register(register) => self.emit(Load(register)),
            Location::Captured { depth, slot } => self.emit(LoadCaptured(depth, slot)),
            Location::Cell { depth, slot } => {
                self.emit(LoadCaptured(depth, slot));
                self.emit(LoadCell);
            }
        }
    }

    pub fn store_location(&mut self, location: Location) {
        match location {
            Location::Register(register) => self.emit(Store(register)),
            Location::Captured { depth, slot } => self.emit(StoreCaptured(depth, slot)),
            Location::Cell { depth, slot } => self.nested(|this| {
                let value = this.save();
                this.emit(LoadCaptured(depth, slot));
                let cell = this.save();
                this.emit(Load(value));
                this.emit(StoreCell(cell));
            }),
        }
    }

    /// Loads a variable or a global, ignoring the objects that may hide it.
    pub fn load_declared(&mut self, binding: &Binding<'_>, may_be_missing: bool) {
        match binding.local {
            None if binding.name == "undefined" => self.emit(LoadUndefined),
            None => {
                self.code.at(binding.position);
                let name = self.code.name(binding.name);
                self.emit_with(SlotKind::LoadGlobal { name, may_be_missing }, LoadGlobal);
            }
            Some(Local { location, needs_check: false, .. }) => self.load_location(location),
            Some(Local { location: Location::Captured { depth, slot }, .. }) => {
                self.code.at(binding.position);
                self.emit_string(binding.name, |name| LoadCapturedChecked(depth, slot, name));
            }
            Some(Local { location, .. }) => {
                self.load_location(location);
                self.code.at(binding.position);
                self.emit_string(binding.name, CheckInitialized);
            }
        }
    }

    /// Assigns to a variable or a global, ignoring the objects that may hide it.
    pub fn store_declared(&mut self, binding: &Binding<'_>) {
        let Some(local) = binding.local else {
            self.code.at(binding.position);
            let name = self.code.name(binding.name);
            return self
                .emit_with(SlotKind::StoreGlobal { name, strict: self.is_strict }, StoreGlobal);
        };
        if local.needs_check {
            self.nested(|this| {
                let value = this.save();
                this.load_declared(binding, false);
                this.emit(Load(value));
            });
        }
        match local.variable.kind {
            VariableKind::OwnName if !self.is_strict => {}
            VariableKind::OwnName | VariableKind::Const => {
                self.code.at(binding.position);
                self.emit_string(
                    &*format!("Assignment to the constant '{}'", binding.name),
                    ThrowTypeError,
                );
            }
            _ => self.store_location(local.location),
        }
    }

    /// Finds the first object that binds a name. The register is undefined if none does.
    pub fn find_binding_object(&mut self, binding: &Binding<'_>) -> Reg {
        let (object, found) = (self.registers(1), self.code.label());
        let name = self.code.string(binding.name);
        self.code.at(binding.position);
        for &location in &binding.objects {
            self.load_location(location);
            self.emit(Store(object));
            self.code.jump(|to| JumpIfHasBinding(object, name, to), found);
        }
        self.emit(LoadUndefined);
        self.emit(Store(object));
        self.code.bind(found);
        object
    }

    /// Generates both cases of an access through the result of [`Self::find_binding_object`].
    pub fn access_dynamic(
        &mut self,
        object: Reg,
        bound: impl FnOnce(&mut Self),
        declared: impl FnOnce(&mut Self),
    ) {
        let (is_declared, end) = (self.code.label(), self.code.label());
        self.emit(Load(object));
        self.code.jump(JumpIfUndefined, is_declared);
        bound(self);
        self.code.jump(Jump, end);
        self.code.bind(is_declared);
        declared(self);
        self.code.bind(end);
    }

    /// Assigns to the `var` of a name, past any declarations that hide it.
    pub fn store_var(&mut self, name: &str) {
        let id = self.analysis.scopes.var_scope(self.scope);
        let variable = self.analysis.scopes[id].variables.get(name);
        let is_static = variable.is_some_and(|variable| variable.kind != VariableKind::OwnName);
        match self.location_in(id, if is_static { name } else { BINDING_OBJECT }) {
            Some(location) if is_static => self.store_location(location),
            Some(object) => self.nested(|this| {
                let value = this.save();
                this.load_location(object);
                let object = this.save();
                this.emit(Load(value));
                this.emit_string(name, |name| SetBinding(object, name, 0));
            }),
            None => self.emit_string(name, StoreGlobalVar),
        }
    }
}
