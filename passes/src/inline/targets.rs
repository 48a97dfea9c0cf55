//! Which methods a call is likely to reach, and how to tell them apart.

use std::cmp::Reverse;

use smallvec::{SmallVec, smallvec};
use surmise_ir::{Function, Node, Symbol};

use super::Site;
use crate::checks::lookup;
use crate::knowledge::symbol;
use crate::remark::source;
use crate::vm::{Feedback, Seen, Vm};

#[derive(Debug)]
pub(super) struct Targets {
    /// The class or method that is tested; none if the method is known.
    pub(super) key: Option<Node>,
    /// The most frequent comes first.
    pub(super) cases: Vec<Case>,
    /// Whether the call has never met anything else.
    pub(super) is_complete: bool,
    /// Whether some of the feedback was left out.
    pub(super) is_cut: bool,
    is_of_methods: bool,
    pub(super) calls: u64,
}

#[derive(Debug)]
pub(super) struct Case {
    pub(super) method: Symbol,
    /// The values of the key that lead to it.
    pub(super) keys: SmallVec<[Symbol; 2]>,
    calls: u64,
}

impl Targets {
    /// Whether knowing more about the caller is unlikely to tell another target. A lookup in a class
    /// may yet turn out to need no test.
    pub(super) fn is_sure(&self) -> bool {
        self.key.is_none() || self.is_of_methods && self.is_complete && self.cases.len() == 1
    }

    pub(super) fn of(function: &Function, vm: &dyn Vm, site: Site) -> Option<Self> {
        let (caller, position) = source(function, site.call);
        let Feedback { kind, mut counts, is_partial } = vm.feedback(caller, position);
        let is_of_methods = kind == Seen::Methods;
        let calls = counts.iter().map(|&(_, count)| u64::from(count)).sum();
        if let Some(method) = symbol(&function.nodes, site.method) {
            // A VM need not count a call whose target it knows.
            let calls = if counts.is_empty() { u64::MAX } else { calls };
            let cases = vec![Case { method, keys: SmallVec::new(), calls }];
            return Some(Self {
                key: None,
                cases,
                is_complete: true,
                is_cut: false,
                is_of_methods,
                calls,
            });
        }

        counts.sort_by_key(|&(_, count)| Reverse(count));
        let lookup =
            if kind == Seen::Classes { Some(lookup(function, site.method)?) } else { None };
        let method_for = |key| lookup.map_or(Some(key), |(_, slot)| vm.method(key, slot));
        let first = method_for(counts.first()?.0)?;
        if counts.len() > 1 && counts.iter().all(|&(key, _)| method_for(key) == Some(first)) {
            let cases = vec![Case { method: first, keys: smallvec![first], calls }];
            return Some(Self {
                key: Some(site.method),
                cases,
                is_complete: !is_partial,
                is_cut: false,
                is_of_methods,
                calls,
            });
        }

        let limit = vm.description().budget.polymorphism;
        let (is_cut, mut is_complete) =
            (counts.len() > limit, !is_partial && counts.len() <= limit);
        let mut cases = Vec::<Case>::new();
        for &(key, count) in counts.iter().take(limit) {
            let Some(method) = method_for(key) else {
                is_complete = false;
                continue;
            };
            let index = cases.iter().position(|case| case.method == method).unwrap_or_else(|| {
                cases.push(Case { method, keys: SmallVec::new(), calls: 0 });
                cases.len() - 1
            });
            cases[index].keys.push(key);
            cases[index].calls += u64::from(count);
        }
        cases.sort_by_key(|case| Reverse(case.calls));
        let key = Some(lookup.map_or(site.method, |(class, _)| class));
        Some(Self { key, cases, is_complete, is_cut, is_of_methods, calls })
    }
}
