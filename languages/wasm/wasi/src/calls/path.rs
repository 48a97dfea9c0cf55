//! Calls that take a path. Each resolves it through cap-std, which never leaves the directory.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use cap_fs_ext::{
    DirExt, FollowSymlinks, OpenOptionsFollowExt, OpenOptionsMaybeDirExt, SystemTimeSpec,
};
use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use rustix::fs::OFlags;

use super::Call;
use super::clock::file_times;
use crate::abi::{FdFlags, LookupFlags, OpenFlags, Rights, TimeFlags, filestat};
use crate::descriptor::{Descriptor, Fd};
use crate::errno::{Errno, Result};
use crate::memory::{Bytes, Out};

impl Call<'_> {
    /// Programs disagree on which rights to ask for, so the request only decides whether the file
    /// is read or written. It gets every other right that its directory passes on.
    #[expect(clippy::too_many_arguments, reason = "the specification fixes them")]
    pub(crate) fn path_open(
        &mut self,
        fd: Fd,
        lookup: LookupFlags,
        path: Bytes,
        open: OpenFlags,
        requested: Rights,
        _inheritable: Rights,
        flags: FdFlags,
        out: Out<4>,
    ) -> Result {
        let mut needed = Rights::PATH_OPEN;
        needed.set(Rights::PATH_CREATE_FILE, open.contains(OpenFlags::CREAT));
        needed.set(Rights::PATH_FILESTAT_SET_SIZE, open.contains(OpenFlags::TRUNC));
        let (dir, path) = self.locate(fd, needed, path)?;
        let mut rights = self.wasi.descriptors.any(fd)?.inheritable;
        let access = requested & (Rights::FD_READ | Rights::FD_WRITE);
        if !rights.contains(access) {
            return Err(Errno::NOTCAPABLE);
        }

        let file = dir.open_with(path, &open_options(lookup, open, access, flags)?)?.into_std();
        let descriptor = if file.metadata()?.is_dir() {
            Descriptor::directory(file, rights)
        } else if open.contains(OpenFlags::DIRECTORY) {
            return Err(Errno::NOTDIR);
        } else {
            rights.set(Rights::FD_READ, access.contains(Rights::FD_READ));
            if !access.contains(Rights::FD_WRITE) {
                rights -= Rights::WRITING;
            }
            Descriptor::file(file, rights)
        };
        self.memory.put(out, self.wasi.descriptors.insert(descriptor).to_le_bytes())
    }

    pub(crate) fn path_create_directory(&mut self, fd: Fd, path: Bytes) -> Result {
        let (dir, path) = self.locate(fd, Rights::PATH_CREATE_DIRECTORY, path)?;
        Ok(dir.create_dir(path)?)
    }

    pub(crate) fn path_remove_directory(&mut self, fd: Fd, path: Bytes) -> Result {
        let (dir, path) = self.locate(fd, Rights::PATH_REMOVE_DIRECTORY, path)?;
        // cap-std reads `name/` as `name/.`, which cannot be removed.
        let mut name = path.as_os_str().as_bytes();
        while let [rest @ .., b'/'] = name
            && !rest.is_empty()
        {
            name = rest;
        }
        Ok(dir.remove_dir(OsStr::from_bytes(name))?)
    }

    pub(crate) fn path_unlink_file(&mut self, fd: Fd, path: Bytes) -> Result {
        let (dir, path) = self.locate(fd, Rights::PATH_UNLINK_FILE, path)?;
        Ok(dir.remove_file(path)?)
    }

    pub(crate) fn path_filestat_get(
        &mut self,
        fd: Fd,
        lookup: LookupFlags,
        path: Bytes,
        out: Out<64>,
    ) -> Result {
        let (dir, path) = self.locate(fd, Rights::PATH_FILESTAT_GET, path)?;
        let metadata =
            if follows(lookup, path) { dir.metadata(path) } else { dir.symlink_metadata(path) };
        self.memory.put(out, filestat(&metadata?))
    }

    pub(crate) fn path_filestat_set_times(
        &mut self,
        fd: Fd,
        lookup: LookupFlags,
        path: Bytes,
        accessed: u64,
        modified: u64,
        flags: TimeFlags,
    ) -> Result {
        let (dir, path) = self.locate(fd, Rights::PATH_FILESTAT_SET_TIMES, path)?;
        let [accessed, modified] =
            file_times(accessed, modified, flags)?.map(|time| time.map(SystemTimeSpec::from_std));
        Ok(dir.set_symlink_times(resolve(dir, lookup, path)?, accessed, modified)?)
    }

    pub(crate) fn path_link(
        &mut self,
        from_fd: Fd,
        lookup: LookupFlags,
        from: Bytes,
        to_fd: Fd,
        to: Bytes,
    ) -> Result {
        let (from_dir, from) = self.locate(from_fd, Rights::PATH_LINK_SOURCE, from)?;
        let (to_dir, to) = self.locate(to_fd, Rights::PATH_LINK_TARGET, to)?;
        Ok(from_dir.hard_link(resolve(from_dir, lookup, from)?, to_dir, to)?)
    }

    pub(crate) fn path_rename(&mut self, from_fd: Fd, from: Bytes, to_fd: Fd, to: Bytes) -> Result {
        let (from_dir, from) = self.locate(from_fd, Rights::PATH_RENAME_SOURCE, from)?;
        let (to_dir, to) = self.locate(to_fd, Rights::PATH_RENAME_TARGET, to)?;
        Ok(from_dir.rename(from, to_dir, to)?)
    }

    pub(crate) fn path_symlink(&mut self, target: Bytes, fd: Fd, link: Bytes) -> Result {
        let (dir, link) = self.locate(fd, Rights::PATH_SYMLINK, link)?;
        Ok(dir.symlink(self.memory.path(target)?, link)?)
    }

    pub(crate) fn path_readlink(
        &mut self,
        fd: Fd,
        path: Bytes,
        buffer: Bytes,
        out: Out<4>,
    ) -> Result {
        let (dir, path) = self.locate(fd, Rights::PATH_READLINK, path)?;
        let target = dir.read_link(resolve(dir, LookupFlags::empty(), path)?)?;
        let size = self.memory.fill(buffer, target.as_os_str().as_bytes().iter().copied());
        self.memory.put_size(out, size)
    }

    fn locate(&self, fd: Fd, rights: Rights, path: Bytes) -> Result<(&Dir, &Path)> {
        Ok((self.wasi.descriptors.dir(fd, rights)?, self.memory.path(path)?))
    }
}

/// Whether a link at the end of `path` is followed. As in POSIX, a final `/` or `/.` forces it.
fn follows(lookup: LookupFlags, path: &Path) -> bool {
    let names_directory = matches!(path.as_os_str().as_bytes(), [.., b'/'] | [.., b'/', b'.']);
    lookup.contains(LookupFlags::SYMLINK_FOLLOW) || names_directory
}

/// The path to give to an operation that never follows a final link.
fn resolve(dir: &Dir, lookup: LookupFlags, path: &Path) -> Result<PathBuf> {
    Ok(if follows(lookup, path) { dir.canonicalize(path)? } else { path.into() })
}

fn open_options(
    lookup: LookupFlags,
    open: OpenFlags,
    access: Rights,
    flags: FdFlags,
) -> Result<OpenOptions> {
    let directory = open.contains(OpenFlags::DIRECTORY);
    if directory && open.intersects(OpenFlags::CREAT | OpenFlags::TRUNC) {
        return Err(Errno::INVAL);
    }
    // These go in as raw flags because `OpenOptions` refuses mixes that POSIX allows, such as
    // creating a file to read it.
    let mut host = flags.to_host();
    host.set(OFlags::CREATE, open.contains(OpenFlags::CREAT));
    host.set(OFlags::EXCL, open.contains(OpenFlags::CREAT | OpenFlags::EXCL));
    host.set(OFlags::TRUNC, open.contains(OpenFlags::TRUNC));
    if directory {
        // A named pipe must fail to be a directory without first waiting for a writer.
        host |= OFlags::NONBLOCK;
    }

    let write = access.contains(Rights::FD_WRITE);
    let mut options = OpenOptions::new();
    options
        .read(access.contains(Rights::FD_READ) || !write)
        .write(write)
        .maybe_dir(true)
        .follow(FollowSymlinks::follow(lookup.contains(LookupFlags::SYMLINK_FOLLOW)))
        .custom_flags(host.bits().cast_signed());
    Ok(options)
}
