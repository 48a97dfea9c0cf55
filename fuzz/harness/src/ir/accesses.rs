//! Loads and stores that keep to the heaps that they name.
//!
//! Memory is a row of regions: an immutable one that starts with a zero word, one for each of
//! [`Program::heaps`](super::program::Program::heaps), and then a guard page. A base, an index and
//! an offset together stay within a region, except in the last, where they may pass its end.

use surmise::ir::{Access, Heap, Op, Type, Value, Width};

use super::body::Body;
use super::host;

const REGION: i32 = 256;
pub(super) const MEMORY_SIZE: usize = 5 * REGION as usize;
/// The last word of the first mutable region, which no other access reaches.
const CHECKSUM: i32 = 2 * REGION - 8;
/// The bytes of a stack area that are used.
const AREA_USED: i32 = 32;

impl Body<'_, '_> {
    pub(super) fn declare_areas(&mut self) {
        for _ in 0..self.choices.pick(&[0, 0, 1, 2]) {
            let area = self.builder.stack_area(self.choices.pick(&[32, 33, 600, 5000, 70_000]));
            for offset in (0..AREA_USED).step_by(8) {
                let value = self.variable(Type::I64);
                self.builder.store(area, value, Access::new(self.program.stack_heap, offset));
            }
            self.areas.push(area);
        }
    }

    fn memory(&mut self) -> Value {
        self.builder.symbol(self.program.memory)
    }

    /// A value that no pass can know.
    pub(super) fn input(&mut self, ty: Type, index: u32) -> Value {
        let (memory, offset) = (self.memory(), 8 + index as i32 * 8 % (REGION - 23));
        self.builder.load(ty, memory, Access::new(Heap::IMMUTABLE, offset))
    }

    pub(super) fn opaque_zero(&mut self, ty: Type) -> Value {
        let memory = self.memory();
        self.builder.load(ty, memory, Access::new(Heap::IMMUTABLE, 0).movable())
    }

    /// An address less than 32 bytes into memory, and a multiple of 8.
    pub(super) fn base(&mut self) -> Value {
        let pinned = self.choices.below(3);
        if pinned < self.program.declarations.pinned() {
            self.builder.pinned(pinned)
        } else {
            self.memory()
        }
    }

    /// A value that [`base`](Self::base) may find in a pinned register.
    pub(super) fn pinnable(&mut self) -> Value {
        if self.choices.one_in(2) {
            return self.base();
        }
        let (memory, skew) = (self.memory(), self.variable(Type::Ptr));
        let skew = self.with_constant(Op::And, Type::Ptr, skew, 24);
        self.builder.binary(Op::Add, memory, skew)
    }

    pub(super) fn exchanged_address(&mut self) -> Value {
        let (base, offset) = (self.base(), self.choices.pick(&[0, 4, 8]));
        self.with_constant(Op::Add, Type::Ptr, base, (REGION + offset).into())
    }

    /// A base plus a scaled index of at most 120.
    fn indexed(&mut self, depth: u32, is_aligned: bool) -> Value {
        let (base, ty) = (self.base(), self.choices.pick(&[Type::I32, Type::Ptr]));
        let index = if depth == 0 { self.variable(ty) } else { self.tree(ty, depth) };
        let (mask, mut bias) = (self.choices.pick(&[15, 1]), 0);
        let mut index = self.with_constant(Op::And, ty, index, mask);
        if ty == Type::I32 {
            // A negative index shows an extension of the wrong kind.
            let extend = self.choices.pick(&[Op::Zext, Op::Sext]);
            bias = self.choices.pick(&[0, -16]);
            index = self.with_constant(Op::Add, ty, index, bias);
            index = self.builder.convert(extend, Type::Ptr, index);
            bias = if extend == Op::Zext { i64::from(bias as u32) } else { bias };
        }
        let scale = if is_aligned { 3 } else { self.choices.below(4).into() };
        if scale > 0 {
            index = self.with_constant(Op::Shl, Type::Ptr, index, scale);
        }
        let base = match bias {
            0 => base,
            _ => self.with_constant(Op::Sub, Type::Ptr, base, bias << scale),
        };
        self.builder.binary(Op::Add, base, index)
    }

    fn place(&mut self, ty: Type, is_store: bool, depth: u32) -> (Value, Access) {
        let widths = match ty {
            Type::I32 => &Width::ALL[..5],
            Type::I64 => &Width::ALL,
            _ => &[Width::Full],
        };
        let width = if self.choices.one_in(2) { self.choices.pick(widths) } else { Width::Full };
        let width = if is_store && width.is_signed() { Width::Full } else { width };
        let offset = self.choices.pick(&[0, 0, 8, 4, 1, 16, 23]);
        if !self.areas.is_empty() && self.choices.one_in(4) {
            let access = Access::new(self.program.stack_heap, offset).width(width);
            return (self.choices.pick(&self.areas), access);
        }

        let region = self.choices.below(4) as usize;
        let own = self.program.heaps[region];
        let parent = self.program.declarations.heaps.parent(own).unwrap_or(own);
        let heap = self.choices.pick(&[own, own, own, parent, Heap::WORLD]);
        let mut access = Access::new(heap, (region as i32 + 1) * REGION + offset).width(width);
        if region == 3 {
            access = access.trapping(self.trap_code());
            if self.choices.one_in(8) {
                access.offset += self.choices.pick(&[128, 224, 248]);
            }
        } else if !is_store && self.choices.one_in(2) {
            access = access.movable();
        }
        // Some machines write a part of a store that straddles the guard page.
        let is_aligned = is_store && access.trap.is_some();
        if is_aligned {
            access.offset &= -(width.bytes(ty, 64) as i32);
        }

        let mut address =
            if self.choices.one_in(2) { self.indexed(depth, is_aligned) } else { self.base() };
        if self.choices.one_in(4) {
            let offset = self.choices.pick(&[0, -8, 4095, 32_760, i32::MAX, i32::MIN]);
            let moved =
                i64::from(std::mem::replace(&mut access.offset, offset)) - i64::from(offset);
            address = self.with_constant(Op::Add, Type::Ptr, address, moved);
        }
        if self.choices.one_in(12) {
            let traced = self.choices.pick(&[Type::Ref, Type::Tagged]);
            address = self.builder.convert(Op::Bitcast, traced, address);
        }
        (address, access)
    }

    pub(super) fn load(&mut self, ty: Type, depth: u32) -> Value {
        let (address, access) = self.place(ty, false, depth);
        self.builder.load(ty, address, access)
    }

    /// Stores a value. At times the place is read or written again after another statement.
    pub(super) fn store(&mut self) {
        let ty = self.choices.ty();
        let ((address, access), value) = (self.place(ty, true, 1), self.expression(ty));
        self.builder.store(address, value, access);
        if self.choices.one_in(2) && self.depth == 0 {
            self.interfere(address, access);
            if self.choices.one_in(2) {
                let value = self.expression(ty);
                self.builder.store(address, value, access);
            } else {
                let value = self.builder.load(ty, address, access);
                self.keep(ty, value);
            }
        }
    }

    /// A statement that may just touch the place of a store, or just see it.
    fn interfere(&mut self, address: Value, access: Access) {
        let has_room = access.trap.is_none() && access.heap != self.program.stack_heap;
        match self.choices.below(12) {
            0..=3 if has_room && access.offset < i32::MAX - 8 => {
                let (ty, step) = (self.choices.fixed(), self.choices.pick(&[1, 2, 3, 4, 7, 8]));
                let value = self.expression(ty);
                let beside = Access::new(access.heap, access.offset + step);
                self.builder.store(address, value, beside);
            }
            4..=6 => self.call_host_at(host::EXCHANGE),
            7 => {
                let (condition, code) = (self.condition(), self.trap_code());
                self.builder.trap_if(condition, code);
            }
            _ => {
                self.depth += 1;
                self.statement();
                self.depth -= 1;
            }
        }
    }

    pub(super) fn modify_memory(&mut self) {
        let ty = self.choices.fixed();
        let (address, access) = self.place(ty, true, 0);
        let op = self.choices.pick(&[Op::Add, Op::Sub, Op::And, Op::Or, Op::Xor, Op::Shl]);
        let trap = access.trap.map(|_| self.trap_code());
        let old = self.builder.load(ty, address, Access { trap, ..access });
        let other = self.expression(ty);
        let (a, b) = self.choices.pick(&[(old, other), (old, other), (other, old)]);
        let new = self.builder.binary(op, a, b);
        self.builder.store(address, new, access);
    }

    /// An atomic access to an aligned place that plain ones reach too, or a fence.
    pub(super) fn atomic(&mut self) {
        let ty = self.choices.pick(&[Type::I32, Type::I64, Type::Ptr, Type::Ref, Type::Tagged]);
        let base = if self.choices.one_in(2) { self.indexed(0, true) } else { self.base() };
        let offset = (1 + self.choices.below(3) as i32) * REGION + self.choices.pick(&[0, 8, 16]);
        let address = self.with_constant(Op::Add, Type::Ptr, base, offset.into());
        let found = match self.choices.below(8) {
            0 => return self.builder.fence(),
            1 => return self.builder.store_fence(),
            2 | 3 => {
                let value = self.expression(ty);
                return self.builder.atomic_store(address, value);
            }
            4..=6 if !ty.is_wide() => {
                let expected = match self.choices.one_in(2) {
                    true => self.builder.load(ty, address, Access::new(Heap::WORLD, 0)),
                    false => self.expression(ty),
                };
                let new = if self.choices.one_in(4) { expected } else { self.expression(ty) };
                self.builder.compare_swap(address, expected, new)
            }
            _ => self.builder.atomic_load(ty, address),
        };
        self.keep(ty, found);
    }

    /// Mixes the bits of `values` into a word of memory.
    pub(super) fn observe(&mut self, values: &[(Type, Value)]) {
        let (memory, access) = (self.memory(), Access::new(self.program.heaps[0], CHECKSUM));
        let mut sum = self.builder.load(Type::I64, memory, access);
        for &(ty, value) in values {
            let narrow = match ty {
                Type::F32 => self.builder.convert(Op::Bitcast, Type::I32, value),
                _ => value,
            };
            let bits = match ty {
                Type::I64 => value,
                Type::I32 | Type::F32 => self.builder.convert(Op::Zext, Type::I64, narrow),
                _ => self.builder.convert(Op::Bitcast, Type::I64, value),
            };
            let turned = self.with_constant(Op::RotR, Type::I64, sum, 7);
            sum = self.builder.binary(Op::Add, turned, bits);
        }
        self.builder.store(memory, sum, access);
    }
}
