//! Keeps speculative IR and code between runs. An entry's notes name the symbols that it has added.

use std::sync::Arc;

use rkyv::rancor::Failure;
use rkyv::util::AlignedVec;
use surmise_ir::Declarations;
use surmise_passes::vm::Description;

use super::{Compiled, Linker, Stats, Tiers};
use crate::cache::{Cached, Key, Layer, ProgramCache};

pub(super) struct Kept<U> {
    pub(super) cache: ProgramCache,
    pub(super) layer: Layer,
    pub(super) key: fn(U) -> Key,
}

impl<U: Copy> Kept<U> {
    pub(super) fn put(&self, unit: U, base: &Declarations, compiled: &Compiled) {
        let (key, declarations) = ((self.key)(unit), &compiled.declarations);
        let added = declarations.symbols().skip(base.symbols().len());
        let names: Vec<_> = added.map(|it| declarations.symbol_name(it).to_owned()).collect();
        // What an earlier version has left in the other layer is out of date.
        self.remove(unit);
        match (self.layer, rkyv::to_bytes::<Failure>(&names), &compiled.ir, &compiled.code) {
            (Layer::Ir, Ok(notes), Some(ir), _) => self.cache.put_ir(key, declarations, ir, &notes),
            (Layer::Code, Ok(notes), _, Ok(code)) => self.cache.put_code(key, code, &notes),
            _ => {}
        }
    }

    pub(super) fn remove(&self, unit: U) {
        self.cache.remove(Layer::Ir, (self.key)(unit));
        self.cache.remove(Layer::Code, (self.key)(unit));
    }
}

impl<U: Copy + Ord + Send + 'static> Tiers<U> {
    /// Installs what an earlier run has kept for `unit`, or lets it wait, and tells whether there
    /// was anything. `description` lowers IR.
    pub fn restore(&self, unit: U, description: &Description, linker: &dyn Linker<U>) -> bool {
        let found = || {
            let Kept { cache, layer, key } = self.cache.as_ref()?;
            match layer {
                Layer::Code => {
                    let Cached { function, notes } = cache.code(key(unit))?;
                    Some((self.declarations_with(&notes)?, function))
                }
                Layer::Ir => {
                    let Cached { function, notes } = cache.ir(key(unit))?;
                    let (declarations, mut session) =
                        (self.declarations_with(&notes)?, self.compiler.session());
                    let loaded = session.load(&declarations, &function).ok()?;
                    let code = loaded.with_vm(description).compile().ok()?;
                    Some((declarations, code))
                }
                _ => None,
            }
        };
        let Some((declarations, code)) = found() else { return false };
        self.stats.update(|stats| Stats { cache_hits: stats.cache_hits + 1, ..stats });
        self.install(unit, declarations, code, linker);
        true
    }

    fn declarations_with(&self, notes: &[u8]) -> Option<Arc<Declarations>> {
        let mut aligned = AlignedVec::<16>::new();
        aligned.extend_from_slice(notes);
        let mut declarations = Arc::clone(&self.declarations);
        for name in rkyv::from_bytes::<Vec<String>, Failure>(&aligned).ok()? {
            Arc::make_mut(&mut declarations).declare_symbol(name);
        }
        Some(declarations)
    }
}
