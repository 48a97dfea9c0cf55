//! The passes, in one table.

use surmise_ir::{Declarations, Function};
use surmise_passes::{
    Branches, ControlFlow, DeadCode, Hoist, Layout, Ranges, Simplify, Split, form_selects,
    remove_dead_stores,
};

/// A function, its analyses, and the memory of each pass.
#[derive(Debug, Default)]
pub(crate) struct Workspace {
    pub(crate) function: Function,
    pub(crate) flow: ControlFlow,
    pub(crate) layout: Layout,
    pub(crate) split: Split,
    branches: Branches,
    simplify: Simplify,
    hoist: Hoist,
    ranges: Ranges,
    dead_code: DeadCode,
}

/// What a pass did to the edges between blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Edges {
    Kept,
    Changed,
}

impl From<bool> for Edges {
    fn from(changed: bool) -> Self {
        if changed { Self::Changed } else { Self::Kept }
    }
}

/// One step from IR to IR.
#[derive(Debug)]
pub struct Pass {
    /// Its name in timings and errors.
    pub name: &'static str,
    /// Whether it reads the analysis of the graph, which the driver then brings up to date.
    pub(crate) needs_flow: bool,
    pub(crate) run: fn(&mut Workspace, &Declarations) -> Edges,
}

impl Pass {
    /// What [`Unit::optimize`](crate::Unit::optimize) runs.
    ///
    /// The passes that reshape the graph come first, so that it is usually analyzed only once.
    pub const OPTIMIZATIONS: &[Self] = &[
        Self {
            name: "selects",
            needs_flow: false,
            run: |w, _| form_selects(&mut w.function).into(),
        },
        Self {
            name: "branches",
            needs_flow: false,
            run: |w, _| w.branches.run(&mut w.function).into(),
        },
        Self {
            name: "simplify",
            needs_flow: true,
            run: |w, declarations| w.simplify.run(&mut w.function, declarations, &w.flow).into(),
        },
        Self {
            name: "dead_stores",
            needs_flow: false,
            run: |Workspace { function: Function { nodes, order, .. }, .. }, declarations| {
                remove_dead_stores(nodes, declarations, order);
                Edges::Kept
            },
        },
        Self {
            name: "hoist",
            needs_flow: true,
            run: |w, declarations| {
                w.hoist.run(&mut w.function, declarations, &w.flow);
                Edges::Kept
            },
        },
        Self {
            name: "ranges",
            needs_flow: true,
            run: |w, declarations| {
                w.ranges.run(&mut w.function, declarations, &w.flow);
                Edges::Kept
            },
        },
        Self {
            name: "dead_code",
            needs_flow: false,
            run: |w, declarations| {
                let Function { nodes, phis, order, .. } = &mut w.function;
                w.dead_code.run(nodes, declarations, phis, order);
                Edges::Kept
            },
        },
    ];

    /// What [`Unit::compile`](crate::Unit::compile) runs first for a 32-bit target.
    pub const SPLIT: Self = Self {
        name: "split",
        needs_flow: true,
        run: |w, declarations| {
            if w.split.run(&mut w.function, &w.flow) {
                let Function { nodes, phis, order, .. } = &mut w.function;
                w.dead_code.run(nodes, declarations, phis, order);
            }
            Edges::Kept
        },
    };

    /// What [`Unit::compile`](crate::Unit::compile) runs before it generates code.
    pub const LAYOUT: Self = Self {
        name: "layout",
        needs_flow: true,
        run: |w, _| {
            w.layout.run(&mut w.function, &w.flow);
            Edges::Kept
        },
    };
}
