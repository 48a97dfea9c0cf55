//! Surmise's analyses and optimizations. They know no language and no target.
//!
//! Each pass is a type that holds nothing but scratch memory, to be reused from function to
//! function. Its `run` borrows the stores that it reads and writes.

mod branches;
mod checks;
mod escape;
mod fold_managed;
mod forwarding;
mod inline;
mod knowledge;
mod lower;
mod peel;
mod remark;
mod representation;
pub mod vm;
mod dead_code;
mod dead_stores;
mod division;
mod edges;
mod facts;
mod flow;
mod fold;
mod hoist;
mod induction;
mod interval;
mod layout;
mod loads;
mod numbering;
mod ranges;
mod selects;
mod simplify;
mod split;
mod wide;
mod writes;

pub use branches::Branches;
pub use dead_code::DeadCode;
pub use dead_stores::remove_dead_stores;
pub use flow::{ControlFlow, LoopId, LoopInfo};
pub use hoist::Hoist;
pub use layout::{Edge, Layout};
pub use numbering::Reducer;
pub use ranges::Ranges;
pub use selects::form_selects;
pub use simplify::Simplify;
pub use split::Split;
pub use escape::Escape;
pub use fold::Folder;
pub use inline::Inline;
pub use lower::Lower;
pub use peel::Peel;
pub use remark::{Decision, Entrance, Refusal, Remark};
pub use representation::Representation;
