//! Objects as prototypes: the shapes that start from them, and the watches on their chains.

use std::cell::RefMut;

use super::shape::{Descendants, Pending, Shape, flag};
use super::{Class, ObjectCell};
use crate::heap::{Gc, Watch};
use crate::raw::Raw;
use crate::registry::digest;
use crate::vm::Vm;

impl Shape {
    fn descendants(&self) -> RefMut<'_, Descendants> {
        RefMut::map(self.descendants.borrow_mut(), |it| &mut **it.get_or_insert_default())
    }

    /// Fires the watch of every chain that this shape's object is on.
    #[inline]
    pub fn invalidate_chains(&self, vm: &Vm) {
        if self.has(flag::PROTOTYPE) {
            self.descendants().watches.drain(..).for_each(|watch| watch.fire(vm));
        }
    }
}

impl Gc<ObjectCell> {
    /// Prepares an object for being inherited from, and returns its shape.
    pub fn become_prototype(self, vm: &Vm) -> Gc<Shape> {
        let shape = self.shape(vm);
        if shape.has(flag::PROTOTYPE) {
            return shape;
        }
        // Stores that were cached for it would change values behind the back of other caches.
        let is_untouched = matches!(shape.pending.get(), Pending::Builtin(_));
        let shape = if is_untouched { shape } else { self.reshape(vm) };
        shape.mark(flag::PROTOTYPE);
        let is_empty_string =
            self.class() == Class::String && self.wrapped_string().is_none_or(|it| it.length == 0);
        if self.class().has_exotic_indices() && !is_empty_string || shape.has_sparse_indices() {
            vm.plain_indexed_prototypes.0.fire(vm);
        }
        shape
    }

    /// A watch that holds until this prototype or one above it changes.
    pub fn chain_watch(self, vm: &Vm) -> Gc<Watch> {
        let shape = self.full_shape(vm);
        if let Some(watch) = shape.descendants().chain.filter(|watch| watch.holds.get()) {
            return watch;
        }
        let watch = Watch::new(&vm.heap);
        for prototype in std::iter::successors(Some(self), |object| object.shape(vm).prototype()) {
            prototype.full_shape(vm).descendants().watches.push(watch);
        }
        self.shape(vm).descendants().chain = Some(watch);
        watch
    }

    /// Changes the prototype, which must not close a cycle.
    pub fn replace_prototype(self, vm: &Vm, prototype: Raw) {
        let old = self.full_shape(vm);
        if old.has(flag::UNIQUE) {
            prototype.downcast::<ObjectCell>().map(|it| it.become_prototype(vm));
            let shape = self.reshape(vm);
            return vm.heap.write(shape.header(), &shape.prototype, prototype);
        }
        let root = vm.root_shape(prototype, old.class, old.inline_slots - old.internal_slots);
        let properties = old.properties().to_vec();
        let shape =
            properties.into_iter().fold(root, |shape, property| shape.transition(vm, property));
        self.header.shape.set(shape.id);
    }
}

impl Vm {
    /// The empty shape of a class and prototype, with inline room for `capacity` properties.
    pub fn root_shape(&self, prototype: Raw, class: Class, capacity: u8) -> Gc<Shape> {
        self.find_root(prototype, class, class.internal_slots() + capacity, false)
    }

    /// The shape of functions whose properties are still pending.
    pub fn new_function_shape(&self, prototype: Raw) -> Gc<Shape> {
        self.find_root(prototype, Class::Function, Class::Function.internal_slots(), true)
    }

    fn find_root(
        &self,
        prototype: Raw,
        class: Class,
        inline_slots: u8,
        is_pending: bool,
    ) -> Gc<Shape> {
        let holder = prototype.downcast::<ObjectCell>().map(|it| it.become_prototype(self));
        let mut roots = match &holder {
            Some(holder) => RefMut::map(holder.descendants(), |it| &mut it.roots),
            None => self.shapes.null_roots.borrow_mut(),
        };
        let known = roots.iter().find(|root| {
            root.class == class
                && root.inline_slots == inline_slots
                && matches!(root.pending.get(), Pending::Function) == is_pending
        });
        known.copied().unwrap_or_else(|| {
            let root = Shape::empty(prototype, class, inline_slots);
            root.pending.set(if is_pending { Pending::Function } else { Pending::None });
            let seed = digest((holder.map(|it| it.key), class, inline_slots, is_pending));
            *roots.push_mut(self.add_shape(root, seed))
        })
    }

    /// The shape of a built-in object that has not been populated yet.
    pub fn builtin_shape(
        &self,
        blueprint: &'static crate::blueprint::Blueprint,
        prototype: Raw,
        class: Class,
    ) -> Gc<Shape> {
        prototype.downcast::<ObjectCell>().map(|it| it.become_prototype(self));
        let shape = Shape::empty(prototype, class, class.internal_slots());
        shape.mark(flag::UNIQUE);
        shape.pending.set(Pending::Builtin(blueprint));
        self.add_shape(shape, digest(blueprint.name))
    }

    /// A watch that holds until the prototype chain of a shape changes.
    pub fn watch_prototypes_of(&self, shape: Gc<Shape>) -> Gc<Watch> {
        shape.prototype().map_or(self.eternal, |prototype| prototype.chain_watch(self))
    }
}
