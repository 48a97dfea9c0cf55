//! Bounds how deeply the parser will recurse, without parsing.
//!
//! The parser has no limit of its own, so it must be given enough stack beforehand. This scan
//! counts, within each open bracket, the tokens that can still be waiting for an operand or a body.

use super::{MAX_NESTING, TOO_DEEP};
use crate::source::Problem;

/// What the last token was, which decides the meaning of a slash.
#[derive(Clone, Copy, PartialEq)]
enum Previous {
    Operator,
    Operand,
    /// A keyword whose condition follows in parentheses.
    Header,
    Dot,
    Semicolon,
    /// The end of a block or of an object literal.
    Brace,
    /// A token that ends an operand only in some contexts, such as `yield` or `++`.
    Ambiguous,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Bracket {
    #[default]
    Plain,
    Condition,
    Substitution,
}

/// The unfinished constructs directly inside one bracket.
#[derive(Clone, Copy, Default)]
struct Level {
    bracket: Bracket,
    statements: usize,
    operators: usize,
}

struct Scan<'a> {
    text: &'a [u8],
    at: usize,
    previous: Previous,
    level: Level,
    enclosing: Vec<Level>,
    /// The sum over `enclosing`, each bracket included.
    enclosing_depth: usize,
    deepest: usize,
    /// How much text follows the first token that the scan may have misread.
    uncertain: usize,
}

/// An upper bound on the nesting of a text, or an error if that is beyond the limit.
pub(super) fn upper_bound(text: &str) -> Result<usize, Problem> {
    let mut scan = Scan {
        text: text.as_bytes(),
        at: 0,
        previous: Previous::Semicolon,
        level: Level::default(),
        enclosing: Vec::new(),
        enclosing_depth: 0,
        deepest: 0,
        uncertain: 0,
    };
    if text.starts_with("#!") {
        scan.skip_line();
    }
    while let Some(byte) = scan.take() {
        scan.token(byte);
        scan.reach(0);
        if scan.deepest > MAX_NESTING {
            return Err(Problem::new(TOO_DEEP, scan.at as u32));
        }
    }
    Ok(scan.deepest + scan.uncertain.min(MAX_NESTING))
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | b'\\' | b'#')
}

impl Scan<'_> {
    fn take(&mut self) -> Option<u8> {
        let byte = *self.text.get(self.at)?;
        self.at += 1;
        Some(byte)
    }

    fn follows(&self, bytes: &[u8]) -> bool {
        self.text.get(self.at..).is_some_and(|rest| rest.starts_with(bytes))
    }

    fn reach(&mut self, extra: usize) {
        let depth = self.enclosing_depth + self.level.statements + self.level.operators;
        self.deepest = self.deepest.max(depth + extra);
    }

    fn doubt(&mut self) {
        self.uncertain = self.uncertain.max(self.text.len().saturating_sub(self.at));
    }

    fn token(&mut self, byte: u8) {
        match byte {
            ..=b' ' => {}
            // Other scripts may be white space or part of a word.
            0x80.. => self.doubt(),
            _ if is_word_byte(byte) => self.word(),
            b'/' if self.follows(b"/") => self.skip_line(),
            b'/' if self.follows(b"*") => self.skip_block_comment(),
            b'/' => self.slash(),
            b'"' | b'\'' => self.string(byte),
            b'`' => self.template(),
            b'(' if self.previous == Previous::Header => self.open(Bracket::Condition),
            b'(' | b'[' | b'{' => self.open(Bracket::Plain),
            b')' | b']' | b'}' => self.close(byte),
            b',' => (self.level.operators, self.previous) = (0, Previous::Operator),
            b';' => (self.level.operators, self.previous) = (0, Previous::Semicolon),
            b'.' if self.follows(b"..") => {
                self.at += 2;
                self.operator(Previous::Operator);
            }
            b'.' => self.operator(Previous::Dot),
            b'+' | b'-' if self.follows(&[byte]) => {
                self.at += 1;
                if self.follows(b">") {
                    // In a script, `-->` and `<!--` may start a comment.
                    self.doubt();
                }
                self.operator(Previous::Ambiguous);
            }
            _ => {
                if self.follows(b"!--") {
                    self.doubt();
                }
                self.operator(Previous::Operator);
            }
        }
    }

    fn operator(&mut self, previous: Previous) {
        self.level.operators += 1;
        self.previous = previous;
    }

    fn word(&mut self) {
        let start = self.at - 1;
        self.at += self.text[self.at..].iter().take_while(|&&byte| is_word_byte(byte)).count();
        let word = &self.text[start..self.at];
        if self.previous == Previous::Dot {
            self.previous = Previous::Operand;
            return;
        }
        let continues = matches!(
            word,
            b"else" | b"catch" | b"finally" | b"in" | b"instanceof" | b"of" | b"extends"
        );
        if !continues {
            match self.previous {
                Previous::Semicolon | Previous::Brace => self.end_statement(),
                // Only a keyword can follow an operand within a statement: `async function`.
                Previous::Operand if word != b"function" => self.end_statement(),
                // No operand starts like this, so a semicolon has been left out.
                Previous::Ambiguous
                    if matches!(
                        word,
                        b"if" | b"for" | b"do" | b"with" | b"var" | b"const" | b"switch" | b"try"
                    ) =>
                {
                    self.end_statement()
                }
                _ => {}
            }
        }
        match word {
            b"if" | b"for" | b"while" | b"with" => {
                self.level.statements += 1;
                self.previous = Previous::Header;
            }
            b"do" => {
                self.level.statements += 1;
                self.previous = Previous::Operator;
            }
            b"await" if self.previous == Previous::Header => {}
            b"await" | b"yield" | b"of" | b"async" | b"let" => self.operator(Previous::Ambiguous),
            b"new" | b"typeof" | b"void" | b"delete" | b"in" | b"instanceof" | b"extends"
            | b"return" | b"throw" | b"case" | b"else" | b"var" | b"const" | b"class"
            | b"function" | b"default" | b"break" | b"continue" | b"debugger" => {
                self.operator(Previous::Operator);
            }
            _ => self.previous = Previous::Operand,
        }
    }

    fn end_statement(&mut self) {
        self.level = Level { bracket: self.level.bracket, ..Level::default() };
    }

    fn open(&mut self, bracket: Bracket) {
        self.level.operators += 1;
        self.enclosing_depth += self.level.statements + self.level.operators;
        self.enclosing
            .push(std::mem::replace(&mut self.level, Level { bracket, ..Level::default() }));
        self.previous = Previous::Operator;
    }

    fn close(&mut self, byte: u8) {
        let Some(outer) = self.enclosing.pop() else { return };
        self.enclosing_depth -= outer.statements + outer.operators;
        match std::mem::replace(&mut self.level, outer).bracket {
            Bracket::Substitution => {
                self.level.operators -= 1;
                self.template();
            }
            Bracket::Condition => self.previous = Previous::Operator,
            Bracket::Plain if byte == b'}' => self.previous = Previous::Brace,
            Bracket::Plain => self.previous = Previous::Operand,
        }
    }

    fn slash(&mut self) {
        if matches!(self.previous, Previous::Brace | Previous::Ambiguous) {
            self.doubt();
        }
        match self.previous {
            Previous::Operand | Previous::Ambiguous | Previous::Dot => {
                self.operator(Previous::Operator)
            }
            _ => self.regular_expression(),
        }
    }

    fn regular_expression(&mut self) {
        // Groups nest, and so do classes under the `v` flag.
        let (mut depth, mut in_class) = (0usize, false);
        while let Some(byte) = self.take() {
            match byte {
                b'\\' => self.at += 1,
                b'\n' | b'\r' => break,
                b'/' if !in_class => break,
                b'(' => depth += 1,
                b')' if !in_class => depth = depth.saturating_sub(1),
                b'[' => (depth, in_class) = (depth + 1, true),
                b']' if in_class => (depth, in_class) = (depth.saturating_sub(1), false),
                _ => {}
            }
            self.reach(depth);
        }
        // The flags are then read like a property name.
        let has_flags = self.text.get(self.at).is_some_and(u8::is_ascii_alphabetic);
        self.previous = if has_flags { Previous::Dot } else { Previous::Operand };
    }

    fn string(&mut self, quote: u8) {
        while let Some(byte) = self.take() {
            match byte {
                b'\\' => self.at += if self.follows(b"\r\n") { 2 } else { 1 },
                b'\n' | b'\r' => break,
                _ if byte == quote => break,
                _ => {}
            }
        }
        self.previous = Previous::Operand;
    }

    fn template(&mut self) {
        self.previous = Previous::Operand;
        while let Some(byte) = self.take() {
            match byte {
                b'\\' => self.at += 1,
                b'`' => return,
                b'$' if self.follows(b"{") => {
                    self.at += 1;
                    return self.open(Bracket::Substitution);
                }
                _ => {}
            }
        }
    }

    fn skip_line(&mut self) {
        while let Some(byte) = self.take() {
            let is_separator =
                byte == 0xe2 && (self.follows(b"\x80\xa8") || self.follows(b"\x80\xa9"));
            if byte == b'\n' || byte == b'\r' || is_separator {
                return;
            }
        }
    }

    fn skip_block_comment(&mut self) {
        let rest = &self.text[self.at + 1..];
        self.at += rest.windows(2).position(|pair| pair == b"*/").unwrap_or(rest.len()) + 3;
    }
}
