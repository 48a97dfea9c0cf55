//! Comparisons, tests of truth and of type, and switches.

use surmise::ir::Type::{F64, I32, I64};
use surmise::ir::{Builder, Label, Op, Reason, Value};
use surmise_js_bytecode::{Reg, TypeTest};
use surmise_js_runtime::layout::{tag, value};
use surmise_js_runtime::tier::{Helper, Relation, Site, seen};

use super::arithmetic::{CELLS, ODDBALLS, SIDES};
use super::{Form, Graph, Hint};
use crate::cells::Cells;
use crate::emit::Emit;

impl Graph<'_, '_> {
    pub(super) fn cell(&mut self, tagged: Value) -> Value {
        let is_cell = self.b.unary(Op::IsRef, tagged);
        self.check(is_cell, Reason::TYPE);
        self.b.as_cell(tagged)
    }

    pub(super) fn cell_of_kind(&mut self, tagged: Value, kind: u8) -> Value {
        let cell = self.cell(tagged);
        let has_kind = self.b.has_kind(cell, kind);
        self.check(has_kind, Reason::TYPE);
        cell
    }

    pub(super) fn object(&mut self, tagged: Value) -> Value {
        self.cell_of_kind(tagged, tag::OBJECT)
    }

    /// Whether a value is a cell that passes a test.
    pub(super) fn is_cell_that(
        &mut self,
        tagged: Value,
        test: impl FnOnce(&mut Builder<'_>, Value) -> Value,
    ) -> Value {
        let (is_cell, no) = (self.b.unary(Op::IsRef, tagged), self.b.i32(0));
        self.b.value_if(is_cell, no, |b| {
            let cell = b.as_cell(tagged);
            test(b, cell)
        })
    }

    pub(super) fn boolean(&mut self, condition: Value) -> Value {
        let boolean = self.b.boolean(condition);
        self.hints.insert(boolean, Hint::Boolean(condition));
        boolean
    }

    pub(super) fn compare(&mut self, relation: Relation, when: bool, left: Reg, slot: u32) -> Form {
        let operands = [self.get(left), self.acc()];
        let holds = match self.equality(relation, operands, slot) {
            Some(holds) => holds,
            None => match self.seen_numeric(slot) {
                Ok(seen)
                    if seen & ODDBALLS != 0
                        && matches!(relation, Relation::Equal | Relation::Identical) =>
                {
                    if seen & seen::NUMBER == 0 {
                        return Form::Generic;
                    }
                    self.expect_misses();
                    self.order(relation, operands, seen & !ODDBALLS)
                }
                Ok(seen) => self.order(relation, operands, seen),
                Err(form) => return form,
            },
        };
        self.jump_when(holds, when, self.target());
        Form::Special
    }

    /// A test for equality that involves no numbers, if this is one.
    fn equality(
        &mut self,
        relation: Relation,
        operands @ [left, right]: [Value; 2],
        slot: u32,
    ) -> Option<Value> {
        let is_strict = relation == Relation::Identical;
        // Only a value that is neither a number nor a cell is a plain constant.
        if !(is_strict && operands.iter().any(|&it| self.b.as_constant(it).is_some())) {
            match self.seen(slot).filter(|_| is_strict || relation == Relation::Equal)? {
                seen::STRING => {
                    let strings = operands.map(|it| self.cell_of_kind(it, tag::STRING));
                    return Some(
                        self.b.operation(self.snapshot.world.operations.equal_strings, &strings),
                    );
                }
                seen::OBJECT if is_strict => _ = self.object(right),
                seen::OBJECT => _ = operands.map(|it| self.object(it)),
                seen if is_strict && seen & !(seen::OBJECT | ODDBALLS) == 0 => {
                    self.check_has_identity(right)
                }
                _ => return None,
            }
        }
        Some(self.b.binary(Op::Eq, left, right))
    }

    /// Checks that a value is equal only to what has the same bits.
    fn check_has_identity(&mut self, tagged: Value) {
        self.choose(&[true, false], |this, _, next| match next {
            Some(next) => {
                let is_cell = this.b.unary(Op::IsRef, tagged);
                this.b.jump_unless(is_cell, next);
                this.object(tagged);
            }
            None => {
                let is_number = this.b.unary(Op::IsNumber, tagged);
                let is_oddball = this.b.not(is_number);
                this.check(is_oddball, Reason::TYPE);
            }
        });
    }

    fn order(&mut self, relation: Relation, operands: [Value; 2], seen: u16) -> Value {
        let (on_ints, on_doubles) = match relation {
            Relation::Equal | Relation::Identical => (Op::Eq, Op::FEq),
            Relation::Less | Relation::Greater => (Op::LtS, Op::FLt),
            Relation::AtMost | Relation::AtLeast => (Op::LeS, Op::FLe),
        };
        let (op, [x, y]) = match seen {
            seen::NUMBER => (on_ints, operands.map(|it| self.int(it))),
            _ => (on_doubles, [0, 1].map(|index| self.number(operands[index], seen, SIDES[index]))),
        };
        if matches!(relation, Relation::Greater | Relation::AtLeast) {
            self.b.binary(op, y, x)
        } else {
            self.b.binary(op, x, y)
        }
    }

    /// Jumps if the truth of the accumulator is `when`.
    pub(super) fn test(&mut self, when: bool, slot: u32) -> Form {
        let acc = self.acc();
        if let Some(&Hint::Boolean(condition)) = self.hints.get(&acc) {
            self.jump_when(condition, when, self.target());
            return Form::Special;
        }
        let seen = if let Some(&Site::Operands(seen)) = self.site(slot) { seen } else { 0 };
        let [jumps, stays] = [self.b.label(), self.b.label()];
        let outcomes = if when { [jumps, stays] } else { [stays, jumps] };
        self.branch_on_truth(acc, seen, outcomes);
        self.b.bind(jumps);
        self.jump(self.target());
        self.b.bind(stays);
        self.is_repeatable = false;
        Form::Special
    }

    fn branch(&mut self, condition: Value, [yes, no]: [Label; 2]) {
        self.b.jump_if(condition, yes);
        self.b.jump(no);
    }

    /// Leaves for the first label if a value is truthy, and else for the second.
    fn branch_on_truth(&mut self, tagged: Value, seen: u16, outcomes @ [yes, no]: [Label; 2]) {
        if seen & CELLS != 0 {
            let is_cell = self.b.unary(Op::IsRef, tagged);
            self.b.begin_if(is_cell);
            self.branch_on_cell(tagged, seen & CELLS, outcomes);
            self.b.end();
        }
        if seen & seen::NUMBER != 0 {
            let is_int = self.b.unary(Op::IsInt, tagged);
            self.b.begin_if(is_int);
            let int = self.b.as_int(tagged);
            self.branch(int, outcomes);
            self.b.end();
        }
        if seen & seen::LEFT_DOUBLE != 0 {
            let is_number = self.b.unary(Op::IsNumber, tagged);
            self.b.begin_if(is_number);
            let (number, zero) = (self.b.convert(Op::Unbox, F64, tagged), self.b.f64(0.0));
            let magnitude = self.b.unary(Op::FAbs, number);
            let is_truthy = self.b.binary(Op::FLt, zero, magnitude);
            self.branch(is_truthy, outcomes);
            self.b.end();
        }
        let is_true = self.b.is(tagged, value::TRUE);
        self.b.jump_if(is_true, yes);
        let is_falsy = if seen & seen::NULLISH == 0 {
            self.b.is(tagged, value::FALSE)
        } else {
            let bits = self.b.convert(Op::Bitcast, I64, tagged);
            self.b.binary_with(Op::LeU, bits, value::UNDEFINED.cast_signed())
        };
        self.check(is_falsy, Reason::TYPE);
        self.b.jump(no);
    }

    fn branch_on_cell(&mut self, tagged: Value, seen: u16, outcomes: [Label; 2]) {
        let cell = self.b.as_cell(tagged);
        for (bit, kind) in [(seen::OBJECT, tag::OBJECT), (seen::STRING, tag::STRING)]
            .into_iter()
            .filter(|it| seen & it.0 != 0)
        {
            // The bits are tried from the highest of these two down.
            let next = (seen & (bit - 1) != 0 || seen & seen::OTHER != 0).then(|| self.b.label());
            let has_kind = self.b.has_kind(cell, kind);
            self.check_or(has_kind, next, Reason::TYPE);
            let is_truthy =
                if kind == tag::STRING { self.b.string_length(cell) } else { self.b.i32(1) };
            self.branch(is_truthy, outcomes);
            next.inspect(|&next| self.b.bind(next));
        }
        let is_truthy = self.help(Helper::IsTruthy, &[tagged]);
        self.branch(is_truthy, outcomes);
    }

    /// `!acc`, which has no feedback.
    pub(super) fn logical_not(&mut self) -> Value {
        let acc = self.acc();
        let is_truthy = match self.hints.get(&acc) {
            Some(&Hint::Boolean(condition)) => condition,
            _ => {
                let [is_true, is_false] =
                    [value::TRUE, value::FALSE].map(|bits| self.b.is(acc, bits));
                let is_boolean = self.b.binary(Op::Or, is_true, is_false);
                let (is_other, helpers) = (self.b.not(is_boolean), &self.snapshot.world.helpers);
                self.b.value_if(is_other, is_true, |b| helpers.call(b, Helper::IsTruthy, &[acc]))
            }
        };
        let is_falsy = self.b.not(is_truthy);
        self.boolean(is_falsy)
    }

    pub(super) fn test_type(&mut self, test: TypeTest) -> Value {
        let acc = self.acc();
        let holds = match test {
            TypeTest::Undefined => self.b.is(acc, value::UNDEFINED),
            TypeTest::Number => self.b.unary(Op::IsNumber, acc),
            TypeTest::Boolean => {
                let [is_true, is_false] =
                    [value::TRUE, value::FALSE].map(|bits| self.b.is(acc, bits));
                self.b.binary(Op::Or, is_true, is_false)
            }
            TypeTest::String => self.is_cell_that(acc, |b, cell| b.has_kind(cell, tag::STRING)),
            TypeTest::Symbol => self.is_cell_that(acc, |b, cell| b.has_kind(cell, tag::SYMBOL)),
            TypeTest::BigInt => self.is_cell_that(acc, |b, cell| b.has_kind(cell, tag::BIGINT)),
            TypeTest::Function => self.is_cell_that(acc, |b, cell| b.is_callable(cell)),
            TypeTest::Object => {
                let is_plain = self.is_cell_that(acc, |b, cell| {
                    let (is_object, is_callable) =
                        (b.has_kind(cell, tag::OBJECT), b.is_callable(cell));
                    b.binary(Op::Xor, is_object, is_callable)
                });
                let is_null = self.b.is(acc, value::NULL);
                self.b.binary(Op::Or, is_plain, is_null)
            }
        };
        self.boolean(holds)
    }

    pub(super) fn switch(&mut self, table: u32) {
        let (table, acc) = (&self.function.bytecode.switch_tables[table as usize], self.acc());
        let (is_int, int) = (self.b.unary(Op::IsInt, acc), self.b.label());
        let rare = self.b.label();
        self.b.mark_cold(rare);
        self.b.jump_unless(is_int, rare);
        let value = self.b.as_int(acc);
        self.b.push(value);
        self.b.jump(int);

        self.b.bind(rare);
        let is_number = self.b.unary(Op::IsNumber, acc);
        self.jump_when(is_number, false, table.default);
        let number = self.b.convert(Op::Unbox, F64, acc);
        let value = self.b.convert(Op::ToSigned, I32, number);
        let back = self.b.widen(value);
        let is_integral = self.b.binary(Op::FEq, number, back);
        self.jump_when(is_integral, false, table.default);
        self.b.push(value);

        self.b.bind(int);
        let value = self.b.pop();
        let index = self.b.binary_with(Op::Sub, value, table.first.into());
        // A handler wants the accumulator pushed, so it is reached by way of another label.
        let mut detours = Vec::new();
        let mut label = |target: u32| match self.analysis.at(target).catches {
            true => detours.push_mut((self.b.label(), target)).0,
            false => self.b.label_at(target),
        };
        let (cases, default): (Vec<_>, _) =
            (table.targets.iter().copied().map(&mut label).collect(), label(table.default));
        self.b.switch(index, &cases, default);
        for (detour, target) in detours {
            self.b.bind(detour);
            self.jump(target);
        }
    }
}
