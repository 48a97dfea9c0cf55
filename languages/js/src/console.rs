//! `console`, `print` and `performance`, which only an embedder's choice adds.

use std::cell::RefCell;
use std::io::Write;
use std::rc::Rc;
use std::time::Instant;

use surmise_js_runtime::{
    Args, Attributes, Blueprint, Class, Completion, Cx, ErrorKind, Member, NativeFunction, Value,
};

use crate::inspect::inspect;

struct Terminal {
    output: RefCell<Box<dyn Write>>,
    errors: RefCell<Box<dyn Write>>,
    start: Instant,
}

static TERMINAL: Blueprint = Blueprint::object("terminal", &[]).of_class(Class::Host);

static CONSOLE: Blueprint = Blueprint::object(
    "console",
    &[
        Member::method("log", 0, log::<false>),
        Member::method("info", 0, log::<false>),
        Member::method("debug", 0, log::<false>),
        Member::method("warn", 0, log::<true>),
        Member::method("error", 0, log::<true>),
    ],
);

static PRINT: Blueprint = Blueprint::function(NativeFunction::new("print", 0, print), &[]);

static PERFORMANCE: Blueprint = Blueprint::object(
    "performance",
    &[Member::method("now", 0, |cx, _| {
        Ok((terminal(cx).start.elapsed().as_secs_f64() * 1000.0).into())
    })],
);

pub(crate) fn install(cx: &Cx<'_>, output: Box<dyn Write>, errors: Box<dyn Write>) {
    let terminal = Terminal { output: output.into(), errors: errors.into(), start: Instant::now() };
    cx.builtin(&TERMINAL).set_host_data(cx, Rc::new(terminal), 0);
    for (name, blueprint) in
        [("console", &CONSOLE), ("print", &PRINT), ("performance", &PERFORMANCE)]
    {
        cx.global().insert(cx, name, cx.builtin(blueprint), Attributes::HIDDEN);
    }
}

fn terminal(cx: &Cx<'_>) -> Rc<Terminal> {
    cx.builtin(&TERMINAL).host_data().expect("the console has been installed")
}

fn write_line<'s>(cx: &Cx<'s>, is_error: bool, words: &[String]) -> Completion<'s> {
    let terminal = terminal(cx);
    let stream = if is_error { &terminal.errors } else { &terminal.output };
    let written = stream.borrow_mut().write_all((words.join(" ") + "\n").as_bytes());
    written.map(Value::from).map_err(|error| {
        cx.throw_error(ErrorKind::Error, format_args!("Cannot write the output: {error}"))
    })
}

fn log<'s, const IS_ERROR: bool>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let word = |value: Value<'s>| {
        if value.as_string().is_some() { Ok(cx.display(value)) } else { inspect(cx, value) }
    };
    let words = args.iter().map(word).collect::<Result<Vec<_>, _>>()?;
    write_line(cx, IS_ERROR, &words)
}

fn print<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let words = args
        .iter()
        .map(|value| Ok(value.to_string(cx)?.to_rust(cx)))
        .collect::<Result<Vec<_>, _>>()?;
    write_line(cx, false, &words)
}
