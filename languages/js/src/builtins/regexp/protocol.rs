//! The methods that work on anything that has `exec`.
//!
//! Each has a short way for a regular expression that no script has tampered with, which skips the
//! result objects, and the long way that the specification spells out.

use super::super::string::pattern::{Found, Replacement, split_limit};
use super::*;

static ITERATOR_PROTOTYPE: Blueprint = Blueprint::object(
    "RegExpStringIterator.prototype",
    &[Member::method("next", 0, next), Member::tag("RegExp String Iterator")],
)
.inheriting(Some(&super::super::iterator::PROTOTYPE));

/// The program of a regular expression none of whose properties can run JavaScript.
fn untampered(cx: &Cx<'_>, regexp: Object<'_>) -> Option<Rc<Program>> {
    let prototype = cx.builtin(&PROTOTYPE);
    let is_plain = regexp.is_bare_instance(cx, prototype, 1) && prototype.is_pristine(cx);
    regexp.host_data().filter(|_| {
        is_plain && regexp.peek(cx, Name::LastIndex).is_some_and(|index| index.as_int().is_some())
    })
}

/// RegExpExec.
fn execute<'s>(
    cx: &mut Cx<'s>,
    regexp: Object<'s>,
    subject: Str<'s>,
) -> Result<Option<Object<'s>>> {
    let method = if untampered(cx, regexp).is_some() {
        Value::UNDEFINED
    } else {
        regexp.get(cx, Name::Exec)?
    };
    let result = match method.is_callable() {
        true => cx.call(method, regexp, &[subject.into()])?,
        false => builtin_exec(cx, regexp.value().require_instance(cx, Class::RegExp)?, subject)?,
    };
    super::super::object::prototype_argument(cx, result)
}

fn operands<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Result<(Object<'s>, Str<'s>)> {
    Ok((args.this().require_object(cx)?, args.get(0).to_string(cx)?))
}

fn flag_text<'s>(cx: &mut Cx<'s>, regexp: Object<'s>) -> Result<Str<'s>> {
    regexp.get(cx, Name::Flags)?.to_string(cx)
}

/// AdvanceStringIndex.
fn after(cx: &Cx<'_>, subject: Str<'_>, index: u64, is_unicode: bool) -> u64 {
    let code_point = usize::try_from(index)
        .ok()
        .filter(|_| is_unicode)
        .and_then(|index| subject.chars(cx).code_point(index));
    index + code_point.map_or(1, |(_, length)| length as u64)
}

/// The text of a global match. If it is empty, `lastIndex` moves on so that the next one differs.
fn step_past<'s>(
    cx: &mut Cx<'s>,
    regexp: Object<'s>,
    subject: Str<'s>,
    result: Object<'s>,
    is_unicode: bool,
) -> Result<Str<'s>> {
    let text = result.get(cx, 0)?.to_string(cx)?;
    if text.is_empty() {
        let index = regexp.get(cx, Name::LastIndex)?.to_length(cx)?;
        regexp.set(cx, Name::LastIndex, after(cx, subject, index, is_unicode))?;
    }
    Ok(text)
}

/// The matches of an untampered global expression, one after the other.
struct Matches<'a> {
    program: &'a Program,
    next: usize,
}

impl Matches<'_> {
    fn next(&mut self, cx: &Cx<'_>, subject: Str<'_>) -> Option<Captures> {
        let captures = self.program.find(cx, subject, self.next, self.program.has(b'y'))?;
        let range = whole(&captures);
        self.next = if range.is_empty() {
            after(cx, subject, range.end as u64, self.program.has(b'u')) as usize
        } else {
            range.end
        };
        Some(captures)
    }
}

pub fn test<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let (regexp, subject) = operands(cx, args)?;
    let is_plain = untampered(cx, regexp).is_some();
    Ok(if is_plain {
        advance(cx, regexp, subject)?.is_some()
    } else {
        execute(cx, regexp, subject)?.is_some()
    }
    .into())
}

pub fn r#match<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let (regexp, subject) = operands(cx, args)?;
    let program = untampered(cx, regexp);
    let flags = if program.is_some() {
        regexp.internal(cx, FLAG_TEXT).to_string(cx)?
    } else {
        flag_text(cx, regexp)?
    };
    if !has_flag(cx, flags, b'g') {
        return Ok(execute(cx, regexp, subject)?.map_or(Value::NULL, Value::from));
    }
    regexp.set(cx, Name::LastIndex, 0)?;
    let (texts, mut matches) =
        (cx.array(&[]), program.as_deref().map(|program| Matches { program, next: 0 }));
    loop {
        let cx = &mut cx.step()?;
        let text = match &mut matches {
            Some(matches) => {
                matches.next(cx, subject).map(|captures| subject.slice(cx, whole(&captures)))
            }
            None => execute(cx, regexp, subject)?
                .map(|result| step_past(cx, regexp, subject, result, has_flag(cx, flags, b'u')))
                .transpose()?,
        };
        let Some(text) = text else { break };
        texts.push(cx, text)?;
    }
    Ok(if texts.length(cx)? == 0 { Value::NULL } else { texts.into() })
}

pub fn match_all<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let (regexp, subject) = operands(cx, args)?;
    let (constructor, flags) =
        (regexp.species(cx, cx.builtin(&CONSTRUCTOR))?, flag_text(cx, regexp)?);
    let matcher = cx.construct(constructor, &[regexp.into(), flags.into()])?;
    let last_index = regexp.get(cx, Name::LastIndex)?.to_length(cx)?;
    matcher.set(cx, Name::LastIndex, last_index)?;
    let iterator = cx.instance(Class::RegExpStringIterator, cx.builtin(&ITERATOR_PROTOTYPE));
    let slots: [Value; 4] = [
        matcher.into(),
        subject.into(),
        has_flag(cx, flags, b'g').into(),
        has_flag(cx, flags, b'u').into(),
    ];
    (0..).zip(slots).for_each(|(slot, value)| iterator.set_internal(cx, slot, value));
    Ok(iterator.into())
}

fn next<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let iterator = args.this().require_instance(cx, Class::RegExpStringIterator)?;
    let [matcher, subject, is_global, is_unicode] =
        [0, 1, 2, 3].map(|slot| iterator.internal(cx, slot));
    let Some((matcher, subject)) = matcher.as_object().zip(subject.as_string()) else {
        return Ok(cx.iterator_result((), true));
    };
    let result = execute(cx, matcher, subject)?;
    match result.filter(|_| is_global.is_truthy()) {
        Some(result) => drop(step_past(cx, matcher, subject, result, is_unicode.is_truthy())?),
        None => iterator.set_internal(cx, 0, ()),
    }
    Ok(cx.iterator_result(result, result.is_none()))
}

pub fn search<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let (regexp, subject) = operands(cx, args)?;
    let previous = regexp.get(cx, Name::LastIndex)?;
    if !previous.is_same(cx, 0.into()) {
        regexp.set(cx, Name::LastIndex, 0)?;
    }
    let result = execute(cx, regexp, subject)?;
    if !regexp.get(cx, Name::LastIndex)?.is_same(cx, previous) {
        regexp.set(cx, Name::LastIndex, previous)?;
    }
    result.map_or(Ok((-1).into()), |result| result.get(cx, Name::Index))
}

pub fn replace<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let ((regexp, subject), replacement) =
        (operands(cx, args)?, Replacement::new(cx, args.get(1))?);
    let Some(program) = untampered(cx, regexp) else {
        return replace_observably(cx, regexp, subject, replacement);
    };
    let mut matches = Matches { program: &program, next: 0 };
    let mut next = match program.has(b'g') {
        true => regexp.set(cx, Name::LastIndex, 0).map(|()| matches.next(cx, subject))?,
        false => advance(cx, regexp, subject)?.map(|(_, captures)| captures),
    };
    if next.is_none() {
        return Ok(subject.into());
    }
    let (constant, mut output, mut copied) = (replacement.constant(cx), StringBuilder::new(), 0);
    while let Some(captures) = next {
        let (cx, range) = (&mut cx.step()?, whole(&captures));
        output.push(subject.chars(cx).slice(copied..range.start.max(copied)));
        if let Some(constant) = constant {
            output.push(constant.chars(cx));
        } else {
            let texts = captured_texts(cx, subject, &captures);
            let groups = named_groups(cx, &program, &texts);
            replacement.append(
                cx,
                &Found { subject, position: range.start, captures: &texts, groups },
                &mut output,
            )?;
        }
        copied = range.end;
        next = program.has(b'g').then(|| matches.next(cx, subject)).flatten();
    }
    output.push(subject.chars(cx).slice(copied..));
    output.finish(cx).map(Value::from)
}

fn replace_observably<'s>(
    cx: &mut Cx<'s>,
    regexp: Object<'s>,
    subject: Str<'s>,
    replacement: Replacement<'s>,
) -> Completion<'s> {
    let flags = flag_text(cx, regexp)?;
    let (is_global, mut results) = (has_flag(cx, flags, b'g'), Vec::new());
    if is_global {
        regexp.set(cx, Name::LastIndex, 0)?;
    }
    while let Some(result) = execute(cx, regexp, subject)? {
        results.push(result);
        if !is_global {
            break;
        }
        let cx = &mut cx.step()?;
        step_past(cx, regexp, subject, result, has_flag(cx, flags, b'u'))?;
    }
    let (mut output, mut copied) = (StringBuilder::new(), 0);
    for result in results {
        let cx = &mut cx.step()?;
        let (count, text) =
            (super::super::list_length(cx, result)?, result.get(cx, 0)?.to_string(cx)?);
        let position = (result.get(cx, Name::Index)?.to_integer(cx)? as usize).min(subject.len());
        let mut captures = vec![text.into()];
        for index in 1..count {
            captures.push(
                result
                    .get(cx, index)?
                    .defined()
                    .map(|capture| capture.to_string(cx))
                    .transpose()?
                    .into(),
            );
        }
        let (groups, mut replaced) = (result.get(cx, Name::Groups)?, StringBuilder::new());
        replacement.append(
            cx,
            &Found { subject, position, captures: &captures, groups },
            &mut replaced,
        )?;
        if position >= copied {
            output.push(subject.chars(cx).slice(copied..position));
            output.push(replaced.chars());
            copied = position + text.len();
        }
    }
    output.push(subject.chars(cx).slice(copied.min(subject.len())..));
    output.finish(cx).map(Value::from)
}

/// Finds the separators for `split`.
enum Splitter<'s> {
    Plain(Rc<Program>),
    /// A sticky copy of the expression, and whether it is Unicode.
    Observable(Object<'s>, bool),
}

impl<'s> Splitter<'s> {
    fn new(cx: &mut Cx<'s>, regexp: Object<'s>, limit: Value<'s>) -> Result<Splitter<'s>> {
        let plain = cx.builtin(&CONSTRUCTOR);
        if let Some(program) =
            untampered(cx, regexp).filter(|_| plain.is_pristine(cx) && !limit.is_object())
        {
            return Ok(Splitter::Plain(program));
        }
        let (constructor, flags) = (regexp.species(cx, plain)?, flag_text(cx, regexp)?);
        let sticky =
            if has_flag(cx, flags, b'y') { flags } else { flags.concat(cx, cx.string("y"))? };
        Ok(Splitter::Observable(
            cx.construct(constructor, &[regexp.into(), sticky.into()])?,
            has_flag(cx, flags, b'u'),
        ))
    }

    /// The first separator that starts before the end of the subject and does not end at `start`,
    /// with the texts of its groups.
    fn find<'t>(
        &self,
        cx: &mut Cx<'t>,
        subject: Str<'t>,
        start: usize,
    ) -> Result<Option<(Range<usize>, Values<'t>)>>
    where
        's: 't,
    {
        let mut position = start;
        while position < subject.len() {
            let is_unicode = match *self {
                Splitter::Plain(ref program) => {
                    let Some(captures) = program
                        .find(cx, subject, position, false)
                        .filter(|it| whole(it).start < subject.len())
                    else {
                        break;
                    };
                    if whole(&captures).end != start {
                        return Ok(Some((
                            whole(&captures),
                            captured_texts(cx, subject, &captures)[1..].into(),
                        )));
                    }
                    program.has(b'u')
                }
                Splitter::Observable(regexp, is_unicode) => {
                    regexp.set(cx, Name::LastIndex, position)?;
                    if let Some(result) = execute(cx, regexp, subject)? {
                        let end = regexp
                            .get(cx, Name::LastIndex)?
                            .to_length(cx)?
                            .min(subject.len() as u64) as usize;
                        if end != start {
                            let count = super::super::list_length(cx, result)?;
                            return Ok(Some((
                                position..end,
                                (1..count)
                                    .map(|index| result.get(cx, index))
                                    .collect::<Result<_>>()?,
                            )));
                        }
                    }
                    is_unicode
                }
            };
            position = after(cx, subject, position as u64, is_unicode) as usize;
        }
        Ok(None)
    }
}

pub fn split<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let (regexp, subject) = operands(cx, args)?;
    let (splitter, limit) =
        (Splitter::new(cx, regexp, args.get(1))?, split_limit(cx, args.get(1))?);
    let (parts, mut count, mut start) = (cx.array(&[]), 0, 0);
    let is_all_separator = limit != 0
        && subject.is_empty()
        && match splitter {
            Splitter::Plain(ref program) => program.find(cx, subject, 0, false).is_some(),
            Splitter::Observable(regexp, _) => execute(cx, regexp, subject)?.is_some(),
        };
    while count < limit && !is_all_separator {
        let cx = &mut cx.step()?;
        let (separator, groups) = splitter.find(cx, subject, start)?.unzip();
        let part = subject
            .slice(cx, start..separator.as_ref().map_or(subject.len(), |it| it.start.max(start)));
        for value in [part.into()]
            .into_iter()
            .chain(groups.unwrap_or_default())
            .take((limit - count) as usize)
        {
            parts.push(cx, value)?;
            count += 1;
        }
        let Some(separator) = separator else { break };
        start = separator.end;
    }
    Ok(parts.into())
}
