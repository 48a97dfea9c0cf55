//! Register allocation on SSA form, in one forward walk without backtracking.
//!
//! 1. [`liveness`] finds, for each use, how far the next one is likely to be and whether a call
//!    comes before the last.
//! 2. [`assign`] walks the blocks with a model of the register file, taking and evicting registers
//!    as [`choice`] advises. A value may be in different registers, or in none, at different
//!    points. [`entry`] decides what each block finds in the registers.
//! 3. [`edges`] finds the moves that make each block's exit agree with its successors' entries.
//! 4. [`slots`] gives a slot to each value that ever left the registers. Such a value is stored
//!    either wherever it is evicted or once where it is defined, whichever runs less often.

mod allocation;
mod assign;
mod checker;
mod choice;
mod edges;
mod entry;
mod file;
mod live_set;
mod liveness;
mod slots;
#[cfg(test)]
mod tests;

pub(crate) use allocation::Allocation;
pub(crate) use checker::check;
pub(crate) use live_set::NextUse;

use surmise_ir::{Block, Node};

use crate::select::Selection;
use crate::{Error, Frame, Input, Machine, RegSet};

/// The allocator, with the memory that it keeps between functions.
#[derive(Debug, Default)]
pub(crate) struct Allocator {
    pub(crate) allocation: Allocation,
    liveness: liveness::Liveness,
    assigner: assign::AssignerMemory,
    edges: edges::EdgeResolver,
    slots: slots::SlotAllocator,
}

impl Allocator {
    pub(crate) fn run(
        &mut self,
        machine: &Machine,
        input: Input<'_>,
        selection: &mut Selection,
    ) -> Result<(), Error> {
        let Self { allocation, liveness, assigner, edges, slots } = self;
        allocation.reset(input.function, selection.has_traced_values);
        liveness.run(input, selection, &mut allocation.roots)?;
        let used = assigner.run(machine, input, liveness, selection, allocation);
        edges.collect(machine, input, liveness, &assigner.boundaries, allocation);
        let slots_end = slots.run(machine, input, liveness, selection, allocation);

        let convention = input.declarations.signature(input.function.signature).convention;
        let link = RegSet::of(machine.link.as_slice());
        let saved = (used | selection.frame.changed) & (machine.abi(convention).preserved | link);
        allocation.frame = Frame::new(machine, &selection.frame, slots_end, saved)?;
        edges.resolve(machine, &input.function.nodes, allocation);
        Ok(())
    }

    /// The values that are live into `block`, but for those that stay in their slots throughout.
    pub(crate) fn live_in(&self, block: Block) -> impl Iterator<Item = Node> {
        self.liveness.live_in[block].iter().map(|live| live.value)
    }
}
