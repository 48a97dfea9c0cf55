//! The files of a store: their names, and who may have written them.

use std::fs::{self, DirBuilder, File, Metadata};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{self, Path, PathBuf};

use rustix::fs::{Mode, OFlags};
use tempfile::NamedTempFile;

use crate::{Error, Key};

const PACK: &str = "surmise-pack";
const DRAFT: &str = "surmise-draft";

/// A folder that only this user can write to. It may hold the user's own files too.
#[derive(Clone, Debug)]
pub(crate) struct Folder(PathBuf);

/// A file that a store has written.
pub(crate) struct Listed {
    pub(crate) path: PathBuf,
    pub(crate) metadata: Metadata,
    pub(crate) pack: Key,
    /// Whether it is still being written, or its writer was killed.
    pub(crate) is_draft: bool,
}

impl Folder {
    pub(crate) fn open(path: &Path) -> Result<Self, Error> {
        let create = || {
            DirBuilder::new().recursive(true).mode(0o700).create(path)?;
            Ok((path::absolute(path)?, fs::metadata(path)?))
        };
        let (path, metadata) = create().map_err(Error::at(path))?;
        if is_private(&metadata) { Ok(Self(path)) } else { Err(Error::NotPrivate(path)) }
    }

    pub(crate) fn path(&self) -> &Path {
        &self.0
    }

    pub(crate) fn pack_path(&self, pack: Key) -> PathBuf {
        self.0.join(format!("{pack}.{PACK}"))
    }

    /// A new file that only this user can read. It is locked for as long as its writer lives.
    pub(crate) fn draft(&self, pack: Key) -> io::Result<NamedTempFile> {
        let (prefix, suffix) = (format!("{pack}."), format!(".{DRAFT}"));
        let draft =
            tempfile::Builder::new().prefix(&prefix).suffix(&suffix).tempfile_in(&self.0)?;
        draft.as_file().lock()?;
        Ok(draft)
    }

    pub(crate) fn list(&self) -> Result<Vec<Listed>, Error> {
        let entries = fs::read_dir(&self.0).map_err(Error::at(&self.0))?;
        Ok(entries.filter_map(|entry| Listed::recognize(&entry.ok()?)).collect())
    }
}

impl Listed {
    fn recognize(entry: &fs::DirEntry) -> Option<Self> {
        let name = entry.file_name();
        let (pack, is_draft) = match name.to_str()?.split('.').collect::<Vec<_>>()[..] {
            [pack, PACK] => (Key::parse(pack)?, false),
            [pack, _, DRAFT] => (Key::parse(pack)?, true),
            _ => return None,
        };
        let metadata = entry.metadata().ok().filter(Metadata::is_file)?;
        Some(Self { path: entry.path(), metadata, pack, is_draft })
    }

    /// Whether it is a draft whose writer is gone.
    pub(crate) fn is_abandoned(&self) -> bool {
        self.is_draft && open_private(&self.path).is_some_and(|file| file.try_lock().is_ok())
    }
}

/// Opens a plain file that nobody else can have written.
///
/// Asking the open file covers a folder that was swapped for another after it was checked.
pub(crate) fn open_private(path: &Path) -> Option<File> {
    // Without `NONBLOCK`, opening a named pipe would wait for its writer.
    let flags = OFlags::RDONLY | OFlags::CLOEXEC | OFlags::NOFOLLOW | OFlags::NONBLOCK;
    let file = File::from(rustix::fs::open(path, flags, Mode::empty()).ok()?);
    file.metadata().is_ok_and(|it| it.is_file() && is_private(&it)).then_some(file)
}

/// Removes a file, unless another process just has.
pub(crate) fn remove(path: &Path) -> io::Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        result => result,
    }
}

fn is_private(metadata: &Metadata) -> bool {
    let others_write = Mode::from_raw_mode(metadata.mode()).intersects(Mode::WGRP | Mode::WOTH);
    metadata.uid() == rustix::process::geteuid().as_raw() && !others_write
}
