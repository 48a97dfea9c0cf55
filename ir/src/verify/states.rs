//! The rules for frame states, and for the objects that they rebuild.

use rustc_hash::FxHashMap;

use super::{Rule, STATE_DEPTH_LIMIT, Verified, Verifier};
use crate::{Access, Block, Checkpoint, Column, Node, Op, Type};

impl Verifier<'_> {
    /// Walks in dominance order, so that a caller's depth is known before its callee's.
    pub(super) fn states(&self, order: &[Block]) -> Verified {
        let nodes = &self.function.nodes;
        let describes = |&node: &Node| nodes.ops[node].only_describes();
        let rebuilds = nodes.ops.values().contains(&Op::Virtual);
        let mut depths = Column::default();
        depths.reset(nodes.len(), 0);
        for node in order.iter().flat_map(|&block| self.function.listed(block)) {
            let args = &nodes.args[node];
            if nodes.ops[node] == Op::State {
                let (caller, values) = nodes.split_caller(args);
                depths[node] = 1 + caller.map_or(0, |caller| depths[caller]);
                self.require(depths[node] <= STATE_DEPTH_LIMIT, node, Rule::StateDepth)?;
                let contexts = usize::from(nodes.immediate::<Checkpoint>(node).contexts);
                self.require(contexts <= values.len(), node, Rule::StateContexts)?;
            } else if nodes.types[node] != Type::State && !describes(&node) {
                self.require(!args.iter().any(describes), node, Rule::Described)?;
                let state = nodes.split_state(args).1.filter(|_| rebuilds);
                self.require(state.is_none_or(|state| self.is_whole(state)), node, Rule::Rebuilt)?;
            }
        }
        Ok(())
    }

    /// Whether a deoptimization could make all that `state` describes.
    fn is_whole(&self, state: Node) -> bool {
        let nodes = &self.function.nodes;
        let wrappers = |op| nodes.wrappers(state).filter(move |&node| nodes.ops[node] == op);
        let number = |wrapper: Node| nodes.immediates[nodes.args[wrapper][1]];
        let mut sizes = FxHashMap::default();
        let is_new = |node| sizes.insert(number(node), nodes.immediates[node] as i64).is_none();
        if !wrappers(Op::Rebuild).all(is_new) {
            return false;
        }
        let is_within = |field: Node| {
            let start = i64::from(nodes.immediate::<Access>(field).offset);
            // A field that the target sizes counts at its narrowest.
            let end = start + i64::from(nodes.types[nodes.args[field][2]].bits(32) / 8);
            start >= 0 && sizes.get(&number(field)).is_some_and(|&size| end <= size)
        };
        let is_rebuilt = |&value: &Node| {
            let value = nodes.matches(value, Op::Boxed).map_or(value, |[held]| held);
            nodes.ops[value] != Op::Virtual || sizes.contains_key(&nodes.immediates[value])
        };
        let mut holders = wrappers(Op::RebuildField).chain(nodes.frames(state));
        wrappers(Op::RebuildField).all(is_within)
            && holders.all(|holder| nodes.args[holder].iter().all(is_rebuilt))
    }
}
