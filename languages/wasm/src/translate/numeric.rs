//! Operators that compute a value from others.

use surmise::ir::{Op, TrapCode, Type, Value};

use super::Translator;
use crate::trap;

impl Translator<'_, '_> {
    #[inline]
    pub(super) fn constant(&mut self, ty: Type, bits: u64) {
        let value = self.builder.constant(ty, bits);
        self.builder.push(value);
    }

    pub(super) fn unary(&mut self, op: Op) {
        let [operand] = self.pop();
        let value = self.builder.unary(op, operand);
        self.builder.push(value);
    }

    pub(super) fn binary(&mut self, op: Op) {
        let [left, right] = self.pop();
        let value = self.builder.binary(op, left, right);
        self.builder.push(value);
    }

    /// Applies `op` with its operands exchanged, which makes "greater" of "less".
    pub(super) fn mirrored(&mut self, op: Op) {
        let [left, right] = self.pop();
        let value = self.builder.binary(op, right, left);
        self.builder.push(value);
    }

    pub(super) fn is_zero(&mut self, ty: Type) {
        self.constant(ty, 0);
        self.binary(Op::Eq);
    }

    pub(super) fn convert(&mut self, op: Op, to: Type) {
        let [operand] = self.pop();
        let value = self.builder.convert(op, to, operand);
        self.builder.push(value);
    }

    pub(super) fn extend32(&mut self) {
        self.unary(Op::Trunc);
        self.convert(Op::Sext, Type::I64);
    }

    pub(super) fn select(&mut self) {
        let [then, otherwise, condition] = self.pop();
        let value = self.builder.select(condition, then, otherwise);
        self.builder.push(value);
    }

    /// Converts a float to an integer, and traps where `op` alone would saturate.
    pub(super) fn truncate(&mut self, op: Op, from: Type, to: Type) {
        let operand = self.builder.peek(0);
        let is_nan = self.builder.binary(Op::FNe, operand, operand);
        self.builder.trap_if(is_nan, trap::INVALID_CONVERSION);

        let values = if to == Type::I32 { (1_u128 << 32) as f64 } else { (1_u128 << 64) as f64 };
        let least = if op == Op::ToSigned { -values / 2.0 } else { 0.0 };
        // All above `least - 1` rounds into range. If that is no float, none lies between the two.
        let below = if op == Op::ToUnsigned || (from, to) == (Type::F64, Type::I32) {
            let bound = self.float(from, least - 1.0);
            self.builder.binary(Op::FLe, operand, bound)
        } else {
            let bound = self.float(from, least);
            self.builder.binary(Op::FLt, operand, bound)
        };
        self.builder.trap_if(below, TrapCode::INTEGER_OVERFLOW);
        let bound = self.float(from, least + values);
        let above = self.builder.binary(Op::FLe, bound, operand);
        self.builder.trap_if(above, TrapCode::INTEGER_OVERFLOW);
        self.convert(op, to);
    }

    fn float(&mut self, ty: Type, value: f64) -> Value {
        if ty == Type::F32 { self.builder.f32(value as f32) } else { self.builder.f64(value) }
    }
}
