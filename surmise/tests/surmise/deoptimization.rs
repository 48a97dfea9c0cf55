//! How the VM takes over from a frame, and gives control back to its compiled caller.

use std::cell::Cell;
use std::sync::atomic::Ordering::SeqCst;

use surmise::ir::{Access, Heap, Liveness, Reason, Resume, Type};
use surmise::jit::{Abort, Pending};
use surmise::vm::NanBoxing;
use surmise::{Decision, Entrance, Target};

use crate::harness::compiler;
use crate::managed::{compile, optimized, program, run, start};

fn list(count: usize, item: impl Fn(usize) -> String, separator: &str) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(separator)
}

/// With so many, some results travel on the stack, as do some arguments.
#[test]
fn resuming_gives_the_caller_results_of_every_kind() {
    let types = |count| list(count, |n| ["i32", "i64", "f64", "tagged"][n % 4].into(), ", ");
    for count in [1, 2, 3, 4, 40] {
        let (results, names) = (types(count), list(count, |n| format!("r{n}"), ", "));
        let text = format!(
            "fn @opaque({}) -> ({results}) {{
                s = state pc=1 [last]
                deoptimize s
            }}
            fn @f(x: i64) -> ({results}) {{
                e = entry @opaque, _
                {names} = call e({}): ({}) -> ({results})
                return {names}
            }}",
            "_: i64, ".repeat(14) + "last: i64",
            list(15, |_| "x".into(), ", "),
            list(15, |_| "i64".into(), ", "),
        );
        let program = program(&text);
        let mut machine = start(&program, &optimized(&program));
        machine.resume = Box::new(move |_, exit| {
            let first = exit.frames[0].values[0].unwrap();
            let result = |n: u64| {
                [n, n << 32, (n as f64).to_bits(), NanBoxing::encode(Type::I32, n)]
                    [(n - first) as usize % 4]
            };
            Ok((first..first + count as u64).map(result).collect())
        });
        let shown = |n: usize| {
            [format!("{n}"), format!("{}", (n as u64) << 32), format!("{n}.0"), format!("int {n}")]
        };
        assert_eq!(
            run(&program, &machine, "f(7)"),
            list(count, |n| shown(n + 7)[n % 4].clone(), ", ")
        );
    }
}

/// The callee has saved some of its caller's registers, and left the others where they were.
#[test]
fn a_collection_while_resuming_updates_the_callers_registers() {
    for (own, throws) in [(0, false), (3, false), (12, false), (3, true)] {
        let objects = |name: &str, count| {
            let one = |n| {
                format!(
                    "{name}{n} = allocate 64, _\nstore_field {name}{n}, @Star, heap=immutable\nstore_field {name}{n}, {n}:i32, offset=16\n"
                )
            };
            list(count, one, "")
        };
        let (made, kept) = (objects("a", own), objects("b", 12));
        let [held, results] = [("a", own), ("b", 12)]
            .map(|(name, count)| list(count, |n| format!("{name}{n}"), ", "));
        let program = program(&format!(
            "pinned 1
            fn @opaque(c: i32) {{
                {made}call @collect(pinned 0): (ptr) helper
                s = state pc=1 [{held}]
                guard c, s
                return
            }}
            fn @f(x: f64) -> (f64{}) {{
                {kept}y = fadd x, x
                e = entry @opaque, _
                invoke e(0): (i32), returned, thrown
            returned:
                return y, {results}
            thrown:
                z = fneg y
                return z, {results}
            }}",
            ", ref".repeat(12),
        ));
        let mut machine = start(&program, &compile(&program, &compiler(Target::host()), false));
        machine.resume = Box::new(move |machine, _| {
            machine.collect();
            if throws { Err(Abort::Exception(5)) } else { Ok(Vec::new()) }
        });
        let stars =
            list(12, |n| if n == 0 { "Star{}".into() } else { format!("Star{{{n}}}") }, ", ");
        assert_eq!(
            run(&program, &machine, "f(1.5)"),
            format!("{}3.0, {stars}", if throws { "-" } else { "" })
        );
    }
}

const LAZY: &str = "pinned 1
    fn @opaque_convert(throws: i32, _: i64, _: i64, _: i64, _: i64, _: i64, _: i64, _: i64, _: i64, _: i64, _: i64, _: i64, _: i64) -> (tagged, f64) {
        n = call @count(pinned 0): (ptr) -> i32 c
        call @invalidate(pinned 0): (ptr) helper
        o = allocate 64, _
        store_field o, @Star, heap=immutable
        store_field o, n, offset=16
        call @collect(pinned 0): (ptr) helper
        t = box o
        branch throws, throwing, returning
    throwing:
        throw t
    returning:
        return t, 0.5
    }
    fn @inner(throws: i32, kept: ref) -> tagged {
        assume @stable
        unseen = allocate 64, _
        store_field unseen, @Hexagon, heap=immutable
        e = entry @opaque_convert, _
        s = state pc=2 resume=push [kept, unseen]
        t, x = invoke e(throws, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, s): (i32, i64, i64, i64, i64, i64, i64, i64, i64, i64, i64, i64, i64) -> (tagged, f64), returned, thrown
    returned:
        trap_if throws, 16
        return t
    thrown:
        trap 17
    }
    fn @outer(throws: i32, kept: ref) -> tagged {
        e = entry @inner, _
        s = state pc=1 resume=push [throws]
        t = call e(throws, kept, s): (i32, ref) -> tagged
        return t
    }";

/// The call has counted itself once, and no code after it has run.
#[test]
fn an_invalidated_frame_resumes_after_its_call_with_what_that_gave() {
    let program = program(LAZY);
    let code = optimized(&program);
    let frames =
        |throws| format!("deopt invalidated outer:1 [{throws}] inner:2 [Circle{{}}, Hexagon{{}}]");
    let returned = run(&program, &start(&program, &code), "outer(0, Circle)");
    assert!(returned.starts_with(&format!("{} given Star{{1}} ", frames(0))), "{returned}");
    let thrown = run(&program, &start(&program, &code), "outer(1, Circle)");
    assert_eq!(thrown, format!("{} thrown Star{{1}}", frames(1)));

    let mut machine = start(&program, &code);
    machine.resume = Box::new(|_, exit| match exit.pending {
        Pending::Results(results) if results[1] == 0.5_f64.to_bits() => Ok(vec![results[0]]),
        pending => panic!("{pending:?}"),
    });
    assert_eq!(run(&program, &machine, "outer(0, Circle)"), "Star{1}");
}

#[test]
fn every_activation_of_invalid_code_deoptimizes_in_turn() {
    let program = program(
        "pinned 1
        fn @descend(n: i32, throws: i32) -> i32 {
            assume @stable
            s = state pc=1 resume=push [n]
            branch n, deeper, bottom
        deeper:
            less = sub n, 1
            below = call @descend(less, throws, s)
            trap 16
        bottom:
            call @invalidate(pinned 0, s): (ptr) helper
            trap 17
        }",
    );
    for (throws, expected) in [(false, "5050"), (true, "throw 5050")] {
        let mut machine = start(&program, &optimized(&program));
        machine.resume = Box::new(move |_, exit| {
            let own = exit.frames[0].values[0].unwrap();
            let sum = match exit.pending {
                Pending::Nothing => 0,
                Pending::Results(below) => own + below[0],
                Pending::Exception(below) => own + below,
            };
            if throws { Err(Abort::Exception(sum)) } else { Ok(vec![sum]) }
        });
        assert_eq!(run(&program, &machine, "descend(100, 0)"), expected);
        assert_eq!((machine.runtime.stats().deopts, machine.runtime.stats().resident), (101, 0));
    }
}

#[test]
fn the_countdown_fails_each_guard_in_turn() {
    let mut program = program(
        "fn @f(x: i32) -> i32 {
            s1 = state pc=1 [x]
            guard x, s1
            s2 = state pc=2 [x]
            y = checked_add x, 1, s2
            return y
        }",
    );
    program.count_guards();
    let code = optimized(&program);
    for (count, expected) in [(1, "deopt stress f:1 [4]"), (2, "deopt stress f:2 [4]"), (3, "5")] {
        let machine = start(&program, &code);
        machine.thread.countdown.store(count, SeqCst);
        assert_eq!(run(&program, &machine, "f(4)"), expected);
        let Some(surmise::jit::Binding::Address(function)) = machine.binding("f") else { panic!() };
        assert_eq!(machine.runtime.failures(function), []);
    }
}

/// Rust needs room, so an exit near the end of the stack traps as a call would.
#[test]
fn an_exit_without_stack_for_the_vm_is_an_overflow() {
    let program = program(
        "fn @descend(limit: ptr) -> i32 {
            here = stack_area 8
            s = state pc=1 []
            has_room = lt_u limit, here
            guard has_room, s
            below = call @descend(limit)
            sum = add below, 1
            return sum
        }",
    );
    let code = optimized(&program);
    let limit = surmise::jit::stack_limit(4096).unwrap();
    for (limit, expected) in
        [(limit, "deopt condition descend:1 []"), (limit - 100_000, "trap: call stack exhausted")]
    {
        assert_eq!(run(&program, &start(&program, &code), &format!("descend({limit})")), expected);
    }
}

#[test]
fn a_host_that_lacks_what_an_exit_needs_is_named() {
    for (held, method) in [("t = box x", "tag"), ("t = allocate 64, _", "allocate")] {
        let program =
            program(&format!("fn @f(x: i32) {{\n{held}\ns = state pc=1 [t]\ndeoptimize s\n}}"));
        let machine = start(&program, &optimized(&program));
        let signature =
            program.module.declarations.signature(program.module.functions[0].signature);
        let entry = compiler(Target::host()).entry(signature, 1).unwrap();
        // SAFETY: the entry has the function's signature.
        let error = unsafe { entry.call(machine.code_of("f"), &[0, 1]) }.unwrap_err();
        assert!(error.to_string().contains(&format!("`Host::{method}`")), "{error}");
    }
}

#[test]
fn an_exit_costs_a_branch_and_a_call_and_equal_ones_share_the_call() {
    let size = |guards: usize, states: usize| {
        let guard = |n| {
            format!(
                "s{n} = state pc={} [x]\nc{n} = ne x, {n}\nguard c{n}, s{n}\n",
                n * states / guards
            )
        };
        let program = program(&format!("fn @f(x: i32) {{\n{}return\n}}", list(guards, guard, "")));
        compile(&program, &compiler(Target::Aarch64), true)[0].code.len()
    };
    const COMPARISON: usize = 4;
    assert_eq!(size(21, 21) - size(11, 11), 10 * (COMPARISON + 8));
    assert_eq!(size(21, 1) - size(11, 1), 10 * (COMPARISON + 4));
}

#[test]
fn a_fast_path_spills_nothing_for_its_slow_paths() {
    let program = program(
        "fn @f(x: i32, y: f64, o: ref) -> (i32, f64, ref) {
        entry:
            jump head
        head:
            left = phi.i32 [entry: x, head: fewer]
            sum = phi.f64 [entry: y, head: more]
            s = state pc=1 [left, sum, o]
            poll s
            new = allocate 64, _
            store_field new, @Star, heap=immutable
            store_field o, new, offset=16
            more = fadd sum, y
            fewer = sub left, 1
            branch fewer, head, exit
        exit:
            return left, sum, o
        }",
    );
    for target in [Target::X86_64, Target::Aarch64] {
        let (compiler, mut listing) = (compiler(target), Vec::new());
        let code = compile(&program, &compiler, true);
        compiler.write_listing(&program.module.declarations, &code, &mut listing).unwrap();
        let listing = String::from_utf8(listing).unwrap();
        let lines: Vec<_> = listing.lines().collect();
        let first =
            lines.iter().position(|line| line.contains("r14") || line.contains("[x27")).unwrap();
        let last =
            lines.iter().position(|line| line.contains("addsd") || line.contains("fadd")).unwrap();
        assert!(!lines[first..last].iter().any(|line| line.contains("sp")), "{listing}");
    }
}

#[test]
fn a_reason_of_the_vms_own_is_counted_by_site() {
    let text = "fn @callee(x: i32) {
            s = state pc=7 []
            guard x, s, 40
            return
        }
        fn @f(x: i32) {
            e = entry @callee, _
            s = state pc=1 resume=ignore []
            call e(x, s): (i32)
            return
        }";
    let (program, resumed) = (program(text), Cell::new(0));
    let code = optimized(&program);
    let mut machine = start(&program, &code);
    machine.resume = Box::new(|_, exit| {
        resumed.set(exit.frames[1].function);
        Ok(Vec::new())
    });
    for _ in 0..3 {
        machine.install(&code[1]).unwrap();
        run(&program, &machine, "f(0)");
    }
    let [failure] = machine.runtime.failures(resumed.get())[..] else { panic!("one site") };
    assert_eq!(
        (machine.name_of(resumed.get()), failure.offset, failure.reason, failure.count),
        ("callee".into(), 7, Reason(40), 3)
    );
}

#[test]
fn a_class_guard_gives_the_refined_object() {
    let mut program =
        program("fn @Tile_0(_: ref) -> i32 {\nreturn 1\n}\nfn @f(_: ref) -> i32 {\nreturn 0\n}");
    let (declarations, f) = (&program.module.declarations, &program.module.functions[1]);
    let compiler = compiler(Target::host());
    let mut session = compiler.session();
    let unit = session.build(declarations, f.symbol, f.signature, 0, |builder| {
        let (object, state) =
            (builder.param(0), builder.checkpoint(3, Resume::Before, Liveness::Debuggable, None));
        let field = Access::new(Heap::IMMUTABLE, 0);
        let tile =
            builder.guard_class(object, field, declarations.find_symbol("Tile").unwrap(), state);
        let class = builder.load_field(Type::Ptr, tile, field);
        let method = builder.virtual_method(class, 0);
        let code = builder.entry(method, None);
        let results = builder.call(f.signature, code, &[tile]);
        builder.return_(&results);
        Ok::<_, surmise::Error>(())
    });
    program.module.functions[1] = unit.unwrap().function().clone();
    let (code, remarks) = program.compile(&compiler, true).unwrap();
    assert_eq!(remarks.last().unwrap().decision, Decision::Inlined(Entrance::Static));
    assert_eq!(run(&program, &start(&program, &code), "f(Tile)"), "1");
    assert_eq!(run(&program, &start(&program, &code), "f(Square)"), "deopt class f:3 []");
}
