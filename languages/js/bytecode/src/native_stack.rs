//! Room for recursion, on the thread's own stack or on one that it has been switched to.

use std::cell::Cell;

thread_local! {
    /// The lowest address of the stack, while that is one which `stacker` does not know.
    static FOREIGN_LIMIT: Cell<Option<usize>> = const { Cell::new(None) };
}

/// An address in the caller's frame.
#[inline(always)]
pub fn pointer() -> usize {
    let marker = std::mem::MaybeUninit::<u8>::uninit();
    std::hint::black_box(&raw const marker).addr()
}

/// Says that the thread runs on a stack that ends at `limit`, or on its own again. Returns what was
/// said before.
#[inline]
pub fn set_foreign_limit(limit: Option<usize>) -> Option<usize> {
    FOREIGN_LIMIT.replace(limit)
}

/// Runs code that needs `room` bytes of stack, on a new stack of `size` bytes if they are not left.
pub fn with_room<R>(room: usize, size: usize, run: impl FnOnce() -> R) -> R {
    match FOREIGN_LIMIT.get() {
        None => stacker::maybe_grow(room, size, run),
        Some(limit) if pointer().saturating_sub(limit) >= room => run(),
        limit => {
            FOREIGN_LIMIT.set(None);
            let result = stacker::grow(size, run);
            FOREIGN_LIMIT.set(limit);
            result
        }
    }
}
