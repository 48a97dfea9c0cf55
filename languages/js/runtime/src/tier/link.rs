//! Binds the symbols of compiled code by their recipes. New code and cached code go the same way.

use std::cell::RefCell;

use rkyv::rancor::Failure;
use rkyv::util::AlignedVec;
use surmise::code::CompiledFunction;
use surmise::ir::{Declarations, Entity, Symbol};
use surmise::jit::{Binder, Binding, EnteredBy};
use surmise::tiers::{Compiled, Linker};
use surmise_js_bytecode::{FunctionId, SlotKind};

use super::{FunctionKey, Jit, Notes, Recipe, SiteKey, Unit};
use crate::blueprint::Intrinsic;
use crate::feedback::Slot;
use crate::function::{Code, Mode};
use crate::heap::Gc;
use crate::raw::Raw;
use crate::vm::Vm;

impl Jit {
    /// Keeps a cell that never moves alive for compiled code.
    pub(super) fn keep(&self, cell: Raw) {
        self.kept.borrow_mut().insert(cell);
    }

    /// The code cell of a function, if its script has been loaded.
    pub(super) fn code(&self, vm: &Vm, key: FunctionKey) -> Option<Gc<Code>> {
        let script =
            vm.scripts.with_key(key.script).filter(|it| key.id < it.unit.function_count())?;
        Some(Code::of_script(vm, &script, FunctionId(key.id))).inspect(|code| self.keep(code.raw()))
    }

    pub(super) fn slot<'a>(&self, vm: &'a Vm, site: SiteKey) -> Option<(SlotKind, Slot<'a>)> {
        let linked = self.code(vm, site.function)?.link(vm);
        let kind = linked.feedback.kind_at(&linked.bytecode, site.slot)?;
        Some((kind, linked.feedback.slot(site.slot, kind)))
    }

    fn bind(&self, vm: &Vm, recipe: Recipe) -> Option<Binding> {
        let at = |cell: Raw| Binding::Address(cell.bits() as usize);
        let object = |cell: Raw| Binding::Object(cell.bits() as usize);
        Some(match recipe {
            Recipe::Helper(helper) => Binding::Address(helper.address()),
            Recipe::Function(key) => at(self.code(vm, key)?.raw()),
            Recipe::Constant(function, index) => {
                at(self.code(vm, function)?.link(vm).constants.get(index as usize)?.get())
            }
            Recipe::Slot(SiteKey { function, slot }) => {
                let start = self.code(vm, function)?.link(vm).feedback.start();
                Binding::Address(start.wrapping_add(slot as usize).expose_provenance())
            }
            Recipe::Shape(key) => self.bind_shape(vm, key),
            Recipe::EmptyElements => at(vm.empty_store.0.raw()),
            Recipe::ArgumentsIterator => object(vm.intrinsic(Intrinsic::ArrayValues).raw()),
            Recipe::ArgumentsCallee => object(vm.throwing_accessors()),
            Recipe::Holds(fact) => self.establish(vm, fact)?[0],
            Recipe::Found(fact) => self.establish(vm, fact)?[1],
        })
    }
}

pub(super) fn read_notes(bytes: &[u8]) -> Option<Notes> {
    let mut aligned = AlignedVec::<16>::new();
    aligned.extend_from_slice(bytes);
    rkyv::from_bytes::<Notes, Failure>(&aligned).ok()
}

/// The VM's side of installing code.
pub(super) struct Link<'a> {
    vm: &'a Vm,
    jit: &'a Jit,
    /// The bindings of the code that is being installed, in the order of their symbols.
    bindings: RefCell<Vec<(u32, Binding)>>,
}

impl<'a> Link<'a> {
    pub fn new(vm: &'a Vm, jit: &'a Jit) -> Link<'a> {
        Link { vm, jit, bindings: RefCell::default() }
    }

    fn resolve(
        &self,
        unit: Unit,
        code: &CompiledFunction,
        notes: &[u8],
    ) -> Option<Vec<(u32, Binding)>> {
        let (Link { vm, jit, .. }, notes) = (self, read_notes(notes)?);
        jit.stubs(vm)?;
        let inlined = code.metadata.speculation.iter().flat_map(|tables| &tables.inlined);
        let function = |symbol: Symbol| {
            let index = notes.binary_search_by_key(&symbol.index(), |it| it.0 as usize).ok()?;
            let Recipe::Function(key) = notes[index].1 else { return None };
            // The frames of inlined functions need their bytecode, and their closures their names.
            jit.code(vm, key).inspect(|code| _ = code.link(vm))
        };
        let symbols = [code.symbol].into_iter().chain(inlined.map(|it| it.callee));
        let functions: Vec<_> = symbols.map(function).collect::<Option<_>>()?;
        let bindings = notes
            .iter()
            .map(|&(symbol, recipe)| Some((symbol, jit.bind(vm, recipe)?)))
            .collect::<Option<_>>()?;
        if jit.is_cached(functions[0], unit.entry) {
            jit.report_cached(functions.into_iter());
        }
        Some(bindings)
    }
}

// SAFETY: each recipe is bound to what it says, and code cells are kept alive while they have code.
unsafe impl Binder<Unit> for Link<'_> {
    fn bind(&self, _: &Declarations, symbol: Symbol) -> Option<Binding> {
        let bindings = self.bindings.borrow();
        Some(bindings[bindings.binary_search_by_key(&symbol.index(), |it| it.0 as usize).ok()?].1)
    }

    fn entered_by(&self, unit: Unit) -> EnteredBy {
        match self.jit.code(self.vm, unit.function).filter(|_| unit.entry.is_none()) {
            Some(code) => {
                code.link(self.vm);
                code.mode.set(Mode::Compiled);
                EnteredBy::Cell(&code.compiled.0)
            }
            None => EnteredBy::Loop,
        }
    }
}

impl Linker<Unit> for Link<'_> {
    fn prepare(&self, unit: Unit, code: &CompiledFunction, notes: &[u8]) -> bool {
        self.resolve(unit, code, notes).map(|bindings| self.bindings.replace(bindings)).is_some()
    }

    fn compiled(&self, unit: Unit, compiled: &Compiled) {
        self.jit.report_compiled(self.vm, unit, compiled);
    }
}
