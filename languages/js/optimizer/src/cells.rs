//! Reads what never changes in a cell.
//!
//! The four bytes after the shape are read and written as one word, so that those of a new cell
//! fold. Of that word, the collector's state is always masked away.

use surmise::ir::Type::{I32, I64, Ptr, Tagged};
use surmise::ir::{Access, Builder, Heap, Op, Value, Width};
use surmise_js_runtime::Class;
use surmise_js_runtime::layout::{cells, header, objects, tag};

pub const fn fixed(offset: i32) -> Access {
    Access::new(Heap::IMMUTABLE, offset)
}

/// A byte of the header, in its place in the word.
pub const fn header_bits(offset: i32, byte: u8) -> i64 {
    (byte as i64) << (8 * (offset - header::KIND))
}

/// The word of a new cell.
pub const fn new_header(kind: u8, variant: u8, extra: u8) -> i32 {
    let state = header_bits(header::STATE, tag::YOUNG);
    (kind as i64
        | state
        | header_bits(header::VARIANT, variant)
        | header_bits(header::EXTRA, extra)) as i32
}

pub trait Cells {
    /// One byte of the header, left in its place.
    fn header_byte(&mut self, cell: Value, heap: Heap, offset: i32) -> Value;
    fn has_kind(&mut self, cell: Value, kind: u8) -> Value;
    /// Whether a cell is an object of a class between two. No other cell has such a variant.
    fn has_class_within(&mut self, cell: Value, first: Class, last: Class) -> Value;
    fn has_class(&mut self, cell: Value, class: Class) -> Value;
    fn is_callable(&mut self, cell: Value) -> Value;
    /// The address of a callable object's code cell, which never moves.
    fn code_of(&mut self, function: Value) -> Value;
    fn context_of(&mut self, function: Value) -> Value;
    fn fixed_byte(&mut self, cell: Value, offset: i32) -> Value;
    fn string_length(&mut self, string: Value) -> Value;
}

impl Cells for Builder<'_> {
    fn header_byte(&mut self, cell: Value, heap: Heap, offset: i32) -> Value {
        let word = self.load_field(I32, cell, Access::new(heap, header::KIND));
        self.binary_with(Op::And, word, header_bits(offset, u8::MAX))
    }

    fn has_kind(&mut self, cell: Value, kind: u8) -> Value {
        let own = self.header_byte(cell, Heap::IMMUTABLE, header::KIND);
        self.binary_with(Op::Eq, own, kind.into())
    }

    fn has_class_within(&mut self, cell: Value, first: Class, last: Class) -> Value {
        let [first, last] = [first, last].map(|class| header_bits(header::VARIANT, class as u8));
        let own = self.header_byte(cell, Heap::IMMUTABLE, header::VARIANT);
        let distance = self.binary_with(Op::Sub, own, first);
        self.binary_with(Op::LeU, distance, last - first)
    }

    fn has_class(&mut self, cell: Value, class: Class) -> Value {
        let own = self.header_byte(cell, Heap::IMMUTABLE, header::VARIANT);
        self.binary_with(Op::Eq, own, header_bits(header::VARIANT, class as u8))
    }

    fn is_callable(&mut self, cell: Value) -> Value {
        self.has_class_within(cell, Class::Function, Class::CallableProxy)
    }

    fn code_of(&mut self, function: Value) -> Value {
        let bits = self.load_field(I64, function, fixed(objects::FUNCTION_CODE));
        self.convert(Op::Bitcast, Ptr, bits)
    }

    fn context_of(&mut self, function: Value) -> Value {
        self.load_field(Tagged, function, fixed(objects::FUNCTION_CONTEXT))
    }

    fn fixed_byte(&mut self, cell: Value, offset: i32) -> Value {
        self.load_field(I32, cell, fixed(offset).width(Width::U8))
    }

    fn string_length(&mut self, string: Value) -> Value {
        self.load_field(I32, string, fixed(cells::STRING_LENGTH))
    }
}
