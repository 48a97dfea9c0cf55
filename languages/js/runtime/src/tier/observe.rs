//! Turns a function's feedback, and what earlier runs have seen, into its profile.

use std::cmp::Reverse;

use surmise_js_bytecode::SlotKind;

use super::plans::{Global, Receivers};
use super::{Calls, Case, GlobalPlan, Instance, Keyed, Profile, ShapeKey, Shapes, Site};
use crate::feedback::{CacheState, CallSite, GlobalCache, PropertyCache, Slot};
use crate::function::Code;
use crate::heap::{Gc, STRING_SHAPE};
use crate::vm::Vm;

/// The most shapes or callees that a site is specialized for.
const MAX_CASES: usize = 4;

pub(super) fn profile(vm: &Vm, code: Gc<Code>) -> Profile {
    let linked = code.link(vm);
    let history = linked.history.borrow();
    let earlier = &history.earlier;
    let sites = linked.bytecode.slot_offsets().filter_map(|(offset, kind)| {
        let site = observe(vm, kind, linked.feedback.slot(offset, kind), earlier.site(offset))?;
        Some((offset, site))
    });
    let hot =
        earlier.hot.iter().chain(history.versions.keys().filter(|it| !earlier.hot.contains(it)));
    Profile {
        calls: earlier.calls.saturating_add(code.calls.get()),
        sites: sites.collect(),
        failures: [&earlier.failures[..], &history.failures].concat(),
        hot: hot.copied().collect(),
    }
}

fn observe(vm: &Vm, kind: SlotKind, slot: Slot<'_>, earlier: Option<&Site>) -> Option<Site> {
    match slot {
        Slot::Operands(operands) => {
            let before = if let Some(&Site::Operands(seen)) = earlier { seen } else { 0 };
            Some(operands.0.get() | before).filter(|&seen| seen != 0).map(Site::Operands)
        }
        Slot::Named(cache) => named(vm, kind, cache, earlier),
        Slot::Keyed(live) => {
            let before =
                if let Some(&Site::Keyed(keyed)) = earlier { keyed } else { Keyed::default() };
            let keyed = Keyed {
                element_kinds: before.element_kinds | live.element_kinds.get(),
                element_types: before.element_types | live.element_types.get(),
                string: before.string | live.string.get(),
                out_of_bounds: before.out_of_bounds | live.out_of_bounds.get(),
                other: before.other | live.named.get() | live.generic.get(),
            };
            (keyed != Keyed::default()).then_some(Site::Keyed(keyed))
        }
        Slot::Global(cache) => global(vm, kind, cache, earlier),
        Slot::Call(site) => calls(vm, site, earlier),
        Slot::Literal(shape) => {
            shape.try_get().map(|it| Site::Literal(it.key)).or(earlier.cloned())
        }
        Slot::Loop => None,
    }
}

fn named(vm: &Vm, kind: SlotKind, cache: &PropertyCache, earlier: Option<&Site>) -> Option<Site> {
    let (before, was_partial) = match earlier {
        Some(Site::Named(Shapes { cases, is_partial })) => (&cases[..], *is_partial),
        _ if cache.state.get() == CacheState::Uninitialized => return None,
        _ => (&[][..], false),
    };
    let mut entries: Vec<_> = cache.entries().filter(|entry| entry.shape.get() != 0).collect();
    entries.sort_by_key(|entry| Reverse(entry.hits.get()));
    let live = entries.iter().map(|entry| match entry.shape.get() {
        STRING_SHAPE => (ShapeKey::STRING, None),
        id => (vm.shapes.get(id).key, None),
    });
    let (mut cases, mut is_partial) =
        (Vec::<Case>::new(), was_partial || cache.state.get() == CacheState::Megamorphic);
    for (shape, kept) in before.iter().map(|case| (case.shape, Some(case.plan))).chain(live) {
        // A cache entry may be stale, so the plan is worked out anew.
        let plan = Receivers::with_key(vm, shape)
            .map_or(kept, |receivers| Some(receivers.plan(vm, kind, cache.name.get())?.0));
        match plan {
            _ if cases.iter().any(|case| case.shape == shape) => {}
            Some(plan) if cases.len() < MAX_CASES => cases.push(Case { shape, plan }),
            _ => is_partial = true,
        }
    }
    Some(Site::Named(Shapes { cases, is_partial }))
}

fn global(vm: &Vm, kind: SlotKind, cache: &GlobalCache, earlier: Option<&Site>) -> Option<Site> {
    let before = match earlier {
        Some(&Site::Global(plan)) => plan,
        _ if !cache.has_run.get() => return None,
        _ => None,
    };
    let Some(global) = Global::named(vm, cache.name) else {
        return Some(Site::Global(before.filter(|_| vm.tier.is_ahead_of_time.get())));
    };
    let plan = global.load_plan();
    Some(Site::Global(if matches!(kind, SlotKind::StoreGlobal { .. }) {
        // The first assignment is left to the interpreter, since it may be the only one.
        let has_changed = !global.variable.is_constant() || before.is_some();
        (global.is_writable && has_changed).then_some(GlobalPlan::Variable)
    } else {
        // What differs from run to run is not worth a guess.
        Some(if before.is_none_or(|before| before == plan) { plan } else { GlobalPlan::Variable })
    }))
}

fn calls(vm: &Vm, site: &CallSite, earlier: Option<&Site>) -> Option<Site> {
    let mut calls =
        if let Some(Site::Call(calls)) = earlier { calls.clone() } else { Calls::default() };
    for (code, count) in site.targets() {
        let (callee, is_full) = (code.callee(), calls.targets.len() == MAX_CASES);
        match calls.targets.iter_mut().find(|(known, _)| *known == callee) {
            Some((_, total)) => *total = total.saturating_add(count),
            None if is_full => calls.is_partial = true,
            None => calls.targets.push((callee, count)),
        }
    }
    calls.is_partial |= site.is_partial.get();
    calls.seen |= site.operands.get();
    if site.instance.get() != 0 {
        let shape = vm.shapes.try_get(site.instance.get());
        let live = shape.map(|shape| Instance { shape: shape.key, slots: shape.inline_slots });
        calls.instance = live.filter(|_| earlier.is_none() || calls.instance == live);
    }
    (!calls.targets.is_empty()).then_some(Site::Call(calls))
}
