//! Binds a function's symbols, checks its assumptions and publishes it, in one step.

use std::sync::atomic::{AtomicUsize, Ordering};

use surmise_codegen::{CompiledFunction, Linked, RelocationKind};
use surmise_ir::{Declarations, Symbol};

use super::{Assumption, Code, Installed, Runtime};
use crate::arch::CODE_BIT;
use crate::link::link_alone;
use crate::{Image, LinkError};

/// What a symbol stands for in this process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binding {
    /// Something that stays at this address: a helper, a class, a method.
    Address(usize),
    /// A heap constant, which is at this address now. The code keeps it alive.
    Object(usize),
    /// An assumption.
    Assumption(Assumption),
    /// Something that does not exist yet, and that the code only compares with or reaches after a
    /// match. It matches nothing until the VM [defines](Runtime::define) this key.
    Late(u64),
    /// A heap constant that does not exist yet, and that the code reaches only after such a match.
    LateObject(u64),
}

/// How control gets to installed code.
#[derive(Clone, Copy, Debug)]
pub enum EnteredBy {
    /// Calls through this cell, which gets the code's address while that is valid. Code that had
    /// the cell before is discarded.
    Cell(*const AtomicUsize),
    /// [`Runtime::enter_loop`], with the values of an interpreter's frame.
    Loop,
}

/// A VM's promise about where its things are. `U` names a unit: a function, or one of its loops.
///
/// # Safety
/// Bindings must be right for the code, and an entry cell must outlive the runtime.
pub unsafe trait Binder<U> {
    /// What `symbol` stands for now, if anything.
    fn bind(&self, declarations: &Declarations, symbol: Symbol) -> Option<Binding>;

    /// How control gets to the code of `unit`.
    fn entered_by(&self, unit: U) -> EnteredBy;
}

/// No class, method or object is at an odd address in the first page.
const NOTHING: usize = 1;

impl Runtime {
    /// Like [`install`](Self::install), with a binder. `assume` is asked about what that leaves unbound.
    ///
    /// # Errors
    /// As for `install`.
    pub fn install_unit<U>(
        &self,
        declarations: &Declarations,
        function: &CompiledFunction,
        unit: U,
        binder: &dyn Binder<U>,
        assume: impl Fn(Symbol) -> Option<Assumption>,
    ) -> Result<Code, LinkError> {
        let bind = |symbol| {
            binder.bind(declarations, symbol).or_else(|| assume(symbol).map(Binding::Assumption))
        };
        // SAFETY: the binder keeps its entry cells alive.
        unsafe { self.install(declarations, function, binder.entered_by(unit), bind) }
    }

    /// Makes `function` ready to run. `bind` tells what each of its symbols stands for, its own
    /// included. A direct call of its own symbol goes to this code.
    ///
    /// # Errors
    /// If a symbol is unbound or wrongly bound, an assumption no longer holds, code for a loop calls
    /// itself, or memory runs out.
    ///
    /// # Safety
    /// An entry cell must stay where it is until the code is discarded or the runtime dropped.
    pub unsafe fn install(
        &self,
        declarations: &Declarations,
        function: &CompiledFunction,
        entered_by: EnteredBy,
        mut bind: impl FnMut(Symbol) -> Option<Binding>,
    ) -> Result<Code, LinkError> {
        let name = |symbol| declarations.symbol_name(symbol).to_owned();
        let mut bind = |symbol| bind(symbol).ok_or_else(|| LinkError::Undefined(name(symbol)));
        let is_called = |symbol| {
            let mut uses =
                function.relocations.iter().filter(|at| at.target == Linked::Symbol(symbol));
            uses.any(|at| at.kind != RelocationKind::Address)
        };
        let is_entered_in_loop = matches!(entered_by, EnteredBy::Loop);
        if is_entered_in_loop && is_called(function.symbol) {
            return Err(LinkError::RecursiveLoop(name(function.symbol)));
        }
        let mut symbols: Vec<_> = function.references().chain([function.symbol]).collect();
        symbols.sort();
        symbols.dedup();
        let (mut cells, mut objects, mut waiting) = (Vec::new(), Vec::new(), Vec::new());
        for (index, symbol) in symbols.into_iter().enumerate() {
            let value = match bind(symbol)? {
                Binding::Address(address) => address,
                Binding::Object(address) => {
                    objects.push(index);
                    address
                }
                Binding::Late(key) if symbol != function.symbol && !is_called(symbol) => {
                    waiting.push((index, key));
                    NOTHING
                }
                Binding::LateObject(key) => {
                    objects.push(index);
                    waiting.push((index, key));
                    0
                }
                _ => return Err(LinkError::Misbound(name(symbol), "an address")),
            };
            cells.push((symbol, value));
        }
        let assumed = function.metadata.speculation.iter().flat_map(|tables| &tables.assumptions);
        let assumptions = assumed.map(|&symbol| match bind(symbol)? {
            Binding::Assumption(assumption) if self.holds(assumption) => Ok(assumption),
            Binding::Assumption(_) => Err(LinkError::Broken(name(symbol))),
            _ => Err(LinkError::Misbound(name(symbol), "an assumption")),
        });
        let assumptions = assumptions.collect::<Result<Vec<_>, _>>()?;

        let mut loaded = link_alone(self.linkage, function, &cells)?;
        loaded.is_entered_in_loop = is_entered_in_loop;
        let (owner, image) =
            (loaded.value_of(function.symbol), Image::register(loaded, declarations));
        let mut installed =
            Installed { image, function: owner, entry: None, assumptions, objects, waiting };
        let (state, start) = (&mut *self.state.borrow_mut(), installed.start());
        if let EnteredBy::Cell(pointer) = entered_by {
            // SAFETY: the caller keeps the cell alive.
            let cell = unsafe { &*pointer };
            if let Some(&earlier) =
                state.by_address.get(&(cell.load(Ordering::Relaxed) & !CODE_BIT))
            {
                state.retire(earlier);
            }
            installed.entry = Some((pointer, cell.swap(start | CODE_BIT, Ordering::Release)));
        }
        let code = state.codes.insert(installed);
        for &assumption in &state.codes[code].assumptions {
            state.assumptions[assumption].insert(code);
        }
        for &(index, key) in &state.codes[code].waiting {
            state.awaited.entry(key).or_default().insert((code, index));
        }
        state.by_address.insert(start, code);
        state.stats.installed += 1;
        state.stats.code_bytes += function.code.len();
        state.sweep();
        Ok(code)
    }
}
