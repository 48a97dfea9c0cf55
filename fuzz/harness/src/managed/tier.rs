//! Compiles, installs and calls the code of a case.

#![allow(unsafe_code, reason = "this is where generated code is run")]

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::atomic::Ordering::SeqCst;

use surmise::code::CompiledFunction;
use surmise::ir::{SignatureId, Type};
use surmise::jit::{EnteredBy, Entry, Image};
use surmise::vm::NanBoxing;
use surmise::{Compiler, Error};
use surmise_test_vm::Machine;

use super::bytecode::Reg;
use super::compilation::{Compilation, Version};
use super::evaluate::Ended;
use super::profile::Profile;
use super::setting::{Declared, Setting};
use super::translate::stub;

/// How often one run installs code again that it has lost, and how often it enters a loop.
const INSTALLATIONS: u32 = 6;
const LOOP_ENTRIES: u32 = 3;

/// Compiles a version.
///
/// # Panics
/// If the compiler refuses it.
pub(super) fn compile(
    compiler: &Compiler,
    compilation: &Compilation<'_>,
    optimizes: bool,
) -> CompiledFunction {
    let mut session = compiler.session();
    let code = compilation.unit(&mut session).and_then(|unit| {
        let unit = if optimizes { unit.optimize()? } else { unit };
        if crate::prints() {
            eprintln!("{unit}");
        }
        unit.compile()
    });
    code.unwrap_or_else(|error| panic!("for {}: {error}", compiler.options().target))
}

/// The code that the runs of a case share.
pub(super) struct Library<'a> {
    setting: &'a Setting<'a>,
    profile: &'a Profile,
    compiler: &'a Compiler,
    optimizes: bool,
    pub(super) versions: RefCell<BTreeMap<Version, Rc<CompiledFunction>>>,
    entries: RefCell<BTreeMap<SignatureId, Rc<Entry>>>,
    stubs: Image,
}

impl<'a> Library<'a> {
    pub(super) fn new(
        setting: &'a Setting<'a>,
        profile: &'a Profile,
        compiler: &'a Compiler,
        optimizes: bool,
    ) -> Self {
        let (declarations, locals) =
            (&setting.program.module.declarations, setting.bytecode.locals);
        let stubs = compiler.for_each(setting.methods.len(), |session, (), method| {
            let Declared { symbol, signature, .. } = setting.methods[method];
            let unit = session.build(declarations, symbol, signature, locals, |builder| {
                stub(setting, method, builder);
                Ok::<_, Error>(())
            });
            unit?.compile()
        });
        let stubs = compiler.link(declarations, stubs.unwrap(), |_| None).unwrap();
        let (versions, entries) = Default::default();
        Self { setting, profile, compiler, optimizes, versions, entries, stubs }
    }

    fn code(
        &self,
        machine: &Machine<'_>,
        method: usize,
        header: Option<u32>,
    ) -> Rc<CompiledFunction> {
        let version =
            Version { method, header, is_changed: machine.thread.is_changed.load(SeqCst) != 0 };
        let compile = || {
            let compilation = Compilation::new(self.setting, self.profile, version);
            compile(self.compiler, &compilation, self.optimizes).into()
        };
        self.versions.borrow_mut().entry(version).or_insert_with(compile).clone()
    }

    fn stub(&self, method: usize) -> usize {
        self.stubs.address(self.setting.methods[method].symbol).expect("each method has a stub")
    }

    fn call(&self, machine: &Machine<'_>, id: SignatureId, code: usize, args: &[u64]) -> Ended {
        let signature = self.setting.program.module.declarations.signature(id);
        let entry = || self.compiler.entry(signature, 1).unwrap().into();
        let entry = self.entries.borrow_mut().entry(id).or_insert_with(entry).clone();
        // SAFETY: the code has this signature, and a method without code has its stub.
        unsafe { machine.call(&entry, signature, code, args) }
    }
}

/// Decides when one run uses code.
pub(super) struct Tier<'a> {
    library: &'a Library<'a>,
    installations: Cell<u32>,
    /// If the first method is left to the evaluator, after how many back edges a loop is entered.
    loop_period: Option<u32>,
    back_edges: Cell<u32>,
}

impl<'a> Tier<'a> {
    pub(super) fn new(library: &'a Library<'a>, loop_period: Option<u32>) -> Self {
        Self { library, installations: INSTALLATIONS.into(), loop_period, back_edges: 0.into() }
    }

    /// Gives each method its stub, and then its code.
    pub(super) fn start(&self, machine: &Machine<'_>) {
        for method in 0..self.library.setting.methods.len() {
            machine.entry_cell(method).store(self.library.stub(method), SeqCst);
            if self.library.profile[method][0].is_visited {
                self.install(machine, method);
            }
        }
    }

    fn install(&self, machine: &Machine<'_>, method: usize) {
        if self.loop_period.is_none() || method % 2 == 1 {
            machine.install(&self.library.code(machine, method, None)).unwrap();
        }
    }

    /// The code of `method`, which may get it now.
    pub(super) fn code_of(&self, machine: &Machine<'_>, method: usize) -> Option<usize> {
        let find = || {
            Some(machine.entry_cell(method).load(SeqCst))
                .filter(|&it| it != self.library.stub(method))
        };
        if find().is_none() && self.installations.get() > 0 {
            self.installations.update(|left| left - 1);
            self.install(machine, method);
        }
        find()
    }

    /// Calls the code of `method`, if it has any.
    pub(super) fn call(&self, machine: &Machine<'_>, method: usize, args: &[u64]) -> Option<Ended> {
        let (code, declared) =
            (self.code_of(machine, method)?, &self.library.setting.methods[method]);
        let (passed, spread) = args.split_at(args.len() - usize::from(declared.call.spread));
        // What is spread lies among the handles, which stay in place until the callee has read it.
        let first = machine.handles.borrow().len();
        let params = &self.library.setting.bytecode.methods[method].shape.params[passed.len()..];
        // A box has a narrow value in its lower half, and cannot pass for an address.
        let handle = |(&bits, param): (&u64, &Reg)| match param.ty() {
            Type::I32 | Type::F32 => NanBoxing::encode(Type::I32, bits),
            _ => bits,
        };
        machine.handles.borrow_mut().extend(spread.iter().zip(params).map(handle));
        let area = (!spread.is_empty()).then(|| machine.handles.borrow()[first..].as_ptr() as u64);
        let ended = self.library.call(
            machine,
            declared.signature,
            code,
            &[area.as_slice(), passed].concat(),
        );
        machine.handles.borrow_mut().truncate(first);
        Some(ended)
    }

    /// At times runs the rest of `method` as code, from the loop at `header`.
    pub(super) fn enter_loop(
        &self,
        machine: &Machine<'_>,
        method: usize,
        header: u32,
        registers: impl FnOnce() -> Vec<u64>,
    ) -> Option<Ended> {
        let (period, count) = (self.loop_period?, self.back_edges.get() + 1);
        self.back_edges.set(count);
        if !count.is_multiple_of(period) || count / period > LOOP_ENTRIES {
            return None;
        }
        let function = self.library.code(machine, method, Some(header));
        let code = machine
            .runtime
            .address(machine.install_as(&function, EnteredBy::Loop, &[]).unwrap())?;
        Some(self.library.call(
            machine,
            self.library.setting.methods[method].in_loop,
            code,
            &registers(),
        ))
    }
}
