//! Values as the host sees them, and as the bits that compiled code sees.

use std::cell::Cell;
use std::num::NonZeroUsize;

use super::{Exception, Func, Global, Runtime};
use crate::{Error, ValType};

/// A value. A reference is `None` if it is null.
#[derive(Clone, Debug, PartialEq)]
pub enum Val {
    /// An `i32`.
    I32(i32),
    /// An `i64`.
    I64(i64),
    /// An `f32`.
    F32(f32),
    /// An `f64`.
    F64(f64),
    /// A `funcref`.
    FuncRef(Option<Func>),
    /// An `externref`: a number whose meaning is up to the host.
    ExternRef(Option<NonZeroUsize>),
    /// An `exnref`.
    ExnRef(Option<Exception>),
}

impl Runtime {
    /// The bits of `value`, which must have the type `ty`.
    pub(super) fn lower(&self, value: &Val, ty: ValType) -> Result<u64, Error> {
        Ok(match (value, ty) {
            (&Val::I32(value), ValType::I32) => (value as u32).into(),
            (&Val::I64(value), ValType::I64) => value as u64,
            (Val::F32(value), ValType::F32) => value.to_bits().into(),
            (Val::F64(value), ValType::F64) => value.to_bits(),
            (Val::FuncRef(None), ValType::FuncRef) | (Val::ExnRef(None), ValType::ExnRef) => 0,
            (Val::FuncRef(Some(func)), ValType::FuncRef) => func.0.place_in(self.id)? as u64,
            (Val::ExnRef(Some(thrown)), ValType::ExnRef) => thrown.address_in(self.id)? as u64,
            (Val::ExternRef(number), ValType::ExternRef) => number.map_or(0, |n| n.get() as u64),
            _ => return Err(Error::Misuse("a value has the wrong type")),
        })
    }

    /// The value of type `ty` that compiled code or [`Self::lower`] has given these bits.
    pub(super) fn lift(&self, bits: u64, ty: ValType) -> Val {
        let reference = NonZeroUsize::new(bits as usize);
        match ty {
            ValType::I32 => Val::I32(bits as i32),
            ValType::I64 => Val::I64(bits as i64),
            ValType::F32 => Val::F32(f32::from_bits(bits as u32)),
            ValType::F64 => Val::F64(f64::from_bits(bits)),
            ValType::FuncRef => Val::FuncRef(reference.map(|at| Func(self.handle(at.get())))),
            ValType::ExternRef => Val::ExternRef(reference),
            ValType::ExnRef => Val::ExnRef(reference.map(|at| self.exception_at(at.get()))),
        }
    }

    pub(super) fn lower_all(&self, values: &[Val], types: &[ValType]) -> Result<Vec<u64>, Error> {
        if values.len() != types.len() {
            return Err(Error::Misuse("there are too many or too few values"));
        }
        values.iter().zip(types).map(|(value, &ty)| self.lower(value, ty)).collect()
    }

    pub(super) fn lift_all(&self, bits: impl Iterator<Item = u64>, types: &[ValType]) -> Vec<Val> {
        types.iter().zip(bits).map(|(&ty, bits)| self.lift(bits, ty)).collect()
    }

    /// The slot that holds the value of `global`.
    pub(super) fn slot(&self, global: Global) -> Result<&Cell<u64>, Error> {
        // SAFETY: a global of this store is the address of an aligned slot that the store keeps.
        Ok(unsafe { &*(global.0.place_in(self.id)? as *const _) })
    }
}
