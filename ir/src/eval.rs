//! What arithmetic opcodes compute. Constant folding and the interpreter share it.

use crate::{Op, TrapCode, Type};

/// The outcome of an arithmetic opcode: its bits, or a trap.
pub type Evaluated = Result<u64, TrapCode>;

/// Computes `op` on the bits of one or two operands of type `from`, for a result of type `to`.
///
/// Types that the target sizes count as 64 bits wide. Every NaN that arithmetic makes is the
/// canonical one, so the outcome is the same on every host. Gives `None` if `op` is not
/// arithmetic.
pub fn evaluate(op: Op, from: Type, to: Type, a: u64, b: u64) -> Option<Evaluated> {
    let result = match from {
        Type::F32 => Ok(single(op, to, a, b)?),
        Type::F64 => Ok(double(op, to, a, b)?),
        _ => integer(op, from, to, a, b)?,
    };
    Some(result.map(|bits| to.wrap(bits)))
}

fn integer(op: Op, from: Type, to: Type, a: u64, b: u64) -> Option<Evaluated> {
    let width = from.bits(64);
    let (signed_a, signed_b) = (from.signed(a), from.signed(b));
    let count = b as u32 % width;
    let rotated = |left: u32| a << left | a >> ((width - left) % width);
    Some(Ok(match op {
        Op::DivS | Op::DivU | Op::RemS | Op::RemU if b == 0 => {
            return Some(Err(TrapCode::DIVISION_BY_ZERO));
        }
        Op::DivS if signed_b == -1 && a == 1 << (width - 1) => {
            return Some(Err(TrapCode::INTEGER_OVERFLOW));
        }
        Op::Add => a.wrapping_add(b),
        Op::Sub => a.wrapping_sub(b),
        Op::Mul => a.wrapping_mul(b),
        Op::MulHighS => ((i128::from(signed_a) * i128::from(signed_b)) >> width) as u64,
        Op::MulHighU => ((u128::from(a) * u128::from(b)) >> width) as u64,
        Op::DivS => (signed_a / signed_b) as u64,
        Op::DivU => a / b,
        Op::RemS => signed_a.wrapping_rem(signed_b) as u64,
        Op::RemU => a % b,
        Op::And => a & b,
        Op::Or => a | b,
        Op::Xor => a ^ b,
        Op::Shl => a << count,
        Op::ShrS => (signed_a >> count) as u64,
        Op::ShrU => a >> count,
        Op::RotL => rotated(count),
        Op::RotR => rotated((width - count) % width),
        Op::Clz => (a.leading_zeros() - (64 - width)).into(),
        Op::Ctz => a.trailing_zeros().min(width).into(),
        Op::Popcnt => a.count_ones().into(),
        Op::Sext8 => a as i8 as u64,
        Op::Sext16 => a as i16 as u64,
        Op::Eq => (a == b).into(),
        Op::Ne => (a != b).into(),
        Op::LtS => (signed_a < signed_b).into(),
        Op::LeS => (signed_a <= signed_b).into(),
        Op::LtU => (a < b).into(),
        Op::LeU => (a <= b).into(),
        Op::Sext => signed_a as u64,
        Op::Zext | Op::Trunc | Op::Bitcast => a,
        Op::FromSigned if to == Type::F32 => single_bits(signed_a as f32),
        Op::FromSigned => double_bits(signed_a as f64),
        Op::FromUnsigned if to == Type::F32 => single_bits(a as f32),
        Op::FromUnsigned => double_bits(a as f64),
        _ => return None,
    }))
}

fn single_bits(value: f32) -> u64 {
    if value.is_nan() { 0x7fc0_0000 } else { value.to_bits().into() }
}

fn double_bits(value: f64) -> u64 {
    if value.is_nan() { 0x7ff8 << 48 } else { value.to_bits() }
}

macro_rules! float_arithmetic {
    ($name:ident, $float:ty, $unsigned:ty, $bits:ident) => {
        #[allow(clippy::unnecessary_cast, reason = "each cast is needed at one of the two widths")]
        fn $name(op: Op, to: Type, a: u64, b: u64) -> Option<u64> {
            let sign = 1 << (<$unsigned>::BITS - 1);
            let (x, y) = (<$float>::from_bits(a as $unsigned), <$float>::from_bits(b as $unsigned));
            Some(match op {
                Op::FAdd => $bits(x + y),
                Op::FSub => $bits(x - y),
                Op::FMul => $bits(x * y),
                Op::FDiv => $bits(x / y),
                Op::FMin | Op::FMax if x.is_nan() || y.is_nan() => $bits(<$float>::NAN),
                Op::FMin => $bits(std::cmp::min_by(x, y, <$float>::total_cmp)),
                Op::FMax => $bits(std::cmp::max_by(x, y, <$float>::total_cmp)),
                Op::FCopysign => a & !sign | b & sign,
                Op::FAbs => a & !sign,
                Op::FNeg => a ^ sign,
                Op::FSqrt => $bits(x.sqrt()),
                Op::FCeil => $bits(x.ceil()),
                Op::FFloor => $bits(x.floor()),
                Op::FTrunc => $bits(x.trunc()),
                Op::FNearest => $bits(x.round_ties_even()),
                Op::FEq => (x == y).into(),
                Op::FNe => (x != y).into(),
                Op::FLt => (x < y).into(),
                Op::FLe => (x <= y).into(),
                Op::ToSigned if to == Type::I32 => x as i32 as u64,
                Op::ToSigned => x as i64 as u64,
                Op::ToUnsigned if to == Type::I32 => (x as u32).into(),
                Op::ToUnsigned => x as u64,
                Op::Promote => double_bits(x as f64),
                Op::Demote => single_bits(x as f32),
                Op::Bitcast => a,
                _ => return None,
            })
        }
    };
}

float_arithmetic!(single, f32, u32, single_bits);
float_arithmetic!(double, f64, u64, double_bits);
