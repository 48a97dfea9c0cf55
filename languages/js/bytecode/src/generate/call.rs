//! Calls, `new`, `super()` and optional chains.

use oxc_ast::ast::*;
use oxc_span::{GetSpan, Span};

use super::Generator;
use super::place::{Place, key_position};
use crate::bytecode::{Constant, SlotKind, TemplatePiece};
use crate::instruction::Instruction::{self, *};
use crate::operand::Reg;
use crate::scope::{ACTIVE_FUNCTION, EvalSite, NEW_TARGET, THIS};
use crate::text::Text;

/// A function about to be called.
#[derive(Clone, Copy)]
struct Callee {
    function: Reg,
    receiver: Option<Reg>,
}

/// Where a call is reported: at the last name of its callee.
fn call_position(callee: &Expression<'_>) -> u32 {
    callee.as_member_expression().map_or(callee.span().start, key_position)
}

impl<'a> Generator<'_, 'a> {
    /// Generates an optional chain, whose value `cut_short` loads if it ends early.
    pub fn chain(&mut self, cut_short: Instruction, generate: impl FnOnce(&mut Self)) {
        let (exit, end) = (self.code.label(), self.code.label());
        let outer = self.chain_exit.replace(exit);
        generate(self);
        self.chain_exit = outer;
        self.code.jump(Jump, end);
        self.code.bind(exit);
        self.emit(cut_short);
        self.code.bind(end);
    }

    pub fn chain_element(&mut self, element: &'a ChainElement<'a>) {
        match element {
            ChainElement::CallExpression(call) => self.call(call),
            member => self.member(member.to_member_expression()),
        }
    }

    pub fn leave_chain_if_nullish(&mut self) {
        self.code.jump(JumpIfNullish, self.chain_exit.expect("`?.` is inside a chain"));
    }

    fn callee(&mut self, callee: &'a Expression<'a>, during: Span) -> Callee {
        let callee = callee.without_parentheses();
        if let Some(member) = callee.as_member_expression() {
            let receiver = Some(self.member_and_receiver(member, during));
            return Callee { function: self.save(), receiver };
        }
        match callee {
            Expression::ChainExpression(chain) if chain.expression.is_member_expression() => {
                let receiver = self.registers(1);
                self.chain(LoadUndefined, |this| {
                    let object =
                        this.member_and_receiver(chain.expression.to_member_expression(), during);
                    this.emit(Move(object, receiver));
                });
                Callee { function: self.save(), receiver: Some(receiver) }
            }
            Expression::Identifier(id) if self.register_of(callee, during).is_none() => {
                let place = self.variable_place(id.name.as_str(), id.span.start);
                self.load_place(&place);
                let function = self.save();
                let Place::Dynamic(object, _) = place else {
                    return Callee { function, receiver: None };
                };
                self.emit(Load(object));
                self.emit(ToImplicitReceiver);
                Callee { function, receiver: Some(self.save()) }
            }
            _ => Callee { function: self.operand(callee, during), receiver: None },
        }
    }

    pub fn call(&mut self, call: &'a CallExpression<'a>) {
        if call.callee.is_super() {
            return self.super_call(call);
        }
        let callee = self.callee(&call.callee, call.span);
        if call.optional {
            self.emit(Load(callee.function));
            self.leave_chain_if_nullish();
        }
        let position = call_position(&call.callee);
        let may_be_eval = !call.optional
            && matches!(call.callee.without_parentheses(), Expression::Identifier(id) if id.name == "eval");
        if may_be_eval || call.arguments.iter().any(Argument::is_spread) {
            let receiver = callee.receiver.unwrap_or_else(|| {
                self.emit(LoadUndefined);
                self.save()
            });
            self.argument_array(&call.arguments);
            self.code.at(position);
            if may_be_eval {
                let site =
                    Constant::EvalSite(EvalSite { scope: self.scope, is_strict: self.is_strict });
                self.emit_constant(site, |site| CallEval(callee.function, receiver, site));
            } else {
                self.emit_with(SlotKind::Call, |slot| CallSpread(callee.function, receiver, slot));
            }
        } else if let Some((last, leading)) = call.arguments.split_last() {
            let first = self.argument_list(leading, call.span);
            self.expression(last.to_expression());
            self.code.at(position);
            self.emit_call(callee, first, leading.len() as u32);
        } else {
            self.code.at(position);
            self.emit_with(SlotKind::Call, |slot| match callee.receiver {
                Some(receiver) => CallMethodEmpty(callee.function, receiver, slot),
                None => CallEmpty(callee.function, slot),
            });
        }
    }

    /// Calls with a list of registers, and then the accumulator, as arguments.
    fn emit_call(&mut self, callee: Callee, first: Reg, count: u32) {
        self.emit_with(SlotKind::Call, |slot| match callee.receiver {
            Some(receiver) => CallMethod(callee.function, receiver, first, count, slot),
            None => Call(callee.function, first, count, slot),
        });
    }

    /// Calls a function with no argument, or with the accumulator as its only one.
    pub fn call_method(&mut self, function: Reg, receiver: Reg, passes_accumulator: bool) {
        if passes_accumulator {
            self.emit_call(Callee { function, receiver: Some(receiver) }, Reg::THIS, 0);
        } else {
            self.emit_with(SlotKind::Call, |slot| CallMethodEmpty(function, receiver, slot));
        }
    }

    /// Evaluates arguments into consecutive registers, and returns the first.
    fn argument_list(&mut self, arguments: &'a [Argument<'a>], during: Span) -> Reg {
        match arguments {
            [] => Reg::THIS,
            [only] => self.operand(only.to_expression(), during),
            _ => {
                let first = Reg(self.next_register);
                for argument in arguments {
                    self.temporary(argument.to_expression());
                }
                first
            }
        }
    }

    fn argument_array(&mut self, arguments: &'a [Argument<'a>]) {
        self.emit(CreateArray(Reg::THIS, 0));
        let array = self.save();
        for argument in arguments {
            match argument {
                Argument::SpreadElement(spread) => self.append_spread(array, spread),
                value => {
                    self.expression(value.to_expression());
                    self.emit(Append(array));
                }
            }
        }
        self.emit(Load(array));
    }

    pub fn construct(&mut self, new: &'a NewExpression<'a>) {
        let callee = self.operand(&new.callee, new.span);
        self.construct_with(callee, callee, &new.arguments, new.span, call_position(&new.callee));
    }

    fn construct_with(
        &mut self,
        callee: Reg,
        new_target: Reg,
        arguments: &'a [Argument<'a>],
        span: Span,
        position: u32,
    ) {
        if arguments.iter().any(Argument::is_spread) {
            self.argument_array(arguments);
            self.code.at(position);
            self.emit_with(SlotKind::Call, |slot| ConstructSpread(callee, new_target, slot));
        } else {
            let (first, count) = (self.argument_list(arguments, span), arguments.len() as u32);
            self.code.at(position);
            self.emit_with(SlotKind::Call, |slot| {
                Construct(callee, new_target, first, count, slot)
            });
        }
    }

    fn super_call(&mut self, call: &'a CallExpression<'a>) {
        self.load_implicit(ACTIVE_FUNCTION);
        self.emit(GetSuperConstructor);
        let parent = self.save();
        self.load_implicit(NEW_TARGET);
        let new_target = self.save();
        self.construct_with(parent, new_target, &call.arguments, call.span, call.span.start);
        let instance = self.save();
        self.load_implicit(THIS);
        self.emit(CheckThisUnbound);
        self.emit(Load(instance));
        self.initialize(THIS);
        let (constructor, _) =
            self.analysis.scopes.this_scope(self.scope).expect("`super()` is in a constructor");
        if self.analysis.scopes[constructor].has_fields {
            self.load_implicit(ACTIVE_FUNCTION);
            self.emit(InitializeFields(instance));
            self.emit(Load(instance));
        }
    }

    pub fn tagged_template(&mut self, tagged: &'a TaggedTemplateExpression<'a>) {
        let callee = self.callee(&tagged.tag, tagged.span);
        let pieces = tagged.quasi.quasis.iter().map(|piece| TemplatePiece {
            cooked: piece
                .value
                .cooked
                .map(|cooked| Text::from_literal(&cooked, piece.lone_surrogates)),
            raw: piece.value.raw.as_str().into(),
        });
        self.emit_constant(
            Constant::Template(tagged.quasi.span.start, pieces.collect()),
            GetTemplate,
        );
        let first = Reg(self.next_register);
        for substitution in &tagged.quasi.expressions {
            self.save();
            self.expression(substitution);
        }
        self.code.at(call_position(&tagged.tag));
        self.emit_call(callee, first, tagged.quasi.expressions.len() as u32);
    }
}
