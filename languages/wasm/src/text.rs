//! The text form of modules and scripts.

use std::path::Path;

use wast::Wat;
use wast::lexer::Lexer;
use wast::parser::{self, ParseBuffer};

use crate::Error;

/// Turns a module in the text form into a binary one. `path` is only for messages.
///
/// # Errors
/// If the text is malformed, with the line and column.
pub fn wat_to_binary(text: &str, path: Option<&Path>) -> Result<Vec<u8>, Error> {
    let source = Source::new(text, path);
    let encode = || parser::parse::<Wat<'_>>(&source.tokens()?)?.encode();
    encode().map_err(|error| source.error(&error))
}

/// Text that is ready for the lexer, with every line where it was.
pub(crate) struct Source<'a> {
    text: &'a str,
    path: Option<&'a Path>,
}

impl<'a> Source<'a> {
    pub(crate) fn new(text: &'a str, path: Option<&'a Path>) -> Self {
        let mut text = text.strip_prefix('\u{feff}').unwrap_or(text);
        if text.starts_with("#!") {
            text = text.trim_start_matches(|character| !matches!(character, '\n' | '\r'));
        }
        Self { text, path }
    }

    pub(crate) fn tokens(&self) -> Result<ParseBuffer<'a>, wast::Error> {
        let mut lexer = Lexer::new(self.text);
        lexer.allow_confusing_unicode(true);
        ParseBuffer::new_with_lexer(lexer)
    }

    pub(crate) fn error(&self, error: &wast::Error) -> Error {
        let mut message = self.locate([(error.span().offset(), error.message())]);
        Error::Text(message.remove(0))
    }

    /// Puts its position before each message. Their offsets must not decrease.
    pub(crate) fn locate(
        &self,
        messages: impl IntoIterator<Item = (usize, String)>,
    ) -> Vec<String> {
        let mut characters = self.text.char_indices().peekable();
        let (mut line, mut column) = (1, 1);
        let locate = |(offset, message)| {
            while let Some((_, character)) = characters.next_if(|&(at, _)| at < offset) {
                (line, column) = if character == '\n' { (line + 1, 1) } else { (line, column + 1) };
            }
            match self.path {
                Some(path) => format!("{}:{line}:{column}: {message}", path.display()),
                None => format!("line {line}, column {column}: {message}"),
            }
        };
        messages.into_iter().map(locate).collect()
    }
}
