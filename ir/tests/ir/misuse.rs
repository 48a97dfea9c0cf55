//! Every mistake that the builder reports.

use surmise_ir::{Builder, Entity, Error, Liveness, Loop, Op, Resume, SignatureId, Type, Value};

use crate::harness::{Shorthand, build, try_build};

fn mistake(body: impl FnOnce(&mut Builder<'_>)) -> Error {
    let built = try_build(3, |b| {
        b.set_position(17);
        body(b);
    });
    match built {
        Err(Error::At { position: 17, error }) => *error,
        other => panic!("expected a mistake with its position, got {other:?}"),
    }
}

#[track_caller]
fn check(message: &str, body: impl FnOnce(&mut Builder<'_>)) {
    let error = mistake(body).to_string();
    assert!(error.contains(message), "{error}");
}

#[test]
fn of_the_environment() {
    check("no such local", |b| _ = b.local(3));
    check("no such local", |b| _ = b.begin_loop(Loop::Assigning(&[3])));
    check("no such parameter", |b| _ = b.param(2));
    check("stack is too short", |b| _ = b.pop());
    check("stack is too short", |b| _ = b.scoped_label(1, 0));
    check("no context to leave", |b| b.pop_context());
    check("no such context", |b| _ = b.context(0));
    check("leaves unset", |b| {
        b.if_local(0);
        b.set(2, 1);
        b.end();
        b.return_local(2);
    });
    check("a slot is", |b| {
        b.if_local(0);
        let wide = b.i64(1);
        b.set_local(1, wide);
        b.end();
        b.return_local(1);
    });
    check("only values can be merged", |b| {
        let state = b.checkpoint(0, Resume::Before, Liveness::Debuggable, None);
        b.set_local(2, state);
        b.begin_loop(Loop::Unknown);
        b.local(2);
    });
    check("must be a state", |b| {
        let value = b.local(0);
        b.checkpoint(0, Resume::Before, Liveness::Debuggable, Some(value));
    });
}

#[test]
fn of_operations() {
    let unary = |op| {
        move |b: &mut Builder<'_>| {
            let value = b.local(0);
            b.unary(op, value);
        }
    };
    check("method of its own", unary(Op::Load));
    check("only the compiler's passes", unary(Op::Boxed));
    check("only the compiler's passes", unary(Op::Low));
    check("needs `convert`", unary(Op::Zext));
    check("`fneg` needs operand 0", unary(Op::FNeg));
    check("`return` needs results", |b| b.return_(&[]));
}

#[test]
fn of_labels() {
    check("reaches the end", |_| {});
    check("never bound", |b| {
        let label = b.label();
        b.jump(label);
    });
    check("different numbers of operands", |b| {
        b.if_local(0);
        b.push_i32(1);
        b.end();
    });
    check("lacks operands", |b| {
        let label = b.scoped_label(0, 1);
        b.jump(label);
    });
    check("did not declare", |b| {
        b.begin_loop(Loop::Assigning(&[0]));
        b.increase(1, 1);
        b.end();
    });
    check("did not declare", |b| {
        b.push_i32(1);
        let (header, other) = (b.scoped_label(0, 0), b.i32(2));
        b.bind_loop(header, Loop::Assigning(&[]));
        b.poke(0, other);
        b.jump(header);
    });
    check("must be `Irreducible`", |b| {
        let (header, middle, condition) = (b.label(), b.label(), b.local(0));
        b.jump_if(condition, middle);
        b.bind_loop(header, Loop::Unknown);
        b.bind(middle);
        b.jump(header);
    });
    check("before any jump", |b| {
        let (header, middle) = (b.label(), b.label());
        b.jump(middle);
        b.bind_loop(header, Loop::Irreducible);
        b.bind(middle);
        b.jump(header);
    });
}

#[test]
fn of_constructs() {
    check("no construct to end", |b| b.end());
    check("never ended", |b| _ = b.begin_block());
    check("`else` does not follow", |b| b.begin_else());
    check("a step does not follow", |b| b.begin_step());
    check("`catch` does not follow", |b| _ = b.begin_catch());
    check("`finally` does not follow", |b| b.begin_finally());
    check("not one of its switch", |b| b.begin_case(None));
    check("a case is repeated", |b| {
        let index = b.local(0);
        b.begin_switch(index, 1);
        (0..2).for_each(|_| b.begin_case(Some(0)));
    });
    check("not in the body of its loop", |b| {
        let block = b.begin_block();
        b.continue_(block);
    });
    check("ends without", |b| {
        b.begin_try(Type::I32);
        b.end();
    });
}

#[test]
fn of_finally() {
    check("leave the stack as it was", |b| {
        b.begin_try_finally(Type::I32);
        b.begin_finally();
        b.pop();
        b.end();
    });
    check("`return` needs results", |b| {
        b.begin_try_finally(Type::I32);
        b.return_(&[]);
    });
    check("would skip a `finally`", |b| {
        b.begin_try_finally(Type::I32);
        let (callee, arg) = (b.constant(Type::Ptr, 0), b.local(0));
        b.tail_call(SignatureId::new(0), callee, &[arg, arg]);
    });
    check("a plain jump enters", |b| {
        let inside = b.label();
        (0..3).for_each(|_| b.push_i32(0));
        b.jump(inside);
        b.discard(3);
        b.begin_try_finally(Type::I32);
        b.begin_finally();
        b.bind(inside);
        (0..3).for_each(|_| b.push_i32(0));
        b.end();
    });
}

#[test]
fn past_a_limit() {
    assert!(try_build(Builder::LOCAL_LIMIT + 1, |b| b.return_local(0)).is_err());
    check("too many cases", |b| _ = b.begin_switch(Value::default(), u32::MAX));
    check("too many contexts", |b| {
        let context = b.local(0);
        (0..8192).for_each(|_| b.push_context(context));
    });
    let chain = |frames| {
        move |b: &mut Builder<'_>| {
            (0..frames).fold(None, |caller, _| {
                Some(b.checkpoint(0, Resume::Push, Liveness::Debuggable, caller))
            });
            b.return_local(0);
        }
    };
    build(2, chain(256));
    check("too many frames", chain(257));
}

#[test]
fn with_stale_and_foreign_handles() {
    let mut handles = None;
    let mut module = build(2, |b| {
        handles = Some((b.local(0), b.label(), b.begin_block()));
        b.end();
        b.return_local(0);
    });
    let (value, label, construct) = handles.unwrap();
    assert_eq!(mistake(|b| b.push(value)), Error::ForeignValue);
    assert_eq!(mistake(|b| b.push(Value::default())), Error::ForeignValue);
    assert_eq!(mistake(|b| b.jump(label)), Error::StaleLabel);
    assert_eq!(mistake(|b| b.break_(construct)), Error::StaleLabel);
    let twice = |b: &mut Builder<'_>| {
        let label = b.label();
        (0..2).for_each(|_| b.bind(label));
    };
    assert_eq!(mistake(twice), Error::StaleLabel);

    let function = &mut module.functions[0];
    assert!(function.nodes.resolve(value).is_some());
    function.compact();
    assert_eq!(function.nodes.resolve(value), None);
}
