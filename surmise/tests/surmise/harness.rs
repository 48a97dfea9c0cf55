//! Compiles text and runs it.

use std::collections::HashMap;

use memmap2::MmapMut;
use surmise::code::CompiledFunction;
use surmise::ir::{Module, Outcome, SignatureId};
use surmise::jit::{Abort, Entry, Image};
use surmise::{Compiler, Options, Target};

pub fn parse(text: &str) -> Module {
    Module::parse_verified(text).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

pub fn compiler(target: Target) -> Compiler {
    Compiler::new(Options { target, verify: true, ..Options::default() })
}

pub fn runnable_targets() -> impl Iterator<Item = Target> {
    Target::ALL.iter().copied().filter(|target| target.runs_here())
}

/// Compiles each function as it stands.
pub fn compile(target: Target, module: &Module) -> Vec<CompiledFunction> {
    let compiler = compiler(target);
    let mut session = compiler.session();
    let compile = |function| session.load(&module.declarations, function)?.compile();
    let code: Result<_, _> = module.functions.iter().map(compile).collect();
    code.unwrap_or_else(|error| panic!("{target}: {error}"))
}

/// A module that is ready to run.
pub struct Program {
    pub module: Module,
    pub image: Image,
    entries: HashMap<SignatureId, Entry>,
}

impl Program {
    /// Compiles `text` for this machine. `host` names the addresses of its other symbols.
    pub fn new(text: &str, host: &[(&str, *const ())]) -> Self {
        Self::for_target(Target::host(), parse(text), host)
    }

    pub fn for_target(target: Target, module: Module, host: &[(&str, *const ())]) -> Self {
        let declarations = &module.declarations;
        let resolve = |symbol| {
            let found = host.iter().find(|(name, _)| *name == declarations.symbol_name(symbol));
            found.map(|&(_, address)| address as usize)
        };
        let image = compiler(target).link(declarations, compile(target, &module), resolve).unwrap();
        Self::linked(module, image)
    }

    pub fn linked(module: Module, image: Image) -> Self {
        let (declarations, compiler) = (&module.declarations, compiler(Target::host()));
        let entry = |id| compiler.entry(declarations.signature(id), declarations.pinned()).unwrap();
        let entries = declarations.signatures().map(|id| (id, entry(id))).collect();
        Self { module, image, entries }
    }

    pub fn address(&self, name: &str) -> usize {
        self.image.address(self.module.declarations.find_symbol(name).unwrap()).unwrap()
    }

    pub fn call(&self, name: &str, args: &[u64]) -> Result<Vec<u64>, Abort> {
        let entry = &self.entries[&self.module.function(name).unwrap().signature];
        // SAFETY: the entry has the function's signature, and tests pass only addresses that are
        // valid or in a guard page.
        unsafe { entry.call(self.address(name), args) }
    }

    pub fn run(&self, name: &str, args: &[u64]) -> Outcome {
        self.call(name, args).map_or_else(|abort| abort.into_outcome().unwrap(), Outcome::Returned)
    }
}

/// [`Self::SIZE`] bytes that end where a guard page starts.
pub struct Guarded(MmapMut);

impl Guarded {
    pub const SIZE: usize = 64;
    /// A multiple of every page size.
    const PAGE: usize = 64 << 10;

    pub fn new() -> Self {
        let mut pages = MmapMut::map_anon(2 * Self::PAGE).unwrap();
        let guard = pages[Self::PAGE..].as_mut_ptr().cast();
        // SAFETY: the page is ours, and Rust never reads it.
        assert_eq!(unsafe { libc::mprotect(guard, Self::PAGE, libc::PROT_NONE) }, 0);
        Self(pages)
    }

    pub fn bytes(&mut self) -> &mut [u8] {
        &mut self.0[Self::PAGE - Self::SIZE..Self::PAGE]
    }

    pub fn address(&mut self) -> u64 {
        self.bytes().as_mut_ptr() as u64
    }
}
