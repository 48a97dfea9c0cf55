//! The Rust functions that compiled code calls. [`Helper`] gives their signatures and effects.
//!
//! Each takes the context of a live instance, and indices that validation has checked.

use std::cell::Cell;

use super::thunks::host_slots;
use super::{InstanceData, MemoryData};
use crate::abi::{Callee, Header, Helper, HostStatus};

pub(crate) fn helper_address(helper: Helper) -> usize {
    let function = match helper {
        Helper::MemoryGrow => memory_grow as *const (),
        Helper::MemoryCopy => memory_copy as _,
        Helper::MemoryFill => memory_fill as _,
        Helper::MemoryInit => memory_init as _,
        Helper::DataDrop => data_drop as _,
        Helper::TableGrow => table_grow as _,
        Helper::TableCopy => table_copy as _,
        Helper::TableFill => table_fill as _,
        Helper::TableInit => table_init as _,
        Helper::ElemDrop => elem_drop as _,
        Helper::FindThunk => find_thunk as _,
        Helper::NewException => new_exception as _,
        Helper::CallHost => call_host as _,
    };
    function as usize
}

/// The context of the instance that is running. Only compiled code makes one.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct Running<'a>(&'a Header);

impl<'a> Running<'a> {
    fn instance(self) -> &'a InstanceData {
        // SAFETY: the header points to the instance that owns it.
        unsafe { &*(self.0.instance as *const InstanceData) }
    }

    #[inline]
    fn memory(self) -> Option<&'a MemoryData> {
        // SAFETY: the header points to a memory of the store, or else holds null.
        unsafe { (self.0.memory as *const MemoryData).as_ref() }
    }
}

#[inline]
fn failed(outcome: Option<()>) -> u32 {
    outcome.is_none().into()
}

extern "C" fn memory_grow(it: Running<'_>, pages: u32) -> u32 {
    it.memory().and_then(|memory| memory.grow(pages)).unwrap_or(u32::MAX)
}

extern "C" fn memory_copy(it: Running<'_>, to: u32, from: u32, length: u32) -> u32 {
    failed(it.memory().and_then(|memory| memory.copy(to, from, length)))
}

extern "C" fn memory_fill(it: Running<'_>, to: u32, byte: u32, length: u32) -> u32 {
    failed(it.memory().and_then(|memory| memory.fill(to, byte as u8, length)))
}

extern "C" fn memory_init(it: Running<'_>, segment: u32, to: u32, from: u32, length: u32) -> u32 {
    failed(it.instance().init_memory(segment, to, from, length))
}

extern "C" fn data_drop(it: Running<'_>, segment: u32) {
    it.instance().dropped_data[segment as usize].set(true);
}

extern "C" fn table_grow(it: Running<'_>, table: u32, value: usize, count: u32) -> u32 {
    it.instance().table(table).grow(value, count).unwrap_or(u32::MAX)
}

extern "C" fn table_copy(
    it: Running<'_>,
    table: u32,
    source: u32,
    to: u32,
    from: u32,
    length: u32,
) -> u32 {
    let instance = it.instance();
    failed(instance.table(table).copy(to, &instance.table(source), from, length))
}

extern "C" fn table_fill(it: Running<'_>, table: u32, to: u32, value: usize, length: u32) -> u32 {
    failed(it.instance().table(table).fill(to, value, length))
}

extern "C" fn table_init(
    it: Running<'_>,
    segment: u32,
    table: u32,
    to: u32,
    from: u32,
    length: u32,
) -> u32 {
    failed(it.instance().init_table(segment, table, to, from, length))
}

extern "C" fn elem_drop(it: Running<'_>, segment: u32) {
    it.instance().dropped_elements[segment as usize].set(true);
}

extern "C" fn find_thunk(it: Running<'_>, callee: &Callee, ty: u32, returns_to: usize) -> usize {
    let (instance, runtime) = (it.instance(), it.instance().runtime());
    if callee.ty != instance.types[ty as usize] {
        return 0;
    }
    it.0.callee.set(&raw const *callee as usize);
    runtime.shielded(|| runtime.thunk_for(*callee, returns_to)).unwrap_or(0)
}

extern "C" fn new_exception(it: Running<'_>, tag: u32) -> usize {
    let instance = it.instance();
    instance.runtime().allocate_exception(instance.members.tags[tag as usize])
}

/// # Safety
/// The context's callee must be a host function, and `slots` the area of the thunk for its type.
unsafe extern "C" fn call_host(it: Running<'_>, slots: *const Cell<u64>) -> HostStatus {
    let (instance, runtime) = (it.instance(), it.instance().runtime());
    // SAFETY: the caller vouches for both.
    let (callee, slots) = unsafe {
        let callee = *(it.0.callee.get() as *const Callee);
        (callee, std::slice::from_raw_parts(slots, host_slots(&runtime.ty(callee.ty))))
    };
    runtime.shielded(|| runtime.call_host(callee, instance, slots)).unwrap_or(HostStatus::Failed)
}
