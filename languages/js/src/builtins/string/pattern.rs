//! The methods of strings that take a pattern: a regular expression, or text to look for.

use super::super::prelude::*;
use super::super::regexp;
use super::this_string;

/// The method by which a pattern takes over. For `matchAll` and `replaceAll` it must be global.
fn pattern_method<'s>(
    cx: &mut Cx<'s>,
    args: Args<'s>,
    name: Name,
    must_be_global: bool,
) -> Result<Option<Value<'s>>> {
    let pattern = args.this().require_coercible(cx).and(Ok(args.get(0)))?;
    if !pattern.is_object() {
        return Ok(None);
    }
    if must_be_global && regexp::is_regexp(cx, pattern)? {
        let flags = pattern.get(cx, Name::Flags)?.require_coercible(cx)?.to_string(cx)?;
        if !regexp::has_flag(cx, flags, b'g') {
            return Err(cx.type_error("The regular expression must have the 'g' flag"));
        }
    }
    pattern.get_method(cx, name)
}

/// `match`, `matchAll` and `search`.
pub fn delegate<'s>(cx: &mut Cx<'s>, args: Args<'s>, name: Name) -> Completion<'s> {
    if let Some(method) = pattern_method(cx, args, name, name == Name::MatchAll)? {
        return cx.call(method, args.get(0), &[args.this()]);
    }
    let text = this_string(cx, args)?;
    let flags = (name == Name::MatchAll).then(|| cx.string("g"));
    regexp::create(cx, args.get(0), flags.into())?.invoke(cx, name, &[text.into()])
}

/// What takes the place of each match: the result of a function, or a template.
#[derive(Clone, Copy)]
pub enum Replacement<'s> {
    Function(Value<'s>),
    Template(Str<'s>),
}

/// One match, as a replacement sees it.
pub struct Found<'a, 's> {
    pub subject: Str<'s>,
    pub position: usize,
    /// The text of the match, then each group's text or undefined.
    pub captures: &'a [Value<'s>],
    /// The named groups, or undefined.
    pub groups: Value<'s>,
}

impl<'s> Replacement<'s> {
    pub fn new(cx: &mut Cx<'s>, value: Value<'s>) -> Result<Replacement<'s>> {
        if value.is_callable() {
            Ok(Replacement::Function(value))
        } else {
            value.to_string(cx).map(Replacement::Template)
        }
    }

    /// The text that replaces every match, if it is always the same.
    pub fn constant(self, cx: &Cx<'_>) -> Option<Str<'s>> {
        match self {
            Replacement::Template(text)
                if text.chars(cx).find(Chars::Latin1(b"$"), 0).is_none() =>
            {
                Some(text)
            }
            _ => None,
        }
    }

    pub fn append(
        self,
        cx: &mut Cx<'s>,
        found: &Found<'_, 's>,
        output: &mut StringBuilder,
    ) -> Result<()> {
        match self {
            Replacement::Template(template) => substitute(cx, template, found, output)?,
            Replacement::Function(function) => {
                let rest = [found.position.into(), found.subject.into()]
                    .into_iter()
                    .chain(found.groups.defined());
                let arguments: smallvec::SmallVec<[Value; 8]> =
                    found.captures.iter().copied().chain(rest).collect();
                output.push(cx.call(function, (), &arguments)?.to_string(cx)?.chars(cx));
            }
        }
        output.check(cx)
    }
}

/// GetSubstitution.
fn substitute<'s>(
    cx: &mut Cx<'s>,
    template: Str<'s>,
    found: &Found<'_, 's>,
    output: &mut StringBuilder,
) -> Result<()> {
    let groups = found.groups.defined().map(|groups| groups.to_object(cx)).transpose()?;
    let mut next = 0;
    while let Some(dollar) = template.chars(cx).find(Chars::Latin1(b"$"), next) {
        output.push(template.chars(cx).slice(next..dollar));
        let (text, length) =
            reference(cx, template.slice(cx, dollar..template.len()), found, groups)?;
        if let Some(text) = text.defined() {
            output.push(text.to_string(cx)?.chars(cx));
        }
        next = dollar + length;
    }
    output.push(template.chars(cx).slice(next..));
    Ok(())
}

/// What the `$` at the start of a template stands for, and how much of the template that takes.
fn reference<'s>(
    cx: &mut Cx<'s>,
    rest: Str<'s>,
    found: &Found<'_, 's>,
    groups: Option<Object<'s>>,
) -> Result<(Value<'s>, usize)> {
    let Found { subject, position, captures, .. } = *found;
    let after = subject.len().min(position + captures[0].as_string().map_or(0, Str::len));
    let (chars, dollar) = (rest.chars(cx), rest.slice(cx, 0..1).into());
    let byte = |index| chars.get(index).and_then(|unit| u8::try_from(unit).ok());
    let digit = |index| {
        byte(index).and_then(|byte| char::from(byte).to_digit(10)).map(|digit| digit as usize)
    };
    let group = |number: usize| captures.get(number).copied().filter(|_| number != 0);
    Ok(match (byte(1), digit(1)) {
        (Some(b'$'), _) => (dollar, 2),
        (Some(b'&'), _) => (captures[0], 2),
        (Some(b'`'), _) => (subject.slice(cx, 0..position).into(), 2),
        (Some(b'\''), _) => (subject.slice(cx, after..subject.len()).into(), 2),
        (Some(b'<'), _)
            if let Some((groups, end)) = groups.zip(chars.find(Chars::Latin1(b">"), 2)) =>
        {
            (groups.get(cx, rest.slice(cx, 2..end))?, end + 1)
        }
        (_, Some(first)) => {
            let long = digit(2).and_then(|second| group(first * 10 + second)).zip(Some(3));
            long.or(group(first).zip(Some(2))).unwrap_or((dollar, 1))
        }
        _ => (dollar, 1),
    })
}

pub fn replace<'s, const ALL: bool>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    if let Some(method) = pattern_method(cx, args, Name::Replace, ALL)? {
        return cx.call(method, args.get(0), &[args.this(), args.get(1)]);
    }
    let (subject, needle) = (this_string(cx, args)?, args.get(0).to_string(cx)?);
    let (replacement, mut output) = (Replacement::new(cx, args.get(1))?, StringBuilder::new());
    let (mut copied, mut next) = (0, subject.chars(cx).find(needle.chars(cx), 0));
    if next.is_none() {
        return Ok(subject.into());
    }
    while let Some(position) = next {
        let cx = &mut cx.step()?;
        output.push(subject.chars(cx).slice(copied..position));
        replacement.append(
            cx,
            &Found { subject, position, captures: &[needle.into()], groups: Value::UNDEFINED },
            &mut output,
        )?;
        copied = position + needle.len();
        next = ALL
            .then(|| subject.chars(cx).find(needle.chars(cx), copied.max(position + 1)))
            .flatten();
    }
    output.push(subject.chars(cx).slice(copied..));
    output.finish(cx).map(Value::from)
}

pub fn split_limit<'s>(cx: &mut Cx<'s>, limit: Value<'s>) -> Result<u32> {
    limit.defined().map_or(Ok(u32::MAX), |limit| limit.to_uint32(cx))
}

pub fn split<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    if let Some(method) = pattern_method(cx, args, Name::Split, false)? {
        return cx.call(method, args.get(0), &[args.this(), args.get(1)]);
    }
    let (subject, limit, separator) =
        (this_string(cx, args)?, split_limit(cx, args.get(1))?, args.get(0).to_string(cx)?);
    let (parts, mut start) = (cx.array(&[]), 0);
    for _ in 0..limit {
        let cx = &mut cx.step()?;
        let end = match args.get(0).defined() {
            Some(_) if separator.is_empty() && start == subject.len() => break,
            Some(_) if separator.is_empty() => Some(start + 1),
            Some(_) => subject.chars(cx).find(separator.chars(cx), start),
            None => None,
        };
        parts.push(cx, subject.slice(cx, start..end.unwrap_or(subject.len())))?;
        let Some(end) = end else { break };
        start = end + separator.len();
    }
    Ok(parts.into())
}
