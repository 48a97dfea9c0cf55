//! References between functions: `bl`, `b.w`, and a literal with the distance to a cell.

use surmise_codegen::{ElfRelocation, Linkage, RelocationKind};

use super::Thumb2;
use super::assembler::branches::{B, BL, with_distance};
use super::assembler::{NOP, wide_bytes};

const R_ARM_THM_CALL: u32 = 10;
const R_ARM_THM_JUMP24: u32 = 30;
const R_ARM_GOT_PREL: u32 = 96;

/// `ldr.w pc, [pc, #4]`, which enters the state that the lowest bit of the address asks for.
const JUMP_THROUGH_CELL: u32 = 0xf8df_f004;

impl Linkage for Thumb2 {
    fn reach(&self) -> usize {
        (16 << 20) - 4
    }

    fn entry_bit(&self) -> usize {
        1
    }

    fn veneer(&self, address: u64) -> [u8; 16] {
        let jump = u32::from_le_bytes(wide_bytes(JUMP_THROUGH_CELL));
        (u128::from(address) << 64 | u128::from(NOP << 16 | NOP) << 32 | u128::from(jump))
            .to_le_bytes()
    }

    fn patch(&self, kind: RelocationKind, code: &mut [u8], from: u64, to: u64) {
        let (word, distance) = (&mut code.as_chunks_mut().0[0], (to & !1).wrapping_sub(from & !1));
        *word = match kind {
            RelocationKind::Call => wide_bytes(with_distance(BL, distance as i64)),
            RelocationKind::Jump => wide_bytes(with_distance(B, distance as i64)),
            RelocationKind::Address => {
                u32::from_le_bytes(*word).wrapping_add(distance as u32).to_le_bytes()
            }
        };
    }

    /// The addends are in the code already.
    fn elf_relocations(&self, kind: RelocationKind) -> &'static [ElfRelocation] {
        match kind {
            RelocationKind::Call => &[ElfRelocation { offset: 0, kind: R_ARM_THM_CALL, addend: 0 }],
            RelocationKind::Jump => {
                &[ElfRelocation { offset: 0, kind: R_ARM_THM_JUMP24, addend: 0 }]
            }
            RelocationKind::Address => {
                &[ElfRelocation { offset: 0, kind: R_ARM_GOT_PREL, addend: 0 }]
            }
        }
    }
}
