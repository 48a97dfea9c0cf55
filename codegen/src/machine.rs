//! A target's registers and calling conventions, as data.

use surmise_ir::{Convention, Declarations, Signature, Type};

use crate::{Class, Reg, RegSet};

/// An `f32` that C packs into the upper half of a register passes through one of this many words
/// of the outgoing area.
const STAGING_WORDS: i16 = 8;

/// The registers of one calling convention. What does not fit goes on the stack, in order.
#[derive(Clone, Copy, Debug)]
pub struct Abi {
    /// For arguments, by [`Class`].
    pub arguments: [&'static [Reg]; 2],
    /// For results, by [`Class`].
    pub results: [&'static [Reg]; 2],
    /// What a call leaves as it was.
    pub preserved: RegSet,
    /// Whether two `f32` arguments share one register, the second even after later arguments.
    /// [`Target::copy`](crate::Target::copy) then reaches the upper half of float register `n`,
    /// to or from the stack, as register `16 + n`.
    pub packs_singles: bool,
}

/// What shared code needs to know about a target.
#[derive(Clone, Copy, Debug)]
pub struct Machine {
    /// The width of an address.
    pub pointer_bits: u32,
    /// The stack pointer is a multiple of this many bytes at every call.
    pub stack_alignment: u32,
    /// Registers that moves and nodes use without declaring them, if a convention preserves any.
    pub scratch: RegSet,
    /// The registers that can hold values. Lower ones are used first.
    pub allocatable: RegSet,
    /// The registers that a VM gets if it pins any. Every convention preserves them.
    pub pinned: [Reg; Declarations::PINNED_LIMIT as usize],
    /// Holds the address of an indirect callee. It is no argument, and epilogues leave it alone.
    pub callee: Reg,
    /// Holds the exception on entry to a handler; the next register holds an upper half.
    pub exception: Reg,
    /// Breaks cycles of moves, by [`Class`]. It is not allocatable, and no move disturbs it.
    pub spare: [Reg; 2],
    /// Where a call leaves its return address; `None` if it pushes it.
    pub link: Option<Reg>,
    /// The saved registers take a multiple of this many bytes.
    pub save_alignment: u32,
    /// The temporaries that [`Target::jump_table`](crate::Target::jump_table) needs.
    pub jump_table_temps: usize,
    /// Inner loops start at a multiple of this many bytes.
    pub loop_alignment: u8,
    /// Surmise's own convention, in which the callee pops its arguments, to allow tail calls.
    pub fast: Abi,
    /// The platform's.
    pub c: Abi,
}

/// How one argument or result travels. The upper half of a wide value that is split follows the
/// lower, in the next register or word.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Passed {
    Reg(Reg),
    /// In the upper half of a float register, which the allocator does not know. It is brought
    /// there, or from there, through a staging word.
    Upper(Reg),
    /// In this word of the arguments' or results' part of the stack.
    Word(i16),
}

/// The stack that a call needs, in words. Results lie above the arguments.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct StackUse {
    pub(crate) arguments: i16,
    pub(crate) results: i16,
    /// The words that the callee pops.
    pub(crate) popped: i16,
    /// The staging words, which lie above the results.
    pub(crate) staging: i16,
    /// The words of spread arguments, which lie above the staging words.
    pub(crate) spread: i16,
}

impl StackUse {
    pub(crate) fn total(self) -> i16 {
        self.first_spread_word() + self.spread
    }

    pub(crate) fn first_spread_word(self) -> i16 {
        self.arguments + self.results + self.staging
    }

    /// The word that stands for the upper half of `reg`. On entry, where no call is under way,
    /// that of the default use applies.
    pub(crate) fn staging_word(self, reg: Reg) -> i16 {
        self.arguments + self.results + i16::from(reg.number())
    }
}

impl Machine {
    #[inline]
    pub(crate) fn abi(&self, convention: Convention) -> &Abi {
        match convention {
            Convention::Fast => &self.fast,
            Convention::C | Convention::Helper => &self.c,
        }
    }

    pub(crate) fn pinned_by(&self, declarations: &Declarations) -> &[Reg] {
        &self.pinned[..declarations.pinned() as usize]
    }

    /// The registers that the allocator has, given what the VM pins.
    pub(crate) fn available(&self, declarations: &Declarations) -> RegSet {
        self.allocatable - RegSet::of(self.pinned_by(declarations))
    }

    /// The bytes of a register, and of the least that an argument takes on the stack.
    #[inline]
    pub(crate) fn word_bytes(&self) -> u32 {
        self.pointer_bits / 8
    }

    /// Whether values of type `ty` are split into halves.
    #[inline]
    pub(crate) fn splits(&self, ty: Type) -> bool {
        self.pointer_bits == 32 && ty.is_wide()
    }

    #[inline]
    pub(crate) fn arguments<'a>(&self, convention: Convention, types: &'a [Type]) -> Passing<'a> {
        let abi = self.abi(convention);
        Passing::new(self, abi.arguments, abi.packs_singles, types)
    }

    #[inline]
    pub(crate) fn results<'a>(&self, convention: Convention, types: &'a [Type]) -> Passing<'a> {
        Passing::new(self, self.abi(convention).results, false, types)
    }

    /// The words from one spread argument to the next.
    pub(crate) fn spread_stride(&self) -> i16 {
        (8 / self.word_bytes()) as i16
    }

    /// The stack of a call whose last `spread` arguments travel in memory.
    #[inline]
    pub(crate) fn stack_use(&self, signature: &Signature, spread: u16) -> StackUse {
        let Abi { arguments, results, packs_singles, .. } = self.abi(signature.convention);
        // However they are aligned, so few values leave no class short of registers.
        let fit = |types: &[Type], [ints, floats]: &[&[Reg]; 2]| {
            types.len() << usize::from(self.pointer_bits == 32) <= ints.len().min(floats.len())
        };
        let is_plain = spread == 0 && !packs_singles;
        if is_plain && fit(&signature.params, arguments) && fit(&signature.results, results) {
            return StackUse::default();
        }
        self.count_words(signature, spread)
    }

    fn count_words(
        &self,
        Signature { params, results, convention, .. }: &Signature,
        spread: u16,
    ) -> StackUse {
        let params = &params[..params.len() - usize::from(spread)];
        let alignment = (self.stack_alignment / self.word_bytes()) as u16;
        let words = |mut passing: Passing<'_>| {
            let stages = passing
                .by_ref()
                .fold(false, |any, passed| any | matches!(passed, Passed::Upper(_)));
            (passing.words.next_multiple_of(alignment) as i16, stages)
        };
        let (arguments, stages) = words(self.arguments(*convention, params));
        let (results, _) = words(self.results(*convention, results));
        let popped = if *convention == Convention::Fast { arguments } else { 0 };
        let staging = if stages { STAGING_WORDS } else { 0 };
        StackUse {
            arguments,
            results,
            popped,
            staging,
            spread: spread as i16 * self.spread_stride(),
        }
    }
}

/// Deals out registers, then words, by the rules that the AAPCS and the System V ABI share.
pub(crate) struct Passing<'a> {
    types: std::slice::Iter<'a, Type>,
    registers: [&'static [Reg]; 2],
    taken: [usize; 2],
    words: u16,
    pointer_bits: u32,
    packs_singles: bool,
    /// A register whose upper half is still free.
    half_free: Option<Reg>,
}

impl<'a> Passing<'a> {
    #[inline]
    fn new(
        machine: &Machine,
        registers: [&'static [Reg]; 2],
        packs_singles: bool,
        types: &'a [Type],
    ) -> Self {
        let (types, pointer_bits) = (types.iter(), machine.pointer_bits);
        Self {
            types,
            registers,
            taken: [0; 2],
            words: 0,
            pointer_bits,
            packs_singles,
            half_free: None,
        }
    }
}

impl Iterator for Passing<'_> {
    type Item = Passed;

    #[inline]
    fn next(&mut self) -> Option<Passed> {
        let ty = *self.types.next()?;
        if let Some(reg) = self.half_free.take_if(|_| ty == Type::F32) {
            return Some(Passed::Upper(reg));
        }
        // A value of two words starts at an even register or word.
        let (class, words) =
            (Class::of(ty), 1 + u16::from(ty.bits(self.pointer_bits) > self.pointer_bits));
        let (taken, needed) =
            (&mut self.taken[class as usize], if class == Class::Int { words.into() } else { 1 });
        *taken = taken.next_multiple_of(needed) + needed;
        if let Some(&[reg, ..]) = self.registers[class as usize].get(*taken - needed..*taken) {
            if self.packs_singles && ty == Type::F32 {
                self.half_free = Some(reg);
            }
            return Some(Passed::Reg(reg));
        }
        // Once a float is on the stack, no later one fills a gap.
        self.half_free.take_if(|_| class == Class::Float);
        self.words = self.words.next_multiple_of(words) + words;
        Some(Passed::Word((self.words - words) as i16))
    }
}
