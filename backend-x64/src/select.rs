//! Chooses each node's form, folding constants, addresses, loads and comparisons into it.

use surmise_codegen::Constraint::{Any, Fixed, Late, Reg};
use surmise_codegen::{self as codegen, Class, Condition, Constraint, Output, RegSet, Selector};
use surmise_ir::{Access, Node, Op, Type, Width};

use crate::Level;
use crate::assembler::{Alu, Cc, Size};
use crate::form::{Address, Kind, Source, Test, TestKind};
use crate::integers::alu_of;
use crate::registers::{RAX, RCX, RDX};

#[inline]
pub(crate) fn node(level: Level, s: &mut Selector<'_>, node: Node) -> Kind {
    let nodes = s.nodes;
    let (op, ty, args) = (nodes.ops[node], nodes.types[node], &nodes.args[node]);
    s.output(if ty == Type::Void { Output::None } else { Output::Reg });
    match (op, args) {
        (Op::Load, &[pointer]) => {
            let access: Access = nodes.immediate(node);
            let source = Source::Memory(address(s, pointer, access));
            Kind::Extend {
                source,
                from: Size::of_access(access.width, ty),
                is_signed: access.width.is_signed(),
            }
        }
        (Op::Store, &[pointer, value]) => store(s, pointer, value, nodes.immediate(node)),
        (Op::Select, &[test, then, otherwise]) => {
            s.output(Output::Tied);
            s.operand(otherwise, Reg);
            s.operand(then, Any);
            let test = s.condition(test);
            Kind::Select(condition(s, test))
        }
        (Op::CheckedMul, &[x, y, _]) if let Some(factor) = immediate(s, y) => {
            declare(s, &[(x, Any)], Kind::With(Source::Immediate(factor)))
        }
        (Op::CheckedAdd | Op::CheckedSub | Op::CheckedMul, &[x, y, _]) => two_address(s, op, x, y),
        _ if op.is_atomic() => crate::atomics::select(s, op, args),
        _ if op.is_comparison() => {
            let test = s.comparison(node);
            let test = condition(s, test);
            if let Cc::FloatEqual | Cc::FloatNotEqual = test.cc {
                s.temp(Class::Int);
            }
            Kind::Test(test)
        }
        (_, &[x, y]) => binary(level, s, op, x, y),
        _ => unary(level, s, op, args[0]),
    }
}

#[inline]
fn binary(level: Level, s: &mut Selector<'_>, op: Op, x: Node, y: Node) -> Kind {
    let nodes = s.nodes;
    let ty = nodes.types[x];
    let narrowed = |s: &mut Selector<'_>, from| Kind::Extend {
        source: operand(s, x, Any),
        from,
        is_signed: false,
    };
    match (op, nodes.constant(y)) {
        (Op::Add, _) => add(s, x, y),
        (Op::Sub, _) if nodes.constant(x) == Some(0) => tied(s, &[(y, Reg)], Kind::Negate),
        (Op::And, Some(0xff)) => narrowed(s, Size::Byte),
        (Op::And, Some(0xffff)) => narrowed(s, Size::Word),
        (Op::And, Some(0xffff_ffff)) => narrowed(s, Size::Double),
        (Op::And, None)
            if level == Level::V3
                && let Some((inverted, other)) =
                    s.inverted(x).zip(Some(y)).or(s.inverted(y).zip(Some(x))) =>
        {
            declare(s, &[(inverted, Reg), (other, Any)], Kind::AndNot)
        }
        (Op::Mul, Some(factor @ (3 | 5 | 9))) => {
            let scale = Some(factor.ilog2() as u8);
            declare(s, &[(x, Reg), (x, Reg)], Kind::Lea(Address { offset: 0, scale, trap: None }))
        }
        (Op::Mul, _) if let Some(factor) = immediate(s, y) => {
            declare(s, &[(x, Any)], Kind::With(Source::Immediate(factor)))
        }
        (Op::MulHighU, _) if ty == Type::I32 => tied(s, &[(x, Reg), (y, Reg)], Kind::Plain),
        (Op::MulHighS, _) if ty == Type::I32 => {
            declare(s, &[(x, Any), (y, Any)], ());
            s.temp(Class::Int);
            Kind::Plain
        }
        (Op::MulHighS | Op::MulHighU | Op::DivS | Op::DivU | Op::RemS | Op::RemU, _) => {
            s.clobber(RegSet::of(&[RAX, RDX]));
            s.output(Output::Fixed(if matches!(op, Op::DivS | Op::DivU) { RAX } else { RDX }));
            declare(s, &[(x, Fixed(RAX)), (y, Late)], Kind::Plain)
        }
        (Op::Shl | Op::ShrS | Op::ShrU | Op::RotL | Op::RotR, count) => {
            shift(level, s, op, x, y, count)
        }
        (Op::FMin | Op::FMax | Op::FCopysign, _) => tied(s, &[(x, Reg), (y, Reg)], Kind::Plain),
        _ => two_address(s, op, x, y),
    }
}

/// An instruction that overwrites its first operand, and may take its second from memory.
#[inline]
fn two_address(s: &mut Selector<'_>, op: Op, mut x: Node, mut y: Node) -> Kind {
    if op.commutes() && immediate(s, y).is_none() && s.foldable_full_load(x).is_some() {
        (x, y) = (y, x);
    }
    operand(s, x, Reg);
    let source = source(s, y);
    let may_exchange = op.commutes() && matches!(source, Source::Operand);
    s.output(if may_exchange { Output::TiedToEither } else { Output::Tied });
    Kind::With(source)
}

/// Thanks to `lea`, a sum needs no tied operand.
#[inline]
fn add(s: &mut Selector<'_>, x: Node, y: Node) -> Kind {
    let lea = |s: &mut Selector<'_>, base, index, offset| {
        Kind::Lea(Address { offset, scale: Some(base_and_index(s, base, index)), trap: None })
    };
    if let Some(offset) = immediate(s, y) {
        return match s.exclusive(x, Op::Add) {
            Some([base, index]) if s.nodes.constant(index).is_none() => lea(s, base, index, offset),
            _ => declare(s, &[(x, Reg)], Kind::With(Source::Immediate(offset))),
        };
    }
    if s.foldable_full_load(x).or(s.foldable_full_load(y)).is_some() || literal(s, y).is_some() {
        two_address(s, Op::Add, x, y)
    } else if [x, y].into_iter().any(|term| as_index(s, term).0 != term) {
        lea(s, x, y, 0)
    } else {
        declare(s, &[(x, Reg), (y, Any)], Kind::Plain)
    }
}

fn shift(level: Level, s: &mut Selector<'_>, op: Op, x: Node, y: Node, count: Option<u64>) -> Kind {
    let is_rotation = matches!(op, Op::RotL | Op::RotR);
    let Some(count) = count else {
        return match level {
            Level::V3 if !is_rotation => declare(s, &[(x, Any), (y, Reg)], Kind::Plain),
            _ => tied(s, &[(x, Reg), (y, Fixed(RCX))], Kind::Plain),
        };
    };
    let kind = Kind::With(Source::Immediate((count % u64::from(s.nodes.types[x].bits(64))) as i32));
    if level == Level::V3 && op == Op::RotR {
        declare(s, &[(x, Any)], kind)
    } else {
        tied(s, &[(x, Reg)], kind)
    }
}

fn unary(level: Level, s: &mut Selector<'_>, op: Op, x: Node) -> Kind {
    let mut extend = |from, is_signed| {
        let fits =
            |(_, access): &(Node, Access)| Size::of_access(access.width, s.nodes.types[x]) == from;
        let source = match s.foldable_load(x).filter(fits) {
            Some(load) => absorb(s, x, load),
            None => operand(s, x, Any),
        };
        Kind::Extend { source, from, is_signed }
    };
    match op {
        Op::Sext8 => extend(Size::Byte, true),
        Op::Sext16 => extend(Size::Word, true),
        Op::Sext => extend(Size::Double, true),
        Op::Trunc => extend(Size::Double, false),
        Op::Clz | Op::Ctz if level == Level::V2 => {
            s.operand(x, Any);
            s.temp(Class::Int);
            Kind::Plain
        }
        Op::Clz | Op::Ctz | Op::Popcnt => declare(s, &[(x, Any)], Kind::Plain),
        Op::FromUnsigned | Op::ToUnsigned => {
            s.operand(x, Late);
            s.temp(Class::Int);
            Kind::Plain
        }
        Op::Bitcast | Op::FromSigned | Op::ToSigned => declare(s, &[(x, Reg)], Kind::Plain),
        _ => tied(s, &[(x, Reg)], Kind::Plain),
    }
}

fn store(s: &mut Selector<'_>, pointer: Node, value: Node, access: Access) -> Kind {
    let nodes = s.nodes;
    let size = Size::of_access(access.width, nodes.types[value]);
    let address = address(s, pointer, access);
    let register_or_immediate = |s: &mut Selector<'_>, value| {
        let constant = nodes.signed_constant(value).and_then(|bits| match size {
            Size::Quad => i32::try_from(bits).ok(),
            _ => Some(bits as i32),
        });
        constant.map_or_else(|| operand(s, value, Reg), Source::Immediate)
    };
    if let Some((alu, load, other)) = modification(s, pointer, value, access) {
        s.absorb(load);
        return Kind::Modify { address, size, alu, value: register_or_immediate(s, other) };
    }
    // The store itself drops the upper bits.
    let value = nodes.matches(value, Op::Trunc).map_or(value, |[wide]| wide);
    Kind::Store { address, size, value: register_or_immediate(s, value) }
}

/// The operation, load and other operand, if `value` only updates what is stored at `pointer`.
fn modification(
    s: &Selector<'_>,
    pointer: Node,
    value: Node,
    access: Access,
) -> Option<(Alu, Node, Node)> {
    let op = s.nodes.ops[value];
    let (alu, [x, y]) = (alu_of(op)?, s.exclusive(value, op)?);
    let is_old = |term| s.foldable_load(term) == Some((pointer, access));
    if is_old(x) { Some((alu, x, y)) } else { (op.commutes() && is_old(y)).then_some((alu, y, x)) }
}

#[inline]
pub(crate) fn condition(s: &mut Selector<'_>, condition: Condition) -> Test {
    let test = match condition.test {
        codegen::Test::Compare(op, x, y) if s.nodes.types[x].is_float() => {
            compare_floats(s, op, x, y)
        }
        codegen::Test::Compare(op, x, y) => compare(s, op, x, y, condition.is_exclusive),
        codegen::Test::NonZero(x) => {
            match s.exclusive(x, Op::And).filter(|_| condition.is_exclusive) {
                Some([x, y]) => common_bits(s, x, y),
                None => compare_with(s, Cc::NotEqual, x, 0, condition.is_exclusive),
            }
        }
    };
    Test { cc: if condition.negated { test.cc.inverse() } else { test.cc }, ..test }
}

#[inline]
fn compare(s: &mut Selector<'_>, op: Op, mut x: Node, mut y: Node, may_fold: bool) -> Test {
    let mut cc = match op {
        Op::Eq => Cc::Equal,
        Op::Ne => Cc::NotEqual,
        Op::LtS => Cc::Less,
        Op::LeS => Cc::LessOrEqual,
        Op::LtU => Cc::Below,
        _ => Cc::BelowOrEqual,
    };
    let is_better_second =
        |x| s.nodes.constant(x).is_some() || (may_fold && s.foldable_full_load(x).is_some());
    if immediate(s, y).is_none() && is_better_second(x) {
        (cc, x, y) = (cc.mirrored(), y, x);
    }
    if let Some(constant) = immediate(s, y) {
        return compare_upper_half(s, cc, x, constant)
            .unwrap_or_else(|| compare_with(s, cc, x, constant, may_fold));
    }
    let left = operand(s, x, Reg);
    let right = if may_fold || literal(s, y).is_some() { source(s, y) } else { operand(s, y, Any) };
    Test { kind: TestKind::Compare, size: Size::of(s.nodes.types[x]), cc, left, right }
}

/// Whether an upper half is below a constant can be asked of the whole value, as a test of a tag is.
#[inline]
fn compare_upper_half(s: &mut Selector<'_>, cc: Cc, x: Node, constant: i32) -> Option<Test> {
    let [shifted] =
        s.exclusive(x, Op::Trunc).filter(|_| matches!(cc, Cc::Below | Cc::AboveOrEqual))?;
    let (whole, 32) = s.nodes.matches_constant(shifted, Op::ShrU)? else { return None };
    let (left, right) = (operand(s, whole, Reg), Source::Literal([0, constant as u32]));
    Some(Test { kind: TestKind::Compare, size: Size::Quad, cc, left, right })
}

#[inline]
fn compare_with(s: &mut Selector<'_>, cc: Cc, x: Node, constant: i32, may_fold: bool) -> Test {
    let is_signed = matches!(cc, Cc::Less | Cc::LessOrEqual | Cc::Greater | Cc::GreaterOrEqual);
    let gives_the_same = |(_, access): &(Node, Access)| match access.width {
        Width::Full => true,
        Width::U8 => !is_signed && (0..256).contains(&constant),
        Width::U16 => !is_signed && (0..128).contains(&constant),
        _ => false,
    };
    let (left, width) = match s.foldable_load(x).filter(|load| may_fold && gives_the_same(load)) {
        Some(load) => (absorb(s, x, load), load.1.width),
        None => (operand(s, x, Any), Width::Full),
    };
    let size = Size::of_access(width, s.nodes.types[x]);
    Test { kind: TestKind::Compare, size, cc, left, right: Source::Immediate(constant) }
}

fn common_bits(s: &mut Selector<'_>, x: Node, y: Node) -> Test {
    let (mut size, mask) = (Size::of(s.nodes.types[x]), immediate(s, y));
    if let Some(left) = literal(s, y) {
        let right = operand(s, x, Reg);
        return Test { kind: TestKind::CommonBits, size, cc: Cc::NotEqual, left, right };
    }
    let is_low_byte = mask.is_some_and(|mask| (0..256).contains(&mask));
    // A load that traps must still touch all of its bytes.
    let fits = |(_, access): &(Node, Access)| {
        access.width == Width::Full || (access.width == Width::U8 && is_low_byte)
    };
    let left = match s.foldable_load(x).filter(fits) {
        Some(load) => {
            size = Size::of_access(load.1.width, s.nodes.types[x]);
            absorb(s, x, load)
        }
        None => {
            size = if is_low_byte { Size::Byte } else { size };
            operand(s, x, Any)
        }
    };
    let right = mask.map_or_else(|| operand(s, y, Reg), Source::Immediate);
    Test { kind: TestKind::CommonBits, size, cc: Cc::NotEqual, left, right }
}

/// Only "above" is false for unordered operands, so "less" exchanges them.
fn compare_floats(s: &mut Selector<'_>, op: Op, x: Node, y: Node) -> Test {
    let cc = match op {
        Op::FEq => Cc::FloatEqual,
        Op::FNe => Cc::FloatNotEqual,
        Op::FLt => Cc::Above,
        _ => Cc::AboveOrEqual,
    };
    let (left, right) = (operand(s, y, Reg), operand(s, x, Any));
    Test { kind: TestKind::CompareFloats, size: Size::of(s.nodes.types[x]), cc, left, right }
}

#[inline]
fn address(s: &mut Selector<'_>, pointer: Node, access: Access) -> Address {
    let (base, offset) = s.base_and_offset(pointer, access.offset);
    let scale = match s.address_terms(base) {
        Some([x, y]) => Some(base_and_index(s, x, y)),
        None => declare(s, &[(s.unextended(base), Reg)], None),
    };
    Address { offset, scale, trap: access.trap }
}

/// Declares the two terms of a sum, and gives the scale.
#[inline]
fn base_and_index(s: &mut Selector<'_>, x: Node, y: Node) -> u8 {
    let (base, index) = if as_index(s, x).1 > 0 { (y, x) } else { (x, y) };
    let (index, scale) = as_index(s, index);
    declare(s, &[(s.unextended(base), Reg), (index, Reg)], scale)
}

#[inline]
fn as_index(s: &Selector<'_>, term: Node) -> (Node, u8) {
    match s.nodes.matches_constant(term, Op::Shl) {
        Some((index, scale @ 1..=3)) if s.is_exclusive(term) => (s.unextended(index), scale as u8),
        _ => (s.unextended(term), 0),
    }
}

#[inline]
fn immediate(s: &Selector<'_>, value: Node) -> Option<i32> {
    s.nodes.signed_constant(value).filter(|_| !s.nodes.types[value].is_float())?.try_into().ok()
}

/// An integer constant that no immediate can hold.
#[inline]
fn literal(s: &Selector<'_>, value: Node) -> Option<Source> {
    let bits = s.nodes.signed_constant(value).filter(|_| !s.nodes.types[value].is_float())?;
    i32::try_from(bits).is_err().then_some(Source::Literal([bits as u32, (bits >> 32) as u32]))
}

#[inline]
fn source(s: &mut Selector<'_>, value: Node) -> Source {
    match (immediate(s, value), s.foldable_full_load(value)) {
        (Some(constant), _) => Source::Immediate(constant),
        (_, Some(load)) => absorb(s, value, load),
        _ => literal(s, value).unwrap_or_else(|| operand(s, value, Any)),
    }
}

#[inline]
fn absorb(s: &mut Selector<'_>, load: Node, (pointer, access): (Node, Access)) -> Source {
    s.absorb(load);
    Source::Memory(address(s, pointer, access))
}

#[inline]
fn operand(s: &mut Selector<'_>, value: Node, constraint: Constraint) -> Source {
    declare(s, &[(value, constraint)], Source::Operand)
}

#[inline]
fn declare<R>(s: &mut Selector<'_>, operands: &[(Node, Constraint)], result: R) -> R {
    operands.iter().for_each(|&(value, constraint)| s.operand(s.holder(value), constraint));
    result
}

#[inline]
fn tied(s: &mut Selector<'_>, operands: &[(Node, Constraint)], kind: Kind) -> Kind {
    s.output(Output::Tied);
    declare(s, operands, kind)
}
