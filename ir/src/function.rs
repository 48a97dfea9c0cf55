//! The stores of one function.

use std::sync::atomic::{AtomicU32, Ordering};

use rkyv::{Archive, Deserialize, Serialize};
use slotmap::{DefaultKey, Key, KeyData, SlotMap};

use crate::{Column, Entity, Graph, Immediate, Lists, Op, SignatureId, Symbol, Type};

crate::entity! {
    /// An operation, and the value that it gives.
    pub struct Node = "v";
}

crate::entity! {
    /// A basic block.
    pub struct Block = "b";
}

crate::entity! {
    /// The table of a `switch`.
    pub struct Table = "table";
}

impl Block {
    /// The block in which a function starts. It has no predecessor.
    pub const ENTRY: Self = Self(0);
}

/// A checked handle to a node: one that is stale or foreign is an error, not another node.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Value {
    key: DefaultKey,
    function: u32,
}

/// Where in the VM's program a node comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct Origin {
    /// The VM's own measure, such as a bytecode offset.
    pub position: u32,
    /// The inlined call that holds the position; zero for the function itself.
    pub inlining: u16,
}

impl Origin {
    /// The function and position that this stands for in `function`, whose inlined calls are
    /// given, then those of each call around it.
    pub fn sources(
        self,
        function: Symbol,
        inlined: &[InlinedCall],
    ) -> impl Iterator<Item = (Symbol, u32)> {
        let call = |origin: Self| inlined.get(usize::from(origin.inlining).checked_sub(1)?);
        std::iter::successors(Some(self), move |&origin| Some(call(origin)?.site))
            .map(move |origin| (call(origin).map_or(function, |call| call.callee), origin.position))
    }
}

/// A call that was replaced by its callee's code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct InlinedCall {
    /// The function that was called.
    pub callee: Symbol,
    /// Where the call was.
    pub site: Origin,
}

/// A node by value: one that is yet to be added, or a view of one that was.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Inst<'a> {
    /// What it does.
    pub op: Op,
    /// The type of its value.
    pub ty: Type,
    /// Its operands.
    pub args: &'a [Node],
    /// Its packed immediate.
    pub immediate: u64,
}

impl<'a> Inst<'a> {
    /// A node without an immediate.
    #[inline]
    pub fn new(op: Op, ty: Type, args: &'a [Node]) -> Self {
        Self { op, ty, args, immediate: 0 }
    }

    /// A constant.
    #[inline]
    pub fn constant(ty: Type, bits: u64) -> Self {
        Self { op: Op::Const, ty, args: &[], immediate: ty.wrap(bits) }
    }

    /// The same node with this immediate.
    #[inline]
    pub fn with(self, immediate: impl Immediate) -> Self {
        Self { immediate: immediate.pack(), ..self }
    }
}

/// The components of every node, one column each.
///
/// A node that no block lists and no node uses is dead; it keeps its slot until
/// [`Function::compact`].
#[derive(Clone, Debug, Default)]
pub struct Nodes {
    /// What each node does.
    pub ops: Column<Node, Op>,
    /// The type of each node's value.
    pub types: Column<Node, Type>,
    /// Each node's operands.
    pub args: Lists<Node, Node>,
    /// Each node's packed [`Immediate`].
    pub immediates: Column<Node, u64>,
    /// Each node's block. Floating nodes name the entry, which dominates every use.
    pub blocks: Column<Node, Block>,
    /// Each node's source position.
    pub positions: Column<Node, u32>,
    /// Each node's inlining id.
    pub inlinings: Column<Node, u16>,
    slots: SlotMap<DefaultKey, ()>,
    /// Tells these slots from those of every other function, whose keys look the same.
    identity: u32,
}

// One row of every column, and the node's place in its block's order.
const _: () = assert!(
    size_of::<(Op, Type, u16)>()
        + Lists::<Node, Node>::OVERHEAD
        + size_of::<u64>()
        + size_of::<(Block, u32, Node)>()
        == 32
);

impl Nodes {
    /// The most nodes that a function can be built with.
    pub const LIMIT: usize = 1 << 24;
    pub(crate) const TOO_MANY: crate::Error =
        crate::Error::Limit { what: "nodes in a function", limit: Self::LIMIT };

    /// The number of nodes, dead ones included.
    #[inline]
    pub fn len(&self) -> usize {
        self.ops.len()
    }

    /// Whether there are no nodes.
    pub fn is_empty(&self) -> bool {
        self.ops.is_empty()
    }

    /// Adds a node. The caller lists it in `block`, unless it floats.
    #[inline]
    pub fn add(&mut self, inst: Inst<'_>, block: Block, origin: Origin) -> Node {
        self.ops.push(inst.op);
        self.types.push(inst.ty);
        self.args.add(inst.args.iter().copied());
        self.immediates.push(inst.immediate);
        self.blocks.push(block);
        self.positions.push(origin.position);
        self.inlinings.push(origin.inlining);
        node_of(self.slots.insert(()))
    }

    /// Makes `node` into another operation, in the same place.
    pub fn replace(&mut self, node: Node, inst: Inst<'_>) {
        self.ops[node] = inst.op;
        self.types[node] = inst.ty;
        self.args.set(node, inst.args.iter().copied());
        self.immediates[node] = inst.immediate;
    }

    /// A view of `node`.
    #[inline]
    pub fn inst(&self, node: Node) -> Inst<'_> {
        let (op, ty, immediate) = (self.ops[node], self.types[node], self.immediates[node]);
        Inst { op, ty, args: &self.args[node], immediate }
    }

    /// The immediate of `node`, read as `I`.
    #[inline]
    pub fn immediate<I: Immediate>(&self, node: Node) -> I {
        I::unpack(self.immediates[node])
    }

    /// Where `node` comes from.
    #[inline]
    pub fn origin(&self, node: Node) -> Origin {
        Origin { position: self.positions[node], inlining: self.inlinings[node] }
    }

    /// The bits of `node`, if it is a constant.
    #[inline]
    pub fn constant(&self, node: Node) -> Option<u64> {
        (self.ops[node] == Op::Const).then(|| self.immediates[node])
    }

    /// The value of `node` as a signed integer, if it is a constant.
    #[inline]
    pub fn signed_constant(&self, node: Node) -> Option<i64> {
        self.constant(node).map(|bits| self.types[node].signed(bits))
    }

    /// The `N` operands of `node`, if its opcode is `op`.
    #[inline]
    pub fn matches<const N: usize>(&self, node: Node, op: Op) -> Option<[Node; N]> {
        if self.ops[node] == op { self.args[node].try_into().ok() } else { None }
    }

    /// The operand of `node` and its constant second operand, if its opcode is `op`.
    #[inline]
    pub fn matches_constant(&self, node: Node, op: Op) -> Option<(Node, i64)> {
        let [value, constant] = self.matches(node, op)?;
        Some((value, self.signed_constant(constant)?))
    }

    /// The operands of a call or guard, parted from the frame state that may end them.
    #[inline]
    pub fn split_state<'a>(&self, args: &'a [Node]) -> (&'a [Node], Option<Node>) {
        match args {
            [values @ .., state] if self.types[*state] == Type::State => (values, Some(*state)),
            _ => (args, None),
        }
    }

    /// The values of a frame state, parted from the calling frame's state that may open them.
    #[inline]
    pub fn split_caller<'a>(&self, args: &'a [Node]) -> (Option<Node>, &'a [Node]) {
        match args {
            [caller, values @ ..] if self.types[*caller] == Type::State => (Some(*caller), values),
            _ => (None, args),
        }
    }

    /// The object that `node` is, without what is known about its class.
    #[inline]
    pub fn unrefined(&self, mut node: Node) -> Node {
        while let Some([object]) = self.matches(node, Op::Refine) {
            node = object;
        }
        node
    }

    /// Whether `inst` turns a traced value into bits, which hold only until objects move.
    #[inline]
    pub fn reveals_address(&self, inst: Inst<'_>) -> bool {
        inst.op == Op::Bitcast && self.types[inst.args[0]].is_traced() && !inst.ty.is_traced()
    }

    /// The `rebuild` and `rebuild_field` nodes that wrap `state`, latest first, and at the end the
    /// `state` node itself.
    pub fn wrappers(&self, state: Node) -> impl Iterator<Item = Node> + Clone {
        let inner = |&node: &Node| (self.ops[node] != Op::State).then(|| self.args[node][0]);
        std::iter::successors(Some(state), inner)
    }

    /// The `state` node of each frame that `state` describes, innermost first.
    pub fn frames(&self, state: Node) -> impl Iterator<Item = Node> {
        let caller = |&frame: &Node| self.split_caller(&self.args[frame]).0;
        std::iter::successors(self.wrappers(state).last(), caller)
    }

    /// The handle of `node`.
    #[inline]
    pub fn value(&self, node: Node) -> Value {
        // No slot is ever freed, so each is in its first generation.
        let key = KeyData::from_ffi(1 << 32 | (node.index() as u64 + 1)).into();
        Value { key, function: self.identity }
    }

    /// The node behind `value`, unless the handle is stale or foreign.
    #[inline]
    pub fn resolve(&self, value: Value) -> Option<Node> {
        (value.function == self.identity && self.slots.contains_key(value.key))
            .then(|| node_of(value.key))
    }

    #[inline]
    pub(crate) fn identity(&self) -> u32 {
        self.identity
    }

    fn clear(&mut self) {
        static IDENTITIES: AtomicU32 = AtomicU32::new(1);
        // A cleared slotmap would hand out its indices in reverse.
        self.slots = SlotMap::with_capacity(self.len().min(1024));
        self.identity = IDENTITIES.fetch_add(1, Ordering::Relaxed);
        self.ops.clear();
        self.types.clear();
        self.args.reset(0);
        self.immediates.clear();
        self.blocks.clear();
        self.positions.clear();
        self.inlinings.clear();
    }
}

/// A fresh slotmap counts its slots from one.
#[inline]
fn node_of(key: DefaultKey) -> Node {
    Node(key.data().as_ffi() as u32 - 1)
}

/// A control-flow graph of nodes in SSA form.
#[derive(Clone, Debug, Default)]
pub struct Function {
    /// The symbol that this function defines.
    pub symbol: Symbol,
    /// Its signature.
    pub signature: SignatureId,
    /// Its nodes.
    pub nodes: Nodes,
    /// Its edges.
    pub graph: Graph,
    /// Each block's phis. Operand `i` of a phi belongs to predecessor `i`.
    pub phis: Lists<Block, Node>,
    /// Each block's other nodes, in order, ending in a terminator.
    ///
    /// A block without any is dead, and has no edges.
    pub order: Lists<Block, Node>,
    /// Whether each block is known to run rarely.
    pub cold: Column<Block, bool>,
    /// The cases of each `switch`, then its default, as indices into its block's successors.
    pub tables: Lists<Table, u32>,
    /// The calls that the inlining ids from one up stand for.
    pub inlined: Vec<InlinedCall>,
}

impl Function {
    /// A function with an empty entry block.
    pub fn new(symbol: Symbol, signature: SignatureId) -> Self {
        let mut function = Self::default();
        function.reset(symbol, signature);
        function
    }

    /// Starts over as [`Function::new`] does, and keeps the memory. Old handles become stale.
    pub fn reset(&mut self, symbol: Symbol, signature: SignatureId) {
        (self.symbol, self.signature) = (symbol, signature);
        self.nodes.clear();
        self.graph.successors.reset(0);
        self.graph.predecessors.reset(0);
        self.phis.reset(0);
        self.order.reset(0);
        self.cold.clear();
        self.tables.reset(0);
        self.inlined.clear();
        self.add_block();
    }

    /// Adds a block without nodes or edges.
    #[inline]
    pub fn add_block(&mut self) -> Block {
        self.graph.successors.add([]);
        self.graph.predecessors.add([]);
        self.phis.add([]);
        self.order.add([]);
        self.cold.push(false)
    }

    /// Adds a node where its opcode belongs: among the phis of `block`, at its end, or nowhere.
    #[inline(always)]
    pub fn append(&mut self, block: Block, inst: Inst<'_>, origin: Origin) -> Node {
        if inst.op.floats() {
            return self.nodes.add(inst, Block::ENTRY, Origin::default());
        }
        let node = self.nodes.add(inst, block, origin);
        let list = if inst.op == Op::Phi { &mut self.phis } else { &mut self.order };
        list.push(block, node);
        node
    }

    /// The function and position that `origin` stands for, then those of each inlined call around it.
    pub fn sources(&self, origin: Origin) -> impl Iterator<Item = (Symbol, u32)> {
        origin.sources(self.symbol, &self.inlined)
    }

    /// The blocks that are not dead.
    pub fn blocks(&self) -> impl DoubleEndedIterator<Item = Block> {
        self.order.keys().filter(|&block| !self.order[block].is_empty())
    }

    /// The last node of `block`, which must not be dead.
    #[inline]
    pub fn terminator(&self, block: Block) -> Node {
        *self.order[block].last().expect("a live block ends in a terminator")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn add(function: &mut Function) -> Node {
        function.append(Block::ENTRY, Inst::constant(Type::I32, 0), Origin::default())
    }

    #[test]
    fn slots_are_issued_in_column_order() {
        let mut function = Function::default();
        for _ in 0..2 {
            function.reset(Symbol::new(0), SignatureId::new(0));
            for index in 0..100 {
                let node = add(&mut function);
                assert_eq!(node.index(), index);
                assert_eq!(function.nodes.resolve(function.nodes.value(node)), Some(node));
            }
        }
    }

    #[test]
    fn a_handle_does_not_outlive_its_function() {
        let mut function = Function::new(Symbol::new(0), SignatureId::new(0));
        let node = add(&mut function);
        let value = function.nodes.value(node);
        function.reset(Symbol::new(0), SignatureId::new(0));
        assert_eq!(add(&mut function), node);
        assert_eq!(function.nodes.resolve(value), None);
        assert_eq!(function.nodes.resolve(Value::default()), None);
    }
}
