//! Strings.

mod atoms;
mod builder;
mod cell;
mod chars;

use std::ops::Range;

pub use atoms::Atoms;
pub use builder::StringBuilder;
pub use cell::{Parts, StringCell, encoding, form};
pub use chars::Chars;

use crate::cx::Cx;
use crate::error::{Result, Thrown};
use crate::handle::Value;
use crate::heap::Gc;

/// The length of the longest string, in code units.
pub const MAX_STRING_LENGTH: usize = 1 << 28;

/// A string.
#[derive(Clone, Copy, Debug)]
pub struct Str<'s>(pub(crate) Value<'s>);

impl Str<'_> {
    #[inline(always)]
    pub(crate) fn gc(self) -> Gc<StringCell> {
        self.0.cell().cast()
    }

    /// The number of code units.
    #[inline]
    pub fn len(self) -> usize {
        self.gc().length as usize
    }

    /// Whether it has no code unit.
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// The code units, which stay where they are while the scope is borrowed.
    #[inline(always)]
    pub fn chars<'a>(self, cx: &'a Cx<'_>) -> Chars<'a> {
        self.gc().chars(cx.vm)
    }

    /// The text, if it is known to be ASCII. Asking again, also of a part, takes no time.
    pub fn as_ascii<'a>(self, cx: &'a Cx<'_>) -> Option<&'a str> {
        self.gc().ascii(cx.vm)
    }

    /// A part. Panics if the range is out of bounds.
    #[inline]
    pub fn slice<'t>(self, cx: &Cx<'t>, range: Range<usize>) -> Str<'t> {
        cx.root_string(self.gc().substring(cx.vm, range.start, range.end))
    }

    /// This string followed by another.
    pub fn concat<'t>(self, cx: &Cx<'t>, right: Str<'_>) -> Result<Str<'t>> {
        let joined = self.gc().concat(cx.vm, right.gc()).ok_or_else(|| cx.string_too_long())?;
        Ok(cx.root_string(joined))
    }

    /// The text, with U+FFFD for each lone surrogate.
    pub fn to_rust(self, cx: &Cx<'_>) -> String {
        self.chars(cx).to_rust()
    }
}

impl<'s> Cx<'s> {
    #[inline(always)]
    pub(crate) fn root_string(&self, string: Gc<StringCell>) -> Str<'s> {
        Str(self.root(string.raw()))
    }

    /// A string with a copy of some text. Panics if that is longer than [`MAX_STRING_LENGTH`].
    pub fn string(&self, text: &str) -> Str<'s> {
        if text.is_ascii() {
            return self.string_of(Chars::Latin1(text.as_bytes()));
        }
        self.string_of(Chars::Utf16(&text.encode_utf16().collect::<Vec<_>>()))
    }

    /// Like [`Self::string`], from code units.
    #[inline]
    pub fn string_of(&self, chars: Chars<'_>) -> Str<'s> {
        self.root_string(StringCell::new(self.vm, chars))
    }

    /// Throws the error for a string beyond [`MAX_STRING_LENGTH`].
    #[cold]
    pub fn string_too_long(&self) -> Thrown {
        self.range_error(format_args!("Invalid string length: the limit is {MAX_STRING_LENGTH}"))
    }
}
