//! What the registers hold when a block begins.
//!
//! A block starts from the exit of its busiest predecessor, so that edge needs the fewest moves.
//! A loop's header chooses afresh, by what the loop uses.

use surmise_ir::{Block, Function, Node};
use surmise_passes::LoopId;

use super::NextUse;
use super::assign::Assigner;
use super::choice::CROSSES;
use super::live_set::Live;
use super::liveness::{CALL_DISTANCE, EXIT_DISTANCE};
use crate::{Class, Input, Reg, RegSet};

/// A value whose next use is this far has an even chance to be evicted first.
const EVEN_CHANCE: f32 = 16.0;
/// The registers that a crowded loop keeps free for its short-lived values.
const WORKING_REGISTERS: usize = 5;

/// A value that may get a register at the start of a block.
#[derive(Clone, Copy, Debug)]
pub(super) struct Candidate {
    value: Node,
    /// From the start of the block.
    next: NextUse,
    /// Where the busiest predecessor has it.
    reg: Option<Reg>,
    is_phi: bool,
    is_dirty: bool,
    /// The share of arrivals that have it in a register.
    presence: f32,
}

impl<'a> Assigner<'a> {
    pub(super) fn enter(&mut self, block: Block, previous: Block) {
        let Input { function, flow, layout, .. } = self.input;
        self.frequency = layout.frequencies[block];
        self.now = -self.liveness.lengths[block];
        self.expected = flow.loop_of(block).map_or(RegSet::EMPTY, |id| self.memory.expected[id]);
        let busiest = self.arrivals(block).max_by(|a, b| a.2.total_cmp(&b.2));
        let Some((index, from, _)) = busiest else { return };
        let file = &mut self.memory.file;
        if from != previous {
            file.restore(&self.memory.boundaries.exits[from]);
        }
        let mut live = RegSet::EMPTY;
        for &Live { value, next, .. } in &self.liveness.live_in[block] {
            if let Some(reg) = file.find(value) {
                file.set_next(reg, next.shifted(self.now));
                live |= reg;
            }
        }
        if !is_merge(function, block) {
            return file.release(file.occupied - live);
        }

        let mut candidates = std::mem::take(&mut self.memory.candidates);
        candidates.clear();
        candidates.extend(function.phis[block].iter().map(|&value| {
            let reg = self.memory.file.find(self.nodes.args[value][index]);
            let next = self.liveness.definitions[value];
            Candidate { value, next, reg, is_phi: true, is_dirty: true, presence: 0.0 }
        }));
        self.memory.file.release(self.memory.file.occupied - live);
        let presence = self.survey(block, &mut candidates);
        match flow.headed_by(block) {
            Some(id) => self.enter_loop(id, block, &mut candidates),
            None => self.enter_merge(&presence, &mut candidates),
        }
        self.memory.candidates = candidates;

        for &phi in &function.phis[block] {
            if self.allocation.results[phi].is_none() && !self.liveness.definitions[phi].is_dead() {
                self.allocation.spill(phi, 0.0);
            }
        }
        let contents =
            self.memory.file.contents().filter(|held| self.nodes.blocks[held.value] != block);
        self.memory.boundaries.entries.set(block, contents);
    }

    /// The predecessors that are allocated already, each with its index and frequency.
    fn arrivals(&self, block: Block) -> impl Iterator<Item = (usize, Block, f32)> + use<'a> {
        let Input { function, flow, layout, .. } = self.input;
        let edges =
            function.graph.predecessors[block].iter().zip(&layout.inflows[block]).enumerate();
        edges
            .map(|(index, (&from, &frequency))| (index, from, frequency))
            .filter(move |&(_, from, _)| !flow.retreats(from, block))
    }

    /// Finds how often each phi, and the value in each register, arrives in a register.
    /// A value is dirty if it arrives dirty on any edge.
    fn survey(&mut self, block: Block, phis: &mut [Candidate]) -> [f32; Reg::COUNT] {
        let total: f32 = self.arrivals(block).map(|(_, _, frequency)| frequency).sum();
        let mut presence = [0.0; Reg::COUNT];
        for (index, from, frequency) in self.arrivals(block) {
            let (file, share) = (&mut self.memory.file, frequency / total);
            for held in &self.memory.boundaries.exits[from] {
                self.memory.seen_in[held.value] = from;
                if let Some(reg) = file.find(held.value) {
                    presence[reg.index()] += share;
                    if held.is_dirty {
                        file.dirty |= reg;
                    }
                }
            }
            for phi in phis.iter_mut() {
                let operand = self.nodes.args[phi.value][index];
                if self.memory.seen_in[operand] == from || self.nodes.ops[operand].floats() {
                    phi.presence += share;
                }
            }
        }
        presence
    }

    fn enter_merge(&mut self, presence: &[f32; Reg::COUNT], phis: &mut Vec<Candidate>) {
        // A register costs a load on each edge that lacks the value, and saves one if the value is
        // used before it is evicted.
        let pays = |presence: f32, distance: f32| {
            1.0 - presence < EVEN_CHANCE / (EVEN_CHANCE + distance) + 1e-3
        };
        let file = &mut self.memory.file;
        for reg in file.occupied {
            let distance = file.next(reg).at - self.now;
            let distance =
                if self.preserved.contains(reg) { distance.min(EVEN_CHANCE) } else { distance };
            if !pays(presence[reg.index()], distance) {
                file.release(reg);
            }
        }
        phis.retain(|phi| !phi.next.is_dead() && pays(phi.presence, phi.next.at));
        phis.sort_by(|a, b| a.next.at.total_cmp(&b.next.at));
        let mut evictable = self.memory.file.occupied;
        phis.retain(|phi| !self.stay(phi, RegSet::EMPTY));
        for phi in phis.iter() {
            let class = Class::of(self.nodes.types[phi.value]);
            let home = self.memory.file.homes[phi.value];
            let reg = self.choose(phi.value, phi.next, RegSet::EMPTY, home).or_else(|| {
                let farther = |&(_, distance): &(Reg, f32)| distance > 2.0 * phi.next.at + 2.0;
                let (reg, _) = self.victim(class, self.available - evictable).filter(farther)?;
                // The edges store whatever they bring that has no register here.
                evictable -= reg;
                self.memory.file.release(reg);
                Some(reg)
            });
            reg.into_iter().for_each(|reg| self.settle(phi, reg));
        }
    }

    fn enter_loop(&mut self, id: LoopId, header: Block, candidates: &mut Vec<Candidate>) {
        let file = &mut self.memory.file;
        candidates.retain(|phi| !phi.next.is_dead());
        candidates.extend(self.liveness.live_in[header].iter().map(
            |&Live { value, next, .. }| {
                let reg = file.find(value);
                let is_dirty = reg.is_some_and(|reg| file.dirty.contains(reg));
                Candidate { value, next, reg, is_phi: false, is_dirty, presence: 1.0 }
            },
        ));
        file.release(file.occupied);
        self.expected = RegSet::EMPTY;
        let is_constant = |candidate: &Candidate| self.nodes.ops[candidate.value].floats();
        let rank = |candidate: &Candidate| {
            candidate.next.at + if is_constant(candidate) { EXIT_DISTANCE / 2.0 } else { 0.0 }
        };
        candidates.sort_by(|a, b| rank(a).total_cmp(&rank(b)));
        self.admit_to_loop(id, candidates);

        // Those that must outlast calls go first, so that the others do not take their registers.
        for crossing in [true, false] {
            let volatile = if crossing { self.available - self.preserved } else { RegSet::EMPTY };
            let is_next = |candidate: &Candidate| (candidate.next.crossing >= CROSSES) == crossing;
            candidates.retain(|candidate| !(is_next(candidate) && self.stay(candidate, volatile)));
            candidates.retain(|candidate| {
                let Candidate { value, next, .. } = *candidate;
                let reg =
                    is_next(candidate).then(|| self.choose(value, next, volatile, None)).flatten();
                reg.map(|reg| self.settle(candidate, reg)).is_none()
            });
        }
        self.expected = self.memory.file.occupied;
        self.memory.expected[id] = self.expected;
    }

    /// Keeps the candidates, nearest first, that the loop has room for. Those left with a
    /// `crossing` of one are to have preserved registers.
    fn admit_to_loop(&self, id: LoopId, candidates: &mut Vec<Candidate>) {
        let summary = self.liveness.loops[id];
        let class_of = |candidate: &Candidate| Class::of(self.nodes.types[candidate.value]);
        let mut rooms = Class::ALL.map(|class| {
            let registers = self.available & class.registers();
            let carried =
                candidates.iter().filter(|&candidate| class_of(candidate) == class).count();
            let short_lived = (summary.pressure[class as usize] as usize).saturating_sub(carried);
            Room {
                preserved: (registers & self.preserved).len(),
                for_used: registers.len().saturating_sub(short_lived.min(WORKING_REGISTERS)),
                for_idle: registers.len().saturating_sub(short_lived),
                taken: 0,
            }
        });
        candidates.retain_mut(|candidate| {
            let room = &mut rooms[class_of(candidate) as usize];
            let is_constant = self.nodes.ops[candidate.value].floats();
            let is_used = candidate.next.at < EXIT_DISTANCE;
            let crosses = candidate.next.crossing >= CROSSES && !is_constant;
            let is_preserved = candidate.reg.is_some_and(|reg| self.preserved.contains(reg));
            let preserves = crosses && room.preserved > 0 && (is_used || is_preserved);
            let limit = if is_used && !is_constant { room.for_used } else { room.for_idle };
            let is_wanted = if summary.calls && !preserves {
                candidate.next.at < CALL_DISTANCE
            } else {
                is_used || candidate.reg.is_some()
            };
            let is_admitted = is_wanted && room.taken < limit;
            room.taken += usize::from(is_admitted);
            room.preserved -= usize::from(is_admitted && preserves);
            candidate.next.crossing = if preserves { 1.0 } else { 0.0 };
            is_admitted
        });
    }

    /// Leaves a candidate in the register that it arrives in, if that suits it.
    fn stay(&mut self, candidate: &Candidate, avoid: RegSet) -> bool {
        let suits = |reg: &Reg| self.tiers(reg.class(), candidate.next, avoid).0.contains(*reg);
        candidate.reg.filter(suits).map(|reg| self.settle(candidate, reg)).is_some()
    }

    fn settle(&mut self, candidate: &Candidate, reg: Reg) {
        let next = candidate.next.shifted(self.now);
        if candidate.is_phi {
            self.define(candidate.value, reg, next);
        } else {
            self.memory.file.occupy(reg, candidate.value, next, candidate.is_dirty);
        }
    }
}

/// How many more values of one class a loop's header can hold.
struct Room {
    preserved: usize,
    for_used: usize,
    /// A value that the loop does not use stays only if it displaces nothing.
    for_idle: usize,
    taken: usize,
}

/// Whether the edges into `block` may need moves.
#[inline]
pub(super) fn is_merge(function: &Function, block: Block) -> bool {
    function.graph.predecessors[block].len() > 1 || !function.phis[block].is_empty()
}
