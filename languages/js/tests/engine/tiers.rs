//! The optimizing tier: it changes no result, and a second run starts with its code.

use std::num::{NonZeroU32, NonZeroUsize};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use surmise::Compiler;
use surmise::cache::Store;
use surmise_js::{Data, Engine, Error, Stats, Stress, Tiering};

use super::{engine, run_scripts};

/// Compiles on the VM's thread, so that counts repeat.
fn tiered(tiering: Tiering, cache: Option<&Path>) -> Engine {
    let options = surmise::Options { jobs: NonZeroUsize::MIN, verify: true, ..Default::default() };
    let mut compiler = Compiler::new(options);
    if let Some(folder) = cache {
        compiler = compiler.with_cache(Store::open(folder.join("cache")).unwrap()).unwrap();
    }
    let mut options = surmise_js::Options::default();
    options.tiering = tiering;
    let mut engine = Engine::with_options(options);
    engine.set_compiler(compiler);
    engine
}

/// Runs a script, which may call `input()`.
fn run(source: &str, input: Data, cache: Option<&Path>) -> (Data, Stats) {
    let mut engine = tiered(Tiering::Auto, cache);
    engine.define_function("input", move |_| Ok(input.clone()));
    (engine.eval("a.js", source).unwrap(), engine.stats())
}

const SUM: &str = "
    class A { get(x) { return x + 1 } }
    class B { get(x) { return x + 2 } }
    function sum(items, x) { let total = x; for (const it of items) total = it.get(x); return total }
    var items = [new A, new B], x = input(), last;
    for (let i = 0; i < 20000; i++) last = sum(items, x);
    last";

#[test]
fn scripts_pass_when_optimized() {
    run_scripts(|options| options.tiering = Tiering::Eager);
}

#[test]
fn scripts_pass_when_guards_fail_and_code_is_invalidated() {
    let period = NonZeroU32::new(97).unwrap();
    for stress in [Stress::Guards(period), Stress::Invalidation(period)] {
        run_scripts(|options| (options.tiering, options.stress) = (Tiering::Eager, Some(stress)));
    }
}

#[test]
fn a_hot_loop_is_entered_and_its_calls_are_inlined() {
    let (result, stats) = run(SUM, 1.into(), None);
    assert_eq!(result, 3.into());
    assert!(stats.osr_entries > 0 && stats.diamonds > 0, "{stats:?}");
}

#[test]
fn a_second_run_neither_parses_nor_compiles() {
    let cache = tempfile::tempdir().unwrap();
    let long = SUM.to_owned() + &" ".repeat(4096);
    let (_, cold) = run(&long, 1.into(), Some(cache.path()));
    let (result, warm) = run(&long, 1.into(), Some(cache.path()));
    assert_eq!((result, warm.scripts_parsed, warm.functions_compiled), (3.into(), 0, 0));
    assert_eq!(warm.cache_hits, cold.functions_optimized);
}

#[test]
fn a_second_run_may_meet_other_types_or_an_edit() {
    let cache = tempfile::tempdir().unwrap();
    run(SUM, 1.into(), Some(cache.path()));
    let (result, stats) = run(SUM, "a".into(), Some(cache.path()));
    assert_eq!(result, "a2".into());
    assert!(stats.cache_hits > 0 && stats.deopts > 0, "{stats:?}");
    assert_eq!(run(&SUM.replace("x + 2", "x - 2"), 1.into(), Some(cache.path())).0, (-1).into());
}

#[test]
fn a_stack_trace_shows_inlined_frames() {
    let script = "
        function inner(i) { if (i % 1000 == 999) last = new Error('here').stack }
        function outer(i) { inner(i) }
        var last;
        for (let i = 0; i < 30000; i++) outer(i);
        last";
    let (stack, stats) = run(script, Data::Undefined, None);
    assert!(stats.inlined_calls > 0);
    assert_eq!(Ok(stack), tiered(Tiering::Interpret, None).eval("a.js", script));
}

#[test]
fn a_function_that_keeps_surprising_stops_deoptimizing() {
    let cases: String = (0..30).map(|n| format!("case {n}: return o.p{n} + 1;")).collect();
    let script = format!(
        "function f(n, o) {{ switch (n) {{ {cases} }} }}
         for (let n = 0; n < 30; n++) for (let i = 0, o = {{ ['p' + n]: n }}; i < 9000; i++) f(n, o)"
    );
    let (_, stats) = run(&script, Data::Undefined, None);
    assert!((2..=10).contains(&stats.most_deopts), "{stats:?}");
}

#[test]
fn compiled_code_keeps_the_limits() {
    let mut engine = engine(|it| (it.tiering, it.heap_limit) = (Tiering::Eager, 4 << 20));
    let script = "
        throws(RangeError, function f() { f() });
        throws(RangeError, function f() { [0].map(f) });
        throws(RangeError, () => { for (let list; ; ) list = { list } })";
    engine.eval("a.js", script).unwrap_or_else(|error| panic!("{error}"));
}

#[test]
fn an_interrupt_stops_a_compiled_loop() {
    let mut engine = tiered(Tiering::Eager, None);
    let interrupter = engine.interrupter();
    engine.define_function("stop", move |_| {
        interrupter.interrupt();
        Ok(Data::Undefined)
    });
    let outcome = engine.eval("a.js", "for (let i = 0; ; i++) if (i % 5000 == 4999) stop()");
    assert_eq!(outcome, Err(Error::Interrupted));
    assert!(engine.stats().functions_compiled > 0);
}

#[test]
fn a_panic_of_the_host_passes_through_compiled_frames() {
    let mut engine = tiered(Tiering::Eager, None);
    engine.define_function("check", |arguments| {
        assert_ne!(arguments, [500.into()]);
        Ok(Data::Undefined)
    });
    let script = "function f(i) { try { check(i) } catch {} } for (let i = 0; i < 999; i++) f(i)";
    assert!(catch_unwind(AssertUnwindSafe(|| engine.eval("a.js", script))).is_err());
}
