//! Instances, and all that compiled code needs while it runs.
//!
//! A store frees no instance, function, table, memory, global or tag until it is dropped, so an
//! address that compiled code or a handle holds stays good. Compiled code changes these objects
//! behind shared references, which is why they keep their contents in cells.

#![allow(unsafe_code, reason = "compiled code and the runtime share memory")]

mod call;
mod context;
mod exceptions;
mod handles;
mod helpers;
mod instance;
mod instantiate;
mod memory;
mod reservation;
mod stack;
mod store;
mod table;
mod thunks;
mod value;

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use indexmap::IndexSet;

pub use self::call::Caller;
use self::call::{Failure, HostFunction};
pub use self::exceptions::Exception;
use self::exceptions::Exceptions;
pub use self::handles::{Extern, Func, Global, Instance, Memory, Table, Tag};
use self::handles::{Handle, StoreId};
pub(crate) use self::helpers::helper_address;
use self::instance::InstanceData;
use self::memory::MemoryData;
pub use self::store::Store;
use self::table::TableData;
use self::thunks::Thunks;
pub use self::value::Val;
use crate::FuncType;

/// The contents of a [`Store`].
struct Runtime {
    id: StoreId,
    types: RefCell<IndexSet<Arc<FuncType>>>,
    instances: Arena<InstanceData>,
    hosts: Arena<HostFunction>,
    tables: Arena<TableData>,
    memories: Arena<MemoryData>,
    /// A tag is identified by its address here.
    tags: Arena<Arc<FuncType>>,
    /// The globals that belong to no instance.
    globals: Arena<Cell<u64>>,
    thunks: Thunks,
    exceptions: Exceptions,
    /// Why compiled code is about to trap, if the reason lies in Rust.
    failure: Cell<Option<Failure>>,
    /// While code runs, the slot in which its outermost entry has put the end of its stack.
    stack_end: Cell<*const u64>,
}

impl Runtime {
    /// The store's index for `ty`.
    fn intern(&self, ty: &Arc<FuncType>) -> usize {
        self.types.borrow_mut().insert_full(ty.clone()).0
    }

    fn ty(&self, index: usize) -> Arc<FuncType> {
        self.types.borrow()[index].clone()
    }

    fn handle(&self, place: usize) -> Handle {
        Handle::new(self.id, place)
    }
}

/// Objects that never move, and that can be added to while others are in use.
struct Arena<T>(RefCell<Vec<Rc<T>>>);

impl<T> Arena<T> {
    fn new() -> Self {
        Self(RefCell::default())
    }

    fn len(&self) -> usize {
        self.0.borrow().len()
    }

    fn add(&self, object: T) -> usize {
        self.0.borrow_mut().push(Rc::new(object));
        self.len() - 1
    }

    fn get(&self, index: usize) -> Rc<T> {
        self.0.borrow()[index].clone()
    }

    fn iter(&self) -> impl Iterator<Item = Rc<T>> {
        (0..self.len()).map(|index| self.get(index))
    }
}

/// The `length` places from `start` on, if there are that many below `size`.
#[inline]
fn span(start: u32, length: u32, size: usize) -> Option<Range<usize>> {
    let end = (start as usize).checked_add(length as usize)?;
    (end <= size).then_some(start as usize..end)
}
