//! Bounds checks. No access backs their slack, so no index may miss by as little as that.

use surmise::ir::{Op, Slack, Type, Value};

use super::body::Body;

/// The limit of a check with slack. No counter or mask takes an index this far from its start.
const LIMIT: i32 = 1 << 24;

impl Body<'_, '_> {
    pub(super) fn bound(&mut self) {
        let (trap, moving) = (self.trap_code(), self.moving_index());
        let (start, limit, slack) = if self.choices.one_in(2) {
            let [below, above] = [(); 2].map(|()| self.choices.pick(&[0, 8, 4096]));
            let starts = [LIMIT / 2, LIMIT / 2, LIMIT / 2, LIMIT / 2, 2 * LIMIT, -LIMIT, i32::MAX];
            (self.choices.pick(&starts), self.builder.i32(LIMIT), Slack { trap, below, above })
        } else {
            let limit = match self.choices.pick(&[300, 300, 256, 255, 16, 4, -1, 0]) {
                0 => self.expression(Type::I32),
                limit => self.builder.i32(limit),
            };
            (self.choices.pick(&[0, 0, 1, 8, 40, -1]), limit, Slack::none(trap))
        };
        let index = self.with_constant(Op::Add, Type::I32, moving, start.into());
        self.builder.bound(index, limit, slack);
    }

    /// A small number whose range can be known: a multiple of a loop's counter, or a few bits.
    fn moving_index(&mut self) -> Value {
        if !self.headers.is_empty() && !self.choices.one_in(3) {
            let counter = self.builder.local(self.choices.pick(&self.headers).1);
            let step = self.choices.pick(&[1, 1, 4, 8, 9, -1, -8]);
            return self.with_constant(Op::Mul, Type::I32, counter, step);
        }
        let bits = self.expression(Type::I32);
        let (op, constant) = self.choices.pick(&[
            (Op::And, 15),
            (Op::And, 255),
            (Op::ShrU, 24),
            (Op::ShrS, 28),
            (Op::RemU, 17),
        ]);
        self.with_constant(op, Type::I32, bits, constant)
    }
}
