//! What code generation made of each node, for people to read.

use std::ops::Range;

use rustc_hash::FxHashMap;
use surmise_ir::{Block, Node, Op};

use crate::regalloc::Allocator;
use crate::select::Selection;
use crate::{Input, Place};

/// The nodes of a function in the order of their code, and where their values are.
#[derive(Clone, Debug, Default)]
pub struct Trace {
    /// Each phi, and each node that was not folded into another.
    pub steps: Vec<Step>,
    /// For each block in which a value is live, the steps that it spans there.
    pub ranges: Vec<(Node, Range<usize>)>,
}

/// A node that was emitted.
#[derive(Clone, Debug)]
pub struct Step {
    /// The node.
    pub node: Node,
    /// Its block.
    pub block: Block,
    /// Where its code starts, with the moves that it needs.
    pub offset: u32,
    /// The values that it reads, and from where.
    pub reads: Vec<(Node, Place)>,
    /// The values that it defines, and where.
    pub writes: Vec<(Node, Place)>,
}

impl Trace {
    pub(crate) fn new(
        input: Input<'_>,
        selection: &Selection,
        allocator: &Allocator,
        starts: impl Iterator<Item = (Block, Node, u32)>,
    ) -> Self {
        let allocation = &allocator.allocation;
        let step = |(block, node, offset)| {
            let operands = selection.operands[node].iter();
            let reads =
                operands.filter_map(|at| Some((at.value.some()?, allocation.place(at.location))));
            let phi = (input.function.nodes.ops[node] == Op::Phi).then_some(node);
            let writes = selection.shapes[node].results().filter(|_| phi.is_none()).chain(phi);
            let writes = writes.map(|value| (value, allocation.result(value))).collect();
            Step { node, block, offset, reads: reads.collect(), writes }
        };
        let steps: Vec<_> = starts.map(step).collect();

        let (mut ranges, mut first) = (Vec::new(), 0);
        for run in steps.chunk_by(|a, b| a.block == b.block) {
            let (block, end) = (run[0].block, first + run.len());
            let mut spans: FxHashMap<_, _> =
                allocator.live_in(block).map(|value| (value, first..first + 1)).collect();
            for (step, at) in run.iter().zip(first..) {
                for &(value, _) in step.reads.iter().chain(&step.writes) {
                    spans.entry(value).or_insert(at..at).end = at + 1;
                }
            }
            for edge in &input.layout.edges[block] {
                let phis = input.function.phis[edge.to].iter();
                let passed = phis.map(|&phi| input.function.nodes.args[phi][edge.index as usize]);
                for value in allocator.live_in(edge.to).chain(passed) {
                    spans.entry(value).and_modify(|span| span.end = end);
                }
            }
            ranges.extend(spans);
            first = end;
        }
        ranges.sort_by_key(|(value, span): &(Node, Range<usize>)| (span.start, *value));
        Self { steps, ranges }
    }
}
