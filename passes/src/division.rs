//! Division by a constant, as a multiplication by its scaled reciprocal.
//!
//! The bounds are those of Granlund and Montgomery, "Division by Invariant Integers using
//! Multiplication" (1994).

use surmise_ir::{Node, Op, Type};

use crate::fold::Folder;

impl Folder<'_, '_> {
    /// `x` divided by `divisor`, or the remainder, unless that may trap.
    pub(crate) fn divide(&mut self, op: Op, ty: Type, x: Node, divisor: i64) -> Option<Node> {
        let (width, unsigned) = (ty.fixed_bits()?, ty.wrap(divisor as u64));
        let quotient = match (op, divisor) {
            (_, 0) | (Op::DivS, -1) => return None,
            (Op::RemS, -1) => return Some(self.constant(ty, 0)),
            (Op::RemU, _) if unsigned.is_power_of_two() => {
                return Some(self.apply_constant(Op::And, x, divisor.wrapping_sub(1)));
            }
            (_, 1) => x,
            (Op::DivU | Op::RemU, _) => self.unsigned_quotient(x, unsigned, width),
            _ if divisor > 0 => self.signed_quotient(x, divisor.unsigned_abs(), width),
            _ => {
                let (zero, negated) =
                    (self.constant(ty, 0), self.signed_quotient(x, divisor.unsigned_abs(), width));
                self.apply(Op::Sub, zero, negated)
            }
        };
        if matches!(op, Op::DivS | Op::DivU) {
            return Some(quotient);
        }
        let multiple = self.apply_constant(Op::Mul, quotient, divisor);
        Some(self.apply(Op::Sub, x, multiple))
    }

    fn unsigned_quotient(&mut self, x: Node, divisor: u64, width: u32) -> Node {
        let log = divisor.ilog2();
        let unshifted = if divisor.is_power_of_two() {
            x
        } else if let Some(factor) = reciprocal(divisor, width + log, log) {
            self.apply_constant(Op::MulHighU, x, factor)
        } else {
            // The factor needs one bit more than a word, which is added back without overflow.
            let excess = (1 << (log + 1)) - u128::from(divisor);
            let low_word = (excess << width) / u128::from(divisor) + 1;
            let high = self.apply_constant(Op::MulHighU, x, low_word as i64);
            let rest = self.apply(Op::Sub, x, high);
            let half = self.apply_constant(Op::ShrU, rest, 1);
            self.apply(Op::Add, half, high)
        };
        self.apply_constant(Op::ShrU, unshifted, log.into())
    }

    fn signed_quotient(&mut self, x: Node, divisor: u64, width: u32) -> Node {
        let log = divisor.ilog2();
        let sign = self.apply_constant(Op::ShrS, x, (width - 1).into());
        if divisor.is_power_of_two() {
            let bias = self.apply_constant(Op::ShrU, sign, (width - log).into());
            let biased = self.apply(Op::Add, x, bias);
            return self.apply_constant(Op::ShrS, biased, log.into());
        }
        let floor = if let Some(factor) = reciprocal(divisor, width + log - 1, log) {
            let high = self.apply_constant(Op::MulHighS, x, factor);
            self.apply_constant(Op::ShrS, high, (log - 1).into())
        } else {
            // This factor has its top bit set, so the signed product is short by one `x`.
            let factor = (1 << (width + log)) / u128::from(divisor) + 1;
            let high = self.apply_constant(Op::MulHighS, x, factor as i64);
            let sum = self.apply(Op::Add, high, x);
            self.apply_constant(Op::ShrS, sum, log.into())
        };
        self.apply(Op::Sub, floor, sign)
    }
}

/// `2^scale / divisor` rounded up, if that times `divisor` is over by at most `2^tolerance`.
fn reciprocal(divisor: u64, scale: u32, tolerance: u32) -> Option<i64> {
    let (power, divisor) = (1_u128 << scale, u128::from(divisor));
    let factor = power / divisor + 1;
    (factor * divisor - power <= 1 << tolerance).then_some(factor as i64)
}
