//! `RegExp`.

mod program;
mod protocol;

use std::ops::Range;
use std::rc::Rc;

use super::prelude::*;
use program::{Captures, FLAGS, Program};

// The internal slots.
const SOURCE: u8 = 0;
const FLAG_TEXT: u8 = 1;

macro_rules! legacy {
    ($($name:literal => $part:expr),+ $(,)?) => {[
        Member::prototype(&PROTOTYPE),
        SPECIES,
        $(Member::getter($name, |cx, _| last_match(cx, $part)),)+
    ]};
}

pub static CONSTRUCTOR: Blueprint = Blueprint::function(
    NativeFunction::constructor("RegExp", 2, construct),
    &legacy! {
        "$1" => Part::Group(1), "$2" => Part::Group(2), "$3" => Part::Group(3),
        "$4" => Part::Group(4), "$5" => Part::Group(5), "$6" => Part::Group(6),
        "$7" => Part::Group(7), "$8" => Part::Group(8), "$9" => Part::Group(9),
        "lastMatch" => Part::Group(0), "$&" => Part::Group(0),
        "leftContext" => Part::Before, "$`" => Part::Before,
        "rightContext" => Part::After, "$'" => Part::After,
    },
);

static PROTOTYPE: Blueprint = Blueprint::object(
    "RegExp.prototype",
    &[
        Member::object("constructor", &CONSTRUCTOR),
        Member::method("compile", 2, compile),
        Member::getter("dotAll", flag::<b's'>),
        Member::method("exec", 1, exec),
        Member::getter("flags", flags),
        Member::getter("global", flag::<b'g'>),
        Member::getter("hasIndices", flag::<b'd'>),
        Member::getter("ignoreCase", flag::<b'i'>),
        Member::getter("multiline", flag::<b'm'>),
        Member::getter("source", source),
        Member::getter("sticky", flag::<b'y'>),
        Member::method("test", 1, protocol::test),
        Member::method("toString", 0, to_string),
        Member::getter("unicode", flag::<b'u'>),
        Member::method("[Symbol.match]", 1, protocol::r#match).keyed(Name::Match),
        Member::method("[Symbol.matchAll]", 1, protocol::match_all).keyed(Name::MatchAll),
        Member::method("[Symbol.replace]", 2, protocol::replace).keyed(Name::Replace),
        Member::method("[Symbol.search]", 1, protocol::search).keyed(Name::Search),
        Member::method("[Symbol.split]", 2, protocol::split).keyed(Name::Split),
    ],
);

pub static CREATE_LITERAL: Blueprint = Blueprint::function(
    NativeFunction::new("create a literal", 2, |cx, args| {
        let Some(original) = args.get(0).as_instance(Class::RegExp) else {
            return create(cx, args.get(0), args.get(1));
        };
        Ok(cx.copy_of_regexp(original).into())
    }),
    &[],
);

/// IsRegExp.
pub fn is_regexp<'s>(cx: &mut Cx<'s>, value: Value<'s>) -> Result<bool> {
    let Some(object) = value.as_object() else { return Ok(false) };
    Ok(object
        .get(cx, Name::Match)?
        .defined()
        .map_or(object.class() == Class::RegExp, Value::is_truthy))
}

pub fn has_flag(cx: &Cx<'_>, flags: Str<'_>, flag: u8) -> bool {
    flags.chars(cx).units().any(|unit| unit == u16::from(flag))
}

/// RegExpCreate.
pub fn create<'s>(cx: &mut Cx<'s>, pattern: Value<'s>, flags: Value<'s>) -> Completion<'s> {
    allocate(cx, Value::UNDEFINED).and_then(|regexp| initialize(cx, regexp, pattern, flags))
}

fn allocate<'s>(cx: &mut Cx<'s>, new_target: Value<'s>) -> Result<Object<'s>> {
    let regexp = cx.instance_for(new_target, Class::RegExp, &PROTOTYPE)?;
    regexp.insert(cx, Name::LastIndex, 0, Attributes::WRITABLE);
    Ok(regexp)
}

/// RegExpInitialize.
fn initialize<'s>(
    cx: &mut Cx<'s>,
    regexp: Object<'s>,
    pattern: Value<'s>,
    flags: Value<'s>,
) -> Completion<'s> {
    let mut text =
        |value: Value<'s>| value.defined().unwrap_or(Name::Empty.value(cx)).to_string(cx);
    let (source, flags) = (text(pattern)?, text(flags)?);
    regexp.set_host_data(cx, Program::compile(cx, source, flags)?, 256 + source.len() * 32);
    regexp.set_internal(cx, SOURCE, source);
    regexp.set_internal(cx, FLAG_TEXT, flags);
    regexp.set(cx, Name::LastIndex, 0).and(Ok(regexp.into()))
}

fn construct<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let (mut pattern, mut flags) = (args.get(0), args.get(1));
    let acts_as_regexp = is_regexp(cx, pattern)?;
    let is_conversion = args.new_target().is_undefined() && acts_as_regexp && flags.is_undefined();
    if is_conversion && pattern.get(cx, Name::Constructor)?.is_identical(cx, args.callee()) {
        return Ok(pattern);
    }
    if let Some(original) = pattern.as_instance(Class::RegExp) {
        (pattern, flags) = (
            original.internal(cx, SOURCE),
            flags.defined().unwrap_or_else(|| original.internal(cx, FLAG_TEXT)),
        );
    } else if acts_as_regexp {
        (pattern, flags) = (
            pattern.get(cx, "source")?,
            flags.defined().map_or_else(|| pattern.get(cx, Name::Flags), Ok)?,
        );
    }
    allocate(cx, args.new_target()).and_then(|regexp| initialize(cx, regexp, pattern, flags))
}

/// Annex B.2.4.
fn compile<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let regexp = args.this().require_instance(cx, Class::RegExp)?;
    match args.get(0).as_instance(Class::RegExp) {
        Some(_) if !args.get(1).is_undefined() => {
            Err(cx.type_error("A regular expression brings its own flags"))
        }
        Some(original) => {
            initialize(cx, regexp, original.internal(cx, SOURCE), original.internal(cx, FLAG_TEXT))
        }
        None => initialize(cx, regexp, args.get(0), args.get(1)),
    }
}

fn program_of(cx: &Cx<'_>, value: Value<'_>) -> Result<Rc<Program>> {
    value
        .as_instance(Class::RegExp)
        .and_then(Object::host_data)
        .ok_or_else(|| cx.expected("a regular expression", value))
}

fn is_prototype(cx: &Cx<'_>, value: Value<'_>) -> bool {
    value.as_instance(Class::Ordinary).is_some_and(|object| object == cx.builtin(&PROTOTYPE))
}

fn flag<'s, const FLAG: u8>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    if is_prototype(cx, args.this()) {
        Ok(Value::UNDEFINED)
    } else {
        Ok(program_of(cx, args.this())?.has(FLAG).into())
    }
}

fn flags<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let (object, mut text) = (args.this().require_object(cx)?, Vec::new());
    for (flag, property) in FLAGS {
        text.extend(object.get(cx, property)?.is_truthy().then_some(flag));
    }
    Ok(cx.string_of(Chars::Latin1(&text)).into())
}

/// The pattern, escaped so that it could stand in a literal.
fn source<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let pattern = (!is_prototype(cx, args.this()))
        .then(|| args.this().require_instance(cx, Class::RegExp))
        .transpose()?;
    let Some(pattern) =
        pattern.and_then(|it| it.internal(cx, SOURCE).as_string()).filter(|it| !it.is_empty())
    else {
        return Ok(cx.string("(?:)").into());
    };
    let (mut text, mut is_escaped, mut in_class) = (StringBuilder::new(), false, false);
    for unit in pattern.chars(cx).units() {
        let character = char::from_u32(unit.into()).unwrap_or('\0');
        let escape = match character {
            '/' if !in_class => Some("/"),
            '\n' => Some("n"),
            '\r' => Some("r"),
            '\u{2028}' => Some("u2028"),
            '\u{2029}' => Some("u2029"),
            _ => None,
        };
        match escape {
            Some(escape) => [if is_escaped { "" } else { "\\" }, escape]
                .into_iter()
                .for_each(|part| text.push_str(part)),
            None => text.push_unit(unit),
        }
        in_class =
            if is_escaped { in_class } else { character == '[' || in_class && character != ']' };
        is_escaped = !is_escaped && character == '\\';
    }
    text.finish(cx).map(Value::from)
}

fn to_string<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let (object, mut text) = (args.this().require_object(cx)?, StringBuilder::new());
    for property in ["source", "flags"] {
        text.push_unit(b'/');
        text.push(object.get(cx, property)?.to_string(cx)?.chars(cx));
    }
    text.finish(cx).map(Value::from)
}

#[derive(Clone, Copy)]
enum Part {
    Group(usize),
    Before,
    After,
}

/// A part of the last successful match. Browsers have these, and older libraries use them.
fn last_match<'s>(cx: &Cx<'s>, part: Part) -> Completion<'s> {
    let shared = &program::shared(cx).matching;
    let subject = shared
        .last_subject
        .get()
        .and_then(|it| it.get(cx).as_string())
        .unwrap_or_else(|| cx.string(""));
    let group = |number: usize| {
        shared.last_captures.borrow().get(number).cloned().flatten().unwrap_or_default()
    };
    let range = match part {
        Part::Group(number) => group(number),
        Part::Before => 0..group(0).start,
        Part::After => group(0).end..subject.len(),
    };
    Ok(subject.slice(cx, range).into())
}

fn whole(captures: &Captures) -> Range<usize> {
    captures[0].clone().unwrap_or_default()
}

/// The part of RegExpBuiltinExec that matches, and reads and writes `lastIndex`.
fn advance<'s>(
    cx: &mut Cx<'s>,
    regexp: Object<'s>,
    subject: Str<'s>,
) -> Result<Option<(Rc<Program>, Captures)>> {
    let last_index = regexp.get(cx, Name::LastIndex)?.to_length(cx)?;
    let program = program_of(cx, regexp.into())?;
    let uses_index = program.has(b'g') || program.has(b'y');
    let start = if uses_index { usize::try_from(last_index).unwrap_or(usize::MAX) } else { 0 };
    let captures = program.find(cx, subject, start, program.has(b'y'));
    if uses_index {
        regexp.set(
            cx,
            Name::LastIndex,
            captures.as_ref().map_or(0, |captures| whole(captures).end),
        )?;
    }
    Ok(captures.map(|captures| (program, captures)))
}

type Values<'s> = smallvec::SmallVec<[Value<'s>; 8]>;

fn captured_texts<'s>(cx: &Cx<'s>, subject: Str<'s>, captures: &Captures) -> Values<'s> {
    captures
        .iter()
        .map(|range| range.clone().map(|range| subject.slice(cx, range)).into())
        .collect()
}

/// An object with the value of each named group, or undefined if there are none.
fn named_groups<'s>(cx: &Cx<'s>, program: &Program, values: &[Value<'s>]) -> Value<'s> {
    if program.names.is_empty() {
        return Value::UNDEFINED;
    }
    let groups = cx.instance(Class::Ordinary, None);
    program.names.iter().for_each(|(name, number)| {
        groups.insert(cx, name.as_str(), values[*number], Attributes::PLAIN)
    });
    groups.into()
}

/// RegExpBuiltinExec.
fn builtin_exec<'s>(cx: &mut Cx<'s>, regexp: Object<'s>, subject: Str<'s>) -> Completion<'s> {
    let Some((program, captures)) = advance(cx, regexp, subject)? else { return Ok(Value::NULL) };
    let texts = captured_texts(cx, subject, &captures);
    let result = cx.match_result(
        &texts,
        whole(&captures).start,
        subject,
        named_groups(cx, &program, &texts),
    );
    if program.has(b'd') {
        let pairs: Values = captures
            .into_iter()
            .map(|range| range.map(|it| cx.array(&[it.start.into(), it.end.into()])).into())
            .collect();
        let indices = cx.array(&pairs);
        indices.insert(cx, Name::Groups, named_groups(cx, &program, &pairs), Attributes::PLAIN);
        result.insert(cx, "indices", indices, Attributes::PLAIN);
    }
    Ok(result.into())
}

fn exec<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let (regexp, subject) =
        (args.this().require_instance(cx, Class::RegExp)?, args.get(0).to_string(cx)?);
    builtin_exec(cx, regexp, subject)
}
