//! A pack as a file: its entries end to end, an index of them, and a trailer.
//!
//! The trailer has the index's checksum, and the index has each entry's. An entry is copied out of
//! the file before it is checked. Through a mapping it could change after the check, or raise a
//! signal once the file is truncated.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicBool, Ordering};

use indexmap::IndexMap;
use rkyv::{Archive, Archived, Deserialize, Serialize, rancor};
use rustc_hash::FxBuildHasher;
use twox_hash::XxHash3_64;

use crate::{Bytes, Key};

/// Ends with the version of the format.
const MAGIC: [u8; 8] = *b"surmise1";

const WRITE_BUFFER: usize = 256 << 10;

/// Where an entry lies. The index pairs these with keys, in the order of the file.
#[derive(Debug, Archive, Serialize, Deserialize)]
pub(crate) struct Record {
    offset: u64,
    len: u64,
    checksum: u64,
}

type Index = Vec<(Key, Record)>;

#[derive(Archive, Serialize, Deserialize)]
struct Trailer {
    /// The pack's own key, so that a file under another's name is not believed.
    pack: Key,
    index_offset: u64,
    index_checksum: u64,
    magic: [u8; 8],
}

const RECORD_SIZE: u64 = size_of::<Archived<(Key, Record)>>() as u64;
const TRAILER_SIZE: u64 = size_of::<ArchivedTrailer>() as u64;

/// A pack that is open for reading, and whose index is sound.
#[derive(Debug)]
pub(crate) struct Reader {
    file: File,
    records: IndexMap<Key, Record, FxBuildHasher>,
    /// Whether each record's entry has been asked for.
    wanted: Box<[AtomicBool]>,
}

impl Reader {
    pub(crate) fn new(file: File, pack: Key) -> Option<Self> {
        let trailer_offset = file.metadata().ok()?.len().checked_sub(TRAILER_SIZE)?;
        let trailer = read_at(&file, trailer_offset, TRAILER_SIZE)?;
        let trailer = rkyv::from_bytes::<Trailer, rancor::Failure>(&trailer).ok()?;
        let index_len = trailer_offset.checked_sub(trailer.index_offset)?;
        if (trailer.magic, trailer.pack) != (MAGIC, pack) {
            return None;
        }
        let index = read_at(&file, trailer.index_offset, index_len)
            .filter(|index| checksum(index) == trailer.index_checksum)?;
        let index = rkyv::access::<Archived<Index>, rancor::Failure>(&index).ok()?;
        let mut records = IndexMap::with_capacity_and_hasher(index.len(), FxBuildHasher);
        for pair in index.iter() {
            let (key, record) = rkyv::deserialize::<(Key, Record), rancor::Failure>(pair).ok()?;
            record.offset.checked_add(record.len).filter(|&end| end <= trailer.index_offset)?;
            records.insert(key, record);
        }
        let wanted = records.iter().map(|_| AtomicBool::new(false)).collect();
        Some(Self { file, records, wanted })
    }

    /// The entries, in the order of the file.
    pub(crate) fn records(&self) -> impl ExactSizeIterator<Item = (Key, &Record)> {
        self.records.iter().map(|(&key, record)| (key, record))
    }

    pub(crate) fn get(&self, key: Key) -> Option<Bytes> {
        self.read(self.want(key)?)
    }

    /// Finds an entry, and notes that it was asked for.
    pub(crate) fn want(&self, key: Key) -> Option<&Record> {
        let (at, _, record) = self.records.get_full(&key)?;
        self.wanted[at].store(true, Ordering::Relaxed);
        Some(record)
    }

    /// The entries that have been asked for.
    pub(crate) fn wanted(&self) -> impl Iterator<Item = Key> {
        let marked = self.records.keys().zip(&self.wanted);
        marked.filter(|(_, wanted)| wanted.load(Ordering::Relaxed)).map(|(&key, _)| key)
    }

    /// The entry's bytes, unless they are damaged.
    pub(crate) fn read(&self, record: &Record) -> Option<Bytes> {
        let mut bytes = zeros(record.len)?;
        self.read_into(record, &mut bytes).then_some(bytes)
    }

    /// Tells whether the entry was as long as `buffer`, and sound.
    pub(crate) fn read_into(&self, record: &Record, buffer: &mut [u8]) -> bool {
        buffer.len() as u64 == record.len
            && self.file.read_exact_at(buffer, record.offset).is_ok()
            && checksum(buffer) == record.checksum
    }
}

fn read_at(file: &File, offset: u64, len: u64) -> Option<Bytes> {
    let mut bytes = zeros(len)?;
    file.read_exact_at(&mut bytes, offset).ok().map(|()| bytes)
}

fn zeros(len: u64) -> Option<Bytes> {
    let len = usize::try_from(len).ok().filter(|&len| len <= Bytes::MAX_CAPACITY)?;
    let mut bytes = Bytes::with_capacity(len);
    bytes.resize(len, 0);
    Some(bytes)
}

fn checksum(bytes: &[u8]) -> u64 {
    XxHash3_64::oneshot(bytes)
}

/// Writes a pack, entry by entry.
pub(crate) struct Writer<'f> {
    output: BufWriter<&'f File>,
    records: Index,
    offset: u64,
}

impl<'f> Writer<'f> {
    pub(crate) fn new(file: &'f File) -> Self {
        Self { output: BufWriter::with_capacity(WRITE_BUFFER, file), records: vec![], offset: 0 }
    }

    /// The size of the file, if it were finished now.
    pub(crate) fn size(&self) -> u64 {
        let index = self.records.len() as u64 * RECORD_SIZE + size_of::<Archived<Index>>() as u64;
        self.offset + index + TRAILER_SIZE
    }

    /// Adds an entry, unless that would make the file larger than `limit`.
    pub(crate) fn add_within(&mut self, limit: u64, key: Key, bytes: &[u8]) -> io::Result<()> {
        let (offset, len) = (self.offset, bytes.len() as u64);
        if self.size() + RECORD_SIZE + len > limit {
            return Ok(());
        }
        self.records.push((key, Record { offset, len, checksum: checksum(bytes) }));
        self.offset += len;
        self.output.write_all(bytes)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.records.is_empty()
    }

    pub(crate) fn finish(mut self, pack: Key) -> io::Result<()> {
        let index = rkyv::to_bytes::<rancor::Error>(&self.records).map_err(io::Error::other)?;
        let (index_offset, index_checksum) = (self.offset, checksum(&index));
        let trailer = Trailer { pack, index_offset, index_checksum, magic: MAGIC };
        let trailer = rkyv::to_bytes::<rancor::Error>(&trailer).map_err(io::Error::other)?;
        self.output.write_all(&index)?;
        self.output.write_all(&trailer)?;
        self.output.flush()
    }
}
