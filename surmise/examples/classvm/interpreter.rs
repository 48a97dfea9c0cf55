//! Runs bytecode and collects feedback. Calls between interpreted methods use no native stack.

use std::cell::Cell;
use std::sync::atomic::Ordering;

use crate::bytecode::{ARRAY, FRAME_LIMIT, MethodId, Op, closure_class};
use crate::feedback::RAN;
use crate::jit::Start;
use crate::object::Object;
use crate::operations::{binary, cast, element};
use crate::value::{Fault, Value};
use crate::vm::{Completion, Vm};

/// No call or compiled loop starts above this slot, and no call with this many frames.
const CALL_LIMIT: usize = 1 << 18;
const DEPTH_LIMIT: usize = 1 << 15;
/// The rest is for the frames of one deoptimization, which must not fail.
pub const STACK_SLOTS: usize = CALL_LIMIT + 64 * FRAME_LIMIT as usize;

#[derive(Clone, Copy, Debug)]
pub struct Frame {
    pub method: MethodId,
    /// The instruction that is running, or is about to.
    pub offset: u32,
    /// The slot of its first local.
    pub base: usize,
    /// [`Vm::level`] while it runs.
    pub level: usize,
}

/// What the interpreter does next with its newest frame.
pub enum Transfer {
    Run,
    /// The frame's instruction calls this, with the arguments on the stack.
    Call(MethodId),
    /// The frame's call has ended like this.
    Complete(Completion),
    Return(Value),
    /// The frame is at the header of a hot loop.
    Loop,
}

/// The stack, with its top kept apart so that it can stay in a register.
struct Operands<'a> {
    slots: &'a [Cell<Value>],
    top: usize,
}

impl Operands<'_> {
    #[inline(always)]
    fn push(&mut self, value: Value) {
        self.slots[self.top].set(value);
        self.top += 1;
    }

    #[inline(always)]
    fn pop(&mut self) -> Value {
        self.top -= 1;
        self.slots[self.top].get()
    }

    #[inline(always)]
    fn peek(&self, below: u32) -> Value {
        self.slots[self.top - 1 - below as usize].get()
    }

    /// Replaces the top operands by `object`, which gets them as its values.
    #[inline(always)]
    fn fill(&mut self, object: Object) {
        object.values().iter().rev().for_each(|value| value.set(self.pop()));
        self.push(object.into());
    }
}

impl Vm {
    /// Calls `method` with the arguments on the stack.
    pub fn call(&self, method: MethodId) -> Completion {
        let floor = self.frames.borrow().len();
        self.interpret(floor, Transfer::Call(method))
    }

    /// Goes on until only `floor` frames are left, and the call of the last of them has ended.
    pub fn interpret(&self, floor: usize, mut next: Transfer) -> Completion {
        loop {
            next = match next {
                Transfer::Run => self.run_frame(),
                Transfer::Call(method) => self.begin_call(method),
                Transfer::Complete(ended) if self.frames.borrow().len() == floor => return ended,
                Transfer::Complete(ended) => self.complete(ended),
                Transfer::Return(value) => {
                    self.pop_frame();
                    Transfer::Complete(Ok(value))
                }
                Transfer::Loop => self.jit().enter_loop(self),
            };
        }
    }

    pub fn push_frame(&self, method: MethodId, offset: u32, base: usize) {
        self.frames.borrow_mut().push(Frame { method, offset, base, level: self.level.get() });
    }

    pub fn pop_frame(&self) {
        self.top.set(self.frames.borrow_mut().pop().expect("a frame is running").base);
    }

    pub fn frame(&self) -> Frame {
        *self.frames.borrow().last().expect("a frame is running")
    }

    pub fn move_to(&self, offset: u32) {
        self.frames.borrow_mut().last_mut().expect("a frame is running").offset = offset;
    }

    /// Counts a call or an iteration, and tells whether there have been enough.
    #[inline(always)]
    fn is_hot(&self, heat: &Cell<u32>) -> bool {
        heat.update(|heat| heat.saturating_add(1));
        self.config.threshold.is_some_and(|threshold| heat.get() > threshold)
    }

    #[inline(always)]
    fn begin_call(&self, id: MethodId) -> Transfer {
        let (method, code) = (&self.methods[id as usize], self.program.method(id));
        let base = self.top.get() - code.params as usize;
        if base > CALL_LIMIT || self.frames.borrow().len() > DEPTH_LIMIT {
            self.top.set(base);
            return Transfer::Complete(Err(self.thrown(Fault::Stack)));
        }
        if let Some(jit) = self.jit.get() {
            let is_compiled = || method.entry.load(Ordering::Relaxed) != method.stub.get();
            if !is_compiled() && self.is_hot(&method.heat) {
                jit.request(self, id, Start::Called);
            }
            if is_compiled() {
                return jit.call(self, method, base);
            }
        }
        (code.params..code.locals).for_each(|_| self.push(Value::NULL));
        self.push_frame(id, 0, base);
        Transfer::Run
    }

    #[inline(always)]
    fn complete(&self, ended: Completion) -> Transfer {
        let Frame { method, offset, base, .. } = self.frame();
        let (target, value) = match ended {
            Ok(value) => (offset + 1, value),
            Err(thrown) => {
                let code = self.program.method(method);
                let Some(handler) = code.handler(offset) else {
                    self.pop_frame();
                    return Transfer::Complete(ended);
                };
                self.top.set(base + (code.locals + handler.depth) as usize);
                (handler.target, thrown)
            }
        };
        self.push(value);
        self.move_to(target);
        Transfer::Run
    }

    #[inline(always)]
    fn run_frame(&self) -> Transfer {
        let mut frame = self.frame();
        let mut stack = Operands { slots: &self.stack, top: self.top.get() };
        let next = self.execute(&mut frame, &mut stack);
        self.top.set(stack.top);
        self.move_to(frame.offset);
        next.unwrap_or_else(|fault| Transfer::Complete(Err(self.thrown(fault))))
    }

    /// Runs instructions until one leaves the frame.
    #[inline(always)]
    fn execute(&self, frame: &mut Frame, stack: &mut Operands<'_>) -> Result<Transfer, Fault> {
        let ops = &self.program.method(frame.method).ops[..];
        let sites = &self.methods[frame.method as usize].sites[..ops.len()];
        let locals = &stack.slots[frame.base..];
        loop {
            let (op, site) = (&ops[frame.offset as usize], &sites[frame.offset as usize]);
            let mut next = frame.offset + 1;
            match *op {
                Op::Const(value) => stack.push(value),
                Op::String(index) => stack.push(self.strings.borrow()[index as usize]),
                Op::Local(local) => stack.push(locals[local as usize].get()),
                Op::SetLocal(local) => locals[local as usize].set(stack.pop()),
                Op::Captured(index) => {
                    stack.push(locals[0].get().as_object().ok_or(Fault::Type)?.item(index).get());
                }
                Op::Pick(below) => stack.push(stack.peek(below)),
                Op::Pop => _ = stack.pop(),
                Op::Binary(op) => {
                    let (y, x) = (stack.pop(), stack.pop());
                    stack.push(binary(op, x, y, site)?);
                }
                Op::Not => {
                    let truth = stack.pop().is_true();
                    stack.push((!truth).into());
                }
                Op::Is(class) => {
                    let is_instance = cast(stack.pop(), class).is_ok();
                    stack.push(is_instance.into());
                }
                Op::New(class) => {
                    site.note(RAN);
                    self.top.set(stack.top);
                    stack.push(self.new_instance(class)?);
                }
                Op::Array(length) => {
                    self.top.set(stack.top);
                    stack.fill(self.new_array(length)?);
                }
                Op::Closure(method) => {
                    self.top.set(stack.top);
                    stack.fill(self.new_closure(&self.methods[method as usize])?);
                }
                Op::GetField(field) => {
                    let object = cast(stack.pop(), field.owner)?;
                    stack.push(object.field(field.index).get());
                }
                Op::SetField(field) => {
                    let (value, object) = (stack.pop(), cast(stack.pop(), field.owner)?);
                    object.field(field.index).set(value);
                    self.heap.mark(object);
                }
                Op::GetElement => {
                    let (index, array) = (stack.pop(), cast(stack.pop(), ARRAY)?);
                    stack.push(element(array, index, site)?.get());
                }
                Op::SetElement => {
                    let (value, index) = (stack.pop(), stack.pop());
                    let array = cast(stack.pop(), ARRAY)?;
                    element(array, index, site)?.set(value);
                    self.heap.mark(array);
                }
                Op::Call(method) => {
                    site.count(method);
                    return Ok(Transfer::Call(method));
                }
                Op::Invoke(selector) => {
                    site.note(RAN);
                    let receiver = stack.peek(self.program.selector(selector).params - 1);
                    let class = receiver.as_object().ok_or(Fault::Type)?.class();
                    let method = class.method(selector).ok_or(Fault::Type)?;
                    site.count(class.id);
                    return Ok(Transfer::Call(method));
                }
                Op::Apply(count) => {
                    site.note(RAN);
                    let method = cast(stack.peek(count - 1), closure_class(count))?.method().get();
                    site.count(method.id);
                    return Ok(Transfer::Call(method.id));
                }
                Op::Builtin(_) => {
                    let operand = stack.pop();
                    self.top.set(stack.top);
                    self.move_to(frame.offset);
                    stack.push(self.operate(*op, [operand, Value::NULL], site)?);
                }
                Op::Loop if self.is_hot(&site.heat) && frame.base <= CALL_LIMIT => {
                    return Ok(Transfer::Loop);
                }
                Op::Loop => {}
                Op::Next(exit) => {
                    let (array, index) = (cast(stack.peek(1), ARRAY)?, stack.peek(0).to_int()?);
                    if (index as u32) < array.length().get() {
                        stack.pop();
                        stack.push((index + 1).into());
                        stack.push(array.item(index as u32).get());
                    } else {
                        next = exit;
                    }
                }
                Op::Jump(target) => next = target,
                Op::JumpUnless(target) => {
                    if !stack.pop().is_true() {
                        next = target;
                    }
                }
                Op::Return => return Ok(Transfer::Return(stack.pop())),
                Op::Throw => return Ok(Transfer::Complete(Err(stack.pop()))),
            }
            frame.offset = next;
        }
    }
}
