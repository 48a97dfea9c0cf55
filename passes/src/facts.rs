//! The intervals that `i32` values lie in, at one point of a walk down the dominator tree.
//!
//! Only what checks, branches and phis tell is stored. The rest is worked out on demand from a
//! fixed depth of operands, so it gains from all that was learned since a value was defined.

use surmise_ir::{Access, Column, Node, Nodes, Op, Type, Width};

use crate::interval::Interval;

/// How many levels of operands a question looks at.
pub(crate) const DEPTH: u32 = 4;

const SIGN: u32 = 1 << 31;

#[derive(Debug, Default)]
pub(crate) struct Facts {
    known: Column<Node, Interval>,
    /// For each value, the latest one that it was found to be less than, signed.
    limits: Column<Node, Node>,
    /// What each change replaced.
    trail: Vec<(Node, Interval, Node)>,
}

impl Facts {
    pub(crate) fn reset(&mut self, nodes: usize) {
        self.known.reset(nodes, Interval::ALL);
        self.limits.reset(nodes, Node::NONE);
        self.trail.clear();
    }

    /// A point to [`rewind`](Self::rewind) to.
    #[inline]
    pub(crate) fn mark(&self) -> usize {
        self.trail.len()
    }

    #[inline]
    pub(crate) fn rewind(&mut self, mark: usize) {
        for (node, interval, limit) in self.trail.drain(mark..).rev() {
            (self.known[node], self.limits[node]) = (interval, limit);
        }
    }

    #[inline]
    pub(crate) fn of(&self, nodes: &Nodes, value: Node) -> Interval {
        self.within(nodes, value, DEPTH)
    }

    #[inline]
    pub(crate) fn learn(&mut self, value: Node, interval: Interval) {
        let before = self.known[value];
        self.trail.push((value, before, self.limits[value]));
        self.known[value] = before.meet(interval);
    }

    /// The least and the greatest that `value` may be, signed.
    pub(crate) fn signed(&self, nodes: &Nodes, value: Node) -> [i64; 2] {
        let (min, max) = self.biased(nodes, value, SIGN);
        let max = if self.limits[value] == Node::NONE { max } else { max.min(u32::MAX - 1) };
        [min, max].map(|biased| i64::from(biased) - i64::from(SIGN))
    }

    /// Learns the interval of `value`, and if that is a sum, what follows for its terms.
    pub(crate) fn learn_with_terms(&mut self, nodes: &Nodes, mut value: Node, mut sum: Interval) {
        for _ in 0..DEPTH {
            self.learn(value, sum);
            let Some([x, y]) = nodes.matches(value, Op::Add) else { return };
            (value, sum) = match self.of(nodes, y) {
                small if !small.is_all() => (x, sum.minus(small)),
                _ => (y, sum.minus(self.of(nodes, x))),
            };
            if sum.is_all() {
                return;
            }
        }
    }

    /// Learns that `condition` has this outcome.
    pub(crate) fn assume(&mut self, nodes: &Nodes, condition: Node, outcome: bool) {
        let Some(order) = Order::of(nodes, condition, outcome) else { return };
        let Order { less, more, gap, bias } = order;
        let ((min, _), (_, max)) = (self.biased(nodes, less, bias), self.biased(nodes, more, bias));
        if (gap, bias) == (1, SIGN) {
            self.trail.push((less, self.known[less], self.limits[less]));
            self.limits[less] = more;
        }
        if let Some(last) = max.checked_sub(gap).filter(|_| max < u32::MAX) {
            self.learn(less, Interval::between(bias, last ^ bias));
        }
        if let Some(first) = min.checked_add(gap).filter(|&first| first > 0) {
            self.learn(more, Interval::between(first ^ bias, !bias));
        }
    }

    /// Whether `condition` is known to have this outcome.
    pub(crate) fn proves(&self, nodes: &Nodes, condition: Node, outcome: bool) -> bool {
        Order::of(nodes, condition, outcome).is_some_and(|Order { less, more, gap, bias }| {
            let least = self.biased(nodes, less, bias).1.checked_add(gap);
            least.is_some_and(|least| least <= self.biased(nodes, more, bias).0)
                || (self.limits[less] == more && (bias == SIGN || self.signed(nodes, less)[0] >= 0))
        })
    }

    fn biased(&self, nodes: &Nodes, value: Node, bias: u32) -> (u32, u32) {
        self.of(nodes, value).plus(Interval::only(bias)).extremes()
    }

    fn within(&self, nodes: &Nodes, value: Node, depth: u32) -> Interval {
        let derived = match nodes.ops[value] {
            Op::Const => return Interval::only(nodes.immediates[value] as u32),
            Op::Phi | Op::Param | Op::Result => return self.known[value],
            Op::Load => match nodes.immediate::<Access>(value).width {
                Width::U8 => Interval::up_to(0xff),
                Width::U16 => Interval::up_to(0xffff),
                Width::S8 => Interval::signed(8),
                Width::S16 => Interval::signed(16),
                _ => return self.known[value],
            },
            _ if depth == 0 => return self.known[value],
            _ => self.derive(nodes, value, depth - 1).unwrap_or(Interval::ALL),
        };
        self.known[value].meet(derived)
    }

    #[inline]
    fn derive(&self, nodes: &Nodes, value: Node, depth: u32) -> Option<Interval> {
        let args = &nodes.args[value];
        let operand = |index: usize| self.within(nodes, args[index], depth);
        let constant = || nodes.constant(args[1]).map(|bits| bits as u32);
        Some(match nodes.ops[value] {
            Op::Add => operand(0).plus(operand(1)),
            Op::Sub => operand(0).minus(operand(1)),
            Op::Mul => operand(0).times(constant()?),
            Op::Shl => operand(0).times(1_u32.wrapping_shl(constant()?)),
            Op::ShrU => {
                let ((min, max), count) = (operand(0).extremes(), constant());
                let least = count.map_or(0, |count| min.wrapping_shr(count));
                Interval::between(least, max.wrapping_shr(count.unwrap_or(0)))
            }
            Op::ShrS => Interval::signed(32 - constant()? % 32),
            Op::And => match constant() {
                // Aligning takes away no more than the bits that it clears.
                Some(mask) if mask >= SIGN => operand(0).minus(Interval::up_to(!mask)),
                _ => Interval::up_to(operand(0).max().min(operand(1).max())),
            },
            // Either one adds no more than its second operand has, and `xor` may take as much.
            Op::Or => operand(0).plus(Interval::up_to(operand(1).max())),
            Op::Xor => {
                let most = operand(1).max();
                operand(0).widened(most, most)
            }
            Op::DivU => Interval::up_to(operand(0).max()),
            Op::RemU => Interval::up_to(operand(1).max().saturating_sub(1)),
            Op::Clz | Op::Ctz | Op::Popcnt => Interval::up_to(32),
            Op::Sext8 => Interval::signed(8),
            Op::Sext16 => Interval::signed(16),
            Op::Select => operand(1).join(operand(2)),
            op if op.is_comparison() => Interval::up_to(1),
            _ => return None,
        })
    }
}

/// The claim `less + gap <= more`, about unsigned numbers to which `bias` was added.
struct Order {
    less: Node,
    more: Node,
    gap: u32,
    bias: u32,
}

impl Order {
    /// What it means for `condition` to have this outcome, if it orders two `i32`.
    #[inline]
    fn of(nodes: &Nodes, condition: Node, outcome: bool) -> Option<Self> {
        let (is_strict, bias) = match nodes.ops[condition] {
            Op::LtU => (true, 0),
            Op::LeU => (false, 0),
            Op::LtS => (true, SIGN),
            Op::LeS => (false, SIGN),
            _ => return None,
        };
        let (x, y) = (nodes.args[condition][0], nodes.args[condition][1]);
        let (less, more) = if outcome { (x, y) } else { (y, x) };
        let gap = (is_strict == outcome).into();
        (nodes.types[x] == Type::I32).then_some(Self { less, more, gap, bias })
    }
}
