//! The moves on each edge: phis take their operands, and values go where the target expects them.
//!
//! They are collected before slots are assigned, since they decide which values need one, and put
//! in order afterwards, since values that share a slot need no move.

use surmise_ir::{Block, Column, Entity, Lists, Node, Nodes};

use super::Allocation;
use super::allocation::Inflow;
use super::assign::Boundaries;
use super::entry::is_merge;
use super::file::RegisterFile;
use super::liveness::Liveness;
use crate::location::Location;
use crate::moves::ParallelMove;
use crate::{Class, Input, Machine, Place};

#[derive(Clone, Copy, Debug)]
struct Transfer {
    value: Node,
    from: Location,
    to: Location,
    /// The value's own slot holds it already.
    is_stored: bool,
}

#[derive(Debug, Default)]
pub(super) struct EdgeResolver {
    transfers: Lists<Inflow, Transfer>,
    file: RegisterFile,
    /// The latest block that expects each value in its slot.
    stored_for: Column<Node, Block>,
    moves: ParallelMove<Place>,
}

impl EdgeResolver {
    pub(super) fn collect(
        &mut self,
        machine: &Machine,
        Input { function, flow, layout, .. }: Input<'_>,
        liveness: &Liveness,
        boundaries: &Boundaries,
        allocation: &mut Allocation,
    ) {
        let (nodes, Self { transfers, file, stored_for, .. }) = (&function.nodes, self);
        transfers.reset(0);
        file.reset(nodes.len());
        stored_for.reset(nodes.len(), Block::NONE);
        for &block in flow.order.iter().filter(|&&block| is_merge(function, block)) {
            let entry = &boundaries.entries[block];
            liveness.live_in[block].iter().for_each(|live| stored_for[live.value] = block);
            entry
                .iter()
                .filter(|held| held.is_dirty)
                .for_each(|held| stored_for[held.value] = Block::NONE);
            allocation.first_inflow[block] = Inflow::new(transfers.len());
            for (index, &from) in function.graph.predecessors[block].iter().enumerate() {
                let inflow = transfers.add([]);
                file.restore(&boundaries.exits[from]);
                let mut transfer = |value, to| {
                    let from = file.locate(machine, nodes, value);
                    let is_stored = from.reg().is_none_or(|reg| !file.dirty.contains(reg));
                    if from != to {
                        transfers.push(inflow, Transfer { value, from, to, is_stored });
                    }
                };
                entry.iter().for_each(|held| transfer(held.value, Location::Reg(held.reg)));
                for held in &boundaries.exits[from] {
                    if held.is_dirty && stored_for[held.value] == block {
                        allocation.spill(held.value, layout.inflows[block][index]);
                        transfer(held.value, Location::Slot(held.value));
                    }
                }
                for &phi in &function.phis[block] {
                    match allocation.results[phi] {
                        Some(reg) => transfer(nodes.args[phi][index], Location::Reg(reg)),
                        None if allocation.spills[phi].needs_slot => {
                            transfer(nodes.args[phi][index], Location::Slot(phi));
                        }
                        None => {}
                    }
                }
            }
        }
    }

    pub(super) fn resolve(
        &mut self,
        machine: &Machine,
        nodes: &Nodes,
        allocation: &mut Allocation,
    ) {
        for inflow in self.transfers.keys() {
            for &Transfer { value, from, to, is_stored } in &self.transfers[inflow] {
                let (spill, to) = (allocation.spills[value], allocation.place(to));
                let is_there = spill.needs_slot
                    && (is_stored || spill.at_definition)
                    && to == Place::Stack(spill.offset);
                if !is_there {
                    self.moves.add(nodes.types[value], allocation.place(from), to);
                }
            }
            let inflow = allocation.edge_moves.add([]);
            let spare = |ty| Place::Reg(machine.spare[Class::of(ty) as usize]);
            self.moves.drain(spare, |step| allocation.edge_moves.push(inflow, step));
        }
    }
}
