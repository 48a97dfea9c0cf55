//! Builds a string piece by piece, outside the heap.

use super::{Chars, MAX_STRING_LENGTH, Str};
use crate::cx::Cx;
use crate::error::Result;

/// A growing string. Past the length limit it stops growing, and [`Self::finish`] throws.
#[derive(Debug, Default)]
pub struct StringBuilder {
    narrow: Vec<u8>,
    /// Takes over from `narrow` with the first code unit that needs it.
    wide: Vec<u16>,
    is_too_long: bool,
}

impl StringBuilder {
    /// An empty builder.
    pub fn new() -> StringBuilder {
        StringBuilder { narrow: Vec::with_capacity(64), ..StringBuilder::default() }
    }

    /// The text so far.
    pub fn chars(&self) -> Chars<'_> {
        if self.wide.is_empty() { Chars::Latin1(&self.narrow) } else { Chars::Utf16(&self.wide) }
    }

    /// Appends code units.
    #[inline]
    pub fn push(&mut self, chars: Chars<'_>) {
        self.is_too_long |= self.narrow.len() + self.wide.len() + chars.len() > MAX_STRING_LENGTH;
        match chars {
            _ if self.is_too_long => {}
            Chars::Latin1(bytes) if self.wide.is_empty() => self.narrow.extend_from_slice(bytes),
            Chars::Latin1(bytes) => self.wide.extend(bytes.iter().map(|&byte| u16::from(byte))),
            Chars::Utf16(units)
                if self.wide.is_empty() && units.iter().all(|&unit| unit <= 0xff) =>
            {
                self.narrow.extend(units.iter().map(|&unit| unit as u8));
            }
            Chars::Utf16(units) => {
                self.wide.extend(self.narrow.drain(..).map(u16::from));
                self.wide.extend_from_slice(units);
            }
        }
    }

    /// Appends one code unit.
    #[inline]
    pub fn push_unit(&mut self, unit: impl Into<u16>) {
        self.push(Chars::Utf16(&[unit.into()]));
    }

    /// Appends a character.
    pub fn push_char(&mut self, character: char) {
        self.push(Chars::Utf16(character.encode_utf16(&mut [0; 2])));
    }

    /// Appends text.
    #[inline]
    pub fn push_str(&mut self, text: &str) {
        if text.is_ascii() {
            self.push(Chars::Latin1(text.as_bytes()));
        } else {
            text.chars().for_each(|character| self.push_char(character));
        }
    }

    /// Throws if the text has become too long. A loop that may run very long should ask.
    #[inline]
    pub fn check(&self, cx: &Cx<'_>) -> Result<()> {
        if self.is_too_long { Err(cx.string_too_long()) } else { Ok(()) }
    }

    /// The string.
    pub fn finish<'s>(self, cx: &Cx<'s>) -> Result<Str<'s>> {
        self.check(cx)?;
        Ok(cx.string_of(self.chars()))
    }
}
