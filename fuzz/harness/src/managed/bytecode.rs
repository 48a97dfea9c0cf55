//! A bytecode with typed registers, in which every instruction has a meaning for all operands.
//! Compiled code may guess that it takes the usual way.

use std::fmt;

use surmise::ir::{ClassTest, NegativeZero, Op, Step, Type};
use surmise::vm::NanBoxing;

/// The types of registers, which take turns. A `ref` is never null.
pub(super) const TYPES: [Type; 6] =
    [Type::I32, Type::F64, Type::Tagged, Type::Ref, Type::I64, Type::F32];
/// How many registers have one rank.
pub(super) const KINDS: u32 = TYPES.len() as u32;
/// A tagged value that is no box.
pub(super) const UNDEFINED: u64 = NanBoxing::OTHER | 8;
/// What arithmetic gives where it fails. It is not what wrapping would.
pub(super) const FAILED: i32 = 77;
/// The most elements in an object.
pub(super) const ELEMENTS: i32 = 3;
/// The offset of an object's lock.
pub(super) const LOCK: i32 = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Reg(pub(super) u32);

impl Reg {
    /// The register of type `ty` that has `rank` others of that type before it.
    pub(super) fn new(ty: Type, rank: u32) -> Self {
        let kind = TYPES.iter().position(|&it| it == ty).expect("a register's type");
        Self(KINDS * rank + kind as u32)
    }

    pub(super) fn ty(self) -> Type {
        TYPES[(self.0 % KINDS) as usize]
    }

    /// The bits that it starts with, unless it is a parameter. A `ref` starts as the root.
    pub(super) fn initial(self) -> u64 {
        match self.ty() {
            Type::F64 => (f64::from(self.0) / 2.0).to_bits(),
            Type::F32 => (self.0 as f32 / 4.0).to_bits().into(),
            Type::I64 => u64::from(self.0) << 29,
            Type::Tagged => NanBoxing::encode(Type::I32, self.0.into()),
            _ => (self.0 / KINDS).into(),
        }
    }
}

impl fmt::Debug for Reg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0, self.ty())
    }
}

/// The opcode that converts between two types of numbers.
pub(super) fn conversion(from: Type, to: Type) -> Op {
    match (from, to) {
        (Type::I32, Type::I64) => Op::Sext,
        (Type::I64, Type::I32) => Op::Trunc,
        (Type::F32, Type::F64) => Op::Promote,
        (Type::F64, Type::F32) => Op::Demote,
        _ if to.is_float() => Op::FromSigned,
        _ => Op::ToSigned,
    }
}

/// The registers that the front end keeps outside its locals at some instruction, oldest first.
#[derive(Clone, Debug, Default)]
pub(super) struct Homes {
    pub(super) operands: Vec<Reg>,
    pub(super) contexts: Vec<Reg>,
}

impl Homes {
    /// In the order of a frame state.
    pub(super) fn all(&self) -> impl Iterator<Item = Reg> {
        self.operands.iter().chain(&self.contexts).copied()
    }
}

/// Where in an object a value is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Place {
    /// The one field of the value's type. The `tagged` one is also the first element.
    Field,
    /// The same, atomically.
    Volatile,
    /// A `tagged` element, or for an `i32` a signed byte. The length is the low two bits of the
    /// second register, or else [`ELEMENTS`].
    Element(Reg, Option<Reg>),
}

impl Place {
    /// The offset of the field, or of the first element.
    pub(super) fn offset(self, ty: Type) -> i32 {
        match (ty, self) {
            (Type::I32, Self::Element(..)) => 16,
            // In the upper half of its word, it cannot pass for an address.
            (Type::I32, _) => 20,
            (Type::F32, _) => 28,
            (Type::F64 | Type::I64, _) => 24,
            (Type::Ref, _) => 32,
            _ => 40,
        }
    }

    fn reads(self) -> impl Iterator<Item = Reg> {
        let Self::Element(index, length) = self else { return None.into_iter().chain(None) };
        Some(index).into_iter().chain(length)
    }
}

/// Whom a call goes to. Methods and classes are named by their places.
#[derive(Clone, Copy, Debug)]
pub(super) enum Target {
    Static(usize),
    /// By this slot in the class of the first argument.
    Virtual(u32),
    /// Likewise, by the interface that has this slot.
    Interface(u32),
    /// The second method if the register holds, else the first.
    Closure(Reg, [usize; 2]),
}

/// The register that is written comes first.
#[derive(Clone, Debug)]
pub(super) enum Action {
    /// These bits, or for a `ref` the root.
    Const(Reg, u64),
    /// Copies, boxes, unboxes or converts. What cannot be unboxed leaves the register as it is.
    Move(Reg, Reg),
    Binary(Reg, Op, [Reg; 2]),
    /// Gives [`FAILED`] where [`Builder::checked`](surmise::ir::Builder::checked) deoptimizes.
    Checked(Reg, Op, [Reg; 2], NegativeZero),
    /// A test of a tagged value.
    Test(Reg, Op, Reg),
    Select(Reg, [Reg; 3]),
    Double(Reg, Reg),
    /// Gives [`FAILED`] for an odd number.
    Halve(Reg, Reg),
    New(Reg, usize),
    /// A null, a hole or an index out of bounds leaves the register as it is.
    Load(Reg, Reg, Place),
    /// The object, then the value. An index out of bounds stores nothing.
    Store(Reg, Reg, Place),
    HasClass(Reg, Reg, usize),
    IsSubclass(Reg, Reg, usize, ClassTest),
    /// Promises that the object is an instance of the class.
    Refine(Reg, usize),
    /// Gives the root, or throws if the flag is not set.
    Resolve(Reg, bool),
    /// Throws for the class `Other`.
    Initialize(usize),
    Lock(Reg),
    Unlock(Reg),
    Poll,
    Collect,
    Invalidate,
    /// Whether `Invalidate` has run.
    IsChanged(Reg),
    /// How often this has run.
    Count(Reg),
    Observe(Reg),
    /// The results, then the arguments.
    Call(Vec<Reg>, Target, Vec<Reg>),
    TailCall(Target, Vec<Reg>),
    Return(Vec<Reg>),
    /// Copies to a register that becomes the top operand.
    Push(Reg, Reg),
    /// Copies to a register that becomes the innermost context.
    Enter(Reg, Reg),
    /// Ends the operands and contexts that the next instruction lacks. So does a jump.
    Drop,
    Throw(Reg),
    /// Opens a handler.
    Catch(Reg),
    Jump(u32),
    /// Jumps if the register's truth is this.
    Branch(Reg, bool, u32),
    /// Goes on if the index is past the targets.
    Switch(Reg, Vec<u32>),
}

#[derive(Clone, Debug)]
pub(super) struct Instruction {
    pub(super) action: Action,
    pub(super) handler: Option<u32>,
    pub(super) homes: Homes,
    /// Chooses among the ways to compile it.
    pub(super) style: u8,
}

impl Instruction {
    /// Each offset that it may go to.
    pub(super) fn targets_mut(&mut self) -> impl Iterator<Item = &mut u32> {
        let own = match &mut self.action {
            Action::Jump(target) | Action::Branch(.., target) => std::slice::from_mut(target),
            Action::Switch(_, targets) => targets,
            _ => &mut [],
        };
        own.iter_mut().chain(&mut self.handler)
    }

    pub(super) fn describe(&self, step: &mut Step) {
        use Action::*;
        let (writes, reads) = match self.action.clone() {
            Const(to, _) | New(to, _) | Resolve(to, _) | IsChanged(to) | Count(to) | Catch(to) => {
                (vec![to], vec![])
            }
            Move(to, x) if x.ty() == Type::Tagged && to.ty() != x.ty() => (vec![to], vec![x, to]),
            Move(to, x) | Test(to, _, x) | Double(to, x) | Halve(to, x) | IsSubclass(to, x, ..) => {
                (vec![to], vec![x])
            }
            Push(_, x) | Enter(_, x) => (vec![], vec![x]),
            Binary(to, _, args) | Checked(to, _, args, _) => (vec![to], args.to_vec()),
            Select(to, args) => (vec![to], args.to_vec()),
            Load(to, object, place) => {
                let may_fail = to.ty().is_traced() || matches!(place, Place::Element(..));
                (vec![to], place.reads().chain([object]).chain(may_fail.then_some(to)).collect())
            }
            Store(object, value, place) => (vec![], place.reads().chain([object, value]).collect()),
            HasClass(to, object, _) => (vec![to, object], vec![object]),
            Refine(object, _) => (vec![object], vec![object]),
            Call(results, Target::Closure(x, _), args) => (results, [args, vec![x]].concat()),
            Call(results, _, args) => (results, args),
            Return(values) | TailCall(_, values) => (vec![], values),
            Lock(x) | Unlock(x) | Observe(x) | Throw(x) | Branch(x, ..) | Switch(x, _) => {
                (vec![], vec![x])
            }
            Initialize(_) | Poll | Collect | Invalidate | Jump(_) | Drop => (vec![], vec![]),
        };
        step.writes.extend(writes.iter().map(|reg| reg.0));
        step.reads.extend(reads.iter().map(|reg| reg.0));
        step.targets.extend(Self { handler: None, ..self.clone() }.targets_mut().map(|it| *it));
        (step.ends, step.handler) =
            (matches!(self.action, Return(_) | TailCall(..) | Throw(_) | Jump(_)), self.handler);
    }
}

/// What a method takes and gives.
#[derive(Clone, Debug)]
pub(super) struct Shape {
    pub(super) params: Vec<Reg>,
    pub(super) results: Vec<Type>,
    /// How many of the last arguments travel in memory.
    pub(super) spread: usize,
}

#[derive(Debug)]
pub(super) struct Method {
    pub(super) name: String,
    pub(super) shape: Shape,
    pub(super) code: Vec<Instruction>,
    /// Chooses what the inliner gets.
    pub(super) style: u8,
}

/// The first method is the one that is run.
#[derive(Debug)]
pub(super) struct Bytecode {
    pub(super) methods: Vec<Method>,
    /// How many each frame has. The first of them are the locals, and the rest have [`Homes`].
    pub(super) registers: u32,
    pub(super) locals: u32,
    /// The type of the field that may hold an `f64`, an `f32` or an `i64`.
    pub(super) number: Type,
}

impl fmt::Display for Bytecode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (place, Method { name, shape, code, .. }) in self.methods.iter().enumerate() {
            writeln!(f, "{place} {name}: {shape:?}")?;
            for (offset, Instruction { action, handler, .. }) in code.iter().enumerate() {
                let handler = handler.map_or(String::new(), |it| format!(" catch {it}"));
                writeln!(f, "{offset:5} {action:?}{handler}")?;
            }
        }
        Ok(())
    }
}
