//! Runs a module on Surmise.

use std::sync::Arc;

use surmise::Compiler;
use surmise_wasm::{Error, Extern, Module, Store, Val};

use super::{Bits, Call, Observed};

/// Makes `call` in a new instance, unless making that traps.
pub(super) fn observe(module: &Module, compiler: &Arc<Compiler>, call: &Call) -> Option<Observed> {
    let mut store = Store::new(Arc::clone(compiler));
    let instance = store.instantiate(module, &[]).map_err(trap_message).ok()?;
    let function = store.exported_func(instance, &call.function).unwrap();
    let args: Vec<_> = call.args.iter().map(value).collect();
    let results = store.call(function, &args).map_err(trap_message);
    let results = results.map(|values| values.iter().map(bits).collect());
    let mut observed = Observed { results, globals: Vec::new(), memories: Vec::new() };
    for name in call.globals.iter().chain(&call.memories) {
        match store.export(instance, name).unwrap() {
            Extern::Global(global) => observed.globals.push(bits(&store.global(global).unwrap())),
            Extern::Memory(memory) => {
                observed.memories.push(store.memory(memory).unwrap().to_vec())
            }
            _ => panic!("`{name}` is of another kind"),
        }
    }
    Some(observed)
}

fn trap_message(error: Error) -> String {
    let Error::Trap(trap) = error else { panic!("{error}") };
    // wasmi does not tell an indirect call from the other accesses of a table.
    trap.message().replace("undefined element", "out of bounds table access")
}

fn value(bits: &Bits) -> Val {
    match *bits {
        Bits::I32(value) => Val::I32(value),
        Bits::I64(value) => Val::I64(value),
        Bits::F32(bits) => Val::F32(f32::from_bits(bits)),
        Bits::F64(bits) => Val::F64(f64::from_bits(bits)),
        Bits::FuncRef { .. } => Val::FuncRef(None),
        Bits::ExternRef { .. } => Val::ExternRef(None),
    }
}

fn bits(value: &Val) -> Bits {
    match value {
        Val::I32(value) => Bits::I32(*value),
        Val::I64(value) => Bits::I64(*value),
        Val::F32(value) => Bits::F32(value.to_bits()),
        Val::F64(value) => Bits::F64(value.to_bits()),
        Val::FuncRef(func) => Bits::FuncRef { is_null: func.is_none() },
        Val::ExternRef(host) => Bits::ExternRef { is_null: host.is_none() },
        Val::ExnRef(_) => panic!("a module without exceptions gives one"),
    }
}
