//! Turns JavaScript into register bytecode with an accumulator and typed feedback slots.
//!
//! A [`Unit`] is a parsed script, module or piece of `eval` code. It generates [`Bytecode`] one
//! function at a time, when asked. Bytecode holds no address and knows nothing of the runtime.
//!
//! ```
//! use surmise_js_bytecode::{FunctionId, Goal, Source, Unit};
//!
//! let unit = Unit::parse(Source::new("example.js", "6 * 7"), Goal::Script)?;
//! let bytecode = unit.generate(FunctionId::TOP_LEVEL);
//! assert!(bytecode.to_string().contains("MultiplyInt 7"));
//! # Ok::<(), surmise_js_bytecode::SyntaxError>(())
//! ```

#![forbid(unsafe_code)]

mod assembler;
mod bytecode;
mod function;
mod generate;
mod instruction;
mod module;
pub mod native_stack;
mod operand;
mod parse;
mod print;
mod scope;
mod source;
mod table;
mod text;
mod unit;

pub use bytecode::{
    Bytecode, Constant, GlobalDeclarations, Handler, SlotKind, SwitchTable, TemplatePiece,
};
pub use function::{FunctionId, FunctionInfo, FunctionKind};
pub use instruction::{Instruction, Opcode, operands};
pub use module::{Export, ExportTarget, Import, ModuleRecord};
pub use operand::{
    Accumulator, Definition, IterationMode, OperandKind, OperandReader, Reg, ResumeMode, TypeTest,
    Width,
};
pub use parse::{MAX_NESTING, MAX_SCOPE_DEPTH, MAX_SOURCE_BYTES};
pub use scope::EvalSite;
pub use source::{Location, Source, SyntaxError};
pub use text::Text;
pub use unit::{Goal, Outline, Unit};
