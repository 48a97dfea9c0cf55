//! A VM without a language: classes, a moving collector and every kind of helper, for IR that tests
//! write or generate.
//!
//! Values are [NaN-boxed](surmise::vm::NanBoxing), and the thread is in pinned register 0. On every
//! target an object has [`OBJECT_BYTES`] bytes:
//!
//! | Offset | Holds |
//! |---|---|
//! | 0 | Its class, in the immutable heap |
//! | 8 | Its lock |
//! | 12 | Its color; 1 is gray |
//! | 16, 24, … 56 | Six fields of any type |
//!
//! Beside the module's functions, which are methods, these symbols are bound:
//!
//! | Symbols | Are |
//! |---|---|
//! | Those of [`CLASSES`] | Classes. Virtual slot `N` of `C` is the function `C_N`, or is inherited. |
//! | `hierarchy`, `stable` | Assumptions |
//! | `root` | A heap constant: a `Square` |
//! | `cell`, `bad_cell` | Cells that resolve to `root`, and that fail to |
//! | `collect`, `invalidate`, `trace` | Helpers `(ptr)`: move all objects, break both assumptions, log the stack |
//! | `relocate` | Like `collect`, but it never breaks an assumption |
//! | `count`, `cards` | C functions `(ptr) -> i32`: how often it was called, how many cards are dirty |
//! | `observe` | A C function `(ptr, tagged)` that logs a value |
//! | `marking` | A C function `(ptr)` that turns Baker's barrier on |
//! | `double`, `halve` | Operations `(i32) -> i32`. The first folds a constant; the second needs a state, and deoptimizes on an odd number. |

#![allow(unsafe_code, reason = "this is a language runtime")]

mod classes;
mod heap;
mod helpers;
mod machine;
mod program;

pub use classes::{CLASSES, ClassInfo};
pub use heap::OBJECT_BYTES;
pub use machine::{Machine, Thread};
pub use program::{Program, ReadBarriers};
