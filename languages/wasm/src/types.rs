//! The types of values, and of the things that modules import and export.

use std::sync::Arc;

use surmise::ir::{Convention, Signature, Type};

/// The type of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ValType {
    /// `i32`.
    I32,
    /// `i64`.
    I64,
    /// `f32`.
    F32,
    /// `f64`.
    F64,
    /// `funcref`.
    FuncRef,
    /// `externref`.
    ExternRef,
    /// `exnref`.
    ExnRef,
}

impl ValType {
    /// Converts a type that validation has admitted.
    pub(crate) fn of(ty: wasmparser::ValType) -> Self {
        match ty {
            wasmparser::ValType::I32 => Self::I32,
            wasmparser::ValType::I64 => Self::I64,
            wasmparser::ValType::F32 => Self::F32,
            wasmparser::ValType::F64 => Self::F64,
            wasmparser::ValType::FUNCREF => Self::FuncRef,
            wasmparser::ValType::EXTERNREF => Self::ExternRef,
            wasmparser::ValType::Ref(_) => Self::ExnRef,
            wasmparser::ValType::V128 => unreachable!("validation refuses SIMD"),
        }
    }

    pub(crate) fn ir(self) -> Type {
        match self {
            Self::I32 => Type::I32,
            Self::I64 => Type::I64,
            Self::F32 => Type::F32,
            Self::F64 => Type::F64,
            Self::FuncRef | Self::ExternRef | Self::ExnRef => Type::Ptr,
        }
    }
}

/// The type of a function, or of a tag, which has no results.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FuncType {
    /// What it takes.
    pub params: Box<[ValType]>,
    /// What it gives.
    pub results: Box<[ValType]>,
}

impl FuncType {
    /// The type with these parameters and results.
    pub fn new(params: &[ValType], results: &[ValType]) -> Self {
        Self { params: params.into(), results: results.into() }
    }

    pub(crate) fn signature(&self) -> Signature {
        let lower = |types: &[ValType]| types.iter().map(|ty| ty.ir()).collect::<Vec<_>>();
        Signature::new(Convention::Fast, &lower(&self.params), &lower(&self.results))
    }
}

/// The size of a memory in pages, or of a table in elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// The least that it has.
    pub min: u32,
    /// The most that it may grow to.
    pub max: Option<u32>,
}

impl Limits {
    /// Converts limits that validation has found to have 32 bits.
    pub(crate) fn of(min: u64, max: Option<u64>) -> Self {
        Self { min: min as u32, max: max.map(|max| max as u32) }
    }

    /// Whether every size that these limits allow is allowed by `other`.
    pub(crate) fn are_within(self, other: Self) -> bool {
        self.min >= other.min
            && other.max.is_none_or(|most| self.max.is_some_and(|max| max <= most))
    }
}

/// The type of a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TableType {
    /// The references that it holds.
    pub element: ValType,
    /// How many.
    pub limits: Limits,
}

/// The type of a global.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GlobalType {
    /// The type of its value.
    pub content: ValType,
    /// Whether the value can change.
    pub mutable: bool,
}

/// The type of an import.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ExternType {
    /// A function.
    Func(Arc<FuncType>),
    /// A table.
    Table(TableType),
    /// A memory.
    Memory(Limits),
    /// A global.
    Global(GlobalType),
    /// A tag.
    Tag(Arc<FuncType>),
}
