//! Unary, binary and assignment operators.

use oxc_ast::ast::*;
use oxc_span::GetSpan;

use super::Generator;
use super::condition::comparison;
use super::expression::integer_literal;
use super::pattern::Target;
use super::place::{Access, Place, key_position};
use crate::assembler::Label;
use crate::bytecode::SlotKind;
use crate::instruction::Instruction::{self, *};
use crate::operand::Reg;

type WithRegister = fn(Reg, u32) -> Instruction;
type WithInteger = fn(i32, u32) -> Instruction;

/// The instruction of an arithmetic operator, and the one for a constant right operand.
fn arithmetic(operator: BinaryOperator) -> (WithRegister, Option<WithInteger>) {
    match operator {
        BinaryOperator::Addition => (Add, Some(AddInt)),
        BinaryOperator::Subtraction => (Subtract, Some(SubtractInt)),
        BinaryOperator::Multiplication => (Multiply, Some(MultiplyInt)),
        BinaryOperator::Division => (Divide, None),
        BinaryOperator::Remainder => (Remainder, None),
        BinaryOperator::Exponential => (Exponentiate, None),
        BinaryOperator::BitwiseAnd => (And, Some(AndInt)),
        BinaryOperator::BitwiseOR => (Or, Some(OrInt)),
        BinaryOperator::BitwiseXOR => (Xor, None),
        BinaryOperator::ShiftLeft => (ShiftLeft, Some(ShiftLeftInt)),
        BinaryOperator::ShiftRight => (ShiftRight, Some(ShiftRightInt)),
        BinaryOperator::ShiftRightZeroFill => (ShiftRightUnsigned, Some(ShiftRightUnsignedInt)),
        other => unreachable!("{other:?} is not arithmetic"),
    }
}

impl<'a> Generator<'_, 'a> {
    pub fn unary(&mut self, unary: &'a UnaryExpression<'a>) {
        let convert: fn(u32) -> Instruction = match unary.operator {
            UnaryOperator::UnaryPlus => ToNumber,
            UnaryOperator::UnaryNegation => Negate,
            UnaryOperator::BitwiseNot => Complement,
            UnaryOperator::LogicalNot => {
                self.expression(&unary.argument);
                return self.emit(Not);
            }
            UnaryOperator::Typeof => {
                self.typeof_operand(&unary.argument);
                return self.emit(TypeOf);
            }
            UnaryOperator::Void => {
                if !unary.argument.is_number_literal() {
                    self.effect(&unary.argument);
                }
                return self.emit(LoadUndefined);
            }
            UnaryOperator::Delete => return self.delete(unary.argument.without_parentheses()),
        };
        self.expression(&unary.argument);
        self.code.at(unary.span.start);
        self.emit_with(SlotKind::Operands, convert);
    }

    pub fn typeof_operand(&mut self, operand: &'a Expression<'a>) {
        match operand.without_parentheses() {
            Expression::Identifier(id) => {
                let place = self.variable_place(id.name.as_str(), id.span.start);
                self.load_place_or_missing(&place, true);
            }
            other => self.expression(other),
        }
    }

    fn delete(&mut self, operand: &'a Expression<'a>) {
        if let Some(member) = operand.as_member_expression() {
            return self.delete_member(member);
        }
        match operand {
            Expression::Identifier(id) => self.delete_variable(id),
            Expression::ChainExpression(chain) if chain.expression.is_member_expression() => {
                self.chain(LoadTrue, |this| {
                    this.delete_member(chain.expression.to_member_expression())
                });
            }
            _ => {
                self.effect(operand);
                self.emit(LoadTrue);
            }
        }
    }

    fn delete_member(&mut self, member: &'a MemberExpression<'a>) {
        if member.object().is_super() {
            self.member_place(member, member.span(), Access::Once);
            return self
                .emit_string("A property of 'super' cannot be deleted", ThrowReferenceError);
        }
        let object = self.member_object(member, member.span());
        self.load_key(member);
        self.code.at(key_position(member));
        self.emit(Delete(object, self.is_strict.into()));
    }

    fn delete_variable(&mut self, id: &'a IdentifierReference<'a>) {
        let name = id.name.as_str();
        let binding = self.resolve(name, id.span.start);
        let declared = |this: &mut Self| match binding.local {
            Some(_) => this.emit(LoadFalse),
            None => this.emit_string(name, DeleteGlobal),
        };
        if binding.objects.is_empty() {
            return declared(self);
        }
        let object = self.find_binding_object(&binding);
        let bound = |this: &mut Self| {
            this.emit_string(name, LoadConstant);
            this.emit(Delete(object, 0));
        };
        self.access_dynamic(object, bound, declared);
    }

    pub fn binary(&mut self, binary: &'a BinaryExpression<'a>) {
        let BinaryExpression { left, right, operator, .. } = binary;
        if comparison(*operator).is_some() {
            let (is_false, end) = (self.code.label(), self.code.label());
            self.compare(binary, false, is_false);
            self.emit(LoadTrue);
            self.code.jump(Jump, end);
            self.code.bind(is_false);
            self.emit(LoadFalse);
            self.code.bind(end);
        } else if operator.is_relational() {
            let left = self.operand(left, binary.span);
            self.expression(right);
            self.code.at(binary.span.start);
            self.emit(if *operator == BinaryOperator::In {
                HasProperty(left)
            } else {
                InstanceOf(left)
            });
        } else {
            let register = self.register_of(left, binary.span);
            self.arithmetic(*operator, register, |this| this.expression(left), right);
        }
    }

    /// Applies an operator. The left operand is in `register`, if any, and `load` loads it.
    fn arithmetic(
        &mut self,
        operator: BinaryOperator,
        register: Option<Reg>,
        load: impl FnOnce(&mut Self),
        right: &'a Expression<'a>,
    ) {
        let (with_register, with_integer) = arithmetic(operator);
        if let Some((make, int)) = with_integer.zip(integer_literal(right)) {
            load(self);
            return self.emit_with(SlotKind::Operands, |slot| make(int, slot));
        }
        let left = register.unwrap_or_else(|| {
            load(self);
            self.save()
        });
        self.expression(right);
        self.code.at(right.span().start);
        self.emit_with(SlotKind::Operands, |slot| with_register(left, slot));
    }

    /// Generates `++` or `--`, whose value is the new one or else the old one.
    pub fn update(&mut self, update: &'a UpdateExpression<'a>, gives_new: bool) {
        let make = match (update.operator, gives_new) {
            (UpdateOperator::Increment, true) => Increment,
            (UpdateOperator::Decrement, true) => Decrement,
            (UpdateOperator::Increment, false) => PostIncrement,
            (UpdateOperator::Decrement, false) => PostDecrement,
        };
        let place = self.place(&update.argument, update.span, Access::Twice);
        if let Place::Variable(binding) = &place
            && let Some(variable) = binding.mutable_register()
        {
            return self.emit_with(SlotKind::Operands, |slot| make(variable, slot));
        }
        self.load_place(&place);
        let value = self.save();
        self.emit_with(SlotKind::Operands, |slot| make(value, slot));
        if gives_new {
            return self.store_place(&place);
        }
        let old = self.save();
        self.emit(Load(value));
        self.store_place(&place);
        self.emit(Load(old));
    }

    pub fn assignment(&mut self, assignment: &'a AssignmentExpression<'a>) {
        let AssignmentExpression { left, right, operator, span, .. } = assignment;
        let Some(target) = left.as_simple_assignment_target() else {
            self.expression(right);
            let value = self.save();
            self.assign(Target::Assignment(left).into(), |this| this.emit(Load(value)));
            return self.emit(Load(value));
        };
        let place = self.place(
            target,
            *span,
            if operator.is_assign() { Access::Once } else { Access::Twice },
        );
        if let Some(operator) = operator.to_binary_operator() {
            let register = match &place {
                Place::Variable(binding) => binding.stable_register(right.span()),
                _ => None,
            };
            self.arithmetic(operator, register, |this| this.load_place(&place), right);
            return self.store_place(&place);
        }
        let end = operator.to_logical_operator().map(|operator| {
            let end = self.code.label();
            self.load_place(&place);
            self.short_circuit(operator, end);
            end
        });
        let is_parenthesized = span.start != target.span().start;
        if is_parenthesized {
            self.expression(right)
        } else {
            self.value_for(&place, right)
        }
        self.store_place(&place);
        if let Some(end) = end {
            self.code.bind(end);
        }
    }

    /// Jumps if the left operand, in the accumulator, is the result of a logical operator.
    pub fn short_circuit(&mut self, operator: LogicalOperator, end: Label) {
        match operator {
            LogicalOperator::Coalesce => self.code.jump(JumpUnlessNullish, end),
            _ => self.branch_on_accumulator(operator == LogicalOperator::Or, end),
        }
    }
}
