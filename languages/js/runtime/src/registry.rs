//! Gives shapes and scripts keys by which a later run of the same program can find them.

use std::hash::{BuildHasher, Hash};

use rustc_hash::{FxBuildHasher, FxHashMap};

/// A number that depends only on a value. It is never zero, and its top bit is clear.
pub fn digest(value: impl Hash) -> u64 {
    (FxBuildHasher.hash_one(value) >> 1).max(1)
}

/// Things by their keys. Those that were made alike are told apart by the order of their making.
pub struct Registry<T> {
    pub by_key: FxHashMap<u64, T>,
    repeats: FxHashMap<u64, u64>,
}

impl<T> Default for Registry<T> {
    fn default() -> Self {
        Registry { by_key: FxHashMap::default(), repeats: FxHashMap::default() }
    }
}

impl<T> Registry<T> {
    /// Adds what `make` gives for a free key, which is `seed` unless that is taken.
    pub fn add(&mut self, seed: u64, make: impl FnOnce(u64) -> T) -> &T {
        let mut key = seed;
        while self.by_key.contains_key(&key) {
            let repeats = self.repeats.entry(seed).or_default();
            *repeats += 1;
            key = digest((seed, *repeats));
        }
        self.by_key.entry(key).insert_entry(make(key)).into_mut()
    }

    pub fn retain(&mut self, is_live: impl Fn(&T) -> bool) {
        self.by_key.retain(|_, it| is_live(it));
        self.repeats.retain(|seed, _| self.by_key.contains_key(seed));
    }
}
