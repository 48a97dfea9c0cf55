//! What the allocator decided, as the emitter and the checker read it.

use surmise_ir::{Block, Column, Entity, Function, Lists, Node, Nodes};
use surmise_passes::Edge;

use crate::location::Location;
use crate::moves::Move;
use crate::{Frame, Place, Reg};

surmise_ir::entity! {
    /// An edge into a block that has phis or several predecessors.
    pub(crate) struct Inflow = "edge";
}

/// How a value uses its spill slot.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Spill {
    pub(super) needs_slot: bool,
    /// It is stored once, after its definition, and not where it is evicted.
    pub(super) at_definition: bool,
    /// How often the stores at its evictions would run.
    pub(super) eviction_cost: f32,
    pub(super) offset: u32,
}

/// A traced value that is live across a call.
#[derive(Clone, Copy, Debug)]
pub(super) struct Root {
    pub(super) value: Node,
    pub(super) reg: Option<Reg>,
    /// Its slot holds it too, even if it is not stored at its definition.
    pub(super) is_stored: bool,
    /// For a `payload`, where its upper half is.
    pub(super) tag: Location,
}

/// The columns that allocation adds, beside the operands' locations.
#[derive(Debug, Default)]
pub(crate) struct Allocation {
    pub(crate) frame: Frame,
    /// Where each value is defined. A phi that has no register is defined in its slot.
    pub(super) results: Column<Node, Option<Reg>>,
    /// What happens before each node, in order. A move to a slot is the store of an eviction.
    pub(super) edits: Lists<Node, Move<Location>>,
    pub(super) spills: Column<Node, Spill>,
    /// The values that need a slot.
    pub(super) spilled: Vec<Node>,
    pub(super) roots: Lists<Node, Root>,
    pub(super) first_inflow: Column<Block, Inflow>,
    pub(super) edge_moves: Lists<Inflow, Move<Place>>,
}

impl Allocation {
    pub(super) fn reset(&mut self, function: &Function, has_traced_values: bool) {
        let len = function.nodes.len();
        self.results.reset(len, None);
        self.edits.reset(len);
        self.spills.reset(len, Spill::default());
        self.spilled.clear();
        self.roots.reset(if has_traced_values { len } else { 0 });
        self.first_inflow.reset(function.graph.len(), Inflow::NONE);
        self.edge_moves.reset(0);
    }

    /// Notes that `value` needs a slot, and a store that runs `frequency` times.
    #[inline]
    pub(super) fn spill(&mut self, value: Node, frequency: f32) {
        let spill = &mut self.spills[value];
        spill.eviction_cost += frequency;
        if !std::mem::replace(&mut spill.needs_slot, true) {
            self.spilled.push(value);
        }
    }

    #[inline]
    pub(crate) fn place(&self, location: Location) -> Place {
        match location {
            Location::Reg(reg) => Place::Reg(reg),
            Location::Slot(value) => Place::Stack(self.spills[value].offset),
            Location::Stack(word) => Place::Stack(self.frame.offset_of(word)),
            Location::Constant(node) => Place::Constant(node),
            Location::Nowhere => unreachable!("every operand is given a location"),
        }
    }

    /// Where `value` is defined.
    #[inline]
    pub(crate) fn result(&self, value: Node) -> Place {
        self.place(self.results[value].map_or(Location::Slot(value), Location::Reg))
    }

    #[inline]
    pub(crate) fn moves_before(&self, node: Node) -> impl Iterator<Item = Move<Place>> {
        let is_needed = |edit: &&Move<Location>| match edit.to {
            Location::Slot(value) => !self.spills[value].at_definition,
            _ => true,
        };
        let placed =
            |&Move { ty, from, to }| Move { ty, from: self.place(from), to: self.place(to) };
        self.edits[node].iter().filter(is_needed).map(placed)
    }

    /// The store that follows the definition of `value`, which may be a phi.
    #[inline]
    pub(crate) fn store_after(&self, nodes: &Nodes, value: Node) -> Option<Move<Place>> {
        let Spill { at_definition: true, offset, .. } = self.spills[value] else { return None };
        let from = Place::Reg(self.results[value]?);
        Some(Move { ty: nodes.types[value], from, to: Place::Stack(offset) })
    }

    #[inline]
    pub(crate) fn moves_on(&self, edge: Edge) -> &[Move<Place>] {
        let Some(first) = self.first_inflow[edge.to].some() else { return &[] };
        &self.edge_moves[Inflow::new(first.index() + edge.index as usize)]
    }

    /// Every copy of a traced value that may be read after `call`. A moving collector has to
    /// update them all. Each comes with the place of its upper half, if it has one.
    pub(crate) fn roots(&self, call: Node) -> impl Iterator<Item = (Node, Place, Option<Place>)> {
        let roots = if self.roots.is_empty() { &[] } else { &self.roots[call] };
        roots.iter().flat_map(|&Root { value, reg, is_stored, tag }| {
            let spill = self.spills[value];
            let slot = (is_stored || spill.at_definition).then_some(Place::Stack(spill.offset));
            let tag = (tag != Location::Nowhere).then(|| self.place(tag));
            reg.map(Place::Reg).into_iter().chain(slot).map(move |place| (value, place, tag))
        })
    }
}
