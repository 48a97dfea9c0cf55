//! Which edits to a module keep its cached code.

use surmise::cache::Store;
use surmise::{Compiler, Options, Target};
use surmise_wasm::{Error, Program, wat_to_binary};
use tempfile::TempDir;

const MODULE: &str = r#"(module
    (type $unary (func (param i32) (result i32)))
    (type $spare (func (param i32)))
    (import "host" "log" (func $log (param i32)))
    (table 2 2 funcref)
    (memory 1 16)
    (tag $tag (param i32))
    (global $scale i32 (i32.const 3))
    (export "last" (func $last))
    (elem (i32.const 0) $first $second)
    (func $first (type $unary) (i32.mul (i32.load (local.get 0)) (i32.const 5)))
    (func $second (type $unary) (i32.div_s (global.get $scale) (call $first (local.get 0))))
    (func $throws (type $spare) (call $log (local.get 0)) (throw $tag (local.get 0)))
    (func $last (type $unary)
        (drop (ref.func $second))
        (block $caught (result i32)
            (try_table (catch $tag $caught) (call $throws (i32.const 1)))
            (call_indirect (type $unary) (i32.load8_u (local.get 0)) (local.get 0))))
    (data (i32.const 0) "abc"))"#;

/// Compiles `text` with and without the cache, which must agree, and gives the number of hits.
fn hits(folder: &TempDir, text: &str, target: Target) -> Result<usize, Error> {
    let compiler = || Compiler::new(Options { target, ..Options::default() });
    let cached = compiler().with_cache(Store::open(folder.path().join("cache")).unwrap()).unwrap();
    let program = Program::parse(wat_to_binary(text, None)?, target)?;
    assert_eq!(program.compile(&cached)?, program.compile(&compiler()).unwrap());
    Ok(cached.cache_hits())
}

#[track_caller]
fn hits_after_edit(from: &str, to: &str) -> Result<usize, Error> {
    assert!(MODULE.contains(from));
    let (folder, edited) = (TempDir::new().unwrap(), MODULE.replace(from, to));
    let [first, second] = [Target::Armv7, Target::X86_64].map(|target| {
        assert_eq!(hits(&folder, MODULE, target)?, 0);
        let after_edit = hits(&folder, &edited, target);
        assert_eq!(hits(&folder, MODULE, target)?, 4);
        after_edit
    });
    assert_eq!(first.as_ref().ok(), second.as_ref().ok());
    first
}

#[test]
fn only_a_changed_function_is_compiled() {
    assert_eq!(hits_after_edit("(i32.const 5)", "(i32.const 6)").unwrap(), 3);
    // These move the later functions, and so the positions of their traps.
    assert_eq!(hits_after_edit("(i32.const 5)", "(i32.const 5000000)").unwrap(), 3);
    assert_eq!(hits_after_edit("(i32.load (local.get 0))", "(local.get 0)").unwrap(), 3);
}

#[test]
fn data_and_names_do_not_matter() {
    assert_eq!(hits_after_edit(r#""abc""#, r#""other data""#).unwrap(), 4);
    assert_eq!(hits_after_edit("$first", "$renamed").unwrap(), 4);
    assert_eq!(hits_after_edit("(table", r#"(@custom "a" (before code) "b") (table"#).unwrap(), 4);
}

#[test]
fn all_that_a_body_refers_to_matters() {
    for (from, to) in [
        ("(i32.const 3)", "(i32.const 4)"),
        ("$scale i32", "$scale (mut i32)"),
        ("table 2 2", "table 2 3"),
        ("memory 1 16", "memory 1 64"),
        ("$first $second)", "$second $first)"),
        ("(tag $tag", "(tag) (tag $tag"),
        ("(table", r#"(import "host" "more" (global i64)) (table"#),
        ("(type $spare (func", "(type (func (param f32))) (type $spare (func"),
    ] {
        assert_eq!(hits_after_edit(from, to).unwrap(), 0, "{to}");
    }
}

#[test]
fn a_cached_body_is_not_taken_as_valid_in_another_module() {
    for (from, to) in [
        ("$tag (param i32)", "$tag (param i64)"),
        ("$log (param i32)", "$log (param f32)"),
        ("$first $second)", "$first $first)"),
        ("(i32.const 5)", "(i64.const 5)"),
    ] {
        assert!(matches!(hits_after_edit(from, to), Err(Error::Invalid { .. })), "{to}");
    }
}
