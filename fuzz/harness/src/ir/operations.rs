//! The operations that a user of the library adds to the generator.

use surmise::ir::{Convention, Declarations, Heap, Helper, Module, Signature, Type};
use surmise::vm;

/// One of a VM's own operations. It has no effects and needs no state.
#[derive(Clone, Copy, Debug)]
pub struct Operation {
    /// Its symbol.
    pub name: &'static str,
    /// The types of its operands.
    pub params: &'static [Type],
    /// The type of its value.
    pub result: Type,
    /// What it gives for the bits of any operands. This is the oracle.
    pub meaning: fn(&[u64]) -> u64,
    /// Its expansion and its folding hook, which are under test.
    pub implementation: fn() -> Box<dyn vm::Operation>,
}

impl Operation {
    pub(super) fn declare(&self, declarations: &mut Declarations) -> Helper {
        let signature = Signature::new(Convention::C, self.params, &[self.result]);
        let pure = signature.with_effects(Heap::IMMUTABLE, Heap::IMMUTABLE);
        declarations.declare_helper(self.name, pure).unwrap()
    }
}

/// `module` with a call for each `apply`, so that the interpreter asks its host.
pub(super) fn as_calls(module: &Module) -> Module {
    Module::parse(&module.to_string().replace(" apply @", " call @")).unwrap()
}
