//! Names for the objects in a store, which only that store accepts.

use std::sync::atomic::{AtomicU64, Ordering};

use crate::{Error, GlobalType};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct StoreId(u64);

impl StoreId {
    pub(super) fn fresh() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

/// An index or an address that has a meaning in one store.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Handle {
    store: StoreId,
    place: usize,
}

impl Handle {
    pub(super) fn new(store: StoreId, place: usize) -> Self {
        Self { store, place }
    }

    pub(super) fn place_in(self, store: StoreId) -> Result<usize, Error> {
        if self.store != store {
            return Err(Error::Misuse("an object from another store is used"));
        }
        Ok(self.place)
    }
}

/// An instance of a module.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instance(pub(super) Handle);

/// A function of an instance or of the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Func(pub(super) Handle);

/// A table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Table(pub(super) Handle);

/// A linear memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Memory(pub(super) Handle);

/// A global.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Global(pub(super) Handle, pub(super) GlobalType);

/// A tag, which tells exceptions apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tag(pub(super) Handle);

/// Something that can be imported and exported.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extern {
    /// A function.
    Func(Func),
    /// A table.
    Table(Table),
    /// A memory.
    Memory(Memory),
    /// A global.
    Global(Global),
    /// A tag.
    Tag(Tag),
}
