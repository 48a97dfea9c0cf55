//! Says what each instruction is built from.

use surmise::ir::Type::Tagged;
use surmise::ir::{Op, Reason, Resume};
use surmise_js_bytecode::Instruction::{self, *};
use surmise_js_bytecode::{Constant, Reg, TypeTest};
use surmise_js_runtime::layout::{tag, value};
use surmise_js_runtime::tier::{Binary, Helper, Recipe, Relation, Unary, local};

use super::{Form, Graph};
use crate::cells::Cells;
use crate::emit::Emit;

/// The operands of arithmetic.
pub enum Operands {
    /// A register and the accumulator.
    Register(Reg),
    /// The accumulator and an integer.
    Int(i32),
}

pub fn arithmetic(instruction: Instruction) -> Option<(Binary, Operands, u32)> {
    use Operands::{Int, Register};
    Some(match instruction {
        Add(left, slot) => (Binary::Add, Register(left), slot),
        Subtract(left, slot) => (Binary::Subtract, Register(left), slot),
        Multiply(left, slot) => (Binary::Multiply, Register(left), slot),
        Divide(left, slot) => (Binary::Divide, Register(left), slot),
        Remainder(left, slot) => (Binary::Remainder, Register(left), slot),
        Exponentiate(left, slot) => (Binary::Exponentiate, Register(left), slot),
        And(left, slot) => (Binary::And, Register(left), slot),
        Or(left, slot) => (Binary::Or, Register(left), slot),
        Xor(left, slot) => (Binary::Xor, Register(left), slot),
        ShiftLeft(left, slot) => (Binary::ShiftLeft, Register(left), slot),
        ShiftRight(left, slot) => (Binary::ShiftRight, Register(left), slot),
        ShiftRightUnsigned(left, slot) => (Binary::ShiftRightUnsigned, Register(left), slot),
        AddInt(right, slot) => (Binary::Add, Int(right), slot),
        SubtractInt(right, slot) => (Binary::Subtract, Int(right), slot),
        MultiplyInt(right, slot) => (Binary::Multiply, Int(right), slot),
        AndInt(right, slot) => (Binary::And, Int(right), slot),
        OrInt(right, slot) => (Binary::Or, Int(right), slot),
        ShiftLeftInt(right, slot) => (Binary::ShiftLeft, Int(right), slot),
        ShiftRightInt(right, slot) => (Binary::ShiftRight, Int(right), slot),
        ShiftRightUnsignedInt(right, slot) => (Binary::ShiftRightUnsigned, Int(right), slot),
        _ => return None,
    })
}

/// The relation of a comparison, the outcome on which it jumps, its left operand and its slot.
pub fn comparison(instruction: Instruction) -> Option<(Relation, bool, Reg, u32)> {
    Some(match instruction {
        JumpIfEqual(left, slot, _) => (Relation::Equal, true, left, slot),
        JumpUnlessEqual(left, slot, _) => (Relation::Equal, false, left, slot),
        JumpIfIdentical(left, slot, _) => (Relation::Identical, true, left, slot),
        JumpUnlessIdentical(left, slot, _) => (Relation::Identical, false, left, slot),
        JumpIfLess(left, slot, _) => (Relation::Less, true, left, slot),
        JumpUnlessLess(left, slot, _) => (Relation::Less, false, left, slot),
        JumpIfAtMost(left, slot, _) => (Relation::AtMost, true, left, slot),
        JumpUnlessAtMost(left, slot, _) => (Relation::AtMost, false, left, slot),
        JumpIfGreater(left, slot, _) => (Relation::Greater, true, left, slot),
        JumpUnlessGreater(left, slot, _) => (Relation::Greater, false, left, slot),
        JumpIfAtLeast(left, slot, _) => (Relation::AtLeast, true, left, slot),
        JumpUnlessAtLeast(left, slot, _) => (Relation::AtLeast, false, left, slot),
        _ => return None,
    })
}

impl Graph<'_, '_> {
    /// Builds an instruction that has only one form, and tells whether this is one.
    pub(super) fn plain(&mut self) -> bool {
        let result = match self.at.instruction {
            Load(source) => self.get(source),
            LoadUndefined => self.b.undefined(),
            LoadNull => self.b.constant(Tagged, value::NULL),
            LoadTrue => self.b.constant(Tagged, value::TRUE),
            LoadFalse => self.b.constant(Tagged, value::FALSE),
            LoadHole => self.b.constant(Tagged, value::HOLE),
            LoadInt(int) => self.b.i32(int),
            LoadConstant(index) => match self.function.bytecode.constants[index as usize] {
                Constant::Number(bits) => self.number_constant(f64::from_bits(bits)),
                Constant::String(_) => {
                    self.constant_cell(Recipe::Constant(self.function.key, index))
                }
                _ => return false,
            },
            LoadCallee => self.b.local(local::CALLEE),
            LoadNewTarget => self.b.local(local::NEW_TARGET),
            LoadCaptured(depth, index) => self.load_captured(depth, index),
            LoadCell => self.load_cell(),
            Not => self.logical_not(),
            TypeOf => {
                let acc = self.acc();
                self.help(Helper::TypeOf, &[acc])
            }
            TestType(test) => self.test_type(TypeTest::ALL[test as usize].0),
            CreateArray(first, count) => {
                let values = self.list(first, count);
                self.array_literal(&values)
            }
            CreateRest(skip) => self.rest_array(skip),
            _ => return self.plain_statement(),
        };
        self.set_acc(result);
        true
    }

    fn plain_statement(&mut self) -> bool {
        match self.at.instruction {
            Store(target) => {
                let acc = self.acc();
                self.set(target, acc);
            }
            Move(source, target) => {
                let value = self.get(source);
                self.set(target, value);
            }
            StoreCaptured(depth, index) => self.store_captured(depth, index),
            PushContext(size) => self.push_context(size),
            PopContext => self.b.pop_context(),
            CloneContext => self.clone_context(),
            Jump(_) => self.jump(self.target()),
            Loop(..) => {
                let state = self.state(Resume::Before);
                self.b.poll(state);
                self.jump(self.target());
            }
            instruction @ (JumpIfNullish(_) | JumpUnlessNullish(_)) => {
                let acc = self.acc();
                let is_nullish = self.b.is_nullish(acc);
                self.jump_when(is_nullish, matches!(instruction, JumpIfNullish(_)), self.target());
            }
            instruction @ (JumpIfUndefined(_) | JumpUnlessUndefined(_)) => {
                let acc = self.acc();
                let is_undefined = self.b.is(acc, value::UNDEFINED);
                self.jump_when(
                    is_undefined,
                    matches!(instruction, JumpIfUndefined(_)),
                    self.target(),
                );
            }
            Switch(table) => self.switch(table),
            Return => {
                let acc = self.acc();
                self.b.return_(&[acc]);
            }
            Throw => {
                let acc = self.acc();
                self.b.throw(acc);
            }
            _ => return false,
        }
        true
    }

    /// Builds the form that suits an instruction's feedback, unless that is the generic one.
    pub(super) fn specialize(&mut self) -> Form {
        let instruction = self.at.instruction;
        if let Some((operator, operands, slot)) = arithmetic(instruction) {
            let operands = self.operands(operands);
            return self.binary(operator, operands, slot);
        } else if let Some((relation, when, left, slot)) = comparison(instruction) {
            return self.compare(relation, when, left, slot);
        }
        match instruction {
            LoadCapturedChecked(depth, index, _) => {
                let value = self.load_captured(depth, index);
                self.check_initialized(value)
            }
            CheckInitialized(_) => {
                let acc = self.acc();
                self.check_initialized(acc)
            }
            LoadGlobal(slot) => self.load_global(slot),
            StoreGlobal(slot) => self.store_global(slot),

            GetNamed(object, slot) | SetNamed(object, slot) | DefineNamed(object, slot) => {
                let receiver = self.get(object);
                self.named(receiver, slot)
            }
            GetChained(slot) => {
                let receiver = self.acc();
                self.named(receiver, slot)
            }
            GetKeyed(object, slot) => self.get_keyed(object, slot),
            SetKeyed(object, key, slot) => self.set_keyed(object, key, slot),

            Increment(variable, slot) => self.update(Unary::Increment, variable, slot, false),
            Decrement(variable, slot) => self.update(Unary::Decrement, variable, slot, false),
            PostIncrement(variable, slot) => self.update(Unary::Increment, variable, slot, true),
            PostDecrement(variable, slot) => self.update(Unary::Decrement, variable, slot, true),
            Negate(slot) => self.unary(Unary::Negate, slot),
            Complement(slot) => self.unary(Unary::Complement, slot),
            ToNumber(slot) => self.unary(Unary::ToNumber, slot),
            JumpIfTrue(slot, _) => self.test(true, slot),
            JumpIfFalse(slot, _) => self.test(false, slot),

            CallEmpty(..) | Call(..) | CallMethodEmpty(..) | CallMethod(..) | CallSpread(..)
            | Construct(..) | ConstructSpread(..) => self.call_site(),
            CreateClosure(constant) => self.closure(constant),
            CreateObject(capacity) => self.empty_object(capacity),
            CreateLiteral(keys, first, count, slot) => {
                self.object_literal(keys, first, count, slot)
            }
            CreateArguments => self.arguments_object(),
            Append(array) => self.append(array),

            GetIterator(iteration, mode) => self.get_iterator(iteration, mode),
            IteratorStep(iteration, slot, _) => self.iterator_step(iteration, slot),
            IteratorReturn(iteration, _) => self.iterator_return(iteration),
            _ => self.assertion(),
        }
    }

    /// Builds an instruction that does nothing in the usual case.
    fn assertion(&mut self) -> Form {
        let acc = self.acc();
        let holds = match self.at.instruction {
            CoerceThis(this) => {
                let this = self.get(this);
                self.object(this);
                return Form::Special;
            }
            ToObject | CheckIteratorResult => {
                self.object(acc);
                return Form::Special;
            }
            CheckDerivedResult(this) => {
                let (is_undefined, this) = (self.b.is(acc, value::UNDEFINED), self.get(this));
                self.check(is_undefined, Reason::TYPE);
                return self.check_initialized(this);
            }
            ToString => {
                self.expect_misses();
                self.cell_of_kind(acc, tag::STRING);
                return Form::Special;
            }
            ToKey | ToKeyOf(_) => {
                let is_object = self.is_cell_that(acc, |b, cell| b.has_kind(cell, tag::OBJECT));
                self.b.not(is_object)
            }
            CheckCoercible(object) => {
                let object = self.get(object);
                let is_nullish = self.b.is_nullish(object);
                self.b.not(is_nullish)
            }
            CheckNew => {
                let new_target = self.b.local(local::NEW_TARGET);
                self.b.unary(Op::IsRef, new_target)
            }
            CheckThisUnbound => self.b.is(acc, value::HOLE),
            GetSuperConstructor => {
                let parent = self.help(Helper::PrototypeOf, &[acc]);
                self.set_acc(parent);
                return Form::Special;
            }
            _ => return Form::Generic,
        };
        self.check(holds, Reason::TYPE);
        Form::Special
    }
}
