//! Finds the cast before a call that only its lookup needs.
//!
//! Where the receiver's class is one of those that are tested for, the cast is known to pass. It
//! can thus move to where no class has matched, or go if a guard with its state takes that place.

use rustc_hash::FxHashMap;
use surmise_ir::{Function, Node, Op};

use super::Site;
use super::targets::Targets;
use crate::knowledge::symbol;
use crate::vm::Vm;

/// The most nodes between a cast and its call.
const REACH: usize = 16;

/// How often each lookup of a method, or of its code, is used.
pub(super) struct LookupUses(FxHashMap<Node, usize>);

impl LookupUses {
    pub(super) fn count(Function { nodes, phis, order, .. }: &Function) -> Self {
        let mut uses = FxHashMap::default();
        for &node in order.keys().flat_map(|block| phis[block].iter().chain(&order[block])) {
            for &arg in &nodes.args[node] {
                if matches!(nodes.ops[arg], Op::VirtualMethod | Op::InterfaceMethod | Op::Entry) {
                    *uses.entry(arg).or_default() += 1;
                }
            }
        }
        Self(uses)
    }

    /// The guard that `site` can do without for all of `targets`.
    pub(super) fn cast(
        &self,
        Function { nodes, order, .. }: &Function,
        vm: &dyn Vm,
        site: Site,
        targets: &Targets,
    ) -> Option<Node> {
        let key = targets.key.filter(|&key| key != site.method)?;
        // Any other use would keep the lookup where it is, without the cast before it.
        let as_argument = nodes.args[site.call].iter().filter(|&&arg| arg == site.method).count();
        self.0.get(&site.method).filter(|&&uses| uses == 1 + as_argument)?;
        let own = [site.method, nodes.args[site.call][0]];
        self.0.get(&own[1]).filter(|&&uses| uses == 1)?;
        let mut earlier = order[site.block][..site.position].iter().rev().take(REACH);
        let &guard = earlier.find(|node| !nodes.ops[**node].is_pure() && !own.contains(node))?;
        let [condition, _] = nodes.matches(guard, Op::Guard)?;
        let [class, target] = nodes.matches(condition, Op::IsSubclass)?;
        let target = symbol(nodes, target).filter(|_| class == key)?;
        let mut classes = targets.cases.iter().flat_map(|case| &case.keys);
        classes.all(|&class| vm.is_subclass(class, target) == Some(true)).then_some(guard)
    }
}

/// Takes `cast` out of the block of `site`, whose call is gone, and the lookups after it. Left
/// there, they would stand in for those of the call that is left, and run without the cast.
pub(super) fn remove_cast(Function { nodes, order, .. }: &mut Function, site: Site, cast: Node) {
    let removed = [cast, site.method, nodes.args[site.call][0]];
    let listed = &mut order[site.block];
    let first = listed.iter().rposition(|&node| node == cast).unwrap_or(listed.len());
    let mut kept = first;
    for index in first..listed.len() {
        listed[kept] = listed[index];
        kept += usize::from(!removed.contains(&listed[index]));
    }
    order.truncate(site.block, kept);
}
