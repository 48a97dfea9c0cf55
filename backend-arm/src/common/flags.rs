//! Conditions on the flags.

use surmise_ir::Op;

/// A condition on the flags, by the hardware's number. Opposites differ in the lowest bit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cc {
    Eq,
    Ne,
    Hs,
    Lo,
    Mi,
    Pl,
    Vs,
    Vc,
    Hi,
    Ls,
    Ge,
    Lt,
    Gt,
    Le,
}

impl Cc {
    pub(crate) const ALL: [Self; 14] = {
        use Cc::*;
        [Eq, Ne, Hs, Lo, Mi, Pl, Vs, Vc, Hi, Ls, Ge, Lt, Gt, Le]
    };

    #[inline]
    pub(crate) fn inverse(self) -> Self {
        Self::ALL[self as usize ^ 1]
    }

    /// What holds after comparing the operands of `op`: in their order, and exchanged.
    ///
    /// Each ordering of floats has a condition that is false for unordered operands.
    #[inline]
    pub(crate) fn of(op: Op) -> (Self, Self) {
        match op {
            Op::Eq | Op::FEq => (Self::Eq, Self::Eq),
            Op::Ne | Op::FNe => (Self::Ne, Self::Ne),
            Op::LtS => (Self::Lt, Self::Gt),
            Op::LeS => (Self::Le, Self::Ge),
            Op::LtU => (Self::Lo, Self::Hi),
            Op::LeU => (Self::Ls, Self::Hs),
            Op::FLt => (Self::Mi, Self::Gt),
            Op::FLe => (Self::Ls, Self::Ge),
            _ => unreachable!("`{op}` is no comparison"),
        }
    }
}
