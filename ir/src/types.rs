//! The types of values.

use std::fmt;

use rkyv::{Archive, Deserialize, Serialize};

/// The type of a node's value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Archive, Serialize, Deserialize)]
pub enum Type {
    /// No value.
    #[default]
    Void,
    /// A 32-bit integer. Also a condition, which holds when it is not zero.
    I32,
    /// A 64-bit integer.
    I64,
    /// An IEEE 754 binary32 number.
    F32,
    /// An IEEE 754 binary64 number.
    F64,
    /// An integer as wide as the target's addresses.
    Ptr,
    /// A reference that a collector traces and may move.
    Ref,
    /// A value in the VM's own encoding, which may hold a reference.
    Tagged,
    /// The lower half of a `tagged` value, on a target with 32-bit registers.
    Payload,
    /// A frame state. It exists only at compile time.
    State,
}

impl Type {
    /// The types that a value can have in a VM's IR.
    pub const VALUES: [Self; 7] =
        [Self::I32, Self::I64, Self::F32, Self::F64, Self::Ptr, Self::Ref, Self::Tagged];

    /// The name in the text form.
    pub fn name(self) -> &'static str {
        match self {
            Self::Void => "void",
            Self::I32 => "i32",
            Self::I64 => "i64",
            Self::F32 => "f32",
            Self::F64 => "f64",
            Self::Ptr => "ptr",
            Self::Ref => "ref",
            Self::Tagged => "tagged",
            Self::Payload => "payload",
            Self::State => "state",
        }
    }

    /// Whether values of this type exist at run time.
    #[inline]
    pub fn is_value(self) -> bool {
        !matches!(self, Self::Void | Self::State)
    }

    /// Whether integer arithmetic applies.
    #[inline]
    pub fn is_int(self) -> bool {
        matches!(self, Self::I32 | Self::I64 | Self::Ptr)
    }

    /// Whether float arithmetic applies.
    #[inline]
    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    /// Whether stack maps must list values of this type.
    #[inline]
    pub fn is_traced(self) -> bool {
        matches!(self, Self::Ref | Self::Tagged | Self::Payload)
    }

    /// Whether values of this type need two registers where those have 32 bits.
    #[inline]
    pub fn is_wide(self) -> bool {
        matches!(self, Self::I64 | Self::Tagged)
    }

    /// The width in bits, unless the target or the VM decides it.
    #[inline]
    pub fn fixed_bits(self) -> Option<u32> {
        match self {
            Self::I32 | Self::F32 | Self::Payload => Some(32),
            Self::I64 | Self::F64 => Some(64),
            _ => None,
        }
    }

    /// The width in bits on a target whose addresses have `pointer_bits`.
    #[inline]
    pub fn bits(self, pointer_bits: u32) -> u32 {
        match self {
            Self::Void | Self::State => 0,
            Self::I32 | Self::F32 | Self::Payload => 32,
            Self::I64 | Self::F64 | Self::Tagged => 64,
            Self::Ptr | Self::Ref => pointer_bits,
        }
    }

    /// The type as whose bits this one's are kept where addresses have `pointer_bits`: `i32` for
    /// one that the target sizes at 32 bits, and otherwise itself.
    #[inline]
    pub fn sized(self, pointer_bits: u32) -> Self {
        if pointer_bits == 32 && matches!(self, Self::Ptr | Self::Ref) { Self::I32 } else { self }
    }

    /// The form in which the IR keeps `bits`: 32-bit values are zero-extended.
    #[inline]
    pub fn wrap(self, bits: u64) -> u64 {
        if self.fixed_bits() == Some(32) { u64::from(bits as u32) } else { bits }
    }

    /// `bits` read as a signed integer of this type.
    #[inline]
    pub fn signed(self, bits: u64) -> i64 {
        if self.fixed_bits() == Some(32) { i64::from(bits as i32) } else { bits as i64 }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
