//! `console`, `print` and `performance`, which only an embedder's choice adds.

use std::cell::RefCell;
use std::io::Write;
use std::rc::Rc;
use std::time::Instant;

use surmise_js_runtime::{
    Args, Attributes, Blueprint, Class, Completion, Cx, ErrorKind, Member, NativeFunction, Thrown,
    Value,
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
    let mut values = args.iter().peekable();
    let mut words = Vec::new();
    if let Some(format) = values.next_if(|first| first.as_string().is_some() && args.len() > 1) {
        words.push(substitute(cx, format, &mut values)?);
    }
    for value in values {
        words.push(word(cx, value)?);
    }
    write_line(cx, IS_ERROR, &words)
}

fn word<'s>(cx: &mut Cx<'s>, value: Value<'s>) -> Result<String, Thrown> {
    if value.as_string().is_some() { Ok(cx.display(value)) } else { inspect(cx, value) }
}

/// Fills in the specifiers of the Console standard, for as long as there are values.
fn substitute<'s>(
    cx: &mut Cx<'s>,
    format: Value<'s>,
    values: &mut impl Iterator<Item = Value<'s>>,
) -> Result<String, Thrown> {
    let (format, mut line) = (cx.display(format), String::new());
    let mut rest = format.as_str();
    while let Some((before, after)) = rest.split_once('%') {
        line += before;
        let specifier = after.chars().next().filter(|&letter| "sdifoOc".contains(letter));
        let Some((specifier, value)) = specifier.and_then(|letter| Some((letter, values.next()?)))
        else {
            line.push('%');
            rest = after.strip_prefix('%').unwrap_or(after);
            continue;
        };
        let value = match (specifier, value.as_string()) {
            ('d' | 'i' | 'f', Some(_)) => value.to_number(cx)?.into(),
            _ => value,
        };
        line += &match (specifier, value.as_number()) {
            ('c', _) => String::new(),
            ('i', Some(number)) => inspect(cx, number.trunc().into())?,
            ('s', _) => word(cx, value)?,
            _ => inspect(cx, value)?,
        };
        rest = &after[1..];
    }
    Ok(line + rest)
}

fn print<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let words = args
        .iter()
        .map(|value| Ok(value.to_string(cx)?.to_rust(cx)))
        .collect::<Result<Vec<_>, _>>()?;
    write_line(cx, false, &words)
}
