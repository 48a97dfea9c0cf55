//! What the kernel says about a 32-bit ARM core.

const HWCAP_IDIVT: libc::c_ulong = 1 << 18;

/// Whether the core has `sdiv` and `udiv` among its Thumb instructions.
pub fn divides_in_thumb_state() -> bool {
    // SAFETY: it only reads the auxiliary vector, and takes any key.
    unsafe { libc::getauxval(libc::AT_HWCAP) & HWCAP_IDIVT != 0 }
}
