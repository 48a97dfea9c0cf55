//! Which edits to a module keep its cached code.

use std::fs::{self, File};
use std::path::PathBuf;
use std::sync::Arc;

use surmise::cache::Store;
use surmise::{Compiler, Options, Target};
use surmise_wasm::{Error, Module, Program, Val, wat_to_binary};
use tempfile::TempDir;

use crate::harness::{call, compiler_for};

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

fn with_cache(folder: &TempDir, target: Target) -> Compiler {
    let store = Store::open(folder.path().join("cache")).unwrap();
    Compiler::new(Options { target, ..Options::default() }).with_cache(store).unwrap()
}

/// Compiles `text` with and without the cache, which must agree, and gives the number of hits.
fn hits(folder: &TempDir, text: &str, target: Target) -> Result<usize, Error> {
    let (cached, plain) = (with_cache(folder, target), compiler_for(target));
    let program = Program::parse(wat_to_binary(text, None)?, target)?;
    assert_eq!(program.compile(&cached)?, program.compile(&plain).unwrap());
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

/// A module that is large enough for its image to be kept, and needs tables and veneers to run.
fn large(constant: i32) -> String {
    format!(
        r#"(module (memory 1) (tag $tag (param i32))
            (func {})
            (func $throws (param i32) (throw $tag (i32.add (local.get 0) (i32.const {constant}))))
            (func (export "catches") (param i32) (result i32)
                (memory.fill (i32.const 0) (i32.const 1) (local.get 0))
                (block $caught (result i32)
                    (try_table (catch $tag $caught) (call $throws (i32.load (i32.const 0))))
                    unreachable))
            (func (export "traps") (param i32) (result i32)
                (i32.load (i32.wrap_i64 (i64.div_u (i64.const -1) (i64.extend_i32_u (local.get 0)))))))"#,
        "nop ".repeat(40_000)
    )
}

/// Links `text`, lets `meanwhile` happen, and gives the hits and what some calls do.
fn run(folder: &TempDir, text: &str, meanwhile: impl FnOnce()) -> (usize, Vec<String>) {
    let compiler = Arc::new(with_cache(folder, Target::host()));
    let program = Program::parse(wat_to_binary(text, None).unwrap(), Target::host()).unwrap();
    let (module, hits) = (Module::new(program, &compiler).unwrap(), compiler.cache_hits());
    meanwhile();
    let mut store = surmise_wasm::Store::new(compiler);
    let instance = store.instantiate(&module, &[]).unwrap();
    let calls = [("catches", 2), ("catches", -1), ("traps", 0), ("traps", 1)];
    let outcome = |(name, arg)| format!("{:?}", call(&mut store, instance, name, &[Val::I32(arg)]));
    (hits, calls.map(outcome).into())
}

/// The packs, of which the first to be written is that of the functions.
fn packs(folder: &TempDir) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder.path().join("cache")).unwrap();
    let mut packs: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    packs.sort_by_key(|pack| fs::metadata(pack).unwrap().modified().unwrap());
    packs
}

#[test]
fn an_image_runs_whatever_happens_to_its_files() {
    let (folder, text) = (TempDir::new().unwrap(), large(1));
    let (hits, expected) = run(&folder, &text, || ());
    assert_eq!((hits, expected[0].as_str()), (0, "Ok([I32(258)])"));
    let [functions, image] = &packs(&folder)[..] else { panic!("there are two packs") };
    let truncate = |pack| drop(File::create(pack).unwrap());
    let warm = (4, expected.clone());

    assert_eq!(run(&folder, &text, || ()), warm);
    // Without an image, the functions are linked. Without them, their tables are made again.
    let mut bytes = fs::read(image).unwrap();
    let middle = bytes.len() / 2;
    bytes[middle] ^= 1;
    fs::write(image, bytes).unwrap();
    assert_eq!(run(&folder, &text, || ()), warm);
    assert_eq!(run(&folder, &text, || truncate(functions)), warm);
    fs::remove_file(functions).unwrap();
    assert_eq!(run(&folder, &text, || truncate(image)), warm);
}

#[test]
fn an_image_serves_only_the_same_code() {
    let cold = |text: &str| run(&TempDir::new().unwrap(), text, || ()).1;
    let folder = TempDir::new().unwrap();
    let moved = large(1).replace("(memory 1)", r#"(@custom "a" (before code) "b") (memory 1)"#);
    for (text, hits) in [(large(1), 0), (large(1000), 3), (large(1000), 4), (moved, 4)] {
        assert_eq!(run(&folder, &text, || ()), (hits, cold(&text)));
    }
    assert_eq!(packs(&folder).len(), 3);
}

#[test]
fn an_image_is_refused_to_a_program_for_another_target() {
    let folder = TempDir::new().unwrap();
    let binary = wat_to_binary(&format!("(func {})", "nop ".repeat(40_000)), None).unwrap();
    let compiler = with_cache(&folder, Target::host());
    let link = |target| Module::new(Program::parse(binary.clone(), target).unwrap(), &compiler);
    let other = if Target::host().is_armv7() { Target::Aarch64 } else { Target::Armv7 };
    assert!(link(Target::host()).is_ok() && matches!(link(other), Err(Error::Misuse(_))));
}
