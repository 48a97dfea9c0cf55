//! The hash tables of `Map`, `Set` and their weak relatives, which keep the order of insertion.

use crate::bigint::BigIntCell;
use crate::cx::Cx;
use crate::error::Result;
use crate::handle::Value;
use crate::heap::{Gc, Kind, Store};
use crate::object::{Class, Object, ObjectCell};
use crate::raw::Raw;
use crate::string::StringCell;
use crate::vm::Vm;

const MIN_CAPACITY: u32 = 4;
const MAX_CAPACITY: u32 = 1 << 24;

// A table is one store: these counters, then one bucket for each entry, then the entries.
const LIVE: u32 = 0;
const USED: u32 = 1;
const NEXT_SERIAL: u32 = 2;
const BUCKETS: u32 = 3;

// The words of an entry. A deleted one has the hole as its key.
const KEY: u32 = 0;
const VALUE: u32 = 1;
/// The next entry of its bucket.
const CHAIN: u32 = 2;
/// Grows with each insertion, so that a cursor can find its place after the entries have moved.
const SERIAL: u32 = 3;
const ENTRY_WORDS: u32 = 4;

#[derive(Clone, Copy)]
pub struct Entries(pub Gc<Store>);

/// A key with one representation for each number, as SameValueZero needs.
#[inline]
fn normalize(key: Raw) -> Raw {
    key.as_number().map_or(key, |number| Raw::number(number + 0.0))
}

#[inline]
fn hash(vm: &Vm, key: Raw) -> u32 {
    let bits = match key.as_cell().map(|cell| cell.kind()) {
        Some(Kind::Object) => key.cast::<ObjectCell>().hash(vm).into(),
        Some(Kind::String) => key.cast::<StringCell>().hash(vm).into(),
        Some(Kind::BigInt) => key
            .cast::<BigIntCell>()
            .digits()
            .iter()
            .fold(0u64, |hash, &digit| hash.wrapping_mul(31) ^ u64::from(digit)),
        // Symbols never move.
        _ => key.bits(),
    };
    ((bits ^ bits >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as u32
}

impl Entries {
    fn new(vm: &Vm, capacity: u32, kind: Kind, next_serial: Raw) -> Entries {
        let store = Store::filled(&vm.heap, BUCKETS + capacity * (1 + ENTRY_WORDS), Raw::UNDEFINED);
        store.header.kind.set(kind);
        store
            .values()
            .iter()
            .zip([Raw::int(0), Raw::int(0), next_serial])
            .for_each(|(slot, value)| slot.set(value));
        Entries(store)
    }

    #[inline]
    fn capacity(self) -> u32 {
        (self.0.len() - BUCKETS) / (1 + ENTRY_WORDS)
    }

    #[inline]
    fn count(self, counter: u32) -> u32 {
        self.0.get(counter).low_bits()
    }

    fn set_plain(self, index: u32, value: Raw) {
        self.0.values()[index as usize].set(value);
    }

    /// The index of the first word of an entry.
    #[inline]
    fn entry(self, position: u32) -> u32 {
        BUCKETS + self.capacity() + position * ENTRY_WORDS
    }

    #[inline]
    fn bucket(self, hash: u32) -> u32 {
        BUCKETS + (hash & (self.capacity() - 1))
    }

    fn live_entries(self) -> impl Iterator<Item = u32> {
        (0..self.count(USED))
            .map(move |position| self.entry(position))
            .filter(move |&entry| self.0.get(entry + KEY) != Raw::HOLE)
    }

    pub fn pairs(self) -> impl Iterator<Item = (Raw, Raw)> {
        self.live_entries().map(move |entry| (self.0.get(entry + KEY), self.0.get(entry + VALUE)))
    }

    #[inline]
    fn find(self, vm: &Vm, key: Raw) -> Option<u32> {
        let has_twins =
            key.as_cell().is_some_and(|cell| matches!(cell.kind(), Kind::String | Kind::BigInt));
        let mut link = self.0.get(self.bucket(hash(vm, key)));
        while let Some(entry) = link.as_int().map(i32::cast_unsigned) {
            let other = self.0.get(entry + KEY);
            if other == key || has_twins && key.is_identical(vm, other) {
                return Some(entry);
            }
            link = self.0.get(entry + CHAIN);
        }
        None
    }

    fn append(self, vm: &Vm, key: Raw, value: Raw, serial: Raw) {
        let (entry, bucket) = (self.entry(self.count(USED)), self.bucket(hash(vm, key)));
        self.0.set(&vm.heap, entry + KEY, key);
        self.0.set(&vm.heap, entry + VALUE, value);
        self.set_plain(entry + CHAIN, self.0.get(bucket));
        self.set_plain(entry + SERIAL, serial);
        self.set_plain(bucket, Raw::unsigned(entry));
        [LIVE, USED]
            .into_iter()
            .for_each(|counter| self.set_plain(counter, Raw::unsigned(self.count(counter) + 1)));
    }

    fn remove(self, entry: u32) {
        self.set_plain(entry + KEY, Raw::HOLE);
        self.set_plain(entry + VALUE, Raw::UNDEFINED);
        self.set_plain(LIVE, Raw::unsigned(self.count(LIVE) - 1));
    }

    pub fn retain(self, is_live: impl Fn(Raw) -> bool) {
        self.live_entries()
            .filter(|&entry| !is_live(self.0.get(entry + KEY)))
            .for_each(|entry| self.remove(entry));
    }

    fn serial(self, position: u32) -> f64 {
        self.0.get(self.entry(position) + SERIAL).as_number().unwrap_or(0.0)
    }

    fn resized(self, vm: &Vm, capacity: u32) -> Entries {
        let new = Entries::new(vm, capacity, self.0.header.kind(), self.0.get(NEXT_SERIAL));
        for entry in self.live_entries() {
            new.append(
                vm,
                self.0.get(entry + KEY),
                self.0.get(entry + VALUE),
                self.0.get(entry + SERIAL),
            );
        }
        new
    }
}

/// A place in a [`Table`], which stays right while entries are added and removed.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cursor {
    /// Where the next entry was last known to be.
    pub position: u32,
    /// The serial number of the last entry visited, or zero.
    pub serial: f64,
}

/// The table of a map, a set, a weak one of those, a weak reference or a finalization registry.
#[derive(Clone, Copy, Debug)]
pub struct Table<'s>(Object<'s>);

impl<'s> Table<'s> {
    /// The table of an object of a class, or a `TypeError`. Panics for a class that has none.
    #[inline]
    pub fn of(cx: &Cx<'_>, value: Value<'s>, class: Class) -> Result<Table<'s>> {
        assert!((Class::Map as u8..=Class::FinalizationRegistry as u8).contains(&(class as u8)));
        value.require_instance(cx, class).map(Table)
    }

    #[inline]
    fn entries(self) -> Option<Entries> {
        let store = self.0.gc().inline(0).get();
        store.is_cell().then(|| Entries(Gc::from_raw(store)))
    }

    fn replace(self, cx: &Cx<'_>, entries: Entries) -> Entries {
        self.0.gc().set_inline(cx.vm, 0, entries.0.raw());
        entries
    }

    /// The number of entries.
    pub fn size(self) -> u32 {
        self.entries().map_or(0, |entries| entries.count(LIVE))
    }

    /// The value of a key.
    #[inline]
    pub fn get<'t>(self, cx: &Cx<'t>, key: Value<'_>) -> Option<Value<'t>> {
        let entries = self.entries()?;
        entries.find(cx.vm, normalize(key.raw())).map(|entry| cx.root(entries.0.get(entry + VALUE)))
    }

    /// Adds or replaces an entry.
    pub fn insert(self, cx: &Cx<'_>, key: Value<'_>, value: Value<'_>) -> Result<()> {
        let (vm, key) = (cx.vm, normalize(key.raw()));
        let kind = if matches!(self.0.class(), Class::Map | Class::Set) {
            Kind::Store
        } else {
            Kind::WeakStore
        };
        let mut entries = self
            .entries()
            .unwrap_or_else(|| self.replace(cx, Entries::new(vm, MIN_CAPACITY, kind, Raw::int(1))));
        if let Some(entry) = entries.find(vm, key) {
            entries.0.set(&vm.heap, entry + VALUE, value.raw());
            return Ok(());
        }
        if entries.count(USED) == entries.capacity() {
            let capacity = (entries.count(LIVE) * 3 / 2 + 1)
                .next_power_of_two()
                .clamp(MIN_CAPACITY, MAX_CAPACITY);
            if entries.count(LIVE) == capacity {
                return Err(cx.range_error(format_args!(
                    "The collection is full: the limit is {MAX_CAPACITY} entries"
                )));
            }
            entries = self.replace(cx, entries.resized(vm, capacity));
        }
        let serial = entries.0.get(NEXT_SERIAL);
        entries.set_plain(NEXT_SERIAL, Raw::number(serial.as_number().unwrap_or(0.0) + 1.0));
        entries.append(vm, key, value.raw(), serial);
        Ok(())
    }

    /// Removes an entry, and says whether there was one.
    pub fn remove(self, cx: &Cx<'_>, key: Value<'_>) -> bool {
        let Some(entries) = self.entries() else { return false };
        let found =
            entries.find(cx.vm, normalize(key.raw())).inspect(|&entry| entries.remove(entry));
        if entries.capacity() > MIN_CAPACITY && entries.count(LIVE) < entries.count(USED) / 4 {
            self.replace(
                cx,
                entries.resized(
                    cx.vm,
                    (entries.count(LIVE) * 2).next_power_of_two().max(MIN_CAPACITY),
                ),
            );
        }
        found.is_some()
    }

    /// Removes all entries.
    pub fn clear(self, cx: &Cx<'_>) {
        if let Some(Entries(old)) = self.entries() {
            self.replace(
                cx,
                Entries::new(cx.vm, MIN_CAPACITY, old.header.kind(), old.get(NEXT_SERIAL)),
            );
        }
    }

    /// The key and value after a cursor, which then moves past them.
    pub fn next<'t>(self, cx: &Cx<'t>, cursor: &mut Cursor) -> Option<(Value<'t>, Value<'t>)> {
        let entries = self.entries()?;
        let used = entries.count(USED);
        let is_in_place = cursor
            .position
            .checked_sub(1)
            .is_none_or(|last| last < used && entries.serial(last) == cursor.serial);
        if !is_in_place {
            let (mut low, mut high) = (0, used);
            while low < high {
                let middle = low.midpoint(high);
                (low, high) = if entries.serial(middle) <= cursor.serial {
                    (middle + 1, high)
                } else {
                    (low, middle)
                };
            }
            cursor.position = low;
        }
        let position = (cursor.position..used)
            .find(|&position| entries.0.get(entries.entry(position) + KEY) != Raw::HOLE)?;
        *cursor = Cursor { position: position + 1, serial: entries.serial(position) };
        let word = |offset| cx.root(entries.0.get(entries.entry(position) + offset));
        Some((word(KEY), word(VALUE)))
    }
}
