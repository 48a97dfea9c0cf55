//! Generates methods and their control flow. Loops count, and so does recursion.

use surmise::ir::{NegativeZero, Op, Type};
use surmise_test_vm::CLASSES;

use super::bytecode::{
    Action, Bytecode, Homes, Instruction, KINDS, Method, Place, Reg, Shape, TYPES,
};
use crate::choices::Choices;

/// How deeply statements nest. Each depth has registers of its own.
const DEPTH_LIMIT: u32 = 4;
/// The registers of each type that hold operands within a statement.
pub(super) const TEMPORARIES: u32 = 4;
/// The places in [`CLASSES`] of `Base` and its subclasses.
pub(super) const BASE: usize = 2;
pub(super) const SHAPES: std::ops::Range<usize> = BASE..9;

/// What the methods know of each other.
pub(super) struct Plan {
    pub(super) methods: Vec<Method>,
    /// The methods of each virtual slot.
    pub(super) slots: [std::ops::Range<usize>; 2],
    /// The registers of each type that any statement may assign.
    pub(super) variables: u32,
    /// Whether some objects are no instances of `Base`.
    pub(super) has_others: bool,
    has_gotos: bool,
    /// The types that objects have a field of.
    pub(super) fields: [Type; 4],
    /// The classes that are allocated most.
    pub(super) palette: Vec<usize>,
}

pub(super) fn generate(bytes: &[u8]) -> Bytecode {
    let mut choices = Choices::new(bytes);
    let (variables, has_others) = (choices.pick(&[2, 1, 2, 3, 3, 7]), choices.one_in(4));
    let number = choices.pick(&[Type::F64, Type::F64, Type::I64, Type::F32]);
    let fields = [Type::I32, number, Type::Tagged, Type::Ref];
    // A tail call needs methods that share their results.
    let usual = choices.pick(&TYPES);
    let shape = |choices: &mut Choices<'_>, has_receiver| {
        let mut shape = shape(choices, variables, has_receiver);
        shape.results.iter_mut().filter(|_| choices.one_in(2)).for_each(|ty| *ty = usual);
        shape
    };
    let mut methods = Vec::new();
    let mut add = |name, shape, choices: &mut Choices<'_>| {
        methods.push(Method { name, shape, code: Vec::new(), style: choices.below(256) as u8 });
        methods.len()
    };
    let mut end = 0;
    for index in 0..=choices.below(3) {
        end = add(format!("f{index}"), shape(&mut choices, false), &mut choices);
    }
    let slots = [0, 1].map(|slot| {
        let (shape, start) = (shape(&mut choices, true), end);
        let odds = choices.pick(&[200, 6, 3]);
        for class in SHAPES {
            if class == BASE || choices.one_in(odds) {
                end = add(format!("{}_{slot}", CLASSES[class].name), shape.clone(), &mut choices);
            }
        }
        start..end
    });
    let palette = (0..=choices.below(5)).map(|_| BASE + choices.below(7) as usize).collect();
    let has_gotos = choices.one_in(4);
    let mut plan = Plan { methods, slots, variables, has_others, has_gotos, fields, palette };

    // Most callees are small enough to be inlined.
    let weights: Vec<_> = (0..end)
        .map(|index| if index == 0 { 2 * end } else { choices.pick(&[1, 0, 2, 5]) })
        .collect();
    let (mut rest, total) = (choices.rest(), weights.iter().sum::<usize>());
    let share = rest.len() / total;
    for (index, weight) in weights.into_iter().enumerate() {
        let own;
        (own, rest) = rest.split_at((share * weight).max(8).min(rest.len()));
        plan.methods[index].code = Body::generate(&plan, index, own, weight == 0);
    }
    let locals = KINDS * (variables + TEMPORARIES + DEPTH_LIMIT + 1);
    Bytecode { methods: plan.methods, registers: locals + KINDS * DEPTH_LIMIT, locals, number }
}

fn shape(choices: &mut Choices<'_>, variables: u32, has_receiver: bool) -> Shape {
    let receiver = has_receiver.then_some(Reg::new(Type::Ref, 0));
    let odds = choices.pick(&[2, 3, 1]);
    let others = (0..KINDS * variables).map(Reg).filter(|&it| Some(it) != receiver);
    let params: Vec<_> =
        receiver.into_iter().chain(others.filter(|_| choices.one_in(odds))).collect();
    let count = choices.pick(&[1, 1, 1, 1, 0, 2, 3, 11]);
    let results = (0..count).map(|_| choices.pick(&TYPES)).collect();
    let spread = if choices.one_in(5) { choices.below(params.len() as u32 + 1) } else { 0 };
    Shape { params, results, spread: spread as usize }
}

/// The generator of one method. Until it is done, jumps name labels.
pub(super) struct Body<'a> {
    pub(super) plan: &'a Plan,
    pub(super) index: usize,
    pub(super) choices: Choices<'a>,
    code: Vec<Instruction>,
    labels: Vec<u32>,
    pub(super) handler: Option<u32>,
    pub(super) homes: Homes,
    depth: u32,
    /// Where a statement may jump to leave a construct or to go on with a loop.
    exits: Vec<u32>,
    /// The start of each statement that is within no monitor and has no homes, and the jumps that may go to any.
    landings: Vec<u32>,
    gotos: Vec<(u32, u32)>,
    monitors: u32,
    /// The registers of the constructs around the statement, which it only reads.
    pub(super) scoped: Vec<Reg>,
    /// The variable whose low bits limit the innermost loop.
    pub(super) limit: Option<Reg>,
    pub(super) temporaries: u32,
}

impl<'a> Body<'a> {
    fn generate(plan: &'a Plan, index: usize, bytes: &'a [u8], is_tiny: bool) -> Vec<Instruction> {
        let (code, labels, handler, depth, exits, scoped, limit, temporaries) = Default::default();
        let (choices, (landings, gotos, monitors, homes)) =
            (Choices::new(bytes), Default::default());
        let mut body = Self {
            plan,
            index,
            choices,
            code,
            labels,
            handler,
            homes,
            depth,
            exits,
            landings,
            gotos,
            monitors,
            scoped,
            limit,
            temporaries,
        };
        if is_tiny && index >= plan.slots[0].start {
            body.accessor();
        } else {
            while !body.choices.rest().is_empty() {
                body.statement();
            }
            if index == 0 {
                let variables =
                    (0..KINDS * plan.variables).map(Reg).filter(|it| it.ty() != Type::Ref);
                variables.for_each(|reg| body.observe(reg));
            }
            body.leave();
        }
        for (label, choice) in body.gotos {
            body.labels[label as usize] = body.landings[choice as usize % body.landings.len()];
        }
        let targets = body.code.iter_mut().flat_map(Instruction::targets_mut);
        targets.for_each(|target| *target = body.labels[*target as usize]);
        body.code
    }

    pub(super) fn emit(&mut self, action: Action) {
        use Action::{Call, Initialize, Resolve, Throw};
        let throws = matches!(action, Call(..) | Throw(_) | Resolve(..) | Initialize(_));
        // Sparing the choices keeps a program's size in step with its bytes.
        let rest = self.choices.rest();
        let style = rest.get(self.code.len() % 16).unwrap_or(&0).wrapping_mul(37);
        let (handler, homes) = (self.handler.filter(|_| throws), self.homes.clone());
        self.code.push(Instruction { action, handler, homes, style });
    }

    pub(super) fn label(&mut self) -> u32 {
        self.labels.push(0);
        self.labels.len() as u32 - 1
    }

    pub(super) fn bind(&mut self, label: u32) {
        self.labels[label as usize] = self.code.len() as u32;
    }

    /// A body that is likely to be a pattern.
    fn accessor(&mut self) {
        let Shape { params, results, .. } = &self.plan.methods[self.index].shape;
        let (receiver, is_setter, fields) = (params[0], self.choices.one_in(2), self.plan.fields);
        if is_setter {
            let storable = params.iter().copied().filter(|it| fields.contains(&it.ty()));
            let value = self.choices.pick(&Vec::from_iter(storable));
            self.emit(Action::Store(receiver, value, Place::Field));
        }
        let result = |&ty: &Type| {
            let result = Reg::new(ty, 0);
            if !ty.is_traced() && fields.contains(&ty) && self.choices.one_in(2) {
                self.emit(Action::Load(result, receiver, Place::Field));
            }
            result
        };
        let results = results.iter().map(result).collect();
        self.emit(Action::Return(results));
    }

    fn leave(&mut self) {
        if let Some(tail_call) = self.tail_call() {
            return self.emit(tail_call);
        }
        let types = &self.plan.methods[self.index].shape.results;
        let results = types.iter().map(|&ty| self.source(ty)).collect();
        self.emit(Action::Return(results));
    }

    fn statement(&mut self) {
        let is_bare = self.homes.all().next().is_none();
        self.landings.extend((is_bare && self.monitors == 0).then_some(self.code.len() as u32));
        if self.plan.has_gotos && is_bare && self.choices.one_in(10) {
            return self.goto();
        }
        if !self.choices.one_in(3 + self.depth) {
            return self.simple_statement();
        }
        let kind = self.choices.below(19);
        self.nested(kind);
    }

    /// A construct, if there is room for one. The first kind is a loop.
    fn nested(&mut self, kind: u32) {
        if self.depth == DEPTH_LIMIT {
            return self.update_field();
        }
        let (end, scope) = (self.label(), self.scoped.len());
        self.depth += 1;
        self.exits.push(end);
        match kind {
            0..=4 => self.counted_loop(end),
            5..=7 => self.if_else(end),
            8..=11 => self.local_object(),
            12 | 13 => self.try_catch(end),
            14 => self.switch(end),
            15 => self.synchronized(),
            _ => self.with_home(kind == 16),
        }
        self.exits.pop();
        self.depth -= 1;
        self.scoped.truncate(scope);
        self.bind(end);
    }

    /// Jumps anywhere, which makes loops that overlap or have several entries.
    fn goto(&mut self) {
        let (target, is_due) = (self.label(), self.is_count_low());
        self.gotos.push((target, self.choices.below(256)));
        self.emit(Action::Branch(is_due, true, target));
    }

    /// A condition that holds only the first few times that any method asks.
    pub(super) fn is_count_low(&mut self) -> Reg {
        let (count, limit) = (self.temporary(Type::I32), self.choices.pick(&[6, 3, 12]));
        self.emit(Action::Count(count));
        self.with_int(Op::LtS, count, limit)
    }

    fn statements(&mut self) {
        for _ in 0..self.choices.pick(&[1, 1, 2, 2, 3, 4]) {
            self.statement();
        }
    }

    /// Statements that need not go on to what follows them.
    fn arm(&mut self) {
        self.statements();
        match self.choices.below(16) {
            10 | 11 => {
                let exit = self.choices.pick(&self.exits);
                self.emit(Action::Jump(exit));
            }
            12 if self.index > 0 => self.leave(),
            13..=15 if self.handler.is_some() || self.index > 0 => {
                let exception = self.operand(Type::Tagged);
                self.emit(Action::Throw(exception));
            }
            _ => {}
        }
    }

    /// The register of type `ty` that belongs to the innermost construct.
    fn own(&self, ty: Type) -> Reg {
        Reg::new(ty, self.plan.variables + TEMPORARIES + self.depth)
    }

    fn branch(&mut self, target: u32) {
        let (condition, when) = (self.condition(), self.choices.one_in(2));
        self.emit(Action::Branch(condition, when, target));
    }

    fn if_else(&mut self, end: u32) {
        let otherwise = self.label();
        self.branch(otherwise);
        self.arm();
        self.emit(Action::Jump(end));
        self.bind(otherwise);
        if self.choices.one_in(2) {
            self.statements();
        }
    }

    fn switch(&mut self, end: u32) {
        let arms: Vec<_> = (0..=self.choices.below(3)).map(|_| self.label()).collect();
        let cases = (0..=self.choices.below(5)).map(|_| self.choices.pick(&arms)).collect();
        let index = self.index();
        self.emit(Action::Switch(index, cases));
        for arm in arms {
            if self.choices.one_in(2) {
                self.emit(Action::Jump(end));
            }
            self.bind(arm);
            self.simple_statement();
        }
    }

    fn try_catch(&mut self, end: u32) {
        let handler = self.label();
        let outer = self.handler.replace(handler);
        self.statement();
        self.call();
        self.arm();
        self.handler = outer;
        self.emit(Action::Jump(end));
        self.bind(handler);
        let exception = self.variable(Type::Tagged);
        self.emit(Action::Catch(exception));
        self.arm();
    }

    fn synchronized(&mut self) {
        let (held, object) = (self.own(Type::Ref), self.source(Type::Ref));
        self.emit(Action::Move(held, object));
        self.emit(Action::Lock(held));
        self.monitors += 1;
        self.statements();
        self.monitors -= 1;
        self.emit(Action::Unlock(held));
    }

    /// Statements that run above one more operand, or in one more context.
    fn with_home(&mut self, is_context: bool) {
        let ty = self.choices.pick(&TYPES);
        let (own, x) = (Reg(self.own(ty).0 + KINDS * DEPTH_LIMIT), self.operand(ty));
        let outer = self.homes.clone();
        if is_context {
            self.emit(Action::Enter(own, x));
            self.homes.contexts.push(own);
            self.scoped.push(own);
        } else {
            self.emit(Action::Push(own, x));
            self.homes.operands.push(own);
        }
        self.statement();
        self.statements();
        let to = self.variable(ty);
        self.emit(Action::Move(to, own));
        self.observe_at_times(to);
        self.emit(Action::Drop);
        self.homes = outer;
    }

    /// An object that only the statements within see, unless they let it escape.
    fn local_object(&mut self) {
        let object = self.own(Type::Ref);
        self.allocate(object);
        self.scoped.push(object);
        if self.choices.one_in(2) {
            self.nested(0);
        }
        self.statements();
        for to in self.plan.fields.map(|ty| Reg::new(ty, 0)) {
            if self.choices.one_in(2) {
                self.emit(Action::Load(to, object, Place::Field));
                self.observe(to);
            }
        }
    }

    fn counted_loop(&mut self, end: u32) {
        let [header, middle, step, test] = [(); 4].map(|()| self.label());
        let (counter, falls) = (self.own(Type::I32), self.choices.one_in(5));
        let limit = self.choices.one_in(3).then(|| self.variable(Type::I32));
        let (outer, trips) = (std::mem::replace(&mut self.limit, limit), self.choices.below(3) + 2);
        let repeat_if = |body: &mut Self, holds, target| {
            let bound = match limit {
                _ if falls => body.int(0),
                Some(limit) => body.with_int(Op::And, limit, 3),
                None => body.int(trips as i32),
            };
            let (op, args) =
                if falls { (Op::LeS, [bound, counter]) } else { (Op::LtS, [counter, bound]) };
            body.emit(Action::Binary(bound, op, args));
            body.emit(Action::Branch(bound, holds, target));
        };
        self.emit(Action::Const(counter, if falls { u64::from(trips) - 1 } else { 0 }));
        self.scoped.push(counter);
        let [tests_first, has_two_entries] = [2, 8].map(|odds| self.choices.one_in(odds));
        if has_two_entries {
            self.branch(middle);
        }
        if !tests_first && self.choices.one_in(2) {
            self.emit(Action::Jump(test));
        }
        self.bind(header);
        if tests_first {
            repeat_if(self, false, end);
        }
        self.exits.push(step);
        self.statement();
        self.bind(middle);
        self.statements();
        self.exits.pop();
        self.bind(step);
        if self.choices.one_in(3) {
            self.emit(Action::Poll);
        }
        let (op, one) = (if falls { Op::Sub } else { Op::Add }, self.int(1));
        let wraps = self.choices.one_in(4);
        self.emit(match wraps {
            true => Action::Binary(counter, op, [counter, one]),
            false => Action::Checked(counter, op, [counter, one], NegativeZero::Ignored),
        });
        self.bind(test);
        if tests_first {
            self.emit(Action::Jump(header))
        } else {
            repeat_if(self, true, header)
        }
        self.limit = outer;
    }
}
