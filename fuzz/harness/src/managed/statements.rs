//! Generates operands, and the statements that contain no others.

use surmise::ir::{ClassTest, NegativeZero, Op, Type};
use surmise::vm::NanBoxing;
use surmise_test_vm::CLASSES;

use super::bytecode::{Action, Place, Reg, TYPES, Target, UNDEFINED};
use super::generate::{BASE, Body, SHAPES, TEMPORARIES};

const BOXABLE: [Type; 4] = [Type::I32, Type::I32, Type::F64, Type::Ref];
const NUMBERS: [Type; 4] = [Type::I32, Type::F64, Type::I64, Type::F32];

impl Body<'_> {
    pub(super) fn simple_statement(&mut self) {
        match self.choices.below(32) {
            0..=6 => {
                let ty = self.choices.pick(&TYPES);
                let to = self.variable(ty);
                self.compute(to);
                self.observe_at_times(to);
            }
            7..=9 => self.update_boxed(),
            10 | 11 => self.update_field(),
            12..=16 => {
                let object = self.holder();
                self.store(object);
            }
            17..=19 => {
                let (object, ty) = (self.holder(), self.choices.pick(&self.plan.fields));
                let to = self.variable(ty);
                let action = Action::Load(to, object, self.place(ty));
                self.emit(action);
                self.observe_at_times(to);
            }
            20..=25 => self.call(),
            26 => {
                let ty = self.choices.pick(&TYPES[..3]);
                let value = self.operand(ty);
                self.observe(value);
            }
            27 | 28 => self.arithmetic_on_bits(),
            _ => self.ask_runtime(),
        }
    }

    fn ask_runtime(&mut self) {
        let action = match self.choices.below(12) {
            0..=2 => Action::Poll,
            3 | 4 => Action::Collect,
            5 => Action::Invalidate,
            6 | 7 => Action::IsChanged(self.variable(Type::I32)),
            8 => Action::Count(self.variable(Type::I32)),
            9 | 10 => Action::Resolve(self.variable(Type::Ref), !self.choices.one_in(12)),
            _ => Action::Initialize(BASE + self.choices.below(8) as usize),
        };
        self.emit(action);
    }

    /// A register that may be assigned: a variable, or an operand on the stack.
    pub(super) fn variable(&mut self, ty: Type) -> Reg {
        let operand = self.homes.operands.iter().copied().rfind(|reg| reg.ty() == ty);
        if let Some(operand) = operand.filter(|_| self.choices.one_in(2)) {
            return operand;
        }
        Reg::new(ty, self.choices.below(self.plan.variables))
    }

    /// A variable, or a register of a construct.
    pub(super) fn source(&mut self, ty: Type) -> Reg {
        let scoped: Vec<_> = self.scoped.iter().copied().filter(|reg| reg.ty() == ty).collect();
        if scoped.is_empty() || !self.choices.one_in(if ty == Type::Ref { 3 } else { 2 }) {
            return self.variable(ty);
        }
        self.choices.pick(&scoped)
    }

    /// Temporaries take turns. An early reuse gives another program, which is as good.
    pub(super) fn temporary(&mut self, ty: Type) -> Reg {
        self.temporaries += 1;
        Reg::new(ty, self.plan.variables + self.temporaries % TEMPORARIES)
    }

    pub(super) fn operand(&mut self, ty: Type) -> Reg {
        if !self.choices.one_in(4) {
            return self.source(ty);
        }
        let to = self.temporary(ty);
        self.compute(to);
        to
    }

    pub(super) fn int(&mut self, value: i32) -> Reg {
        let to = self.temporary(Type::I32);
        self.emit(Action::Const(to, (value as u32).into()));
        to
    }

    pub(super) fn with_int(&mut self, op: Op, x: Reg, y: i32) -> Reg {
        let y = self.int(y);
        self.emit(Action::Binary(y, op, [x, y]));
        y
    }

    fn constant(&mut self, ty: Type) -> u64 {
        match ty {
            Type::Tagged if self.choices.one_in(3) => UNDEFINED,
            Type::Tagged => {
                let held = self.choices.pick(&TYPES[..2]);
                NanBoxing::encode(held, self.constant(held))
            }
            Type::I32 if self.choices.one_in(2) => ty.wrap(self.choices.pick(&[0, 1, 2, 3, !0])),
            Type::Ref => 0,
            _ => self.choices.bits(ty),
        }
    }

    fn pair(&mut self, ty: Type) -> [Reg; 2] {
        let x = self.operand(ty);
        if !self.choices.one_in(3) {
            return [x, self.operand(ty)];
        }
        let (y, bits) = (self.temporary(ty), self.constant(ty));
        self.emit(Action::Const(y, bits));
        self.choices.pick(&[[x, y], [x, y], [y, x]])
    }

    /// A small number, which is often in bounds.
    pub(super) fn index(&mut self) -> Reg {
        let x = self.source(Type::I32);
        match self.choices.below(6) {
            0 => {
                let index = self.choices.below(4);
                self.int(index as i32)
            }
            1 => self.with_int(Op::Add, x, 1),
            2..=4 if self.scoped.contains(&x) => x,
            _ => {
                let mask = self.choices.pick(&[1, 2, 3]);
                self.with_int(Op::And, x, mask)
            }
        }
    }

    pub(super) fn condition(&mut self) -> Reg {
        let to = self.temporary(Type::I32);
        let action = match self.choices.below(12) {
            0..=2 => {
                let op = self.choices.pick(&[Op::LtS, Op::LeS, Op::LtU, Op::LeU, Op::Eq, Op::Ne]);
                let ty = self.choices.pick(&[Type::I32, Type::I32, Type::I32, Type::I64]);
                Action::Binary(to, op, self.pair(ty))
            }
            3 => {
                let op = self.choices.pick(&[Op::FLt, Op::FLe, Op::FEq, Op::FNe]);
                let ty = self.choices.pick(&[Type::F64, Type::F32]);
                Action::Binary(to, op, self.pair(ty))
            }
            4 | 5 => {
                let ty = self.choices.pick(&[Type::Tagged, Type::Ref]);
                Action::Binary(to, self.choices.pick(&[Op::Eq, Op::Ne]), self.pair(ty))
            }
            6 | 7 => {
                let op = self.choices.pick(&[Op::IsInt, Op::IsNumber, Op::IsRef]);
                Action::Test(to, op, self.operand(Type::Tagged))
            }
            8 => Action::HasClass(to, self.source(Type::Ref), self.class()),
            9 => self.subclass_test(to),
            _ => {
                let x = self.source(Type::I32);
                return self.with_int(Op::And, x, 1);
            }
        };
        self.emit(action);
        to
    }

    fn subclass_test(&mut self, to: Reg) -> Action {
        let class = self.choices.below(CLASSES.len() as u32) as usize;
        let info = &CLASSES[class];
        let test = match info {
            _ if self.choices.one_in(5) => ClassTest::Unknown,
            _ if info.slot.is_some() => ClassTest::Interface,
            _ if info.element.is_some() => ClassTest::Array,
            _ if CLASSES.iter().any(|it| it.superclass == Some(info.name)) => ClassTest::Hierarchy,
            _ => ClassTest::Exact,
        };
        Action::IsSubclass(to, self.source(Type::Ref), class, test)
    }

    fn class(&mut self) -> usize {
        if self.plan.has_others && self.choices.one_in(4) {
            return SHAPES.end + self.choices.below(3) as usize;
        }
        self.choices.pick(&self.plan.palette)
    }

    fn compute(&mut self, to: Reg) {
        let ty = to.ty();
        let action = match (self.choices.below(16), ty) {
            (0, _) => Action::Move(to, self.source(ty)),
            (1, _) => Action::Const(to, self.constant(ty)),
            (2, _) => Action::Select(to, [self.condition(), self.operand(ty), self.operand(ty)]),
            (3 | 4, _) if self.plan.fields.contains(&ty) => {
                Action::Load(to, self.source(Type::Ref), self.place(ty))
            }
            (_, Type::Tagged) => {
                let held = self.choices.pick(&BOXABLE);
                Action::Move(to, self.operand(held))
            }
            (5 | 6, _) if BOXABLE.contains(&ty) => Action::Move(to, self.operand(Type::Tagged)),
            (_, Type::Ref) => return self.allocate(to),
            (7, _) | (8 | 9, Type::I64 | Type::F32 | Type::F64) => {
                let from = self.choices.pick(&NUMBERS);
                Action::Move(to, self.operand(from))
            }
            (_, Type::F32 | Type::F64) => {
                let op = self.choices.pick(&[Op::FAdd, Op::FSub, Op::FMul, Op::FDiv]);
                Action::Binary(to, op, self.pair(ty))
            }
            (8, _) => Action::Move(to, self.condition()),
            (9, _) if self.choices.one_in(2) => Action::Double(to, self.operand(ty)),
            (9, _) => Action::Halve(to, self.operand(ty)),
            (10 | 11, _) | (_, Type::I64) => {
                let ops = [Op::Add, Op::Sub, Op::Mul, Op::And, Op::Xor, Op::ShrU, Op::ShrS];
                Action::Binary(to, self.choices.pick(&ops), self.pair(ty))
            }
            _ => {
                let args = self.pair(ty);
                self.checked(to, args)
            }
        };
        self.emit(action);
    }

    fn checked(&mut self, to: Reg, args: [Reg; 2]) -> Action {
        let ops = [Op::Add, Op::Add, Op::Sub, Op::Mul, Op::Mul, Op::DivS, Op::RemS];
        let zero = self.choices.pick(&[NegativeZero::Ignored, NegativeZero::Checked]);
        Action::Checked(to, self.choices.pick(&ops), args, zero)
    }

    /// Checked arithmetic on operands with known ranges, which may just fit or just not.
    fn arithmetic_on_bits(&mut self) {
        let narrowings =
            [(Op::ShrS, 1), (Op::ShrU, 1), (Op::ShrU, 2), (Op::ShrS, 16), (Op::And, 0xffff)];
        let starts = [0, 0, -2, i32::MAX - 3, i32::MAX - 4, i32::MIN, 46_339, -46_342];
        let args = [(); 2].map(|()| {
            let (x, (op, y)) = (self.source(Type::I32), self.choices.pick(&narrowings));
            if self.choices.one_in(3) {
                return self.with_int(op, x, y);
            }
            let (low, start) = (self.with_int(Op::And, x, 3), self.choices.pick(&starts));
            self.with_int(Op::Add, low, start)
        });
        let to = self.variable(Type::I32);
        let action = self.checked(to, args);
        self.emit(action);
        self.emit(Action::Observe(to));
    }

    /// What a dynamic language makes of `x = x + y`.
    fn update_boxed(&mut self) {
        let (boxed, ty) = (self.variable(Type::Tagged), self.choices.pick(&BOXABLE[..3]));
        let (x, y) = (self.temporary(ty), self.source(ty));
        let zero = Action::Const(x, 0);
        let sum = match ty {
            Type::I32 => Action::Checked(x, Op::Add, [x, y], NegativeZero::Ignored),
            _ => Action::Binary(x, Op::FAdd, [x, y]),
        };
        for action in [zero, Action::Move(x, boxed), sum, Action::Move(boxed, x)] {
            self.emit(action);
        }
    }

    pub(super) fn allocate(&mut self, to: Reg) {
        let class = self.class();
        self.emit(Action::New(to, class));
        for _ in 0..self.choices.below(3) {
            let ty = self.choices.pick(&self.plan.fields);
            let value = self.source(ty);
            self.emit(Action::Store(to, value, Place::Field));
        }
    }

    fn place(&mut self, ty: Type) -> Place {
        match self.choices.below(16) {
            15 => Place::Volatile,
            8.. if matches!(ty, Type::I32 | Type::Tagged) => {
                Place::Element(self.index(), self.limit.filter(|_| !self.choices.one_in(3)))
            }
            _ => Place::Field,
        }
    }

    /// Most variables are overwritten before a wrong value in them could show.
    pub(super) fn observe_at_times(&mut self, reg: Reg) {
        if reg.ty() != Type::Ref && self.choices.one_in(3) {
            self.observe(reg);
        }
    }

    /// Logs a value, by way of types that can be boxed.
    pub(super) fn observe(&mut self, reg: Reg) {
        match reg.ty() {
            Type::F32 => self.observe_as(Type::F64, reg),
            Type::I64 => {
                // The double shows the upper bits.
                self.observe_as(Type::F64, reg);
                self.observe_as(Type::I32, reg);
            }
            _ => self.emit(Action::Observe(reg)),
        }
    }

    fn observe_as(&mut self, ty: Type, reg: Reg) {
        let converted = self.temporary(ty);
        self.emit(Action::Move(converted, reg));
        self.emit(Action::Observe(converted));
    }

    /// An object to access, most likely that of a construct.
    fn holder(&mut self) -> Reg {
        let own = self.scoped.iter().rfind(|reg| reg.ty() == Type::Ref).copied();
        own.filter(|_| !self.choices.one_in(3)).unwrap_or_else(|| self.operand(Type::Ref))
    }

    pub(super) fn update_field(&mut self) {
        let (object, ty) = (self.holder(), self.choices.pick(&self.plan.fields[..2]));
        let (x, y) = (self.temporary(ty), self.source(ty));
        self.emit(Action::Load(x, object, Place::Field));
        self.emit(Action::Binary(x, if ty.is_float() { Op::FAdd } else { Op::Add }, [x, y]));
        self.emit(Action::Store(object, x, Place::Field));
    }

    /// At times the place is overwritten at once.
    fn store(&mut self, object: Reg) {
        let ty = self.choices.pick(&self.plan.fields);
        let place = self.place(ty);
        for _ in 0..self.choices.pick(&[1, 1, 1, 2]) {
            let value = self.operand(ty);
            self.emit(Action::Store(object, value, place));
        }
    }

    /// Calls a later method, or any other for as long as the count is low.
    pub(super) fn call(&mut self) {
        let (plan, skip) = (self.plan, self.label());
        let later = (plan.methods.len() - self.index - 1) as u32;
        let callee = if later == 0 || self.choices.one_in(8) {
            if later == 0 && !self.choices.one_in(4) {
                return self.ask_runtime();
            }
            let any = self.choices.below(plan.methods.len() as u32) as usize;
            self.choices.pick(&[any, self.index])
        } else {
            self.index + 1 + self.choices.below(later) as usize
        };
        let slot = plan.slots.iter().position(|methods| methods.contains(&callee));
        if slot.map_or(callee, |slot| plan.slots[slot].start) <= self.index {
            let is_low = self.is_count_low();
            self.emit(Action::Branch(is_low, false, skip));
        }

        let shape = &plan.methods[callee].shape;
        let mut args: Vec<_> = shape.params.iter().map(|param| self.source(param.ty())).collect();
        if let Some(last) = args.last_mut() {
            *last = self.operand(last.ty());
        }
        let target = match slot.map(|slot| (slot, self.choices.below(8))) {
            None | Some((_, 0)) => Target::Static(callee),
            Some((slot, 1)) => {
                let other = self.choices.pick(&Vec::from_iter(plan.slots[slot].clone()));
                let x = self.source(Type::I32);
                Target::Closure(self.with_int(Op::And, x, 1), [callee, other])
            }
            Some((slot, kind)) => {
                self.narrow_receiver(args[0], skip);
                if kind < 6 { Target::Virtual(slot as u32) } else { Target::Interface(slot as u32) }
            }
        };
        let results = shape.results.iter().map(|&ty| self.variable(ty)).collect();
        self.emit(Action::Call(results, target, args));
        self.bind(skip);
    }

    /// At times a tail call, if a later method has the same results.
    pub(super) fn tail_call(&mut self) -> Option<Action> {
        let plan = self.plan;
        let suits = |&callee: &usize| {
            let shape = &plan.methods[callee].shape;
            shape.spread == 0 && shape.results == plan.methods[self.index].shape.results
        };
        let callees: Vec<_> = (self.index + 1..plan.methods.len()).filter(suits).collect();
        if callees.is_empty() || self.handler.is_some() || !self.choices.one_in(3) {
            return None;
        }
        let callee = self.choices.pick(&callees);
        let target = match plan.slots.iter().position(|methods| methods.start == callee) {
            Some(slot) if !plan.has_others => Target::Virtual(slot as u32),
            _ => Target::Static(callee),
        };
        let params = plan.methods[callee].shape.params.iter();
        Some(Action::TailCall(target, params.map(|param| self.source(param.ty())).collect()))
    }

    /// Goes to `skip` unless `receiver` has methods. At times more is known of it afterwards.
    fn narrow_receiver(&mut self, receiver: Reg, skip: u32) {
        let class = self.choices.pick(&[BASE, BASE, BASE, BASE, BASE + 1]);
        if self.plan.has_others || class != BASE || self.choices.one_in(4) {
            let holds = self.temporary(Type::I32);
            self.emit(Action::IsSubclass(holds, receiver, class, ClassTest::Hierarchy));
            self.emit(Action::Branch(holds, false, skip));
        }
        if self.choices.one_in(3) {
            self.emit(Action::Refine(receiver, class));
        }
    }
}
