//! Compiled code must do what the interpreter does, whatever happens to it.

use std::path::Path;
use std::sync::Arc;

use crate::bytecode::Program;
use crate::jit::Layer;
use crate::report::{Report, Show};
use crate::vm::{self, Config, Stress};
use crate::{programs, syntax};

const SMALL: i32 = 5;
/// By how many thirds a stress strikes later in each run. The ARM targets are tested by emulation.
const STRIDE: i32 = if cfg!(target_arch = "x86_64") { 2 } else { 18 };

fn compiling(threshold: u32) -> Config {
    let show = vec![Show::Remarks, Show::Exits];
    Config { threshold: Some(threshold), inlines: true, show, ..Config::default() }
}

fn stressed(stress: Stress) -> Config {
    Config { stress: Some(stress), ..compiling(4) }
}

fn cached(folder: &Path, layer: Layer) -> Config {
    Config { cache: Some((folder.join("cache"), layer)), ..compiling(20) }
}

/// A program, with what the interpreter prints for it.
struct Case {
    program: Arc<Program>,
    size: i32,
    output: String,
}

impl Case {
    fn new(source: &str, size: i32) -> Self {
        let program = Arc::new(syntax::parse(source).unwrap());
        let outcome = vm::run(&program, size, &Config::default()).unwrap();
        assert_eq!(outcome.uncaught, None);
        Self { program, size, output: outcome.output }
    }

    #[track_caller]
    fn printing(self, lines: &[&str]) -> Self {
        assert_eq!(self.output.lines().collect::<Vec<_>>(), lines);
        self
    }

    #[track_caller]
    fn check(&self, config: &Config) -> Report {
        let context = || format!("{config:?}\n{}", self.program.source);
        let outcome = vm::run(&self.program, self.size, config)
            .unwrap_or_else(|error| panic!("{error}\n{}", context()));
        assert_eq!((&outcome.output, outcome.uncaught), (&self.output, None), "{}", context());
        outcome.report
    }

    /// Checks it in each way that takes only one run.
    #[track_caller]
    fn check_all(&self) {
        let outlined = Config { inlines: false, ..compiling(4) };
        for config in [compiling(0), compiling(4), outlined, stressed(Stress::Move)] {
            self.check(&config);
        }
    }

    /// Checks it with the stress striking ever later, until the run ends before it does.
    fn check_each(&self, stress: fn(i32) -> Stress, sign: &str) -> usize {
        let counts = std::iter::successors(Some(1), |count| Some(count + 1 + count * STRIDE / 3));
        let struck = counts.map(|count| self.check(&stressed(stress(count))));
        let calm = self.check(&stressed(stress(i32::MAX))).text;
        struck.take_while(|report| report.text != calm).filter(|it| it.text.contains(sign)).count()
    }
}

fn bundled() -> impl Iterator<Item = Case> {
    programs::ALL.iter().map(|program| Case::new(program.source, SMALL))
}

fn named(name: &str, size: i32) -> Case {
    Case::new(programs::ALL.iter().find(|program| program.name == name).unwrap().source, size)
}

#[track_caller]
fn assert_shows(report: &Report, expected: &str) {
    assert!(report.text.contains(expected), "no `{expected}` in:\n{}", report.text);
}

#[test]
fn the_tiers_agree_on_the_bundled_programs() {
    for case in bundled() {
        case.check_all();
        case.check(&Config { in_background: true, ..compiling(4) });
    }
}

#[test]
fn any_guard_may_fail() {
    for case in bundled() {
        assert!(case.check_each(Stress::Guard, "a guard has failed") >= 2);
    }
}

#[test]
fn any_call_may_invalidate() {
    for case in bundled() {
        assert!(case.check_each(Stress::Invalidate, "the code was invalidated") >= 1);
    }
}

#[test]
fn calls_are_inlined_for_the_reasons_that_their_feedback_gives() {
    let shapes = named("shapes", 30).check(&compiling(20));
    assert_shows(&shapes, "total_area at 25:39: Square.area: inlined in a diamond");
    assert_shows(&shapes, "inlined behind a guard on the class");
    assert_shows(&named("pipeline", 30).check(&compiling(20)), "behind a guard on the method");
    assert_shows(&named("trees", 30).check(&compiling(20)), "goes straight to this code");
    let subclass = named("subclass", 30).check(&compiling(20));
    assert_shows(&subclass, "Tariff.price: the class hierarchy tells the method");
    assert_shows(&subclass, "the code was invalidated");
}

#[test]
fn numbers_mean_the_same_in_both_tiers() {
    let source = "
        fn show(a, b) {
          try { print([a + b, a - b, a * b, 1 / (a * b), a % b, 1 / (a % b), a < b, a == b, a >= b,
            a >> b, a & b, int(a / b), [7, 8][b]][a - a + b & 15]); } catch e { print(e); }
          try { print(a + b); print(1 / (a * b)); print(1 / (a % b)); print(a >> b); }
          catch e { print(e); }
          print(a == b || !a && b);
        }
        fn main(size) {
          for i in 0..8 { show(i, 1); }
          var all = [0, 1, 2, -4, 2147483647, -2147483647 - 1, 2.0, 0.5, 0 / 0, null, \"text\"];
          for a in all { for b in all { show(a, b); } }
        }";
    Case::new(source, 0).check_all();
    let source = "fn main(size) { print(2147483647 + 1); print(1 / (-4 % 2)); print(6 / 2 == 3); }";
    Case::new(source, 0).printing(&["2147483648", "-inf", "true"]);
}

#[test]
fn a_slot_or_a_name_is_not_taken_for_another() {
    let source = "
        interface Named { fn name(); }
        class array implements Named { fn size() { return 1; } fn name() { return 20; } }
        class Large extends array { fn size() { return 300; } }
        fn main(size) {
          var sum = 0;
          for i in 0..10 { for it in [new array(), new Large()] { sum += it.name() + it.size(); } }
          print(sum);
        }";
    Case::new(source, 0).printing(&["3410"]).check_all();
}

#[test]
fn every_way_out_runs_finally() {
    let source = "
        class Log { var sum; }
        fn leave(how, log) {
          for round in [1, 2] {
            try {
              try { for x in [1] { if how == 0 { return 5; } }
                if how == 1 { break; } if how == 2 { continue; } if how == 3 { throw 6; }
              } finally { log.sum += 1; }
            } catch e { log.sum += e; throw e + 1; } finally { log.sum += 100; }
          }
          return 0;
        }
        fn main(size) {
          var log = new Log();
          log.sum = 0;
          for i in 0..50 { try { var got = leave(i % 5, log); log.sum += got; } catch e { log.sum += e; } }
          print(log.sum);
        }";
    let case = Case::new(source, 0).printing(&["7250"]);
    case.check_all();
    assert!(case.check_each(Stress::Guard, "a guard has failed") >= 2);
}

#[test]
fn an_effect_does_not_repeat_when_its_call_invalidates_the_caller() {
    for ending in ["return 1;", "throw 1;"] {
        let source = format!(
            "class Counter {{ var calls; fn one() {{ return 1; }} }}
            class Other extends Counter {{ fn one() {{ return 2; }} }}
            fn count(counter) {{
              counter.calls += 1;
              if counter.calls == 30 {{ new Other(); }}
              {ending}
            }}
            fn caller(counter) {{
              try {{ return counter.one() + count(counter); }} catch e {{ return e + counter.one(); }}
            }}
            fn main(size) {{
              var counter = new Counter();
              counter.calls = 0;
              var sum = 0;
              while counter.calls < 40 {{ sum += caller(counter); }}
              print(sum);
            }}"
        );
        let case = Case::new(&source, 0).printing(&["80"]);
        case.check_all();
        let report = case.check(&Config { inlines: false, ..compiling(4) });
        assert_shows(&report, "exit in caller at 9:44: the code was invalidated");
    }
}

#[test]
fn entering_an_inner_loop_keeps_the_outer_iterator() {
    let source = "fn main(size) {
          var sum = 0;
          for row in [[1, 2], [3], [4, 5]] { for x in row { for i in 0..size { sum += x; } } }
          print(sum);
        }";
    let case = Case::new(source, 40).printing(&["600"]);
    let report = case.check(&compiling(20));
    assert_eq!((report.runtime.osr_entries, report.runtime.deopts), (1, 0));
    case.check_all();
    assert!(case.check_each(Stress::Guard, "a guard has failed") >= 2);
}

#[test]
fn a_partly_filled_array_that_was_removed_is_rebuilt() {
    let source = "
        fn fill(x) {
          var parts = [null, null, null];
          parts[0] = 7;
          parts[1] = x + x;
          if parts[2] == null { return parts[0] + parts[1]; }
        }
        fn main(size) {
          var sum = 0;
          for i in 0..size { sum = fill(i); }
          print(sum);
          print(fill(2000000000));
        }";
    let case = Case::new(source, 20).printing(&["45", "4000000007"]);
    let report = case.check(&Config { show: vec![Show::Ir, Show::Exits], ..compiling(4) });
    assert_shows(&report, "exit in fill at 5:24, main at 12:17: the result is no small integer");
    assert_shows(&report, "rebuild");
    assert!(!report.text.contains("allocate"), "{}", report.text);
    case.check_all();
}

#[test]
fn recompilation_ends_although_the_first_guard_always_fails() {
    let source = "
        fn first(x) { return x[0]; }
        fn main(size) {
          var thrown = 0;
          for i in 0..size { try { first(null); } catch e { thrown += 1; } }
          print(thrown);
        }";
    let [few, many] = [100, 1000].map(|size| Case::new(source, size).check(&compiling(0)));
    assert_shows(&few, "a value has another type");
    assert_eq!(few.compiler.functions_compiled, many.compiler.functions_compiled);
    assert_eq!(few.runtime.deopts, many.runtime.deopts);
}

#[test]
fn repeated_loop_entries_and_exits_take_no_stack_and_free_their_code() {
    // Each new class breaks an assumption of the loop, which never ends in between.
    let rounds = 0..24;
    let each = |part: &dyn Fn(i32) -> String| rounds.clone().map(part).collect::<String>();
    let source = format!(
        "class Base {{ {} }} {}
        fn load(i) {{ {} }}
        fn depth() {{ try {{ return depth() + 1; }} catch e {{ return 0; }} }}
        fn main(size) {{
          var base = new Base();
          var first = 0;
          var last = 0;
          for i in 0..25 * size {{
            {}
            if i % size == size - 1 {{ load(i / size); }}
            if i % (10 * size) == 5 * size - 2 {{ first = last; last = depth(); }}
          }}
          print(last >= first && first > 0);
        }}",
        each(&|n| format!("fn m{n}() {{ return 1; }}")),
        each(&|n| format!("class C{n} extends Base {{ fn m{n}() {{ return 2; }} }}")),
        each(&|n| format!("if int(i) == {n} {{ new C{n}(); }}")),
        each(&|n| format!("base.m{n}();")),
    );
    let report = Case::new(&source, 12)
        .printing(&["true"])
        .check(&Config { inlines: false, ..compiling(2) });
    assert!(report.runtime.osr_entries >= 20 && report.runtime.deopts >= 20, "{}", report.text);
    assert!(report.runtime.installed - report.runtime.resident >= 20);
}

#[test]
fn stack_traces_are_the_same_in_both_tiers() {
    let source = "class A { fn run(f) { return f(); } }
fn inner(n) { if n > 0 { return inner(n - 1); } return trace(9); }
fn main(size) {
  var text = null;
  for i in 0..size { text = new A().run(fn() => inner(1)); print(text); }
}";
    let line = "inner at 2:56, inner at 2:33, closure@5:41 at 5:49, A.run at 1:31, main at 5:36";
    Case::new(source, 30).printing(&[line; 30]).check_all();
}

#[test]
fn a_stack_overflow_can_be_caught() {
    let source = "
        fn down(n) { return down(n + 1) + 1; }
        fn main(size) { for i in 0..3 { try { down(0); } catch e { print(e); } } }";
    let case = Case::new(source, 0).printing(&["stack overflow"; 3]);
    case.check(&compiling(4));
    case.check(&Config { in_background: true, ..compiling(0) });
}

#[test]
fn old_objects_keep_young_ones_alive() {
    let source = "
        class Link { var next, number; fn init(n) { this.number = n; } }
        fn main(size) {
          var all = array(size);
          for i in 0..size { all[i] = new Link(i); }
          for link in all { link.next = new Link(array(40)); link.next.number = 1; }
          var sum = 0;
          for link in all { sum += link.number + link.next.number; }
          print(sum);
          try { array(60000000); } catch e { print(e); }
        }";
    let case = Case::new(source, 40000).printing(&["800020000", "out of memory"]);
    assert!(case.check(&compiling(20)).collections > 10);
}

#[test]
fn bad_source_gets_an_error_with_its_position() {
    let deep = format!("fn main(size) {{ {}", "(".repeat(10_000) + "}");
    for (source, expected) in [
        ("", "1:1: there is no `fn main(size)`"),
        ("fn main(size) {\r\n  print(x);\r\n}", "2:9: unknown name `x`"),
        ("\u{feff}fn main(größe) { größe = ; }", "1:26: expected an expression, found `;`"),
        ("#!classvm\nfn main(size) { \"a }", "2:17: the string does not end on its line"),
        ("fn main(size) { break; }", "1:17: this is not in a loop"),
        ("fn main(size) { fn() { size = 1; }; }", "1:29: only a local, a field or an element"),
        ("class A { var x; } class B { var x; }", "1:35: the member `x` is introduced twice"),
        ("interface I { fn f(); } class A implements I { }", "1:48: the class lacks a method"),
        (&deep, "1:115: this is nested too deeply"),
    ] {
        let error = syntax::parse(source).unwrap_err().to_string();
        assert!(error.starts_with(expected), "{error}");
    }
    for program in programs::ALL {
        let cuts = (0..program.source.len()).step_by(7);
        let damaged = cuts.map(|cut| [&program.source[..cut], &program.source[cut + 1..]].concat());
        assert!(damaged.filter(|source| syntax::parse(source).is_err()).count() > 10);
    }
}

#[test]
fn each_layer_of_the_cache_serves_a_later_run() {
    for layer in [Layer::Profile, Layer::Ir, Layer::Code] {
        for name in ["shapes", "nbody", "subclass"] {
            let (folder, case) = (tempfile::tempdir().unwrap(), named(name, 30));
            let [cold, _, _, warm] = [(); 4].map(|()| case.check(&cached(folder.path(), layer)));
            assert_eq!(cold.compiler.cache_hits, 0);
            assert_eq!(warm.compiler.cache_hits > 0, layer != Layer::Profile);
            if layer != Layer::Profile && name != "subclass" {
                assert_eq!(
                    (warm.compiler.functions_compiled, warm.runtime.deopts),
                    (0, 0),
                    "{}",
                    warm.text
                );
            }
        }
    }
}

#[test]
fn cached_code_whose_guess_fails_is_replaced() {
    let source = "
        class A { fn f() { return 1; } }
        class B extends A { fn f() { return 2; } }
        fn make(size) { if size == 2 { return new B(); } return new A(); }
        fn work(object, step) {
          var sum = 0;
          for i in 0..100 { sum += object.f() * step; }
          return sum;
        }
        fn main(size) { print(work(make(size), [1, 0.5, 1][size])); }";
    for layer in [Layer::Ir, Layer::Code] {
        let folder = tempfile::tempdir().unwrap();
        let run = |size| {
            let report = Case::new(source, size).check(&cached(folder.path(), layer));
            (report.compiler.cache_hits, report.runtime.deopts, report.compiler.functions_compiled)
        };
        assert_eq!([run(0), run(0)], [(0, 0, 1), (1, 0, 0)]);
        // A guard fails, and then an assumption does.
        assert_eq!([run(1), run(1)], [(1, 1, 2), (2, 0, 0)]);
        assert_eq!([run(2), run(2)], [(2, 0, 2), (3, 0, 0)]);
    }
}
