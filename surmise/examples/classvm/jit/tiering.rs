//! Decides what to compile, installs the code, and enters it.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering};

use surmise::code::CompiledFunction;
use surmise::ir::{Entity, SignatureId, Symbol};
use surmise::jit::{
    Abort, Advice, Assumption, Binding, Code, EnteredBy, Entry, Image, LinkError, Runtime,
};
use surmise::{Background, Compiler, Error, Options, Session};

use super::cache::Cache;
use super::description::{Recipe, World};
use super::graph::{self, Start};
use super::host::{self, Helper};
use super::snapshot::Snapshot;
use crate::bytecode::{MethodId, PARAM_LIMIT};
use crate::classes::Class;
use crate::interpreter::{Frame, Transfer};
use crate::report::{Log, Report};
use crate::value::{Fault, Value};
use crate::vm::{Method, Vm};

/// The stack that a frame and the interpreter's calls between two checks may take.
const STACK_ROOM: usize = 128 << 10;

/// A method, entered at its start or at the loop with this header.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Unit {
    pub method: MethodId,
    pub header: Option<u32>,
}

pub(super) enum Version {
    Compiling,
    /// It needs a class that is not loaded yet.
    Waiting(Box<CompiledFunction>),
    Installed(Code),
}

type Compiled = (Unit, Log, Result<CompiledFunction, Error>);

pub struct Tiers {
    background: Option<RefCell<Background<Compiled>>>,
    pub(super) compiler: Arc<Compiler>,
    pub(super) world: Arc<World>,
    pub(super) runtime: Runtime,
    pub(super) cache: Option<Arc<Cache>>,
    pub(super) versions: RefCell<BTreeMap<Unit, Version>>,
    assumptions: RefCell<BTreeMap<MethodId, Assumption>>,
    /// A class is never unloaded.
    stays_loaded: Assumption,
    entries: Box<[OnceCell<Entry>]>,
    /// The stubs, and the address of [`Recipe::Operate`].
    stubs: (Image, usize),
    pub report: RefCell<Report>,
}

impl Tiers {
    pub fn new(vm: &Vm) -> anyhow::Result<Self> {
        let (compiler, cache) = Cache::open(vm, || Compiler::new(Options::default()));
        let (compiler, world) = (Arc::new(compiler), Arc::new(World::new(vm)?));
        let used: BTreeSet<_> = vm.methods.iter().map(|it| world.signature_of(it.id)).collect();
        let wanted = used.iter().map(|&id| (id, host::interpret as Helper));
        let wanted: Vec<_> = wanted.chain([(world.operate, host::operate as Helper)]).collect();
        let (image, stubs) = host::stubs(&compiler, &world.declarations, &wanted)?;
        for method in &vm.methods {
            method.stub.set(stubs[used.range(..world.signature_of(method.id)).count()]);
            method.entry.store(method.stub.get(), Ordering::Relaxed);
        }
        vm.stack_limit.set(surmise::jit::stack_limit(STACK_ROOM)?);
        // SAFETY: the VM does not move, and joins the thread before its other fields are dropped.
        let interrupt = unsafe { AtomicI32::from_ptr(vm.interrupt.as_ptr()) };
        let start =
            || Background::new(Arc::clone(&compiler), || interrupt.store(1, Ordering::Relaxed));
        let runtime = compiler.runtime()?;
        Ok(Self {
            background: vm.config.in_background.then(start).transpose()?.map(RefCell::new),
            entries: world.declarations.signatures().map(|_| OnceCell::new()).collect(),
            stays_loaded: runtime.assume(),
            stubs: (image, stubs[used.len()]),
            versions: RefCell::default(),
            assumptions: RefCell::default(),
            report: RefCell::default(),
            compiler,
            world,
            runtime,
            cache,
        })
    }

    /// Deals with a unit that has become hot, and gives its code if there is any yet.
    pub fn consider(&self, vm: &Vm, unit: Unit) -> Option<Code> {
        self.install_finished(vm);
        let method = &vm.methods[unit.method as usize];
        let is_due = match self.versions.borrow().get(&unit) {
            Some(&Version::Installed(code)) if self.runtime.address(code).is_some() => {
                return Some(code);
            }
            Some(Version::Compiling) => false,
            _ => self.runtime.advice(method.address()) != Advice::Interpret,
        };
        method.heat_of(unit.header).set(0);
        // Code that was discarded gathers new feedback first.
        if is_due && !self.forget_discarded(unit) {
            self.compile(vm, unit);
        }
        let Version::Installed(code) = *self.versions.borrow().get(&unit)? else { return None };
        Some(code)
    }

    pub(super) fn forget_discarded(&self, unit: Unit) -> bool {
        let mut versions = self.versions.borrow_mut();
        let is_discarded = matches!(versions.get(&unit), Some(&Version::Installed(code)) if self.runtime.address(code).is_none());
        if is_discarded {
            versions.remove(&unit);
            self.cache.as_ref().inspect(|cache| cache.remove(unit));
        }
        is_discarded
    }

    fn compile(&self, vm: &Vm, unit: Unit) {
        let snapshot = Snapshot::take(vm, &self.world, &self.runtime, unit.method);
        let locals = vm.program.method(unit.method).locals;
        let depth = || (vm.top.get() - vm.frame().base) as u32 - locals;
        let (start, signature) = match unit.header {
            Some(header) => (Start::Loop(header, depth()), self.world.enter_loop),
            None => (Start::Called, self.world.signature_of(unit.method)),
        };
        let (cache, mut log) = (self.cache.clone(), Log::new(&vm.config.show));
        let job = move |session: &mut Session<'_>| {
            let (world, symbol) =
                (&*snapshot.world, snapshot.world.symbol(Recipe::Method(unit.method)));
            log.start();
            let built = session.build(&world.declarations, symbol, signature, locals, |builder| {
                graph::build(&snapshot, unit.method, start, builder);
                Ok::<_, Error>(())
            });
            let code = built.and_then(|built| {
                let optimized = built.with_vm(&snapshot).optimize()?;
                log.note_optimized(&world.program, |symbol| world.id(symbol), &optimized);
                cache.as_ref().inspect(|cache| cache.put_ir(unit, world, optimized.function()));
                optimized.compile()
            });
            log.stop();
            (unit, log, code)
        };
        self.versions.borrow_mut().insert(unit, Version::Compiling);
        match &self.background {
            Some(background) => background.borrow_mut().submit(job),
            None => self.receive(vm, job(&mut self.compiler.session())),
        }
    }

    pub fn install_finished(&self, vm: &Vm) {
        while let Some(compiled) =
            self.background.as_ref().and_then(|it| it.borrow_mut().finished())
        {
            self.receive(vm, compiled);
        }
    }

    fn receive(&self, vm: &Vm, (unit, log, code): Compiled) {
        let code = self.report.borrow_mut().note_compiled(
            log,
            &self.compiler,
            &self.world.declarations,
            code,
        );
        if let Some(code) = code {
            self.cache.as_ref().inspect(|cache| cache.put_code(unit, &code));
            self.install(vm, unit, code);
        }
    }

    pub(super) fn install(&self, vm: &Vm, unit: Unit, code: CompiledFunction) {
        let method = &vm.methods[unit.method as usize];
        let entered_by = unit.header.map_or(EnteredBy::Cell(&method.entry), |_| EnteredBy::Loop);
        let bind = |symbol| self.bind(vm, symbol);
        // SAFETY: the methods outlive the runtime.
        let version = match unsafe {
            self.runtime.install(&self.world.declarations, &code, entered_by, bind)
        } {
            Ok(installed) => {
                // The interpreter enters a loop's code at its next chance.
                method.heat_of(unit.header).set(unit.header.and(vm.config.threshold).unwrap_or(0));
                Version::Installed(installed)
            }
            Err(LinkError::Undefined(_)) => Version::Waiting(Box::new(code)),
            Err(error) => return self.report.borrow_mut().fail(error.into()),
        };
        self.versions.borrow_mut().insert(unit, version);
    }

    /// What `symbol` stands for now. An assumption that does not hold has no binding.
    fn bind(&self, vm: &Vm, symbol: Symbol) -> Option<Binding> {
        let class = |id| vm.classes[id as usize].get();
        Some(match self.world.recipe(symbol) {
            Recipe::Method(id) => Binding::Address(vm.methods[id as usize].address()),
            Recipe::Class(id) => {
                class(id).map_or(Binding::Late(id.into()), |it| Binding::Address(it.address()))
            }
            Recipe::String(id) => Binding::Object(vm.strings.borrow()[id as usize].0 as usize),
            Recipe::Loaded(id) => class(id).map(|_| Binding::Assumption(self.stays_loaded))?,
            Recipe::Only(id) if vm.loaded_classes().any(|class| rivals(vm, class, id)) => {
                return None;
            }
            Recipe::Only(id) => Binding::Assumption(
                *self.assumptions.borrow_mut().entry(id).or_insert_with(|| self.runtime.assume()),
            ),
            Recipe::Operate => Binding::Address(self.stubs.1),
            Recipe::Allocate => Binding::Address(host::allocate as *const () as usize),
            Recipe::Poll => Binding::Address(host::poll as *const () as usize),
        })
    }

    /// Breaks the assumptions that a new class refutes, and wakes the code that waits for it.
    pub fn class_loaded(&self, vm: &Vm, class: &Class) {
        let is_refuted = |&method: &MethodId, _: &mut _| rivals(vm, class, method);
        for (_, broken) in self.assumptions.borrow_mut().extract_if(.., is_refuted) {
            self.runtime.invalidate(broken);
        }
        // SAFETY: the key is this class's, and the class stays where it is.
        unsafe { self.runtime.define(class.id.into(), class.address()) };
        let is_waiting = |_: &Unit, version: &mut _| matches!(version, Version::Waiting(_));
        let waiting: Vec<_> = self.versions.borrow_mut().extract_if(.., is_waiting).collect();
        for (unit, version) in waiting {
            if let Version::Waiting(code) = version {
                self.install(vm, unit, *code);
            }
        }
    }

    /// Calls the code of `method`, with the arguments from the slot `base` up.
    pub fn call(&self, vm: &Vm, method: &Method, base: usize) -> Transfer {
        let args = vm.stack[base..vm.top.replace(base)].iter().map(|slot| slot.get().0);
        let callee = method.entry.load(Ordering::Relaxed);
        self.enter(vm, method, self.world.signature_of(method.id), args, |entry, values| {
            // SAFETY: the code was built for this signature and this VM.
            unsafe { self.runtime.call(vm, entry, callee, values) }
        })
    }

    /// Replaces the newest frame, which is at a loop's header, by compiled code if there is any.
    pub fn enter_loop(&self, vm: &Vm) -> Transfer {
        let Frame { method, offset, base, .. } = vm.frame();
        let Some(code) = self.consider(vm, Unit { method, header: Some(offset) }) else {
            vm.move_to(offset + 1);
            return Transfer::Run;
        };
        // The code reads the slots before anything can overwrite them.
        vm.pop_frame();
        let frame = [vm.stack[base..].as_ptr() as u64].into_iter();
        self.enter(
            vm,
            &vm.methods[method as usize],
            self.world.enter_loop,
            frame,
            |entry, values| {
                // SAFETY: as for a call.
                unsafe { self.runtime.enter_loop(vm, entry, code, values) }
                    .expect("it is installed")
            },
        )
    }

    fn enter(
        &self,
        vm: &Vm,
        method: &Method,
        signature: SignatureId,
        args: impl Iterator<Item = u64>,
        run: impl FnOnce(&Entry, &mut [u64]) -> Result<(), Abort>,
    ) -> Transfer {
        let make = || self.compiler.entry(self.world.declarations.signature(signature), 1);
        let entry = self.entries[signature.index()].get_or_init(|| make().expect("it is valid"));
        let mut values = [0; 2 + PARAM_LIMIT as usize];
        let inputs =
            [std::ptr::from_ref(vm) as u64, method.address() as u64].into_iter().chain(args);
        values.iter_mut().zip(inputs).for_each(|(value, input)| *value = input);
        vm.level.update(|level| level + 1);
        let ended = run(entry, &mut values);
        vm.level.update(|level| level - 1);
        Transfer::Complete(match ended {
            Ok(()) => Ok(Value(values[0])),
            Err(Abort::Exception(thrown)) => Err(Value(thrown)),
            Err(Abort::Deoptimized(exit)) => return vm.adopt(exit),
            // There was no room for the objects of a deoptimized frame.
            Err(Abort::Unimplemented(_)) => Err(vm.thrown(Fault::Memory)),
            Err(abort) => panic!("compiled code has failed: {abort}"),
        })
    }

    pub fn discard_all(&self) {
        for version in self.versions.borrow().values() {
            if let &Version::Installed(code) = version {
                self.runtime.discard(code);
            }
        }
    }

    pub fn visit_roots(&self, forward: &dyn Fn(Value) -> Value) {
        // SAFETY: the collector gives each object's new address. A `ref` has the bits of its box.
        unsafe { self.runtime.visit_roots(|_, bits| forward(Value(bits)).0) };
    }

    pub fn finish(&self, vm: &Vm) -> Result<Report, Error> {
        self.save(vm);
        self.report.take().finish(self.runtime.stats())
    }
}

/// Whether `class` has another method than `method` for its selector.
fn rivals(vm: &Vm, class: &Class, method: MethodId) -> bool {
    let own = vm.program.method(method).selector.and_then(|selector| class.method(selector));
    own.is_some_and(|own| own != method)
}
