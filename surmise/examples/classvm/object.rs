//! How objects lie in memory, in words of eight bytes.
//!
//! | Kind | Word 0 | Word 1 | From word 2 |
//! |---|---|---|---|
//! | Instance | Class | Fields | Fields |
//! | Array | Class | Length | Elements |
//! | String | Class | Length | Bytes |
//! | Closure | Class | Method | Captured values |

use std::cell::Cell;
use std::slice;

use crate::bytecode::Kind;
use crate::classes::Class;
use crate::value::Value;
use crate::vm::Method;

pub const WORD: usize = 8;
/// The word of an instance's first field, and of another object's length or method.
pub const FIELDS: usize = 1;
/// The word of the first element or captured value.
pub const ITEMS: usize = 2;

/// The address of an object. It and what it lends hold until the next allocation or call, so
/// whatever must last longer is kept where the collector looks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Object(pub usize);

impl Object {
    fn place<'a, T>(self, word: usize) -> &'a Cell<T> {
        // SAFETY: each caller names a word that an object of its kind has.
        unsafe { &*((self.0 + word * WORD) as *const Cell<T>) }
    }

    /// Word 0: the address of the class, unless the collector has put another there.
    pub fn header<'a>(self) -> &'a Cell<usize> {
        self.place(0)
    }

    pub fn class<'a>(self) -> &'a Class {
        self.place(0).get()
    }

    pub fn length<'a>(self) -> &'a Cell<u32> {
        self.place(FIELDS)
    }

    pub fn method<'a>(self) -> &'a Cell<&'a Method> {
        self.place(FIELDS)
    }

    pub fn field<'a>(self, index: u32) -> &'a Cell<Value> {
        self.place(FIELDS + index as usize)
    }

    pub fn item<'a>(self, index: u32) -> &'a Cell<Value> {
        self.place(ITEMS + index as usize)
    }

    pub fn bytes<'a>(self) -> &'a [Cell<u8>] {
        // SAFETY: a string has as many bytes as its length says.
        unsafe { slice::from_raw_parts((self.0 + ITEMS * WORD) as _, self.length().get() as usize) }
    }

    /// The word of its first value, and its size in words.
    pub fn extent(self) -> (usize, usize) {
        let class = self.class();
        match class.kind {
            Kind::Instance | Kind::Interface => (FIELDS, FIELDS + class.fields as usize),
            Kind::Array => (ITEMS, ITEMS + self.length().get() as usize),
            Kind::Closure => (ITEMS, ITEMS + self.method().get().captures as usize),
            Kind::String => [ITEMS + self.bytes().len().div_ceil(WORD); 2].into(),
        }
    }

    /// Its fields, elements or captured values.
    pub fn values<'a>(self) -> &'a [Cell<Value>] {
        let (first, end) = self.extent();
        // SAFETY: those words are the object's.
        unsafe { slice::from_raw_parts((self.0 + first * WORD) as _, end - first) }
    }
}
