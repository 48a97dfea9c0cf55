//! What is known of a function before it has bytecode.

use std::ops::Range;

use oxc_ast::ast::{ArrowFunctionExpression, Class, Function, Program};
use rkyv::{Archive, Deserialize, Serialize};

use crate::parse::Excerpt;
use crate::scope::ScopeId;

/// A function of a [`Unit`](crate::Unit), numbered in source order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Archive, Serialize, Deserialize)]
pub struct FunctionId(pub u32);

impl FunctionId {
    /// The code outside all functions.
    pub const TOP_LEVEL: FunctionId = FunctionId(0);
    /// In a module, the code that creates its function declarations before any module runs.
    pub const MODULE_HOISTING: FunctionId = FunctionId(1);
}

/// The syntactic form of a function, which decides how it may be called.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Archive, Serialize, Deserialize)]
pub enum FunctionKind {
    /// The top level of a script, a module or `eval` code.
    TopLevel,
    /// A function declaration or expression.
    Normal,
    /// An arrow function.
    Arrow,
    /// A method, a getter or a setter.
    Method,
    /// The constructor of a class without `extends`.
    BaseConstructor,
    /// The constructor of a class with `extends`.
    DerivedConstructor,
    /// The code that gives an instance its fields and private methods.
    InstanceInitializer,
    /// The code that runs the static fields and blocks of a class.
    StaticInitializer,
}

impl FunctionKind {
    /// Whether this is the constructor of a class.
    pub fn is_class(self) -> bool {
        matches!(self, Self::BaseConstructor | Self::DerivedConstructor)
    }

    pub(crate) fn is_initializer(self) -> bool {
        matches!(self, Self::InstanceInitializer | Self::StaticInitializer)
    }

    pub(crate) fn has_home(self) -> bool {
        self == Self::Method || self.is_class() || self.is_initializer()
    }
}

/// The facts about a function that creating a closure needs.
#[derive(Clone, Debug, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct FunctionInfo {
    /// The form.
    pub kind: FunctionKind,
    /// Whether it is strict mode code.
    pub is_strict: bool,
    /// Whether it is `async`, or a module with `await` at its top level.
    pub is_async: bool,
    /// Whether it is a generator.
    pub is_generator: bool,
    /// Whether its parameters are all plain names without defaults.
    pub has_simple_parameters: bool,
    /// The value of its `length` property.
    pub length: u32,
    /// How many distinct properties it appears to add to `this`.
    pub instance_size: u32,
    /// Its text.
    pub span: Range<u32>,
}

/// The syntax from which a function's bytecode is generated.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Syntax<'a> {
    Program(&'a Program<'a>),
    ModuleHoisting(&'a Program<'a>),
    Function(&'a Function<'a>),
    Arrow(&'a ArrowFunctionExpression<'a>),
    DefaultConstructor,
    Initializer(&'a Class<'a>),
}

#[derive(Debug)]
pub(crate) struct FunctionEntry {
    pub info: FunctionInfo,
    pub excerpt: Option<Excerpt>,
    pub scope: ScopeId,
}
