//! The state of one virtual machine, its roots, and its safepoints.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::{Rc, Weak};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use rustc_hash::FxHashMap;
use surmise::Compiler;
use surmise_js_bytecode::native_stack;

use crate::blueprint::{Builtins, Library};
use crate::cx::{Cx, Handles};
use crate::error::{Result, Termination};
use crate::feedback::StubCache;
use crate::function::Stack;
use crate::global::Globals;
use crate::heap::{Gc, Heap, Region, Store, Visitor, Watch, Word, request};
use crate::key::Name;
use crate::module::Modules;
use crate::object::Shapes;
use crate::promise::Jobs;
use crate::raw::Raw;
use crate::script::Scripts;
use crate::string::Atoms;
use crate::tier::{Bridge, MakeOptimizer, Stats, Stress, Tier, Tiering};

/// The native stack that is kept free for code that does not check it.
pub const NATIVE_STACK_MARGIN: usize = 160 << 10;
/// The most native stack that scripts may use, however large the thread's stack is.
const MAX_NATIVE_STACK: usize = 64 << 20;

/// The limits and modes of a virtual machine.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// How many bytes of the heap may be live.
    pub heap_limit: usize,
    /// How many bytes the frames of JavaScript functions may take.
    pub stack_size: usize,
    /// Whether to collect at every safepoint, to find values that are not rooted.
    pub stress_collector: bool,
    /// When functions are optimized.
    pub tiering: Tiering,
    /// A way to test the optimizing tier.
    pub stress: Option<Stress>,
}

impl Default for Options {
    fn default() -> Options {
        let heap_limit = if cfg!(target_pointer_width = "64") { 1 << 30 } else { 1 << 29 };
        Options {
            heap_limit,
            stack_size: 4 << 20,
            stress_collector: false,
            tiering: Tiering::Auto,
            stress: None,
        }
    }
}

/// The VM context. Compiled code receives its address, and reads the fields that `layout` names.
#[repr(C)]
pub struct Vm {
    pub stack: Stack,
    /// Native code must not recurse below this address.
    pub native_stack_limit: Cell<Word<usize>>,
    /// What was thrown last.
    pub exception: Cell<Raw>,
    /// The elements of every object that has none.
    pub empty_store: Word<Gc<Store>>,
    /// Holds while no prototype can intercept an assignment to an index.
    pub plain_indexed_prototypes: Word<Gc<Watch>>,
    pub bridge: Bridge,
    pub heap: Heap,
    pub tier: Tier,
    pub scripts: Scripts,
    /// Never fires.
    pub eternal: Gc<Watch>,
    pub handles: Handles,
    pub shapes: Shapes,
    pub atoms: Atoms,
    pub stub_cache: StubCache,
    pub names: [Cell<Raw>; Name::COUNT],
    pub builtins: Builtins,
    pub globals: Globals,
    pub jobs: Jobs,
    pub modules: Modules,
    /// The symbols of `Symbol.for`, by their atom.
    pub symbol_registry: RefCell<FxHashMap<Raw, Raw>>,
    pub persistents: RefCell<Vec<Weak<Cell<Raw>>>>,
    /// Tells this machine's persistent handles from those of others.
    pub identity: Rc<()>,
    /// Why the running script is being unwound past all its handlers, if it is.
    pub termination: Cell<Option<Termination>>,
    pub next_hash: Cell<u32>,
    pub options: Options,
    _stack_memory: Region,
    collections: Cell<u32>,
    /// Whether the last major collection left the heap over its limit.
    was_full: Cell<bool>,
}

impl Vm {
    /// Reports every root that may point into the nursery.
    pub fn visit_roots(&self, visitor: &mut impl Visitor) {
        self.stack.trace(visitor);
        self.trace_compiled(visitor);
        self.handles.trace(visitor);
        visitor.visit(&self.exception);
        self.builtins.trace(visitor);
        self.jobs.trace(visitor);
        self.modules.trace(visitor);
        self.persistents
            .borrow_mut()
            .retain(|slot| slot.upgrade().inspect(|slot| visitor.visit(slot)).is_some());
    }

    /// Reports the roots that only ever point at old cells.
    pub fn visit_old_roots(&self, visitor: &mut impl Visitor) {
        for cell in
            [self.empty_store.0.raw(), self.plain_indexed_prototypes.0.raw(), self.eternal.raw()]
        {
            visitor.visit_old(cell);
        }
        visitor.visit_all(&self.names);
        self.trace_compiled_old(visitor);
        self.atoms.trace(visitor);
        self.shapes.trace(visitor);
        self.builtins.trace_old(visitor);
        self.globals.trace(visitor);
        self.symbol_registry.borrow().values().for_each(|&symbol| visitor.visit_old(symbol));
    }

    #[inline(always)]
    pub fn is_interrupted(&self) -> bool {
        self.heap.interrupt.load(Ordering::Relaxed) != 0
    }

    /// Serves the requests in the interrupt flag. This is the only place that collects by itself.
    #[cold]
    pub fn serve_interrupt(&self, cx: &Cx<'_>) -> Result<()> {
        let standing = if self.options.stress_collector { request::COLLECT } else { 0 };
        let requests = self.heap.interrupt.swap(standing, Ordering::Relaxed);
        if requests & request::TERMINATE != 0 {
            self.heap.request(requests & !request::TERMINATE);
            return Err(cx.terminate(Termination::Interrupted));
        }
        if requests & request::INSTALL != 0 {
            self.install_finished();
        }
        self.settle();
        if requests & request::COLLECT == 0 {
            return Ok(());
        }
        self.collections.set(self.collections.get().wrapping_add(1));
        self.collect_minor();
        let is_stressed =
            self.options.stress_collector && self.collections.get().is_multiple_of(32);
        if !self.heap.needs_major() && !is_stressed {
            return Ok(());
        }
        self.shed_compiled_code(self.heap.old_size() > self.heap.limit);
        self.collect_major();
        // A script gets one error, and some room, to let go of memory.
        let (size, limit) = (self.heap.old_size(), self.heap.limit);
        match (size > limit, self.was_full.replace(size > limit)) {
            (true, false) => Err(cx.range_error("Out of memory: the heap is full")),
            (true, true) if size - limit > limit / 8 => Err(cx.terminate(Termination::OutOfMemory)),
            _ => Ok(()),
        }
    }

    /// Whether the native stack is nearly used up.
    #[inline(always)]
    pub fn native_stack_is_full(&self) -> bool {
        native_stack::pointer() < self.native_stack_limit.get().0
    }
}

/// A virtual machine with one realm.
pub struct Machine {
    vm: Box<Vm>,
    interrupter: OnceCell<Interrupter>,
}

thread_local! {
    static IS_ENTERED: Cell<bool> = const { Cell::new(false) };
}

/// Marks the thread as inside a machine, even while a panic unwinds.
struct Entered;

impl Drop for Entered {
    fn drop(&mut self) {
        IS_ENTERED.set(false);
    }
}

impl Machine {
    /// A machine whose built-ins come from a library. None is created before it is needed.
    pub fn new(library: Library, optimizer: MakeOptimizer, options: Options) -> Machine {
        let heap = Heap::new(options.heap_limit);
        if options.stress_collector {
            heap.request(request::COLLECT);
        }
        let empty_store = Store::new_old_and_empty(&heap);
        let (stack, stack_memory) = Stack::new(options.stack_size);
        let vm = Box::new(Vm {
            stack,
            _stack_memory: stack_memory,
            native_stack_limit: Cell::default(),
            exception: Cell::default(),
            empty_store: Word(empty_store),
            plain_indexed_prototypes: Word(Watch::new(&heap)),
            eternal: Watch::new(&heap),
            globals: Globals::new(&heap),
            bridge: Bridge::default(),
            heap,
            tier: Tier::new(optimizer),
            scripts: Scripts::default(),
            handles: Handles::new(),
            shapes: Shapes::default(),
            atoms: Atoms::default(),
            stub_cache: StubCache::default(),
            names: std::array::from_fn(|_| Cell::default()),
            builtins: Builtins::new(library),
            jobs: Jobs::default(),
            modules: Modules::default(),
            symbol_registry: RefCell::default(),
            persistents: RefCell::default(),
            identity: Rc::new(()),
            termination: Cell::new(None),
            next_hash: Cell::new(0),
            options,
            collections: Cell::new(0),
            was_full: Cell::new(false),
        });
        Name::create_all(&vm);
        Machine { vm, interrupter: OnceCell::new() }
    }

    /// Runs Rust code inside the machine.
    ///
    /// # Panics
    ///
    /// If this thread is already inside a machine, because their handles could then be mixed up.
    pub fn enter<R>(&mut self, run: impl for<'s> FnOnce(&mut Cx<'s>) -> R) -> R {
        assert!(
            !IS_ENTERED.replace(true),
            "a thread can be inside only one JavaScript machine at a time"
        );
        let _entered = Entered;
        let available = stacker::remaining_stack().unwrap_or(0).min(MAX_NATIVE_STACK);
        let limit = native_stack::pointer() - available.saturating_sub(NATIVE_STACK_MARGIN);
        self.vm.native_stack_limit.set(Word(limit));
        self.vm.termination.set(None);
        run(&mut Cx::new(&self.vm))
    }

    /// Gives the optimizing tier its compiler, and with that its cache. It is too late once a script
    /// has run.
    pub fn set_compiler(&mut self, compiler: Compiler) {
        self.vm.tier.compiler.set(Some(compiler));
    }

    /// Has each compilation, inlining decision and deoptimization described in a line of text.
    pub fn set_tracer(&mut self, tracer: impl Fn(&str) + 'static) {
        self.vm.tier.tracer = OnceCell::from(Box::new(tracer) as Box<_>);
    }

    /// What the optimizing tier has done so far.
    pub fn stats(&self) -> Stats {
        self.vm.tier_stats()
    }

    /// Writes what has been learned and compiled to the cache. Dropping the machine does so too.
    pub fn save_cache(&mut self) {
        self.vm.save_cache();
    }

    /// A handle with which any thread can stop the script that is running.
    pub fn interrupter(&self) -> Interrupter {
        let flag = || Interrupter(Arc::new(Mutex::new(Some(Flag(&self.vm.heap.interrupt)))));
        self.interrupter.get_or_init(flag).clone()
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.save_cache();
        }
        // Compiled code and its thread refer to the heap.
        self.vm.tier.shut_down();
        if let Some(interrupter) = self.interrupter.get() {
            *interrupter.0.lock().unwrap_or_else(PoisonError::into_inner) = None;
        }
    }
}

#[derive(Debug)]
struct Flag(*const AtomicU32);

// SAFETY: the pointer is to an atomic, and is used only under the lock that guards its lifetime.
unsafe impl Send for Flag {}

/// Stops a script from another thread. It may outlive its machine.
#[derive(Clone, Debug)]
pub struct Interrupter(Arc<Mutex<Option<Flag>>>);

impl Interrupter {
    /// Ends the script that is running, or else the next one, without running its handlers.
    pub fn interrupt(&self) {
        if let Some(Flag(flag)) = *self.0.lock().unwrap_or_else(PoisonError::into_inner) {
            // SAFETY: the machine takes the pointer away, under this lock, before it is freed.
            unsafe { &*flag }.fetch_or(request::TERMINATE, Ordering::Relaxed);
        }
    }
}
