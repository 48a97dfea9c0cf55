//! Linear memories, each in a reservation that no access can get past.

use std::{io, ptr};

use super::reservation::Reservation;
use super::span;
use crate::abi::Extent;
use crate::room::{self, Room};
use crate::{Error, Limits};

const PAGE: usize = room::PAGE as usize;
const PAGE_LIMIT: u32 = 1 << 16;

#[repr(C)]
pub(super) struct MemoryData {
    /// Comes first, so that its address is the memory's.
    pub(super) extent: Extent,
    max: Option<u32>,
    reservation: Reservation,
}

impl MemoryData {
    pub(super) fn new(limits @ Limits { min, max }: Limits) -> Result<Self, Error> {
        if min > max.unwrap_or(PAGE_LIMIT).min(PAGE_LIMIT) {
            return Err(Error::Misuse("a memory starts larger than it may be"));
        }
        let reservation = Reservation::new(limits)?;
        let extent = Extent { base: reservation.base().into(), size: 0.into() };
        let memory = Self { extent, max, reservation };
        memory.grow(min).ok_or_else(io::Error::last_os_error)?;
        Ok(memory)
    }

    pub(super) fn limits(&self) -> Limits {
        Limits { min: self.extent.size.get() as u32, max: self.max }
    }

    pub(super) fn room(&self) -> Option<Room> {
        self.reservation.room
    }

    /// Adds `pages`, and gives the number before.
    pub(super) fn grow(&self, pages: u32) -> Option<u32> {
        let old = self.limits().min;
        let limit = self.room().map_or(PAGE_LIMIT, |room| room.bytes() / room::PAGE);
        let new = old.checked_add(pages).filter(|&new| new <= limit)?;
        if self.max.is_some_and(|max| new > max) {
            return None;
        }
        let end = self.base().wrapping_add(self.len()).cast();
        let access = libc::PROT_READ | libc::PROT_WRITE;
        // SAFETY: the pages lie in the reservation, and nothing refers to them yet.
        if pages > 0 && unsafe { libc::mprotect(end, pages as usize * PAGE, access) } != 0 {
            return None;
        }
        self.extent.size.set(new as usize);
        Some(old)
    }

    /// The bytes. Only one who has exclusive use of the store may make a reference of them.
    pub(super) fn bytes(&self) -> *mut [u8] {
        ptr::slice_from_raw_parts_mut(self.base(), self.len())
    }

    #[inline]
    pub(super) fn copy(&self, to: u32, from: u32, length: u32) -> Option<()> {
        let (to, from) = (self.at(to, length)?, self.at(from, length)?);
        // SAFETY: both ranges are accessible, and nobody holds a reference while code runs.
        unsafe { ptr::copy(from, to, length as usize) };
        Some(())
    }

    #[inline]
    pub(super) fn fill(&self, to: u32, byte: u8, length: u32) -> Option<()> {
        // SAFETY: as in `copy`.
        unsafe { self.at(to, length)?.write_bytes(byte, length as usize) };
        Some(())
    }

    pub(super) fn write(&self, to: u32, bytes: &[u8]) -> Option<()> {
        let to = self.at(to, bytes.len().try_into().ok()?)?;
        // SAFETY: as in `copy`.
        unsafe { ptr::copy(bytes.as_ptr(), to, bytes.len()) };
        Some(())
    }

    #[inline]
    fn at(&self, start: u32, length: u32) -> Option<*mut u8> {
        Some(self.base().wrapping_add(span(start, length, self.len())?.start))
    }

    #[inline]
    fn base(&self) -> *mut u8 {
        self.extent.base.get() as *mut u8
    }

    #[inline]
    fn len(&self) -> usize {
        self.extent.size.get() * PAGE
    }
}
