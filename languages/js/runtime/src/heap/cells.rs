//! The small kinds of cell that the rest of the VM is built from.

use std::any::Any;
use std::cell::Cell;
use std::rc::Rc;

use super::{CellType, Gc, Header, Heap, Kind};
use crate::raw::Raw;
use crate::tier::Event;
use crate::vm::Vm;

macro_rules! cell_types {
    ($($type:ty: $kind:ident),+) => {$(
        // SAFETY: each of these types is `repr(C)`, and has a header of this kind and more fields.
        unsafe impl CellType for $type {
            const KIND: Kind = Kind::$kind;
        }
    )+};
}

cell_types! {
    Store: Store, Bytes: Bytes, Variable: Variable, Watch: Watch, Host: Host,
    crate::object::ObjectCell: Object, crate::object::Shape: Shape, crate::function::Code: Code,
    crate::string::StringCell: String, crate::handle::SymbolCell: Symbol,
    crate::bigint::BigIntCell: BigInt
}

/// A vector of values: elements, out-of-line properties, a context or an internal list.
#[repr(C)]
pub struct Store {
    pub header: Header,
    /// How many values are initialized. The collector reads only those.
    pub length: Cell<u32>,
    pub capacity: u32,
}

impl Store {
    #[inline(always)]
    pub const fn size_for(capacity: u32) -> usize {
        size_of::<Store>() + capacity as usize * size_of::<Raw>()
    }

    /// An empty store. Until the next safepoint, it can be filled without a write barrier.
    #[inline(always)]
    pub fn new(heap: &Heap, capacity: u32) -> Gc<Store> {
        let store =
            Store { header: Header::new(Kind::Store, 0, 0, 0), length: Cell::new(0), capacity };
        heap.allocate(store, Store::size_for(capacity))
    }

    #[inline(always)]
    pub fn filled(heap: &Heap, length: u32, value: Raw) -> Gc<Store> {
        let store = Store::new(heap, length);
        store.resize(length, value);
        store
    }

    #[inline(always)]
    pub fn copy_of(heap: &Heap, values: &[Cell<Raw>], capacity: u32) -> Gc<Store> {
        assert!(values.len() <= capacity as usize);
        let store = Store::new(heap, capacity);
        // SAFETY: the new store has room for the values, and overlaps nothing.
        unsafe {
            store.trailing::<Cell<Raw>>().copy_from_nonoverlapping(values.as_ptr(), values.len())
        };
        store.length.set(values.len() as u32);
        store
    }

    pub fn of(heap: &Heap, values: &[Raw]) -> Gc<Store> {
        let store = Store::filled(heap, values.len() as u32, Raw::UNDEFINED);
        store.values().iter().zip(values).for_each(|(slot, &value)| slot.set(value));
        store
    }
}

impl Gc<Store> {
    #[inline(always)]
    pub fn len(self) -> u32 {
        self.length.get()
    }

    #[inline(always)]
    pub fn values<'a>(self) -> &'a [Cell<Raw>] {
        // SAFETY: `length` values are initialized.
        unsafe { std::slice::from_raw_parts(self.trailing(), self.len() as usize) }
    }

    #[inline(always)]
    pub fn get(self, index: u32) -> Raw {
        self.values()[index as usize].get()
    }

    #[inline(always)]
    pub fn set(self, heap: &Heap, index: u32, value: Raw) {
        heap.write(self.header(), &self.values()[index as usize], value);
    }

    /// A slot that the caller knows to exist, because a shape or the bytecode says so.
    #[inline(always)]
    pub fn known_slot<'a>(self, index: u32) -> &'a Cell<Raw> {
        debug_assert!(index < self.len());
        // SAFETY: the index is below the length, as the caller knows.
        unsafe { &*self.trailing::<Cell<Raw>>().add(index as usize) }
    }

    /// Changes the length within the capacity. New slots get `filler`, without a write barrier.
    #[inline(always)]
    pub fn resize(self, length: u32, filler: Raw) {
        assert!(length <= self.capacity);
        for index in self.len()..length {
            // SAFETY: the index is below the capacity.
            unsafe { self.trailing::<Raw>().add(index as usize).write(filler) };
        }
        self.length.set(length);
    }
}

/// The bytes of an array buffer. They never move, so views point straight at them.
#[repr(C)]
pub struct Bytes {
    pub header: Header,
    pub length: u64,
}

/// A global variable, or a binding that modules share.
#[repr(C)]
pub struct Variable {
    /// Its variant is 1 once the variable has been overwritten, and is no longer a constant.
    pub header: Header,
    /// The hole while uninitialized, and again once a global has been deleted or replaced.
    pub value: Cell<Raw>,
}

impl Variable {
    pub fn new(heap: &Heap, value: Raw) -> Gc<Variable> {
        heap.allocate_old(
            Variable { header: Header::plain(Kind::Variable), value: value.into() },
            0,
        )
    }
}

impl Gc<Variable> {
    /// Assigns, and notes that the variable is not constant unless this is its first value.
    pub fn assign(self, vm: &Vm, value: Raw) {
        if value == Raw::HOLE || self.is_constant() {
            self.header().announce_change(vm);
        }
        if !matches!(self.value.get(), Raw::HOLE | Raw::UNDEFINED) {
            self.header.variant.set(1);
        }
        vm.heap.write(self.header(), &self.value, value);
    }

    /// Lets it be assigned behind the back of this function.
    pub fn mark_changing(self, vm: &Vm) {
        if self.header.variant.replace(1) == 0 {
            self.header().announce_change(vm);
        }
    }

    pub fn is_constant(self) -> bool {
        self.header.variant.get() == 0
    }
}

/// Stands for a fact that caches rely on, such as that a prototype chain is unchanged.
#[repr(C)]
pub struct Watch {
    pub header: Header,
    pub holds: Cell<bool>,
}

impl Watch {
    pub fn new(heap: &Heap) -> Gc<Watch> {
        heap.allocate_old(Watch { header: Header::plain(Kind::Watch), holds: Cell::new(true) }, 0)
    }
}

impl Gc<Watch> {
    /// Records that the fact has stopped being true. It never becomes true again.
    pub fn fire(self, vm: &Vm) {
        self.holds.set(false);
        self.header().announce_change(vm);
    }
}

/// The extra byte of a variable or a watch that compiled code may depend on.
pub const HAS_LISTENERS: u8 = 1;

impl Gc<Header> {
    #[inline]
    fn announce_change(self, vm: &Vm) {
        if self.extra.get() == HAS_LISTENERS {
            vm.announce(Event::Cell(self.raw().bits()));
        }
    }
}

/// Rust data that an object owns.
#[repr(C)]
pub struct Host {
    pub header: Header,
    pub data: Rc<dyn Any>,
}
