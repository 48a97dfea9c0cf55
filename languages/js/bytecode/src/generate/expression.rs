//! Expressions in general. Operators, calls and literals have files of their own.

use oxc_ast::ast::*;
use oxc_span::Span;

use super::Generator;
use super::place::Place;
use crate::bytecode::Constant;
use crate::function::FunctionKind;
use crate::instruction::Instruction::*;
use crate::operand::Reg;
use crate::scope::NEW_TARGET;
use crate::text::Text;

/// The name that an anonymous function or class gets from where it stands.
#[derive(Clone)]
pub(super) enum Naming {
    Static(Text),
    /// The property key in a register.
    Key(Reg),
}

impl Naming {
    pub fn text(&self) -> Text {
        match self {
            Naming::Static(text) => text.clone(),
            Naming::Key(_) => Text::default(),
        }
    }
}

/// The value of an integer literal, which may be negated.
pub(super) fn integer_literal(expression: &Expression<'_>) -> Option<i32> {
    match expression.without_parentheses() {
        Expression::NumericLiteral(it) => {
            Some(it.value as i32).filter(|&int| f64::from(int) == it.value)
        }
        Expression::UnaryExpression(it)
            if it.operator == UnaryOperator::UnaryNegation && it.argument.is_number_literal() =>
        {
            integer_literal(&it.argument).filter(|&int| int != 0).map(|int| -int)
        }
        _ => None,
    }
}

impl<'a> Generator<'_, 'a> {
    /// Leaves the value of an expression in the accumulator.
    pub fn expression(&mut self, expression: &'a Expression<'a>) {
        self.nested(|this| this.unnested_expression(expression));
    }

    fn unnested_expression(&mut self, expression: &'a Expression<'a>) {
        match expression {
            Expression::BooleanLiteral(it) => {
                self.emit(if it.value { LoadTrue } else { LoadFalse })
            }
            Expression::NullLiteral(_) => self.emit(LoadNull),
            Expression::NumericLiteral(it) => match integer_literal(expression) {
                Some(int) => self.emit(LoadInt(int)),
                None => self.emit_constant(Constant::Number(it.value.to_bits()), LoadConstant),
            },
            Expression::BigIntLiteral(it) => {
                self.emit_constant(Constant::BigInt(it.value.to_string()), LoadConstant)
            }
            Expression::StringLiteral(it) => {
                self.emit_string(Text::from_literal(&it.value, it.lone_surrogates), LoadConstant)
            }
            Expression::RegExpLiteral(it) => {
                let flags = it.regex.flags.to_string();
                self.code.at(it.span.start);
                let literal =
                    Constant::RegExp(it.regex.pattern.text.as_str().into(), flags.as_str().into());
                self.emit_constant(literal, CreateRegExp);
            }
            Expression::TemplateLiteral(it) => self.template(it),
            Expression::ArrayExpression(it) => self.array(it),
            Expression::ObjectExpression(it) => self.object(it),
            Expression::Identifier(it) => {
                let place = self.variable_place(it.name.as_str(), it.span.start);
                self.load_place(&place);
            }
            Expression::ThisExpression(it) => self.load_this(it.span.start),
            Expression::NewTarget(_) => self.load_implicit(NEW_TARGET),
            Expression::ImportMeta(_) => self.emit(ImportMeta),
            Expression::FunctionExpression(_)
            | Expression::ArrowFunctionExpression(_)
            | Expression::ClassExpression(_) => {
                self.function_definition(expression, &Naming::Static(Text::default()));
            }
            Expression::ParenthesizedExpression(it) => self.expression(&it.expression),
            Expression::SequenceExpression(it) => {
                if let Some((last, leading)) = it.expressions.split_last() {
                    leading.iter().for_each(|expression| self.effect(expression));
                    self.expression(last);
                }
            }
            Expression::ConditionalExpression(it) => {
                let (otherwise, end) = (self.code.label(), self.code.label());
                self.branch(&it.test, false, otherwise);
                self.expression(&it.consequent);
                self.code.jump(Jump, end);
                self.code.bind(otherwise);
                self.expression(&it.alternate);
                self.code.bind(end);
            }
            Expression::LogicalExpression(it) => {
                let end = self.code.label();
                self.expression(&it.left);
                self.short_circuit(it.operator, end);
                self.expression(&it.right);
                self.code.bind(end);
            }
            Expression::UnaryExpression(it) => match integer_literal(expression) {
                Some(int) => self.emit(LoadInt(int)),
                None => self.unary(it),
            },
            Expression::BinaryExpression(it) => self.binary(it),
            Expression::UpdateExpression(it) => self.update(it, it.prefix),
            Expression::AssignmentExpression(it) => self.assignment(it),
            Expression::PrivateInExpression(it) => {
                let object = self.operand(&it.right, it.span);
                self.load_private_name(&it.left);
                self.code.at(it.span.start);
                self.emit(HasPrivate(object));
            }
            Expression::CallExpression(it) => self.call(it),
            Expression::NewExpression(it) => self.construct(it),
            Expression::TaggedTemplateExpression(it) => self.tagged_template(it),
            Expression::ChainExpression(it) => {
                self.chain(LoadUndefined, |this| this.chain_element(&it.expression))
            }
            Expression::ImportExpression(it) => {
                self.expression(&it.source);
                self.code.at(it.span.start);
                self.emit(Import);
            }
            Expression::AwaitExpression(it) => {
                self.expression(&it.argument);
                self.code.at(it.span.start);
                self.emit(Await);
            }
            Expression::YieldExpression(it) => self.yield_expression(it),
            _ => match expression.as_member_expression() {
                Some(member) => self.member(member),
                None => self.emit_string("This syntax is not part of ES2023", ThrowTypeError),
            },
        }
    }

    /// Evaluates an expression whose value is not needed.
    pub fn effect(&mut self, expression: &'a Expression<'a>) {
        self.nested(|this| match expression {
            Expression::UpdateExpression(it) => this.update(it, true),
            Expression::SequenceExpression(it) => {
                it.expressions.iter().for_each(|it| this.effect(it))
            }
            _ => this.unnested_expression(expression),
        });
    }

    /// The register of the variable that an expression is, if the code in `during` leaves it alone.
    pub fn register_of(&self, expression: &'a Expression<'a>, during: Span) -> Option<Reg> {
        match expression.without_parentheses() {
            Expression::Identifier(it) => {
                self.resolve(it.name.as_str(), it.span.start).stable_register(during)
            }
            Expression::ThisExpression(it) => self.resolve_this(it.span.start)?.register(),
            _ => None,
        }
    }

    /// Evaluates an expression into a register that keeps its value while `during` runs.
    pub fn operand(&mut self, expression: &'a Expression<'a>, during: Span) -> Reg {
        self.register_of(expression, during).unwrap_or_else(|| self.temporary(expression))
    }

    /// Evaluates an expression into the next free register.
    pub fn temporary(&mut self, expression: &'a Expression<'a>) -> Reg {
        match self.register_of(expression, Span::default()) {
            Some(source) => {
                let target = self.registers(1);
                self.emit(Move(source, target));
                target
            }
            None => {
                self.expression(expression);
                self.save()
            }
        }
    }

    /// NamedEvaluation: evaluates an expression, and names it if it is an anonymous definition.
    pub fn named(&mut self, expression: &'a Expression<'a>, naming: impl FnOnce() -> Naming) {
        let inner = expression.without_parentheses();
        if inner.is_anonymous_function_definition() {
            self.nested(|this| this.function_definition(inner, &naming()));
        } else {
            self.expression(expression);
        }
    }

    /// Evaluates an expression that will be stored in a place.
    pub fn value_for(&mut self, place: &Place<'_>, expression: &'a Expression<'a>) {
        match place.function_name() {
            Some(name) => self.named(expression, || Naming::Static(name.into())),
            None => self.expression(expression),
        }
    }

    fn function_definition(&mut self, definition: &'a Expression<'a>, naming: &Naming) {
        match definition {
            Expression::ClassExpression(class) => return self.class(class, naming),
            Expression::ArrowFunctionExpression(it) => {
                self.closure(it.span.start, FunctionKind::Arrow, naming.text())
            }
            Expression::FunctionExpression(it) => {
                let name =
                    it.id.as_ref().map_or_else(|| naming.text(), |id| id.name.as_str().into());
                self.closure(it.span.start, FunctionKind::Normal, name);
            }
            _ => unreachable!("not a function definition"),
        }
        if let &Naming::Key(key) = naming {
            self.emit(SetFunctionName(key, 0));
        }
    }
}
