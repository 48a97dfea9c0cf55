//! What all heap cells share: a header, and pointers to them.

use std::cell::Cell;
use std::marker::PhantomData;
use std::ops::Deref;
use std::ptr::NonNull;

use crate::raw::Raw;

/// The type of a cell, which tells the collector its size and its pointers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Kind {
    Object,
    String,
    Symbol,
    BigInt,
    Store,
    /// The storage of a hash table whose keys are weak.
    WeakStore,
    Bytes,
    Variable,
    Watch,
    Shape,
    Code,
    Host,
    /// A nursery cell that has been copied. Its second word is the copy.
    Forwarded,
    /// Unused room in the old space.
    Free,
}

/// The collector's bits in a header.
pub mod state {
    /// The cell is in the nursery.
    pub const YOUNG: u8 = 1;
    /// The cell is old and not remembered, so a young pointer stored into it must be reported.
    pub const WATCHED: u8 = 2;
    pub const MARKED: u8 = 4;
}

/// The shape word of all strings, so that inline caches treat them like objects. No cell has the
/// word 1, which compiled code compares with until a shape exists.
pub const STRING_SHAPE: u32 = 2;
/// The shape word of other cells that are not objects. No inline cache ever holds it.
pub const NO_SHAPE: u32 = 3;

/// The first 64 bits of every cell.
#[repr(C, align(8))]
pub struct Header {
    /// The id of an object's shape. A store of named properties keeps its object's hash here.
    pub shape: Cell<u32>,
    pub kind: Cell<Kind>,
    pub state: Cell<u8>,
    /// An object's class, a store's element kind or a string's encoding. Classes start at 16.
    pub variant: Cell<u8>,
    /// An object's number of inline slots, or a string's form.
    pub extra: Cell<u8>,
}

impl Header {
    #[inline(always)]
    pub fn new(kind: Kind, shape: u32, variant: u8, extra: u8) -> Header {
        let state = Cell::new(state::YOUNG);
        Header {
            shape: shape.into(),
            kind: kind.into(),
            state,
            variant: variant.into(),
            extra: extra.into(),
        }
    }

    #[inline(always)]
    pub fn plain(kind: Kind) -> Header {
        Header::new(kind, NO_SHAPE, 0, 0)
    }

    #[inline(always)]
    pub fn kind(&self) -> Kind {
        self.kind.get()
    }

    #[inline(always)]
    pub fn has(&self, bits: u8) -> bool {
        self.state.get() & bits != 0
    }
}

/// A type of cell.
///
/// # Safety
///
/// It must be `repr(C)`, start with a [`Header`] of kind `KIND`, and have at least two words.
pub unsafe trait CellType {
    const KIND: Kind;
}

/// An unrooted pointer to a cell. A young cell moves, and a dead one is freed, at a safepoint.
#[repr(transparent)]
pub struct Gc<T>(NonNull<T>);

impl<T> Clone for Gc<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Gc<T> {}

impl<T> PartialEq for Gc<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T> Deref for Gc<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: this crate keeps no `Gc` across a safepoint, and mutates cells only through `Cell`.
        unsafe { self.0.as_ref() }
    }
}

impl<T> Gc<T> {
    #[inline(always)]
    pub fn from_raw(raw: Raw) -> Gc<T> {
        debug_assert!(raw.is_cell());
        // SAFETY: no cell is at address zero.
        Gc(unsafe { NonNull::new_unchecked(raw.address()) })
    }

    #[inline(always)]
    pub fn raw(self) -> Raw {
        Raw::from_address(self.0.as_ptr())
    }

    #[inline(always)]
    pub fn pointer(self) -> *mut T {
        self.0.as_ptr()
    }

    #[inline(always)]
    pub fn header(self) -> Gc<Header> {
        Gc(self.0.cast())
    }

    /// The address just past the fixed part of the cell.
    #[inline(always)]
    pub fn trailing<U>(self) -> *mut U {
        self.0.as_ptr().wrapping_add(1).cast()
    }

    /// The cell, borrowed for as long as the caller knows that it stays where it is.
    #[inline(always)]
    pub fn pinned<'a>(self) -> &'a T {
        // SAFETY: as for `deref`.
        unsafe { self.0.as_ref() }
    }
}

/// A pointer inside a cell. It takes 64 bits on every target, so layouts are the same on all.
#[repr(transparent)]
pub struct Field<T> {
    pub word: Cell<Raw>,
    target: PhantomData<Gc<T>>,
}

impl<T> Default for Field<T> {
    fn default() -> Self {
        Field { word: Cell::default(), target: PhantomData }
    }
}

impl<T: CellType> Field<T> {
    #[inline(always)]
    pub fn new(cell: Gc<T>) -> Self {
        Field { word: Cell::new(cell.raw()), target: PhantomData }
    }

    /// The target of a field that is known to have one.
    #[inline(always)]
    pub fn get(&self) -> Gc<T> {
        self.word.get().cast()
    }

    #[inline(always)]
    pub fn try_get(&self) -> Option<Gc<T>> {
        self.word.get().is_cell().then(|| self.get())
    }
}

/// Native data, such as a pointer, that takes 64 bits on every target.
#[derive(Clone, Copy, Default)]
#[repr(C, align(8))]
pub struct Word<T>(pub T);
