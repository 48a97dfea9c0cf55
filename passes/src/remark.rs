//! What was decided about each call, and why.

use std::fmt;

use surmise_ir::{Declarations, Function, Node, Symbol};

/// One decision about one call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Remark {
    /// The function that makes the call, which may itself be inlined.
    pub function: Symbol,
    /// The position of the call.
    pub position: u32,
    /// The method that the decision is about, if it is about one.
    pub callee: Option<Symbol>,
    /// The decision.
    pub decision: Decision,
}

/// What became of a call. It displays as a sentence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message is its description")]
pub enum Decision {
    #[error("the receiver's type tells the method")]
    KnownByType,
    #[error("the class hierarchy tells the method, for as long as it stays so")]
    KnownByHierarchy,
    #[error("the receiver's type turns the interface call into a virtual one")]
    MadeVirtual,
    #[error("the recursive call goes straight to this code")]
    MadeDirect,
    #[error("inlined {0}")]
    Inlined(Entrance),
    #[error("not inlined: {0}")]
    Refused(Refusal),
}

/// How control gets to an inlined callee.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "each message is its description")]
pub enum Entrance {
    #[error("without a test")]
    Static,
    #[error("behind a guard on the class")]
    ClassGuard,
    #[error("behind a guard on the method")]
    MethodGuard,
    #[error("in a diamond")]
    Diamond,
}

/// Why a call is not inlined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message is its description")]
pub enum Refusal {
    #[error("{0}")]
    Vm(&'static str),
    #[error("the method is not known, and there is no feedback that tells it")]
    Unknown,
    #[error("the call has met more classes or methods than are tested for")]
    Megamorphic,
    #[error("the callee has {0} nodes, which is too many")]
    Large(usize),
    #[error("the call is cold, and the callee is not tiny")]
    Cold,
    #[error("the function's budget is used up")]
    Budget,
    #[error("calls are nested too deeply")]
    Deep,
    #[error("the callee is inlined into itself already")]
    Recursive,
    #[error("the frame states would hold {0} values, which is too many")]
    States(usize),
    #[error("the call has no frame state for the callee's to chain to")]
    Stateless,
    #[error("an assumption would span a call that has no frame state")]
    Assumption,
    #[error("the callee makes a tail call, repins or looks at its return address")]
    OwnFrame,
    #[error("the callee takes, gives or throws other types than the call")]
    Types,
}

impl Remark {
    pub(crate) fn about(
        function: &Function,
        node: Node,
        callee: Option<Symbol>,
        decision: Decision,
    ) -> Self {
        let (function, position) = source(function, node);
        Self { function, position, callee, decision }
    }

    /// One line with the names of its symbols.
    pub fn display<'a>(&'a self, declarations: &'a Declarations) -> impl fmt::Display + 'a {
        fmt::from_fn(move |f| {
            let name = |symbol| declarations.symbol_name(symbol).escape_debug();
            write!(f, "{} at {}: ", name(self.function), self.position)?;
            self.callee.iter().try_for_each(|&callee| write!(f, "{}: ", name(callee)))?;
            write!(f, "{}", self.decision)
        })
    }
}

/// The function and the position that `node` comes from.
pub(crate) fn source(function: &Function, node: Node) -> (Symbol, u32) {
    function.sources(function.nodes.origin(node)).next().expect("an origin has a source")
}
