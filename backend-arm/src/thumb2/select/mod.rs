//! Chooses each node's form, folding constants, shifts, extensions and addresses into it.

mod arithmetic;
mod bits;
mod conditions;
mod memory;
mod operands;

use surmise_codegen::{Class, Constraint, Output, Routine, Selector};
use surmise_ir::{Node, Op, Type};

pub(crate) use conditions::check;

use super::Thumb2;
use super::assembler::{Alu, Flags, Product};
use super::form::Kind;
use operands::{declare, pattern, pattern_with};

#[inline]
pub(crate) fn node(target: Thumb2, s: &mut Selector<'_>, node: Node) -> Kind {
    let nodes = s.nodes;
    let (op, ty, args) = (nodes.ops[node], nodes.types[node], &nodes.args[node]);
    s.output(if ty == Type::Void { Output::None } else { Output::Reg });
    match (op, args) {
        (Op::Load, &[pointer]) => memory::load(s, ty, pointer, nodes.immediate(node)),
        (Op::Store, &[pointer, value]) => memory::store(s, pointer, value, nodes.immediate(node)),
        (Op::Select, &[test, then, otherwise]) => conditions::select(s, test, [then, otherwise]),
        (Op::CheckedMul, &[x, y, _]) => plain(s, &[x, y]),
        (Op::CheckedAdd | Op::CheckedSub, &[x, y, _]) => {
            let alu = if op == Op::CheckedAdd { Alu::Add } else { Alu::Sub };
            Kind::Alu(pattern_with(s, alu, [x, y], Flags::Set, Constraint::Reg))
        }
        _ if op.is_atomic() => atomic(s, args),
        _ if op.is_comparison() => conditions::materialize(s, node),
        _ if let Some(routine) = Routine::of(op, nodes.types[args[0]], ty)
            && !(target.divides && ty == Type::I32) =>
        {
            s.call_routine();
            Kind::Routine(routine)
        }
        (_, &[x, y]) if ty == Type::I64 => wide(s, op, s.pair(x), s.pair(y)),
        (_, &[x, y]) => binary(s, op, x, y),
        _ => unary(s, op, ty, args[0]),
    }
}

#[inline]
fn binary(s: &mut Selector<'_>, op: Op, x: Node, y: Node) -> Kind {
    match op {
        Op::Add => arithmetic::add(s, x, y),
        Op::Sub => arithmetic::subtract(s, x, y),
        Op::Mul => arithmetic::multiply(s, x, y),
        Op::MulHighS => arithmetic::product(s, Product::Smmla, [x, y], None),
        Op::And => bits::and(s, x, y),
        Op::Or => Kind::Alu(pattern(s, Alu::Orr, x, y)),
        Op::Xor => bits::xor(s, x, y),
        Op::Shl | Op::ShrS | Op::ShrU | Op::RotL | Op::RotR => bits::shift(s, op, x, y),
        Op::FMin | Op::FMax => late(s, &[x, y]),
        _ => plain(s, &[x, y]),
    }
}

fn wide(s: &mut Selector<'_>, op: Op, x: [Node; 2], y: [Node; 2]) -> Kind {
    let (low, high) = match op {
        Op::Add | Op::Sub | Op::Mul if !s.wants_high() => return binary(s, op, x[0], y[0]),
        Op::Add => (Alu::Add, Alu::Adc),
        Op::Sub => (Alu::Sub, Alu::Sbc),
        Op::Mul => return plain(s, &[x[0], y[0]]),
        _ => {
            late(s, &[x[0], x[1]]);
            declare(s, y[0]);
            s.temp(Class::Int);
            return Kind::Plain;
        }
    };
    let low = pattern_with(s, low, [x[0], y[0]], Flags::Set, Constraint::Reg);
    Kind::Carrying(low, pattern_with(s, high, [x[1], y[1]], Flags::Any, Constraint::Late))
}

fn unary(s: &mut Selector<'_>, op: Op, ty: Type, x: Node) -> Kind {
    match (op, s.nodes.types[x]) {
        (Op::Sext8, _) => bits::sign_extend(s, 8, x),
        (Op::Sext16, _) => bits::sign_extend(s, 16, x),
        (Op::Bitcast, Type::I64) => plain(s, &s.pair(x)),
        (Op::Zext | Op::Sext | Op::Trunc | Op::Bitcast, from)
            if Class::of(ty) == Class::of(from) =>
        {
            s.output(Output::Tied);
            declare(s, x);
            Kind::Nothing
        }
        _ => plain(s, &[x]),
    }
}

fn atomic(s: &mut Selector<'_>, args: &[Node]) -> Kind {
    match *args {
        [address, value] if s.nodes.types[value].is_wide() => {
            let [low, high] = s.pair(value);
            late(s, &[address, low, high]);
            s.temp(Class::Int);
        }
        // A failed attempt has written the result already.
        _ => _ = late(s, args),
    }
    Kind::Atomic
}

fn plain(s: &mut Selector<'_>, operands: &[Node]) -> Kind {
    operands.iter().for_each(|&operand| declare(s, operand));
    Kind::Plain
}

/// For a sequence that writes its result before it has read all operands.
fn late(s: &mut Selector<'_>, operands: &[Node]) -> Kind {
    operands.iter().for_each(|&operand| s.operand(operand, Constraint::Late));
    Kind::Plain
}
