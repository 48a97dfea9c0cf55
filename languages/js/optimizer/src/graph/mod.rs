//! Builds the IR of one function, an instruction at a time.
//!
//! Each instruction has a specialized form, chosen by its feedback, that [checks](Graph::check) all
//! it relies on before it has any effect. While the site is trusted, a check is a guard. Otherwise it
//! leads to the generic form: an attempt by a helper, and then the interpreter for this instruction.
//!
//! Every local holds a tagged value. The library removes the boxes that nothing needs.

mod allocate;
mod arithmetic;
mod builtin;
mod call;
mod compare;
mod dispatch;
mod element;
mod entry;
mod generic;
mod iterate;
mod property;
mod variable;

use rustc_hash::FxHashMap;
use surmise::ir::Type::Tagged;
use surmise::ir::{Access, Builder, Label, Reason, Resume, Value};
use surmise_js_bytecode::Reg;
use surmise_js_runtime::layout::context;
use surmise_js_runtime::tier::{
    Callee, Fact, Function, Helper, Recipe, Site, SiteKey, Unvisited, local,
};

pub use entry::Start;

use crate::analysis::{Analysis, Placed, local_of};
use crate::heaps::Heaps;
use crate::snapshot::Snapshot;
use crate::symbols::Symbols;

/// After this many failures at its offset, an instruction guesses no more. The first may have been
/// that of a later one which shared its state.
const TOLERATED_FAILURES: usize = 2;

/// What the builder knows about a value, beyond what the library does.
#[derive(Clone, Copy)]
enum Hint {
    /// It is a closure of this.
    Function(Callee),
    /// It is the boolean for this condition.
    Boolean(Value),
    /// It is an `arguments` object or an array that was made with this many elements.
    List(u32),
}

/// Which form an instruction has been given.
#[must_use]
enum Form {
    Special,
    Generic,
    /// It has never run.
    Unvisited,
}

struct Graph<'a, 'b> {
    b: &'a mut Builder<'b>,
    snapshot: &'a Snapshot,
    symbols: &'a Symbols,
    heaps: &'a Heaps,
    function: &'a Function,
    analysis: &'a Analysis,
    hints: FxHashMap<Value, Hint>,
    /// The number of arguments, if the function is inlined.
    argument_count: Option<u32>,
    /// Throws the VM's exception out of the function.
    rethrow: Label,
    /// The instruction that is being built.
    at: Placed,
    /// The state that its guards go back to. That may be of an earlier instruction.
    before: Value,
    /// Whether nothing has happened since that state that must not happen twice.
    is_repeatable: bool,
    /// Whether a guess has failed there, so that each instruction after it gets a state of its own.
    has_failed: bool,
    guesses: bool,
    /// Whether the instruction's generic form is known to run.
    expects_misses: bool,
    /// The way to that form, once a check needs it.
    miss: Option<Label>,
}

pub fn build(snapshot: &Snapshot, index: usize, start: Start, b: &mut Builder<'_>) {
    let (function, analysis) = snapshot.function(index);
    let rethrow = b.scoped_label(0, 0);
    b.mark_cold(rethrow);
    let offset = if let Start::At(offset) = start { offset } else { 0 };
    let mut graph = Graph {
        b,
        snapshot,
        symbols: snapshot.symbols(),
        heaps: &snapshot.world.heaps,
        function,
        analysis,
        hints: FxHashMap::default(),
        argument_count: None,
        rethrow,
        at: analysis.at(offset),
        before: Value::default(),
        is_repeatable: false,
        has_failed: false,
        guesses: false,
        expects_misses: false,
        miss: None,
    };
    graph.enter(start);
    graph.arrive_at(offset);
    let mut walk = analysis.flow.walk(offset);
    while let Some(offset) = walk.next(graph.b) {
        graph.instruction(analysis.at(offset));
    }
    graph.b.set_handler(None);
    graph.b.bind(rethrow);
    graph.throw_pending();
}

impl<'a> Graph<'a, '_> {
    fn instruction(&mut self, at: Placed) {
        self.is_repeatable &= at.offset == self.at.end && !at.is_target;
        self.at = at;
        if at.catches {
            let exception = self.b.pop();
            self.set_acc(exception);
        }
        let handler = self.function.bytecode.handler_at(at.offset);
        let handler = handler.map(|it| self.b.handler_at(it.target, 0, it.context_depth, Tagged));
        self.b.set_handler(handler);
        if !self.plain() {
            self.checkpoint();
            match self.specialize() {
                Form::Special => self.otherwise(Self::generic),
                Form::Generic => self.generic(),
                Form::Unvisited => self.unvisited(),
            }
        }
        if self.b.is_reachable() {
            self.arrive_at(at.end);
        }
    }

    /// Gets a state for the instruction's guards, and decides whether it may have any.
    fn checkpoint(&mut self) {
        let failures =
            self.function.profile.failures.iter().filter(|&&it| it == self.at.offset).count();
        self.has_failed = failures > 0 || self.has_failed && self.is_repeatable;
        if self.has_failed || !self.is_repeatable {
            self.before = self.state(Resume::Before);
        }
        (self.is_repeatable, self.expects_misses) = (true, false);
        self.guesses =
            failures < TOLERATED_FAILURES && self.snapshot.input.unvisited != Unvisited::Generic;
    }

    fn state(&mut self, resume: Resume) -> Value {
        self.analysis.flow.checkpoint(self.b, self.at.offset, resume)
    }

    /// Goes on only if `condition` holds. The instruction must have had no effect yet.
    fn check(&mut self, condition: Value, reason: Reason) {
        if self.guesses {
            return self.b.guard(condition, self.before, reason);
        }
        let miss = *self.miss.get_or_insert_with(|| self.b.label());
        self.b.jump_unless(condition, miss);
    }

    /// Like [`check`](Self::check), but tries the alternative at `next` if there is one.
    fn check_or(&mut self, condition: Value, next: Option<Label>, reason: Reason) {
        match next {
            Some(next) => self.b.jump_unless(condition, next),
            None => self.check(condition, reason),
        }
    }

    /// Builds one of several alternatives, each of which gets the label of the next.
    fn choose<T>(
        &mut self,
        alternatives: &[T],
        mut build: impl FnMut(&mut Self, &T, Option<Label>),
    ) {
        let done = self.b.label();
        for (alternative, place) in alternatives.iter().zip(1..) {
            let next = (place < alternatives.len()).then(|| self.b.label());
            build(self, alternative, next);
            if let Some(next) = next {
                self.b.jump(done);
                self.b.bind(next);
            }
        }
        self.b.bind(done);
    }

    /// Says that the instruction's checks are known to fail at times.
    fn expect_misses(&mut self) {
        (self.guesses, self.expects_misses) = (false, true);
    }

    /// Builds what happens if a check that is no guard has failed.
    fn otherwise(&mut self, build: impl FnOnce(&mut Self)) {
        let Some(miss) = self.miss.take() else { return };
        let done = self.b.label();
        self.b.jump(done);
        if !std::mem::take(&mut self.expects_misses) {
            self.b.mark_cold(miss);
        }
        self.b.bind(miss);
        build(self);
        self.b.bind(done);
    }

    /// Prepares for control to get to an instruction. A handler finds its accumulator as an operand.
    fn arrive_at(&mut self, offset: u32) -> bool {
        let catches = self.analysis.at(offset).catches;
        if catches {
            let acc = self.acc();
            self.b.push(acc);
        }
        catches
    }

    /// Jumps to an offset if the truth of `condition` is `when`.
    fn jump_when(&mut self, condition: Value, when: bool, target: u32) {
        let (has_pushed, label) = (self.arrive_at(target), self.b.label_at(target));
        if when {
            self.b.jump_if(condition, label)
        } else {
            self.b.jump_unless(condition, label)
        }
        self.b.discard(has_pushed.into());
        self.is_repeatable = false;
    }

    fn jump(&mut self, target: u32) {
        self.arrive_at(target);
        let label = self.b.label_at(target);
        self.b.jump(label);
    }

    /// The offset that the instruction may jump to.
    fn target(&self) -> u32 {
        self.at.instruction.target(self.at.end).expect("it is a jump")
    }

    fn throw_pending(&mut self) {
        let vm = self.b.pinned(0);
        let exception =
            self.b.load(Tagged, vm, Access::new(self.heaps.machine, context::EXCEPTION));
        self.b.throw(exception);
    }

    fn acc(&mut self) -> Value {
        self.b.local(local::ACCUMULATOR)
    }

    fn set_acc(&mut self, value: Value) {
        let value = self.b.boxed(value);
        self.b.set_local(local::ACCUMULATOR, value);
    }

    fn get(&mut self, register: Reg) -> Value {
        self.b.local(local_of(register))
    }

    fn list(&mut self, first: Reg, count: u32) -> Vec<Value> {
        (0..count).map(|index| self.get(first.plus(index))).collect()
    }

    fn set(&mut self, register: Reg, value: Value) {
        let value = self.b.boxed(value);
        self.b.set_local(local_of(register), value);
    }

    /// A store that the program can see.
    fn store(&mut self, cell: Value, value: Value, access: Access) {
        self.b.store_field(cell, value, access);
        self.is_repeatable = false;
    }

    fn help(&mut self, helper: Helper, args: &[Value]) -> Value {
        self.snapshot.world.helpers.call(self.b, helper, args)
    }

    fn site(&self, slot: u32) -> Option<&'a Site> {
        self.function.profile.site(slot)
    }

    fn site_key(&self, slot: u32) -> SiteKey {
        SiteKey { function: self.function.key, slot }
    }

    fn address(&mut self, recipe: Recipe) -> Value {
        self.b.symbol(self.symbols.get(recipe))
    }

    fn constant_cell(&mut self, recipe: Recipe) -> Value {
        let cell = self.b.object(self.symbols.get(recipe));
        self.b.boxed(cell)
    }

    fn assume(&mut self, fact: Fact) {
        self.b.assume(self.symbols.get(Recipe::Holds(fact)));
    }
}
