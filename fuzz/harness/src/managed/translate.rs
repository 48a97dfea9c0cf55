//! The front end: builds the IR of a method, with the guesses that its profile allows.

use std::mem::offset_of;

use surmise::ir::{
    Access, Builder, CallInfo, Heap, Liveness, NegativeZero, Op, Reason, Resume, Type, Value, Width,
};
use surmise::vm::NanBoxing;
use surmise_test_vm::{OBJECT_BYTES, Thread};

use super::bytecode::{
    Action, ELEMENTS, FAILED, Homes, Instruction, Place, Reg, TYPES, Target, conversion,
};
use super::compilation::Compilation;
use super::profile::Site;
use super::setting::Setting;

const CLASS: Access = Access::new(Heap::IMMUTABLE, 0);
const COLOR: Access = Access::new(Heap::WORLD, 12);
/// A checkpoint at this offset plus a method's place stands for a call of that method.
pub(super) const STUB_OFFSET: u32 = 1 << 24;

/// Builds `method`, or its entry at the loop with this header.
pub(super) fn translate(
    compilation: &Compilation<'_>,
    method: usize,
    header: Option<u32>,
    builder: &mut Builder<'_>,
) {
    let setting = compilation.setting;
    let code = &setting.bytecode.methods[method].code;
    for index in 0..setting.bytecode.locals {
        let value = match header {
            Some(_) => builder.param(index),
            None => constant(setting, builder, Reg(index).ty(), Reg(index).initial()),
        };
        builder.set_local(index, value);
    }
    match header {
        Some(header) => receive_homes(&code[header as usize].homes, builder),
        None => {
            // Until they are read, spread arguments are the caller's to keep up to date.
            if setting.methods[method].call.spread > 0 {
                let thread = builder.pinned(0);
                builder.call_helper(setting.helpers.relocate, &[thread]);
            }
            receive_arguments(setting, method, builder);
        }
    }
    if setting.always_assumes {
        builder.assume(setting.symbol("stable"));
    }
    let mut walk = setting.methods[method].flow.walk(header.unwrap_or(0));
    while let Some(offset) = walk.next(builder) {
        let Instruction { ref action, ref homes, handler, style } = code[offset as usize];
        let handler = handler.map(|handler| {
            let Homes { operands, contexts } = &code[handler as usize].homes;
            builder.handler_at(handler, operands.len() as u32, contexts.len() as u32, Type::Tagged)
        });
        builder.set_handler(handler);
        let site = &compilation.profile[method][offset as usize];
        Translator { compilation, setting, builder, method, offset, homes, site, style }
            .build(action);
    }
}

/// Builds what a method's entry cell holds while it has no code: it leaves for the evaluator.
pub(super) fn stub(setting: &Setting<'_>, method: usize, builder: &mut Builder<'_>) {
    receive_arguments(setting, method, builder);
    let offset = STUB_OFFSET + method as u32;
    let state = builder.checkpoint(offset, Resume::Before, Liveness::Debuggable, None);
    builder.deoptimize(state, Reason::INVALIDATED);
}

fn receive_homes(Homes { operands, contexts }: &Homes, builder: &mut Builder<'_>) {
    for reg in operands {
        let value = builder.param(reg.0);
        builder.push(value);
    }
    for reg in contexts {
        let value = builder.param(reg.0);
        builder.push_context(value);
    }
}

/// How many registers follow `reg` in `list`, if it is there.
fn depth_in(list: &[Reg], reg: Reg) -> Option<u32> {
    list.iter().rev().position(|&it| it == reg).map(|depth| depth as u32)
}

fn receive_arguments(setting: &Setting<'_>, method: usize, builder: &mut Builder<'_>) {
    let shape = &setting.bytecode.methods[method].shape;
    // An inlined method has the signature of its call, with the spread arguments in it.
    let passed = builder.signature().map_or(0, |signature| signature.params.len() as u32);
    for (param, index) in shape.params.iter().zip(u32::from(shape.spread > 0)..) {
        let value = match index.checked_sub(passed) {
            None => builder.param(index),
            Some(place) => {
                let area = builder.param(0);
                builder.load(param.ty(), area, Access::new(Heap::WORLD, 8 * place as i32))
            }
        };
        builder.set_local(param.0, value);
    }
}

fn constant(setting: &Setting<'_>, builder: &mut Builder<'_>, ty: Type, bits: u64) -> Value {
    match NanBoxing::decode(bits) {
        _ if ty == Type::Ref => builder.object(setting.symbol("root")),
        Some((held, bits)) if ty == Type::Tagged && bits % 3 != 0 => {
            let held = builder.constant(held, bits);
            builder.unary(Op::Box, held)
        }
        _ => builder.constant(ty, bits),
    }
}

/// Builds one instruction.
struct Translator<'a, 'b> {
    compilation: &'a Compilation<'a>,
    setting: &'a Setting<'a>,
    builder: &'a mut Builder<'b>,
    method: usize,
    offset: u32,
    homes: &'a Homes,
    site: &'a Site,
    style: u8,
}

impl Translator<'_, '_> {
    fn get(&mut self, reg: Reg) -> Value {
        match (depth_in(&self.homes.operands, reg), depth_in(&self.homes.contexts, reg)) {
            (Some(below), _) => self.builder.peek(below),
            (_, Some(outward)) => self.builder.context(outward),
            _ => self.builder.local(reg.0),
        }
    }

    /// A context is only ever refined, which it can do without.
    fn set(&mut self, reg: Reg, value: Value) {
        match depth_in(&self.homes.operands, reg) {
            Some(below) => self.builder.poke(below, value),
            None if self.homes.contexts.contains(&reg) => {}
            None => self.builder.set_local(reg.0, value),
        }
    }

    /// Drops the operands and contexts that the instruction at `target` lacks.
    fn drop_for(&mut self, target: u32) {
        let kept = &self.setting.bytecode.methods[self.method].code[target as usize].homes;
        self.builder.discard((self.homes.operands.len() - kept.operands.len()) as u32);
        (kept.contexts.len()..self.homes.contexts.len()).for_each(|_| self.builder.pop_context());
    }

    fn state(&mut self, resume: Resume) -> Value {
        self.setting.methods[self.method].flow.checkpoint(self.builder, self.offset, resume)
    }

    /// Whether to guess that the instruction's condition has this outcome.
    fn guesses(&self, outcome: bool) -> bool {
        // A check that is wrongly removed shows only where it would have failed.
        let is_reckless = self.setting.is_reckless && self.style % 4 == 1;
        is_reckless || (self.style % 4 != 3 && !self.site.outcomes[usize::from(!outcome)])
    }

    /// Builds `then` for where `condition` holds, behind a guard or a branch.
    fn provided(&mut self, condition: Value, then: impl FnOnce(&mut Self)) {
        if self.guesses(true) {
            let state = self.state(Resume::Before);
            self.builder.guard(condition, state, Reason::CONDITION);
            return then(self);
        }
        self.builder.begin_if(condition);
        then(self);
        self.builder.end();
    }

    fn class(&mut self, class: usize) -> Value {
        self.builder.symbol(self.setting.class(class))
    }

    fn class_of(&mut self, object: Reg) -> Value {
        let object = self.get(object);
        self.builder.load_field(Type::Ptr, object, CLASS)
    }

    fn build(&mut self, action: &Action) {
        if !self.site.is_visited && self.style % 32 == 5 && !matches!(action, Action::Catch(_)) {
            let state = self.state(Resume::Before);
            return self.builder.deoptimize(state, Reason::UNVISITED);
        }
        match *action {
            Action::Push(_, x) => {
                let x = self.get(x);
                self.builder.push(x);
            }
            Action::Enter(_, x) => {
                let x = self.get(x);
                self.builder.push_context(x);
            }
            Action::Drop => self.drop_for(self.offset + 1),
            Action::Jump(target) => {
                self.drop_for(target);
                let label = self.builder.label_at(target);
                self.builder.jump(label);
            }
            Action::Branch(x, when, target) => self.branch(x, when, target),
            Action::Switch(index, ref targets) => {
                let cases: Vec<_> = targets.iter().map(|&it| self.builder.label_at(it)).collect();
                let (index, next) = (self.get(index), self.builder.label());
                self.builder.switch(index, &cases, next);
                self.builder.bind(next);
            }
            Action::Return(ref results) => {
                let results: Vec<_> = results.iter().map(|&reg| self.get(reg)).collect();
                self.builder.return_(&results);
            }
            Action::Throw(exception) => {
                let exception = self.get(exception);
                self.builder.throw(exception);
            }
            Action::Call(ref results, target, ref args) => self.call(results, target, args),
            Action::TailCall(target, ref args) => {
                let (call, method, values) = self.prepare_call(target, args);
                let entry = self.builder.entry(method, None);
                self.builder.tail_call(call, entry, &values);
            }
            Action::Move(to, from) if from.ty() == Type::Tagged && to.ty() != from.ty() => {
                let tagged = self.get(from);
                let fits = self.builder.unary(Op::testing(to.ty()), tagged);
                self.provided(fits, |this| {
                    let value = this.builder.convert(Op::Unbox, to.ty(), tagged);
                    this.set(to, value);
                });
            }
            Action::Load(to, object, place) => self.load(to, object, place),
            Action::Store(object, value, place) => self.store(object, value, place),
            _ => match self.compute(action) {
                Some((to, value)) => self.set(to, value),
                None => self.ask_runtime(action),
            },
        }
    }

    fn branch(&mut self, x: Reg, when: bool, target: u32) {
        let (x, label) = (self.get(x), self.builder.label_at(target));
        match [true, false].into_iter().find(|&it| self.style & 32 != 0 && self.guesses(it)) {
            Some(outcome) if self.site.is_visited => {
                let holds = if outcome { x } else { self.builder.binary_with(Op::Eq, x, 0) };
                let state = self.state(Resume::Before);
                self.builder.guard(holds, state, Reason::UNVISITED);
                if outcome == when {
                    self.builder.jump(label);
                }
            }
            _ if when => self.builder.jump_if(x, label),
            _ => self.builder.jump_unless(x, label),
        }
    }

    /// The register that `action` writes and its new value, if there is one.
    fn compute(&mut self, action: &Action) -> Option<(Reg, Value)> {
        let setting = self.setting;
        Some(match *action {
            Action::Const(to, bits) => (to, constant(setting, self.builder, to.ty(), bits)),
            Action::Move(to, from) => (to, self.convert(from, to.ty())),
            Action::Binary(to, op, args) => {
                let [x, y] = args.map(|arg| self.get(arg));
                (to, self.builder.binary(op, x, y))
            }
            Action::Checked(to, op, args, zero) => (to, self.checked(op, args, zero)),
            Action::Test(to, op, x) => {
                let x = self.get(x);
                (to, self.builder.unary(op, x))
            }
            Action::Select(to, args) => {
                let [x, a, b] = args.map(|arg| self.get(arg));
                (to, self.builder.select(x, a, b))
            }
            Action::Double(to, x) => {
                let x = self.get(x);
                (to, self.builder.operation(setting.helpers.double, &[x]))
            }
            Action::Halve(to, x) if self.guesses(true) => {
                let args = [self.get(x), self.state(Resume::Before)];
                (to, self.builder.operation(setting.helpers.halve, &args))
            }
            Action::Halve(to, x) => {
                let (x, failed) = (self.get(x), self.builder.i32(FAILED));
                let [is_odd, half] =
                    [Op::And, Op::ShrS].map(|op| self.builder.binary_with(op, x, 1));
                (to, self.builder.select(is_odd, failed, half))
            }
            Action::New(to, class) => (to, self.allocate(class)),
            Action::HasClass(to, reg, class) if self.guesses(true) => {
                let (object, state) = (self.get(reg), self.state(Resume::Before));
                let refined = self.builder.guard_class(object, CLASS, setting.class(class), state);
                self.set(reg, refined);
                (to, self.builder.i32(1))
            }
            Action::HasClass(to, object, class) => {
                let (found, expected) = (self.class_of(object), self.class(class));
                (to, self.builder.binary(Op::Eq, found, expected))
            }
            Action::IsSubclass(to, object, class, test) => {
                let (found, expected) = (self.class_of(object), self.class(class));
                (to, self.builder.is_subclass(found, expected, test))
            }
            Action::Refine(reg, class) => {
                let object = self.get(reg);
                (reg, self.builder.refine(object, setting.class(class)))
            }
            Action::Resolve(to, succeeds) => {
                let cell = setting.symbol(if succeeds { "cell" } else { "bad_cell" });
                let (cell, state) = (self.builder.symbol(cell), self.state(Resume::Before));
                (to, self.builder.resolve(Type::Ref, cell, state))
            }
            Action::IsChanged(to) if !self.compilation.is_changed => {
                self.builder.assume(setting.symbol("stable"));
                (to, self.builder.i32(0))
            }
            Action::IsChanged(to) => {
                let flag = Access::new(Heap::WORLD, offset_of!(Thread, is_changed) as i32);
                let thread = self.builder.pinned(0);
                (to, self.builder.load(Type::I32, thread, flag))
            }
            Action::Count(to) => {
                let thread = self.builder.pinned(0);
                (to, self.builder.call_helper(setting.helpers.count, &[thread]))
            }
            Action::Catch(to) => (to, self.builder.pop()),
            _ => return None,
        })
    }

    fn ask_runtime(&mut self, action: &Action) {
        let (helpers, thread) = (&self.setting.helpers, self.builder.pinned(0));
        match *action {
            Action::Initialize(class) => {
                let (class, state) = (self.class(class), self.state(Resume::Before));
                self.builder.initialize(class, state);
            }
            Action::Lock(object) => {
                let (object, state) = (self.get(object), self.state(Resume::Ignore));
                self.builder.lock(object, state);
            }
            Action::Unlock(object) => {
                let object = self.get(object);
                self.builder.unlock(object);
            }
            Action::Poll => {
                let state = self.state(Resume::Ignore);
                self.builder.poll(state);
            }
            Action::Observe(x) => {
                let tagged = self.convert(x, Type::Tagged);
                self.builder.call_helper(helpers.observe, &[thread, tagged]);
            }
            _ => {
                let collects = matches!(action, Action::Collect);
                let helper = if collects { helpers.collect } else { helpers.invalidate };
                let state = self.state(Resume::Ignore);
                self.builder.call_helper(helper, &[thread, state]);
            }
        }
    }

    fn convert(&mut self, from: Reg, to: Type) -> Value {
        let value = self.get(from);
        match to {
            _ if to == from.ty() => value,
            Type::Tagged => self.builder.unary(Op::Box, value),
            _ => self.builder.convert(conversion(from.ty(), to), to, value),
        }
    }

    fn checked(&mut self, op: Op, args: [Reg; 2], zero: NegativeZero) -> Value {
        let [x, y] = args.map(|arg| self.get(arg));
        if self.guesses(true) {
            let state = self.state(Resume::Before);
            return self.builder.checked(op, [x, y], zero, state);
        }
        // Doubles hold every result that fits, and have the sign of a zero.
        let builder = &mut *self.builder;
        let [a, b] = [x, y].map(|it| builder.convert(Op::FromSigned, Type::F64, it));
        let exact = match op {
            Op::Add => builder.binary(Op::FAdd, a, b),
            Op::Sub => builder.binary(Op::FSub, a, b),
            Op::Mul => builder.binary(Op::FMul, a, b),
            _ => {
                let ratio = builder.binary(Op::FDiv, a, b);
                let quotient = builder.unary(Op::FTrunc, ratio);
                let product = builder.binary(Op::FMul, quotient, b);
                let rest = builder.binary(Op::FSub, a, product);
                if op == Op::DivS { quotient } else { builder.binary(Op::FCopysign, rest, a) }
            }
        };
        let result = builder.convert(Op::ToSigned, Type::I32, exact);
        let back = builder.convert(Op::FromSigned, Type::F64, result);
        let fits = match zero {
            NegativeZero::Ignored => builder.binary(Op::FEq, exact, back),
            NegativeZero::Checked => {
                let [x, y] = [exact, back].map(|it| builder.convert(Op::Bitcast, Type::I64, it));
                builder.binary(Op::Eq, x, y)
            }
        };
        let failed = builder.i32(FAILED);
        builder.select(fits, result, failed)
    }

    fn allocate(&mut self, class: usize) -> Value {
        let state = (self.style & 4 != 0).then(|| self.state(Resume::Before));
        let (bytes, class) = (self.builder.i32(OBJECT_BYTES as i32), self.class(class));
        let bytes = match self.style % 16 {
            // A size that is not known when the code is compiled.
            15 => {
                let (zero, other) = (self.builder.constant(Type::Ptr, 0), self.builder.i32(0));
                let is_null = self.builder.binary(Op::Eq, class, zero);
                self.builder.select(is_null, other, bytes)
            }
            _ => bytes,
        };
        let object = self.builder.allocate(bytes, state);
        self.builder.store_field(object, class, CLASS);
        if self.style & 24 == 8 {
            let gray = self.builder.i32(1);
            self.builder.store_field(object, gray, COLOR);
        }
        object
    }

    /// Builds `touch` for where `place` exists, given its access and any index.
    fn access(
        &mut self,
        place: Place,
        ty: Type,
        touch: impl FnOnce(&mut Self, Access, Option<Value>),
    ) {
        let is_byte = ty == Type::I32 && matches!(place, Place::Element(..));
        let own = if is_byte { self.setting.heaps[TYPES.len()] } else { self.setting.heap(ty) };
        let heap = match self.style >> 4 {
            15 => Heap::WORLD,
            14 => self.builder.declarations().heaps.parent(own).unwrap_or(own),
            _ => own,
        };
        let access = Access::new(heap, place.offset(ty));
        let Place::Element(index, length) = place else { return touch(self, access, None) };
        let (index, length) = (self.get(index), length.map(|length| self.get(length)));
        let length = match length {
            Some(length) => self.builder.binary_with(Op::And, length, 3),
            None => self.builder.i32(ELEMENTS),
        };
        let access = if is_byte { access.width(Width::U8) } else { access };
        let is_within = self.builder.binary(Op::LtU, index, length);
        self.provided(is_within, |this| touch(this, access, Some(index)));
    }

    fn load(&mut self, to: Reg, object: Reg, place: Place) {
        let (object, ty) = (self.get(object), to.ty());
        self.access(place, ty, |this, access, index| {
            let access = if access.width == Width::U8 { access.width(Width::S8) } else { access };
            let value = match index {
                Some(index) => this.builder.load_element(ty, object, index, access),
                None if place == Place::Field => this.builder.load_field(ty, object, access),
                None => this.builder.load_volatile(ty, object, access),
            };
            let exists = match ty.is_traced() {
                true => this.builder.binary_with(Op::Ne, value, 0),
                false => return this.set(to, value),
            };
            this.provided(exists, |this| this.set(to, value));
        });
    }

    fn store(&mut self, object: Reg, value: Reg, place: Place) {
        let (ty, object, value) = (value.ty(), self.get(object), self.get(value));
        self.access(place, ty, |Self { builder, .. }, access, index| match index {
            Some(index) => builder.store_element(object, index, value, access),
            None if place == Place::Field => builder.store_field(object, value, access),
            None => builder.store_volatile(object, value, access),
        });
    }

    /// How to call `target`, its method, and the arguments.
    fn prepare_call(&mut self, target: Target, args: &[Reg]) -> (CallInfo, Value, Vec<Value>) {
        let setting = self.setting;
        let symbol = |this: &mut Self, it: usize| this.builder.symbol(setting.methods[it].symbol);
        let (like, method) = match target {
            Target::Static(method) => (method, symbol(self, method)),
            Target::Closure(x, methods) => {
                let (x, [a, b]) = (self.get(x), methods.map(|it| symbol(self, it)));
                (methods[0], self.builder.select(x, b, a))
            }
            Target::Virtual(slot) | Target::Interface(slot) => {
                let (class, interface) = (self.class_of(args[0]), self.class(slot as usize));
                let method = match target {
                    Target::Virtual(_) => self.builder.virtual_method(class, slot),
                    _ => self.builder.interface_method(class, interface, 0),
                };
                (setting.method_of(super::generate::BASE, slot), method)
            }
        };
        let call = setting.methods[like].call;
        let area = (call.spread > 0).then(|| self.builder.constant(Type::Ptr, 0));
        (call, method, area.into_iter().chain(args.iter().map(|&it| self.get(it))).collect())
    }

    fn call(&mut self, results: &[Reg], target: Target, args: &[Reg]) {
        let (call, method, mut values) = self.prepare_call(target, args);
        let before = (self.style % 8 != 7).then(|| self.state(Resume::Before));
        values.push(self.state(match *results {
            [result] if let Some(below) = depth_in(&self.homes.operands, result) => {
                Resume::Poke(below as u16)
            }
            [result] => Resume::Local(result.0 as u16),
            _ => Resume::Ignore,
        }));
        let entry = self.builder.entry(method, before);
        for (&to, value) in results.iter().zip(self.builder.call(call, entry, &values)) {
            self.set(to, value);
        }
    }
}
