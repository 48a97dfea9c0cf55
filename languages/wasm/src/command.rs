//! Runs a WASI command.

use std::cell::RefCell;
use std::rc::Rc;

use surmise_wasi::{Exit, Param, Syscall, Wasi};

use crate::{Error, Extern, Func, FuncType, Import, Module, Store, Val, ValType};

/// Instantiates `module` with WASI for its imports, runs its `_start`, and gives the exit status.
///
/// # Errors
/// If the module imports anything else, has no `_start`, traps or throws.
pub fn run_wasi(store: &mut Store, module: &Module, wasi: Wasi) -> Result<u32, Error> {
    let wasi = Rc::new(RefCell::new(wasi));
    let provide = |import: &Import| {
        let syscall =
            Syscall::named(&import.name).filter(|_| import.module == surmise_wasi::MODULE);
        Ok(Extern::Func(host_function(store, syscall.ok_or_else(|| import.unknown())?, &wasi)))
    };
    let imports = module.imports().iter().map(provide).collect::<Result<Vec<_>, Error>>()?;
    let outcome = store.instantiate(module, &imports).and_then(|instance| {
        let start = store.exported_func(instance, "_start")?;
        if !store.func_type(start)?.params.is_empty() {
            return Err(Error::Misuse("`_start` must have no parameters"));
        }
        store.call(start, &[])
    });
    match outcome {
        Ok(_) => Ok(0),
        Err(Error::Exit(status)) => Ok(status),
        Err(error) => Err(error),
    }
}

fn host_function(store: &mut Store, syscall: Syscall, wasi: &Rc<RefCell<Wasi>>) -> Func {
    let params = syscall.params().iter().map(|param| match param {
        Param::I32 => ValType::I32,
        Param::I64 => ValType::I64,
    });
    let results = syscall.returns_errno().then_some(ValType::I32);
    let ty = FuncType { params: params.collect(), results: results.as_slice().into() };
    let wasi = wasi.clone();
    store.new_func(ty, move |caller, args| {
        let bits = |arg: &Val| match *arg {
            Val::I32(value) => value as u64,
            Val::I64(value) => value as u64,
            _ => unreachable!("system calls take only integers"),
        };
        let args: Vec<_> = args.iter().map(bits).collect();
        match syscall.call(&mut wasi.borrow_mut(), caller.memory(), &args) {
            Ok(errno) => Ok(vec![Val::I32(errno as i32)]),
            Err(Exit(status)) => Err(Error::Exit(status)),
        }
    })
}
