//! Splits one line into tokens.

use std::borrow::Cow;

use super::{Parsed, Position};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum TokenKind {
    Word,
    Number,
    Quoted,
    Punctuation,
    /// The end of the line, or the comment that runs to it.
    End,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'a> {
    pub(super) kind: TokenKind,
    pub(super) text: &'a str,
    pub(super) position: Position,
}

/// Every character past ASCII counts, so that no update of Unicode changes what a text means.
fn is_word_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '$' || !c.is_ascii()
}

/// The kind and length of the token that opens `text`, if one does.
pub(super) fn scan(text: &str) -> Option<(TokenKind, usize)> {
    let mut characters = text.char_indices();
    let mut previous = match characters.next() {
        None | Some((_, ';')) => return Some((TokenKind::End, 0)),
        Some((_, first)) => first,
    };
    match previous {
        '-' if text.starts_with("->") => Some((TokenKind::Punctuation, 2)),
        '(' | ')' | '[' | ']' | '{' | '}' | ',' | ':' | '=' | '.' | '@' => {
            Some((TokenKind::Punctuation, 1))
        }
        '"' => loop {
            match characters.next()? {
                (end, '"') => break Some((TokenKind::Quoted, end + 1)),
                (_, '\\') => _ = characters.next(),
                _ => {}
            }
        },
        '-' | '0'..='9' => {
            let end = characters.find(|&(_, c)| {
                let is_exponent_sign = matches!((previous, c), ('e' | 'E', '-' | '+'));
                previous = c;
                !(c.is_ascii_alphanumeric() || c == '.' || is_exponent_sign)
            });
            Some((TokenKind::Number, end.map_or(text.len(), |(end, _)| end)))
        }
        first if is_word_character(first) => {
            let len = text.find(|c| !is_word_character(c)).unwrap_or(text.len());
            let is_number = matches!(&text[..len], "inf" | "nan");
            Some((if is_number { TokenKind::Number } else { TokenKind::Word }, len))
        }
        _ => None,
    }
}

/// Replaces `tokens` by those of `text`. The last is always [`TokenKind::End`].
pub(super) fn tokenize<'a>(mut text: &'a str, line: u32, tokens: &mut Vec<Token<'a>>) -> Parsed {
    tokens.clear();
    let mut position = Position { line, column: 1 };
    loop {
        let start = text.trim_ascii_start();
        position.column = position.column.saturating_add((text.len() - start.len()) as u32);
        let (kind, len) = scan(start).ok_or_else(|| match start.chars().next() {
            Some('"') | None => position.error("a quoted name must end on its line"),
            Some(other) => position.error(format!("unexpected character {other:?}")),
        })?;
        tokens.push(Token { kind, text: &start[..len], position });
        if kind == TokenKind::End {
            return Ok(());
        }
        position.column = position.column.saturating_add(start[..len].chars().count() as u32);
        text = &start[len..];
    }
}

impl<'a> Token<'a> {
    /// The name that a word or a quoted token spells.
    pub(super) fn name(self) -> Parsed<Cow<'a, str>> {
        match self.kind {
            TokenKind::Word => Ok(self.text.into()),
            TokenKind::Quoted => unescape(&self.text[1..self.text.len() - 1])
                .map(Cow::Owned)
                .ok_or_else(|| self.position.error(r#"an escape must be \\, \" or \u{HEX}"#)),
            _ => Err(self.unexpected("a name")),
        }
    }

    pub(super) fn unexpected(self, expected: &str) -> super::ParseError {
        self.position.error(match self.kind {
            TokenKind::End => format!("expected {expected}, found the end of the line"),
            _ => format!("expected {expected}, found `{}`", self.text),
        })
    }
}

fn unescape(mut text: &str) -> Option<String> {
    let mut name = String::new();
    while let Some((plain, escape)) = text.split_once('\\') {
        name.push_str(plain);
        if escape.starts_with(['\\', '"']) {
            name.push_str(&escape[..1]);
            text = &escape[1..];
        } else {
            let (digits, rest) = escape.strip_prefix("u{")?.split_once('}')?;
            name.push(char::from_u32(u32::from_str_radix(digits, 16).ok()?)?);
            text = rest;
        }
    }
    Some(name + text)
}
