//! The methods of strings that need Unicode's tables.

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::super::prelude::*;
use super::this_string;

/// Transforms each well-formed run of a string, and keeps its lone surrogates.
fn transform<'s>(cx: &Cx<'s>, text: Str<'s>, convert: fn(&str) -> String) -> Completion<'s> {
    if let Some(ascii) = text.as_ascii(cx) {
        return Ok(cx.string(&convert(ascii)).into());
    }
    let (mut result, mut run) = (StringBuilder::new(), String::new());
    for character in text.chars(cx).decode() {
        match character {
            Ok(character) => run.push(character),
            Err(surrogate) => {
                result.push_str(&convert(&std::mem::take(&mut run)));
                result.push_unit(surrogate);
            }
        }
    }
    result.push_str(&convert(&run));
    result.finish(cx).map(Value::from)
}

pub fn to_lower_case<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    this_string(cx, args).and_then(|text| transform(cx, text, str::to_lowercase))
}

pub fn to_upper_case<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    this_string(cx, args).and_then(|text| transform(cx, text, str::to_uppercase))
}

pub fn normalize<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let text = this_string(cx, args)?;
    let form = args
        .get(0)
        .defined()
        .map(|form| form.to_string(cx))
        .transpose()?
        .map(|form| form.to_rust(cx));
    match form.as_deref() {
        None | Some("NFC") => transform(cx, text, |run| run.nfc().collect()),
        Some("NFD") => transform(cx, text, |run| run.nfd().collect()),
        Some("NFKC") => transform(cx, text, |run| run.nfkc().collect()),
        Some("NFKD") => transform(cx, text, |run| run.nfkd().collect()),
        Some(_) => Err(cx.range_error("The form must be NFC, NFD, NFKC or NFKD")),
    }
}

/// Orders by letters, then by accents, then with lower case first. It knows no locale.
pub fn locale_compare<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let texts = [this_string(cx, args)?, args.get(0).to_string(cx)?];
    let [left, right] = texts.map(|text| text.to_rust(cx).nfd().collect::<String>());
    let [left_folded, right_folded] = [&left, &right].map(|text| text.to_lowercase());
    let [left_letters, right_letters] =
        [&left_folded, &right_folded].map(|text| text.chars().filter(|&c| !is_combining_mark(c)));
    let order = left_letters
        .cmp(right_letters)
        .then_with(|| left_folded.cmp(&right_folded))
        .then_with(|| right.cmp(&left));
    Ok((order as i32).into())
}
