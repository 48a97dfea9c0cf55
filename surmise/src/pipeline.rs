//! The passes, in one table.

use surmise_ir::{Declarations, Error, Function, Op};
use surmise_passes::vm::Vm;
use surmise_passes::{
    Branches, ControlFlow, DeadCode, Escape, Hoist, Inline, Layout, Lower, Peel, Ranges, Remark,
    Representation, Simplify, Split, Thread, form_selects, remove_dead_stores,
};

/// Objects in fields of objects are removed to this depth.
const ESCAPE_ROUNDS: usize = 4;
/// Conditions within conditions are threaded to this depth.
const THREAD_ROUNDS: usize = 3;

/// A function, its analyses, and the memory of each pass.
#[derive(Debug, Default)]
pub(crate) struct Workspace {
    pub(crate) function: Function,
    pub(crate) flow: ControlFlow,
    pub(crate) layout: Layout,
    pub(crate) split: Split,
    pub(crate) remarks: Vec<Remark>,
    branches: Branches,
    simplify: Simplify,
    inline: Inline,
    thread: Thread,
    peel: Peel,
    representation: Representation,
    escape: Escape,
    hoist: Hoist,
    ranges: Ranges,
    dead_code: DeadCode,
    lower: Lower,
}

/// What a pass may read beside the function.
#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub(crate) declarations: &'a Declarations,
    pub(crate) vm: &'a dyn Vm,
    pub(crate) pointer_bits: u32,
    /// Whether the function has any guard or managed operation.
    pub(crate) is_speculative: bool,
}

/// What a pass has left for others to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Change {
    /// The analysis of the graph is out of date.
    pub(crate) edges: bool,
    /// There may be more to simplify.
    pub(crate) values: bool,
}

impl Change {
    const NONE: Self = Self { edges: false, values: false };

    fn edges(edges: bool) -> Self {
        Self { edges, values: false }
    }

    fn values(values: bool) -> Self {
        Self { edges: false, values }
    }

    fn both(changed: bool) -> Self {
        Self { edges: changed, values: changed }
    }
}

/// Which functions [`Unit::optimize`](crate::Unit::optimize) runs a pass on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum When {
    Always,
    Speculative,
    /// Speculative ones, if a pass has left more to simplify.
    Unsettled,
}

/// One step from IR to IR.
#[derive(Debug)]
pub struct Pass {
    /// Its name in timings and errors.
    pub name: &'static str,
    pub(crate) when: When,
    /// Whether it reads the analysis of the graph, which the driver then brings up to date.
    pub(crate) needs_flow: bool,
    pub(crate) run: fn(&mut Workspace, Context<'_>) -> Result<Change, Error>,
}

impl Workspace {
    fn simplify(&mut self, context: Context<'_>) -> Result<Change, Error> {
        let vm = context.is_speculative.then_some(context.vm);
        let changed = self.simplify.run(&mut self.function, context.declarations, &self.flow, vm);
        self.remarks.extend(self.simplify.remarks());
        Ok(Change::both(changed))
    }

    /// Each round's copies are simplified and joined to their neighbours, which may show more.
    fn thread(&mut self, context: Context<'_>) -> Result<Change, Error> {
        let mut rounds = 0;
        while rounds < THREAD_ROUNDS && self.thread.run(&mut self.function, &self.flow) {
            rounds += 1;
            self.flow.compute(&self.function.graph);
            self.simplify(context)?;
            self.branches.run(&mut self.function);
            self.flow.compute(&self.function.graph);
        }
        Ok(Change::values(rounds > 0))
    }

    fn remove_dead_code(&mut self, context: Context<'_>) {
        let Function { nodes, phis, order, .. } = &mut self.function;
        self.dead_code.run(nodes, context.declarations, phis, order);
    }
}

const BRANCHES: Pass = Pass {
    name: "branches",
    when: When::Always,
    needs_flow: false,
    run: |w, _| Ok(Change::edges(w.branches.run(&mut w.function))),
};

const RESIMPLIFY: Pass =
    Pass { name: "simplify", when: When::Unsettled, needs_flow: true, run: Workspace::simplify };

impl Pass {
    /// What [`Unit::optimize`](crate::Unit::optimize) runs. A function without guards or managed
    /// operations skips the passes that are about those.
    ///
    /// The passes that reshape the graph come first, so that it is usually analyzed only once.
    pub const OPTIMIZATIONS: &[Self] = &[
        Self {
            name: "selects",
            when: When::Always,
            needs_flow: false,
            run: |w, _| Ok(Change::edges(form_selects(&mut w.function))),
        },
        BRANCHES,
        Self { when: When::Always, ..RESIMPLIFY },
        RESIMPLIFY,
        Self {
            name: "inline",
            when: When::Speculative,
            needs_flow: false,
            run: |w, context| {
                let changed = w.inline.run(&mut w.function, context.declarations, context.vm);
                w.remarks.append(&mut w.inline.remarks);
                Ok(Change::edges(changed?))
            },
        },
        Self { when: When::Speculative, ..BRANCHES },
        Self { name: "thread", when: When::Speculative, needs_flow: true, run: Workspace::thread },
        Self {
            name: "peel",
            when: When::Speculative,
            needs_flow: true,
            run: |w, context| {
                Ok(Change::both(w.peel.run(&mut w.function, context.declarations, &w.flow)))
            },
        },
        RESIMPLIFY,
        Self {
            name: "unbox_phis",
            when: When::Speculative,
            needs_flow: true,
            run: |w, _| Ok(Change::values(w.representation.unbox_phis(&mut w.function, &w.flow))),
        },
        RESIMPLIFY,
        Self {
            name: "escape",
            when: When::Speculative,
            needs_flow: true,
            run: |w, context| {
                let mut round = || {
                    w.function.nodes.ops.values().contains(&Op::Allocate) && {
                        w.remove_dead_code(context);
                        w.escape.run(&mut w.function, context.declarations, &w.flow)
                    }
                };
                let rounds = (0..ESCAPE_ROUNDS).take_while(|_| round()).count();
                if rounds > 0 {
                    // Fields that were merged have become phis.
                    w.representation.unbox_phis(&mut w.function, &w.flow);
                }
                Ok(Change::values(rounds > 0))
            },
        },
        RESIMPLIFY,
        Self {
            name: "dead_stores",
            when: When::Always,
            needs_flow: false,
            run: |Workspace { function: Function { nodes, order, .. }, .. }, context| {
                remove_dead_stores(nodes, context.declarations, order);
                Ok(Change::NONE)
            },
        },
        Self {
            name: "hoist",
            when: When::Always,
            needs_flow: true,
            run: |w, context| {
                w.hoist.run(&mut w.function, context.declarations, &w.flow);
                Ok(Change::NONE)
            },
        },
        Self {
            name: "ranges",
            when: When::Always,
            needs_flow: true,
            run: |w, context| {
                w.ranges.run(&mut w.function, context.declarations, &w.flow);
                Ok(Change::NONE)
            },
        },
        Self {
            name: "sink_boxes",
            when: When::Speculative,
            needs_flow: true,
            run: |w, _| {
                w.representation.sink_boxes(&mut w.function, &w.flow);
                Ok(Change::NONE)
            },
        },
        Self {
            name: "dead_code",
            when: When::Always,
            needs_flow: false,
            run: |w, context| {
                w.remove_dead_code(context);
                Ok(Change::NONE)
            },
        },
    ];

    /// What [`Unit::compile`](crate::Unit::compile) runs first on a function with managed operations.
    pub const LOWER: Self = Self {
        name: "lower",
        when: When::Speculative,
        needs_flow: true,
        run: |w, Context { declarations, vm, pointer_bits, .. }| {
            let blocks = w.function.graph.len();
            w.lower.run(&mut w.function, declarations, &w.flow, vm.description(), pointer_bits)?;
            Ok(Change::edges(w.function.graph.len() > blocks))
        },
    };

    /// What [`Unit::compile`](crate::Unit::compile) runs next for a 32-bit target.
    pub const SPLIT: Self = Self {
        name: "split",
        when: When::Always,
        needs_flow: true,
        run: |w, context| {
            if w.split.run(&mut w.function, &w.flow) {
                w.remove_dead_code(context);
            }
            Ok(Change::NONE)
        },
    };

    /// What [`Unit::compile`](crate::Unit::compile) runs before it generates code.
    pub const LAYOUT: Self = Self {
        name: "layout",
        when: When::Always,
        needs_flow: true,
        run: |w, _| {
            w.layout.run(&mut w.function, &w.flow);
            Ok(Change::NONE)
        },
    };
}
