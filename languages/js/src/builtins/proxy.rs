//! `Proxy`.

use super::prelude::*;

pub static CONSTRUCTOR: Blueprint = Blueprint::function(
    NativeFunction::constructor("Proxy", 2, |cx, args| {
        args.require_new(cx).and_then(|_| create(cx, args))
    }),
    &[Member::method("revocable", 2, revocable)],
);

static REVOKE: NativeFunction = NativeFunction::new("", 0, |cx, args| {
    args.captured(cx, 0).require_object(cx)?.revoke();
    Ok(Value::UNDEFINED)
});

fn create<'s>(cx: &Cx<'s>, args: Args<'s>) -> Completion<'s> {
    Ok(cx.proxy(args.get(0).require_object(cx)?, args.get(1).require_object(cx)?).into())
}

fn revocable<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let (proxy, result) = (create(cx, args)?, cx.object());
    result.create(cx, "proxy", proxy)?;
    result.create(cx, "revoke", cx.closure(&REVOKE, &[proxy]))?;
    Ok(result.into())
}
