//! Branches, and loads relative to the program counter.

use surmise_codegen::{Callee, Jump, Label, Reg, RelocationKind};

use super::{Alu, Assembler, NOP, Operand, Transfer, is_low, narrow_bytes, number, wide_bytes};
use crate::common::{Cc, Shift};
use crate::thumb2::registers::{PC, SCRATCH};

/// An instruction reads the program counter as this many bytes past its own start.
pub(crate) const PC_LEAD: i64 = 4;
/// How far the shortest loads of a literal reach.
pub(crate) const LITERAL_REACH: u32 = 1020;
pub(crate) const B: u32 = 0xf000_9000;
pub(crate) const BL: u32 = 0xf000_d000;
/// A table with more entries holds words, because halfwords might not reach past it.
const HALFWORD_TABLE_LIMIT: usize = 1 << 14;

// A `Jump` is the instruction's shortest form, with the distance left blank.
pub(crate) const ALWAYS: Jump = Jump(0xe000);
const IF: u32 = 0xd000;
const CBZ: u32 = 0xb100;
const CBNZ: u32 = 0xb900;

#[inline]
pub(crate) fn branch_if(cc: Cc) -> Jump {
    Jump(IF | (cc as u32) << 8)
}

#[inline]
pub(crate) fn inverse(Jump(bits): Jump) -> Jump {
    Jump(bits ^ if bits & 0xf000 == IF { 1 << 8 } else { CBZ ^ CBNZ })
}

/// The load of a literal into an integer register.
pub(super) fn load_word(t: Reg) -> Jump {
    Jump(if is_low(t) { 0x4800 | number(t) << 8 } else { 0xf8df_0000 | number(t) << 12 })
}

enum Kind {
    Always,
    If,
    /// `cbz` or `cbnz`, and the `cmp` and branch that replace it if the label is not just ahead.
    OnZero(u32, Jump),
    Load,
}

#[inline]
fn kind(Jump(bits): Jump) -> Kind {
    match bits >> 12 {
        0xe => Kind::Always,
        0xd => Kind::If,
        0xb => {
            let cc = if bits & CBNZ == CBNZ { Cc::Ne } else { Cc::Eq };
            Kind::OnZero(0x2800 | (bits & 7) << 8, branch_if(cc))
        }
        _ => Kind::Load,
    }
}

#[inline]
pub(crate) fn size(jump: Jump, distance: i64) -> u8 {
    let fits = |bits: u32| (-1 << (bits - 1)..1 << (bits - 1)).contains(&(distance - PC_LEAD));
    match kind(jump) {
        Kind::Always if fits(12) => 2,
        Kind::Always => 4,
        Kind::If if fits(9) => 2,
        Kind::If if fits(21) => 4,
        Kind::If => 6,
        Kind::OnZero(..) if (2..=126 + PC_LEAD).contains(&distance) => 2,
        Kind::OnZero(_, branch) => 2 + size(branch, distance - 2),
        Kind::Load if jump.0 >> 16 == 0 => 2,
        Kind::Load => 4,
    }
}

/// The longest form of a conditional branch is its opposite over a `b.w`.
pub(crate) fn write(jump: Jump, distance: i64, size: u8, code: &mut Vec<u8>) {
    let (bits, halfwords) = (jump.0, ((distance - PC_LEAD) >> 1) as u32);
    let bits = match (kind(jump), size) {
        (Kind::Always, 2) => bits | halfwords & 0x7ff,
        (Kind::Always, _) => with_distance(B, distance),
        (Kind::If, 2) => bits | halfwords & 0xff,
        (Kind::If, 4) => {
            let [j1, j2, sign] = [17, 18, 19].map(|bit| halfwords >> bit & 1);
            let upper = sign << 26 | (bits >> 8 & 15) << 22 | (halfwords >> 11 & 0x3f) << 16;
            0xf000_8000 | upper | j1 << 13 | j2 << 11 | halfwords & 0x7ff
        }
        (Kind::If, _) => {
            write(inverse(jump), 6, 2, code);
            return write(ALWAYS, distance - 2, 4, code);
        }
        // It cannot name the next instruction, and need not.
        (Kind::OnZero(..), 2) if distance == 2 => NOP,
        (Kind::OnZero(..), 2) => bits | halfwords >> 5 << 9 | (halfwords & 31) << 3,
        (Kind::OnZero(compare, branch), _) => {
            code.extend(narrow_bytes(compare));
            return write(branch, distance - 2, size - 2, code);
        }
        (Kind::Load, _) => {
            // The program counter is rounded down to a word.
            let offset = (distance - PC_LEAD) as u32 + code.len() as u32 % 4;
            assert!(offset <= LITERAL_REACH, "an island comes before a literal is out of reach");
            bits | if bits >> 24 == 0xf8 { offset } else { offset / 4 }
        }
    };
    if size == 2 { code.extend(narrow_bytes(bits)) } else { code.extend(wide_bytes(bits)) }
}

/// Fills in the distance of [`B`] or [`BL`] from its own start.
pub(crate) fn with_distance(branch: u32, distance: i64) -> u32 {
    let halfwords = ((distance - PC_LEAD) >> 1) as u32;
    let sign = halfwords >> 23 & 1;
    let [j1, j2] = [22, 21].map(|bit| !(halfwords >> bit ^ sign) & 1);
    branch | sign << 26 | (halfwords >> 11 & 0x3ff) << 16 | j1 << 13 | j2 << 11 | halfwords & 0x7ff
}

impl Assembler<'_> {
    /// Gives the branch that is taken if `reg` is zero, after any test that it needs.
    #[inline]
    pub(crate) fn if_zero(&mut self, reg: Reg) -> Jump {
        if is_low(reg) {
            return Jump(CBZ | number(reg));
        }
        self.test(Alu::Sub, reg, 0);
        branch_if(Cc::Eq)
    }

    /// Calls `callee`, whose address is in `holder` if it is indirect.
    pub(crate) fn call(&mut self, callee: Callee, holder: Reg) {
        match callee {
            Callee::Direct(target) => {
                self.0.relocate(RelocationKind::Call, target);
                // A system linker takes the distance that it finds here as the addend.
                self.wide(with_distance(BL, 0));
            }
            Callee::Indirect => self.narrow(0x4780 | number(holder) << 3),
        }
    }

    /// Like [`call`](Self::call), but it leaves the link register alone.
    pub(crate) fn jump(&mut self, callee: Callee, holder: Reg) {
        match callee {
            Callee::Direct(target) => {
                self.0.relocate(RelocationKind::Jump, target);
                self.wide(with_distance(B, 0));
            }
            Callee::Indirect => self.narrow(0x4700 | number(holder) << 3),
        }
    }

    pub(crate) fn jump_table(&mut self, index: Reg, labels: &[Label]) {
        if labels.len() <= HALFWORD_TABLE_LIMIT {
            self.0.keep_literals_in_reach(6 * labels.len());
            self.wide(0xe8df_f010 | number(index));
            return self.0.halfword_table(labels);
        }
        self.0.keep_literals_in_reach(4 * labels.len());
        self.alu(Alu::Orr, SCRATCH, PC, Operand::Shifted(index, Shift::Lsl, 2));
        self.add_pc(SCRATCH);
        // The table starts six bytes past the program counter that was added.
        self.transfer(Transfer::Ldr, SCRATCH, SCRATCH, 6);
        self.narrow(0x4487 | number(SCRATCH) << 3);
        self.narrow(NOP);
        self.0.table(labels);
    }

    pub(super) fn add_pc(&mut self, d: Reg) {
        self.narrow(0x4478 | number(d) >> 3 << 7 | number(d) & 7);
    }
}
