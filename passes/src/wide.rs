//! 64-bit integer arithmetic on 32-bit halves. It goes through the folder, so halves that are
//! known, as after an extension or a long shift, cost nothing.

use surmise_ir::{Inst, Node, Op, Simplifier, TrapCode, Type};

use crate::fold::Folder;
use crate::split::half_types;

/// The lower half of a value, then the upper.
pub(crate) type Halves = [Node; 2];

impl Folder<'_, '_> {
    /// The halves of `op` on `x` and `y`, or a comparison's result and [`Node::NONE`].
    pub(crate) fn wide(&mut self, op: Op, x: Halves, y: Halves) -> Halves {
        let zero = self.constant(Type::I32, 0);
        match op {
            Op::And | Op::Or | Op::Xor => self.each(op, x, y),
            Op::Add | Op::Sub => self.carrying(op, x, y),
            Op::Mul => self.multiply(x, y),
            Op::MulHighU => self.multiply_high(x, y),
            Op::MulHighS => {
                // Read as unsigned, a negative factor is too large by 2^64.
                let mut high = self.multiply_high(x, y);
                for (factor, other) in [(x, y), (y, x)] {
                    let sign = self.apply_constant(Op::ShrS, factor[1], 31);
                    let excess = self.each(Op::And, other, [sign; 2]);
                    high = self.carrying(Op::Sub, high, excess);
                }
                high
            }
            Op::DivS | Op::DivU | Op::RemS | Op::RemU => self.checked_division(op, x, y),
            Op::Shl | Op::ShrS | Op::ShrU => self.wide_shift(op, x, y[0]),
            Op::RotL | Op::RotR => {
                let negated = self.apply(Op::Sub, zero, y[0]);
                let (left, right) = if op == Op::RotL { (y[0], negated) } else { (negated, y[0]) };
                let (left, right) =
                    (self.wide_shift(Op::Shl, x, left), self.wide_shift(Op::ShrU, x, right));
                self.each(Op::Or, left, right)
            }
            Op::Clz | Op::Ctz | Op::Popcnt => [self.count(op, x), zero],
            Op::Sext8 | Op::Sext16 => {
                let low = self.unary_i32(op, x[0]);
                self.sign_extend(low)
            }
            Op::Eq | Op::Ne => [self.equality(op, x, y), Node::NONE],
            _ => [self.ordering(op, x, y), Node::NONE],
        }
    }

    pub(crate) fn pair(&mut self, halves: Halves) -> Node {
        let is_tagged = self.cursor.function.nodes.types[halves[0]] == Type::Payload;
        self.cursor.append(Inst::new(
            Op::Pair,
            if is_tagged { Type::Tagged } else { Type::I64 },
            &halves,
        ))
    }

    pub(crate) fn take_apart(&mut self, wide: Node) -> Halves {
        let [low, high] = half_types(self.cursor.function.nodes.types[wide]);
        [(Op::Low, low), (Op::High, high)]
            .map(|(op, ty)| self.cursor.append(Inst::new(op, ty, &[wide])))
    }

    pub(crate) fn sign_extend(&mut self, low: Node) -> Halves {
        [low, self.apply_constant(Op::ShrS, low, 31)]
    }

    pub(crate) fn choose(&mut self, condition: Node, then: Node, otherwise: Node) -> Node {
        self.reducer
            .emit(self.cursor, Inst::new(Op::Select, Type::I32, &[condition, then, otherwise]))
    }

    fn unary_i32(&mut self, op: Op, x: Node) -> Node {
        self.reducer.emit(self.cursor, Inst::new(op, Type::I32, &[x]))
    }

    fn each(&mut self, op: Op, x: Halves, y: Halves) -> Halves {
        [0, 1].map(|side| self.apply(op, x[side], y[side]))
    }

    /// Leaves `op` to the target.
    fn whole(&mut self, op: Op, ty: Type, x: Halves, y: Halves) -> Node {
        let args = [self.pair(x), self.pair(y)];
        self.cursor.append(Inst::new(op, ty, &args))
    }

    fn whole_halves(&mut self, op: Op, x: Halves, y: Halves) -> Halves {
        let wide = self.whole(op, Type::I64, x, y);
        self.take_apart(wide)
    }

    fn is_zero(&self, half: Node) -> bool {
        self.cursor.function.nodes.constant(half) == Some(0)
    }

    fn carrying(&mut self, op: Op, x: Halves, y: Halves) -> Halves {
        if self.is_zero(y[0]) { self.each(op, x, y) } else { self.whole_halves(op, x, y) }
    }

    /// The full unsigned product of two halves.
    fn product(&mut self, x: Node, y: Node) -> Halves {
        let zero = self.constant(Type::I32, 0);
        if self.is_zero(x) || self.is_zero(y) {
            [zero; 2]
        } else {
            self.whole_halves(Op::Mul, [x, zero], [y, zero])
        }
    }

    fn multiply(&mut self, x: Halves, y: Halves) -> Halves {
        let nodes = &self.cursor.function.nodes;
        let is_extended =
            |[low, high]: Halves| nodes.matches_constant(high, Op::ShrS) == Some((low, 31));
        if is_extended(x) && is_extended(y) {
            return [Op::Mul, Op::MulHighS].map(|op| self.apply(op, x[0], y[0]));
        }
        let [low, mut high] = self.product(x[0], y[0]);
        for (a, b) in [(x[0], y[1]), (x[1], y[0])] {
            let cross = self.apply(Op::Mul, a, b);
            high = self.apply(Op::Add, high, cross);
        }
        [low, high]
    }

    /// Long multiplication. No sum overflows: a product of halves leaves room for two more.
    fn multiply_high(&mut self, x: Halves, y: Halves) -> Halves {
        let zero = self.constant(Type::I32, 0);
        let mut carry = self.apply(Op::MulHighU, x[0], y[0]);
        let mut high = self.product(x[1], y[1]);
        for (a, b) in [(x[0], y[1]), (x[1], y[0])] {
            let cross = self.product(a, b);
            let sum = self.carrying(Op::Add, cross, [carry, zero]);
            (carry, high) = (sum[0], self.carrying(Op::Add, high, [sum[1], zero]));
        }
        high
    }

    fn checked_division(&mut self, op: Op, x: Halves, y: Halves) -> Halves {
        let [zero, ones, sign] =
            [0, -1, i32::MIN.into()].map(|bits| self.constant(Type::I32, bits));
        let by_zero = self.equality(Op::Eq, y, [zero; 2]);
        self.trap_if(by_zero, TrapCode::DIVISION_BY_ZERO);
        if op == Op::DivS {
            let differences = [self.difference(x, [zero, sign]), self.difference(y, [ones; 2])];
            let overflows = self.equality(Op::Eq, differences, [zero; 2]);
            self.trap_if(overflows, TrapCode::INTEGER_OVERFLOW);
        }
        self.whole_halves(op, x, y)
    }

    fn trap_if(&mut self, condition: Node, code: TrapCode) {
        self.reducer.emit(self.cursor, Inst::new(Op::TrapIf, Type::Void, &[condition]).with(code));
    }

    fn wide_shift(&mut self, op: Op, x: Halves, count: Node) -> Halves {
        let zero = self.constant(Type::I32, 0);
        let Some(count) = self.cursor.function.nodes.constant(count) else {
            return self.whole_halves(op, x, [count, zero]);
        };
        // Bits leave the near half for the far one.
        let (near, far, far_op, crossing_op) = if op == Op::Shl {
            (x[0], x[1], Op::Shl, Op::ShrU)
        } else {
            (x[1], x[0], Op::ShrU, Op::Shl)
        };
        let (near, far) = match count as i64 & 63 {
            0 => (near, far),
            count @ 1..32 => {
                let (kept, crossing) = (
                    self.apply_constant(far_op, far, count),
                    self.apply_constant(crossing_op, near, 32 - count),
                );
                (self.apply_constant(op, near, count), self.apply(Op::Or, kept, crossing))
            }
            count => {
                let fill = if op == Op::ShrS { self.apply_constant(op, near, 31) } else { zero };
                (fill, self.apply_constant(op, near, count - 32))
            }
        };
        if op == Op::Shl { [near, far] } else { [far, near] }
    }

    fn count(&mut self, op: Op, [low, high]: Halves) -> Node {
        let (first, second) = if op == Op::Clz { (high, low) } else { (low, high) };
        let (in_first, in_second) = (self.unary_i32(op, first), self.unary_i32(op, second));
        if op == Op::Popcnt {
            return self.apply(Op::Add, in_first, in_second);
        }
        let past_first = self.apply_constant(Op::Add, in_second, 32);
        self.choose(first, in_first, past_first)
    }

    /// A half that is zero exactly if the two are equal.
    fn difference(&mut self, x: Halves, y: Halves) -> Node {
        let [low, high] = self.each(Op::Xor, x, y);
        self.apply(Op::Or, low, high)
    }

    fn equality(&mut self, op: Op, x: Halves, y: Halves) -> Node {
        if x[1] == y[1] {
            return self.apply(op, x[0], y[0]);
        }
        let difference = self.difference(x, y);
        self.apply_constant(op, difference, 0)
    }

    fn ordering(&mut self, op: Op, x: Halves, y: Halves) -> Node {
        let is_strict = matches!(op, Op::LtS | Op::LtU);
        if x[1] == y[1] {
            self.apply(if is_strict { Op::LtU } else { Op::LeU }, x[0], y[0])
        } else if self.is_zero(if is_strict { y[0] } else { x[0] }) {
            // The lower halves cannot change the answer.
            self.apply(op, x[1], y[1])
        } else {
            self.whole(op, Type::I32, x, y)
        }
    }
}
