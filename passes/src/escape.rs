//! Removes the objects that nothing but their own loads, stores and frame states ever sees.
//!
//! Their fields become values, and each state that mentions one tells how to rebuild it. An object
//! in a field of another is freed by the round after that one's.
//!
//! A round is linear in nodes, and in fields times blocks and exits, which is bounded.

use smallvec::SmallVec;
use surmise_ir::{
    Access, Block, Column, Declarations, Function, Inst, Lists, Node, Nodes, Op, Origin, Type,
    Width,
};

use crate::ControlFlow;
use crate::forwarding::Forwarding;

/// The largest object that is removed.
const BYTE_LIMIT: u64 = 256;
/// The most objects that one round removes: a set of them is one word.
const OBJECT_LIMIT: usize = u64::BITS as usize;
/// The most fields times blocks and exits. Each exit may have to describe every field.
const WORK_LIMIT: usize = 1 << 18;

surmise_ir::entity! {
    struct Candidate = "object";
}

#[derive(Debug)]
struct Object {
    allocation: Node,
    bytes: u64,
    escapes: bool,
    fields: SmallVec<[Field; 6]>,
    /// Where its fields start in a row of values.
    first: usize,
    /// Its `virtual` node.
    name: Node,
}

#[derive(Clone, Copy, Debug)]
struct Field {
    access: Access,
    ty: Type,
    /// It is stored outside the block that allocates its object.
    varies: bool,
}

/// The pass.
#[derive(Debug, Default)]
pub struct Escape {
    objects: Column<Candidate, Object>,
    /// The object that each node is, perhaps refined or boxed.
    aliases: Column<Node, Candidate>,
    removed: Vec<Candidate>,
    /// The removed objects that each state or alias mentions, by their places in `removed`.
    mentions: Column<Node, u64>,
    /// What each field holds, here and at the end of each block.
    row: Vec<Node>,
    rows: Lists<Block, Node>,
    /// New phis, with their places in a row.
    phis: Vec<(Node, usize)>,
    forwarding: Forwarding,
    pending: Vec<Node>,
}

impl Escape {
    /// Runs one round on a function without dead code, and tells whether it removed an object.
    pub fn run(
        &mut self,
        function: &mut Function,
        declarations: &Declarations,
        flow: &ControlFlow,
    ) -> bool {
        self.find_escapes(function, declarations, flow);
        self.choose(function);
        if self.removed.is_empty() {
            return false;
        }
        self.rows.reset(function.graph.len());
        self.forwarding.reset(function.nodes.len());
        for &block in &flow.order {
            self.enter(function, flow, block);
            self.visit(function, block);
            self.rows.set(block, self.row.iter().copied());
        }
        for (phi, place) in self.phis.drain(..) {
            let sources = &function.graph.predecessors[function.nodes.blocks[phi]];
            function.nodes.args.set(phi, sources.iter().map(|&from| self.rows[from][place]));
        }
        self.forwarding.rewrite_phis(function, &flow.order);
        true
    }

    fn find_escapes(
        &mut self,
        function: &Function,
        declarations: &Declarations,
        flow: &ControlFlow,
    ) {
        let nodes = &function.nodes;
        self.objects.clear();
        self.aliases.reset(nodes.len(), Candidate::NONE);
        for &node in flow.order.iter().flat_map(|&block| &function.order[block]) {
            if let Some([size, _]) = nodes.matches(node, Op::Allocate)
                && let Some(bytes @ ..=BYTE_LIMIT) = nodes.constant(size)
            {
                let (escapes, fields, first, name) = Default::default();
                self.aliases[node] = self.objects.push(Object {
                    allocation: node,
                    bytes,
                    escapes,
                    fields,
                    first,
                    name,
                });
            }
            for (index, &arg) in nodes.args[node].iter().enumerate() {
                let Some(id) = self.aliases[arg].some() else { continue };
                let object = &mut self.objects[id];
                match (nodes.ops[node], index) {
                    (Op::Refine | Op::Box | Op::Boxed, _) => self.aliases[node] = id,
                    (Op::LoadField | Op::StoreField, 0) => {
                        object.escapes |= !object.track(nodes, declarations, node)
                    }
                    _ => object.escapes |= nodes.types[node] != Type::State,
                }
            }
        }
        let merged = flow
            .order
            .iter()
            .flat_map(|&block| &function.phis[block])
            .flat_map(|&phi| &nodes.args[phi]);
        for id in merged.filter_map(|&arg| self.aliases[arg].some()) {
            self.objects[id].escapes = true;
        }
    }

    /// Picks the objects to remove, and gives each a name and a place in the rows.
    fn choose(&mut self, function: &mut Function) {
        self.removed.clear();
        self.row.clear();
        self.mentions.reset(function.nodes.len(), 0);
        let nodes = &function.nodes;
        let numbers = nodes
            .ops
            .keys()
            .filter(|&node| nodes.ops[node] == Op::Virtual)
            .map(|node| nodes.immediates[node] + 1);
        let mut number = numbers.max().unwrap_or(0);
        let is_exit = |&node: &Node| {
            nodes.types[node] != Type::State && nodes.split_state(&nodes.args[node]).1.is_some()
        };
        let listed = function.order.keys().flat_map(|block| &function.order[block]);
        let points = function.graph.len() + listed.copied().filter(is_exit).count();
        for id in self.objects.keys() {
            let object = &mut self.objects[id];
            let width = self.row.len() + object.fields.len();
            object.escapes |= self.removed.len() == OBJECT_LIMIT
                || width.saturating_mul(points) > WORK_LIMIT
                || number > u32::MAX.into();
            if !object.escapes {
                let name = Inst { op: Op::Virtual, ty: Type::Ref, args: &[], immediate: number };
                (object.first, object.name) =
                    (self.row.len(), function.append(Block::ENTRY, name, Origin::default()));
                self.mentions[object.allocation] = 1 << self.removed.len();
                self.row.resize(width, Node::NONE);
                self.removed.push(id);
                number += 1;
            }
        }
    }

    /// Works out the row at the start of `block`, with a phi for each field that may differ.
    fn enter(&mut self, function: &mut Function, flow: &ControlFlow, block: Block) {
        let Some(dominator) = flow.dominators.parent(block) else { return };
        self.row.copy_from_slice(&self.rows[dominator]);
        if function.graph.predecessors[block].len() == 1 {
            return;
        }
        for object in self.removed.iter().map(|&id| &self.objects[id]) {
            let exists =
                flow.dominators.dominates(function.nodes.blocks[object.allocation], dominator);
            for (field, place) in
                object.fields.iter().zip(object.first..).filter(|(field, _)| exists && field.varies)
            {
                let differs = |&from: &Block| {
                    flow.retreats(from, block) || self.rows[from][place] != self.row[place]
                };
                if function.graph.predecessors[block].iter().any(differs) {
                    self.row[place] = function.append(
                        block,
                        Inst::new(Op::Phi, field.ty, &[]),
                        Origin::default(),
                    );
                    self.phis.push((self.row[place], place));
                }
            }
        }
    }

    fn visit(&mut self, function: &mut Function, block: Block) {
        let mut pending = std::mem::take(&mut self.pending);
        pending.clear();
        pending.extend(&function.order[block]);
        function.order.truncate(block, 0);
        // The latest state that was wrapped, and what came of it, until a field changes.
        let mut wrapped = (Node::NONE, Node::NONE);
        for &node in &pending {
            let nodes = &mut function.nodes;
            let (op, first) = (nodes.ops[node], nodes.args[node].first().copied());
            let subject = if op == Op::Allocate { Some(node) } else { first };
            let object = subject
                .and_then(|it| self.aliases[it].some())
                .map(|id| &self.objects[id])
                .filter(|it| !it.escapes);
            let mentioned = nodes.args[node].iter().fold(0, |all, &arg| all | self.mentions[arg]);
            self.forwarding.rewrite_operands(nodes, node);
            match (op, object) {
                (Op::Allocate, Some(object)) => {
                    self.forwarding.replace(node, object.name);
                    for (field, place) in object.fields.iter().zip(object.first..) {
                        self.row[place] =
                            function.append(block, Inst::constant(field.ty, 0), Origin::default());
                    }
                    continue;
                }
                (Op::LoadField, Some(object)) => {
                    self.forwarding.replace(node, self.row[object.place(nodes.immediate(node))]);
                    continue;
                }
                (Op::StoreField, Some(object)) => {
                    self.row[object.place(nodes.immediate(node))] = nodes.args[node][1];
                    wrapped = (Node::NONE, Node::NONE);
                    continue;
                }
                (Op::Refine, Some(object)) => {
                    self.mentions[node] = mentioned;
                    self.forwarding.replace(node, object.name);
                    continue;
                }
                (Op::Box | Op::Boxed, Some(_)) => {
                    (nodes.ops[node], self.mentions[node]) = (Op::Boxed, mentioned)
                }
                _ if nodes.types[node] == Type::State => self.mentions[node] = mentioned,
                _ if mentioned != 0 => {
                    let last = nodes.args[node].len() - 1;
                    let state = nodes.args[node][last];
                    if wrapped.0 != state {
                        wrapped = (state, self.wrap(function, block, state, mentioned));
                    }
                    function.nodes.args[node][last] = wrapped.1;
                }
                _ => {}
            }
            function.order.push(block, node);
        }
        self.pending = pending;
    }

    /// `state`, with what the `mentioned` objects hold now.
    fn wrap(&self, function: &mut Function, block: Block, mut state: Node, mentioned: u64) -> Node {
        let origin = function.nodes.origin(state);
        for (_, &id) in
            self.removed.iter().enumerate().filter(|(place, _)| mentioned >> place & 1 != 0)
        {
            let Object { bytes, ref fields, first, name, .. } = self.objects[id];
            let object =
                Inst { op: Op::Rebuild, ty: Type::State, args: &[state, name], immediate: bytes };
            state = function.append(block, object, origin);
            for (field, &value) in fields.iter().zip(&self.row[first..]) {
                let args = [state, name, value];
                state = function.append(
                    block,
                    Inst::new(Op::RebuildField, Type::State, &args).with(field.access),
                    origin,
                );
            }
        }
        state
    }
}

impl Object {
    /// Notes the field that `node` accesses, and tells whether that can be a value.
    fn track(&mut self, nodes: &Nodes, declarations: &Declarations, node: Node) -> bool {
        let (access, stored) = (nodes.immediate::<Access>(node), nodes.args[node].get(1).copied());
        let field = Field {
            access,
            ty: nodes.types[stored.unwrap_or(node)],
            varies: stored.is_some() && nodes.blocks[node] != nodes.blocks[self.allocation],
        };
        let is_within = access.offset >= 0 && field.end(32) <= self.bytes as i64;
        if access.width != Width::Full || access.trap.is_some() || !is_within {
            return false;
        }
        if let Some(known) =
            self.fields.iter_mut().find(|known| known.access.offset == access.offset)
        {
            known.varies |= field.varies;
            return known.ty == field.ty;
        }
        let is_alone = self.fields.iter().all(|known| known.is_apart(&field, declarations));
        self.fields.push(field);
        is_alone
    }

    fn place(&self, access: Access) -> usize {
        let index = self.fields.iter().position(|field| field.access.offset == access.offset);
        self.first + index.expect("each access was tracked")
    }
}

impl Field {
    fn end(&self, pointer_bits: u32) -> i64 {
        i64::from(self.access.offset) + i64::from(self.ty.bits(pointer_bits) / 8)
    }

    /// Where only a 32-bit target keeps two fields apart, their heaps or types show that it is meant.
    fn is_apart(&self, other: &Self, declarations: &Declarations) -> bool {
        let is_beside = |bits| {
            self.end(bits) <= other.access.offset.into()
                || other.end(bits) <= self.access.offset.into()
        };
        let [own, theirs] = [self, other].map(|field| declarations.heaps.range(field.access.heap));
        is_beside(64) || (is_beside(32) && (self.ty == other.ty || !own.overlaps(theirs)))
    }
}
