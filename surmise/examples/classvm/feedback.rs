//! What the interpreter notes about each instruction. It holds no address, so it can be cached.

use std::cell::Cell;

use rkyv::{Archive, Deserialize, Serialize};

/// The instruction has run, and any arithmetic was on integers.
pub const RAN: u8 = 1;
/// It has met or made a double.
pub const DOUBLE: u8 = 2;
/// It has met something that is no number, or more targets than are counted.
pub const OTHER: u8 = 4;
/// Compiled code has guessed wrong there.
pub const FAILED: u8 = 8;

/// The feedback of one instruction, as the interpreter updates it.
#[derive(Default)]
pub struct Site {
    pub flags: Cell<u8>,
    /// At a loop's header: how often it has run since it was last considered for compiling.
    pub heat: Cell<u32>,
    /// At a call: each method, or for a virtual one each class, and how often.
    targets: [Cell<(u32, u32)>; 4],
}

/// A copy of a [`Site`].
#[derive(Clone, Copy, Debug, Archive, Serialize, Deserialize)]
pub struct Profile {
    pub flags: u8,
    targets: [(u32, u32); 4],
}

impl Site {
    #[inline]
    pub fn note(&self, flags: u8) {
        self.flags.update(|known| known | flags);
    }

    #[inline]
    pub fn count(&self, target: u32) {
        match self.targets.iter().find(|entry| entry.get().0 == target || entry.get().1 == 0) {
            Some(entry) => entry.update(|(_, count)| (target, count.saturating_add(1))),
            None => self.note(OTHER),
        }
    }

    pub fn profile(&self) -> Profile {
        Profile { flags: self.flags.get(), targets: self.targets.each_ref().map(Cell::get) }
    }

    pub fn restore(&self, Profile { flags, targets }: Profile) {
        self.flags.set(flags);
        self.targets.iter().zip(targets).for_each(|(entry, target)| entry.set(target));
    }
}

impl Profile {
    pub fn has(self, flags: u8) -> bool {
        self.flags & flags != 0
    }

    pub fn targets(self) -> impl Iterator<Item = (u32, u32)> {
        self.targets.into_iter().filter(|&(_, count)| count > 0)
    }
}
