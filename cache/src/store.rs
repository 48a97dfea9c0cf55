//! A folder of packs, and its upkeep.

use std::cmp::Reverse;
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use etcetera::BaseStrategy;
use rustix::process::{Resource, getrlimit};

use crate::file::{Reader, Writer};
use crate::folder::{self, Folder};
use crate::{Error, Key, Pack};

/// A folder of packs, which any number of one user's processes may share.
#[derive(Clone, Debug)]
pub struct Store {
    folder: Folder,
    limit: u64,
}

/// What a store holds.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    /// The number of packs.
    pub packs: usize,
    /// The number of entries that their indexes list.
    pub entries: usize,
    /// The size of the packs, and of unfinished ones.
    pub bytes: u64,
    /// The packs that were found to be damaged.
    pub damaged: Vec<PathBuf>,
}

impl Store {
    /// The most bytes that a store keeps, unless it is given [another limit](Self::with_limit).
    pub const DEFAULT_LIMIT: u64 = 1 << 30;

    /// The most packs that a store keeps. Each save lists them all.
    pub const PACK_LIMIT: usize = 1024;

    /// Opens the store in `folder`, which is created for this user alone if it is missing.
    ///
    /// # Errors
    /// If the folder cannot be created, is another user's, or others can write to it.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self, Error> {
        Ok(Self { folder: Folder::open(folder.as_ref())?, limit: Self::DEFAULT_LIMIT })
    }

    /// Opens `surmise` in the user's cache folder: `$XDG_CACHE_HOME`, or else `~/.cache`.
    ///
    /// # Errors
    /// As [`open`](Self::open), or if the user has no home.
    pub fn open_default() -> Result<Self, Error> {
        let folders = etcetera::choose_base_strategy().map_err(|_| Error::NoHome)?;
        Self::open(folders.cache_dir().join("surmise"))
    }

    /// The same store, which each save trims to `bytes`.
    #[must_use]
    pub fn with_limit(self, bytes: u64) -> Self {
        Self { limit: bytes, ..self }
    }

    /// Where it is.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// The most bytes that it keeps.
    pub fn limit(&self) -> u64 {
        self.limit
    }

    /// Opens the pack called `key`, which is empty if it is missing or its index is damaged.
    pub fn pack(&self, key: Key) -> Pack {
        Pack::new(self.clone(), key)
    }

    /// Counts what it holds. Only damage to an index is noticed.
    ///
    /// # Errors
    /// If the folder cannot be listed.
    pub fn summarize(&self) -> Result<Summary, Error> {
        self.inspect(|_| true)
    }

    /// Counts what it holds, and checks every entry.
    ///
    /// # Errors
    /// If the folder cannot be listed.
    pub fn verify(&self) -> Result<Summary, Error> {
        self.inspect(|reader| reader.records().all(|(_, record)| reader.read(record).is_some()))
    }

    /// Removes every file that a store has written here, and no other. Gives what they held.
    ///
    /// # Errors
    /// If the folder cannot be listed, or a file cannot be removed.
    pub fn clear(&self) -> Result<Summary, Error> {
        let summary = self.summarize()?;
        for file in self.folder.list()? {
            folder::remove(&file.path).map_err(Error::at(&file.path))?;
        }
        Ok(summary)
    }

    fn inspect(&self, is_sound: impl Fn(&Reader) -> bool) -> Result<Summary, Error> {
        let mut summary = Summary::default();
        for file in self.folder.list()? {
            summary.bytes += file.metadata.len();
            if file.is_draft {
                continue;
            }
            let reader = folder::open_private(&file.path).and_then(|it| Reader::new(it, file.pack));
            summary.packs += 1;
            summary.entries += reader.as_ref().map_or(0, |reader| reader.records().len());
            // A pack that another process has just evicted is not damaged.
            if !reader.as_ref().is_some_and(&is_sound) && file.path.exists() {
                summary.damaged.push(file.path);
            }
        }
        summary.damaged.sort();
        Ok(summary)
    }

    /// Opens a pack's file as it is now, and marks it as recently used.
    pub(crate) fn read(&self, pack: Key) -> Option<Reader> {
        let file = folder::open_private(&self.folder.pack_path(pack))?;
        // In a read-only store this fails, and nothing is evicted either.
        let _ = file.set_modified(SystemTime::now());
        Reader::new(file, pack)
    }

    /// The most bytes of one pack. Passing the process's limit on files would raise a signal.
    pub(crate) fn file_limit(&self) -> u64 {
        getrlimit(Resource::Fsize).current.unwrap_or(u64::MAX).min(self.limit)
    }

    /// Replaces a pack's file, in one step, with what `fill` writes.
    ///
    /// It does not wait for the disk: what a power cut leaves half written fails its checksum.
    pub(crate) fn write(
        &self,
        pack: Key,
        fill: impl FnOnce(&mut Writer<'_>) -> io::Result<()>,
    ) -> Result<(), Error> {
        let path = self.folder.pack_path(pack);
        let replace = || {
            let draft = self.folder.draft(pack)?;
            let mut writer = Writer::new(draft.as_file());
            fill(&mut writer)?;
            if writer.is_empty() {
                return folder::remove(&path);
            }
            writer.finish(pack)?;
            draft.as_file().set_modified(SystemTime::now())?;
            draft.persist(&path)?;
            Ok(())
        };
        let replaced = replace().map_err(Error::at(&path));
        // Also after a failure, since abandoned drafts may be what fills the disk.
        replaced.and(self.trim())
    }

    /// Removes abandoned drafts, and the least recently used packs that are over the limits.
    fn trim(&self) -> Result<(), Error> {
        let (drafts, mut packs): (Vec<_>, Vec<_>) =
            self.folder.list()?.into_iter().partition(|file| file.is_draft);
        packs.sort_by_key(|file| Reverse(file.metadata.modified().ok()));
        let mut total = 0;
        let fitting = packs.iter().take(Self::PACK_LIMIT).take_while(|file| {
            total += file.metadata.len();
            total <= self.limit
        });
        let evicted = &packs[fitting.count()..];
        (drafts.iter().filter(|draft| draft.is_abandoned()).chain(evicted))
            .try_for_each(|file| folder::remove(&file.path).map_err(Error::at(&file.path)))
    }
}
