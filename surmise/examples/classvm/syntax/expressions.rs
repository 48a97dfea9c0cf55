//! Expressions, by precedence climbing.

use super::lexer::{Lexeme, Token};
use super::{Member, Parsed, Parser};
use crate::bytecode::{Binary, Builtin, Kind, MethodId, Op, PARAM_LIMIT, Position};
use crate::value::Value;

/// The precedence and the instruction of a binary operator.
pub(super) fn operator(text: &str) -> Option<(u8, Binary)> {
    Some(match text {
        "==" | "!=" => (0, Binary::Eq),
        "<" => (0, Binary::Lt),
        "<=" => (0, Binary::Le),
        ">" => (0, Binary::Gt),
        ">=" => (0, Binary::Ge),
        "|" => (1, Binary::Or),
        "^" => (1, Binary::Xor),
        "&" => (2, Binary::And),
        "<<" => (3, Binary::Shl),
        ">>" => (3, Binary::Shr),
        "+" => (4, Binary::Add),
        "-" => (4, Binary::Sub),
        "*" => (5, Binary::Mul),
        "/" => (5, Binary::Div),
        "%" => (5, Binary::Rem),
        _ => return None,
    })
}

fn builtin(name: &str) -> Option<Builtin> {
    Some(match name {
        "print" => Builtin::Print,
        "array" => Builtin::Array,
        "len" => Builtin::Len,
        "sqrt" => Builtin::Sqrt,
        "int" => Builtin::Int,
        "trace" => Builtin::Trace,
        _ => return None,
    })
}

impl<'a> Parser<'a> {
    pub(super) fn expression(&mut self) -> Parsed {
        self.binary(0)?;
        if matches!(self.peek().text, "&&" | "||") {
            let failures = self.rest_of_condition()?;
            self.emit(Op::Const(Value::TRUE));
            let done = self.emit(Op::Jump(0));
            self.body.depth -= 1;
            self.land(failures);
            self.emit(Op::Const(Value::FALSE));
            self.land([done]);
        }
        Ok(())
    }

    /// An expression that is only tested. Gives the jumps that are taken if it fails.
    pub(super) fn condition(&mut self) -> Parsed<Vec<u32>> {
        self.binary(0)?;
        self.rest_of_condition()
    }

    fn rest_of_condition(&mut self) -> Parsed<Vec<u32>> {
        let (mut failures, mut successes) = (Vec::new(), Vec::new());
        loop {
            failures.push(self.emit(Op::JumpUnless(0)));
            if self.eat("||") {
                successes.push(self.emit(Op::Jump(0)));
                self.land(failures.drain(..));
            } else if !self.eat("&&") {
                self.land(successes);
                return Ok(failures);
            }
            self.binary(0)?;
        }
    }

    fn binary(&mut self, least: u8) -> Parsed {
        self.nested(Self::unary)?;
        while let Some((precedence, op)) = operator(self.peek().text).filter(|it| it.0 >= least) {
            let Token { text, position, .. } = self.advance();
            self.binary(precedence + 1)?;
            self.emit_at(Op::Binary(op), position);
            if text == "!=" {
                self.emit(Op::Not);
            }
        }
        Ok(())
    }

    fn unary(&mut self) -> Parsed {
        if self.eat("!") {
            self.nested(Self::unary)?;
            self.emit(Op::Not);
        } else if self.eat("-") {
            self.emit(Op::Const(0.into()));
            self.nested(Self::unary)?;
            self.emit(Op::Binary(Binary::Sub));
        } else {
            self.primary()?;
            while self.suffix()? {}
        }
        Ok(())
    }

    fn suffix(&mut self) -> Parsed<bool> {
        let position = self.peek().position;
        let op = if self.eat("[") {
            self.expression()?;
            self.expect("]")?;
            Op::GetElement
        } else if self.eat("(") {
            let count = self.list(")", Self::expression)?.len() as u32;
            self.require(count < PARAM_LIMIT, "too many arguments")?;
            Op::Apply(count + 1)
        } else if self.eat("is") {
            Op::Is(self.class_name()?)
        } else if self.eat(".") {
            match self.member()? {
                Member::Field(field) => Op::GetField(field),
                Member::Method(selector) => {
                    self.arguments(self.program.selector(selector).params - 1)?;
                    Op::Invoke(selector)
                }
            }
        } else {
            return Ok(false);
        };
        self.emit_at(op, position);
        Ok(true)
    }

    fn member(&mut self) -> Parsed<Member> {
        let name = self.name()?;
        self.members
            .get(name)
            .copied()
            .ok_or_else(|| self.error(format!("unknown member `{name}`")))
    }

    fn arguments(&mut self, count: u32) -> Parsed {
        self.expect("(")?;
        let found = self.list(")", Self::expression)?.len() as u32;
        if found == count {
            return Ok(());
        }
        Err(self.error(format!("the number of arguments must be {count}, not {found}")))
    }

    /// The arguments and the call of a method whose receiver, if it has one, is on the stack.
    fn call(&mut self, method: MethodId, position: Position) -> Parsed {
        let code = self.program.method(method);
        self.arguments(code.params - u32::from(code.receiver.is_some()))?;
        self.emit_at(Op::Call(method), position);
        Ok(())
    }

    fn primary(&mut self) -> Parsed {
        let Token { lexeme, text, position } = self.advance();
        let op = match (lexeme, text) {
            (Lexeme::Number, _) => Op::Const(text.parse::<i32>().map_or_else(
                |_| text.parse::<f64>().expect("the lexer has checked it").into(),
                Value::from,
            )),
            (Lexeme::String, _) => Op::String(self.intern(&text[1..text.len() - 1])),
            (Lexeme::Name, _) | (_, "this") => return self.named(text, position),
            (_, "null") => Op::Const(Value::NULL),
            (_, "true" | "false") => Op::Const((text == "true").into()),
            (_, "[") => Op::Array(self.list("]", Self::expression)?.len() as u32),
            (_, "(") => return self.expression().and_then(|()| self.expect(")")),
            (_, "fn") => return self.closure(),
            (_, "new") => return self.construction(position),
            (_, "super") => return self.super_call(position),
            _ => return Err(self.expected("an expression")),
        };
        self.emit(op);
        Ok(())
    }

    fn named(&mut self, name: &'a str, position: Position) -> Parsed {
        if self.variable(name) {
            Ok(())
        } else if let Some(&function) = self.functions.get(name) {
            self.call(function, position)
        } else {
            let builtin =
                builtin(name).ok_or_else(|| self.error(format!("unknown name `{name}`")))?;
            self.arguments(1)?;
            self.emit_at(Op::Builtin(builtin), position);
            Ok(())
        }
    }

    fn construction(&mut self, position: Position) -> Parsed {
        let class = self.class_name()?;
        self.require(self.program.class(class).kind == Kind::Instance, "this is no class")?;
        self.emit(Op::New(class));
        let Some(init) = self.program.class(class).init else { return self.arguments(0) };
        self.emit(Op::Pick(0));
        self.call(init, position)?;
        self.emit(Op::Pop);
        Ok(())
    }

    fn super_call(&mut self, position: Position) -> Parsed {
        let own = self.program.method(self.body.method).receiver;
        let parent = own.and_then(|class| self.program.class(class).superclass);
        let parent = parent.ok_or_else(|| self.error("there is no superclass here"))?;
        self.expect(".")?;
        let method = if self.eat("init") {
            self.program.class(parent).init
        } else if let Member::Method(selector) = self.member()? {
            self.program.class(parent).methods.get(&selector).copied()
        } else {
            None
        };
        let method = method.ok_or_else(|| self.error("the superclass has no such method"))?;
        self.emit(Op::Local(0));
        self.call(method, position)
    }
}
