//! What a function has seen, in terms that hold no address and mean the same in every run.

use std::sync::Arc;

use rkyv::{Archive, Deserialize, Serialize};
use surmise_js_bytecode::{Bytecode, FunctionInfo};

use crate::blueprint::CommonShape;
use crate::function::Builtin;
use crate::object::Location;

macro_rules! portable {
    ($($item:item)+) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Archive, Serialize, Deserialize)]
        $item
    )+};
}

portable! {
    /// A function of a script.
    #[derive(PartialOrd, Ord)]
    pub struct FunctionKey {
        /// A digest of the script's text.
        pub script: u64,
        /// The function's number in it.
        pub id: u32,
    }

    /// What is compiled as one piece.
    #[derive(PartialOrd, Ord)]
    pub struct Unit {
        /// The function.
        pub function: FunctionKey,
        /// Where it takes over a frame: at the header of a loop, or after a suspension.
        pub entry: Option<u32>,
    }

    /// A feedback slot.
    pub struct SiteKey {
        /// Its function.
        pub function: FunctionKey,
        /// Its offset in the vector.
        pub slot: u32,
    }

    /// A digest of how a shape came about. It only proposes a shape: [`Fact`](super::Fact)s check it.
    #[derive(PartialOrd, Ord)]
    pub struct ShapeKey(pub u64);

    /// What runs when a function is called.
    pub enum Callee {
        /// A function of a script.
        Script(FunctionKey),
        /// A function in Rust.
        Native(Builtin),
    }

    /// What compiled code may know about a constant.
    pub enum Known {
        /// It is no cell, and has these bits.
        Immediate(u64),
        /// It is a function.
        Function(Callee),
        /// It is another cell.
        Cell,
    }

    /// What a named access does for receivers of one shape.
    pub enum Plan {
        /// It loads or stores a slot of the receiver.
        Own(Location),
        /// It finds a constant in a prototype, or nothing.
        Constant(Known),
        /// It loads a slot of a prototype.
        Inherited(Location),
        /// It calls a getter or a setter.
        Accessor(Callee),
        /// It gives the length of a dense array.
        ArrayLength,
        /// It gives the length of a string.
        StringLength,
        /// It fills a new slot, and gives the receiver another shape.
        Add(Location, ShapeKey),
    }

    /// One shape that a named access has met.
    pub struct Case {
        /// The shape.
        pub shape: ShapeKey,
        /// What the access does for it.
        pub plan: Plan,
    }

    /// How a global variable is accessed.
    pub enum GlobalPlan {
        /// It has never changed.
        Constant(Known),
        /// Through its cell.
        Variable,
    }

    /// The receivers and keys that a keyed access or an iteration has met.
    #[derive(Default)]
    pub struct Keyed {
        /// Bit `n` is set for dense elements of kind `n`.
        pub element_kinds: u8,
        /// Bit `n` is set for typed arrays of element type `n`.
        pub element_types: u16,
        /// An index of a string.
        pub string: bool,
        /// An index that was a hole, past the end or negative.
        pub out_of_bounds: bool,
        /// Any other key or receiver.
        pub other: bool,
    }

    /// The shape of the receivers that `new` has created.
    pub struct Instance {
        /// The shape.
        pub shape: ShapeKey,
        /// Their inline slots.
        pub slots: u8,
    }
}

impl ShapeKey {
    /// The shape of all strings.
    pub const STRING: ShapeKey = ShapeKey(0);
}

/// The types that an operation has met, as bits.
pub mod seen {
    /// Numbers.
    pub const NUMBER: u16 = 1;
    /// The left operand, or an argument, was a double.
    pub const LEFT_DOUBLE: u16 = 1 << 1;
    /// The right operand was a double.
    pub const RIGHT_DOUBLE: u16 = 1 << 2;
    /// The result was a double.
    pub const DOUBLE_RESULT: u16 = 1 << 3;
    /// Strings.
    pub const STRING: u16 = 1 << 4;
    /// Booleans. A test of truth does not record them.
    pub const BOOLEAN: u16 = 1 << 5;
    /// Null or undefined.
    pub const NULLISH: u16 = 1 << 6;
    /// Objects.
    pub const OBJECT: u16 = 1 << 7;
    /// Symbols or big integers.
    pub const OTHER: u16 = 1 << 8;

    /// All that numbers alone lead to.
    pub const NUMERIC: u16 = NUMBER | LEFT_DOUBLE | RIGHT_DOUBLE | DOUBLE_RESULT;
}

/// What a named access has met.
#[derive(Clone, Debug, PartialEq, Archive, Serialize, Deserialize)]
pub struct Shapes {
    /// Its shapes, the most frequent first.
    pub cases: Vec<Case>,
    /// Whether there were others too.
    pub is_partial: bool,
}

/// What a call has met.
#[derive(Clone, Debug, Default, PartialEq, Archive, Serialize, Deserialize)]
pub struct Calls {
    /// The callees with their counts. After `call` or `apply` come those that it has led to.
    pub targets: Vec<(Callee, u32)>,
    /// Whether there were others too.
    pub is_partial: bool,
    /// What it has [`seen`] in the arguments and results of built-ins.
    pub seen: u16,
    /// What it has constructed, if that was always alike.
    pub instance: Option<Instance>,
}

/// What a site that has run has met.
#[derive(Clone, Debug, PartialEq, Archive, Serialize, Deserialize)]
pub enum Site {
    /// What it has [`seen`].
    Operands(u16),
    /// A named access.
    Named(Shapes),
    /// A keyed access or an iteration.
    Keyed(Keyed),
    /// A global variable, unless it needs a lookup.
    Global(Option<GlobalPlan>),
    /// A call.
    Call(Calls),
    /// An object literal.
    Literal(ShapeKey),
}

/// All that is known of how a function behaves.
#[derive(Clone, Debug, Default, PartialEq, Archive, Serialize, Deserialize)]
pub struct Profile {
    /// How often the interpreter has entered it.
    pub calls: u32,
    /// The sites that have run, in the order of their slots.
    pub sites: Vec<(u32, Site)>,
    /// The offset that compiled code went back to, for each guess that failed.
    pub failures: Vec<u32>,
    /// The entries of its units that have been hot.
    pub hot: Vec<Option<u32>>,
}

impl Profile {
    /// The site with a slot, if it has run.
    pub fn site(&self, slot: u32) -> Option<&Site> {
        let index = self.sites.binary_search_by_key(&slot, |&(slot, _)| slot).ok()?;
        Some(&self.sites[index].1)
    }
}

/// A function as the optimizer sees it.
#[derive(Debug)]
pub struct Function {
    /// Its identity.
    pub key: FunctionKey,
    /// Its name and its place in the source, for people.
    pub name: String,
    /// Its form.
    pub info: FunctionInfo,
    /// Its code.
    pub bytecode: Arc<Bytecode>,
    /// What it has seen.
    pub profile: Profile,
    /// Whether it is short, and no coroutine.
    pub may_be_inlined: bool,
    /// The numbers of its inner functions that are generators or asynchronous.
    pub coroutines: Vec<u32>,
}

/// What compiled code does at a site that has never run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unvisited {
    /// It deoptimizes, so nothing after the site is compiled.
    Pruned,
    /// It has the interpreter run the instruction, and is replaced if that happens often.
    Profiled,
    /// It copes with anything, there and at every other site: this is the last version.
    Generic,
}

/// All that one compilation reads.
#[derive(Debug)]
pub struct Input {
    /// What to compile.
    pub unit: Unit,
    /// Its function, and then those that may be inlined.
    pub functions: Vec<Function>,
    /// The shapes that compiled code creates without feedback.
    pub common_shapes: Vec<(CommonShape, ShapeKey)>,
    /// How bold to be.
    pub unvisited: Unvisited,
    /// Whether holes and missing indices still read as undefined in all arrays.
    pub has_plain_indices: bool,
    /// Whether arrays are still iterated in the standard way.
    pub has_plain_iteration: bool,
}
