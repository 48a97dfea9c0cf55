//! Array buffers.

use std::cell::Cell;

use super::{Class, Object, ObjectCell};
use crate::cx::Cx;
use crate::error::Result;
use crate::handle::Value;
use crate::heap::{Bytes, Gc, Header, Kind};
use crate::raw::Raw;

/// The size of the largest array buffer.
pub const MAX_BUFFER_BYTES: u64 = 1 << 30;

/// The internal slot with the bytes. It is undefined once the buffer is detached.
const BYTES: u32 = 0;

/// An array buffer.
#[derive(Clone, Copy, Debug)]
pub struct ArrayBuffer<'s>(pub(super) Object<'s>);

impl<'s> ArrayBuffer<'s> {
    /// AllocateArrayBuffer.
    pub fn new(cx: &Cx<'s>, prototype: Object<'_>, length: u64) -> Result<ArrayBuffer<'s>> {
        let limit = MAX_BUFFER_BYTES.min(cx.vm.heap.limit as u64);
        if length > limit {
            return Err(cx.range_error(format_args!(
                "Invalid array buffer length: the limit is {limit} bytes"
            )));
        }
        let bytes = cx
            .vm
            .heap
            .allocate_old(Bytes { header: Header::plain(Kind::Bytes), length }, length as usize);
        let buffer = cx.blank(Class::ArrayBuffer, Some(prototype));
        buffer.inline(BYTES).set(bytes.raw());
        Ok(ArrayBuffer(cx.root_object(buffer)))
    }

    /// The buffer that a value is.
    pub fn from_value(value: Value<'s>) -> Option<ArrayBuffer<'s>> {
        value.as_instance(Class::ArrayBuffer).map(ArrayBuffer)
    }

    /// The buffer as an object.
    pub fn object(self) -> Object<'s> {
        self.0
    }

    pub(super) fn storage(self) -> Option<Gc<Bytes>> {
        self.0.gc().inline(BYTES).get().downcast()
    }

    /// The bytes, unless the buffer is detached.
    pub fn bytes<'a>(self, _: &'a Cx<'_>) -> Option<&'a [Cell<u8>]> {
        // SAFETY: that many bytes follow the cell, which is not freed while the scope is borrowed.
        self.storage().map(|bytes| unsafe {
            std::slice::from_raw_parts(bytes.trailing(), bytes.length as usize)
        })
    }

    /// The bytes, or a `TypeError` if the buffer is detached.
    pub fn attached_bytes<'a>(self, cx: &'a Cx<'_>) -> Result<&'a [Cell<u8>]> {
        self.bytes(cx).ok_or_else(|| cx.type_error("The array buffer is detached"))
    }

    /// DetachArrayBuffer. It searches the whole heap for views, so that no access need check.
    pub fn detach(self, cx: &mut Cx<'_>) {
        cx.vm.collect_minor();
        let buffer = self.0.gc();
        buffer.inline(BYTES).set(Raw::UNDEFINED);
        cx.vm.heap.for_each_old(|cell| {
            let view = cell
                .raw()
                .downcast::<ObjectCell>()
                .filter(|object| object.class() == Class::TypedArray);
            view.filter(|view| view.view().buffer.get() == buffer.raw())
                .inspect(|view| view.view().length.set(0));
        });
    }
}
