//! What the symbols of compiled code stand for.

use rkyv::{Archive, Deserialize, Serialize};

use super::{Case, FunctionKey, GlobalPlan, Helper, Instance, ShapeKey, SiteKey};
use crate::blueprint::CommonShape;

/// Something that compiled code relies on. It is checked when the code is installed, and again
/// whenever it may have changed. A fact about a shape holds as long as there is no such shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Archive, Serialize, Deserialize)]
pub enum Fact {
    /// The access at a site has this plan. It finds the constant, the holder or the accessor.
    Access(SiteKey, Case),
    /// The global variable of a site has this plan. It finds the constant or the cell.
    Global(SiteKey, GlobalPlan),
    /// A literal whose keys are this constant of a function has this shape.
    Literal(FunctionKey, u32, ShapeKey),
    /// This is the empty shape of ordinary objects.
    Instance(Instance),
    /// This common shape has this key.
    Common(CommonShape, ShapeKey),
    /// No prototype intercepts an index.
    PlainIndices,
    /// Arrays of the common shape are iterated in the standard way.
    PlainIteration,
}

/// How to find what a symbol stands for, in any run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Archive, Serialize, Deserialize)]
pub enum Recipe {
    /// The address of a helper.
    Helper(Helper),
    /// The address of a function's code cell.
    Function(FunctionKey),
    /// A string among a function's constants.
    Constant(FunctionKey, u32),
    /// The address of a feedback slot.
    Slot(SiteKey),
    /// The id of a shape.
    Shape(ShapeKey),
    /// The elements of every object that has none.
    EmptyElements,
    /// The iterator method of `arguments` objects.
    ArgumentsIterator,
    /// The accessors of their `callee` in strict code, which throw.
    ArgumentsCallee,
    /// The assumption that a fact holds.
    Holds(Fact),
    /// The cell that a fact finds.
    Found(Fact),
}

/// The recipes of the symbols that one piece of code uses, by their numbers.
pub type Notes = Vec<(u32, Recipe)>;
