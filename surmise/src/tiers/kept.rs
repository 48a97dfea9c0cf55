//! Keeps speculative IR and code between runs. An entry's notes name the symbols that its snapshot
//! has added, before that one's own notes.

use std::sync::Arc;

use rkyv::rancor::Failure;
use rkyv::util::AlignedVec;
use surmise_ir::Declarations;
use surmise_passes::vm::Description;

use super::{Compiled, Linker, Stats, Tiers, Unlinked};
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
        match (
            self.layer,
            rkyv::to_bytes::<Failure>(&(names, compiled.notes.clone())),
            &compiled.ir,
            &compiled.code,
        ) {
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
                    let (declarations, notes) = self.unpack(&notes)?;
                    Some(Unlinked { declarations, code: function, notes })
                }
                Layer::Ir => {
                    let Cached { function, notes } = cache.ir(key(unit))?;
                    let ((declarations, notes), mut session) =
                        (self.unpack(&notes)?, self.compiler.session());
                    let loaded = session.load(&declarations, &function).ok()?;
                    let code = loaded.with_vm(description).compile().ok()?;
                    Some(Unlinked { declarations, code, notes })
                }
                _ => None,
            }
        };
        let Some(unlinked) = found() else { return false };
        self.stats.update(|stats| Stats { cache_hits: stats.cache_hits + 1, ..stats });
        self.install(unit, unlinked, linker);
        true
    }

    fn unpack(&self, notes: &[u8]) -> Option<(Arc<Declarations>, Vec<u8>)> {
        let mut aligned = AlignedVec::<16>::new();
        aligned.extend_from_slice(notes);
        let mut declarations = Arc::clone(&self.declarations);
        let (names, notes) = rkyv::from_bytes::<(Vec<String>, Vec<u8>), Failure>(&aligned).ok()?;
        for name in names {
            Arc::make_mut(&mut declarations).declare_symbol(name);
        }
        Some((declarations, notes))
    }
}
