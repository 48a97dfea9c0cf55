//! Logic, shifts and bitfields.

use surmise_codegen::Selector;
use surmise_ir::{Node, Op};

use super::operands::extended;
use super::{memory, on_one, on_two, sequence};
use crate::a64::assembler::{Bitfield, Extend, Field, Instruction, Logic, Shift, Size};
use crate::a64::form::{Kind, Pattern};
use crate::common::{Shifted, low_ones};

#[inline]
pub(super) fn and(s: &mut Selector<'_>, size: Size, x: Node, y: Node) -> Pattern {
    if let Some(mask) = s.nodes.constant(y)
        && let Some(Shifted { value, shift, count }) = Shifted::of(s, x)
    {
        let field = match shift {
            Shift::Lsl => {
                low_ones(mask >> count).map(|width| Bitfield::Unsigned.insert(size, count, width))
            }
            // What other shifts bring in at the top has to be masked away.
            _ => low_ones(mask)
                .filter(|width| shift == Shift::Lsr || count + width <= size.bits())
                .map(|width| Bitfield::Unsigned.extract(size, count, width)),
        };
        if let Some(field) = field {
            return on_one(s, field, value);
        }
    }
    logic(s, Logic::And, size, x, y)
}

#[inline]
pub(super) fn or(s: &mut Selector<'_>, size: Size, x: Node, y: Node) -> Pattern {
    for (high, low) in [(x, y), (y, x)] {
        // Counts are below the width, so neither is zero if they add up to it.
        if let Some((high, left)) = Shifted::by(s, high, Shift::Lsl)
            && let Some((low, right)) = Shifted::by(s, low, Shift::Lsr)
            && left + right == size.bits()
        {
            return on_two(s, Instruction::extr(size, right), high, low);
        }
    }
    logic(s, Logic::Orr, size, x, y)
}

#[inline]
pub(super) fn logic(s: &mut Selector<'_>, logic: Logic, size: Size, x: Node, y: Node) -> Pattern {
    if let Some(mask) = s.nodes.signed_constant(y) {
        if let Some(instruction) = logic.immediate(size, mask as u64) {
            return on_one(s, instruction, x);
        }
        if (logic, mask) == (Logic::Eor, -1) {
            return with_second(s, Logic::Orr, size, x, true).zero(Field::N);
        }
    }
    let is_foldable = |node| s.inverted(node).is_some() || Shifted::of(s, node).is_some();
    let (x, y) = if is_foldable(x) && !is_foldable(y) { (y, x) } else { (x, y) };
    let inverted = s.inverted(y);
    with_second(s, logic, size, inverted.unwrap_or(y), inverted.is_some()).reading(s, Field::N, x)
}

#[inline]
fn with_second(s: &mut Selector<'_>, logic: Logic, size: Size, y: Node, inverts: bool) -> Pattern {
    let Shifted { value, shift, count } = Shifted::of(s, y).unwrap_or(Shifted::not(y));
    Pattern::new(logic.shifted(size, shift, count, inverts)).reading(s, Field::M, value)
}

#[inline]
pub(super) fn shift(s: &mut Selector<'_>, op: Op, size: Size, x: Node, y: Node) -> Kind {
    let Some(count) = s.nodes.constant(y).map(|count| count as u32 % size.bits()) else {
        return match Shift::of(op) {
            Some(shift) => Kind::Single(on_two(s, shift.by_register(size), x, y)),
            None => sequence(s, &[x, y]),
        };
    };
    Kind::Single(match op {
        Op::Shl => shift_left(s, size, x, count),
        Op::ShrU => shift_right(s, Bitfield::Unsigned, size, x, count),
        Op::ShrS => shift_right(s, Bitfield::Signed, size, x, count),
        Op::RotR => on_two(s, Instruction::extr(size, count), x, x),
        _ => on_two(s, Instruction::extr(size, count.wrapping_neg() % size.bits()), x, x),
    })
}

#[inline]
fn shift_left(s: &mut Selector<'_>, size: Size, x: Node, count: u32) -> Pattern {
    let masked = || {
        let [value, mask] = s.exclusive(x, Op::And)?;
        Some((value, Bitfield::Unsigned, low_ones(s.nodes.constant(mask)?)?))
    };
    let (value, field, width) = match extended(s, x) {
        Some((value, extend)) if extend.is_signed() => (value, Bitfield::Signed, extend.bits()),
        Some((value, extend)) => (value, Bitfield::Unsigned, extend.bits()),
        None => masked().unwrap_or((x, Bitfield::Unsigned, size.bits())),
    };
    on_one(s, field.insert(size, count, width), value)
}

#[inline]
fn shift_right(s: &mut Selector<'_>, field: Bitfield, size: Size, x: Node, right: u32) -> Pattern {
    let (value, left) = Shifted::by(s, x, Shift::Lsl).unwrap_or((x, 0));
    let instruction = match right.checked_sub(left) {
        Some(lowest) => field.extract(size, lowest, size.bits() - right),
        None => field.insert(size, left - right, size.bits() - left),
    };
    on_one(s, instruction, value)
}

pub(super) fn sign_extend(s: &mut Selector<'_>, size: Size, extend: Extend, x: Node) -> Kind {
    if let Some(load) = memory::sign_extending_load(s, size, extend.bits() / 8, x) {
        return load;
    }
    let narrower =
        extended(s, x).filter(|(_, inner)| inner.is_signed() && inner.bits() < extend.bits());
    let (value, extend) = narrower.unwrap_or((x, extend));
    Kind::Single(on_one(s, Bitfield::Signed.extract(size, 0, extend.bits()), value))
}

pub(super) fn truncate(s: &mut Selector<'_>, x: Node) -> Pattern {
    match Shifted::by(s, x, Shift::Lsr) {
        Some((value, count)) => {
            on_one(s, Bitfield::Unsigned.extract(Size::Double, count, 32), value)
        }
        None => Pattern::new(Logic::Orr.shifted(Size::Word, Shift::Lsl, 0, false))
            .zero(Field::N)
            .reading(s, Field::M, x),
    }
}
