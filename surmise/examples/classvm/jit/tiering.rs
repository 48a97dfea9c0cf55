//! Asks for hot code to be compiled, binds its symbols, and enters it.

use std::mem::offset_of;
use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering};

use surmise::ir::{Declarations, SignatureId, Symbol};
use surmise::jit::{Abort, Binder, Binding, Code, EnteredBy, Entry, stack_limit};
use surmise::tiers::{Compiled, Linker, Tiers};
use surmise::{Mailbox, Stubs};

use super::description::{Recipe, World};
use super::graph::Start;
use super::snapshot::Snapshot;
use super::{cache, host};
use crate::bytecode::{MethodId, PARAM_LIMIT};
use crate::classes::Class;
use crate::interpreter::{Frame, Transfer};
use crate::report::Show;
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

pub struct Jit {
    pub tiers: Tiers<Unit>,
    pub world: Arc<World>,
    stubs: Stubs,
}

impl Jit {
    pub fn new(vm: &Vm) -> anyhow::Result<Self> {
        let world = Arc::new(World::new(vm)?);
        let mut tiers = cache::open_tiers(vm, &world)?;
        if vm.config.in_background {
            // SAFETY: the VM does not move, and joins the thread before it drops anything else.
            let interrupt = unsafe { AtomicI32::from_ptr(vm.interrupt.as_ptr()) };
            tiers.compile_in_background(|| interrupt.store(1, Ordering::Relaxed))?;
        }
        if vm.config.show.contains(&Show::Ir) {
            tiers.keep_ir();
        }
        let [interpret, operate] = [host::interpret, host::operate].map(|it| it as usize);
        let wanted = vm.methods.iter().map(|method| (world.signature_of(method.id), interpret));
        let wanted = wanted.chain([(world.operate, operate)]);
        let mailbox = Mailbox { offset: offset_of!(Vm, mailbox) as _, thrown: Value::THROWN.0 };
        let stubs = Stubs::new(tiers.compiler(), &world.declarations, mailbox, wanted)?;
        for method in &vm.methods {
            method.stub.set(stubs.address(world.signature_of(method.id)).unwrap_or_default());
            method.entry.store(method.stub.get(), Ordering::Relaxed);
        }
        vm.stack_limit.set(stack_limit(STACK_ROOM)?);
        Ok(Self { tiers, world, stubs })
    }

    /// Deals with a method or a loop that has become hot, and gives its code if there is any yet.
    pub fn request(&self, vm: &Vm, method: MethodId, start: Start) -> Option<Code> {
        let header = if let Start::Loop(header, _) = start { Some(header) } else { None };
        let snapshot = || Snapshot::take(vm, method, start);
        let code = self.tiers.request(Unit { method, header }, vm, snapshot);
        // Only a loop that has code stays hot, so that it is entered at each chance.
        vm.methods[method as usize].heat_of(header).set(header.and(code).map_or(0, |_| u32::MAX));
        code
    }

    /// Breaks the assumptions that a new class refutes, and wakes the code that waits for it.
    pub fn class_loaded(&self, vm: &Vm, class: &Class) {
        // SAFETY: the key is this class's, and the class stays where it is.
        unsafe { self.tiers.runtime().define(class.id.into(), class.address()) };
        self.tiers.recheck(vm);
    }

    /// Calls the code of `method`, with the arguments from the slot `base` up.
    pub fn call(&self, vm: &Vm, method: &Method, base: usize) -> Transfer {
        let args = vm.stack[base..vm.top.replace(base)].iter().map(|slot| slot.get().0);
        let callee = method.entry.load(Ordering::Relaxed);
        let args = [method.address() as u64].into_iter().chain(args);
        self.enter(vm, self.world.signature_of(method.id), args, |entry, values| {
            // SAFETY: the code was built for this signature, and for this VM in the pinned register.
            unsafe { self.tiers.runtime().call(vm, entry, callee, values) }
        })
    }

    /// Replaces the newest frame, which is at a loop's header, by compiled code if there is any.
    pub fn enter_loop(&self, vm: &Vm) -> Transfer {
        let Frame { method, offset, base, .. } = vm.frame();
        let depth = (vm.top.get() - base) as u32 - vm.program.method(method).locals;
        let Some(code) = self.request(vm, method, Start::Loop(offset, depth)) else {
            vm.move_to(offset + 1);
            return Transfer::Run;
        };
        // The code reads the slots before anything can overwrite them.
        vm.pop_frame();
        let args = [vm.methods[method as usize].address(), vm.stack[base..].as_ptr() as usize];
        self.enter(vm, self.world.enter_loop, args.map(|it| it as u64), |entry, values| {
            // SAFETY: as for a call.
            unsafe { self.tiers.runtime().enter_loop(vm, entry, code, values) }
                .expect("it is valid")
        })
    }

    fn enter(
        &self,
        vm: &Vm,
        signature: SignatureId,
        args: impl IntoIterator<Item = u64>,
        run: impl FnOnce(&Entry, &mut [u64]) -> Result<(), Abort>,
    ) -> Transfer {
        let Ok(entry) = self.tiers.entry(signature) else {
            return Transfer::Complete(Err(vm.thrown(Fault::Memory)));
        };
        let mut values = [std::ptr::from_ref(vm) as u64; 2 + PARAM_LIMIT as usize];
        values[1..].iter_mut().zip(args).for_each(|(value, arg)| *value = arg);
        vm.level.update(|level| level + 1);
        let ended = run(&entry, &mut values);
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
}

// SAFETY: methods and loaded classes stay where they are until the tiers are dropped.
unsafe impl Binder<Unit> for Vm {
    fn bind(&self, _: &Declarations, symbol: Symbol) -> Option<Binding> {
        let Jit { world, stubs, .. } = self.jit();
        Some(match world.recipes.get(symbol)? {
            Recipe::Method(id) => Binding::Address(self.methods[id as usize].address()),
            Recipe::Class(id) => match self.classes[id as usize].get() {
                Some(class) => Binding::Address(class.address()),
                None => Binding::Late(id.into()),
            },
            Recipe::String(id) => Binding::Object(self.strings.borrow()[id as usize].0 as usize),
            Recipe::Operate => Binding::Address(stubs.address(world.operate)?),
            Recipe::Allocate => Binding::Address(host::allocate as *const () as usize),
            Recipe::Poll => Binding::Address(host::poll as *const () as usize),
            Recipe::Loaded(_) | Recipe::Only(_) => return None,
        })
    }

    fn entered_by(&self, Unit { method, header }: Unit) -> EnteredBy {
        header.map_or(EnteredBy::Cell(&self.methods[method as usize].entry), |_| EnteredBy::Loop)
    }
}

impl Linker<Unit> for Vm {
    fn holds(&self, _: &Declarations, symbol: Symbol) -> bool {
        match self.jit().world.recipes.get(symbol) {
            Some(Recipe::Loaded(id)) => self.classes[id as usize].get().is_some(),
            Some(Recipe::Only(id)) => self.program.method(id).selector.is_some_and(|selector| {
                self.loaded_classes().filter_map(|class| class.method(selector)).all(|it| it == id)
            }),
            _ => false,
        }
    }

    fn compiled(&self, _: Unit, compiled: &Compiled) {
        self.show_compiled(compiled);
    }
}
