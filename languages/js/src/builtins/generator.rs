//! Generators and their functions, both synchronous and asynchronous.

use surmise_js_bytecode::ResumeMode;
use surmise_js_runtime::{resume_async_generator, resume_generator};

use super::prelude::*;
use super::{function, iterator};

static FUNCTION: Blueprint = Blueprint::function(
    NativeFunction::constructor("GeneratorFunction", 1, |cx, args| {
        function::compile(cx, args, "function*", &FUNCTION_PROTOTYPE)
    }),
    &[Member::prototype(&FUNCTION_PROTOTYPE)],
)
.inheriting(Some(&function::CONSTRUCTOR));

pub static FUNCTION_PROTOTYPE: Blueprint = Blueprint::object(
    "GeneratorFunction.prototype",
    &[
        link("constructor", &FUNCTION),
        link("prototype", &PROTOTYPE),
        Member::tag("GeneratorFunction"),
    ],
)
.inheriting(Some(&function::PROTOTYPE));

pub static PROTOTYPE: Blueprint = Blueprint::object(
    "Generator.prototype",
    &[
        link("constructor", &FUNCTION_PROTOTYPE),
        Member::method("next", 1, |cx, args| {
            resume_generator(cx, args.this(), ResumeMode::Next, args.get(0))
        }),
        Member::method("return", 1, |cx, args| {
            resume_generator(cx, args.this(), ResumeMode::Return, args.get(0))
        }),
        Member::method("throw", 1, |cx, args| {
            resume_generator(cx, args.this(), ResumeMode::Throw, args.get(0))
        }),
        Member::tag("Generator"),
    ],
)
.inheriting(Some(&iterator::PROTOTYPE));

static ASYNC_FUNCTION: Blueprint = Blueprint::function(
    NativeFunction::constructor("AsyncGeneratorFunction", 1, |cx, args| {
        function::compile(cx, args, "async function*", &ASYNC_FUNCTION_PROTOTYPE)
    }),
    &[Member::prototype(&ASYNC_FUNCTION_PROTOTYPE)],
)
.inheriting(Some(&function::CONSTRUCTOR));

pub static ASYNC_FUNCTION_PROTOTYPE: Blueprint = Blueprint::object(
    "AsyncGeneratorFunction.prototype",
    &[
        link("constructor", &ASYNC_FUNCTION),
        link("prototype", &ASYNC_PROTOTYPE),
        Member::tag("AsyncGeneratorFunction"),
    ],
)
.inheriting(Some(&function::PROTOTYPE));

pub static ASYNC_PROTOTYPE: Blueprint = Blueprint::object(
    "AsyncGenerator.prototype",
    &[
        link("constructor", &ASYNC_FUNCTION_PROTOTYPE),
        Member::method("next", 1, |cx, args| {
            resume_async_generator(cx, args.this(), ResumeMode::Next, args.get(0))
        }),
        Member::method("return", 1, |cx, args| {
            resume_async_generator(cx, args.this(), ResumeMode::Return, args.get(0))
        }),
        Member::method("throw", 1, |cx, args| {
            resume_async_generator(cx, args.this(), ResumeMode::Throw, args.get(0))
        }),
        Member::tag("AsyncGenerator"),
    ],
)
.inheriting(Some(&iterator::ASYNC_PROTOTYPE));

/// The links between these objects are not writable.
const fn link(name: &'static str, target: &'static Blueprint) -> Member {
    Member::object(name, target).with(Attributes::CONFIGURABLE)
}
