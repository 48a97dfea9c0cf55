//! `Promise`.

use surmise_js_runtime::{Capability, Promise};

use super::prelude::*;

pub static CONSTRUCTOR: Blueprint = Blueprint::function(
    NativeFunction::constructor("Promise", 1, construct),
    &[
        Member::prototype(&PROTOTYPE),
        Member::method("all", 1, |cx, args| combine(cx, args, Combinator::All)),
        Member::method("allSettled", 1, |cx, args| combine(cx, args, Combinator::AllSettled)),
        Member::method("any", 1, |cx, args| combine(cx, args, Combinator::Any)),
        Member::method("race", 1, |cx, args| combine(cx, args, Combinator::Race)),
        Member::method("reject", 1, reject),
        Member::method("resolve", 1, |cx, args| {
            Promise::coerce(cx, args.this().require_object(cx)?.into(), args.get(0))
                .map(Value::from)
        }),
        SPECIES,
    ],
);

pub static PROTOTYPE: Blueprint = Blueprint::object(
    "Promise.prototype",
    &[
        Member::object("constructor", &CONSTRUCTOR),
        Member::method("catch", 1, |cx, args| {
            args.this().invoke(cx, Name::Then, &[Value::UNDEFINED, args.get(0)])
        }),
        Member::method("finally", 1, finally),
        Member::method("then", 2, then),
        Member::tag("Promise"),
    ],
);

fn construct<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let (new_target, executor) = (args.require_new(cx)?, args.get(0).require_callable(cx)?);
    let prototype = cx.prototype_for(new_target, &PROTOTYPE)?;
    let mut capability = Capability::from(Promise::with_prototype(cx, prototype));
    let (resolve, reject) = capability.functions(cx);
    if let Err(thrown) = cx.call(executor, (), &[resolve, reject]) {
        capability.complete(cx, Err(thrown))?;
    }
    Ok(capability.promise.into())
}

fn reject<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let capability = Capability::new(cx, args.this())?;
    capability.complete(cx, Err(cx.throw(args.get(0)))).and(Ok(capability.promise.into()))
}

fn then<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let promise =
        Promise::from_value(args.this()).ok_or_else(|| cx.expected("a promise", args.this()))?;
    let constructor = promise.object().species(cx, cx.intrinsic(Intrinsic::Promise))?;
    let derived = Capability::new(cx, constructor)?;
    promise.then(cx, args.get(0), args.get(1), Some(derived));
    Ok(derived.promise.into())
}

/// Captures the constructor, the callback, and whether the promise was fulfilled.
static RUN_FINALLY: NativeFunction = NativeFunction::new("", 1, |cx, args| {
    let [constructor, callback, was_fulfilled] = [0, 1, 2].map(|index| args.captured(cx, index));
    let result = cx.call(callback, (), &[])?;
    let restore = cx.closure(&RESTORE_OUTCOME, &[was_fulfilled, args.get(0)]);
    Promise::coerce(cx, constructor, result)?.value().invoke(cx, Name::Then, &[restore.into()])
});

static RESTORE_OUTCOME: NativeFunction = NativeFunction::new("", 0, |cx, args| {
    let result = args.captured(cx, 1);
    if args.captured(cx, 0).is_truthy() { Ok(result) } else { Err(cx.throw(result)) }
});

fn finally<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let (constructor, callback) = (
        args.this().require_object(cx)?.species(cx, cx.intrinsic(Intrinsic::Promise))?,
        args.get(0),
    );
    let handler = |was_fulfilled: bool| match callback.is_callable() {
        true => cx.closure(&RUN_FINALLY, &[constructor, callback, was_fulfilled.into()]).into(),
        false => callback,
    };
    let handlers = [true, false].map(handler);
    args.this().invoke(cx, Name::Then, &handlers)
}

#[derive(Clone, Copy, PartialEq)]
enum Combinator {
    All,
    AllSettled,
    Any,
    Race,
}

/// The outcomes that a combinator has gathered. Its reactions share it as an array of the fields.
#[derive(Clone, Copy)]
struct Gathering<'s>(Object<'s>);

impl<'s> Gathering<'s> {
    const RESULTS: u64 = 0;
    /// For each index, whether its promise has reported.
    const REPORTED: u64 = 1;
    const REMAINING: u64 = 2;
    /// Resolves or rejects the combined promise.
    const FINISH: u64 = 3;
    const IS_ANY: u64 = 4;

    fn list(self, cx: &mut Cx<'s>, field: u64) -> Result<Object<'s>> {
        self.0.get(cx, field)?.require_object(cx)
    }

    /// Changes the number of outcomes still awaited. If none is, returns the combined result.
    fn count(self, cx: &mut Cx<'s>, change: f64) -> Result<Option<Value<'s>>> {
        let remaining = self.0.get(cx, Self::REMAINING)?.to_number(cx)? + change;
        self.0.set(cx, Self::REMAINING, remaining)?;
        if remaining != 0.0 {
            return Ok(None);
        }
        let results = self.list(cx, Self::RESULTS)?;
        Ok(Some(
            if self.0.get(cx, Self::IS_ANY)?.is_truthy() {
                super::error::aggregate(cx, results)
            } else {
                results
            }
            .into(),
        ))
    }
}

/// Captures a gathering, an index, and for `allSettled` whether it reports a fulfillment.
static REPORT: NativeFunction = NativeFunction::new("", 1, |cx, args| {
    let (gathering, index) =
        (Gathering(args.captured(cx, 0).require_object(cx)?), args.captured(cx, 1).to_length(cx)?);
    let reported = gathering.list(cx, Gathering::REPORTED)?;
    if reported.get(cx, index)?.is_truthy() {
        return Ok(Value::UNDEFINED);
    }
    reported.set(cx, index, true)?;
    let mut outcome = args.get(0);
    if let Some(is_fulfilled) = args.captured(cx, 2).defined() {
        let (record, (status, key)) = (
            cx.object(),
            if is_fulfilled.is_truthy() { ("fulfilled", "value") } else { ("rejected", "reason") },
        );
        record.create(cx, "status", cx.string(status))?;
        record.create(cx, key, outcome)?;
        outcome = record.into();
    }
    gathering.list(cx, Gathering::RESULTS)?.create(cx, index, outcome)?;
    let Some(result) = gathering.count(cx, -1.0)? else { return Ok(Value::UNDEFINED) };
    let finish = gathering.0.get(cx, Gathering::FINISH)?;
    cx.call(finish, (), &[result])
});

fn combine<'s>(cx: &mut Cx<'s>, args: Args<'s>, combinator: Combinator) -> Completion<'s> {
    let mut capability = Capability::new(cx, args.this())?;
    let functions = capability.functions(cx);
    if let Err(thrown) = subscribe_all(cx, args, combinator, functions) {
        capability.complete(cx, Err(thrown))?;
    }
    Ok(capability.promise.into())
}

fn subscribe_all<'s>(
    cx: &mut Cx<'s>,
    args: Args<'s>,
    combinator: Combinator,
    (resolve, reject): (Value<'s>, Value<'s>),
) -> Result<()> {
    let coerce = args.this().get(cx, "resolve")?.require_callable(cx)?;
    let (items, is_any) = (Iteration::new(cx, args.get(0))?, combinator == Combinator::Any);
    let (results, reported) = (cx.array(&[]), cx.array(&[]));
    let gathering = Gathering(cx.array(&[
        results.into(),
        reported.into(),
        1.into(),
        if is_any { reject } else { resolve },
        is_any.into(),
    ]));
    for index in 0u32.. {
        let cx = &mut cx.step()?;
        let Some(item) = items.step(cx)? else { break };
        let report = |status: Option<bool>| {
            cx.closure(&REPORT, &[gathering.0.into(), index.into(), status.into()]).into()
        };
        let handlers = match combinator {
            Combinator::All => [report(None), reject],
            Combinator::AllSettled => [report(Some(true)), report(Some(false))],
            Combinator::Any => [resolve, report(None)],
            Combinator::Race => [resolve, reject],
        };
        let mut subscribe = || {
            results.push(cx, ())?;
            reported.push(cx, false)?;
            let promise = cx.call(coerce, args.this(), &[item])?;
            gathering.count(cx, 1.0)?;
            promise.invoke(cx, Name::Then, &handlers)
        };
        subscribe().map_err(|thrown| items.abort(cx, thrown))?;
    }
    match gathering.count(cx, -1.0)? {
        Some(error) if is_any => Err(cx.throw(error)),
        Some(results) if combinator != Combinator::Race => {
            cx.call(resolve, (), &[results]).map(drop)
        }
        _ => Ok(()),
    }
}
