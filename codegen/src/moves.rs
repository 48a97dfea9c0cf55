//! Puts moves that are meant to happen at once into an order that has the same effect.

use surmise_ir::Type;

/// A copy between locations of kind `L`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Move<L> {
    pub(crate) ty: Type,
    pub(crate) from: L,
    pub(crate) to: L,
}

#[derive(Clone, Copy, Debug, Default)]
struct Dependence {
    /// The move that overwrites this one's source.
    overwriter: Option<u32>,
    /// The moves that have yet to read this one's destination.
    readers: u32,
    done: bool,
}

/// Moves with distinct destinations that all read before any writes.
#[derive(Debug)]
pub(crate) struct ParallelMove<L> {
    moves: Vec<Move<L>>,
    dependences: Vec<Dependence>,
}

impl<L> Default for ParallelMove<L> {
    fn default() -> Self {
        Self { moves: Vec::new(), dependences: Vec::new() }
    }
}

impl<L: Copy + Ord> ParallelMove<L> {
    #[inline]
    pub(crate) fn add(&mut self, ty: Type, from: L, to: L) {
        if from != to {
            self.moves.push(Move { ty, from, to });
        }
    }

    /// Hands the moves to `emit` and forgets them, in O(n log n). Each cycle costs one more move,
    /// through the `spare` location for its type.
    #[inline]
    pub(crate) fn drain(&mut self, spare: impl Fn(Type) -> L, mut emit: impl FnMut(Move<L>)) {
        if self.moves.len() < 2 {
            return self.moves.drain(..).for_each(emit);
        }
        self.moves.sort_unstable_by_key(|step| step.to);
        self.dependences.clear();
        self.dependences.resize(self.moves.len(), Dependence::default());
        for (index, step) in self.moves.iter().enumerate() {
            if let Ok(overwriter) = self.moves.binary_search_by_key(&step.from, |other| other.to) {
                self.dependences[index].overwriter = Some(overwriter as u32);
                self.dependences[overwriter].readers += 1;
            }
        }
        for index in 0..self.moves.len() {
            self.emit_chain(index, &mut emit);
        }
        for index in 0..self.moves.len() {
            if let Dependence { overwriter: Some(next), done: false, .. } = self.dependences[index]
            {
                let Move { ty, from, .. } = self.moves[index];
                emit(Move { ty, from, to: spare(ty) });
                self.moves[index].from = spare(ty);
                self.dependences[index].overwriter = None;
                self.dependences[next as usize].readers -= 1;
                self.emit_chain(next as usize, &mut emit);
            }
        }
        self.moves.clear();
    }

    /// Emits a move if nothing waits to read its destination, then those that it held up.
    fn emit_chain(&mut self, mut index: usize, emit: &mut impl FnMut(Move<L>)) {
        while let Dependence { overwriter, readers: 0, done: false } = self.dependences[index] {
            emit(self.moves[index]);
            self.dependences[index].done = true;
            let Some(next) = overwriter else { break };
            index = next as usize;
            self.dependences[index].readers -= 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_mapping_of_five_locations_is_carried_out() {
        const SPARE: usize = 5;
        let mut parallel = ParallelMove::default();
        for mapping in 0..5_usize.pow(5) {
            let sources: Vec<_> = (0..5).map(|to| mapping / 5_usize.pow(to) % 5).collect();
            (0..5).for_each(|to| parallel.add(Type::I32, sources[to], to));
            let mut contents = [0, 1, 2, 3, 4, usize::MAX];
            parallel.drain(|_| SPARE, |step| contents[step.to] = contents[step.from]);
            assert_eq!(contents[..SPARE], sources);
        }
    }
}
