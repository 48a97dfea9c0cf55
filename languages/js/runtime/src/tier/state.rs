//! The state of the optimizing tier, which is made only when a machine first needs it.

use std::any::Any;
use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::atomic::{AtomicU32, Ordering};

use rustc_hash::FxHashSet;
use surmise::cache::{Key, Layer};
use surmise::jit::{Entry, stack_limit};
use surmise::tiers::{Snapshot, Tiers};
use surmise::{Compiler, Mailbox, Stubs};

use super::facts::{Event, Facts};
use super::link::Link;
use super::report::Counts;
use super::{
    FunctionKey, MAX_OPTIMIZED_REGISTERS, MakeOptimizer, Optimizer, Stress, Tiering, Unit, local,
    services,
};
use crate::function::Code;
use crate::heap::{Kind, Visitor, Word, request};
use crate::raw::Raw;
use crate::script::Script;
use crate::vm::{NATIVE_STACK_MARGIN, Vm};

/// Once compiled code keeps this many cells alive, a major collection discards all of it.
const MAX_KEPT_CELLS: usize = 1 << 17;

/// The part of the VM that only compiled code and its helpers use.
#[derive(Default)]
#[repr(C)]
pub struct Bridge {
    /// Compiled code must not recurse below this address.
    pub stack_limit: Cell<Word<usize>>,
    /// The entry of all functions that have no compiled code.
    pub stub: Cell<Word<usize>>,
    /// Where compiled code puts the locals of an instruction that it has the interpreter run. All
    /// others are undefined.
    pub exchange: Cell<Word<*mut Raw>>,
    /// The offset that such an instruction went on to.
    pub stopped_at: Cell<u32>,
    pub countdown: Cell<u32>,
    /// Always undefined, for a missing argument to be loaded from.
    pub undefined: Raw,
    /// The parameters of a call of the stub.
    pub mailbox: [Cell<Raw>; 8],
}

type Tracer = Box<dyn Fn(&str)>;

pub struct Tier {
    /// Holds nothing if this machine cannot run compiled code.
    pub(super) jit: OnceCell<Option<Box<Jit>>>,
    make_optimizer: MakeOptimizer,
    pub compiler: Cell<Option<Compiler>>,
    pub tracer: OnceCell<Tracer>,
    /// Whether code is only being shown, for a script that has not run.
    pub(super) is_ahead_of_time: Cell<bool>,
    /// Whether something has happened that compiled code must not run past.
    is_unsettled: Cell<bool>,
}

impl Tier {
    pub fn new(make_optimizer: MakeOptimizer) -> Tier {
        let (jit, compiler, tracer, is_ahead_of_time, is_unsettled) = Default::default();
        Tier { jit, make_optimizer, compiler, tracer, is_ahead_of_time, is_unsettled }
    }

    pub fn shut_down(&mut self) {
        self.jit.take();
    }
}

/// What is needed once there is code to run.
pub(super) struct Gateway {
    _stubs: Stubs,
    _exchange: Box<[Cell<Raw>]>,
    entries: [Rc<Entry>; 2],
}

pub struct Jit {
    pub tiers: Tiers<Unit>,
    pub frontend: Box<dyn Optimizer>,
    gateway: OnceCell<Option<Gateway>>,
    pub(super) facts: Facts,
    /// The cells that compiled code and facts refer to by their address.
    pub kept: RefCell<FxHashSet<Raw>>,
    /// The functions whose profiles have been compiled.
    pub observed: RefCell<BTreeSet<FunctionKey>>,
    pub(super) counts: RefCell<Counts>,
    /// Whether the frame that deoptimizes next is in a safepoint that has thrown.
    pub poll_has_thrown: Cell<bool>,
    /// A panic that is on its way past compiled frames.
    pub panic: Cell<Option<Box<dyn Any + Send>>>,
}

impl Jit {
    fn new(vm: &Vm, program: Option<Key>) -> Option<Box<Jit>> {
        let counts_guards = matches!(vm.options.stress, Some(Stress::Guards(_)));
        let frontend = (vm.tier.make_optimizer)(counts_guards);
        let compiler =
            vm.tier.compiler.take().unwrap_or_else(|| Compiler::new(surmise::Options::default()));
        let mode = [vm.options.tiering == Tiering::Eager, counts_guards].map(u8::from);
        let cache = program.and_then(|program| compiler.open_cache(program.with(mode)));
        let mut tiers = Tiers::new(compiler, frontend.declarations()).ok()?;
        cache.into_iter().for_each(|cache| tiers.use_cache(cache, Layer::Code, Unit::cache_key));
        vm.restart_countdown();
        vm.tier.is_unsettled.set(true);
        let (gateway, facts, kept, observed, counts, poll_has_thrown, panic) = Default::default();
        Some(Box::new(Jit {
            tiers,
            frontend,
            gateway,
            facts,
            kept,
            observed,
            counts,
            poll_has_thrown,
            panic,
        }))
    }

    /// Makes sure that code can run, and gives every function its way in from compiled callers.
    pub(super) fn stubs(&self, vm: &Vm) -> Option<&Gateway> {
        let open = || {
            let signatures = self.frontend.signatures();
            let mailbox =
                Mailbox { offset: crate::layout::context::MAILBOX, thrown: Raw::THROWN.bits() };
            let wanted = [(signatures[0], services::call_uncompiled as *const () as usize)];
            let stubs =
                Stubs::new(self.tiers.compiler(), &self.frontend.declarations(), mailbox, wanted)
                    .ok()?;
            let entries =
                [self.tiers.entry(signatures[0]).ok()?, self.tiers.entry(signatures[1]).ok()?];
            let mut exchange: Box<[Cell<Raw>]> =
                vec![Cell::default(); (local::REGISTERS + MAX_OPTIMIZED_REGISTERS) as usize].into();
            let stub = stubs.address(signatures[0])?;
            vm.bridge.stack_limit.set(Word(stack_limit(NATIVE_STACK_MARGIN).ok()?));
            vm.bridge.exchange.set(Word(exchange.as_mut_ptr().cast()));
            vm.bridge.stub.set(Word(stub));
            vm.heap.for_each_old(|cell| {
                if cell.kind() == Kind::Code {
                    cell.raw().cast::<Code>().compiled.0.store(stub, Ordering::Relaxed);
                }
            });
            Some(Gateway { _stubs: stubs, _exchange: exchange, entries })
        };
        self.gateway.get_or_init(open).as_ref()
    }

    /// The entries for the optimizer's two signatures.
    #[inline(always)]
    pub fn entries(&self) -> &[Rc<Entry>; 2] {
        &self.gateway.get().and_then(Option::as_ref).expect("code has been installed").entries
    }

    /// Starts the thread that compiles, unless that is done or not wanted. Without one, the VM's
    /// own thread compiles.
    pub fn start_background(&self, vm: &Vm) {
        let is_wanted =
            vm.options.tiering == Tiering::Auto && self.tiers.compiler().options().jobs.get() > 1;
        if is_wanted {
            // SAFETY: the machine does not move, and drops the tier, which joins the thread, first.
            let flag = unsafe { AtomicU32::from_ptr(vm.heap.interrupt.as_ptr()) };
            drop(
                self.tiers.compile_in_background(|| {
                    _ = flag.fetch_or(request::INSTALL, Ordering::Relaxed)
                }),
            );
        }
    }
}

impl Vm {
    /// The tier, unless this machine only interprets.
    pub(super) fn jit(&self) -> Option<&Jit> {
        let is_wanted = self.options.tiering != Tiering::Interpret;
        is_wanted.then(|| self.tier.jit.get_or_init(|| Jit::new(self, None)).as_deref())?
    }

    #[inline(always)]
    fn existing_jit(&self) -> Option<&Jit> {
        self.tier.jit.get()?.as_deref()
    }

    #[inline(always)]
    pub(super) fn active_jit(&self) -> &Jit {
        self.existing_jit().expect("there is compiled code")
    }

    /// A digest of a script's text if there is a cache. The first script names the program there.
    pub fn digest(&self, text: &str) -> Option<Key> {
        let compiler = self.tier.compiler.take();
        let has_cache = compiler
            .as_ref()
            .or(self.existing_jit().map(|jit| jit.tiers.compiler()))
            .is_some_and(Compiler::has_cache);
        self.tier.compiler.set(compiler);
        let digest = has_cache.then(|| Key::new(text))?;
        self.tier.jit.get_or_init(|| Jit::new(self, Some(digest)));
        Some(digest)
    }

    /// What to compile for a script that has not run.
    pub fn snapshots(&self, script: &Script) -> Vec<Box<dyn Snapshot>> {
        self.tier.is_ahead_of_time.set(true);
        let snapshots = self.jit().map(|jit| jit.snapshots(self, script));
        self.tier.is_ahead_of_time.set(false);
        snapshots.unwrap_or_default()
    }

    /// Tells compiled code's facts of a change, before that code goes on.
    #[inline]
    pub fn announce(&self, event: Event) {
        if self.existing_jit().is_some_and(|jit| jit.facts.announce(event)) {
            self.unsettle();
        }
    }

    pub fn unsettle(&self) {
        self.tier.is_unsettled.set(self.existing_jit().is_some());
    }

    /// Must come between any change to the heap's structure and compiled code.
    #[inline(always)]
    pub fn settle(&self) {
        if self.tier.is_unsettled.get() {
            self.settle_slowly();
        }
    }

    #[cold]
    fn settle_slowly(&self) {
        let jit = self.active_jit();
        jit.review_events(self);
        let is_stressed = matches!(self.options.stress, Some(Stress::Invalidation(_)));
        self.tier.is_unsettled.set(is_stressed);
        self.bridge.countdown.update(|count| count - u32::from(is_stressed));
        // Only the interpreter knows to skip the handlers of a script that is being ended.
        if self.termination.get().is_some() || is_stressed && self.bridge.countdown.get() == 0 {
            jit.tiers.discard_all();
            self.restart_countdown();
        }
    }

    pub(super) fn restart_countdown(&self) {
        if let Some(Stress::Guards(period) | Stress::Invalidation(period)) = self.options.stress {
            self.bridge.countdown.set(period.get());
        }
    }

    /// Installs what the other thread has compiled.
    pub fn install_finished(&self) {
        self.existing_jit().inspect(|jit| jit.tiers.install_finished(&Link::new(self, jit)));
    }

    pub fn trace_compiled(&self, visitor: &mut impl Visitor) {
        let Some(jit) = self.existing_jit() else { return };
        jit.facts.trace(visitor);
        let visit = |_, bits| {
            let slot = Cell::new(Raw::from_bits(bits));
            if bits != 0 {
                visitor.visit(&slot);
            }
            slot.get().bits()
        };
        // SAFETY: a collection replaces each cell by its copy, and happens only in helpers that may walk.
        unsafe { jit.tiers.runtime().visit_roots(visit) };
    }

    pub fn trace_compiled_old(&self, visitor: &mut impl Visitor) {
        let Some(jit) = self.existing_jit() else { return };
        jit.facts.trace_old(visitor);
        jit.kept.borrow().iter().for_each(|&cell| visitor.visit_old(cell));
    }

    /// Discards all compiled code if it holds on to much, or if memory is short. The cells that it
    /// has kept are let go once none of it is running, which may take another call.
    pub fn shed_compiled_code(&self, is_short: bool) {
        let Some(jit) = self.existing_jit() else { return };
        if is_short || jit.kept.borrow().len() > MAX_KEPT_CELLS {
            jit.tiers.clear();
            if jit.tiers.runtime().stats().retired == 0 {
                jit.facts.clear(jit.tiers.runtime());
                jit.observed.take();
                jit.kept.take();
            }
        }
    }
}
