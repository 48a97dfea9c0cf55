//! The old generation: blocks of cells of one size, and separate allocations for large cells.

use std::alloc::{self, Layout};
use std::ptr;

use super::nursery::Region;
use super::{Gc, Header, Host, Kind, state};
use crate::function::Code;
use crate::object::Shape;
use crate::raw::Raw;

const BLOCK_SIZE: usize = 32 << 10;
const MAX_SMALL_SIZE: usize = 512;

#[repr(C)]
struct FreeCell {
    header: Header,
    next: *mut FreeCell,
}

/// The cells of one size.
struct SizeClass {
    blocks: Vec<Region>,
    free: *mut FreeCell,
    /// The part of the last block that has never been used.
    unused: *mut u8,
    end: *mut u8,
}

pub struct OldSpace {
    classes: [SizeClass; MAX_SMALL_SIZE / 8 + 1],
    large: Vec<(*mut u8, Layout)>,
    size: usize,
}

impl Default for OldSpace {
    fn default() -> Self {
        let empty = |_| SizeClass {
            blocks: Vec::new(),
            free: ptr::null_mut(),
            unused: ptr::null_mut(),
            end: ptr::null_mut(),
        };
        OldSpace { classes: std::array::from_fn(empty), large: Vec::new(), size: 0 }
    }
}

fn header_at(address: *mut u8) -> Gc<Header> {
    Gc::from_raw(Raw::from_address(address))
}

/// Keeps a marked cell and clears its mark, or else runs the cell's destructor.
#[inline]
fn survives(cell: Gc<Header>) -> bool {
    if cell.has(state::MARKED) {
        cell.state.set(state::WATCHED);
        return true;
    }
    // SAFETY: the kind is that of the cell, which is dead and is freed next.
    unsafe {
        match cell.kind() {
            Kind::Shape => cell.pointer().cast::<Shape>().drop_in_place(),
            Kind::Code => cell.pointer().cast::<Code>().drop_in_place(),
            Kind::Host => cell.pointer().cast::<Host>().drop_in_place(),
            _ => {}
        }
    }
    false
}

/// The cells of a block that have been handed out at some time.
fn cells(
    block: &Region,
    size: usize,
    unused: *mut u8,
) -> impl DoubleEndedIterator<Item = *mut u8> + use<> {
    let start = block.start();
    let used = unused.addr().wrapping_sub(start.addr()).min(BLOCK_SIZE);
    (0..used / size).map(move |index| start.wrapping_add(index * size))
}

impl SizeClass {
    #[inline]
    fn allocate(&mut self, size: usize) -> *mut u8 {
        if !self.free.is_null() {
            let cell = self.free;
            // SAFETY: the free list links cells that the sweep has initialized.
            self.free = unsafe { (*cell).next };
            return cell.cast();
        }
        if self.unused.wrapping_add(size) > self.end {
            self.unused = self.blocks.push_mut(Region::new(BLOCK_SIZE)).start();
            self.end = self.unused.wrapping_add(BLOCK_SIZE);
        }
        let cell = self.unused;
        self.unused = cell.wrapping_add(size);
        cell
    }

    /// Frees unmarked cells and empty blocks, and returns how many cells are left.
    fn sweep(&mut self, size: usize) -> usize {
        let mut total = 0;
        self.free = ptr::null_mut();
        self.blocks.retain(|block| {
            let (mut live, mut free) = (0, self.free);
            for cell in cells(block, size, self.unused).rev() {
                if survives(header_at(cell)) {
                    live += 1;
                } else {
                    // SAFETY: the cell is dead, and every cell has room for a `FreeCell`.
                    unsafe {
                        cell.cast::<FreeCell>()
                            .write(FreeCell { header: Header::plain(Kind::Free), next: free })
                    };
                    free = cell.cast();
                }
            }
            total += live;
            let is_kept = live != 0 || block.start().wrapping_add(BLOCK_SIZE) == self.end;
            if is_kept {
                self.free = free;
            }
            is_kept
        });
        total
    }
}

impl OldSpace {
    /// The bytes that cells occupy.
    pub fn size(&self) -> usize {
        self.size
    }

    #[inline]
    pub fn allocate(&mut self, size: usize) -> *mut u8 {
        self.size += size;
        match self.classes.get_mut(size / 8) {
            Some(class) => class.allocate(size),
            None => self.allocate_large(size, alloc::alloc),
        }
    }

    pub fn allocate_zeroed(&mut self, size: usize) -> *mut u8 {
        if size > MAX_SMALL_SIZE {
            self.size += size;
            return self.allocate_large(size, alloc::alloc_zeroed);
        }
        let cell = self.allocate(size);
        // SAFETY: the cell has `size` bytes.
        unsafe { cell.write_bytes(0, size) };
        cell
    }

    fn allocate_large(&mut self, size: usize, allocate: unsafe fn(Layout) -> *mut u8) -> *mut u8 {
        let layout = Layout::from_size_align(size, 8).expect("the sizes of cells are limited");
        // SAFETY: the size is not zero.
        let cell = unsafe { allocate(layout) };
        if cell.is_null() {
            alloc::handle_alloc_error(layout);
        }
        self.large.push((cell, layout));
        cell
    }

    pub fn for_each(&mut self, mut visit: impl FnMut(Gc<Header>)) {
        for (words, class) in self.classes.iter().enumerate() {
            let all = class.blocks.iter().flat_map(|block| cells(block, words * 8, class.unused));
            all.for_each(|cell| visit(header_at(cell)));
        }
        self.large.iter().for_each(|&(cell, _)| visit(header_at(cell)));
    }

    /// Frees every cell that is not marked, and clears the marks.
    pub fn sweep(&mut self) {
        let small = self
            .classes
            .iter_mut()
            .enumerate()
            .map(|(words, class)| words * 8 * class.sweep(words * 8));
        self.size = small.sum();
        self.large.retain(|&(cell, layout)| {
            let is_live = survives(header_at(cell));
            if is_live {
                self.size += layout.size();
            } else {
                // SAFETY: the cell was allocated with this layout, and is dead.
                unsafe { alloc::dealloc(cell, layout) };
            }
            is_live
        });
    }
}

impl Drop for OldSpace {
    fn drop(&mut self) {
        self.sweep();
    }
}
