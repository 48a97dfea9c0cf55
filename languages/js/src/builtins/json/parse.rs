//! `JSON.parse`.

use surmise_js_runtime::number::parse_decimal_prefix;
use surmise_js_runtime::{Thrown, ToKey};

use super::super::object::enumerable_names;
use super::super::prelude::*;
use super::super::uri::hexadecimal;
use super::{check_depth, root_holder};

/// The text is copied out of the heap, so that the parser can poll while it reads.
struct Parser<'a> {
    text: Chars<'a>,
    at: usize,
    /// The contents of the last string that had escapes.
    unescaped: StringBuilder,
}

impl Parser<'_> {
    /// The next code unit if it is ASCII. No other one is part of the grammar.
    #[inline]
    fn peek(&self) -> Option<u8> {
        self.text.get(self.at).map(|unit| unit.min(0x80) as u8)
    }

    #[inline]
    fn skip_while(&mut self, selects: impl Fn(u8) -> bool) -> usize {
        let start = self.at;
        while self.peek().is_some_and(&selects) {
            self.at += 1;
        }
        self.at - start
    }

    fn skip_space(&mut self) {
        self.skip_while(|byte| matches!(byte, b' ' | b'\t' | b'\n' | b'\r'));
    }

    fn eat(&mut self, byte: u8) -> bool {
        let is_next = self.peek() == Some(byte);
        self.at += usize::from(is_next);
        is_next
    }

    fn eat_token(&mut self, byte: u8) -> bool {
        self.skip_space();
        self.eat(byte)
    }

    fn unexpected(&self, cx: &Cx<'_>) -> Thrown {
        let found = self.peek().map_or("end".into(), |_| {
            format!("{:?}", self.text.slice(self.at..=self.at).to_rust())
        });
        cx.throw_error(
            ErrorKind::Syntax,
            format_args!("Unexpected {found} in JSON at position {}", self.at),
        )
    }

    fn expect(&mut self, cx: &Cx<'_>, byte: u8) -> Result<()> {
        if self.eat_token(byte) { Ok(()) } else { Err(self.unexpected(cx)) }
    }

    fn value<'s>(&mut self, cx: &mut Cx<'s>, depth: usize) -> Completion<'s> {
        self.skip_space();
        match self.peek() {
            Some(b'{') => self.object(cx, depth + 1),
            Some(b'[') => self.array(cx, depth + 1),
            Some(b'"') => self.string(cx).map(|chars| cx.string_of(chars).into()),
            Some(b't') => self.word(cx, b"true", true.into()),
            Some(b'f') => self.word(cx, b"false", false.into()),
            Some(b'n') => self.word(cx, b"null", Value::NULL),
            _ => self.number().map(Value::from).ok_or_else(|| self.unexpected(cx)),
        }
    }

    fn word<'s>(&mut self, cx: &Cx<'s>, word: &[u8], value: Value<'s>) -> Completion<'s> {
        if word.iter().all(|&byte| self.eat(byte)) { Ok(value) } else { Err(self.unexpected(cx)) }
    }

    fn digits(&mut self) -> Option<()> {
        (self.skip_while(|byte| byte.is_ascii_digit()) != 0).then_some(())
    }

    fn number(&mut self) -> Option<f64> {
        let start = self.at;
        self.eat(b'-');
        if !self.eat(b'0') {
            self.digits()?;
        }
        if self.eat(b'.') {
            self.digits()?;
        }
        if self.eat(b'e') || self.eat(b'E') {
            let _has_sign = self.eat(b'+') || self.eat(b'-');
            self.digits()?;
        }
        let literal = self.text.slice(start..self.at);
        literal
            .as_ascii()
            .map_or_else(|| parse_decimal_prefix(&literal.to_rust()), parse_decimal_prefix)
            .map(|(number, _)| number)
    }

    fn string(&mut self, cx: &Cx<'_>) -> Result<Chars<'_>> {
        self.expect(cx, b'"')?;
        let mut has_escapes = false;
        loop {
            let length = self.skip_while(|byte| byte >= b' ' && byte != b'"' && byte != b'\\');
            let run = self.text.slice(self.at - length..self.at);
            if !has_escapes && self.eat(b'"') {
                return Ok(run);
            } else if !std::mem::replace(&mut has_escapes, true) {
                self.unescaped = StringBuilder::new();
            }
            self.unescaped.push(run);
            if self.eat(b'"') {
                return Ok(self.unescaped.chars());
            }
            let unit = self.escape().ok_or_else(|| self.unexpected(cx))?;
            self.unescaped.push_unit(unit);
        }
    }

    fn escape(&mut self) -> Option<u16> {
        let (unit, length) = match self.eat(b'\\').then(|| self.peek())?? {
            b'u' => (hexadecimal(self.text, self.at + 1, 4)?, 5),
            letter => (
                b"\"\\/\x08\x0c\n\r\t"[b"\"\\/bfnrt".iter().position(|&known| known == letter)?]
                    .into(),
                1,
            ),
        };
        self.at += length;
        Some(unit)
    }

    /// Whether another item follows in a list that ends with `close`.
    fn has_item(&mut self, cx: &Cx<'_>, close: u8, is_first: bool) -> Result<bool> {
        if self.eat_token(close) {
            return Ok(false);
        }
        if is_first { Ok(true) } else { self.expect(cx, b',').and(Ok(true)) }
    }

    fn array<'s>(&mut self, cx: &mut Cx<'s>, depth: usize) -> Completion<'s> {
        check_depth(cx, depth).and_then(|()| self.expect(cx, b'['))?;
        let (array, mut is_first) = (cx.array(&[]), true);
        while self.has_item(cx, b']', std::mem::take(&mut is_first))? {
            let cx = &mut cx.step()?;
            self.value(cx, depth).and_then(|element| array.push(cx, element))?;
        }
        Ok(array.into())
    }

    fn object<'s>(&mut self, cx: &mut Cx<'s>, depth: usize) -> Completion<'s> {
        check_depth(cx, depth).and_then(|()| self.expect(cx, b'{'))?;
        let (object, mut is_first) = (cx.object(), true);
        while self.has_item(cx, b'}', std::mem::take(&mut is_first))? {
            let cx = &mut cx.step()?;
            let key = self.string(cx)?.key(cx);
            self.expect(cx, b':')?;
            self.value(cx, depth).and_then(|value| object.create(cx, key, value))?;
        }
        Ok(object.into())
    }
}

pub fn parse<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let mut copy = StringBuilder::new();
    copy.push(args.get(0).to_string(cx)?.chars(cx));
    let mut parser = Parser { text: copy.chars(), at: 0, unescaped: StringBuilder::default() };
    let value = parser.value(cx, 0)?;
    parser.skip_space();
    match args.get(1) {
        _ if parser.peek().is_some() => Err(parser.unexpected(cx)),
        reviver if reviver.is_callable() => {
            revive(cx, root_holder(cx, value), Name::Empty.key(cx), reviver)
        }
        _ => Ok(value),
    }
}

/// InternalizeJSONProperty.
fn revive<'s>(
    cx: &mut Cx<'s>,
    holder: Object<'s>,
    key: Key<'s>,
    reviver: Value<'s>,
) -> Completion<'s> {
    cx.check_recursion()?;
    let value = holder.get(cx, key)?;
    if let Some(object) = value.as_object() {
        let keys = match value.is_array(cx)? {
            true => {
                (0..super::super::list_length(cx, object)?).map(|index| index.key(cx)).collect()
            }
            false => enumerable_names(cx, object)?,
        };
        for key in keys {
            let cx = &mut cx.step()?;
            match revive(cx, object, key, reviver)?.defined() {
                Some(revived) => {
                    object.try_define(cx, key, Descriptor::data(revived, Attributes::PLAIN))?
                }
                None => object.try_delete(cx, key)?,
            };
        }
    }
    cx.call(reviver, holder, &[key.to_value(cx), value])
}
