//! Reads lines of tokens into declarations and function syntax.

use super::lexer::{Token, TokenKind, tokenize};
use super::spelling::{
    CLASS_TESTS, CONVENTIONS, REASONS, ROOT_HEAPS, TRAP_CODES, WIDTHS, parse_constant,
    parse_integer,
};
use super::syntax::{BLANK, BlockSyntax, FunctionSyntax, Line, Operand};
use super::{Parsed, Position};
use crate::{
    Access, CallInfo, Checkpoint, Declarations, Heap, Immediate, ImmediateKind, InlinedCall, Kind,
    Nodes, Op, Origin, Reason, Resume, Signature, SignatureId, Slack, Symbol, TrapCode, Type,
};

pub(super) fn parse(text: &str) -> Parsed<(Declarations, Vec<FunctionSyntax<'_>>)> {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let mut parser = Parser::default();
    let mut functions = Vec::new();
    let mut open: Option<FunctionSyntax<'_>> = None;
    // A line takes more memory than its node, so too many are refused before all are read.
    let mut nodes = 0;
    let lines = text.lines().flat_map(|line| line.split('\r'));
    for (line, number) in lines.zip(1..=u32::MAX).skip(text.starts_with("#!").into()) {
        tokenize(line, number, &mut parser.tokens)?;
        parser.next = 0;
        match &mut open {
            _ if parser.peek(0).kind == TokenKind::End => {}
            None => (open, nodes) = (parser.declaration()?, 0),
            Some(_) if parser.eat("}") => functions.extend(open.take()),
            Some(function) if parser.sees_numbered("inlined") => {
                function.inlined.push(parser.inlined_call(function.inlined.len() + 1)?);
            }
            Some(_) if nodes == Nodes::LIMIT => {
                return Err(parser.position().error(Nodes::TOO_MANY));
            }
            Some(function) => {
                parser.body_line(&mut function.blocks)?;
                nodes += usize::from(function.blocks.last().is_some_and(|it| !it.lines.is_empty()));
            }
        }
        parser.take(TokenKind::End, "the end of the line")?;
    }
    match open {
        Some(function) => Err(function.position.error("this function has no closing `}`")),
        None => Ok((parser.declarations, functions)),
    }
}

#[derive(Default)]
struct Parser<'a> {
    declarations: Declarations,
    tokens: Vec<Token<'a>>,
    next: usize,
}

/// Tokens.
impl<'a> Parser<'a> {
    fn peek(&self, ahead: usize) -> Token<'a> {
        self.tokens[(self.next + ahead).min(self.tokens.len() - 1)]
    }

    fn position(&self) -> Position {
        self.peek(0).position
    }

    fn advance(&mut self) -> Token<'a> {
        let token = self.peek(0);
        self.next += 1;
        token
    }

    fn eat(&mut self, text: &str) -> bool {
        let found = self.peek(0).text == text;
        self.next += usize::from(found);
        found
    }

    /// Whether `word` comes next with a number after it, where it cannot be a value's name.
    fn sees_numbered(&self, word: &str) -> bool {
        self.peek(0).text == word && self.peek(1).kind == TokenKind::Number
    }

    fn expect(&mut self, text: &str) -> Parsed {
        if self.eat(text) { Ok(()) } else { Err(self.peek(0).unexpected(&format!("`{text}`"))) }
    }

    fn take(&mut self, kind: TokenKind, what: &str) -> Parsed<Token<'a>> {
        let token = self.advance();
        if token.kind == kind { Ok(token) } else { Err(token.unexpected(what)) }
    }

    /// The next token, as `read` understands it.
    fn read<T>(&mut self, what: &str, read: impl FnOnce(&str) -> Option<T>) -> Parsed<T> {
        let token = self.advance();
        read(token.text).ok_or_else(|| token.unexpected(what))
    }

    fn separated<T>(&mut self, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn enclosed<T>(
        &mut self,
        [open, close]: [&str; 2],
        item: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        self.expect(open)?;
        let items = if self.peek(0).text == close { Vec::new() } else { self.separated(item)? };
        self.expect(close)?;
        Ok(items)
    }

    /// Reads `key=value`, if `key` comes next.
    fn setting<T>(
        &mut self,
        key: &str,
        value: impl FnOnce(&mut Self) -> Parsed<T>,
    ) -> Parsed<Option<T>> {
        self.eat(key).then(|| self.expect("=").and_then(|()| value(self))).transpose()
    }

    fn integer<T: TryFrom<i128>>(&mut self) -> Parsed<T> {
        let what = format_args!("a number that fits {}", std::any::type_name::<T>());
        let token = self.advance();
        let value = parse_integer(token.text).and_then(|value| value.try_into().ok());
        value.ok_or_else(|| token.unexpected(&what.to_string()))
    }

    fn label(&mut self) -> Parsed<Token<'a>> {
        self.take(TokenKind::Word, "a block's name")
    }
}

const PARENTHESES: [&str; 2] = ["(", ")"];
const BRACKETS: [&str; 2] = ["[", "]"];

/// Declarations.
impl<'a> Parser<'a> {
    /// Reads a line outside any function, and gives the function that it opens.
    fn declaration(&mut self) -> Parsed<Option<FunctionSyntax<'a>>> {
        let keyword = self.advance();
        let position = keyword.position;
        match keyword.text {
            "fn" => return self.header(position).map(Some),
            "heap" => _ = self.heap_path(true)?,
            "pinned" => {
                let count = self.integer()?;
                self.declarations.pin_registers(count).map_err(|error| position.error(error))?;
            }
            _ => return Err(keyword.unexpected("`fn`, `heap` or `pinned`")),
        }
        Ok(None)
    }

    fn header(&mut self, position: Position) -> Parsed<FunctionSyntax<'a>> {
        let symbol = self.symbol()?;
        let params = self.enclosed(PARENTHESES, |parser| {
            let name = parser.take(TokenKind::Word, "a parameter's name")?;
            parser.expect(":")?;
            Ok((name, parser.ty()?))
        })?;
        let (params, types): (_, Vec<_>) = params.into_iter().unzip();
        let signature = self.signature(position, &types)?;
        self.expect("{")?;
        let (inlined, blocks) = Default::default();
        Ok(FunctionSyntax { position, symbol, signature, params, inlined, blocks })
    }

    /// Reads what follows a signature's parameters.
    fn signature(&mut self, position: Position, params: &[Type]) -> Parsed<SignatureId> {
        let results = match self.eat("->") {
            true if self.peek(0).text == "(" => self.enclosed(PARENTHESES, Self::ty)?,
            true => vec![self.ty()?],
            false => Vec::new(),
        };
        let convention = CONVENTIONS.value(self.peek(0).text).inspect(|_| self.next += 1);
        let signature = Signature {
            reads: self.setting("reads", Self::heap)?.unwrap_or(Heap::WORLD),
            writes: self.setting("writes", Self::heap)?.unwrap_or(Heap::WORLD),
            exits: !self.eat("no_exit"),
            ..Signature::new(convention.unwrap_or_default(), params, &results)
        };
        self.declarations.declare_signature(signature).map_err(|error| position.error(error))
    }

    fn ty(&mut self) -> Parsed<Type> {
        self.read("a type", |text| {
            Type::VALUES.into_iter().chain([Type::Payload]).find(|ty| ty.name() == text)
        })
    }

    fn symbol(&mut self) -> Parsed<Symbol> {
        self.expect("@")?;
        let name = self.advance().name()?;
        Ok(self.declarations.declare_symbol(name))
    }

    fn heap(&mut self) -> Parsed<Heap> {
        self.heap_path(false)
    }

    fn heap_path(&mut self, declares: bool) -> Parsed<Heap> {
        if let Some(root) = ROOT_HEAPS.value(self.peek(0).text) {
            self.advance();
            return Ok(root);
        }
        let mut heap = Heap::WORLD;
        loop {
            let token = self.advance();
            let heaps = &mut self.declarations.heaps;
            let last = heaps.keys().next_back();
            heap = heaps.child(heap, &token.name()?).map_err(|e| token.position.error(e))?;
            if !declares && Some(heap) > last {
                return Err(token.position.error(format!("undeclared heap `{}`", token.text)));
            }
            if !self.eat(".") {
                return Ok(heap);
            }
        }
    }
}

/// Function bodies.
impl<'a> Parser<'a> {
    fn body_line(&mut self, blocks: &mut Vec<BlockSyntax<'a>>) -> Parsed {
        if self.peek(1).text == ":" {
            let label = Some(self.label()?);
            self.advance();
            blocks.push(BlockSyntax { label, cold: self.eat("cold"), lines: Vec::new() });
            return Ok(());
        }
        let line = self.line()?;
        match blocks.last_mut() {
            Some(block) => block.lines.push(line),
            None => blocks.push(BlockSyntax { lines: vec![line], ..BlockSyntax::default() }),
        }
        Ok(())
    }

    fn line(&mut self) -> Parsed<Line<'a>> {
        let position = self.position();
        let mut names = Vec::new();
        if matches!(self.peek(1).text, "=" | ",") {
            names = self.separated(|parser| parser.take(TokenKind::Word, "a value's name"))?;
            self.expect("=")?;
        }
        let op = self.read("an opcode", Op::named)?;
        let ty = self.eat(".").then(|| self.ty()).transpose()?;
        let (operands, blocks, origin) = (Vec::new(), Vec::new(), Origin::default());
        let mut line = Line { position, names, op, ty, operands, immediate: 0, blocks, origin };
        self.operands_and_immediate(&mut line)?;

        for index in 0..op.successor_count().unwrap_or(1) {
            if index > 0 || !op.info().operands.is_empty() {
                self.expect(",")?;
            }
            line.blocks.push(self.label()?);
        }
        line.origin = self.origin()?;
        Ok(line)
    }

    fn origin(&mut self) -> Parsed<Origin> {
        let mut origin = Origin::default();
        if self.eat("at") {
            origin.position = self.integer()?;
            origin.inlining = if self.eat("in") { self.integer()? } else { 0 };
        }
        Ok(origin)
    }

    fn inlined_call(&mut self, id: usize) -> Parsed<InlinedCall> {
        ["inlined", &id.to_string(), "="].into_iter().try_for_each(|text| self.expect(text))?;
        Ok(InlinedCall { callee: self.symbol()?, site: self.origin()? })
    }

    fn operands_and_immediate(&mut self, line: &mut Line<'a>) -> Parsed {
        let info = line.op.info();
        for (index, &kind) in info.operands.iter().enumerate() {
            if kind == Kind::Rest {
                return self.rest(line);
            }
            if index > 0 {
                self.expect(",")?;
            }
            line.operands.push(self.operand()?);
        }
        let is_optional = matches!(
            info.immediate,
            ImmediateKind::None | ImmediateKind::Access | ImmediateKind::Reason
        );
        if !is_optional && !line.operands.is_empty() {
            self.expect(",")?;
        }
        self.immediate(line)
    }

    /// Reads a list of operands of any length, and the immediate that goes with it.
    fn rest(&mut self, line: &mut Line<'a>) -> Parsed {
        if line.op == Op::Phi {
            let edges = self.enclosed(BRACKETS, |parser| {
                let from = parser.label()?;
                parser.expect(":")?;
                Ok((from, parser.operand()?))
            })?;
            (line.blocks, line.operands) = edges.into_iter().unzip();
        } else if line.op.info().immediate == ImmediateKind::CallInfo {
            line.operands.extend(self.enclosed(PARENTHESES, Self::operand)?);
            self.immediate(line)?;
        } else if line.op.info().immediate != ImmediateKind::None {
            self.immediate(line)?;
            line.operands.extend(self.enclosed(BRACKETS, Self::operand)?);
        } else if self.peek(0).kind != TokenKind::End && !self.sees_numbered("at") {
            line.operands.extend(self.separated(Self::operand)?);
        }
        Ok(())
    }

    fn operand(&mut self) -> Parsed<Operand<'a>> {
        if self.peek(0).text == "@" {
            return Ok(Operand::Floating(Op::Symbol, self.symbol()?.pack()));
        }
        for op in [Op::Object, Op::Id] {
            if (self.peek(0).text, self.peek(1).text) == (op.info().name, "@") {
                self.advance();
                return Ok(Operand::Floating(op, self.symbol()?.pack()));
            }
        }
        for op in [Op::Pinned, Op::Virtual] {
            if self.sees_numbered(op.info().name) {
                self.advance();
                return Ok(Operand::Floating(op, self.integer::<u32>()?.into()));
            }
        }
        let token = self.advance();
        match token.kind {
            TokenKind::Word if token.text == BLANK => Ok(Operand::Floating(Op::Dead, 0)),
            TokenKind::Word => Ok(Operand::Named(token)),
            TokenKind::Number => {
                Ok(Operand::Number(token, self.eat(":").then(|| self.ty()).transpose()?))
            }
            _ => Err(token.unexpected("an operand")),
        }
    }

    fn immediate(&mut self, line: &mut Line<'a>) -> Parsed {
        line.immediate = match line.op.info().immediate {
            ImmediateKind::None => 0,
            ImmediateKind::Bits => {
                let ty = line.ty.ok_or_else(|| line.lacks_type())?;
                self.advance().constant(ty)?
            }
            ImmediateKind::Number => self.integer::<u32>()?.into(),
            ImmediateKind::Symbol => self.symbol()?.pack(),
            ImmediateKind::Access => self.access()?.pack(),
            ImmediateKind::CallInfo => self.call_info()?.pack(),
            ImmediateKind::Checkpoint => self.checkpoint()?.pack(),
            ImmediateKind::TrapCode => self.trap_code()?.pack(),
            ImmediateKind::Slack => self.slack()?.pack(),
            ImmediateKind::Reason if self.eat(",") => self.reason()?.pack(),
            ImmediateKind::Reason => Reason::CONDITION.pack(),
            ImmediateKind::ClassTest => {
                self.read("a kind of class", |text| CLASS_TESTS.value(text))?.pack()
            }
            ImmediateKind::Table => {
                line.blocks = self.enclosed(BRACKETS, Self::label)?;
                0
            }
        };
        Ok(())
    }

    fn access(&mut self) -> Parsed<Access> {
        let mut access = Access::new(Heap::WORLD, 0);
        let width = |parser: &mut Self| parser.read("a width", |text| WIDTHS.value(text));
        while self.eat(",") {
            if let Some(offset) = self.setting("offset", Self::integer)? {
                access.offset = offset;
            } else if let Some(heap) = self.setting("heap", Self::heap)? {
                access.heap = heap;
            } else if let Some(width) = self.setting("width", width)? {
                access.width = width;
            } else if let Some(code) = self.setting("trap", Self::trap_code)? {
                access.trap = Some(code);
            } else if self.eat("movable") {
                access.movable = true;
            } else {
                let expected = "`offset`, `heap`, `width`, `trap` or `movable`";
                return Err(self.peek(0).unexpected(expected));
            }
        }
        Ok(access)
    }

    fn call_info(&mut self) -> Parsed<CallInfo> {
        let mut signature = SignatureId::NONE;
        if self.eat(":") {
            let position = self.position();
            let params = self.enclosed(PARENTHESES, Self::ty)?;
            signature = self.signature(position, &params)?;
        }
        let repins = self.eat("repins");
        Ok(CallInfo {
            signature,
            repins,
            spread: self.setting("spread", Self::integer)?.unwrap_or(0),
        })
    }

    fn checkpoint(&mut self) -> Parsed<Checkpoint> {
        let offset = self.setting("pc", Self::integer)?;
        let offset = offset.ok_or_else(|| self.peek(0).unexpected("`pc`"))?;
        let resume = self.setting("resume", Self::resume)?.unwrap_or(Resume::Before);
        let position = self.position();
        let contexts = self.setting("contexts", Self::integer)?.unwrap_or(0);
        if contexts > Checkpoint::CONTEXT_LIMIT {
            let limit = Checkpoint::CONTEXT_LIMIT.into();
            return Err(position.error(crate::Error::Limit { what: "contexts", limit }));
        }
        Ok(Checkpoint { offset, resume, contexts })
    }

    fn resume(&mut self) -> Parsed<Resume> {
        let token = self.advance();
        Ok(match token.text {
            "before" => Resume::Before,
            "ignore" => Resume::Ignore,
            "push" => Resume::Push,
            "poke" => Resume::Poke(self.integer()?),
            "local" => Resume::Local(self.integer()?),
            _ => return Err(token.unexpected("`before`, `ignore`, `push`, `poke` or `local`")),
        })
    }

    fn slack(&mut self) -> Parsed<Slack> {
        let side = |parser: &mut Self| {
            parser.read("a slack below 0x10000000", |text| {
                parse_integer(text)?.try_into().ok().filter(|&side| side <= Slack::LIMIT)
            })
        };
        Ok(Slack {
            trap: self.trap_code()?,
            below: self.setting("below", side)?.unwrap_or(0),
            above: self.setting("above", side)?.unwrap_or(0),
        })
    }

    fn reason(&mut self) -> Parsed<Reason> {
        self.read("a reason", |text| {
            REASONS.value(text).or_else(|| Some(Reason(parse_integer(text)?.try_into().ok()?)))
        })
    }

    fn trap_code(&mut self) -> Parsed<TrapCode> {
        self.read("a trap code", |text| {
            TRAP_CODES.value(text).or_else(|| TrapCode::new(parse_integer(text)?.try_into().ok()?))
        })
    }
}

impl Token<'_> {
    pub(super) fn constant(self, ty: Type) -> Parsed<u64> {
        parse_constant(self.text, ty)
            .filter(|_| self.kind == TokenKind::Number)
            .ok_or_else(|| self.unexpected(&format!("a constant of type {ty}")))
    }
}

impl Line<'_> {
    pub(super) fn lacks_type(&self) -> super::ParseError {
        self.position.error(format!("`{0}` needs its type here, as in `{0}.i32`", self.op))
    }
}
