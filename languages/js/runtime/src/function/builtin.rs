//! The native functions whose meaning the optimizer knows.

use rkyv::{Archive, Deserialize, Serialize};

/// Says which standard function a native one is, so that compiled code need not call it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Archive, Serialize, Deserialize)]
#[repr(u8)]
#[expect(missing_docs, reason = "the names are those of the language")]
pub enum Builtin {
    /// Any other.
    Other,
    Call,
    Apply,
    Abs,
    Ceil,
    Clz32,
    Cos,
    Exp,
    Floor,
    Fround,
    Imul,
    Log,
    Max,
    Min,
    Pow,
    Round,
    Sin,
    Sqrt,
    Trunc,
    CharAt,
    CharCodeAt,
    FromCharCode,
    IsArray,
    Pop,
    Push,
    HasOwnProperty,
}
