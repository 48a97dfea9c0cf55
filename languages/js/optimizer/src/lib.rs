//! The optimizing tier of the JavaScript VM: builds Surmise IR from bytecode and profiles.
//!
//! It reads only an [`Input`], which holds no address, so it runs on any thread and for any target.
//! All inlining, optimization and code generation is the library's.

#![forbid(unsafe_code)]

mod analysis;
mod cells;
mod emit;
mod graph;
mod heaps;
mod operations;
mod snapshot;
mod symbols;
mod world;

use std::sync::Arc;

use surmise::ir::{Declarations, SignatureId};
use surmise::tiers;
use surmise::vm::Description;
use surmise_js_runtime::tier::{Input, Optimizer, REGISTER_ARGUMENTS};

use snapshot::Snapshot;
use world::World;

struct Shared(Arc<World>);

/// An optimizer for one machine. With `counts_guards`, its guards fail when the machine says so.
pub fn new(counts_guards: bool) -> Box<dyn Optimizer> {
    Box::new(Shared(
        World::new(counts_guards).expect("the declarations are fixed and valid").into(),
    ))
}

impl Optimizer for Shared {
    fn declarations(&self) -> Arc<Declarations> {
        Arc::clone(&self.0.declarations)
    }

    fn description(&self) -> &Description {
        &self.0.description
    }

    fn signatures(&self) -> [SignatureId; 2] {
        [self.0.calls[REGISTER_ARGUMENTS], self.0.take_over]
    }

    fn snapshot(&self, input: Input) -> Box<dyn tiers::Snapshot> {
        Box::new(Snapshot::new(Arc::clone(&self.0), input))
    }
}
