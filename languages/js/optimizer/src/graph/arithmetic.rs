//! Arithmetic on integers and doubles.

use surmise::ir::Type::{F64, I32, I64};
use surmise::ir::{NegativeZero, Op, Reason, Value};
use surmise_js_bytecode::Reg;
use surmise_js_runtime::tier::{Binary, Helper, Site, Unary, Unvisited, seen};

use super::dispatch::Operands;
use super::{Form, Graph};
use crate::emit::Emit;

/// What converts to a number without looking at a cell.
pub const ODDBALLS: u16 = seen::BOOLEAN | seen::NULLISH;
pub const CELLS: u16 = seen::STRING | seen::OBJECT | seen::OTHER;
pub const SIDES: [u16; 2] = [seen::LEFT_DOUBLE, seen::RIGHT_DOUBLE];

impl Graph<'_, '_> {
    /// What a site has seen. The last version of a function takes one that has not run for integers.
    pub(super) fn seen(&self, slot: u32) -> Option<u16> {
        match self.site(slot) {
            Some(&Site::Operands(seen)) => Some(seen),
            _ => (self.snapshot.input.unvisited == Unvisited::Generic).then_some(seen::NUMBER),
        }
    }

    /// What a site has seen that is no cell, or else the form that it gets.
    pub(super) fn seen_numeric(&mut self, slot: u32) -> Result<u16, Form> {
        let seen = self.seen(slot).ok_or(Form::Unvisited)?;
        if seen & CELLS == 0 {
            return Ok(seen);
        }
        self.expect_misses();
        Some(seen & !(CELLS | ODDBALLS))
            .filter(|seen| seen & seen::NUMBER != 0)
            .ok_or(Form::Generic)
    }

    pub(super) fn operands(&mut self, operands: Operands) -> [Value; 2] {
        match operands {
            Operands::Register(left) => [self.get(left), self.acc()],
            Operands::Int(right) => {
                let right = self.b.i32(right);
                [self.acc(), self.b.boxed(right)]
            }
        }
    }

    pub(super) fn number_constant(&mut self, number: f64) -> Value {
        let int = number as i32;
        if f64::from(int).to_bits() == number.to_bits() {
            self.b.i32(int)
        } else {
            self.b.f64(number)
        }
    }

    pub(super) fn int(&mut self, tagged: Value) -> Value {
        let is_int = self.b.unary(Op::IsInt, tagged);
        self.check(is_int, Reason::TYPE);
        self.b.as_int(tagged)
    }

    pub(super) fn any_number(&mut self, tagged: Value) -> Value {
        let is_number = self.b.unary(Op::IsNumber, tagged);
        self.check(is_number, Reason::TYPE);
        self.b.convert(Op::Unbox, F64, tagged)
    }

    fn check_no_cell(&mut self, tagged: Value) {
        let is_cell = self.b.unary(Op::IsRef, tagged);
        let is_plain = self.b.not(is_cell);
        self.check(is_plain, Reason::TYPE);
    }

    /// ToNumber of the operand on one side.
    pub(super) fn number(&mut self, tagged: Value, seen: u16, side: u16) -> Value {
        if seen & ODDBALLS != 0 {
            self.check_no_cell(tagged);
            self.b.operation(self.snapshot.world.operations.to_number, &[tagged])
        } else if seen & side != 0 {
            self.any_number(tagged)
        } else {
            let int = self.int(tagged);
            self.b.widen(int)
        }
    }

    /// ToInt32 of the operand on one side.
    pub(super) fn truncated(&mut self, tagged: Value, seen: u16, side: u16) -> Value {
        if seen & (ODDBALLS | side) == 0 {
            return self.int(tagged);
        }
        self.check_no_cell(tagged);
        self.b.operation(self.snapshot.world.operations.truncate, &[tagged])
    }

    /// The integer that a double is.
    pub(super) fn exact_int(&mut self, number: Value) -> Value {
        let int = self.b.convert(Op::ToSigned, I32, number);
        let back = self.b.widen(int);
        let [own, other] = [number, back].map(|it| self.b.convert(Op::Bitcast, I64, it));
        let is_exact = self.b.binary(Op::Eq, own, other);
        self.check(is_exact, Reason::OVERFLOW);
        int
    }

    /// A double, as an integer if the site has never given anything else.
    pub(super) fn narrowed(&mut self, number: Value, seen: u16) -> Value {
        if seen & seen::DOUBLE_RESULT == 0 { self.exact_int(number) } else { number }
    }

    /// Integer arithmetic whose result must be an integer.
    pub(super) fn checked(&mut self, op: Op, operands @ [x, y]: [Value; 2]) -> Value {
        if self.guesses {
            return self.b.checked(op, operands, NegativeZero::Checked, self.before);
        }
        if !matches!(op, Op::Add | Op::Sub) {
            // That rules out a negative zero and a zero divisor.
            let zero = self.b.i32(0);
            let [x, y] = [(Op::LeS, x), (Op::LtS, y)].map(|(op, it)| self.b.binary(op, zero, it));
            let are_positive = self.b.binary(Op::And, x, y);
            self.check(are_positive, Reason::OVERFLOW);
        }
        if matches!(op, Op::DivS | Op::RemS) {
            return self.b.binary(op, x, y);
        }
        let [x, y] = operands.map(|it| self.b.convert(Op::Sext, I64, it));
        let wide = self.b.binary(op, x, y);
        let result = self.b.unary(Op::Trunc, wide);
        let back = self.b.convert(Op::Sext, I64, result);
        let fits = self.b.binary(Op::Eq, wide, back);
        self.check(fits, Reason::OVERFLOW);
        result
    }

    pub(super) fn binary(&mut self, operator: Binary, operands: [Value; 2], slot: u32) -> Form {
        match self.seen_numeric(slot) {
            Ok(seen) => {
                let result = self.compute(operator, operands, seen);
                self.set_acc(result);
                Form::Special
            }
            Err(form) => form,
        }
    }

    fn compute(&mut self, operator: Binary, operands: [Value; 2], seen: u16) -> Value {
        let (on_ints, on_doubles) = match operator {
            Binary::Add => (Some(Op::Add), Ok(Op::FAdd)),
            Binary::Subtract => (Some(Op::Sub), Ok(Op::FSub)),
            Binary::Multiply => (Some(Op::Mul), Ok(Op::FMul)),
            Binary::Divide => (Some(Op::DivS), Ok(Op::FDiv)),
            Binary::Remainder => (Some(Op::RemS), Err(Helper::Remainder)),
            Binary::Exponentiate => (None, Err(Helper::Power)),
            Binary::And => return self.bitwise(Op::And, operands, seen),
            Binary::Or => return self.bitwise(Op::Or, operands, seen),
            Binary::Xor => return self.bitwise(Op::Xor, operands, seen),
            Binary::ShiftLeft => return self.bitwise(Op::Shl, operands, seen),
            Binary::ShiftRight => return self.bitwise(Op::ShrS, operands, seen),
            Binary::ShiftRightUnsigned => {
                let bits = self.bitwise(Op::ShrU, operands, seen);
                return self.unsigned(bits, seen);
            }
        };
        if let Some(op) = on_ints.filter(|_| seen == seen::NUMBER) {
            let ints = operands.map(|operand| self.int(operand));
            let result = self.checked(op, ints);
            if op == Op::DivS {
                let product = self.b.binary(Op::Mul, result, ints[1]);
                let is_exact = self.b.binary(Op::Eq, product, ints[0]);
                self.check(is_exact, Reason::OVERFLOW);
            }
            return result;
        }
        let [x, y] = [0, 1].map(|index| self.number(operands[index], seen, SIDES[index]));
        let result = match on_doubles {
            Ok(op) => self.b.binary(op, x, y),
            Err(helper) => self.help(helper, &[x, y]),
        };
        self.narrowed(result, seen)
    }

    fn bitwise(&mut self, op: Op, operands: [Value; 2], seen: u16) -> Value {
        let [x, y] = [0, 1].map(|index| self.truncated(operands[index], seen, SIDES[index]));
        self.b.binary(op, x, y)
    }

    fn unsigned(&mut self, bits: Value, seen: u16) -> Value {
        if seen & seen::DOUBLE_RESULT != 0 {
            return self.b.convert(Op::FromUnsigned, F64, bits);
        }
        let zero = self.b.i32(0);
        let fits = self.b.binary(Op::LeS, zero, bits);
        self.check(fits, Reason::OVERFLOW);
        bits
    }

    fn compute_unary(&mut self, operator: Unary, operand: Value, seen: u16) -> Value {
        let (operator, right) = match operator {
            Unary::Increment => (Binary::Add, 1),
            Unary::Decrement => (Binary::Subtract, 1),
            Unary::Complement => (Binary::Xor, -1),
            Unary::Negate if seen == seen::NUMBER => (Binary::Multiply, -1),
            Unary::ToNumber | Unary::ToNumeric if seen == seen::NUMBER => return self.int(operand),
            Unary::Negate | Unary::ToNumber | Unary::ToNumeric => {
                let number = self.number(operand, seen, seen::LEFT_DOUBLE);
                let result =
                    if operator == Unary::Negate { self.b.unary(Op::FNeg, number) } else { number };
                return self.narrowed(result, seen);
            }
        };
        let right = self.b.i32(right);
        let right = self.b.boxed(right);
        self.compute(operator, [operand, right], seen)
    }

    pub(super) fn unary(&mut self, operator: Unary, slot: u32) -> Form {
        match self.seen_numeric(slot) {
            Ok(seen) => {
                let acc = self.acc();
                let result = self.compute_unary(operator, acc, seen);
                self.set_acc(result);
                Form::Special
            }
            Err(form) => form,
        }
    }

    /// Increments or decrements a variable, and loads its new or its old value.
    pub(super) fn update(
        &mut self,
        operator: Unary,
        variable: Reg,
        slot: u32,
        gives_old: bool,
    ) -> Form {
        match self.seen_numeric(slot) {
            Ok(seen) if seen & ODDBALLS != 0 => Form::Generic,
            Ok(seen) => {
                let old = self.get(variable);
                let new = self.compute_unary(operator, old, seen);
                self.set(variable, new);
                self.set_acc(if gives_old { old } else { new });
                Form::Special
            }
            Err(form) => form,
        }
    }
}
