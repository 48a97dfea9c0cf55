//! Locals and globals.

use surmise::ir::{Access, Value};

use super::Translator;
use crate::abi::CONTEXT;
use crate::sections::{Constant, Global};

impl Translator<'_, '_> {
    #[inline]
    pub(super) fn local_get(&mut self, index: u32) {
        let value = self.builder.local(self.scratch.locals.number(index));
        self.builder.push(value);
    }

    #[inline]
    pub(super) fn local_set(&mut self, index: u32) -> Value {
        let [value] = self.pop();
        self.builder.set_local(self.scratch.locals.number(index), value);
        value
    }

    #[inline]
    pub(super) fn local_tee(&mut self, index: u32) {
        let value = self.local_set(index);
        self.builder.push(value);
    }

    pub(super) fn global_get(&mut self, index: u32) {
        let Global { ty, initial } = self.program.sections.globals[index as usize];
        let value = match initial {
            Some(Constant::Bits(bits)) if !ty.mutable => {
                self.builder.constant(ty.content.ir(), bits)
            }
            _ => {
                let (address, access) = self.global(index);
                self.builder.load(ty.content.ir(), address, access.movable())
            }
        };
        self.builder.push(value);
    }

    pub(super) fn global_set(&mut self, index: u32) {
        let ([value], (address, access)) = (self.pop(), self.global(index));
        self.builder.store(address, value, access);
    }

    fn global(&mut self, index: u32) -> (Value, Access) {
        let program = self.program;
        let (heap, offset) = (program.global_heaps[index as usize], program.layout.global(index));
        match program.sections.globals[index as usize].initial {
            Some(_) => (self.builder.pinned(CONTEXT), Access::new(heap, offset)),
            None => (self.context_word(offset), Access::new(heap, 0)),
        }
    }
}
