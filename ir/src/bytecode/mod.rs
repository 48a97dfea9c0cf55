//! What a front end needs to know about its bytecode before it builds: which locals are live, and
//! where the loops are.

mod walk;

use std::ops::Range;

use fixedbitset::FixedBitSet;
use smallvec::SmallVec;

pub use walk::Walk;

use crate::{Builder, CallInfo, Entity, Lists, Liveness, Resume, Value};

/// What one instruction does to locals and to control. The front end fills it in.
#[derive(Debug, Default)]
pub struct Step {
    /// The offset of the instruction after it.
    pub next: u32,
    /// Control never goes on to that one.
    pub ends: bool,
    /// The locals that it reads.
    pub reads: Vec<u32>,
    /// The locals that it always writes, after reading.
    pub writes: Vec<u32>,
    /// The offsets that it may jump to.
    pub targets: Vec<u32>,
    /// Where it goes if it throws, which is before it writes.
    pub handler: Option<u32>,
}

crate::entity! {
    /// An instruction, by its place among the others.
    struct Index = "instruction";
}

#[derive(Clone, Copy, Debug)]
struct Instruction {
    offset: u32,
    ends: bool,
    handler: Option<u32>,
}

/// The instructions from the target of a backward jump to the last such jump.
#[derive(Clone, Debug)]
struct BytecodeLoop {
    span: Range<usize>,
    /// A jump from outside enters it, or a loop within it, past the header.
    is_irreducible: bool,
}

/// The liveness of locals and the loops of one function's bytecode.
///
/// It takes a bit for each local at each instruction.
///
/// ```
/// # use surmise_ir::BytecodeFlow;
/// enum Code { Copy { from: u32, to: u32 }, JumpIf(u32, u32), Return(u32) }
/// let code = [Code::Copy { from: 0, to: 1 }, Code::JumpIf(1, 0), Code::Return(1)];
///
/// let flow = BytecodeFlow::new(3, 2, |offset, step| {
///     step.next = offset + 1;
///     match code[offset as usize] {
///         Code::Copy { from, to } => (step.reads, step.writes) = (vec![from], vec![to]),
///         Code::JumpIf(local, to) => (step.reads, step.targets) = (vec![local], vec![to]),
///         Code::Return(local) => (step.reads, step.ends) = (vec![local], true),
///     }
/// });
/// assert!(flow.is_live(1, 0), "the next iteration reads it");
/// assert!(!flow.is_live(2, 0) && !flow.is_live(0, 1));
/// ```
#[derive(Clone, Debug, Default)]
pub struct BytecodeFlow {
    instructions: Vec<Instruction>,
    reads: Lists<Index, u32>,
    writes: Lists<Index, u32>,
    targets: Lists<Index, u32>,
    /// In the order of their headers. They nest.
    loops: Vec<BytecodeLoop>,
    /// The locals that are live into each instruction.
    live: Vec<FixedBitSet>,
}

impl BytecodeFlow {
    /// Analyzes `len` bytes of code with `locals` locals. `decode` describes the instruction at an
    /// offset.
    pub fn new(len: u32, locals: u32, mut decode: impl FnMut(u32, &mut Step)) -> Self {
        let (mut flow, mut step, mut offset) = (Self::default(), Step::default(), 0);
        while offset < len {
            (step.next, step.ends, step.handler) = (offset + 1, false, None);
            decode(offset, &mut step);
            flow.instructions.push(Instruction { offset, ends: step.ends, handler: step.handler });
            flow.reads.add(step.reads.drain(..).filter(|&local| local < locals));
            flow.writes.add(step.writes.drain(..).filter(|&local| local < locals));
            flow.targets.add(step.targets.drain(..));
            offset = step.next.max(offset + 1);
        }
        flow.find_loops();
        flow.find_liveness(locals as usize);
        flow
    }

    /// Whether `local` may be read before it is written, from the instruction at `offset` on.
    pub fn is_live(&self, offset: u32, local: u32) -> bool {
        self.live_at(offset).is_some_and(|live| live.contains(local as usize))
    }

    /// The state of `builder` at the instruction at `offset`, with only the locals that matter.
    ///
    /// Unless `resume` is [`Resume::Before`], those are what is read wherever it may go on.
    pub fn checkpoint(&self, builder: &mut Builder<'_>, offset: u32, resume: Resume) -> Value {
        let index = self.index_of(offset);
        let instruction = self.instructions.get(index);
        let handler = instruction.and_then(|it| self.live_at(it.handler?));
        let has_run = resume != Resume::Before;
        let jumps =
            instruction.filter(|_| has_run).map_or(&[][..], |_| &self.targets[Index::new(index)]);
        let next = self.live.get(index + usize::from(has_run));
        let live: SmallVec<[_; 2]> =
            next.into_iter().chain(jumps.iter().filter_map(|&to| self.live_at(to))).collect();
        let is_live = |local: u32| {
            let has = |live: &FixedBitSet| live.contains(local as usize);
            let is_result = matches!(resume, Resume::Local(result) if u32::from(result) == local);
            (live.iter().copied().any(has) && !is_result) || handler.is_some_and(has)
        };
        builder.checkpoint(offset, resume, Liveness::Only(&is_live), None)
    }

    /// Makes the call that the instruction at `offset` consists of, whose operands are popped, and
    /// gives its first result. If the code is invalidated meanwhile, the VM pushes that.
    pub fn call(
        &self,
        builder: &mut Builder<'_>,
        offset: u32,
        call: impl Into<CallInfo>,
        callee: Value,
        args: &[Value],
    ) -> Value {
        let after = self.checkpoint(builder, offset, Resume::Push);
        builder.call(call, callee, &[args, &[after]].concat()).first().copied().unwrap_or_default()
    }

    /// The place of the instruction at `offset`, or of the first after it.
    fn index_of(&self, offset: u32) -> usize {
        self.instructions.partition_point(|instruction| instruction.offset < offset)
    }

    fn live_at(&self, offset: u32) -> Option<&FixedBitSet> {
        self.live.get(self.index_of(offset))
    }

    /// Each jump and each way to a handler, as a pair of places.
    fn edges(&self) -> impl Iterator<Item = (usize, usize)> {
        self.instructions.iter().enumerate().flat_map(move |(from, instruction)| {
            let targets = self.targets[Index::new(from)].iter().chain(&instruction.handler);
            targets.map(move |&target| (from, self.index_of(target)))
        })
    }

    fn find_loops(&mut self) {
        let mut ends = vec![0; self.instructions.len() + 1];
        self.edges().filter(|(from, to)| to <= from).for_each(|(from, to)| ends[to] = from + 1);
        // For each instruction, the earliest one that jumps to it.
        let mut sources: Vec<_> = (0..ends.len()).collect();
        self.edges().for_each(|(from, to)| sources[to] = sources[to].min(from));

        // Each open loop, with the earliest instruction that jumps into its body.
        let mut open: Vec<(usize, usize)> = Vec::new();
        for index in 0..ends.len() {
            while let Some((id, source)) = open.pop_if(|(id, _)| self.loops[*id].span.end <= index)
            {
                self.loops[id].is_irreducible |= source < self.loops[id].span.start;
                if let Some(&(outer, _)) = open.last() {
                    // Loops that overlap are made to nest.
                    self.loops[outer].span.end = self.loops[outer].span.end.max(index);
                    self.loops[outer].is_irreducible |= self.loops[id].is_irreducible;
                }
            }
            if let Some((_, source)) = open.last_mut() {
                *source = sources[index].min(*source);
            }
            if ends[index] > 0 {
                // If it outlasts the loop around it, a jump from outside enters that one.
                if let Some(&(outer, _)) = open.last() {
                    self.loops[outer].is_irreducible |= self.loops[outer].span.end < ends[index];
                }
                open.push((self.loops.len(), index));
                self.loops.push(BytecodeLoop { span: index..ends[index], is_irreducible: false });
            }
        }
    }

    /// Scans backward until nothing changes, which takes two rounds more than loops nest.
    fn find_liveness(&mut self, locals: usize) {
        let mut live = FixedBitSet::with_capacity(locals);
        self.live = vec![live.clone(); self.instructions.len() + 1];
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for (index, instruction) in self.instructions.iter().enumerate().rev() {
                let key = Index::new(index);
                live.clear();
                let targets = self.targets[key].iter().map(|&target| self.index_of(target));
                for successor in targets.chain((!instruction.ends).then_some(index + 1)) {
                    live.union_with(&self.live[successor]);
                }
                self.writes[key].iter().for_each(|&local| live.remove(local as usize));
                live.extend(self.reads[key].iter().map(|&local| local as usize));
                if let Some(handler) = instruction.handler {
                    live.union_with(&self.live[self.index_of(handler)]);
                }
                changed |= live != self.live[index] && !self.loops.is_empty();
                self.live[index].clone_from(&live);
            }
        }
    }
}
