//! The tables that say where values are at guards and calls, on every target.

use surmise::Target;
use surmise::code::ValueLocation::Whole;
use surmise::code::{CompiledFunction, FrameState, Part, Safepoint};
use surmise::ir::{Resume, Type};

use crate::harness::{compile, parse};

fn on_every_target(text: &str, check: impl Fn(&CompiledFunction)) {
    Target::ALL.iter().for_each(|&target| check(&compile(target, &parse(text))[0]));
}

fn types(frame: &FrameState) -> Vec<Option<Type>> {
    frame.values.iter().map(|value| value.map(|(ty, _)| ty)).collect()
}

fn safepoint_at(code: &CompiledFunction, position: u32) -> Option<&Safepoint> {
    let mut safepoints = code.metadata.calls.iter().filter_map(|call| call.safepoint.as_deref());
    safepoints.find(|safepoint| safepoint.origin.position == position)
}

fn root_types(code: &CompiledFunction, position: u32) -> Vec<Type> {
    let roots = safepoint_at(code, position).map_or(&[][..], |safepoint| &safepoint.roots);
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
        let [exit] = &code.metadata.exits[..] else { panic!("one exit") };
        assert_eq!(code.metadata.exit_at(exit.offset), Some(exit));
        let [outer, inner] = &exit.frames[..] else { panic!("two frames") };
        assert_eq!(
            (outer.checkpoint.offset, outer.checkpoint.resume, outer.inlining),
            (3, Resume::Push, 0)
        );
        assert_eq!((inner.checkpoint.offset, inner.checkpoint.contexts, inner.inlining), (9, 1, 2));
        assert_eq!(types(outer), [Some(Type::Ref), None]);
        assert!(matches!(inner.values[0], Some((Type::F64, Whole(Part::Reg(_))))));
        assert_eq!(inner.values[1], Some((Type::I64, Whole(Part::Constant(7)))));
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
        let Safepoint { frames, roots, .. } = safepoint_at(code, 1).unwrap();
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
        let roots = &safepoint_at(code, 1).unwrap().roots;
        assert!(roots.len() >= 40);
        assert_eq!(roots.iter().collect::<std::collections::HashSet<_>>().len(), roots.len());
    });
}
