//! Puts tests and bodies in place of a call.
//!
//! The block after the call, and that of its handler, become merges: their `result` and `caught`
//! nodes turn into phis, so no use has to change.

use smallvec::SmallVec;
use surmise_ir::{
    Block, CallInfo, Error, Function, Inst, Node, Op, Origin, Reason, Symbol, Type, check_types,
};

use super::casts::{LookupUses, remove_cast};
use super::splice::{Call, Merge};
use super::targets::Case;
use super::{Body, Inliner, Plan, Site};
use crate::edges::{add_edge, cut_after};
use crate::vm::{Pattern, Term};

impl Inliner<'_> {
    pub(super) fn dispatch(
        &mut self,
        Plan { mut site, targets, bodies, guards_to }: Plan,
        lookups: &LookupUses,
    ) -> Result<(), Error> {
        // Opening an invoke takes the results out of the next block, so calls there move up.
        let position = self.function.order[site.block].iter().rposition(|&node| node == site.call);
        site.position = position.expect("later calls of a block are opened first");
        let cast = lookups.cast(self.function, self.vm, site, &targets);
        let call = self.open(site);
        cast.into_iter().for_each(|cast| remove_cast(self.function, site, cast));
        // A failed guard resumes at the call. If that is past the cast, the cast has to come first.
        let args = &self.function.nodes.args;
        let skips_cast = |&before: &Node| cast.is_some_and(|cast| args[cast][1] != before);
        let leaves_to = guards_to.filter(skips_cast);
        let guards_to = guards_to.filter(|_| leaves_to.is_none());
        let (mut block, count) = (site.block, bodies.len());
        for ((case, body), place) in targets.cases.iter().zip(bodies).zip(1..) {
            let mut args = call.args.clone();
            // A method that is passed to itself is known here, so its lookup need not run.
            for arg in args.iter_mut().filter(|arg| **arg == site.method) {
                let known = Inst::new(Op::Symbol, Type::Ptr, &[]).with(case.method);
                *arg = self.function.append(block, known, call.origin);
            }
            let mut entrance = block;
            if let Some(key) = targets.key {
                let reason = if key == site.method { Reason::TARGET } else { Reason::CLASS };
                let guard = guards_to.filter(|_| place == count).map(|state| (state, reason));
                (entrance, block) = self.test(block, call.origin, key, case, guard);
                self.refine_receiver(entrance, call.origin, key, case, &mut args);
            }
            match body {
                Body::Pattern(pattern) => {
                    self.expand(entrance, &call, &args, &pattern, case.method)?
                }
                Body::Graph(callee) => {
                    self.memory.splicer.run(
                        self.function,
                        self.declarations,
                        entrance,
                        &call,
                        &args,
                        &callee,
                    );
                    self.memory.spare.push(callee);
                }
            }
        }
        if let Some(before) = leaves_to {
            self.function.cold[block] = true;
            self.repeat_cast(block, call.origin, cast);
            let operands = [before];
            let exit = Inst::new(Op::Deoptimize, Type::Void, &operands).with(Reason::CLASS);
            self.function.append(block, exit, call.origin);
        } else if targets.key.is_some() && guards_to.is_none() {
            self.function.cold[block] |= targets.is_complete;
            self.call_after_all(block, site, &call, cast);
        }
        Ok(())
    }

    /// Takes the call out of its block, which is left without a terminator.
    fn open(&mut self, site: Site) -> Call {
        let function = &mut *self.function;
        let (returned, thrown) = match function.graph.successors[site.block] {
            [returned, thrown] if function.nodes.ops[site.call] == Op::Invoke => {
                (returned, Some(thrown))
            }
            _ => (cut_after(function, site.block, site.position), None),
        };
        function.order.truncate(site.block, site.position);
        function.graph.successors.truncate(site.block, 0);
        let (args, state) = function.nodes.split_state(&function.nodes.args[site.call][1..]);
        Call {
            args: args.into(),
            state,
            origin: function.nodes.origin(site.call),
            signature: function.nodes.immediate::<CallInfo>(site.call).signature,
            returned: Merge::open(function, returned),
            thrown: thrown.map(|thrown| Merge::open(function, thrown)),
        }
    }

    /// Tests for `case` at the end of `block`. Gives the blocks where it matches and where not.
    fn test(
        &mut self,
        mut block: Block,
        origin: Origin,
        key: Node,
        case: &Case,
        guard: Option<(Node, Reason)>,
    ) -> (Block, Block) {
        let function = &mut *self.function;
        let matched = add_block_like(function, block);
        for (&expected, place) in case.keys.iter().zip(1..) {
            let expected = function.append(
                block,
                Inst::new(Op::Symbol, Type::Ptr, &[]).with(expected),
                origin,
            );
            let matches =
                function.append(block, Inst::new(Op::Eq, Type::I32, &[key, expected]), origin);
            add_edge(function, block, matched);
            if let Some((state, reason)) = guard.filter(|_| place == case.keys.len()) {
                function.append(
                    block,
                    Inst::new(Op::Guard, Type::Void, &[matches, state]).with(reason),
                    origin,
                );
                function.append(block, Inst::new(Op::Jump, Type::Void, &[]), origin);
            } else {
                function.append(block, Inst::new(Op::Branch, Type::Void, &[matches]), origin);
                let next = add_block_like(function, block);
                add_edge(function, block, next);
                block = next;
            }
        }
        (matched, block)
    }

    /// Hands the callee its receiver with the class that was tested for.
    fn refine_receiver(
        &mut self,
        block: Block,
        origin: Origin,
        key: Node,
        case: &Case,
        args: &mut [Node],
    ) {
        let (nodes, field) = (&self.function.nodes, self.vm.description().classes.field);
        if let (Some([object]), &[class]) = (nodes.matches(key, Op::LoadField), &case.keys[..])
            && Some(nodes.immediate(key)) == field
            && let Some(receiver) =
                args.iter_mut().find(|arg| nodes.unrefined(**arg) == nodes.unrefined(object))
            && nodes.types[object] == Type::Ref
        {
            *receiver = self.function.append(
                block,
                Inst::new(Op::Refine, Type::Ref, &[*receiver]).with(class),
                origin,
            );
        }
    }

    /// Makes `cast` again at the end of `block`, with a test of its own.
    fn repeat_cast(&mut self, block: Block, origin: Origin, cast: Option<Node>) {
        let Some(guard) = cast else { return };
        let nodes = &self.function.nodes;
        let [test, state] = [0, 1].map(|index| nodes.args[guard][index]);
        let (classes, kind) = ([0, 1].map(|it| nodes.args[test][it]), nodes.immediates[test]);
        let reason: Reason = nodes.immediate(guard);
        let test = Inst { op: Op::IsSubclass, ty: Type::I32, args: &classes, immediate: kind };
        let fits = self.function.append(block, test, origin);
        let operands = [fits, state];
        self.function.append(
            block,
            Inst::new(Op::Guard, Type::Void, &operands).with(reason),
            origin,
        );
    }

    /// Makes the original call in `block`, with a lookup of its own, so that other paths need none.
    fn call_after_all(&mut self, block: Block, site: Site, call: &Call, cast: Option<Node>) {
        self.repeat_cast(block, call.origin, cast);
        let function = &mut *self.function;
        let entry = function.nodes.args[site.call][0];
        let is_lookup =
            matches!(function.nodes.ops[site.method], Op::VirtualMethod | Op::InterfaceMethod);
        let mut copy = |node: Node, replaced: &[(Node, Node)]| {
            let inst = function.nodes.inst(node);
            let replace = |&arg| replaced.iter().find(|it| it.0 == arg).map_or(arg, |it| it.1);
            let args: SmallVec<[Node; 8]> = inst.args.iter().map(replace).collect();
            let Inst { op, ty, immediate, .. } = inst;
            let op = if op == Op::Invoke { Op::Call } else { op };
            function.append(block, Inst { op, ty, args: &args, immediate }, call.origin)
        };
        let method = (site.method, if is_lookup { copy(site.method, &[]) } else { site.method });
        let entry = (entry, copy(entry, &[method]));
        let node = copy(site.call, &[entry, method]);
        self.memory.settled.push(node);
        let block = call.catch(function, block, node);
        let types = &self.declarations.signature(call.signature).results;
        let result = |(&ty, immediate)| {
            function.append(
                block,
                Inst { op: Op::Result, ty, args: &[node], immediate },
                call.origin,
            )
        };
        let results: SmallVec<[Node; 2]> = types.iter().zip(0..).map(result).collect();
        call.returned.enter(function, block, &results, call.origin);
    }

    fn expand(
        &mut self,
        block: Block,
        call: &Call,
        args: &[Node],
        pattern: &Pattern,
        method: Symbol,
    ) -> Result<(), Error> {
        let declarations = self.declarations;
        let mut expander = Expander { inliner: self, block, origin: call.origin, args };
        let mut build = || {
            for &(object, field, term) in &pattern.stores {
                let args = [expander.object(object)?, expander.term(term)?];
                expander.add(Inst::new(Op::StoreField, Type::Void, &args).with(field))?;
            }
            let result = pattern.result.map(|term| expander.term(term)).transpose()?;
            let ty = result.map(|result| expander.inliner.function.nodes.types[result]);
            let fits = ty.as_slice() == declarations.signature(call.signature).results;
            fits.then_some(result)
                .ok_or(Error::Misuse("its pattern gives another result than the call"))
        };
        let part = || declarations.symbol_name(method).into();
        let result = build()
            .map_err(|error| Error::Description { part: part(), problem: error.to_string() })?;
        call.returned.enter(self.function, block, result.as_slice(), call.origin);
        Ok(())
    }
}

fn add_block_like(function: &mut Function, model: Block) -> Block {
    let block = function.add_block();
    function.cold[block] = function.cold[model];
    block
}

/// Makes the nodes of a [`Pattern`].
struct Expander<'a, 'b> {
    inliner: &'a mut Inliner<'b>,
    block: Block,
    origin: Origin,
    args: &'a [Node],
}

impl Expander<'_, '_> {
    fn add(&mut self, inst: Inst<'_>) -> Result<Node, Error> {
        check_types(self.inliner.function, self.inliner.declarations, inst)?;
        Ok(self.inliner.function.append(self.block, inst, self.origin))
    }

    fn term(&mut self, term: Term) -> Result<Node, Error> {
        match term {
            Term::Argument(index) => self
                .args
                .get(index as usize)
                .copied()
                .ok_or(Error::Misuse("its pattern names a missing argument")),
            Term::Constant(ty, bits) => self.add(Inst::constant(ty, bits)),
            Term::Boxed(ty, bits) => {
                let held = self.add(Inst::constant(ty, bits))?;
                self.add(Inst::new(Op::Box, Type::Tagged, &[held]))
            }
            Term::Field(object, ty, field) => {
                let object = self.object(object)?;
                self.add(Inst::new(Op::LoadField, ty, &[object]).with(field))
            }
        }
    }

    fn object(&mut self, index: u32) -> Result<Node, Error> {
        let arg = self.term(Term::Argument(index))?;
        let is_tagged = self.inliner.function.nodes.types[arg] == Type::Tagged;
        if is_tagged { self.add(Inst::new(Op::Unbox, Type::Ref, &[arg])) } else { Ok(arg) }
    }
}
