//! Once all declarations are known: binds each use to one, and gives each variable its storage.

use rustc_hash::FxHashSet;

use super::builder::{Builder, Usage, Use};
use super::*;

impl<'a> Builder<'a> {
    pub fn resolve(&mut self) {
        self.hoist_block_functions();
        let mut escaping_arguments = FxHashSet::default();
        for used in std::mem::take(&mut self.uses) {
            if let Some((scope, kind)) = self.bind(&used) {
                let changes_parameter =
                    kind == VariableKind::Parameter && used.usage == Usage::Assign;
                if changes_parameter || used.name == ARGUMENTS && used.usage != Usage::Inspect {
                    escaping_arguments.insert(scope);
                }
            }
        }
        for id in std::mem::take(&mut self.aliasing_functions) {
            // Nobody can tell a copy from an alias unless one side can change.
            let scope = self.scope_mut(id);
            scope.maps_arguments = scope.has_arguments_object()
                && (scope.is_visible_to_eval || escaping_arguments.contains(&id));
        }
        for scope in self.analysis.scopes.scopes.iter_mut().filter_map(Rc::get_mut) {
            scope.assign_storage();
        }
    }

    /// Annex B.3.3: a function in a sloppy block is also a `var`, where that would be legal.
    fn hoist_block_functions(&mut self) {
        for (function, block) in std::mem::take(&mut self.block_functions) {
            let scopes = &self.analysis.scopes;
            let (Some(id), Some(outer)) = (&function.id, scopes.parent(block)) else { continue };
            let (name, target) = (id.name.as_str(), scopes.var_scope(block));
            let shadows_parameter = scopes[target].kind == ScopeKind::Body
                && scopes
                    .parent(target)
                    .is_some_and(|function| self.blocks_hoisting(function, name, true));
            let is_outside = self.is_outside(target);
            if self.blocks_hoisting(outer, name, !is_outside) || shadows_parameter && !is_outside {
                continue;
            }
            self.analysis.hoisted_block_functions.insert(function.span.start);
            if is_outside {
                self.analysis.outward.push((name.into(), VariableKind::BlockFunction));
            } else {
                let variable = self.declare_in(target, name, VariableKind::Var);
                if variable.kind == VariableKind::OwnName {
                    variable.kind = VariableKind::Var;
                }
            }
        }
    }

    /// Marks the variable that a use means, if this unit declares it.
    fn bind(&mut self, used: &Use<'a>) -> Option<(ScopeId, VariableKind)> {
        let mut from_other_frame = false;
        let mut id = used.scope;
        let index = loop {
            let scope = &self.analysis.scopes[id];
            if let Some(index) = scope.variables.get_index_of(used.name) {
                break index;
            }
            from_other_frame |= scope.kind.starts_frame();
            id = self.analysis.scopes.parent(id)?;
        };
        let scope = self.analysis.scopes.get_mut(id)?;
        let variable = &mut scope.variables[index];
        variable.is_captured |= from_other_frame;
        variable.starts_as_hole |=
            variable.may_be_uninitialized(scope.kind, used.position, from_other_frame);
        match used.usage {
            Usage::Assign if !from_other_frame => variable.assignments.push(used.position),
            Usage::Export => variable.is_shared = true,
            _ => {}
        }
        Some((id, variable.kind))
    }
}

impl Scope {
    /// Whether the variable `arguments` starts as the arguments object.
    pub fn has_arguments_object(&self) -> bool {
        let is_arrow = self.kind == ScopeKind::Function(FunctionKind::Arrow);
        let kind = self.variables.get(ARGUMENTS).map(|variable| variable.kind);
        !is_arrow && matches!(kind, Some(VariableKind::Implicit | VariableKind::Var))
    }

    fn assign_storage(&mut self) {
        let captures_all = self.is_visible_to_eval || self.kind == ScopeKind::Module;
        let next = |count: &mut u32| std::mem::replace(count, *count + 1);
        for (name, variable) in &mut self.variables {
            variable.assignments.sort_unstable();
            variable.is_captured |=
                captures_all || self.maps_arguments && variable.kind == VariableKind::Parameter;
            variable.starts_as_hole |= captures_all && variable.initialized_at != 0;
            // The prologue copies `this`, which is the hole until a derived constructor binds it.
            variable.starts_as_hole &= &**name != THIS;
            variable.storage = match variable.argument {
                _ if variable.is_shared => Storage::Cell(next(&mut self.context_size)),
                _ if variable.is_captured => Storage::Captured(next(&mut self.context_size)),
                Some(register) if !variable.starts_as_hole => Storage::Argument(register),
                _ => Storage::Register(next(&mut self.register_count)),
            };
        }
    }
}
