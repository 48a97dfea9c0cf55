//! Runs a module on wasmi.

use wasmi::{Engine, ExternType, Instance, Module, Store, TrapCode, Val, ValType};

use super::{Bits, Call, Observed};

pub(super) struct Oracle(Module);

impl Oracle {
    pub(super) fn new(binary: &[u8]) -> Self {
        let mut config = wasmi::Config::default();
        // Fuel has to run out before either engine's stack does.
        config.set_max_stack_height(64 << 20);
        Self(Module::new(&Engine::new(&config), binary).unwrap())
    }

    /// A call of each exported function, with arguments made from `seeds`.
    pub(super) fn calls(&self, seeds: &[u64]) -> Vec<Call> {
        let names = |is_wanted: fn(&ExternType) -> bool| -> Vec<_> {
            self.0.exports().filter(|e| is_wanted(e.ty())).map(|e| e.name().to_owned()).collect()
        };
        let call = |export: wasmi::ExportType<'_>| {
            let params = export.ty().func()?.params().iter();
            Some(Call {
                function: export.name().to_owned(),
                args: params
                    .zip(seeds.iter().cycle())
                    .map(|(&ty, &seed)| argument(ty, seed))
                    .collect(),
                globals: names(|ty| ty.global().is_some()),
                memories: names(|ty| ty.memory().is_some()),
            })
        };
        self.0.exports().filter_map(call).collect()
    }

    /// Makes `call` in a new instance, unless making that fails.
    pub(super) fn observe(&self, call: &Call) -> Option<Observed> {
        let mut store = Store::new(self.0.engine(), ());
        let instance = Instance::new(&mut store, &self.0, &[]).ok()?;
        let function = instance.get_func(&store, &call.function).unwrap();
        let args: Vec<_> = call.args.iter().map(value).collect();
        let mut results = vec![Val::I32(0); function.ty(&store).results().len()];
        let results = match function.call(&mut store, &args, &mut results) {
            Ok(()) => Ok(results.iter().map(bits).collect()),
            Err(error) => Err(trap_message(&error).to_owned()),
        };
        let global = |name: &String| bits(&instance.get_global(&store, name).unwrap().get(&store));
        let memory =
            |name: &String| instance.get_memory(&store, name).unwrap().data(&store).to_vec();
        let (globals, memories) =
            (call.globals.iter().map(global).collect(), call.memories.iter().map(memory).collect());
        Some(Observed { results, globals, memories })
    }
}

fn trap_message(error: &wasmi::Error) -> &'static str {
    match error.as_trap_code() {
        Some(TrapCode::UnreachableCodeReached) => "unreachable",
        Some(TrapCode::MemoryOutOfBounds) => "out of bounds memory access",
        Some(TrapCode::TableOutOfBounds) => "out of bounds table access",
        Some(TrapCode::IndirectCallToNull) => "uninitialized element",
        Some(TrapCode::BadSignature) => "indirect call type mismatch",
        Some(TrapCode::IntegerDivisionByZero) => "integer divide by zero",
        Some(TrapCode::IntegerOverflow) => "integer overflow",
        Some(TrapCode::BadConversionToInteger) => "invalid conversion to integer",
        _ => panic!("wasmi fails: {error}"),
    }
}

/// The seed's top bits make it smaller, so that some integers are valid addresses.
fn argument(ty: ValType, seed: u64) -> Bits {
    let integer = seed as i64 >> (seed >> 58);
    match ty {
        ValType::I32 => Bits::I32(integer as i32),
        ValType::I64 => Bits::I64(integer),
        ValType::F32 => Bits::F32(seed as u32),
        ValType::F64 => Bits::F64(seed),
        ValType::FuncRef => Bits::FuncRef { is_null: true },
        ValType::ExternRef => Bits::ExternRef { is_null: true },
        ValType::V128 => panic!("a module without SIMD takes a vector"),
    }
}

fn value(bits: &Bits) -> Val {
    match *bits {
        Bits::I32(value) => Val::I32(value),
        Bits::I64(value) => Val::I64(value),
        Bits::F32(bits) => Val::F32(wasmi::F32::from_bits(bits)),
        Bits::F64(bits) => Val::F64(wasmi::F64::from_bits(bits)),
        Bits::FuncRef { .. } => Val::default_for_ty(ValType::FuncRef),
        Bits::ExternRef { .. } => Val::default_for_ty(ValType::ExternRef),
    }
}

fn bits(value: &Val) -> Bits {
    match value {
        Val::I32(value) => Bits::I32(*value),
        Val::I64(value) => Bits::I64(*value),
        Val::F32(value) => Bits::F32(value.to_bits()),
        Val::F64(value) => Bits::F64(value.to_bits()),
        Val::FuncRef(func) => Bits::FuncRef { is_null: func.is_null() },
        Val::ExternRef(host) => Bits::ExternRef { is_null: host.is_null() },
        Val::V128(_) => panic!("a module without SIMD gives a vector"),
    }
}
