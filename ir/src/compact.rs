//! Drops the tombstones that passes leave behind.

use std::borrow::Cow;

use crate::{
    Block, Column, Declarations, Entity, Function, Immediate, ImmediateKind, Inst, Node, Table,
    verify,
};

impl Function {
    /// Drops dead nodes, blocks and tables, and makes every old handle stale.
    ///
    /// Blocks keep their order. Nodes are numbered as the blocks list them, and floating nodes
    /// after all others. Linear in the size of the function.
    ///
    /// # Panics
    /// May panic if the function does not [`verify`].
    pub fn compact(&mut self) {
        *self = self.compacted();
    }

    /// The function as it is stored: compacted, unless it is invalid.
    pub(crate) fn canonical(&self, declarations: &Declarations) -> Cow<'_, Self> {
        match verify(self, declarations) {
            Ok(()) => Cow::Owned(self.compacted()),
            Err(_) => Cow::Borrowed(self),
        }
    }

    /// The phis of `block`, then its other nodes.
    pub(crate) fn listed(&self, block: Block) -> impl Iterator<Item = Node> {
        self.phis[block].iter().chain(&self.order[block]).copied()
    }

    fn compacted(&self) -> Self {
        let mut blocks = Renumbering::new(self.graph.len());
        let mut nodes = Renumbering::new(self.nodes.len());
        let mut tables = Renumbering::<Table>::new(self.tables.len());
        for block in self.blocks() {
            blocks.number(block);
            self.listed(block).for_each(|node| _ = nodes.number(node));
        }

        let mut compact = Self::new(self.symbol, self.signature);
        for (index, &old) in blocks.kept.iter().enumerate() {
            let block = if index == 0 { Block::ENTRY } else { compact.add_block() };
            let rename = |&block: &Block| blocks.numbers[block];
            compact.graph.successors.set(block, self.graph.successors[old].iter().map(rename));
            compact.graph.predecessors.set(block, self.graph.predecessors[old].iter().map(rename));
            compact.phis.set(block, self.phis[old].iter().map(|&phi| nodes.numbers[phi]));
            compact.order.set(block, self.order[old].iter().map(|&node| nodes.numbers[node]));
            compact.cold[block] = self.cold[old];
        }

        // Floating nodes join the end of the list as their users are copied.
        let mut args = Vec::new();
        while let Some(&old) = nodes.kept.get(compact.nodes.len()) {
            let mut inst = self.nodes.inst(old);
            args.clear();
            args.extend(inst.args.iter().map(|&arg| nodes.number(arg)));
            if inst.op.info().immediate == ImmediateKind::Table {
                inst = inst.with(tables.number(Table::unpack(inst.immediate)));
            }
            let block = blocks.numbers[self.nodes.blocks[old]];
            compact.nodes.add(Inst { args: &args, ..inst }, block, self.nodes.origin(old));
        }
        compact.inlined.clone_from(&self.inlined);
        for &old in &tables.kept {
            compact.tables.add(self.tables[old].iter().copied());
        }
        compact
    }
}

/// New numbers for entities, in the order in which they are first asked for.
struct Renumbering<K> {
    numbers: Column<K, K>,
    kept: Vec<K>,
}

impl<K: Entity + Default> Renumbering<K> {
    fn new(len: usize) -> Self {
        let mut numbers = Column::default();
        numbers.reset(len, K::default());
        Self { numbers, kept: Vec::new() }
    }

    fn number(&mut self, old: K) -> K {
        if self.numbers[old] == K::default() {
            self.numbers[old] = K::new(self.kept.len());
            self.kept.push(old);
        }
        self.numbers[old]
    }
}
