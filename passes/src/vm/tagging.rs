//! How a `tagged` value holds an integer, a double or a reference.

use surmise_ir::{Builder, Op, Type, Value};

/// A VM's encoding of values. Each type is `i32`, `f64` or `ref`, and a boxed `ref` is never null.
pub trait Tagging: Send + Sync {
    /// Builds `box`.
    fn tag(&self, builder: &mut Builder<'_>, value: Value) -> Value;

    /// Builds the test that [`Op::testing`] gives for `ty`.
    fn test(&self, builder: &mut Builder<'_>, ty: Type, tagged: Value) -> Value;

    /// Builds `unbox`.
    fn untag(&self, builder: &mut Builder<'_>, ty: Type, tagged: Value) -> Value;

    /// The type that a constant with these bits is the box of, if it is one.
    fn held(&self, bits: u64) -> Option<Type>;
}

/// Doubles that are offset by 2⁴⁹, so that a reference is its own address.
///
/// | Upper 16 bits | Value |
/// |---|---|
/// | `0000` | A reference, unless [`OTHER`](Self::OTHER) is set; then a constant of the VM's |
/// | `0002` to `fffc` | A double |
/// | `fffe` | An `i32`, in the lower half |
#[derive(Clone, Copy, Debug, Default)]
pub struct NanBoxing;

impl NanBoxing {
    /// What is set in an integer. A double has some of these bits too.
    pub const INT: u64 = 0xfffe << 48;
    /// What is set in a constant such as `null` or `true`.
    pub const OTHER: u64 = 2;
    const DOUBLE_OFFSET: u64 = 1 << 49;
    /// Other NaNs could pass for something else.
    const NAN: u64 = 0x7ff8 << 48;

    /// The box of the value of type `ty` with these bits.
    pub const fn encode(ty: Type, bits: u64) -> u64 {
        match ty {
            Type::I32 => Self::INT | bits as u32 as u64,
            Type::F64 if f64::from_bits(bits).is_nan() => Self::NAN + Self::DOUBLE_OFFSET,
            Type::F64 => bits + Self::DOUBLE_OFFSET,
            _ => bits,
        }
    }

    /// Reverses [`encode`](Self::encode), unless `bits` are a constant of the VM's.
    pub const fn decode(bits: u64) -> Option<(Type, u64)> {
        match bits & Self::INT {
            Self::INT => Some((Type::I32, bits as u32 as u64)),
            0 if bits & Self::OTHER != 0 => None,
            0 => Some((Type::Ref, bits)),
            _ => Some((Type::F64, bits - Self::DOUBLE_OFFSET)),
        }
    }
}

impl Tagging for NanBoxing {
    fn tag(&self, builder: &mut Builder<'_>, value: Value) -> Value {
        let ty = builder.type_of(value);
        let bits = match (ty, builder.as_constant(value)) {
            (_, Some(bits)) => return builder.constant(Type::Tagged, Self::encode(ty, bits)),
            (Type::I32, _) => {
                let wide = builder.convert(Op::Zext, Type::I64, value);
                builder.binary_with(Op::Or, wide, Self::INT as i64)
            }
            (Type::F64, _) => {
                let is_nan = builder.binary(Op::FNe, value, value);
                let (nan, own) =
                    (builder.i64(Self::NAN as i64), builder.convert(Op::Bitcast, Type::I64, value));
                let bits = builder.select(is_nan, nan, own);
                builder.binary_with(Op::Add, bits, Self::DOUBLE_OFFSET as i64)
            }
            _ => value,
        };
        builder.convert(Op::Bitcast, Type::Tagged, bits)
    }

    fn test(&self, builder: &mut Builder<'_>, ty: Type, tagged: Value) -> Value {
        let bits = builder.convert(Op::Bitcast, Type::I64, tagged);
        if ty == Type::Ref {
            let others = builder.binary_with(Op::And, bits, (Self::INT | Self::OTHER) as i64);
            return builder.binary_with(Op::Eq, others, 0);
        }
        // The upper half alone tells, and is compared without a wide constant.
        let upper = builder.binary_with(Op::ShrU, bits, 32);
        let upper = builder.unary(Op::Trunc, upper);
        let least = if ty == Type::I32 { Self::INT } else { Self::DOUBLE_OFFSET };
        let least = builder.i32((least >> 32) as i32);
        builder.binary(Op::LeU, least, upper)
    }

    fn untag(&self, builder: &mut Builder<'_>, ty: Type, tagged: Value) -> Value {
        if ty == Type::Ref {
            return builder.convert(Op::Bitcast, ty, tagged);
        }
        let bits = builder.convert(Op::Bitcast, Type::I64, tagged);
        if ty == Type::I32 {
            return builder.unary(Op::Trunc, bits);
        }
        let is_int = self.test(builder, Type::I32, tagged);
        builder.begin_if(is_int);
        let int = builder.unary(Op::Trunc, bits);
        let converted = builder.convert(Op::FromSigned, ty, int);
        builder.push(converted);
        builder.begin_else();
        let bits = builder.binary_with(Op::Sub, bits, Self::DOUBLE_OFFSET as i64);
        let double = builder.convert(Op::Bitcast, ty, bits);
        builder.push(double);
        builder.end();
        builder.pop()
    }

    fn held(&self, bits: u64) -> Option<Type> {
        Self::decode(bits).map(|(ty, _)| ty)
    }
}
