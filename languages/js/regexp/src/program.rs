//! Turns a pattern into a list of steps for a backtracking matcher.

use std::collections::HashMap;
use std::ops::Range;

use oxc_allocator::Allocator;
use oxc_regular_expression::ast::{
    BoundaryAssertionKind, Disjunction, LookAroundAssertion, LookAroundAssertionKind, Quantifier,
    Term,
};
use oxc_regular_expression::{LiteralParser, Options};

use crate::sets::{self, Set};

const MAX_STEPS: usize = 3000;
const MAX_PATTERN_BYTES: usize = 16 << 10;
/// The parser and the translation recurse over groups.
const MAX_GROUPS: usize = 200;
/// How many steps are looked at to tell which character must come next.
const LOOK_AHEAD: usize = 200;

/// One step. A *slot* holds a position, or −1: each group has two, and loops and lookaheads more.
pub enum Step {
    /// Takes a character of a set.
    One(Set),
    /// Takes as many as it can, within bounds, and gives them back one by one.
    Span {
        set: Set,
        min: u32,
        max: Option<u32>,
    },
    /// Tests whether the character before is in a set. At the start, it passes if `or_start` says so.
    After {
        set: Set,
        or_start: bool,
    },
    /// Tests the same of the next character and the end.
    Before {
        set: Set,
        or_end: bool,
    },
    /// Tests whether just one of the two is in a set.
    Boundary {
        set: Set,
        is_one: bool,
    },
    /// Takes again what the group with this first slot has taken.
    Again(u32),
    /// Goes on, and to a later step if that fails.
    Fork(usize),
    Jump(usize),
    /// Puts the position in a slot, until that is backtracked over.
    Save(u32),
    /// The same with −1.
    Clear(u32),
    /// Fails if the position is the one in a slot.
    Progress(u32),
    /// Starts a lookahead, with two slots, that ends before a step.
    Mark(u32, usize),
    /// Goes back to where a lookahead started, and forgets the choices since.
    Cut(u32),
    Fail,
    Match,
}

pub struct Program {
    pub steps: Vec<Step>,
    /// The whole match counts as one.
    pub groups: usize,
    pub slots: u32,
}

struct Translator<'a> {
    pattern: &'a str,
    flags: &'a str,
    /// Where each capturing group starts in the pattern.
    groups: Vec<u32>,
    known_sets: HashMap<String, Set>,
    program: Program,
}

impl Program {
    pub fn of(pattern: &str, flags: &str) -> Option<Program> {
        if pattern.len() > MAX_PATTERN_BYTES || pattern.matches('(').count() > MAX_GROUPS {
            return None;
        }
        let allocator = Allocator::new();
        let parsed = LiteralParser::new(&allocator, pattern, Some(flags), Options::default())
            .parse()
            .ok()?;
        let mut groups = Vec::new();
        terms_of(&parsed.body).for_each(|term| find_groups(term, &mut groups));
        let program = Program {
            steps: Vec::new(),
            groups: 1 + groups.len(),
            slots: 2 + 2 * groups.len() as u32,
        };
        let mut translator =
            Translator { pattern, flags, groups, known_sets: HashMap::new(), program };
        translator.disjunction(&parsed.body)?;
        translator.add(Step::Match)?;
        Some(translator.program)
    }

    /// Whether it matches only at the start of the subject.
    pub fn is_anchored(&self) -> bool {
        let first = self.steps.iter().find(|step| !matches!(step, Step::Save(_)));
        matches!(first, Some(Step::After { set, .. }) if set.is_clear())
    }

    /// The characters of which one must come next if the steps from `first` on are to match.
    pub fn next_characters(&self, first: usize) -> Option<Set> {
        let (mut found, mut pending, mut seen) = (sets::empty(), vec![first], Vec::new());
        while let Some(index) = pending.pop() {
            if seen.contains(&index) {
                continue;
            }
            seen.push(index);
            match &self.steps[index] {
                _ if seen.len() > LOOK_AHEAD => return None,
                Step::Match | Step::Cut(_) | Step::Again(_) => return None,
                Step::One(set) | Step::Span { set, min: 1.., .. } => found.union_with(set),
                Step::Span { set, .. } => {
                    found.union_with(set);
                    pending.push(index + 1);
                }
                Step::Fork(other) => pending.extend([index + 1, *other]),
                Step::Jump(to) | Step::Mark(_, to) => pending.push(*to),
                Step::Fail => {}
                _ => pending.push(index + 1),
            }
        }
        Some(found)
    }
}

fn terms_of<'a>(body: &'a Disjunction<'a>) -> impl Iterator<Item = &'a Term<'a>> {
    body.body.iter().flat_map(|alternative| &alternative.body)
}

fn find_groups(term: &Term<'_>, starts: &mut Vec<u32>) {
    let body = match term {
        Term::Quantifier(it) => return find_groups(&it.body, starts),
        Term::LookAroundAssertion(it) => &it.body,
        Term::IgnoreGroup(it) => &it.body,
        Term::CapturingGroup(it) => {
            starts.push(it.span.start);
            &it.body
        }
        _ => return,
    };
    terms_of(body).for_each(|term| find_groups(term, starts));
}

fn may_be_empty(term: &Term<'_>) -> bool {
    let any = |body: &Disjunction<'_>| {
        body.body.iter().any(|alternative| alternative.body.iter().all(may_be_empty))
    };
    match term {
        Term::Quantifier(it) => it.min == 0 || may_be_empty(&it.body),
        Term::IgnoreGroup(it) => any(&it.body),
        Term::CapturingGroup(it) => any(&it.body),
        Term::BoundaryAssertion(_)
        | Term::LookAroundAssertion(_)
        | Term::IndexedReference(_)
        | Term::NamedReference(_) => true,
        _ => false,
    }
}

impl Translator<'_> {
    fn add(&mut self, step: Step) -> Option<usize> {
        self.program.steps.push(step);
        Some(self.program.steps.len() - 1).filter(|&index| index < MAX_STEPS)
    }

    /// Makes an earlier step lead to the one that comes next.
    fn lead_here(&mut self, index: usize) {
        let here = self.program.steps.len();
        if let Step::Fork(to) | Step::Jump(to) | Step::Mark(_, to) = &mut self.program.steps[index]
        {
            *to = here;
        }
    }

    fn new_slots(&mut self, count: u32) -> u32 {
        self.program.slots += count;
        self.program.slots - count
    }

    fn set_of(&mut self, atom: &str) -> Option<Set> {
        if !self.known_sets.contains_key(atom) {
            self.known_sets.insert(atom.into(), sets::matched_by(atom, self.flags)?);
        }
        self.known_sets.get(atom).cloned()
    }

    /// The characters of a term that takes just one, and captures nothing.
    fn single(&mut self, term: &Term<'_>) -> Option<Set> {
        let span = match term {
            Term::Character(it) if !self.flags.contains('i') => return Some(sets::of([it.value])),
            Term::Character(it) => {
                return self.set_of(&format!("\\u{:04x}", u16::try_from(it.value).ok()?));
            }
            Term::Dot(it) => it.span,
            Term::CharacterClassEscape(it) => it.span,
            Term::UnicodePropertyEscape(it) => it.span,
            Term::CharacterClass(it) => it.span,
            Term::IgnoreGroup(it) if it.modifiers.is_none() => return self.any_single(&it.body),
            _ => return None,
        };
        self.set_of(self.pattern.get(span.start as usize..span.end as usize)?)
    }

    fn any_single(&mut self, body: &Disjunction<'_>) -> Option<Set> {
        body.body.iter().try_fold(sets::empty(), |all, alternative| match &alternative.body[..] {
            [term] => Some(&all | &self.single(term)?),
            _ => None,
        })
    }

    fn disjunction(&mut self, body: &Disjunction<'_>) -> Option<()> {
        let mut ends = Vec::new();
        for (alternative, place) in body.body.iter().zip(1..) {
            let fork = if place < body.body.len() { Some(self.add(Step::Fork(0))?) } else { None };
            alternative.body.iter().try_for_each(|term| self.term(term))?;
            if let Some(fork) = fork {
                ends.push(self.add(Step::Jump(0))?);
                self.lead_here(fork);
            }
        }
        ends.into_iter().for_each(|end| self.lead_here(end));
        Some(())
    }

    fn term(&mut self, term: &Term<'_>) -> Option<()> {
        let step = match term {
            _ if let Some(set) = self.single(term) => Step::One(set),
            Term::BoundaryAssertion(it) => {
                let ends_lines = sets::of(
                    ['\n', '\r'].map(u32::from).into_iter().filter(|_| self.flags.contains('m')),
                );
                match it.kind {
                    BoundaryAssertionKind::Start => Step::After { set: ends_lines, or_start: true },
                    BoundaryAssertionKind::End => Step::Before { set: ends_lines, or_end: true },
                    kind => Step::Boundary {
                        set: self.set_of("\\w")?,
                        is_one: kind == BoundaryAssertionKind::Boundary,
                    },
                }
            }
            Term::LookAroundAssertion(it) => return self.look_around(it),
            Term::Quantifier(it) => return self.quantifier(it),
            Term::IgnoreGroup(it) if it.modifiers.is_none() => return self.disjunction(&it.body),
            Term::CapturingGroup(it) => {
                let slot = 2 + 2 * self.groups.binary_search(&it.span.start).ok()? as u32;
                self.add(Step::Save(slot))?;
                self.disjunction(&it.body)?;
                Step::Save(slot + 1)
            }
            Term::IndexedReference(it)
                if !self.flags.contains('i') && (it.index as usize) < self.program.groups =>
            {
                Step::Again(2 * it.index)
            }
            _ => return None,
        };
        self.add(step).map(drop)
    }

    /// Makes the groups in a part of the pattern unset, which only their ends tell.
    fn clear_groups(&mut self, span: Range<u32>) -> Option<()> {
        let [first, end] = [span.start, span.end]
            .map(|at| self.groups.partition_point(|&start| start < at) as u32);
        (first..end).try_for_each(|group| self.add(Step::Clear(3 + 2 * group)).map(drop))
    }

    fn look_around(&mut self, it: &LookAroundAssertion<'_>) -> Option<()> {
        use LookAroundAssertionKind::*;
        let is_negative = matches!(it.kind, NegativeLookahead | NegativeLookbehind);
        let is_ahead = matches!(it.kind, Lookahead | NegativeLookahead);
        if let Some(mut set) = self.any_single(&it.body) {
            if is_negative {
                set.toggle_range(..);
            }
            let step = if is_ahead {
                Step::Before { set, or_end: is_negative }
            } else {
                Step::After { set, or_start: is_negative }
            };
            return self.add(step).map(drop);
        }
        is_ahead.then_some(())?;
        // The cut forgets how to undo what the groups inside capture, so that is noted before.
        self.clear_groups(it.span.start..it.span.end)?;
        let slot = self.new_slots(2);
        let mark = self.add(Step::Mark(slot, 0))?;
        let fork = if is_negative { Some(self.add(Step::Fork(0))?) } else { None };
        self.disjunction(&it.body)?;
        self.add(Step::Cut(slot))?;
        if let Some(fork) = fork {
            self.add(Step::Fail)?;
            self.lead_here(fork);
        }
        self.lead_here(mark);
        Some(())
    }

    fn quantifier(&mut self, it: &Quantifier<'_>) -> Option<()> {
        let small = |count: u64| u16::try_from(count).ok().map(u32::from);
        let (min, max) = (small(it.min)?, it.max.map_or(Some(None), |max| small(max).map(Some))?);
        if let Some(set) = self.single(&it.body).filter(|_| it.greedy) {
            return self.add(Step::Span { set, min, max }).map(drop);
        }
        let round = |this: &mut Self| {
            // A step for each round keeps an empty body from unrolling without end.
            this.add(Step::Jump(this.program.steps.len() + 1))?;
            this.clear_groups(it.span.start..it.span.end)?;
            this.term(&it.body)
        };
        (0..min).try_for_each(|_| round(self))?;
        let (progress, mut exits) = (may_be_empty(&it.body).then(|| self.new_slots(1)), Vec::new());
        for _ in 0..max.map_or(1, |max| max - min) {
            let fork = self.add(Step::Fork(0))?;
            exits.push(if it.greedy { fork } else { self.add(Step::Jump(0))? });
            self.lead_here(fork);
            progress.map_or(Some(0), |slot| self.add(Step::Save(slot)))?;
            round(self)?;
            progress.map_or(Some(0), |slot| self.add(Step::Progress(slot)))?;
            if max.is_none() {
                self.add(Step::Jump(fork))?;
            }
        }
        exits.into_iter().for_each(|exit| self.lead_here(exit));
        Some(())
    }
}
