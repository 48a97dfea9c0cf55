//! Jumps, branches and switches, with the moves on their edges.

use surmise_ir::{Block, Entity, Node, Op, Table};
use surmise_passes::Edge;

use super::Driver;
use crate::{Input, Label, Target};

/// A switch with at most this many runs of equal cases is a chain of tests.
const CHAIN_LIMIT: usize = 4;
/// An edge that is at least this likely has its moves in line.
const INLINE_PROBABILITY: f32 = 0.3;

impl<T: Target> Driver<'_, T> {
    /// Lists the blocks to emit, leaving out those that would only jump forward.
    pub(super) fn place_blocks(&mut self) {
        let Input { function, flow, layout, .. } = self.input;
        let (nodes, allocation) = (&function.nodes, self.emitter.allocation);
        let destinations = &mut self.sites.destinations;
        destinations.clear();
        function.order.keys().for_each(|block| _ = destinations.push(block));
        for &block in flow.order[1..].iter().rev() {
            if let (&[jump], &[edge]) = (&self.selection.order[block], &layout.edges[block])
                && nodes.ops[jump] == Op::Jump
                && allocation.moves_on(edge).is_empty()
                && function.phis[block]
                    .iter()
                    .all(|&phi| allocation.store_after(nodes, phi).is_none())
                && flow.headed_by(block).is_none()
                && !(flow.irreducible && flow.retreats(block, edge.to))
            {
                destinations[block] = destinations[edge.to];
            }
        }
        self.sites.placement.clear();
        self.sites
            .placement
            .extend(layout.placement.iter().filter(|&&block| destinations[block] == block));
    }

    #[inline]
    pub(super) fn label(&self, block: Block) -> Label {
        Label::new(self.sites.destinations[block].index())
    }

    /// Emits the moves of `edge`, and goes to its target.
    pub(super) fn follow(&mut self, edge: Edge) {
        self.copy_all(self.emitter.allocation.moves_on(edge).iter().copied());
        if !self.falls_through(edge) {
            self.emitter.code.branch(T::ALWAYS, self.label(edge.to));
        }
    }

    pub(super) fn branch(&mut self, node: Node) {
        let mut jump = self.target.emit_condition(&mut self.emitter, self.forms[node]);
        let edges = &self.input.layout.edges[self.block];
        let (mut taken, mut other) = (edges[0], edges[1]);
        // The other edge follows the branch in line, where its moves cost no further jump.
        let merit = |edge: Edge| {
            let has_moves = self.has_moves(edge);
            let is_likely = edge.probability >= INLINE_PROBABILITY;
            (has_moves && is_likely, self.falls_through(edge), has_moves, !is_likely)
        };
        if merit(taken) > merit(other) {
            (jump, taken, other) = (T::invert(jump), other, taken);
        }
        let label = self.edge_label(taken);
        self.emitter.code.branch(jump, label);
        self.follow(other);
    }

    pub(super) fn switch(&mut self, node: Node) {
        let Input { function, layout, .. } = self.input;
        let table = &function.tables[function.nodes.immediate::<Table>(node)];
        let edges = &layout.edges[self.block];
        self.sites.successor_labels.clear();
        let Some((&default, cases)) = table.split_last() else { return };
        let index = self.emitter.reg(0);

        let runs = || table.chunk_by(|a, b| a == b);
        if runs().nth(CHAIN_LIMIT).is_none() {
            let mut end = 0;
            for run in runs().take(runs().count() - 1) {
                end += run.len() as u32;
                let (jump, label) = (
                    self.target.test_below(self.emitter.code, index, end),
                    self.edge_label(edges[run[0] as usize]),
                );
                self.emitter.code.branch(jump, label);
            }
            return self.follow(edges[default as usize]);
        }

        for &edge in edges {
            let label = self.edge_label(edge);
            self.sites.successor_labels.push(label);
        }
        let super::Sites { successor_labels: labels, case_labels, .. } = self.sites;
        case_labels.clear();
        case_labels.extend(cases.iter().map(|&case| labels[case as usize]));
        let in_range = self.target.test_below(self.emitter.code, index, cases.len() as u32);
        self.emitter.code.branch(T::invert(in_range), labels[default as usize]);
        self.target.jump_table(&mut self.emitter, case_labels);
    }

    /// Where to branch to in order to take `edge`.
    fn edge_label(&mut self, edge: Edge) -> Label {
        if !self.has_moves(edge) {
            return self.label(edge.to);
        }
        let detour = self.emitter.code.label();
        self.sites.detours.push((detour, edge));
        detour
    }

    #[inline]
    fn has_moves(&self, edge: Edge) -> bool {
        !self.emitter.allocation.moves_on(edge).is_empty()
    }

    #[inline]
    fn falls_through(&self, edge: Edge) -> bool {
        self.sites.destinations[edge.to] == self.next
    }
}
