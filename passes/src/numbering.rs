//! Value numbering: a node that equals one which dominates it is that node.

use std::hash::Hasher;

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use rustc_hash::FxHasher;
use surmise_ir::{Cursor, Entity, Inst, Node, Nodes, Op, Simplifier};

use crate::fold::Folder;

/// The room that the table keeps between functions. Clearing more would cost small ones dearly.
const KEPT_CAPACITY: usize = 1024;
/// The table starts over when it has this many nodes, so that it stays in the processor's cache.
/// A value from so far back would cost a spill to reuse.
const TABLE_LIMIT: usize = 14_000;

/// Folds and numbers nodes as they are emitted, so that most dead ones never exist.
#[derive(Debug, Default)]
pub struct Reducer {
    /// The latest node of each kind, with its hash.
    table: HashTable<(u32, Node)>,
}

impl Reducer {
    /// The node to use for `inst`: a simpler one, an earlier one, or else the one from `place`.
    #[inline]
    pub(crate) fn reduce(
        &mut self,
        cursor: &mut Cursor<'_>,
        inst: Inst<'_>,
        place: impl FnOnce(&mut Cursor<'_>, Inst<'_>) -> Node,
    ) -> Node {
        let swapped;
        let inst = match *inst.args {
            [a, b] if inst.op.commutes() && goes_second(&cursor.function.nodes, a, b) => {
                swapped = [b, a];
                Inst { args: &swapped, ..inst }
            }
            _ => inst,
        };
        if !inst.args.is_empty()
            && let Some(folded) = (Folder { reducer: self, cursor }).fold(inst)
        {
            return folded;
        }

        if cursor.function.nodes.reveals_address(inst) {
            return place(cursor, inst);
        }

        if self.table.len() == TABLE_LIMIT {
            self.table.clear();
        }
        let (hash, nodes) = (hash(outcome(inst)), &cursor.function.nodes);
        let is_equal = |&(other, node): &(u32, Node)| {
            other == hash
                && outcome(nodes.inst(node)) == outcome(inst)
                // A state belongs to the function that its inlining id tells.
                && (inst.op != Op::State || nodes.inlinings[node] == cursor.origin.inlining)
        };
        match self.table.entry(spread(hash), is_equal, |&(hash, _)| spread(hash)) {
            Entry::Vacant(entry) => entry.insert((hash, place(cursor, inst))).get().1,
            Entry::Occupied(mut entry) => {
                let known = &mut entry.get_mut().1;
                if !cursor.dominators.dominates(nodes.blocks[*known], cursor.block) {
                    *known = place(cursor, inst);
                }
                *known
            }
        }
    }
}

impl Simplifier for Reducer {
    fn reset(&mut self) {
        self.table.clear();
        self.table.shrink_to(KEPT_CAPACITY, |&(hash, _)| spread(hash));
    }

    fn emit(&mut self, cursor: &mut Cursor<'_>, inst: Inst<'_>) -> Node {
        self.reduce(cursor, inst, |cursor, inst| cursor.append(inst))
    }
}

/// The order of a commutative pair: a constant last, and otherwise the older node first.
#[inline]
fn goes_second(nodes: &Nodes, a: Node, b: Node) -> bool {
    (nodes.constant(a).is_some(), a) > (nodes.constant(b).is_some(), b)
}

/// What decides the outcome of `inst`. Once a guard has held, so would one with another state.
#[inline]
fn outcome(inst: Inst<'_>) -> Inst<'_> {
    Inst { args: &inst.args[..inst.args.len() - usize::from(inst.op.is_guard())], ..inst }
}

#[inline]
fn hash(inst: Inst<'_>) -> u32 {
    let mut hasher = FxHasher::default();
    hasher.write_u32((inst.op as u32) << 8 | inst.ty as u32);
    hasher.write_u64(inst.immediate);
    inst.args.iter().for_each(|arg| hasher.write_u32(arg.index() as u32));
    hasher.finish() as u32
}

/// The table takes some bits from each end of a word.
#[inline]
fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}
