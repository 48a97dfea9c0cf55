use std::ops::{Index, IndexMut, Range};

use super::{Column, Entity};

/// Where one list lies in the pool.
#[derive(Clone, Copy, Debug, Default)]
struct Span {
    start: u32,
    /// The length, with [`Span::ROOMY`] in the top bit.
    len: u32,
}

impl Span {
    /// The list owns the pool up to the next power of two of its length.
    const ROOMY: u32 = 1 << 31;

    #[inline]
    fn len(self) -> usize {
        (self.len & !Self::ROOMY) as usize
    }

    #[inline]
    fn range(self) -> Range<usize> {
        self.start as usize..self.start as usize + self.len()
    }
}

/// A list that belongs to no entity for the moment.
pub(crate) struct Taken(Span);

/// A list for every entity of kind `K`, all in one pool.
///
/// Space that a list leaves behind is reclaimed only when the whole table is cleared.
#[derive(Clone, Debug)]
pub struct Lists<K, T> {
    spans: Column<K, Span>,
    pool: Vec<T>,
}

impl<K, T> Default for Lists<K, T> {
    fn default() -> Self {
        Self { spans: Column::default(), pool: Vec::new() }
    }
}

impl<K: Entity, T: Copy> Lists<K, T> {
    /// The bytes that an entity costs before its list has any item.
    pub const OVERHEAD: usize = size_of::<Span>();

    /// The number of entities.
    pub fn len(&self) -> usize {
        self.spans.len()
    }

    /// Whether there are no entities.
    pub fn is_empty(&self) -> bool {
        self.spans.is_empty()
    }

    /// Every entity, in order. The iterator does not borrow the table.
    pub fn keys(&self) -> impl DoubleEndedIterator<Item = K> + ExactSizeIterator + use<K, T> {
        self.spans.keys()
    }

    /// Starts over with `len` empty lists.
    pub fn reset(&mut self, len: usize) {
        self.spans.reset(len, Span::default());
        self.pool.clear();
    }

    /// Adds the next entity's list.
    #[inline]
    pub fn add(&mut self, items: impl IntoIterator<Item = T>) -> K {
        let span = self.append(items);
        self.spans.push(span)
    }

    /// Replaces the list of `key`.
    #[inline]
    pub fn set(&mut self, key: K, items: impl IntoIterator<Item = T>) {
        self.spans[key] = self.append(items);
    }

    /// Appends to the list of `key`, in amortized constant time.
    #[inline]
    pub fn push(&mut self, key: K, item: T) {
        let span = &mut self.spans[key];
        if span.len == 0 {
            span.start = self.pool.len() as u32;
        }
        // The usual case: the list is being built at the end of the pool. A roomy one never
        // compares equal here.
        if span.start as u64 + span.len as u64 == self.pool.len() as u64 {
            span.len += 1;
            self.pool.push(item);
        } else {
            self.push_within(key, item);
        }
    }

    #[inline(never)]
    fn push_within(&mut self, key: K, item: T) {
        let span = &mut self.spans[key];
        let (range, roomy) = (span.range(), span.len & Span::ROOMY != 0);
        if roomy && !range.len().is_power_of_two() {
            self.pool[range.end] = item;
        } else {
            let start = self.pool.len();
            *span = Span { start: start as u32, len: span.len | Span::ROOMY };
            self.pool.extend_from_within(range.clone());
            self.pool.resize(start + (range.len() + 1).next_power_of_two(), item);
        }
        span.len += 1;
    }

    /// Shortens the list of `key` to at most `len` items.
    #[inline]
    pub fn truncate(&mut self, key: K, len: usize) {
        let span = &mut self.spans[key];
        span.len = if len == 0 { 0 } else { span.len - span.len().saturating_sub(len) as u32 };
    }

    /// Keeps the items of the list of `key` that `keep` accepts, in order.
    #[inline]
    pub fn retain(&mut self, key: K, mut keep: impl FnMut(T) -> bool) {
        let items = &mut self[key];
        let Some(mut kept) = items.iter().position(|&item| !keep(item)) else { return };
        for index in kept + 1..items.len() {
            items[kept] = items[index];
            kept += usize::from(keep(items[index]));
        }
        self.truncate(key, kept);
    }

    /// Exchanges two entities' lists.
    pub fn swap(&mut self, a: K, b: K) {
        self.spans.values_mut().swap(a.index(), b.index());
    }

    /// Empties the list of `key`, and keeps its items for [`restore`](Self::restore).
    #[inline]
    pub(crate) fn take(&mut self, key: K) -> Taken {
        Taken(std::mem::take(&mut self.spans[key]))
    }

    #[inline]
    pub(crate) fn restore(&mut self, key: K, Taken(span): Taken) {
        self.spans[key] = span;
    }

    #[inline]
    fn append(&mut self, items: impl IntoIterator<Item = T>) -> Span {
        let start = self.pool.len();
        self.pool.extend(items);
        Span { start: start as u32, len: (self.pool.len() - start) as u32 }
    }
}

impl<K: Entity, T> Index<K> for Lists<K, T> {
    type Output = [T];

    #[inline]
    fn index(&self, key: K) -> &[T] {
        &self.pool[self.spans[key].range()]
    }
}

impl<K: Entity, T> IndexMut<K> for Lists<K, T> {
    #[inline]
    fn index_mut(&mut self, key: K) -> &mut [T] {
        &mut self.pool[self.spans[key].range()]
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::SmallRng;
    use rand::{Rng, SeedableRng};

    use super::*;
    use crate::Block;

    #[test]
    fn lists_behave_like_separate_vectors() {
        let mut random = SmallRng::seed_from_u64(1);
        let mut lists = Lists::<Block, u32>::default();
        let mut model = vec![Vec::new(); 5];
        lists.reset(model.len());
        for item in 0..5000 {
            let index = random.random_range(0..model.len());
            let (key, list) = (Block::new(index), &mut model[index]);
            match random.random_range(0..40) {
                0 => {
                    *list = vec![item; random.random_range(0..4)];
                    lists.set(key, list.iter().copied());
                }
                1 => {
                    list.retain(|item| item % 3 != 0);
                    lists.retain(key, |item| item % 3 != 0);
                }
                _ => {
                    list.push(item);
                    lists.push(key, item);
                }
            }
            assert!(lists.keys().all(|key| lists[key] == model[key.index()]));
        }
    }

    #[test]
    fn interleaved_pushes_take_linear_space() {
        let mut lists = Lists::<Block, u32>::default();
        lists.reset(2);
        (0..10_000).for_each(|item| lists.push(Block::new(item as usize % 2), item));
        assert!(lists.pool.len() <= 4 * 10_000);
    }
}
