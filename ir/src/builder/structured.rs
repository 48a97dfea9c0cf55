//! Conditionals, loops, switches, blocks and handlers, for front ends that walk a syntax tree.
//!
//! Each construct is opened by a `begin_` method and closed by [`Builder::end`]. The open ones form
//! a stack in the builder's memory, so nesting costs the front end no recursion.

use super::finally::{Exit, Finally};
use super::{Builder, Handler, Label, Loop};
use crate::{Error, Type, Value};

/// An open block, loop or switch, which a `break` or `continue` can name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Construct {
    level: usize,
    exit: Label,
}

#[derive(Debug)]
pub(super) struct OpenConstruct {
    /// Where control goes on after it.
    pub(super) exit: Label,
    pub(super) part: Part,
    /// The level of the innermost `try` body with a `finally`: this one, or one around it.
    pub(super) protected_by: Option<usize>,
}

/// The part of a construct that is being built.
#[derive(Debug)]
pub(super) enum Part {
    /// One that only has to reach the exit: a block, an `else` or a `catch`.
    Last,
    Then {
        otherwise: Label,
    },
    LoopBody {
        header: Label,
        step: Label,
    },
    LoopStep {
        header: Label,
    },
    /// The labels of the cases that have not begun; the default's is last.
    Cases(Vec<Option<Label>>),
    Try {
        thrown: Label,
        outer: Option<Handler>,
    },
    Protected(Box<Finally>),
    Finally(Box<Finally>),
}

impl Builder<'_> {
    /// Opens a conditional, whose code runs if `condition` holds.
    ///
    /// Its arms may leave operands, if both leave equally many.
    pub fn begin_if(&mut self, condition: Value) {
        let (otherwise, exit) = (self.label(), self.label());
        self.jump_unless(condition, otherwise);
        self.open(exit, Part::Then { otherwise });
    }

    /// Like [`begin_if`](Self::begin_if), for a slow path: its first arm is cold.
    pub fn begin_unlikely(&mut self, condition: Value) {
        let before = self.block;
        self.begin_if(condition);
        if let Some(arm) = self.block.filter(|&arm| Some(arm) != before) {
            self.function.cold[arm] = true;
        }
    }

    /// What `then` builds if `condition` holds, and else `otherwise`. Unlike with
    /// [`select`](Self::select), that code runs only under the condition.
    pub fn value_if(
        &mut self,
        condition: Value,
        otherwise: Value,
        then: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        self.push(otherwise);
        self.begin_if(condition);
        let value = then(self);
        self.poke(0, value);
        self.end();
        self.pop()
    }

    /// Starts the other arm of the innermost construct, a conditional.
    pub fn begin_else(&mut self) {
        let Some(OpenConstruct { exit, part: Part::Then { otherwise }, .. }) = self.close() else {
            return self.fail(Error::Misuse("`else` does not follow an `if`"));
        };
        self.jump(exit);
        self.bind(otherwise);
        self.open(exit, Part::Last);
    }

    /// Opens a block that [`break_`](Self::break_) can leave.
    pub fn begin_block(&mut self) -> Construct {
        let exit = self.scoped_label(0, 0);
        self.open(exit, Part::Last)
    }

    /// Opens a loop, which repeats until control leaves it.
    pub fn begin_loop(&mut self, kind: Loop<'_>) -> Construct {
        // The header has no scope, so that the body may also change the operands that it finds.
        let (header, step, exit) = (self.label(), self.scoped_label(0, 0), self.scoped_label(0, 0));
        self.bind_loop(header, kind);
        self.open(exit, Part::LoopBody { header, step })
    }

    /// Starts the code of the innermost construct, a loop, that runs after its body and after each
    /// [`continue_`](Self::continue_): the update of a `for`, or the test of a `do`.
    pub fn begin_step(&mut self) {
        let Some(OpenConstruct { exit, part: Part::LoopBody { header, step }, .. }) = self.close()
        else {
            return self.fail(Error::Misuse("a step does not follow a loop's body"));
        };
        self.bind(step);
        self.open(exit, Part::LoopStep { header });
    }

    /// Opens a switch over the cases from zero up to `cases`.
    ///
    /// Each case falls through to the next that begins. One that never begins does nothing.
    pub fn begin_switch(&mut self, index: Value, cases: u32) -> Construct {
        if cases > Self::CASE_LIMIT {
            self.fail(Error::Limit { what: "cases", limit: Self::CASE_LIMIT as usize });
            return self.begin_block();
        }
        let exit = self.scoped_label(0, 0);
        let labels: Vec<_> = (0..=cases).map(|_| self.scoped_label(0, 0)).collect();
        self.switch(index, &labels[..cases as usize], labels[cases as usize]);
        self.open(exit, Part::Cases(labels.into_iter().map(Some).collect()))
    }

    /// The most cases that [`begin_switch`](Self::begin_switch) takes.
    pub const CASE_LIMIT: u32 = 1 << 20;

    /// Starts a case of the innermost construct, a switch. `None` is the default.
    pub fn begin_case(&mut self, case: Option<u32>) {
        let label = match self.memory.constructs.last_mut().map(|open| &mut open.part) {
            Some(Part::Cases(labels)) => labels.split_last_mut().and_then(|(default, cases)| {
                case.map_or(Some(default), |case| cases.get_mut(case as usize))?.take()
            }),
            _ => None,
        };
        match label {
            Some(label) => self.bind(label),
            None => self.fail(Error::Misuse("a case is repeated, or is not one of its switch")),
        }
    }

    /// Opens code whose exceptions, of type `ty`, go to a [`begin_catch`](Self::begin_catch).
    pub fn begin_try(&mut self, ty: Type) {
        let exit = self.scoped_label(0, 0);
        let (thrown, outer) = self.catch_exceptions(ty);
        self.open(exit, Part::Try { thrown, outer });
    }

    /// Starts the handler of the innermost construct, a `try`, and gives the exception.
    pub fn begin_catch(&mut self) -> Value {
        let Some(OpenConstruct { exit, part: Part::Try { thrown, outer }, .. }) = self.close()
        else {
            self.fail(Error::Misuse("`catch` does not follow a `try`"));
            return Value::default();
        };
        self.jump(exit);
        self.open(exit, Part::Last);
        self.receive_exception(thrown, outer)
    }

    /// Closes the innermost construct.
    pub fn end(&mut self) {
        let Some(OpenConstruct { exit, part, .. }) = self.close() else {
            return self.fail(Error::Misuse("there is no construct to end"));
        };
        match part {
            Part::Last => {}
            Part::Then { otherwise } => self.bind(otherwise),
            Part::LoopBody { header, step } => {
                self.bind(step);
                self.jump(header);
            }
            Part::LoopStep { header } => self.jump(header),
            Part::Cases(labels) => {
                for label in labels.into_iter().flatten() {
                    self.jump(exit);
                    self.bind(label);
                }
            }
            Part::Finally(finally) => self.dispatch(&finally),
            Part::Try { .. } | Part::Protected(_) => {
                self.fail(Error::Misuse("a `try` ends without its `catch` or `finally`"));
            }
        }
        self.bind(exit);
    }

    /// Leaves `construct`, dropping the operands and contexts gained since it began.
    pub fn break_(&mut self, construct: Construct) {
        if self.part_of(construct).is_some() {
            self.leave(Exit::Jump { label: construct.exit, level: construct.level }, &[]);
        }
    }

    /// Like [`break_`](Self::break_), for the rest of a loop's body only.
    pub fn continue_(&mut self, construct: Construct) {
        match self.part_of(construct) {
            Some(&Part::LoopBody { step, .. }) => {
                self.leave(Exit::Jump { label: step, level: construct.level }, &[]);
            }
            _ => self.fail(Error::Misuse("`continue` is not in the body of its loop")),
        }
    }

    /// Sends exceptions to a new label, and gives it with the handler before.
    pub(super) fn catch_exceptions(&mut self, ty: Type) -> (Label, Option<Handler>) {
        let label = self.scoped_label(0, 1);
        self.mark_cold(label);
        (label, self.set_handler(Some(Handler { label, ty })))
    }

    pub(super) fn receive_exception(&mut self, thrown: Label, outer: Option<Handler>) -> Value {
        self.set_handler(outer);
        self.bind(thrown);
        self.pop()
    }

    pub(super) fn open(&mut self, exit: Label, part: Part) -> Construct {
        let level = self.memory.constructs.len();
        let protects = matches!(part, Part::Protected(_));
        let protected_by = if protects { Some(level) } else { self.protected_by() };
        self.memory.constructs.push(OpenConstruct { exit, part, protected_by });
        Construct { level, exit }
    }

    pub(super) fn close(&mut self) -> Option<OpenConstruct> {
        self.memory.constructs.pop()
    }

    #[inline]
    pub(super) fn protected_by(&self) -> Option<usize> {
        self.memory.constructs.last()?.protected_by
    }

    fn part_of(&mut self, Construct { level, exit }: Construct) -> Option<&Part> {
        if self.memory.constructs.get(level).is_none_or(|open| open.exit != exit) {
            self.fail(Error::StaleLabel);
            return None;
        }
        Some(&self.memory.constructs[level].part)
    }
}
