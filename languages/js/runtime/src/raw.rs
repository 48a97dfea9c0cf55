//! Values as they lie in memory and in registers: NaN-boxed in 64 bits on every target.
//!
//! | Bits | Meaning |
//! |---|---|
//! | `0000 pppp pppp pppp` | A cell, whose address is a multiple of 8 and never null |
//! | `0000 0000 0000 00xx` | With bit 1 set: null, undefined, a boolean or an internal mark |
//! | `0002 ....` to `fffa ....` | A double, plus 2⁴⁹ |
//! | `fffe 0000 iiii iiii` | A 32-bit integer |

use crate::heap::{CellType, Gc, Header};

const INT_TAG: u64 = 0xfffe << 48;
const DOUBLE_OFFSET: u64 = 1 << 49;
const OTHER_TAG: u64 = 2;
const NOT_CELL_MASK: u64 = INT_TAG | OTHER_TAG;

/// An unrooted value. If it is a cell, it is valid only until the next safepoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Raw(u64);

impl Default for Raw {
    fn default() -> Raw {
        Raw::UNDEFINED
    }
}

impl Raw {
    pub const NULL: Raw = Raw(OTHER_TAG);
    pub const UNDEFINED: Raw = Raw(8 | OTHER_TAG);
    pub const FALSE: Raw = Raw(4 | OTHER_TAG);
    pub const TRUE: Raw = Raw(5 | OTHER_TAG);
    /// An uninitialized binding or an absent element.
    pub const HOLE: Raw = Raw(0x20 | OTHER_TAG);
    /// The result of an operation that threw. The exception is in the VM.
    pub const THROWN: Raw = Raw(0x40 | OTHER_TAG);

    #[inline(always)]
    pub const fn bits(self) -> u64 {
        self.0
    }

    #[inline(always)]
    pub const fn from_bits(bits: u64) -> Raw {
        Raw(bits)
    }

    #[inline(always)]
    pub const fn boolean(value: bool) -> Raw {
        Raw(Raw::FALSE.0 | value as u64)
    }

    #[inline(always)]
    pub const fn int(value: i32) -> Raw {
        Raw(INT_TAG | value.cast_unsigned() as u64)
    }

    /// Boxes the result of arithmetic, which is never a NaN whose bits look like a tag.
    #[inline(always)]
    pub const fn double(value: f64) -> Raw {
        Raw(value.to_bits().wrapping_add(DOUBLE_OFFSET))
    }

    /// Boxes any number, as an integer if it is one.
    #[inline(always)]
    pub const fn number(value: f64) -> Raw {
        let int = value as i32;
        if (int as f64).to_bits() == value.to_bits() {
            Raw::int(int)
        } else {
            Raw::any_double(value)
        }
    }

    #[inline(always)]
    pub const fn unsigned(value: u32) -> Raw {
        if value <= i32::MAX as u32 { Raw::int(value as i32) } else { Raw::double(value as f64) }
    }

    /// Boxes a double with any bits.
    #[inline(always)]
    pub const fn any_double(value: f64) -> Raw {
        Raw::double(if value.is_nan() { f64::NAN } else { value })
    }

    #[inline(always)]
    pub fn from_address<T>(pointer: *const T) -> Raw {
        Raw(pointer.expose_provenance() as u64)
    }

    #[inline(always)]
    pub fn address<T>(self) -> *mut T {
        std::ptr::with_exposed_provenance_mut(self.0 as usize)
    }

    #[inline(always)]
    pub const fn is_cell(self) -> bool {
        self.0 & NOT_CELL_MASK == 0
    }

    #[inline(always)]
    pub const fn is_int(self) -> bool {
        self.0 >= INT_TAG
    }

    #[inline(always)]
    pub const fn is_number(self) -> bool {
        self.0 & INT_TAG != 0
    }

    #[inline(always)]
    pub const fn is_nullish(self) -> bool {
        self.0 & !8 == OTHER_TAG
    }

    #[inline(always)]
    pub const fn is_boolean(self) -> bool {
        self.0 & !1 == Raw::FALSE.0
    }

    #[inline(always)]
    pub fn as_int(self) -> Option<i32> {
        self.is_int().then_some(self.0 as i32)
    }

    /// The payload of an integer, which is how counts and index keys are stored.
    #[inline(always)]
    pub const fn low_bits(self) -> u32 {
        self.0 as u32
    }

    /// Both values as integers, with one test.
    #[inline(always)]
    pub fn both_ints(self, other: Raw) -> Option<(i32, i32)> {
        Raw(self.0 & other.0).is_int().then_some((self.0 as i32, other.0 as i32))
    }

    #[inline(always)]
    pub fn as_number(self) -> Option<f64> {
        match self.as_int() {
            Some(int) => Some(int.into()),
            None => self.is_number().then(|| f64::from_bits(self.0.wrapping_sub(DOUBLE_OFFSET))),
        }
    }

    #[inline(always)]
    pub fn as_cell(self) -> Option<Gc<Header>> {
        self.is_cell().then(|| Gc::from_raw(self))
    }

    /// The cell, if this is one of a type.
    #[inline(always)]
    pub fn downcast<T: CellType>(self) -> Option<Gc<T>> {
        self.as_cell().filter(|header| header.kind() == T::KIND).map(|_| Gc::from_raw(self))
    }

    /// The cell that this is known to be.
    #[inline(always)]
    pub fn cast<T: CellType>(self) -> Gc<T> {
        debug_assert!(self.downcast::<T>().is_some(), "{self:x?} is not a {:?}", T::KIND);
        Gc::from_raw(self)
    }
}
