//! Replaces each managed operation by machine operations and cold blocks, as the VM describes them.
//!
//! One walk in dominator order, linear in nodes. It also leaves out the write barriers of the object
//! that was allocated last, as long as nothing can have collected.

use smallvec::SmallVec;
use surmise_ir::{
    Access, Block, Builder, BuilderMemory, Column, Declarations, Effects, Entity, Error, Function,
    Heap, Immediate, Node, Nodes, Op, Reason, Rewriter, Symbol, Type, Value,
};

use crate::forwarding::Forwarding;
use crate::vm::{Description, address_in, load_from_thread};
use crate::{ControlFlow, Reducer};

/// How deeply expansions may use managed operations in turn.
const ROUND_LIMIT: usize = 8;

/// The pass.
#[derive(Debug, Default)]
pub struct Lower {
    builder: BuilderMemory,
    reducer: Reducer,
    forwarding: Forwarding,
    pending: Vec<Node>,
    /// Where each block ends, once expansions have cut it.
    ends: Column<Block, Block>,
    /// The object that is fresh at the end of each block.
    fresh: Column<Block, Node>,
    /// The analysis of the graph between rounds.
    flow: ControlFlow,
}

impl Lower {
    /// Lowers `function` for a target whose addresses have `pointer_bits`.
    ///
    /// # Errors
    /// If a part of `description` is missing, or makes a mistake.
    pub fn run(
        &mut self,
        function: &mut Function,
        declarations: &Declarations,
        flow: &ControlFlow,
        description: &Description,
        pointer_bits: u32,
    ) -> Result<(), Error> {
        let (mut first, mut own) = (function.nodes.len(), std::mem::take(&mut self.flow));
        self.round(function, declarations, flow, description, pointer_bits)?;
        for round in 1.. {
            let Some(op) = function.nodes.ops.values()[first..].iter().find(|op| op.is_managed())
            else {
                break;
            };
            if round == ROUND_LIMIT {
                let problem = "its expansion leads back to it".into();
                return Err(Error::Description { part: op.to_string(), problem });
            }
            first = function.nodes.len();
            own.compute(&function.graph);
            self.round(function, declarations, &own, description, pointer_bits)?;
        }
        self.flow = own;
        Ok(())
    }

    fn round(
        &mut self,
        function: &mut Function,
        declarations: &Declarations,
        flow: &ControlFlow,
        description: &Description,
        pointer_bits: u32,
    ) -> Result<(), Error> {
        let Self { builder, reducer, forwarding, pending, ends, fresh: fresh_at_end, .. } = self;
        forwarding.reset(function.nodes.len());
        ends.reset(function.graph.len(), Block::NONE);
        fresh_at_end.reset(function.graph.len(), Node::NONE);
        let mut rewriter = Rewriter::new(function, declarations, builder, reducer);
        for &block in &flow.order {
            let incoming = rewriter.function().graph.predecessors[block]
                .iter()
                .map(|&from| fresh_at_end[from]);
            let mut fresh =
                incoming.reduce(|a, b| if a == b { a } else { Node::NONE }).unwrap_or_default();
            rewriter.enter(
                block,
                flow.dominators.parent(block).map(|parent| ends[parent]),
                pending,
            );
            for &node in &*pending {
                let nodes = &mut rewriter.function().nodes;
                let op = nodes.ops[node];
                let needs_barrier = op.is_managed() && needs_barrier(nodes, node, fresh);
                if (op.is_managed() || op.is_call())
                    && Effects::of(nodes, declarations, node).collects
                {
                    fresh = if op == Op::Allocate { node } else { Node::NONE };
                }
                forwarding.rewrite_operands(nodes, node);
                if op.is_managed() || (op.is_guard() && description.guard_countdown.is_some()) {
                    let expansion =
                        Expansion::of(nodes, node, description, pointer_bits, needs_barrier);
                    if let Some(result) = expansion.run(&mut rewriter, declarations, node)? {
                        forwarding.replace(node, result);
                    }
                }
                if !op.is_managed() {
                    ends[block] = rewriter.keep(node);
                }
            }
            fresh_at_end[block] = fresh;
        }
        rewriter.finish(ends.values())?;
        forwarding.rewrite_phis(function, &flow.order);
        Ok(())
    }
}

fn needs_barrier(nodes: &Nodes, node: Node, fresh: Node) -> bool {
    let [object, .., value] = nodes.args[node] else { return false };
    let held = nodes.matches(value, Op::Box).map_or(value, |[held]| held);
    let may_be_reference = nodes.types[held].is_traced() && nodes.ops[held] != Op::Const;
    may_be_reference && nodes.types[object] == Type::Ref && nodes.unrefined(object) != fresh
}

/// One node, with all that its expansion needs.
struct Expansion<'a> {
    description: &'a Description,
    op: Op,
    ty: Type,
    immediate: u64,
    args: SmallVec<[Value; 4]>,
    state: Option<Value>,
    /// The symbol of an `apply`.
    operation: Option<Symbol>,
    pointer_bits: u32,
    needs_barrier: bool,
}

/// A result, or the name of a part of the description that is missing.
type Expanded = Result<Option<Value>, &'static str>;

impl<'a> Expansion<'a> {
    fn of(
        nodes: &Nodes,
        node: Node,
        description: &'a Description,
        pointer_bits: u32,
        needs_barrier: bool,
    ) -> Self {
        let (op, ty, immediate, args) =
            (nodes.ops[node], nodes.types[node], nodes.immediates[node], &nodes.args[node]);
        let state = nodes.split_state(args).1.map(|state| nodes.value(state));
        let operation = (op == Op::Apply).then(|| nodes.immediate(args[0]));
        let args = args.iter().map(|&arg| nodes.value(arg)).collect();
        Self { description, op, ty, immediate, args, state, operation, pointer_bits, needs_barrier }
    }

    fn run(
        &self,
        rewriter: &mut Rewriter<'_>,
        declarations: &Declarations,
        node: Node,
    ) -> Result<Option<Node>, Error> {
        let (mut missing, first) = (None, rewriter.function().nodes.len());
        let result = rewriter.expand(node, |builder| {
            self.build(builder).map_err(|part| missing = Some(part)).ok()?
        });
        let own_name = self.operation.map(|symbol| declarations.symbol_name(symbol));
        let blame = |part: &str, problem| Error::Description {
            part: own_name.unwrap_or(part).into(),
            problem,
        };
        if let Some(part) = missing {
            return Err(blame(part, format!("it is missing, and `{}` needs it", self.op)));
        }
        let result = result.map_err(|error| blame(self.op.info().name, error.to_string()))?;
        let nodes = &rewriter.function().nodes;
        let acting = (first..nodes.len())
            .map(Node::new)
            .filter(|&it| nodes.ops[it].is_call() || nodes.ops[it].is_managed());
        for inner in acting.map(|inner| Effects::of(nodes, declarations, inner)) {
            let declared = Effects::of(nodes, declarations, node);
            if (inner.collects && !declared.collects)
                || (inner.invalidates && !declared.invalidates)
            {
                let problem = "it may collect or break assumptions, which its effects rule out";
                return Err(blame(self.op.info().name, problem.into()));
            }
        }
        let found = result.map_or(Type::Void, |result| nodes.types[result]);
        if self.op.is_managed() && found != self.ty {
            return Err(blame(
                self.op.info().name,
                format!("it must give {}, not {found}", self.ty),
            ));
        }
        Ok(result)
    }

    fn build(&self, builder: &mut Builder<'_>) -> Expanded {
        let Self { description: vm, op, ty, immediate, ref args, state, .. } = *self;
        let (first, last) = (args[0], args[args.len() - 1]);
        let word = self.pointer_bits as i32 / 8;
        let tagging = || vm.tagging.as_ref().ok_or("tagging");
        let value = match op {
            Op::Box => tagging()?.tag(builder, first),
            Op::Unbox => tagging()?.untag(builder, ty, first),
            Op::IsInt => tagging()?.test(builder, Type::I32, first),
            Op::IsNumber => tagging()?.test(builder, Type::F64, first),
            Op::IsRef => tagging()?.test(builder, Type::Ref, first),
            Op::Allocate => {
                vm.allocator.as_ref().ok_or("allocator")?.allocate(builder, first, state)
            }
            Op::LoadField | Op::LoadElement | Op::LoadVolatile => self.load(builder),
            Op::Refine => first,
            Op::IsSubclass => {
                vm.classes.test(builder, [first, last], Immediate::unpack(immediate), word)?
            }
            Op::VirtualMethod => {
                vm.classes.virtual_method(builder, first, immediate as i32 * word)?
            }
            Op::InterfaceMethod => vm.classes.interface_method(
                builder,
                [first, last],
                immediate as i32 * word,
                word,
            )?,
            Op::Entry => {
                builder.load(Type::Ptr, first, Access::new(Heap::WORLD, vm.entry.ok_or("entry")?))
            }
            Op::Resolve => {
                vm.resolver.ok_or("resolver")?.resolve(builder, first, last, |builder| {
                    self.with_read_barrier(builder, None, |builder| builder.atomic_load(ty, first))
                })
            }
            Op::Apply => {
                let operation = self.operation.and_then(|symbol| vm.operations.get(&symbol));
                return Ok(operation.ok_or("operations")?.expand(builder, &args[1..]));
            }
            _ => return self.build_effect(builder).map(|()| None),
        };
        Ok(Some(value))
    }

    fn build_effect(&self, builder: &mut Builder<'_>) -> Result<(), &'static str> {
        let (vm, first, last) = (self.description, self.args[0], self.args[self.args.len() - 1]);
        match self.op {
            Op::StoreField | Op::StoreElement | Op::StoreVolatile => self.store(builder),
            Op::Poll => vm.poller.ok_or("poller")?.poll(builder, last),
            Op::Lock | Op::Unlock => vm.locks.ok_or("locks")?.change(builder, first, self.state),
            Op::Initialize => vm.initializer.ok_or("initializer")?.initialize(builder, first, last),
            _ => count_down(builder, vm.guard_countdown.ok_or("guard_countdown")?, last),
        }
        Ok(())
    }

    fn load(&self, builder: &mut Builder<'_>) -> Value {
        let (access, object) = (Access::unpack(self.immediate), self.args[0]);
        let object = (builder.type_of(object) == Type::Ref).then_some(object);
        self.with_read_barrier(builder, object, |builder| {
            let address = self.address(builder, self.ty);
            if self.op != Op::LoadVolatile {
                return builder.load(self.ty, address, access);
            }
            let bits = builder.atomic_load(as_word(self.ty), address);
            if self.ty.is_float() { builder.convert(Op::Bitcast, self.ty, bits) } else { bits }
        })
    }

    fn store(&self, builder: &mut Builder<'_>) {
        let (mut access, value) = (Access::unpack(self.immediate), self.args[self.args.len() - 1]);
        let ty = builder.type_of(value);
        let address = self.address(builder, ty);
        if self.op == Op::StoreVolatile {
            let bits = if ty.is_float() {
                builder.convert(Op::Bitcast, as_word(ty), value)
            } else {
                value
            };
            builder.atomic_store(address, bits);
        } else {
            access.heap = if access.heap == Heap::IMMUTABLE { Heap::WORLD } else { access.heap };
            builder.store(address, value, access);
        }
        if let Some(barrier) =
            self.description.write_barrier.as_ref().filter(|_| self.needs_barrier)
        {
            let offset = if self.op == Op::StoreVolatile { 0 } else { access.offset };
            let slot = |builder: &mut Builder<'_>| address_in(builder, address, offset);
            barrier.after_store(builder, self.args[0], value, &slot);
        }
    }

    /// What the access starts from. No safepoint comes between this and the access.
    fn address(&self, builder: &mut Builder<'_>, ty: Type) -> Value {
        let (Access { offset, width, .. }, base) = (Access::unpack(self.immediate), self.args[0]);
        match self.op {
            Op::LoadVolatile | Op::StoreVolatile => address_in(builder, base, offset),
            op if op.is_indexed() => {
                let mut distance = builder.convert(Op::Zext, Type::Ptr, self.args[1]);
                if let scale @ 1.. = width.bytes(ty, self.pointer_bits).ilog2() {
                    distance = builder.binary_with(Op::Shl, distance, scale.into());
                }
                let start = address_in(builder, base, 0);
                builder.binary(Op::Add, start, distance)
            }
            _ => base,
        }
    }

    fn with_read_barrier(
        &self,
        builder: &mut Builder<'_>,
        object: Option<Value>,
        load: impl Fn(&mut Builder<'_>) -> Value,
    ) -> Value {
        match self.description.read_barrier.as_ref().filter(|_| self.ty.is_traced()) {
            Some(barrier) => barrier.load(builder, object, &load),
            None => load(builder),
        }
    }
}

/// The type as which a value of type `ty` is accessed atomically.
fn as_word(ty: Type) -> Type {
    match ty {
        Type::F32 => Type::I32,
        Type::F64 => Type::I64,
        _ => ty,
    }
}

fn count_down(builder: &mut Builder<'_>, offset: i32, state: Value) {
    let (thread, count) = (builder.pinned(0), load_from_thread(builder, Type::I32, offset));
    let left = builder.binary_with(Op::Sub, count, 1);
    builder.store(thread, left, Access::new(Heap::WORLD, offset));
    builder.guard(left, state, Reason::STRESS);
}
