//! A borrowed view of the code units of a string.

use std::cmp::Ordering;
use std::ops::{Bound, RangeBounds};

/// The code units of a string. Text in `Utf16` may well fit in `Latin1`.
#[derive(Clone, Copy, Debug)]
pub enum Chars<'a> {
    /// One byte for each code unit.
    Latin1(&'a [u8]),
    /// Two bytes for each code unit.
    Utf16(&'a [u16]),
}

impl<'a> Chars<'a> {
    /// The number of code units.
    #[inline]
    pub fn len(self) -> usize {
        match self {
            Chars::Latin1(bytes) => bytes.len(),
            Chars::Utf16(units) => units.len(),
        }
    }

    /// Whether there are none.
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// The code unit at an index.
    #[inline]
    pub fn get(self, index: usize) -> Option<u16> {
        match self {
            Chars::Latin1(bytes) => bytes.get(index).map(|&byte| byte.into()),
            Chars::Utf16(units) => units.get(index).copied(),
        }
    }

    /// The code point at an index, which may be a lone surrogate, and its length in code units.
    #[inline]
    pub fn code_point(self, index: usize) -> Option<(u32, usize)> {
        let first = u32::from(self.get(index)?);
        Some(match (first, self.get(index + 1).map(u32::from)) {
            (0xd800..0xdc00, Some(second @ 0xdc00..0xe000)) => {
                (0x10000 + ((first & 0x3ff) << 10 | second & 0x3ff), 2)
            }
            _ => (first, 1),
        })
    }

    /// The code units.
    #[inline]
    pub fn units(
        self,
    ) -> impl DoubleEndedIterator<Item = u16> + ExactSizeIterator + Clone + use<'a> {
        (0..self.len()).map(move |index| self.get(index).unwrap_or(0))
    }

    /// The characters, with each lone surrogate as an error.
    pub fn decode(self) -> impl Iterator<Item = Result<char, u16>> + use<'a> {
        char::decode_utf16(self.units())
            .map(|unit| unit.map_err(|error| error.unpaired_surrogate()))
    }

    /// A part. Panics if the range is out of bounds.
    #[inline]
    pub fn slice(self, range: impl RangeBounds<usize>) -> Chars<'a> {
        let range: (Bound<usize>, Bound<usize>) =
            (range.start_bound().cloned(), range.end_bound().cloned());
        match self {
            Chars::Latin1(bytes) => Chars::Latin1(&bytes[range]),
            Chars::Utf16(units) => Chars::Utf16(&units[range]),
        }
    }

    /// The text, if it is stored in bytes that are all ASCII.
    pub fn as_ascii(self) -> Option<&'a str> {
        match self {
            Chars::Latin1(bytes) if bytes.is_ascii() => str::from_utf8(bytes).ok(),
            _ => None,
        }
    }

    /// Whether `other` occurs at an index.
    pub fn has_at(self, index: usize, other: Chars<'_>) -> bool {
        index + other.len() <= self.len() && self.slice(index..index + other.len()) == other
    }

    /// The first index from `from` on at which `needle` occurs.
    pub fn find(self, needle: Chars<'_>, from: usize) -> Option<usize> {
        let last = self.len().checked_sub(needle.len()).filter(|&last| from <= last)?;
        let found = match (self.slice(from..), needle) {
            (Chars::Latin1(rest), Chars::Latin1(&[byte])) => memchr::memchr(byte, rest),
            (Chars::Latin1(rest), Chars::Latin1(needle)) => memchr::memmem::find(rest, needle),
            _ => {
                return (from..=last)
                    .find(|&at| self.starts_like(at, needle) && self.has_at(at, needle));
            }
        };
        found.map(|index| from + index)
    }

    /// The last index up to `from` at which `needle` occurs.
    pub fn rfind(self, needle: Chars<'_>, from: usize) -> Option<usize> {
        let last = self.len().checked_sub(needle.len())?.min(from);
        (0..=last).rfind(|&at| self.starts_like(at, needle) && self.has_at(at, needle))
    }

    #[inline]
    fn starts_like(self, index: usize, needle: Chars<'_>) -> bool {
        needle.get(0).is_none_or(|first| self.get(index) == Some(first))
    }

    /// The text, with U+FFFD for each lone surrogate.
    pub fn to_rust(self) -> String {
        match self.as_ascii() {
            Some(text) => text.to_owned(),
            None => self.decode().map(|c| c.unwrap_or(char::REPLACEMENT_CHARACTER)).collect(),
        }
    }

    /// The array index that this is the canonical spelling of.
    pub(crate) fn array_index(self) -> Option<u32> {
        if self.is_empty() || self.len() > 1 && self.get(0) == Some(b'0'.into()) {
            return None;
        }
        let digit = |unit: u16| char::from_u32(unit.into())?.to_digit(10);
        let index = self
            .units()
            .try_fold(0u32, |index, unit| index.checked_mul(10)?.checked_add(digit(unit)?));
        index.filter(|&index| index != u32::MAX)
    }
}

impl PartialEq for Chars<'_> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        match (*self, *other) {
            (Chars::Latin1(left), Chars::Latin1(right)) => left == right,
            (Chars::Utf16(left), Chars::Utf16(right)) => left == right,
            (left, right) => left.len() == right.len() && left.units().eq(right.units()),
        }
    }
}

impl Eq for Chars<'_> {}

impl PartialOrd for Chars<'_> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Chars<'_> {
    fn cmp(&self, other: &Self) -> Ordering {
        match (*self, *other) {
            (Chars::Latin1(left), Chars::Latin1(right)) => left.cmp(right),
            (left, right) => left.units().cmp(right.units()),
        }
    }
}
