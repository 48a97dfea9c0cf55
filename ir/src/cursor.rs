//! The place where nodes are added, and the hook that simplifies them on the way.

use crate::{Block, Dominators, Function, Inst, Node, Origin};

/// The end of a block that is being filled.
#[derive(Debug)]
pub struct Cursor<'a> {
    /// The function.
    pub function: &'a mut Function,
    /// Dominators, known at least for this block and those before it.
    pub dominators: &'a Dominators,
    /// The block.
    pub block: Block,
    /// Where new nodes come from.
    pub origin: Origin,
}

impl Cursor<'_> {
    /// Adds `inst` as it is.
    #[inline]
    pub fn append(&mut self, inst: Inst<'_>) -> Node {
        self.function.append(self.block, inst, self.origin)
    }
}

/// Decides what becomes of each node that its operands and immediate alone define.
pub trait Simplifier {
    /// Forgets the function before.
    fn reset(&mut self);

    /// Gives a node with the outcome of `inst`, available at the cursor.
    fn emit(&mut self, cursor: &mut Cursor<'_>, inst: Inst<'_>) -> Node;
}

/// The [`Simplifier`] that adds every node as it is.
#[derive(Clone, Copy, Debug, Default)]
pub struct Verbatim;

impl Simplifier for Verbatim {
    fn reset(&mut self) {}

    fn emit(&mut self, cursor: &mut Cursor<'_>, inst: Inst<'_>) -> Node {
        cursor.append(inst)
    }
}
