//! Creating arrays, and the fast paths that dense ones allow.

use std::cell::Cell;
use std::ops::Range;

use super::elements::kind;
use super::{Class, MAX_ARRAY_ELEMENTS, Object, ObjectCell};
use crate::blueprint::CommonShape;
use crate::cx::Cx;
use crate::error::{Result, Thrown};
use crate::handle::Value;
use crate::heap::{Gc, Store};
use crate::raw::Raw;
use crate::vm::Vm;

impl Vm {
    /// An array that owns a new store.
    #[inline]
    pub fn array_with(&self, elements: Gc<Store>) -> Gc<ObjectCell> {
        let array = ObjectCell::new(self, self.common_shape(CommonShape::Array));
        array.elements.word.set(elements.raw());
        array
    }

    #[inline]
    pub fn array_of(&self, values: &[Cell<Raw>]) -> Gc<ObjectCell> {
        self.array_with(self.elements_of(values))
    }

    #[inline]
    pub fn elements_of(&self, values: &[Cell<Raw>]) -> Gc<Store> {
        if values.is_empty() {
            return self.empty_store.0;
        }
        let elements = Store::copy_of(&self.heap, values, values.len() as u32);
        elements.classify();
        elements
    }
}

impl Gc<ObjectCell> {
    /// Assigns to an index if that only overwrites, fills or appends within the capacity.
    #[inline(always)]
    pub fn try_store_element(self, vm: &Vm, index: u32, value: Raw) -> bool {
        let elements = self.elements.get();
        if self.element(index).is_none() {
            let can_add = index <= elements.len()
                && index < elements.capacity
                && !self.class().has_exotic_indices()
                && vm.plain_indexed_prototypes.0.holds.get();
            if !can_add {
                return false;
            }
            if index == elements.len() {
                elements.resize(index + 1, Raw::HOLE);
            }
        }
        elements.set_element(vm, index, value);
        true
    }
}

impl<'s> Cx<'s> {
    /// CreateArrayFromList. Panics if there are more than [`MAX_ARRAY_ELEMENTS`] values.
    pub fn array(&self, values: &[Value<'_>]) -> Object<'s> {
        assert!(values.len() <= MAX_ARRAY_ELEMENTS as usize, "too many elements");
        if values.is_empty() {
            return self.root_object(self.vm.array_of(&[]));
        }
        let elements = Store::filled(&self.vm.heap, values.len() as u32, Raw::HOLE);
        elements.values().iter().zip(values).for_each(|(slot, value)| slot.set(value.raw()));
        elements.classify();
        self.root_object(self.vm.array_with(elements))
    }

    /// The array that `RegExp.prototype.exec` returns.
    pub fn match_result(
        &self,
        captures: &[Value<'_>],
        index: usize,
        input: crate::Str<'_>,
        groups: Value<'_>,
    ) -> Object<'s> {
        let slots = [Value::UNDEFINED, index.into(), input.into(), groups];
        let result = ObjectCell::with_slots(
            self.vm,
            self.vm.common_shape(CommonShape::MatchResult),
            |slot| slots[slot].raw(),
        );
        result.elements.word.set(self.array(captures).gc().elements.word.get());
        self.root_object(result)
    }

    /// ArrayCreate.
    pub fn array_of_length(
        &self,
        length: u64,
        prototype: Option<Object<'_>>,
    ) -> Result<Object<'s>> {
        let length = u32::try_from(length).map_err(|_| self.range_error("Invalid array length"))?;
        let array = prototype
            .map_or_else(|| self.vm.array_of(&[]), |it| self.blank(Class::Array, Some(it)));
        array.set_array_length(self.vm, length);
        Ok(self.root_object(array))
    }

    /// Throws the error for an array beyond [`MAX_ARRAY_ELEMENTS`].
    #[cold]
    pub fn too_many_elements(&self) -> Thrown {
        self.range_error(format_args!(
            "Invalid array length: the limit is {MAX_ARRAY_ELEMENTS} elements"
        ))
    }
}

impl<'s> Object<'s> {
    /// The length of an array whose elements can be moved, added and removed unobserved: it is
    /// dense, and no prototype shows through its holes or intercepts an assignment.
    #[inline]
    pub fn plain_array_length(self, cx: &Cx<'_>) -> Option<usize> {
        let (array, vm) = (self.gc(), cx.vm);
        let is_packed = array.elements.get().element_kind() & kind::HOLEY == 0;
        let is_plain = array.is_dense_array()
            && vm.plain_indexed_prototypes.0.holds.get()
            && (is_packed || array.inherits_no_index(vm));
        is_plain.then(|| array.elements.get().len() as usize)
    }

    /// The element at an index, if it is stored densely.
    #[inline]
    pub fn dense_element<'t>(self, cx: &Cx<'t>, index: usize) -> Option<Value<'t>> {
        self.gc().element(index.try_into().ok()?).map(|value| cx.root(value))
    }

    /// Appends to a dense array without consulting its prototypes. Panics for another object.
    #[inline]
    pub fn push<'v>(self, cx: &Cx<'_>, value: impl Into<Value<'v>>) -> Result<()> {
        let array = self.gc();
        assert!(array.is_dense_array(), "not a dense array");
        let length = array.elements.get().len();
        if length == MAX_ARRAY_ELEMENTS {
            return Err(cx.too_many_elements());
        }
        array.reserve(cx.vm, length + 1).push_element(cx.vm, value.into().raw());
        Ok(())
    }

    /// Appends if that cannot be told from an assignment at the length, and returns the new length.
    #[inline]
    pub fn try_push(self, cx: &Cx<'_>, value: Value<'_>) -> Option<u32> {
        let array = self.gc();
        let length = array.elements.get().len() + 1;
        (array.is_dense_array()
            && cx.vm.plain_indexed_prototypes.0.holds.get()
            && length <= MAX_ARRAY_ELEMENTS)
            .then(|| {
                array.reserve(cx.vm, length).push_element(cx.vm, value.raw());
                length
            })
    }

    /// Appends the elements of another array, if both are plain and this one has a given length.
    pub fn try_extend(self, cx: &Cx<'_>, length: u64, source: Object<'_>) -> Result<bool> {
        let count = source
            .plain_array_length(cx)
            .filter(|_| self.plain_array_length(cx).is_some_and(|it| it as u64 == length));
        let Some(count) = count.filter(|_| source != self) else { return Ok(false) };
        if length + count as u64 > MAX_ARRAY_ELEMENTS.into() {
            return Err(cx.too_many_elements());
        }
        let elements = self.gc().reserve(cx.vm, length as u32 + count as u32);
        for value in source.gc().elements.get().values().iter().map(Cell::get) {
            if value == Raw::HOLE {
                elements.allow_holes();
                elements.resize(elements.len() + 1, value);
            } else {
                elements.push_element(cx.vm, value);
            }
        }
        Ok(true)
    }

    /// A new array with a range of the dense elements, holes included.
    pub fn copy_elements<'t>(self, cx: &Cx<'t>, range: Range<usize>) -> Object<'t> {
        cx.root_object(cx.vm.array_of(&self.gc().elements.get().values()[range]))
    }

    /// Replaces a range of a dense array's elements. Panics for another object or a bad range.
    pub fn splice_elements(
        self,
        cx: &Cx<'_>,
        range: Range<usize>,
        items: impl ExactSizeIterator<Item = Value<'s>>,
    ) -> Result<()> {
        let (array, vm) = (self.gc(), cx.vm);
        let (old_length, count) = (array.elements.get().len() as usize, items.len());
        assert!(array.is_dense_array() && range.start <= range.end && range.end <= old_length);
        let length = (old_length - range.len())
            .checked_add(count)
            .filter(|&it| it <= MAX_ARRAY_ELEMENTS as usize);
        let length = length.ok_or_else(|| cx.too_many_elements())? as u32;
        let elements = array.reserve(vm, length);
        elements.resize(length.max(old_length as u32), Raw::HOLE);
        if range.end < old_length && count != range.len() {
            let first = elements.trailing::<Raw>();
            // SAFETY: both ranges lie within the length that was just set.
            unsafe {
                first
                    .add(range.start + count)
                    .copy_from(first.add(range.end), old_length - range.end)
            };
            vm.heap.wrote_into(elements.header());
        }
        elements.resize(length, Raw::HOLE);
        for (index, item) in (range.start..range.start + count).zip(items) {
            assert!(index < elements.len() as usize);
            elements.set_element(vm, index as u32, item.raw());
        }
        Ok(())
    }

    /// Reverses the dense elements.
    pub fn reverse_elements(self, cx: &Cx<'_>) {
        let elements = self.gc().elements.get();
        let (front, back) = elements.values().split_at(elements.len() as usize / 2);
        front.iter().zip(back.iter().rev()).for_each(|(low, high)| low.swap(high));
        cx.vm.heap.wrote_into(elements.header());
    }

    /// The first index from `start` on whose dense element is strictly equal to a value.
    pub fn find_element(self, cx: &Cx<'_>, start: usize, value: Value<'_>) -> Option<usize> {
        let (rest, value) = (self.gc().elements.get().values().get(start..)?, value.raw());
        let found = match value.downcast::<ObjectCell>() {
            Some(_) => rest.iter().position(|element| element.get() == value),
            None => rest.iter().position(|element| value.is_identical(cx.vm, element.get())),
        };
        found.map(|offset| start + offset)
    }
}
