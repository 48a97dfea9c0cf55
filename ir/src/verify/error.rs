//! The invariants, and the report of one that is broken.

use std::fmt;

use crate::{Block, Node};

/// An invariant of the IR. It displays as a statement of what must hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each rule's message is its description")]
pub enum Rule {
    #[error("a function's symbol and signature must be declared")]
    Declared,
    #[error("a symbol must be defined by one function")]
    DefinedOnce,
    #[error("the columns of nodes, and those of blocks, must be equally long")]
    Columns,
    #[error("a listed node must exist and be listed once")]
    ListedOnce,
    #[error("a node must name the block that lists it")]
    NodeBlock,
    #[error("a floating node must be in no list, and name the entry")]
    Floating,
    #[error("a block's phis must be listed apart from its other nodes")]
    PhiPlacement,
    #[error("a phi must have one operand for each predecessor")]
    PhiOperands,
    #[error("the entry must have nodes, and no predecessor or phi")]
    Entry,
    #[error("a block without nodes must have no edges or phis")]
    DeadBlock,
    #[error("successors and predecessors must mirror each other")]
    MirroredEdges,
    #[error("an edge must occur once")]
    DuplicateEdge,
    #[error("a block must end in its only terminator")]
    Terminator,
    #[error("a block must have as many successors as its terminator takes")]
    SuccessorCount,
    #[error("a switch's table must name every successor and nothing else")]
    SwitchTable,
    #[error("each successor of an invoke must have one predecessor and no phi")]
    InvokeSuccessors,
    #[error("a block with nodes must be reachable")]
    Reachable,
    #[error("an operand must be listed in a block, or float")]
    LiveOperand,
    #[error("a definition must dominate its uses")]
    Dominance,
    #[error("a node must fit its opcode")]
    Types,
    #[error("parameters must open the entry, in order")]
    ParamPlacement,
    #[error("results must follow their call or open its first successor, in order")]
    ResultPlacement,
    #[error("`caught` must open the second successor of an invoke")]
    CaughtPlacement,
    #[error("a chain of states must have at most {} frames", super::STATE_DEPTH_LIMIT)]
    StateDepth,
    #[error("a state must have no more contexts than values")]
    StateContexts,
    #[error("only states may use a `virtual` or `boxed` value")]
    Described,
    #[error(
        "a state must rebuild each of its `virtual` objects once, and have fields only within them"
    )]
    Rebuilt,
    #[error("an inlined call must name a declared callee, and lie in an earlier one")]
    Inlined,
}

/// The part of a function that breaks a rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// The function as a whole.
    Function,
    /// A block or its edges.
    Block(Block),
    /// A node.
    Node(Node),
}

impl From<Block> for Place {
    fn from(block: Block) -> Self {
        Self::Block(block)
    }
}

impl From<Node> for Place {
    fn from(node: Node) -> Self {
        Self::Node(node)
    }
}

/// A broken [`Rule`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VerifyError {
    /// The name of the function.
    pub function: String,
    /// Where in it the rule is broken.
    pub place: Place,
    /// The rule.
    pub rule: Rule,
    /// What else is known, such as the operand at fault.
    pub detail: Option<String>,
}

impl fmt::Display for VerifyError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "in @{}", crate::text::Name(&self.function))?;
        match self.place {
            Place::Function => {}
            Place::Block(block) => write!(f, ", {block}")?,
            Place::Node(node) => write!(f, ", {node}")?,
        }
        write!(f, ": {}", self.rule)?;
        self.detail.iter().try_for_each(|detail| write!(f, " ({detail})"))
    }
}

impl std::error::Error for VerifyError {}
