//! Logic, shifts and bitfields.

use surmise_codegen::{Constraint, Selector};
use surmise_ir::{Node, Op};

use super::operands::{constant, declare, pattern, shifted, with_register};
use super::{memory, plain};
use crate::common::{Shift, Shifted, low_ones};
use crate::thumb2::assembler::{Alu, Flags};
use crate::thumb2::form::Kind;

#[inline]
pub(super) fn and(s: &mut Selector<'_>, x: Node, y: Node) -> Kind {
    let Some(width) = constant(s, y).and_then(|mask| low_ones(mask.into())) else {
        let field = constant(s, y).filter(|&mask| Alu::And.immediate(mask, Flags::Any).is_none());
        return field
            .and_then(|mask| moved_field(s, x, mask, None))
            .unwrap_or_else(|| Kind::Alu(pattern(s, Alu::And, x, y)));
    };
    match shifted(s, x) {
        Some(Shifted { value, shift: Shift::Lsr, count }) => {
            extract(s, false, value, count, width.min(32 - count))
        }
        // What other shifts bring in at the top has to be masked away.
        Some(Shifted { value, shift: Shift::Asr | Shift::Ror, count }) if count + width <= 32 => {
            extract(s, false, value, count, width)
        }
        _ => extract(s, false, x, 0, width),
    }
}

/// `x & mask` plus any `addend`, if `x` is a shift and that only moves a field. This is how a
/// field that indexes an array looks once it is scaled.
pub(super) fn moved_field(
    s: &mut Selector<'_>,
    x: Node,
    mask: u32,
    addend: Option<Node>,
) -> Option<Kind> {
    let (Shifted { value, shift, count: by }, count) = (shifted(s, x)?, mask.trailing_zeros());
    let width = low_ones(u64::from(mask) >> count)?;
    let lowest = if shift == Shift::Lsl { count.checked_sub(by)? } else { count + by };
    (lowest + width <= 32).then(|| {
        [value].into_iter().chain(addend).for_each(|operand| declare(s, operand));
        let [lowest, width, count] = [lowest, width, count].map(|bits| bits as u8);
        Kind::MovedField { lowest, width, count, adds: addend.is_some() }
    })
}

#[inline]
pub(super) fn xor(s: &mut Selector<'_>, x: Node, y: Node) -> Kind {
    if constant(s, y) != Some(u32::MAX) {
        return Kind::Alu(pattern(s, Alu::Eor, x, y));
    }
    let second = shifted(s, x).unwrap_or(Shifted::not(x));
    Kind::Move(with_register(s, Alu::Orn, second, Constraint::Reg))
}

#[inline]
pub(super) fn shift(s: &mut Selector<'_>, op: Op, x: Node, y: Node) -> Kind {
    let (shift, count) = match (Shift::of(op), constant(s, y)) {
        (Some(shift), Some(count)) => (shift, count % 32),
        (None, Some(count)) => (Shift::Ror, count.wrapping_neg() % 32),
        (None, None) => return plain(s, &[x, y]),
        (Some(shift), None) => {
            let is_masked = matches!(s.nodes.matches_constant(y, Op::And), Some((_, 0..32)));
            plain(s, &[x, y]);
            return Kind::ShiftBy { shift, masks: shift != Shift::Ror && !is_masked };
        }
    };
    if let (Shift::Lsr | Shift::Asr, Some((value, left))) = (shift, Shifted::by(s, x, Shift::Lsl))
        && left <= count
    {
        return extract(s, shift == Shift::Asr, value, count - left, 32 - count);
    }
    Kind::Move(with_register(s, Alu::Orr, Shifted { value: x, shift, count }, Constraint::Reg))
}

pub(super) fn sign_extend(s: &mut Selector<'_>, width: u32, x: Node) -> Kind {
    memory::sign_extending_load(s, width / 8, x).unwrap_or_else(|| extract(s, true, x, 0, width))
}

#[inline]
fn extract(s: &mut Selector<'_>, signed: bool, value: Node, lowest: u32, width: u32) -> Kind {
    declare(s, value);
    Kind::Extract { signed, lowest: lowest as u8, width: width as u8 }
}
