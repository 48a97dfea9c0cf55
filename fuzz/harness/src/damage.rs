//! What can happen to the bytes of a file.

use arbitrary::{Result, Unstructured};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Damage {
    kind: u8,
    /// Counts from the start, and wraps around.
    at: u16,
    byte: u8,
}

impl Damage {
    /// Gives nothing once the choices have run out.
    pub(crate) fn choose(choices: &mut Unstructured<'_>) -> Option<Self> {
        let chosen: Result<_> = (!choices.is_empty()).then(|| choices.arbitrary())?;
        chosen.ok().map(|(kind, at, byte)| Self { kind, at, byte })
    }

    pub(crate) fn apply(self, bytes: &mut Vec<u8>) {
        let Some(at) = usize::from(self.at).checked_rem(bytes.len()) else { return };
        match self.kind % 8 {
            0 => bytes.truncate(at),
            1 => bytes.insert(at, self.byte),
            2 => bytes[at..].iter_mut().take(8).for_each(|byte| *byte = self.byte),
            3 => bytes[at] = self.byte,
            _ => bytes[at] ^= 1 << (self.byte % 8),
        }
    }
}
