//! Conditions, branches, and addresses relative to the program counter.

use surmise_codegen::Jump;

use super::{Cc, Instruction, Size, low_bits, signed_field};

impl Instruction {
    pub(crate) const B: Self = Self(0x1400_0000);
    pub(crate) const BL: Self = Self(0x9400_0000);
    pub(crate) const BR: Self = Self(0xd61f_0000);
    pub(crate) const BLR: Self = Self(0xd63f_0000);
    pub(crate) const RET: Self = Self(0xd65f_03c0);
    pub(crate) const ADRP: Self = Self(0x9000_0000);

    #[inline]
    pub(crate) fn branch_if(cc: Cc) -> Self {
        Self(0x5400_0000 | cc as u32)
    }

    #[inline]
    pub(crate) fn cbz(size: Size) -> Self {
        Self(0x3400_0000 | size.sf())
    }

    #[inline]
    pub(crate) fn tbz(bit: u32) -> Self {
        Self(0x3600_0000 | bit >> 5 << 31 | (bit & 31) << 19)
    }

    /// The address of the instruction that lies `words` ahead.
    pub(crate) fn adr(words: u32) -> Self {
        Self(0x1000_0000 | words << 5)
    }

    /// Loads the eight bytes that lie `words` ahead.
    pub(crate) fn load_literal(words: u32) -> Self {
        Self(0x5800_0000 | words << 5)
    }

    /// Fills in how many pages ahead an `adrp` points.
    pub(crate) fn with_pages(self, pages: i64) -> Self {
        Self(self.0 | low_bits(pages, 2) << 29 | low_bits(pages >> 2, 19) << 5)
    }

    /// A branch is known to the code buffer by its own bits, with the distance left blank.
    #[inline]
    pub(crate) const fn jump(self) -> Jump {
        Jump(self.0)
    }

    /// The opposite of a conditional branch.
    #[inline]
    pub(crate) fn inverse(self) -> Self {
        let reads_flags = self.0 >> 24 == 0x54;
        Self(self.0 ^ if reads_flags { 1 } else { 1 << 24 })
    }

    /// Fills in the distance of a branch, which must reach that far.
    #[inline]
    pub(crate) fn with_distance(self, bytes: i64) -> Self {
        let (lowest, width) = self.distance_field();
        Self(self.0 | low_bits(bytes >> 2, width) << lowest)
    }

    /// The lowest bit and the width of a branch's distance.
    #[inline]
    fn distance_field(self) -> (u32, u32) {
        match self.0 >> 24 & 0x7f {
            0x14 => (0, 26),
            0x36 | 0x37 => (5, 14),
            _ => (5, 19),
        }
    }
}

/// A `b` reaches across any function, so only conditional branches grow.
#[inline]
pub(crate) fn size(branch: Instruction, distance: i64) -> u8 {
    let reaches = signed_field(distance >> 2, branch.distance_field().1).is_some();
    if reaches || branch == Instruction::B { 4 } else { 8 }
}

/// The long form is the opposite branch over a `b`.
#[inline]
pub(crate) fn write(branch: Instruction, distance: i64, size: u8, code: &mut Vec<u8>) {
    if size == 4 {
        code.extend(branch.with_distance(distance).bytes());
    } else {
        code.extend(branch.inverse().with_distance(8).bytes());
        code.extend(Instruction::B.with_distance(distance - 4).bytes());
    }
}
