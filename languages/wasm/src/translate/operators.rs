//! The table that says what each operator becomes.

use surmise::ir::Type::{F32, F64, I32, I64, Ptr};
use surmise::ir::Width::{Full, S8, S16, S32, U8, U16, U32};
use surmise::ir::{Op, TrapCode};
use wasmparser::VisitOperator;

use super::Translator;
use super::calls::Call::{Plain, Tail};
use crate::abi::Helper::{DataDrop, ElemDrop, MemoryInit, TableCopy, TableFill, TableInit};
use crate::trap::TABLE_OUT_OF_BOUNDS as NO_ELEMENT;

const NO_BYTE: TrapCode = TrapCode::OUT_OF_BOUNDS;

#[rustfmt::skip]
macro_rules! translate {
    ($t:ident Unreachable)           => { $t.builder.trap(TrapCode::UNREACHABLE) };
    ($t:ident Block $ty:ident)       => { $t.block($ty) };
    ($t:ident Loop $ty:ident)        => { $t.loop_($ty) };
    ($t:ident If $ty:ident)          => { $t.if_($ty) };
    ($t:ident Else)                  => { $t.else_() };
    ($t:ident End)                   => { $t.end() };
    ($t:ident Br $depth:ident)       => { $t.br($depth) };
    ($t:ident BrIf $depth:ident)     => { $t.br_if($depth) };
    ($t:ident BrTable $table:ident)  => { $t.br_table(&$table) };
    ($t:ident Return)                => { $t.return_() };
    ($t:ident TryTable $table:ident) => { $t.try_table($table) };
    ($t:ident Throw $tag:ident)      => { $t.throw($tag) };
    ($t:ident ThrowRef)              => { $t.throw_ref() };
    ($t:ident Nop)                   => {};

    ($t:ident Call $f:ident)                         => { $t.call($f, Plain) };
    ($t:ident CallIndirect $ty:ident $x:ident)       => { $t.call_indirect($ty, $x, Plain) };
    ($t:ident ReturnCall $f:ident)                   => { $t.call($f, Tail) };
    ($t:ident ReturnCallIndirect $ty:ident $x:ident) => { $t.call_indirect($ty, $x, Tail) };

    ($t:ident Drop)                  => { $t.builder.discard(1) };
    ($t:ident Select)                => { $t.select() };
    ($t:ident TypedSelect $ty:ident) => { $t.select() };
    ($t:ident LocalGet $x:ident)     => { $t.local_get($x) };
    ($t:ident LocalSet $x:ident)     => { $t.local_set($x) };
    ($t:ident LocalTee $x:ident)     => { $t.local_tee($x) };
    ($t:ident GlobalGet $x:ident)    => { $t.global_get($x) };
    ($t:ident GlobalSet $x:ident)    => { $t.global_set($x) };
    ($t:ident RefNull $ty:ident)     => { $t.constant(Ptr, 0) };
    ($t:ident RefIsNull)             => { $t.is_zero(Ptr) };
    ($t:ident RefFunc $f:ident)      => { $t.ref_func($f) };

    ($t:ident TableGet $x:ident)            => { $t.table_get($x) };
    ($t:ident TableSet $x:ident)            => { $t.table_set($x) };
    ($t:ident TableSize $x:ident)           => { $t.table_size($x) };
    ($t:ident TableGrow $x:ident)           => { $t.table_grow($x) };
    ($t:ident TableFill $x:ident)           => { $t.bulk(TableFill, &[$x], NO_ELEMENT) };
    ($t:ident TableCopy $x:ident $y:ident)  => { $t.bulk(TableCopy, &[$x, $y], NO_ELEMENT) };
    ($t:ident TableInit $e:ident $x:ident)  => { $t.bulk(TableInit, &[$e, $x], NO_ELEMENT) };
    ($t:ident ElemDrop $e:ident)            => { $t.call_helper(ElemDrop, &[$e], &[]) };
    ($t:ident MemorySize $m:ident)          => { $t.memory_size() };
    ($t:ident MemoryGrow $m:ident)          => { $t.memory_grow() };
    ($t:ident MemoryFill $m:ident)          => { $t.memory_fill() };
    ($t:ident MemoryCopy $m:ident $n:ident) => { $t.memory_copy() };
    ($t:ident MemoryInit $d:ident $m:ident) => { $t.bulk(MemoryInit, &[$d], NO_BYTE) };
    ($t:ident DataDrop $d:ident)            => { $t.call_helper(DataDrop, &[$d], &[]) };

    ($t:ident I32Load $m:ident)    => { $t.load(I32, Full, $m.offset) };
    ($t:ident I64Load $m:ident)    => { $t.load(I64, Full, $m.offset) };
    ($t:ident F32Load $m:ident)    => { $t.load(F32, Full, $m.offset) };
    ($t:ident F64Load $m:ident)    => { $t.load(F64, Full, $m.offset) };
    ($t:ident I32Load8S $m:ident)  => { $t.load(I32, S8, $m.offset) };
    ($t:ident I32Load8U $m:ident)  => { $t.load(I32, U8, $m.offset) };
    ($t:ident I32Load16S $m:ident) => { $t.load(I32, S16, $m.offset) };
    ($t:ident I32Load16U $m:ident) => { $t.load(I32, U16, $m.offset) };
    ($t:ident I64Load8S $m:ident)  => { $t.load(I64, S8, $m.offset) };
    ($t:ident I64Load8U $m:ident)  => { $t.load(I64, U8, $m.offset) };
    ($t:ident I64Load16S $m:ident) => { $t.load(I64, S16, $m.offset) };
    ($t:ident I64Load16U $m:ident) => { $t.load(I64, U16, $m.offset) };
    ($t:ident I64Load32S $m:ident) => { $t.load(I64, S32, $m.offset) };
    ($t:ident I64Load32U $m:ident) => { $t.load(I64, U32, $m.offset) };
    ($t:ident I32Store $m:ident)   => { $t.store(Full, $m.offset) };
    ($t:ident I64Store $m:ident)   => { $t.store(Full, $m.offset) };
    ($t:ident F32Store $m:ident)   => { $t.store(Full, $m.offset) };
    ($t:ident F64Store $m:ident)   => { $t.store(Full, $m.offset) };
    ($t:ident I32Store8 $m:ident)  => { $t.store(U8, $m.offset) };
    ($t:ident I32Store16 $m:ident) => { $t.store(U16, $m.offset) };
    ($t:ident I64Store8 $m:ident)  => { $t.store(U8, $m.offset) };
    ($t:ident I64Store16 $m:ident) => { $t.store(U16, $m.offset) };
    ($t:ident I64Store32 $m:ident) => { $t.store(U32, $m.offset) };

    ($t:ident I32Const $n:ident) => { $t.constant(I32, ($n as u32).into()) };
    ($t:ident I32Eqz)            => { $t.is_zero(I32) };
    ($t:ident I32Eq)             => { $t.binary(Op::Eq) };
    ($t:ident I32Ne)             => { $t.binary(Op::Ne) };
    ($t:ident I32LtS)            => { $t.binary(Op::LtS) };
    ($t:ident I32LtU)            => { $t.binary(Op::LtU) };
    ($t:ident I32LeS)            => { $t.binary(Op::LeS) };
    ($t:ident I32LeU)            => { $t.binary(Op::LeU) };
    ($t:ident I32GtS)            => { $t.mirrored(Op::LtS) };
    ($t:ident I32GtU)            => { $t.mirrored(Op::LtU) };
    ($t:ident I32GeS)            => { $t.mirrored(Op::LeS) };
    ($t:ident I32GeU)            => { $t.mirrored(Op::LeU) };
    ($t:ident I32Clz)            => { $t.unary(Op::Clz) };
    ($t:ident I32Ctz)            => { $t.unary(Op::Ctz) };
    ($t:ident I32Popcnt)         => { $t.unary(Op::Popcnt) };
    ($t:ident I32Add)            => { $t.binary(Op::Add) };
    ($t:ident I32Sub)            => { $t.binary(Op::Sub) };
    ($t:ident I32Mul)            => { $t.binary(Op::Mul) };
    ($t:ident I32DivS)           => { $t.binary(Op::DivS) };
    ($t:ident I32DivU)           => { $t.binary(Op::DivU) };
    ($t:ident I32RemS)           => { $t.binary(Op::RemS) };
    ($t:ident I32RemU)           => { $t.binary(Op::RemU) };
    ($t:ident I32And)            => { $t.binary(Op::And) };
    ($t:ident I32Or)             => { $t.binary(Op::Or) };
    ($t:ident I32Xor)            => { $t.binary(Op::Xor) };
    ($t:ident I32Shl)            => { $t.binary(Op::Shl) };
    ($t:ident I32ShrS)           => { $t.binary(Op::ShrS) };
    ($t:ident I32ShrU)           => { $t.binary(Op::ShrU) };
    ($t:ident I32Rotl)           => { $t.binary(Op::RotL) };
    ($t:ident I32Rotr)           => { $t.binary(Op::RotR) };
    ($t:ident I32Extend8S)       => { $t.unary(Op::Sext8) };
    ($t:ident I32Extend16S)      => { $t.unary(Op::Sext16) };

    ($t:ident I64Const $n:ident) => { $t.constant(I64, $n as u64) };
    ($t:ident I64Eqz)            => { $t.is_zero(I64) };
    ($t:ident I64Eq)             => { $t.binary(Op::Eq) };
    ($t:ident I64Ne)             => { $t.binary(Op::Ne) };
    ($t:ident I64LtS)            => { $t.binary(Op::LtS) };
    ($t:ident I64LtU)            => { $t.binary(Op::LtU) };
    ($t:ident I64LeS)            => { $t.binary(Op::LeS) };
    ($t:ident I64LeU)            => { $t.binary(Op::LeU) };
    ($t:ident I64GtS)            => { $t.mirrored(Op::LtS) };
    ($t:ident I64GtU)            => { $t.mirrored(Op::LtU) };
    ($t:ident I64GeS)            => { $t.mirrored(Op::LeS) };
    ($t:ident I64GeU)            => { $t.mirrored(Op::LeU) };
    ($t:ident I64Clz)            => { $t.unary(Op::Clz) };
    ($t:ident I64Ctz)            => { $t.unary(Op::Ctz) };
    ($t:ident I64Popcnt)         => { $t.unary(Op::Popcnt) };
    ($t:ident I64Add)            => { $t.binary(Op::Add) };
    ($t:ident I64Sub)            => { $t.binary(Op::Sub) };
    ($t:ident I64Mul)            => { $t.binary(Op::Mul) };
    ($t:ident I64DivS)           => { $t.binary(Op::DivS) };
    ($t:ident I64DivU)           => { $t.binary(Op::DivU) };
    ($t:ident I64RemS)           => { $t.binary(Op::RemS) };
    ($t:ident I64RemU)           => { $t.binary(Op::RemU) };
    ($t:ident I64And)            => { $t.binary(Op::And) };
    ($t:ident I64Or)             => { $t.binary(Op::Or) };
    ($t:ident I64Xor)            => { $t.binary(Op::Xor) };
    ($t:ident I64Shl)            => { $t.binary(Op::Shl) };
    ($t:ident I64ShrS)           => { $t.binary(Op::ShrS) };
    ($t:ident I64ShrU)           => { $t.binary(Op::ShrU) };
    ($t:ident I64Rotl)           => { $t.binary(Op::RotL) };
    ($t:ident I64Rotr)           => { $t.binary(Op::RotR) };
    ($t:ident I64Extend8S)       => { $t.unary(Op::Sext8) };
    ($t:ident I64Extend16S)      => { $t.unary(Op::Sext16) };
    ($t:ident I64Extend32S)      => { $t.extend32() };

    ($t:ident F32Const $x:ident) => { $t.constant(F32, $x.bits().into()) };
    ($t:ident F32Eq)             => { $t.binary(Op::FEq) };
    ($t:ident F32Ne)             => { $t.binary(Op::FNe) };
    ($t:ident F32Lt)             => { $t.binary(Op::FLt) };
    ($t:ident F32Le)             => { $t.binary(Op::FLe) };
    ($t:ident F32Gt)             => { $t.mirrored(Op::FLt) };
    ($t:ident F32Ge)             => { $t.mirrored(Op::FLe) };
    ($t:ident F32Abs)            => { $t.unary(Op::FAbs) };
    ($t:ident F32Neg)            => { $t.unary(Op::FNeg) };
    ($t:ident F32Ceil)           => { $t.unary(Op::FCeil) };
    ($t:ident F32Floor)          => { $t.unary(Op::FFloor) };
    ($t:ident F32Trunc)          => { $t.unary(Op::FTrunc) };
    ($t:ident F32Nearest)        => { $t.unary(Op::FNearest) };
    ($t:ident F32Sqrt)           => { $t.unary(Op::FSqrt) };
    ($t:ident F32Add)            => { $t.binary(Op::FAdd) };
    ($t:ident F32Sub)            => { $t.binary(Op::FSub) };
    ($t:ident F32Mul)            => { $t.binary(Op::FMul) };
    ($t:ident F32Div)            => { $t.binary(Op::FDiv) };
    ($t:ident F32Min)            => { $t.binary(Op::FMin) };
    ($t:ident F32Max)            => { $t.binary(Op::FMax) };
    ($t:ident F32Copysign)       => { $t.binary(Op::FCopysign) };

    ($t:ident F64Const $x:ident) => { $t.constant(F64, $x.bits()) };
    ($t:ident F64Eq)             => { $t.binary(Op::FEq) };
    ($t:ident F64Ne)             => { $t.binary(Op::FNe) };
    ($t:ident F64Lt)             => { $t.binary(Op::FLt) };
    ($t:ident F64Le)             => { $t.binary(Op::FLe) };
    ($t:ident F64Gt)             => { $t.mirrored(Op::FLt) };
    ($t:ident F64Ge)             => { $t.mirrored(Op::FLe) };
    ($t:ident F64Abs)            => { $t.unary(Op::FAbs) };
    ($t:ident F64Neg)            => { $t.unary(Op::FNeg) };
    ($t:ident F64Ceil)           => { $t.unary(Op::FCeil) };
    ($t:ident F64Floor)          => { $t.unary(Op::FFloor) };
    ($t:ident F64Trunc)          => { $t.unary(Op::FTrunc) };
    ($t:ident F64Nearest)        => { $t.unary(Op::FNearest) };
    ($t:ident F64Sqrt)           => { $t.unary(Op::FSqrt) };
    ($t:ident F64Add)            => { $t.binary(Op::FAdd) };
    ($t:ident F64Sub)            => { $t.binary(Op::FSub) };
    ($t:ident F64Mul)            => { $t.binary(Op::FMul) };
    ($t:ident F64Div)            => { $t.binary(Op::FDiv) };
    ($t:ident F64Min)            => { $t.binary(Op::FMin) };
    ($t:ident F64Max)            => { $t.binary(Op::FMax) };
    ($t:ident F64Copysign)       => { $t.binary(Op::FCopysign) };

    ($t:ident I32WrapI64)        => { $t.unary(Op::Trunc) };
    ($t:ident I64ExtendI32S)     => { $t.convert(Op::Sext, I64) };
    ($t:ident I64ExtendI32U)     => { $t.convert(Op::Zext, I64) };
    ($t:ident F32DemoteF64)      => { $t.unary(Op::Demote) };
    ($t:ident F64PromoteF32)     => { $t.unary(Op::Promote) };
    ($t:ident I32ReinterpretF32) => { $t.convert(Op::Bitcast, I32) };
    ($t:ident I64ReinterpretF64) => { $t.convert(Op::Bitcast, I64) };
    ($t:ident F32ReinterpretI32) => { $t.convert(Op::Bitcast, F32) };
    ($t:ident F64ReinterpretI64) => { $t.convert(Op::Bitcast, F64) };
    ($t:ident I32TruncF32S)      => { $t.truncate(Op::ToSigned, F32, I32) };
    ($t:ident I32TruncF32U)      => { $t.truncate(Op::ToUnsigned, F32, I32) };
    ($t:ident I32TruncF64S)      => { $t.truncate(Op::ToSigned, F64, I32) };
    ($t:ident I32TruncF64U)      => { $t.truncate(Op::ToUnsigned, F64, I32) };
    ($t:ident I64TruncF32S)      => { $t.truncate(Op::ToSigned, F32, I64) };
    ($t:ident I64TruncF32U)      => { $t.truncate(Op::ToUnsigned, F32, I64) };
    ($t:ident I64TruncF64S)      => { $t.truncate(Op::ToSigned, F64, I64) };
    ($t:ident I64TruncF64U)      => { $t.truncate(Op::ToUnsigned, F64, I64) };
    ($t:ident I32TruncSatF32S)   => { $t.convert(Op::ToSigned, I32) };
    ($t:ident I32TruncSatF32U)   => { $t.convert(Op::ToUnsigned, I32) };
    ($t:ident I32TruncSatF64S)   => { $t.convert(Op::ToSigned, I32) };
    ($t:ident I32TruncSatF64U)   => { $t.convert(Op::ToUnsigned, I32) };
    ($t:ident I64TruncSatF32S)   => { $t.convert(Op::ToSigned, I64) };
    ($t:ident I64TruncSatF32U)   => { $t.convert(Op::ToUnsigned, I64) };
    ($t:ident I64TruncSatF64S)   => { $t.convert(Op::ToSigned, I64) };
    ($t:ident I64TruncSatF64U)   => { $t.convert(Op::ToUnsigned, I64) };
    ($t:ident F32ConvertI32S)    => { $t.convert(Op::FromSigned, F32) };
    ($t:ident F32ConvertI32U)    => { $t.convert(Op::FromUnsigned, F32) };
    ($t:ident F64ConvertI32S)    => { $t.convert(Op::FromSigned, F64) };
    ($t:ident F64ConvertI32U)    => { $t.convert(Op::FromUnsigned, F64) };
    ($t:ident F32ConvertI64S)    => { $t.convert(Op::FromSigned, F32) };
    ($t:ident F32ConvertI64U)    => { $t.convert(Op::FromUnsigned, F32) };
    ($t:ident F64ConvertI64S)    => { $t.convert(Op::FromSigned, F64) };
    ($t:ident F64ConvertI64U)    => { $t.convert(Op::FromUnsigned, F64) };

    ($($other:tt)*) => { refused() };
}

#[cold]
fn refused() {
    unreachable!("validation refuses every operator that is not in the table")
}

macro_rules! visit {
    ($(@$proposal:ident $op:ident $({ $($arg:ident: $ty:ty),* })? => $visit:ident $_:tt)*) => {$(
        #[inline]
        fn $visit(&mut self $($(, $arg: $ty)*)?) {
            translate!(self $op $($($arg)*)?);
        }
    )*};
}

#[allow(unused_variables, reason = "some immediates matter only to validation")]
impl<'a> VisitOperator<'a> for Translator<'_, '_> {
    type Output = ();

    wasmparser::for_each_visit_operator!(visit);
}
