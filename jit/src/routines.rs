//! What each [`Routine`] does.

use surmise_codegen::Routine;

/// The address of a C function with this body.
macro_rules! function {
    (|$($param:ident: $ty:ty),+| $body:expr => $result:ty) => {{
        extern "C" fn routine($($param: $ty),+) -> $result {
            $body
        }
        routine as *const () as usize
    }};
}

/// A library's rounding may hand back a signaling NaN, where the IR asks for a quiet one.
macro_rules! rounding {
    ($ty:ty, $round:ident) => {
        function!(|x: $ty| if x.is_nan() { <$ty>::NAN } else { x.$round() } => $ty)
    };
}

pub(crate) fn address(routine: Routine) -> usize {
    match routine {
        Routine::DivI32 => function!(|x: i32, y: i32| x.wrapping_div(y) => i32),
        Routine::DivU32 => function!(|x: u32, y: u32| x / y => u32),
        Routine::RemI32 => function!(|x: i32, y: i32| x.wrapping_rem(y) => i32),
        Routine::RemU32 => function!(|x: u32, y: u32| x % y => u32),
        Routine::DivI64 => function!(|x: i64, y: i64| x.wrapping_div(y) => i64),
        Routine::DivU64 => function!(|x: u64, y: u64| x / y => u64),
        Routine::RemI64 => function!(|x: i64, y: i64| x.wrapping_rem(y) => i64),
        Routine::RemU64 => function!(|x: u64, y: u64| x % y => u64),
        Routine::I64ToF32 => function!(|x: i64| x as f32 => f32),
        Routine::I64ToF64 => function!(|x: i64| x as f64 => f64),
        Routine::U64ToF32 => function!(|x: u64| x as f32 => f32),
        Routine::U64ToF64 => function!(|x: u64| x as f64 => f64),
        Routine::F32ToI64 => function!(|x: f32| x as i64 => i64),
        Routine::F64ToI64 => function!(|x: f64| x as i64 => i64),
        Routine::F32ToU64 => function!(|x: f32| x as u64 => u64),
        Routine::F64ToU64 => function!(|x: f64| x as u64 => u64),
        Routine::CeilF32 => rounding!(f32, ceil),
        Routine::CeilF64 => rounding!(f64, ceil),
        Routine::FloorF32 => rounding!(f32, floor),
        Routine::FloorF64 => rounding!(f64, floor),
        Routine::TruncF32 => rounding!(f32, trunc),
        Routine::TruncF64 => rounding!(f64, trunc),
        Routine::NearestF32 => rounding!(f32, round_ties_even),
        Routine::NearestF64 => rounding!(f64, round_ties_even),
    }
}
