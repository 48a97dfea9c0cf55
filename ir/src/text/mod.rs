//! The text form, which `docs/ir.md` describes.
//!
//! `lexer` splits a line into tokens, `parser` reads lines into `syntax`, and `resolve` binds names
//! and infers types. `spelling` and `implied` hold what the printer must agree with them on.

mod implied;
mod lexer;
mod parser;
mod printer;
mod resolve;
mod spelling;
mod syntax;

pub(crate) use spelling::Name;

use crate::{Block, Column, Module, Node, Place, verify};

/// A mistake in the text form.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}, column {column}: {message}")]
pub struct ParseError {
    /// The line, counted from one.
    pub line: u32,
    /// The column in characters, counted from one.
    pub column: u32,
    /// What is wrong.
    pub message: String,
}

type Parsed<T = ()> = Result<T, ParseError>;

#[derive(Clone, Copy, Debug, Default)]
struct Position {
    line: u32,
    column: u32,
}

impl Position {
    fn error(self, message: impl ToString) -> ParseError {
        ParseError { line: self.line, column: self.column, message: message.to_string() }
    }
}

/// Where the parts of one parsed function stand in the text.
#[derive(Clone, Debug, Default)]
pub struct SourceMap {
    header: Position,
    blocks: Column<Block, Position>,
    nodes: Column<Node, Position>,
}

impl SourceMap {
    /// The line of a node or block, counted from one, if it came from the text.
    ///
    /// A call shares its line with its results, and an inline operand has that of its first use.
    pub fn line(&self, place: impl Into<Place>) -> Option<u32> {
        self.position(place.into()).map(|position| position.line)
    }

    fn position(&self, place: Place) -> Option<Position> {
        match place {
            Place::Function => Some(self.header),
            Place::Block(block) => self.blocks.get(block).copied(),
            Place::Node(node) => self.nodes.get(node).copied(),
        }
    }
}

impl Module {
    /// Reads the text form, without verifying it.
    ///
    /// # Errors
    /// If the text breaks the grammar, or uses a name that it does not define.
    pub fn parse(text: &str) -> Result<Self, ParseError> {
        Self::parse_with_source_maps(text).map(|(module, _)| module)
    }

    /// Like [`parse`](Self::parse), and gives a map for each function, in the same order.
    ///
    /// # Errors
    /// As [`parse`](Self::parse).
    pub fn parse_with_source_maps(text: &str) -> Result<(Self, Vec<SourceMap>), ParseError> {
        let (declarations, syntax) = parser::parse(text)?;
        let (functions, maps) = resolve::resolve(&declarations, &syntax)?;
        Ok((Self { declarations, functions }, maps))
    }

    /// Reads the text form and verifies it.
    ///
    /// # Errors
    /// As [`parse`](Self::parse), or with the line that breaks a [`Rule`](crate::Rule).
    pub fn parse_verified(text: &str) -> Result<Self, ParseError> {
        let (module, maps) = Self::parse_with_source_maps(text)?;
        for (function, map) in module.functions.iter().zip(maps) {
            verify(function, &module.declarations)
                .map_err(|error| map.position(error.place).unwrap_or(map.header).error(error))?;
        }
        Ok(module)
    }
}
