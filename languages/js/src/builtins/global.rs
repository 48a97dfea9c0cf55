//! The global object.

use surmise_js_runtime::number::{parse_decimal_prefix, parse_digits, trim_start};

use super::prelude::*;
use super::*;

pub static OBJECT: Blueprint = Blueprint::object(
    "globalThis",
    &[
        Member::object("globalThis", &OBJECT),
        Member::number("Infinity", f64::INFINITY),
        Member::number("NaN", f64::NAN),
        Member::undefined("undefined"),
        Member::object("eval", &EVAL),
        Member::method("isFinite", 1, |cx, args| Ok(args.get(0).to_number(cx)?.is_finite().into())),
        Member::method("isNaN", 1, |cx, args| Ok(args.get(0).to_number(cx)?.is_nan().into())),
        Member::object("parseFloat", &PARSE_FLOAT),
        Member::object("parseInt", &PARSE_INT),
        Member::method("decodeURI", 1, |cx, args| {
            super::uri::decode(cx, args.get(0), super::uri::RESERVED)
        }),
        Member::method("decodeURIComponent", 1, |cx, args| super::uri::decode(cx, args.get(0), "")),
        Member::method("encodeURI", 1, |cx, args| {
            super::uri::encode(cx, args.get(0), super::uri::RESERVED)
        }),
        Member::method("encodeURIComponent", 1, |cx, args| super::uri::encode(cx, args.get(0), "")),
        Member::method("escape", 1, super::uri::escape),
        Member::method("unescape", 1, super::uri::unescape),
        Member::object("AggregateError", &error::AGGREGATE),
        Member::object("Array", &array::CONSTRUCTOR),
        Member::object("ArrayBuffer", &array_buffer::CONSTRUCTOR),
        Member::object("BigInt", &bigint::CONSTRUCTOR),
        Member::object("BigInt64Array", &typed_array::big_int64::CONSTRUCTOR),
        Member::object("BigUint64Array", &typed_array::big_uint64::CONSTRUCTOR),
        Member::object("Boolean", &boolean::CONSTRUCTOR),
        Member::object("DataView", &data_view::CONSTRUCTOR),
        Member::object("Date", &date::CONSTRUCTOR),
        Member::object("Error", &error::CONSTRUCTOR),
        Member::object("EvalError", &error::eval::CONSTRUCTOR),
        Member::object("FinalizationRegistry", &weak::REGISTRY),
        Member::object("Float32Array", &typed_array::float32::CONSTRUCTOR),
        Member::object("Float64Array", &typed_array::float64::CONSTRUCTOR),
        Member::object("Function", &function::CONSTRUCTOR),
        Member::object("Int8Array", &typed_array::int8::CONSTRUCTOR),
        Member::object("Int16Array", &typed_array::int16::CONSTRUCTOR),
        Member::object("Int32Array", &typed_array::int32::CONSTRUCTOR),
        Member::object("JSON", &json::OBJECT),
        Member::object("Map", &collection::MAP),
        Member::object("Math", &math::OBJECT),
        Member::object("Number", &number::CONSTRUCTOR),
        Member::object("Object", &object::CONSTRUCTOR),
        Member::object("Promise", &promise::CONSTRUCTOR),
        Member::object("Proxy", &proxy::CONSTRUCTOR),
        Member::object("RangeError", &error::range::CONSTRUCTOR),
        Member::object("ReferenceError", &error::reference::CONSTRUCTOR),
        Member::object("Reflect", &reflect::OBJECT),
        Member::object("RegExp", &regexp::CONSTRUCTOR),
        Member::object("Set", &collection::SET),
        Member::object("String", &string::CONSTRUCTOR),
        Member::object("Symbol", &symbol::CONSTRUCTOR),
        Member::object("SyntaxError", &error::syntax::CONSTRUCTOR),
        Member::object("TypeError", &error::r#type::CONSTRUCTOR),
        Member::object("Uint8Array", &typed_array::uint8::CONSTRUCTOR),
        Member::object("Uint8ClampedArray", &typed_array::uint8_clamped::CONSTRUCTOR),
        Member::object("Uint16Array", &typed_array::uint16::CONSTRUCTOR),
        Member::object("Uint32Array", &typed_array::uint32::CONSTRUCTOR),
        Member::object("URIError", &error::uri::CONSTRUCTOR),
        Member::object("WeakMap", &weak::MAP),
        Member::object("WeakRef", &weak::REFERENCE),
        Member::object("WeakSet", &weak::SET),
    ],
)
.of_class(Class::Global);

pub static EVAL: Blueprint = Blueprint::function(
    NativeFunction::new("eval", 1, |cx, args| cx.evaluate_indirectly(args.get(0))),
    &[],
);
pub static PARSE_FLOAT: Blueprint =
    Blueprint::function(NativeFunction::new("parseFloat", 1, parse_float), &[]);
pub static PARSE_INT: Blueprint =
    Blueprint::function(NativeFunction::new("parseInt", 2, parse_int), &[]);

/// The start of a text, after white space, as far as it could be part of a number.
fn leading_word(chars: Chars<'_>) -> String {
    let could_be_numeric = |c: &char| c.is_ascii_alphanumeric() || "+-.".contains(*c);
    trim_start(chars).decode().map_while(|c| c.ok().filter(could_be_numeric)).collect()
}

fn parse_float<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let word = leading_word(args.get(0).to_string(cx)?.chars(cx));
    Ok(parse_decimal_prefix(&word).map_or(f64::NAN, |(number, _)| number).into())
}

fn parse_int<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let word = leading_word(args.get(0).to_string(cx)?.chars(cx));
    let unsigned = word.strip_prefix(['+', '-']).unwrap_or(&word);
    let hexadecimal = unsigned.strip_prefix("0x").or(unsigned.strip_prefix("0X"));
    let (radix, text) = match (args.get(1).to_uint32(cx)?, hexadecimal) {
        (0 | 16, Some(text)) => (16, text),
        (0, None) => (10, unsigned),
        (radix @ 2..=36, _) => (radix, unsigned),
        _ => return Ok(f64::NAN.into()),
    };
    let digits = &text[..text.find(|c: char| !c.is_digit(radix)).unwrap_or(text.len())];
    let magnitude = parse_digits(digits, radix).unwrap_or(f64::NAN);
    Ok(if word.starts_with('-') { -magnitude } else { magnitude }.into())
}
