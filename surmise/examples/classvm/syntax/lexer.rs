//! Cuts source text into tokens.

use super::{Parsed, SyntaxError};
use crate::bytecode::Position;

const PAIRS: [&str; 13] =
    ["==", "!=", "<=", ">=", "<<", ">>", "&&", "||", "+=", "-=", "*=", "..", "=>"];
const SINGLES: &str = "+-*/%&|^<>=!.,;(){}[]";
const KEYWORDS: &str = "break catch class continue else extends false finally fn for if \
    implements in interface is new null return super this throw true try var while";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lexeme {
    Name,
    Number,
    String,
    /// A keyword or punctuation.
    Fixed,
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub lexeme: Lexeme,
    pub text: &'a str,
    pub position: Position,
}

/// The tokens of `source`. The last is [`Lexeme::End`].
pub fn tokenize(source: &str) -> Parsed<Vec<Token<'_>>> {
    let (mut tokens, mut position) = (Vec::new(), Position { line: 1, column: 1 });
    for (mut rest, line) in source.trim_start_matches('\u{feff}').lines().zip(1..) {
        position = Position { line, column: 1 };
        while let Some(first) = rest.chars().next().filter(|&first| first != '#') {
            let mut len = first.len_utf8();
            if !first.is_whitespace() {
                let lexeme;
                (lexeme, len) =
                    measure(rest, first).map_err(|message| SyntaxError { position, message })?;
                tokens.push(Token { lexeme, text: &rest[..len], position });
            }
            position.column += rest[..len].chars().count() as u32;
            rest = &rest[len..];
        }
    }
    tokens.push(Token { lexeme: Lexeme::End, text: "", position });
    Ok(tokens)
}

/// The kind and the length of the token that opens `text`.
fn measure(text: &str, first: char) -> Result<(Lexeme, usize), String> {
    let span = |from: usize, belongs: fn(char) -> bool| {
        text[from..].find(|c| !belongs(c)).map_or(text.len(), |len| from + len)
    };
    if first.is_ascii_digit() {
        let whole = span(0, |c| c.is_ascii_digit());
        let has_fraction = matches!(text.as_bytes()[whole..], [b'.', b'0'..=b'9', ..]);
        Ok((
            Lexeme::Number,
            if has_fraction { span(whole + 1, |c| c.is_ascii_digit()) } else { whole },
        ))
    } else if first.is_alphabetic() || first == '_' {
        let len = span(0, |c| c.is_alphanumeric() || c == '_');
        let is_keyword = KEYWORDS.split(' ').any(|keyword| keyword == &text[..len]);
        Ok((if is_keyword { Lexeme::Fixed } else { Lexeme::Name }, len))
    } else if first == '"' {
        Ok((Lexeme::String, text[1..].find('"').ok_or("the string does not end on its line")? + 2))
    } else if PAIRS.iter().any(|pair| text.starts_with(pair)) {
        Ok((Lexeme::Fixed, 2))
    } else if SINGLES.contains(first) {
        Ok((Lexeme::Fixed, 1))
    } else {
        Err(format!("unexpected character {first:?}"))
    }
}
