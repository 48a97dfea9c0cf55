//! Typed arrays.

use std::cell::Cell;

use super::own::Own;
use super::{ArrayBuffer, Attributes, Class, Descriptor, Object, ObjectCell};
use crate::bigint;
use crate::cx::Cx;
use crate::error::Result;
use crate::handle::Value;
use crate::heap::{Gc, Word};
use crate::key::Key;
use crate::number::{self, to_int32};
use crate::raw::Raw;
use crate::string::{Chars, StringCell};
use crate::vm::Vm;

/// The type of the elements of a typed array.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
#[expect(missing_docs, reason = "these are the element types of the language")]
pub enum ElementType {
    Int8,
    Uint8,
    Uint8Clamped,
    Int16,
    Uint16,
    Int32,
    Uint32,
    Float32,
    Float64,
    BigInt64,
    BigUint64,
}

impl ElementType {
    /// The size of one element in bytes.
    #[inline]
    pub const fn size(self) -> usize {
        match self {
            Self::Int8 | Self::Uint8 | Self::Uint8Clamped => 1,
            Self::Int16 | Self::Uint16 => 2,
            Self::Int32 | Self::Uint32 | Self::Float32 => 4,
            Self::Float64 | Self::BigInt64 | Self::BigUint64 => 8,
        }
    }

    /// Whether the elements are big integers.
    #[inline]
    pub fn is_bigint(self) -> bool {
        matches!(self, Self::BigInt64 | Self::BigUint64)
    }

    /// Converts a value, and returns the bits of the element in the low bytes.
    pub fn encode<'s>(self, cx: &mut Cx<'s>, value: Value<'s>) -> Result<u64> {
        if self.is_bigint() {
            Ok(value.to_bigint(cx)?.low_bits())
        } else {
            Ok(self.encode_number(value.to_number(cx)?))
        }
    }

    #[inline]
    fn encode_number(self, number: f64) -> u64 {
        match self {
            Self::Float64 => number.to_bits(),
            Self::Float32 => (number as f32).to_bits().into(),
            Self::Uint8Clamped => (number.round_ties_even() as u8).into(),
            _ => to_int32(number).cast_unsigned().into(),
        }
    }

    /// The value of an element whose bits are in the low bytes.
    pub fn decode<'s>(self, cx: &Cx<'s>, bits: u64) -> Value<'s> {
        let bytes = Cell::new(bits.to_le());
        // SAFETY: the word is aligned, and as large as any element.
        cx.root(unsafe { self.load(cx.vm, bytes.as_ptr().cast(), 0) })
    }

    /// # Safety
    ///
    /// `data` must be aligned for this type, and hold more than `index` elements.
    #[inline(always)]
    unsafe fn load(self, vm: &Vm, data: *const u8, index: usize) -> Raw {
        // SAFETY: the caller vouches for the element.
        unsafe {
            match self {
                Self::Int8 => Raw::int(data.cast::<i8>().add(index).read().into()),
                Self::Uint8 | Self::Uint8Clamped => Raw::int(data.add(index).read().into()),
                Self::Int16 => Raw::int(data.cast::<i16>().add(index).read().into()),
                Self::Uint16 => Raw::int(data.cast::<u16>().add(index).read().into()),
                Self::Int32 => Raw::int(data.cast::<i32>().add(index).read()),
                Self::Uint32 => Raw::unsigned(data.cast::<u32>().add(index).read()),
                Self::Float32 => Raw::any_double(data.cast::<f32>().add(index).read().into()),
                Self::Float64 => Raw::any_double(data.cast::<f64>().add(index).read()),
                Self::BigInt64 | Self::BigUint64 => {
                    self.box_bigint(vm, data.cast::<u64>().add(index).read())
                }
            }
        }
    }

    #[cold]
    fn box_bigint(self, vm: &Vm, bits: u64) -> Raw {
        let value = if self == Self::BigInt64 { bits.cast_signed().into() } else { bits.into() };
        bigint::allocate(&vm.heap, &value).raw()
    }
}

/// How many of a view's words are not values.
pub const UNTRACED_SLOTS: u32 = 2;

/// The internal slots of a typed array.
#[repr(C)]
pub struct View {
    /// The first element. It is aligned, and its buffer keeps it alive.
    pub data: Word<*mut u8>,
    /// The number of elements, which is zero once the buffer is detached.
    pub length: Cell<u32>,
    pub element_type: ElementType,
    pub buffer: Cell<Raw>,
    pub byte_offset: Raw,
}

impl View {
    #[inline(always)]
    pub fn get(&self, vm: &Vm, index: u32) -> Option<Raw> {
        // SAFETY: the index is in bounds.
        (index < self.length.get())
            .then(|| unsafe { self.element_type.load(vm, self.data.0, index as usize) })
    }

    /// Writes the low bytes of `bits`, unless the index is out of bounds.
    #[inline(always)]
    fn set_bits(&self, index: u32, bits: u64) {
        if index >= self.length.get() {
            return;
        }
        let (data, index) = (self.data.0, index as usize);
        // SAFETY: the index is in bounds, and the data is aligned.
        unsafe {
            match self.element_type.size() {
                1 => data.add(index).write(bits as u8),
                2 => data.cast::<u16>().add(index).write(bits as u16),
                4 => data.cast::<u32>().add(index).write(bits as u32),
                _ => data.cast::<u64>().add(index).write(bits),
            }
        }
    }

    /// Assigns to an index in bounds, if the value needs no conversion that could run JavaScript.
    #[inline(always)]
    pub fn try_set(&self, index: u32, value: Raw) -> bool {
        use ElementType::{Int8, Int16, Int32, Uint8, Uint16, Uint32};
        let bits = match (self.element_type, value.as_int(), value.as_number()) {
            (Int8 | Uint8 | Int16 | Uint16 | Int32 | Uint32, Some(int), _) => {
                int.cast_unsigned().into()
            }
            (element_type, _, Some(number)) if !element_type.is_bigint() => {
                element_type.encode_number(number)
            }
            _ => return false,
        };
        self.set_bits(index, bits);
        index < self.length.get()
    }
}

/// Whether CanonicalNumericIndexString finds a number in a string.
pub(super) fn is_numeric(chars: Chars<'_>) -> bool {
    let could_be =
        chars.get(0).is_some_and(|first| matches!(first as u8, b'0'..=b'9' | b'-' | b'I' | b'N'));
    could_be
        && (chars == Chars::Latin1(b"-0")
            || number::with_text(number::parse(chars), |text| chars == Chars::Latin1(text)))
}

impl Gc<ObjectCell> {
    #[inline(always)]
    pub fn view<'a>(self) -> &'a View {
        debug_assert_eq!(self.class(), Class::TypedArray);
        // SAFETY: the internal slots of a typed array are a view.
        unsafe { &*self.trailing() }
    }

    /// What a typed array has under a key, if that is numeric.
    pub fn typed_own(self, vm: &Vm, key: Raw) -> Option<Own> {
        match key.key_index() {
            Some(index) => Some(
                self.view()
                    .get(vm, index)
                    .map_or(Own::Blocked, |it| Own::Data(it, Attributes::PLAIN)),
            ),
            None => is_numeric(key.downcast::<StringCell>()?.chars(vm)).then_some(Own::Blocked),
        }
    }
}

/// A typed array.
#[derive(Clone, Copy, Debug)]
pub struct TypedArray<'s>(pub(super) Object<'s>);

impl<'s> TypedArray<'s> {
    /// A view of `length` elements from a byte offset on. Throws unless they lie in the buffer.
    pub fn new(
        cx: &Cx<'s>,
        prototype: Object<'_>,
        element_type: ElementType,
        buffer: ArrayBuffer<'_>,
        byte_offset: u64,
        length: u64,
    ) -> Result<TypedArray<'s>> {
        let (bytes, size) = (buffer.attached_bytes(cx)?, element_type.size() as u64);
        let end = length.saturating_mul(size).saturating_add(byte_offset);
        if !byte_offset.is_multiple_of(size) || end > bytes.len() as u64 {
            return Err(cx.range_error("The typed array is misaligned or outside its buffer"));
        }
        let view = View {
            data: Word(bytes[byte_offset as usize..].as_ptr().cast_mut().cast()),
            length: Cell::new(length as u32),
            element_type,
            buffer: buffer.0.0.raw().into(),
            byte_offset: Raw::unsigned(byte_offset as u32),
        };
        let array = cx.blank(Class::TypedArray, Some(prototype));
        // SAFETY: the class has as many internal slots as a view has words.
        unsafe { array.trailing::<View>().write(view) };
        Ok(TypedArray(cx.root_object(array)))
    }

    /// The typed array that a value is.
    #[inline]
    pub fn from_value(value: Value<'s>) -> Option<TypedArray<'s>> {
        value.as_instance(Class::TypedArray).map(TypedArray)
    }

    /// The array as an object.
    pub fn object(self) -> Object<'s> {
        self.0
    }

    /// The type of its elements.
    pub fn element_type(self) -> ElementType {
        self.0.gc().view().element_type
    }

    /// The number of elements, which is zero if the buffer is detached.
    #[inline]
    pub fn length(self) -> u64 {
        self.0.gc().view().length.get().into()
    }

    /// Where in its buffer it starts.
    pub fn byte_offset(self) -> u64 {
        self.0.gc().view().byte_offset.low_bits().into()
    }

    /// Its buffer.
    pub fn buffer<'t>(self, cx: &Cx<'t>) -> ArrayBuffer<'t> {
        ArrayBuffer(Object(cx.root(self.0.gc().view().buffer.get())))
    }

    /// Its part of the buffer, or a `TypeError` if that is detached.
    pub fn bytes<'a>(self, cx: &'a Cx<'_>) -> Result<&'a [Cell<u8>]> {
        let bytes = &self.buffer(cx).attached_bytes(cx)?[self.byte_offset() as usize..];
        Ok(&bytes[..self.length() as usize * self.element_type().size()])
    }

    /// The element at an index, or undefined.
    pub fn get<'t>(self, cx: &Cx<'t>, index: u64) -> Value<'t> {
        cx.root(
            u32::try_from(index)
                .ok()
                .and_then(|index| self.0.gc().view().get(cx.vm, index))
                .unwrap_or_default(),
        )
    }

    /// Writes what [`ElementType::encode`] gave, unless the index is out of bounds.
    #[inline]
    pub fn set_encoded(self, index: u64, bits: u64) {
        self.0.gc().view().set_bits(index.try_into().unwrap_or(u32::MAX), bits);
    }

    /// TypedArraySetElement.
    pub fn set(self, cx: &mut Cx<'s>, index: u64, value: Value<'s>) -> Result<()> {
        self.element_type().encode(cx, value).map(|bits| self.set_encoded(index, bits))
    }

    pub(super) fn define_element(
        self,
        cx: &mut Cx<'s>,
        key: Key<'s>,
        descriptor: Descriptor<'s>,
    ) -> Result<bool> {
        let Some(index) = key.as_index().map(u64::from).filter(|&index| index < self.length())
        else {
            return Ok(false);
        };
        let Descriptor { value, writable, enumerable, configurable, .. } = descriptor;
        if descriptor.is_accessor() || [writable, enumerable, configurable].contains(&Some(false)) {
            return Ok(false);
        }
        value.map_or(Ok(()), |value| self.set(cx, index, value)).map(|()| true)
    }
}
