//! Scopes and variables: which declaration each name means, and where its value lives.

mod builder;
mod class;
mod resolve;
mod visit;

use std::ops::Index;
use std::rc::Rc;

use indexmap::IndexMap;
use oxc_ast::ast::Declaration;
use rkyv::{Archive, Deserialize, Serialize};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::function::{FunctionEntry, FunctionId, FunctionKind};

pub(crate) use builder::analyze;
pub(crate) use class::{has_initializer, member_variable};

// Variables that the compiler declares. No identifier is spelled like them.
pub(crate) const THIS: &str = "this";
pub(crate) const NEW_TARGET: &str = "new.target";
/// The nearest function that is not an arrow, from which `super` is found.
pub(crate) const ACTIVE_FUNCTION: &str = "%function";
/// The object of a `with` statement, or the one that holds the variables of sloppy `eval`.
pub(crate) const BINDING_OBJECT: &str = "%bindings";
pub(crate) const DEFAULT_EXPORT: &str = "%default";
pub(crate) const ARGUMENTS: &str = "arguments";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Archive, Serialize, Deserialize)]
pub(crate) struct ScopeId(u32);

/// The surroundings of a direct `eval`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Archive, Serialize, Deserialize)]
pub struct EvalSite {
    pub(crate) scope: ScopeId,
    pub(crate) is_strict: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum ScopeKind {
    /// The global scope. Its declarations are not variables: they are looked up at run time.
    Global,
    Module,
    /// The lexical declarations of `eval` code, and its `var`s too if it is strict.
    Eval {
        is_strict: bool,
    },
    /// The parameters of a function, and its body unless that has a scope of its own.
    Function(FunctionKind),
    /// The body of a function whose parameters hold expressions, or a static block.
    Body,
    Block,
    /// A block that can be entered past a declaration.
    Switch,
    Catch,
    With,
    Class,
}

impl ScopeKind {
    /// Whether `var` declarations stop here.
    pub fn holds_vars(self) -> bool {
        match self {
            Self::Global | Self::Module | Self::Function(_) | Self::Body => true,
            Self::Eval { is_strict } => is_strict,
            Self::Block | Self::Switch | Self::Catch | Self::With | Self::Class => false,
        }
    }

    /// Whether the enclosing scope belongs to another frame.
    pub fn starts_frame(self) -> bool {
        matches!(self, Self::Function(_) | Self::Eval { .. })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum VariableKind {
    Var,
    /// A function declaration that is scoped like a `var`.
    Function,
    Parameter,
    /// The parameter of a `catch` clause, if it is a plain name.
    Caught,
    Let,
    Const,
    /// A function declaration in a block.
    BlockFunction,
    /// The name of a function expression, inside that function.
    OwnName,
    /// `arguments`, or a variable that the compiler declares.
    Implicit,
}

impl VariableKind {
    /// Whether a `var` of the same name may not be hoisted past it.
    pub fn is_lexical(self) -> bool {
        matches!(self, Self::Let | Self::Const | Self::BlockFunction)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Storage {
    /// The register in which it was passed.
    Argument(u32),
    /// One of the registers of its scope.
    Register(u32),
    /// A slot of its scope's context.
    Captured(u32),
    /// A cell that a slot of the module's context holds.
    Cell(u32),
}

#[derive(Clone, Debug)]
pub(crate) struct Variable {
    pub kind: VariableKind,
    pub storage: Storage,
    /// The register in which it is passed, if it is `this` or a parameter that is a plain name.
    pub argument: Option<u32>,
    /// The position before which it is uninitialized, or zero if it never is.
    pub initialized_at: u32,
    /// Whether some use checks that it is initialized, so that it must start as the hole.
    pub starts_as_hole: bool,
    pub is_captured: bool,
    /// Whether it is imported or exported.
    pub is_shared: bool,
    /// The positions at which its own function assigns to it, in order.
    pub assignments: Vec<u32>,
}

impl Variable {
    /// Whether a use at `position` might find the variable uninitialized.
    pub fn may_be_uninitialized(
        &self,
        scope: ScopeKind,
        position: u32,
        from_other_frame: bool,
    ) -> bool {
        self.initialized_at != 0
            && (from_other_frame || position < self.initialized_at || scope == ScopeKind::Switch)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Scope {
    pub kind: ScopeKind,
    pub variables: IndexMap<Box<str>, Variable, FxBuildHasher>,
    /// The number of slots in its context. Without any it has no context, unless it is a module.
    pub context_size: u32,
    pub register_count: u32,
    /// Whether code from a direct `eval` may run in it or in a scope inside it.
    pub is_visible_to_eval: bool,
    /// Whether it has a [`BINDING_OBJECT`], in which names are looked up at run time.
    pub is_dynamic: bool,
    /// For a function: whether its body has a scope of its own.
    pub has_body_scope: bool,
    /// For a function: whether `arguments` and the parameters must alias each other.
    pub maps_arguments: bool,
    /// For a constructor: whether its class gives instances fields or private methods.
    pub has_fields: bool,
}

impl Scope {
    pub fn has_context(&self) -> bool {
        self.context_size != 0 || self.kind == ScopeKind::Module
    }
}

/// A tree of scopes. The tree of `eval` code starts with the scopes around its call.
#[derive(Debug, Default)]
pub(crate) struct Scopes {
    scopes: Vec<Rc<Scope>>,
    parents: Vec<Option<ScopeId>>,
}

impl Index<ScopeId> for Scopes {
    type Output = Scope;

    fn index(&self, id: ScopeId) -> &Scope {
        &self.scopes[id.0 as usize]
    }
}

impl Scopes {
    fn push(&mut self, scope: Rc<Scope>, parent: Option<ScopeId>) -> ScopeId {
        self.scopes.push(scope);
        self.parents.push(parent);
        ScopeId(self.scopes.len() as u32 - 1)
    }

    /// A scope that can still change, which those around an `eval` cannot.
    fn get_mut(&mut self, id: ScopeId) -> Option<&mut Scope> {
        Rc::get_mut(&mut self.scopes[id.0 as usize])
    }

    pub fn parent(&self, id: ScopeId) -> Option<ScopeId> {
        self.parents[id.0 as usize]
    }

    /// A scope and those around it, from the inside out.
    pub fn chain(&self, id: ScopeId) -> impl Iterator<Item = (ScopeId, &Scope)> {
        std::iter::successors(Some(id), |&id| self.parent(id)).map(|id| (id, &self[id]))
    }

    /// The scope that receives the `var` declarations of a scope.
    pub fn var_scope(&self, id: ScopeId) -> ScopeId {
        let found = self.chain(id).find(|(_, scope)| scope.kind.holds_vars());
        found.expect("the outermost scope holds variables").0
    }

    /// The function that provides `this`, if the scope is inside one.
    pub fn this_scope(&self, id: ScopeId) -> Option<(ScopeId, FunctionKind)> {
        self.chain(id).find_map(|(id, scope)| match scope.kind {
            ScopeKind::Function(kind) if kind != FunctionKind::Arrow => Some((id, kind)),
            _ => None,
        })
    }
}

/// Everything that generating bytecode needs to know about a program, beside its syntax.
#[derive(Debug, Default)]
pub(crate) struct Analysis {
    pub scopes: Scopes,
    pub functions: Vec<FunctionEntry>,
    /// The scope that the syntax at a position opens.
    pub scope_at: FxHashMap<(u32, ScopeKind), ScopeId>,
    /// The function that starts at a position. Those of a class start with the class.
    pub function_at: FxHashMap<(u32, FunctionKind), FunctionId>,
    /// The declarations of a script or of sloppy `eval` code that leave the unit.
    pub outward: Vec<(Box<str>, VariableKind)>,
    /// The positions of the functions in blocks that also assign to a `var` (Annex B.3.3).
    pub hoisted_block_functions: FxHashSet<u32>,
    /// The depth of the syntax tree.
    pub depth: usize,
}

pub(crate) fn declared_names<'a>(declaration: &Declaration<'a>) -> Vec<&'a str> {
    match declaration {
        Declaration::VariableDeclaration(variables) => (variables.declarations.iter())
            .flat_map(|declarator| declarator.id.get_binding_identifiers())
            .map(|id| id.name.as_str())
            .collect(),
        other => other.id().map(|id| id.name.as_str()).into_iter().collect(),
    }
}
