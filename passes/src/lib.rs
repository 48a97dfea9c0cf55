//! Surmise's analyses and optimizations. They know no language and no target.
//!
//! Each pass is a type that holds nothing but scratch memory, to be reused from function to
//! function. Its `run` borrows the stores that it reads and writes.

mod branches;
mod checks;
mod dead_code;
mod dead_stores;
mod division;
mod edges;
mod escape;
mod facts;
mod flow;
mod fold;
mod fold_managed;
mod forwarding;
mod hoist;
mod induction;
mod inline;
mod interval;
mod knowledge;
mod layout;
mod loads;
mod lower;
mod numbering;
mod peel;
mod ranges;
mod regions;
mod remark;
mod representation;
mod selects;
mod simplify;
mod split;
mod thread;
pub mod vm;
mod wide;
mod writes;

pub use branches::Branches;
pub use dead_code::DeadCode;
pub use dead_stores::remove_dead_stores;
pub use escape::Escape;
pub use flow::{ControlFlow, LoopId, LoopInfo};
pub use fold::Folder;
pub use hoist::Hoist;
pub use inline::Inline;
pub use layout::{Edge, Layout};
pub use lower::Lower;
pub use numbering::Reducer;
pub use peel::Peel;
pub use ranges::Ranges;
pub use remark::{Decision, Entrance, Refusal, Remark};
pub use representation::Representation;
pub use selects::form_selects;
pub use simplify::Simplify;
pub use split::Split;
pub use thread::Thread;
