//! Exceptions that pass through the host, and the memory that they take.

use surmise_wasm::{Error, Extern, FuncType, Val, ValType};

use crate::harness::{call, instantiate, store};

#[test]
fn they_pass_through_host_frames() {
    let mut store = store();
    let tag = store.new_tag(&[ValType::I32]);
    let relay = store.new_func(FuncType::new(&[ValType::FuncRef], &[]), move |caller, args| {
        match args[0] {
            Val::FuncRef(Some(func)) => caller.call(func, &[]),
            _ => Err(Error::Exception(caller.new_exception(tag, &[Val::I32(9)])?)),
        }
    });
    let text = r#"(import "" "" (tag $e (param i32))) (import "" "" (func $relay (param funcref)))
        (func $throw (export "throw") (throw $e (i32.const 5)))
        (func (export "catch") (param funcref) (result i32)
          (try_table (catch $e 0) (call $relay (local.get 0))) unreachable)"#;
    let instance = instantiate(&mut store, text, &[Extern::Tag(tag), Extern::Func(relay)]);
    let throw = store.exported_func(instance, "throw").unwrap();
    for (func, value) in [(Some(throw), 5), (None, 9)] {
        let caught = call(&mut store, instance, "catch", &[Val::FuncRef(func)]);
        assert_eq!(caught.unwrap(), [Val::I32(value)]);
    }
    let Err(Error::Exception(thrown)) = store.call(throw, &[]) else { panic!("nothing is thrown") };
    assert_eq!(store.unpack(&thrown, tag).unwrap(), Some(vec![Val::I32(5)]));
    let other = store.new_tag(&[ValType::I32]);
    assert_eq!(store.unpack(&thrown, other).unwrap(), None);
}

const CHURN: &str = r#"
    (tag $e (param i32)) (tag $box (param exnref))
    (global $kept (mut exnref) (ref.null exn)) (table $kept 1 exnref)
    (func $make (export "make") (param i32) (result exnref)
      (try_table (catch_all_ref 0) (throw $e (local.get 0))) unreachable)
    (func $open (export "open") (param exnref) (result i32)
      (try_table (catch $e 0) (throw_ref (local.get 0))) unreachable)
    (func $wrap (param exnref) (result exnref)
      (try_table (catch_all_ref 0) (throw $box (local.get 0))) unreachable)
    (func $unwrap (param exnref) (result exnref)
      (try_table (catch $box 0) (throw_ref (local.get 0))) unreachable)
    (func $churn (export "churn") (param $n i32)
      (loop
        (drop (call $open (call $make (i32.const -1))))
        (br_if 0 (local.tee $n (i32.sub (local.get $n) (i32.const 1))))))
    (func (export "keep")
      (global.set $kept (call $make (i32.const 1)))
      (table.set $kept (i32.const 0) (call $wrap (call $make (i32.const 2)))))
    (func (export "kept") (result i32 i32)
      (call $open (global.get $kept)) (call $open (call $unwrap (table.get $kept (i32.const 0)))))
    (func $nest (export "nest") (param $n i32) (result i32) (local $own exnref)
      (if (i32.eqz (local.get $n)) (then (return (i32.const 0))))
      (local.set $own (call $make (local.get $n)))
      (call $churn (i32.const 1000))
      (i32.add (call $nest (i32.sub (local.get $n) (i32.const 1))) (call $open (local.get $own))))"#;

#[test]
fn dead_ones_are_freed() {
    let mut store = store();
    let instance = instantiate(&mut store, CHURN, &[]);
    call(&mut store, instance, "churn", &[Val::I32(50_000)]).unwrap();
    assert!(store.exceptions_in_memory() < 1000, "{}", store.exceptions_in_memory());
}

#[test]
fn live_ones_are_kept() {
    let mut store = store();
    let instance = instantiate(&mut store, CHURN, &[]);
    let mut call = |name, args: &[Val]| call(&mut store, instance, name, args).unwrap();
    call("keep", &[]);
    let held = call("make", &[Val::I32(3)]);
    assert_eq!(call("nest", &[Val::I32(20)]), [Val::I32(210)]);
    assert_eq!(call("kept", &[]), [Val::I32(1), Val::I32(2)]);
    assert_eq!(call("open", &held), [Val::I32(3)]);
}
