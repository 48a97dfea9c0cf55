//! Removes a store that a later one in its block overwrites before anything can observe it.
//!
//! Linear in nodes, because only a few later stores are remembered.

use smallvec::SmallVec;
use surmise_ir::{Block, Declarations, Effects, HeapLocation, HeapRange, Lists, Node, Nodes};

const REMEMBERED: usize = 16;

/// Takes the dead stores out of `order`.
pub fn remove_dead_stores(
    nodes: &Nodes,
    declarations: &Declarations,
    order: &mut Lists<Block, Node>,
) {
    let mut overwritten = SmallVec::<[(HeapLocation, HeapRange); REMEMBERED]>::new();
    for block in order.keys() {
        overwritten.clear();
        let mut found = false;
        for node in order[block].iter_mut().rev().filter(|node| !nodes.ops[**node].is_pure()) {
            if overwritten.is_empty() && !Effects::may_overwrite(nodes, *node) {
                continue;
            }
            let effects = Effects::of(nodes, declarations, *node);
            overwritten.retain(|(_, heap)| !heap.overlaps(effects.observes()));
            // A store that traps overwrites nothing, and no heap tells who sees an immutable field.
            let is_plain = !effects.exits && !effects.writes.is_empty();
            let Some(place) = effects.overwrites.filter(|_| is_plain) else { continue };
            if overwritten.iter().any(|&(later, _)| later == place) {
                (*node, found) = (Node::NONE, true);
            } else if overwritten.len() < REMEMBERED {
                overwritten.push((place, effects.writes));
            }
        }
        if found {
            order.retain(block, |node| node != Node::NONE);
        }
    }
}
