//! Linear memory. An access out of bounds faults in the memory's reservation. On a 32-bit target,
//! a check directly before it keeps it from going further.

use smallvec::SmallVec;
use surmise::ir::{Access, Op, TrapCode, Type, Value, Width};

use super::Translator;
use crate::abi::{Helper, MEMORY_BASE, field};

/// The longest copy or fill of a known length that is done without a call, in bytes.
const INLINE_LIMIT: u64 = 64;
/// A longer copy passes through float registers, which are seldom all taken.
const INTEGER_COPY_LIMIT: i32 = 32;

/// A short range as pieces of one size, of which the last two may overlap.
#[derive(Clone, Copy)]
struct Pieces {
    length: i32,
    size: i32,
}

impl Pieces {
    fn shape(self) -> (Type, Width) {
        match self.size {
            1 => (Type::I32, Width::U8),
            2 => (Type::I32, Width::U16),
            4 => (Type::I32, Width::Full),
            _ => (Type::I64, Width::Full),
        }
    }

    /// The highest comes first: if it is in bounds then all are, so a trap precedes every write.
    fn offsets(self) -> impl Iterator<Item = i32> {
        let last = self.length - self.size;
        std::iter::once(last).chain((0..last).step_by(self.size as usize))
    }
}

impl Translator<'_, '_> {
    #[inline]
    pub(super) fn load(&mut self, ty: Type, width: Width, offset: u64) {
        let [index] = self.pop();
        let (address, offset) = self.address(index, offset, width.bytes(ty, 32));
        let value = self.builder.load(ty, address, self.access(offset, width));
        self.builder.push(value);
    }

    #[inline]
    pub(super) fn store(&mut self, width: Width, offset: u64) {
        let [index, value] = self.pop();
        let length = self.room.map_or(0, |_| width.bytes(self.builder.type_of(value), 32));
        let (address, offset) = self.address(index, offset, length);
        self.builder.store(address, value, self.access(offset, width));
    }

    pub(super) fn memory_size(&mut self) {
        let layout = &self.program.layout;
        let extent = self.context_word(layout.offset(field!(Header.memory)));
        let access = Access::new(self.program.heaps.pages, layout.offset(field!(Extent.size)));
        let pages = self.builder.load(Type::I32, extent, access.movable());
        self.builder.push(pages);
    }

    pub(super) fn memory_grow(&mut self) {
        let operands = self.pop::<1>();
        let old = self.call_helper(Helper::MemoryGrow, &[], &operands);
        self.builder.push(old);
    }

    pub(super) fn memory_copy(&mut self) {
        let Some(pieces) = self.short_length() else {
            return self.bulk(Helper::MemoryCopy, &[], TrapCode::OUT_OF_BOUNDS);
        };
        let [to, from, _] = self.pop();
        let (from, (ty, width)) = (self.start_of(from, pieces), pieces.shape());
        // A 32-bit target has no unaligned access to float registers.
        let is_long = pieces.length > INTEGER_COPY_LIMIT && self.room.is_none();
        let ty = if is_long { Type::F64 } else { ty };
        // The ranges may overlap, so all is read before anything is written.
        let load = |offset| self.builder.load(ty, from, self.access(offset, width));
        let values: SmallVec<[Value; 8]> = pieces.offsets().map(load).collect();
        let to = self.start_of(to, pieces);
        for (offset, value) in pieces.offsets().zip(values) {
            self.builder.store(to, value, self.access(offset, width));
        }
    }

    pub(super) fn memory_fill(&mut self) {
        let Some(pieces) = self.short_length() else {
            return self.bulk(Helper::MemoryFill, &[], TrapCode::OUT_OF_BOUNDS);
        };
        let [to, byte, _] = self.pop();
        let (to, (ty, width), mask) =
            (self.start_of(to, pieces), pieces.shape(), self.builder.i32(0xff));
        let mut byte = self.builder.binary(Op::And, byte, mask);
        if ty == Type::I64 {
            byte = self.builder.convert(Op::Zext, ty, byte);
        }
        let ones = self.builder.constant(ty, ty.wrap(u64::from_le_bytes([1; 8])));
        let value = self.builder.binary(Op::Mul, byte, ones);
        for offset in pieces.offsets() {
            self.builder.store(to, value, self.access(offset, width));
        }
    }

    /// The pieces for the length on top of the stack, if it is known and short. An empty range
    /// has bounds but no access to check them, so it is not among these.
    fn short_length(&mut self) -> Option<Pieces> {
        let length = self.builder.peek(0);
        let length = self.builder.as_constant(length).filter(|n| (1..=INLINE_LIMIT).contains(n))?;
        Some(Pieces { length: length as i32, size: 1 << length.ilog2().min(3) })
    }

    fn start_of(&mut self, index: Value, pieces: Pieces) -> Value {
        self.address(index, 0, pieces.length as u32).0
    }

    /// An address for `length` bytes, and the part of `offset` that is left for the access. That
    /// access has to come next, because the check counts on it.
    #[inline]
    fn address(&mut self, index: Value, offset: u64, length: u32) -> (Value, i32) {
        if let Some(room) = self.room {
            let (limit, slack) = room.check(offset as u32, length);
            let limit = self.builder.i32(limit as i32);
            self.builder.bound(index, limit, slack);
        }
        let base = self.builder.pinned(MEMORY_BASE);
        let index = self.builder.convert(Op::Zext, Type::Ptr, index);
        let address = self.builder.binary(Op::Add, base, index);
        if let Ok(offset) = offset.try_into() {
            return (address, offset);
        }
        let offset = self.builder.constant(Type::Ptr, offset);
        (self.builder.binary(Op::Add, address, offset), 0)
    }

    #[inline]
    fn access(&self, offset: i32, width: Width) -> Access {
        Access::new(self.program.heaps.bytes, offset).width(width).trapping(TrapCode::OUT_OF_BOUNDS)
    }
}
