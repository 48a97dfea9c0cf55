//! What a collector needs done when references are stored and loaded. No barrier may collect.

use surmise_ir::{Access, Builder, Declarations, Error, Heap, Helper, Op, Type, Value, Width};

use super::description::{call_with_thread, leaf, load_from_thread, thread_helper};
use super::slow_paths::address_in;

/// A VM's write barrier.
pub trait WriteBarrier: Send + Sync {
    /// Builds what follows a store of `value`, a `ref` or `tagged`, into `object`. It is left out
    /// for an object that is fresh, and for a value that is known to be no reference. `slot`
    /// builds the address that was written.
    fn after_store(
        &self,
        builder: &mut Builder<'_>,
        object: Value,
        value: Value,
        slot: &dyn Fn(&mut Builder<'_>) -> Value,
    );
}

/// Marks the card in which an object starts, by storing a one.
#[derive(Clone, Copy, Debug)]
pub struct CardMarking {
    /// The offset in the thread of the address that the card of address zero would have.
    pub table: i32,
    /// A card covers two to this power bytes.
    pub shift: u8,
}

impl WriteBarrier for CardMarking {
    fn after_store(
        &self,
        builder: &mut Builder<'_>,
        object: Value,
        _: Value,
        _: &dyn Fn(&mut Builder<'_>) -> Value,
    ) {
        let address = builder.convert(Op::Bitcast, Type::Ptr, object);
        let index = builder.binary_with(Op::ShrU, address, self.shift.into());
        let table = load_from_thread(builder, Type::Ptr, self.table);
        let (card, dirty) = (builder.binary(Op::Add, table, index), builder.i32(1));
        builder.store(card, dirty, Access::new(Heap::WORLD, 0).width(Width::U8));
    }
}

/// A VM's read barrier.
pub trait ReadBarrier: Send + Sync {
    /// Builds the load of a `ref` or `tagged` value from `object`, or else from a root outside the
    /// heap. `load` builds the plain load, as often as it is called.
    fn load(
        &self,
        builder: &mut Builder<'_>,
        object: Option<Value>,
        load: &dyn Fn(&mut Builder<'_>) -> Value,
    ) -> Value;
}

/// Passes every loaded value through a helper.
#[derive(Clone, Copy, Debug)]
pub struct CallBarrier(Helper);

impl CallBarrier {
    /// The helper is `fn(thread, value: tagged) -> tagged`. It gets a `ref` as its bits.
    ///
    /// # Errors
    /// If no register is pinned.
    pub fn new(declarations: &mut Declarations, helper: &str) -> Result<Self, Error> {
        thread_helper(declarations, helper, leaf(&[Type::Tagged], &[Type::Tagged])).map(Self)
    }

    fn mark(self, builder: &mut Builder<'_>, value: Value) -> Value {
        if builder.type_of(value) == Type::Tagged {
            return call_with_thread(builder, self.0, &[value]);
        }
        let bits = builder.convert(Op::Bitcast, Type::Tagged, value);
        let marked = call_with_thread(builder, self.0, &[bits]);
        builder.convert(Op::Bitcast, Type::Ref, marked)
    }
}

impl ReadBarrier for CallBarrier {
    fn load(
        &self,
        builder: &mut Builder<'_>,
        _: Option<Value>,
        load: &dyn Fn(&mut Builder<'_>) -> Value,
    ) -> Value {
        let value = load(builder);
        self.mark(builder, value)
    }
}

/// Baker's barrier. While the collector marks, it passes on what is loaded from a root or from a
/// gray object.
#[derive(Clone, Copy, Debug)]
pub struct BakerBarrier {
    /// The offset in the thread of an `i32` that is not zero while the collector marks. It changes
    /// only at a safepoint.
    pub is_marking: i32,
    /// The offset in an object of the `i32` with its color.
    pub color: i32,
    /// The bits of that which make it gray.
    pub gray: u32,
    /// What gets the values.
    pub slow: CallBarrier,
}

impl ReadBarrier for BakerBarrier {
    fn load(
        &self,
        builder: &mut Builder<'_>,
        object: Option<Value>,
        load: &dyn Fn(&mut Builder<'_>) -> Value,
    ) -> Value {
        let is_marking = load_from_thread(builder, Type::I32, self.is_marking);
        builder.begin_unlikely(is_marking);
        // The color comes first: an object may turn black once its field has been updated.
        let is_gray = match object {
            Some(object) => {
                let address = address_in(builder, object, self.color);
                let color = builder.atomic_load(Type::I32, address);
                builder.binary_with(Op::And, color, self.gray.into())
            }
            None => builder.i32(1),
        };
        let value = load(builder);
        builder.push(value);
        builder.begin_if(is_gray);
        let marked = self.slow.mark(builder, value);
        builder.poke(0, marked);
        builder.end();
        builder.begin_else();
        let value = load(builder);
        builder.push(value);
        builder.end();
        builder.pop()
    }
}
