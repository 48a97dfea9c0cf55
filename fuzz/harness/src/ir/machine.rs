//! Runs a module, in the interpreter or as machine code, on memory at one and the same address.

#![allow(unsafe_code, reason = "this is where generated code is run")]

use memmap2::MmapMut;
use surmise::Compiler;
use surmise::code::CompiledFunction;
use surmise::ir::{HostCall, Interpreter, Module, Outcome, RunError, Type};
use surmise::jit::Entry;

use super::accesses::MEMORY_SIZE;
use super::{Case, host, operations};
use crate::choices::Choices;

/// A multiple of every page size.
const PAGE: usize = 64 << 10;
/// Where memory lies if addresses have another width than the host's. As an `i32` it is negative.
const FOREIGN_BASE: u64 = 0x9000_0000;

/// What a run starts with.
pub(super) struct Input {
    args: Vec<u64>,
    memory: Vec<u8>,
}

/// What a run ends with.
pub(super) struct Output {
    pub(super) outcome: Outcome,
    pub(super) memory: Vec<u8>,
}

pub(super) struct Machine<'a> {
    case: &'a Case<'a>,
    /// A page that ends in the program's memory, and a guard page.
    pages: MmapMut,
}

impl<'a> Machine<'a> {
    pub(super) fn new(case: &'a Case<'a>) -> Self {
        let mut pages = MmapMut::map_anon(2 * PAGE).unwrap();
        let guard = pages[PAGE..].as_mut_ptr().cast();
        // SAFETY: the page is ours, and Rust never reads it.
        assert_eq!(unsafe { libc::mprotect(guard, PAGE, libc::PROT_NONE) }, 0);
        Self { case, pages }
    }

    fn memory(&mut self) -> &mut [u8] {
        &mut self.pages[PAGE - MEMORY_SIZE..PAGE]
    }

    fn base(&self) -> u64 {
        (self.pages.as_ptr() as usize + PAGE - MEMORY_SIZE) as u64
    }

    fn pinned(&self, base: u64) -> Vec<u64> {
        (0..self.case.module.declarations.pinned()).map(|n| base + 8 * u64::from(n)).collect()
    }

    pub(super) fn input(&self, choices: &mut Choices<'_>) -> Input {
        let params = &self.case.signature().params;
        let args = params.iter().map(|&ty| choices.bits(ty)).collect();
        let types = [Type::I64, Type::F64, Type::I32, Type::F32].into_iter().cycle();
        let words: Vec<_> = types.take(23).map(|ty| choices.bits(ty)).collect();
        let bytes = [0].into_iter().chain(words.into_iter().cycle()).flat_map(u64::to_le_bytes);
        Input { args, memory: bytes.take(MEMORY_SIZE).collect() }
    }

    /// Interprets `module` on each of `inputs`.
    pub(super) fn interpret(
        &self,
        module: &Module,
        inputs: &[&Input],
        pointer_bits: u32,
        fuel: u64,
    ) -> Vec<Result<Output, RunError>> {
        let mut memories: Vec<_> = inputs.iter().map(|input| input.memory.clone()).collect();
        let (own, mut outcomes) = (self.case.operations, Vec::new());
        let called = (!own.is_empty()).then(|| operations::as_calls(module));
        let mut host = |call: HostCall<'_, '_>| match own.iter().find(|it| it.name == call.name) {
            Some(operation) => Some(Outcome::Returned(vec![(operation.meaning)(call.args)])),
            None => host::interpret(call),
        };
        let base = if pointer_bits == usize::BITS { self.base() } else { FOREIGN_BASE };
        let mut interpreter = Interpreter::new(called.as_ref().unwrap_or(module))
            .unwrap()
            .pointer_bits(pointer_bits)
            .bind("memory", base)
            .host(&mut host)
            .pinned(&self.pinned(base))
            .fuel(fuel);
        for (input, memory) in inputs.iter().zip(&mut memories) {
            interpreter = interpreter.memory(base, memory);
            outcomes.push(interpreter.run(Case::MAIN, &input.args));
        }
        let ends = outcomes.into_iter().zip(memories);
        ends.map(|(outcome, memory)| Ok(Output { outcome: outcome?, memory })).collect()
    }

    /// Runs `code` on inputs for which the interpreter has found the program to be well defined.
    pub(super) fn execute(
        &mut self,
        compiler: &Compiler,
        code: Vec<CompiledFunction>,
        entry: &Entry,
        inputs: &[&Input],
    ) -> Vec<Output> {
        let (declarations, main) = (&self.case.module.declarations, self.case.main());
        let base = self.base() as usize;
        let resolve = |symbol| host::address(declarations.symbol_name(symbol)).or(Some(base));
        let image = compiler.link(declarations, code, resolve).unwrap();
        let run = |input: &&Input| {
            self.memory().copy_from_slice(&input.memory);
            let values = [&self.pinned(self.base())[..], &input.args].concat();
            // SAFETY: the entry has the function's signature, and the program touches only its
            // memory and the guard page.
            let result = unsafe { entry.call(image.address(main.symbol).unwrap(), &values) };
            let outcome =
                result.map_or_else(|abort| abort.into_outcome().unwrap(), Outcome::Returned);
            Output { outcome, memory: self.memory().to_vec() }
        };
        inputs.iter().map(run).collect()
    }
}
