//! The builder's methods for guesses: guards, checked arithmetic and assumptions.

use super::Builder;
use crate::{Access, Inst, Op, Reason, Symbol, Type, Value};

/// What checked arithmetic does where a double's result would be −0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NegativeZero {
    /// It gives 0, as for a language of integers or a result that is truncated.
    Ignored,
    /// It deoptimizes.
    Checked,
}

impl Builder<'_> {
    /// Deoptimizes to `state` unless `condition` holds.
    pub fn guard(&mut self, condition: Value, state: Value, reason: Reason) {
        self.emit_with(Inst::new(Op::Guard, Type::Void, &[]).with(reason), &[condition, state]);
    }

    /// Deoptimizes to `state`. The code after it is unreachable.
    pub fn deoptimize(&mut self, state: Value, reason: Reason) {
        if let Some(args) = self.node_array([state]) {
            self.terminate(Inst::new(Op::Deoptimize, Type::Void, &args).with(reason));
        }
    }

    /// What stands for a state where a node may do without one.
    pub fn no_state(&mut self) -> Value {
        self.emit(Inst::new(Op::Dead, Type::Void, &[]))
    }

    /// Makes the code depend on `assumption`. That costs no instruction, but every call that may
    /// break an assumption then needs a state. Any symbol will do: installing the code binds it.
    pub fn assume(&mut self, assumption: Symbol) {
        self.emit(Inst::new(Op::Assume, Type::Void, &[]).with(assumption));
    }

    /// Unboxes `tagged` as `ty`, or deoptimizes if it holds something else.
    pub fn guard_unbox(&mut self, ty: Type, tagged: Value, state: Value) -> Value {
        let holds = self.unary(Op::testing(ty), tagged);
        self.guard(holds, state, Reason::TYPE);
        self.convert(Op::Unbox, ty, tagged)
    }

    /// Deoptimizes unless the `field` of `object` holds `class`. It gives the object, refined, so
    /// that no use of the result can move above the guard.
    pub fn guard_class(
        &mut self,
        object: Value,
        field: Access,
        class: Symbol,
        state: Value,
    ) -> Value {
        let (found, expected) = (self.load_field(Type::Ptr, object, field), self.symbol(class));
        let is_expected = self.binary(Op::Eq, found, expected);
        self.guard(is_expected, state, Reason::CLASS);
        self.refine(object, class)
    }

    /// Deoptimizes unless `index` is below `length`, unsigned.
    pub fn guard_index(&mut self, index: Value, length: Value, state: Value) {
        let is_within = self.binary(Op::LtU, index, length);
        self.guard(is_within, state, Reason::BOUNDS);
    }

    /// Applies [`Op::Add`], [`Op::Sub`], [`Op::Mul`], [`Op::DivS`] or [`Op::RemS`] to two `i32`, or
    /// deoptimizes on overflow or a zero divisor. A quotient is rounded toward zero.
    pub fn checked(
        &mut self,
        op: Op,
        [x, y]: [Value; 2],
        zero: NegativeZero,
        state: Value,
    ) -> Value {
        let checked = [Op::CheckedAdd, Op::CheckedSub, Op::CheckedMul];
        let result = match checked.into_iter().find(|checked| checked.unchecked() == Some(op)) {
            Some(checked) => self.emit_with(Inst::new(checked, Type::I32, &[]), &[x, y, state]),
            None => self.checked_division(op, x, y, state),
        };
        let is_positive = |value| self.as_constant(value).is_some_and(|bits| bits as i32 > 0);
        let may_be_negative = match op {
            Op::Mul => x != y && !is_positive(x) && !is_positive(y),
            _ => matches!(op, Op::DivS | Op::RemS),
        };
        if zero == NegativeZero::Checked && may_be_negative {
            // A zero is negative if this is.
            let sign = if op == Op::RemS { x } else { self.binary(Op::Xor, x, y) };
            let is_zero = self.binary_with(Op::Eq, result, 0);
            self.begin_unlikely(is_zero);
            let zero = self.i32(0);
            let is_positive = self.binary(Op::LeS, zero, sign);
            self.guard(is_positive, state, Reason::OVERFLOW);
            self.end();
        }
        result
    }

    fn checked_division(&mut self, op: Op, x: Value, y: Value, state: Value) -> Value {
        self.require(matches!(op, Op::DivS | Op::RemS), "this opcode has no checked form");
        let is_defined = self.binary_with(Op::Ne, y, 0);
        self.guard(is_defined, state, Reason::OVERFLOW);
        if op == Op::DivS {
            let [x, y] =
                [(x, i32::MIN), (y, -1)].map(|(v, bad)| self.binary_with(Op::Ne, v, bad.into()));
            let fits = self.binary(Op::Or, x, y);
            self.guard(fits, state, Reason::OVERFLOW);
        }
        self.binary(op, x, y)
    }
}
