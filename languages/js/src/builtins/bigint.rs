//! `BigInt`.

use num_bigint::{BigInt, Sign};
use num_traits::FromPrimitive;
use surmise_js_runtime::{Hint, MAX_BIGINT_BITS};

use super::prelude::*;

pub static CONSTRUCTOR: Blueprint = Blueprint::function(
    NativeFunction::constructor("BigInt", 1, convert),
    &[
        Member::prototype(&PROTOTYPE),
        Member::method("asIntN", 2, truncate::<true>),
        Member::method("asUintN", 2, truncate::<false>),
    ],
);

pub static PROTOTYPE: Blueprint = Blueprint::object(
    "BigInt.prototype",
    &[
        Member::object("constructor", &CONSTRUCTOR),
        Member::method("toLocaleString", 0, |cx, args| {
            Value::from(this_bigint(cx, args)?).to_string(cx).map(Value::from)
        }),
        Member::method("toString", 0, to_string),
        Member::method("valueOf", 0, |cx, args| this_bigint(cx, args).map(Value::from)),
        Member::tag("BigInt"),
    ],
);

fn convert<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    if !args.new_target().is_undefined() {
        return Err(cx.type_error("BigInt is not a constructor"));
    }
    let primitive = args.get(0).to_primitive(cx, Hint::Number)?;
    match primitive.as_number() {
        Some(number) if number.fract() == 0.0 => {
            cx.bigint(BigInt::from_f64(number).unwrap_or_default())
        }
        Some(number) => {
            Err(cx.range_error(format_args!("{} is not an integer", cx.display(number))))
        }
        None => primitive.to_bigint(cx),
    }
    .map(Value::from)
}

fn truncate<'s, const IS_SIGNED: bool>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let (bits, integer) = (args.get(0).to_index(cx)?, args.get(1).to_bigint(cx)?);
    let value = integer.value();
    if bits > value.bits() && (IS_SIGNED || value.sign() != Sign::Minus) {
        return Ok(integer.into());
    } else if bits > MAX_BIGINT_BITS {
        return Err(cx.bigint_too_large());
    }
    let modulus = BigInt::from(1) << bits;
    let low: BigInt = value & (&modulus - 1);
    cx.bigint(if IS_SIGNED && bits != 0 && low.bit(bits - 1) { low - modulus } else { low })
        .map(Value::from)
}

fn this_bigint<'s>(cx: &Cx<'s>, args: Args<'s>) -> Result<surmise_js_runtime::BigInt<'s>> {
    super::this_primitive(cx, args, Class::BigInt, Value::as_bigint)
}

fn to_string<'s>(cx: &mut Cx<'s>, args: Args<'s>) -> Completion<'s> {
    let (integer, radix) =
        (this_bigint(cx, args)?, super::number::radix_argument(cx, args.get(0))?);
    Ok(cx.string(&integer.value().to_str_radix(radix)).into())
}
