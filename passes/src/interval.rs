//! Sets of consecutive 32-bit values. They may wrap around, so they serve signed and unsigned alike.

/// The values `start`, `start + 1`, …, `start + span`, modulo 2³².
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Interval {
    start: u32,
    span: u32,
}

impl Interval {
    pub(crate) const ALL: Self = Self::up_to(u32::MAX);

    #[inline]
    pub(crate) const fn only(value: u32) -> Self {
        Self { start: value, span: 0 }
    }

    #[inline]
    pub(crate) const fn up_to(max: u32) -> Self {
        Self { start: 0, span: max }
    }

    /// The values met in counting up from `first` to `last`.
    #[inline]
    pub(crate) const fn between(first: u32, last: u32) -> Self {
        Self { start: first, span: last.wrapping_sub(first) }
    }

    /// The signed values of this many bits.
    #[inline]
    pub(crate) const fn signed(bits: u32) -> Self {
        Self { start: u32::MAX << (bits - 1), span: u32::MAX >> (32 - bits) }
    }

    #[inline]
    pub(crate) fn is_all(self) -> bool {
        self.span == u32::MAX
    }

    /// The least and the greatest value, unsigned.
    #[inline]
    pub(crate) fn extremes(self) -> (u32, u32) {
        self.start.checked_add(self.span).map_or((0, u32::MAX), |last| (self.start, last))
    }

    #[inline]
    pub(crate) fn max(self) -> u32 {
        self.extremes().1
    }

    #[inline]
    pub(crate) fn contains(self, other: Self) -> bool {
        self.reach(other) <= self.span
    }

    /// With every value that is greater, signed, than one of these.
    pub(crate) fn and_above(self) -> Self {
        let sign = 1 << 31;
        Self::between(self.plus(Self::only(sign)).extremes().0 ^ sign, !sign)
    }

    /// With `below` more values before it and `above` more after it.
    #[inline]
    pub(crate) fn widened(self, below: u32, above: u32) -> Self {
        self.plus(Self { start: below.wrapping_neg(), span: below.saturating_add(above) })
    }

    #[inline]
    pub(crate) fn plus(self, other: Self) -> Self {
        let (start, span) = (self.start.wrapping_add(other.start), self.span);
        Self { start, span: span.saturating_add(other.span) }
    }

    #[inline]
    pub(crate) fn minus(self, other: Self) -> Self {
        self.plus(Self { start: other.start.wrapping_add(other.span).wrapping_neg(), ..other })
    }

    #[inline]
    pub(crate) fn times(self, factor: u32) -> Self {
        Self { start: self.start.wrapping_mul(factor), span: self.span.saturating_mul(factor) }
    }

    /// The shortest interval that holds both.
    #[inline]
    pub(crate) fn join(self, other: Self) -> Self {
        let from = |a: Self, b| Self { span: a.span.max(a.reach(b)), ..a };
        from(self, other).or_shorter(from(other, self))
    }

    /// An interval that holds all the values that are in both.
    #[inline]
    pub(crate) fn meet(self, other: Self) -> Self {
        let rest = |a: Self, b: Self| a.span.checked_sub(b.start.wrapping_sub(a.start));
        match (rest(self, other), rest(other, self)) {
            (Some(rest), None) => Self { span: other.span.min(rest), ..other },
            (None, Some(rest)) => Self { span: self.span.min(rest), ..self },
            // They start together, overlap at both ends, or share nothing.
            _ => self.or_shorter(other),
        }
    }

    /// How far it is from this start to the end of `other`, at most once around.
    #[inline]
    fn reach(self, other: Self) -> u32 {
        other.start.wrapping_sub(self.start).saturating_add(other.span)
    }

    #[inline]
    fn or_shorter(self, other: Self) -> Self {
        if other.span < self.span { other } else { self }
    }
}

#[cfg(test)]
mod tests {
    use super::Interval;

    const EDGES: [u32; 8] = [0, 1, 7, 1 << 30, (1 << 31) - 1, 1 << 31, u32::MAX - 3, u32::MAX];

    fn holds(interval: Interval, value: u32) -> bool {
        value.wrapping_sub(interval.start) <= interval.span
    }

    fn members() -> impl Iterator<Item = (Interval, u32)> {
        let intervals = EDGES.into_iter().flat_map(|a| EDGES.map(|b| Interval::between(a, b)));
        intervals.flat_map(|it| EDGES.map(|x| (it, x))).filter(|&(it, x)| holds(it, x))
    }

    #[test]
    fn no_operation_loses_a_value() {
        for ((a, x), (b, y)) in members().flat_map(|one| members().map(move |two| (one, two))) {
            let (min, max) = a.extremes();
            let claims = [
                (min..=max).contains(&x),
                holds(a.plus(b), x.wrapping_add(y)),
                holds(a.minus(b), x.wrapping_sub(y)),
                holds(a.times(y), x.wrapping_mul(y)),
                holds(a.join(b), x) && holds(a.join(b), y),
                holds(a.meet(b), x) || !holds(b, x),
                holds(a, y) || !a.contains(b),
            ];
            assert_eq!(claims, [true; 7], "{x} in {a:?}, {y} in {b:?}");
        }
    }
}
