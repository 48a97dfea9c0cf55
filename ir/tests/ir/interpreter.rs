use surmise_ir::{HostCall, Interpreter, Kind, Module, Op, Outcome, RunError, TrapCode, Type};

const BASE: u64 = 0x1000;

fn run(text: &str, args: &[u64]) -> Result<Outcome, RunError> {
    let module = Module::parse_verified(text).unwrap();
    let mut bytes = [0x80, 0xff, 1, 2, 3, 4, 5, 0x86];
    let mut host = |call: HostCall<'_, '_>| match call.name {
        "pins" => Some(Outcome::Returned(call.pinned.to_vec())),
        "peek" => Some(Outcome::Returned(vec![call.memory.bytes(call.args[0], 1)?[0].into()])),
        "raise" => Some(Outcome::Threw(call.args[0])),
        _ => None,
    };
    let interpreter = Interpreter::new(&module)?.memory(BASE, &mut bytes).host(&mut host);
    interpreter.bind("data", BASE).pinned(&[11]).fuel(1_000_000).run("f", args)
}

fn returned(values: &[u64]) -> Result<Outcome, RunError> {
    Ok(Outcome::Returned(values.to_vec()))
}

#[track_caller]
fn assert_undefined(text: &str, expected: &str) {
    let outcome = run(text, &[]);
    let matches =
        matches!(outcome, Err(RunError::Undefined { reason, .. }) if reason.contains(expected));
    assert!(matches, "{outcome:?}");
}

#[test]
fn every_arithmetic_opcode_runs() {
    let needs_vm =
        |op: Op| op.is_managed() || op.only_describes() || op.info().operands[0] == Kind::State;
    for &op in Op::ALL.iter().filter(|op| op.is_pure() && !op.floats() && !needs_vm(**op)) {
        let kinds = op.info().operands;
        let typings = Type::VALUES.into_iter().flat_map(|from| Type::VALUES.map(|to| (from, to)));
        let texts = typings.map(|(from, to)| {
            let operands = vec!["x"; kinds.len()].join(", ");
            format!("fn @f(x: {from}) -> {to} {{\ny = {op}.{to} {operands}\nreturn y\n}}")
        });
        let valid: Vec<_> = texts.filter(|text| Module::parse_verified(text).is_ok()).collect();
        assert_eq!(valid.is_empty(), kinds.contains(&Kind::Rest), "{op}");
        assert!(
            valid.iter().all(|text| matches!(run(text, &[3]), Ok(Outcome::Returned(_)))),
            "{op}"
        );
    }
}

#[test]
fn division_and_checks_trap() {
    let text = "fn @f(a: i32, b: i32) -> i32 {\nq = div_s a, b\ntrap_if q, 16\nreturn q\n}";
    for (args, code) in [
        ([1, 0], TrapCode::DIVISION_BY_ZERO),
        ([1 << 31, u64::MAX], TrapCode::INTEGER_OVERFLOW),
        ([4, 2], TrapCode::custom(0)),
    ] {
        assert_eq!(run(text, &args), Ok(Outcome::Trapped(code)));
    }
    assert_eq!(run(text, &[1, 2]), returned(&[0]));
}

#[test]
fn accesses_widen_narrow_and_fault() {
    let text = "fn @f(p: ptr) -> (i32, i32, i64, i64) {
        a = load.i32 p, width=s8, trap=out_of_bounds
        b = load.i32 p, width=u16
        c = load.i64 p, offset=4, width=s32, trap=16
        store p, 0x1234:i32, offset=1, width=u8
        d = load.i64 @data
        return a, b, c, d
    }";
    let expected = [0xffff_ff80, 0xff80, 0xffff_ffff_8605_0403, 0x8605_0403_0201_3480];
    assert_eq!(run(text, &[BASE]), returned(&expected));
    assert_eq!(run(text, &[BASE - 1]), Ok(Outcome::Trapped(TrapCode::OUT_OF_BOUNDS)));
    assert_eq!(run(text, &[u64::MAX]), Ok(Outcome::Trapped(TrapCode::OUT_OF_BOUNDS)));
    assert_eq!(run(text, &[BASE + 1]), Ok(Outcome::Trapped(TrapCode::custom(0))));
    assert!(matches!(run(text, &[BASE + 7]), Err(RunError::Undefined { .. })));
}

#[test]
fn phis_exchange_their_values_at_once() {
    let text = "fn @f(n: i32) -> (i32, i32) {
    entry:
        jump loop
    loop:
        a = phi.i32 [entry: 1, loop: b]
        b = phi.i32 [loop: a, entry: 2]
        i = phi.i32 [entry: n, loop: left]
        left = sub i, 1
        branch left, loop, exit
    exit:
        return a, b
    }";
    assert_eq!((run(text, &[2]), run(text, &[3])), (returned(&[2, 1]), returned(&[1, 2])));
    assert_eq!(run(text, &[0]), Err(RunError::OutOfFuel));
}

#[test]
fn calls_overflow_the_stack_and_tail_calls_do_not() {
    let countdown = |call| {
        format!(
            "fn @f(n: i32) {{\nbranch n, more, done\ndone:\nreturn\nmore:\nm = sub n, 1\n{call}\n}}"
        )
    };
    let (plain, tail) =
        (countdown("call @f(m)\nreturn"), countdown("stack_area 4096\ntail_call @f(m)"));
    assert_eq!(run(&plain, &[9_999]), returned(&[]));
    assert_eq!(run(&plain, &[10_000]), Ok(Outcome::Trapped(TrapCode::STACK_OVERFLOW)));
    assert_eq!(run(&tail, &[50_000]), returned(&[]));
}

#[test]
fn an_exception_unwinds_to_the_nearest_invoke() {
    let text = "fn @f(x: i64) -> i64 {
        invoke @middle(x), fine, failed
    fine:
        return 0
    failed:
        e = caught.i64
        next = add e, 1
        throw next
    }
    fn @middle(x: i64) {
        call @inner(x)
        trap unreachable
    }
    fn @inner(x: i64) {
        tail_call @raise(x): (i64)
    }";
    assert_eq!(run(text, &[4]), Ok(Outcome::Threw(5)));
}

#[test]
fn a_call_restores_what_it_repins() {
    let text = "pinned 1
    fn @f() -> (ptr, ptr, ptr) {
        a = call @g(22) repins
        b = call @pins(): () -> ptr c
        return a, b, pinned 0
    }
    fn @g() -> ptr {
        more = add pinned 0, 1
        tail_call @pins(more): () -> ptr repins
    }";
    assert_eq!(run(text, &[]), returned(&[23, 11, 11]));
    assert_undefined(&text.replace("@g(22) repins", "@g()"), "will not restore");
}

#[test]
fn each_frame_has_its_own_stack_areas() {
    let text = "fn @f() -> (i32, i32) {
        area = stack_area 8
        store area, 5:i32
        other = call @g(@peek)
        own = load.i32 area
        return own, other
    }
    fn @g(callee: ptr) -> i32 {
        area = stack_area 8
        store area, 6:i32
        x = call callee(area): (ptr) -> i32 c
        return x
    }";
    assert_eq!(run(text, &[]), returned(&[5, 6]));
}

#[test]
fn a_failed_guard_ends_the_whole_run() {
    let text = "fn @f() {\ncall @g()\ntrap unreachable\n}
        fn @g() {\ns = state pc=5 [7:i32, _] at 0 in 2\nguard 0, s\nreturn\n}";
    let Ok(Outcome::Deoptimized(frames)) = run(text, &[]) else { panic!("no deoptimization") };
    assert_eq!((frames.len(), frames[0].inlining), (1, 2));
    assert_eq!(frames[0].values, [Some(7), None]);
}

#[test]
fn bad_calls_are_errors() {
    let calling = |call| format!("fn @f() {{\ncall {call}\nreturn\n}}");
    assert_undefined(&calling("0(): ()"), "no function is at");
    assert_undefined(&calling("@missing(): ()"), "nothing defines");
    assert_undefined(&calling("@f(1): (i32)"), "another signature");
    assert_undefined(&calling("@peek(@data): (ptr)"), "another number of results");
    assert_eq!(run(&calling("@f()"), &[1]), Err(RunError::Arguments { expected: 0, found: 1 }));
    assert_eq!(run("", &[]), Err(RunError::NoSuchFunction("f".into())));
}

#[test]
fn addresses_have_the_chosen_width() {
    let text = "
        fn @f(p: ptr, wide: i64) -> (ptr, i32, i64, ptr, i32) {
            all = shr_u -1:ptr, 1
            narrow = bitcast.ptr wide
            is_negative = lt_s narrow, 0
            store p, all
            stored = load.i64 p
            shifted = shl 1:ptr, 33
            area = stack_area 8
            fits = call @fits(area)
            return all, is_negative, stored, shifted, fits
        }
        fn @fits(area: ptr) -> i32 {
            store area, area
            back = return_address
            some = or area, back
            every = or some, @f
            bits = bitcast.i64 every
            fits = le_u bits, 0xffffffff
            return fits
        }";
    let module = Module::parse(text).unwrap();
    for (bits, expected) in [
        (32, [0x7fff_ffff, 1, 0xaaaa_aaaa_7fff_ffff, 2, 1]),
        (64, [u64::MAX >> 1, 0, u64::MAX >> 1, 1 << 33, 0]),
    ] {
        let mut bytes = [0xaa; 8];
        let interpreter = Interpreter::new(&module).unwrap().pointer_bits(bits);
        let outcome = interpreter.memory(0x1000, &mut bytes).run("f", &[0x1000, 0x1_8000_0000]);
        assert_eq!(outcome, Ok(Outcome::Returned(expected.to_vec())), "{bits}");
    }
}
