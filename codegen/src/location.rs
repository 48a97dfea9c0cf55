//! Where values are, before and after the frame is laid out.

use surmise_ir::Node;

use crate::Reg;

/// Where a value is, while offsets in the frame are still unknown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Location {
    #[default]
    Nowhere,
    Reg(Reg),
    /// The spill slot of this value.
    Slot(Node),
    Stack(StackWord),
    /// Nowhere yet: this floating node is made again where it is needed.
    Constant(Node),
}

impl Location {
    #[inline]
    pub(crate) fn reg(self) -> Option<Reg> {
        if let Self::Reg(reg) = self { Some(reg) } else { None }
    }
}

/// A word of the stack through which an argument or result passes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum StackWord {
    /// Shared with callees; counted from the stack pointer.
    Outgoing(i16),
    /// Shared with the caller; counted from where the stack pointer stands after returning.
    Incoming(i16),
}

/// Where a value is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Place {
    /// In a register.
    Reg(Reg),
    /// This many bytes above the stack pointer, in a slot as wide as its type.
    Stack(u32),
    /// It is this `const` or `symbol` node. Only the source of a move can be here.
    Constant(Node),
}
