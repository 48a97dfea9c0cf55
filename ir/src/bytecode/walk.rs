//! The order in which a front end builds its instructions, from the start or from a loop's header.

use super::{BytecodeFlow, BytecodeLoop, Index};
use crate::{Builder, Entity, Loop};

/// Hands out the reachable instructions, and binds the labels and loops between them.
///
/// A front end jumps to [`Builder::label_at`]. If control enters a loop only past its header, as
/// on-stack replacement does in a nest, the rest of that loop is built once before the loop itself.
/// The graph then stays reducible, so that its loops are optimized.
#[derive(Debug)]
pub struct Walk<'a> {
    flow: &'a BytecodeFlow,
    next: usize,
    /// The loops that were entered in the middle and are yet to be built whole, outermost first.
    around: Vec<&'a BytecodeLoop>,
    assigned: Vec<u32>,
}

impl BytecodeFlow {
    /// Starts at the instruction at `offset`, with the environment that the builder has then.
    pub fn walk(&self, offset: u32) -> Walk<'_> {
        let next = self.index_of(offset);
        let is_around = |it: &&BytecodeLoop| it.span.start < next && next < it.span.end;
        let around = self.loops.iter().filter(is_around).collect();
        Walk { flow: self, next, around, assigned: Vec::new() }
    }
}

impl Walk<'_> {
    /// The offset of the next instruction to build. It is also the builder's position.
    pub fn next(&mut self, builder: &mut Builder<'_>) -> Option<u32> {
        loop {
            while let Some(finished) = self.around.pop_if(|it| it.span.end == self.next) {
                self.go_back(builder, finished);
            }
            let offset = self.flow.instructions.get(self.next)?.offset;
            self.arrive(builder, offset);
            self.next += 1;
            if builder.is_reachable() {
                builder.set_position(offset);
                return Some(offset);
            }
        }
    }

    fn arrive(&mut self, builder: &mut Builder<'_>, offset: u32) {
        let BytecodeFlow { loops, writes, .. } = self.flow;
        let awaited = builder.awaited_label_at(offset);
        let Ok(id) = loops.binary_search_by_key(&self.next, |it| it.span.start) else {
            return awaited.into_iter().for_each(|label| builder.bind(label));
        };
        if awaited.is_none() && !builder.is_reachable() {
            return self.around.push(&loops[id]);
        }
        let label = builder.label_at(offset);
        if loops[id].is_irreducible {
            return builder.bind_loop(label, Loop::Irreducible);
        }
        self.assigned.clear();
        self.assigned.extend(loops[id].span.clone().flat_map(|index| &writes[Index::new(index)]));
        builder.bind_loop(label, Loop::Assigning(&self.assigned));
    }

    /// Goes to the header of a loop whose rest was just built, if that has jumped to it.
    fn go_back(&mut self, builder: &mut Builder<'_>, finished: &BytecodeLoop) {
        let instructions = &self.flow.instructions;
        if builder.awaited_label_at(instructions[finished.span.start].offset).is_none() {
            return;
        }
        if let Some(after) = instructions.get(self.next) {
            let after = builder.label_at(after.offset);
            builder.jump(after);
        }
        for instruction in &instructions[finished.span.clone()] {
            if builder.awaited_label_at(instruction.offset).is_none() {
                builder.forget_label_at(instruction.offset);
            }
        }
        self.next = finished.span.start;
    }
}
