//! Gets a callee's body, simplifies it for its arguments, and holds it against the budget.

use surmise_ir::{
    Block, Builder, CallInfo, Error, Function, Inst, Node, Op, Origin, STATE_DEPTH_LIMIT, Symbol,
    Type,
};

use super::{Body, Inliner, Site};
use crate::checks::is_resumable;
use crate::remark::Refusal;
use crate::vm::Callee;

/// Tiny callees may overdraw the total budget by this factor.
const OVERDRAFT: usize = 4;
/// The callees that are looked at may have this many times the nodes of the total budget.
const EFFORT: usize = 32;

type Judged<T = ()> = Result<T, Refusal>;

fn require(holds: bool, refusal: Refusal) -> Judged {
    holds.then_some(()).ok_or(refusal)
}

/// What a callee's nodes add up to.
#[derive(Default)]
struct Measure {
    size: usize,
    /// The most values in one of its states, if it has any.
    state_values: Option<usize>,
    frames: usize,
    assumes: bool,
}

impl Inliner<'_> {
    /// The body to put in place of the call at `site` if that goes to `method`.
    pub(super) fn body(&mut self, site: Site, method: Symbol) -> Result<Judged<Body>, Error> {
        let (vm, declarations) = (self.vm, self.declarations);
        let signature = self.function.nodes.immediate::<CallInfo>(site.call).signature;
        let source = match vm.callee(method) {
            Callee::Refused(reason) => return Ok(Err(Refusal::Vm(reason))),
            Callee::Pattern(pattern) => {
                return Ok(self.check_pins(site).map(|()| Body::Pattern(pattern)));
            }
            source => source,
        };
        if let Err(refusal) = self.check_pins(site).and_then(|()| self.check_effort(site, method)) {
            return Ok(Err(refusal));
        }
        let mut callee = self.memory.spare.pop().unwrap_or_default();
        if let Callee::Built { locals } = source {
            (callee.symbol, callee.signature) = (method, signature);
            let super::Inline { builder, reducer, .. } = self.memory;
            let mut builder = Builder::new(&mut callee, declarations, locals, builder, reducer);
            vm.build(method, &mut builder);
            builder.finish().map_err(|error| Error::Description {
                part: declarations.symbol_name(method).into(),
                problem: error.to_string(),
            })?;
        } else if let Callee::Ir(function) = source {
            let [own, called] =
                [function.signature, signature].map(|id| declarations.signature(id));
            if (&own.params, &own.results) != (&called.params, &called.results) {
                return Ok(Err(Refusal::Types));
            }
            callee.clone_from(function);
            callee.symbol = method;
        }
        self.account.built += callee.nodes.len();
        self.substitute_constants(site, &mut callee);
        self.memory.tidy.run(&mut callee, declarations, vm);
        let judged = self.judge(site, &callee);
        let remarks = self.memory.tidy.simplify.remarks();
        self.memory.remarks.extend(remarks.filter(|_| judged.is_ok()));
        Ok(match judged {
            Ok(()) => Ok(Body::Graph(callee)),
            Err(refusal) => {
                self.memory.spare.push(callee);
                Err(refusal)
            }
        })
    }

    fn check_pins(&self, site: Site) -> Judged {
        require(!self.function.nodes.immediate::<CallInfo>(site.call).repins, Refusal::OwnFrame)
    }

    /// What can be told before the callee is built.
    fn check_effort(&self, site: Site, method: Symbol) -> Judged {
        let budget = self.vm.description().budget;
        let around = self.function.sources(self.function.nodes.origin(site.call));
        require(
            around.filter(|&(function, _)| function == method).count() <= budget.recursion,
            Refusal::Recursive,
        )?;
        require(self.account.built <= budget.total.saturating_mul(EFFORT), Refusal::Budget)
    }

    /// Replaces the parameters whose arguments are constants or their boxes.
    fn substitute_constants(&self, site: Site, callee: &mut Function) {
        let (nodes, entry) = (&self.function.nodes, Block::ENTRY);
        let count =
            callee.order[entry].partition_point(|&node| callee.nodes.ops[node] == Op::Param);
        for index in 0..count {
            let param = callee.order[entry][index];
            let arg = nodes.args[site.call][1 + callee.nodes.immediates[param] as usize];
            match nodes.matches(arg, Op::Box) {
                Some([held]) if nodes.ops[held].floats() => {
                    let held = callee.append(entry, nodes.inst(held), Origin::default());
                    callee.nodes.replace(param, Inst::new(Op::Box, Type::Tagged, &[held]));
                }
                _ if nodes.ops[arg].floats() => callee.nodes.replace(param, nodes.inst(arg)),
                _ => {}
            }
        }
        let Function { nodes, order, .. } = callee;
        order[entry][..count].sort_by_key(|&node| nodes.ops[node] != Op::Param);
        order.retain(entry, |node| !nodes.ops[node].floats());
    }

    fn judge(&mut self, site: Site, callee: &Function) -> Judged {
        let (function, budget) = (&*self.function, self.vm.description().budget);
        let (nodes, account) = (&function.nodes, &self.account);
        let Measure { size, state_values, frames, assumes } = self.measure(site, callee)?;
        let state = nodes
            .split_state(&nodes.args[site.call])
            .1
            .filter(|&state| nodes.ops[state] == Op::State);
        require(state.is_some() || state_values.is_none(), Refusal::Stateless)?;
        let outer = || state.into_iter().flat_map(|state| nodes.frames(state));
        require(outer().count() + frames <= STATE_DEPTH_LIMIT as usize, Refusal::Deep)?;
        require(
            function.inlined.len() + callee.inlined.len() < usize::from(u16::MAX) / 2,
            Refusal::Budget,
        )?;
        let is_resumable = account.is_resumable && is_resumable(callee, self.declarations);
        require(is_resumable || !(assumes || account.assumes), Refusal::Assumption)?;

        let inlined = account.inlined + size;
        if size > budget.tiny {
            require(size <= budget.callee, Refusal::Large(size))?;
            require(!function.cold[site.block], Refusal::Cold)?;
            require(
                function.sources(nodes.origin(site.call)).count() <= budget.depth,
                Refusal::Deep,
            )?;
            let values = state_values
                .map_or(0, |own| own + outer().map(|frame| nodes.args[frame].len()).sum::<usize>());
            require(values <= budget.state_values, Refusal::States(values))?;
            require(inlined <= budget.total, Refusal::Budget)?;
        }
        require(inlined <= budget.total.saturating_mul(OVERDRAFT), Refusal::Budget)?;
        let account = &mut self.account;
        (account.inlined, account.is_resumable) = (inlined, is_resumable);
        account.assumes |= assumes;
        Ok(())
    }

    fn measure(&self, site: Site, callee: &Function) -> Judged<Measure> {
        let (nodes, mut measure) = (&callee.nodes, Measure::default());
        let caught = caught_by(self.function, site).map(|caught| self.function.nodes.types[caught]);
        for &node in
            callee.blocks().flat_map(|block| callee.phis[block].iter().chain(&callee.order[block]))
        {
            match nodes.ops[node] {
                Op::Param | Op::Result | Op::Jump => continue,
                Op::State => {
                    measure.state_values = measure.state_values.max(Some(nodes.args[node].len()));
                    measure.frames = measure.frames.max(nodes.frames(node).count());
                    continue;
                }
                // The numbers of virtual objects are each function's own.
                Op::TailCall | Op::ReturnAddress | Op::Rebuild => return Err(Refusal::OwnFrame),
                Op::Call => require(!nodes.immediate::<CallInfo>(node).repins, Refusal::OwnFrame)?,
                Op::Throw => require(
                    caught.is_none_or(|ty| ty == nodes.types[nodes.args[node][0]]),
                    Refusal::Types,
                )?,
                Op::Assume => measure.assumes = true,
                _ => {}
            }
            measure.size += 1;
        }
        Ok(measure)
    }
}

/// The node that receives what the call at `site` throws.
fn caught_by(function: &Function, site: Site) -> Option<Node> {
    let handler = *function.graph.successors[site.block]
        .get(1)
        .filter(|_| function.nodes.ops[site.call] == Op::Invoke)?;
    Some(function.order[handler][0]).filter(|&first| function.nodes.ops[first] == Op::Caught)
}
