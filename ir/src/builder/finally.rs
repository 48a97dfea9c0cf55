//! `finally`: one copy of its code serves every way out of the `try`.
//!
//! Each way out jumps there with a record on the operand stack: the function's results, an
//! exception, and a token that says which way it was. Afterwards a switch on the token takes that
//! way up again, which may lead to the next `finally` out.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::structured::{OpenConstruct, Part};
use super::{Builder, Handler, Label};
use crate::{Error, Inst, Op, Type, Value};

/// A way out of a construct.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Exit {
    /// To a label of the construct at this level.
    Jump {
        label: Label,
        level: usize,
    },
    Return,
    Throw,
}

#[derive(Debug)]
pub(super) struct Finally {
    entry: Label,
    thrown: Label,
    outer: Option<Handler>,
    exception: Type,
    /// The ways out so far. A token is an index into them.
    exits: IndexSet<Exit, FxBuildHasher>,
    /// The height of the operand stack with the record on it.
    depth: u32,
}

impl<'a> Builder<'a> {
    /// Opens code that cannot be left, by its end, a `break_`, a `continue_`, a `return_` or an
    /// exception of type `ty`, without running the code after [`begin_finally`](Self::begin_finally).
    ///
    /// A plain [`jump`](Self::jump) does not run it.
    pub fn begin_try_finally(&mut self, ty: Type) {
        let record = self.result_types().len() as u32 + 2;
        let (exit, entry) = (self.scoped_label(0, 0), self.scoped_label(0, record));
        let (thrown, outer) = self.catch_exceptions(ty);
        let (exits, depth) = (IndexSet::default(), self.depth() + record);
        let finally = Finally { entry, thrown, outer, exception: ty, exits, depth };
        self.open(exit, Part::Protected(finally.into()));
    }

    /// Starts the `finally` of the innermost construct.
    ///
    /// It finds two operands more than the function has results, and must leave them there. All
    /// paths meet here, so a local that only some of them set counts as unset afterwards.
    pub fn begin_finally(&mut self) {
        let Some(OpenConstruct { exit, part: Part::Protected(mut finally), .. }) = self.close()
        else {
            return self.fail(Error::Misuse("`finally` does not follow its `try`"));
        };
        let level = self.memory.constructs.len();
        self.defer(&mut finally, Exit::Jump { label: exit, level }, &[]);
        let exception = self.receive_exception(finally.thrown, finally.outer);
        self.defer(&mut finally, Exit::Throw, &[exception]);
        self.bind(finally.entry);
        self.open(exit, Part::Finally(finally));
    }

    /// Takes `exit`, with the results or the exception that it carries.
    pub(super) fn leave(&mut self, exit: Exit, values: &[Value]) {
        let passed = self.protected_by().filter(|&protected| match exit {
            Exit::Jump { level, .. } => level < protected,
            Exit::Return => true,
            // The current handler already knows the way.
            Exit::Throw => false,
        });
        if let Some(level) = passed {
            let mut part = std::mem::replace(&mut self.memory.constructs[level].part, Part::Last);
            if let Part::Protected(finally) = &mut part {
                self.defer(finally, exit, values);
            }
            self.memory.constructs[level].part = part;
            return;
        }
        match exit {
            Exit::Jump { label, .. } => self.jump(label),
            Exit::Throw => self.throw(values[0]),
            Exit::Return => {
                if let Some(args) = self.nodes(values) {
                    self.terminate(Inst::new(Op::Return, Type::Void, &args));
                }
            }
        }
    }

    /// Jumps to `finally` with a record of `exit`. Zeros fill the places that it does not use.
    fn defer(&mut self, finally: &mut Finally, exit: Exit, values: &[Value]) {
        if exit == Exit::Return {
            let Some(args) = self.nodes(values) else { return };
            self.admit(Inst::new(Op::Return, Type::Void, &args));
        }
        if !self.is_reachable() {
            return;
        }
        let token = self.i32(finally.exits.insert_full(exit).0 as i32);
        for (user, types) in
            [(Exit::Return, self.result_types()), (Exit::Throw, &[finally.exception])]
        {
            for (index, &ty) in types.iter().enumerate() {
                let value = if user == exit { values[index] } else { self.constant(ty, 0) };
                self.push(value);
            }
        }
        self.push(token);
        self.jump(finally.entry);
    }

    /// Ends `finally` by taking up the exit that its record names.
    pub(super) fn dispatch(&mut self, finally: &Finally) {
        if !self.require(self.depth() == finally.depth, "`finally` must leave the stack as it was")
        {
            return;
        }
        let token = self.pop();
        let labels: Vec<_> = finally.exits.iter().map(|_| self.label()).collect();
        match labels.split_last() {
            Some((_, [])) => {}
            Some((&last, others)) => self.switch(token, others, last),
            None => self.fail(Error::Misuse("a plain jump enters a `finally`")),
        }
        let results = self.result_types().len() as u32;
        for (&exit, label) in finally.exits.iter().zip(labels) {
            self.bind(label);
            let places = match exit {
                Exit::Jump { .. } => 0..0,
                Exit::Throw => 0..1,
                Exit::Return => 1..results + 1,
            };
            let values: Vec<_> = places.rev().map(|below| self.peek(below)).collect();
            self.leave(exit, &values);
        }
    }

    fn result_types(&self) -> &'a [Type] {
        self.signature().map_or(&[], |signature| &signature.results)
    }
}
