//! Strings in the heap: flat, a slice of a flat one, or a rope of two.

use std::cell::Cell;

use smallvec::{SmallVec, smallvec};

use super::{Chars, MAX_STRING_LENGTH};
use crate::heap::{Field, Gc, Header, Kind, STRING_SHAPE, Visitor};
use crate::raw::Raw;
use crate::vm::Vm;

/// Shorter results are copied, which is cheaper than a rope or a slice and frees their sources.
const MIN_SHARED_LENGTH: u32 = 24;

/// How a string holds its text.
pub mod form {
    /// The code units follow the cell.
    pub const FLAT: u8 = 0;
    /// `left` is a flat string, and `right` the integer offset into it.
    pub const SLICE: u8 = 1;
    /// `left` and `right` are the two halves. Reading the text turns a rope into a slice.
    pub const ROPE: u8 = 2;
}

/// The bits of a string's variant.
pub mod encoding {
    /// It has two bytes for each code unit, not one.
    pub const WIDE: u8 = 1;
    /// A flat string has been searched for bytes that are not ASCII.
    pub const SCANNED: u8 = 2;
    pub const ASCII: u8 = 4;
}

#[repr(C)]
pub struct StringCell {
    /// Its variant is the encoding, and its extra byte the form.
    pub header: Header,
    pub length: u32,
    /// Zero until it has been computed.
    pub hash: Cell<u32>,
    /// The property key of this text, once known. That of an atom is the atom itself.
    pub key: Cell<Raw>,
}

/// What follows a string that is not flat.
#[repr(C)]
pub struct Parts {
    pub left: Field<StringCell>,
    pub right: Cell<Raw>,
}

impl StringCell {
    #[inline(always)]
    fn head(length: u32, is_wide: bool, form: u8) -> StringCell {
        let header = Header::new(Kind::String, STRING_SHAPE, is_wide.into(), form);
        StringCell { header, length, hash: Cell::new(0), key: Cell::default() }
    }

    #[inline(always)]
    fn flat_size(length: u32, is_wide: bool) -> usize {
        size_of::<StringCell>() + ((length as usize) << u8::from(is_wide)).next_multiple_of(8)
    }

    /// A flat string whose text the caller writes next.
    #[inline(always)]
    fn blank(vm: &Vm, length: u32, is_wide: bool) -> Gc<StringCell> {
        vm.heap.allocate(
            StringCell::head(length, is_wide, form::FLAT),
            StringCell::flat_size(length, is_wide),
        )
    }

    #[inline]
    fn with_parts(vm: &Vm, head: StringCell, left: Gc<StringCell>, right: Raw) -> Gc<StringCell> {
        let string = vm.heap.allocate(head, size_of::<StringCell>() + size_of::<Parts>());
        // SAFETY: the cell has room for the parts.
        unsafe {
            string.trailing::<Parts>().write(Parts { left: Field::new(left), right: right.into() })
        };
        string
    }

    /// A string with a copy of some text.
    #[inline]
    pub fn new(vm: &Vm, chars: Chars<'_>) -> Gc<StringCell> {
        assert!(chars.len() <= MAX_STRING_LENGTH, "the string is too long");
        if chars.len() <= 1 {
            return vm.short_string(chars.get(0));
        }
        let string = StringCell::blank(vm, chars.len() as u32, needs_wide(chars));
        string.write(0, chars);
        string
    }

    /// A string that never moves.
    pub(super) fn new_old(vm: &Vm, chars: Chars<'_>) -> Gc<StringCell> {
        let (length, is_wide) = (chars.len() as u32, needs_wide(chars));
        let extra = StringCell::flat_size(length, is_wide) - size_of::<StringCell>();
        let string = vm.heap.allocate_old(StringCell::head(length, is_wide, form::FLAT), extra);
        string.write(0, chars);
        string
    }
}

#[inline]
fn needs_wide(chars: Chars<'_>) -> bool {
    matches!(chars, Chars::Utf16(units) if units.iter().any(|&unit| unit > 0xff))
}

impl Gc<StringCell> {
    #[inline(always)]
    fn is_wide(self) -> bool {
        self.header.variant.get() & encoding::WIDE != 0
    }

    /// The text, if it is part of a flat string that is all ASCII. That is scanned only once.
    pub fn ascii<'a>(self, vm: &Vm) -> Option<&'a str> {
        let Chars::Latin1(bytes) = self.chars(vm) else { return None };
        let flat = self.backing(vm).0;
        if flat.header.variant.get() & encoding::SCANNED == 0 {
            let is_ascii = matches!(flat.chars(vm), Chars::Latin1(all) if all.is_ascii());
            flat.header.variant.set(encoding::SCANNED | if is_ascii { encoding::ASCII } else { 0 });
        }
        // SAFETY: ASCII is UTF-8.
        (flat.header.variant.get() & encoding::ASCII != 0)
            .then(|| unsafe { str::from_utf8_unchecked(bytes) })
    }

    #[inline(always)]
    fn form(self) -> u8 {
        self.header.extra.get()
    }

    #[inline(always)]
    fn parts<'a>(self) -> &'a Parts {
        debug_assert!(self.form() != form::FLAT);
        // SAFETY: a string that is not flat is followed by its parts.
        unsafe { &*self.trailing() }
    }

    #[inline]
    pub fn size(self) -> usize {
        match self.form() {
            form::FLAT => StringCell::flat_size(self.length, self.is_wide()),
            _ => size_of::<StringCell>() + size_of::<Parts>(),
        }
    }

    #[inline]
    pub fn trace(self, visitor: &mut impl Visitor) {
        visitor.visit(&self.key);
        if self.form() != form::FLAT {
            visitor.visit(&self.parts().left.word);
            visitor.visit(&self.parts().right);
        }
    }

    /// Writes part of the text of a new flat string.
    #[inline]
    fn write(self, at: u32, chars: Chars<'_>) {
        assert!(at as usize + chars.len() <= self.length as usize);
        let (narrow, wide) = (
            self.trailing::<u8>().wrapping_add(at as usize),
            self.trailing::<u16>().wrapping_add(at as usize),
        );
        // SAFETY: the range is inside the string, which nobody else has seen yet.
        unsafe {
            match (chars, self.is_wide()) {
                (Chars::Latin1(bytes), false) => {
                    narrow.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len())
                }
                (Chars::Utf16(units), true) => {
                    wide.copy_from_nonoverlapping(units.as_ptr(), units.len())
                }
                (Chars::Latin1(bytes), true) => {
                    bytes.iter().enumerate().for_each(|(i, &byte)| wide.add(i).write(byte.into()))
                }
                (Chars::Utf16(units), false) => {
                    units.iter().enumerate().for_each(|(i, &unit)| narrow.add(i).write(unit as u8))
                }
            }
        }
    }

    /// The flat string that holds the text, and where in it the text starts.
    #[inline(always)]
    fn backing(self, vm: &Vm) -> (Gc<StringCell>, u32) {
        if self.form() == form::FLAT {
            return (self, 0);
        }
        if self.form() == form::ROPE {
            self.flatten(vm);
        }
        (self.parts().left.get(), self.parts().right.get().low_bits())
    }

    /// The text, which is valid until the next safepoint.
    #[inline(always)]
    pub fn chars<'a>(self, vm: &Vm) -> Chars<'a> {
        let (flat, start) = self.backing(vm);
        let (start, length) = (start as usize, self.length as usize);
        // SAFETY: the range is inside the flat string, whose text never changes.
        unsafe {
            if flat.is_wide() {
                Chars::Utf16(std::slice::from_raw_parts(flat.trailing::<u16>().add(start), length))
            } else {
                Chars::Latin1(std::slice::from_raw_parts(flat.trailing::<u8>().add(start), length))
            }
        }
    }

    #[inline(never)]
    fn flatten(self, vm: &Vm) {
        let flat = StringCell::blank(vm, self.length, self.is_wide());
        // Filling from the end keeps the stack short for the ropes that appending builds.
        let mut end = self.length;
        let mut pending: SmallVec<[Gc<StringCell>; 16]> = smallvec![self];
        while let Some(mut piece) = pending.pop() {
            while piece.form() == form::ROPE {
                pending.push(piece.parts().left.get());
                piece = piece.parts().right.get().cast();
            }
            end -= piece.length;
            flat.write(end, piece.chars(vm));
        }
        self.header.extra.set(form::SLICE);
        self.parts().right.set(Raw::int(0));
        vm.heap.write(self.header(), &self.parts().left.word, flat.raw());
    }

    /// The concatenation, unless it would be too long.
    #[inline]
    pub fn concat(self, vm: &Vm, right: Gc<StringCell>) -> Option<Gc<StringCell>> {
        let (length, is_wide) = (self.length + right.length, self.is_wide() || right.is_wide());
        if self.length == 0 || right.length == 0 {
            return Some(if self.length == 0 { right } else { self });
        }
        if length >= MIN_SHARED_LENGTH {
            let head = StringCell::head(length, is_wide, form::ROPE);
            return (length as usize <= MAX_STRING_LENGTH)
                .then(|| StringCell::with_parts(vm, head, self, right.raw()));
        }
        let flat = StringCell::blank(vm, length, is_wide);
        flat.write(0, self.chars(vm));
        flat.write(self.length, right.chars(vm));
        Some(flat)
    }

    #[inline]
    pub fn substring(self, vm: &Vm, start: usize, end: usize) -> Gc<StringCell> {
        let chars = self.chars(vm).slice(start..end);
        match chars.len() as u32 {
            length if length == self.length => self,
            ..MIN_SHARED_LENGTH => StringCell::new(vm, chars),
            length => {
                let (flat, offset) = self.backing(vm);
                let head = StringCell::head(length, flat.is_wide(), form::SLICE);
                StringCell::with_parts(vm, head, flat, Raw::unsigned(offset + start as u32))
            }
        }
    }

    /// The property key of the text.
    #[inline(always)]
    pub fn key(self, vm: &Vm) -> Raw {
        if self.key.get() == Raw::UNDEFINED {
            // Keys are old, so this needs no write barrier.
            self.key.set(vm.key_of_chars(self.chars(vm)));
        }
        self.key.get()
    }

    pub fn hash(self, vm: &Vm) -> u32 {
        if self.hash.get() == 0 {
            self.hash.set(vm.atoms.hash(self.chars(vm)));
        }
        self.hash.get()
    }

    #[inline]
    pub fn equals(self, vm: &Vm, other: Gc<StringCell>) -> bool {
        if self.length != other.length {
            return false;
        }
        match (self.key.get(), other.key.get()) {
            (Raw::UNDEFINED, _) | (_, Raw::UNDEFINED) => {
                self == other || self.chars(vm) == other.chars(vm)
            }
            (left, right) => left == right,
        }
    }
}
