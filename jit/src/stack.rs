//! The stacks of a thread that runs compiled code: one for the code, one for signals.

use std::cell::OnceCell;
use std::ops::Range;
use std::{io, mem, ptr};

use memmap2::{MmapOptions, MmapRaw};
use surmise_codegen::HOST_STACK_RESERVE;

/// The stack that compiled code has on each thread, in bytes. Only the pages that are used cost
/// memory, but all of it costs addresses, which are scarce on 32 bits.
pub const STACK_SIZE: usize = if usize::BITS == 32 { 4 << 20 } else { 16 << 20 };

/// Wide enough that the probe before a C call cannot jump over it.
const GUARD_SIZE: usize = 2 * HOST_STACK_RESERVE as usize;
const SIGNAL_STACK_SIZE: usize = 256 << 10;

/// The bytes at the top of the code's stack that hold the address of the innermost activation.
pub(crate) const HEADER_SIZE: usize = 16;

thread_local!(static STACKS: OnceCell<Stacks> = const { OnceCell::new() });

/// The lowest address in a frame at which this thread's compiled code still has `room` bytes of
/// stack, and can then call Rust. A VM that compares a `stack_area` with it can throw its own error
/// where the code would trap.
///
/// # Errors
/// If the stack cannot be made.
pub fn stack_limit(room: usize) -> io::Result<usize> {
    Ok(code_stack()?.start + HOST_STACK_RESERVE as usize + room)
}

/// The addresses of this thread's stack for compiled code. They start at a multiple of their number,
/// so that a stack pointer leads to the header.
#[inline]
pub(crate) fn code_stack() -> io::Result<Range<usize>> {
    STACKS.with(|stacks| {
        let stacks = match stacks.get() {
            Some(stacks) => stacks,
            None => Stacks::new().map(|new| stacks.get_or_init(|| new))?,
        };
        Ok(stacks.bottom..stacks.bottom + STACK_SIZE)
    })
}

/// The addresses whose use means that the stack at `bottom` has overflowed.
pub(crate) fn guard_below(bottom: usize) -> Range<usize> {
    bottom - GUARD_SIZE..bottom
}

/// From low addresses to high: a guard, the signal stack, a guard, the code's stack.
struct Stacks {
    memory: MmapRaw,
    bottom: usize,
    previous_signal_stack: libc::stack_t,
}

impl Stacks {
    const CODE_GUARD: usize = GUARD_SIZE + SIGNAL_STACK_SIZE;

    fn new() -> io::Result<Self> {
        let len = Self::CODE_GUARD + GUARD_SIZE + 2 * STACK_SIZE;
        let memory: MmapRaw =
            MmapOptions::new().len(len).stack().no_reserve_swap().map_anon()?.into();
        let base = memory.as_ptr() as usize;
        let bottom = (base + Self::CODE_GUARD + GUARD_SIZE).next_multiple_of(STACK_SIZE);
        for start in [0, guard_below(bottom).start - base] {
            let guard = memory.as_mut_ptr().wrapping_add(start).cast();
            // SAFETY: the pages are ours, and nothing refers to them.
            check(unsafe { libc::mprotect(guard, GUARD_SIZE, libc::PROT_NONE) })?;
        }
        let ss_sp = memory.as_mut_ptr().wrapping_add(GUARD_SIZE).cast();
        let ours = libc::stack_t { ss_sp, ss_flags: 0, ss_size: SIGNAL_STACK_SIZE };
        let mut previous_signal_stack = ours;
        // SAFETY: the memory lives until `drop` has taken the signal stack away again.
        check(unsafe { libc::sigaltstack(&ours, &mut previous_signal_stack) })?;
        Ok(Self { memory, bottom, previous_signal_stack })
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
