//! How names, keywords and constants are written, in both directions.

use std::fmt::{self, Write};

use super::lexer::{TokenKind, scan};
use crate::{ClassTest, Convention, Heap, Reason, TrapCode, Type, Width};

/// The words for some values of `T`.
pub(super) struct Keywords<T: 'static>(&'static [(&'static str, T)]);

impl<T: Copy + PartialEq> Keywords<T> {
    pub(super) fn value(&self, word: &str) -> Option<T> {
        self.0.iter().find(|entry| entry.0 == word).map(|entry| entry.1)
    }

    pub(super) fn word(&self, value: T) -> Option<&'static str> {
        self.0.iter().find(|entry| entry.1 == value).map(|entry| entry.0)
    }
}

pub(super) const ROOT_HEAPS: Keywords<Heap> =
    Keywords(&[("immutable", Heap::IMMUTABLE), ("world", Heap::WORLD)]);

pub(super) const TRAP_CODES: Keywords<TrapCode> = Keywords(&[
    ("unreachable", TrapCode::UNREACHABLE),
    ("stack_overflow", TrapCode::STACK_OVERFLOW),
    ("division_by_zero", TrapCode::DIVISION_BY_ZERO),
    ("integer_overflow", TrapCode::INTEGER_OVERFLOW),
    ("out_of_bounds", TrapCode::OUT_OF_BOUNDS),
]);

pub(super) const REASONS: Keywords<Reason> = Keywords(&[
    ("condition", Reason::CONDITION),
    ("overflow", Reason::OVERFLOW),
    ("type", Reason::TYPE),
    ("class", Reason::CLASS),
    ("target", Reason::TARGET),
    ("bounds", Reason::BOUNDS),
    ("unvisited", Reason::UNVISITED),
    ("helper", Reason::HELPER),
    ("invalidated", Reason::INVALIDATED),
    ("stress", Reason::STRESS),
]);

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match REASONS.word(*self) {
            Some(word) => f.write_str(word),
            None => self.0.fmt(f),
        }
    }
}

pub(super) const CLASS_TESTS: Keywords<ClassTest> = Keywords(&[
    ("exact", ClassTest::Exact),
    ("hierarchy", ClassTest::Hierarchy),
    ("interface", ClassTest::Interface),
    ("array", ClassTest::Array),
    ("unknown", ClassTest::Unknown),
]);

pub(super) const CONVENTIONS: Keywords<Convention> =
    Keywords(&[("c", Convention::C), ("helper", Convention::Helper)]);

pub(super) const WIDTHS: Keywords<Width> = Keywords(&[
    ("u8", Width::U8),
    ("s8", Width::S8),
    ("u16", Width::U16),
    ("s16", Width::S16),
    ("u32", Width::U32),
    ("s32", Width::S32),
]);

/// The name of a symbol or heap, quoted unless it is a plain word.
pub(crate) struct Name<'a>(pub(crate) &'a str);

impl fmt::Display for Name<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.0;
        let is_word = scan(name) == Some((TokenKind::Word, name.len()));
        if is_word && name.is_ascii() && ROOT_HEAPS.value(name).is_none() {
            return f.write_str(name);
        }
        f.write_char('"')?;
        for c in name.chars() {
            match c {
                '\\' | '"' => write!(f, "\\{c}")?,
                _ if c.is_control() => write!(f, "{}", c.escape_unicode())?,
                _ => f.write_char(c)?,
            }
        }
        f.write_char('"')
    }
}

pub(super) fn parse_integer(text: &str) -> Option<i128> {
    let (sign, digits) = text.strip_prefix('-').map_or((1, text), |digits| (-1, digits));
    let (radix, digits) = digits.strip_prefix("0x").map_or((10, digits), |digits| (16, digits));
    Some(sign * i128::from(u64::from_str_radix(digits, radix).ok()?))
}

/// The bits of the constant of type `ty` that `text` spells. Hexadecimal gives a float's own bits.
pub(super) fn parse_constant(text: &str, ty: Type) -> Option<u64> {
    match (ty, text) {
        (Type::F32, "nan") => Some(0x7fc0_0000),
        (Type::F64, "nan") => Some(0x7ff8 << 48),
        (Type::F32, _) if !text.starts_with("0x") => {
            text.parse().ok().filter(|x: &f32| !x.is_nan()).map(|x| x.to_bits().into())
        }
        (Type::F64, _) if !text.starts_with("0x") => {
            text.parse().ok().filter(|x: &f64| !x.is_nan()).map(f64::to_bits)
        }
        _ => {
            let (value, bits) = (parse_integer(text)?, ty.fixed_bits().unwrap_or(64));
            (-(1 << (bits - 1))..1 << bits).contains(&value).then(|| ty.wrap(value as u64))
        }
    }
}

/// Reverses [`parse_constant`].
pub(super) fn write_constant(f: &mut impl Write, bits: u64, ty: Type) -> fmt::Result {
    let (single, double) = (f32::from_bits(bits as u32), f64::from_bits(bits));
    match ty {
        _ if bits != ty.wrap(bits) => write!(f, "{bits:#x}"),
        Type::F32 if !single.is_nan() => write!(f, "{single:?}"),
        Type::F64 if !double.is_nan() => write!(f, "{double:?}"),
        Type::F32 | Type::F64 | Type::Tagged => write!(f, "{bits:#x}"),
        _ => write!(f, "{}", ty.signed(bits)),
    }
}
