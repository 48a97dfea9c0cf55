//! Statements, and the ways out of loops and `try`.

use super::expressions::operator;
use super::{Parsed, Parser};
use crate::bytecode::{Binary, Handler, Op};
use crate::value::Value;

/// A way to leave a statement early.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Exit {
    Break,
    Continue,
    Return,
    Throw,
}

/// A loop or the reach of a `finally`, with the jumps that leave it.
pub(super) struct Construct {
    /// For a `finally`: the locals for the exit that is under way, and for its value.
    saved: Option<(u32, u32)>,
    depth: u32,
    jumps: Vec<(Exit, u32)>,
}

impl Construct {
    fn jumps(&self, exit: Exit) -> impl Iterator<Item = u32> {
        self.jumps.iter().filter(move |jump| jump.0 == exit).map(|jump| jump.1)
    }
}

impl Parser<'_> {
    pub(super) fn block(&mut self) -> Parsed {
        self.expect("{")?;
        self.scope(|parser| {
            while !parser.eat("}") {
                parser.statement()?;
            }
            Ok(())
        })
    }

    fn scope(&mut self, parse: impl FnOnce(&mut Self) -> Parsed) -> Parsed {
        let outer = self.body.variables.len();
        self.nested(parse)?;
        self.body.variables.truncate(outer);
        Ok(())
    }

    fn statement(&mut self) -> Parsed {
        match self.advance().text {
            "if" => return self.conditional(),
            "while" => {
                let header = self.emit(Op::Loop);
                let exits = self.condition()?;
                return self.loop_body(header, exits, &[]);
            }
            "for" => return self.scope(Self::for_loop),
            "try" => return self.scope(Self::attempt),
            "var" => {
                let name = self.name()?;
                self.expect("=")?;
                self.expression()?;
                self.declare(name)?;
            }
            "break" => self.leave(Exit::Break)?,
            "continue" => self.leave(Exit::Continue)?,
            keyword @ ("return" | "throw") => {
                self.expression()?;
                self.leave(if keyword == "return" { Exit::Return } else { Exit::Throw })?;
            }
            _ => {
                self.next -= 1;
                self.assignment_or_expression()?;
            }
        }
        self.expect(";")
    }

    fn assignment_or_expression(&mut self) -> Parsed {
        self.expression()?;
        if !matches!(self.peek().text, "=" | "+=" | "-=" | "*=") {
            self.emit(Op::Pop);
            return Ok(());
        }
        let (text, read) = (self.advance().text, self.retract());
        let write = match read {
            Op::Local(local) if self.body.variables[local as usize] != "this" => {
                Op::SetLocal(local)
            }
            Op::GetField(field) => Op::SetField(field),
            Op::GetElement => Op::SetElement,
            _ => return Err(self.error("only a local, a field or an element can be assigned")),
        };
        let combine = operator(&text[..1]).map(|(_, op)| Op::Binary(op));
        if combine.is_some() {
            let (count, _) = self.program.stack_effect(read);
            (0..count).for_each(|_| _ = self.emit(Op::Pick(count - 1)));
            self.emit(read);
        }
        self.expression()?;
        combine.into_iter().chain([write]).for_each(|op| _ = self.emit(op));
        Ok(())
    }

    fn conditional(&mut self) -> Parsed {
        let mut done = Vec::new();
        loop {
            let failures = self.condition()?;
            self.block()?;
            let has_else = self.eat("else");
            done.extend(has_else.then(|| self.emit(Op::Jump(0))));
            self.land(failures);
            if !has_else {
                break;
            } else if !self.eat("if") {
                self.block()?;
                break;
            }
        }
        self.land(done);
        Ok(())
    }

    /// `for i in first..limit`, or `for element in array`, which keeps its iterator on the stack.
    fn for_loop(&mut self) -> Parsed {
        let name = self.name()?;
        self.expect("in")?;
        self.expression()?;
        if self.eat("..") {
            self.expression()?;
            let (limit, counter) = (self.declare("")?, self.declare(name)?);
            let header = self.emit(Op::Loop);
            self.emit_all(&[Op::Local(counter), Op::Local(limit), Op::Binary(Binary::Lt)]);
            let exit = self.emit(Op::JumpUnless(0));
            let (one, add) = (Op::Const(1.into()), Op::Binary(Binary::Add));
            self.loop_body(
                header,
                vec![exit],
                &[Op::Local(counter), one, add, Op::SetLocal(counter)],
            )
        } else {
            self.emit(Op::Const(0.into()));
            let (header, exit) = (self.emit(Op::Loop), self.emit(Op::Next(0)));
            self.declare(name)?;
            self.loop_body(header, vec![exit], &[])?;
            self.emit_all(&[Op::Pop, Op::Pop]);
            Ok(())
        }
    }

    fn loop_body(&mut self, header: u32, exits: Vec<u32>, step: &[Op]) -> Parsed {
        let construct = self.construct(None, Self::block)?;
        self.land(construct.jumps(Exit::Continue));
        self.emit_all(step);
        self.emit(Op::Jump(header));
        self.land(construct.jumps(Exit::Break).chain(exits));
        Ok(())
    }

    fn construct(
        &mut self,
        saved: Option<(u32, u32)>,
        parse: fn(&mut Self) -> Parsed,
    ) -> Parsed<Construct> {
        self.body.constructs.push(Construct { saved, depth: self.body.depth, jumps: Vec::new() });
        parse(self)?;
        Ok(self.body.constructs.pop().expect("it was pushed above"))
    }

    /// Takes `exit`, by way of the innermost `finally` that is due. Its value is on the stack.
    fn leave(&mut self, exit: Exit) -> Parsed {
        let is_jump = matches!(exit, Exit::Break | Exit::Continue);
        let stops = |it: &Construct| is_jump || (exit == Exit::Return && it.saved.is_some());
        let in_loop = self.body.constructs.iter().any(|construct| construct.saved.is_none());
        self.require(in_loop || !is_jump, "this is not in a loop")?;
        let Some(level) = self.body.constructs.iter().rposition(stops) else {
            self.emit(if exit == Exit::Return { Op::Return } else { Op::Throw });
            return Ok(());
        };
        let Construct { saved, depth, .. } = self.body.constructs[level];
        if let Some(saved) = saved {
            self.save(exit, saved);
        }
        let before = self.body.depth;
        (depth..before).for_each(|_| _ = self.emit(Op::Pop));
        let jump = self.emit(Op::Jump(0));
        self.body.constructs[level].jumps.push((exit, jump));
        self.body.depth = before;
        Ok(())
    }

    fn save(&mut self, exit: Exit, (token, value): (u32, u32)) {
        if matches!(exit, Exit::Return | Exit::Throw) {
            self.emit(Op::SetLocal(value));
        }
        self.emit_all(&[Op::Const((exit as i32).into()), Op::SetLocal(token)]);
    }

    /// `try`, with a `catch`, a `finally` or both.
    fn attempt(&mut self) -> Parsed {
        if !self.has_finally()? {
            return self.try_and_catch();
        }
        self.emit_all(&[Op::Const((-1).into()), Op::Const(Value::NULL)]);
        let (value, token, start) = (self.declare("")?, self.declare("")?, self.here());
        let construct = self.construct(Some((token, value)), Self::try_and_catch)?;
        let done = self.handler(start);
        self.save(Exit::Throw, (token, value));
        self.land(construct.jumps.iter().map(|jump| jump.1).chain([done]));
        self.expect("finally")?;
        self.block()?;
        for exit in [Exit::Break, Exit::Continue, Exit::Return, Exit::Throw] {
            if exit == Exit::Throw || construct.jumps(exit).next().is_some() {
                let expected = Op::Const((exit as i32).into());
                self.emit_all(&[Op::Local(token), expected, Op::Binary(Binary::Eq)]);
                let other = self.emit(Op::JumpUnless(0));
                if matches!(exit, Exit::Return | Exit::Throw) {
                    self.emit(Op::Local(value));
                }
                self.leave(exit)?;
                self.land([other]);
            }
        }
        Ok(())
    }

    fn has_finally(&mut self) -> Parsed<bool> {
        let start = self.next;
        self.skip_block()?;
        let has_catch = self.eat("catch");
        if has_catch {
            self.name()?;
            self.skip_block()?;
        }
        let has_finally = self.eat("finally");
        self.require(has_catch || has_finally, "`try` needs a `catch` or a `finally`")?;
        self.next = start;
        Ok(has_finally)
    }

    fn try_and_catch(&mut self) -> Parsed {
        let start = self.here();
        self.block()?;
        if self.eat("catch") {
            let done = self.handler(start);
            self.scope(|parser| {
                let name = parser.name()?;
                parser.declare(name)?;
                parser.block()
            })?;
            self.land([done]);
        }
        Ok(())
    }

    /// Begins the handler of the code from `start` on, and gives the jump around it.
    fn handler(&mut self, start: u32) -> u32 {
        let (end, depth) = (self.emit(Op::Jump(0)), self.body.depth);
        self.body.handlers.push(Handler { start, end, target: end + 1, depth });
        self.body.depth += 1;
        end
    }

    fn emit_all(&mut self, ops: &[Op]) {
        ops.iter().for_each(|&op| _ = self.emit(op));
    }
}
