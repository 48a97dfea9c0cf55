//! A target's registers and calling conventions, as data.

use surmise_ir::{Convention, Declarations, Signature, Type};

use crate::{Class, Reg, RegSet};

/// The bytes that each argument or result takes on the stack.
pub(crate) const STACK_WORD: u32 = 8;
/// The stack pointer is a multiple of this at every call.
pub(crate) const STACK_ALIGNMENT: u32 = 16;

/// The registers of one calling convention. What does not fit goes on the stack, in order.
#[derive(Clone, Copy, Debug)]
pub struct Abi {
    /// For arguments, by [`Class`].
    pub arguments: [&'static [Reg]; 2],
    /// For results, by [`Class`].
    pub results: [&'static [Reg]; 2],
    /// What a call leaves as it was.
    pub preserved: RegSet,
}

/// What shared code needs to know about a target.
#[derive(Clone, Copy, Debug)]
pub struct Machine {
    /// The width of an address.
    pub pointer_bits: u32,
    /// The registers that can hold values. Lower ones are used first.
    pub allocatable: RegSet,
    /// The registers that a VM gets if it pins any. Every convention preserves them.
    pub pinned: [Reg; Declarations::PINNED_LIMIT as usize],
    /// Holds the address of an indirect callee. It is no argument, and epilogues leave it alone.
    pub callee: Reg,
    /// Holds the exception on entry to a handler.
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

/// How one argument or result travels.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Passed {
    Reg(Reg),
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
}

impl Machine {
    #[inline]
    pub(crate) fn abi(&self, convention: Convention) -> &Abi {
        match convention {
            Convention::Fast => &self.fast,
            Convention::C => &self.c,
        }
    }

    pub(crate) fn pinned_by(&self, declarations: &Declarations) -> &[Reg] {
        &self.pinned[..declarations.pinned() as usize]
    }

    /// The registers that the allocator has, given what the VM pins.
    pub(crate) fn available(&self, declarations: &Declarations) -> RegSet {
        self.allocatable - RegSet::of(self.pinned_by(declarations))
    }

    #[inline]
    pub(crate) fn arguments(&self, signature: &Signature) -> impl Iterator<Item = Passed> {
        pass(self.abi(signature.convention).arguments, &signature.params)
    }

    #[inline]
    pub(crate) fn results(&self, signature: &Signature) -> impl Iterator<Item = Passed> {
        pass(self.abi(signature.convention).results, &signature.results)
    }

    pub(crate) fn stack_use(&self, signature: &Signature) -> StackUse {
        fn words(passed: impl Iterator<Item = Passed>) -> i16 {
            let count = passed.filter(|passed| matches!(passed, Passed::Word(_))).count();
            count.next_multiple_of((STACK_ALIGNMENT / STACK_WORD) as usize) as i16
        }
        let arguments = words(self.arguments(signature));
        let popped = if signature.convention == Convention::Fast { arguments } else { 0 };
        StackUse { arguments, results: words(self.results(signature)), popped }
    }
}

#[inline]
fn pass(registers: [&'static [Reg]; 2], types: &[Type]) -> impl Iterator<Item = Passed> {
    let (mut registers, mut words) = (registers.map(<[Reg]>::iter), 0);
    types.iter().map(move |&ty| match registers[Class::of(ty) as usize].next() {
        Some(&reg) => Passed::Reg(reg),
        None => {
            words += 1;
            Passed::Word(words - 1)
        }
    })
}
