//! `yield` and `yield*`.

use oxc_ast::ast::*;

use super::Generator;
use super::control::Exit;
use crate::assembler::Label;
use crate::instruction::Instruction::*;
use crate::operand::{IterationMode, Reg, ResumeMode};

impl<'a> Generator<'_, 'a> {
    pub fn yield_expression(&mut self, expression: &'a YieldExpression<'a>) {
        match &expression.argument {
            Some(argument) => self.expression(argument),
            None => self.emit(LoadUndefined),
        }
        self.code.at(expression.span.start);
        if expression.delegate {
            return self.delegate();
        }
        let (mode, received) = (self.registers(1), self.registers(1));
        if self.info.is_async {
            self.emit(Await);
        }
        self.emit(Yield(mode));
        self.emit(Store(received));
        let (continues, throws) = (self.code.label(), self.code.label());
        self.jump_if_resumed_by(ResumeMode::Next, mode, continues);
        self.jump_if_resumed_by(ResumeMode::Throw, mode, throws);
        self.emit(Load(received));
        self.return_value();
        self.code.bind(throws);
        self.emit(Load(received));
        self.emit(Throw);
        self.code.bind(continues);
        self.emit(Load(received));
    }

    /// Returns the accumulator, which an asynchronous generator awaits first.
    pub fn return_value(&mut self) {
        if self.info.is_async && self.info.is_generator {
            self.emit(Await);
        }
        self.exit(Exit::Return);
    }

    fn jump_if_resumed_by(&mut self, expected: ResumeMode, mode: Reg, target: Label) {
        self.emit(LoadInt(expected as i32));
        self.jump_on_comparison(JumpIfIdentical, mode, target);
    }

    fn set_mode(&mut self, mode: Reg, value: ResumeMode) {
        self.emit(LoadInt(value as i32));
        self.emit(Store(mode));
    }

    /// `yield*`: passes each resumption on to an inner iterator.
    fn delegate(&mut self) {
        let is_async = self.info.is_async;
        let iterator = self.registers(2);
        let [mode, received, method, result] = [(); 4].map(|()| self.registers(1));
        let [throws, returns, call, is_done, end] = [(); 5].map(|()| self.code.label());
        self.emit(GetIterator(
            iterator,
            if is_async { IterationMode::ASYNC } else { IterationMode::SYNC },
        ));
        self.set_mode(mode, ResumeMode::Next);
        self.emit(LoadUndefined);
        self.emit(Store(received));

        let header = self.code.label_here();
        self.jump_if_resumed_by(ResumeMode::Throw, mode, throws);
        self.jump_if_resumed_by(ResumeMode::Return, mode, returns);
        self.emit(Load(iterator.plus(1)));
        self.code.jump(Jump, call);

        self.code.bind(throws);
        self.get_named(iterator, "throw");
        self.code.jump(JumpUnlessNullish, call);
        self.close_iterator(iterator, is_async);
        self.emit_string("The iterator has no 'throw' method", ThrowTypeError);

        self.code.bind(returns);
        self.get_named(iterator, "return");
        self.code.jump(JumpUnlessNullish, call);
        self.emit(Load(received));
        self.return_value();

        self.code.bind(call);
        self.emit(Store(method));
        self.emit(Load(received));
        self.call_method(method, iterator, true);
        self.check_iterator_result(is_async);
        self.emit(Store(result));
        self.get_named(result, "done");
        self.branch_on_accumulator(true, is_done);
        self.yield_inner_result(result, mode, received);
        self.repeat(header);

        self.code.bind(is_done);
        self.get_named(result, "value");
        self.emit(Store(received));
        self.emit(LoadInt(ResumeMode::Return as i32));
        self.jump_on_comparison(JumpUnlessIdentical, mode, end);
        self.emit(Load(received));
        self.exit(Exit::Return);
        self.code.bind(end);
        self.emit(Load(received));
    }

    fn yield_inner_result(&mut self, result: Reg, mode: Reg, received: Reg) {
        if !self.info.is_async {
            self.emit(Load(result));
            self.emit(YieldResult(mode));
            return self.emit(Store(received));
        }
        self.get_named(result, "value");
        self.emit(Yield(mode));
        self.emit(Store(received));
        // AsyncGeneratorUnwrapYieldResumption: a value to return is awaited, which may throw.
        let resumed = self.code.label();
        self.emit(LoadInt(ResumeMode::Return as i32));
        self.jump_on_comparison(JumpUnlessIdentical, mode, resumed);
        self.emit(Load(received));
        self.catching(
            |this| {
                this.emit(Await);
                this.emit(Store(received));
            },
            |this| {
                this.emit(Store(received));
                this.set_mode(mode, ResumeMode::Throw);
            },
        );
        self.code.bind(resumed);
    }
}
