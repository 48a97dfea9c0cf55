//! The stacks of a thread that runs compiled code: one for the code, one for signals.

use std::ops::Range;
use std::{io, mem, ptr};

use memmap2::{MmapMut, MmapOptions};
use surmise_codegen::HOST_STACK_RESERVE;

/// The stack that compiled code has on each thread, in bytes. Only the pages that are used cost
/// memory, but all of it costs addresses, which are scarce on 32 bits.
pub const STACK_SIZE: usize = if usize::BITS == 32 { 4 << 20 } else { 16 << 20 };

/// Wide enough that the probe before a C call cannot jump over it.
const GUARD_SIZE: usize = 2 * HOST_STACK_RESERVE as usize;
const SIGNAL_STACK_SIZE: usize = 256 << 10;

/// From low addresses to high: a guard, the signal stack, a guard, the code's stack.
pub(crate) struct Stacks {
    memory: MmapMut,
    previous_signal_stack: libc::stack_t,
}

impl Stacks {
    const CODE_GUARD: usize = GUARD_SIZE + SIGNAL_STACK_SIZE;

    pub(crate) fn new() -> io::Result<Self> {
        let len = Self::CODE_GUARD + GUARD_SIZE + STACK_SIZE;
        let mut memory = MmapOptions::new().len(len).stack().no_reserve_swap().map_anon()?;
        for start in [0, Self::CODE_GUARD] {
            let guard = memory[start..].as_mut_ptr().cast();
            // SAFETY: the pages are ours, and nothing reads the mapping as a slice from here on.
            check(unsafe { libc::mprotect(guard, GUARD_SIZE, libc::PROT_NONE) })?;
        }
        let ss_sp = memory.as_mut_ptr().wrapping_add(GUARD_SIZE).cast();
        let ours = libc::stack_t { ss_sp, ss_flags: 0, ss_size: SIGNAL_STACK_SIZE };
        let mut previous_signal_stack = ours;
        // SAFETY: the memory lives until `drop` has taken the signal stack away again.
        check(unsafe { libc::sigaltstack(&ours, &mut previous_signal_stack) })?;
        Ok(Self { memory, previous_signal_stack })
    }

    /// The addresses whose use means that the code's stack has overflowed.
    pub(crate) fn guard(&self) -> Range<usize> {
        let start = self.memory.as_ptr() as usize + Self::CODE_GUARD;
        start..start + GUARD_SIZE
    }

    pub(crate) fn top(&self) -> usize {
        self.guard().end + STACK_SIZE
    }
}

impl Drop for Stacks {
    fn drop(&mut self) {
        // SAFETY: this only reads the thread's signal stack, and restores the one before ours if
        // nobody has replaced or disabled ours since; whoever frees a signal stack disables it.
        unsafe {
            let mut current: libc::stack_t = mem::zeroed();
            libc::sigaltstack(ptr::null(), &mut current);
            if current.ss_sp as usize == self.memory.as_ptr() as usize + GUARD_SIZE {
                libc::sigaltstack(&self.previous_signal_stack, ptr::null_mut());
            }
        }
    }
}

pub(crate) fn check(status: libc::c_int) -> io::Result<()> {
    if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}
