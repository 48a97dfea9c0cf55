//! A function as it is written, before its names are bound.

use super::Position;
use super::lexer::Token;
use crate::{InlinedCall, Op, Origin, SignatureId, Symbol, Type};

/// Stands for a parameter or result that has no node, and for a dead slot.
pub(super) const BLANK: &str = "_";

pub(super) struct FunctionSyntax<'a> {
    pub(super) position: Position,
    pub(super) symbol: Symbol,
    pub(super) signature: SignatureId,
    pub(super) params: Vec<Token<'a>>,
    pub(super) inlined: Vec<InlinedCall>,
    pub(super) blocks: Vec<BlockSyntax<'a>>,
}

#[derive(Default)]
pub(super) struct BlockSyntax<'a> {
    /// Only the entry can lack one.
    pub(super) label: Option<Token<'a>>,
    pub(super) cold: bool,
    pub(super) lines: Vec<Line<'a>>,
}

pub(super) struct Line<'a> {
    pub(super) position: Position,
    /// The node's name, or those of a call's results.
    pub(super) names: Vec<Token<'a>>,
    pub(super) op: Op,
    pub(super) ty: Option<Type>,
    pub(super) operands: Vec<Operand<'a>>,
    /// A call that states no signature has [`SignatureId::NONE`] here.
    pub(super) immediate: u64,
    /// A terminator's targets, or the block that each operand of a phi comes from.
    pub(super) blocks: Vec<Token<'a>>,
    pub(super) origin: Origin,
}

#[derive(Clone, Copy)]
pub(super) enum Operand<'a> {
    Named(Token<'a>),
    Number(Token<'a>, Option<Type>),
    /// Any other floating node, by its opcode and immediate.
    Floating(Op, u64),
}
