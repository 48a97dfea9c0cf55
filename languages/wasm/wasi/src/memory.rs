//! The guest's memory, and pointers that are known to lie inside it.

use std::ffi::OsStr;
use std::io::{IoSlice, IoSliceMut};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use crate::abi::field;
use crate::errno::{Errno, Result};

/// The most buffers that Linux moves in one call. Any more are left to a short transfer.
const MAX_BUFFERS: usize = 1024;
/// The longest path that Linux takes.
const MAX_PATH: usize = 4095;

/// Records of `SIZE` bytes, side by side in the guest's memory.
#[derive(Clone)]
pub(crate) struct Array<const SIZE: usize>(Range<usize>);

/// A buffer or a string.
pub(crate) type Bytes = Array<1>;

/// A list of buffers, each a pointer and a length.
pub(crate) type IoVectors = Array<8>;

/// Room for a result of `SIZE` bytes.
pub(crate) struct Out<const SIZE: usize>(Array<SIZE>);

pub(crate) struct Memory<'a>(pub(crate) &'a mut [u8]);

impl Memory<'_> {
    /// Checks a pointer. Every access to the memory starts here.
    pub(crate) fn array<const SIZE: usize>(&self, start: u32, count: u32) -> Result<Array<SIZE>> {
        let end = u64::from(start) + u64::from(count) * SIZE as u64;
        if end > self.0.len() as u64 {
            return Err(Errno::FAULT);
        }
        Ok(Array(start as usize..end as usize))
    }

    pub(crate) fn out<const SIZE: usize>(&self, start: u32) -> Result<Out<SIZE>> {
        self.array(start, 1).map(Out)
    }

    pub(crate) fn put<const SIZE: usize>(&mut self, out: Out<SIZE>, value: [u8; SIZE]) -> Result {
        self.records_mut(out.0)[0] = value;
        Ok(())
    }

    pub(crate) fn put_size(&mut self, out: Out<4>, size: usize) -> Result {
        self.put(out, u32::try_from(size).or(Err(Errno::OVERFLOW))?.to_le_bytes())
    }

    pub(crate) fn records<const SIZE: usize>(&self, array: Array<SIZE>) -> &[[u8; SIZE]] {
        self.0[array.0].as_chunks().0
    }

    pub(crate) fn records_mut<const SIZE: usize>(
        &mut self,
        array: Array<SIZE>,
    ) -> &mut [[u8; SIZE]] {
        self.0[array.0].as_chunks_mut().0
    }

    pub(crate) fn bytes_mut(&mut self, bytes: Bytes) -> &mut [u8] {
        &mut self.0[bytes.0]
    }

    /// Copies as much of `source` as fits, and returns how much that was.
    pub(crate) fn fill(&mut self, buffer: Bytes, source: impl IntoIterator<Item = u8>) -> usize {
        self.bytes_mut(buffer).iter_mut().zip(source).map(|(slot, byte)| *slot = byte).count()
    }

    pub(crate) fn path(&self, path: Bytes) -> Result<&Path> {
        if path.0.len() > MAX_PATH {
            return Err(Errno::NAMETOOLONG);
        }
        Ok(OsStr::from_bytes(&self.0[path.0]).as_ref())
    }

    /// The buffers to write from.
    pub(crate) fn sources(&self, vectors: IoVectors) -> Result<Vec<IoSlice<'_>>> {
        Ok(self.buffers(vectors)?.into_iter().map(|range| IoSlice::new(&self.0[range])).collect())
    }

    /// The buffers to read into. If any overlap, the read is a short one into the first.
    pub(crate) fn destinations(&mut self, vectors: IoVectors) -> Result<Vec<IoSliceMut<'_>>> {
        let mut buffers: Vec<_> = self.buffers(vectors)?.into_iter().enumerate().collect();
        buffers.sort_unstable_by_key(|(_, range)| range.start);
        if buffers.array_windows().any(|[(_, low), (_, high)]| low.end > high.start) {
            buffers.retain(|&(position, _)| position == 0);
        }
        let mut slices: Vec<_> = buffers.iter().map(|_| IoSliceMut::new(&mut [])).collect();
        let mut below = &mut *self.0;
        for (position, range) in buffers.into_iter().rev() {
            let (rest, buffer) = below[..range.end].split_at_mut(range.start);
            slices[position] = IoSliceMut::new(buffer);
            below = rest;
        }
        Ok(slices)
    }

    /// The buffers in a list that are not empty.
    fn buffers(&self, vectors: IoVectors) -> Result<Vec<Range<usize>>> {
        self.records(vectors)
            .iter()
            .map(|vector| [0, 4].map(|offset| u32::from_le_bytes(field(vector, offset))))
            .filter(|&[_, length]| length > 0)
            .take(MAX_BUFFERS)
            .map(|[start, length]| Ok(self.array::<1>(start, length)?.0))
            .collect()
    }
}
