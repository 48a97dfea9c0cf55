//! Generators and async functions, which keep their registers in the heap while suspended.

use std::cell::Cell;

use surmise_js_bytecode::ResumeMode;

use crate::blueprint::Intrinsic;
use crate::cx::Cx;
use crate::error::{Completion, Result};
use crate::function::{Activation, Frame};
use crate::handle::Value;
use crate::heap::{Store, Word};
use crate::key::Name;
use crate::object::{Class, Object, ObjectCell};
use crate::promise::{Capability, Promise};
use crate::raw::Raw;
use crate::tier;
use crate::vm::Vm;

/// The internal slots of a coroutine.
pub mod slot {
    pub const STATE: u32 = 0;
    /// A store of the frame's values, from its context to its last register.
    pub const FRAME: u32 = 1;
    /// The bytecode offset at which it resumes.
    pub const OFFSET: u32 = 2;
    /// The register that receives the resume mode, after a `yield`.
    pub const MODE_REGISTER: u32 = 3;
    /// The promise of an async call. For an async generator, an array of its requests.
    pub const WAITING: u32 = 4;
}

/// How many of a frame's values come before its registers.
const FRAME_PREFIX: u32 = 3;
/// A request to an async generator is a mode, a value and a promise.
const REQUEST_WORDS: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    Unstarted,
    Yielded,
    YieldedResult,
    Awaiting,
    /// An async generator that has finished waits for the value of a `return` request.
    AwaitingReturn,
    Running,
    Finished,
}

#[derive(Clone, Copy)]
struct Coroutine<'s>(Object<'s>);

/// Saves the innermost frame in a coroutine.
///
/// # Safety
///
/// The frame must be an interpreted one whose `pc` is where it will resume.
pub unsafe fn suspend(
    vm: &Vm,
    frame: *mut Frame,
    coroutine: Raw,
    state: State,
    mode_register: Option<u32>,
) {
    // SAFETY: the caller vouches for the frame, which holds its code's registers.
    let (header, values) = unsafe {
        let count = FRAME_PREFIX + (*frame).code().register_count.get();
        let first = Frame::registers(frame).sub(FRAME_PREFIX as usize);
        (&*frame, std::slice::from_raw_parts(first.cast::<Cell<Raw>>(), count as usize))
    };
    let coroutine = coroutine.cast::<ObjectCell>();
    match coroutine.inline(slot::FRAME).get().downcast::<Store>() {
        Some(saved) => {
            saved.values().iter().zip(values).for_each(|(slot, value)| slot.set(value.get()));
            vm.heap.wrote_into(saved.header());
        }
        None => coroutine.set_inline(
            vm,
            slot::FRAME,
            Store::copy_of(&vm.heap, values, values.len() as u32).raw(),
        ),
    }
    coroutine.inline(slot::STATE).set(Raw::int(state as i32));
    coroutine
        .inline(slot::OFFSET)
        .set(Raw::unsigned(header.offset().map_or(0, |inside| inside + 1)));
    coroutine.inline(slot::MODE_REGISTER).set(mode_register.map_or(Raw::UNDEFINED, Raw::unsigned));
}

impl<'s> Coroutine<'s> {
    fn is(self, state: State) -> bool {
        self.0.gc().inline(slot::STATE).get() == Raw::int(state as i32)
    }

    fn enter(self, state: State) {
        self.0.gc().inline(slot::STATE).set(Raw::int(state as i32));
        if state == State::Finished {
            self.0.gc().inline(slot::FRAME).set(Raw::UNDEFINED);
        }
    }

    fn waiting(self, cx: &Cx<'s>) -> Object<'s> {
        Object(cx.root(self.0.gc().inline(slot::WAITING).get()))
    }

    /// Runs a suspended coroutine until it suspends again or finishes.
    fn resume(self, cx: &mut Cx<'s>, sent: Completion<'s>, mode: ResumeMode) -> Completion<'s> {
        let (vm, coroutine) = (cx.vm, self.0.gc());
        let saved = coroutine.inline(slot::FRAME).get().cast::<Store>();
        let (callee, top) = (saved.get(1), vm.stack.top.get().0);
        self.enter(State::Running);
        let result = if vm.native_stack_is_full()
            || !vm.stack.has_room(top, size_of::<Frame>() / 8 + saved.len() as usize)
        {
            Err(cx.stack_overflow())
        } else {
            // SAFETY: the stack has room for the frame, which gets back the values that it had.
            unsafe {
                let frame = vm.stack.open(
                    callee.cast::<ObjectCell>().code(),
                    callee,
                    Raw::UNDEFINED,
                    Raw::UNDEFINED,
                    0,
                );
                let (_activation, registers) = (Activation(vm, frame), Frame::registers(frame));
                let first = registers.sub(FRAME_PREFIX as usize);
                first.copy_from_nonoverlapping(saved.trailing(), saved.len() as usize);
                vm.stack.top.set(Word(first.add(saved.len() as usize)));
                (*frame).new_target.set(coroutine.raw());
                if let Some(register) = coroutine.inline(slot::MODE_REGISTER).get().as_int() {
                    registers.add(register as usize).write(Raw::int(mode as i32));
                }
                let offset = coroutine.inline(slot::OFFSET).get().low_bits();
                tier::resume_coroutine(vm, frame, offset, sent.map_or(Raw::THROWN, Value::raw))
                    .checked()
            }
        };
        if self.is(State::Running) {
            self.enter(State::Finished);
        }
        result.map(|value| cx.root(value))
    }

    /// Resumes, and carries out each `await`. Returns nothing if the coroutine now waits.
    fn run(
        self,
        cx: &mut Cx<'s>,
        mut sent: Completion<'s>,
        mode: ResumeMode,
    ) -> Option<Completion<'s>> {
        loop {
            match self.resume(cx, sent, mode) {
                Ok(awaited) if self.is(State::Awaiting) => {
                    sent = Err(self.wait_for(cx, awaited).err()?)
                }
                outcome => return Some(outcome),
            }
        }
    }

    fn wait_for(self, cx: &mut Cx<'s>, value: Value<'s>) -> Result<()> {
        Promise::of(cx, value).map(|promise| promise.react(cx, [self.0.0.raw(); 2], None))
    }

    /// Settles the oldest request of an async generator.
    fn answer(self, cx: &mut Cx<'s>, outcome: Completion<'s>) -> Result<()> {
        let requests = self.waiting(cx);
        let promise = Promise(Object(requests.dense_element(cx, 2).into()));
        requests.splice_elements(cx, 0..REQUEST_WORDS, [].into_iter())?;
        let outcome = outcome.map(|value| cx.iterator_result(value, !self.is(State::Yielded)));
        Capability::from(promise).complete(cx, outcome)
    }

    /// Serves the requests of an async generator until it has none or must wait.
    fn serve_requests(self, cx: &mut Cx<'s>) -> Result<()> {
        while !(self.is(State::Running)
            || self.is(State::Awaiting)
            || self.is(State::AwaitingReturn))
        {
            let cx = &mut cx.scope();
            let requests = self.waiting(cx);
            let Some((mode, value)) =
                requests.dense_element(cx, 0).zip(requests.dense_element(cx, 1))
            else {
                break;
            };
            let mode = [ResumeMode::Next, ResumeMode::Throw, ResumeMode::Return]
                [mode.raw().low_bits() as usize];
            if self.is(State::Unstarted) && mode != ResumeMode::Next {
                self.enter(State::Finished);
            }
            let outcome = match mode {
                _ if !self.is(State::Finished) => self.run(cx, Ok(value), mode),
                ResumeMode::Next => Some(Ok(Value::UNDEFINED)),
                ResumeMode::Throw => Some(Err(cx.throw(value))),
                ResumeMode::Return => {
                    self.enter(State::AwaitingReturn);
                    self.wait_for(cx, value).err().inspect(|_| self.enter(State::Finished)).map(Err)
                }
            };
            outcome.map_or(Ok(()), |outcome| self.answer(cx, outcome))?;
        }
        Ok(())
    }
}

/// Continues an async call or generator with the outcome of what it has waited for.
pub fn resume_awaiting<'s>(
    cx: &mut Cx<'s>,
    coroutine: Object<'s>,
    sent: Completion<'s>,
) -> Result<()> {
    let coroutine = Coroutine(coroutine);
    let outcome = if coroutine.is(State::AwaitingReturn) {
        coroutine.enter(State::Finished);
        Some(sent)
    } else {
        coroutine.run(cx, sent, ResumeMode::Next)
    };
    match outcome {
        None => Ok(()),
        Some(outcome) if coroutine.0.class() == Class::AsyncCall => {
            Capability::from(Promise(coroutine.waiting(cx))).complete(cx, outcome)
        }
        Some(outcome) => coroutine.answer(cx, outcome).and_then(|()| coroutine.serve_requests(cx)),
    }
}

/// Creates the generator for the innermost frame, and saves the frame in it.
pub fn start_generator<'s>(cx: &mut Cx<'s>, frame: *mut Frame) -> Result<Object<'s>> {
    // SAFETY: the interpreter passes its own frame.
    let callee = Object(cx.root(unsafe { (*frame).callee.get() }));
    let (class, fallback) = match callee.gc().code().function().info.is_async {
        true => (Class::AsyncGenerator, Intrinsic::AsyncGeneratorPrototype),
        false => (Class::Generator, Intrinsic::GeneratorPrototype),
    };
    let prototype =
        callee.get(cx, Name::Prototype)?.as_object().unwrap_or_else(|| cx.intrinsic(fallback));
    let generator = cx.blank(class, Some(prototype));
    if class == Class::AsyncGenerator {
        generator.set_inline(cx.vm, slot::WAITING, cx.array(&[]).0.raw());
    }
    // SAFETY: as above.
    unsafe { suspend(cx.vm, frame, generator.raw(), State::Unstarted, None) };
    Ok(cx.root_object(generator))
}

/// Continues the innermost frame as an async call, and returns its promise.
pub fn start_async<'s>(cx: &mut Cx<'s>, frame: *mut Frame) -> Result<Object<'s>> {
    let (call, promise) = (cx.root_object(cx.blank(Class::AsyncCall, None)), Promise::new(cx));
    call.gc().set_inline(cx.vm, slot::WAITING, promise.0.0.raw());
    // SAFETY: the interpreter passes its own frame, which only returns after this.
    unsafe {
        suspend(cx.vm, frame, call.0.raw(), State::Unstarted, None);
        // The copy stands for it in stack traces.
        let pc = (*frame).pc.take();
        let outcome = resume_awaiting(cx, call, Ok(Value::UNDEFINED));
        (*frame).pc.set(pc);
        outcome.map(|()| promise.0)
    }
}

/// GeneratorResume and GeneratorResumeAbrupt.
pub fn resume_generator<'s>(
    cx: &mut Cx<'s>,
    generator: Value<'s>,
    mode: ResumeMode,
    value: Value<'s>,
) -> Completion<'s> {
    let generator = Coroutine(generator.require_instance(cx, Class::Generator)?);
    if generator.is(State::Running) {
        return Err(cx.type_error("The generator is already running"));
    }
    if generator.is(State::Unstarted) && mode != ResumeMode::Next {
        generator.enter(State::Finished);
    }
    let result = match mode {
        _ if !generator.is(State::Finished) => generator.resume(cx, Ok(value), mode)?,
        ResumeMode::Next => Value::UNDEFINED,
        ResumeMode::Return => value,
        ResumeMode::Throw => return Err(cx.throw(value)),
    };
    Ok(if generator.is(State::YieldedResult) {
        result
    } else {
        cx.iterator_result(result, generator.is(State::Finished))
    })
}

/// Queues a request to an async generator, and returns the promise of its answer.
pub fn resume_async_generator<'s>(
    cx: &mut Cx<'s>,
    generator: Value<'s>,
    mode: ResumeMode,
    value: Value<'s>,
) -> Completion<'s> {
    let promise = Promise::new(cx);
    match generator.require_instance(cx, Class::AsyncGenerator).map(Coroutine) {
        Ok(generator) => {
            let requests = generator.waiting(cx);
            [(mode as i32).into(), value, promise.0.0]
                .into_iter()
                .try_for_each(|word| requests.push(cx, word))?;
            generator.serve_requests(cx)?;
        }
        Err(thrown) => Capability::from(promise).complete(cx, Err(thrown))?,
    }
    Ok(promise.0.0)
}
