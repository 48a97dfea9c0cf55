//! Flags, enumerations and record layouts, as the specification numbers them.

use bitflags::bitflags;
use cap_std::fs::{Metadata, MetadataExt};
use rustix::fs::{FileType, OFlags};

bitflags! {
    /// What a descriptor may be used for.
    #[derive(Clone, Copy)]
    pub(crate) struct Rights: u64 {
        const FD_DATASYNC = 1 << 0;
        const FD_READ = 1 << 1;
        const FD_SEEK = 1 << 2;
        const FD_FDSTAT_SET_FLAGS = 1 << 3;
        const FD_SYNC = 1 << 4;
        const FD_TELL = 1 << 5;
        const FD_WRITE = 1 << 6;
        const FD_ADVISE = 1 << 7;
        const FD_ALLOCATE = 1 << 8;
        const PATH_CREATE_DIRECTORY = 1 << 9;
        const PATH_CREATE_FILE = 1 << 10;
        const PATH_LINK_SOURCE = 1 << 11;
        const PATH_LINK_TARGET = 1 << 12;
        const PATH_OPEN = 1 << 13;
        const FD_READDIR = 1 << 14;
        const PATH_READLINK = 1 << 15;
        const PATH_RENAME_SOURCE = 1 << 16;
        const PATH_RENAME_TARGET = 1 << 17;
        const PATH_FILESTAT_GET = 1 << 18;
        const PATH_FILESTAT_SET_SIZE = 1 << 19;
        const PATH_FILESTAT_SET_TIMES = 1 << 20;
        const FD_FILESTAT_GET = 1 << 21;
        const FD_FILESTAT_SET_SIZE = 1 << 22;
        const FD_FILESTAT_SET_TIMES = 1 << 23;
        const PATH_SYMLINK = 1 << 24;
        const PATH_REMOVE_DIRECTORY = 1 << 25;
        const PATH_UNLINK_FILE = 1 << 26;
        const POLL_FD_READWRITE = 1 << 27;
        const SOCK_SHUTDOWN = 1 << 28;
        const SOCK_ACCEPT = 1 << 29;
    }

    /// How a descriptor reads and writes.
    #[derive(Clone, Copy)]
    pub(crate) struct FdFlags: u16 {
        const APPEND = 1 << 0;
        const DSYNC = 1 << 1;
        const NONBLOCK = 1 << 2;
        const RSYNC = 1 << 3;
        const SYNC = 1 << 4;
    }

    /// How `path_open` treats the file.
    #[derive(Clone, Copy)]
    pub(crate) struct OpenFlags: u16 {
        const CREAT = 1 << 0;
        const DIRECTORY = 1 << 1;
        const EXCL = 1 << 2;
        const TRUNC = 1 << 3;
    }

    /// How the last component of a path is resolved.
    #[derive(Clone, Copy)]
    pub(crate) struct LookupFlags: u32 {
        const SYMLINK_FOLLOW = 1 << 0;
    }

    /// Which of a file's times to set, and to what.
    #[derive(Clone, Copy)]
    pub(crate) struct TimeFlags: u16 {
        const ATIM = 1 << 0;
        const ATIM_NOW = 1 << 1;
        const MTIM = 1 << 2;
        const MTIM_NOW = 1 << 3;
    }
}

impl Rights {
    /// The rights that only make sense on a file that is not a directory.
    pub(crate) const FILE_ONLY: Self = Self::FD_READ
        .union(Self::WRITING)
        .union(Self::SEEKING)
        .union(Self::FD_ADVISE)
        .union(Self::POLL_FD_READWRITE);
    /// The rights that make sense on a file that is not a directory.
    pub(crate) const FILE: Self = Self::FILE_ONLY
        .union(Self::FD_DATASYNC)
        .union(Self::FD_SYNC)
        .union(Self::FD_FDSTAT_SET_FLAGS)
        .union(Self::FD_FILESTAT_GET)
        .union(Self::FD_FILESTAT_SET_TIMES);
    /// The rights that make sense on a directory.
    pub(crate) const DIRECTORY: Self =
        Self::FILE_ONLY.union(Self::SOCK_SHUTDOWN).union(Self::SOCK_ACCEPT).complement();
    /// The rights that change a file's contents.
    pub(crate) const WRITING: Self =
        Self::FD_WRITE.union(Self::FD_ALLOCATE).union(Self::FD_FILESTAT_SET_SIZE);
    /// The rights that use a file's position.
    pub(crate) const SEEKING: Self = Self::FD_SEEK.union(Self::FD_TELL);
}

impl FdFlags {
    const HOST: [(Self, OFlags); 5] = [
        (Self::APPEND, OFlags::APPEND),
        (Self::DSYNC, OFlags::DSYNC),
        (Self::NONBLOCK, OFlags::NONBLOCK),
        (Self::RSYNC, OFlags::RSYNC),
        (Self::SYNC, OFlags::SYNC),
    ];

    pub(crate) fn from_host(flags: OFlags) -> Self {
        Self::HOST.iter().filter(|pair| flags.contains(pair.1)).map(|pair| pair.0).collect()
    }

    pub(crate) fn to_host(self) -> OFlags {
        Self::HOST.iter().filter(|pair| self.contains(pair.0)).map(|pair| pair.1).collect()
    }
}

/// Lays out a record from its size and its little-endian fields at their offsets. Padding is zero.
macro_rules! record {
    ($size:expr; $($offset:literal => $field:expr),* $(,)?) => {{
        let mut record = [0; $size];
        $(
            let field = $field.to_le_bytes();
            record[$offset..][..field.len()].copy_from_slice(&field);
        )*
        record
    }};
}
pub(crate) use record;

/// The `N` bytes at `offset` in a record that the guest wrote.
pub(crate) fn field<const N: usize>(record: &[u8], offset: usize) -> [u8; N] {
    std::array::from_fn(|index| record[offset + index])
}

pub(crate) fn filetype(host: FileType) -> u8 {
    match host {
        FileType::Fifo | FileType::Unknown => 0,
        FileType::BlockDevice => 1,
        FileType::CharacterDevice => 2,
        FileType::Directory => 3,
        FileType::RegularFile => 4,
        FileType::Socket => 6,
        FileType::Symlink => 7,
    }
}

/// Nanoseconds since a clock's origin, clamped to what a timestamp can hold.
pub(crate) fn timestamp(seconds: i64, nanoseconds: i64) -> u64 {
    let total = i128::from(seconds) * 1_000_000_000 + i128::from(nanoseconds);
    total.clamp(0, u64::MAX.into()) as u64
}

pub(crate) fn filestat(metadata: &Metadata) -> [u8; 64] {
    record! { 64;
        0 => metadata.dev(),
        8 => metadata.ino(),
        16 => filetype(FileType::from_raw_mode(metadata.mode())),
        24 => metadata.nlink(),
        32 => metadata.size(),
        40 => timestamp(metadata.atime(), metadata.atime_nsec()),
        48 => timestamp(metadata.mtime(), metadata.mtime_nsec()),
        56 => timestamp(metadata.ctime(), metadata.ctime_nsec()),
    }
}
