//! The prototypes of all iterators, and the asynchronous view of a synchronous one.

use surmise_js_runtime::{Capability, Promise};

use super::prelude::*;

pub static PROTOTYPE: Blueprint = Blueprint::object(
    "Iterator.prototype",
    &[Member::method("[Symbol.iterator]", 0, |_, args| Ok(args.this())).keyed(Name::Iterator)],
);

pub static ASYNC_PROTOTYPE: Blueprint = Blueprint::object(
    "AsyncIterator.prototype",
    &[Member::method("[Symbol.asyncIterator]", 0, |_, args| Ok(args.this()))
        .keyed(Name::AsyncIterator)],
);

pub static ASYNC_FROM_SYNC_PROTOTYPE: Blueprint = Blueprint::object(
    "AsyncFromSyncIterator.prototype",
    &[
        Member::method("next", 1, |cx, args| forward(cx, args, Name::Next)),
        Member::method("return", 1, |cx, args| forward(cx, args, Name::Return)),
        Member::method("throw", 1, |cx, args| forward(cx, args, Name::Throw)),
    ],
)
.inheriting(Some(&ASYNC_PROTOTYPE));

static UNWRAP: NativeFunction = NativeFunction::new("", 1, |cx, args| {
    Ok(cx.iterator_result(args.get(0), args.captured(cx, 0).is_truthy()))
});

static CLOSE_AND_RETHROW: NativeFunction = NativeFunction::new("", 1, |cx, args| {
    let iteration = Iteration::of_iterator(cx, args.captured(cx, 0).require_object(cx)?);
    Err(iteration.abort(cx, cx.throw(args.get(0))))
});

fn forward<'s>(cx: &mut Cx<'s>, args: Args<'s>, name: Name) -> Completion<'s> {
    let capability = Capability::from(Promise::new(cx));
    if let Err(thrown) = continue_with(cx, args, name, capability) {
        capability.complete(cx, Err(thrown))?;
    }
    Ok(capability.promise.into())
}

/// Calls a method of the inner iterator, then does AsyncFromSyncIteratorContinuation.
fn continue_with<'s>(
    cx: &mut Cx<'s>,
    args: Args<'s>,
    name: Name,
    capability: Capability<'s>,
) -> Result<()> {
    let wrapper = args.this().require_instance(cx, Class::AsyncFromSyncIterator)?;
    let iterator = wrapper.internal(cx, 0);
    let method = if name == Name::Next {
        Some(wrapper.internal(cx, 1))
    } else {
        iterator.get_method(cx, name)?
    };
    let Some(method) = method else {
        if name == Name::Return {
            return capability.complete(cx, Ok(cx.iterator_result(args.get(0), true)));
        }
        if let Some(close) = iterator.get_method(cx, Name::Return)? {
            cx.call(close, iterator, &[])?.require_object(cx)?;
        }
        return Err(cx.type_error("The iterator has no 'throw' method"));
    };
    let result = cx.call(method, iterator, args.iter().next().as_slice())?.require_object(cx)?;
    let (is_done, value) = (result.get(cx, Name::Done)?.is_truthy(), result.get(cx, Name::Value)?);
    let on_rejected =
        (!is_done && name != Name::Return).then(|| cx.closure(&CLOSE_AND_RETHROW, &[iterator]));
    match (Promise::of(cx, value), on_rejected) {
        (Ok(promise), _) => promise.then(
            cx,
            cx.closure(&UNWRAP, &[is_done.into()]).into(),
            on_rejected.into(),
            Some(capability),
        ),
        (Err(thrown), Some(close)) => drop(cx.call(close, (), &[cx.catch(thrown)?])?),
        (Err(thrown), None) => return Err(thrown),
    }
    Ok(())
}
