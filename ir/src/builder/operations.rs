//! The builder's methods for nodes that stay within a block.

use super::Builder;
use crate::{Access, Immediate, Inst, Op, Slack, Symbol, TrapCode, Type, Value};

impl Builder<'_> {
    /// The parameter at `index`.
    pub fn param(&mut self, index: u32) -> Value {
        let count = self.signature().map_or(0, |signature| signature.params.len());
        if !self.require((index as usize) < count, "there is no such parameter") {
            return Value::default();
        }
        self.function.nodes.value(self.function.order[crate::Block::ENTRY][index as usize])
    }

    /// The constant of type `ty` with these bits.
    #[inline]
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.emit(Inst::constant(ty, bits))
    }

    /// An `i32` constant.
    #[inline]
    pub fn i32(&mut self, value: i32) -> Value {
        self.constant(Type::I32, value as u64)
    }

    /// An `i64` constant.
    #[inline]
    pub fn i64(&mut self, value: i64) -> Value {
        self.constant(Type::I64, value as u64)
    }

    /// An `f32` constant.
    pub fn f32(&mut self, value: f32) -> Value {
        self.constant(Type::F32, value.to_bits().into())
    }

    /// An `f64` constant.
    pub fn f64(&mut self, value: f64) -> Value {
        self.constant(Type::F64, value.to_bits())
    }

    /// The address of `symbol`.
    pub fn symbol(&mut self, symbol: Symbol) -> Value {
        self.emit(Inst::new(Op::Symbol, Type::Ptr, &[]).with(symbol))
    }

    /// The value of a pinned register.
    #[inline]
    pub fn pinned(&mut self, index: u32) -> Value {
        // Front ends ask for these at nearly every memory access.
        if let Some(&Some(known)) = self.pinned.get(index as usize) {
            return known;
        }
        let value =
            self.emit(Inst { immediate: index.into(), ..Inst::new(Op::Pinned, Type::Ptr, &[]) });
        if self.is_reachable() {
            self.pinned[index as usize] = Some(value);
        }
        value
    }

    /// The address of `bytes` bytes in the frame.
    pub fn stack_area(&mut self, bytes: u32) -> Value {
        self.place(Inst { immediate: bytes.into(), ..Inst::new(Op::StackArea, Type::Ptr, &[]) })
    }

    /// The address that the function will return to.
    pub fn return_address(&mut self) -> Value {
        self.place(Inst::new(Op::ReturnAddress, Type::Ptr, &[]))
    }

    /// Applies an opcode with one operand, such as [`Op::Clz`] or [`Op::Trunc`].
    #[inline]
    pub fn unary(&mut self, op: Op, operand: Value) -> Value {
        self.apply(op, None, [operand])
    }

    /// Applies an opcode with two operands, such as [`Op::Add`] or [`Op::LtS`].
    #[inline]
    pub fn binary(&mut self, op: Op, left: Value, right: Value) -> Value {
        self.apply(op, None, [left, right])
    }

    /// Like [`binary`](Self::binary), with a constant of the type of `left` on the right.
    pub fn binary_with(&mut self, op: Op, left: Value, right: i64) -> Value {
        let right = self.constant(self.type_of(left), right as u64);
        self.binary(op, left, right)
    }

    /// Applies an opcode whose result type is the caller's choice, such as [`Op::Zext`].
    #[inline]
    pub fn convert(&mut self, op: Op, to: Type, operand: Value) -> Value {
        self.apply(op, Some(to), [operand])
    }

    /// `then` if `condition` holds, else `otherwise`.
    pub fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        self.apply(Op::Select, None, [condition, then, otherwise])
    }

    /// Loads a value of type `ty`.
    #[inline]
    pub fn load(&mut self, ty: Type, address: Value, access: Access) -> Value {
        let Some(args) = self.node_array([address]) else { return Value::default() };
        self.place(Inst::new(Op::Load, ty, &args).with(access))
    }

    /// Stores `value`.
    #[inline]
    pub fn store(&mut self, address: Value, value: Value, access: Access) {
        if let Some(args) = self.node_array([address, value]) {
            self.append(Inst::new(Op::Store, Type::Void, &args).with(access));
        }
    }

    /// Traps if `condition` holds.
    pub fn trap_if(&mut self, condition: Value, code: TrapCode) {
        let Some(args) = self.node_array([condition]) else { return };
        match self.known_i32(args[0]) {
            Some(0) => {}
            Some(_) => self.trap(code),
            None => {
                self.emit(Inst {
                    op: Op::TrapIf,
                    ty: Type::Void,
                    args: &args,
                    immediate: code.pack(),
                });
            }
        }
    }

    /// Traps unless `index` is below `limit`, or leaves that to the next access as `slack` allows.
    #[inline]
    pub fn bound(&mut self, index: Value, limit: Value, slack: Slack) {
        if let Some(args) = self.node_array([index, limit]) {
            self.emit(Inst::new(Op::Bound, Type::Void, &args).with(slack));
        }
    }

    /// Atomically loads a value of type `ty`.
    pub fn atomic_load(&mut self, ty: Type, address: Value) -> Value {
        self.place_with(Inst::new(Op::AtomicLoad, ty, &[]), &[address])
    }

    /// Atomically stores `value`.
    pub fn atomic_store(&mut self, address: Value, value: Value) {
        self.place_with(Inst::new(Op::AtomicStore, Type::Void, &[]), &[address, value]);
    }

    /// Atomically stores `new` if memory holds `expected`, and gives what it held.
    pub fn compare_swap(&mut self, address: Value, expected: Value, new: Value) -> Value {
        let inst = Inst::new(Op::CompareSwap, self.type_of(new), &[]);
        self.place_with(inst, &[address, expected, new])
    }

    /// Orders all accesses before it ahead of all after it, for other threads.
    pub fn fence(&mut self) {
        self.append(Inst::new(Op::Fence, Type::Void, &[]));
    }

    /// Orders all stores before it ahead of all after it, as a new object needs before it is shared.
    pub fn store_fence(&mut self) {
        self.append(Inst::new(Op::StoreFence, Type::Void, &[]));
    }

    #[inline]
    fn apply<const N: usize>(&mut self, op: Op, ty: Option<Type>, operands: [Value; N]) -> Value {
        let Some(args) = self.node_array(operands) else { return Value::default() };
        let last = self.function.nodes.types[args[N - 1]];
        let ty = ty.or(op.info().result.only_type(last));
        let is_arithmetic =
            !(op.is_anchored() || op.is_call() || op.reads() || op.writes() || op.applies());
        let is_internal = op.only_describes() || op.is_from_splitting();
        if !self.require(is_arithmetic, "this opcode has a builder method of its own")
            || !self.require(!is_internal, "only the compiler's passes make this opcode")
            || !self.require(ty.is_some(), "this opcode needs `convert`, to name its result type")
        {
            return Value::default();
        }
        self.emit(Inst::new(op, ty.unwrap_or_default(), &args))
    }
}
