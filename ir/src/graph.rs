//! The edges between blocks.

use std::iter::Copied;
use std::slice;

use fixedbitset::FixedBitSet;
use petgraph::{Direction, visit};

use crate::{Block, Entity, Lists, Set};

/// The edges between blocks, both ways. No edge occurs twice.
#[derive(Clone, Debug, Default)]
pub struct Graph {
    /// Where each block's terminator may go.
    pub successors: Lists<Block, Block>,
    /// Where control may enter each block from, in the order of its phis' operands.
    pub predecessors: Lists<Block, Block>,
}

impl Graph {
    /// The number of blocks, dead ones included.
    #[inline]
    pub fn len(&self) -> usize {
        self.successors.len()
    }

    /// Whether there are no blocks.
    pub fn is_empty(&self) -> bool {
        self.successors.is_empty()
    }
}

/// The reachable blocks in reverse postorder: each comes after every block that dominates it.
#[derive(Clone, Debug, Default)]
pub struct ReversePostorder {
    /// The blocks, from the entry on.
    pub blocks: Vec<Block>,
    reached: Set<Block>,
    stack: Vec<(Block, usize)>,
}

impl ReversePostorder {
    /// Orders `graph`, in linear time. A first successor comes before a second where it can.
    pub fn compute(&mut self, graph: &Graph) {
        self.blocks.clear();
        self.reached.reset(graph.len());
        self.reached.insert(Block::ENTRY);
        self.stack.push((Block::ENTRY, graph.successors[Block::ENTRY].len()));
        while let Some((block, left)) = self.stack.last_mut() {
            if *left == 0 {
                self.blocks.push(*block);
                self.stack.pop();
                continue;
            }
            *left -= 1;
            let next = graph.successors[*block][*left];
            if self.reached.insert(next) {
                self.stack.push((next, graph.successors[next].len()));
            }
        }
        self.blocks.reverse();
    }

    /// Whether control can reach `block`.
    #[inline]
    pub fn reaches(&self, block: Block) -> bool {
        self.reached.contains(block)
    }
}

impl visit::GraphBase for Graph {
    type NodeId = Block;
    type EdgeId = (Block, Block);
}

impl<'a> visit::IntoNeighbors for &'a Graph {
    type Neighbors = Copied<slice::Iter<'a, Block>>;

    fn neighbors(self, block: Block) -> Self::Neighbors {
        self.successors[block].iter().copied()
    }
}

impl<'a> visit::IntoNeighborsDirected for &'a Graph {
    type NeighborsDirected = Copied<slice::Iter<'a, Block>>;

    fn neighbors_directed(self, block: Block, direction: Direction) -> Self::NeighborsDirected {
        match direction {
            Direction::Outgoing => self.successors[block].iter().copied(),
            Direction::Incoming => self.predecessors[block].iter().copied(),
        }
    }
}

impl visit::IntoNodeIdentifiers for &Graph {
    type NodeIdentifiers = std::iter::Map<std::ops::Range<usize>, fn(usize) -> Block>;

    fn node_identifiers(self) -> Self::NodeIdentifiers {
        (0..self.len()).map(Block::new)
    }
}

impl visit::NodeIndexable for Graph {
    fn node_bound(&self) -> usize {
        self.len()
    }

    fn to_index(&self, block: Block) -> usize {
        block.index()
    }

    fn from_index(&self, index: usize) -> Block {
        Block::new(index)
    }
}

impl visit::VisitMap<Block> for FixedBitSet {
    fn visit(&mut self, block: Block) -> bool {
        !self.put(block.index())
    }

    fn is_visited(&self, block: &Block) -> bool {
        self.contains(block.index())
    }

    fn unvisit(&mut self, block: Block) -> bool {
        let visited = self.contains(block.index());
        self.remove(block.index());
        visited
    }
}

impl visit::Visitable for Graph {
    type Map = FixedBitSet;

    fn visit_map(&self) -> FixedBitSet {
        FixedBitSet::with_capacity(self.len())
    }

    fn reset_map(&self, map: &mut FixedBitSet) {
        map.clear();
        map.grow(self.len());
    }
}
