//! The checker accepts what the allocator decides, and rejects each kind of damage to it.

use surmise_ir::{Column, Module, Node, Op, Type};
use surmise_passes::{ControlFlow, Layout};

use super::{Allocation, Allocator, check};
use crate::select::Selection;
use crate::{
    Abi, Callee, CodeBuffer, Condition, Constraint, Emitter, Error, Exit, Input, Jump, Label,
    Machine, Output, Place, Reg, RegSet, Selector, Target, Test,
};

const ARGUMENTS: [Reg; 4] = Reg::int(0).and_following();
const ABI: Abi = Abi {
    arguments: [&ARGUMENTS, &[]],
    results: [&ARGUMENTS, &[]],
    preserved: RegSet::of(&[Reg::int(4)]),
    packs_singles: false,
};

/// Five registers, of which calls preserve one. It selects, and writes no code.
struct Tiny;

impl Target for Tiny {
    type Form = ();

    const ALWAYS: Jump = Jump(0);

    fn machine(&self) -> &Machine {
        const {
            &Machine {
                pointer_bits: 64,
                stack_alignment: 16,
                scratch: RegSet::EMPTY,
                allocatable: RegSet::span(Reg::int(0), Reg::int(4)),
                pinned: Reg::int(5).and_following(),
                callee: Reg::int(7),
                exception: Reg::int(0),
                spare: [Reg::int(8), Reg::float(0)],
                link: None,
                save_alignment: 8,
                jump_table_temps: 0,
                loop_alignment: 1,
                fast: ABI,
                c: ABI,
            }
        }
    }

    fn select(&self, selector: &mut Selector<'_>, node: Node) {
        let nodes = selector.nodes;
        nodes.args[node].iter().for_each(|&arg| selector.operand(arg, Constraint::Reg));
        selector.output(Output::Tied);
    }

    fn select_condition(&self, selector: &mut Selector<'_>, condition: Condition) {
        let (Test::NonZero(value) | Test::Compare(_, value, _)) = condition.test;
        selector.operand(value, Constraint::Reg);
    }

    fn emit(&self, _: &mut Emitter<'_>, (): ()) {}
    fn copy(&self, _: &mut Emitter<'_>, _: Type, _: Place, _: Place) {}
    fn stack_address(&self, _: &mut CodeBuffer, _: u32, _: Reg) {}
    fn prologue(&self, _: &mut Emitter<'_>) {}
    fn epilogue(&self, _: &mut Emitter<'_>, _: Exit) {}
    fn call(&self, _: &mut CodeBuffer, _: Callee) {}
    fn grow_stack(&self, _: &mut CodeBuffer, _: u32) {}
    fn probe_stack(&self, _: &mut CodeBuffer, _: u32) {}
    fn trap(&self, _: &mut CodeBuffer) {}
    fn jump_table(&self, _: &mut Emitter<'_>, _: &[Label]) {}
    fn write_branch(_: Jump, _: i64, _: u8, _: &mut Vec<u8>) {}
    fn write_padding(_: u8, _: &mut Vec<u8>) {}

    fn emit_condition(&self, _: &mut Emitter<'_>, (): ()) -> Jump {
        Self::ALWAYS
    }

    fn test_below(&self, _: &mut CodeBuffer, _: Reg, _: u32) -> Jump {
        Self::ALWAYS
    }

    fn invert(jump: Jump) -> Jump {
        jump
    }

    fn branch_size(_: Jump, _: i64) -> u8 {
        0
    }
}

/// A cycle of phis, and more values across a call than it preserves.
const TEXT: &str = "fn @f(x: i64, y: i64, z: i64, o: ref) -> (i64, ref) {
entry:
    jump head
head:
    a = phi.i64 [entry: x, head: b]
    b = phi.i64 [entry: y, head: a]
    more = call @g(a, o): (i64, ref) -> i32
    branch more, head, exit
exit:
    difference = sub a, z
    return difference, o
}";

/// Checks the allocation once `damage` has had it, along with the first node of each opcode.
fn check_after(damage: impl FnOnce(&mut Allocation, &dyn Fn(Op) -> Node)) -> Result<(), Error> {
    let Module { declarations, mut functions } = Module::parse_verified(TEXT).unwrap();
    let (function, mut flow, mut layout) =
        (&mut functions[0], ControlFlow::default(), Layout::default());
    flow.compute(&function.graph);
    layout.run(function, &flow);
    let (declarations, flow, layout) = (&declarations, &flow, &layout);
    let input = Input {
        function,
        declarations,
        flow,
        layout,
        tags: &Column::default(),
        guards_host_stack: false,
    };
    let (mut selection, mut allocator) = (Selection::default(), Allocator::default());
    selection.run(&Tiny, input, &mut Column::default());
    allocator.run(Tiny.machine(), input, &mut selection).unwrap();
    let ops = &function.nodes.ops;
    damage(&mut allocator.allocation, &|op| ops.keys().find(|&node| ops[node] == op).unwrap());
    check(Tiny.machine(), input, &selection, &allocator.allocation)
}

#[track_caller]
fn assert_rejected(damage: impl FnOnce(&mut Allocation, &dyn Fn(Op) -> Node)) {
    assert!(matches!(check_after(damage), Err(Error::Allocation { .. })));
}

#[test]
fn an_intact_allocation_is_accepted() {
    assert_eq!(check_after(|_, _| ()), Ok(()));
}

#[test]
fn a_result_in_another_register_is_rejected() {
    assert_rejected(|allocation, first| {
        let result = &mut allocation.results[first(Op::Sub)];
        *result = result.map(|reg| Reg::int(reg.number() ^ 1));
    });
}

#[test]
fn missing_reloads_are_rejected() {
    assert_rejected(|allocation, first| allocation.edits.truncate(first(Op::Sub), 0));
}

#[test]
fn missing_moves_on_edges_are_rejected() {
    assert_rejected(|Allocation { edge_moves, .. }, _| edge_moves.reset(edge_moves.len()));
}

#[test]
fn overlapping_slots_are_rejected() {
    assert_rejected(|Allocation { spills, spilled, .. }, _| {
        spilled.iter().for_each(|&value| spills[value].offset = 0);
    });
}

#[test]
fn a_missing_root_is_rejected() {
    assert_rejected(|allocation, first| allocation.roots.truncate(first(Op::Call), 0));
}
