//! Host functions, and what the embedder can get wrong.

use std::panic::{AssertUnwindSafe, catch_unwind};

use surmise::{Compiler, Options};
use surmise_wasm::{Error, Extern, FuncType, GlobalType, Limits, Store, TableType, Val, ValType};

use crate::harness::{call, compile, instantiate, store};

#[test]
fn many_values_pass_through_every_kind_of_thunk() {
    const COUNT: usize = 40;
    let kinds = [ValType::I32, ValType::F64, ValType::I64, ValType::F32].repeat(COUNT / 4);
    let names = "i32 f64 i64 f32 ".repeat(COUNT / 4);
    let four = |n: i16| {
        [
            Val::I32((-n).into()),
            Val::F64(n.into()),
            Val::I64(i64::from(n) << 40),
            Val::F32(n.into()),
        ]
    };
    let values: Vec<_> = (1..).flat_map(four).take(COUNT).collect();
    let gets: String = (0..COUNT).map(|index| format!("local.get {index} ")).collect();

    let mut store = store();
    let mut func = store
        .new_func(FuncType::new(&kinds, &kinds), |_, args| Ok([&args[4..], &args[..4]].concat()));
    let indirect = |name| format!("i32.const 0 {name} (type 0)");
    let (plain, tail) = (indirect("call_indirect"), indirect("return_call_indirect"));
    for transfer in ["return_call 0", "call 0", &tail, "return_call 0", &plain, &tail] {
        let text = format!(
            r#"(type (func (param {names}) (result {names}))) (import "" "" (func (type 0)))
               (table funcref (elem 0)) (func (export "f") (type 0) {gets} {transfer})"#
        );
        let instance = instantiate(&mut store, &text, &[Extern::Func(func)]);
        func = store.exported_func(instance, "f").unwrap();
        assert_eq!(store.call(func, &values).unwrap(), [&values[4..], &values[..4]].concat());
    }
}

#[test]
fn the_stack_overflows_cleanly_next_to_host_calls() {
    let mut store = store();
    let host = store.new_func(FuncType::new(&[ValType::FuncRef], &[]), |caller, args| {
        std::hint::black_box([0_u8; 4096]);
        let Val::FuncRef(Some(func)) = args[0] else { return Ok(Vec::new()) };
        caller.call(func, &[])
    });
    let text = r#"(import "" "" (func $host (param funcref)))
        (func $beside (export "beside") (call $host (ref.null func)) (call $beside))
        (func $through (export "through") (call $host (ref.func $through)))"#;
    let instance = instantiate(&mut store, text, &[Extern::Func(host)]);
    for name in ["beside", "through"] {
        let error = call(&mut store, instance, name, &[]).unwrap_err();
        assert!(error.to_string().contains("call stack exhausted"), "{error}");
    }
}

#[test]
fn failures_and_panics_pass_handlers_and_leave_the_store_usable() {
    let mut store = store();
    let ty = FuncType::new(&[ValType::I32], &[ValType::I32]);
    let host = store.new_func(ty, |caller, args| match args[0] {
        Val::I32(0) => panic!("on purpose"),
        Val::I32(1) => Err(Error::Host("refused".into())),
        Val::I32(2) => Ok(vec![Val::I64(0)]),
        _ => Ok(vec![Val::I32(caller.memory()[1].into())]),
    });
    let text = r#"(import "" "" (func $host (param i32) (result i32))) (memory (data "ab"))
        (func (export "f") (param i32) (result i32)
          (block (try_table (catch_all 0) (return (call $host (local.get 0))))) unreachable)"#;
    let instance = instantiate(&mut store, text, &[Extern::Func(host)]);
    let mut run = |mode| call(&mut store, instance, "f", &[Val::I32(mode)]);
    let payload = catch_unwind(AssertUnwindSafe(|| run(0))).unwrap_err();
    assert_eq!(payload.downcast_ref(), Some(&"on purpose"));
    assert_eq!(run(1).unwrap_err().to_string(), "refused");
    assert!(matches!(run(2), Err(Error::Misuse(_))));
    assert_eq!(run(3).unwrap(), [Val::I32(b'b'.into())]);
}

#[test]
fn the_host_shares_globals_tables_and_memories() {
    let mut store = store();
    let limits = Limits { min: 1, max: None };
    let ty = GlobalType { content: ValType::I32, mutable: true };
    let global = store.new_global(ty, &Val::I32(0)).unwrap();
    let table = store.new_table(TableType { element: ValType::FuncRef, limits }).unwrap();
    let memory = store.new_memory(limits).unwrap();
    let seven = store.new_func(FuncType::new(&[], &[ValType::I32]), |_, _| Ok(vec![Val::I32(7)]));
    store.set_global(global, &Val::I32(3)).unwrap();
    store.set_element(table, 0, &Val::FuncRef(Some(seven))).unwrap();
    let text = r#"(import "" "" (global (mut i32))) (import "" "" (table 1 funcref))
        (import "" "" (memory 1)) (start 0)
        (func (i32.store8 (global.get 0) (call_indirect (result i32) (i32.const 0))))"#;
    let imports = [Extern::Global(global), Extern::Table(table), Extern::Memory(memory)];
    instantiate(&mut store, text, &imports);
    assert_eq!(store.memory(memory).unwrap()[..5], [0, 0, 0, 7, 0]);
    assert_eq!(store.element(table, 0).unwrap(), Some(Val::FuncRef(Some(seven))));
}

#[test]
fn wrong_arguments_and_foreign_handles_are_refused() {
    let (mut ours, mut theirs) = (store(), store());
    let foreign = theirs.new_func(FuncType::new(&[], &[]), |_, _| Ok(Vec::new()));
    let instance = instantiate(&mut ours, r#"(func (export "f") (param funcref))"#, &[]);
    for args in [&[][..], &[Val::I64(8)], &[Val::FuncRef(Some(foreign))]] {
        assert!(matches!(call(&mut ours, instance, "f", args), Err(Error::Misuse(_))));
    }
    let module = compile(r#"(import "" "" (func))"#).unwrap();
    assert!(matches!(ours.instantiate(&module, &[Extern::Func(foreign)]), Err(Error::Misuse(_))));
    assert!(matches!(ours.instantiate(&module, &[]), Err(Error::UnknownImport { .. })));
    assert!(matches!(ours.call(foreign, &[]), Err(Error::Misuse(_))));
}

/// Its calls of the host would not make sure of stack first.
#[test]
fn a_store_with_a_standalone_compiler_runs_no_code() {
    let compiler = Compiler::new(Options { standalone: true, ..Options::default() });
    let module = compile("(func $start) (start $start)").unwrap();
    let started = Store::new(compiler.into()).instantiate(&module, &[]);
    assert!(matches!(started, Err(Error::Misuse(_))));
}
