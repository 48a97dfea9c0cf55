//! Tables: arrays of references, with explicit bounds checks.

use surmise::ir::{Access, Op, TrapCode, Type, Value};

use super::Translator;
use crate::abi::{Helper, Words, field};
use crate::trap::TABLE_OUT_OF_BOUNDS;

impl Translator<'_, '_> {
    pub(super) fn table_get(&mut self, table: u32) {
        let [index] = self.pop();
        let element = self.element(table, index, TABLE_OUT_OF_BOUNDS);
        self.builder.push(element);
    }

    pub(super) fn table_set(&mut self, table: u32) {
        let [index, value] = self.pop();
        let address = self.element_address(table, index, TABLE_OUT_OF_BOUNDS);
        self.builder.store(address, value, Access::new(self.program.heaps.elements, 0));
    }

    pub(super) fn table_size(&mut self, table: u32) {
        let size = self.size_of_table(table);
        self.builder.push(size);
    }

    pub(super) fn table_grow(&mut self, table: u32) {
        let operands = self.pop::<2>();
        let old = self.call_helper(Helper::TableGrow, &[table], &operands);
        self.builder.push(old);
    }

    /// Loads an element, or traps with `code` if there is none at `index`.
    pub(super) fn element(&mut self, table: u32, index: Value, code: TrapCode) -> Value {
        let address = self.element_address(table, index, code);
        self.builder.load(Type::Ptr, address, Access::new(self.program.heaps.elements, 0))
    }

    fn element_address(&mut self, table: u32, index: Value, code: TrapCode) -> Value {
        let size = self.size_of_table(table);
        let is_outside = self.builder.binary(Op::LeU, size, index);
        self.builder.trap_if(is_outside, code);
        let base = match self.fixed_size(table) {
            Some(_) => self.table_entry(table, field!(TableEntry.fixed_base)),
            None => self.table_extent(table, Type::Ptr, field!(Extent.base)),
        };
        let scale = self.program.layout.offset(Words(1)).ilog2();
        let scale = self.builder.constant(Type::Ptr, scale.into());
        let index = self.builder.convert(Op::Zext, Type::Ptr, index);
        let offset = self.builder.binary(Op::Shl, index, scale);
        self.builder.binary(Op::Add, base, offset)
    }

    fn size_of_table(&mut self, table: u32) -> Value {
        match self.fixed_size(table) {
            Some(size) => self.builder.i32(size as i32),
            None => self.table_extent(table, Type::I32, field!(Extent.size)),
        }
    }

    fn fixed_size(&self, table: u32) -> Option<u32> {
        let limits = self.program.sections.tables[table as usize].limits;
        limits.max.filter(|&max| max == limits.min)
    }

    fn table_entry(&mut self, table: u32, field: Words) -> Value {
        self.context_word(self.program.layout.table(table) + self.program.layout.offset(field))
    }

    fn table_extent(&mut self, table: u32, ty: Type, field: Words) -> Value {
        let extent = self.table_entry(table, field!(TableEntry.extent));
        let access = Access::new(self.program.heaps.extents, self.program.layout.offset(field));
        self.builder.load(ty, extent, access.movable())
    }
}
