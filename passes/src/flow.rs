//! The shape of the control-flow graph: an order of its blocks, its dominators and its loops.

use std::ops::Range;

use surmise_ir::{Block, Column, Dominators, Entity, Graph, ReversePostorder, Set};

surmise_ir::entity! {
    /// A natural loop. Inner loops have lower numbers than the loops around them.
    pub struct LoopId = "loop";
}

/// A natural loop.
#[derive(Clone, Debug)]
pub struct LoopInfo {
    /// The block that dominates all the others.
    pub header: Block,
    /// The source of its last back edge.
    pub latch: Block,
    /// The loop directly around it.
    pub parent: Option<LoopId>,
    /// Its blocks, as a part of [`ControlFlow::order`].
    pub ranks: Range<u32>,
}

/// What passes know about the graph. An irreducible graph is taken to have no loops.
#[derive(Debug, Default)]
pub struct ControlFlow {
    /// The reachable blocks. Only a retreating edge goes backward, each loop is in one piece, and
    /// otherwise the front end's order is kept.
    pub order: Vec<Block>,
    /// Each block's place in the order.
    pub ranks: Column<Block, u32>,
    /// The dominator tree.
    pub dominators: Dominators,
    /// The loops.
    pub loops: Column<LoopId, LoopInfo>,
    /// Whether some cycle can be entered at two blocks.
    pub irreducible: bool,
    innermost: Column<Block, LoopId>,
    reverse_postorder: ReversePostorder,
    outermost: Column<LoopId, LoopId>,
    placed: Set<Block>,
    work: Vec<(Block, usize)>,
    sorted: Vec<Block>,
}

impl ControlFlow {
    /// Analyzes `graph`, whose live blocks are all reachable, in near-linear time.
    pub fn compute(&mut self, graph: &Graph) {
        self.reverse_postorder.compute(graph);
        self.order.clone_from(&self.reverse_postorder.blocks);
        self.ranks.reset(graph.len(), u32::MAX);
        self.rank_blocks();
        self.dominators.compute(graph, &self.order);
        self.find_loops(graph);
        self.follow_front_end(graph);
        if self.loops.is_empty() {
            std::mem::swap(&mut self.order, &mut self.sorted);
        } else {
            self.gather_loops();
        }
        self.rank_blocks();
    }

    /// The innermost loop that holds `block`.
    #[inline]
    pub fn loop_of(&self, block: Block) -> Option<LoopId> {
        self.innermost[block].some()
    }

    /// The loop whose header is `block`.
    #[inline]
    pub fn headed_by(&self, block: Block) -> Option<LoopId> {
        self.loop_of(block).filter(|&id| self.loops[id].header == block)
    }

    /// Whether `block` is in the loop, at any depth.
    #[inline]
    pub fn contains(&self, id: LoopId, block: Block) -> bool {
        self.loops[id].ranks.contains(&self.ranks[block])
    }

    /// The blocks of a loop, in order.
    pub fn body(&self, id: LoopId) -> &[Block] {
        let Range { start, end } = self.loops[id].ranks;
        &self.order[start as usize..end as usize]
    }

    /// Whether the edge goes backward in the order.
    #[inline]
    pub fn retreats(&self, from: Block, to: Block) -> bool {
        self.ranks[from] >= self.ranks[to]
    }

    /// Whether the edge leaves the innermost loop of `from`.
    #[inline]
    pub fn exits_loop(&self, from: Block, to: Block) -> bool {
        self.loop_of(from).is_some_and(|id| !self.contains(id, to))
    }

    fn rank_blocks(&mut self) {
        for (&block, rank) in self.order.iter().zip(0..) {
            self.ranks[block] = rank;
        }
    }

    /// Walks back from each loop's latches, inner loops first, stepping over those as one block.
    /// Leaves each loop's size as the end of its `ranks`.
    fn find_loops(&mut self, graph: &Graph) {
        self.loops.clear();
        self.outermost.clear();
        self.innermost.reset(graph.len(), LoopId::NONE);
        self.irreducible = false;
        for rank in (0..self.order.len()).rev() {
            let header = self.order[rank];
            for &from in &graph.predecessors[header] {
                if self.retreats(from, header) {
                    self.irreducible |= !self.dominators.dominates(header, from);
                    self.work.push((from, 0));
                }
            }
            if self.irreducible {
                self.work.clear();
                self.loops.clear();
                return self.innermost.reset(graph.len(), LoopId::NONE);
            }
            if let Some(&(latch, _)) = self.work.last() {
                self.fill_loop(graph, header, latch);
            }
        }
    }

    fn fill_loop(&mut self, graph: &Graph, header: Block, latch: Block) {
        let id = self.loops.push(LoopInfo { header, latch, parent: None, ranks: 0..1 });
        self.outermost.push(id);
        self.innermost[header] = id;
        while let Some((mut block, _)) = self.work.pop() {
            if let Some(inner) = self.loop_of(block) {
                let inner = self.outermost_around(inner);
                if inner == id {
                    continue;
                }
                self.outermost[inner] = id;
                self.loops[inner].parent = Some(id);
                self.loops[id].ranks.end += self.loops[inner].ranks.end;
                block = self.loops[inner].header;
            } else {
                self.innermost[block] = id;
                self.loops[id].ranks.end += 1;
            }
            self.work.extend(graph.predecessors[block].iter().map(|&from| (from, 0)));
        }
    }

    fn outermost_around(&mut self, mut id: LoopId) -> LoopId {
        while self.outermost[id] != id {
            self.outermost[id] = self.outermost[self.outermost[id]];
            id = self.outermost[id];
        }
        id
    }

    /// Sorts blocks by number, except that each comes after its forward predecessors.
    fn follow_front_end(&mut self, graph: &Graph) {
        self.sorted.clear();
        self.placed.reset(graph.len());
        for block in (0..graph.len()).map(Block::new) {
            if self.reverse_postorder.reaches(block) && self.placed.insert(block) {
                self.work.push((block, 0));
            }
            while let Some((block, next)) = self.work.last_mut() {
                let (block, rest) = (*block, &graph.predecessors[*block][*next..]);
                let is_missing = |&from: &Block| {
                    !self.placed.contains(from) && self.ranks[from] < self.ranks[block]
                };
                if let Some(index) = rest.iter().position(is_missing) {
                    *next += index + 1;
                    self.placed.insert(rest[index]);
                    self.work.push((rest[index], 0));
                } else {
                    self.sorted.push(block);
                    self.work.pop();
                }
            }
        }
    }

    /// Reserves each loop's whole size at its header. A loop's `ranks` grow as its blocks arrive.
    fn gather_loops(&mut self) {
        let mut outside = 0;
        for index in 0..self.sorted.len() {
            let block = self.sorted[index];
            let headed = self.headed_by(block);
            let (within, size) = match headed {
                Some(id) => (self.loops[id].parent, self.loops[id].ranks.end),
                None => (self.loop_of(block), 1),
            };
            let next = within.map_or(&mut outside, |id| &mut self.loops[id].ranks.end);
            let rank = std::mem::replace(next, *next + size);
            self.order[rank as usize] = block;
            if let Some(id) = headed {
                self.loops[id].ranks = rank..rank + 1;
            }
        }
    }
}
