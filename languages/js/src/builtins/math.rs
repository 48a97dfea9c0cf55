//! `Math`.

use std::cell::RefCell;
use std::f64::consts;
use std::hash::{BuildHasher, RandomState};

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use surmise_js_runtime::number::power;

use super::prelude::*;

macro_rules! unary {
    ($name:literal, $function:expr) => {
        unary!(Other: $name, $function)
    };
    ($builtin:ident: $name:literal, $function:expr) => {
        Member::known(Builtin::$builtin, $name, 1, |cx, args| Ok($function(args.get(0).to_number(cx)?).into()))
    };
}

pub static OBJECT: Blueprint = Blueprint::object(
    "Math",
    &[
        Member::number("E", consts::E),
        Member::number("LN10", consts::LN_10),
        Member::number("LN2", consts::LN_2),
        Member::number("LOG10E", consts::LOG10_E),
        Member::number("LOG2E", consts::LOG2_E),
        Member::number("PI", consts::PI),
        Member::number("SQRT1_2", consts::FRAC_1_SQRT_2),
        Member::number("SQRT2", consts::SQRT_2),
        unary!(Abs: "abs", f64::abs),
        unary!("acos", f64::acos),
        unary!("acosh", f64::acosh),
        unary!("asin", f64::asin),
        unary!("asinh", f64::asinh),
        unary!("atan", f64::atan),
        unary!("atanh", f64::atanh),
        Member::method("atan2", 2, |cx, args| {
            Ok(args.get(0).to_number(cx)?.atan2(args.get(1).to_number(cx)?).into())
        }),
        unary!("cbrt", f64::cbrt),
        unary!(Ceil: "ceil", f64::ceil),
        Member::known(Builtin::Clz32, "clz32", 1, |cx, args| {
            Ok(args.get(0).to_uint32(cx)?.leading_zeros().into())
        }),
        unary!(Cos: "cos", f64::cos),
        unary!("cosh", f64::cosh),
        unary!(Exp: "exp", f64::exp),
        unary!("expm1", f64::exp_m1),
        unary!(Floor: "floor", f64::floor),
        unary!(Fround: "fround", |number| f64::from(number as f32)),
        Member::method("hypot", 2, |cx, args| fold(cx, args, 0.0, f64::hypot)),
        Member::known(Builtin::Imul, "imul", 2, |cx, args| {
            Ok(args.get(0).to_int32(cx)?.wrapping_mul(args.get(1).to_int32(cx)?).into())
        }),
        unary!(Log: "log", f64::ln),
        unary!("log1p", f64::ln_1p),
        unary!("log10", f64::log10),
        unary!("log2", f64::log2),
        Member::known(Builtin::Max, "max", 2, |cx, args| {
            fold(cx, args, f64::NEG_INFINITY, |a, b| -minimum(-a, -b))
        }),
        Member::known(Builtin::Min, "min", 2, |cx, args| fold(cx, args, f64::INFINITY, minimum)),
        Member::known(Builtin::Pow, "pow", 2, |cx, args| {
            Ok(power(args.get(0).to_number(cx)?, args.get(1).to_number(cx)?).into())
        }),
        Member::method("random", 0, |_, _| {
            Ok(RANDOM.with_borrow_mut(|generator| generator.random::<f64>()).into())
        }),
        unary!(Round: "round", round),
        unary!("sign", |number: f64| if number == 0.0 { number } else { number.signum() }),
        unary!(Sin: "sin", f64::sin),
        unary!("sinh", f64::sinh),
        unary!(Sqrt: "sqrt", f64::sqrt),
        unary!("tan", f64::tan),
        unary!("tanh", f64::tanh),
        unary!(Trunc: "trunc", f64::trunc),
        Member::tag("Math"),
    ],
);

thread_local! {
    static RANDOM: RefCell<SmallRng> = SmallRng::seed_from_u64(RandomState::new().hash_one(0)).into();
}

#[inline]
fn fold<'s>(
    cx: &mut Cx<'s>,
    args: Args<'s>,
    initial: f64,
    combine: impl Fn(f64, f64) -> f64,
) -> Completion<'s> {
    args.iter()
        .try_fold(initial, |result, argument| Ok(combine(result, argument.to_number(cx)?)))
        .map(Value::from)
}

/// The lesser number, where NaN wins and -0 is less than 0.
fn minimum(left: f64, right: f64) -> f64 {
    if left < right || left.is_nan() || left == right && left.is_sign_negative() {
        left
    } else {
        right
    }
}

/// Ties go up, and a negative number that rounds to zero keeps its sign.
fn round(number: f64) -> f64 {
    let floor = number.floor();
    (if number - floor >= 0.5 { floor + 1.0 } else { floor }).copysign(number)
}
