//! Makes an instance: checks its imports, fills its context, and runs its initializers.

use std::cell::Cell;
use std::rc::Rc;

use surmise::ir::TrapCode;

use super::context::Context;
use super::instance::Members;
use super::{Extern, Func, Global, Instance, InstanceData, MemoryData, Runtime, TableData, table};
use crate::abi::{Callee, Header, ImportEntry, TableEntry};
use crate::trap::TABLE_OUT_OF_BOUNDS;
use crate::{Error, ExternType, Import, Module, Trap};

impl Runtime {
    pub(super) fn instantiate(
        &self,
        module: &Module,
        imports: &[Extern],
    ) -> Result<Instance, Error> {
        let (sections, layout) = (&module.program().sections, &module.program().layout);
        if imports.len() > sections.imports.len() {
            return Err(Error::Misuse("there are more imports than the module has"));
        }
        let mut members = Members::default();
        for (index, import) in sections.imports.iter().enumerate() {
            let given = imports.get(index).ok_or_else(|| import.unknown())?;
            self.import(&mut members, import, *given)?;
        }
        let context = Context::new(layout.size);
        self.define(&mut members, module, &context)?;
        let room = members.memory.and_then(|memory| self.memories.get(memory).room());
        let index = self.instances.add(InstanceData {
            runtime: self,
            module: module.fitted(room, &self.thunks.compiler)?,
            context,
            types: sections.types.iter().map(|ty| self.intern(ty)).collect(),
            members,
            dropped_elements: vec![Cell::new(false); sections.elements.len()],
            dropped_data: vec![Cell::new(false); sections.data.len()],
        });
        // The instance stays even if it traps now, for an imported table may hold its functions.
        let instance = self.instances.get(index);
        self.fill_context(&instance)?;
        apply_segments(&instance).map_err(Trap::from)?;
        if let Some(start) = sections.start {
            self.call(Func(self.handle(instance.callee(start))), &[])?;
        }
        Ok(Instance(self.handle(index)))
    }

    fn import(&self, members: &mut Members, import: &Import, given: Extern) -> Result<(), Error> {
        let fits = match (given, &import.ty) {
            (Extern::Func(func), ExternType::Func(ty)) => {
                members.functions.push(func.0.place_in(self.id)?);
                self.ty(self.callee(func)?.ty) == *ty
            }
            (Extern::Table(table), ExternType::Table(ty)) => {
                let index = table.0.place_in(self.id)?;
                members.tables.push(index);
                let table = self.tables.get(index);
                table.element == ty.element && table.limits().are_within(ty.limits)
            }
            (Extern::Memory(memory), &ExternType::Memory(limits)) => {
                let index = *members.memory.insert(memory.0.place_in(self.id)?);
                self.memories.get(index).limits().are_within(limits)
            }
            (Extern::Global(global), &ExternType::Global(ty)) => {
                global.0.place_in(self.id)?;
                members.globals.push(global);
                global.1 == ty
            }
            (Extern::Tag(tag), ExternType::Tag(ty)) => {
                let index = tag.0.place_in(self.id)?;
                members.tags.push(index);
                *self.tags.get(index) == *ty
            }
            _ => false,
        };
        let Import { module, name, .. } = import;
        fits.then_some(())
            .ok_or_else(|| Error::IncompatibleImport { module: module.clone(), name: name.clone() })
    }

    /// Adds the members that the module defines to those that it imports.
    fn define(
        &self,
        members: &mut Members,
        module: &Module,
        context: &Context,
    ) -> Result<(), Error> {
        let (sections, layout) = (&module.program().sections, &module.program().layout);
        let tables = &sections.tables[members.tables.len()..];
        table::check_size(tables.iter().map(|ty| u64::from(ty.limits.min)).sum())?;
        for &ty in tables {
            members.tables.push(self.tables.add(TableData::new(ty)?));
        }
        if let (None, Some(limits)) = (members.memory, sections.memory) {
            members.memory = Some(self.memories.add(MemoryData::new(limits)?));
        }
        for &ty in &sections.tags[members.tags.len()..] {
            members.tags.push(self.tags.add(sections.ty(ty).clone()));
        }
        for (global, index) in sections.globals.iter().zip(0..).skip(members.globals.len()) {
            let slot = context.address(layout.global(index));
            members.globals.push(Global(self.handle(slot), global.ty));
        }
        Ok(())
    }

    fn fill_context(&self, instance: &Rc<InstanceData>) -> Result<(), Error> {
        let InstanceData { module, context, members, types, .. } = &**instance;
        let (sections, layout) = (&module.program().sections, &module.program().layout);
        let memory = instance.memory();
        let header = Header {
            instance: Rc::as_ptr(instance) as usize,
            callee: Cell::new(0),
            memory: memory.as_ref().map_or(0, |memory| Rc::as_ptr(memory) as usize),
            memory_base: memory.map_or(0, |memory| memory.extent.base.get()),
        };
        context.write(0, header);
        for ((declared, &global), index) in sections.globals.iter().zip(&members.globals).zip(0..) {
            if let Some(constant) = declared.initial {
                context.write(layout.global(index), instance.evaluate(constant));
                self.exceptions.watch(global);
            } else {
                context.write(layout.global(index), self.slot(global)?.as_ptr());
            }
        }
        for index in 0..members.tables.len() as u32 {
            let extent = &instance.table(index).extent;
            let entry =
                TableEntry { extent: &raw const *extent as usize, fixed_base: extent.base.get() };
            context.write(layout.table(index), entry);
        }
        for (&tag, index) in members.tags.iter().zip(0..) {
            context.write(layout.tag(index), self.tag_address(tag));
        }
        for (&callee, index) in members.functions.iter().zip(0..) {
            let thunk = self.thunk_for(self.callee(Func(self.handle(callee)))?, 0)?;
            context.write(layout.import(index), ImportEntry { callee, thunk });
        }
        let defined = &sections.functions[sections.imported_functions as usize..];
        for (body, function) in defined.iter().enumerate() {
            let Some(record) = function.record else { continue };
            let (own, ty) = (context.address(0), function.ty as usize);
            let callee =
                Callee { key: own + ty, code: module.code(body), context: own, ty: types[ty] };
            context.write(layout.record(record), callee);
        }
        Ok(())
    }
}

fn apply_segments(instance: &InstanceData) -> Result<(), TrapCode> {
    let sections = &instance.module.program().sections;
    for (segment, index) in sections.elements.iter().zip(0..) {
        let Some((table, offset)) = segment.target else { continue };
        let (to, length) = (instance.evaluate(offset) as u32, segment.items.len() as u32);
        instance.init_table(index, table, to, 0, length).ok_or(TABLE_OUT_OF_BOUNDS)?;
        instance.dropped_elements[index as usize].set(true);
    }
    for (segment, index) in sections.data.iter().zip(0..) {
        let Some(offset) = segment.target else { continue };
        let (to, length) = (instance.evaluate(offset) as u32, segment.range.len() as u32);
        instance.init_memory(index, to, 0, length).ok_or(TrapCode::OUT_OF_BOUNDS)?;
        instance.dropped_data[index as usize].set(true);
    }
    Ok(())
}
