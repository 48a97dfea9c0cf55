//! Builds the IR of a matcher.
//!
//! Each choice pushes an entry: the number of the place to resume at, a position, and one more
//! value. Failing pops the last entry and switches on its number.

use std::mem::offset_of;

use indexmap::IndexSet;
use surmise::ir::Type::{I32, Ptr};
use surmise::ir::{
    Access, Builder, Convention, Declarations, Heap, Label, Loop, Op, Signature, Value, Width,
};
use surmise::jit::Image;
use surmise::{Compiler, Error};

use crate::program::{Program, Step};
use crate::sets::{self, Set};
use crate::{Request, status};

pub const ENTRY_WORDS: usize = 3;

// The locals.
const POSITION: u32 = 0;
const TOP: u32 = 1;
/// The third word of the entry that was popped last.
const EXTRA: u32 = 2;

/// The numbers of the two places that every matcher resumes at. Those of steps follow.
const SEARCH: usize = 0;
const UNDO: usize = 1;

/// The code, its address, and the sets that it looks characters up in.
pub fn compile(
    compiler: &Compiler,
    program: &Program,
) -> Result<(Image, usize, Vec<[bool; 256]>), Error> {
    let mut declarations = Declarations::default();
    let function = declarations
        .declare_helper("regular expression", Signature::new(Convention::C, &[Ptr], &[I32]))?;
    let (mut session, mut tables) = (compiler.session(), IndexSet::new());
    let unit = session.build(&declarations, function.symbol, function.signature, 3, |b| {
        Matching::new(b, program, &mut tables).build();
        Ok::<_, Error>(())
    })?;
    let image = compiler.link(&declarations, vec![unit.optimize()?.compile()?], |_| None)?;
    let address = image.address(function.symbol).expect("the image has its function");
    Ok((
        image,
        address,
        tables.iter().map(|set| std::array::from_fn(|it| set.contains(it))).collect(),
    ))
}

struct Matching<'a, 'b> {
    b: &'a mut Builder<'b>,
    program: &'a Program,
    tables: &'a mut IndexSet<Set>,
    request: Value,
    subject: Value,
    length: Value,
    sets: Value,
    fail: Label,
    full: Label,
    no_match: Label,
    /// The places to resume at, by their numbers.
    resumptions: Vec<Label>,
    /// The number of the place at which each step resumes, if it does.
    numbers: Vec<Option<usize>>,
}

fn field(offset: usize) -> Access {
    Access::new(Heap::IMMUTABLE, offset as i32)
}

fn word(index: i32) -> Access {
    Access::new(Heap::WORLD, 4 * index)
}

impl<'a, 'b> Matching<'a, 'b> {
    fn new(b: &'a mut Builder<'b>, program: &'a Program, tables: &'a mut IndexSet<Set>) -> Self {
        let request = b.param(0);
        let [subject, sets] = [offset_of!(Request, subject), offset_of!(Request, sets)]
            .map(|it| b.load(Ptr, request, field(it)));
        let length = b.load(I32, request, field(offset_of!(Request, length)));
        let [fail, full, no_match, search, undo] = [(); 5].map(|()| b.label());
        let mut resumptions = vec![search, undo];
        let mut resume = |index, step: &Step| {
            let label = match step {
                Step::Fork(other) => {
                    match (program.next_characters(index + 1), program.next_characters(*other)) {
                        (Some(first), Some(second)) if first.is_disjoint(&second) => return None,
                        _ => b.label_at(*other as u32),
                    }
                }
                Step::Span { min, max, .. } if Some(*min) == *max => return None,
                // What it gave back would have to be taken by what follows.
                Step::Span { set, .. }
                    if program.next_characters(index + 1).is_some_and(|it| it.is_disjoint(set)) =>
                {
                    return None;
                }
                Step::Span { .. } => b.label(),
                _ => return None,
            };
            resumptions.push(label);
            Some(resumptions.len() - 1)
        };
        let numbers =
            program.steps.iter().enumerate().map(|(index, step)| resume(index, step)).collect();
        Matching {
            b,
            program,
            tables,
            request,
            subject,
            length,
            sets,
            fail,
            full,
            no_match,
            resumptions,
            numbers,
        }
    }

    fn build(mut self) {
        let top = self.b.load(Ptr, self.request, field(offset_of!(Request, stack)));
        let start = self.b.load(I32, self.request, field(offset_of!(Request, first_start)));
        [(TOP, top), (POSITION, start), (EXTRA, start)]
            .into_iter()
            .for_each(|(local, value)| self.b.set_local(local, value));
        self.push(SEARCH, start, None);
        self.backtrack();
        self.search();
        let steps = &self.program.steps;
        let repeats = |(index, step): (usize, &Step)| {
            if let Step::Jump(to) = *step { (to <= index).then_some(to) } else { None }
        };
        let headers: Vec<_> = steps.iter().enumerate().filter_map(repeats).collect();
        for (index, step) in steps.iter().enumerate() {
            let label = self.b.label_at(index as u32);
            if headers.contains(&index) {
                self.b.bind_loop(label, Loop::Irreducible)
            } else {
                self.b.bind(label)
            }
            self.step(index, step);
        }
        for (label, status) in [(self.no_match, status::NO_MATCH), (self.full, status::FULL_STACK)]
        {
            self.b.bind(label);
            self.finish(status);
        }
    }

    fn finish(&mut self, status: i32) {
        let status = self.b.i32(status);
        self.b.return_(&[status]);
    }

    fn backtrack(&mut self) {
        self.b.bind_loop(self.fail, Loop::Irreducible);
        let top = self.b.local(TOP);
        let top = self.b.binary_with(Op::Sub, top, 4 * ENTRY_WORDS as i64);
        let [number, position, extra] = [0, 1, 2].map(|index| self.b.load(I32, top, word(index)));
        [(TOP, top), (POSITION, position), (EXTRA, extra)]
            .into_iter()
            .for_each(|(local, value)| self.b.set_local(local, value));
        self.b.switch(number, &self.resumptions, self.no_match);

        self.b.bind(self.resumptions[UNDO]);
        let (slots, distance) = (self.slots(), self.b.convert(Op::Zext, Ptr, extra));
        let slot = self.b.binary(Op::Add, slots, distance);
        self.b.store(slot, position, word(0));
        self.b.jump(self.fail);
    }

    /// Finds the next position at which a match may start.
    fn search(&mut self) {
        self.b.bind(self.resumptions[SEARCH]);
        let (again, last) = (
            self.b.label(),
            self.b.load(I32, self.request, field(offset_of!(Request, last_start))),
        );
        self.b.bind_loop(again, Loop::Assigning(&[POSITION]));
        let position = self.b.local(POSITION);
        let is_allowed = self.b.binary(Op::LeU, position, last);
        self.b.jump_unless(is_allowed, self.no_match);
        let next = self.b.binary_with(Op::Add, position, 1);
        if let Some(first) = self.program.next_characters(0) {
            self.b.set_local(POSITION, next);
            self.expect(position, &first, self.no_match, again);
            self.b.set_local(POSITION, position);
        }
        self.push(SEARCH, next, None);
        self.set_slot(0, position);
    }

    fn push(&mut self, number: usize, position: Value, extra: Option<Value>) {
        let (top, limit) = (
            self.b.local(TOP),
            self.b.load(Ptr, self.request, field(offset_of!(Request, stack_limit))),
        );
        let (has_room, number) = (self.b.binary(Op::LeU, top, limit), self.b.i32(number as i32));
        self.b.jump_unless(has_room, self.full);
        [number, position]
            .into_iter()
            .chain(extra)
            .zip(0..)
            .for_each(|(value, index)| self.b.store(top, value, word(index)));
        let top = self.b.binary_with(Op::Add, top, 4 * ENTRY_WORDS as i64);
        self.b.set_local(TOP, top);
    }

    fn slots(&mut self) -> Value {
        self.b.load(Ptr, self.request, field(offset_of!(Request, slots)))
    }

    fn slot(&mut self, slot: u32) -> Value {
        let slots = self.slots();
        self.b.load(I32, slots, word(slot as i32))
    }

    fn set_slot(&mut self, slot: u32, value: Value) {
        let slots = self.slots();
        self.b.store(slots, value, word(slot as i32));
    }

    fn set_undoably(&mut self, slot: u32, value: Value) {
        let (old, distance) = (self.slot(slot), self.b.i32(4 * slot as i32));
        self.push(UNDO, old, Some(distance));
        self.set_slot(slot, value);
    }

    fn byte(&mut self, base: Value, index: Value, offset: usize) -> Value {
        let distance = self.b.convert(Op::Zext, Ptr, index);
        let address = self.b.binary(Op::Add, base, distance);
        self.b.load(I32, address, field(offset).width(Width::U8))
    }

    /// Whether the character at a position within the subject is in a set, as 0 or 1.
    fn has(&mut self, position: Value, set: &Set) -> Value {
        if set.is_clear() || set.is_full() {
            return self.b.i32(set.is_full().into());
        }
        let character = self.byte(self.subject, position, 0);
        let Some((first, last)) = sets::as_range(set) else {
            let table = self.tables.insert_full(set.clone()).0;
            return self.byte(self.sets, character, 256 * table);
        };
        if first == last {
            return self.b.binary_with(Op::Eq, character, first as i64);
        }
        let distance = self.b.binary_with(Op::Sub, character, first as i64);
        self.b.binary_with(Op::LeU, distance, (last - first) as i64)
    }

    /// Goes on if a character of a set is at a position, which may be −1.
    fn expect(&mut self, position: Value, set: &Set, if_outside: Label, if_other: Label) {
        let is_within = self.b.binary(Op::LtU, position, self.length);
        self.b.jump_unless(is_within, if_outside);
        let has = self.has(position, set);
        self.b.jump_unless(has, if_other);
    }

    fn assert(&mut self, position: Value, set: &Set, passes_outside: bool) {
        let passed = self.b.label();
        self.expect(position, set, if passes_outside { passed } else { self.fail }, self.fail);
        self.b.bind(passed);
    }

    fn advance(&mut self, position: Value, distance: i64) {
        let next = self.b.binary_with(Op::Add, position, distance);
        self.b.set_local(POSITION, next);
    }

    fn step(&mut self, index: usize, step: &Step) {
        let position = self.b.local(POSITION);
        match *step {
            Step::One(ref set) => {
                self.expect(position, set, self.fail, self.fail);
                self.advance(position, 1);
            }
            Step::Span { ref set, min, max } => self.span(index, set, min, max),
            Step::Before { ref set, or_end } => self.assert(position, set, or_end),
            Step::After { ref set, or_start } => {
                let before = self.b.binary_with(Op::Sub, position, 1);
                self.assert(before, set, or_start);
            }
            Step::Boundary { ref set, is_one } => {
                let [before, after] = [-1, 0].map(|distance| {
                    let (at, done, no) = (
                        self.b.binary_with(Op::Add, position, distance),
                        self.b.label(),
                        self.b.i32(0),
                    );
                    let is_within = self.b.binary(Op::LtU, at, self.length);
                    self.b.push(no);
                    self.b.jump_unless(is_within, done);
                    let has = self.has(at, set);
                    self.b.poke(0, has);
                    self.b.bind(done);
                    self.b.pop()
                });
                let holds = self.b.binary(if is_one { Op::Ne } else { Op::Eq }, before, after);
                self.b.jump_unless(holds, self.fail);
            }
            Step::Again(slot) => self.again(slot),
            Step::Fork(other) => {
                let other = self.b.label_at(other as u32);
                self.program
                    .next_characters(index + 1)
                    .inspect(|first| self.expect(position, first, other, other));
                self.numbers[index].inspect(|&number| self.push(number, position, None));
            }
            Step::Jump(to) => {
                let to = self.b.label_at(to as u32);
                self.b.jump(to);
            }
            Step::Save(slot) => self.set_undoably(slot, position),
            Step::Clear(slot) => {
                let unset = self.b.i32(-1);
                self.set_undoably(slot, unset);
            }
            Step::Progress(slot) => {
                let before = self.slot(slot);
                let is_stuck = self.b.binary(Op::Eq, before, position);
                self.b.jump_if(is_stuck, self.fail);
            }
            Step::Mark(slot, _) => {
                let (top, bottom) = (
                    self.b.local(TOP),
                    self.b.load(Ptr, self.request, field(offset_of!(Request, stack))),
                );
                let depth = self.b.binary(Op::Sub, top, bottom);
                let depth = self.b.unary(Op::Trunc, depth);
                self.set_slot(slot, position);
                self.set_slot(slot + 1, depth);
            }
            Step::Cut(slot) => {
                let (position, depth) = (self.slot(slot), self.slot(slot + 1));
                let (depth, bottom) = (
                    self.b.convert(Op::Zext, Ptr, depth),
                    self.b.load(Ptr, self.request, field(offset_of!(Request, stack))),
                );
                let top = self.b.binary(Op::Add, bottom, depth);
                self.b.set_local(POSITION, position);
                self.b.set_local(TOP, top);
            }
            Step::Fail => self.b.jump(self.fail),
            Step::Match => {
                self.set_slot(1, position);
                self.finish(status::MATCH);
            }
        }
    }

    fn span(&mut self, index: usize, set: &Set, min: u32, max: Option<u32>) {
        let start = self.b.local(POSITION);
        let (least, mut most) = (self.b.binary_with(Op::Add, start, min.into()), self.length);
        if let Some(max) = max {
            let limit = self.b.binary_with(Op::Add, start, max.into());
            let is_nearer = self.b.binary(Op::LtU, limit, most);
            most = self.b.select(is_nearer, limit, most);
        }
        let [again, taken] = [(); 2].map(|()| self.b.label());
        self.b.bind_loop(again, Loop::Assigning(&[POSITION]));
        let position = self.b.local(POSITION);
        let has_more = self.b.binary(Op::LtU, position, most);
        self.b.jump_unless(has_more, taken);
        let has = self.has(position, set);
        self.b.jump_unless(has, taken);
        self.advance(position, 1);
        self.b.jump(again);
        self.b.bind(taken);
        let position = self.b.local(POSITION);
        if min > 0 {
            let is_enough = self.b.binary(Op::LeU, least, position);
            self.b.jump_unless(is_enough, self.fail);
        }
        if let Some(number) = self.numbers[index] {
            self.b.set_local(EXTRA, least);
            self.b.bind(self.resumptions[number]);
            self.give_back(index, number);
        }
    }

    /// Goes on from the last position, down to the extra value, at which what follows may match.
    fn give_back(&mut self, index: usize, number: usize) {
        let ([again, done], least) = ([(); 2].map(|()| self.b.label()), self.b.local(EXTRA));
        self.b.bind_loop(again, Loop::Assigning(&[POSITION]));
        let position = self.b.local(POSITION);
        let (is_last, previous) =
            (self.b.binary(Op::Eq, position, least), self.b.binary_with(Op::Sub, position, 1));
        self.b.jump_if(is_last, done);
        if let Some(next) = self.program.next_characters(index + 1) {
            self.b.set_local(POSITION, previous);
            self.expect(position, &next, again, again);
            self.b.set_local(POSITION, position);
        }
        self.push(number, previous, Some(least));
        self.b.bind(done);
    }

    fn again(&mut self, slot: u32) {
        let ([again, done], [start, end]) =
            ([(); 2].map(|()| self.b.label()), [slot, slot + 1].map(|it| self.slot(it)));
        self.b.set_local(EXTRA, start);
        self.b.bind_loop(again, Loop::Assigning(&[POSITION, EXTRA]));
        let (earlier, position) = (self.b.local(EXTRA), self.b.local(POSITION));
        // A group that is unset ends at −1, and so is empty.
        let has_more = self.b.binary(Op::LtS, earlier, end);
        self.b.jump_unless(has_more, done);
        let is_within = self.b.binary(Op::LtU, position, self.length);
        self.b.jump_unless(is_within, self.fail);
        let [expected, found] = [earlier, position].map(|at| self.byte(self.subject, at, 0));
        let (is_same, next) =
            (self.b.binary(Op::Eq, expected, found), self.b.binary_with(Op::Add, earlier, 1));
        self.b.jump_unless(is_same, self.fail);
        self.b.set_local(EXTRA, next);
        self.advance(position, 1);
        self.b.jump(again);
        self.b.bind(done);
    }
}
