//! References between functions. Each is a 32-bit displacement that ends its instruction.

use surmise_codegen::{ElfRelocation, Linkage, RelocationKind};

use crate::X64;

const R_X86_64_PLT32: u32 = 4;
const R_X86_64_GOTPCREL: u32 = 9;

impl Linkage for X64 {
    fn reach(&self) -> usize {
        i32::MAX as usize
    }

    fn veneer(&self, address: u64) -> [u8; 16] {
        // jmp [rip + 2]; ud2
        let jump = u64::from_le_bytes([0xff, 0x25, 2, 0, 0, 0, 0x0f, 0x0b]);
        (u128::from(address) << 64 | u128::from(jump)).to_le_bytes()
    }

    fn patch(&self, _: RelocationKind, code: &mut [u8], from: u64, to: u64) {
        code[..4].copy_from_slice(&(to.wrapping_sub(from + 4) as u32).to_le_bytes());
    }

    fn elf_relocations(&self, kind: RelocationKind) -> &'static [ElfRelocation] {
        match kind {
            RelocationKind::Address => {
                &[ElfRelocation { offset: 0, kind: R_X86_64_GOTPCREL, addend: -4 }]
            }
            _ => &[ElfRelocation { offset: 0, kind: R_X86_64_PLT32, addend: -4 }],
        }
    }
}
