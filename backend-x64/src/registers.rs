//! The registers, and their roles in the two conventions.

use surmise_codegen::{Abi, Machine, Reg, RegSet};

pub(crate) const RAX: Reg = Reg::int(0);
pub(crate) const RCX: Reg = Reg::int(1);
pub(crate) const RDX: Reg = Reg::int(2);
const RBX: Reg = Reg::int(3);
pub(crate) const RSP: Reg = Reg::int(4);
const RBP: Reg = Reg::int(5);
const RSI: Reg = Reg::int(6);
const RDI: Reg = Reg::int(7);
const R8: Reg = Reg::int(8);
const R9: Reg = Reg::int(9);
const R10: Reg = Reg::int(10);
/// No argument, so it is free in prologues, and holds an indirect callee.
pub(crate) const R11: Reg = Reg::int(11);
const R12: Reg = Reg::int(12);
const R13: Reg = Reg::int(13);
const R14: Reg = Reg::int(14);
const R15: Reg = Reg::int(15);

/// Breaks cycles of moves of both classes, so that no integer register has to be set aside.
/// Within a node it is a second scratch register.
pub(crate) const SPARE: Reg = Reg::float(14);
/// Free for any move or node to use.
pub(crate) const SCRATCH: Reg = Reg::float(15);

const FLOAT_ARGUMENTS: [Reg; 8] = Reg::float(0).and_following();
const PRESERVED: RegSet = RegSet::of(&[RBX, RBP, R12, R13, R14, R15]);

pub(crate) static MACHINE: Machine = Machine {
    pointer_bits: 64,
    stack_alignment: 16,
    scratch: RegSet::EMPTY,
    allocatable: RegSet::span(RAX, RBX)
        .union(RegSet::span(RBP, R15))
        .union(RegSet::span(Reg::float(0), Reg::float(13))),
    pinned: [R14, R15],
    callee: R11,
    exception: RAX,
    spare: [SPARE; 2],
    link: None,
    save_alignment: 8,
    jump_table_temps: 2,
    loop_alignment: 16,
    fast: Abi {
        arguments: [&[RDI, RSI, RDX, RCX, R8, R9, R10, RAX], &FLOAT_ARGUMENTS],
        results: [&[RAX, RDX, RCX, RSI, RDI, R8, R9, R10], &FLOAT_ARGUMENTS],
        preserved: PRESERVED,
        packs_singles: false,
    },
    c: Abi {
        arguments: [&[RDI, RSI, RDX, RCX, R8, R9], &FLOAT_ARGUMENTS],
        results: [&[RAX], &[Reg::float(0)]],
        preserved: PRESERVED,
        packs_singles: false,
    },
};
