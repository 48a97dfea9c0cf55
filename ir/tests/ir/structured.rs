//! Constructs, by example. `programs` combines them at random.

use surmise_ir::{Builder, Loop, Op, Outcome, Type};

use crate::harness::{Shorthand, assert_returns, build, count, note, trace};

fn note_i32(b: &mut Builder<'_>, value: i32) {
    let (value, throws) = (b.i32(value), b.i32(0));
    note(b, value, throws);
}

#[test]
fn the_arms_of_a_conditional_can_leave_a_value() {
    let module = build(2, |b| {
        b.if_local(0);
        b.push_i32(1);
        b.begin_else();
        b.push_i32(2);
        b.end();
        b.return_top();
    });
    assert_returns(&module, &[([7, 0], 1), ([0, 0], 2)]);
}

#[test]
fn cases_fall_through_in_the_order_that_they_begin() {
    let module = build(2, |b| {
        let index = b.local(0);
        let switch = b.begin_switch(index, 3);
        b.begin_case(Some(1));
        b.increase(1, 1);
        b.begin_case(None);
        b.increase(1, 10);
        b.break_(switch);
        b.begin_case(Some(0));
        b.increase(1, 100);
        b.end();
        b.return_local(1);
    });
    assert_returns(&module, &[([0, 0], 100), ([1, 0], 11), ([2, 0], 0), ([3, 0], 10)]);
}

#[test]
fn every_way_out_runs_each_finally_once() {
    let module = build(2, |b| {
        let context = b.i32(1000);
        b.push_context(context);
        b.push_i32(100);
        let outer = b.begin_block();
        let once = b.begin_loop(Loop::Assigning(&[]));
        b.begin_try_finally(Type::I32);
        b.begin_try_finally(Type::I32);
        let way = b.local(0);
        b.push(way);
        b.push_context(way);
        b.begin_switch(way, 4);
        b.begin_case(Some(0));
        b.break_(outer);
        b.begin_case(Some(1));
        b.continue_(once);
        b.begin_case(Some(2));
        b.return_local(1);
        b.begin_case(Some(3));
        b.throw(way);
        b.end();
        for mark in [1, 2] {
            b.begin_finally();
            note_i32(b, mark);
            b.end();
        }
        note_i32(b, 3);
        b.begin_step();
        note_i32(b, 4);
        b.break_(once);
        b.end();
        b.end();
        let (operand, context) = (b.pop(), b.context(0));
        let sum = b.binary(Op::Add, operand, context);
        b.return_(&[sum]);
    });
    let returned = |value| Outcome::Returned(vec![value]);
    assert_eq!(trace(&module, [0, 7]), (returned(1100), vec![1, 2]));
    assert_eq!(trace(&module, [1, 7]), (returned(1100), vec![1, 2, 4]));
    assert_eq!(trace(&module, [2, 7]), (returned(7), vec![1, 2]));
    assert_eq!(trace(&module, [3, 7]), (Outcome::Threw(3), vec![1, 2]));
    assert_eq!(trace(&module, [4, 7]), (returned(1100), vec![1, 2, 3, 4]));
    assert_eq!(count(&module, Op::Call) + count(&module, Op::Invoke), 4);
}

#[test]
fn a_return_passes_deeply_nested_finally_blocks_in_linear_space() {
    const DEPTH: usize = 10_000;
    let module = build(2, |b| {
        (0..DEPTH).for_each(|_| b.begin_try_finally(Type::I32));
        b.if_local(0);
        b.return_local(0);
        b.end();
        for _ in 0..DEPTH {
            b.begin_finally();
            b.increase(1, 1);
            b.end();
        }
        b.return_local(1);
    });
    assert!(module.functions[0].nodes.len() < 12 * DEPTH);
    assert_returns(&module, &[([5, 0], 5), ([0, 0], DEPTH as u64)]);
}

#[test]
fn deeply_nested_loops_take_linear_space() {
    const DEPTH: usize = 20_000;
    let module = build(2, |b| {
        let loops: Vec<_> = (0..DEPTH).map(|_| b.begin_loop(Loop::Assigning(&[1]))).collect();
        for construct in loops.into_iter().rev() {
            b.increase(1, 1);
            b.if_local(0);
            b.break_(construct);
            b.end();
            b.end();
        }
        b.return_local(1);
    });
    assert!(module.functions[0].nodes.len() < 10 * DEPTH);
    assert_returns(&module, &[([1, 0], DEPTH as u64)]);
}
