//! The VM's side of managed code: how its objects look, and what it knows about its program.
//!
//! A [`Description`] is made once. A [`Vm`] adds what holds for one compilation; off the VM's
//! thread, that is a snapshot.

mod allocation;
mod barriers;
mod classes;
mod description;
mod slow_paths;
mod tagging;

use surmise_ir::{Access, Builder, Function, Symbol, Type};

pub use allocation::{Allocator, BumpAllocator};
pub use barriers::{BakerBarrier, CallBarrier, CardMarking, ReadBarrier, WriteBarrier};
pub use classes::Classes;
pub(crate) use description::load_from_thread;
pub use description::{Budget, Description, Operation};
pub(crate) use slow_paths::address_in;
pub use slow_paths::{Initializer, Poller, Resolver, ThinLocks};
pub use tagging::{NanBoxing, Tagging};

/// What the compiler may ask a VM. Each default knows nothing, which is always right.
#[allow(unused_variables, reason = "the names document the methods")]
pub trait Vm {
    /// How managed operations are lowered.
    fn description(&self) -> &Description;

    /// Whether two different symbols are sure to be bound to different addresses.
    fn are_distinct(&self, a: Symbol, b: Symbol) -> bool {
        false
    }

    /// Whether `class` is `target`, extends it or implements it, if that is known.
    fn is_subclass(&self, class: Symbol, target: Symbol) -> Option<bool> {
        None
    }

    /// The method that exactly `class` has in `slot`.
    fn method(&self, class: Symbol, slot: Slot) -> Option<Symbol> {
        None
    }

    /// The method in `slot`, if `class` and all of its subclasses have the same one.
    fn only_method(&self, class: Symbol, slot: Slot) -> Option<OnlyMethod> {
        None
    }

    /// The virtual slot in which `class` and all of its subclasses have the method of an
    /// interface's `slot`.
    fn virtual_slot(&self, class: Symbol, slot: Slot) -> Option<u32> {
        None
    }

    /// What the call at `position` in `function` has met.
    fn feedback(&self, function: Symbol, position: u32) -> Feedback {
        Feedback::default()
    }

    /// What the inliner gets for `method`.
    fn callee(&self, method: Symbol) -> Callee<'_> {
        Callee::Refused("the VM gives no body")
    }

    /// Builds a [`Callee::Built`] as if it were compiled alone, with the signature of the call.
    fn build(&self, method: Symbol, builder: &mut Builder<'_>) {}

    /// Whether a wrong guess leads to a better version of this code. It does not ahead of time, at
    /// a loop's entry, or once the runtime has advised against guessing.
    fn can_recompile(&self) -> bool {
        true
    }
}

/// A VM that tells nothing about its program.
impl Vm for Description {
    fn description(&self) -> &Description {
        self
    }
}

/// Where a class keeps a method.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Slot {
    /// In its own table.
    Virtual(u32),
    /// In its table for this interface.
    Interface(Symbol, u32),
}

/// The one implementation of a method.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OnlyMethod {
    /// The method.
    pub method: Symbol,
    /// What the VM breaks when it loads another; none if there can be no other.
    pub assumption: Option<Symbol>,
}

/// What a call has met.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Feedback {
    /// What the symbols are.
    pub kind: Seen,
    /// Each class or method, and how often.
    pub counts: Vec<(Symbol, u32)>,
    /// It has met others too, or a guess has failed here before.
    pub is_partial: bool,
}

/// What a call's [`Feedback`] is about.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Seen {
    /// The classes in which the method was looked up.
    #[default]
    Classes,
    /// The methods that were called, as for a closure.
    Methods,
}

/// The body of a method that may be inlined.
#[derive(Clone, Debug)]
pub enum Callee<'a> {
    /// [`Vm::build`] builds it, with this many locals.
    Built {
        /// The number of locals.
        locals: u32,
    },
    /// It is this valid function.
    Ir(&'a Function),
    /// It is so simple that it needs no graph.
    Pattern(Pattern),
    /// It must not be inlined, for this reason.
    Refused(&'static str),
}

/// A body that only stores fields and gives a value: an empty one, a getter, a setter or a simple
/// constructor. An argument that is used as an object must be one, and is unboxed if it is tagged.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Pattern {
    /// The argument, its field and the value of each store.
    pub stores: Vec<(u32, Access, Term)>,
    /// What it returns, after the stores.
    pub result: Option<Term>,
}

/// A value in a [`Pattern`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Term {
    /// The argument with this number.
    Argument(u32),
    /// A constant with these bits.
    Constant(Type, u64),
    /// The box of such a constant.
    Boxed(Type, u64),
    /// A field of an argument.
    Field(u32, Type, Access),
}
