//! A decoded module, with all that its functions share once they are in the IR.

use std::ops::Range;
use std::sync::OnceLock;

use surmise::code::CompiledFunction;
use surmise::ir::{Declarations, Entity, Heap, SignatureId, Symbol};
use surmise::{Compiler, Session, Target, Unit};

use crate::abi::{self, DeclaredHelper, Heaps, Helper, Layout};
use crate::cache::FunctionCache;
use crate::names::function_symbols;
use crate::room::Room;
use crate::runtime::helper_address;
use crate::sections::Sections;
use crate::translate::{Scratch, translate};
use crate::{Error, Import};

/// A module that is decoded and valid, but for its function bodies.
pub struct Program {
    bytes: Box<dyn AsRef<[u8]> + Send + Sync>,
    /// All but the functions' symbols, which come last.
    unnamed: Declarations,
    /// Made when first needed: a start from a cached image needs no name.
    declarations: OnceLock<Declarations>,
    pub(crate) sections: Sections,
    pub(crate) layout: Layout,
    pub(crate) heaps: Heaps,
    /// The heap of each global.
    pub(crate) global_heaps: Vec<Heap>,
    /// The signature of each canonical type.
    pub(crate) signatures: Vec<SignatureId>,
    /// The symbol of each body.
    pub(crate) symbols: Vec<Symbol>,
    /// In the order of [`Helper::ALL`].
    pub(crate) helpers: Vec<DeclaredHelper>,
}

impl Program {
    /// The most bytes that a module can have.
    pub const SIZE_LIMIT: usize = 1 << 30;

    /// Decodes a binary module, to be compiled for `target`. It keeps `bytes` and copies no part
    /// of their code or data.
    ///
    /// # Errors
    /// If the module is invalid outside its function bodies, or needs an unsupported feature.
    pub fn parse(
        bytes: impl AsRef<[u8]> + Send + Sync + 'static,
        target: Target,
    ) -> Result<Self, Error> {
        let module = bytes.as_ref();
        if module.len() > Self::SIZE_LIMIT {
            return Err(Error::Limit { what: "bytes in a module", limit: Self::SIZE_LIMIT });
        }
        let sections = Sections::decode(module)?;
        let mut declarations = abi::declarations()?;
        let heaps = Heaps::declare(&mut declarations)?;
        let global_heaps =
            sections.globals.iter().enumerate().map(|(index, global)| match global {
                _ if !global.ty.mutable => Ok(Heap::IMMUTABLE),
                _ if global.initial.is_none() => Ok(heaps.imported_globals),
                _ => declarations.heaps.child(Heap::WORLD, &format!("global{index}")),
            });
        Ok(Self {
            global_heaps: global_heaps.collect::<Result<_, _>>()?,
            signatures: (sections.types.iter())
                .map(|ty| declarations.declare_signature(ty.signature()))
                .collect::<Result<_, _>>()?,
            helpers: (Helper::ALL.iter())
                .map(|helper| helper.declare(&mut declarations, &heaps))
                .collect::<Result<_, _>>()?,
            symbols: (declarations.symbols().len()..)
                .take(sections.bodies.len())
                .map(Symbol::new)
                .collect(),
            layout: Layout::new(&sections, target.pointer_bits()),
            bytes: Box::new(bytes),
            unnamed: declarations,
            declarations: OnceLock::new(),
            sections,
            heaps,
        })
    }

    /// What its functions refer to. A function's symbol is its name, a dot and its index.
    pub fn declarations(&self) -> &Declarations {
        self.declarations.get_or_init(|| {
            let mut declarations = self.unnamed.clone();
            function_symbols(self).for_each(|name| _ = declarations.declare_symbol(name));
            declarations
        })
    }

    /// What it needs from outside, in order.
    pub fn imports(&self) -> &[Import] {
        &self.sections.imports
    }

    /// Validates, optimizes and compiles every function that the compiler's cache does not hold.
    ///
    /// # Errors
    /// With the first function that is invalid, too large, or needs an unsupported feature.
    pub fn compile(&self, compiler: &Compiler) -> Result<Vec<CompiledFunction>, Error> {
        self.compile_for(self.expected_room(), compiler)
    }

    /// Validates and translates every function, and gives what `finish` makes of each.
    ///
    /// # Errors
    /// As [`compile`](Self::compile).
    pub fn map_ir<T: Send>(
        &self,
        compiler: &Compiler,
        finish: impl Fn(Unit<'_, '_>) -> Result<T, surmise::Error> + Sync,
    ) -> Result<Vec<T>, Error> {
        self.check_target(compiler)?;
        compiler.for_each(self.symbols.len(), |session, scratch, index| {
            Ok(finish(translate(self, index, self.expected_room(), session, scratch)?)?)
        })
    }

    /// The room that its memory wants, if the target needs bounds checks.
    pub(crate) fn expected_room(&self) -> Option<Room> {
        self.sections.memory.filter(|_| self.layout.pointer_bits == 32).map(Room::wanted)
    }

    pub(crate) fn compile_for(
        &self,
        room: Option<Room>,
        compiler: &Compiler,
    ) -> Result<Vec<CompiledFunction>, Error> {
        self.check_target(compiler)?;
        let cache = FunctionCache::open(self, room, compiler);
        compiler.for_each(self.symbols.len(), |session, scratch, index| {
            let mut compile = || self.compile_body(index, room, session, scratch);
            match &cache {
                Some(cache) => cache.get_or_compile(self, index, compile),
                None => compile(),
            }
        })
    }

    pub(crate) fn compile_body(
        &self,
        index: usize,
        room: Option<Room>,
        session: &mut Session<'_>,
        scratch: &mut Scratch,
    ) -> Result<CompiledFunction, Error> {
        Ok(translate(self, index, room, session, scratch)?.optimize()?.compile()?)
    }

    /// The index of the body that `symbol` stands for.
    pub(crate) fn body_of(&self, symbol: Symbol) -> usize {
        symbol.index() - self.unnamed.symbols().len()
    }

    /// The address of the helper that `symbol` stands for.
    pub(crate) fn resolve(&self, symbol: Symbol) -> Option<usize> {
        let index = self.helpers.iter().position(|helper| helper.symbol == symbol)?;
        Some(helper_address(Helper::ALL[index]))
    }

    pub(crate) fn check_target(&self, compiler: &Compiler) -> Result<(), Error> {
        let fits = compiler.options().target.pointer_bits() == self.layout.pointer_bits;
        fits.then_some(()).ok_or(Error::Misuse("the program was parsed for another target"))
    }

    pub(crate) fn bytes(&self, range: Range<usize>) -> &[u8] {
        &(*self.bytes).as_ref()[range]
    }
}
