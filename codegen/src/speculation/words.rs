//! The packed form of locations. A value takes one word: 26 bits of payload, a type and a kind.

use std::slice;

use smallvec::SmallVec;
use surmise_ir::{Checkpoint, Entity, Immediate, Symbol, Type};

use super::{ExitState, FrameState, Located, Part, Record, ValueLocation, VirtualField};
use crate::Reg;

const REGISTER: u32 = 0;
/// The payload is the offset over four.
const STACK: u32 = 1;
/// Two words follow.
const CONSTANT: u32 = 2;
/// One word follows, as for the next.
const SYMBOL: u32 = 3;
const VIRTUAL: u32 = 4;
/// Two values follow.
const PAIR: u32 = 5;
/// One value follows.
const BOXED: u32 = 6;
const DEAD: u32 = 7;

/// Appends records.
#[derive(Debug, Default)]
pub(crate) struct Writer {
    pub(crate) words: Vec<u32>,
    pub(crate) symbols: Vec<Symbol>,
}

impl Writer {
    /// The record that starts here.
    pub(crate) fn next_record(&self) -> Record {
        Record(self.words.len() as u32)
    }

    /// Takes back the last record if it repeats the one that directly precedes it.
    pub(crate) fn retract_if_equal(
        &mut self,
        Record(earlier): Record,
        Record(last): Record,
    ) -> bool {
        let (before, after) = self.words[earlier as usize..].split_at((last - earlier) as usize);
        let is_equal = before == after;
        if is_equal {
            self.words.truncate(last as usize);
        }
        is_equal
    }

    pub(crate) fn word(&mut self, word: u32) {
        self.words.push(word);
    }

    /// Writes how many `items` there are, then each.
    pub(crate) fn counted<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut write: impl FnMut(&mut Self, T),
    ) {
        let count = self.words.len();
        self.word(0);
        for item in items {
            self.words[count] += 1;
            write(self, item);
        }
    }

    pub(crate) fn list(&mut self, values: impl IntoIterator<Item = Located>) {
        self.counted(values, |writer, value| writer.value(Some(value)));
    }

    pub(crate) fn wide(&mut self, bits: u64) {
        self.words.extend([bits as u32, (bits >> 32) as u32]);
    }

    pub(crate) fn value(&mut self, value: Option<Located>) {
        match value {
            None => self.word(DEAD),
            Some((ty, ValueLocation::Whole(part))) => self.part(ty, part),
            Some((ty, ValueLocation::Pair(low, high))) => {
                self.head(PAIR, ty, 0);
                [low, high].into_iter().for_each(|half| self.part(Type::I32, half));
            }
            Some((ty, ValueLocation::Boxed(held, part))) => {
                self.head(BOXED, ty, 0);
                self.part(held, part);
            }
        }
    }

    fn part(&mut self, ty: Type, part: Part) {
        match part {
            Part::Reg(reg) => self.head(REGISTER, ty, reg.index() as u32),
            Part::Stack(offset) => self.head(STACK, ty, offset / 4),
            Part::Constant(bits) => {
                self.head(CONSTANT, ty, 0);
                self.wide(bits);
            }
            Part::Symbol(symbol) => {
                self.head(SYMBOL, ty, 0);
                self.word(symbol.index() as u32);
                self.symbols.push(symbol);
            }
            Part::Virtual(number) => {
                self.head(VIRTUAL, ty, 0);
                self.word(number);
            }
        }
    }

    fn head(&mut self, kind: u32, ty: Type, payload: u32) {
        let ty =
            Type::VALUES.iter().position(|&other| other == ty).expect("a VM's value has its type");
        self.word(payload << 6 | (ty as u32) << 3 | kind);
    }
}

/// Reads a record as [`Writer`] wrote it.
#[derive(Clone, Debug)]
pub(super) struct Reader<'a>(pub(super) slice::Iter<'a, u32>);

impl Reader<'_> {
    pub(super) fn word(&mut self) -> u32 {
        *self.0.next().expect("a record is whole")
    }

    pub(super) fn list(mut self) -> impl Iterator<Item = Located> {
        (0..self.word()).filter_map(move |_| self.value())
    }

    pub(super) fn state(mut self) -> ExitState {
        let objects = (0..self.word()).map(|_| (self.word(), self.word())).collect();
        let fields = (0..self.word()).filter_map(|_| {
            Some(VirtualField { object: self.word(), offset: self.word(), value: self.value()? })
        });
        let fields = fields.collect();
        let frames = (0..self.word()).map(|_| FrameState {
            checkpoint: Checkpoint::unpack(self.wide()),
            inlining: self.word() as u16,
            values: (0..self.word()).map(|_| self.value()).collect(),
        });
        let mut frames: SmallVec<_> = frames.collect();
        frames.reverse();
        ExitState { objects, fields, frames, results: self.list().collect() }
    }

    fn wide(&mut self) -> u64 {
        u64::from(self.word()) | u64::from(self.word()) << 32
    }

    fn value(&mut self) -> Option<Located> {
        let head = self.word();
        let location = match head & 7 {
            DEAD => return None,
            PAIR => ValueLocation::Pair(self.next_part().1, self.next_part().1),
            BOXED => {
                let (held, part) = self.next_part();
                ValueLocation::Boxed(held, part)
            }
            _ => ValueLocation::Whole(self.part(head)),
        };
        Some((type_in(head), location))
    }

    fn next_part(&mut self) -> (Type, Part) {
        let head = self.word();
        (type_in(head), self.part(head))
    }

    fn part(&mut self, head: u32) -> Part {
        match head & 7 {
            REGISTER => Part::Reg(Reg::at((head >> 6) as usize)),
            STACK => Part::Stack((head >> 6) * 4),
            CONSTANT => Part::Constant(self.wide()),
            SYMBOL => Part::Symbol(Symbol::new(self.word() as usize)),
            _ => Part::Virtual(self.word()),
        }
    }
}

fn type_in(head: u32) -> Type {
    Type::VALUES[(head >> 3 & 7) as usize]
}
