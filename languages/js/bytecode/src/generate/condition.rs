//! Expressions whose value only decides a jump.

use oxc_ast::ast::*;

use super::Generator;
use crate::assembler::Label;
use crate::bytecode::SlotKind;
use crate::instruction::Instruction::{self, *};
use crate::operand::{Reg, TypeTest};

type Comparison = fn(Reg, u32, i32) -> Instruction;

/// The jumps that are taken when a comparison is false, and when it is true.
pub(super) fn comparison(operator: BinaryOperator) -> Option<[Comparison; 2]> {
    Some(match operator {
        BinaryOperator::Equality => [JumpUnlessEqual, JumpIfEqual],
        BinaryOperator::Inequality => [JumpIfEqual, JumpUnlessEqual],
        BinaryOperator::StrictEquality => [JumpUnlessIdentical, JumpIfIdentical],
        BinaryOperator::StrictInequality => [JumpIfIdentical, JumpUnlessIdentical],
        BinaryOperator::LessThan => [JumpUnlessLess, JumpIfLess],
        BinaryOperator::LessEqualThan => [JumpUnlessAtMost, JumpIfAtMost],
        BinaryOperator::GreaterThan => [JumpUnlessGreater, JumpIfGreater],
        BinaryOperator::GreaterEqualThan => [JumpUnlessAtLeast, JumpIfAtLeast],
        _ => return None,
    })
}

impl<'a> Generator<'_, 'a> {
    /// Jumps to `target` if the truth of an expression is `when`.
    pub fn branch(&mut self, test: &'a Expression<'a>, when: bool, target: Label) {
        self.nested(|this| match test.without_parentheses() {
            Expression::BooleanLiteral(it) => this.branch_on_constant(it.value, when, target),
            Expression::NumericLiteral(it) => {
                this.branch_on_constant(it.value != 0.0, when, target)
            }
            Expression::UnaryExpression(it) if it.operator.is_not() => {
                this.branch(&it.argument, !when, target)
            }
            Expression::LogicalExpression(it) if it.operator != LogicalOperator::Coalesce => {
                // The truth of the left operand that settles the whole.
                let decisive = it.operator == LogicalOperator::Or;
                let skip = this.code.label();
                this.branch(&it.left, decisive, if decisive == when { target } else { skip });
                this.branch(&it.right, when, target);
                this.code.bind(skip);
            }
            Expression::BinaryExpression(it) if comparison(it.operator).is_some() => {
                this.compare(it, when, target)
            }
            other => {
                this.expression(other);
                this.branch_on_accumulator(when, target);
            }
        });
    }

    fn branch_on_constant(&mut self, truth: bool, when: bool, target: Label) {
        if truth == when {
            self.code.jump(Jump, target);
        }
    }

    pub fn branch_on_accumulator(&mut self, when: bool, target: Label) {
        let (jump, slot) =
            (if when { JumpIfTrue } else { JumpIfFalse }, self.code.slot(SlotKind::Operands));
        self.code.jump(|to| jump(slot, to), target);
    }

    pub fn compare(&mut self, binary: &'a BinaryExpression<'a>, when: bool, target: Label) {
        let BinaryExpression { left, right, operator, .. } = binary;
        if operator.is_equality() {
            let when_equal = when
                == matches!(operator, BinaryOperator::Equality | BinaryOperator::StrictEquality);
            let is_strict = matches!(
                operator,
                BinaryOperator::StrictEquality | BinaryOperator::StrictInequality
            );
            let mut orders = [(left, right), (right, left)].into_iter();
            if orders.any(|(value, literal)| {
                self.compare_with_literal(value, literal, is_strict, when_equal, target)
            }) {
                return;
            }
        }
        let left = self.operand(left, binary.span);
        self.expression(right);
        self.code.at(binary.span.start);
        let make = comparison(*operator).expect("the operator compares")[usize::from(when)];
        self.jump_on_comparison(make, left, target);
    }

    pub fn jump_on_comparison(&mut self, make: Comparison, left: Reg, target: Label) {
        let slot = self.code.slot(SlotKind::Operands);
        self.code.jump(|to| make(left, slot, to), target);
    }

    /// Generates an equality test that has an instruction of its own, and says whether this is one.
    fn compare_with_literal(
        &mut self,
        value: &'a Expression<'a>,
        literal: &'a Expression<'a>,
        is_strict: bool,
        when_equal: bool,
        target: Label,
    ) -> bool {
        if let Expression::UnaryExpression(unary) = value
            && unary.operator.is_typeof()
            && let Some(&(test, _)) =
                TypeTest::ALL.iter().find(|(_, name)| literal.is_specific_string_literal(name))
        {
            self.typeof_operand(&unary.argument);
            self.emit(TestType(test as u32));
            self.branch_on_accumulator(when_equal, target);
            return true;
        }
        let jumps: [fn(i32) -> Instruction; 2] = match (is_strict, self.is_undefined(literal)) {
            (true, true) => [JumpUnlessUndefined, JumpIfUndefined],
            (false, is_undefined) if is_undefined || literal.is_null() => {
                [JumpUnlessNullish, JumpIfNullish]
            }
            _ => return false,
        };
        self.expression(value);
        self.code.jump(jumps[usize::from(when_equal)], target);
        true
    }

    fn is_undefined(&self, expression: &Expression<'_>) -> bool {
        expression.is_void_0()
            || expression.is_undefined() && {
                let binding = self.resolve("undefined", 0);
                binding.local.is_none() && binding.objects.is_empty()
            }
    }
}
