//! `JSON.stringify`.

use surmise_js_runtime::number::with_text;
use surmise_js_runtime::{ToKey, Unpacked};

use super::super::object::enumerable_names;
use super::super::prelude::*;
use super::{check_depth, root_holder};

const MAX_GAP: usize = 10;

/// The arguments that apply at every level.
#[derive(Clone, Copy)]
struct Style<'a, 's> {
    replacer: Option<Value<'s>>,
    allowed: Option<&'a [Key<'s>]>,
    gap: Str<'s>,
}

/// The objects that are being written, innermost first.
struct Ancestors<'a, 's> {
    object: Object<'s>,
    depth: usize,
    outer: Option<&'a Ancestors<'a, 's>>,
}

/// The primitive that a wrapper stands for, or else the value itself.
fn unwrap<'s>(cx: &mut Cx<'s>, value: Value<'s>) -> Completion<'s> {
    match value.as_object().map(|object| (object, object.class())) {
        Some((_, Class::Number)) => value.to_number(cx).map(Value::from),
        Some((_, Class::String)) => value.to_string(cx).map(Value::from),
        Some((wrapper, Class::Boolean | Class::BigInt)) => Ok(wrapper.internal(cx, 0)),
        _ => Ok(value),
    }
}

/// QuoteJSONString.
fn quote(chars: Chars<'_>, output: &mut StringBuilder) {
    output.push_str("\"");
    let (mut copied, mut index) = (0, 0);
    while let Some((code, length)) = chars.code_point(index) {
        index += length;
        if !matches!(code, ..0x20 | 0x22 | 0x5c | 0xd800..0xe000) {
            continue;
        }
        output.push(chars.slice(copied..index - 1));
        copied = index;
        match b"\"\\\x08\x0c\n\r\t".iter().position(|&short| u32::from(short) == code) {
            Some(position) => output.push(Chars::Latin1(&[b'\\', b"\"\\bfnrt"[position]])),
            None => output.push_str(&format!("\\u{code:04x}")),
        }
    }
    output.push(chars.slice(copied..));
    output.push_str("\"");
}

impl<'s> Style<'_, 's> {
    /// The first half of SerializeJSONProperty: the value to write, unless it is to be left out.
    fn prepare(
        self,
        cx: &mut Cx<'s>,
        holder: Object<'s>,
        key: Key<'s>,
    ) -> Result<Option<Value<'s>>> {
        let mut value = holder.get(cx, key)?;
        if value.is_object() || value.as_bigint().is_some() {
            let to_json = value.get(cx, Name::ToJson)?;
            if to_json.is_callable() {
                value = cx.call(to_json, value, &[key.to_value(cx)])?;
            }
        }
        if let Some(replacer) = self.replacer {
            value = cx.call(replacer, holder, &[key.to_value(cx), value])?;
        }
        Ok(unwrap(cx, value)?
            .defined()
            .filter(|value| !value.is_callable() && value.as_symbol().is_none()))
    }

    fn write(
        self,
        cx: &mut Cx<'s>,
        value: Value<'s>,
        outer: Option<&Ancestors<'_, 's>>,
        output: &mut StringBuilder,
    ) -> Result<()> {
        match value.unpack() {
            Unpacked::Boolean(value) => output.push_str(if value { "true" } else { "false" }),
            Unpacked::Number(number) if number.is_finite() => {
                with_text(number, |text| output.push(Chars::Latin1(text)))
            }
            Unpacked::String(text) => quote(text.chars(cx), output),
            Unpacked::BigInt(_) => return Err(cx.type_error("JSON has no BigInt")),
            Unpacked::Object(object)
                if std::iter::successors(outer, |it| it.outer).any(|it| it.object == object) =>
            {
                return Err(cx.type_error("Cannot convert a circular structure to JSON"));
            }
            Unpacked::Object(object) => {
                let path =
                    Ancestors { object, depth: outer.map_or(1, |outer| outer.depth + 1), outer };
                check_depth(cx, path.depth)?;
                if value.is_array(cx)? {
                    self.write_array(cx, &path, output)?
                } else {
                    self.write_object(cx, &path, output)?
                }
            }
            _ => output.push_str("null"),
        }
        output.check(cx)
    }

    fn start_line(self, cx: &Cx<'_>, separator: &str, depth: usize, output: &mut StringBuilder) {
        output.push_str(separator);
        if !self.gap.is_empty() {
            output.push_str("\n");
            (0..depth).for_each(|_| output.push(self.gap.chars(cx)));
        }
    }

    fn write_array(
        self,
        cx: &mut Cx<'s>,
        path: &Ancestors<'_, 's>,
        output: &mut StringBuilder,
    ) -> Result<()> {
        let length = super::super::list_length(cx, path.object)?;
        for index in 0..length {
            let cx = &mut cx.step()?;
            self.start_line(cx, if index == 0 { "[" } else { "," }, path.depth, output);
            let element = self.prepare(cx, path.object, index.key(cx))?;
            self.write(cx, element.into(), Some(path), output)?;
        }
        if length == 0 {
            output.push_str("[")
        } else {
            self.start_line(cx, "", path.depth - 1, output)
        }
        output.push_str("]");
        Ok(())
    }

    fn write_object(
        self,
        cx: &mut Cx<'s>,
        path: &Ancestors<'_, 's>,
        output: &mut StringBuilder,
    ) -> Result<()> {
        let own =
            if self.allowed.is_some() { Vec::new() } else { enumerable_names(cx, path.object)? };
        let mut is_empty = true;
        for &key in self.allowed.unwrap_or(&own) {
            let cx = &mut cx.step()?;
            if let Some(value) = self.prepare(cx, path.object, key)? {
                self.start_line(
                    cx,
                    if std::mem::take(&mut is_empty) { "{" } else { "," },
                    path.depth,
                    output,
                );
                quote(key.to_value(cx).to_string(cx)?.chars(cx), output);
                output.push_str(if self.gap.is_empty() { ":" } else { ": " });
                self.write(cx, value, Some(path), output)?;
            }
        }
        if is_empty {
            output.push_str("{")
        } else {
            self.start_line(cx, "", path.depth - 1, output)
        }
        output.push_str("}");
        Ok(())
    }
}

/// The keys that an array given as the replacer lists, each once.
fn allowed_keys<'s>(cx: &mut Cx<'s>, list: Object<'s>) -> Result<Vec<Key<'s>>> {
    let (mut keys, mut seen) = (Vec::new(), rustc_hash::FxHashSet::default());
    for index in 0..super::super::list_length(cx, list)? {
        let item = list.get(cx, index)?;
        let is_wrapper =
            item.as_instance(Class::String).or(item.as_instance(Class::Number)).is_some();
        if is_wrapper || item.as_string().is_some() || item.as_number().is_some() {
            keys.extend(Some(item.to_string(cx)?.key(cx)).filter(|&key| seen.insert(key)));
        }
    }
    Ok(keys)
}

pub fn stringify<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let replacer = args.get(1);
    let allowed = if replacer.is_array(cx)? {
        Some(allowed_keys(cx, replacer.require_object(cx)?)?)
    } else {
        None
    };
    let gap = match unwrap(cx, args.get(2))?.unpack() {
        Unpacked::Number(count) => cx.string(&" ".repeat((count as usize).min(MAX_GAP))),
        Unpacked::String(text) => text.slice(cx, 0..text.len().min(MAX_GAP)),
        _ => cx.string(""),
    };
    let style = Style {
        replacer: replacer.is_callable().then_some(replacer),
        allowed: allowed.as_deref(),
        gap,
    };
    let Some(value) = style.prepare(cx, root_holder(cx, args.get(0)), Name::Empty.key(cx))? else {
        return Ok(Value::UNDEFINED);
    };
    let mut output = StringBuilder::new();
    style.write(cx, value, None, &mut output)?;
    output.finish(cx).map(Value::from)
}
