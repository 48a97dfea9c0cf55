//! The arguments and expected results that scripts write.

use std::num::NonZeroUsize;

use wast::core::{AbstractHeapType, HeapType, NanPattern, WastArgCore, WastRetCore};
use wast::{WastArg, WastRet};

use crate::{Error, Val};

pub(super) fn argument(argument: &WastArg<'_>) -> Result<Val, Error> {
    let value = match argument {
        WastArg::Core(WastArgCore::I32(value)) => Some(Val::I32(*value)),
        WastArg::Core(WastArgCore::I64(value)) => Some(Val::I64(*value)),
        WastArg::Core(WastArgCore::F32(value)) => Some(Val::F32(f32::from_bits(value.bits))),
        WastArg::Core(WastArgCore::F64(value)) => Some(Val::F64(f64::from_bits(value.bits))),
        WastArg::Core(WastArgCore::RefNull(ty)) => null(ty),
        WastArg::Core(WastArgCore::RefExtern(number)) => Some(external(*number)),
        _ => None,
    };
    value.ok_or(Error::Misuse("an argument has a type that is not supported"))
}

pub(super) fn all_match(values: &[Val], patterns: &[WastRet<'_>]) -> bool {
    let mut pairs = values.iter().zip(patterns);
    values.len() == patterns.len()
        && pairs.all(|pair| matches!(pair, (value, WastRet::Core(core)) if matches(value, core)))
}

fn matches(value: &Val, pattern: &WastRetCore<'_>) -> bool {
    match (value, pattern) {
        (Val::I32(value), WastRetCore::I32(expected)) => value == expected,
        (Val::I64(value), WastRetCore::I64(expected)) => value == expected,
        (Val::F32(value), WastRetCore::F32(pattern)) => {
            float_matches(value.to_bits().into(), pattern, |it| it.bits.into(), 0x7fc0_0000)
        }
        (Val::F64(value), WastRetCore::F64(pattern)) => {
            float_matches(value.to_bits(), pattern, |it| it.bits, 0x7ff8 << 48)
        }
        (_, WastRetCore::RefNull(Some(ty))) => null(ty).as_ref() == Some(value),
        (_, &WastRetCore::RefExtern(Some(number))) => *value == external(number),
        (
            Val::FuncRef(None) | Val::ExternRef(None) | Val::ExnRef(None),
            WastRetCore::RefNull(None),
        )
        | (Val::ExternRef(Some(_)), WastRetCore::RefExtern(None))
        | (Val::FuncRef(Some(_)), WastRetCore::RefFunc(None)) => true,
        (_, WastRetCore::Either(patterns)) => patterns.iter().any(|it| matches(value, it)),
        _ => false,
    }
}

/// `canonical` is the positive canonical NaN of the float's type.
fn float_matches<T>(
    bits: u64,
    pattern: &NanPattern<T>,
    exact: fn(&T) -> u64,
    canonical: u64,
) -> bool {
    let sign = canonical.next_power_of_two();
    match pattern {
        NanPattern::CanonicalNan => bits & !sign == canonical,
        NanPattern::ArithmeticNan => bits & canonical == canonical,
        NanPattern::Value(value) => bits == exact(value),
    }
}

fn null(ty: &HeapType<'_>) -> Option<Val> {
    match ty {
        HeapType::Abstract { ty: AbstractHeapType::Func, .. } => Some(Val::FuncRef(None)),
        HeapType::Abstract { ty: AbstractHeapType::Extern, .. } => Some(Val::ExternRef(None)),
        HeapType::Abstract { ty: AbstractHeapType::Exn, .. } => Some(Val::ExnRef(None)),
        _ => None,
    }
}

fn external(number: u32) -> Val {
    Val::ExternRef(Some(NonZeroUsize::MIN.saturating_add(number as usize)))
}
