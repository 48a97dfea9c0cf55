//! The tables that say where values are at guards and calls, on every target.

use std::collections::HashSet;

use surmise::Target;
use surmise::code::ValueLocation::{Pair, Whole};
use surmise::code::{
    CompiledFunction, ExitState, FrameState, Located, Part, Safepoint, Speculation,
};
use surmise::ir::{Outcome, Resume, Type};

use crate::harness::{Program, compile, parse, runnable_targets};

fn on_every_target(text: &str, check: impl Fn(&CompiledFunction)) {
    Target::ALL.iter().for_each(|&target| check(&compile(target, &parse(text))[0]));
}

fn types(frame: &FrameState) -> Vec<Option<Type>> {
    frame.values.iter().map(|value| value.map(|(ty, _)| ty)).collect()
}

fn tables(code: &CompiledFunction) -> &Speculation {
    code.metadata.speculation.as_ref().unwrap()
}

fn safepoint_at(code: &CompiledFunction, position: u32) -> Safepoint<'_> {
    let records = code.metadata.calls.iter().filter_map(|call| call.safepoint);
    records
        .map(|record| tables(code).safepoint(record))
        .find(|it| it.origin.position == position)
        .unwrap()
}

fn roots_at(code: &CompiledFunction, position: u32) -> Vec<Located> {
    safepoint_at(code, position).roots().collect()
}

fn state_at(code: &CompiledFunction, position: u32) -> ExitState {
    tables(code).state(safepoint_at(code, position).exit.unwrap())
}

fn root_types(code: &CompiledFunction, position: u32) -> Vec<Type> {
    let roots = roots_at(code, position);
    let is_listed = |ty: &Type| roots.iter().any(|root| root.0 == *ty);
    Type::VALUES.into_iter().filter(is_listed).collect()
}

#[test]
fn an_exit_lists_its_frames_outermost_first() {
    let text = "fn @f(c: i32, x: f64, o: ref) {
        outer = state pc=3 resume=push [o, _]
        inner = state pc=9 contexts=1 [outer, x, 7:i64, @shape, o]  at 0 in 2
        guard c, inner
        return
    }";
    on_every_target(text, |code| {
        let [exit] = &tables(code).exits[..] else { panic!("one exit") };
        assert_eq!(tables(code).exit_before(exit.offset + 4), Some(exit));
        let [outer, inner] = &tables(code).state(exit).frames[..] else { panic!("two frames") };
        assert_eq!(
            (outer.checkpoint.offset, outer.checkpoint.resume, outer.inlining),
            (3, Resume::Push, 0)
        );
        assert_eq!((inner.checkpoint.offset, inner.checkpoint.contexts, inner.inlining), (9, 1, 2));
        assert_eq!(types(outer), [Some(Type::Ref), None]);
        assert!(matches!(inner.values[0], Some((Type::F64, Whole(Part::Reg(_))))));
        let seven = match code.metadata.frame.word {
            4 => Pair(Part::Constant(7), Part::Constant(0)),
            _ => Whole(Part::Constant(7)),
        };
        assert_eq!(inner.values[1], Some((Type::I64, seven)));
        assert!(matches!(inner.values[2], Some((Type::Ptr, Whole(Part::Symbol(_))))));
        assert_eq!(inner.values[3], outer.values[0]);
        assert_eq!(code.references().count(), 1);
    });
}

#[test]
fn a_state_outlasts_its_call_and_is_traced() {
    let text = "fn @f(x: i32, y: f32, o: ref) {
        s = state pc=5 resume=ignore [x, y, o]
        call @g(x, y, o, s): (i32, f32, ref)  at 1
        return
    }";
    on_every_target(text, |code| {
        let (frames, roots) = (state_at(code, 1).frames, roots_at(code, 1));
        assert_eq!(types(&frames[0]), [Type::I32, Type::F32, Type::Ref].map(Some));
        let frame = code.metadata.frame;
        for &(_, location) in frames[0].values.iter().flatten() {
            match location {
                Whole(Part::Reg(reg)) => assert!(frame.saved.contains(reg)),
                Whole(Part::Stack(offset)) => assert!(offset < frame.saves),
                other => panic!("a parameter is in {other:?}"),
            }
        }
        assert!(roots.contains(&frames[0].values[2].unwrap()));
    });
}

#[test]
fn a_reference_passed_to_two_calls_in_a_loop_is_mapped_at_both() {
    let text = "fn @f(o: ref, t: tagged, p: ptr) {
        call @collect(o): (ref)  at 1
        store p, t
        jump head
    head:
        call @collect(o): (ref)  at 2
        more = call @again(o): (ref) -> i32  at 3
        branch more, head, exit
    exit:
        call @collect(o): (ref)  at 4
        return
    }";
    on_every_target(text, |code| {
        assert_eq!(root_types(code, 1), [Type::Ref, Type::Tagged]);
        assert_eq!(root_types(code, 2), [Type::Ref]);
        assert_eq!(root_types(code, 3), [Type::Ref]);
        assert_eq!(root_types(code, 4), []);
    });
}

#[test]
fn what_only_a_handler_needs_is_mapped_within_its_reach() {
    let text = "fn @f(o: ref, rescue: tagged) -> tagged {
        jump head
    head:
        invoke @collect(o): (ref), second, first_threw  at 1
    second:
        more = invoke @again(o): (ref) -> i32, latch, second_threw  at 2
    latch:
        branch more, head, exit
    exit:
        call @collect(o): (ref)  at 3
        return 0
    first_threw:
        return rescue
    second_threw:
        e = caught.tagged
        call @collect(o): (ref)  at 4
        return e
    }";
    on_every_target(text, |code| {
        assert_eq!(root_types(code, 1), [Type::Ref, Type::Tagged]);
        assert_eq!(root_types(code, 2), [Type::Ref, Type::Tagged]);
        assert_eq!(root_types(code, 3), []);
        assert_eq!(root_types(code, 4), [Type::Tagged]);

        let calls = &code.metadata.calls;
        assert!(calls.iter().all(|call| code.metadata.call_at(call.offset) == Some(call)));
        let handlers: Vec<_> = calls.iter().filter_map(|call| call.handler).collect();
        assert!(matches!(handlers[..], [first, second] if first != second));
        assert!(handlers.iter().all(|&handler| (handler as usize) < code.code.len()));
    });
}

#[test]
fn references_beyond_the_registers_are_mapped_in_slots() {
    let loads: String = (0..40).map(|n| format!("o{n} = load.ref p, offset={}\n", 8 * n)).collect();
    let stores: String = (0..40).map(|n| format!("store p, o{n}\n")).collect();
    let text = format!("fn @f(p: ptr) {{\n{loads}call @collect(): ()  at 1\n{stores}return\n}}");
    on_every_target(&text, |code| {
        let roots = &roots_at(code, 1);
        assert!(roots.len() >= 40);
        assert_eq!(roots.iter().collect::<HashSet<_>>().len(), roots.len());
    });
}

fn on_32_bits(text: &str, check: impl Fn(&CompiledFunction)) {
    for &target in Target::ALL.iter().filter(|target| target.pointer_bits() == 32) {
        check(&compile(target, &parse(text))[0]);
    }
}

/// Whether a callee leaves `part` as it was.
fn outlasts_calls(code: &CompiledFunction, part: Part) -> bool {
    match part {
        Part::Reg(reg) => code.metadata.frame.saved.contains(reg),
        Part::Stack(offset) => offset < code.metadata.frame.saves,
        _ => true,
    }
}

#[test]
fn wide_values_in_a_state_are_pairs() {
    let text = "fn @f(x: i64, t: tagged, n: i32) {
        extended = zext.i64 n
        s = state pc=0 [x, _, t, extended, n]
        call @g(s): ()  at 1
        guard n, s
        return
    }";
    on_32_bits(text, |code| {
        let at_call = &state_at(code, 1).frames[0];
        for frame in [at_call, &tables(code).state(&tables(code).exits[1]).frames[0]] {
            let [
                Some((Type::I64, Pair(x_low, x_high))),
                None,
                Some((Type::Tagged, Pair(payload, tag))),
                Some((Type::I64, Pair(extended, Part::Constant(0)))),
                Some((Type::I32, Whole(n))),
            ] = frame.values[..]
            else {
                panic!("{frame:?}")
            };
            let parts = [x_low, x_high, payload, tag, n];
            assert_eq!(HashSet::from(parts).len(), parts.len());
            assert_eq!(extended, n);
            assert!(frame != at_call || parts.iter().all(|&part| outlasts_calls(code, part)));
        }
    });
}

/// A collector needs the tag to tell whether the payload is a reference.
#[test]
fn the_tag_of_a_root_lives_as_long_as_its_payload() {
    let only_the_payload_is_read = [
        "x = load.i32 u",
        "o = bitcast.ref u\nx = load.i32 o",
        "bits = bitcast.i64 u\nx = trunc.i32 bits",
    ];
    for source in ["load.tagged p", "select c, t, 0", "call @make(): () -> tagged"] {
        for user in only_the_payload_is_read {
            let text = format!(
                "fn @f(p: ptr, c: i32, t: tagged) -> i32 {{
                    u = {source}
                    call @collect(): ()  at 1
                    {user}
                    return x
                }}"
            );
            on_32_bits(&text, |code| {
                let roots = &roots_at(code, 1);
                assert!(!roots.is_empty(), "{text}");
                for &root in roots {
                    let (Type::Tagged, Pair(payload, tag)) = root else { panic!("{root:?}") };
                    assert!(payload != tag && !matches!(tag, Part::Constant(_)), "{text}");
                    assert!(outlasts_calls(code, payload) && outlasts_calls(code, tag), "{text}");
                }
            });
        }
    }
}

#[test]
fn a_failed_guard_reads_wide_values_from_registers_and_slots() {
    let values: Vec<_> = (1..=30_u64).map(|n| n.wrapping_mul(0x8123_4567_89ab_cdef)).collect();
    let types = ["i64", "tagged", "f64"].into_iter().cycle().take(values.len());
    let loads: String =
        types.zip(0..).map(|(ty, n)| format!("v{n} = load.{ty} p, offset={}\n", 8 * n)).collect();
    let names: String = (0..values.len()).map(|n| format!("v{n}, ")).collect();
    let text = format!(
        "fn @f(p: ptr, c: i32) {{\n{loads}s = state pc=0 [{names}-2:i64, -1:ptr]\nguard c, s\nreturn\n}}"
    );
    let expected = values.iter().copied().chain([-2_i64 as u64, usize::MAX as u64]).map(Some);
    for target in runnable_targets() {
        let program = Program::for_target(target, parse(&text), &[]);
        let outcome = program.run("f", &[values.as_ptr() as u64, 0]);
        let Outcome::Deoptimized(frames) = outcome else { panic!("{outcome:?}") };
        assert_eq!(frames[0].values, Vec::from_iter(expected.clone()), "{target}");
    }
}
