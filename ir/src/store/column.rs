use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

use super::Entity;

/// One component of every entity of kind `K`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Column<K, V> {
    values: Vec<V>,
    key: PhantomData<K>,
}

impl<K, V> Default for Column<K, V> {
    fn default() -> Self {
        Self { values: Vec::new(), key: PhantomData }
    }
}

impl<K: Entity, V> Column<K, V> {
    /// The number of entities.
    #[inline]
    pub fn len(&self) -> usize {
        self.values.len()
    }

    /// Whether there are no entities.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    /// Adds the next entity's component.
    #[inline]
    pub fn push(&mut self, value: V) -> K {
        self.values.push(value);
        K::new(self.values.len() - 1)
    }

    /// The component of `key`, if there is such an entity.
    #[inline]
    pub fn get(&self, key: K) -> Option<&V> {
        self.values.get(key.index())
    }

    /// Every entity, in order. The iterator does not borrow the column.
    pub fn keys(&self) -> impl DoubleEndedIterator<Item = K> + ExactSizeIterator + use<K, V> {
        (0..self.values.len()).map(K::new)
    }

    /// Every entity with its component.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (K, &V)> {
        self.keys().zip(&self.values)
    }

    /// Every component, in order.
    pub fn values(&self) -> &[V] {
        &self.values
    }

    /// Every component, in order.
    pub fn values_mut(&mut self) -> &mut [V] {
        &mut self.values
    }

    /// Forgets every entity and keeps the memory.
    pub fn clear(&mut self) {
        self.values.clear();
    }
}

impl<K: Entity, V: Clone> Column<K, V> {
    /// Starts over with `len` copies of `value`.
    pub fn reset(&mut self, len: usize, value: V) {
        self.values.clear();
        self.values.resize(len, value);
    }

    /// Gives `value` to the entities below `len` that have no component yet.
    #[inline]
    pub fn grow(&mut self, len: usize, value: V) {
        if len > self.values.len() {
            self.values.resize(len, value);
        }
    }
}

impl<K: Entity, V> Index<K> for Column<K, V> {
    type Output = V;

    #[inline]
    fn index(&self, key: K) -> &V {
        &self.values[key.index()]
    }
}

impl<K: Entity, V> IndexMut<K> for Column<K, V> {
    #[inline]
    fn index_mut(&mut self, key: K) -> &mut V {
        &mut self.values[key.index()]
    }
}
