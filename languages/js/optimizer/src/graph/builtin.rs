//! The built-in functions that compiled code carries out by itself.

use surmise::ir::Type::{F64, I32, Tagged};
use surmise::ir::{Access, Op, Reason, Value};
use surmise_js_runtime::Class;
use surmise_js_runtime::layout::{cells, tag, value};
use surmise_js_runtime::tier::{Builtin, Calls, Helper, seen};

use super::Graph;
use super::arithmetic::{CELLS, ODDBALLS};
use super::call::Invocation;
use crate::cells::Cells;
use crate::emit::Emit;

impl Graph<'_, '_> {
    /// Builds a call of a built-in, unless its site has met arguments that need the function itself.
    pub(super) fn builtin(
        &mut self,
        builtin: Builtin,
        invocation: &Invocation,
        calls: &Calls,
    ) -> bool {
        use Builtin::*;
        let (seen, this, arguments) = (calls.seen, invocation.this, &invocation.arguments[..]);
        let is_numeric = seen & (CELLS | ODDBALLS) == 0;
        let suits = match builtin {
            Other | Call | Apply => false,
            Pop => arguments.is_empty(),
            Push => arguments.len() == 1 && self.snapshot.input.has_plain_indices,
            IsArray | HasOwnProperty => arguments.len() == 1,
            Imul | Max | Min | Pow => arguments.len() == 2 && is_numeric,
            _ => arguments.len() == 1 && is_numeric,
        };
        if !suits || calls.is_partial || !self.guesses {
            return false;
        }
        self.check_builtin(invocation.callee, builtin);
        let result = match builtin {
            CharAt | CharCodeAt => self.character_at(this, arguments[0], builtin == CharAt, seen),
            FromCharCode => {
                let bits = self.truncated(arguments[0], seen, seen::LEFT_DOUBLE);
                let unit = self.b.binary_with(Op::And, bits, u16::MAX.into());
                self.help(Helper::Character, &[unit])
            }
            Push => {
                self.array(this);
                self.push(this, arguments[0], seen & seen::LEFT_DOUBLE != 0)
            }
            Pop => self.pop(this),
            IsArray => self.is_array(arguments[0]),
            HasOwnProperty => {
                self.guesses = false;
                self.attempt_value(Helper::HasOwn, &[this, arguments[0]])
            }
            _ if seen & (seen::LEFT_DOUBLE | seen::DOUBLE_RESULT) == 0
                && let Some(int) = self.integer_math(builtin, arguments) =>
            {
                int
            }
            _ => self.math(builtin, arguments, seen),
        };
        self.set_acc(result);
        true
    }

    fn array(&mut self, tagged: Value) -> Value {
        let cell = self.cell(tagged);
        let is_array = self.b.has_class(cell, Class::Array);
        self.check(is_array, Reason::CLASS);
        cell
    }

    fn is_array(&mut self, tagged: Value) -> Value {
        let is_proxy = self.is_cell_that(tagged, |b, cell| {
            b.has_class_within(cell, Class::CallableProxy, Class::Proxy)
        });
        let is_plain = self.b.not(is_proxy);
        self.check(is_plain, Reason::CLASS);
        let is_array = self.is_cell_that(tagged, |b, cell| b.has_class(cell, Class::Array));
        self.boolean(is_array)
    }

    fn pop(&mut self, this: Value) -> Value {
        let array = self.array(this);
        let elements = self.elements_of(array);
        let length = self.length_of(elements);
        let last = self.b.binary_with(Op::Sub, length, 1);
        // Many programs pop until they get nothing.
        self.guesses = !self.has_failed;
        self.check_index(last, length);
        let element = self.b.load_element(Tagged, elements, last, self.first_element());
        let is_present = self.b.is_not(element, value::HOLE);
        self.check(is_present, Reason::BOUNDS);
        self.store(elements, last, Access::new(self.heaps.length, cells::STORE_LENGTH));
        element
    }

    fn character_at(
        &mut self,
        this: Value,
        position: Value,
        wants_string: bool,
        seen: u16,
    ) -> Value {
        let (string, index) =
            (self.cell_of_kind(this, tag::STRING), self.truncated_index(position, seen));
        if !wants_string && seen & seen::DOUBLE_RESULT == 0 {
            return self.code_unit(string, index);
        }
        let length = self.b.string_length(string);
        let is_within = self.b.binary(Op::LtU, index, length);
        let code_unit = self.snapshot.world.operations.code_unit;
        let outside = if wants_string {
            self.b.i32(-1)
        } else {
            self.b.immediate(surmise::vm::NanBoxing::encode(F64, f64::NAN.to_bits()))
        };
        let result = self.b.value_if(is_within, outside, |b| {
            let unit = b.operation(code_unit, &[string, index]);
            if wants_string { unit } else { b.boxed(unit) }
        });
        if wants_string { self.help(Helper::Character, &[result]) } else { result }
    }

    /// ToIntegerOrInfinity, saturated.
    fn truncated_index(&mut self, tagged: Value, seen: u16) -> Value {
        if seen & seen::LEFT_DOUBLE == 0 {
            return self.int(tagged);
        }
        let number = self.any_number(tagged);
        self.b.convert(Op::ToSigned, I32, number)
    }

    /// A function of `Math` that gives an integer for integers, if this is one.
    fn integer_math(&mut self, builtin: Builtin, arguments: &[Value]) -> Option<Value> {
        use Builtin::*;
        Some(match builtin {
            Ceil | Floor | Round | Trunc => self.int(arguments[0]),
            Abs => {
                let (int, zero) = (self.int(arguments[0]), self.b.i32(0));
                let (is_negative, negated) =
                    (self.b.binary(Op::LtS, int, zero), self.checked(Op::Sub, [zero, int]));
                self.b.select(is_negative, negated, int)
            }
            Max | Min => {
                let [x, y] = [arguments[0], arguments[1]].map(|it| self.int(it));
                let is_less = self.b.binary(Op::LtS, x, y);
                if builtin == Min {
                    self.b.select(is_less, x, y)
                } else {
                    self.b.select(is_less, y, x)
                }
            }
            _ => return None,
        })
    }

    fn math(&mut self, builtin: Builtin, arguments: &[Value], seen: u16) -> Value {
        use Builtin::*;
        if matches!(builtin, Imul | Clz32) {
            let ints: Vec<_> =
                arguments.iter().map(|&it| self.truncated(it, seen, seen::LEFT_DOUBLE)).collect();
            return if builtin == Imul {
                self.b.binary(Op::Mul, ints[0], ints[1])
            } else {
                self.b.unary(Op::Clz, ints[0])
            };
        }
        let numbers: Vec<_> =
            arguments.iter().map(|&it| self.number(it, seen, seen::LEFT_DOUBLE)).collect();
        let x = numbers[0];
        let result = match builtin {
            Abs => self.b.unary(Op::FAbs, x),
            Ceil => self.b.unary(Op::FCeil, x),
            Floor => self.b.unary(Op::FFloor, x),
            Trunc => self.b.unary(Op::FTrunc, x),
            Sqrt => self.b.unary(Op::FSqrt, x),
            Max => self.b.binary(Op::FMax, x, numbers[1]),
            Min => self.b.binary(Op::FMin, x, numbers[1]),
            Fround => {
                let single = self.b.unary(Op::Demote, x);
                self.b.unary(Op::Promote, single)
            }
            Round => {
                // Ties go up, and rounding up keeps the sign of a zero.
                let (up, half, one) =
                    (self.b.unary(Op::FCeil, x), self.b.f64(0.5), self.b.f64(1.0));
                let (middle, down) =
                    (self.b.binary(Op::FSub, up, half), self.b.binary(Op::FSub, up, one));
                let is_below = self.b.binary(Op::FLt, x, middle);
                self.b.select(is_below, down, up)
            }
            Pow => self.help(Helper::Power, &numbers),
            Sin => self.help(Helper::Sin, &numbers),
            Cos => self.help(Helper::Cos, &numbers),
            Exp => self.help(Helper::Exp, &numbers),
            Log => self.help(Helper::Log, &numbers),
            _ => unreachable!("{builtin:?} is no function of numbers"),
        };
        self.narrowed(result, seen)
    }
}
