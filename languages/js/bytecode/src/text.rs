//! Strings as JavaScript sees them.

use std::fmt;

use rkyv::{Archive, Deserialize, Serialize};

/// A sequence of UTF-16 code units, which need not be well formed.
#[derive(
    Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Archive, Serialize, Deserialize,
)]
pub struct Text(Box<[u16]>);

impl Text {
    /// The code units.
    pub fn units(&self) -> &[u16] {
        &self.0
    }

    /// Decodes the parser's spelling of a literal. Where a literal has lone surrogates, each of
    /// them, and each U+FFFD, is written as U+FFFD and four hexadecimal digits.
    pub(crate) fn from_literal(value: &str, has_lone_surrogates: bool) -> Text {
        if !has_lone_surrogates {
            return value.into();
        }
        let mut pieces = value.split(char::REPLACEMENT_CHARACTER);
        let mut units: Vec<u16> = pieces.next().unwrap_or("").encode_utf16().collect();
        for piece in pieces {
            let (digits, rest) = piece.split_at(4);
            units.extend(u16::from_str_radix(digits, 16));
            units.extend(rest.encode_utf16());
        }
        Text(units.into())
    }

    /// Whether the text starts with a digit, as each array index does.
    pub(crate) fn may_be_index(&self) -> bool {
        self.0.first().is_some_and(|unit| (0x30..=0x39).contains(unit))
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Text {
        let mut units = Vec::with_capacity(text.len());
        units.extend(text.encode_utf16());
        Text(units.into())
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        String::from_utf16_lossy(&self.0).fmt(f)
    }
}
