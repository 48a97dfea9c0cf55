//! The bookkeeping between a VM's interpreter and its compiled code.
//!
//! The VM counts calls and iterations, and [requests](Tiers::request) what has become hot. That is
//! compiled from a [`Snapshot`], installed through a [`Linker`], and kept in the cache until a guess
//! of its fails. `examples/classvm` shows all of it.

mod job;
mod kept;

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::io;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use surmise_codegen::CompiledFunction;
use surmise_ir::{Declarations, SignatureId, Symbol};
use surmise_jit::{Assumption, Binder, Code, Entry, LinkError, Runtime};

pub use job::{Compiled, Root, Snapshot};

use crate::cache::{Key, Layer, ProgramCache};
use crate::{Background, Compiler, Decision, Entrance, Error, Session};

/// The VM's side of installing code. Code with a symbol that has no binding, and does not
/// [hold](Self::holds) either, waits for a [`recheck`](Tiers::recheck).
#[allow(unused_variables, reason = "the names document the methods")]
pub trait Linker<U>: Binder<U> {
    /// Whether `symbol` is an assumption that is true now. This spares a VM from keeping an
    /// [`Assumption`] for it, if it rechecks whenever that may have changed.
    fn holds(&self, declarations: &Declarations, symbol: Symbol) -> bool {
        false
    }

    /// Sees code with its snapshot's [notes](Snapshot::notes) just before its symbols are bound, and
    /// tells whether that can be tried now. If not, the code waits.
    fn prepare(&self, unit: U, code: &CompiledFunction, notes: &[u8]) -> bool {
        true
    }

    /// Sees each compilation before its code is installed.
    fn compiled(&self, unit: U, compiled: &Compiled) {}
}

/// What has been compiled so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stats {
    /// The compilations from a snapshot.
    pub functions_compiled: usize,
    /// The units whose IR or code came from the cache.
    pub cache_hits: usize,
    /// The time that compiling from snapshots took, on whichever thread.
    pub compile_time: Duration,
    /// The callees that were inlined.
    pub inlined_calls: usize,
    /// Those of them that are in a diamond.
    pub diamonds: usize,
}

/// Code that is not installed yet.
struct Unlinked {
    declarations: Arc<Declarations>,
    code: CompiledFunction,
    notes: Vec<u8>,
}

enum Version {
    Compiling,
    Waiting(Box<Unlinked>),
    Installed(Code),
    /// It could not be compiled or linked, and stays interpreted.
    Refused,
}

/// An assumption that the linker is asked about.
struct Watched {
    declarations: Arc<Declarations>,
    symbol: Symbol,
    assumption: Assumption,
}

/// The compiled code of a VM that runs on one thread, by unit.
///
/// As for a [`Runtime`], compiled code may get to these methods only through the helper convention.
pub struct Tiers<U> {
    background: RefCell<Option<Background<(U, Compiled)>>>,
    compiler: Arc<Compiler>,
    declarations: Arc<Declarations>,
    runtime: Runtime,
    cache: Option<kept::Kept<U>>,
    keeps_ir: bool,
    versions: RefCell<BTreeMap<U, Version>>,
    /// By the name of the symbol, which all compilations agree on.
    watched: RefCell<BTreeMap<String, Watched>>,
    entries: RefCell<BTreeMap<SignatureId, Rc<Entry>>>,
    stats: Cell<Stats>,
    error: Cell<Option<Error>>,
}

impl<U: Copy + Ord + Send + 'static> Tiers<U> {
    /// Tiers without code, for a VM with these declarations.
    ///
    /// # Errors
    /// If the target is not this machine.
    pub fn new(compiler: Compiler, declarations: Arc<Declarations>) -> Result<Self, Error> {
        Ok(Self {
            runtime: compiler.runtime()?,
            compiler: Arc::new(compiler),
            declarations,
            background: RefCell::default(),
            cache: None,
            keeps_ir: false,
            versions: RefCell::default(),
            watched: RefCell::default(),
            entries: RefCell::default(),
            stats: Cell::default(),
            error: Cell::default(),
        })
    }

    /// Compiles on a thread of its own from now on. Only the first call starts one, which calls `notify` when there is code to
    /// [install](Self::install_finished).
    ///
    /// # Errors
    /// If the system has no thread to give.
    pub fn compile_in_background(&self, notify: impl Fn() + Send + 'static) -> io::Result<()> {
        let mut background = self.background.borrow_mut();
        if background.is_none() {
            *background = Some(Background::new(Arc::clone(&self.compiler), notify)?);
        }
        Ok(())
    }

    /// Shows [`Linker::compiled`] the optimized IR too.
    pub fn keep_ir(&mut self) {
        self.keeps_ir = true;
    }

    /// Keeps each unit's [`Layer::Ir`] or [`Layer::Code`] in `cache`, for [`restore`](Self::restore)
    /// to find in a later run. The cache's key must fix the declarations of these tiers. The
    /// symbols that a snapshot adds to them are kept by name.
    pub fn use_cache(&mut self, cache: ProgramCache, layer: Layer, key: fn(U) -> Key) {
        self.keeps_ir |= layer == Layer::Ir;
        self.cache = Some(kept::Kept { cache, layer, key });
    }

    /// The compiler.
    pub fn compiler(&self) -> &Compiler {
        &self.compiler
    }

    /// The runtime that holds the code.
    pub fn runtime(&self) -> &Runtime {
        &self.runtime
    }

    /// The cache, for the VM's own entries.
    pub fn cache(&self) -> Option<&ProgramCache> {
        self.cache.as_ref().map(|kept| &kept.cache)
    }

    /// What has been compiled so far.
    pub fn stats(&self) -> Stats {
        self.stats.get()
    }

    /// The first error that has left a unit interpreted.
    pub fn take_error(&self) -> Option<Error> {
        self.error.take()
    }

    /// The units that were requested or restored, in order.
    pub fn units(&self) -> Vec<U> {
        self.versions.borrow().keys().copied().collect()
    }

    /// The code of `unit`, if it has any that is valid.
    pub fn code(&self, unit: U) -> Option<Code> {
        let Version::Installed(code) = *self.versions.borrow().get(&unit)? else { return None };
        self.runtime.address(code).map(|_| code)
    }

    /// Says that `unit` is hot, and gives its code if there is any yet. Unless `snapshot` declines,
    /// a unit without code is compiled, and so is one whose code still waits.
    ///
    /// The first request after code was discarded only forgets that, so that the VM can gather new
    /// feedback.
    pub fn request<S: Into<Box<dyn Snapshot>>>(
        &self,
        unit: U,
        linker: &dyn Linker<U>,
        snapshot: impl FnOnce() -> Option<S>,
    ) -> Option<Code> {
        self.install_finished(linker);
        let is_due = matches!(self.versions.borrow().get(&unit), None | Some(Version::Waiting(..)));
        if let Some(snapshot) = is_due.then(snapshot).flatten().map(S::into) {
            self.versions.borrow_mut().insert(unit, Version::Compiling);
            let keeps_ir = self.keeps_ir;
            let job =
                move |session: &mut Session<'_>| (unit, job::run(session, &*snapshot, keeps_ir));
            let mut background = self.background.borrow_mut();
            match &mut *background {
                Some(background) => background.submit(job),
                None => self.receive(unit, job(&mut self.compiler.session()).1, linker),
            }
        }
        self.forget_if_discarded(unit);
        self.code(unit)
    }

    /// Installs what the background thread has finished.
    pub fn install_finished(&self, linker: &dyn Linker<U>) {
        let finished = || self.background.borrow_mut().as_mut()?.finished();
        std::iter::from_fn(finished).for_each(|(unit, it)| self.receive(unit, it, linker));
    }

    /// Invalidates the code whose assumptions no longer [hold](Linker::holds), and installs what
    /// need not wait any more. It takes time for each such assumption and for each unit.
    pub fn recheck(&self, linker: &dyn Linker<U>) {
        let is_broken = |_: &_, it: &mut Watched| !linker.holds(&it.declarations, it.symbol);
        for (_, broken) in self.watched.borrow_mut().extract_if(.., is_broken) {
            self.runtime.invalidate(broken.assumption);
        }
        let waits = |_: &_, version: &mut _| matches!(version, Version::Waiting(..));
        let waiting: Vec<_> = self.versions.borrow_mut().extract_if(.., waits).collect();
        for (unit, version) in waiting {
            if let Version::Waiting(unlinked) = version {
                self.install(unit, *unlinked, linker);
            }
        }
    }

    /// Tries again to install the code of `unit` if that waits, and tells whether it still does.
    pub fn retry(&self, unit: U, linker: &dyn Linker<U>) -> bool {
        let waits = |_: &_, version: &mut _| matches!(version, Version::Waiting(..));
        let waiting = self.versions.borrow_mut().extract_if(unit..=unit, waits).next();
        if let Some((_, Version::Waiting(unlinked))) = waiting {
            self.install(unit, *unlinked, linker);
        }
        matches!(self.versions.borrow().get(&unit), Some(Version::Waiting(..)))
    }

    /// [Discards](Runtime::discard) all code, as a debugger or a test may need.
    pub fn discard_all(&self) {
        let installed = self.units().into_iter().filter_map(|unit| self.code(unit));
        installed.for_each(|code| self.runtime.discard(code));
    }

    /// Discards all code and forgets its units, to free memory. The cache keeps what it has.
    pub fn clear(&self) {
        self.discard_all();
        self.versions.borrow_mut().retain(|_, version| matches!(version, Version::Compiling));
    }

    /// Drops the discarded code from the cache, and tells whether there was any. A VM does this
    /// before it ends.
    pub fn forget_discarded(&self) -> bool {
        self.units().into_iter().filter(|&unit| self.forget_if_discarded(unit)).count() > 0
    }

    /// The way to [call](Runtime::call) code with `signature`, which is made on first use.
    ///
    /// # Errors
    /// If there is no memory for it.
    pub fn entry(&self, signature: SignatureId) -> Result<Rc<Entry>, Error> {
        let mut entries = self.entries.borrow_mut();
        if let Some(entry) = entries.get(&signature) {
            return Ok(Rc::clone(entry));
        }
        let declarations = &self.declarations;
        let entry =
            self.compiler.entry(declarations.signature(signature), declarations.pinned())?;
        Ok(Rc::clone(entries.entry(signature).or_insert(entry.into())))
    }

    fn forget_if_discarded(&self, unit: U) -> bool {
        let was_installed =
            matches!(self.versions.borrow().get(&unit), Some(Version::Installed(_)));
        let is_discarded = was_installed && self.code(unit).is_none();
        if is_discarded {
            self.forget(unit);
        }
        is_discarded
    }

    fn forget(&self, unit: U) {
        self.versions.borrow_mut().remove(&unit);
        self.cache.as_ref().inspect(|kept| kept.remove(unit));
    }

    fn receive(&self, unit: U, compiled: Compiled, linker: &dyn Linker<U>) {
        let mut stats = self.stats.get();
        for remark in &compiled.remarks {
            stats.inlined_calls += usize::from(matches!(remark.decision, Decision::Inlined(_)));
            stats.diamonds += usize::from(remark.decision == Decision::Inlined(Entrance::Diamond));
        }
        stats.functions_compiled += 1;
        stats.compile_time += compiled.time;
        self.stats.set(stats);
        linker.compiled(unit, &compiled);
        self.cache.as_ref().inspect(|kept| kept.put(unit, &self.declarations, &compiled));
        match compiled.code {
            Ok(code) => {
                let Compiled { declarations, notes, .. } = compiled;
                self.install(unit, Unlinked { declarations, code, notes }, linker);
            }
            Err(error) => self.refuse(unit, error),
        }
    }

    fn install(&self, unit: U, unlinked: Unlinked, linker: &dyn Linker<U>) {
        let Unlinked { declarations, code, notes } = &unlinked;
        let watch = |symbol| {
            let (mut watched, name) = (self.watched.borrow_mut(), declarations.symbol_name(symbol));
            let watched = watched.entry(name.into()).or_insert_with(|| {
                let (declarations, assumption) = (Arc::clone(declarations), self.runtime.assume());
                Watched { declarations, symbol, assumption }
            });
            watched.assumption
        };
        let assume = |symbol| linker.holds(declarations, symbol).then(|| watch(symbol));
        let installed = linker
            .prepare(unit, code, notes)
            .then(|| self.runtime.install_unit(declarations, code, unit, linker, assume));
        let version = match installed {
            Some(Ok(installed)) => Version::Installed(installed),
            None | Some(Err(LinkError::Undefined(_))) => Version::Waiting(unlinked.into()),
            Some(Err(LinkError::Broken(_))) => return self.forget(unit),
            Some(Err(error)) => return self.refuse(unit, error.into()),
        };
        self.versions.borrow_mut().insert(unit, version);
    }

    fn refuse(&self, unit: U, error: Error) {
        self.versions.borrow_mut().insert(unit, Version::Refused);
        self.error.set(self.error.take().or(Some(error)));
    }
}
