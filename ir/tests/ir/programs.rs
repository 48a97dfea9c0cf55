//! Random structured programs give the same trace when built as when evaluated directly.

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use surmise_ir::{Builder, Construct, Loop, Module, Op, Outcome, Type, Value};

use crate::harness::{Shorthand, build, note, trace};

/// The locals that statements use. Each level of nesting has a loop counter after them, spread
/// out so that the slots span several chunks.
const VARIABLES: u32 = 4;
const NESTING: u32 = 4;

fn counter(nesting: u32) -> u32 {
    VARIABLES + 70 * nesting
}

#[derive(Clone, Copy, Debug)]
enum Slot {
    Local(u32),
    /// Counted from the bottom, since a `finally` has operands of its own.
    Operand(u32),
    Context,
}

#[derive(Debug)]
enum Statement {
    /// `first = first * 3 + second + constant`
    Mix(Slot, Slot, u32),
    Note(Slot),
    /// Notes the slot, and throws it if its low bits are zero.
    Call(Slot),
    /// Runs with one more operand and context.
    Scope(Slot, Body),
    If(Slot, Body, Body),
    Block(Body),
    Repeat {
        counter: u32,
        declares: bool,
        body: Body,
    },
    Switch(Slot, Vec<Body>),
    Catch(Body, Slot, Body),
    Finally(Body, Body),
    /// Names a construct by how many lie around it.
    Break(usize),
    Continue(usize),
    Return(Slot),
    Throw(Slot),
}

type Body = Vec<Statement>;

struct Generator {
    random: SmallRng,
    /// Whether each construct that can be left is a loop.
    targets: Vec<bool>,
}

impl Generator {
    fn slot(&mut self) -> Slot {
        match self.random.random_range(0..4) {
            0 => Slot::Operand(self.random.random_range(0..2)),
            1 => Slot::Context,
            _ => Slot::Local(self.random.random_range(0..VARIABLES)),
        }
    }

    fn body(&mut self, nesting: u32) -> Body {
        (0..self.random.random_range(1..4)).map(|_| self.statement(nesting)).collect()
    }

    fn target<T>(&mut self, is_loop: bool, inside: impl FnOnce(&mut Self) -> T) -> T {
        self.targets.push(is_loop);
        let made = inside(self);
        self.targets.pop();
        made
    }

    fn statement(&mut self, nesting: u32) -> Statement {
        let (slot, inner) = (self.slot(), nesting + 1);
        let target = self.random.random_range(0..self.targets.len());
        match self.random.random_range(0..if nesting < NESTING { 30 } else { 14 }) {
            0..6 => Statement::Mix(slot, self.slot(), self.random.random()),
            6..8 => Statement::Note(slot),
            8..10 => Statement::Call(slot),
            10 | 11 if self.targets[target] => Statement::Continue(target),
            10 | 11 if target > 0 => Statement::Break(target),
            12 if self.random.random_bool(0.3) => Statement::Return(slot),
            13 if self.random.random_bool(0.3) => Statement::Throw(slot),
            10..14 => Statement::Break(self.targets.len() - 1),
            14..16 => Statement::Scope(slot, self.body(inner)),
            16..19 => Statement::If(slot, self.body(inner), self.body(inner)),
            19 => Statement::Block(self.target(false, |g| g.body(inner))),
            20..23 => Statement::Repeat {
                counter: counter(nesting),
                declares: nesting > 1,
                body: self.target(true, |g| g.body(inner)),
            },
            23 | 24 => Statement::Switch(
                slot,
                self.target(false, |g| (0..3).map(|_| g.body(inner)).collect()),
            ),
            25 | 26 => Statement::Catch(self.body(inner), slot, self.body(inner)),
            _ => Statement::Finally(self.body(inner), self.body(inner)),
        }
    }
}

fn read(b: &mut Builder<'_>, slot: Slot) -> Value {
    match slot {
        Slot::Local(index) => b.local(index),
        Slot::Operand(index) => b.peek(b.depth().wrapping_sub(index + 1)),
        Slot::Context => b.context(0),
    }
}

fn write(b: &mut Builder<'_>, slot: Slot, value: Value) {
    match slot {
        Slot::Local(index) => b.set_local(index, value),
        Slot::Operand(index) => b.poke(b.depth().wrapping_sub(index + 1), value),
        Slot::Context => {
            b.pop_context();
            b.push_context(value);
        }
    }
}

fn with_constant(b: &mut Builder<'_>, op: Op, value: Value, constant: u32) -> Value {
    let constant = b.i32(constant as i32);
    b.binary(op, value, constant)
}

fn low_bits(b: &mut Builder<'_>, slot: Slot, mask: u32) -> Value {
    let value = read(b, slot);
    with_constant(b, Op::And, value, mask)
}

fn emit(b: &mut Builder<'_>, body: &Body, targets: &[Construct]) {
    let within = |construct| [targets, &[construct]].concat();
    for statement in body {
        match *statement {
            Statement::Mix(first, second, constant) => {
                let (x, y) = (read(b, first), read(b, second));
                let tripled = with_constant(b, Op::Mul, x, 3);
                let sum = b.binary(Op::Add, tripled, y);
                let mixed = with_constant(b, Op::Add, sum, constant);
                write(b, first, mixed);
            }
            Statement::Note(slot) => {
                let (value, never) = (read(b, slot), b.i32(0));
                note(b, value, never);
            }
            Statement::Call(slot) => {
                let (value, bits) = (read(b, slot), low_bits(b, slot, 3));
                let throws = with_constant(b, Op::Eq, bits, 0);
                note(b, value, throws);
            }
            Statement::Scope(slot, ref body) => {
                let value = read(b, slot);
                b.push(value);
                b.push_context(value);
                emit(b, body, targets);
                b.pop_context();
                b.discard(1);
            }
            Statement::If(slot, ref then, ref otherwise) => {
                let condition = low_bits(b, slot, 1);
                b.begin_if(condition);
                emit(b, then, targets);
                b.begin_else();
                emit(b, otherwise, targets);
                b.end();
            }
            Statement::Block(ref body) => {
                let block = b.begin_block();
                emit(b, body, &within(block));
                b.end();
            }
            Statement::Repeat { counter: own, declares, ref body } => {
                b.set(own, 3);
                let assigned: Vec<_> = (0..VARIABLES).chain((0..NESTING).map(counter)).collect();
                let repeat =
                    b.begin_loop(if declares { Loop::Assigning(&assigned) } else { Loop::Unknown });
                emit(b, body, &within(repeat));
                b.begin_step();
                b.increase(own, -1);
                b.if_local(own);
                b.begin_else();
                b.break_(repeat);
                b.end();
                b.end();
            }
            Statement::Switch(slot, ref cases) => {
                let index = low_bits(b, slot, 3);
                let switch = b.begin_switch(index, cases.len() as u32);
                for (body, case) in cases.iter().zip(0..) {
                    b.begin_case(Some(case));
                    emit(b, body, &within(switch));
                }
                b.end();
            }
            Statement::Catch(ref body, slot, ref handler) => {
                b.begin_try(Type::I32);
                emit(b, body, targets);
                let exception = b.begin_catch();
                write(b, slot, exception);
                emit(b, handler, targets);
                b.end();
            }
            Statement::Finally(ref body, ref cleanup) => {
                b.begin_try_finally(Type::I32);
                emit(b, body, targets);
                b.begin_finally();
                emit(b, cleanup, targets);
                b.end();
            }
            Statement::Break(target) => b.break_(targets[target]),
            Statement::Continue(target) => b.continue_(targets[target]),
            Statement::Return(slot) => {
                let value = read(b, slot);
                b.return_(&[value]);
            }
            Statement::Throw(slot) => {
                let value = read(b, slot);
                b.throw(value);
            }
        }
    }
}

#[derive(PartialEq)]
enum Abrupt {
    Break(usize),
    Continue(usize),
    Return(u32),
    Throw(u32),
}

struct Evaluator {
    locals: [u32; VARIABLES as usize],
    operands: [u32; 2],
    context: u32,
    notes: Vec<u64>,
}

impl Evaluator {
    fn at(&mut self, slot: Slot) -> &mut u32 {
        match slot {
            Slot::Local(index) => &mut self.locals[index as usize],
            Slot::Operand(index) => &mut self.operands[index as usize],
            Slot::Context => &mut self.context,
        }
    }

    fn run(&mut self, body: &Body, level: usize) -> Result<(), Abrupt> {
        body.iter().try_for_each(|statement| self.statement(statement, level))
    }

    fn statement(&mut self, statement: &Statement, level: usize) -> Result<(), Abrupt> {
        let absorb = |ending: Result<(), Abrupt>, own| {
            ending.or_else(|e| if e == own { Ok(()) } else { Err(e) })
        };
        let breakable = |ending| absorb(ending, Abrupt::Break(level));
        match *statement {
            Statement::Mix(first, second, constant) => {
                let sum = self.at(first).wrapping_mul(3).wrapping_add(*self.at(second));
                *self.at(first) = sum.wrapping_add(constant);
                Ok(())
            }
            Statement::Note(slot) | Statement::Call(slot) => {
                let value = *self.at(slot);
                self.notes.push(value.into());
                let throws = matches!(statement, Statement::Call(_)) && value & 3 == 0;
                if throws { Err(Abrupt::Throw(value)) } else { Ok(()) }
            }
            Statement::Scope(slot, ref body) => {
                let outer = self.context;
                self.context = *self.at(slot);
                let ending = self.run(body, level);
                self.context = outer;
                ending
            }
            Statement::If(slot, ref then, ref otherwise) => {
                let arm = if *self.at(slot) & 1 != 0 { then } else { otherwise };
                self.run(arm, level)
            }
            Statement::Block(ref body) => breakable(self.run(body, level + 1)),
            Statement::Repeat { ref body, .. } => breakable(
                (0..3).try_for_each(|_| absorb(self.run(body, level + 1), Abrupt::Continue(level))),
            ),
            Statement::Switch(slot, ref cases) => {
                let mut entered = cases.iter().skip(*self.at(slot) as usize & 3);
                breakable(entered.try_for_each(|body| self.run(body, level + 1)))
            }
            Statement::Catch(ref body, slot, ref handler) => match self.run(body, level) {
                Err(Abrupt::Throw(exception)) => {
                    *self.at(slot) = exception;
                    self.run(handler, level)
                }
                ending => ending,
            },
            Statement::Finally(ref body, ref cleanup) => {
                let ending = self.run(body, level);
                self.run(cleanup, level).and(ending)
            }
            Statement::Break(target) => Err(Abrupt::Break(target)),
            Statement::Continue(target) => Err(Abrupt::Continue(target)),
            Statement::Return(slot) => Err(Abrupt::Return(*self.at(slot))),
            Statement::Throw(slot) => Err(Abrupt::Throw(*self.at(slot))),
        }
    }
}

fn generate(seed: u64) -> Body {
    let mut generator = Generator { random: SmallRng::seed_from_u64(seed), targets: vec![false] };
    let slots = (0..VARIABLES).map(Slot::Local).chain([0, 1].map(Slot::Operand));
    let mut program =
        vec![Statement::Block(generator.body(0)), Statement::Block(generator.body(0))];
    program.extend(slots.map(Statement::Note));
    program.push(Statement::Return(Slot::Context));
    program
}

#[test]
fn random_programs_run_as_they_evaluate() {
    for seed in 0..600 {
        let program = generate(seed);
        let module = build(counter(NESTING), |b| {
            [2, 3].into_iter().for_each(|local| b.set(local, local as i32));
            [4, 5].into_iter().for_each(|operand| b.push_i32(operand));
            let context = b.i32(6);
            b.push_context(context);
            emit(b, &program, &[]);
        });
        let text = module.to_string();
        let parsed = Module::parse(&text).unwrap();
        let loaded = Module::from_archive(&module.to_archive()).unwrap();
        assert_eq!((parsed.to_string(), loaded.to_string()), (text.clone(), text), "seed {seed}");

        for (module, args @ [x, y]) in [(&module, [0, 1]), (&parsed, [7, 2]), (&loaded, [10, 13])] {
            let mut evaluator =
                Evaluator { locals: [x, y, 2, 3], operands: [4, 5], context: 6, notes: Vec::new() };
            let outcome = match evaluator.run(&program, 0) {
                Err(Abrupt::Return(value)) => Outcome::Returned(vec![value.into()]),
                Err(Abrupt::Throw(value)) => Outcome::Threw(value.into()),
                _ => panic!("a program ends in a return"),
            };
            assert_eq!(trace(module, args), (outcome, evaluator.notes), "seed {seed}: {program:?}");
        }
    }
}
