use std::marker::PhantomData;

use fixedbitset::FixedBitSet;

use super::Entity;

/// A set of entities, one bit each.
#[derive(Clone, Debug)]
pub struct Set<K> {
    bits: FixedBitSet,
    key: PhantomData<K>,
}

impl<K> Default for Set<K> {
    fn default() -> Self {
        Self { bits: FixedBitSet::new(), key: PhantomData }
    }
}

impl<K: Entity> Set<K> {
    /// Starts over, empty, with room for the entities below `len`.
    pub fn reset(&mut self, len: usize) {
        // Clearing costs the whole capacity, which small functions must not pay for a large one.
        if self.bits.len() > 16 * len.max(512) {
            self.bits = FixedBitSet::new();
        }
        self.bits.clear();
        self.bits.grow(len);
    }

    /// Adds `key`, and tells whether it is new.
    #[inline]
    pub fn insert(&mut self, key: K) -> bool {
        !self.bits.put(key.index())
    }

    /// Takes `key` out.
    #[inline]
    pub fn remove(&mut self, key: K) {
        self.bits.remove(key.index());
    }

    /// Whether `key` is in the set.
    #[inline]
    pub fn contains(&self, key: K) -> bool {
        self.bits.contains(key.index())
    }
}
