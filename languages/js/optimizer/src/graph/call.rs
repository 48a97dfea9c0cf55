//! Calls and constructions, offered to the inliner.

use surmise::ir::Type::{I32, I64, Ptr, Tagged};
use surmise::ir::{Access, CallInfo, Heap, Op, Reason, Resume, Value};
use surmise_js_bytecode::Instruction;
use surmise_js_runtime::Class;
use surmise_js_runtime::layout::{cells, header, objects, tag, value};
use surmise_js_runtime::tier::{
    Builtin, Callee, Calls, Helper, REGISTER_ARGUMENTS, Recipe, Site, Unvisited, local,
};

use super::{Form, Graph, Hint};
use crate::cells::{Cells, fixed};
use crate::emit::Emit;
use crate::world::MAX_ARGUMENTS;

const INTO_ACCUMULATOR: Resume = Resume::Local(local::ACCUMULATOR as u16);

#[derive(Clone)]
pub struct Invocation {
    pub callee: Value,
    pub this: Value,
    pub new_target: Option<Value>,
    pub arguments: Vec<Value>,
}

impl Invocation {
    pub fn call(callee: Value, this: Value, arguments: Vec<Value>) -> Invocation {
        Invocation { callee, this, new_target: None, arguments }
    }
}

impl Graph<'_, '_> {
    pub(super) fn call_site(&mut self) -> Form {
        use Instruction::*;
        let instruction = self.at.instruction;
        let mut operands: Vec<_> = instruction.reads().map(|register| self.get(register)).collect();
        let (acc, undefined) = (self.acc(), self.b.undefined());
        let slot = match instruction {
            CallEmpty(_, slot) | Call(.., slot) => {
                operands.insert(1, undefined);
                slot
            }
            CallMethodEmpty(.., slot)
            | CallMethod(.., slot)
            | CallSpread(.., slot)
            | Construct(.., slot)
            | ConstructSpread(.., slot) => slot,
            _ => unreachable!("it is a call"),
        };
        let unknown = Calls::default();
        let calls = match self.site(slot) {
            Some(Site::Call(calls)) => calls,
            _ if self.snapshot.input.unvisited == Unvisited::Generic => &unknown,
            _ => return Form::Unvisited,
        };
        let mut arguments = operands.split_off(2);
        match instruction {
            Call(..) | CallMethod(..) => arguments.push(acc),
            CallSpread(..) | ConstructSpread(..) => match self.unpack(acc) {
                Some(values) => arguments = values,
                None => return Form::Generic,
            },
            _ => {}
        }
        if arguments.len() > MAX_ARGUMENTS {
            return Form::Generic;
        }
        let invocation = Invocation::call(operands[0], operands[1], arguments);
        match instruction {
            Construct(..) | ConstructSpread(..) => self.construct(invocation, calls),
            _ => self.call(invocation, calls),
        }
        Form::Special
    }

    /// The elements of a list that this function has made from a known number of arguments.
    fn unpack(&mut self, list: Value) -> Option<Vec<Value>> {
        let Hint::List(count) = *self.hints.get(&list)? else { return None };
        let object = self.b.as_cell(list);
        let elements = self.elements_of(object);
        let length = self.length_of(elements);
        let has_length = self.b.binary_with(Op::Eq, length, count.into());
        self.check(has_length, Reason::BOUNDS);
        let values = (0..count).map(|index| {
            let element = self.load_listed(elements, index);
            let is_present = self.b.is_not(element, value::HOLE);
            self.check(is_present, Reason::BOUNDS);
            element
        });
        Some(values.collect())
    }

    /// The same for `apply`, which asks the list for its length. It must be `arguments`.
    fn unpack_arguments(&mut self, list: Value) -> Option<Vec<Value>> {
        let Hint::List(count) = *self.hints.get(&list)? else { return None };
        if !self
            .analysis
            .instructions
            .iter()
            .any(|it| it.instruction == Instruction::CreateArguments)
        {
            return None;
        }
        let (object, shape) = (self.b.as_cell(list), self.arguments_shape().1);
        let has_shape = self.has_shape(object, shape);
        self.check(has_shape, Reason::CLASS);
        let length = Access::new(self.symbols.property(&"length".into()), objects::INLINE_SLOTS);
        let (length, count) = (self.b.load_field(Tagged, object, length), self.b.i32(count as i32));
        let count = self.b.boxed(count);
        let has_length = self.b.binary(Op::Eq, length, count);
        self.check(has_length, Reason::BOUNDS);
        self.unpack(list)
    }

    fn known_callee(&self, callee: Value) -> Option<Callee> {
        if let Hint::Function(callee) = *self.hints.get(&callee)? { Some(callee) } else { None }
    }

    /// The code cell of a callee, which must be callable.
    fn method(&mut self, callee: Value) -> Value {
        let function = match self.known_callee(callee) {
            Some(Callee::Script(key)) => return self.address(Recipe::Function(key)),
            Some(_) => self.b.as_cell(callee),
            None => {
                let cell = self.cell(callee);
                let is_callable = self.b.is_callable(cell);
                self.check(is_callable, Reason::TYPE);
                cell
            }
        };
        self.b.code_of(function)
    }

    /// Checks that a callee is a built-in.
    pub(super) fn check_builtin(&mut self, callee: Value, builtin: Builtin) {
        if self.known_callee(callee) != Some(Callee::Native(builtin)) {
            let code = self.method(callee);
            let own = self.b.fixed_byte(code, header::EXTRA);
            let is_expected = self.b.binary_with(Op::Eq, own, builtin as i64);
            self.check(is_expected, Reason::TARGET);
        }
    }

    fn call(&mut self, mut invocation: Invocation, calls: &Calls) {
        let mut is_inlinable = true;
        match (calls.targets.first().map(|it| it.0), &invocation.arguments[..]) {
            (Some(Callee::Native(Builtin::Call)), arguments) => {
                self.check_builtin(invocation.callee, Builtin::Call);
                let this = arguments.first().copied().unwrap_or_else(|| self.b.undefined());
                invocation = Invocation::call(
                    invocation.this,
                    this,
                    arguments.get(1..).unwrap_or(&[]).into(),
                );
                if let [_, (Callee::Native(builtin), _)] = calls.targets[..]
                    && self.builtin(builtin, &invocation, calls)
                {
                    return;
                }
            }
            (Some(Callee::Native(Builtin::Apply)), arguments) => match arguments {
                &[this, list] if let Some(arguments) = self.unpack_arguments(list) => {
                    self.check_builtin(invocation.callee, Builtin::Apply);
                    invocation = Invocation::call(invocation.this, this, arguments);
                }
                _ => is_inlinable = false,
            },
            (Some(Callee::Native(builtin)), _) if calls.targets.len() == 1 => {
                if self.builtin(builtin, &invocation, calls) {
                    return;
                }
                is_inlinable = false;
            }
            _ => {}
        }
        let method = self.method(invocation.callee);
        let result = self.invoke(&invocation, method, is_inlinable, INTO_ACCUMULATOR);
        self.set_acc(result);
    }

    /// Calls a getter or a setter, which may be a proxy.
    pub(super) fn call_accessor(
        &mut self,
        invocation: Invocation,
        callee: Callee,
        resume: Resume,
    ) -> Value {
        let method = self.method(invocation.callee);
        self.invoke(&invocation, method, matches!(callee, Callee::Script(_)), resume)
    }

    fn invoke(
        &mut self,
        invocation: &Invocation,
        method: Value,
        is_inlinable: bool,
        resume: Resume,
    ) -> Value {
        let Invocation { callee, this, new_target, ref arguments } = *invocation;
        let new_target = new_target.unwrap_or_else(|| self.b.undefined());
        let mut args = vec![
            self.b.constant(Ptr, 0),
            callee,
            this,
            new_target,
            self.b.i32(arguments.len() as i32),
        ];
        args.extend(arguments);
        args.extend(
            (arguments.len()..REGISTER_ARGUMENTS).map(|_| self.b.constant(I64, value::UNDEFINED)),
        );
        args.push(self.state(resume));
        let entry = match is_inlinable {
            true => self.b.entry(method, self.guesses.then_some(self.before)),
            false => self.b.load(Ptr, method, Access::new(Heap::WORLD, cells::CODE_COMPILED)),
        };
        let spread = arguments.len().saturating_sub(REGISTER_ARGUMENTS) as u16;
        let call = CallInfo::from(self.snapshot.world.calls[arguments.len()]).spreading(spread);
        self.is_repeatable = false;
        self.b.call(call, entry, &args).first().copied().unwrap_or_default()
    }

    /// `new`, whose `new.target` comes in place of the receiver.
    fn construct(&mut self, invocation: Invocation, calls: &Calls) {
        let (new_target, method) = (invocation.this, self.method(invocation.callee));
        let functions = &self.snapshot.input.functions;
        let is_base = |&(callee, _): &(Callee, u32)| match callee {
            Callee::Script(key) => functions.iter().find(|it| it.key == key).is_none_or(|it| {
                it.info.kind != surmise_js_bytecode::FunctionKind::DerivedConstructor
            }),
            Callee::Native(_) => false,
        };
        let mut kinds: Vec<_> = [true, false]
            .into_iter()
            .filter(|&kind| calls.targets.iter().any(|it| is_base(it) == kind))
            .collect();
        if kinds.is_empty() || calls.is_partial || self.has_failed {
            kinds = vec![true, false];
        }
        let creates_receiver = self.b.fixed_byte(method, cells::CODE_CREATES_RECEIVER);
        self.choose(&kinds, |this, &is_base, next| {
            let receiver = if is_base {
                this.check_or(creates_receiver, next, Reason::TARGET);
                this.receiver(new_target, calls)
            } else {
                let is_constructor = this.b.fixed_byte(method, cells::CODE_IS_CONSTRUCTOR);
                let needs_no_receiver = this.b.binary(Op::LtU, creates_receiver, is_constructor);
                this.check(needs_no_receiver, Reason::TARGET);
                this.b.constant(Tagged, value::HOLE)
            };
            this.b.push(receiver);
        });
        // The receiver is an operand during the call, so that a deoptimization finds it.
        let receiver = self.b.peek(0);
        let invocation = Invocation { this: receiver, new_target: Some(new_target), ..invocation };
        let result = self.invoke(&invocation, method, true, INTO_ACCUMULATOR);
        self.b.discard(1);
        self.set_acc(receiver);
        let (is_cell, done) = (self.b.unary(Op::IsRef, result), self.b.label());
        self.b.jump_unless(is_cell, done);
        let cell = self.b.as_cell(result);
        let is_object = self.b.has_kind(cell, tag::OBJECT);
        self.b.jump_unless(is_object, done);
        self.set_acc(result);
        self.b.bind(done);
    }

    /// Creates the receiver of a base constructor.
    fn receiver(&mut self, new_target: Value, calls: &Calls) -> Value {
        let function = self.b.as_cell(new_target);
        let Some(instance) = calls.instance else {
            let guesses = std::mem::replace(&mut self.guesses, false);
            let receiver = self.attempt_value(Helper::NewInstance, &[function]);
            self.guesses = guesses;
            return receiver;
        };
        if self.known_callee(new_target).is_none() {
            let is_function = self.b.has_class(function, Class::Function);
            self.check(is_function, Reason::TYPE);
        }
        // A constructor learns its shape when it is first used, which for cached code may be here.
        let shape = self.b.load_field(
            Tagged,
            function,
            Access::new(self.heaps.function_extra, objects::FUNCTION_EXTRA),
        );
        let is_unknown = self.b.is(shape, value::UNDEFINED);
        self.b.push(shape);
        self.b.begin_unlikely(is_unknown);
        let shape = self.help(Helper::InstanceShape, &[function, self.before]);
        self.b.poke(0, shape);
        self.b.end();
        let shape = self.b.pop();
        let shape = self.cell(shape);
        let (own, expected) =
            (self.b.load_field(I32, shape, fixed(cells::SHAPE_ID)), self.shape_id(instance.shape));
        let is_expected = self.b.binary(Op::Eq, own, expected);
        self.check(is_expected, Reason::CLASS);
        self.new_instance(instance)
    }
}
