//! Evaluating a graph of modules, whose cycles finish together and some of which may await.

use std::rc::Rc;

use surmise_js_bytecode::FunctionId;

use super::{Module, Status};
use crate::cx::Cx;
use crate::error::{Completion, Result};
use crate::function::{Args, NativeFunction};
use crate::handle::Value;
use crate::promise::Promise;
use crate::raw::Raw;

/// The fields of a Cyclic Module Record that only evaluation uses.
#[derive(Default)]
pub(super) struct Progress {
    /// The least depth-first index that it reaches.
    ancestor_index: usize,
    cycle_root: Option<usize>,
    /// While it awaits or waits for others: its place among the modules that do.
    async_order: Option<u64>,
    pending_dependencies: usize,
    async_parents: Vec<usize>,
}

impl Module {
    fn awaits(&self) -> bool {
        self.script.unit.function(FunctionId::TOP_LEVEL).is_async
    }

    fn has_failed(&self) -> bool {
        self.error.get() != Raw::HOLE
    }

    fn rethrow(&self, cx: &Cx<'_>) -> Result<()> {
        if self.has_failed() { Err(cx.throw(cx.root(self.error.get()))) } else { Ok(()) }
    }

    fn cycle_root(&self, cx: &Cx<'_>) -> Rc<Module> {
        cx.vm.modules.get(self.evaluation.borrow().cycle_root.unwrap_or(self.id))
    }

    /// ExecuteModule, or ExecuteAsyncModule.
    fn execute(&self, cx: &mut Cx<'_>) -> Result<()> {
        let cx = &mut cx.scope();
        let result = cx.call(
            cx.top_level(&self.script, FunctionId::TOP_LEVEL, self.context.get()),
            (),
            &[],
        )?;
        if let Some(promise) = Promise::from_value(result) {
            let [fulfilled, rejected] =
                [&FULFILLED, &REJECTED].map(|handler| cx.closure(handler, &[self.id.into()]).0);
            promise.then(cx, fulfilled, rejected, None);
        }
        Ok(())
    }

    /// Marks it as evaluated, with an error or without, and settles its promise.
    fn finish(&self, cx: &Cx<'_>, error: Option<Value<'_>>) {
        self.status.set(Status::Evaluated);
        self.evaluation.borrow_mut().async_order = None;
        self.error.set(error.map_or(Raw::HOLE, Value::raw));
        if let Some(promise) = Promise::from_value(cx.root(self.promise.get())) {
            promise.settle(cx, error.is_none(), error.into());
        }
    }
}

/// Evaluate.
pub(super) fn evaluate<'s>(cx: &mut Cx<'s>, module: &Rc<Module>) -> Result<Promise<'s>> {
    let module = module.cycle_root(cx);
    if let Some(promise) = Promise::from_value(cx.root(module.promise.get())) {
        return Ok(promise);
    }
    let (promise, mut stack) = (Promise::new(cx), Vec::new());
    module.promise.set(promise.0.0.raw());
    match visit(cx, &module, &mut stack, &mut 0) {
        Ok(()) if module.status.get() == Status::Evaluated => module.finish(cx, None),
        Ok(()) => {}
        Err(thrown) => {
            let error = cx.catch(thrown)?;
            stack.iter().chain([&module]).for_each(|failed| failed.finish(cx, Some(error)));
        }
    }
    Ok(promise)
}

/// InnerModuleEvaluation.
fn visit(
    cx: &mut Cx<'_>,
    module: &Rc<Module>,
    stack: &mut Vec<Rc<Module>>,
    next_index: &mut usize,
) -> Result<()> {
    if module.status.get() >= Status::Evaluating {
        return module.rethrow(cx);
    }
    let index = std::mem::replace(next_index, *next_index + 1);
    module.status.set(Status::Evaluating);
    module.evaluation.borrow_mut().ancestor_index = index;
    stack.push(Rc::clone(module));
    cx.check_recursion()?;

    let dependencies = module.dependencies.borrow().clone();
    for id in dependencies {
        let mut required = cx.vm.modules.get(id);
        visit(cx, &required, stack, next_index)?;
        if required.status.get() == Status::Evaluating {
            let reached = required.evaluation.borrow().ancestor_index;
            let progress = &mut *module.evaluation.borrow_mut();
            progress.ancestor_index = progress.ancestor_index.min(reached);
        } else {
            required = required.cycle_root(cx);
            required.rethrow(cx)?;
        }
        if required.evaluation.borrow().async_order.is_some() {
            module.evaluation.borrow_mut().pending_dependencies += 1;
            required.evaluation.borrow_mut().async_parents.push(module.id);
        }
    }

    let must_wait = module.evaluation.borrow().pending_dependencies != 0;
    if must_wait || module.awaits() {
        let count = &cx.vm.modules.async_count;
        module.evaluation.borrow_mut().async_order = Some(count.replace(count.get() + 1));
    }
    if !must_wait {
        module.execute(cx)?;
    }
    if module.evaluation.borrow().ancestor_index == index {
        let start = stack.iter().rposition(|member| member.id == module.id).expect("it was pushed");
        for member in stack.drain(start..) {
            let progress = &mut *member.evaluation.borrow_mut();
            progress.cycle_root = Some(module.id);
            member.status.set(if progress.async_order.is_some() {
                Status::EvaluatingAsync
            } else {
                Status::Evaluated
            });
        }
    }
    Ok(())
}

static FULFILLED: NativeFunction = NativeFunction::new("", 0, fulfilled);
static REJECTED: NativeFunction = NativeFunction::new("", 0, |cx, args| {
    rejected(cx, args.captured(cx, 0).raw().low_bits() as usize, args.get(0));
    Ok(Value::UNDEFINED)
});

/// AsyncModuleExecutionFulfilled.
fn fulfilled<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let module = cx.vm.modules.get(args.captured(cx, 0).raw().low_bits() as usize);
    if module.status.get() == Status::Evaluated {
        return Ok(Value::UNDEFINED);
    }
    module.finish(cx, None);
    for ready in available_ancestors(cx, module) {
        if ready.status.get() != Status::Evaluated {
            match ready.execute(cx) {
                Ok(()) if ready.awaits() => {}
                Ok(()) => ready.finish(cx, None),
                Err(thrown) => rejected(cx, ready.id, cx.catch(thrown)?),
            }
        }
    }
    Ok(Value::UNDEFINED)
}

/// GatherAvailableAncestors, in the order in which they must run.
fn available_ancestors(cx: &Cx<'_>, finished: Rc<Module>) -> Vec<Rc<Module>> {
    let (mut ready, mut pending) = (Vec::new(), vec![finished]);
    while let Some(module) = pending.pop() {
        let parents = module.evaluation.borrow().async_parents.clone();
        for parent in parents
            .into_iter()
            .map(|id| cx.vm.modules.get(id))
            .filter(|parent| !parent.cycle_root(cx).has_failed())
        {
            parent.evaluation.borrow_mut().pending_dependencies -= 1;
            if parent.evaluation.borrow().pending_dependencies == 0 {
                pending.extend((!parent.awaits()).then(|| Rc::clone(&parent)));
                ready.push(parent);
            }
        }
    }
    ready.sort_by_key(|module| module.evaluation.borrow().async_order);
    ready
}

/// AsyncModuleExecutionRejected.
fn rejected(cx: &Cx<'_>, id: usize, error: Value<'_>) {
    let mut pending = vec![id];
    while let Some(module) = pending.pop().map(|id| cx.vm.modules.get(id)) {
        if module.status.get() != Status::Evaluated {
            module.finish(cx, Some(error));
            pending.extend(module.evaluation.borrow().async_parents.iter().rev());
        }
    }
}
