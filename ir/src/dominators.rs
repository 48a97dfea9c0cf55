//! The dominator tree, which can grow a leaf at a time while a function is built.

use crate::{Block, Column, Entity, Graph};

#[derive(Clone, Copy, Debug, Default)]
struct Link {
    parent: Block,
    /// A farther ancestor, chosen so that any ancestor is O(log depth) hops away.
    skip: Block,
    depth: u32,
}

/// The dominator tree. Queries take time logarithmic in its depth.
#[derive(Clone, Debug, Default)]
pub struct Dominators {
    links: Column<Block, Link>,
}

impl Dominators {
    /// Starts over with the entry alone.
    pub fn reset(&mut self) {
        self.links.reset(1, Link { parent: Block::NONE, skip: Block::ENTRY, depth: 0 });
    }

    /// Hangs `block` under `parent`, which is in the tree.
    #[inline]
    pub fn add(&mut self, block: Block, parent: Block) {
        self.links.grow(block.index() + 1, Link::default());
        let near = self.links[parent];
        let far = self.links[near.skip];
        // Two hops of equal length fuse into one, like the digits of a skew-binary number.
        let fuses = near.depth - far.depth == far.depth - self.links[far.skip].depth;
        let skip = if fuses { far.skip } else { parent };
        self.links[block] = Link { parent, skip, depth: near.depth + 1 };
    }

    /// Builds the tree of `graph`, given its reachable blocks in an order where only retreating
    /// edges go backward. One walk is enough unless the graph is irreducible.
    pub fn compute(&mut self, graph: &Graph, order: &[Block]) {
        self.reset();
        self.links.grow(graph.len(), Link::default());
        let mut incomplete = false;
        for &block in &order[1..] {
            let predecessors = &graph.predecessors[block];
            let known = || predecessors.iter().copied().filter(|&from| self.contains(from));
            incomplete |= known().count() < predecessors.len();
            let parent = known().reduce(|a, b| self.common(a, b));
            self.add(block, parent.expect("a predecessor comes first in the order"));
        }
        if incomplete && !self.respects(graph, order) {
            self.compute_irreducible(graph);
        }
    }

    /// Whether each block's parent dominates all of its predecessors.
    fn respects(&self, graph: &Graph, order: &[Block]) -> bool {
        order[1..].iter().all(|&block| {
            let mut reachable = graph.predecessors[block].iter().filter(|&&b| self.contains(b));
            reachable.all(|&from| self.dominates(self.links[block].parent, from))
        })
    }

    /// Semi-NCA: a block's parent is the nearest common dominator of its semidominator and its
    /// parent in a depth-first search. Takes O(edges × log blocks) time on any graph.
    #[cold]
    fn compute_irreducible(&mut self, graph: &Graph) {
        let search = DepthFirstTree::of(graph);
        let semidominators = search.semidominators(graph);
        for (number, &block) in search.blocks.iter().enumerate().skip(1) {
            let [semi, parent] = [semidominators[number], search.parents[number]];
            self.add(block, self.common(search.blocks[semi], search.blocks[parent]));
        }
    }

    /// Whether `block` is in the tree, which is to say reachable.
    #[inline]
    pub fn contains(&self, block: Block) -> bool {
        self.links.get(block).is_some_and(|link| link.skip != Block::NONE)
    }

    /// The immediate dominator of `block`; the entry has none.
    #[inline]
    pub fn parent(&self, block: Block) -> Option<Block> {
        self.links[block].parent.some()
    }

    /// Whether every path to `block` passes `ancestor`. A block dominates itself.
    #[inline]
    pub fn dominates(&self, ancestor: Block, block: Block) -> bool {
        ancestor == block
            || ancestor == Block::ENTRY
            || self.ancestor_at(block, self.links[ancestor].depth) == ancestor
    }

    /// The farthest of `block` and its dominators that `accepts`, which accepts them up to some
    /// point, `block` included, and none beyond.
    pub fn farthest(&self, mut block: Block, accepts: impl Fn(Block) -> bool) -> Block {
        while let Some(parent) = self.parent(block).filter(|&parent| accepts(parent)) {
            block = Some(self.links[block].skip).filter(|&skip| accepts(skip)).unwrap_or(parent);
        }
        block
    }

    /// The nearest block that dominates both.
    pub fn common(&self, a: Block, b: Block) -> Block {
        let depth = self.links[a].depth.min(self.links[b].depth);
        let (mut a, mut b) = (self.ancestor_at(a, depth), self.ancestor_at(b, depth));
        while a != b {
            let (left, right) = (self.links[a], self.links[b]);
            let overshoots = left.skip == right.skip;
            (a, b) = if overshoots { (left.parent, right.parent) } else { (left.skip, right.skip) };
        }
        a
    }

    #[inline]
    fn ancestor_at(&self, mut block: Block, depth: u32) -> Block {
        while self.links[block].depth > depth {
            let link = self.links[block];
            block = if self.links[link.skip].depth >= depth { link.skip } else { link.parent };
        }
        block
    }
}

/// The reachable blocks, numbered in the preorder of a depth-first search.
#[derive(Default)]
struct DepthFirstTree {
    blocks: Vec<Block>,
    parents: Vec<usize>,
    numbers: Column<Block, Option<usize>>,
}

impl DepthFirstTree {
    fn of(graph: &Graph) -> Self {
        let mut tree = Self::default();
        tree.numbers.reset(graph.len(), None);
        let mut stack = vec![(Block::ENTRY, 0)];
        while let Some((block, parent)) = stack.pop() {
            if tree.numbers[block].is_none() {
                let number = tree.blocks.len();
                tree.numbers[block] = Some(number);
                tree.blocks.push(block);
                tree.parents.push(parent);
                stack.extend(graph.successors[block].iter().map(|&next| (next, number)));
            }
        }
        tree
    }

    /// For each number, the least one with a path to it that passes only greater ones.
    fn semidominators(&self, graph: &Graph) -> Vec<usize> {
        let mut semidominators: Vec<_> = (0..self.blocks.len()).collect();
        // `least[n]` is the least semidominator on the tree path from `n` to below `ancestors[n]`.
        let (mut least, mut ancestors) = (semidominators.clone(), self.parents.clone());
        for number in (1..self.blocks.len()).rev() {
            let predecessors = &graph.predecessors[self.blocks[number]];
            for mut from in predecessors.iter().filter_map(|&from| self.numbers[from]) {
                let mut found = least[from];
                while from > number {
                    // Halving the path keeps later walks short.
                    let next = ancestors[from];
                    if next > number {
                        least[from] = least[from].min(least[next]);
                        ancestors[from] = ancestors[next];
                    }
                    found = found.min(least[from]);
                    from = ancestors[from];
                }
                semidominators[number] = semidominators[number].min(found);
            }
            least[number] = semidominators[number];
        }
        semidominators
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::SmallRng;
    use rand::{Rng, SeedableRng};

    use super::*;
    use crate::ReversePostorder;

    #[test]
    fn agrees_with_petgraph_on_random_graphs() {
        let mut random = SmallRng::seed_from_u64(2);
        let (mut order, mut dominators) = (ReversePostorder::default(), Dominators::default());
        for _ in 0..2000 {
            let len = random.random_range(2..40);
            let mut graph = Graph::default();
            graph.successors.reset(len);
            graph.predecessors.reset(len);
            for _ in 0..len * 2 {
                let from = random.random_range(0..len);
                let to = random.random_range(from.saturating_sub(6).max(1)..len.min(from + 5));
                let (from, to) = (Block::new(from), Block::new(to));
                if !graph.successors[from].contains(&to) {
                    graph.successors.push(from, to);
                    graph.predecessors.push(to, from);
                }
            }
            order.compute(&graph);
            dominators.compute(&graph, &order.blocks);
            let oracle = petgraph::algo::dominators::simple_fast(&graph, Block::ENTRY);
            for &block in &order.blocks {
                assert_eq!(dominators.parent(block), oracle.immediate_dominator(block));
                for &other in &order.blocks {
                    let expected = oracle.dominators(block).unwrap().any(|b| b == other);
                    assert_eq!(dominators.dominates(other, block), expected);
                }
            }
        }
    }
}
