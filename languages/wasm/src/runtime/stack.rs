//! Finds every word that the callers of a function can still be holding.

use std::arch::asm;
use std::hint::black_box;

/// Visits the registers that callees preserve, and every word of the stack up to `end`.
///
/// # Safety
/// `end` must lie in a caller's frame, on the same stack.
#[inline(never)]
pub(super) unsafe fn visit_stack(end: usize, visit: &mut dyn FnMut(usize)) {
    // A caller's register is either as it was, and is copied here, or some frame has saved it.
    let mut registers = [0_usize; 12];
    // SAFETY: the instructions only read registers, and write within the array.
    unsafe {
        cfg_select! {
            target_arch = "x86_64" => asm!(
                "mov [rax], rbx", "mov [rax + 8], rbp", "mov [rax + 16], r12",
                "mov [rax + 24], r13", "mov [rax + 32], r14", "mov [rax + 40], r15",
                in("rax") &raw mut registers, options(nostack, preserves_flags),
            ),
            target_arch = "aarch64" => asm!(
                "stp x19, x20, [x0]", "stp x21, x22, [x0, 16]", "stp x23, x24, [x0, 32]",
                "stp x25, x26, [x0, 48]", "stp x27, x28, [x0, 64]", "str x29, [x0, 80]",
                in("x0") &raw mut registers, options(nostack, preserves_flags),
            ),
            target_arch = "arm" => asm!(
                "stm r0, {{r4-r11}}",
                in("r0") &raw mut registers, options(nostack, preserves_flags),
            ),
        }
    }
    // This function's own saves may lie on either side of `registers`, but not below a callee's.
    // SAFETY: the caller vouches for `end`.
    unsafe { visit_callers(end, visit) };
    black_box(&registers);
}

/// # Safety
/// As for [`visit_stack`].
#[inline(never)]
unsafe fn visit_callers(end: usize, visit: &mut dyn FnMut(usize)) {
    let marker = 0_usize;
    for address in (black_box(&raw const marker) as usize..end).step_by(size_of::<usize>()) {
        let word: usize;
        // Rust may not read padding or a dead frame's bytes, but an instruction may.
        // SAFETY: all of the stack between two live frames is mapped.
        unsafe {
            cfg_select! {
                target_arch = "x86_64" => asm!(
                    "mov {}, [{}]", out(reg) word, in(reg) address, options(nostack, readonly),
                ),
                _ => asm!(
                    "ldr {}, [{}]", out(reg) word, in(reg) address, options(nostack, readonly),
                ),
            }
        }
        visit(word);
    }
}
