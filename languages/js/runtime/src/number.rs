//! Numbers: conversion from text and to integers, and the operators that Rust defines otherwise.

use num_bigint::BigUint;
use num_traits::ToPrimitive;

use crate::string::Chars;

/// The greatest integer that doubles hold exactly along with its successor.
pub const MAX_SAFE_INTEGER: u64 = (1 << 53) - 1;

/// ToInt32.
#[inline(always)]
pub fn to_int32(number: f64) -> i32 {
    const TWO_TO_63: f64 = 9_223_372_036_854_775_808.0;
    const TWO_TO_32: f64 = 4_294_967_296.0;
    (if number.abs() < TWO_TO_63 { number } else { number % TWO_TO_32 }) as i64 as i32
}

/// Number::exponentiate.
pub fn power(base: f64, exponent: f64) -> f64 {
    if exponent.is_nan() || base.abs() == 1.0 && exponent.is_infinite() {
        f64::NAN
    } else {
        base.powf(exponent)
    }
}

/// Whether a code unit is white space or a line terminator.
pub fn is_space(unit: u16) -> bool {
    matches!(
        unit,
        0x09..=0x0d | 0x20 | 0xa0 | 0x1680 | 0x2000..=0x200a | 0x2028 | 0x2029 | 0x202f | 0x205f | 0x3000 | 0xfeff
    )
}

/// The text without white space at its start.
pub fn trim_start(chars: Chars<'_>) -> Chars<'_> {
    chars.slice(chars.units().take_while(|&unit| is_space(unit)).count()..)
}

/// The text without white space at its end.
pub fn trim_end(chars: Chars<'_>) -> Chars<'_> {
    chars.slice(..chars.len() - chars.units().rev().take_while(|&unit| is_space(unit)).count())
}

/// The radix that a `0x`, `0o` or `0b` prefix gives, and the text after it.
pub(crate) fn radix_prefix(text: &str) -> Option<(u32, &str)> {
    let radix = match text.as_bytes() {
        [b'0', b'x' | b'X', ..] => 16,
        [b'0', b'o' | b'O', ..] => 8,
        [b'0', b'b' | b'B', ..] => 2,
        _ => return None,
    };
    Some((radix, &text[2..]))
}

/// The value of one or more digits, correctly rounded.
pub fn parse_digits(digits: &str, radix: u32) -> Option<f64> {
    /// Even in binary, more digits than this exceed every double.
    const MAX_DIGITS: usize = 1025;
    if digits.is_empty() || !digits.chars().all(|c| c.is_digit(radix)) {
        return None;
    }
    match u64::from_str_radix(digits, radix) {
        Ok(small) => Some(small as f64),
        Err(_) if digits.trim_start_matches('0').len() > MAX_DIGITS => Some(f64::INFINITY),
        Err(_) => BigUint::parse_bytes(digits.trim_start_matches('0').as_bytes(), radix)?.to_f64(),
    }
}

/// The longest prefix that is a StrDecimalLiteral: its value and its length.
pub fn parse_decimal_prefix(text: &str) -> Option<(f64, usize)> {
    let bytes = text.as_bytes();
    let after_sign = |at: usize| at + usize::from(matches!(bytes.get(at), Some(b'+' | b'-')));
    let after_digits =
        |at: usize| at + bytes[at..].iter().take_while(|byte| byte.is_ascii_digit()).count();
    let start = after_sign(0);
    let mut end = after_digits(start);
    if text[start..].starts_with("Infinity") {
        end = start + "Infinity".len();
    } else {
        if bytes.get(end) == Some(&b'.') {
            end = after_digits(end + 1);
        }
        if matches!(bytes.get(end), Some(b'e' | b'E')) {
            let exponent = after_sign(end + 1);
            end = Some(after_digits(exponent)).filter(|&after| after > exponent).unwrap_or(end);
        }
    }
    Some((text[..end].parse().ok()?, end))
}

/// StringToNumber.
pub(crate) fn parse(chars: Chars<'_>) -> f64 {
    let text = trim_end(trim_start(chars)).to_rust();
    let number = match radix_prefix(&text) {
        Some((radix, digits)) => parse_digits(digits, radix),
        None if text.is_empty() => Some(0.0),
        None => parse_decimal_prefix(&text)
            .filter(|&(_, end)| end == text.len())
            .map(|(number, _)| number),
    };
    number.unwrap_or(f64::NAN)
}

/// Calls `read` with Number::toString in base ten.
#[inline]
pub fn with_text<R>(number: f64, read: impl FnOnce(&[u8]) -> R) -> R {
    let mut rest = number as u32;
    if f64::from(rest) != number {
        return read(ryu_js::Buffer::new().format(number).as_bytes());
    }
    // Small integers are by far the most common, and need no search for the shortest digits.
    let mut digits = [0; 10];
    let length = rest.checked_ilog10().unwrap_or(0) as usize + 1;
    for digit in digits[..length].iter_mut().rev() {
        *digit = b'0' + (rest % 10) as u8;
        rest /= 10;
    }
    read(&digits[..length])
}
