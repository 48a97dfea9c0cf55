//! Scopes, which own the slots that handles point at.

use std::cell::{Cell, RefCell};
use std::marker::PhantomData;
use std::rc::Rc;

use crate::error::Result;
use crate::handle::Value;
use crate::heap::Visitor;
use crate::raw::Raw;
use crate::vm::Vm;

const CHUNK_SLOTS: usize = 1024;

/// A stack of root slots, in chunks that never move.
pub struct Handles {
    next: Cell<*const Cell<Raw>>,
    /// The end of the chunk that `next` is in.
    end: Cell<*const Cell<Raw>>,
    current: Cell<usize>,
    chunks: RefCell<Vec<Rc<[Cell<Raw>]>>>,
}

impl Handles {
    pub fn new() -> Handles {
        let null = Cell::new(std::ptr::null());
        let handles = Handles {
            next: null.clone(),
            end: null,
            current: Cell::new(0),
            chunks: RefCell::default(),
        };
        handles.switch_to(0);
        handles
    }

    #[inline(always)]
    fn push(&self, value: Raw) -> *const Cell<Raw> {
        if self.next.get() == self.end.get() {
            self.switch_to(self.current.get() + 1);
        }
        let slot = self.next.get();
        // SAFETY: the slot is before the end of its chunk.
        unsafe { &*slot }.set(value);
        self.next.set(slot.wrapping_add(1));
        slot
    }

    #[cold]
    fn switch_to(&self, index: usize) {
        let mut chunks = self.chunks.borrow_mut();
        if index == chunks.len() {
            chunks.push((0..CHUNK_SLOTS).map(|_| Cell::default()).collect());
        }
        let range = chunks[index].as_ptr_range();
        self.current.set(index);
        self.next.set(range.start);
        self.end.set(range.end);
    }

    #[cold]
    fn return_to(&self, end: *const Cell<Raw>) {
        while self.end.get() != end {
            self.switch_to(self.current.get() - 1);
        }
    }

    pub fn trace(&self, visitor: &mut impl Visitor) {
        let chunks = self.chunks.borrow();
        let (last, full) = chunks[..=self.current.get()].split_last().expect("there is a chunk");
        full.iter().for_each(|chunk| visitor.visit_all(chunk));
        visitor
            .visit_all(&last[..(self.next.get().addr() - last.as_ptr().addr()) / size_of::<Raw>()]);
    }
}

/// Access to a machine, and the scope of the handles made through it.
///
/// Whatever can run JavaScript or collect takes `&mut Cx`. A loop should start each round with
/// [`Cx::step`], so that its handles do not pile up and it can be interrupted.
pub struct Cx<'s> {
    pub(crate) vm: &'s Vm,
    next: *const Cell<Raw>,
    end: *const Cell<Raw>,
}

impl Drop for Cx<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        // Handles of this scope may outlive it, but only while its parent is borrowed. So nothing
        // can reuse their slots, or collect, before they are gone.
        let handles = &self.vm.handles;
        if handles.end.get() != self.end {
            handles.return_to(self.end);
        }
        handles.next.set(self.next);
    }
}

impl<'s> Cx<'s> {
    #[inline(always)]
    pub(crate) fn new(vm: &'s Vm) -> Cx<'s> {
        Cx { vm, next: vm.handles.next.get(), end: vm.handles.end.get() }
    }

    /// Roots a value in this scope.
    #[inline(always)]
    pub(crate) fn root(&self, value: Raw) -> Value<'s> {
        if value.is_cell() {
            Value::in_slot(self.vm.handles.push(value))
        } else {
            Value::immediate(value)
        }
    }

    /// An inner scope. A [`Var`] carries values out of it.
    #[inline(always)]
    pub fn scope(&mut self) -> Cx<'_> {
        Cx::new(self.vm)
    }

    /// A safepoint: collects if the heap has asked for it, and fails if the script must stop.
    #[inline(always)]
    pub fn poll(&mut self) -> Result<()> {
        if self.vm.is_interrupted() { self.vm.serve_interrupt(self) } else { Ok(()) }
    }

    /// Polls, and opens an inner scope for one round of a loop.
    #[inline(always)]
    pub fn step(&mut self) -> Result<Cx<'_>> {
        self.poll()?;
        Ok(self.scope())
    }

    /// Throws a `RangeError` if native code has recursed too deeply.
    #[inline(always)]
    pub fn check_recursion(&self) -> Result<()> {
        if self.vm.native_stack_is_full() { Err(self.stack_overflow()) } else { Ok(()) }
    }

    /// Collects all garbage now.
    pub fn collect_garbage(&mut self) {
        self.vm.collect_major();
    }

    /// When the machine optimizes.
    pub fn tiering(&self) -> crate::tier::Tiering {
        self.vm.options.tiering
    }

    /// The bytes of the heap that have survived a collection or were born old.
    pub fn heap_size(&self) -> usize {
        self.vm.heap.old_size()
    }

    /// A variable of this scope.
    #[inline]
    pub fn var<'v>(&self, initial: impl Into<Value<'v>>) -> Var<'s> {
        Var { slot: self.vm.handles.push(initial.into().raw()), scope: PhantomData }
    }

    /// Keeps a value alive beyond all scopes.
    pub fn persist<'v>(&self, value: impl Into<Value<'v>>) -> Persistent {
        let slot = Rc::new(Cell::new(value.into().raw()));
        self.vm.persistents.borrow_mut().push(Rc::downgrade(&slot));
        Persistent { slot, machine: Rc::clone(&self.vm.identity) }
    }
}

/// A rooted variable, which inner scopes can assign to.
#[derive(Clone, Copy, Debug)]
pub struct Var<'s> {
    slot: *const Cell<Raw>,
    scope: PhantomData<&'s ()>,
}

impl<'s> Var<'s> {
    /// A variable in a slot that is a root already.
    pub(crate) fn in_slot(slot: &'s Cell<Raw>) -> Var<'s> {
        Var { slot, scope: PhantomData }
    }
    #[inline]
    fn slot(&self) -> &Cell<Raw> {
        // SAFETY: the slot belongs to a scope that outlives this handle.
        unsafe { &*self.slot }
    }

    /// The current value.
    #[inline]
    pub fn get<'t>(self, cx: &Cx<'t>) -> Value<'t> {
        cx.root(self.slot().get())
    }

    /// Replaces the value.
    #[inline]
    pub fn set<'v>(self, value: impl Into<Value<'v>>) {
        self.slot().set(value.into().raw());
    }
}

/// A value that stays alive for as long as this handle or a clone of it does.
#[derive(Clone, Debug)]
pub struct Persistent {
    slot: Rc<Cell<Raw>>,
    machine: Rc<()>,
}

impl Persistent {
    /// The value.
    ///
    /// # Panics
    ///
    /// If it belongs to another machine.
    pub fn get<'s>(&self, cx: &Cx<'s>) -> Value<'s> {
        cx.root(self.slot_in(cx).get())
    }

    /// Replaces the value, for this handle and its clones. Panics as [`Self::get`] does.
    pub fn set<'v>(&self, cx: &Cx<'_>, value: impl Into<Value<'v>>) {
        self.slot_in(cx).set(value.into().raw());
    }

    fn slot_in(&self, cx: &Cx<'_>) -> &Cell<Raw> {
        assert!(Rc::ptr_eq(&self.machine, &cx.vm.identity), "the value belongs to another machine");
        &self.slot
    }
}
