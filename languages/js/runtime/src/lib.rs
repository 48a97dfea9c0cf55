//! The core of a JavaScript virtual machine: heap, objects, feedback and interpreter.
//!
//! It knows no built-in. Those are declared as [`Blueprint`]s, and written against the safe API of
//! this crate: a [`Cx`] and handles such as [`Value`] and [`Object`].
//!
//! # Two layers
//!
//! Allocation never collects. The collector runs only at *safepoints*: function entries, loop back
//! edges and [`Cx::poll`]. So a function that takes `&Cx` cannot move anything, and one that takes
//! `&mut Cx` can.
//!
//! Inside this crate, `Raw` and `Gc<T>` are unrooted and must not be kept across a safepoint. They
//! are private. Handles point at slots that the collector updates, and their lifetime ends with the
//! scope that owns those slots.

#![allow(unsafe_code, reason = "a moving collector and an interpreter work on raw memory")]

mod bigint;
mod blueprint;
mod compare;
mod convert;
mod coroutine;
mod cx;
mod error;
mod feedback;
mod function;
mod global;
mod handle;
mod heap;
mod interpreter;
mod iterate;
mod key;
pub mod layout;
mod module;
pub mod number;
mod object;
mod operations;
mod promise;
mod raw;
mod registry;
mod script;
mod string;
mod table;
pub mod tier;
mod vm;

pub use bigint::{BigInt, MAX_BIGINT_BITS};
pub use blueprint::{Blueprint, Intrinsic, Library, Member};
pub use convert::Hint;
pub use coroutine::resume_async_generator;
pub use coroutine::resume_generator;
pub use cx::{Cx, Persistent, Var};
pub use error::{Completion, ErrorKind, Result, Termination, Thrown};
pub use function::{Args, MAX_ARGUMENTS, Native, NativeFunction};
pub use handle::{Symbol, Unpacked, Value};
pub use iterate::{ArrayIteration, Iteration};
pub use key::{Key, Name, ToKey};
pub use module::ModuleLoader;
pub use object::{
    ArrayBuffer, Attributes, Class, Descriptor, ElementType, Integrity, MAX_ARRAY_ELEMENTS,
    MAX_BUFFER_BYTES, Object, TypedArray,
};
pub use promise::{Capability, Promise, PromiseState};
pub use string::{Chars, MAX_STRING_LENGTH, Str, StringBuilder};
pub use table::{Cursor, Table};
pub use vm::{Interrupter, Machine, Options};
