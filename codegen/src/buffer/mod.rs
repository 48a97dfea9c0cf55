//! Code under construction. Branches and padding have no size until the rest is known.

mod literals;

use std::ops::Range;

use surmise_ir::{Column, Origin, TrapCode};

use crate::{Error, Linked, Relocation, RelocationKind, Target, TrapSite};
pub use literals::Literal;
use literals::Pool;

/// A round grows each branch that is too short. If these are not enough, all take their longest form.
const ROUND_LIMIT: usize = 16;
/// No branch is longer, and longer padding would cost more than the alignment gains.
const LONGEST_GAP: u8 = 10;
/// The bytes that an entry of a [`CodeBuffer::halfword_table`] can span.
const HALFWORD_REACH: u32 = 2 * u16::MAX as u32;
const RELAY_SIZE: u8 = 4;

surmise_ir::entity! {
    /// A position in the code, which may be used before it is bound.
    pub struct Label = "label";
}

/// A kind of branch, in the target's own numbering: its condition, and any register that it tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Jump(pub u32);

/// A position: so many fixed bytes, and so many gaps, from the start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Mark {
    bytes: u32,
    gaps: u32,
}

#[derive(Clone, Copy, Debug)]
enum Filling {
    Branch(Jump, Label),
    /// Nothing if the label lies at most so many bytes ahead, else a branch to it.
    Relay(Label, u32),
    Align(u8),
}

#[derive(Clone, Copy, Debug)]
struct Gap {
    at: u32,
    filling: Filling,
    size: u8,
}

/// A 32-bit word that will hold `label − anchor`.
#[derive(Clone, Copy, Debug)]
struct Difference {
    word: Mark,
    label: Label,
    anchor: Mark,
}

/// An entry of a [`CodeBuffer::halfword_table`].
#[derive(Clone, Copy, Debug)]
struct Case {
    table: Mark,
    index: u32,
    label: Label,
    relay: Mark,
}

/// The code of one function.
#[derive(Debug, Default)]
pub struct CodeBuffer {
    bytes: Vec<u8>,
    gaps: Vec<Gap>,
    /// The size of the gaps before each gap, and of all.
    shifts: Vec<u32>,
    labels: Column<Label, Mark>,
    differences: Vec<Difference>,
    cases: Vec<Case>,
    pool: Pool,
    data: Vec<Range<Mark>>,
    relocations: Vec<(Mark, RelocationKind, Linked)>,
    traps: Vec<(Mark, TrapCode, Origin)>,
    trap_stubs: Vec<(Label, TrapCode, Origin)>,
    pub(crate) origin: Origin,
}

impl CodeBuffer {
    /// Appends one byte.
    #[inline]
    pub fn byte(&mut self, byte: u8) {
        self.bytes.push(byte);
    }

    /// Appends bytes.
    #[inline]
    pub fn bytes(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    /// Appends a little-endian word.
    #[inline]
    pub fn word(&mut self, word: u32) {
        self.bytes(&word.to_le_bytes());
    }

    /// A new label.
    #[inline]
    pub fn label(&mut self) -> Label {
        self.labels.push(Mark::default())
    }

    /// Puts `label` here.
    #[inline]
    pub fn bind(&mut self, label: Label) {
        self.labels[label] = self.mark();
    }

    /// Appends a branch, in the shortest form that reaches `label`.
    #[inline]
    pub fn branch(&mut self, jump: Jump, label: Label) {
        self.keep_literals_in_reach(0);
        self.gap(Filling::Branch(jump, label), 0);
        self.place_literals_after(jump);
    }

    /// Appends a word that holds the distance from its own end to `label`.
    pub fn displacement(&mut self, label: Label) {
        let word = self.mark();
        self.word(0);
        self.differences.push(Difference { word, label, anchor: self.mark() });
    }

    /// Appends a word for each label, with its distance from the first word.
    pub fn table(&mut self, labels: &[Label]) {
        let anchor = self.mark();
        for &label in labels {
            self.differences.push(Difference { word: self.mark(), label, anchor });
            self.word(0);
        }
        self.data.push(anchor..self.mark());
    }

    /// Appends 16 bits for each of at most 2¹⁴ labels, with half its distance from the first entry.
    /// A label that lies behind or too far ahead is reached through a branch after the table.
    pub fn halfword_table(&mut self, labels: &[Label]) {
        let (table, bytes) = (self.mark(), (2 * labels.len()).next_multiple_of(4));
        self.bytes.resize(self.bytes.len() + bytes, 0);
        self.data.push(table..self.mark());
        let reach = HALFWORD_REACH - (bytes + labels.len() * usize::from(RELAY_SIZE)) as u32;
        let mut indices = 0..;
        for run in labels.chunk_by(Label::eq) {
            let (label, relay) = (run[0], self.mark());
            self.gap(Filling::Relay(label, reach), 0);
            let cases = indices.by_ref().take(run.len());
            self.cases.extend(cases.map(|index| Case { table, index, label, relay }));
        }
    }

    /// Notes that the next bytes refer to `target`.
    #[inline]
    pub fn relocate(&mut self, kind: RelocationKind, target: Linked) {
        self.relocations.push((self.mark(), kind, target));
    }

    /// Notes what a signal from the next instruction means, if it can raise one.
    #[inline]
    pub fn may_trap(&mut self, code: Option<TrapCode>) {
        if let Some(code) = code {
            self.traps.push((self.mark(), code, self.origin));
        }
    }

    /// Appends a branch to a trap, which lies out of line.
    pub fn trap_if(&mut self, jump: Jump, code: TrapCode) {
        let stub = self.label();
        self.trap_stubs.push((stub, code, self.origin));
        self.branch(jump, stub);
    }

    pub(crate) fn align(&mut self, alignment: u8) {
        self.gap(Filling::Align(alignment), (alignment - 1).min(LONGEST_GAP));
    }

    #[inline]
    fn gap(&mut self, filling: Filling, size: u8) {
        self.gaps.push(Gap { at: self.bytes.len() as u32, filling, size });
    }

    #[inline]
    pub(crate) fn mark(&self) -> Mark {
        Mark { bytes: self.bytes.len() as u32, gaps: self.gaps.len() as u32 }
    }

    pub(crate) fn clear(&mut self) {
        self.bytes.clear();
        self.gaps.clear();
        self.labels.clear();
        self.differences.clear();
        self.cases.clear();
        self.data.clear();
        self.relocations.clear();
        self.traps.clear();
        self.trap_stubs.clear();
    }

    /// Appends the traps and literals, and gives the code. Offsets are known from then on.
    ///
    /// # Errors
    /// If the code is too large.
    pub fn finish<T: Target>(&mut self, target: &T) -> Result<Box<[u8]>, Error> {
        for index in 0..self.trap_stubs.len() {
            let (stub, code, origin) = self.trap_stubs[index];
            self.bind(stub);
            self.traps.push((self.mark(), code, origin));
            target.trap(self);
        }
        self.place_literals();
        self.relax::<T>();
        self.settle_padding();
        let size = self.offset(self.mark());
        if size > T::CODE_LIMIT {
            return Err(Error::Limit { what: "code", limit: T::CODE_LIMIT });
        }

        let mut code = Vec::with_capacity(size as usize);
        let mut copied = 0;
        for &Gap { at, filling, size } in &self.gaps {
            code.extend_from_slice(&self.bytes[copied..at as usize]);
            copied = at as usize;
            let (jump, label) = match filling {
                Filling::Branch(jump, label) => (jump, label),
                Filling::Relay(label, _) if size > 0 => (T::ALWAYS, label),
                Filling::Relay(..) | Filling::Align(_) => {
                    T::write_padding(size, &mut code);
                    continue;
                }
            };
            let distance = i64::from(self.label_offset(label)) - code.len() as i64;
            T::write_branch(jump, distance, size, &mut code);
        }
        code.extend_from_slice(&self.bytes[copied..]);
        for &Difference { word, label, anchor } in &self.differences {
            let difference = self.label_offset(label).wrapping_sub(self.offset(anchor));
            code[self.offset(word) as usize..][..4].copy_from_slice(&difference.to_le_bytes());
        }
        for &Case { table, index, label, relay } in &self.cases {
            let is_relayed = self.gaps[relay.gaps as usize].size > 0;
            let to = if is_relayed { self.offset(relay) } else { self.label_offset(label) };
            let entry = ((to - self.offset(table)) / 2) as u16;
            code[(self.offset(table) + 2 * index) as usize..][..2]
                .copy_from_slice(&entry.to_le_bytes());
        }
        Ok(code.into())
    }

    /// Grows branches until all reach. Padding counts at its longest, so settling it later only
    /// brings labels nearer.
    fn relax<T: Target>(&mut self) {
        for round in 0.. {
            self.sum_gaps(|gap, _| gap.size);
            let mut grew = false;
            for index in 0..self.gaps.len() {
                let Gap { at, filling, size } = self.gaps[index];
                let distance = |label| match round {
                    ROUND_LIMIT.. => T::CODE_LIMIT.into(),
                    _ => i64::from(self.label_offset(label)) - i64::from(at + self.shifts[index]),
                };
                self.gaps[index].size = size.max(match filling {
                    Filling::Branch(jump, label) => T::branch_size(jump, distance(label)),
                    Filling::Relay(label, reach)
                        if !(0..=reach.into()).contains(&distance(label)) =>
                    {
                        RELAY_SIZE
                    }
                    Filling::Relay(..) | Filling::Align(_) => 0,
                });
                grew |= self.gaps[index].size != size;
            }
            if !grew {
                break;
            }
        }
    }

    fn settle_padding(&mut self) {
        self.sum_gaps(|gap, offset| match gap.filling {
            Filling::Branch(..) | Filling::Relay(..) => gap.size,
            Filling::Align(alignment) => {
                let needed = (offset.next_multiple_of(alignment.into()) - offset) as u8;
                if needed <= gap.size { needed } else { 0 }
            }
        });
    }

    /// Gives each gap its size, given its offset.
    fn sum_gaps(&mut self, size: impl Fn(&Gap, u32) -> u8) {
        let mut total = 0;
        self.shifts.clear();
        self.shifts.push(0);
        self.shifts.extend(self.gaps.iter_mut().map(|gap| {
            gap.size = size(gap, gap.at + total);
            total += u32::from(gap.size);
            total
        }));
    }

    #[inline]
    pub(crate) fn offset(&self, mark: Mark) -> u32 {
        mark.bytes + self.shifts[mark.gaps as usize]
    }

    #[inline]
    pub(crate) fn label_offset(&self, label: Label) -> u32 {
        self.offset(self.labels[label])
    }

    pub(crate) fn data_ranges(&self) -> Box<[Range<u32>]> {
        self.data.iter().map(|range| self.offset(range.start)..self.offset(range.end)).collect()
    }

    pub(crate) fn relocations(&self) -> Box<[Relocation]> {
        let placed = |&(mark, kind, target)| Relocation { offset: self.offset(mark), kind, target };
        self.relocations.iter().map(placed).collect()
    }

    pub(crate) fn trap_sites(&self) -> Box<[TrapSite]> {
        let placed = |&(mark, code, Origin { position, inlining })| TrapSite {
            offset: self.offset(mark),
            position,
            inlining,
            code,
        };
        self.traps.iter().map(placed).collect()
    }
}
