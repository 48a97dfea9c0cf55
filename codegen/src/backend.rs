//! The phases of code generation, with the memory that they keep between functions.

use surmise_ir::{Column, Declarations, Function, Node};
use surmise_passes::{ControlFlow, Layout};

use crate::emit::EmitterMemory;
use crate::regalloc::{self, Allocator};
use crate::select::Selection;
use crate::{CompiledFunction, Target, Trace};

/// Why code could not be generated.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The function is not in SSA form.
    #[error("{0} is used where it may not have been defined")]
    Undefined(Node),
    /// The code could not be left if an assumption were broken during a call.
    #[error(
        "the call at position {0} may break an assumption that the function makes, so it needs a state"
    )]
    Stateless(u32),
    /// A stated limit is passed.
    #[error("the function's {what} is too large: the limit is {limit} bytes")]
    Limit {
        /// What was measured.
        what: &'static str,
        /// The most that is allowed.
        limit: u32,
    },
    /// The checker found a mistake of the register allocator's.
    #[error("wrong register allocation at {node}: {problem}")]
    Allocation {
        /// The node that would go wrong.
        node: Node,
        /// How.
        problem: String,
    },
}

/// A function that is ready for code generation.
#[derive(Clone, Copy, Debug)]
pub struct Input<'a> {
    /// The function.
    pub function: &'a Function,
    /// What it refers to.
    pub declarations: &'a Declarations,
    /// The analysis of its graph.
    pub flow: &'a ControlFlow,
    /// The layout of its blocks.
    pub layout: &'a Layout,
    /// The upper half that goes with each `payload`, as [`Split`](surmise_passes::Split) found.
    pub tags: &'a Column<Node, Node>,
    /// Whether a call of a C function first makes sure of
    /// [`HOST_STACK_RESERVE`](crate::HOST_STACK_RESERVE) bytes of stack.
    pub guards_host_stack: bool,
}

/// A [`Backend`] for any target. Its phases run in this order, on the same input.
pub trait Generator: Send {
    /// Chooses instructions, and declares what locations they need.
    fn select(&mut self, input: Input<'_>);

    /// Gives every value a location.
    ///
    /// # Errors
    /// If a value is used before its definition, or the frame is too large.
    fn allocate(&mut self, input: Input<'_>) -> Result<(), Error>;

    /// Proves the allocation right, without trusting the allocator's analyses.
    ///
    /// # Errors
    /// With the first operand that would not hold its value.
    fn check(&self, input: Input<'_>) -> Result<(), Error>;

    /// Writes the code and its tables, and fills in `trace` if there is one.
    ///
    /// # Errors
    /// If the code is too large.
    fn emit(
        &mut self,
        input: Input<'_>,
        trace: Option<&mut Trace>,
    ) -> Result<CompiledFunction, Error>;
}

/// Generates code for `T`.
pub struct Backend<T: Target> {
    target: T,
    forms: Column<Node, T::Form>,
    selection: Selection,
    allocator: Allocator,
    emitter: EmitterMemory,
}

impl<T: Target> Backend<T> {
    /// A back end that holds no memory yet.
    pub fn new(target: T) -> Self {
        let (forms, selection, allocator, emitter) = Default::default();
        Self { target, forms, selection, allocator, emitter }
    }
}

impl<T: Target> Generator for Backend<T> {
    fn select(&mut self, input: Input<'_>) {
        self.selection.run(&self.target, input, &mut self.forms);
    }

    fn allocate(&mut self, input: Input<'_>) -> Result<(), Error> {
        self.allocator.run(self.target.machine(), input, &mut self.selection)
    }

    fn check(&self, input: Input<'_>) -> Result<(), Error> {
        regalloc::check(self.target.machine(), input, &self.selection, &self.allocator.allocation)
    }

    fn emit(
        &mut self,
        input: Input<'_>,
        trace: Option<&mut Trace>,
    ) -> Result<CompiledFunction, Error> {
        let Self { target, forms, selection, allocator, emitter } = self;
        emitter.note_starts(trace.is_some());
        let code = emitter.run(target, input, forms, selection, &allocator.allocation)?;
        if let Some(trace) = trace {
            *trace = Trace::new(input, selection, allocator, emitter.starts());
        }
        Ok(code)
    }
}
