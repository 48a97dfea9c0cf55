//! A WebAssembly engine built on Surmise: Wasm 2.0 without SIMD, plus tail calls and exceptions.
//!
//! A [`Program`] is a decoded module, which compiles for any target. A [`Module`] is one that is
//! compiled for this machine, and a [`Store`] holds its instances.
//!
//! ```
//! use std::sync::Arc;
//!
//! use surmise::{Compiler, Options};
//! use surmise_wasm::{Error, Module, Program, Store, Val, wat_to_binary};
//!
//! let text = r#"(func (export "twice") (param i32) (result i32)
//!                 (i32.add (local.get 0) (local.get 0)))"#;
//! let compiler = Arc::new(Compiler::new(Options::default()));
//! let program = Program::parse(wat_to_binary(text, None)?, compiler.options().target)?;
//! let module = Module::new(program, &compiler)?;
//!
//! let mut store = Store::new(compiler);
//! let instance = store.instantiate(&module, &[])?;
//! let twice = store.exported_func(instance, "twice")?;
//! assert_eq!(store.call(twice, &[Val::I32(21)])?, [Val::I32(42)]);
//! # Ok::<_, Error>(())
//! ```

mod abi;
mod cache;
mod command;
mod error;
mod features;
mod module;
mod names;
mod program;
mod room;
mod runtime;
pub mod script;
mod sections;
mod text;
mod translate;
mod trap;
mod types;

pub use command::run_wasi;
pub use error::Error;
pub use module::Module;
pub use program::Program;
pub use runtime::{
    Caller, Exception, Extern, Func, Global, Instance, Memory, Store, Table, Tag, Val,
};
pub use sections::Import;
pub use surmise_wasi::Wasi;
pub use text::wat_to_binary;
pub use trap::Trap;
pub use types::{ExternType, FuncType, GlobalType, Limits, TableType, ValType};
