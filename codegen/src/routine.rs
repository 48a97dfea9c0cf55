//! The C functions that compiled code calls for what a 32-bit core lacks.

use rkyv::{Archive, Deserialize, Serialize};
use surmise_ir::{Op, Type};

macro_rules! routines {
    ($($routine:ident $name:literal $op:ident($from:ident) -> $to:ident $signature:literal;)+) => {
        /// A function in the platform's C convention that does the work of one opcode.
        ///
        /// The caller has ruled out the opcode's traps. Names that do not start with `surmise_`
        /// are those of libgcc and libm.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Archive, Serialize, Deserialize)]
        pub enum Routine {
            $(#[doc = concat!("[`Op::", stringify!($op), "`] as `", $signature, "`.")] $routine,)+
        }

        impl Routine {
            /// The routine for `op` on operands of type `from` with a result of type `to`.
            pub fn of(op: Op, from: Type, to: Type) -> Option<Self> {
                match (op, from, to) {
                    $((Op::$op, Type::$from, Type::$to) => Some(Self::$routine),)+
                    _ => None,
                }
            }

            /// Its name in objects and listings.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$routine => $name,)+
                }
            }
        }
    };
}

// libgcc's conversions pass floats in integer registers, and do not promise to saturate.
routines! {
    DivI32     "__divsi3"           DivS(I32)         -> I32 "int32_t (int32_t, int32_t)";
    DivU32     "__udivsi3"          DivU(I32)         -> I32 "uint32_t (uint32_t, uint32_t)";
    RemI32     "__modsi3"           RemS(I32)         -> I32 "int32_t (int32_t, int32_t)";
    RemU32     "__umodsi3"          RemU(I32)         -> I32 "uint32_t (uint32_t, uint32_t)";
    DivI64     "__divdi3"           DivS(I64)         -> I64 "int64_t (int64_t, int64_t)";
    DivU64     "__udivdi3"          DivU(I64)         -> I64 "uint64_t (uint64_t, uint64_t)";
    RemI64     "__moddi3"           RemS(I64)         -> I64 "int64_t (int64_t, int64_t)";
    RemU64     "__umoddi3"          RemU(I64)         -> I64 "uint64_t (uint64_t, uint64_t)";
    I64ToF32   "surmise_i64_to_f32" FromSigned(I64)   -> F32 "float (int64_t)";
    I64ToF64   "surmise_i64_to_f64" FromSigned(I64)   -> F64 "double (int64_t)";
    U64ToF32   "surmise_u64_to_f32" FromUnsigned(I64) -> F32 "float (uint64_t)";
    U64ToF64   "surmise_u64_to_f64" FromUnsigned(I64) -> F64 "double (uint64_t)";
    F32ToI64   "surmise_f32_to_i64" ToSigned(F32)     -> I64 "int64_t (float)";
    F64ToI64   "surmise_f64_to_i64" ToSigned(F64)     -> I64 "int64_t (double)";
    F32ToU64   "surmise_f32_to_u64" ToUnsigned(F32)   -> I64 "uint64_t (float)";
    F64ToU64   "surmise_f64_to_u64" ToUnsigned(F64)   -> I64 "uint64_t (double)";
    CeilF32    "ceilf"              FCeil(F32)        -> F32 "float (float)";
    CeilF64    "ceil"               FCeil(F64)        -> F64 "double (double)";
    FloorF32   "floorf"             FFloor(F32)       -> F32 "float (float)";
    FloorF64   "floor"              FFloor(F64)       -> F64 "double (double)";
    TruncF32   "truncf"             FTrunc(F32)       -> F32 "float (float)";
    TruncF64   "trunc"              FTrunc(F64)       -> F64 "double (double)";
    NearestF32 "roundevenf"         FNearest(F32)     -> F32 "float (float)";
    NearestF64 "roundeven"          FNearest(F64)     -> F64 "double (double)";
}
