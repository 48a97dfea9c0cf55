//! Source text, positions in it, and errors that point at them.

use std::cell::OnceCell;
use std::fmt;

use oxc_syntax::identifier::is_identifier_part;
use oxc_syntax::line_terminator::is_line_terminator;

/// The text of a script or module, and the name under which it is reported.
#[derive(Debug)]
pub struct Source {
    name: String,
    text: String,
    /// The length of what was put before the user's text. Locations leave it out.
    prologue: usize,
    lines: OnceCell<Lines>,
}

#[derive(Debug)]
struct Lines {
    starts: Vec<usize>,
    all_ascii: bool,
}

/// A position for people. Both numbers start at 1, and columns count UTF-16 code units.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location {
    /// The line.
    pub line: usize,
    /// The column.
    pub column: usize,
}

impl Source {
    /// A source with the given name and text. A byte order mark is dropped.
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Source {
        let mut text = text.into();
        if text.starts_with('\u{feff}') {
            text.remove(0);
        }
        Source { name: name.into(), text, prologue: 0, lines: OnceCell::new() }
    }

    pub(crate) fn prepend(&mut self, prologue: &str) {
        if self.text.starts_with("#!") {
            self.text.replace_range(..2, "//");
        }
        self.text.insert_str(0, prologue);
        self.prologue += prologue.len();
    }

    pub(crate) fn prologue_length(&self) -> u32 {
        self.prologue as u32
    }

    /// The name that errors and stack traces show.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The text, into which all positions are byte offsets.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The line and column of a position.
    pub fn locate(&self, position: u32) -> Location {
        let (line, start, position) = self.line_of(position);
        let before = &self.text[start..position];
        let width =
            if self.lines().all_ascii { before.len() } else { before.encode_utf16().count() };
        Location { line, column: width + 1 }
    }

    /// The identifier that starts at a position, which is empty if none does.
    pub fn identifier_at(&self, position: u32) -> &str {
        let rest = self.text.get(position as usize..).unwrap_or("");
        let end = rest.find(|c| !is_identifier_part(c) && c != '#');
        &rest[..end.unwrap_or(rest.len())]
    }

    /// The number and start of the line that holds a position, and that position made valid.
    fn line_of(&self, position: u32) -> (usize, usize, usize) {
        let position = self.text.floor_char_boundary((position as usize).max(self.prologue));
        let starts = &self.lines().starts;
        let line = starts.partition_point(|&start| start <= position);
        (line, starts[line - 1], position)
    }

    fn lines(&self) -> &Lines {
        self.lines.get_or_init(|| {
            let ends = self
                .text
                .char_indices()
                .filter(|&(at, c)| is_line_terminator(c) && !self.text[at..].starts_with("\r\n"));
            let later = ends.map(|(at, c)| at + c.len_utf8());
            let starts = [self.prologue].into_iter().chain(later).collect();
            Lines { starts, all_ascii: self.text.is_ascii() }
        })
    }

    pub(crate) fn error(&self, problem: Problem) -> SyntaxError {
        /// How many characters of a long line are shown on each side of the error.
        const CONTEXT: usize = 60;
        let (_, start, position) = self.line_of(problem.position);
        let mut before: Vec<char> =
            self.text[start..position].chars().rev().take(CONTEXT).collect();
        before.reverse();
        let after = self.text[position..].chars().take_while(|&c| !is_line_terminator(c));
        let printable = |c: char| if c.is_control() { ' ' } else { c };
        SyntaxError {
            message: problem.message,
            file: self.name.clone(),
            location: self.locate(problem.position),
            caret: before.len(),
            excerpt: before.into_iter().chain(after.take(CONTEXT)).map(printable).collect(),
        }
    }
}

/// An error that has not been located in its source yet.
#[derive(Debug)]
pub(crate) struct Problem {
    pub message: String,
    pub position: u32,
}

impl Problem {
    pub fn new(message: impl Into<String>, position: u32) -> Problem {
        Problem { message: message.into(), position }
    }
}

/// Why a source is not a valid program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SyntaxError {
    /// What is wrong.
    pub message: String,
    /// The name of the source.
    pub file: String,
    /// Where it is wrong.
    pub location: Location,
    excerpt: String,
    caret: usize,
}

impl fmt::Display for SyntaxError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { message, file, location: Location { line, column }, excerpt, caret } = self;
        writeln!(f, "SyntaxError: {message}\n    at {file}:{line}:{column}")?;
        write!(f, "    {excerpt}\n    {:caret$}^", "")
    }
}

impl std::error::Error for SyntaxError {}
