//! Decides when a function, or a place in it, is compiled or taken from the cache.

use std::collections::BTreeMap;

use surmise::jit::Code as Version;
use surmise::tiers::Snapshot;

use super::link::Link;
use super::{Jit, MAX_OPTIMIZED_BYTES, MAX_OPTIMIZED_REGISTERS, Profile, Tiering, Unit, Unvisited};
use crate::feedback::LoopCounter;
use crate::function::{Code, Mode};
use crate::heap::Gc;
use crate::vm::Vm;

/// A program's first functions are hot after this many calls, or as much work in their loops.
const HOT_CALLS: i32 = 2000;
/// Each this many compilations add as much again: where time is spread over many functions, few of
/// them repay being compiled.
const COMPILATIONS_PER_STEP: usize = 6;
const MAX_STEPS: usize = 20;
/// A loop reports to the tier after each this many iterations.
const ITERATIONS_PER_TICK: u16 = 64;

/// How often calls try to install cached code, each time after twice as many.
const CACHE_ATTEMPTS: u32 = 9;

/// A function's first versions leave out what has never run.
const PRUNED_VERSIONS: u32 = 3;
/// Once this many versions of a function have given up, it guesses nothing.
const MAX_EXITS: u32 = 7;
/// This version of a unit is its last, and guesses nothing.
const LAST_VERSION: u32 = 9;

/// What has become of a function's compiled code.
#[derive(Default)]
pub struct History {
    /// What earlier runs have seen.
    pub(super) earlier: Profile,
    /// The entries that were hot in those, and have not been looked for in the cache yet.
    pub(super) cached: Vec<Option<u32>>,
    /// How often the unit with each entry has been compiled.
    pub(super) versions: BTreeMap<Option<u32>, u32>,
    /// How often it has used up its budget of calls.
    steps: usize,
    /// How often calls have looked for code from the cache.
    attempts: u32,
    pub(super) failures: Vec<u32>,
    /// How many of its versions have given up.
    pub(super) exits: u32,
    /// How often its code has had an instruction interpreted that had never run before.
    unvisited_steps: usize,
}

impl History {
    pub(super) fn after(earlier: Profile) -> History {
        History { cached: earlier.hot.clone(), earlier, ..History::default() }
    }

    /// Whether an earlier run has compiled the function for its calls.
    pub fn was_hot(&self) -> bool {
        self.earlier.hot.contains(&None)
    }
}

impl Tiering {
    /// How many calls make a function hot.
    pub(crate) fn budget(self) -> i32 {
        match self {
            Tiering::Interpret => i32::MAX,
            Tiering::Auto => HOT_CALLS,
            Tiering::Eager => 0,
        }
    }
}

impl Gc<Code> {
    fn unit(self, entry: Option<u32>) -> Unit {
        Unit { function: self.function().key(), entry }
    }

    pub(super) fn fits_optimizer(self) -> bool {
        let bytecode = &self.function().linked().bytecode;
        // Each instruction's frame state has a place for each register.
        let work = bytecode.code.len().saturating_mul(bytecode.register_count as usize);
        bytecode.code.len() <= MAX_OPTIMIZED_BYTES
            && bytecode.register_count <= MAX_OPTIMIZED_REGISTERS
            && work <= 256 * MAX_OPTIMIZED_BYTES
    }

    /// Whether calls go to compiled code. Deals with a function that has become hot or lost its code.
    #[inline(always)]
    pub fn has_compiled_code(self, vm: &Vm) -> bool {
        match self.mode.get() {
            Mode::Compiled if self.compiled_address() != vm.bridge.stub.get().0 => true,
            Mode::Compiled | Mode::Due => self.review(vm),
            _ => false,
        }
    }

    #[cold]
    fn review(self, vm: &Vm) -> bool {
        let (was_compiled, budget) =
            (self.mode.get() == Mode::Compiled, vm.options.tiering.budget());
        self.mode.set(self.function().linked().interpreted_mode());
        self.budget.set(budget);
        let Some(jit) = vm.jit() else { return false };
        if was_compiled {
            // The interpreter gathers new feedback first.
            self.budget.set(budget / 4);
            jit.tiers.request(self.unit(None), &Link::new(vm, jit), || None::<Box<dyn Snapshot>>);
            return false;
        }
        let patience = jit.patience(self, None);
        patience.inspect(|&calls| self.budget.set(calls.min(budget)));
        jit.find(vm, self, None, patience.is_none() && jit.is_hot(vm, self)).is_some()
    }

    /// Notes that a version of it has given up, and gives the number of those that have.
    pub(super) fn count_exit(self, vm: &Vm, jit: &Jit) -> u32 {
        let history = &mut *self.link(vm).history.borrow_mut();
        history.exits += 1;
        if history.exits == MAX_EXITS {
            // Its other entries would each get to fail too.
            let versions =
                history.versions.keys().filter_map(|&entry| jit.tiers.code(self.unit(entry)));
            versions.for_each(|version| jit.tiers.runtime().discard(version));
        }
        history.exits
    }

    /// Accounts for some iterations of a loop of `length` bytes, and gives its code if it has any.
    pub(super) fn loop_version(
        self,
        vm: &Vm,
        counter: &LoopCounter,
        header: u32,
        length: u32,
    ) -> Option<Version> {
        counter.countdown.set(ITERATIONS_PER_TICK);
        let (tiering, linked) = (vm.options.tiering, self.function().linked());
        if tiering == Tiering::Interpret {
            counter.countdown.set(u16::MAX);
            return None;
        }
        // Only a loop that is long in one call needs code of its own.
        let is_same_call = counter.call.replace(self.calls.get()) == self.calls.get();
        counter.ticks.set(if is_same_call { counter.ticks.get().saturating_add(1) } else { 0 });
        let (size, work) =
            (linked.bytecode.code.len(), usize::from(ITERATIONS_PER_TICK) * length as usize);
        self.spend((work / size) as i32);
        let needed = (HOT_CALLS as usize * size / work).clamp(64, 4096);
        let is_hot = tiering == Tiering::Eager || usize::from(counter.ticks.get()) >= needed;
        let version = self.version_at(vm, header, is_hot);
        if version.is_some() {
            // If the code gives up, the interpreter gathers new feedback first.
            counter.ticks.set((needed * 3 / 4) as u16);
            counter.countdown.set(if tiering == Tiering::Eager { 1 } else { ITERATIONS_PER_TICK });
        }
        version
    }

    /// Accounts for resuming a coroutine at `offset`, and gives the code for that if there is any.
    pub(super) fn resume_version(self, vm: &Vm, offset: u32) -> Option<Version> {
        self.resumptions.update(|count| count.saturating_add(1));
        self.version_at(
            vm,
            offset,
            self.resumptions.get() > vm.options.tiering.budget().cast_unsigned(),
        )
    }

    fn version_at(self, vm: &Vm, offset: u32, is_hot: bool) -> Option<Version> {
        let history = self.function().linked().history.borrow();
        let has_been_hot = history.versions.contains_key(&Some(offset))
            || history.earlier.hot.contains(&Some(offset));
        drop(history);
        (is_hot || has_been_hot).then(|| vm.jit()?.find(vm, self, Some(offset), is_hot))?
    }

    /// Notes that code compiled for this function has met an instruction that had never run.
    pub(super) fn count_unvisited(self, vm: &Vm, entry: Option<u32>) {
        let linked = self.function().linked();
        let size = linked.bytecode.code.len();
        let limit = if vm.options.tiering == Tiering::Eager { size / 4 } else { 1000 + 8 * size };
        let steps = &mut linked.history.borrow_mut().unvisited_steps;
        *steps += 1;
        if *steps > limit
            && let Some(jit) = vm.jit()
        {
            *steps = 0;
            jit.tiers
                .code(self.unit(entry))
                .inspect(|&version| jit.tiers.runtime().discard(version));
        }
    }
}

impl Jit {
    /// Whether an earlier run found this unit hot, and this run has not compiled it.
    pub(super) fn is_cached(&self, code: Gc<Code>, entry: Option<u32>) -> bool {
        let history = code.function().linked().history.borrow();
        history.earlier.hot.contains(&entry) && !history.versions.contains_key(&entry)
    }

    /// Whether a function that has used up its budget once more is to be compiled.
    fn is_hot(&self, vm: &Vm, code: Gc<Code>) -> bool {
        let history = &mut *code.function().linked().history.borrow_mut();
        history.steps += 1;
        let needed = (self.tiers.stats().functions_compiled / COMPILATIONS_PER_STEP).min(MAX_STEPS);
        history.steps > needed
            || history.was_hot()
            || history.versions.contains_key(&None)
            || vm.options.tiering == Tiering::Eager
    }

    /// How long to go on without compiling a unit whose cached code may only be waiting for
    /// something. That tends to appear early, or not at all.
    fn patience(&self, code: Gc<Code>, entry: Option<u32>) -> Option<i32> {
        self.is_cached(code, entry).then_some(())?;
        let attempts = &mut code.function().linked().history.borrow_mut().attempts;
        *attempts += 1;
        (*attempts <= CACHE_ATTEMPTS).then(|| 1 << *attempts >> 1)
    }

    /// The code of a unit: what it has, what the cache has, or if it is hot a new version.
    fn find(&self, vm: &Vm, code: Gc<Code>, entry: Option<u32>, is_hot: bool) -> Option<Version> {
        let (unit, link, history) =
            (code.unit(entry), Link::new(vm, self), &code.function().linked().history);
        if let Some(version) = self.tiers.code(unit) {
            return Some(version);
        }
        if history.borrow_mut().cached.extract_if(.., |it| *it == entry).count() > 0 {
            self.tiers.restore(unit, self.frontend.description(), &link);
        } else {
            self.tiers.retry(unit, &link);
        }
        let snapshot = || {
            let unvisited =
                (is_hot && code.fits_optimizer()).then(|| next_version(vm, code, entry))??;
            self.start_background(vm);
            Some(self.frontend.snapshot(self.input(vm, code, unit, unvisited)))
        };
        self.tiers.request(unit, &link, snapshot)
    }
}

/// Counts a compilation and says how bold it may be, unless there have been too many.
fn next_version(vm: &Vm, code: Gc<Code>, entry: Option<u32>) -> Option<Unvisited> {
    let history = &mut *code.function().linked().history.borrow_mut();
    let version = history.versions.entry(entry).or_default();
    *version += 1;
    let has_feedback = vm.options.tiering != Tiering::Eager || *version > 1;
    match *version {
        version if version > LAST_VERSION => None,
        version if version == LAST_VERSION || history.exits >= MAX_EXITS => {
            Some(Unvisited::Generic)
        }
        _ if has_feedback && history.exits < PRUNED_VERSIONS => Some(Unvisited::Pruned),
        _ => Some(Unvisited::Profiled),
    }
}
