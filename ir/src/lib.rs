//! Surmise's intermediate representation: an ordered control-flow graph in SSA form, stored as
//! columns. It knows no target and no language.
//!
//! A front end describes its VM in [`Declarations`] and drives a [`Builder`] to make a
//! [`Function`]. [`Op`] lists what nodes can do, and [`Effects`] says what that means for memory.
//!
//! A [`Module`] can be parsed, printed and archived. [`verify()`] checks a function's invariants, and
//! the [`Interpreter`] defines what it computes.

mod archive;
mod builder;
mod bytecode;
mod compact;
mod cursor;
mod declarations;
mod dominators;
mod effects;
mod error;
mod eval;
mod function;
mod graph;
mod heap;
mod immediate;
mod interpret;
mod op;
mod outcome;
mod store;
mod text;
mod types;
mod typing;
mod verify;

pub use archive::ArchiveError;
pub use builder::{
    Builder, BuilderMemory, Construct, Handler, Helper, Label, Liveness, Loop, NegativeZero,
    Results, Rewriter,
};
pub use bytecode::{BytecodeFlow, Step, Walk};
pub use cursor::{Cursor, Simplifier, Verbatim};
pub use declarations::{Convention, Declarations, Module, Signature, SignatureId, Symbol};
pub use dominators::Dominators;
pub use effects::{Defines, Effects, HeapLocation};
pub use error::Error;
pub use eval::{Evaluated, evaluate};
pub use function::{Block, Function, InlinedCall, Inst, Node, Nodes, Origin, Table, Value};
pub use graph::{Graph, ReversePostorder};
pub use heap::{Heap, HeapRange, Heaps};
pub use immediate::{
    Access, CallInfo, Checkpoint, ClassTest, Immediate, Reason, Resume, Slack, TrapCode, Width,
};
pub use interpret::{Host, HostCall, Interpreter, Memory, RunError};
pub use op::{ImmediateKind, Kind, Op, OpInfo};
pub use outcome::{Frame, Outcome};
pub use store::{Column, Entity, Lists, Set};
pub use text::{ParseError, SourceMap};
pub use types::Type;
pub use typing::{STACK_AREA_LIMIT, check_types};
pub use verify::{Place, Rule, STATE_DEPTH_LIMIT, VerifyError, verify, verify_module};
