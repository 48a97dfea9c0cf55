//! The registers, and their roles in the two conventions.
//!
//! The platform register `x18` and the frame pointer `x29` are left alone.

use surmise_codegen::{Abi, Machine, Reg, RegSet};

/// Holds an indirect callee.
pub(crate) const CALLEE: Reg = Reg::int(15);
/// Free for any move, node or veneer to use.
pub(crate) const SCRATCH: Reg = Reg::int(16);
/// Breaks cycles of moves. Within a node it is a second scratch register.
pub(crate) const SPARE: Reg = Reg::int(17);
pub(crate) const LINK: Reg = Reg::int(30);
/// What number 31 means as a base, and in arithmetic with an immediate or an extended register.
pub(crate) const SP: Reg = Reg::int(31);
/// What number 31 means elsewhere.
pub(crate) const ZERO: Reg = Reg::int(31);

const FLOAT_SPARE: Reg = Reg::float(30);
pub(crate) const FLOAT_SCRATCH: Reg = Reg::float(31);

const C_ARGUMENTS: [Reg; 8] = Reg::int(0).and_following();
const FAST_ARGUMENTS: [Reg; 12] = Reg::int(0).and_following();
const FLOAT_ARGUMENTS: [Reg; 8] = Reg::float(0).and_following();
const PRESERVED: RegSet =
    RegSet::span(Reg::int(19), Reg::int(28)).union(RegSet::span(Reg::float(8), Reg::float(15)));

pub(crate) static MACHINE: Machine = Machine {
    pointer_bits: 64,
    stack_alignment: 16,
    scratch: RegSet::EMPTY,
    allocatable: RegSet::span(Reg::int(0), CALLEE)
        .union(PRESERVED)
        .union(RegSet::span(Reg::float(0), Reg::float(29))),
    pinned: [Reg::int(27), Reg::int(28)],
    callee: CALLEE,
    exception: Reg::int(0),
    spare: [SPARE, FLOAT_SPARE],
    link: Some(LINK),
    save_alignment: 16,
    jump_table_temps: 0,
    loop_alignment: 1,
    fast: Abi {
        arguments: [&FAST_ARGUMENTS, &FLOAT_ARGUMENTS],
        results: [&FAST_ARGUMENTS, &FLOAT_ARGUMENTS],
        preserved: PRESERVED,
        packs_singles: false,
    },
    c: Abi {
        arguments: [&C_ARGUMENTS, &FLOAT_ARGUMENTS],
        results: [&[Reg::int(0)], &[Reg::float(0)]],
        preserved: PRESERVED,
        packs_singles: false,
    },
};
