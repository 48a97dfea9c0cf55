//! The environment, labels, loops and checkpoints.

use surmise_ir::{Builder, Checkpoint, Frame, Handler, Liveness, Loop, Op, Outcome, Resume, Type};

use crate::harness::{Shorthand, assert_returns, build, count, note, trace};

#[test]
fn only_slots_that_differ_and_are_read_get_phis() {
    let module = build(5, |b| {
        b.if_local(0);
        [(2, 1), (3, 7), (4, 8)].into_iter().for_each(|(local, value)| b.set(local, value));
        b.begin_else();
        [(2, 2), (3, 7), (4, 9)].into_iter().for_each(|(local, value)| b.set(local, value));
        b.end();
        b.update(2, Op::Add, 3);
        b.update(2, Op::Add, 1);
        b.return_local(2);
    });
    assert_eq!(count(&module, Op::Phi), 1);
    assert_returns(&module, &[([1, 10], 18), ([0, 10], 19)]);
}

#[test]
fn a_dead_slot_may_hold_different_types() {
    let module = build(2, |b| {
        b.if_local(0);
        let float = b.f64(1.0);
        b.set_local(1, float);
        b.end();
        b.return_local(0);
    });
    assert_eq!(count(&module, Op::Phi), 0);
}

#[test]
fn an_unreachable_environment_merges_as_nothing() {
    let module = build(2, |b| {
        b.if_local(0);
        b.return_local(0);
        b.set(1, 99);
        b.pop();
        assert!(!b.is_reachable());
        b.end();
        b.return_local(1);
    });
    assert_eq!(count(&module, Op::Phi), 0);
    assert_returns(&module, &[([3, 4], 3), ([0, 4], 4)]);
}

#[test]
fn operands_and_contexts_merge_like_locals() {
    let module = build(2, |b| {
        [1, 2, 3].into_iter().for_each(|value| b.push_i32(value));
        let (outer, inner) = (b.i32(100), b.i32(200));
        b.push_context(outer);
        b.push_context(inner);
        b.if_local(0);
        let other = b.local(1);
        b.poke(1, other);
        b.pop_context();
        b.push_context(other);
        b.end();
        b.discard(1);
        let values = [b.pop(), b.peek(0), b.context(0), b.context(1)];
        let sum = values.into_iter().reduce(|x, y| b.binary(Op::Add, x, y)).unwrap();
        b.return_(&[sum]);
    });
    assert_eq!(count(&module, Op::Phi), 2);
    assert_returns(&module, &[([0, 5], 303), ([1, 5], 111)]);
}

#[test]
fn a_loop_gets_phis_only_for_what_it_assigns() {
    for (kind, phis) in [(Loop::Assigning(&[0, 2]), 2), (Loop::Unknown, 3)] {
        let module = build(3, |b| {
            b.set(2, 0);
            let (header, exit) = (b.label_at(0), b.label_at(9));
            b.bind_loop(header, kind);
            let left = b.local(0);
            b.jump_unless(left, exit);
            b.update(2, Op::Add, 1);
            b.increase(0, -1);
            assert_eq!(b.label_at(0), header);
            b.jump(header);
            b.bind(exit);
            b.return_local(2);
        });
        assert_eq!(count(&module, Op::Phi), phis);
        assert_returns(&module, &[([6, 7], 42), ([0, 7], 0)]);
    }
}

#[test]
fn an_irreducible_loop_can_be_entered_in_the_middle() {
    let module = build(3, |b| {
        b.set(2, 1);
        let (top, middle) = (b.label(), b.label());
        let skips = b.local(1);
        b.jump_if(skips, middle);
        b.bind_loop(top, Loop::Irreducible);
        b.update(2, Op::Add, 2);
        b.bind(middle);
        b.increase(2, 1);
        b.increase(0, -1);
        let left = b.local(0);
        b.jump_if(left, top);
        b.return_local(2);
    });
    assert_returns(&module, &[([3, 0], 15), ([3, 1], 11)]);
}

#[test]
fn a_scoped_label_keeps_its_carried_operands_and_drops_the_rest() {
    let module = build(2, |b| {
        let context = b.i32(100);
        b.push_context(context);
        [10, 20].into_iter().for_each(|value| b.push_i32(value));
        let exit = b.scoped_label(1, 1);
        let condition = b.local(0);
        b.push_context(condition);
        b.push_i32(1);
        b.jump_if(condition, exit);
        b.push_i32(2);
        b.bind(exit);
        assert_eq!(b.depth(), 2);
        let values = [b.pop(), b.pop(), b.context(0)];
        let sum = values.into_iter().reduce(|x, y| b.binary(Op::Add, x, y)).unwrap();
        b.return_(&[sum]);
    });
    assert_returns(&module, &[([5, 0], 111), ([0, 0], 112)]);
}

#[test]
fn a_switch_shares_the_edge_of_equal_cases() {
    let module = build(2, |b| {
        let (even, other, index) = (b.label(), b.label(), b.local(0));
        b.switch(index, &[even, other, even], other);
        b.bind(even);
        b.set(1, 1);
        b.bind(other);
        b.return_local(1);
    });
    assert_returns(&module, &[([0, 9], 1), ([1, 9], 9), ([2, 9], 1), ([u32::MAX, 9], 9)]);
}

#[test]
fn a_checkpoint_holds_live_locals_operands_contexts_and_its_caller() {
    let module = build(3, |b| {
        let caller = b.checkpoint(1, Resume::Push, Liveness::Debuggable, None);
        b.push_i32(30);
        let context = b.i32(40);
        b.push_context(context);
        let only_second = Liveness::Only(&|local| local == 1);
        let state = b.checkpoint(2, Resume::Before, only_second, Some(caller));
        let condition = b.local(0);
        b.guard(condition, state, surmise_ir::Reason::CONDITION);
        b.return_top();
    });
    let frame = |offset, resume, contexts, values: &[_]| Frame {
        checkpoint: Checkpoint { offset, resume, contexts },
        inlining: 0,
        values: values.to_vec(),
    };
    let frames = vec![
        frame(1, Resume::Push, 0, &[Some(0), Some(20), None]),
        frame(2, Resume::Before, 1, &[None, Some(20), None, Some(30), Some(40)]),
    ];
    assert_eq!(trace(&module, [0, 20]).0, Outcome::Deoptimized(frames));
    assert_returns(&module, &[([1, 20], 30)]);
}

#[test]
fn states_are_shared_until_a_live_slot_changes() {
    let module = build(2, |b| {
        let capture = |b: &mut Builder<'_>| {
            b.checkpoint(0, Resume::Before, Liveness::Only(&|local| local == 0), None)
        };
        let first = capture(b);
        b.if_local(0);
        b.set(1, 5);
        b.end();
        assert_eq!(capture(b), first);
        b.set(0, 5);
        assert_ne!(capture(b), first);
        b.return_local(0);
    });
    assert_eq!((count(&module, Op::State), count(&module, Op::Phi)), (2, 0));
}

#[test]
fn a_handler_sees_the_environment_of_the_call_that_threw() {
    let module = build(3, |b| {
        let label = b.scoped_label(0, 1);
        b.set_handler(Some(Handler { label, ty: Type::I32 }));
        for local in 0..2 {
            b.set(2, 10 << local);
            b.push_i32(99);
            let throws = b.local(local);
            note(b, throws, throws);
        }
        b.set_handler(None);
        let zero = b.i32(0);
        let result = note(b, zero, zero);
        b.return_(&[result]);
        b.bind(label);
        assert_eq!(b.depth(), 1);
        let (exception, progress) = (b.pop(), b.local(2));
        let sum = b.binary(Op::Add, exception, progress);
        b.return_(&[sum]);
    });
    assert_eq!((count(&module, Op::Invoke), count(&module, Op::Call)), (2, 1));
    assert_returns(&module, &[([1, 2], 11), ([0, 2], 22), ([0, 0], 0)]);
}

#[test]
fn deep_nesting_takes_linear_space_and_no_recursion() {
    const DEPTH: usize = 100_000;
    let module = build(2, |b| {
        for _ in 0..DEPTH {
            b.if_local(0);
            b.increase(1, 1);
        }
        (0..DEPTH).for_each(|_| b.end());
        b.return_local(1);
    });
    assert!(module.functions[0].nodes.len() < 6 * DEPTH);
    assert_returns(&module, &[([1, 0], DEPTH as u64), ([0, 3], 3)]);
}

#[test]
fn many_locals_and_many_merges_do_not_multiply() {
    const LOCALS: u32 = 5000;
    let module = build(LOCALS, |b| {
        (2..LOCALS).for_each(|local| b.set(local, 0));
        for local in 2..LOCALS {
            b.if_local(0);
            b.set(local, 1);
            b.end();
        }
        (2..LOCALS).for_each(|local| b.update(1, Op::Add, local));
        b.return_local(1);
    });
    assert_eq!(count(&module, Op::Phi), LOCALS as usize - 2);
    assert_returns(&module, &[([1, 2], LOCALS.into()), ([0, 2], 2)]);
}

#[test]
fn an_inner_loop_of_unknown_assignments_does_not_spoil_the_outer_one() {
    let module = build(2, |b| {
        let outer = b.begin_loop(Loop::Assigning(&[0]));
        let inner = b.begin_loop(Loop::Unknown);
        b.increase(0, -1);
        b.break_(inner);
        b.end();
        b.if_local(0);
        b.continue_(outer);
        b.end();
        b.break_(outer);
        b.end();
        b.return_local(1);
    });
    assert_returns(&module, &[([3, 7], 7)]);
}

#[test]
fn ranges_of_assigned_locals_get_exactly_their_phis() {
    for (start, end) in [(1, 2), (3, 16), (16, 32), (15, 33), (7, 290), (256, 300)] {
        let module = build(300, |b| {
            (1..300).for_each(|local| b.set(local, 1));
            let repeat = b.begin_loop(Loop::AssigningRanges(&[0..1, start..end]));
            (start..end).for_each(|local| b.increase(local, 1));
            b.increase(0, -1);
            b.if_local(0);
            b.continue_(repeat);
            b.end();
            b.break_(repeat);
            b.end();
            (1..300).for_each(|local| b.update(0, Op::Add, local));
            b.return_local(0);
        });
        assert_eq!(count(&module, Op::Phi), 1 + (end - start) as usize);
        assert_returns(&module, &[([3, 0], u64::from(299 + 3 * (end - start)))]);
    }
}

/// Each merge sees the locals of all the arms inside it, which are then marked as whole subtrees.
#[test]
fn a_deep_nest_with_a_local_for_each_level_merges_them_all() {
    const DEPTH: u32 = 600;
    let module = build(DEPTH + 2, |b| {
        (2..DEPTH + 2).for_each(|local| b.set(local, 0));
        for local in 2..DEPTH + 2 {
            b.if_local(0);
            b.increase(0, -1);
            b.set(local, 1);
        }
        (0..DEPTH).for_each(|_| b.end());
        (2..DEPTH + 2).step_by(50).for_each(|local| b.update(1, Op::Add, local));
        b.return_local(1);
    });
    assert_returns(&module, &[([0, 7], 7), ([51, 7], 9), ([1000, 7], 19)]);
}

/// Each of these merges finds that the whole environment differs.
#[test]
fn many_merges_after_unknown_loops_keep_every_local() {
    let module = build(2, |b| {
        for _ in 0..100 {
            b.if_local(0);
            let repeat = b.begin_loop(Loop::Unknown);
            b.break_(repeat);
            b.end();
            b.end();
        }
        b.increase(1, 1);
        b.return_local(1);
    });
    assert_returns(&module, &[([0, 7], 8), ([1, 7], 8)]);
}
