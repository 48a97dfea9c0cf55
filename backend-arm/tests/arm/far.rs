//! Functions and frames that are larger than one instruction can reach across.

use surmise::Target;

use crate::{check_runs, instructions, list, repeat};

/// Twenty bytes of A64 for each step, from `s0` to `s{steps}`.
fn filler(steps: usize) -> String {
    repeat(steps, |i| {
        format!("s{} = xor s{i}, {}\n", i + 1, 0x1234_5678_9abc_0001 + 2 * (i as u64 % 1000))
    })
}

#[test]
fn every_kind_of_branch_crosses_a_megabyte_both_ways() {
    const STEPS: usize = 54_000;
    let text = format!(
        "fn @f(x: i64, n: i32) -> (i64, f64) {{
        entry:
            d = from_signed.f64 x
            e = fmul d, 0.1
            before = state pc=1 [x, e]
            {guards}
            low = and n, 64
            trap_if low, 20
            none = eq n, 0
            trap_if none, 21
            jump head
        head:
            s0 = phi.i64 [entry: x, head: s{STEPS}]
            left = phi.i32 [entry: n, head: fewer]
            {filler}
            fewer = add left, -1
            branch fewer, head, exit
        exit:
            g = fadd e, 0.1
            return s{STEPS}, g
        }}",
        guards = repeat(3000, |i| format!("c{i} = ne x, {}\nguard c{i}, before\n", i + 1)),
        filler = filler(STEPS),
    );
    let listing = instructions(Target::Aarch64, &text);
    assert!(4 * listing.len() > 1 << 20);
    for short in ["tbz", "cbnz", "cbz", "b.ne"] {
        let is_long = |pair: &[String]| pair[0].starts_with(short) && pair[1].starts_with("b ");
        assert!(listing.windows(2).any(is_long), "no `{short}` over a `b`");
    }
    check_runs(&text, [[0, 1], [9999, 3], [1, 1], [3000, 1], [0, 64], [0, 0]]);
}

#[test]
fn a_bit_test_works_on_both_sides_of_its_reach() {
    for steps in 1636..1641 {
        let filler = filler(steps);
        let text = format!(
            "fn @f(s0: i64) -> i64 {{\nc = lt_s s0, 0\ntrap_if c, 20\n{filler}return s{steps}\n}}"
        );
        check_runs(&text, [[1], [u64::MAX]]);
    }
}

#[test]
fn frames_of_any_size_keep_their_saves() {
    for (count, bytes) in [(1, 480), (1, 4080), (1, 4096), (1, 70_000), (3, 1 << 20)] {
        let ends = repeat(count, |i| {
            format!(
                "p{i} = stack_area {bytes}\nstore p{i}, x\nstore p{i}, y, offset={}\n",
                bytes - 8
            )
        });
        let text = format!(
            "fn @f(x: i64, y: i64) -> (i64, i64, i64) {{
                a, b = call @g(y, x)
                return a, b, x
            }}
            fn @g(x: i64, y: i64) -> (i64, i64) {{
                {ends}
                call @h()
                a = load.i64 p{last}
                b = load.i64 p0, offset={end}
                return a, b
            }}
            fn @h() {{
                return
            }}",
            last = count - 1,
            end = bytes - 8,
        );
        check_runs(&text, [[3, 4]]);
    }
}

/// The arguments take the first 32 KiB of the frame, so every slot is out of a store's reach.
#[test]
fn far_slots_and_arguments_move_in_cycles() {
    const ARGUMENTS: usize = 4096;
    const LIVE: usize = 60;
    let argument = |i| {
        if i % 2 == 0 { format!("{}", u64::MAX / 7 - i as u64) } else { format!("v{}", i % LIVE) }
    };
    let phi = |i: usize| {
        format!("v{i} = phi.i64 [entry: {}, head: v{}]\n", 0x1_0001_0001 * i as u64, (i + 1) % LIVE)
    };
    let text = format!(
        "fn @f(n: i32) -> (i64, {types}) {{
        entry:
            jump head
        head:
            left = phi.i32 [entry: n, head: fewer]
            {phis}
            r = call @g({arguments})
            fewer = add left, -1
            branch fewer, head, exit
        exit:
            return r, {values}
        }}
        fn @g({params}) -> i64 {{
            t = sub a{last}, a{before_last}
            tail_call @h(t, a20)
        }}
        fn @h(x: i64, y: i64) -> i64 {{
            tail_call @k({spread})
        }}
        fn @k({params}) -> i64 {{
            t = sub a{last}, a{before_last}
            return t
        }}",
        types = list(LIVE, |_| "i64".into()),
        phis = repeat(LIVE, phi),
        arguments = list(ARGUMENTS, argument),
        values = list(LIVE, |i| format!("v{i}")),
        params = list(ARGUMENTS, |i| format!("a{i}: i64")),
        spread = list(ARGUMENTS, |i| ["x", "y"][i % 2].into()),
        last = ARGUMENTS - 1,
        before_last = ARGUMENTS - 2,
    );
    check_runs(&text, [[1], [2], [7]]);
}

/// The largest frame is wider than the guard below the stack, so only a probe can find that.
#[test]
fn endless_recursion_traps_with_frames_of_any_size() {
    for (count, bytes) in [(0, 0), (1, 4000), (1, 5000), (3, 1 << 20)] {
        let areas = repeat(count, |i| format!("p{i} = stack_area {bytes}\nstore p{i}, x\n"));
        check_runs(&format!("fn @f(x: i64) -> i64 {{\n{areas}r = call @f(x)\nreturn r\n}}"), [[1]]);
    }
}
