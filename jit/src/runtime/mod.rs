//! The life of speculative code: it is installed, entered, invalidated and freed.

mod install;

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering};

use rustc_hash::FxHashMap;
use slotmap::SlotMap;
use surmise_codegen::Linkage;
use surmise_ir::{Reason, Type};

pub use install::{Binder, Binding, EnteredBy};

use crate::arch::CODE_BIT;
use crate::exits::{Histories, History};
use crate::{Abort, Advice, Deoptimization, Entry, Failure, Host, Image, Stack};

slotmap::new_key_type! {
    /// Something that code may rely on without checking, until the VM breaks it.
    pub struct Assumption;
    /// One installed version of a function.
    pub struct Code;
}

/// What has happened in a [`Runtime`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stats {
    /// The versions that were installed.
    pub installed: usize,
    /// Their bytes of code.
    pub code_bytes: usize,
    /// The versions whose memory is not free yet.
    pub resident: usize,
    /// The entries at a loop's header.
    pub osr_entries: usize,
    /// The versions that are out of use, but still have frames.
    pub retired: usize,
    /// The frames that deoptimized.
    pub deopts: usize,
}

/// The compiled code of a VM that runs on one thread.
///
/// A function is known by the address that its symbol is bound to. While compiled code is on the
/// stack, these methods may be called only from [`Host`] and from helpers in the helper convention.
pub struct Runtime {
    linkage: &'static dyn Linkage,
    state: RefCell<State>,
}

#[derive(Default)]
struct State {
    codes: SlotMap<Code, Installed>,
    by_address: FxHashMap<usize, Code>,
    /// The code that depends on each assumption that holds.
    assumptions: SlotMap<Assumption, BTreeSet<Code>>,
    /// The cells that wait for each key to be defined.
    awaited: FxHashMap<u64, BTreeSet<(Code, usize)>>,
    /// Code that is invalid, and may be on the stack.
    retired: Vec<Installed>,
    histories: Histories,
    stats: Stats,
}

struct Installed {
    image: Image,
    function: usize,
    /// The function's entry cell, and what it held before.
    entry: Option<(*const AtomicUsize, usize)>,
    assumptions: Vec<Assumption>,
    /// The cells that hold heap constants.
    objects: Vec<usize>,
    /// The cells that wait for the VM to define something, and its key.
    waiting: Vec<(usize, u64)>,
}

impl Installed {
    fn start(&self) -> usize {
        self.image.0.code.addresses().start
    }
}

impl Runtime {
    /// A runtime without code, for the machine that `linkage` describes: this one.
    pub fn new(linkage: &'static dyn Linkage) -> Self {
        Self { linkage, state: RefCell::default() }
    }

    /// A new assumption, which holds.
    pub fn assume(&self) -> Assumption {
        self.state.borrow_mut().assumptions.insert(BTreeSet::new())
    }

    /// Whether `assumption` has not been broken.
    pub fn holds(&self, assumption: Assumption) -> bool {
        self.state.borrow().assumptions.contains_key(assumption)
    }

    /// Breaks `assumption` for good, and [discards](Self::discard) the code that depends on it.
    pub fn invalidate(&self, assumption: Assumption) {
        let state = &mut *self.state.borrow_mut();
        state
            .assumptions
            .remove(assumption)
            .into_iter()
            .flatten()
            .for_each(|code| state.retire(code));
        state.sweep();
    }

    /// Takes `code` out of use. Its entry cell gets its old value back, its frames deoptimize as
    /// their calls end, and its memory is freed once none is left.
    pub fn discard(&self, code: Code) {
        let state = &mut *self.state.borrow_mut();
        state.retire(code);
        state.sweep();
    }

    /// The address at which to call `code`, unless it was discarded.
    pub fn address(&self, code: Code) -> Option<usize> {
        Some(self.state.borrow().codes.get(code)?.start() | CODE_BIT)
    }

    /// Calls compiled code as [`Entry::call_in_place`] does. Code whose guess fails is discarded,
    /// and the failure counted, before `host` resumes.
    ///
    /// # Errors
    /// If the function does anything but return. Code that is [entered in a loop](EnteredBy::Loop)
    /// hands its frames back as [`Abort::Deoptimized`].
    ///
    /// # Safety
    /// As for [`Entry::call_in_place`].
    pub unsafe fn call(
        &self,
        host: &dyn Host,
        entry: &Entry,
        callee: usize,
        values: &mut [u64],
    ) -> Result<(), Abort> {
        // SAFETY: the caller vouches for the code.
        let ended =
            unsafe { entry.call_in_place(Some(&Counting { runtime: self, host }), callee, values) };
        if let Err(Abort::Deoptimized(frames)) = &ended {
            self.count(frames);
        }
        if Stack::current().is_empty() {
            self.state.borrow_mut().sweep();
        }
        ended
    }

    /// Like [`call`](Self::call), for code that is entered in a loop. Gives nothing if that was
    /// discarded.
    ///
    /// # Safety
    /// As for `call`.
    pub unsafe fn enter_loop(
        &self,
        host: &dyn Host,
        entry: &Entry,
        code: Code,
        values: &mut [u64],
    ) -> Option<Result<(), Abort>> {
        let callee = self.address(code)?;
        self.state.borrow_mut().stats.osr_entries += 1;
        // SAFETY: the caller vouches for the code.
        Some(unsafe { self.call(host, entry, callee, values) })
    }

    /// Replaces each heap constant, and each reference in this thread's compiled frames, as
    /// [`Stack::visit_roots`] does.
    ///
    /// # Safety
    /// Compiled code goes on with the new values.
    pub unsafe fn visit_roots(&self, mut visit: impl FnMut(Type, u64) -> u64) {
        let state = self.state.borrow();
        for Installed { image, objects, .. } in state.codes.values().chain(&state.retired) {
            for cell in objects.iter().map(|&index| &image.0.code.cells()[index]) {
                cell.store(
                    visit(Type::Ref, cell.load(Ordering::Relaxed) as u64) as usize,
                    Ordering::Relaxed,
                );
            }
        }
        // SAFETY: the stack is this thread's, and the caller vouches for the values.
        unsafe { Stack::current().visit_roots(visit) }
    }

    /// Gives `address` to the symbols that were bound [late](Binding::Late) to `key`.
    ///
    /// # Safety
    /// Compiled code goes on with it.
    pub unsafe fn define(&self, key: u64, address: usize) {
        let state = &mut *self.state.borrow_mut();
        for (code, index) in state.awaited.remove(&key).unwrap_or_default() {
            state.codes[code].image.0.code.cells()[index].store(address, Ordering::Relaxed);
        }
    }

    /// Where guesses in `function` have failed, inlined or not, in the order of their offsets.
    pub fn failures(&self, function: usize) -> Vec<Failure> {
        self.state
            .borrow()
            .histories
            .get(&function)
            .map(|it| it.failures.clone())
            .unwrap_or_default()
    }

    /// How to compile `function` next.
    pub fn advice(&self, function: usize) -> Advice {
        self.state.borrow().histories.get(&function).map_or(Advice::Speculate, History::advice)
    }

    /// Forgets the failures of a function that no longer exists.
    pub fn forget(&self, function: usize) {
        self.state.borrow_mut().histories.remove(&function);
    }

    /// What has happened so far.
    pub fn stats(&self) -> Stats {
        let state = self.state.borrow();
        let retired = state.retired.len();
        Stats { resident: state.codes.len() + retired, retired, ..state.stats }
    }

    fn count(&self, Deoptimization { reason, frames, code, .. }: &Deoptimization) {
        let state = &mut *self.state.borrow_mut();
        state.stats.deopts += 1;
        let was_wrong = !matches!(*reason, Reason::INVALIDATED | Reason::STRESS);
        if let Some(site) = frames.last().filter(|_| was_wrong) {
            state
                .histories
                .entry(site.function)
                .or_default()
                .count(site.checkpoint.offset, *reason);
        }
        if let Some(&code) = state.by_address.get(code).filter(|_| *reason != Reason::INVALIDATED) {
            if was_wrong {
                state.histories.entry(state.codes[code].function).or_default().failed_versions += 1;
            }
            state.retire(code);
            state.sweep();
        }
    }
}

impl State {
    fn retire(&mut self, code: Code) {
        let Some(installed) = self.codes.remove(code) else { return };
        self.by_address.remove(&installed.start());
        for &assumption in &installed.assumptions {
            self.assumptions.get_mut(assumption).map(|dependents| dependents.remove(&code));
        }
        for &(index, key) in &installed.waiting {
            if self
                .awaited
                .get_mut(&key)
                .is_some_and(|cells| cells.remove(&(code, index)) && cells.is_empty())
            {
                self.awaited.remove(&key);
            }
        }
        if let Some((cell, before)) = installed.entry {
            // SAFETY: whoever installed the code keeps the cell alive.
            unsafe { &*cell }.store(before, Ordering::Release);
        }
        installed.image.invalidate();
        self.retired.push(installed);
    }

    /// Redirects the frames of retired code, and frees what has none.
    #[inline]
    fn sweep(&mut self) {
        if !self.retired.is_empty() {
            let mut held = BTreeSet::new();
            // SAFETY: the stack is this thread's.
            unsafe { Stack::current().abandon(|start| _ = held.insert(start)) };
            self.retired.retain(|installed| held.contains(&installed.start()));
        }
    }
}

/// The VM's host, behind the runtime's own bookkeeping.
struct Counting<'a> {
    runtime: &'a Runtime,
    host: &'a dyn Host,
}

impl Host for Counting<'_> {
    fn resume(&self, frames: Deoptimization) -> Result<Vec<u64>, Abort> {
        self.runtime.count(&frames);
        self.host.resume(frames)
    }

    fn tag(&self, ty: Type, bits: u64) -> Option<u64> {
        self.host.tag(ty, bits)
    }

    fn allocate(&self, sizes: &[u32]) -> Option<Vec<usize>> {
        self.host.allocate(sizes)
    }

    fn exception_type(&self) -> Type {
        self.host.exception_type()
    }
}
