//! The specification's scripts and our own, on every target that runs here.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use surmise::Target;
use surmise_wasm::script;

use crate::harness::{compiler, compiler_for};

fn scripts_in(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let all = entries.flat_map(|path| if path.is_dir() { scripts_in(&path) } else { vec![path] });
    all.filter(|path| path.extension().is_some_and(|it| it == "wast")).collect()
}

fn check(folder: &Path) {
    for &target in Target::ALL.iter().filter(|target| target.runs_here()) {
        let (mut passed, mut failures) = (0, Vec::new());
        for path in scripts_in(folder) {
            let text = fs::read_to_string(&path).unwrap();
            let report = script::run(compiler_for(target), &path, &text).unwrap();
            passed += report.passed;
            failures.extend(report.failures);
        }
        assert!(failures.is_empty(), "on {target}:\n{}", failures.join("\n"));
        assert!(passed > 0, "there are no assertions in {}", folder.display());
        println!("{passed} assertions hold on {target}");
    }
}

#[test]
fn the_specification() {
    match env::var_os("WASM_SPEC") {
        Some(folder) => check(Path::new(&folder)),
        // The test runner would hide what `eprintln!` writes.
        None => {
            writeln!(io::stderr(), "WASM_SPEC is not set, so the spec tests did NOT run").unwrap()
        }
    }
}

#[test]
fn our_own() {
    check(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/scripts"));
}

#[test]
fn failures_are_counted_and_located() {
    let text = r#"(module (func (export "f") (result i32) (i32.const 1)) (func (export "t") unreachable))
(assert_return (invoke "f") (i32.const 1))
(assert_return (invoke "f") (i32.const 2))
(assert_trap (invoke "t") "integer overflow")
(invoke "t")
(assert_invalid (module) "nothing")
(module (import "no" "thing" (func)))
(register "gone")"#;
    let report = script::run(compiler(), Path::new("a.wast"), text).unwrap();
    let places: Vec<_> = report.failures.iter().map(|it| it.split(": ").next().unwrap()).collect();
    assert_eq!(report.passed, 1);
    assert_eq!(places, Vec::from_iter((3..=8).map(|line| format!("a.wast:{line}:2"))));
}
