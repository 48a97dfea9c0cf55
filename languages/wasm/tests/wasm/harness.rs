//! What the tests share.

use std::sync::Arc;

use surmise::{Compiler, Options, Target};
use surmise_wasm::{Error, Extern, Instance, Module, Program, Store, Val, wat_to_binary};

pub fn compiler_for(target: Target) -> Arc<Compiler> {
    Arc::new(Compiler::new(Options { target, verify: true, ..Options::default() }))
}

pub fn compiler() -> Arc<Compiler> {
    compiler_for(Target::host())
}

pub fn store() -> Store {
    Store::new(compiler())
}

pub fn compile(text: &str) -> Result<Module, Error> {
    Module::new(Program::parse(wat_to_binary(text, None)?, Target::host())?, &compiler())
}

pub fn instantiate(store: &mut Store, text: &str, imports: &[Extern]) -> Instance {
    store.instantiate(&compile(text).unwrap(), imports).unwrap()
}

pub fn call(
    store: &mut Store,
    instance: Instance,
    name: &str,
    args: &[Val],
) -> Result<Vec<Val>, Error> {
    store.call(store.exported_func(instance, name)?, args)
}
