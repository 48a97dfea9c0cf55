//! Tagged values, in the encoding of [`NanBoxing`].

use surmise::ir::Type;
use surmise::vm::NanBoxing;

use crate::object::Object;

/// A number, an object or a constant. A program cannot tell an integer from the equal double.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Value(pub u64);

impl Value {
    pub const NULL: Self = Self(NanBoxing::OTHER);
    pub const FALSE: Self = Self(NanBoxing::OTHER | 4);
    pub const TRUE: Self = Self(NanBoxing::OTHER | 5);
    /// What a helper gives when it has thrown. No program sees it.
    pub const THROWN: Self = Self(NanBoxing::OTHER | 8);

    pub fn as_int(self) -> Option<i32> {
        (self.0 >= NanBoxing::INT).then_some(self.0 as i32)
    }

    pub fn as_number(self) -> Option<f64> {
        match NanBoxing::decode(self.0)? {
            (Type::I32, bits) => Some((bits as i32).into()),
            (Type::F64, bits) => Some(f64::from_bits(bits)),
            _ => None,
        }
    }

    /// The integer that this is or equals.
    pub fn to_int(self) -> Result<i32, Fault> {
        let exact = || self.as_number().filter(|&x| f64::from(x as i32) == x).map(|x| x as i32);
        self.as_int().or_else(exact).ok_or(Fault::Type)
    }

    pub fn as_object(self) -> Option<Object> {
        (self.0 & (NanBoxing::INT | NanBoxing::OTHER) == 0).then_some(Object(self.0 as usize))
    }

    pub fn is_true(self) -> bool {
        self != Self::FALSE && self != Self::NULL
    }
}

impl From<i32> for Value {
    fn from(int: i32) -> Self {
        Self(NanBoxing::encode(Type::I32, int as u64))
    }
}

impl From<f64> for Value {
    fn from(double: f64) -> Self {
        Self(NanBoxing::encode(Type::F64, double.to_bits()))
    }
}

impl From<bool> for Value {
    fn from(truth: bool) -> Self {
        if truth { Self::TRUE } else { Self::FALSE }
    }
}

impl From<Object> for Value {
    fn from(object: Object) -> Self {
        Self(object.0 as u64)
    }
}

/// An error that the VM throws. Its value is the program's string with the same number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Type,
    Bounds,
    Stack,
    Memory,
}

impl Fault {
    pub const MESSAGES: [&str; 4] =
        ["wrong type", "index out of bounds", "stack overflow", "out of memory"];
}
