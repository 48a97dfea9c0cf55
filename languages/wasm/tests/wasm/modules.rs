//! Reading modules, and what their errors say.

use std::path::Path;

use surmise::{Target, ir};
use surmise_wasm::{Error, Program, Val, wat_to_binary};

use crate::harness::{call, compile, compiler, instantiate, store};

#[test]
fn a_missing_feature_is_named() {
    let cases = [
        ("SIMD", "(func (param v128))"),
        ("SIMD", "(func (drop (v128.const i64x2 0 0)))"),
        ("SIMD", "(func (local v128))"),
        ("SIMD", "(global v128 (v128.const i64x2 0 0))"),
        ("threads", "(memory 1 1 shared)"),
        ("threads", "(func atomic.fence)"),
        ("memory64", "(memory i64 1)"),
        ("memory64", "(table i64 1 funcref)"),
        ("multi-memory", "(memory 1) (memory 1)"),
        ("multi-memory", r#"(import "" "" (memory 1)) (import "" "" (memory 1))"#),
        ("GC", "(type (struct))"),
        ("GC", "(rec (type (func)) (type (func)))"),
        ("GC", "(func (param anyref))"),
        ("GC", "(func (drop (ref.i31 (i32.const 0))))"),
        ("function references", "(type (func)) (func (param (ref 0)))"),
        ("function references", "(func (param (ref func)))"),
        ("function references", "(func (drop (ref.as_non_null (ref.null func))))"),
        ("extended const", "(global i32 (i32.add (i32.const 1) (i32.const 2)))"),
        ("legacy exceptions", "(func try catch_all end)"),
        ("custom page sizes", "(memory 1 (pagesize 1))"),
        ("wide arithmetic", "(func unreachable i64.add128 drop drop)"),
        ("components", r#"(module binary "\00asm\0d\00\01\00")"#),
    ];
    let is_unnamed = |(name, text): (&str, &str)| match compile(text).err() {
        Some(Error::Unsupported { feature, .. }) if feature == name => None,
        other => Some(format!("{text}: {other:?}")),
    };
    assert_eq!(Vec::from_iter(cases.into_iter().filter_map(is_unnamed)), [""; 0]);
}

#[test]
fn errors_say_where() {
    let invalid = compile("(func nop i32.add)").err().unwrap();
    assert!(matches!(invalid, Error::Invalid { offset: 0x18, .. }), "{invalid}");

    let mut store = store();
    let instance =
        instantiate(&mut store, r#"(func (export "f") call 1) (func $g unreachable)"#, &[]);
    let trap = call(&mut store, instance, "f", &[]).unwrap_err();
    assert_eq!(trap.to_string(), "trap: unreachable in function `g.1` at offset 0x24");

    let text = "\u{feff}#!/usr/bin/env surmise\r\n(module\r\n (;é;) (func oops))";
    let error = wat_to_binary(text, Some(Path::new("a.wat"))).unwrap_err().to_string();
    assert!(error.starts_with("a.wat:3:14: "), "{error}");
    assert!(compile(&text.replace("oops", "nop")).is_ok());
}

#[test]
fn a_damaged_module_is_refused_or_compiled() {
    let bytes = wat_to_binary(include_str!("../sample.wat"), None).unwrap();
    let compiler = compiler();
    let changes = (0..bytes.len()).flat_map(|at| [1, 0x40, 0xff].map(|mask| (at, mask)));
    for (at, mask) in changes {
        let mut changed = bytes.clone();
        changed[at] ^= mask;
        for bytes in [changed, bytes[..at].to_vec()] {
            let outcome =
                Program::parse(bytes, Target::host()).and_then(|it| it.compile(&compiler));
            let is_orderly =
                matches!(outcome, Ok(_) | Err(Error::Invalid { .. } | Error::Unsupported { .. }));
            assert!(is_orderly, "byte {at}, mask {mask}: {:?}", outcome.err());
        }
    }
}

#[test]
fn the_printed_ir_parses() {
    let bytes = wat_to_binary(include_str!("../sample.wat"), None).unwrap();
    let program = Program::parse(bytes, Target::host()).unwrap();
    let functions = program.map_ir(&compiler(), |unit| Ok(unit.optimize()?.to_string()));
    let functions = functions.unwrap().join("\n");
    let module = ir::Module::parse_verified(&format!("{}\n{functions}", program.declarations()));
    let module = module.unwrap();
    assert!(module.function("fail.1").is_some() && module.function("odd \"name\"?.2").is_some());
}

#[test]
fn huge_tables_are_refused() {
    let mut store = store();
    for text in ["(table 0xffff_ffff funcref)".to_owned(), "(table 9000000 funcref)".repeat(100)] {
        let outcome = store.instantiate(&compile(&text).unwrap(), &[]);
        assert!(matches!(outcome, Err(Error::Limit { .. })));
    }
    let text = r#"(table 0 funcref)
        (func (export "f") (result i32) (table.grow (ref.null func) (i32.const 0x7fff_ffff)))"#;
    let instance = instantiate(&mut store, text, &[]);
    assert_eq!(call(&mut store, instance, "f", &[]).unwrap(), [Val::I32(-1)]);
}

#[test]
fn a_loop_may_assign_very_many_locals() {
    let count = 1100;
    let add = |to, from| format!("(local.set {to} (i32.add (local.get {to}) (local.get {from})))");
    let body = String::from_iter((1..=count).map(|local| add(local, 0)));
    let text = format!(
        r#"(func (export "f") (param i32) (result i32) (local {})
             (loop (loop {body})
               (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1)))))
             (i32.add (local.get 1) (local.get {count})))"#,
        "i32 ".repeat(count)
    );
    let mut store = store();
    let instance = instantiate(&mut store, &text, &[]);
    assert_eq!(call(&mut store, instance, "f", &[Val::I32(4)]).unwrap(), [Val::I32(20)]);
}

#[test]
fn a_short_body_may_declare_very_many_locals() {
    let text = format!(
        r#"(func (export "f") (param f32 i32) (result i64 f64 i32) (local {} f64 {})
             (loop
               (local.set 49000 (i64.add (local.get 49000) (i64.extend_i32_u (local.get 1))))
               (br_if 0 (local.tee 1 (i32.sub (local.get 1) (i32.const 1)))))
             (local.get 49000) (local.get 20002) (local.get 20001))"#,
        "i32 ".repeat(20_000),
        "i64 ".repeat(29_000)
    );
    let mut store = store();
    let instance = instantiate(&mut store, &text, &[]);
    let results = call(&mut store, instance, "f", &[Val::F32(1.0), Val::I32(4)]).unwrap();
    assert_eq!(results, [Val::I64(10), Val::F64(0.0), Val::I32(0)]);
}
