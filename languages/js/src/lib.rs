//! A JavaScript engine: the built-ins of ES2023, and a safe API for embedding it.
//!
//! ```
//! use surmise_js::{Data, Engine};
//!
//! let mut engine = Engine::new();
//! engine.define_function("twice", |arguments| match arguments {
//!     [Data::Number(number)] => Ok(Data::Number(number * 2.0)),
//!     _ => Err("expected one number".into()),
//! });
//! let add = engine.eval("example.js", "(a, b) => twice(a) + b")?;
//! assert_eq!(engine.call(&add, &[20.into(), 2.into()])?, Data::Number(42.0));
//! # Ok::<(), surmise_js::Error>(())
//! ```
//!
//! [`Engine::enter`] gives the handle API of [`runtime`], in which the built-ins are written.

#![forbid(unsafe_code)]

mod builtins;
mod console;
mod data;
mod engine;
mod files;
mod inspect;

pub use data::{Data, Reference};
pub use engine::{Engine, Error};
pub use files::FileLoader;
pub use surmise_js_bytecode as bytecode;
pub use surmise_js_runtime as runtime;
pub use surmise_js_runtime::tier::{Stats, Stress, Tiering};
pub use surmise_js_runtime::{Interrupter, ModuleLoader, Options};
