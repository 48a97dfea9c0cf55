//! Chooses each node's form, folding constants, shifts, extensions and addresses into it.

mod arithmetic;
mod bits;
mod conditions;
mod memory;
mod operands;

use surmise_codegen::{Class, Constraint, Output, Selector};
use surmise_ir::{Node, Op, Type};

pub(crate) use conditions::branch;

use super::assembler::{
    Arithmetic, Binary, Conversion, Extend, Field, FloatBinary, FloatUnary, Instruction, Logic,
    Size, Unary,
};
use super::form::{Kind, Pattern, declare};

#[inline]
pub(crate) fn node(s: &mut Selector<'_>, node: Node) -> Kind {
    let nodes = s.nodes;
    let (op, ty, args) = (nodes.ops[node], nodes.types[node], &nodes.args[node]);
    s.output(if ty == Type::Void { Output::None } else { Output::Reg });
    match (op, args) {
        (Op::Load, &[pointer]) => memory::load(s, ty, pointer, nodes.immediate(node)),
        (Op::Store, &[pointer, value]) => memory::store(s, pointer, value, nodes.immediate(node)),
        (Op::Select, &[test, then, otherwise]) => conditions::select(s, ty, test, then, otherwise),
        (Op::CheckedMul, &[x, y, _]) => sequence(s, &[x, y]),
        (Op::CheckedAdd | Op::CheckedSub, &[x, y, _]) => {
            let setting = if op == Op::CheckedAdd { Arithmetic::Adds } else { Arithmetic::Subs };
            Kind::Single(arithmetic::with_any(s, setting, Size::Word, x, y))
        }
        _ if op.is_atomic() => {
            // A failed attempt has written the result already.
            args.iter().for_each(|&arg| s.operand(arg, Constraint::Late));
            Kind::Atomic
        }
        _ if op.is_comparison() => conditions::materialize(s, node),
        (_, &[x, y]) => binary(s, op, Size::of(ty), x, y),
        _ => unary(s, op, ty, args[0]),
    }
}

#[inline]
fn binary(s: &mut Selector<'_>, op: Op, size: Size, x: Node, y: Node) -> Kind {
    let instruction = match op {
        Op::Add => return arithmetic::add(s, size, x, y),
        Op::Sub => return arithmetic::subtract(s, size, x, y),
        Op::Mul => return arithmetic::multiply(s, size, x, y),
        Op::And => return Kind::Single(bits::and(s, size, x, y)),
        Op::Or => return Kind::Single(bits::or(s, size, x, y)),
        Op::Xor => return Kind::Single(bits::logic(s, Logic::Eor, size, x, y)),
        Op::Shl | Op::ShrS | Op::ShrU | Op::RotL | Op::RotR => {
            return bits::shift(s, op, size, x, y);
        }
        Op::MulHighS if size == Size::Double => Binary::Smulh.of(size),
        Op::MulHighU if size == Size::Double => Binary::Umulh.of(size),
        Op::FAdd => FloatBinary::Fadd.of(size),
        Op::FSub => FloatBinary::Fsub.of(size),
        Op::FMul => FloatBinary::Fmul.of(size),
        Op::FDiv => FloatBinary::Fdiv.of(size),
        Op::FMin => FloatBinary::Fmin.of(size),
        Op::FMax => FloatBinary::Fmax.of(size),
        Op::FCopysign => {
            s.output(Output::Tied);
            return sequence(s, &[x, y]);
        }
        _ => return sequence(s, &[x, y]),
    };
    Kind::Single(on_two(s, instruction, x, y))
}

fn unary(s: &mut Selector<'_>, op: Op, ty: Type, x: Node) -> Kind {
    let source = s.nodes.types[x];
    let (size, from) = (Size::of(ty), Size::of(source));
    let instruction = match op {
        Op::Sext8 => return bits::sign_extend(s, size, Extend::Sxtb, x),
        Op::Sext16 => return bits::sign_extend(s, size, Extend::Sxth, x),
        Op::Sext => return bits::sign_extend(s, size, Extend::Sxtw, x),
        Op::Trunc => return Kind::Single(bits::truncate(s, x)),
        Op::Zext | Op::Bitcast if Class::of(ty) == Class::of(source) => {
            s.output(Output::Tied);
            s.operand(x, Constraint::Reg);
            return Kind::Nothing;
        }
        Op::Bitcast if ty.is_float() => Conversion::FromBits.of(from, size),
        Op::Bitcast => Conversion::ToBits.of(size, from),
        Op::FromSigned => Conversion::Scvtf.of(from, size),
        Op::FromUnsigned => Conversion::Ucvtf.of(from, size),
        Op::ToSigned => Conversion::Fcvtzs.of(size, from),
        Op::ToUnsigned => Conversion::Fcvtzu.of(size, from),
        Op::Clz => Unary::Clz.of(size),
        Op::FAbs => FloatUnary::Fabs.of(size),
        Op::FNeg => FloatUnary::Fneg.of(size),
        Op::FSqrt => FloatUnary::Fsqrt.of(size),
        Op::FCeil => FloatUnary::Frintp.of(size),
        Op::FFloor => FloatUnary::Frintm.of(size),
        Op::FTrunc => FloatUnary::Frintz.of(size),
        Op::FNearest => FloatUnary::Frintn.of(size),
        Op::Promote => FloatUnary::ToDouble.of(from),
        Op::Demote => FloatUnary::ToSingle.of(from),
        _ => return sequence(s, &[x]),
    };
    Kind::Single(on_one(s, instruction, x))
}

#[inline]
fn on_one(s: &mut Selector<'_>, instruction: Instruction, x: Node) -> Pattern {
    Pattern::new(instruction).reading(s, Field::N, x)
}

#[inline]
fn on_two(s: &mut Selector<'_>, instruction: Instruction, x: Node, y: Node) -> Pattern {
    on_one(s, instruction, x).reading(s, Field::M, y)
}

fn sequence(s: &mut Selector<'_>, operands: &[Node]) -> Kind {
    operands.iter().for_each(|&operand| declare(s, operand));
    Kind::Sequence
}
