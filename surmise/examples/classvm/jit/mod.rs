//! The glue between the VM and Surmise.

mod cache;
mod description;
mod graph;
mod host;
mod snapshot;
mod tiering;

pub use cache::Layer;
pub use graph::Start;
pub use tiering::Jit;
