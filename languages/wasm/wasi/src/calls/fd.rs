//! Calls on a descriptor itself, and on the attributes of its file.

use std::num::NonZeroU64;

use cap_std::fs::MetadataExt;
use fs_set_times::SetTimes;
use rustix::fs::{self, Advice, FallocateFlags, FileType};

use super::Call;
use super::clock::file_times;
use crate::abi::{FdFlags, Rights, TimeFlags, filestat, filetype, record};
use crate::descriptor::Fd;
use crate::errno::{Errno, Result};
use crate::memory::Out;

impl Call<'_> {
    pub(crate) fn fd_close(&mut self, fd: Fd) -> Result {
        self.wasi.descriptors.remove(fd).map(drop)
    }

    pub(crate) fn fd_renumber(&mut self, from: Fd, to: Fd) -> Result {
        let descriptors = &mut self.wasi.descriptors;
        descriptors.any(to)?;
        if from != to {
            *descriptors.any_mut(to)? = descriptors.remove(from)?;
        }
        Ok(())
    }

    pub(crate) fn fd_fdstat_get(&mut self, fd: Fd, out: Out<24>) -> Result {
        let descriptor = self.wasi.descriptors.any(fd)?;
        let fdstat = record! { 24;
            0 => filetype(FileType::from_raw_mode(descriptor.metadata()?.mode())),
            2 => FdFlags::from_host(fs::fcntl_getfl(descriptor)?).bits(),
            8 => descriptor.rights.bits(),
            16 => descriptor.inheritable.bits(),
        };
        self.memory.put(out, fdstat)
    }

    pub(crate) fn fd_fdstat_set_flags(&mut self, fd: Fd, flags: FdFlags) -> Result {
        let file = self.wasi.descriptors.get(fd, Rights::FD_FDSTAT_SET_FLAGS)?;
        let (old, new) = (fs::fcntl_getfl(file)?, flags.to_host());
        // Linux fixes these when it opens a file, and would silently ignore a change.
        if (old ^ new).intersects((FdFlags::DSYNC | FdFlags::RSYNC | FdFlags::SYNC).to_host()) {
            return Err(Errno::NOTSUP);
        }
        Ok(fs::fcntl_setfl(file, (old - FdFlags::all().to_host()) | new)?)
    }

    pub(crate) fn fd_fdstat_set_rights(
        &mut self,
        fd: Fd,
        rights: Rights,
        inheritable: Rights,
    ) -> Result {
        let descriptor = self.wasi.descriptors.any_mut(fd)?;
        if !descriptor.rights.contains(rights) || !descriptor.inheritable.contains(inheritable) {
            return Err(Errno::NOTCAPABLE);
        }
        (descriptor.rights, descriptor.inheritable) = (rights, inheritable);
        Ok(())
    }

    pub(crate) fn fd_filestat_get(&mut self, fd: Fd, out: Out<64>) -> Result {
        let file = self.wasi.descriptors.get(fd, Rights::FD_FILESTAT_GET)?;
        self.memory.put(out, filestat(&file.metadata()?))
    }

    pub(crate) fn fd_filestat_set_size(&mut self, fd: Fd, size: u64) -> Result {
        Ok(fs::ftruncate(self.wasi.descriptors.get(fd, Rights::FD_FILESTAT_SET_SIZE)?, size)?)
    }

    pub(crate) fn fd_filestat_set_times(
        &mut self,
        fd: Fd,
        accessed: u64,
        modified: u64,
        flags: TimeFlags,
    ) -> Result {
        let file = self.wasi.descriptors.get(fd, Rights::FD_FILESTAT_SET_TIMES)?;
        let [accessed, modified] = file_times(accessed, modified, flags)?;
        Ok(file.set_times(accessed, modified)?)
    }

    pub(crate) fn fd_advise(&mut self, fd: Fd, offset: u64, length: u64, advice: u32) -> Result {
        let file = self.wasi.descriptors.get(fd, Rights::FD_ADVISE)?;
        let advice = match advice {
            0 => Advice::Normal,
            1 => Advice::Sequential,
            2 => Advice::Random,
            3 => Advice::WillNeed,
            4 => Advice::DontNeed,
            5 => Advice::NoReuse,
            _ => return Err(Errno::INVAL),
        };
        Ok(fs::fadvise(file, offset, NonZeroU64::new(length), advice)?)
    }

    pub(crate) fn fd_allocate(&mut self, fd: Fd, offset: u64, length: u64) -> Result {
        let file = self.wasi.descriptors.get(fd, Rights::FD_ALLOCATE)?;
        Ok(fs::fallocate(file, FallocateFlags::empty(), offset, length)?)
    }

    pub(crate) fn fd_datasync(&mut self, fd: Fd) -> Result {
        Ok(fs::fdatasync(self.wasi.descriptors.get(fd, Rights::FD_DATASYNC)?)?)
    }

    pub(crate) fn fd_sync(&mut self, fd: Fd) -> Result {
        Ok(fs::fsync(self.wasi.descriptors.get(fd, Rights::FD_SYNC)?)?)
    }
}
