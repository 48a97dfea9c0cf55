//! Where everything is that compiled code reads and writes.
//!
//! Pointers inside these structures take 64 bits, so the offsets are the same on every target.

use std::mem::offset_of;

use crate::function::{self, Code, Frame};
use crate::heap::{self, Header, Kind, Store, Variable};
use crate::object::{self, Class, ObjectCell, Shape, View};
use crate::raw::Raw;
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
    /// The bits of the values that are neither numbers nor cells.
    value: u64 {
        UNDEFINED = Raw::UNDEFINED.bits(),
        NULL = Raw::NULL.bits(),
        FALSE = Raw::FALSE.bits(),
        TRUE = Raw::TRUE.bits(),
        HOLE = Raw::HOLE.bits(),
        THROWN = Raw::THROWN.bits(),
    }
    /// Offsets into the VM context.
    context: i32 {
        STACK_TOP = offset_of!(Vm, stack.top),
        EXCEPTION = offset_of!(Vm, exception),
        STACK_LIMIT = offset_of!(Vm, bridge.stack_limit),
        EXCHANGE = offset_of!(Vm, bridge.exchange),
        STOPPED_AT = offset_of!(Vm, bridge.stopped_at),
        COUNTDOWN = offset_of!(Vm, bridge.countdown),
        UNDEFINED = offset_of!(Vm, bridge.undefined),
        MAILBOX = offset_of!(Vm, bridge.mailbox),
        INTERRUPT = offset_of!(Vm, heap.interrupt),
        NURSERY_NEXT = offset_of!(Vm, heap.nursery.next),
        NURSERY_LIMIT = offset_of!(Vm, heap.nursery.limit),
    }
    /// Offsets into a frame.
    frame: i32 {
        CONTEXT = offset_of!(Frame, context),
        CALLEE = offset_of!(Frame, callee),
        NEW_TARGET = offset_of!(Frame, new_target),
        REGISTERS = offset_of!(Frame, this),
    }
    /// Offsets into the header of every cell.
    header: i32 {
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
        ROPE = string::form::ROPE,
    }
    /// How many inline slots the objects of some common shapes have.
    slots: u8 {
        OBJECT = object::DEFAULT_CAPACITY,
        FUNCTION = Class::Function.internal_slots(),
    }
    /// Offsets into objects, and into the internal slots of some classes.
    objects: i32 {
        OVERFLOW = offset_of!(ObjectCell, overflow),
        ELEMENTS = offset_of!(ObjectCell, elements),
        INLINE_SLOTS = inline_slot(0),
        SPARSE_LENGTH = inline_slot(object::SPARSE_LENGTH),
        FUNCTION_CODE = inline_slot(function::slot::CODE),
        FUNCTION_CONTEXT = inline_slot(function::slot::CONTEXT),
        FUNCTION_EXTRA = inline_slot(function::slot::EXTRA),
        TYPED_DATA = inline_slot(0) + offset_of!(View, data),
        TYPED_LENGTH = inline_slot(0) + offset_of!(View, length),
        TYPED_ELEMENT_TYPE = inline_slot(0) + offset_of!(View, element_type),
    }
    /// Offsets into other cells. A context is a store whose first value is its parent.
    cells: i32 {
        STORE_LENGTH = offset_of!(Store, length),
        STORE_CAPACITY = offset_of!(Store, capacity),
        STORE_VALUES = size_of::<Store>(),
        STRING_LENGTH = offset_of!(StringCell, length),
        STRING_KEY = offset_of!(StringCell, key),
        STRING_UNITS = size_of::<StringCell>(),
        SLICE_PARENT = size_of::<StringCell>() + offset_of!(Parts, left),
        SLICE_START = size_of::<StringCell>() + offset_of!(Parts, right),
        VARIABLE_VALUE = offset_of!(Variable, value),
        SHAPE_ID = offset_of!(Shape, id),
        CODE_COMPILED = offset_of!(Code, compiled),
        CODE_IS_CONSTRUCTOR = offset_of!(Code, is_constructor),
        CODE_CREATES_RECEIVER = offset_of!(Code, creates_receiver),
    }
}

// Code is compiled for one target on another, so these must not depend on the host.
const _: () = assert!(
    context::NURSERY_LIMIT == 176
        && frame::REGISTERS == 56
        && objects::INLINE_SLOTS == 24
        && objects::TYPED_LENGTH == 32
        && cells::STORE_VALUES == 16
        && cells::STRING_UNITS == 24
        && cells::CODE_CREATES_RECEIVER == 78
);
