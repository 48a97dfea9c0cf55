//! Tables of references.

use std::cell::{Cell, Ref, RefCell};
use std::io;

use super::span;
use crate::abi::Extent;
use crate::{Error, Limits, TableType, ValType};

/// The most elements of one table, and of all that one module defines when they start.
const ELEMENT_LIMIT: usize = 10_000_000;

pub(super) fn check_size(elements: u64) -> Result<(), Error> {
    if elements > ELEMENT_LIMIT as u64 {
        return Err(Error::Limit { what: "table elements", limit: ELEMENT_LIMIT });
    }
    Ok(())
}

pub(super) struct TableData {
    /// Compiled code's view of `elements`.
    pub(super) extent: Extent,
    elements: RefCell<Vec<Cell<usize>>>,
    pub(super) element: ValType,
    max: Option<u32>,
}

impl TableData {
    /// A table of null references.
    pub(super) fn new(TableType { element, limits }: TableType) -> Result<Self, Error> {
        check_size(limits.min.into())?;
        if limits.max.is_some_and(|max| max < limits.min) {
            return Err(Error::Misuse("a table starts larger than it may be"));
        }
        let (extent, elements) = Default::default();
        let table = Self { extent, elements, element, max: limits.max };
        table.grow(0, limits.min).ok_or(io::Error::from(io::ErrorKind::OutOfMemory))?;
        Ok(table)
    }

    pub(super) fn limits(&self) -> Limits {
        Limits { min: self.extent.size.get() as u32, max: self.max }
    }

    pub(super) fn elements(&self) -> Ref<'_, [Cell<usize>]> {
        Ref::map(self.elements.borrow(), Vec::as_slice)
    }

    /// Adds `count` copies of `value`, and gives the size before. Adding none moves nothing.
    pub(super) fn grow(&self, value: usize, count: u32) -> Option<u32> {
        let old = self.limits().min;
        let new = old.checked_add(count).filter(|&new| self.max.is_none_or(|max| new <= max))?;
        check_size(new.into()).ok()?;
        let mut elements = self.elements.borrow_mut();
        elements.try_reserve(count as usize).ok()?;
        elements.resize(new as usize, Cell::new(value));
        self.extent.base.set(elements.as_ptr() as usize);
        self.extent.size.set(elements.len());
        Some(old)
    }

    pub(super) fn fill(&self, to: u32, value: usize, length: u32) -> Option<()> {
        self.write(to, std::iter::repeat_n(value, length as usize))
    }

    pub(super) fn write(
        &self,
        to: u32,
        values: impl ExactSizeIterator<Item = usize>,
    ) -> Option<()> {
        let elements = self.elements();
        let places = &elements[span(to, values.len() as u32, elements.len())?];
        places.iter().zip(values).for_each(|(place, value)| place.set(value));
        Some(())
    }

    pub(super) fn copy(&self, to: u32, source: &Self, from: u32, length: u32) -> Option<()> {
        let (targets, sources) = (self.elements(), source.elements());
        let targets = &targets[span(to, length, targets.len())?];
        let pairs = targets.iter().zip(&sources[span(from, length, sources.len())?]);
        let copy = |(target, source): (&Cell<_>, &Cell<_>)| target.set(source.get());
        // If the ranges overlap, each element is read before it is overwritten.
        if to <= from {
            pairs.for_each(copy);
        } else {
            pairs.rev().for_each(copy);
        }
        Some(())
    }
}
