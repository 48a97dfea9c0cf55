//! A decoded module, with all that its functions share once they are in the IR.

use std::ops::Range;

use surmise::code::CompiledFunction;
use surmise::ir::{Declarations, Function, Heap, SignatureId, Symbol};
use surmise::{Compiler, Target};
use wasmparser::ExternalKind;

use crate::abi::{self, DeclaredHelper, Heaps, Helper, Layout};
use crate::cache::CodeCache;
use crate::room::Room;
use crate::sections::{Names, Sections};
use crate::translate::{Scratch, translate};
use crate::{Error, Import};

/// The most bytes of a name that go into a symbol.
const NAME_LIMIT: usize = 200;

/// A module that is decoded and valid, but for its function bodies.
pub struct Program {
    bytes: Box<dyn AsRef<[u8]> + Send + Sync>,
    declarations: Declarations,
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
        let (sections, names) = Sections::decode(module)?;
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
            symbols: declare_functions(&mut declarations, &sections, names),
            layout: Layout::new(&sections, target.pointer_bits()),
            bytes: Box::new(bytes),
            declarations,
            sections,
            heaps,
        })
    }

    /// What its functions refer to. A function's symbol is its name, a dot and its index.
    pub fn declarations(&self) -> &Declarations {
        &self.declarations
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

    /// Validates and optimizes every function.
    ///
    /// # Errors
    /// As [`compile`](Self::compile).
    pub fn optimized_ir(&self, compiler: &Compiler) -> Result<Vec<Function>, Error> {
        self.check_target(compiler)?;
        compiler.for_each(self.symbols.len(), |session, scratch: &mut Scratch, index| {
            let unit =
                translate(self, index, self.expected_room(), session, scratch)?.optimize()?;
            let mut function = unit.function().clone();
            function.compact();
            Ok(function)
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
        let cache = CodeCache::open(self, room, compiler);
        compiler.for_each(self.symbols.len(), |session, scratch: &mut Scratch, index| {
            let mut compile =
                || Ok(translate(self, index, room, session, scratch)?.optimize()?.compile()?);
            match &cache {
                Some(cache) => cache.get_or_compile(index, compile),
                None => compile(),
            }
        })
    }

    fn check_target(&self, compiler: &Compiler) -> Result<(), Error> {
        let fits = compiler.options().target.pointer_bits() == self.layout.pointer_bits;
        fits.then_some(()).ok_or(Error::Misuse("the program was parsed for another target"))
    }

    pub(crate) fn bytes(&self, range: Range<usize>) -> &[u8] {
        &(*self.bytes).as_ref()[range]
    }
}

/// Gives each body a symbol, after its entry in the name section or else its first export.
fn declare_functions(
    declarations: &mut Declarations,
    sections: &Sections,
    names: Names<'_>,
) -> Vec<Symbol> {
    let exports = sections.exports.iter().filter(|(_, (kind, _))| *kind == ExternalKind::Func);
    let mut chosen = vec!["func"; sections.functions.len()];
    for (index, name) in exports.rev().map(|(name, &(_, index))| (index, &**name)).chain(names) {
        if let Some(place) = chosen.get_mut(index as usize) {
            *place = name;
        }
    }
    let declare = |(index, name): (usize, &str)| {
        let name = &name[..name.floor_char_boundary(NAME_LIMIT)];
        let mut symbol = format!("{name}.{index}");
        if symbol.contains(char::is_control) {
            symbol = symbol.replace(char::is_control, "?");
        }
        declarations.declare_symbol(symbol)
    };
    chosen.into_iter().enumerate().skip(sections.imported_functions as usize).map(declare).collect()
}
