//! References between functions: `bl`, `b`, and `adrp` with `ldr` for a cell.

use surmise_codegen::{ElfRelocation, Linkage, RelocationKind};

use super::A64;
use super::assembler::Instruction;
use super::registers::SCRATCH;

const R_AARCH64_JUMP26: u32 = 282;
const R_AARCH64_CALL26: u32 = 283;
const R_AARCH64_ADR_GOT_PAGE: u32 = 311;
const R_AARCH64_LD64_GOT_LO12_NC: u32 = 312;

impl Linkage for A64 {
    fn reach(&self) -> usize {
        (128 << 20) - 4
    }

    fn veneer(&self, address: u64) -> [u8; 16] {
        let (load, jump) = (Instruction::load_literal(2).d(SCRATCH), Instruction::BR.n(SCRATCH));
        (u128::from(address) << 64 | u128::from(jump.0) << 32 | u128::from(load.0)).to_le_bytes()
    }

    fn patch(&self, kind: RelocationKind, code: &mut [u8], from: u64, to: u64) {
        let words = code.as_chunks_mut().0;
        let read = |word| Instruction(u32::from_le_bytes(word));
        if kind == RelocationKind::Address {
            words[0] = read(words[0]).with_pages((to >> 12) as i64 - (from >> 12) as i64).bytes();
            words[1] = read(words[1]).with_scaled_offset((to & 0xfff) as u32 / 8).bytes();
        } else {
            words[0] = read(words[0]).with_distance(to.wrapping_sub(from) as i64).bytes();
        }
    }

    fn elf_relocations(&self, kind: RelocationKind) -> &'static [ElfRelocation] {
        match kind {
            RelocationKind::Call => {
                &[ElfRelocation { offset: 0, kind: R_AARCH64_CALL26, addend: 0 }]
            }
            RelocationKind::Jump => {
                &[ElfRelocation { offset: 0, kind: R_AARCH64_JUMP26, addend: 0 }]
            }
            RelocationKind::Address => &[
                ElfRelocation { offset: 0, kind: R_AARCH64_ADR_GOT_PAGE, addend: 0 },
                ElfRelocation { offset: 4, kind: R_AARCH64_LD64_GOT_LO12_NC, addend: 0 },
            ],
        }
    }
}
