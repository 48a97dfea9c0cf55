//! What sessions share, and the work that spans many functions.

use std::fmt;
use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};
use std::thread;

use surmise_codegen::CompiledFunction;
use surmise_ir::{Declarations, Module, Signature, Symbol};
use surmise_jit::{Entry, Image, Runtime};

use crate::cache::Cache;
use crate::{Error, Session, Target, Timings};

/// How to compile. The same input and target give the same bytes, whatever `jobs` and `verify` are.
#[derive(Clone, Debug)]
pub struct Options {
    /// The machine to compile for. By default, this one.
    pub target: Target,
    /// The most threads that [`Compiler::for_each`] uses. By default, one for each core.
    pub jobs: NonZeroUsize,
    /// Checks the IR after each pass, and the register allocation. On by default in debug builds.
    pub verify: bool,
    /// Keeps [`Compiler::timings`].
    pub time_phases: bool,
    /// The code is for a system linker and runs on its caller's stack, so it does not make sure of
    /// room there for the C functions that it calls.
    pub standalone: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            target: Target::host(),
            jobs: thread::available_parallelism().unwrap_or(NonZeroUsize::MIN),
            verify: cfg!(debug_assertions),
            time_phases: false,
            standalone: false,
        }
    }
}

/// Compiles and links functions. Threads share it, and each opens its own [`Session`].
pub struct Compiler {
    options: Options,
    timings: Mutex<Timings>,
    progress: Box<dyn Fn(usize, usize) + Send + Sync>,
    pub(crate) cache: Option<Cache>,
}

impl fmt::Debug for Compiler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { options, cache, .. } = self;
        f.debug_struct("Compiler").field("options", options).field("cache", cache).finish()
    }
}

impl Compiler {
    /// A compiler with these options.
    pub fn new(options: Options) -> Self {
        Self { options, timings: Mutex::default(), progress: Box::new(|_, _| {}), cache: None }
    }

    /// Has [`for_each`](Self::for_each) tell `report` the index of each job that it starts, and the
    /// count. At its end, even after an error, both are the count.
    pub fn with_progress(self, report: impl Fn(usize, usize) + Send + Sync + 'static) -> Self {
        Self { progress: Box::new(report), ..self }
    }

    /// Its options.
    pub fn options(&self) -> &Options {
        &self.options
    }

    /// Opens a session. Using one for many functions saves allocation.
    pub fn session(&self) -> Session<'_> {
        Session::new(self)
    }

    /// Runs `job` for each index below `count`, in parallel, and gives the results in order.
    /// Each thread has a session, and an `S` for the front end's own scratch memory.
    ///
    /// # Errors
    /// With the error of the lowest index that fails.
    pub fn for_each<S: Default, T: Send, E: Send>(
        &self,
        count: usize,
        job: impl Fn(&mut Session<'_>, &mut S, usize) -> Result<T, E> + Sync,
    ) -> Result<Vec<T>, E> {
        let next = AtomicUsize::new(0);
        let work = || {
            let (mut session, mut scratch) = (self.session(), S::default());
            let indices = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
            let run = |index| {
                (self.progress)(index, count);
                // Every lower index has been handed out already, so no earlier error is missed.
                let stop = |_: &E| _ = next.fetch_max(count, Ordering::Relaxed);
                (index, job(&mut session, &mut scratch, index).inspect_err(stop))
            };
            indices.take_while(|&index| index < count).map(run).collect::<Vec<_>>()
        };
        let mut results = thread::scope(|scope| {
            // If the system has no more threads to give, those that did start do all the work.
            let spawn = |_| thread::Builder::new().spawn_scoped(scope, work).ok();
            let others: Vec<_> = (1..self.options.jobs.get().min(count)).map_while(spawn).collect();
            let mut results = work();
            for other in others {
                results
                    .extend(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            }
            results
        });
        (self.progress)(count, count);
        results.sort_by_key(|&(index, _)| index);
        results.into_iter().map(|(_, result)| result).collect()
    }

    /// Optimizes and compiles every function of `module` that the cache does not hold.
    ///
    /// ```
    /// use surmise::ir::Module;
    /// use surmise::{Compiler, Options};
    ///
    /// let module = Module::parse("fn @next(x: i32) -> i32 {\n y = add x, 1\n return y\n}")?;
    /// let functions = Compiler::new(Options::default()).compile_module(&module)?;
    /// assert_eq!(module.declarations.symbol_name(functions[0].symbol), "next");
    /// # Ok::<_, Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// If a function is invalid or too large.
    pub fn compile_module(&self, module: &Module) -> Result<Vec<CompiledFunction>, Error> {
        match &self.cache {
            Some(cache) => cache.compile_module(self, module),
            None => self.compile_afresh(module),
        }
    }

    fn compile_afresh(&self, module: &Module) -> Result<Vec<CompiledFunction>, Error> {
        self.for_each(module.functions.len(), |session, (), index| {
            session.load(&module.declarations, &module.functions[index])?.optimize()?.compile()
        })
    }

    /// Makes `functions` ready to run. `resolve` gives the addresses of other symbols.
    ///
    /// # Errors
    /// If a symbol is undefined or defined twice, or the target is not this machine.
    pub fn link(
        &self,
        declarations: &Declarations,
        functions: Vec<CompiledFunction>,
        resolve: impl FnMut(Symbol) -> Option<usize>,
    ) -> Result<Image, Error> {
        Ok(Image::link(self.options.target.own_linkage()?, declarations, functions, resolve)?)
    }

    /// Makes a runtime, in which functions are installed and freed one at a time.
    ///
    /// # Errors
    /// If the target is not this machine.
    pub fn runtime(&self) -> Result<Runtime, Error> {
        self.options.target.own_linkage().map(Runtime::new)
    }

    /// Makes a way to call functions of `signature` in a VM with `pinned` registers.
    ///
    /// # Errors
    /// If the signature is invalid, or the target is not this machine.
    pub fn entry(&self, signature: &Signature, pinned: u32) -> Result<Entry, Error> {
        Entry::new(signature, pinned, |module| {
            self.link(&module.declarations, self.compile_afresh(module)?, |_| None)
        })
    }

    /// The time that closed sessions have spent, if [`Options::time_phases`] is on.
    pub fn timings(&self) -> Timings {
        self.timings.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub(crate) fn record(&self, timings: &Timings) {
        let mut total = self.timings.lock().unwrap_or_else(PoisonError::into_inner);
        timings.phases().iter().for_each(|&(phase, time)| total.add(phase, time));
    }
}
