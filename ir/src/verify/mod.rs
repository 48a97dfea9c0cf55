//! Checks the invariants that passes and back ends rely on. [`Rule`] lists them.
//!
//! Each step indexes only with what the steps before it have checked, so no function can make the
//! verifier panic. Time is near-linear in nodes, operands and edges.

mod blocks;
mod error;
mod nodes;
mod states;

pub use error::{Place, Rule, VerifyError};

use crate::{Declarations, Entity, Function, Module, Set};

/// The most frames that a chain of states can describe.
pub const STATE_DEPTH_LIMIT: u32 = 256;

/// Checks `function` against every [`Rule`].
///
/// # Errors
/// With the first rule that is broken.
pub fn verify(function: &Function, declarations: &Declarations) -> Result<(), VerifyError> {
    let verifier = Verifier { function, declarations };
    verifier.require(verifier.is_declared(), Place::Function, Rule::Declared)?;
    verifier.require(function.has_whole_columns(), Place::Function, Rule::Columns)?;
    let positions = verifier.listing()?;
    verifier.edges()?;
    verifier.terminators()?;
    let order = verifier.reachability()?;
    verifier.operands(&order, &positions)?;
    verifier.anchors()?;
    verifier.require(verifier.has_inlined_calls_in_order(), Place::Function, Rule::Inlined)?;
    verifier.states(&order)
}

/// Checks every function of `module`, and that no two define the same symbol.
///
/// # Errors
/// With the first rule that is broken.
pub fn verify_module(module: &Module) -> Result<(), VerifyError> {
    let declarations = &module.declarations;
    let mut defined = Set::default();
    defined.reset(declarations.symbols().len());
    module.functions.iter().try_for_each(|function| {
        verify(function, declarations)?;
        let is_new = defined.insert(function.symbol);
        Verifier { function, declarations }.require(is_new, Place::Function, Rule::DefinedOnce)
    })
}

type Verified<T = ()> = Result<T, VerifyError>;

struct Verifier<'a> {
    function: &'a Function,
    declarations: &'a Declarations,
}

impl Verifier<'_> {
    fn has_symbol(&self) -> bool {
        self.function.symbol.index() < self.declarations.symbols().len()
    }

    fn is_declared(&self) -> bool {
        self.has_symbol() && self.declarations.find_signature(self.function.signature).is_some()
    }

    fn has_inlined_calls_in_order(&self) -> bool {
        let symbols = self.declarations.symbols().len();
        let mut calls = self.function.inlined.iter().enumerate();
        calls.all(|(index, call)| {
            call.callee.index() < symbols && usize::from(call.site.inlining) <= index
        })
    }

    #[inline]
    fn require(&self, holds: bool, place: impl Into<Place>, rule: Rule) -> Verified {
        if holds { Ok(()) } else { Err(self.error(place.into(), rule, None)) }
    }

    #[cold]
    fn error(&self, place: Place, rule: Rule, detail: Option<String>) -> VerifyError {
        let symbol = self.function.symbol;
        let function = match self.has_symbol() {
            true => self.declarations.symbol_name(symbol).to_owned(),
            false => symbol.to_string(),
        };
        VerifyError { function, place, rule, detail }
    }
}

impl Function {
    /// Whether every node and block has a row in each of its columns, and the entry exists.
    pub(crate) fn has_whole_columns(&self) -> bool {
        let Self { nodes, graph, .. } = self;
        let of_nodes = [
            nodes.types.len(),
            nodes.args.len(),
            nodes.immediates.len(),
            nodes.blocks.len(),
            nodes.positions.len(),
            nodes.inlinings.len(),
        ];
        let of_blocks =
            [graph.predecessors.len(), self.phis.len(), self.order.len(), self.cold.len()];
        of_nodes == [nodes.len(); 6] && of_blocks == [graph.len(); 4] && !graph.is_empty()
    }
}
