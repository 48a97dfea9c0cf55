//! The embedder's way to instances and their members.

use std::cell::{Cell, RefCell};
use std::ptr;
use std::rc::Rc;
use std::sync::Arc;

use surmise::Compiler;

use super::{
    Arena, Caller, Exception, Exceptions, Extern, Func, Global, HostFunction, Instance, Memory,
    MemoryData, Runtime, StoreId, Table, TableData, Tag, Thunks, Val,
};
use crate::abi::Callee;
use crate::trap::TABLE_OUT_OF_BOUNDS;
use crate::{Error, FuncType, GlobalType, Limits, Module, TableType, Trap, ValType};

/// Holds instances and all that they share, until it is dropped.
///
/// Each method that takes a handle or a value fails with [`Error::Misuse`] if that belongs to
/// another store or has the wrong type.
pub struct Store(Rc<Runtime>);

impl Store {
    /// An empty store. `compiler` makes the code that passes calls in and out of instances.
    pub fn new(compiler: Arc<Compiler>) -> Self {
        Self(Rc::new(Runtime {
            id: StoreId::fresh(),
            types: RefCell::default(),
            instances: Arena::new(),
            hosts: Arena::new(),
            tables: Arena::new(),
            memories: Arena::new(),
            tags: Arena::new(),
            globals: Arena::new(),
            thunks: Thunks::new(compiler),
            exceptions: Exceptions::default(),
            failure: Cell::new(None),
            stack_end: Cell::new(ptr::null()),
        }))
    }

    /// Makes an instance, with one of `imports` for each of [`Module::imports`], and starts it.
    ///
    /// # Errors
    /// If an import is missing or does not fit, a table or memory cannot be made, a segment is out
    /// of bounds, or the start function does not return.
    pub fn instantiate(&mut self, module: &Module, imports: &[Extern]) -> Result<Instance, Error> {
        self.0.instantiate(module, imports)
    }

    /// The export of `instance` that is called `name`.
    ///
    /// # Errors
    /// If there is none.
    pub fn export(&self, instance: Instance, name: &str) -> Result<Extern, Error> {
        let instance = self.0.instances.get(instance.0.place_in(self.0.id)?);
        instance.export(name).ok_or_else(|| Error::UnknownExport(name.to_owned()))
    }

    /// The function that `instance` exports as `name`.
    ///
    /// # Errors
    /// If there is none.
    pub fn exported_func(&self, instance: Instance, name: &str) -> Result<Func, Error> {
        match self.export(instance, name)? {
            Extern::Func(func) => Ok(func),
            _ => Err(Error::UnknownExport(name.to_owned())),
        }
    }

    /// Calls `func`. If a host function panics on the way, the panic goes on from here.
    ///
    /// # Errors
    /// If it traps or throws, or a host function fails.
    pub fn call(&mut self, func: Func, args: &[Val]) -> Result<Vec<Val>, Error> {
        self.0.call(func, args)
    }

    /// The type of `func`.
    pub fn func_type(&self, func: Func) -> Result<Arc<FuncType>, Error> {
        Ok(self.0.ty(self.0.callee(func)?.ty))
    }

    /// A function that runs `body`, whose results are checked against `ty`.
    pub fn new_func(
        &mut self,
        ty: FuncType,
        body: impl Fn(&mut Caller<'_>, &[Val]) -> Result<Vec<Val>, Error> + 'static,
    ) -> Func {
        let (hosts, ty) = (&self.0.hosts, self.0.intern(&ty.into()));
        let record = Callee { key: 0, code: hosts.len(), context: 0, ty };
        let host = hosts.get(hosts.add(HostFunction { record, body: Box::new(body) }));
        Func(self.0.handle(&raw const host.record as usize))
    }

    /// A global that starts as `value`.
    pub fn new_global(&mut self, ty: GlobalType, value: &Val) -> Result<Global, Error> {
        let globals = &self.0.globals;
        let slot = globals.get(globals.add(Cell::new(self.0.lower(value, ty.content)?)));
        let global = Global(self.0.handle(Rc::as_ptr(&slot) as usize), ty);
        self.0.exceptions.watch(global);
        Ok(global)
    }

    /// The value of `global`.
    pub fn global(&self, global: Global) -> Result<Val, Error> {
        Ok(self.0.lift(self.0.slot(global)?.get(), global.1.content))
    }

    /// Changes a mutable global.
    pub fn set_global(&mut self, global: Global, value: &Val) -> Result<(), Error> {
        if !global.1.mutable {
            return Err(Error::Misuse("an immutable global is set"));
        }
        self.0.slot(global)?.set(self.0.lower(value, global.1.content)?);
        Ok(())
    }

    /// A table of null references.
    ///
    /// # Errors
    /// If it would have more than ten million.
    pub fn new_table(&mut self, ty: TableType) -> Result<Table, Error> {
        if !matches!(ty.element, ValType::FuncRef | ValType::ExternRef | ValType::ExnRef) {
            return Err(Error::Misuse("a table can only hold references"));
        }
        Ok(Table(self.0.handle(self.0.tables.add(TableData::new(ty)?))))
    }

    /// The element of `table` at `index`, if it has one.
    pub fn element(&self, table: Table, index: u32) -> Result<Option<Val>, Error> {
        let table = self.0.tables.get(table.0.place_in(self.0.id)?);
        let bits = table.elements().get(index as usize).map(Cell::get);
        Ok(bits.map(|bits| self.0.lift(bits as u64, table.element)))
    }

    /// Changes the element of `table` at `index`.
    ///
    /// # Errors
    /// With a trap, if it has none there.
    pub fn set_element(&mut self, table: Table, index: u32, value: &Val) -> Result<(), Error> {
        let table = self.0.tables.get(table.0.place_in(self.0.id)?);
        let bits = self.0.lower(value, table.element)? as usize;
        Ok(table.fill(index, bits, 1).ok_or(Trap::from(TABLE_OUT_OF_BOUNDS))?)
    }

    /// A memory of zeros.
    ///
    /// # Errors
    /// If the system cannot reserve addresses for it.
    pub fn new_memory(&mut self, limits: Limits) -> Result<Memory, Error> {
        Ok(Memory(self.0.handle(self.0.memories.add(MemoryData::new(limits)?))))
    }

    /// The bytes of `memory`.
    pub fn memory(&mut self, memory: Memory) -> Result<&mut [u8], Error> {
        let memory = self.0.memories.get(memory.0.place_in(self.0.id)?);
        // SAFETY: the store keeps the memory, and runs no code while it is borrowed.
        Ok(unsafe { &mut *memory.bytes() })
    }

    /// A tag for exceptions that carry values of these types.
    pub fn new_tag(&mut self, params: &[ValType]) -> Tag {
        Tag(self.0.handle(self.0.tags.add(FuncType::new(params, &[]).into())))
    }

    /// The values that `exception` carries, if it has this tag.
    pub fn unpack(&self, exception: &Exception, tag: Tag) -> Result<Option<Vec<Val>>, Error> {
        self.0.unpack(exception, tag)
    }

    /// How many exceptions take up memory, counting dead ones that are not freed yet.
    pub fn exceptions_in_memory(&self) -> usize {
        self.0.exceptions.len()
    }
}
