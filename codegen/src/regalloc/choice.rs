//! Which register to take, and which to give up. Nothing here affects correctness.

use surmise_ir::Node;

use super::NextUse;
use super::assign::Assigner;
use super::liveness::CALL_DISTANCE;
use crate::select::Shape;
use crate::{Class, Reg, RegSet};

/// A value that is at least this likely to be live across a call wants a preserved register.
pub(super) const CROSSES: f32 = 0.5;
/// Saving one more preserved register pays if it spares this many spills in a run of the function.
const WORTH_SAVING: f32 = 0.3;
/// How many phis and tied results a hint is followed through.
const HINT_DEPTH: usize = 4;

impl Assigner<'_> {
    /// The best free register for `value`: a hinted one, else `fallback`, else one of the right kind.
    #[inline]
    pub(super) fn choose(
        &self,
        value: Node,
        next: NextUse,
        avoid: RegSet,
        fallback: Option<Reg>,
    ) -> Option<Reg> {
        let (acceptable, best) = self.tiers(Class::of(self.nodes.types[value]), next, avoid);
        let is_acceptable = |reg: &Reg| acceptable.contains(*reg);
        (self.hint(value).filter(is_acceptable))
            .or(fallback.filter(is_acceptable))
            .or_else(|| (best - self.expected).or(best).first())
    }

    /// The free registers that a value with this future may take on a hint, and the best of them.
    #[inline]
    pub(super) fn tiers(&self, class: Class, next: NextUse, avoid: RegSet) -> (RegSet, RegSet) {
        let file = &self.memory.file;
        let free = (self.available & class.registers()) - file.occupied - avoid;
        let (volatile, preserved) = (free - self.preserved, free & self.preserved);
        let saved = preserved & file.used;
        if next.crossing >= CROSSES {
            let safe =
                if next.crossing * self.frequency >= WORTH_SAVING { preserved } else { saved };
            if !safe.is_empty() {
                return (safe, saved.or(safe));
            }
        }
        ((volatile | saved).or(free), volatile.or(saved).or(free))
    }

    /// The register of what `value` flows into, or the one that a use of that demands.
    #[inline]
    pub(super) fn hint(&self, mut value: Node) -> Option<Reg> {
        for _ in 0..HINT_DEPTH {
            let hint = self.liveness.hints[value];
            let Some(follower) = hint.follower.some() else { return hint.fixed };
            if let Some(reg) = self.memory.file.homes[follower].or(hint.fixed) {
                return Some(reg);
            }
            value = follower;
        }
        None
    }

    /// The register whose value would be missed least, and how little.
    pub(super) fn victim(&self, class: Class, avoid: RegSet) -> Option<(Reg, f32)> {
        let file = &self.memory.file;
        let rated = ((file.occupied & class.registers()) - avoid).into_iter().map(|reg| {
            let distance = file.next(reg).at - self.now + 1.0;
            (reg, if file.dirty.contains(reg) { distance } else { 2.0 * distance })
        });
        rated.max_by(|a, b| a.1.total_cmp(&b.1))
    }

    /// A free register in which the value in `from` would survive the node, if that is worth a move.
    pub(super) fn refuge(&self, from: Reg, shape: &Shape) -> Option<Reg> {
        let file = &self.memory.file;
        let (value, mut next) = (file.value(from), file.next(from));
        if shape.is_call {
            // For a value that is stored already, one reload is as cheap as one move.
            let is_reused = next.crossing >= CROSSES && next.at - self.now < 2.0 * CALL_DISTANCE;
            if self.nodes.ops[value].floats() || !(file.dirty.contains(from) || is_reused) {
                return None;
            }
            next.crossing = 1.0;
        }
        let mut avoid = shape.clobbers;
        if shape.is_call && self.frequency < WORTH_SAVING {
            avoid |= self.preserved - file.used;
        }
        self.choose(value, next, avoid, None)
    }
}
