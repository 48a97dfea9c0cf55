//! Memories share the addresses of a process, so this test has one to itself.

use std::sync::Arc;

use surmise::{Compiler, Options, Target};
use surmise_wasm::{Instance, Module, Program, Store, Val, wat_to_binary};

const TEXT: &str = r#"(memory 1)
    (func (export "grow") (param i32) (result i32) (memory.grow (local.get 0)))
    (func (export "swap") (param i32) (result i32)
      (i32.load8_u (local.get 0))
      (i32.store8 (local.get 0) (i32.const 7)))"#;

fn call(store: &mut Store, instance: Instance, name: &str, arg: i32) -> Option<Val> {
    store.call(store.exported_func(instance, name).unwrap(), &[Val::I32(arg)]).ok()?.pop()
}

/// Grows a fresh memory to `pages`, and checks that it ends there.
fn fill(store: &mut Store, instance: Instance, pages: i32) {
    assert_eq!(call(store, instance, "grow", pages - 1), Some(Val::I32(1)));
    assert_eq!(call(store, instance, "swap", (pages << 16) - 1), Some(Val::I32(0)));
    for beyond in (0..31).map(|bit| (pages << 16) - 1 + (1_i32 << bit).min(1 << 29)) {
        assert_eq!(call(store, instance, "swap", beyond), None, "{beyond:#x}");
    }
}

#[test]
fn one_memory_grows_to_a_gibibyte_beside_hundreds_of_small_ones() {
    let compiler = Arc::new(Compiler::new(Options::default()));
    let program = Program::parse(wat_to_binary(TEXT, None).unwrap(), Target::host()).unwrap();
    let module = Module::new(program, &compiler).unwrap();
    // qemu spends 48 MiB on each 64-bit reservation.
    let count = if cfg!(target_arch = "aarch64") { 27 } else { 300 };
    // A store gives its addresses back.
    for _ in 0..2 {
        let mut store = Store::new(compiler.clone());
        let instances =
            Vec::from_iter((0..count).map(|_| store.instantiate(&module, &[]).unwrap()));
        fill(&mut store, instances[0], 1 << 14);
        let grown = if usize::BITS == 32 { -1 } else { 1 << 14 };
        assert_eq!(call(&mut store, instances[0], "grow", 1), Some(Val::I32(grown)));
        instances[1..].iter().step_by(13).for_each(|&instance| fill(&mut store, instance, 16));
    }
}
