//! Traps, stack overflow, exceptions and nested entries.

use surmise::ir::{Origin, Outcome, TrapCode};
use surmise::jit::Abort;

use crate::harness::{Guarded, Program};

const OVERFLOW: Outcome = Outcome::Trapped(TrapCode::STACK_OVERFLOW);

#[test]
fn a_trap_tells_its_code_function_and_position() {
    let text = "
        fn @outer(case: i32, p: ptr, x: i32) -> i32 {
            r = call @inner(case, p, x)  at 99
            return r
        }
        fn @inner(case: i32, p: ptr, x: i32) -> i32 {
            switch case, [divides, loads, stores, checks, tests], stops
        divides:
            q = div_s -2147483648, x  at 10
            return q
        loads:
            y = load.i32 p, offset=64, trap=out_of_bounds  at 20 in 3
            sum = add x, y  at 21
            return sum
        stores:
            store p, x, offset=64, trap=17  at 30
            return 0
        checks:
            trap_if x, 16  at 40
            return 0
        tests:
            z = load.i32 p, offset=60, trap=out_of_bounds  at 45
            is_zero = eq z, 0
            trap_if is_zero, 16  at 46
            return 0
        stops:
            trap unreachable  at 50
        }";
    let (program, mut memory) = (Program::new(text, &[]), Guarded::new());
    for (case, x, code, position, inlining) in [
        (0, 0, TrapCode::DIVISION_BY_ZERO, 10, 0),
        (0, u32::MAX, TrapCode::INTEGER_OVERFLOW, 10, 0),
        (1, 0, TrapCode::OUT_OF_BOUNDS, 20, 3),
        (2, 0, TrapCode::custom(1), 30, 0),
        (3, 1, TrapCode::custom(0), 40, 0),
        (4, 0, TrapCode::custom(0), 46, 0),
        (5, 0, TrapCode::UNREACHABLE, 50, 0),
    ] {
        let result = program.call("outer", &[case, memory.address(), x.into()]);
        let Err(Abort::Trap(trap)) = result else { panic!("case {case} gives {result:?}") };
        assert_eq!((trap.code, trap.origin), (code, Some(Origin { position, inlining })));
        let inner = program.module.declarations.find_symbol("inner");
        assert_eq!(program.image.symbol_at(trap.address), inner);
    }
}

/// `@descend` goes down `n` frames with `bytes` of their own, and runs `each` in every one.
fn descent(bytes: u32, each: &str, host: &[(&str, *const ())]) -> Program {
    let text = format!(
        "fn @descend(n: i64) -> i64 {{
            area = stack_area {bytes}
            store area, n
            {each}
            more = ne n, 0
            branch more, deeper, bottom
        deeper:
            less = sub n, 1
            below = call @descend(less)
            own = load.i64 area
            sum = add below, own
            return sum
        bottom:
            return 0
        }}"
    );
    Program::new(&text, host)
}

#[test]
fn endless_recursion_traps_with_frames_of_any_size() {
    for bytes in [8, 4000, 4096, 70_000, 1 << 20] {
        let program = descent(bytes, "", &[]);
        assert_eq!(program.run("descend", &[u64::MAX]), OVERFLOW, "{bytes}");
        assert_eq!(program.run("descend", &[2]), Outcome::Returned(vec![3]), "{bytes}");
    }
}

#[test]
fn a_frame_larger_than_the_stack_cannot_jump_the_guard() {
    let areas: String =
        (0..40).map(|n| format!("a{n} = stack_area 1048576\nstore a{n}, n\n")).collect();
    assert_eq!(descent(8, &areas, &[]).run("descend", &[0]), OVERFLOW);
}

#[test]
fn the_stack_overflows_before_a_host_call_and_not_in_it() {
    extern "C" fn hungry() {
        std::hint::black_box(&mut [0_u8; 256 << 10]);
    }
    let program = descent(50_000, "call @hungry(): () c", &[("hungry", hungry as _)]);
    assert_eq!(program.run("descend", &[u64::MAX]), OVERFLOW);
}

#[test]
fn tail_calls_do_not_grow_the_stack() {
    let (params, args) = ("_: i64, ".repeat(11), "n, ".repeat(11));
    let text = format!(
        "fn @few(n: i64) -> i64 {{
            less = sub n, 1
            tail_call @many({args}less)
        }}
        fn @many({params}n: i64) -> i64 {{
            more = ne n, 0
            branch more, again, done
        again:
            tail_call @few(n)
        done:
            return 7
        }}"
    );
    assert_eq!(Program::new(&text, &[]).run("few", &[3_000_000]), Outcome::Returned(vec![7]));
}

const NESTED: &str = "
    fn @outer(program: ptr, case: i64) -> (i64, i64) {
        kept = mul case, 100
        status = invoke @reenter(program, case): (ptr, i64) -> i64 c, returned, thrown
    returned:
        return status, kept
    thrown:
        trap unreachable
    }
    fn @inner(program: ptr, case: i32) -> i64 {
        switch case, [returns, traps, throws, deoptimizes], recurses
    returns:
        return 1
    traps:
        trap 16
    throws:
        throw 3:i64
    deoptimizes:
        s = state pc=4 []
        guard 0, s
        return 0
    recurses:
        r = call @reenter(program, 4): (ptr, i64) -> i64 c
        return r
    }";

/// Whatever ends an inner entry stops there, even with a handler further out.
#[test]
fn an_abort_ends_only_the_innermost_entry() {
    extern "C" fn reenter(program: &Program, case: u64) -> u64 {
        match program.run("inner", &[std::ptr::from_ref(program) as u64, case]) {
            Outcome::Returned(results) => results[0],
            Outcome::Trapped(code) => code.number().into(),
            Outcome::Threw(value) => value,
            Outcome::Deoptimized(frames) => frames[0].checkpoint.offset.into(),
        }
    }
    let program = Program::new(NESTED, &[("reenter", reenter as _)]);
    let statuses = [1, 16, 3, 4, TrapCode::STACK_OVERFLOW.number().into()];
    for (case, status) in (0..).zip(statuses) {
        let outcome = program.run("outer", &[&raw const program as u64, case]);
        assert_eq!(outcome, Outcome::Returned(vec![status, 100 * case]));
    }
}

#[test]
fn an_entry_from_a_stack_that_a_host_function_has_switched_to_is_refused() {
    extern "C" fn reenter(program: &Program, case: u64) -> u64 {
        let ended = stacker::grow(1 << 20, || program.call("inner", &[0, case]));
        matches!(ended, Err(Abort::Setup(_))).into()
    }
    let program = Program::new(NESTED, &[("reenter", reenter as _)]);
    let outcome = program.run("outer", &[&raw const program as u64, 0]);
    assert_eq!(outcome, Outcome::Returned(vec![1, 0]));
}

#[test]
fn threads_overflow_their_own_stacks() {
    let program = descent(1000, "", &[]);
    std::thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| assert_eq!(program.run("descend", &[u64::MAX]), OVERFLOW));
        }
    });
}
