//! The names of packs and entries.

use std::fmt;

use rkyv::{Archive, Deserialize, Serialize};

/// A digest of all that something depends on.
///
/// It is BLAKE3, so that one program cannot be crafted to receive another's code.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Archive, Serialize, Deserialize)]
pub struct Key([u8; blake3::OUT_LEN]);

impl Key {
    /// The key of `bytes`.
    pub fn new(bytes: impl AsRef<[u8]>) -> Self {
        Self(blake3::hash(bytes.as_ref()).into())
    }

    /// A key that depends on `bytes` as well. Both the order of parts and their bounds count.
    #[must_use]
    pub fn with(self, bytes: impl AsRef<[u8]>) -> Self {
        Self(blake3::keyed_hash(&self.0, bytes.as_ref()).into())
    }

    /// Reverses [`Display`](fmt::Display).
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let key = Self(blake3::Hash::from_hex(text).ok()?.into());
        (key.to_string() == text).then_some(key)
    }
}

impl AsRef<[u8]> for Key {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

/// The digest in hexadecimal.
impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        blake3::Hash::from_bytes(self.0).fmt(f)
    }
}

impl fmt::Debug for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
