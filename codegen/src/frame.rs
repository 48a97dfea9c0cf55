//! The layout of a frame. From the stack pointer up:
//!
//! | Part | Holds |
//! |---|---|
//! | outgoing | Stack arguments and results of this function's calls |
//! | slots | Spilled values |
//! | areas | Each `stack_area` |
//! | saves | Preserved registers that the function changes |
//! | return address | If calls push it |
//! | growth | Room for a tail callee that has more stack arguments than this function |
//! | arguments | This function's stack arguments, if it pops them |

use crate::location::StackWord;
use crate::{Error, FrameLayout, Machine, RegSet};

/// With what lies above its areas, a frame stays within the reach of a packed location.
const SIZE_LIMIT: u32 = 1 << 27;

/// What selection finds out about the frame.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct FrameNeeds {
    pub(crate) outgoing_words: i16,
    /// The words of arguments that the function pops.
    pub(crate) popped_words: i16,
    /// The most words of arguments that one of its tail calls passes.
    pub(crate) tail_words: i16,
    pub(crate) area_bytes: u32,
    /// Whether the function calls, exits, or looks at its own return address.
    pub(crate) needs_link: bool,
    /// Preserved registers that it changes other than by allocating them.
    pub(crate) changed: RegSet,
}

impl FrameNeeds {
    pub(crate) fn outgoing_bytes(&self, machine: &Machine) -> u32 {
        self.outgoing_words as u32 * machine.word_bytes()
    }
}

/// A frame, in bytes above the stack pointer of the function's body.
#[derive(Clone, Copy, Debug, Default)]
pub struct Frame {
    /// What a stack walk needs.
    pub layout: FrameLayout,
    /// The top bytes of the frame, which the caller has pushed.
    pub arguments: u32,
    /// The bytes directly below them, by which a pushed return address has to move down.
    pub growth: u32,
    pub(crate) areas: u32,
}

impl Frame {
    /// Lays out a frame whose outgoing words and slots end at `slots_end`.
    pub(crate) fn new(
        machine: &Machine,
        needs: &FrameNeeds,
        slots_end: u32,
        mut saved: RegSet,
    ) -> Result<Self, Error> {
        if slots_end.saturating_add(needs.area_bytes) > SIZE_LIMIT {
            return Err(Error::Limit { what: "frame", limit: SIZE_LIMIT });
        }
        let link = machine.link.filter(|_| needs.needs_link);
        saved |= RegSet::of(link.as_slice());
        let word = machine.word_bytes();
        let pushed = if machine.link.is_none() { word } else { 0 };
        let saves: u32 = saved.into_iter().map(|reg| FrameLayout::save_bytes(reg, word)).sum();
        let top = saves.next_multiple_of(machine.save_alignment) + pushed;

        let areas = slots_end.next_multiple_of(machine.stack_alignment);
        let (locals, alignment) = match needs.area_bytes {
            0 if !needs.needs_link => (slots_end, machine.save_alignment),
            0 => (slots_end, machine.stack_alignment),
            bytes => (areas + bytes, machine.stack_alignment),
        };
        let own = (locals + top).next_multiple_of(alignment);
        let arguments = needs.popped_words as u32 * word;
        let growth = (needs.tail_words as u32 * word).saturating_sub(arguments);
        let size = own + growth + arguments;
        let mut layout =
            FrameLayout { size, saved, word, saves: own - top, return_address: own - pushed };
        if let Some((_, offset)) = layout.saved_registers().find(|&(reg, _)| Some(reg) == link) {
            layout.return_address = offset;
        }
        Ok(Self { layout, arguments, growth, areas })
    }

    #[inline]
    pub(crate) fn offset_of(&self, word: StackWord) -> u32 {
        let (base, words) = match word {
            StackWord::Outgoing(words) => (0, words),
            StackWord::Incoming(words) => (self.layout.size, words),
        };
        base.wrapping_add_signed(i32::from(words) * self.layout.word as i32)
    }
}
