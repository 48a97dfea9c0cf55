//! `String`.

pub(super) mod pattern;
mod unicode;

use surmise_js_runtime::MAX_STRING_LENGTH;
use surmise_js_runtime::number::{trim_end, trim_start};

use super::prelude::*;

pub static CONSTRUCTOR: Blueprint = Blueprint::function(
    NativeFunction::constructor("String", 1, construct),
    &[
        Member::prototype(&PROTOTYPE),
        Member::known(Builtin::FromCharCode, "fromCharCode", 1, from_char_code),
        Member::method("fromCodePoint", 1, from_code_point),
        Member::method("raw", 1, raw),
    ],
);

pub static PROTOTYPE: Blueprint = Blueprint::object(
    "String.prototype",
    &[
        Member::object("constructor", &CONSTRUCTOR),
        Member::method("at", 1, at),
        Member::known(Builtin::CharAt, "charAt", 1, char_at),
        Member::known(Builtin::CharCodeAt, "charCodeAt", 1, char_code_at),
        Member::method("codePointAt", 1, code_point_at),
        Member::method("concat", 1, concat),
        Member::method("endsWith", 1, ends_with),
        Member::method("includes", 1, includes),
        Member::method("indexOf", 1, index_of),
        Member::method("lastIndexOf", 1, last_index_of),
        Member::method("localeCompare", 1, unicode::locale_compare),
        Member::method("match", 1, |cx, args| pattern::delegate(cx, args, Name::Match)),
        Member::method("matchAll", 1, |cx, args| pattern::delegate(cx, args, Name::MatchAll)),
        Member::method("normalize", 0, unicode::normalize),
        Member::method("padEnd", 1, pad::<false>),
        Member::method("padStart", 1, pad::<true>),
        Member::method("repeat", 1, repeat),
        Member::method("replace", 2, pattern::replace::<false>),
        Member::method("replaceAll", 2, pattern::replace::<true>),
        Member::method("search", 1, |cx, args| pattern::delegate(cx, args, Name::Search)),
        Member::method("slice", 2, slice),
        Member::method("split", 2, pattern::split),
        Member::method("startsWith", 1, starts_with),
        Member::method("substr", 2, substr),
        Member::method("substring", 2, substring),
        Member::method("toLocaleLowerCase", 0, unicode::to_lower_case),
        Member::method("toLocaleUpperCase", 0, unicode::to_upper_case),
        Member::method("toLowerCase", 0, unicode::to_lower_case),
        Member::method("toString", 0, value_of),
        Member::method("toUpperCase", 0, unicode::to_upper_case),
        Member::method("trim", 0, trim::<true, true>),
        Member::object("trimEnd", &TRIM_END),
        Member::object("trimLeft", &TRIM_START),
        Member::object("trimRight", &TRIM_END),
        Member::object("trimStart", &TRIM_START),
        Member::method("valueOf", 0, value_of),
        Member::method("[Symbol.iterator]", 0, iterate).keyed(Name::Iterator),
    ],
)
.of_class(Class::String);

static TRIM_START: Blueprint =
    Blueprint::function(NativeFunction::new("trimStart", 0, trim::<true, false>), &[]);
static TRIM_END: Blueprint =
    Blueprint::function(NativeFunction::new("trimEnd", 0, trim::<false, true>), &[]);

static ITERATOR_PROTOTYPE: Blueprint = Blueprint::object(
    "StringIterator.prototype",
    &[Member::method("next", 0, next), Member::tag("String Iterator")],
)
.inheriting(Some(&super::iterator::PROTOTYPE));

fn construct<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let text = match args.get(0).as_symbol() {
        Some(symbol) if args.new_target().is_undefined() => {
            super::symbol::descriptive_string(cx, symbol)?
        }
        _ if args.is_empty() => cx.string(""),
        _ => args.get(0).to_string(cx)?,
    };
    super::wrap_if_new(cx, args, text.into(), Class::String, &PROTOTYPE)
}

fn from_char_code<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let units = args
        .iter()
        .map(|code| Ok(code.to_uint32(cx)? as u16))
        .collect::<Result<smallvec::SmallVec<[u16; 8]>>>()?;
    Ok(cx.string_of(Chars::Utf16(&units)).into())
}

fn from_code_point<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let mut text = StringBuilder::new();
    for argument in args.iter() {
        let code = argument.to_number(cx)?;
        match char::from_u32(code as u32) {
            _ if code.fract() != 0.0 || !(0.0..=1_114_111.0).contains(&code) => {
                return Err(cx.range_error(format_args!("Invalid code point {}", cx.display(code))));
            }
            Some(character) => text.push_char(character),
            None => text.push_unit(code as u16),
        }
    }
    text.finish(cx).map(Value::from)
}

fn raw<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let pieces = args.get(0).to_object(cx)?.get(cx, Name::Raw)?.to_object(cx)?;
    let (mut text, mut substitutions) = (StringBuilder::new(), args.iter().skip(1));
    for index in 0..pieces.length(cx)? {
        let cx = &mut cx.step()?;
        if let Some(substitution) = (index != 0).then(|| substitutions.next()).flatten() {
            text.push(substitution.to_string(cx)?.chars(cx));
        }
        text.push(pieces.get(cx, index)?.to_string(cx)?.chars(cx));
        text.check(cx)?;
    }
    text.finish(cx).map(Value::from)
}

/// The receiver, converted to a string.
#[inline(always)]
fn this_string<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Result<Str<'s>> {
    args.this().as_string().map_or_else(|| args.this().require_coercible(cx)?.to_string(cx), Ok)
}

fn value_of<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    super::this_primitive(cx, args, Class::String, Value::as_string).map(Value::from)
}

/// The receiver, and the first argument if that is one of its indices.
#[inline(always)]
fn position<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Result<(Str<'s>, Option<usize>)> {
    let text = this_string(cx, args)?;
    let index = args
        .get(0)
        .as_int()
        .map_or_else(|| args.get(0).to_integer(cx).map(|index| index as i32), Ok)?;
    Ok((text, usize::try_from(index).ok().filter(|&index| index < text.len())))
}

/// An argument that is a position, clamped to a string. Undefined gives the default.
#[inline]
fn clamped<'s>(cx: &mut Cx<'s>, value: Value<'s>, text: Str<'s>, default: usize) -> Result<usize> {
    value
        .defined()
        .map_or(Ok(default), |value| Ok((value.to_integer(cx)? as usize).min(text.len())))
}

fn at<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let text = this_string(cx, args)?;
    let index = super::element_index(args.get(0).to_integer(cx)?, text.len() as u64);
    Ok(index.map(|index| text.slice(cx, index as usize..index as usize + 1)).into())
}

fn char_at<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let (text, index) = position(cx, args)?;
    Ok(text.slice(cx, index.map_or(0..0, |index| index..index + 1)).into())
}

fn char_code_at<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let (text, index) = position(cx, args)?;
    Ok(index
        .and_then(|index| text.chars(cx).get(index))
        .map_or(f64::NAN.into(), |unit| i32::from(unit).into()))
}

fn code_point_at<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let (text, index) = position(cx, args)?;
    Ok(index.and_then(|index| text.chars(cx).code_point(index)).map(|(code, _)| code).into())
}

fn concat<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    args.iter()
        .try_fold(this_string(cx, args)?, |text, more| {
            more.to_string(cx).and_then(|more| text.concat(cx, more))
        })
        .map(Value::from)
}

/// The receiver, and the string to look for in it, which must not be a regular expression.
fn haystack_and_needle<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Result<(Str<'s>, Str<'s>)> {
    let text = this_string(cx, args)?;
    if super::regexp::is_regexp(cx, args.get(0))? {
        return Err(cx.type_error("This method cannot search for a regular expression"));
    }
    Ok((text, args.get(0).to_string(cx)?))
}

fn starts_with<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let (text, needle) = haystack_and_needle(cx, args)?;
    let start = clamped(cx, args.get(1), text, 0)?;
    Ok(text.chars(cx).has_at(start, needle.chars(cx)).into())
}

fn ends_with<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let (text, needle) = haystack_and_needle(cx, args)?;
    let start = clamped(cx, args.get(1), text, text.len())?.checked_sub(needle.len());
    Ok(start.is_some_and(|start| text.chars(cx).has_at(start, needle.chars(cx))).into())
}

fn includes<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let (text, needle) = haystack_and_needle(cx, args)?;
    let start = clamped(cx, args.get(1), text, 0)?;
    Ok(text.chars(cx).find(needle.chars(cx), start).is_some().into())
}

fn index_of<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let (text, needle) = (this_string(cx, args)?, args.get(0).to_string(cx)?);
    let start = clamped(cx, args.get(1), text, 0)?;
    Ok(text.chars(cx).find(needle.chars(cx), start).map_or((-1).into(), Value::from))
}

fn last_index_of<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let (text, needle, last) =
        (this_string(cx, args)?, args.get(0).to_string(cx)?, args.get(1).to_number(cx)?);
    let last = if last.is_nan() { usize::MAX } else { last as usize };
    Ok(text.chars(cx).rfind(needle.chars(cx), last).map_or((-1).into(), Value::from))
}

/// Copies of a string that is not empty, cut to a length.
fn repeated<'s>(cx: &Cx<'s>, text: Str<'s>, length: f64) -> Result<Str<'s>> {
    if length > MAX_STRING_LENGTH as f64 {
        return Err(cx.string_too_long());
    }
    let (count, rest) = (length as usize / text.len(), length as usize % text.len());
    // Each bit of the count doubles what there is, and may add one more copy.
    let mut result = cx.string("");
    for bit in (0..usize::BITS - count.leading_zeros()).rev() {
        result = result.concat(cx, result)?;
        if count >> bit & 1 != 0 {
            result = result.concat(cx, text)?;
        }
    }
    result.concat(cx, text.slice(cx, 0..rest))
}

fn pad<'s, const AT_START: bool>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let text = this_string(cx, args)?;
    let missing = args.get(0).to_length(cx)?.saturating_sub(text.len() as u64);
    let filler = args
        .get(1)
        .defined()
        .filter(|_| missing != 0)
        .unwrap_or_else(|| cx.string(" ").into())
        .to_string(cx)?;
    let padding = if filler.is_empty() { filler } else { repeated(cx, filler, missing as f64)? };
    if AT_START { padding.concat(cx, text) } else { text.concat(cx, padding) }.map(Value::from)
}

fn repeat<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    match (this_string(cx, args)?, args.get(0).to_integer(cx)?) {
        (_, count) if count < 0.0 || count.is_infinite() => {
            Err(cx.range_error(format_args!("Invalid count {}", cx.display(count))))
        }
        (text, _) if text.is_empty() => Ok(text.into()),
        (text, count) => repeated(cx, text, count * text.len() as f64).map(Value::from),
    }
}

fn slice<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let text = this_string(cx, args)?;
    let (start, end) = (
        relative_index(cx, args.get(0), text.len() as u64)?,
        relative_end(cx, args.get(1), text.len() as u64)?,
    );
    Ok(text.slice(cx, start as usize..end.max(start) as usize).into())
}

fn substr<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let text = this_string(cx, args)?;
    let start = relative_index(cx, args.get(0), text.len() as u64)? as usize;
    let count = clamped(cx, args.get(1), text, text.len())?;
    Ok(text.slice(cx, start..text.len().min(start + count)).into())
}

fn substring<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let text = this_string(cx, args)?;
    let (start, end) =
        (clamped(cx, args.get(0), text, 0)?, clamped(cx, args.get(1), text, text.len())?);
    Ok(text.slice(cx, start.min(end)..start.max(end)).into())
}

fn trim<'s, const START: bool, const END: bool>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let text = this_string(cx, args)?;
    let rest = if START { trim_start(text.chars(cx)) } else { text.chars(cx) };
    let start = text.len() - rest.len();
    Ok(text.slice(cx, start..start + if END { trim_end(rest) } else { rest }.len()).into())
}

fn iterate<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let (text, iterator) = (
        this_string(cx, args)?,
        cx.instance(Class::StringIterator, cx.builtin(&ITERATOR_PROTOTYPE)),
    );
    iterator.set_internal(cx, 0, text);
    Ok(iterator.into())
}

fn next<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let iterator = args.this().require_instance(cx, Class::StringIterator)?;
    let (text, start) =
        (iterator.internal(cx, 0).to_string(cx)?, iterator.internal(cx, 1).to_length(cx)? as usize);
    let Some((_, length)) = text.chars(cx).code_point(start) else {
        return Ok(cx.iterator_result((), true));
    };
    iterator.set_internal(cx, 1, start + length);
    Ok(cx.iterator_result(text.slice(cx, start..start + length), false))
}
