//! Where everything is that compiled code reads and writes.
//!
//! Pointers inside these structures take 64 bits, so the offsets are the same on every target.

use std::mem::offset_of;

use crate::feedback::{
    self, Action, CacheEntry, CacheState, CallSite, GlobalCache, Keyed, PropertyCache,
};
use crate::function::{self, Code, Frame};
use crate::heap::{self, Header, Kind, Store, Variable, Watch};
use crate::object::{self, ObjectCell, Shape, View};
use crate::raw::{self, Raw};
use crate::string::{self, Parts, StringCell};
use crate::vm::Vm;

macro_rules! constants {
    ($($(#[doc = $doc:literal])+ $module:ident: $type:ty { $($name:ident = $value:expr,)+ })+) => {$(
        $(#[doc = $doc])+
        pub mod $module {
            use super::*;
            $(#[doc = concat!("`", stringify!($value), "`")] pub const $name: $type = $value as $type;)+
        }
    )+};
}

const fn inline_slot(index: u32) -> usize {
    ObjectCell::size_for(index as u8)
}

constants! {
    /// The bits of values. A value is a pointer to a cell if it has none of `NOT_CELL_MASK`.
    value: u64 {
        NOT_CELL_MASK = raw::NOT_CELL_MASK,
        INT_TAG = raw::INT_TAG,
        DOUBLE_OFFSET = raw::DOUBLE_OFFSET,
        UNDEFINED = Raw::UNDEFINED.bits(),
        NULL = Raw::NULL.bits(),
        FALSE = Raw::FALSE.bits(),
        TRUE = Raw::TRUE.bits(),
        HOLE = Raw::HOLE.bits(),
        THROWN = Raw::THROWN.bits(),
    }
    /// Offsets into the VM context.
    context: usize {
        FRAME = offset_of!(Vm, stack.frame),
        STACK_TOP = offset_of!(Vm, stack.top),
        STACK_LIMIT = offset_of!(Vm, stack.limit),
        NATIVE_STACK_LIMIT = offset_of!(Vm, native_stack_limit),
        EXCEPTION = offset_of!(Vm, exception),
        EMPTY_ELEMENTS = offset_of!(Vm, empty_store),
        PLAIN_INDEXED_PROTOTYPES = offset_of!(Vm, plain_indexed_prototypes),
        HEAP = offset_of!(Vm, heap),
        INTERRUPT = offset_of!(Vm, heap.interrupt),
        NURSERY_NEXT = offset_of!(Vm, heap.nursery.next),
        NURSERY_LIMIT = offset_of!(Vm, heap.nursery.limit),
    }
    /// Offsets into a frame. The arguments, and then the other registers, follow `THIS`.
    frame: usize {
        CALLER = offset_of!(Frame, caller),
        PC = offset_of!(Frame, pc),
        ARGUMENT_COUNT = offset_of!(Frame, argument_count),
        FLAGS = offset_of!(Frame, flags),
        CODE = offset_of!(Frame, code),
        CONTEXT = offset_of!(Frame, context),
        CALLEE = offset_of!(Frame, callee),
        NEW_TARGET = offset_of!(Frame, new_target),
        THIS = offset_of!(Frame, this),
    }
    /// Offsets into the header of every cell.
    header: usize {
        SHAPE = offset_of!(Header, shape),
        KIND = offset_of!(Header, kind),
        STATE = offset_of!(Header, state),
        VARIANT = offset_of!(Header, variant),
        EXTRA = offset_of!(Header, extra),
    }
    /// The values of header bytes. Storing a `YOUNG` cell into a `WATCHED` one needs the barrier.
    tag: u8 {
        OBJECT = Kind::Object,
        STRING = Kind::String,
        SYMBOL = Kind::Symbol,
        BIGINT = Kind::BigInt,
        STORE = Kind::Store,
        YOUNG = heap::state::YOUNG,
        WATCHED = heap::state::WATCHED,
        HOLEY_ELEMENTS = object::element_kind::HOLEY,
        DOUBLE_ELEMENTS = object::element_kind::DOUBLE,
        GENERIC_ELEMENTS = object::element_kind::GENERIC,
        WIDE_STRING = string::encoding::WIDE,
        FLAT_STRING = string::form::FLAT,
        SLICED_STRING = string::form::SLICE,
        ROPE = string::form::ROPE,
    }
    /// Offsets into objects, and into the internal slots of some classes.
    objects: usize {
        OVERFLOW = offset_of!(ObjectCell, overflow),
        ELEMENTS = offset_of!(ObjectCell, elements),
        INLINE_SLOTS = inline_slot(0),
        FUNCTION_CODE = inline_slot(function::slot::CODE),
        FUNCTION_CONTEXT = inline_slot(function::slot::CONTEXT),
        FUNCTION_EXTRA = inline_slot(function::slot::EXTRA),
        TYPED_DATA = inline_slot(0) + offset_of!(View, data),
        TYPED_LENGTH = inline_slot(0) + offset_of!(View, length),
        TYPED_ELEMENT_TYPE = inline_slot(0) + offset_of!(View, element_type),
        ARGUMENTS_CONTEXT = inline_slot(object::mapped::CONTEXT),
        COROUTINE_STATE = inline_slot(crate::coroutine::slot::STATE),
        COROUTINE_FRAME = inline_slot(crate::coroutine::slot::FRAME),
        COROUTINE_OFFSET = inline_slot(crate::coroutine::slot::OFFSET),
    }
    /// Offsets into other cells. A context is a store whose first value is its parent.
    cells: usize {
        STORE_LENGTH = offset_of!(Store, length),
        STORE_CAPACITY = offset_of!(Store, capacity),
        STORE_VALUES = size_of::<Store>(),
        STRING_LENGTH = offset_of!(StringCell, length),
        STRING_KEY = offset_of!(StringCell, key),
        STRING_UNITS = size_of::<StringCell>(),
        STRING_LEFT = size_of::<StringCell>() + offset_of!(Parts, left),
        STRING_RIGHT = size_of::<StringCell>() + offset_of!(Parts, right),
        VARIABLE_VALUE = offset_of!(Variable, value),
        WATCH_HOLDS = offset_of!(Watch, holds),
        SHAPE_PROTOTYPE = offset_of!(Shape, prototype),
        SHAPE_ID = offset_of!(Shape, id),
        CODE_ENTRY = offset_of!(Code, entry),
        CODE_FEEDBACK = offset_of!(Code, feedback),
        CODE_CONSTANTS = offset_of!(Code, constants),
        CODE_CALLS = offset_of!(Code, calls),
        CODE_MODE = offset_of!(Code, mode),
    }
    /// Offsets into feedback slots.
    slots: usize {
        CACHE_FIRST_ENTRY = offset_of!(PropertyCache, first),
        CACHE_OTHER_ENTRIES = offset_of!(PropertyCache, others),
        CACHE_STATE = offset_of!(PropertyCache, state),
        ENTRY_SHAPE = offset_of!(CacheEntry, shape),
        ENTRY_HITS = offset_of!(CacheEntry, hits),
        ENTRY_NEXT_SHAPE = offset_of!(CacheEntry, next_shape),
        ENTRY_INDEX = offset_of!(CacheEntry, index),
        ENTRY_ACTION = offset_of!(CacheEntry, action),
        ENTRY_TARGET = offset_of!(CacheEntry, target),
        ENTRY_WATCH = offset_of!(CacheEntry, watch),
        ENTRY_SIZE = size_of::<CacheEntry>(),
        GLOBAL_VARIABLE = offset_of!(GlobalCache, variable),
        CALL_TARGET = offset_of!(CallSite, target),
        CALL_COUNT = offset_of!(CallSite, calls),
        KEYED_ELEMENT_KINDS = offset_of!(Keyed, element_kinds),
        KEYED_OUT_OF_BOUNDS = offset_of!(Keyed, out_of_bounds),
        OPERANDS_INT = offset_of!(feedback::Operands, int),
        OPERANDS_DOUBLE = offset_of!(feedback::Operands, double),
    }
    /// The values of the bytes of inline caches that compiled code tests.
    caches: u8 {
        INLINE = Action::Inline,
        OVERFLOW = Action::Overflow,
        CONSTANT = Action::Constant,
        MEGAMORPHIC = CacheState::Megamorphic,
    }
}

// Code is compiled for one target on another, so these must not depend on the host.
const _: () = assert!(
    context::NURSERY_LIMIT == 72
        && frame::THIS == 56
        && objects::INLINE_SLOTS == 24
        && objects::TYPED_LENGTH == 32
        && cells::STORE_VALUES == 16
        && cells::STRING_UNITS == 24
        && cells::CODE_CALLS == 56
        && slots::CACHE_STATE == 48
);

/// The name and address of each function that compiled code may call. All use the C convention.
pub fn runtime_functions() -> Vec<(&'static str, *const ())> {
    use crate::operations::property::{probe_keyed, probe_load, probe_store};
    let mut functions = crate::operations::addresses();
    functions.extend([
        ("probe_load", probe_load as *const ()),
        ("probe_store", probe_store as *const ()),
        ("probe_keyed", probe_keyed as *const ()),
        ("record_write", heap::Heap::record_write as *const ()),
        ("resume", crate::interpreter::resume as *const ()),
    ]);
    functions
}
