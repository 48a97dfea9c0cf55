//! Turns source text into bytecode: first the declarations, then each body in one pass.

mod body;
mod declarations;
mod expressions;
mod lexer;
mod statements;

use std::collections::HashMap;

use body::Body;
use lexer::{Lexeme, Token};

use crate::bytecode::{ClassId, Field, MethodId, Position, Program, SelectorId};
use crate::value::Fault;

/// How deep blocks and expressions may nest, which bounds the parser's recursion.
const NESTING_LIMIT: u32 = 100;

#[derive(Debug, thiserror::Error)]
#[error("{position}: {message}")]
pub struct SyntaxError {
    position: Position,
    message: String,
}

type Parsed<T = ()> = Result<T, SyntaxError>;

/// What a name after a dot stands for, in the whole program.
#[derive(Clone, Copy)]
enum Member {
    Field(Field),
    Method(SelectorId),
}

#[derive(Default)]
struct Parser<'a> {
    tokens: Vec<Token<'a>>,
    next: usize,
    nesting: u32,
    program: Program,
    classes: HashMap<&'a str, ClassId>,
    functions: HashMap<&'a str, MethodId>,
    members: HashMap<&'a str, Member>,
    strings: HashMap<&'a str, u32>,
    /// The token at which each declared method's parameters start.
    starts: Vec<usize>,
    body: Body<'a>,
    /// The bodies around that of a closure, outermost first.
    enclosing: Vec<Body<'a>>,
}

pub fn parse(source: &str) -> Parsed<Program> {
    let mut parser = Parser { tokens: lexer::tokenize(source)?, ..Parser::default() };
    Fault::MESSAGES.into_iter().for_each(|message| _ = parser.intern(message));
    parser.declarations()?;
    for (start, method) in std::mem::take(&mut parser.starts).into_iter().zip(0..) {
        parser.next = start;
        parser.method_body(method)?;
    }
    Ok(Program { source: source.into(), ..parser.program })
}

impl<'a> Parser<'a> {
    fn peek(&self) -> Token<'a> {
        self.tokens[self.next.min(self.tokens.len() - 1)]
    }

    fn advance(&mut self) -> Token<'a> {
        let token = self.peek();
        self.next += 1;
        token
    }

    fn previous(&self) -> Token<'a> {
        self.tokens[(self.next - 1).min(self.tokens.len() - 1)]
    }

    fn eat(&mut self, text: &str) -> bool {
        let matches = self.peek().text == text;
        self.next += usize::from(matches);
        matches
    }

    /// An error at the token that was read last.
    fn error(&self, message: impl Into<String>) -> SyntaxError {
        SyntaxError { position: self.previous().position, message: message.into() }
    }

    fn require(&self, holds: bool, message: &str) -> Parsed {
        if holds { Ok(()) } else { Err(self.error(message)) }
    }

    fn expect(&mut self, text: &str) -> Parsed {
        if self.advance().text == text { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    fn expected(&self, what: &str) -> SyntaxError {
        match self.previous().text {
            "" => self.error(format!("expected {what}, found the end")),
            found => self.error(format!("expected {what}, found `{found}`")),
        }
    }

    fn name(&mut self) -> Parsed<&'a str> {
        let Token { lexeme, text, .. } = self.advance();
        if lexeme == Lexeme::Name { Ok(text) } else { Err(self.expected("a name")) }
    }

    fn class_name(&mut self) -> Parsed<ClassId> {
        let name = self.name()?;
        self.classes.get(name).copied().ok_or_else(|| self.error(format!("unknown class `{name}`")))
    }

    /// Items with commas between them, up to `close`.
    fn list<T>(&mut self, close: &str, item: fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            if !items.is_empty() {
                self.expect(",")?;
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn parameters(&mut self) -> Parsed<Vec<&'a str>> {
        self.expect("(")?;
        let names = self.list(")", Self::name)?;
        self.require(names.len() < crate::bytecode::PARAM_LIMIT as usize, "too many parameters")?;
        Ok(names)
    }

    fn skip_block(&mut self) -> Parsed {
        self.expect("{")?;
        let mut depth = 1;
        while depth > 0 {
            match self.advance().text {
                "{" => depth += 1,
                "}" => depth -= 1,
                "" => return Err(self.expected("`}`")),
                _ => {}
            }
        }
        Ok(())
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.require(self.nesting < NESTING_LIMIT, "this is nested too deeply")?;
        self.nesting += 1;
        let parsed = parse(self);
        self.nesting -= 1;
        parsed
    }

    fn intern(&mut self, text: &'a str) -> u32 {
        *self.strings.entry(text).or_insert_with(|| {
            self.program.strings.push(text.into());
            self.program.strings.len() as u32 - 1
        })
    }
}
