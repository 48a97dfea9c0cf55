//! A parsed program: its classes, and its methods' stack bytecode. It never changes.

use std::collections::BTreeMap;
use std::fmt;

use crate::value::Value;

pub type ClassId = u32;
pub type MethodId = u32;
pub type SelectorId = u32;

/// The most parameters of a method, with its receiver.
pub const PARAM_LIMIT: u32 = 8;
/// The most locals and operands in a frame.
pub const FRAME_LIMIT: u32 = 1024;

pub const ARRAY: ClassId = 0;
pub const STRING: ClassId = 1;

/// Closures have a class for each number of parameters, so one test checks both.
pub const fn closure_class(params: u32) -> ClassId {
    STRING + params
}

/// An instruction. Its offset is its index.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Op {
    Const(Value),
    String(u32),
    Local(u32),
    SetLocal(u32),
    /// Pushes what the closure in local 0 has captured.
    Captured(u32),
    /// Copies the operand this far below the top.
    Pick(u32),
    Pop,
    Binary(Binary),
    Not,
    /// Tests for a class or an interface.
    Is(ClassId),
    /// Makes an instance with null fields, and loads its class if this is the first.
    New(ClassId),
    /// Makes an array of this many operands.
    Array(u32),
    /// Makes a closure that captures its operands.
    Closure(MethodId),
    GetField(Field),
    SetField(Field),
    GetElement,
    SetElement,
    Call(MethodId),
    Invoke(SelectorId),
    /// Calls a closure, with this many operands in all.
    Apply(u32),
    Builtin(Builtin),
    /// Opens each iteration of a loop.
    Loop,
    /// With an array and an index on the stack, pushes the next element, or jumps if there is none.
    Next(u32),
    Jump(u32),
    JumpUnless(u32),
    Return,
    Throw,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    And,
    Or,
    Xor,
    Shl,
    Shr,
    Eq,
    Lt,
    Le,
    Gt,
    Ge,
}

/// A function of the VM's. Each takes one operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Builtin {
    Print,
    Array,
    Len,
    Sqrt,
    Int,
    Trace,
}

/// A field, by the class that introduces it and its place in an instance.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Field {
    pub owner: ClassId,
    pub index: u32,
}

/// A method's name, with the class or interface that introduces it and its slot there.
#[derive(Debug)]
pub struct Selector {
    pub owner: ClassId,
    pub slot: u32,
    pub params: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    #[default]
    Instance,
    Interface,
    Array,
    String,
    Closure,
}

/// A class or an interface, with all that it inherits.
#[derive(Clone, Debug, Default)]
pub struct ClassCode {
    pub name: String,
    pub kind: Kind,
    pub superclass: Option<ClassId>,
    pub interfaces: Vec<ClassId>,
    pub has_subclass: bool,
    pub fields: u32,
    /// The selector in each slot of its table.
    pub slots: Vec<SelectorId>,
    pub methods: BTreeMap<SelectorId, MethodId>,
    pub init: Option<MethodId>,
}

/// A method, a function or the body of a closure.
#[derive(Debug, Default)]
pub struct MethodCode {
    pub name: String,
    /// The class of its receiver, which is its first parameter.
    pub receiver: Option<ClassId>,
    pub selector: Option<SelectorId>,
    pub params: u32,
    pub captures: u32,
    pub locals: u32,
    pub ops: Vec<Op>,
    pub positions: Vec<Position>,
    /// Inner ones come first.
    pub handlers: Vec<Handler>,
}

/// Where exceptions from `start..end` go, and how many operands stay.
#[derive(Clone, Copy, Debug)]
pub struct Handler {
    pub start: u32,
    pub end: u32,
    pub target: u32,
    pub depth: u32,
}

impl MethodCode {
    pub fn handler(&self, offset: u32) -> Option<&Handler> {
        self.handlers.iter().find(|handler| (handler.start..handler.end).contains(&offset))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    pub line: u32,
    pub column: u32,
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.line, self.column)
    }
}

#[derive(Debug, Default)]
pub struct Program {
    pub source: String,
    pub classes: Vec<ClassCode>,
    pub methods: Vec<MethodCode>,
    pub selectors: Vec<Selector>,
    pub strings: Vec<String>,
    pub main: MethodId,
}

impl Program {
    pub fn class(&self, id: ClassId) -> &ClassCode {
        &self.classes[id as usize]
    }

    pub fn method(&self, id: MethodId) -> &MethodCode {
        &self.methods[id as usize]
    }

    pub fn selector(&self, id: SelectorId) -> &Selector {
        &self.selectors[id as usize]
    }

    /// `class` and its superclasses, then its interfaces.
    pub fn supertypes(&self, class: ClassId) -> impl Iterator<Item = ClassId> {
        std::iter::successors(Some(class), |&class| self.class(class).superclass)
            .chain(self.class(class).interfaces.iter().copied())
    }

    /// The fields of an instance of `class`, its own first.
    pub fn fields(&self, class: ClassId) -> impl Iterator<Item = Field> {
        self.supertypes(class).flat_map(|owner| {
            let ClassCode { superclass, fields, .. } = *self.class(owner);
            let inherited = superclass.map_or(0, |parent| self.class(parent).fields);
            (inherited..fields).map(move |index| Field { owner, index })
        })
    }

    pub fn is_subclass(&self, class: ClassId, target: ClassId) -> bool {
        self.supertypes(class).any(|supertype| supertype == target)
    }

    /// The method's name and the place in the source of one of its instructions.
    pub fn locate(&self, method: MethodId, offset: u32) -> String {
        let MethodCode { name, positions, .. } = self.method(method);
        format!("{name} at {}", positions[offset as usize])
    }

    /// How many operands `op` takes, and how many it gives unless it jumps.
    pub fn stack_effect(&self, op: Op) -> (u32, u32) {
        match op {
            Op::Const(_) | Op::String(_) | Op::Local(_) | Op::Captured(_) => (0, 1),
            Op::Pick(_) | Op::New(_) | Op::Next(_) => (0, 1),
            Op::SetLocal(_) | Op::Pop | Op::JumpUnless(_) | Op::Return | Op::Throw => (1, 0),
            Op::Not | Op::Is(_) | Op::GetField(_) | Op::Builtin(_) => (1, 1),
            Op::Binary(_) | Op::GetElement => (2, 1),
            Op::SetField(_) => (2, 0),
            Op::SetElement => (3, 0),
            Op::Array(count) | Op::Apply(count) => (count, 1),
            Op::Closure(method) => (self.method(method).captures, 1),
            Op::Call(method) => (self.method(method).params, 1),
            Op::Invoke(selector) => (self.selector(selector).params, 1),
            Op::Loop | Op::Jump(_) => (0, 0),
        }
    }
}
