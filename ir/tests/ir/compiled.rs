//! Runs what the builder has made as machine code.

#![allow(unsafe_code, reason = "this runs generated code")]

use std::cell::RefCell;
use std::sync::LazyLock;

use surmise::jit::{Entry, Image};
use surmise::{Compiler, Options};
use surmise_ir::{Module, Outcome};

const NOTE: &str = "fn @note(value: i32, throws: i32) -> i32 {
        call @log(value): (i32) c
        branch throws, throwing, returning
    throwing:
        throw value
    returning:
        return value
    }";

thread_local!(static NOTES: RefCell<Vec<u64>> = const { RefCell::new(Vec::new()) });

extern "C" fn log(value: u32) {
    NOTES.with_borrow_mut(|notes| notes.push(value.into()));
}

/// Links the one function of `module`, whose every other symbol is at `address`.
fn link(module: &Module, address: usize) -> (Image, usize) {
    let compiler = Compiler::new(Options::default());
    let image = compiler
        .link(&module.declarations, compiler.compile_module(module).unwrap(), |_| Some(address))
        .unwrap();
    let own = image.address(module.functions[0].symbol).unwrap();
    (image, own)
}

/// The outcome of `f`, and the values that it noted.
pub fn trace(module: &Module, args: [u32; 2]) -> (Outcome, Vec<u64>) {
    static SHARED: LazyLock<((Image, usize), Entry)> = LazyLock::new(|| {
        let module = Module::parse(NOTE).unwrap();
        let signature = module.declarations.signature(module.functions[0].signature);
        (
            link(&module, log as *const () as usize),
            Compiler::new(Options::default()).entry(signature, 0).unwrap(),
        )
    });
    let ((_, note), entry) = &*SHARED;
    let (_image, address) = link(module, *note);
    // SAFETY: `f` has the signature of `note`, and touches no memory.
    let ended = unsafe { entry.call(address, &args.map(u64::from)) };
    (ended.map_or_else(|abort| abort.into_outcome().unwrap(), Outcome::Returned), NOTES.take())
}
