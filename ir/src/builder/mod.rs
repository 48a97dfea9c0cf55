//! Builds SSA form while a front end walks its bytecode.

mod calls;
mod control;
mod environment;
mod finally;
mod managed;
mod operations;
mod rewriter;
mod slots;
mod speculation;
mod structured;

use rustc_hash::FxHashMap;
use slotmap::{DefaultKey, SlotMap};
use smallvec::SmallVec;

pub use calls::{Handler, Helper, Results};
use control::{Edge, LabelData, Waiting};
pub use control::{Label, Loop};
use environment::Environment;
pub use environment::Liveness;
pub use rewriter::Rewriter;
use slots::{SlotStore, Slots, Subtree};
pub use speculation::NegativeZero;
pub use structured::Construct;
use structured::OpenConstruct;

use crate::{
    Block, Column, Cursor, Declarations, Dominators, Entity, Error, Function, Inst, Lists, Node,
    Nodes, Op, Origin, Signature, Simplifier, Type, Value, check_types,
};

/// The builder's memory, kept from one function to the next.
#[derive(Debug, Default)]
pub struct BuilderMemory {
    dominators: Dominators,
    store: SlotStore,
    /// The top of the operand stack, which is cheaper to keep out of the slots.
    top: Vec<Node>,
    labels: SlotMap<DefaultKey, LabelData>,
    offsets: FxHashMap<u32, Label>,
    waiting: Lists<Waiting, Edge>,
    /// For a merge, the slots that each predecessor brings.
    incoming: Lists<Block, Slots>,
    is_loop: Column<Block, bool>,
    /// For each slot, the newest block at the time of its latest write.
    written_in: Vec<Block>,
    /// What a slot was found to hold on entry to a merge.
    merged: FxHashMap<(Block, u32), Node>,
    /// Merges under way, each with the place where its `operands` start.
    unfinished: Vec<(Block, usize)>,
    operands: Vec<Node>,
    loop_phis: Vec<(Node, u32)>,
    differences: Vec<Subtree>,
    constructs: Vec<OpenConstruct>,
}

impl BuilderMemory {
    fn reset(&mut self, blocks: usize) {
        self.dominators.reset();
        self.store.clear();
        self.top.clear();
        // Clearing these two would cost as much as the largest function so far.
        self.labels = SlotMap::with_capacity(32);
        let room = self.merged.len().min(256);
        self.merged.clear();
        self.merged.shrink_to(4 * room.max(64));
        self.offsets = FxHashMap::default();
        self.waiting.reset(0);
        self.incoming.reset(blocks);
        self.is_loop.reset(blocks, false);
        self.loop_phis.clear();
        self.written_in.clear();
        self.constructs.clear();
    }
}

/// Builds one function from a front end's view of it: locals, an operand stack and jumps.
///
/// Code after a jump is unreachable until a label with a jump to it is bound. There the builder
/// ignores what it is told and hands out placeholder values, so a front end needs no special case.
/// It does the same after a mistake, which [`finish`](Self::finish) reports.
pub struct Builder<'a> {
    function: &'a mut Function,
    declarations: &'a Declarations,
    memory: &'a mut BuilderMemory,
    simplifier: &'a mut dyn Simplifier,
    /// The block being filled, unless the code is unreachable.
    block: Option<Block>,
    environment: Environment,
    locals: u32,
    pinned: [Option<Value>; Declarations::PINNED_LIMIT as usize],
    handler: Option<Handler>,
    origin: Origin,
    error: Option<Error>,
}

impl<'a> Builder<'a> {
    /// The most locals that a function can have.
    pub const LOCAL_LIMIT: u32 = 1 << 20;

    /// Starts `function` anew, keeping its symbol and signature, with `locals` unset locals.
    /// A VM leaves this and [`finish`](Self::finish) to `Session::build`.
    pub fn new(
        function: &'a mut Function,
        declarations: &'a Declarations,
        locals: u32,
        memory: &'a mut BuilderMemory,
        simplifier: &'a mut dyn Simplifier,
    ) -> Self {
        function.reset(function.symbol, function.signature);
        let signature = declarations.find_signature(function.signature);
        let is_declared = function.symbol.index() < declarations.symbols().len();
        let mut builder = Self::continuing(function, declarations, locals, memory, simplifier);
        match signature.filter(|_| is_declared) {
            None => builder.fail(Error::Undeclared("symbol or signature of a function".into())),
            Some(_) if locals > Self::LOCAL_LIMIT => {
                builder.fail(Error::Limit { what: "locals", limit: Self::LOCAL_LIMIT as usize });
            }
            Some(signature) => {
                for (&ty, immediate) in signature.params.iter().zip(0..) {
                    builder.append(Inst { op: Op::Param, ty, args: &[], immediate });
                }
            }
        }
        builder
    }

    /// A builder at the end of the entry block of `function`, as that is.
    fn continuing(
        function: &'a mut Function,
        declarations: &'a Declarations,
        locals: u32,
        memory: &'a mut BuilderMemory,
        simplifier: &'a mut dyn Simplifier,
    ) -> Self {
        memory.reset(function.graph.len());
        simplifier.reset();
        Self {
            function,
            declarations,
            memory,
            simplifier,
            block: Some(Block::ENTRY),
            environment: Environment::default(),
            locals: locals.min(Self::LOCAL_LIMIT),
            pinned: [None; _],
            handler: None,
            origin: Origin::default(),
            error: None,
        }
    }

    /// Completes the function.
    ///
    /// # Errors
    /// With the first mistake that was made in building it.
    pub fn finish(mut self) -> Result<(), Error> {
        self.check_constructs_are_ended();
        self.require(false, "control reaches the end of the function");
        self.check_labels_are_bound();
        self.complete_loop_phis();
        self.error.map_or(Ok(()), Err)
    }

    fn check_constructs_are_ended(&mut self) {
        if !self.memory.constructs.is_empty() {
            self.fail(Error::Misuse("a construct is never ended"));
        }
    }

    /// The signature of the function. For one that is being inlined, it is that of the call.
    pub fn signature(&self) -> Option<&'a Signature> {
        self.declarations.find_signature(self.function.signature)
    }

    /// The declarations that the function refers to.
    pub fn declarations(&self) -> &'a Declarations {
        self.declarations
    }

    /// Whether control can get here.
    #[inline]
    pub fn is_reachable(&self) -> bool {
        self.block.is_some()
    }

    /// Gives later nodes this source position.
    #[inline]
    pub fn set_position(&mut self, position: u32) {
        self.origin.position = position;
    }

    /// The type of `value`; [`Type::Void`] for a placeholder.
    #[inline]
    pub fn type_of(&self, value: Value) -> Type {
        let nodes = &self.function.nodes;
        nodes.resolve(value).map_or(Type::Void, |node| nodes.types[node])
    }

    /// The bits of `value`, if it is known to be constant.
    #[inline]
    pub fn as_constant(&self, value: Value) -> Option<u64> {
        self.function.nodes.constant(self.function.nodes.resolve(value)?)
    }

    #[cold]
    fn fail(&mut self, error: Error) {
        self.error.get_or_insert(Error::At { position: self.origin.position, error: error.into() });
        self.block = None;
        self.memory.top.clear();
    }

    /// Whether the code is reachable and `holds`; if it is only reachable, that is a mistake.
    #[inline]
    fn require(&mut self, holds: bool, mistake: &'static str) -> bool {
        if !holds && self.is_reachable() {
            self.fail(Error::Misuse(mistake));
        }
        self.is_reachable()
    }

    #[inline]
    fn check_size(&mut self) {
        if self.function.nodes.len() > Nodes::LIMIT {
            self.fail(Nodes::TOO_MANY);
        }
    }

    /// The node behind `value`, if the code is reachable.
    #[inline]
    fn node(&mut self, value: Value) -> Option<Node> {
        self.block?;
        let node = self.function.nodes.resolve(value);
        if node.is_none() {
            self.fail(Error::ForeignValue);
        }
        node
    }

    #[inline]
    fn node_array<const N: usize>(&mut self, values: [Value; N]) -> Option<[Node; N]> {
        let mut nodes = [Node::NONE; N];
        for (node, value) in nodes.iter_mut().zip(values) {
            *node = self.node(value)?;
        }
        Some(nodes)
    }

    fn nodes(&mut self, values: &[Value]) -> Option<SmallVec<[Node; 12]>> {
        values.iter().map(|&value| self.node(value)).collect()
    }

    /// The block that `inst` may go in: the current one, if there is one and `inst` is well typed.
    #[inline(always)]
    fn admit(&mut self, inst: Inst<'_>) -> Option<Block> {
        self.block?;
        if let Err(error) = check_types(self.function, self.declarations, inst) {
            self.fail(error);
        }
        self.check_size();
        self.block
    }

    /// Adds `inst` as it is.
    #[inline(always)]
    fn append(&mut self, inst: Inst<'_>) -> Option<Node> {
        let block = self.admit(inst)?;
        Some(self.function.append(block, inst, self.origin))
    }

    /// Adds `inst` as it is, for its value.
    #[inline(always)]
    fn place(&mut self, inst: Inst<'_>) -> Value {
        self.append(inst).map_or_else(Value::default, |node| self.function.nodes.value(node))
    }

    /// Hands `inst` to the simplifier.
    #[inline(always)]
    fn emit(&mut self, inst: Inst<'_>) -> Value {
        let Some(block) = self.admit(inst) else { return Value::default() };
        let (dominators, origin) = (&self.memory.dominators, self.origin);
        let mut cursor = Cursor { function: self.function, dominators, block, origin };
        let node = self.simplifier.emit(&mut cursor, inst);
        self.function.nodes.value(node)
    }

    fn place_with(&mut self, inst: Inst<'_>, operands: &[Value]) -> Value {
        self.nodes(operands)
            .map_or_else(Value::default, |args| self.place(Inst { args: &args, ..inst }))
    }

    fn emit_with(&mut self, inst: Inst<'_>, operands: &[Value]) -> Value {
        self.nodes(operands)
            .map_or_else(Value::default, |args| self.emit(Inst { args: &args, ..inst }))
    }
}
