//! Percent-encoding: the URI functions, and `escape` and `unescape` of Annex B.

use super::prelude::*;

/// The characters that separate the components of a URI.
pub const RESERVED: &str = ";/?:@&=+$,#";

fn malformed(cx: &Cx<'_>) -> surmise_js_runtime::Thrown {
    cx.throw_error(ErrorKind::Uri, "The URI is malformed")
}

/// The value of `count` hexadecimal digits at an index.
pub fn hexadecimal(chars: Chars<'_>, start: usize, count: usize) -> Option<u16> {
    (start..start + count).try_fold(0, |value, index| {
        Some(value << 4 | char::from_u32(chars.get(index)?.into())?.to_digit(16)? as u16)
    })
}

fn escaped_byte(chars: Chars<'_>, index: usize) -> Option<u8> {
    hexadecimal(chars, index + 1, 2)
        .filter(|_| chars.get(index) == Some(b'%'.into()))
        .map(|byte| byte as u8)
}

pub fn encode<'s>(cx: &mut Cx<'s>, value: Value<'s>, kept: &str) -> Completion<'s> {
    let mut output = StringBuilder::new();
    for character in value.to_string(cx)?.chars(cx).decode() {
        match character.map_err(|_| malformed(cx))? {
            c if c.is_ascii_alphanumeric() || "-_.!~*'()".contains(c) || kept.contains(c) => {
                output.push_char(c)
            }
            c => c
                .encode_utf8(&mut [0; 4])
                .bytes()
                .for_each(|byte| output.push_str(&format!("%{byte:02X}"))),
        }
    }
    output.finish(cx).map(Value::from)
}

pub fn decode<'s>(cx: &mut Cx<'s>, value: Value<'s>, kept: &str) -> Completion<'s> {
    let (chars, mut output, mut index) = (value.to_string(cx)?.chars(cx), StringBuilder::new(), 0);
    while let Some(unit) = chars.get(index) {
        if unit != u16::from(b'%') {
            output.push_unit(unit);
            index += 1;
            continue;
        }
        let length =
            escaped_byte(chars, index).map_or(1, |first| first.leading_ones().max(1) as usize);
        let bytes: Option<Vec<u8>> =
            (0..length).map(|offset| escaped_byte(chars, index + 3 * offset)).collect();
        let text =
            bytes.and_then(|bytes| String::from_utf8(bytes).ok()).ok_or_else(|| malformed(cx))?;
        if kept.contains(&text) {
            output.push(chars.slice(index..index + 3))
        } else {
            output.push_str(&text)
        }
        index += 3 * length;
    }
    output.finish(cx).map(Value::from)
}

pub fn escape<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let mut output = StringBuilder::new();
    for unit in args.get(0).to_string(cx)?.chars(cx).units() {
        match u8::try_from(unit) {
            Ok(byte) if byte.is_ascii_alphanumeric() || b"@*_+-./".contains(&byte) => {
                output.push_unit(byte)
            }
            Ok(byte) => output.push_str(&format!("%{byte:02X}")),
            Err(_) => output.push_str(&format!("%u{unit:04X}")),
        }
    }
    output.finish(cx).map(Value::from)
}

pub fn unescape<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let (chars, mut output, mut index) =
        (args.get(0).to_string(cx)?.chars(cx), StringBuilder::new(), 0);
    while let Some(unit) = chars.get(index) {
        let long = hexadecimal(chars, index + 2, 4)
            .filter(|_| chars.has_at(index, Chars::Latin1(b"%u")))
            .zip(Some(6));
        let (unit, length) =
            long.or(escaped_byte(chars, index).map(|byte| (byte.into(), 3))).unwrap_or((unit, 1));
        output.push_unit(unit);
        index += length;
    }
    output.finish(cx).map(Value::from)
}
