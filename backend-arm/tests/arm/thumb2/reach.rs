//! Literals, branches and tables at the ends of their reach.

use surmise::ir::Module;
use surmise::{Compiler, Options, Target};

use crate::{check_runs, compile, instructions, list, repeat};

/// Four bytes for each step, from `{name}0` to `{name}{steps}`.
fn filler(name: &str, steps: usize) -> String {
    repeat(steps, |i| format!("{name}{} = add {name}{i}, {}\n", i + 1, 300 + i % 7))
}

/// Compiling checks that each load reaches its literal, and running that it finds the right one.
#[track_caller]
fn check_has_island<const N: usize>(text: &str, inputs: impl IntoIterator<Item = [u64; N]>) {
    let function = &compile(Target::Armv7, text).2[0];
    let is_island = |data: &std::ops::Range<u32>| (data.end as usize) < function.code.len();
    assert!(function.data.iter().any(is_island));
    check_runs(text, inputs);
}

fn after_a_literal(body: &str) -> String {
    format!(
        "fn @f(s0: i32) -> f64 {{\nentry:\nd = from_signed.f64 s0\ne = fmul d, 0.1\n{body}}}
        fn @g({}) {{\nreturn\n}}",
        list(600, |i| format!("a{i}: i32"))
    )
}

#[test]
fn a_literal_stays_in_reach_whatever_follows_its_load() {
    let guards = repeat(400, |i| format!("c{i} = ne s0, {}\nguard c{i}, before\n", i + 1));
    let cases = |count| list(count, |i| format!("b{}", i % 600));
    let traps = repeat(600, |i| format!("b{i}:\ntrap {}\n", 20 + i % 50));
    for body in [
        format!("before = state pc=1 [s0, e]\n{guards}return e\n"),
        format!("{}r = from_signed.f64 s600\ng = fadd r, e\nreturn g\n", filler("s", 600)),
        format!("call @g({})\nreturn e\n", list(600, |_| "s0".into())),
        format!("call @g({})\nreturn e\n", list(600, |i| (0x1234_5678 + i).to_string())),
        format!("switch s0, [{}], out\n{traps}out:\nreturn e\n", cases(600)),
        format!("switch s0, [{}], out\n{traps}out:\nreturn e\n", cases(20_000)),
    ] {
        check_has_island(&after_a_literal(&body), [0, 1, 399, 599, 19_999, 20_000].map(|x| [x]));
    }
}

/// The load is the last thing before the exits, which lie between it and the end of the function.
#[test]
fn a_literal_stays_in_reach_across_exits_and_traps() {
    for check in ["s# = state pc=# [x]\nguard c#, s#", "trap_if c#, 20"] {
        let test = if check.contains("guard") { "ne" } else { "eq" };
        let checks =
            repeat(700, |i| format!("c# = {test} x, {i}\n{check}\n").replace('#', &i.to_string()));
        let text = format!("fn @f(x: i32) -> f64 {{\n{checks}return 0.1\n}}");
        check_has_island(&text, (0..=700).map(|x| [x]));
    }
}

#[test]
fn a_branch_works_on_both_sides_of_each_reach() {
    let mut forms = Vec::new();
    for steps in [28..35, 60..67, 509..515].into_iter().flatten().chain([270_000]) {
        let text = format!(
            "fn @f(x: i32, n: i32) -> i32 {{
            entry:
                none = eq n, 0
                trap_if none, 20
                jump head
            head:
                s0 = phi.i32 [entry: x, head: s{steps}]
                left = phi.i32 [entry: n, head: fewer]
                {}
                fewer = add left, -1
                branch fewer, head, exit
            exit:
                return s{steps}
            }}",
            filler("s", steps)
        );
        let listing = instructions(Target::Armv7, &text);
        let mnemonics = listing.iter().filter_map(|line| line.split(' ').next());
        forms.extend(mnemonics.filter(|name| name.contains('b')).map(String::from));
        check_runs(&text, [[1, 0], [1, 1], [1, 2]]);
    }
    for form in ["cbz", "beq", "bne", "beq.w", "bne.w", "b.w"] {
        assert!(forms.iter().any(|found| found == form), "no `{form}`");
    }
}

#[test]
fn a_table_reaches_backward_and_far_ahead() {
    const STEPS: usize = 40_000;
    let text = format!(
        "fn @f(x: i32) -> i32 {{
        entry:
            jump head
        head:
            i = phi.i32 [entry: x, head: next]
            next = add i, 1
            switch i, [head, near, far, head, head, near, far], out
        near:
            a0 = add x, 1
            {}
            return a{STEPS}
        far:
            b0 = add x, 2
            {}
            return b{STEPS}
        out:
            return i
        }}",
        filler("a", STEPS),
        filler("b", STEPS)
    );
    assert!(instructions(Target::Armv7, &text).iter().any(|line| line.starts_with("tbh")));
    check_runs(&text, (0..9).map(|x| [x]));
}

#[test]
fn accesses_work_at_any_offset_and_alignment() {
    for (ty, value) in
        [("i32", "0x12345678"), ("i64", "0x123456789abc"), ("f32", "0.1"), ("f64", "0.1")]
    {
        for offset in [-70_001, -256, -255, -1, 0, 1, 124, 128, 4091, 4092, 4095, 4096, 70_001] {
            let text = format!(
                "fn @f(x: i32) -> ({ty}, {ty}) {{
                    area = stack_area 200000
                    shift = zext.ptr x
                    p = add area, shift
                    v = const.{ty} {value}
                    store p, v, offset={offset}
                    a = load.{ty} p, offset={offset}
                    q = add area, {}
                    b = load.{ty} q
                    return a, b
                }}",
                100_001 + offset
            );
            check_runs(&text, [[100_001]]);
        }
    }
}

#[test]
fn code_beyond_the_longest_branch_is_refused() {
    let counts = repeat(230_000, |i| format!("s{} = popcnt s{i}\n", i + 1));
    let text = format!("fn @f(s0: i32) -> i32 {{\n{counts}return s230000\n}}");
    let Module { declarations, functions } = Module::parse_verified(&text).unwrap();
    let compiler = Compiler::new(Options { target: Target::Armv7, ..Options::default() });
    let code = compiler
        .for_each(1, |session, (), _| session.load(&declarations, &functions[0])?.compile());
    assert!(code.unwrap_err().to_string().contains("code is too large"));
}
