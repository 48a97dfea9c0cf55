//! Replaces calls of a method's `entry` by the method's own code.
//!
//! Each round decides about all such calls, hottest first, and then splices the callees in.
//! Simplifying afterwards carries types into them and out of their results, which may tell more
//! targets. That walks the whole function, so it waits until no call with one sure target is left.
//! The rounds and all work on callees are bounded by the [`Budget`].

mod callees;
mod casts;
mod dispatch;
mod splice;
mod targets;

use std::cmp::Reverse;

use surmise_ir::{
    Block, BuilderMemory, CallInfo, Declarations, Effects, Error, Function, Inst, Node, Op, Origin,
    Set, Symbol, Type,
};

use crate::checks::is_resumable;
use crate::edges::Pruner;
use crate::knowledge::symbol;
use crate::remark::{Decision, Entrance, Refusal, Remark};
#[cfg(doc)]
use crate::vm::Budget;
use crate::vm::{Pattern, Vm};
use crate::{Branches, ControlFlow, DeadCode, Reducer, Simplify};
use casts::LookupUses;
use targets::Targets;

/// Even tiny callees nest no deeper.
const ROUNDS: usize = 8;

/// The pass.
#[derive(Debug, Default)]
pub struct Inline {
    /// What was decided, in order. The caller takes them.
    pub remarks: Vec<Remark>,
    /// The calls that are decided for good.
    settled: Vec<Node>,
    is_settled: Set<Node>,
    builder: BuilderMemory,
    reducer: Reducer,
    tidy: Tidy,
    pruner: Pruner,
    splicer: splice::Splicer,
    /// Memory for callees.
    spare: Vec<Function>,
}

/// The passes that a callee goes through before it is measured, and the caller after each round.
#[derive(Debug, Default)]
struct Tidy {
    branches: Branches,
    flow: ControlFlow,
    simplify: Simplify,
    dead_code: DeadCode,
}

impl Tidy {
    fn run(&mut self, function: &mut Function, declarations: &Declarations, vm: &dyn Vm) {
        // The second time removes the phis of the branches that the first has decided.
        for _ in 0..2 {
            self.branches.run(function);
            self.flow.compute(&function.graph);
            if !self.simplify.run(function, declarations, &self.flow, Some(vm)) {
                break;
            }
        }
        let Function { nodes, phis, order, .. } = function;
        self.dead_code.run(nodes, declarations, phis, order);
    }
}

/// A call that may be inlined.
#[derive(Clone, Copy, Debug)]
struct Site {
    call: Node,
    block: Block,
    /// Its place in the block, when it was found.
    position: usize,
    method: Node,
    /// The state to guard to, if nothing has happened since.
    before: Option<Node>,
}

/// One target's code.
#[derive(Debug)]
#[allow(clippy::large_enum_variant, reason = "most bodies are graphs")]
enum Body {
    Graph(Function),
    Pattern(Pattern),
}

/// What replaces a call.
#[derive(Debug)]
struct Plan {
    site: Site,
    targets: Targets,
    /// One for each of the targets' cases.
    bodies: Vec<Body>,
    /// The state that the last test guards to, in place of going on to the call.
    guards_to: Option<Node>,
}

/// What has gone into one function so far.
#[derive(Debug, Default)]
struct Account {
    inlined: usize,
    /// The nodes of all callees that were looked at.
    built: usize,
    assumes: bool,
    is_resumable: bool,
    /// Callees have been spliced in since the function was last simplified.
    is_untidy: bool,
}

struct Inliner<'a> {
    memory: &'a mut Inline,
    function: &'a mut Function,
    declarations: &'a Declarations,
    vm: &'a dyn Vm,
    account: Account,
}

impl Inline {
    /// Inlines calls into `function`, which is simplified, and tells whether there were any.
    ///
    /// # Errors
    /// If the VM makes a mistake in a callee's body.
    pub fn run(
        &mut self,
        function: &mut Function,
        declarations: &Declarations,
        vm: &dyn Vm,
    ) -> Result<bool, Error> {
        if !function.nodes.ops.values().contains(&Op::Entry) {
            return Ok(false);
        }
        self.settled.clear();
        let account =
            Account { is_resumable: is_resumable(function, declarations), ..Account::default() };
        let mut inliner = Inliner { memory: self, function, declarations, vm, account };
        let mut rounds = 0;
        while rounds < ROUNDS {
            match inliner.round()? {
                true => rounds += 1,
                false if inliner.tidy() => {}
                false => break,
            }
        }
        inliner.tidy();
        inliner.finish(if rounds == ROUNDS { Refusal::Deep } else { Refusal::Unknown });
        Ok(rounds > 0)
    }
}

impl Inliner<'_> {
    fn round(&mut self) -> Result<bool, Error> {
        self.account.assumes = self.function.nodes.ops.values().contains(&Op::Assume);
        let sites = self.sites().into_iter();
        let mut found: Vec<_> = sites
            .filter_map(|site| Some((site, Targets::of(self.function, self.vm, site)?)))
            .collect();
        if self.account.is_untidy {
            found.retain(|(_, targets)| targets.is_sure());
        }
        found.sort_by_key(|(_, targets)| Reverse(targets.calls));
        let mut plans = Vec::new();
        for (site, targets) in found {
            self.memory.settled.push(site.call);
            plans.extend(self.plan(site, targets)?);
        }
        if plans.is_empty() {
            return Ok(false);
        }
        // From the end of each block, so that cutting it moves each node once.
        plans.sort_by_key(|plan| Reverse((plan.site.block, plan.site.position)));
        let lookups = LookupUses::count(self.function);
        plans.into_iter().try_for_each(|plan| self.dispatch(plan, &lookups))?;
        self.memory.pruner.run(self.function);
        self.account.is_untidy = true;
        Ok(true)
    }

    /// Simplifies the function if it has changed, and tells whether it had.
    fn tidy(&mut self) -> bool {
        let (Inline { tidy, remarks, .. }, is_untidy) =
            (&mut *self.memory, std::mem::take(&mut self.account.is_untidy));
        if is_untidy {
            tidy.run(self.function, self.declarations, self.vm);
            remarks.extend(tidy.simplify.remarks());
        }
        is_untidy
    }

    /// The calls that are not decided yet.
    fn sites(&mut self) -> Vec<Site> {
        let (Function { nodes, order, .. }, Inline { settled, is_settled, .. }) =
            (&*self.function, &mut *self.memory);
        is_settled.reset(nodes.len());
        settled.iter().for_each(|&call| _ = is_settled.insert(call));
        let mut sites = Vec::new();
        for block in order.keys() {
            // The entry that has been loaded since the last effect.
            let mut current = Node::NONE;
            for (position, &call) in
                order[block].iter().enumerate().filter(|(_, node)| !nodes.ops[**node].is_pure())
            {
                if matches!(nodes.ops[call], Op::Call | Op::Invoke)
                    && let entry = nodes.args[call][0]
                    && let Some([method, state]) = nodes.matches(entry, Op::Entry)
                    && !is_settled.contains(call)
                {
                    let before =
                        (entry == current && nodes.types[state] == Type::State).then_some(state);
                    sites.push(Site { call, block, position, method, before });
                }
                if nodes.ops[call] == Op::Entry {
                    current = call;
                } else if !Effects::of(nodes, self.declarations, call).writes.is_empty() {
                    current = Node::NONE;
                }
            }
        }
        sites
    }

    fn plan(&mut self, site: Site, mut targets: Targets) -> Result<Option<Plan>, Error> {
        let mut bodies = Vec::new();
        for case in std::mem::take(&mut targets.cases) {
            match self.body(site, case.method)? {
                Ok(body) => {
                    bodies.push(body);
                    targets.cases.push(case);
                }
                Err(refusal) => {
                    targets.is_complete = false;
                    self.remark(site, Some(case.method), Decision::Refused(refusal));
                }
            }
        }
        if targets.is_cut {
            self.remark(site, None, Decision::Refused(Refusal::Megamorphic));
        }
        let guards_to = site.before.filter(|_| targets.is_complete && self.vm.can_recompile());
        for (case, place) in targets.cases.iter().zip(1..) {
            let entrance = match targets.key {
                None => Entrance::Static,
                Some(_) if guards_to.is_none() || place < bodies.len() => Entrance::Diamond,
                Some(key) if key == site.method => Entrance::MethodGuard,
                Some(_) => Entrance::ClassGuard,
            };
            self.remark(site, Some(case.method), Decision::Inlined(entrance));
        }
        Ok((!bodies.is_empty()).then_some(Plan { site, targets, bodies, guards_to }))
    }

    /// Explains the calls that are left, and frees them from the states that no guard needs now.
    fn finish(&mut self, refusal: Refusal) {
        for site in self.sites() {
            self.remark(site, None, Decision::Refused(refusal));
        }
        self.memory.settled.clear();
        let dead = self.function.append(
            Block::ENTRY,
            Inst::new(Op::Dead, Type::Void, &[]),
            Origin::default(),
        );
        for site in self.sites() {
            let (own, nodes) = (self.function.symbol, &mut self.function.nodes);
            let entry = nodes.args[site.call][0];
            nodes.args[entry][1] = dead;
            // This frame is abandoned as soon as the method has other code.
            if symbol(nodes, site.method) == Some(own)
                && nodes.immediate::<CallInfo>(site.call) == self.function.signature.into()
                && self.account.is_resumable
                && self.vm.can_recompile()
            {
                nodes.args[site.call][0] = site.method;
                self.remark(site, Some(own), Decision::MadeDirect);
            }
        }
    }

    fn remark(&mut self, site: Site, callee: Option<Symbol>, decision: Decision) {
        self.memory.remarks.push(Remark::about(self.function, site.call, callee, decision));
    }
}
