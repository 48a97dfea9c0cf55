//! Pages for functions that come and go one at a time.
//!
//! A function has whole pages, so that none is made writable while another thread may run it. Each
//! page comes with a share of its chunk's cells, which are never executable.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::{io, slice};

use memmap2::{MmapMut, MmapRaw};

const UNITS: usize = u64::BITS as usize;
/// A unit of code is this many times as large as its cells.
const CODE_PER_CELL_BYTE: usize = 4;

/// [`UNITS`] units of code, then their cells.
#[derive(Debug)]
struct Chunk {
    memory: MmapRaw,
    unit: usize,
    /// A bit for each unit that has ever been taken, and so may have been made executable.
    used: AtomicU64,
}

/// The chunks, each with a bit for each unit that is taken.
static POOL: Mutex<Vec<(Arc<Chunk>, u64)>> = Mutex::new(Vec::new());

/// Consecutive units of a chunk.
#[derive(Debug)]
pub(crate) struct Pages {
    chunk: Arc<Chunk>,
    units: Range<usize>,
    /// Whether they are still writable, as they were mapped.
    pub is_fresh: bool,
}

impl Pages {
    /// Room for `len` bytes of code and `cells` cells, in an unknown state.
    pub(crate) fn take(len: usize, cells: usize) -> io::Result<Self> {
        // SAFETY: this only reads a constant of the system.
        let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
        let bytes = len.max(cells * size_of::<usize>() * CODE_PER_CELL_BYTE).max(1);
        let unit = bytes.div_ceil(UNITS).next_multiple_of(page);
        let count = bytes.div_ceil(unit);

        let mut pool = POOL.lock().unwrap_or_else(PoisonError::into_inner);
        let room = |(index, (chunk, taken)): (usize, &(Arc<Chunk>, u64))| {
            let starts = (0..count).fold(!taken, |starts, shift| starts & !taken >> shift);
            (chunk.unit == unit && starts != 0).then(|| (index, starts.trailing_zeros() as usize))
        };
        let (index, first) = match pool.iter().enumerate().find_map(room) {
            Some(found) => found,
            None => {
                let memory = MmapMut::map_anon(UNITS * (unit + unit / CODE_PER_CELL_BYTE))?.into();
                pool.push((Arc::new(Chunk { memory, unit, used: 0.into() }), 0));
                (pool.len() - 1, 0)
            }
        };
        let chunk = Arc::clone(&pool[index].0);
        let mut pages = Self { chunk, units: first..first + count, is_fresh: false };
        pages.is_fresh =
            pages.chunk.used.fetch_or(pages.mask(), Ordering::Relaxed) & pages.mask() == 0;
        pool[index].1 |= pages.mask();
        Ok(pages)
    }

    pub(crate) fn code(&self) -> Range<usize> {
        let Chunk { memory, unit, .. } = &*self.chunk;
        let base = memory.as_ptr() as usize;
        base + self.units.start * unit..base + self.units.end * unit
    }

    pub(crate) fn cells(&self) -> &[AtomicUsize] {
        let Chunk { memory, unit, .. } = &*self.chunk;
        let share = unit / CODE_PER_CELL_BYTE;
        let first = memory.as_ptr().wrapping_add(UNITS * unit + self.units.start * share);
        // SAFETY: the share is ours, aligned, and writable for as long as the chunk lives.
        unsafe {
            slice::from_raw_parts(first.cast(), self.units.len() * share / size_of::<usize>())
        }
    }

    fn mask(&self) -> u64 {
        u64::MAX >> (UNITS - self.units.len()) << self.units.start
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        let mut pool = POOL.lock().unwrap_or_else(PoisonError::into_inner);
        let Some(index) = pool.iter().position(|(chunk, _)| Arc::ptr_eq(chunk, &self.chunk)) else {
            return;
        };
        pool[index].1 &= !self.mask();
        // One empty chunk stays, so that a function which comes and goes maps nothing.
        if pool[index].1 == 0 && pool.iter().filter(|(_, taken)| *taken == 0).count() > 1 {
            pool.swap_remove(index);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_two_functions_share_a_page_or_a_cell() {
        let sizes = [(1, 0), (4097, 1), (10, 5000), (300_000, 2), (70_000, 0)];
        let mut held: Vec<Pages> = Vec::new();
        for (round, (len, cells)) in sizes.into_iter().cycle().take(200).enumerate() {
            let pages = Pages::take(len, cells).unwrap();
            assert!(pages.code().len() >= len && pages.cells().len() >= cells);
            for other in &held {
                let (ours, theirs) = (pages.cells().as_ptr_range(), other.cells().as_ptr_range());
                assert!(ours.end <= theirs.start || theirs.end <= ours.start);
                assert!(
                    pages.code().end <= other.code().start
                        || other.code().end <= pages.code().start
                );
            }
            held.push(pages);
            if round % 3 == 2 {
                held.remove(round % held.len());
            }
        }
    }
}
