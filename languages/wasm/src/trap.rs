//! Traps, in the words of the specification.

use std::fmt;

use surmise::ir::TrapCode;

pub(crate) const TABLE_OUT_OF_BOUNDS: TrapCode = TrapCode::custom(0);
pub(crate) const UNDEFINED_ELEMENT: TrapCode = TrapCode::custom(1);
pub(crate) const UNINITIALIZED_ELEMENT: TrapCode = TrapCode::custom(2);
pub(crate) const TYPE_MISMATCH: TrapCode = TrapCode::custom(3);
pub(crate) const INVALID_CONVERSION: TrapCode = TrapCode::custom(4);
pub(crate) const NULL_EXCEPTION: TrapCode = TrapCode::custom(5);
/// Leaves compiled code after a failure in Rust, which the store has on record.
pub(crate) const HOST_FAILURE: TrapCode = TrapCode::custom(6);

/// A trap, and where it happened.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Trap {
    /// Why.
    pub code: TrapCode,
    /// The symbol of the function that was running, if one was.
    pub function: Option<String>,
    /// The instruction's offset in its module. A stack overflow has none.
    pub offset: Option<u32>,
}

impl Trap {
    /// What the specification calls it.
    pub fn message(&self) -> String {
        match self.code {
            TrapCode::UNREACHABLE => "unreachable",
            TABLE_OUT_OF_BOUNDS => "out of bounds table access",
            UNDEFINED_ELEMENT => "undefined element",
            UNINITIALIZED_ELEMENT => "uninitialized element",
            TYPE_MISMATCH => "indirect call type mismatch",
            INVALID_CONVERSION => "invalid conversion to integer",
            NULL_EXCEPTION => "null exception reference",
            code => return code.to_string(),
        }
        .to_owned()
    }
}

impl From<TrapCode> for Trap {
    fn from(code: TrapCode) -> Self {
        Self { code, function: None, offset: None }
    }
}

impl fmt::Display for Trap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message())?;
        if let Some(function) = &self.function {
            write!(f, " in function `{function}`")?;
        }
        self.offset.map_or(Ok(()), |offset| write!(f, " at offset {offset:#x}"))
    }
}

impl std::error::Error for Trap {}
