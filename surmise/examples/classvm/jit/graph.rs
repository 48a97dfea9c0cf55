//! Builds a method's IR from its bytecode and feedback.

use std::mem::offset_of;

use surmise::ir::Type::{F64, I32, Ptr, Ref, Tagged};
use surmise::ir::{
    Access, Builder, BytecodeFlow, ClassTest, Heap, NegativeZero, Op as Ir, Reason, Resume,
    SignatureId, Step, Type, Value,
};
use surmise::vm::NanBoxing;

use super::description::{CLASS, DETAIL, Recipe, World, item};
use super::snapshot::Snapshot;
use crate::bytecode::{
    ARRAY, Binary, Builtin, ClassId, Kind, MethodCode, MethodId, Op, closure_class,
};
use crate::feedback::{DOUBLE, FAILED, OTHER, Profile, RAN};
use crate::object::WORD;
use crate::value::{Fault, Value as Tag};
use crate::vm::Vm;

/// How control enters the code.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Start {
    Called,
    Inlined,
    /// At the loop with this header, with this many operands.
    Loop(u32, u32),
}

pub fn build(snapshot: &Snapshot, method: MethodId, start: Start, b: &mut Builder<'_>) {
    let (world, code) = (&*snapshot.world, snapshot.world.program.method(method));
    let flow =
        BytecodeFlow::new(code.ops.len() as u32, code.locals, |at, step| decode(code, at, step));
    let mut walk = flow.walk(enter(world, code, start, b));
    while let Some(offset) = walk.next(b) {
        let handler = code.handler(offset).map(|it| b.handler_at(it.target, it.depth, 0, Tagged));
        b.set_handler(handler);
        let site = snapshot.profiles[&method][offset as usize];
        let guesses = snapshot.speculates && !site.has(FAILED);
        let op = code.ops[offset as usize];
        let before = flow.checkpoint(b, offset, Resume::Before);
        let flow = &flow;
        Instruction { b, snapshot, world, flow, method, offset, site, guesses, before }.build(op);
    }
}

fn decode(code: &MethodCode, offset: u32, step: &mut Step) {
    let op = code.ops[offset as usize];
    step.handler = code.handler(offset).map(|handler| handler.target);
    step.ends = matches!(op, Op::Jump(_) | Op::Return | Op::Throw);
    match op {
        Op::Local(local) => step.reads.push(local),
        Op::Captured(_) => step.reads.push(0),
        Op::SetLocal(local) => step.writes.push(local),
        Op::Jump(target) | Op::JumpUnless(target) | Op::Next(target) => step.targets.push(target),
        _ => {}
    }
}

/// Fills the frame, and gives the offset to start at.
fn enter(world: &World, code: &MethodCode, start: Start, b: &mut Builder<'_>) -> u32 {
    let (header, depth) =
        if let Start::Loop(header, depth) = start { (header, depth) } else { (0, 0) };
    for slot in 0..code.locals + depth {
        let value = match (start, code.receiver) {
            (Start::Loop(..), _) => {
                let frame = b.param(1);
                b.load(Tagged, frame, Access::new(Heap::WORLD, slot as i32 * WORD as i32))
            }
            (_, Some(class)) if slot == 0 => {
                let receiver = b.param(1);
                let receiver = b.refine(receiver, world.symbol(Recipe::Class(class)));
                b.unary(Ir::Box, receiver)
            }
            _ if slot < code.params => b.param(1 + slot),
            _ => b.constant(Tagged, Tag::NULL.0),
        };
        if slot < code.locals { b.set_local(slot, value) } else { b.push(value) }
    }
    let calls = code.ops.iter().any(|op| matches!(op, Op::Call(_) | Op::Invoke(_) | Op::Apply(_)));
    if calls && start != Start::Inlined {
        let (vm, here) = (b.pinned(0), b.stack_area(1));
        let limit = b.load(Ptr, vm, Access::new(Heap::IMMUTABLE, offset_of!(Vm, stack_limit) as _));
        let has_room = b.binary(Ir::LeU, limit, here);
        throw_unless(world, has_room, Fault::Stack, b);
    }
    header
}

fn throw_unless(world: &World, holds: Value, fault: Fault, b: &mut Builder<'_>) {
    let fails = b.binary_with(Ir::Eq, holds, 0);
    b.begin_unlikely(fails);
    let message = b.object(world.symbol(Recipe::String(fault as u32)));
    let message = b.unary(Ir::Box, message);
    b.throw(message);
    b.end();
}

fn is_instance(world: &World, object: Value, class: ClassId, b: &mut Builder<'_>) -> Value {
    let test = match world.program.class(class) {
        code if code.kind == Kind::Interface => ClassTest::Interface,
        code if code.has_subclass => ClassTest::Hierarchy,
        _ => ClassTest::Exact,
    };
    let target = b.symbol(world.symbol(Recipe::Class(class)));
    let own = b.load_field(Ptr, object, CLASS);
    b.is_subclass(own, target, test)
}

/// The words of an array or a closure, after its class.
fn sequence(detail: Value, heap: Heap, items: &[Value]) -> Vec<(Value, Access)> {
    let items = items.iter().zip(0..).map(|(&value, index)| (value, item(heap, index)));
    [(detail, DETAIL)].into_iter().chain(items).collect()
}

/// One instruction that is being built.
struct Instruction<'a, 'b> {
    b: &'a mut Builder<'b>,
    snapshot: &'a Snapshot,
    world: &'a World,
    flow: &'a BytecodeFlow,
    method: MethodId,
    offset: u32,
    site: Profile,
    /// Whether it may deoptimize.
    guesses: bool,
    /// The state from which the interpreter runs it again.
    before: Value,
}

impl Instruction<'_, '_> {
    fn build(&mut self, op: Op) {
        let (world, program) = (self.world, &*self.world.program);
        let is_new = match op {
            Op::New(class) => !self.snapshot.loaded.contains(&class),
            Op::Binary(_) | Op::Invoke(_) | Op::Apply(_) => !self.site.has(RAN),
            _ => false,
        };
        if is_new && self.guesses {
            return self.b.deoptimize(self.before, Reason::UNVISITED);
        }
        let mut args = self.b.pop_many(program.stack_effect(op).0);
        let result = match op {
            Op::Const(value) => self.constant(value),
            Op::String(index) => self.b.object(world.symbol(Recipe::String(index))),
            Op::Local(local) => self.b.local(local),
            Op::SetLocal(local) => return self.b.set_local(local, args[0]),
            Op::Captured(index) => {
                let closure = self.b.local(0);
                let closure = self.b.convert(Ir::Unbox, Ref, closure);
                self.b.load_field(Tagged, closure, item(Heap::IMMUTABLE, index))
            }
            Op::Pick(below) => self.b.peek(below),
            Op::Pop => return,
            Op::Binary(op) => self.binary(op, [args[0], args[1]]),
            Op::Not => {
                let is_false = self.is_false(args[0]);
                self.truth(is_false)
            }
            Op::Is(class) => {
                let (is_object, no) = (self.b.unary(Ir::IsRef, args[0]), self.b.i32(0));
                let is_instance = self.b.value_if(is_object, no, |b| {
                    let object = b.convert(Ir::Unbox, Ref, args[0]);
                    is_instance(world, object, class, b)
                });
                self.truth(is_instance)
            }
            Op::New(class) if !is_new => {
                let null = self.constant(Tag::NULL);
                self.allocate(
                    class,
                    program.fields(class).map(|it| (null, world.field(it))).collect(),
                )
            }
            Op::Array(length) => {
                let length = self.b.i32(length as i32);
                self.allocate(ARRAY, sequence(length, world.elements, &args))
            }
            Op::Closure(method) => {
                let class = closure_class(program.method(method).params);
                let method = self.symbol(Recipe::Method(method));
                self.allocate(class, sequence(method, Heap::IMMUTABLE, &args))
            }
            Op::GetField(field) => {
                let object = self.cast(args[0], field.owner);
                self.b.load_field(Tagged, object, world.field(field))
            }
            Op::SetField(field) => {
                let object = self.cast(args[0], field.owner);
                return self.b.store_field(object, args[1], world.field(field));
            }
            Op::GetElement | Op::SetElement => {
                let (array, index) = (self.cast(args[0], ARRAY), self.int(args[1]));
                let (is_within, first) = (self.is_within(array, index), item(world.elements, 0));
                self.check(is_within, Fault::Bounds);
                match args.get(2) {
                    Some(&value) => return self.b.store_element(array, index, value, first),
                    None => self.b.load_element(Tagged, array, index, first),
                }
            }
            Op::Call(method) => {
                if program.method(method).receiver.is_some() {
                    args[0] = self.b.convert(Ir::Unbox, Ref, args[0]);
                }
                let target = self.symbol(Recipe::Method(method));
                self.call_method(world.signature_of(method), target, &args)
            }
            Op::Invoke(selector) => {
                let selector = program.selector(selector);
                args[0] = self.cast(args[0], selector.owner);
                let class = self.b.load_field(Ptr, args[0], CLASS);
                let target = if program.class(selector.owner).kind == Kind::Interface {
                    let interface = self.symbol(Recipe::Class(selector.owner));
                    self.b.interface_method(class, interface, selector.slot)
                } else {
                    self.b.virtual_method(class, selector.slot)
                };
                self.call_method(world.signature(true, selector.params), target, &args)
            }
            Op::Apply(count) => {
                args[0] = self.cast(args[0], closure_class(count));
                let target = self.b.load_field(Ptr, args[0], DETAIL);
                self.call_method(world.signature(true, count), target, &args)
            }
            Op::Builtin(Builtin::Len) => {
                let array = self.cast(args[0], ARRAY);
                self.b.load_field(I32, array, DETAIL)
            }
            Op::Builtin(builtin @ (Builtin::Sqrt | Builtin::Int)) => {
                let number = self.unbox(F64, args[0]);
                let (op, ty) =
                    if builtin == Builtin::Int { (Ir::ToSigned, I32) } else { (Ir::FSqrt, F64) };
                self.b.convert(op, ty, number)
            }
            Op::New(_) | Op::Builtin(_) => self.operate(&args),
            Op::Loop => return self.b.poll(self.before),
            Op::Next(exit) => {
                let [index, array] = [0, 1].map(|below| self.b.peek(below));
                let (array, index) =
                    (self.cast(array, ARRAY), self.b.convert(Ir::Unbox, I32, index));
                let (is_within, exit) = (self.is_within(array, index), self.b.label_at(exit));
                self.b.jump_unless(is_within, exit);
                let next = self.b.binary_with(Ir::Add, index, 1);
                let next = self.b.unary(Ir::Box, next);
                self.b.poke(0, next);
                self.b.load_element(Tagged, array, index, item(world.elements, 0))
            }
            Op::Jump(target) => {
                let target = self.b.label_at(target);
                return self.b.jump(target);
            }
            Op::JumpUnless(target) => {
                let (is_false, target) = (self.is_false(args[0]), self.b.label_at(target));
                return self.b.jump_if(is_false, target);
            }
            Op::Return => return self.b.return_(&args),
            Op::Throw => return self.b.throw(args[0]),
        };
        // Every slot holds a tagged value. The optimizer removes the boxes that nothing needs.
        let result = self.b.boxed(result);
        self.b.push(result);
    }

    fn binary(&mut self, op: Binary, operands @ [x, y]: [Value; 2]) -> Value {
        let (on_ints, on_doubles) = match op {
            Binary::Add => (Ir::Add, Some(Ir::FAdd)),
            Binary::Sub => (Ir::Sub, Some(Ir::FSub)),
            Binary::Mul => (Ir::Mul, Some(Ir::FMul)),
            Binary::Div => (Ir::DivS, Some(Ir::FDiv)),
            Binary::Rem => (Ir::RemU, None),
            Binary::And => (Ir::And, None),
            Binary::Or => (Ir::Or, None),
            Binary::Xor => (Ir::Xor, None),
            Binary::Shl => (Ir::Shl, None),
            Binary::Shr => (Ir::ShrS, None),
            Binary::Eq => (Ir::Eq, Some(Ir::FEq)),
            Binary::Lt => (Ir::LtS, Some(Ir::FLt)),
            Binary::Le => (Ir::LeS, Some(Ir::FLe)),
            Binary::Gt => return self.binary(Binary::Lt, [y, x]),
            Binary::Ge => return self.binary(Binary::Le, [y, x]),
        };
        let result = match (op, on_doubles) {
            (Binary::Eq, _) if !self.expects_ints() => self.equals(operands),
            (Binary::Rem, _) if !self.expects_ints() => self.operate(&operands),
            (_, Some(op)) if !self.expects_ints() => {
                let [x, y] = operands.map(|operand| self.unbox(F64, operand));
                self.b.binary(op, x, y)
            }
            (Binary::Add | Binary::Sub | Binary::Mul, _) => {
                let ints = operands.map(|operand| self.int(operand));
                self.b.checked(on_ints, ints, NegativeZero::Checked, self.before)
            }
            _ => {
                let [x, y] = operands.map(|operand| self.int(operand));
                if op == Binary::Rem {
                    for (least, int) in [(0, x), (1, y)] {
                        let least = self.b.i32(least);
                        let is_plain = self.b.binary(Ir::LeS, least, int);
                        self.b.guard(is_plain, self.before, Reason::OVERFLOW);
                    }
                }
                self.b.binary(on_ints, x, y)
            }
        };
        if on_ints.is_comparison() { self.truth(result) } else { result }
    }

    /// Compares numbers by value, and all else by identity.
    fn equals(&mut self, operands: [Value; 2]) -> Value {
        let [x, y] = operands.map(|operand| self.b.unary(Ir::IsNumber, operand));
        let are_numbers = self.b.binary(Ir::And, x, y);
        let are_same = self.b.binary(Ir::Eq, operands[0], operands[1]);
        self.b.value_if(are_numbers, are_same, |b| {
            let [x, y] = operands.map(|operand| b.convert(Ir::Unbox, F64, operand));
            b.binary(Ir::FEq, x, y)
        })
    }

    fn expects_ints(&self) -> bool {
        self.guesses && !self.site.has(DOUBLE | OTHER)
    }

    /// Guesses that `holds` does. Where it may not guess, it throws as the interpreter would.
    fn check(&mut self, holds: Value, fault: Fault) {
        let reason = if fault == Fault::Bounds { Reason::BOUNDS } else { Reason::TYPE };
        match self.guesses {
            true => self.b.guard(holds, self.before, reason),
            false => throw_unless(self.world, holds, fault, self.b),
        }
    }

    fn unbox(&mut self, ty: Type, value: Value) -> Value {
        let holds = self.b.unary(Ir::testing(ty), value);
        self.check(holds, Fault::Type);
        self.b.convert(Ir::Unbox, ty, value)
    }

    fn int(&mut self, value: Value) -> Value {
        if self.expects_ints() {
            return self.unbox(I32, value);
        }
        let number = self.unbox(F64, value);
        let int = self.b.convert(Ir::ToSigned, I32, number);
        let rounded = self.b.convert(Ir::FromSigned, F64, int);
        let is_exact = self.b.binary(Ir::FEq, rounded, number);
        self.check(is_exact, Fault::Type);
        int
    }

    fn cast(&mut self, value: Value, class: ClassId) -> Value {
        let object = self.unbox(Ref, value);
        let is_instance = is_instance(self.world, object, class, self.b);
        self.check(is_instance, Fault::Type);
        object
    }

    fn is_within(&mut self, array: Value, index: Value) -> Value {
        let length = self.b.load_field(I32, array, DETAIL);
        self.b.binary(Ir::LtU, index, length)
    }

    fn is_false(&mut self, value: Value) -> Value {
        let [x, y] =
            [Tag::FALSE, Tag::NULL].map(|falsy| self.b.binary_with(Ir::Eq, value, falsy.0 as i64));
        self.b.binary(Ir::Or, x, y)
    }

    fn truth(&mut self, holds: Value) -> Value {
        let [yes, no] = [true, false].map(|truth| self.constant(truth.into()));
        self.b.select(holds, yes, no)
    }

    /// A number unboxed, or another constant.
    fn constant(&mut self, value: Tag) -> Value {
        let (ty, bits) = NanBoxing::decode(value.0).unwrap_or((Tagged, value.0));
        self.b.constant(ty, bits)
    }

    fn symbol(&mut self, recipe: Recipe) -> Value {
        self.b.symbol(self.world.symbol(recipe))
    }

    fn allocate(&mut self, class: ClassId, words: Vec<(Value, Access)>) -> Value {
        self.b.assume(self.world.symbol(Recipe::Loaded(class)));
        let bytes = self.b.i32(((1 + words.len()) * WORD) as i32);
        let object = self.b.allocate(bytes, Some(self.before));
        for (value, place) in [(self.symbol(Recipe::Class(class)), CLASS)].into_iter().chain(words)
        {
            self.b.store_field(object, value, place);
        }
        object
    }

    fn call_method(&mut self, signature: SignatureId, method: Value, args: &[Value]) -> Value {
        let entry = self.b.entry(method, Some(self.before));
        self.flow.call(self.b, self.offset, signature, entry, &[&[method], args].concat())
    }

    /// Has the VM run the instruction.
    fn operate(&mut self, operands: &[Value]) -> Value {
        let mut args = vec![self.symbol(Recipe::Method(self.method)), self.b.i32(self.offset as _)];
        args.extend(operands);
        args.resize(4, self.constant(Tag::NULL));
        let stub = self.symbol(Recipe::Operate);
        self.flow.call(self.b, self.offset, self.world.operate, stub, &args)
    }
}
