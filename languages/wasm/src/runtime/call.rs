//! Calls from the host to compiled code, and back.

use std::any::Any;
use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};

use surmise::jit::{self, Abort};

use super::thunks::Kind;
use super::{Exception, Extern, Func, InstanceData, Runtime, Tag, Val};
use crate::abi::{Callee, HostStatus};
use crate::{Error, Trap};

pub(super) type HostBody = dyn Fn(&mut Caller<'_>, &[Val]) -> Result<Vec<Val>, Error>;

pub(super) struct HostFunction {
    pub(super) record: Callee,
    pub(super) body: Box<HostBody>,
}

/// What went wrong in Rust below compiled code, which it cannot unwind through.
pub(super) enum Failure {
    Error(Error),
    Panic(Box<dyn Any + Send>),
}

/// What a host function can do with its store.
pub struct Caller<'a> {
    runtime: &'a Runtime,
    instance: Option<&'a InstanceData>,
}

impl Caller<'_> {
    /// The memory of the calling instance. It is empty if there is no such thing.
    pub fn memory(&mut self) -> &mut [u8] {
        let Some(memory) = self.instance.and_then(InstanceData::memory) else { return &mut [] };
        // SAFETY: the store is borrowed for the call, and this caller is the only way into it.
        unsafe { &mut *memory.bytes() }
    }

    /// The export of the calling instance that is called `name`.
    pub fn export(&self, name: &str) -> Option<Extern> {
        self.instance?.export(name)
    }

    /// Like [`Store::call`](super::Store::call).
    ///
    /// # Errors
    /// As there.
    pub fn call(&mut self, func: Func, args: &[Val]) -> Result<Vec<Val>, Error> {
        self.runtime.call(func, args)
    }

    /// A new exception, which the function throws by returning it in [`Error::Exception`].
    ///
    /// # Errors
    /// If the values do not fit the tag.
    pub fn new_exception(&mut self, tag: Tag, values: &[Val]) -> Result<Exception, Error> {
        self.runtime.new_exception(tag, values)
    }
}

impl Runtime {
    pub(super) fn callee(&self, func: Func) -> Result<Callee, Error> {
        // SAFETY: a function of this store is the address of a record that the store keeps.
        Ok(unsafe { *(func.0.place_in(self.id)? as *const Callee) })
    }

    pub(super) fn call(&self, func: Func, args: &[Val]) -> Result<Vec<Val>, Error> {
        let callee = self.callee(func)?;
        let ty = self.ty(callee.ty);
        let bits = self.lower_all(args, &ty.params)?;
        if callee.context == 0 {
            let results = self.run_host(callee, None, args)?;
            return self.lower_all(&results, &ty.results).map(|_| results);
        }
        let (entry, record) = (self.thunk(Kind::Enter, callee.ty)?, func.0.place_in(self.id)?);
        let mut slots = [&[0], &*bits].concat();
        slots.resize(1 + bits.len().max(ty.results.len()), 0);
        let (first, outer) = (slots.as_mut_ptr(), self.stack_end.get());
        self.stack_end.set(if outer.is_null() { first } else { outer });
        // SAFETY: the thunk is made for the callee's type, and the slots hold values of this store
        // that fit it. The code was translated from a valid module.
        let outcome = unsafe { jit::enter(entry, record, first as usize) };
        self.stack_end.set(outer);
        outcome.map_err(|abort| self.explain(abort))?;
        Ok(self.lift_all(slots.into_iter().skip(1), &ty.results))
    }

    fn explain(&self, abort: Abort) -> Error {
        match (self.failure.take(), abort) {
            (Some(Failure::Panic(payload)), _) => panic::resume_unwind(payload),
            (Some(Failure::Error(error)), _) => error,
            (None, Abort::Trap(jit::Trap { code, address, origin })) => {
                let function = (self.instances.iter())
                    .find_map(|instance| instance.module.function_at(address).map(str::to_owned));
                Trap { code, function, offset: origin.map(|origin| origin.position) }.into()
            }
            (None, Abort::Exception(address)) => {
                Error::Exception(self.exception_at(address as usize))
            }
            (None, Abort::Setup(error)) => error.into(),
            (None, Abort::Deoptimized(_) | Abort::Unimplemented(_)) => {
                unreachable!("no operator is translated to a guard")
            }
        }
    }

    /// Runs `work` for compiled code, which must trap if it gives nothing.
    pub(super) fn shielded<T>(&self, work: impl FnOnce() -> Result<T, Error>) -> Option<T> {
        self.failure.set(Some(match panic::catch_unwind(AssertUnwindSafe(work)) {
            Ok(Ok(value)) => return Some(value),
            Ok(Err(error)) => Failure::Error(error),
            Err(payload) => Failure::Panic(payload),
        }));
        None
    }

    /// Calls a host function for `instance`, with the arguments in `slots`.
    pub(super) fn call_host(
        &self,
        callee: Callee,
        instance: &InstanceData,
        slots: &[Cell<u64>],
    ) -> Result<HostStatus, Error> {
        let ty = self.ty(callee.ty);
        let args = self.lift_all(slots.iter().map(Cell::get), &ty.params);
        let (status, outputs) = match self.run_host(callee, Some(instance), &args) {
            Ok(results) => (HostStatus::Returned, self.lower_all(&results, &ty.results)?),
            Err(Error::Exception(thrown)) => {
                (HostStatus::Threw, vec![thrown.address_in(self.id)? as u64])
            }
            Err(error) => return Err(error),
        };
        slots.iter().zip(outputs).for_each(|(slot, bits)| slot.set(bits));
        Ok(status)
    }

    fn run_host(
        &self,
        callee: Callee,
        instance: Option<&InstanceData>,
        args: &[Val],
    ) -> Result<Vec<Val>, Error> {
        (self.hosts.get(callee.code).body)(&mut Caller { runtime: self, instance }, args)
    }
}
