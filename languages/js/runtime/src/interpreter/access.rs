//! The fast paths of properties, elements and global variables.

use surmise_js_bytecode::Reg;

use super::{Flow, Interpreter};
use crate::feedback::{CacheEntry, GlobalCache, Keyed, PropertyCache};
use crate::object::{Class, ObjectCell};
use crate::operations::{self, property};
use crate::raw::Raw;

/// The first entry of a cache, if it is for a receiver.
#[inline(always)]
fn first_entry(cache: &PropertyCache, receiver: Raw) -> Option<&CacheEntry> {
    let is_match = receiver.as_cell()?.shape.get() == cache.first.shape.get();
    is_match.then_some(&cache.first).inspect(|entry| entry.count_hit())
}

/// The entry of a site for a receiver, where the stub cache does not apply.
#[inline(always)]
fn own_entry(cache: &PropertyCache, receiver: Raw) -> Option<&CacheEntry> {
    cache.find(receiver.as_cell()?.shape.get())
}

impl Interpreter<'_> {
    #[inline(always)]
    pub(super) fn get_named(&mut self, receiver: Raw, slot: u32) -> Flow {
        let cache = self.slot::<PropertyCache>(slot);
        self.acc = match first_entry(cache, receiver).and_then(|entry| entry.load(receiver)) {
            Some(value) => value,
            None => match property::probe_load(self.vm, receiver, cache) {
                Raw::HOLE => {
                    let code = self.code();
                    self.operate(|vm| operations::get_named(vm, receiver, cache, code))?
                }
                value => value,
            },
        };
        self.store_ahead();
        Ok(())
    }

    #[inline(always)]
    pub(super) fn set_named(&mut self, (object, slot): (Reg, u32)) -> Flow {
        let (vm, receiver, value, cache) =
            (self.vm, self.get(object), self.acc, self.slot::<PropertyCache>(slot));
        if first_entry(cache, receiver).is_some_and(|entry| entry.store(vm, receiver, value))
            || property::probe_store(vm, receiver, value, cache) != 0
        {
            return Ok(());
        }
        let code = self.code();
        self.produce(|vm| operations::set_named(vm, receiver, value, cache, code))
    }

    #[inline(always)]
    pub(super) fn define_named(&mut self, (object, slot): (Reg, u32)) -> Flow {
        let (receiver, value, cache, code) =
            (self.get(object), self.acc, self.slot::<PropertyCache>(slot), self.code());
        if own_entry(cache, receiver).is_some_and(|entry| entry.store(self.vm, receiver, value)) {
            return Ok(());
        }
        self.produce(|vm| operations::define_named(vm, receiver, value, cache, code))
    }

    #[inline(always)]
    pub(super) fn get_private(&mut self, (object, slot): (Reg, u32)) -> Flow {
        let (receiver, name, cache, code) =
            (self.get(object), self.acc, self.slot::<PropertyCache>(slot), self.code());
        self.acc = match own_entry(cache, receiver)
            .filter(|_| cache.name.get() == name)
            .and_then(|entry| entry.load(receiver))
        {
            Some(value) => value,
            None => self.operate(|vm| operations::get_private(vm, receiver, name, cache, code))?,
        };
        Ok(())
    }

    #[inline(always)]
    pub(super) fn set_private(&mut self, (object, name, slot): (Reg, Reg, u32)) -> Flow {
        let (receiver, name, value, code) =
            (self.get(object), self.get(name), self.acc, self.code());
        let cache = self.slot::<PropertyCache>(slot);
        if cache.name.get() == name
            && own_entry(cache, receiver).is_some_and(|entry| entry.store(self.vm, receiver, value))
        {
            return Ok(());
        }
        self.produce(|vm| operations::set_private(vm, receiver, name, value, cache, code))
    }

    #[inline(always)]
    pub(super) fn get_keyed(&mut self, (object, slot): (Reg, u32)) -> Flow {
        let (receiver, key, feedback) = (self.get(object), self.acc, self.slot::<Keyed>(slot));
        if let (true, Some(object)) = (key.is_int(), receiver.downcast::<ObjectCell>()) {
            // A negative index becomes too large.
            if let Some(element) = object.element(key.low_bits()) {
                feedback.record_kind(object.elements.get().element_kind());
                self.acc = element;
                self.store_ahead();
                return Ok(());
            }
            if object.class() == Class::TypedArray
                && let Some(element) = object.view().get(self.vm, key.low_bits())
            {
                feedback.record_type(object.view().element_type);
                self.acc = element;
                self.store_ahead();
                return Ok(());
            }
        }
        self.acc = match property::probe_keyed(self.vm, receiver, key, feedback) {
            Raw::HOLE => self.operate(|vm| operations::get_keyed(vm, receiver, key, feedback))?,
            value => value,
        };
        Ok(())
    }

    #[inline(always)]
    pub(super) fn set_keyed(&mut self, (object, key, slot): (Reg, Reg, u32)) -> Flow {
        let (receiver, key, value, feedback) =
            (self.get(object), self.get(key), self.acc, self.slot::<Keyed>(slot));
        if let (true, Some(object)) = (key.is_int(), receiver.downcast::<ObjectCell>()) {
            let (index, elements) = (key.low_bits(), object.elements.get());
            if object.element(index).is_some() {
                feedback.record_kind(elements.element_kind());
                elements.set_element(self.vm, index, value);
                feedback.record_kind(elements.element_kind());
                return Ok(());
            } else if object.class() == Class::TypedArray {
                feedback.record_type(object.view().element_type);
                if object.view().try_set(index, value) {
                    return Ok(());
                }
            } else if object.try_store_element(self.vm, index, value) {
                feedback.record_kind(elements.element_kind());
                feedback.out_of_bounds.set(true);
                return Ok(());
            }
        }
        self.produce(|vm| operations::set_keyed(vm, receiver, key, value, feedback))
    }

    #[inline(always)]
    pub(super) fn load_global(&mut self, slot: u32) -> Flow {
        let cache = self.slot::<GlobalCache>(slot);
        self.acc = match cache.variable.get().value.get() {
            Raw::HOLE => self.operate(|vm| operations::load_global(vm, cache))?,
            value => value,
        };
        self.store_ahead();
        Ok(())
    }

    #[inline(always)]
    pub(super) fn store_global(&mut self, slot: u32) -> Flow {
        let (cache, value) = (self.slot::<GlobalCache>(slot), self.acc);
        let variable = cache.variable.get();
        if variable.value.get() == Raw::HOLE {
            return self.produce(|vm| operations::store_global(vm, value, cache));
        }
        self.vm.heap.write(variable.header(), &variable.value, value);
        Ok(())
    }

    #[inline(always)]
    pub(super) fn iterator_step(&mut self, (iteration, slot, finished): (Reg, u32, i32)) -> Flow {
        let (registers, feedback) = (self.pair(iteration), self.slot::<Keyed>(slot));
        if let (Some(array), Some(index)) =
            (registers[0].get().downcast::<ObjectCell>(), registers[1].get().as_int())
            && let Some(element) = array.element(index.cast_unsigned())
        {
            feedback.record_kind(array.elements.get().element_kind());
            registers[1].set(Raw::int(index + 1));
            self.acc = element;
            return Ok(());
        }
        if !registers[1].get().is_int() {
            feedback.generic.set(true);
        }
        self.produce(|vm| operations::iterator_step(vm, registers))?;
        self.jump_if_hole(finished);
        Ok(())
    }

    /// Jumps, with undefined, if an operation has produced the hole.
    #[inline(always)]
    pub(super) fn jump_if_hole(&mut self, target: i32) {
        if self.acc == Raw::HOLE {
            self.acc = Raw::UNDEFINED;
            self.jump_if(true, target);
        }
    }
}
