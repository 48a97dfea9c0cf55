//! The registers, and their roles in the two conventions.
//!
//! Only `d0` to `d15` are used, which every core with VFP has. An `f32` lives in the lower half of
//! its register.

use surmise_codegen::{Abi, Machine, Reg, RegSet};

/// Free for any move, node or veneer to use.
pub(crate) const SCRATCH: Reg = Reg::int(12);
pub(crate) const SP: Reg = Reg::int(13);
/// Holds values between calls, and an indirect callee.
pub(crate) const LINK: Reg = Reg::int(14);
/// In most fields of an instruction, this number means that there is no register.
pub(crate) const PC: Reg = Reg::int(15);

/// Breaks cycles of moves in both classes, because integer registers are too few to set one aside.
const SPARE: Reg = Reg::float(14);
pub(crate) const FLOAT_SCRATCH: Reg = Reg::float(15);

const ARGUMENTS: [Reg; 4] = Reg::int(0).and_following();
const FLOAT_ARGUMENTS: [Reg; 8] = Reg::float(0).and_following();
const UNDECLARED: RegSet = RegSet::of(&[SPARE, FLOAT_SCRATCH]);
const PRESERVED: RegSet =
    RegSet::span(Reg::int(4), Reg::int(11)).union(RegSet::span(Reg::float(8), Reg::float(13)));

pub(crate) static MACHINE: Machine = Machine {
    pointer_bits: 32,
    stack_alignment: 8,
    scratch: UNDECLARED,
    allocatable: RegSet::of(&ARGUMENTS)
        .union(RegSet::of(&FLOAT_ARGUMENTS))
        .union(RegSet::of(&[LINK]))
        .union(PRESERVED),
    pinned: [Reg::int(10), Reg::int(11)],
    callee: LINK,
    exception: Reg::int(0),
    spare: [SPARE; 2],
    link: Some(LINK),
    save_alignment: 4,
    jump_table_temps: 0,
    loop_alignment: 1,
    fast: Abi {
        arguments: [&ARGUMENTS, &FLOAT_ARGUMENTS],
        results: [&ARGUMENTS, &FLOAT_ARGUMENTS],
        preserved: PRESERVED,
        packs_singles: false,
    },
    c: Abi {
        arguments: [&ARGUMENTS, &FLOAT_ARGUMENTS],
        results: [&[Reg::int(0), Reg::int(1)], &[Reg::float(0)]],
        preserved: PRESERVED.union(UNDECLARED),
        packs_singles: true,
    },
};

/// The upper half of a float register, as a single.
pub(crate) fn upper(reg: Reg) -> Reg {
    Reg::float(16 + reg.number())
}
