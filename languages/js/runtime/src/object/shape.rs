//! Shapes: an object's class, prototype and properties, named by the id in its header.
//!
//! Objects that were built alike share a shape, which never changes. A prototype, or an object
//! that is used as a dictionary, has a shape of its own. That one changes in place until an inline
//! cache has relied on it, and is then replaced.

use std::cell::{Cell, Ref, RefCell};
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::property::{Attributes, Property, PropertyTable};
use super::typed_array::is_numeric;
use super::{Class, ObjectCell};
use crate::blueprint::Blueprint;
use crate::handle::SymbolCell;
use crate::heap::{Field, Gc, Header, Kind, NO_SHAPE, Store, Visitor, Watch};
use crate::key::Name;
use crate::raw::Raw;
use crate::registry::{Registry, digest};
use crate::string::{Chars, StringCell};
use crate::tier::{Event, ShapeKey};
use crate::vm::Vm;

/// Roughly what a shape owns outside the heap.
const EXTERNAL_SIZE: usize = 256;

pub mod flag {
    /// The shape belongs to one object.
    pub const UNIQUE: u8 = 1;
    pub const NOT_EXTENSIBLE: u8 = 2;
    /// Indices are keys of the property table, and the elements are empty.
    pub const SPARSE: u8 = 4;
    /// The `length` of this sparse array is not writable.
    pub const FIXED_LENGTH: u8 = 8;
    pub const PROTOTYPE: u8 = 16;
    /// A cache relies on where a property of this unique shape is.
    pub const PRESENCE_CACHED: u8 = 32;
    /// A cache relies on this unique shape lacking a property.
    pub const ABSENCE_CACHED: u8 = 64;
}

/// Properties that an object gets only when one of them is first looked for.
#[derive(Clone, Copy)]
pub enum Pending {
    None,
    /// `length`, `name` and `prototype`.
    Function,
    Builtin(&'static Blueprint),
}

/// What the shape of a prototype knows about the objects that inherit from it.
#[derive(Default)]
pub struct Descendants {
    /// The empty shapes that have this prototype.
    pub roots: Vec<Gc<Shape>>,
    /// Holds while no object on the chain that starts here changes.
    pub chain: Option<Gc<Watch>>,
    /// The watches of all chains that include this prototype. They are held weakly.
    pub watches: Vec<Gc<Watch>>,
}

#[repr(C)]
pub struct Shape {
    pub header: Header,
    pub prototype: Cell<Raw>,
    pub id: u32,
    /// How many entries of the table belong to this shape.
    pub count: Cell<u32>,
    pub class: Class,
    /// How many inline slots there are, and how many of those are internal.
    pub inline_slots: u8,
    pub internal_slots: u8,
    pub flags: Cell<u8>,
    /// How often this unique shape has been replaced.
    pub generation: u8,
    /// How often a cache has asked to rely on it since then.
    pub requests: Cell<u8>,
    pub pending: Cell<Pending>,
    /// A unique shape hands its key on to the one that replaces it.
    pub key: ShapeKey,
    /// Whether this is the shape of a built-in that still has all the properties it was given.
    pub is_pristine: Cell<bool>,
    /// The shape without the last property.
    pub parent: Option<Gc<Shape>>,
    /// Shared with the shapes before and after this one, as far as they form a line.
    pub table: Rc<RefCell<PropertyTable>>,
    /// The shapes with one more property. They are held weakly.
    pub(super) transitions: RefCell<FxHashMap<Property, Gc<Shape>>>,
    pub descendants: RefCell<Option<Box<Descendants>>>,
    /// The keys that `for`-`in` visits, valid while `enumeration_watch` holds.
    pub enumeration: Field<Store>,
    pub enumeration_watch: Field<Watch>,
}

impl Shape {
    #[inline(always)]
    pub fn has(&self, flags: u8) -> bool {
        self.flags.get() & flags != 0
    }

    pub fn mark(&self, flags: u8) {
        self.flags.set(self.flags.get() | flags);
    }

    #[inline(always)]
    pub fn prototype(&self) -> Option<Gc<ObjectCell>> {
        self.prototype.get().is_cell().then(|| self.prototype.get().cast())
    }

    #[inline]
    pub fn find(&self, key: Raw) -> Option<(u32, Attributes)> {
        self.table.borrow().find(key).filter(|&(position, _)| position < self.count.get())
    }

    /// The properties, with a gap for each that has been deleted.
    pub fn properties(&self) -> Ref<'_, [Property]> {
        Ref::map(self.table.borrow(), |table| &table.entries()[..self.count.get() as usize])
    }

    /// A shape like this one, without an id or any links to other shapes.
    pub(super) fn derive(&self, table: Rc<RefCell<PropertyTable>>) -> Shape {
        Shape {
            count: self.count.clone(),
            flags: self.flags.clone(),
            pending: self.pending.clone(),
            is_pristine: self.is_pristine.clone(),
            generation: self.generation,
            table,
            ..Shape::empty(self.prototype.get(), self.class, self.inline_slots)
        }
    }

    pub(super) fn empty(prototype: Raw, class: Class, inline_slots: u8) -> Shape {
        Shape {
            header: Header::plain(Kind::Shape),
            prototype: prototype.into(),
            id: 0,
            count: Cell::new(0),
            class,
            inline_slots,
            internal_slots: class.internal_slots(),
            flags: Cell::new(0),
            generation: 0,
            requests: Cell::new(0),
            pending: Cell::new(Pending::None),
            key: ShapeKey::STRING,
            is_pristine: Cell::new(false),
            parent: None,
            table: Rc::default(),
            transitions: RefCell::default(),
            descendants: RefCell::default(),
            enumeration: Field::default(),
            enumeration_watch: Field::default(),
        }
    }

    pub(super) fn copy_table(&self) -> Rc<RefCell<PropertyTable>> {
        Rc::new(RefCell::new(self.properties().iter().copied().collect()))
    }

    pub fn trace(&self, visitor: &mut impl Visitor) {
        visitor.visit(&self.prototype);
        visitor.visit(&self.enumeration.word);
        visitor.visit(&self.enumeration_watch.word);
        let properties = self.properties();
        let inherited = self
            .parent
            .inspect(|parent| visitor.visit_old(parent.raw()))
            .map_or(0, |it| it.count.get());
        properties[inherited as usize..]
            .iter()
            .for_each(|property| visitor.visit_old(property.key));
        if let Some(descendants) = &*self.descendants.borrow() {
            descendants.roots.iter().for_each(|root| visitor.visit_old(root.raw()));
            descendants.chain.inspect(|watch| visitor.visit_old(watch.raw()));
        }
    }
}

/// A digest of the text of a key, or of a symbol's description.
fn spelling(vm: &Vm, key: Raw) -> u64 {
    let text = key.downcast::<SymbolCell>().map_or(key, |symbol| symbol.description.get());
    text.downcast::<StringCell>().map_or(text.bits(), |text| match text.chars(vm) {
        Chars::Latin1(bytes) => digest(bytes),
        Chars::Utf16(units) => digest(units),
    })
}

impl Gc<Shape> {
    /// Whether its table alone says if its objects have a key that is not among their elements.
    #[inline]
    pub fn tells_about(self, vm: &Vm, key: Raw) -> bool {
        let is_special = |names: &[Name]| names.iter().any(|&name| vm.name(name) == key);
        match (self.pending.get(), self.class) {
            (Pending::None, Class::Ordinary) => true,
            (Pending::Builtin(_), _) => false,
            (Pending::Function, _) => !is_special(&[Name::Length, Name::Name, Name::Prototype]),
            (_, Class::Proxy | Class::CallableProxy | Class::Namespace) => false,
            (_, class) if key.is_int() => !class.has_exotic_indices(),
            (_, Class::Array | Class::String) => !is_special(&[Name::Length]),
            (_, Class::TypedArray) => {
                !key.downcast::<StringCell>().is_some_and(|it| is_numeric(it.chars(vm)))
            }
            _ => true,
        }
    }

    /// Gives its object its properties, if that is a built-in that has none yet.
    pub fn populate_builtin(self, vm: &Vm) {
        if let Pending::Builtin(blueprint) = self.pending.get() {
            vm.builtin(blueprint).full_shape(vm);
        }
    }

    pub fn has_transition(self, property: Property) -> bool {
        self.transitions.borrow().contains_key(&property)
    }

    /// The shared shape that has one more property.
    pub fn transition(self, vm: &Vm, property: Property) -> Gc<Shape> {
        *self.transitions.borrow_mut().entry(property).or_insert_with(|| {
            let is_last = self.table.borrow().entries().len() == self.count.get() as usize;
            let table = if is_last { Rc::clone(&self.table) } else { self.copy_table() };
            table.borrow_mut().push(property);
            let count = Cell::new(self.count.get() + 1);
            let seed = digest((self.key, spelling(vm, property.key), property.attributes));
            vm.add_shape(Shape { parent: Some(self), count, ..self.derive(table) }, seed)
        })
    }

    /// Whether a cache may rely on this shape, which then must not change in the way that `flag` says.
    pub fn allows_caching(self, flag: u8) -> bool {
        // A shape that keeps being replaced must first stay the same for many lookups.
        const MAX_GENERATION: u8 = 4;
        self.requests.update(|count| count.saturating_add(1));
        let is_stable = self.generation < MAX_GENERATION || self.requests.get() == u8::MAX;
        if is_stable && self.has(flag::UNIQUE) {
            self.mark(flag);
        }
        is_stable
    }
}

/// All shapes, by id. The table does not keep them alive.
pub struct Shapes {
    by_id: std::cell::UnsafeCell<Vec<Option<Gc<Shape>>>>,
    free_ids: RefCell<Vec<u32>>,
    keys: RefCell<Registry<Gc<Shape>>>,
    /// The empty shapes without a prototype.
    pub(super) null_roots: RefCell<Vec<Gc<Shape>>>,
}

impl Default for Shapes {
    fn default() -> Self {
        let reserved = vec![None; NO_SHAPE as usize + 1];
        Shapes {
            by_id: reserved.into(),
            free_ids: RefCell::default(),
            keys: RefCell::default(),
            null_roots: RefCell::default(),
        }
    }
}

impl Shapes {
    #[inline(always)]
    pub fn try_get(&self, id: u32) -> Option<Gc<Shape>> {
        // SAFETY: no reference into the table outlives the method that makes it.
        unsafe { &*self.by_id.get() }.get(id as usize).copied().flatten()
    }

    #[inline(always)]
    pub fn get(&self, id: u32) -> Gc<Shape> {
        self.try_get(id).expect("a live object's shape is live")
    }

    pub fn with_key(&self, key: ShapeKey) -> Option<Gc<Shape>> {
        self.keys.borrow().by_key.get(&key.0).copied()
    }

    fn edit<R>(&self, edit: impl FnOnce(&mut Vec<Option<Gc<Shape>>>) -> R) -> R {
        // SAFETY: as in `try_get`, and the two callers do not look shapes up while they edit.
        edit(unsafe { &mut *self.by_id.get() })
    }

    pub fn trace(&self, visitor: &mut impl Visitor) {
        self.null_roots.borrow().iter().for_each(|root| visitor.visit_old(root.raw()));
    }

    /// Forgets dead shapes, and the weak references of live ones to what is dead.
    pub fn retain(&self, is_live: impl Fn(Raw) -> bool) {
        self.keys.borrow_mut().retain(|shape| is_live(shape.raw()));
        self.edit(|by_id| {
            for entry in by_id {
                let Some(shape) = *entry else { continue };
                if !is_live(shape.raw()) {
                    self.free_ids.borrow_mut().push(shape.id);
                    *entry = None;
                    continue;
                }
                shape.transitions.borrow_mut().retain(|_, next| is_live(next.raw()));
                if let Some(descendants) = &mut *shape.descendants.borrow_mut() {
                    descendants.watches.retain(|watch| is_live(watch.raw()) && watch.holds.get());
                }
            }
        });
    }
}

impl Vm {
    /// Makes a shape, with a key that comes from how it came about.
    pub(super) fn add_shape(&self, shape: Shape, seed: u64) -> Gc<Shape> {
        *self
            .shapes
            .keys
            .borrow_mut()
            .add(seed, |key| self.place_shape(Shape { key: ShapeKey(key), ..shape }))
    }

    /// Makes a shape that takes the place of a unique one.
    pub(super) fn replace_shape(&self, old: Gc<Shape>, shape: Shape) -> Gc<Shape> {
        let shape = self.place_shape(Shape { key: old.key, ..shape });
        self.shapes.keys.borrow_mut().by_key.insert(old.key.0, shape);
        shape
    }

    fn place_shape(&self, shape: Shape) -> Gc<Shape> {
        self.announce(Event::Shape(shape.key));
        self.heap.note_external(EXTERNAL_SIZE);
        self.shapes.edit(|by_id| {
            let id = self.shapes.free_ids.borrow_mut().pop().unwrap_or_else(|| {
                by_id.push(None);
                by_id.len() as u32 - 1
            });
            *by_id[id as usize].insert(self.heap.allocate_old(Shape { id, ..shape }, 0))
        })
    }
}
