//! The method that is being parsed: its variables, its operand stack and its code so far.

use super::statements::Construct;
use super::{Parsed, Parser};
use crate::bytecode::{FRAME_LIMIT, Handler, MethodCode, MethodId, Op, Position, closure_class};
use crate::value::Value;

/// The most instructions in a method.
const CODE_LIMIT: usize = 1 << 14;

#[derive(Default)]
pub(super) struct Body<'a> {
    pub method: MethodId,
    /// The variables in scope, each in the local with its index. Hidden ones have no name.
    pub variables: Vec<&'a str>,
    captures: Vec<&'a str>,
    locals: u32,
    pub depth: u32,
    max_depth: u32,
    pub ops: Vec<Op>,
    positions: Vec<Position>,
    pub handlers: Vec<Handler>,
    pub constructs: Vec<Construct>,
}

impl<'a> Parser<'a> {
    pub(super) fn method_body(&mut self, method: MethodId) -> Parsed {
        let receiver = self.program.method(method).receiver.map(|_| "this");
        let variables = receiver.into_iter().chain(self.parameters()?).collect();
        self.body = Body { method, variables, ..Body::default() };
        self.block()?;
        self.emit(Op::Const(Value::NULL));
        self.finish(Body::default()).map(drop)
    }

    /// `fn(a, b) { ... }` or `fn(a, b) => value`, which captures the values of variables.
    pub(super) fn closure(&mut self) -> Parsed {
        let (method, position) = (self.program.methods.len() as MethodId, self.previous().position);
        let variables: Vec<_> = [""].into_iter().chain(self.parameters()?).collect();
        let params = variables.len() as u32;
        self.program.methods.push(MethodCode {
            name: format!("closure@{position}"),
            receiver: Some(closure_class(params)),
            params,
            ..Default::default()
        });
        let inner = Body { method, variables, ..Body::default() };
        self.enclosing.push(std::mem::replace(&mut self.body, inner));
        if self.eat("=>") {
            self.expression()?;
        } else {
            self.block()?;
            self.emit(Op::Const(Value::NULL));
        }
        let outer = self.enclosing.pop().expect("it was pushed above");
        for name in self.finish(outer)? {
            self.variable(name);
        }
        self.emit(Op::Closure(method));
        Ok(())
    }

    /// Returns the operand, goes on with `next`, and gives the names that the body has captured.
    fn finish(&mut self, next: Body<'a>) -> Parsed<Vec<&'a str>> {
        self.emit(Op::Return);
        let body = std::mem::replace(&mut self.body, next);
        let code = &mut self.program.methods[body.method as usize];
        (code.locals, code.captures) = (body.locals.max(code.params), body.captures.len() as u32);
        (code.ops, code.positions, code.handlers) = (body.ops, body.positions, body.handlers);
        let fits = code.locals + body.max_depth <= FRAME_LIMIT && code.ops.len() <= CODE_LIMIT;
        self.require(fits, "the method is too large").map(|()| body.captures)
    }

    /// Pushes the variable `name`, and tells whether there is one.
    pub(super) fn variable(&mut self, name: &'a str) -> bool {
        if let Some(local) = self.body.variables.iter().rposition(|&known| known == name) {
            self.emit(Op::Local(local as u32));
        } else if self.enclosing.iter().any(|outer| outer.variables.contains(&name)) {
            let captures = &mut self.body.captures;
            let index = captures.iter().position(|&known| known == name).unwrap_or_else(|| {
                captures.push(name);
                captures.len() - 1
            });
            self.emit(Op::Captured(index as u32));
        } else {
            return false;
        }
        true
    }

    /// Moves the operand into a new variable, and gives its local.
    pub(super) fn declare(&mut self, name: &'a str) -> Parsed<u32> {
        let local = self.body.variables.len() as u32;
        self.require(local < FRAME_LIMIT, "too many variables")?;
        self.body.variables.push(name);
        self.body.locals = self.body.locals.max(local + 1);
        self.emit(Op::SetLocal(local));
        Ok(local)
    }

    /// The offset of the next instruction.
    pub(super) fn here(&self) -> u32 {
        self.body.ops.len() as u32
    }

    pub(super) fn emit(&mut self, op: Op) -> u32 {
        self.emit_at(op, self.previous().position)
    }

    pub(super) fn emit_at(&mut self, op: Op, position: Position) -> u32 {
        let ((taken, given), body) = (self.program.stack_effect(op), &mut self.body);
        body.depth = body.depth - taken + given;
        body.max_depth = body.max_depth.max(body.depth);
        body.ops.push(op);
        body.positions.push(position);
        self.here() - 1
    }

    /// Takes the last instruction back.
    pub(super) fn retract(&mut self) -> Op {
        let op = self.body.ops.pop().expect("an expression has code");
        let (taken, given) = self.program.stack_effect(op);
        self.body.depth = self.body.depth + taken - given;
        self.body.positions.pop();
        op
    }

    /// Makes the instructions at these offsets jump to the next one.
    pub(super) fn land(&mut self, jumps: impl IntoIterator<Item = u32>) {
        let here = self.here();
        for jump in jumps {
            if let Op::Jump(target) | Op::JumpUnless(target) | Op::Next(target) =
                &mut self.body.ops[jump as usize]
            {
                *target = here;
            }
        }
    }
}
