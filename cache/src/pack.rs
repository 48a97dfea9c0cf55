//! An open pack: its file, and the changes that are yet to be saved.

use std::io;
use std::sync::{PoisonError, RwLock, RwLockWriteGuard};

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::file::{Reader, Record, Writer};
use crate::{Bytes, Error, Key, Store};

/// The bytes of entries that a save keeps although this run did not ask for them. If it asked for
/// more than this, as many are kept again.
const SPARE_BYTES: u64 = 16 << 20;

/// The entries of one program. Threads share it, and dropping it saves it.
#[derive(Debug)]
pub struct Pack {
    store: Store,
    key: Key,
    state: RwLock<State>,
}

#[derive(Debug)]
struct State {
    file: Option<Reader>,
    /// What was put, or `None` for what was removed.
    changes: IndexMap<Key, Option<Box<[u8]>>, FxBuildHasher>,
}

impl Pack {
    pub(crate) fn new(store: Store, key: Key) -> Self {
        let state = State { file: store.read(key), changes: IndexMap::default() };
        Self { store, key, state: state.into() }
    }

    /// Reads one entry, unless it is missing or damaged.
    pub fn get(&self, key: Key) -> Option<Bytes> {
        let state = self.state.read().unwrap_or_else(PoisonError::into_inner);
        let Some(change) = state.changes.get(&key) else { return state.file.as_ref()?.get(key) };
        let mut bytes = Bytes::new();
        bytes.extend_from_slice(change.as_ref()?);
        Some(bytes)
    }

    /// Reads one entry straight into `buffer`. Tells whether it was there, sound, and of that length.
    pub fn get_into(&self, key: Key, buffer: &mut [u8]) -> bool {
        let state = self.state.read().unwrap_or_else(PoisonError::into_inner);
        match (state.changes.get(&key), &state.file) {
            (Some(Some(bytes)), _) if bytes.len() == buffer.len() => {
                buffer.copy_from_slice(bytes);
                true
            }
            (None, Some(file)) => file.want(key).is_some_and(|it| file.read_into(it, buffer)),
            _ => false,
        }
    }

    /// Adds an entry, or replaces it.
    pub fn put(&self, key: Key, bytes: &[u8]) {
        let change = Some(bytes.into());
        self.lock().changes.insert(key, change);
    }

    /// Removes an entry, if there is one.
    pub fn remove(&self, key: Key) {
        self.lock().changes.insert(key, None);
    }

    /// Applies the changes, if any, to the pack as it is on disk now, in one step.
    ///
    /// When two processes do so at the same moment, the changes of one may be lost. Entries that
    /// do not fit within the store's limit are left out.
    ///
    /// # Errors
    /// If the folder cannot be written. The changes then stay for the next save.
    pub fn save(&self) -> Result<(), Error> {
        let mut state = self.lock();
        if state.changes.is_empty() {
            return Ok(());
        }
        let latest = self.store.read(self.key);
        let base = latest.as_ref().or(state.file.as_ref());
        let held = |key| base.and_then(|base| base.get(key));
        if state.changes.iter().all(|(&key, bytes)| held(key).as_deref() == bytes.as_deref()) {
            return Ok(());
        }
        self.store.write(self.key, |writer| state.write(base, self.store.file_limit(), writer))?;
        let saved = self.store.read(self.key);
        if let Some(saved) = &saved {
            state.used().for_each(|key| _ = saved.want(key));
        }
        *state = State { file: saved, changes: IndexMap::default() };
        Ok(())
    }

    fn lock(&self) -> RwLockWriteGuard<'_, State> {
        self.state.write().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Pack {
    fn drop(&mut self) {
        // A run is complete without its cache.
        let _ = self.save();
    }
}

impl State {
    /// The entries that this run has asked for or changed.
    fn used(&self) -> impl Iterator<Item = Key> {
        self.file.iter().flat_map(Reader::wanted).chain(self.changes.keys().copied())
    }

    /// Writes the changes, the entries of `base` that this run asked for, and some of the rest.
    /// A file is thus in the order of last use, and what falls off its end is the oldest.
    fn write(&self, base: Option<&Reader>, limit: u64, writer: &mut Writer<'_>) -> io::Result<()> {
        for (&key, bytes) in &self.changes {
            if let Some(bytes) = bytes {
                writer.add_within(limit, key, bytes)?;
            }
        }
        let Some(base) = base else { return Ok(()) };
        let used: FxHashSet<_> = self.used().collect();
        let unchanged = base.records().filter(|(key, _)| !self.changes.contains_key(key));
        let (wanted, spare) = unchanged.partition(|(key, _)| used.contains(key));

        let copy = |writer: &mut Writer<'_>, records: Vec<(Key, &Record)>, limit| {
            let mut sound = records.into_iter().filter_map(|(key, it)| Some((key, base.read(it)?)));
            sound.try_for_each(|(key, bytes)| writer.add_within(limit, key, &bytes))
        };
        copy(writer, wanted, limit)?;
        copy(writer, spare, limit.min(writer.size() + writer.size().max(SPARE_BYTES)))
    }
}
