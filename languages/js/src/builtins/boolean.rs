//! `Boolean`.

use surmise_js_runtime::Unpacked;

use super::prelude::*;

pub static CONSTRUCTOR: Blueprint = Blueprint::function(
    NativeFunction::constructor("Boolean", 1, |cx, args| {
        super::wrap_if_new(cx, args, args.get(0).is_truthy().into(), Class::Boolean, &PROTOTYPE)
    }),
    &[Member::prototype(&PROTOTYPE)],
);

pub static PROTOTYPE: Blueprint = Blueprint::object(
    "Boolean.prototype",
    &[
        Member::object("constructor", &CONSTRUCTOR),
        Member::method("toString", 0, |cx, args| {
            value_of(cx, args)?.to_string(cx).map(Value::from)
        }),
        Member::method("valueOf", 0, value_of),
    ],
)
.of_class(Class::Boolean);

fn value_of<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    super::this_primitive(cx, args, Class::Boolean, |value| {
        matches!(value.unpack(), Unpacked::Boolean(_)).then_some(value)
    })
}
