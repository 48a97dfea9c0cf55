//! A speculative optimizing compiler for language VMs.
//!
//! A VM describes itself in [`Declarations`](ir::Declarations), builds each function in a
//! [`Session`], and links the results into an [`Image`](jit::Image). One that speculates also has a
//! [`Description`](vm::Description), and installs its code in a [`Runtime`](jit::Runtime).
//!
//! ```
//! use surmise::ir::{Convention, Declarations, Op, Signature, Type};
//! use surmise::{Compiler, Error, Options};
//!
//! let mut declarations = Declarations::default();
//! let signature = Signature::new(Convention::Fast, &[Type::I32], &[Type::I32]);
//! let id = declarations.declare_signature(signature.clone())?;
//! let symbol = declarations.declare_symbol("square");
//!
//! let compiler = Compiler::new(Options::default());
//! let mut session = compiler.session();
//! let unit = session.build(&declarations, symbol, id, 0, |builder| {
//!     let x = builder.param(0);
//!     let square = builder.binary(Op::Mul, x, x);
//!     builder.return_(&[square]);
//!     Ok::<_, Error>(())
//! })?;
//! let code = unit.optimize()?.compile()?;
//!
//! let image = compiler.link(&declarations, vec![code], |_| None)?;
//! let entry = compiler.entry(&signature, 0)?;
//! // SAFETY: the function has this signature, and touches no memory.
//! let results = unsafe { entry.call(image.address(symbol).unwrap(), &[12]) };
//! assert_eq!(results.unwrap(), [144]);
//! # Ok::<_, Error>(())
//! ```

mod background;
pub mod cache;
mod compiler;
mod error;
mod explain;
#[cfg(feature = "html")]
mod html;
#[cfg(feature = "disassemble")]
mod listing;
#[cfg(feature = "object")]
mod object;
mod pipeline;
mod recipes;
mod session;
mod stubs;
mod target;
pub mod tiers;
mod timings;

pub use background::Background;
pub use compiler::{Compiler, Options};
pub use error::Error;
pub use explain::Explanation;
pub use pipeline::Pass;
pub use recipes::Recipes;
pub use session::{Session, Unit};
pub use stubs::{Mailbox, Stubs};
pub use surmise_passes::{Decision, Entrance, Folder, Refusal, Remark, vm};
pub use target::Target;
pub use timings::Timings;

/// The IR: [`Declarations`](ir::Declarations) describe a VM, and a [`Builder`](ir::Builder) makes
/// each function from the opcodes of [`Op`](ir::Op).
pub mod ir {
    pub use surmise_ir::{
        Access, ArchiveError, Block, Builder, BytecodeFlow, CallInfo, Checkpoint, ClassTest,
        Construct, Convention, Declarations, Entity, Error, Frame, Function, Handler, Heap, Heaps,
        Helper, Host, HostCall, Inst, Interpreter, Label, Liveness, Loop, Memory, Module,
        NegativeZero, Node, Nodes, Op, Origin, Outcome, ParseError, Place, Reason, Results, Resume,
        Rule, RunError, STACK_AREA_LIMIT, STATE_DEPTH_LIMIT, Signature, SignatureId, Slack, Step,
        Symbol, TrapCode, Type, Value, VerifyError, Walk, Width, verify, verify_module,
    };
    // The rest is for passes and back ends. `surmise-ir` documents it.
    #[doc(hidden)]
    pub use surmise_ir::*;
}

/// Runs code. An [`Image`](jit::Image) holds functions that were linked together. A VM that
/// speculates instead installs them one at a time in a [`Runtime`](jit::Runtime), and takes over in
/// its [`Host`](jit::Host) when they deoptimize.
pub mod jit {
    pub use surmise_jit::*;
}

/// Machine code, and the tables that describe it.
pub mod code {
    pub use surmise_codegen::{
        CallSite, CompiledFunction, Error, FrameLayout, Linked, Metadata, Relocation,
        RelocationKind, TrapSite,
    };
    // Only the runtime and the listings read these. `surmise-codegen` documents them.
    #[doc(hidden)]
    pub use surmise_codegen::{
        Class, ExitSite, ExitState, FrameState, Located, Part, Place, Record, Reg, RegSet,
        Safepoint, Speculation, Step, Trace, ValueLocation, VirtualField,
    };
}

#[cfg(doctest)]
#[doc = include_str!("../../docs/tutorial.md")]
struct Tutorial;
