//! Runs the scripts in `scripts/`, and tests the embedding API and the limits.

mod tiers;

use std::path::Path;

use surmise_js::{Data, Engine, Error, FileLoader, Options};

/// Defines `same(actual, expected)` and `throws(type, action)` for the scripts.
const PRELUDE: &str = r#"
    function same(actual, expected) {
        const [a, b] = [actual, expected].map(it => typeof it == "object" ? JSON.stringify(it) : it);
        if (!Object.is(a, b)) throw new Error(`expected ${String(b)}, got ${String(a)}`);
    }
    function throws(type, action) {
        try { action(); } catch (error) { return same(error.constructor, type); }
        throw new Error("nothing was thrown");
    }
"#;

fn engine(configure: impl FnOnce(&mut Options)) -> Engine {
    let mut options = Options::default();
    configure(&mut options);
    let mut engine = Engine::with_options(options);
    engine.eval("prelude", PRELUDE).unwrap();
    engine
}

fn run_scripts(configure: impl Fn(&mut Options)) {
    for entry in Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/scripts").read_dir().unwrap() {
        let path = entry.unwrap().path();
        let (name, source) = (path.to_str().unwrap(), std::fs::read_to_string(&path).unwrap());
        let mut engine = engine(&configure);
        engine.set_module_loader(FileLoader);
        let is_module = name.ends_with(".mjs");
        let outcome =
            if is_module { engine.eval_module(name, source) } else { engine.eval(name, source) };
        outcome.unwrap_or_else(|error| panic!("{error}"));
    }
}

#[test]
fn scripts_pass() {
    run_scripts(|_| {});
}

#[test]
fn scripts_pass_when_every_safepoint_collects() {
    run_scripts(|options| options.stress_collector = true);
}

#[test]
fn values_cross_in_both_directions() {
    let mut engine = Engine::new();
    engine.define_function("fail", |_| Err("no".into()));
    let function =
        engine.eval("a.js", "o => { try { fail() } catch (e) { return [o.n + 1, e.message] } }");
    let result =
        engine.call(&function.unwrap(), &[Data::Object(vec![("n".into(), 1.into())])]).unwrap();
    assert_eq!(engine.copy(&result), Ok(Data::Array(vec![2.into(), "no".into()])));
}

#[test]
fn an_uncaught_error_has_a_stack() {
    let error = Engine::new().eval("a.js", "function f(o) {\n  o.g();\n}\nf({});").unwrap_err();
    let expected = "Uncaught TypeError: g is not a function\n    at f (a.js:2:5)\n    at a.js:4:1";
    assert_eq!(error.to_string(), expected);
}

#[test]
fn an_interrupt_skips_handlers_and_leaves_the_engine_usable() {
    let mut engine = Engine::new();
    let interrupter = engine.interrupter();
    engine.define_function("stop", move |_| {
        interrupter.interrupt();
        Ok(Data::Undefined)
    });
    let outcome =
        engine.eval("a.js", "var ran = false; try { stop(); for (;;); } finally { ran = true }");
    assert_eq!(outcome, Err(Error::Interrupted));
    assert_eq!(engine.eval("b.js", "ran"), Ok(false.into()));
}

#[test]
fn scripts_load_no_file_unless_allowed() {
    let error = Engine::new().eval_module("a.mjs", "import './b.mjs'").unwrap_err();
    assert!(error.to_string().contains("loads no modules"), "{error}");
}

#[test]
fn limits_throw_errors_that_scripts_can_catch() {
    let script = r#"
        throws(RangeError, function f() { f() });
        throws(RangeError, function f() { [0].map(f) });
        throws(RangeError, () => ({ get x() { return this.x } }).x);
        throws(RangeError, () => { for (let s = "ab"; ; ) s += s });
        throws(RangeError, () => new Array(2 ** 32));
        throws(RangeError, () => new Array(2 ** 30).fill(0));
        throws(RangeError, () => new ArrayBuffer(2 ** 40));
        throws(RangeError, () => 2n ** 100000000n);
        throws(RangeError, () => JSON.parse("[".repeat(1e5)));
        throws(SyntaxError, () => RegExp("(".repeat(1e4) + ")".repeat(1e4)));
        throws(SyntaxError, () => RegExp("a|".repeat(1e5)));
        throws(SyntaxError, () => eval("[".repeat(1e5)));
        same(eval("(".repeat(2000) + "1" + ")".repeat(2000)), 1);
    "#;
    engine(|_| {}).eval("limits.js", script).unwrap_or_else(|error| panic!("{error}"));
}

#[test]
fn a_full_heap_throws_once_and_then_ends_the_script() {
    let mut engine = engine(|options| options.heap_limit = 4 << 20);
    engine
        .eval("a.js", "throws(RangeError, () => { for (let list; ; ) list = { list } })")
        .unwrap();
    let stubborn = "for (let list; ; ) try { for (;;) list = { list } } catch {}";
    assert_eq!(engine.eval("b.js", stubborn), Err(Error::OutOfMemory));
}

#[test]
fn weak_references_let_go() {
    let mut engine = Engine::new();
    let script = "var map = new WeakMap, ref; { const key = {}, value = { key }; map.set(key, value); ref = new WeakRef(value) }";
    engine.eval("a.js", script).unwrap();
    engine.enter(|cx| cx.collect_garbage());
    assert_eq!(engine.eval("b.js", "ref.deref()"), Ok(Data::Undefined));
}
