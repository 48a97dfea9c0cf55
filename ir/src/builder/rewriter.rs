//! Lets a pass replace single nodes of a finished function by code from a builder.

use super::environment::Environment;
use super::{Builder, BuilderMemory};
use crate::{Block, Declarations, Entity, Error, Function, Node, Op, Simplifier, Value};

/// Lists a function's blocks again, node by node. An expansion that branches cuts its block in two.
///
/// Blocks must be [entered](Self::enter) after their dominators.
pub struct Rewriter<'a>(Builder<'a>);

impl<'a> Rewriter<'a> {
    /// The locals that an expansion may use. They start unset, and its operand stack empty.
    pub const LOCALS: u32 = 8;

    /// Starts to rewrite `function`.
    pub fn new(
        function: &'a mut Function,
        declarations: &'a Declarations,
        memory: &'a mut BuilderMemory,
        simplifier: &'a mut dyn Simplifier,
    ) -> Self {
        Self(Builder::continuing(function, declarations, Self::LOCALS, memory, simplifier))
    }

    /// The function.
    #[inline]
    pub fn function(&mut self) -> &mut Function {
        self.0.function
    }

    /// Empties `block` into `nodes`, to be filled again. `dominator` is where the block that
    /// dominated it now ends.
    pub fn enter(&mut self, block: Block, dominator: Option<Block>, nodes: &mut Vec<Node>) {
        let Builder { function, memory, .. } = &mut self.0;
        nodes.clear();
        nodes.extend(&function.order[block]);
        function.order.truncate(block, 0);
        dominator.into_iter().for_each(|dominator| memory.dominators.add(block, dominator));
        self.0.block = Some(block);
    }

    /// Lists `node` as it is, and gives its block.
    #[inline]
    pub fn keep(&mut self, node: Node) -> Block {
        let block = self.0.block.expect("a block was entered, and no expansion has failed");
        self.0.function.nodes.blocks[node] = block;
        self.0.function.order.push(block, node);
        block
    }

    /// Lists the code that `expand` builds in place of `node`, and gives the node of its result.
    ///
    /// # Errors
    /// With the first mistake of the expansion.
    pub fn expand(
        &mut self,
        node: Node,
        expand: impl FnOnce(&mut Builder<'a>) -> Option<Value>,
    ) -> Result<Option<Node>, Error> {
        let builder = &mut self.0;
        let (start, first) = (builder.block.unwrap_or_default(), builder.function.nodes.len());
        // The outgoing edges belong to whichever block the expansion ends in.
        let edges = builder.function.graph.successors.take(start);
        builder.origin = builder.function.nodes.origin(node);
        builder.environment = Environment::default();
        let result = expand(builder).and_then(|value| builder.node(value));
        builder.memory.top.clear();
        builder.check_constructs_are_ended();
        builder.complete_loop_phis();
        let leaves = |&op: &Op| matches!(op, Op::Return | Op::Throw | Op::TailCall);
        if builder.block.is_none()
            || builder.function.nodes.ops.values()[first..].iter().any(leaves)
        {
            builder.fail(Error::Misuse("an expansion must reach its end, and not return or throw"));
        }
        if let Some(end) = builder.block {
            builder.function.graph.successors.restore(end, edges);
        }
        builder.error.take().map_or(Ok(result), Err)
    }

    /// Ends the rewriting. `ends` tells, for each block that was entered, where it now ends.
    ///
    /// # Errors
    /// If an expansion has left a label unbound.
    pub fn finish(mut self, ends: &[Block]) -> Result<(), Error> {
        self.0.check_labels_are_bound();
        let predecessors = &mut self.0.function.graph.predecessors;
        for block in (0..ends.len()).map(Block::new) {
            predecessors[block].iter_mut().for_each(|from| *from = ends[from.index()]);
        }
        self.0.error.map_or(Ok(()), Err)
    }
}
