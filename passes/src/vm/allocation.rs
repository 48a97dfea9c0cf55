//! How objects are allocated.

use surmise_ir::{
    Access, Builder, Convention, Declarations, Error, Heap, Helper, Op, Reason, Signature, Type,
    Value,
};

use super::description::{call_with_thread, thread_helper};

/// A VM's allocator.
pub trait Allocator: Send + Sync {
    /// Builds `allocate`. Until the next safepoint, the object must need no write barrier. A field
    /// that is read before it is stored must be zero.
    fn allocate(&self, builder: &mut Builder<'_>, bytes: Value, state: Option<Value>) -> Value;
}

/// Takes bytes from a buffer of the thread's, and calls a helper when that is used up.
#[derive(Clone, Copy, Debug)]
pub struct BumpAllocator {
    next: Access,
    limit: Access,
    helper: Helper,
}

impl BumpAllocator {
    /// `next` and `limit` are the offsets of two addresses in the thread. The helper is
    /// `fn(thread, bytes: i32) -> ref`; it may collect, and gives null if the heap is full.
    ///
    /// # Errors
    /// If no register is pinned.
    pub fn new(
        declarations: &mut Declarations,
        next: i32,
        limit: i32,
        helper: &str,
    ) -> Result<Self, Error> {
        let heap = declarations.heaps.child(Heap::WORLD, "allocator")?;
        let signature = Signature::new(Convention::Helper, &[Type::I32], &[Type::Ref]);
        let helper =
            thread_helper(declarations, helper, signature.with_effects(Heap::WORLD, heap))?;
        Ok(Self { next: Access::new(heap, next), limit: Access::new(heap, limit), helper })
    }
}

impl Allocator for BumpAllocator {
    fn allocate(&self, builder: &mut Builder<'_>, bytes: Value, state: Option<Value>) -> Value {
        let thread = builder.pinned(0);
        let (start, size) = (
            builder.load(Type::Ptr, thread, self.next),
            builder.convert(Op::Zext, Type::Ptr, bytes),
        );
        let (end, limit) =
            (builder.binary(Op::Add, start, size), builder.load(Type::Ptr, thread, self.limit));
        let mut is_full = builder.binary(Op::LtU, limit, end);
        // No buffer lies in the last pages of the address space.
        if builder.as_constant(bytes).is_none_or(|bytes| bytes > 4096) {
            let wraps = builder.binary(Op::LtU, end, start);
            is_full = builder.binary(Op::Or, is_full, wraps);
        }
        builder.begin_unlikely(is_full);
        let object = call_with_thread(builder, self.helper, &[bytes]);
        if let Some(state) = state {
            let exists = builder.binary_with(Op::Ne, object, 0);
            builder.guard(exists, state, Reason::HELPER);
        }
        builder.push(object);
        builder.begin_else();
        builder.store(thread, end, self.next);
        let object = builder.convert(Op::Bitcast, Type::Ref, start);
        builder.push(object);
        builder.end();
        builder.pop()
    }
}
