//! `Number`.

use num_traits::ToPrimitive;
use surmise_js_runtime::number::MAX_SAFE_INTEGER;

use super::global::{PARSE_FLOAT, PARSE_INT};
use super::prelude::*;

pub static CONSTRUCTOR: Blueprint = Blueprint::function(
    NativeFunction::constructor("Number", 1, construct),
    &[
        Member::prototype(&PROTOTYPE),
        Member::number("EPSILON", f64::EPSILON),
        Member::number("MAX_SAFE_INTEGER", MAX_SAFE_INTEGER as f64),
        Member::number("MAX_VALUE", f64::MAX),
        Member::number("MIN_SAFE_INTEGER", -(MAX_SAFE_INTEGER as f64)),
        Member::number("MIN_VALUE", f64::from_bits(1)),
        Member::number("NaN", f64::NAN),
        Member::number("NEGATIVE_INFINITY", f64::NEG_INFINITY),
        Member::number("POSITIVE_INFINITY", f64::INFINITY),
        Member::method("isFinite", 1, |_, args| test(args, f64::is_finite)),
        Member::method("isInteger", 1, |_, args| test(args, |number| number.fract() == 0.0)),
        Member::method("isNaN", 1, |_, args| test(args, f64::is_nan)),
        Member::method("isSafeInteger", 1, |_, args| {
            test(args, |number| number.fract() == 0.0 && number.abs() <= MAX_SAFE_INTEGER as f64)
        }),
        Member::object("parseFloat", &PARSE_FLOAT),
        Member::object("parseInt", &PARSE_INT),
    ],
);

pub static PROTOTYPE: Blueprint = Blueprint::object(
    "Number.prototype",
    &[
        Member::object("constructor", &CONSTRUCTOR),
        Member::method("toExponential", 1, to_exponential),
        Member::method("toFixed", 1, to_fixed),
        Member::method("toLocaleString", 0, |cx, args| {
            Ok(cx.number_to_string(this_number(cx, args)?).into())
        }),
        Member::method("toPrecision", 1, to_precision),
        Member::method("toString", 1, to_string),
        Member::method("valueOf", 0, |cx, args| this_number(cx, args).map(Value::from)),
    ],
)
.of_class(Class::Number);

fn construct<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let numeric = if args.is_empty() { 0.into() } else { args.get(0).to_numeric(cx)? };
    let number = numeric.as_bigint().map_or(numeric, |integer| integer.value().to_f64().into());
    super::wrap_if_new(cx, args, number, Class::Number, &PROTOTYPE)
}

fn test(args: Args<'_>, holds: fn(f64) -> bool) -> Completion<'_> {
    Ok(args.get(0).as_number().is_some_and(holds).into())
}

fn this_number<'s>(cx: &Cx<'s>, args: Args<'s>) -> Result<f64> {
    super::this_primitive(cx, args, Class::Number, Value::as_number)
}

fn digit_count(cx: &Cx<'_>, count: f64, least: u8) -> Result<u8> {
    let is_valid = (least.into()..=100.0).contains(&count);
    is_valid.then_some(count as u8).ok_or_else(|| {
        cx.range_error(format_args!("The number of digits must be between {least} and 100"))
    })
}

fn to_fixed<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let (number, count) = (this_number(cx, args)?, args.get(0).to_integer(cx)?);
    Ok(cx
        .string(ryu_js::Buffer::new().format_to_fixed(number + 0.0, digit_count(cx, count, 0)?))
        .into())
}

/// The significant digits of a magnitude and the exponent of the first: `count` of them with ties
/// rounded up, or else as few as identify it.
fn significant_digits(magnitude: f64, count: Option<u8>) -> (String, i32) {
    /// No double has more significant digits, so this many are exact.
    const EXACT_DIGITS: usize = 767;
    let text = if count.is_some() {
        format!("{magnitude:.EXACT_DIGITS$e}")
    } else {
        format!("{magnitude:e}")
    };
    let (mantissa, exponent) = text.split_once('e').expect("the format has an exponent");
    let (mut digits, mut exponent) = (mantissa.replace('.', ""), exponent.parse().unwrap_or(0));
    if let Some(count) = count.map(usize::from)
        && digits.split_off(count).as_str() >= "5"
    {
        let rounded = (digits.parse::<num_bigint::BigUint>().unwrap_or_default() + 1u8).to_string();
        exponent += i32::from(rounded.len() > count);
        digits = rounded[..count].to_owned();
    }
    (digits, exponent)
}

fn with_point(digits: &str, position: usize) -> String {
    if position == digits.len() {
        digits.to_owned()
    } else {
        format!("{}.{}", &digits[..position], &digits[position..])
    }
}

fn signed<'s>(cx: &Cx<'s>, number: f64, magnitude: &str) -> Completion<'s> {
    Ok(cx.string(&[if number < 0.0 { "-" } else { "" }, magnitude].concat()).into())
}

fn to_exponential<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let (number, count) = (this_number(cx, args)?, args.get(0).to_integer(cx)?);
    if !number.is_finite() {
        return Ok(cx.number_to_string(number).into());
    }
    let (digits, exponent) = significant_digits(
        number.abs(),
        args.get(0).defined().and(Some(digit_count(cx, count, 0)? + 1)),
    );
    signed(cx, number, &format!("{}e{exponent:+}", with_point(&digits, 1)))
}

fn to_precision<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let (number, count) = (this_number(cx, args)?, args.get(0).to_integer(cx)?);
    if args.get(0).is_undefined() || !number.is_finite() {
        return Ok(cx.number_to_string(number).into());
    }
    let (digits, exponent) = significant_digits(number.abs(), Some(digit_count(cx, count, 1)?));
    let magnitude = match exponent {
        -6..0 => format!("0.{}{digits}", "0".repeat((-exponent - 1) as usize)),
        0.. if (exponent as usize) < digits.len() => with_point(&digits, exponent as usize + 1),
        _ => format!("{}e{exponent:+}", with_point(&digits, 1)),
    };
    signed(cx, number, &magnitude)
}

pub fn radix_argument<'s>(cx: &mut Cx<'s>, value: Value<'s>) -> Result<u32> {
    match value.defined().map_or(Ok(10.0), |radix| radix.to_integer(cx))? as u32 {
        radix @ 2..=36 => Ok(radix),
        _ => Err(cx.range_error("The radix must be between 2 and 36")),
    }
}

fn to_string<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let (number, radix) = (this_number(cx, args)?, radix_argument(cx, args.get(0))?);
    if radix == 10 || !number.is_finite() {
        return Ok(cx.number_to_string(number).into());
    }
    signed(cx, number, &in_radix(number.abs(), radix))
}

/// The integer part exactly, and as many digits of the fraction as the double's precision justifies.
fn in_radix(magnitude: f64, radix: u32) -> String {
    let whole: num_bigint::BigUint =
        num_traits::FromPrimitive::from_f64(magnitude).unwrap_or_default();
    let (mut fraction, mut tolerance) =
        (magnitude.fract(), ((magnitude.next_up() - magnitude) / 2.0).max(f64::from_bits(1)));
    let mut digits = Vec::new();
    while fraction >= tolerance {
        (fraction, tolerance) = (fraction * f64::from(radix), tolerance * f64::from(radix));
        let digit = fraction as u32;
        fraction = fraction.fract();
        let rounds_up = fraction > 0.5 && fraction + tolerance > 1.0 && digit + 1 < radix;
        digits.extend(char::from_digit(digit + u32::from(rounds_up), radix));
        if rounds_up {
            break;
        }
    }
    let point = (!digits.is_empty()).then_some('.');
    whole.to_str_radix(radix).chars().chain(point).chain(digits).collect()
}
