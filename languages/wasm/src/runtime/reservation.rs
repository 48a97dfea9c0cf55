//! Takes the addresses of a memory from the system, and shares them out where they are scarce.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{io, ptr};

use crate::room::{PAGE, Room};
use crate::{Error, Limits};

/// The bytes that the memories of this process have reserved.
static RESERVED: AtomicUsize = AtomicUsize::new(0);

/// Where reservations used to be. Asking for those addresses again matters under qemu, which keeps
/// 48 MiB of its own, for good, for each 8 GiB that a process has ever mapped.
static VACATED: Mutex<Vec<usize>> = Mutex::new(Vec::new());

fn vacated() -> MutexGuard<'static, Vec<usize>> {
    VACATED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Inaccessible addresses, until a memory grows into them.
pub(super) struct Reservation {
    start: *mut u8,
    length: usize,
    /// With 64 bits there is room for any memory, and this is `None`.
    pub(super) room: Option<Room>,
}

impl Reservation {
    pub(super) fn new(limits: Limits) -> Result<Self, Error> {
        // The largest index plus the largest offset, and the width of the access.
        if let Ok(everything) = usize::try_from((8 << 30) + u64::from(PAGE)) {
            return Ok(Self::map(everything, None)?);
        }
        let (least, limit) = (Room::for_pages(limits.min), Room::LARGEST.bytes() / PAGE);
        if limits.min > limit {
            return Err(Error::Limit { what: "pages in a memory", limit: limit as usize });
        }
        let mut room = share(Room::wanted(limits), RESERVED.load(Relaxed)).max(least);
        loop {
            match Self::map((room.bytes() + 2 * room.guard()) as usize, Some(room)) {
                Err(_) if room > least => room = Room::for_pages(room.bytes() / PAGE / 2),
                outcome => return Ok(outcome?),
            }
        }
    }

    /// The address of the memory's first byte.
    pub(super) fn base(&self) -> usize {
        self.start as usize + self.room.map_or(0, Room::guard) as usize
    }

    fn map(length: usize, room: Option<Room>) -> io::Result<Self> {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        let hint = ptr::without_provenance_mut(vacated().pop().unwrap_or(0));
        // SAFETY: the system takes the hint only if nothing is mapped there, so this disturbs nothing.
        let start = unsafe { libc::mmap(hint, length, libc::PROT_NONE, flags, -1, 0) };
        if start == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        RESERVED.fetch_add(length, Relaxed);
        Ok(Self { start: start.cast(), length, room })
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        // SAFETY: the mapping is this memory's own, and its store is gone.
        unsafe { libc::munmap(self.start.cast(), self.length) };
        RESERVED.fetch_sub(self.length, Relaxed);
        // On 32 bits, reservations differ in size, and hints would only scatter them.
        if self.room.is_none() {
            vacated().push(self.start as usize);
        }
    }
}

/// How much of the room that it wants a memory gets, in a 32-bit process.
fn share(wanted: Room, reserved: usize) -> Room {
    const MIB: usize = 1 << 20;
    /// Up to here, each gets all that it wants.
    const PLENTY: usize = 1280 * MIB;
    /// Shares shrink toward this total, which leaves the host a third of a usual address space.
    const BUDGET: usize = 2048 * MIB;
    if reserved.saturating_add(wanted.bytes() as usize) <= PLENTY {
        return wanted;
    }
    let bytes = (BUDGET.saturating_sub(reserved) / 8).clamp(MIB, 64 * MIB);
    wanted.min(Room::for_pages(bytes as u32 / PAGE))
}
