//! What functions share: heaps, signatures, symbols and pinned registers.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use crate::{Entity, Error, Function, Heap, Heaps, Type};

crate::entity! {
    /// A name for an address, which the linker binds.
    #[derive(rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
    pub struct Symbol = "symbol";
}

crate::entity! {
    /// A declared [`Signature`].
    pub struct SignatureId = "sig";
}

/// How arguments and results travel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Convention {
    /// Surmise's own: any number of results, and tail calls.
    #[default]
    Fast,
    /// The platform's C convention, with at most one result. The callee leaves compiled frames alone.
    /// It is not variadic: on x86-64 and ARMv7, such a function expects its floats otherwise.
    C,
    /// The C convention, for a callee that may walk the stack: to collect, to invalidate code, or
    /// to run more code that does. Such a call costs about twenty instructions more.
    Helper,
}

impl Convention {
    /// Whether values travel as the platform's C convention says.
    #[inline]
    pub fn is_native(self) -> bool {
        self != Self::Fast
    }
}

/// What a function takes, gives and does.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Signature {
    /// The types of the parameters.
    pub params: Vec<Type>,
    /// The types of the results.
    pub results: Vec<Type>,
    /// How they travel.
    pub convention: Convention,
    /// What a call may read; [`Heap::IMMUTABLE`] for nothing.
    pub reads: Heap,
    /// What a call may write; [`Heap::IMMUTABLE`] for nothing.
    pub writes: Heap,
    /// Whether a call may trap, throw, deoptimize its caller or never return.
    pub exits: bool,
}

impl Signature {
    /// The most parameters, and the most results, of one signature.
    pub const LIMIT: usize = 4096;

    /// A signature whose calls may do anything.
    pub fn new(convention: Convention, params: &[Type], results: &[Type]) -> Self {
        let (params, results) = (params.to_vec(), results.to_vec());
        Self { params, results, convention, reads: Heap::WORLD, writes: Heap::WORLD, exits: true }
    }

    /// The same signature for a helper that always returns and touches only these heaps.
    pub fn with_effects(self, reads: Heap, writes: Heap) -> Self {
        Self { reads, writes, exits: false, ..self }
    }
}

/// Everything that nodes refer to by number, in the order of declaration.
#[derive(Clone, Debug, Default)]
pub struct Declarations {
    /// The abstract heaps.
    pub heaps: Heaps,
    signatures: IndexSet<Signature, FxBuildHasher>,
    symbols: IndexSet<Box<str>, FxBuildHasher>,
    pinned: u32,
}

impl Declarations {
    /// The most registers that a VM can pin.
    pub const PINNED_LIMIT: u32 = 2;

    /// Reserves `count` registers, whose values every call passes on unless it repins them.
    ///
    /// # Errors
    /// If `count` is over [`Self::PINNED_LIMIT`].
    pub fn pin_registers(&mut self, count: u32) -> Result<(), Error> {
        if count > Self::PINNED_LIMIT {
            let limit = Self::PINNED_LIMIT as usize;
            return Err(Error::Limit { what: "pinned registers", limit });
        }
        self.pinned = count;
        Ok(())
    }

    /// The number of pinned registers.
    #[inline]
    pub fn pinned(&self) -> u32 {
        self.pinned
    }

    /// The id of `signature`, added if it is new.
    ///
    /// # Errors
    /// If it is too long, has a type that is no value, names a foreign heap, or gives a C
    /// function several results.
    pub fn declare_signature(&mut self, signature: Signature) -> Result<SignatureId, Error> {
        let Signature { params, results, .. } = &signature;
        if params.len().max(results.len()) > Signature::LIMIT {
            return Err(Error::Limit { what: "parameters or results", limit: Signature::LIMIT });
        }
        if !params.iter().chain(results).all(|ty| Type::VALUES.contains(ty)) {
            return Err(Error::Signature("parameters and results must be values"));
        }
        if signature.convention.is_native() && results.len() > 1 {
            return Err(Error::Signature("a C function has at most one result"));
        }
        if !self.heaps.contains(signature.reads) || !self.heaps.contains(signature.writes) {
            return Err(Error::Undeclared("heap in a signature".into()));
        }
        Ok(SignatureId::new(self.signatures.insert_full(signature).0))
    }

    /// The signature that `id` stands for.
    #[inline]
    pub fn signature(&self, id: SignatureId) -> &Signature {
        &self.signatures[id.index()]
    }

    /// The signature that `id` stands for, if it is one of these declarations'.
    #[inline]
    pub fn find_signature(&self, id: SignatureId) -> Option<&Signature> {
        self.signatures.get_index(id.index())
    }

    /// Every signature.
    #[inline]
    pub fn signatures(&self) -> impl ExactSizeIterator<Item = SignatureId> + use<> {
        (0..self.signatures.len()).map(SignatureId::new)
    }

    /// The symbol called `name`, added if it is new.
    pub fn declare_symbol(&mut self, name: impl Into<Box<str>>) -> Symbol {
        Symbol::new(self.symbols.insert_full(name.into()).0)
    }

    /// The symbol called `name`, if it is declared.
    pub fn find_symbol(&self, name: &str) -> Option<Symbol> {
        self.symbols.get_index_of(name).map(Symbol::new)
    }

    /// The name of `symbol`.
    pub fn symbol_name(&self, symbol: Symbol) -> &str {
        &self.symbols[symbol.index()]
    }

    /// Every symbol.
    #[inline]
    pub fn symbols(&self) -> impl ExactSizeIterator<Item = Symbol> + use<> {
        (0..self.symbols.len()).map(Symbol::new)
    }
}

/// Functions with their declarations: what a text file or an archive holds.
#[derive(Clone, Debug, Default)]
pub struct Module {
    /// What the functions refer to.
    pub declarations: Declarations,
    /// The functions, each with a symbol of its own.
    pub functions: Vec<Function>,
}

impl Module {
    /// The function called `name`.
    pub fn function(&self, name: &str) -> Option<&Function> {
        let symbol = self.declarations.find_symbol(name)?;
        self.functions.iter().find(|function| function.symbol == symbol)
    }
}
