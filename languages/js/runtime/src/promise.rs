//! Promises, and the queue of jobs that they feed.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;

use crate::blueprint::Intrinsic;
use crate::cx::Cx;
use crate::error::{Completion, Result};
use crate::function::{Args, NativeFunction};
use crate::handle::Value;
use crate::heap::{Gc, Store, Visitor};
use crate::key::Name;
use crate::object::{Class, Object};
use crate::raw::Raw;

// The internal slots of a promise.
/// Undefined while pending, and then whether it was fulfilled.
const FULFILLED: u32 = 0;
/// The result, or while pending the last reaction.
const RESULT: u32 = 1;
const HANDLED: u32 = 2;

// A reaction is a store: two handlers, the three parts of a capability, and the reaction before it.
// An awaiting coroutine stands in for both handlers.
const PREVIOUS_REACTION: u32 = 5;

enum Job {
    /// Runs a reaction with a result, which is a value or else a reason.
    React { reaction: Cell<Raw>, result: Cell<Raw>, is_fulfilled: bool },
    /// Calls `then` on a thenable, to resolve a promise.
    Adopt { promise: Cell<Raw>, thenable: Cell<Raw>, then: Cell<Raw> },
}

#[derive(Default)]
pub struct Jobs {
    queue: RefCell<VecDeque<Job>>,
    /// The promises that were rejected while they had no handler.
    rejected: RefCell<Vec<Cell<Raw>>>,
    /// The targets of the weak references that the current job has read.
    kept: RefCell<rustc_hash::FxHashMap<u32, Cell<Raw>>>,
}

impl Jobs {
    pub fn trace(&self, visitor: &mut impl Visitor) {
        for job in self.queue.borrow().iter() {
            match job {
                Job::React { reaction, result, .. } => {
                    [reaction, result].into_iter().for_each(|slot| visitor.visit(slot))
                }
                Job::Adopt { promise, thenable, then } => {
                    [promise, thenable, then].into_iter().for_each(|slot| visitor.visit(slot))
                }
            }
        }
        let mut rejected = self.rejected.borrow_mut();
        visitor.visit_all(&rejected);
        rejected.retain(|promise| {
            promise.get().cast::<crate::object::ObjectCell>().inline(HANDLED).get() != Raw::TRUE
        });
        self.kept.borrow().values().for_each(|target| visitor.visit(target));
    }
}

/// How far a promise has got.
#[derive(Clone, Copy, Debug)]
pub enum PromiseState<'s> {
    /// It has not settled.
    Pending,
    /// It has a value.
    Fulfilled(Value<'s>),
    /// It has a reason.
    Rejected(Value<'s>),
}

/// A promise.
#[derive(Clone, Copy, Debug)]
pub struct Promise<'s>(pub(crate) Object<'s>);

/// A promise of any constructor, and the means to settle it.
#[derive(Clone, Copy, Debug)]
pub struct Capability<'s> {
    /// The promise.
    pub promise: Object<'s>,
    /// Its resolving functions. A plain promise that only Rust can settle needs none.
    functions: Option<(Value<'s>, Value<'s>)>,
}

static RESOLVE: NativeFunction =
    NativeFunction::new("", 1, |cx, args| settle_once(cx, args, Promise::resolve));
static REJECT: NativeFunction = NativeFunction::new("", 1, |cx, args| {
    settle_once(cx, args, |promise, cx, reason| {
        promise.settle(cx, false, reason);
        Ok(())
    })
});

/// The two resolving functions share an array, from which the first call takes the promise.
fn settle_once<'s>(
    cx: &mut Cx<'s>,
    args: Args<'s>,
    settle: fn(Promise<'s>, &mut Cx<'s>, Value<'s>) -> Result<()>,
) -> Completion<'s> {
    let shared = Object(args.captured(cx, 0));
    if let Some(promise) = shared.dense_element(cx, 0) {
        shared.splice_elements(cx, 0..1, [].into_iter())?;
        settle(Promise(Object(promise)), cx, args.get(0))?;
    }
    Ok(Value::UNDEFINED)
}

static EXECUTOR: NativeFunction = NativeFunction::new("", 2, |cx, args| {
    let functions = Object(args.captured(cx, 0));
    if (0..2).any(|index| functions.dense_element(cx, index).is_some_and(|it| !it.is_undefined())) {
        return Err(cx.type_error("The promise's executor has already been called"));
    }
    functions.splice_elements(cx, 0..2, [args.get(0), args.get(1)].into_iter()).map(Value::from)
});

impl<'s> Capability<'s> {
    /// NewPromiseCapability.
    pub fn new(cx: &mut Cx<'s>, constructor: Value<'s>) -> Result<Capability<'s>> {
        if constructor.raw() == cx.vm.intrinsic(Intrinsic::Promise).raw() {
            return Ok(Promise::new(cx).into());
        }
        let functions = cx.array(&[Value::UNDEFINED; 2]);
        let promise = cx.construct(constructor, &[cx.closure(&EXECUTOR, &[functions.0]).0])?;
        let function = |index| Value::from(functions.dense_element(cx, index)).require_callable(cx);
        Ok(Capability { promise, functions: Some((function(0)?, function(1)?)) })
    }

    /// The functions that resolve and reject it. From now on it is settled only through them.
    pub fn functions(&mut self, cx: &Cx<'s>) -> (Value<'s>, Value<'s>) {
        *self.functions.get_or_insert_with(|| Promise(self.promise).resolving_functions(cx))
    }

    /// Resolves the promise with a value, or rejects it with an exception.
    pub fn complete(self, cx: &mut Cx<'s>, completion: Completion<'s>) -> Result<()> {
        match (completion, self.functions) {
            (Ok(value), None) => Promise(self.promise).resolve(cx, value),
            (Ok(value), Some((resolve, _))) => cx.call(resolve, (), &[value]).map(drop),
            (Err(thrown), None) => {
                cx.catch(thrown).map(|reason| Promise(self.promise).settle(cx, false, reason))
            }
            (Err(thrown), Some((_, reject))) => cx.call(reject, (), &[cx.catch(thrown)?]).map(drop),
        }
    }
}

impl<'s> From<Promise<'s>> for Capability<'s> {
    fn from(promise: Promise<'s>) -> Self {
        Capability { promise: promise.0, functions: None }
    }
}

impl<'s> Promise<'s> {
    /// A pending promise.
    pub fn new(cx: &Cx<'s>) -> Promise<'s> {
        Promise::with_prototype(cx, cx.intrinsic(Intrinsic::PromisePrototype))
    }

    /// A pending promise with another prototype.
    pub fn with_prototype(cx: &Cx<'s>, prototype: Object<'_>) -> Promise<'s> {
        Promise(cx.root_object(cx.blank(Class::Promise, Some(prototype))))
    }

    /// The promise that a value is.
    pub fn from_value(value: Value<'s>) -> Option<Promise<'s>> {
        value.as_instance(Class::Promise).map(Promise)
    }

    /// PromiseResolve.
    pub fn coerce(cx: &mut Cx<'s>, constructor: Value<'s>, value: Value<'s>) -> Result<Object<'s>> {
        if let Some(Promise(promise)) = Promise::from_value(value)
            && promise.get(cx, Name::Constructor)?.is_identical(cx, constructor)
        {
            return Ok(promise);
        }
        let capability = Capability::new(cx, constructor)?;
        capability.complete(cx, Ok(value)).map(|()| capability.promise)
    }

    /// PromiseResolve, for `Promise` itself.
    pub fn of(cx: &mut Cx<'s>, value: Value<'s>) -> Result<Promise<'s>> {
        Promise::coerce(cx, cx.intrinsic(Intrinsic::Promise).0, value).map(Promise)
    }

    /// The promise as an object.
    pub fn object(self) -> Object<'s> {
        self.0
    }

    /// How far it has got.
    pub fn state<'t>(self, cx: &Cx<'t>) -> PromiseState<'t> {
        let result = || cx.root(self.0.gc().inline(RESULT).get());
        match self.0.gc().inline(FULFILLED).get() {
            Raw::TRUE => PromiseState::Fulfilled(result()),
            Raw::FALSE => PromiseState::Rejected(result()),
            _ => PromiseState::Pending,
        }
    }

    /// Keeps a rejection of it from being reported as unhandled.
    pub fn mark_handled(self) {
        self.0.gc().inline(HANDLED).set(Raw::TRUE);
    }

    /// CreateResolvingFunctions.
    pub fn resolving_functions(self, cx: &Cx<'s>) -> (Value<'s>, Value<'s>) {
        let shared = [cx.array(&[self.0.0]).0];
        (cx.closure(&RESOLVE, &shared).0, cx.closure(&REJECT, &shared).0)
    }

    fn resolve(self, cx: &mut Cx<'s>, resolution: Value<'s>) -> Result<()> {
        let then = match resolution.as_object() {
            Some(object) if object == self.0 => {
                Err(cx.type_error("A promise cannot be resolved with itself"))
            }
            Some(object) => object.get(cx, Name::Then),
            None => Ok(Value::UNDEFINED),
        };
        match then {
            Ok(then) if then.is_callable() => {
                let [promise, thenable, then] =
                    [self.0.0, resolution, then].map(|value| Cell::new(value.raw()));
                cx.vm.jobs.queue.borrow_mut().push_back(Job::Adopt { promise, thenable, then });
            }
            Ok(_) => self.settle(cx, true, resolution),
            Err(thrown) => self.settle(cx, false, cx.catch(thrown)?),
        }
        Ok(())
    }

    /// FulfillPromise or RejectPromise. A promise that has settled stays as it is.
    pub(crate) fn settle(self, cx: &Cx<'_>, is_fulfilled: bool, result: Value<'_>) {
        let (jobs, promise) = (&cx.vm.jobs, self.0.gc());
        if promise.inline(FULFILLED).get() != Raw::UNDEFINED {
            return;
        }
        let last = promise.inline(RESULT).get().downcast::<Store>();
        let reactions: smallvec::SmallVec<[Gc<Store>; 2]> =
            std::iter::successors(last, |it| it.get(PREVIOUS_REACTION).downcast()).collect();
        let job = |reaction: Gc<Store>| Job::React {
            reaction: reaction.raw().into(),
            result: result.raw().into(),
            is_fulfilled,
        };
        jobs.queue.borrow_mut().extend(reactions.into_iter().rev().map(job));
        promise.inline(FULFILLED).set(Raw::boolean(is_fulfilled));
        promise.set_inline(cx.vm, RESULT, result.raw());
        if !is_fulfilled && promise.inline(HANDLED).get() != Raw::TRUE {
            jobs.rejected.borrow_mut().push(promise.raw().into());
        }
    }

    /// PerformPromiseThen. A handler that is not a function passes the result on.
    pub fn then(
        self,
        cx: &Cx<'_>,
        on_fulfilled: Value<'_>,
        on_rejected: Value<'_>,
        derived: Option<Capability<'_>>,
    ) {
        let [on_fulfilled, on_rejected] =
            [on_fulfilled, on_rejected].map(|it| Value::from(it.is_callable().then_some(it)).raw());
        self.react(cx, [on_fulfilled, on_rejected], derived);
    }

    pub(crate) fn react(
        self,
        cx: &Cx<'_>,
        [on_fulfilled, on_rejected]: [Raw; 2],
        derived: Option<Capability<'_>>,
    ) {
        let (vm, promise) = (cx.vm, self.0.gc());
        let (resolve, reject) = derived.and_then(|it| it.functions).unzip();
        let [derived, resolve, reject] =
            [derived.map(|it| it.promise.0), resolve, reject].map(|it| Value::from(it).raw());
        let (state, result) = (promise.inline(FULFILLED).get(), promise.inline(RESULT).get());
        let reaction =
            Store::of(&vm.heap, &[on_fulfilled, on_rejected, derived, resolve, reject, result])
                .raw();
        if state == Raw::UNDEFINED {
            promise.set_inline(vm, RESULT, reaction);
        } else {
            let job = Job::React {
                reaction: reaction.into(),
                result: result.into(),
                is_fulfilled: state == Raw::TRUE,
            };
            vm.jobs.queue.borrow_mut().push_back(job);
        }
        self.mark_handled();
    }
}

impl<'s> Cx<'s> {
    /// Runs queued jobs, and those that they queue, until there are none.
    pub fn run_jobs(&mut self) -> Result<()> {
        loop {
            let cx = &mut self.step()?;
            cx.vm.jobs.kept.borrow_mut().clear();
            let Some(job) = cx.vm.jobs.queue.borrow_mut().pop_front() else { return Ok(()) };
            match job {
                Job::React { reaction, result, is_fulfilled } => {
                    cx.run_reaction(reaction.get().cast(), cx.root(result.get()), is_fulfilled)?
                }
                Job::Adopt { promise, thenable, then } => {
                    let (resolve, reject) =
                        Promise(Object(cx.root(promise.get()))).resolving_functions(cx);
                    if let Err(thrown) =
                        cx.call(cx.root(then.get()), cx.root(thenable.get()), &[resolve, reject])
                    {
                        cx.call(reject, (), &[cx.catch(thrown)?])?;
                    }
                }
            }
        }
    }

    fn run_reaction(
        &mut self,
        reaction: Gc<Store>,
        result: Value<'s>,
        is_fulfilled: bool,
    ) -> Result<()> {
        let [handler, derived, resolve, reject] =
            [(!is_fulfilled).into(), 2, 3, 4].map(|index| self.root(reaction.get(index)));
        let passed_on = |cx: &Cx<'s>| if is_fulfilled { Ok(result) } else { Err(cx.throw(result)) };
        let completion = match handler.as_object() {
            Some(_) if handler.is_callable() => self.call(handler, (), &[result]),
            Some(coroutine) => {
                return crate::coroutine::resume_awaiting(self, coroutine, passed_on(self));
            }
            None => passed_on(self),
        };
        match derived.as_object() {
            Some(promise) => Capability { promise, functions: resolve.defined().zip(Some(reject)) }
                .complete(self, completion),
            None => completion.map(drop),
        }
    }

    /// Forgets all rejections that nothing has handled, and returns the reason of the first.
    pub fn take_unhandled_rejection(&self) -> Option<Value<'s>> {
        let rejected = self.vm.jobs.rejected.take();
        let mut promises =
            rejected.iter().map(|promise| promise.get().cast::<crate::object::ObjectCell>());
        promises
            .find(|promise| promise.inline(HANDLED).get() != Raw::TRUE)
            .map(|promise| self.root(promise.inline(RESULT).get()))
    }

    /// AddToKeptObjects: keeps the target of a weak reference alive until the current job ends.
    pub fn keep_during_job(&self, reference: Object<'_>, target: Value<'_>) {
        self.vm.jobs.kept.borrow_mut().insert(reference.gc().hash(self.vm), target.raw().into());
    }
}
