//! Numbers a function's locals for the builder, and gives them their first values.
//!
//! A few bytes can declare thousands of locals. If there are more than the body has bytes, only
//! those that it mentions get a number, so that the work follows its size.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use wasmparser::BinaryReader;

use super::Translator;
use crate::{Error, ValType};

#[derive(Default)]
pub(super) struct Locals {
    /// The locals in the order of their numbers, unless each keeps its index.
    mentioned: Option<IndexSet<u32, FxBuildHasher>>,
    declared: u32,
}

impl Locals {
    pub(super) fn new(declared: u32, body_bytes: usize) -> Self {
        Self { mentioned: (declared as usize > body_bytes).then(IndexSet::default), declared }
    }

    #[inline]
    pub(super) fn number(&mut self, local: u32) -> u32 {
        #[cold]
        fn look_up(mentioned: &mut IndexSet<u32, FxBuildHasher>, local: u32) -> u32 {
            mentioned.insert_full(local).0 as u32
        }
        self.mentioned.as_mut().map_or(local, |mentioned| look_up(mentioned, local))
    }

    /// How many numbers there are, once the whole body has been seen.
    pub(super) fn len(&self) -> u32 {
        self.mentioned.as_ref().map_or(self.declared, |mentioned| mentioned.len() as u32)
    }

    /// Each local that has a number, with that number, by rising index.
    fn numbered(&self) -> impl Iterator<Item = (u32, u32)> + use<> {
        let mut sparse: Vec<_> = self.mentioned.iter().flatten().copied().zip(0..).collect();
        sparse.sort_unstable();
        let dense = if self.mentioned.is_none() { self.declared } else { 0 };
        (0..dense).map(|local| (local, local)).chain(sparse)
    }
}

impl Translator<'_, '_> {
    pub(super) fn initialize_locals(&mut self, reader: &mut BinaryReader<'_>) -> Result<(), Error> {
        let mut locals = self.scratch.locals.numbered().peekable();
        let mut end = self.ty.params.len() as u32;
        while let Some((local, number)) = locals.next_if(|&(local, _)| local < end) {
            let param = self.builder.param(local);
            self.builder.set_local(number, param);
        }
        for _ in 0..reader.read_var_u32()? {
            end += reader.read_var_u32()?;
            let zero = self.builder.constant(ValType::of(reader.read()?).ir(), 0);
            while let Some((_, number)) = locals.next_if(|&(local, _)| local < end) {
                self.builder.set_local(number, zero);
            }
        }
        Ok(())
    }
}
