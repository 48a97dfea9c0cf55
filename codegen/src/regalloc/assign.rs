//! The forward walk: gives each operand, temporary and result of each node a location.

use smallvec::SmallVec;
use surmise_ir::{Block, Column, Lists, Node, Nodes, Op, Type};
use surmise_passes::LoopId;

use super::entry::Candidate;
use super::file::{Held, RegisterFile};
use super::liveness::{CALL_DISTANCE, Liveness};
use super::{Allocation, NextUse};
use crate::location::Location;
use crate::moves::{Move, ParallelMove};
use crate::select::{Constraint, Demand, Operand, Output, Selection, Shape};
use crate::{Class, Input, Machine, Reg, RegSet};

/// What the registers hold where blocks begin and end.
#[derive(Debug, Default)]
pub(super) struct Boundaries {
    /// Only for blocks with phis or several predecessors, and without the phis.
    pub(super) entries: Lists<Block, Held>,
    pub(super) exits: Lists<Block, Held>,
}

#[derive(Debug, Default)]
pub(super) struct AssignerMemory {
    pub(super) boundaries: Boundaries,
    pub(super) file: RegisterFile,
    /// The registers that each loop's header expects values in.
    pub(super) expected: Column<LoopId, RegSet>,
    /// The latest block whose exit was seen to have each value in a register.
    pub(super) seen_in: Column<Node, Block>,
    pub(super) candidates: Vec<Candidate>,
    moves: ParallelMove<Location>,
}

pub(super) struct Assigner<'a> {
    pub(super) machine: &'a Machine,
    pub(super) input: Input<'a>,
    pub(super) nodes: &'a Nodes,
    pub(super) liveness: &'a Liveness,
    pub(super) memory: &'a mut AssignerMemory,
    pub(super) allocation: &'a mut Allocation,
    pub(super) available: RegSet,
    /// The registers that survive every call.
    pub(super) preserved: RegSet,
    /// The registers that the current loop's back edge has to fill.
    pub(super) expected: RegSet,
    pub(super) frequency: f32,
    /// The position, from the end of the block.
    pub(super) now: f32,
    node: Node,
}

impl AssignerMemory {
    /// Gives the registers that were used.
    pub(super) fn run(
        &mut self,
        machine: &Machine,
        input: Input<'_>,
        liveness: &Liveness,
        selection: &mut Selection,
        allocation: &mut Allocation,
    ) -> RegSet {
        let Input { function, flow, .. } = input;
        self.file.reset(function.nodes.len());
        self.boundaries.entries.reset(function.graph.len());
        self.boundaries.exits.reset(function.graph.len());
        self.expected.reset(flow.loops.len(), RegSet::EMPTY);
        self.seen_in.reset(function.nodes.len(), Block::NONE);
        liveness.residents.iter().for_each(|&value| allocation.spill(value, f32::INFINITY));
        let mut assigner = Assigner {
            machine,
            input,
            nodes: &function.nodes,
            liveness,
            memory: self,
            allocation,
            available: machine.available(input.declarations),
            preserved: machine.fast.preserved & machine.c.preserved,
            expected: RegSet::EMPTY,
            frequency: 1.0,
            now: 0.0,
            node: Node::NONE,
        };
        let mut previous = Block::NONE;
        for &block in &flow.order {
            assigner.enter(block, previous);
            for &node in &selection.order[block] {
                assigner.assign(node, &selection.shapes[node], &mut selection.operands[node]);
            }
            let AssignerMemory { boundaries, file, .. } = assigner.memory;
            boundaries.exits.set(block, file.contents());
            previous = block;
        }
        self.file.used
    }
}

impl Assigner<'_> {
    #[inline]
    fn assign(&mut self, node: Node, shape: &Shape, operands: &mut [Operand]) {
        self.node = node;
        if shape.output == Output::TiedToEither && self.should_exchange(&operands[0], &operands[1])
        {
            let (first, second) = (operands[0], operands[1]);
            operands[0] = Operand { demand: first.demand, ..second };
            operands[1] = Operand { demand: second.demand, ..first };
        }
        if shape.is_constrained {
            self.satisfy_fixed(shape, operands);
        }
        let is_tied = matches!(shape.output, Output::Tied | Output::TiedToEither);
        let Locks { all, late } = self.load_operands(shape.clobbers, operands, is_tied);

        // The result may take the register of an operand that ends here.
        let (mut ending, mut outlasting) = (RegSet::EMPTY, late);
        for operand in operands.iter().filter(|operand| operand.value != Node::NONE) {
            if let Some(reg) = self.memory.file.find(operand.value) {
                self.memory.file.set_next(reg, operand.next);
                if operand.next.is_dead() {
                    ending |= reg;
                }
                if operand.demand == Demand::State {
                    outlasting |= reg;
                }
            }
        }
        let next = self.liveness.definitions[shape.result];
        let result = match shape.output {
            Output::None => None,
            Output::Fixed(reg) => Some(reg),
            Output::Tied | Output::TiedToEither => {
                Some(self.tie(shape.result, &mut operands[0], ending - outlasting, all))
            }
            Output::Reg => {
                self.memory.file.release(ending - outlasting);
                let first = operands.first().and_then(|operand| operand.location.reg());
                Some(self.take(shape.result, next, late | shape.clobbers, first))
            }
        };
        for operand in operands.iter_mut().filter(|operand| operand.demand == Demand::State) {
            operand.location = self.locate(operand.value);
        }
        if shape.is_call {
            self.now += CALL_DISTANCE;
            self.locate_roots();
        }
        self.now += 1.0;
        self.memory.file.release(ending);
        if let Some(reg) = result {
            self.define(shape.result, reg, next);
            if let Some(high) = shape.high.some() {
                self.define_high(high, reg, shape);
            }
        }
    }

    fn define_high(&mut self, high: Node, low: Reg, shape: &Shape) {
        let next = self.liveness.definitions[high];
        let reg = match shape.output {
            Output::Fixed(_) => low.next(),
            _ => self.take(high, next, shape.clobbers | low, None),
        };
        self.define(high, reg, next);
    }

    /// Gives `value` its first register.
    #[inline]
    pub(super) fn define(&mut self, value: Node, reg: Reg, next: NextUse) {
        let file = &mut self.memory.file;
        self.allocation.results[value] = Some(reg);
        file.occupy(reg, value, next, true);
        if next.is_dead() {
            file.release(reg);
        }
        // The first operand of a phi to get a register proposes it to the others.
        if let Some(follower) = self.liveness.hints[value].follower.some()
            && self.nodes.ops[follower] == Op::Phi
        {
            file.homes[follower].get_or_insert(reg);
        }
    }

    /// Whether the second operand is the better one to overwrite.
    #[inline]
    fn should_exchange(&self, first: &Operand, second: &Operand) -> bool {
        let spare = |operand: &Operand| {
            self.memory.file.find(operand.value).filter(|_| operand.next.is_dead())
        };
        match (spare(first), spare(second)) {
            (None, second) => second.is_some(),
            (Some(_), second) => second.is_some() && second == self.hint(self.node),
        }
    }

    /// Clears the registers that the node destroys, and moves fixed and stack operands into place.
    fn satisfy_fixed(&mut self, shape: &Shape, operands: &mut [Operand]) {
        let (mut ending, mut still_read) = (RegSet::EMPTY, RegSet::EMPTY);
        for operand in operands.iter_mut().filter(|operand| operand.value != Node::NONE) {
            let from = self.locate(operand.value);
            let to = match operand.demand {
                Demand::Operand(Constraint::Fixed(reg)) => Some(Location::Reg(reg)),
                Demand::Stack(word) => Some(Location::Stack(word)),
                _ => None,
            };
            if let Some(to) = to {
                self.memory.moves.add(self.nodes.types[operand.value], from, to);
                operand.location = to;
            }
            if let Some(reg) = self.memory.file.find(operand.value) {
                self.memory.file.set_next(reg, operand.next);
                match to {
                    None => still_read |= reg,
                    Some(_) if operand.next.is_dead() => ending |= reg,
                    Some(_) => {}
                }
            }
        }
        let file = &mut self.memory.file;
        file.release(ending - still_read);
        file.used |= shape.clobbers & self.available;

        let mut displaced: SmallVec<[Reg; 16]> =
            (file.occupied & shape.clobbers).into_iter().collect();
        displaced.sort_by(|&a, &b| file.next(a).at.total_cmp(&file.next(b).at));
        for from in displaced {
            let Some(to) = self.refuge(from, shape) else {
                self.evict(from);
                continue;
            };
            let file = &mut self.memory.file;
            let value = file.value(from);
            file.occupy(to, value, file.next(from), file.dirty.contains(from));
            file.release(from);
            self.memory.moves.add(self.nodes.types[value], Location::Reg(from), Location::Reg(to));
        }
        let (edits, node, spare) = (&mut self.allocation.edits, self.node, self.machine.spare);
        let spare = |ty| Location::Reg(spare[Class::of(ty) as usize]);
        self.memory.moves.drain(spare, |edit| edits.push(node, edit));
    }

    /// Brings the operands that need a register into one, and finds the temporaries.
    #[inline]
    fn load_operands(
        &mut self,
        clobbers: RegSet,
        operands: &mut [Operand],
        is_tied: bool,
    ) -> Locks {
        let mut locks = Locks { all: clobbers, late: RegSet::EMPTY };
        for operand in operands.iter() {
            if let Demand::Operand(Constraint::Reg | Constraint::Late | Constraint::Any) =
                operand.demand
                && let Some(reg) = self.memory.file.find(operand.value)
            {
                locks.all |= reg;
            }
        }
        for operand in &mut operands[usize::from(is_tied)..] {
            let Operand { value, demand, next, .. } = *operand;
            operand.location = match (demand, value.some().map(|value| self.locate(value))) {
                (Demand::Operand(Constraint::Fixed(_)) | Demand::Stack(_) | Demand::State, _) => {
                    continue;
                }
                (_, Some(location @ Location::Reg(_))) => location,
                (Demand::Operand(Constraint::Any), Some(slot @ Location::Slot(_)))
                    if !self.is_worth_loading(value, next, locks.all) =>
                {
                    slot
                }
                (Demand::Temp(class), _) => Location::Reg(self.take_temp(class, locks.all)),
                (_, from) => {
                    Location::Reg(self.reload(value, from.unwrap_or_default(), next, locks.all))
                }
            };
            if let Some(reg) = operand.location.reg() {
                locks.all |= reg;
                if matches!(demand, Demand::Operand(Constraint::Late) | Demand::Temp(_)) {
                    locks.late |= reg;
                }
            }
        }
        locks
    }

    fn is_worth_loading(&self, value: Node, next: NextUse, locked: RegSet) -> bool {
        next.at - self.now < CALL_DISTANCE && self.choose(value, next, locked, None).is_some()
    }

    fn reload(&mut self, value: Node, from: Location, next: NextUse, locked: RegSet) -> Reg {
        let reg = self.take(value, next, locked, self.memory.file.homes[value]);
        self.edit(value, from, Location::Reg(reg));
        self.memory.file.occupy(reg, value, next, false);
        reg
    }

    /// Finds the register that is both `operand` and the result.
    #[inline]
    fn tie(&mut self, result: Node, operand: &mut Operand, ending: RegSet, locked: RegSet) -> Reg {
        let from = self.locate(operand.value);
        let next = self.liveness.definitions[result];
        let reg = match from.reg().filter(|&reg| ending.contains(reg)) {
            Some(reg) => reg,
            None => self.take(result, next, locked, None),
        };
        if from != Location::Reg(reg) {
            self.edit(operand.value, from, Location::Reg(reg));
        }
        operand.location = Location::Reg(reg);
        reg
    }

    fn locate_roots(&mut self) {
        if !self.allocation.roots.is_empty() {
            let file = &mut self.memory.file;
            // The callee may move a heap constant, which is in no stack map, or define a late symbol.
            for reg in file.occupied {
                if matches!(self.nodes.ops[file.value(reg)], Op::Object | Op::Symbol | Op::Id) {
                    file.release(reg);
                }
            }
            for root in &mut self.allocation.roots[self.node] {
                root.reg = file.find(root.value);
                if self.nodes.types[root.value] == Type::Payload {
                    root.tag = file.locate(self.machine, self.nodes, self.input.tags[root.value]);
                }
                root.is_stored = root.reg.is_none_or(|reg| !file.dirty.contains(reg));
            }
        }
    }

    /// A register for `value`, which is freed if it has to be.
    #[inline]
    fn take(&mut self, value: Node, next: NextUse, avoid: RegSet, fallback: Option<Reg>) -> Reg {
        let class = Class::of(self.nodes.types[value]);
        self.choose(value, next, avoid, fallback).unwrap_or_else(|| self.make_room(class, avoid))
    }

    fn take_temp(&mut self, class: Class, avoid: RegSet) -> Reg {
        let free = self.tiers(class, NextUse::NEVER, avoid).1;
        let reg = free.first().unwrap_or_else(|| self.make_room(class, avoid));
        self.memory.file.used |= reg;
        reg
    }

    fn make_room(&mut self, class: Class, avoid: RegSet) -> Reg {
        let (reg, _) = self.victim(class, avoid).expect("no node needs every register at once");
        self.evict(reg);
        reg
    }

    fn evict(&mut self, reg: Reg) {
        let value = self.memory.file.value(reg);
        if self.memory.file.dirty.contains(reg) {
            self.allocation.spill(value, self.frequency);
            self.edit(value, Location::Reg(reg), Location::Slot(value));
        }
        self.memory.file.release(reg);
    }

    #[inline]
    fn edit(&mut self, value: Node, from: Location, to: Location) {
        self.allocation.edits.push(self.node, Move { ty: self.nodes.types[value], from, to });
    }

    #[inline]
    fn locate(&self, value: Node) -> Location {
        self.memory.file.locate(self.machine, self.nodes, value)
    }
}

/// The registers that a node's operands and temporaries are in.
struct Locks {
    all: RegSet,
    /// Those that the result must keep out of.
    late: RegSet,
}
