//! The addresses that a memory owns: room to grow into, between guards that always fault.
//!
//! With 64 bits the upper guard takes every address that an index and an offset can form. With 32
//! the guards are short, and code checks that an index is below the size of the room.

use surmise::ir::{Slack, TrapCode};

use crate::Limits;

/// The bytes in a page.
pub(crate) const PAGE: u32 = 1 << 16;

/// The room of a memory on a 32-bit target, in bytes. It is a power of two, which an instruction
/// can hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Room(u32);

impl Room {
    pub(crate) const LARGEST: Self = Self(1 << 30);

    /// The smallest room for this many pages, or else the largest.
    pub(crate) fn for_pages(pages: u32) -> Self {
        Self(pages.min(Self::LARGEST.0 / PAGE).next_power_of_two() * PAGE)
    }

    /// What a memory gets unless addresses are running out.
    pub(crate) fn wanted(limits: Limits) -> Self {
        limits.max.map_or(Self::LARGEST, Self::for_pages)
    }

    pub(crate) fn bytes(self) -> u32 {
        self.0
    }

    /// The length of each guard.
    pub(crate) fn guard(self) -> u32 {
        (self.0 / 32).max(PAGE)
    }

    /// The limit and the slack for the index of an access of `length` bytes at `offset`.
    #[inline]
    pub(crate) fn check(self, offset: u32, length: u32) -> (u32, Slack) {
        // One half of the upper guard is for indices, the other for offsets and lengths.
        let half = self.guard() / 2;
        let is_near = offset <= half - length;
        let limit = if is_near { self.0 } else { self.0.saturating_sub(offset) };
        // A negative index reaches the lower guard by wrapping around. An offset could lead it back
        // into the memory, and so could the parts of an access that is longer than a word.
        let below = if offset == 0 && length <= 4 { self.guard() } else { 0 };
        (limit, Slack { trap: TrapCode::OUT_OF_BOUNDS, below, above: half })
    }
}
