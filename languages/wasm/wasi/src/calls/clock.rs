//! Clocks, and the times that a guest gives to files.

use std::time::{Duration, UNIX_EPOCH};

use fs_set_times::SystemTimeSpec;
use rustix::time::{ClockId, Timespec, clock_getres, clock_gettime};

use super::Call;
use crate::abi::{TimeFlags, timestamp};
use crate::errno::{Errno, Result};
use crate::memory::Out;

impl Call<'_> {
    pub(crate) fn clock_res_get(&mut self, id: u32, out: Out<8>) -> Result {
        self.memory.put(out, nanoseconds(clock_getres(host_clock(id)?)).to_le_bytes())
    }

    pub(crate) fn clock_time_get(&mut self, id: u32, _precision: u64, out: Out<8>) -> Result {
        self.memory.put(out, now(host_clock(id)?).to_le_bytes())
    }
}

pub(super) fn host_clock(id: u32) -> Result<ClockId> {
    match id {
        0 => Ok(ClockId::Realtime),
        1 => Ok(ClockId::Monotonic),
        2 => Ok(ClockId::ProcessCPUTime),
        3 => Ok(ClockId::ThreadCPUTime),
        _ => Err(Errno::INVAL),
    }
}

pub(super) fn now(clock: ClockId) -> u64 {
    nanoseconds(clock_gettime(clock))
}

fn nanoseconds(time: Timespec) -> u64 {
    timestamp(time.tv_sec, time.tv_nsec)
}

/// The access and modification times to set. `None` leaves one as it is.
pub(super) fn file_times(
    accessed: u64,
    modified: u64,
    flags: TimeFlags,
) -> Result<[Option<SystemTimeSpec>; 2]> {
    let choose = |time, given, current| match (flags.contains(given), flags.contains(current)) {
        (false, false) => Ok(None),
        (true, false) => {
            Ok(Some(SystemTimeSpec::Absolute(UNIX_EPOCH + Duration::from_nanos(time))))
        }
        (false, true) => Ok(Some(SystemTimeSpec::SymbolicNow)),
        (true, true) => Err(Errno::INVAL),
    };
    Ok([
        choose(accessed, TimeFlags::ATIM, TimeFlags::ATIM_NOW)?,
        choose(modified, TimeFlags::MTIM, TimeFlags::MTIM_NOW)?,
    ])
}
