//! An instance, as Rust sees it.

use std::cell::Cell;
use std::rc::Rc;

use wasmparser::ExternalKind;

use super::context::Context;
use super::{Extern, Func, Global, Memory, MemoryData, Runtime, Table, TableData, Tag, span};
use crate::Module;
use crate::sections::Constant;

/// What each index of a module stands for.
#[derive(Default)]
pub(super) struct Members {
    /// The records of the imported functions.
    pub(super) functions: Vec<usize>,
    pub(super) globals: Vec<Global>,
    /// These three are places in the store's arenas.
    pub(super) tables: Vec<usize>,
    pub(super) memory: Option<usize>,
    pub(super) tags: Vec<usize>,
}

pub(super) struct InstanceData {
    pub(super) runtime: *const Runtime,
    pub(super) module: Module,
    pub(super) context: Context,
    /// The store's index for each canonical type.
    pub(super) types: Vec<usize>,
    pub(super) members: Members,
    pub(super) dropped_elements: Vec<Cell<bool>>,
    pub(super) dropped_data: Vec<Cell<bool>>,
}

impl InstanceData {
    pub(super) fn runtime(&self) -> &Runtime {
        // SAFETY: the runtime never moves, and it owns this instance.
        unsafe { &*self.runtime }
    }

    pub(super) fn table(&self, index: u32) -> Rc<TableData> {
        self.runtime().tables.get(self.members.tables[index as usize])
    }

    pub(super) fn memory(&self) -> Option<Rc<MemoryData>> {
        Some(self.runtime().memories.get(self.members.memory?))
    }

    /// The record of a function that is imported or can be referred to.
    pub(super) fn callee(&self, index: u32) -> usize {
        let program = self.module.program();
        match program.sections.functions[index as usize].record {
            Some(record) => self.context.address(program.layout.record(record)),
            None => self.members.functions[index as usize],
        }
    }

    /// The bits of `constant`. It reads only immutable globals, so they are the same at any time.
    pub(super) fn evaluate(&self, constant: Constant) -> u64 {
        match constant {
            Constant::Bits(bits) => bits,
            Constant::Function(index) => self.callee(index) as u64,
            Constant::Global(index) => {
                let slot = self.runtime().slot(self.members.globals[index as usize]);
                slot.expect("an instance has only its store's globals").get()
            }
        }
    }

    pub(super) fn export(&self, name: &str) -> Option<Extern> {
        let &(kind, index) = self.module.program().sections.exports.get(name)?;
        let Members { globals, tables, memory, tags, .. } = &self.members;
        let handle = |place| self.runtime().handle(place);
        Some(match kind {
            ExternalKind::Func | ExternalKind::FuncExact => {
                Extern::Func(Func(handle(self.callee(index))))
            }
            ExternalKind::Table => Extern::Table(Table(handle(tables[index as usize]))),
            ExternalKind::Memory => Extern::Memory(Memory(handle((*memory)?))),
            ExternalKind::Global => Extern::Global(globals[index as usize]),
            ExternalKind::Tag => Extern::Tag(Tag(handle(tags[index as usize]))),
        })
    }

    pub(super) fn init_table(
        &self,
        segment: u32,
        table: u32,
        to: u32,
        from: u32,
        length: u32,
    ) -> Option<()> {
        let items = &self.module.program().sections.elements[segment as usize].items;
        let size = if self.dropped_elements[segment as usize].get() { 0 } else { items.len() };
        let items = items[span(from, length, size)?].iter();
        self.table(table).write(to, items.map(|&item| self.evaluate(item) as usize))
    }

    pub(super) fn init_memory(&self, segment: u32, to: u32, from: u32, length: u32) -> Option<()> {
        let program = self.module.program();
        let bytes = program.bytes(program.sections.data[segment as usize].range.clone());
        let size = if self.dropped_data[segment as usize].get() { 0 } else { bytes.len() };
        self.memory()?.write(to, &bytes[span(from, length, size)?])
    }
}
