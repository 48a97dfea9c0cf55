//! Short ways to build constants, tests and boxes of JavaScript values.

use surmise::ir::Type::{F64, I32, Ref, Tagged};
use surmise::ir::{Builder, Op, Value};
use surmise::vm::NanBoxing;
use surmise_js_runtime::layout::value;

pub trait Emit {
    /// The value with these bits. A number is built as a box, which folds with what unboxes it.
    fn immediate(&mut self, bits: u64) -> Value;
    fn undefined(&mut self) -> Value;
    /// Whether `tagged` has these bits.
    fn is(&mut self, tagged: Value, bits: u64) -> Value;
    fn is_not(&mut self, tagged: Value, bits: u64) -> Value;
    fn not(&mut self, condition: Value) -> Value;
    fn boolean(&mut self, condition: Value) -> Value;
    fn is_nullish(&mut self, tagged: Value) -> Value;
    /// Unboxes what is known to be a cell.
    fn as_cell(&mut self, tagged: Value) -> Value;
    /// Unboxes what is known to be an integer.
    fn as_int(&mut self, tagged: Value) -> Value;
    fn widen(&mut self, int: Value) -> Value;
}

impl Emit for Builder<'_> {
    fn immediate(&mut self, bits: u64) -> Value {
        let (ty, bits) = NanBoxing::decode(bits).unwrap_or((Tagged, bits));
        let constant = self.constant(ty, bits);
        self.boxed(constant)
    }

    fn undefined(&mut self) -> Value {
        self.constant(Tagged, value::UNDEFINED)
    }

    fn is(&mut self, tagged: Value, bits: u64) -> Value {
        self.binary_with(Op::Eq, tagged, bits.cast_signed())
    }

    fn is_not(&mut self, tagged: Value, bits: u64) -> Value {
        self.binary_with(Op::Ne, tagged, bits.cast_signed())
    }

    fn not(&mut self, condition: Value) -> Value {
        self.binary_with(Op::Eq, condition, 0)
    }

    fn boolean(&mut self, condition: Value) -> Value {
        let [yes, no] = [value::TRUE, value::FALSE].map(|bits| self.constant(Tagged, bits));
        self.select(condition, yes, no)
    }

    fn is_nullish(&mut self, tagged: Value) -> Value {
        let [is_null, is_undefined] =
            [value::NULL, value::UNDEFINED].map(|bits| self.is(tagged, bits));
        self.binary(Op::Or, is_null, is_undefined)
    }

    fn as_cell(&mut self, tagged: Value) -> Value {
        self.convert(Op::Unbox, Ref, tagged)
    }

    fn as_int(&mut self, tagged: Value) -> Value {
        self.convert(Op::Unbox, I32, tagged)
    }

    fn widen(&mut self, int: Value) -> Value {
        self.convert(Op::FromSigned, F64, int)
    }
}
