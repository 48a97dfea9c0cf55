//! Checks the facts that compiled code relies on, and again whenever one may have changed.
//!
//! A change only queues an event. [`Jit::review_events`] deals with those before any compiled code
//! runs again.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;
use surmise::jit::{Assumption, Binding, Runtime};
use surmise_js_bytecode::{Constant, SlotKind};

use super::plans::{Global, Receivers};
use super::{Fact, GlobalPlan, Jit, Known, Plan, ShapeKey};
use crate::blueprint::{CommonShape, Intrinsic};
use crate::feedback::{Slot, inherited_load, load_entry};
use crate::heap::{Header, Visitor};
use crate::key::Name;
use crate::object::{Class, shape_flag};
use crate::raw::Raw;
use crate::vm::Vm;

/// Something that facts may have to be checked again for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Event {
    /// A shape has got this key.
    Shape(ShapeKey),
    /// The watch or the variable with these bits has changed.
    Cell(u64),
}

/// What a fact that holds has found.
#[derive(Default)]
struct Finding {
    value: Raw,
    /// The id of the shape that it is about, or zero.
    shape: u32,
    /// The watches and variables that tell of a change.
    cells: SmallVec<[Raw; 2]>,
}

enum Verdict {
    Holds(Finding),
    /// Its shape does not exist yet.
    Vacuous,
    Fails,
}

struct Established {
    assumption: Assumption,
    value: Cell<Raw>,
    /// None while the fact is vacuous.
    shape: Option<u32>,
}

/// Stands for a fact among the listeners, where only a shape's id is waited for.
const NO_FACT: usize = usize::MAX;

#[derive(Default)]
pub(super) struct Facts {
    /// One that has failed keeps its place, so that its index stays its own.
    all: RefCell<IndexMap<Fact, Option<Established>, FxBuildHasher>>,
    listeners: RefCell<BTreeSet<(Event, usize)>>,
    events: RefCell<Vec<Event>>,
    /// The facts whose values may be in the nursery.
    recent: RefCell<Vec<usize>>,
}

/// The key under which the value of a vacuous fact is waited for. No shape key has this bit.
fn late_key(index: usize) -> u64 {
    1 << 63 | index as u64
}

impl Facts {
    /// Queues an event if anything waits for it, and tells whether it did.
    pub fn announce(&self, event: Event) -> bool {
        let is_heard =
            self.listeners.borrow().range((event, 0)..=(event, NO_FACT)).next().is_some();
        self.events.borrow_mut().extend(is_heard.then_some(event));
        is_heard
    }

    /// Forgets all facts, which no code may rely on any more.
    pub fn clear(&self, runtime: &Runtime) {
        self.all
            .take()
            .into_values()
            .flatten()
            .for_each(|fact| runtime.invalidate(fact.assumption));
        self.listeners.take();
        self.events.take();
        self.recent.take();
    }

    pub fn trace(&self, visitor: &mut impl Visitor) {
        let all = self.all.borrow();
        let recent = self.recent.take().into_iter().filter_map(|index| all[index].as_ref());
        recent.for_each(|fact| visitor.visit(&fact.value));
    }

    pub fn trace_old(&self, visitor: &mut impl Visitor) {
        self.all.borrow().values().flatten().for_each(|fact| visitor.visit(&fact.value));
    }
}

impl Jit {
    pub(super) fn is_true(&self, vm: &Vm, fact: Fact) -> bool {
        !matches!(self.verify(vm, fact), Verdict::Fails)
    }

    /// The assumption that stands for a fact and what that finds, unless the fact is false.
    pub(super) fn establish(&self, vm: &Vm, fact: Fact) -> Option<[Binding; 2]> {
        let all = &self.facts.all;
        let (index, is_established) = {
            let mut all = all.borrow_mut();
            let entry = all.entry(fact);
            (entry.index(), entry.or_default().is_some())
        };
        if !is_established {
            self.check(vm, index);
        }
        let all = all.borrow();
        let Established { assumption, value, shape } = all[index].as_ref()?;
        let found = match shape {
            Some(_) => Binding::Object(value.get().bits() as usize),
            None => Binding::LateObject(late_key(index)),
        };
        Some([Binding::Assumption(*assumption), found])
    }

    /// The id of the shape with a key, now or once there is one.
    pub(super) fn bind_shape(&self, vm: &Vm, key: ShapeKey) -> Binding {
        let Some(receivers) = Receivers::with_key(vm, key) else {
            self.facts.listeners.borrow_mut().insert((Event::Shape(key), NO_FACT));
            return Binding::Late(key.0);
        };
        if let Receivers::Objects(shape) = receivers {
            self.keep(shape.raw());
        }
        Binding::Address(receivers.shape_id() as usize)
    }

    pub(super) fn review_events(&self, vm: &Vm) {
        let Facts { all, listeners, events, .. } = &self.facts;
        for event in std::iter::from_fn(|| events.borrow_mut().pop()) {
            let heard: Vec<_> = listeners
                .borrow_mut()
                .extract_if((event, 0)..=(event, NO_FACT), |_| true)
                .collect();
            for (_, index) in heard.into_iter().filter(|&(_, index)| index != NO_FACT) {
                if all.borrow()[index].is_some() {
                    self.check(vm, index);
                }
            }
            if let Event::Shape(key) = event
                && let Binding::Address(id) = self.bind_shape(vm, key)
            {
                // SAFETY: the facts about this shape have just been checked, and it is kept alive.
                unsafe { self.tiers.runtime().define(key.0, id) };
            }
        }
    }

    /// Establishes a fact, confirms it, or breaks its assumption.
    fn check(&self, vm: &Vm, index: usize) {
        let (facts, runtime) = (&self.facts, self.tiers.runtime());
        let fact = *facts.all.borrow().get_index(index).expect("facts keep their places").0;
        let verdict = self.verify(vm, fact);
        let before = facts.all.borrow_mut()[index].take();
        let is_unchanged = |finding: &Finding| {
            let same = |it: &Established| {
                (it.value.get(), it.shape) == (finding.value, Some(finding.shape))
            };
            before.as_ref().is_none_or(|it| it.shape.is_none() || same(it))
        };
        let finding = match verdict {
            Verdict::Holds(finding) if is_unchanged(&finding) => Some(finding),
            Verdict::Vacuous if before.as_ref().is_none_or(|it| it.shape.is_none()) => None,
            _ => return before.into_iter().for_each(|it| runtime.invalidate(it.assumption)),
        };
        let mut listeners = facts.listeners.borrow_mut();
        listeners.extend(fact.shape().map(|key| (Event::Shape(key), index)));
        if let Some(Finding { value, cells, .. }) = &finding {
            for &cell in cells {
                crate::heap::Gc::<Header>::from_raw(cell).extra.set(crate::heap::HAS_LISTENERS);
                listeners.insert((Event::Cell(cell.bits()), index));
                self.keep(cell);
            }
            facts.recent.borrow_mut().push(index);
            // SAFETY: this is what the fact finds. Only code that knows it to be a cell has a symbol.
            unsafe { runtime.define(late_key(index), value.bits() as usize) };
        }
        facts.all.borrow_mut()[index] = Some(Established {
            assumption: before.map_or_else(|| runtime.assume(), |it| it.assumption),
            value: Cell::new(finding.as_ref().map_or(Raw::UNDEFINED, |it| it.value)),
            shape: finding.map(|it| it.shape),
        });
    }

    fn verify(&self, vm: &Vm, fact: Fact) -> Verdict {
        let receivers = match fact.shape().map(|key| Receivers::with_key(vm, key)) {
            Some(None) => return Verdict::Vacuous,
            receivers => receivers.flatten(),
        };
        let shape = receivers.map_or(0, Receivers::shape_id);
        self.finding(vm, fact, receivers)
            .map_or(Verdict::Fails, |it| Verdict::Holds(Finding { shape, ..it }))
    }

    fn finding(&self, vm: &Vm, fact: Fact, receivers: Option<Receivers>) -> Option<Finding> {
        let watching = |value, cells: &[Raw]| Finding {
            value,
            shape: 0,
            cells: cells.iter().copied().filter(|it| it.is_cell()).collect(),
        };
        match (fact, receivers) {
            (Fact::Access(site, case), Some(receivers)) => {
                let (kind, Slot::Named(cache)) = self.slot(vm, site)? else { return None };
                let (plan, entry) = receivers.plan(vm, kind, cache.name.get())?;
                if let Plan::Add(..) = plan {
                    self.keep(vm.shapes.get(entry.next_shape.get()).raw());
                }
                (plan == case.plan).then(|| watching(entry.target.get(), &[entry.watch.get()]))
            }
            (Fact::Global(site, plan), _) => {
                let (kind, Slot::Global(cache)) = self.slot(vm, site)? else { return None };
                let global = Global::named(vm, cache.name)?;
                let (variable, is_store) =
                    (global.variable, matches!(kind, SlotKind::StoreGlobal { .. }));
                if is_store {
                    global.is_writable.then(|| variable.mark_changing(vm))?;
                }
                let value = match plan {
                    GlobalPlan::Variable => variable.raw(),
                    GlobalPlan::Constant(_) => {
                        (global.load_plan() == plan).then(|| variable.value.get())?
                    }
                };
                Some(watching(value, &[variable.raw()]))
            }
            (Fact::Literal(function, keys, key), _) => {
                let code = self.code(vm, function)?;
                let Constant::Keys(_) = code.link(vm).bytecode.constants.get(keys as usize)? else {
                    return None;
                };
                let shape = vm.literal_shape(code.constant(keys).cast());
                self.keep(shape.raw());
                (shape.key == key).then(Finding::default)
            }
            (Fact::Instance(instance), Some(Receivers::Objects(shape))) => {
                let is_empty = shape.count.get() == 0 && !shape.has(shape_flag::UNIQUE);
                (is_empty && shape.class == Class::Ordinary && shape.inline_slots == instance.slots)
                    .then(Finding::default)
            }
            (Fact::Common(which, key), _) => {
                (vm.common_shape(which).key == key).then(Finding::default)
            }
            (Fact::PlainIndices, _) => {
                let watch = vm.plain_indexed_prototypes.0;
                watch.holds.get().then(|| watching(Raw::UNDEFINED, &[watch.raw()]))
            }
            (Fact::PlainIteration, _) => {
                let iterators = vm.intrinsic(Intrinsic::ArrayIteratorPrototype);
                iterators.become_prototype(vm);
                let member = |name| inherited_load(vm, 0, Some(iterators), vm.name(name));
                let start =
                    load_entry(vm, vm.common_shape(CommonShape::Array), vm.name(Name::Iterator))?;
                let entries = [start, member(Name::Next)?, member(Name::Return)?];
                let standard = [Intrinsic::ArrayValues, Intrinsic::ArrayIteratorNext]
                    .map(|it| vm.intrinsic(it).raw());
                let found = entries.each_ref().map(|it| it.constant());
                (found == [standard[0], standard[1], Raw::UNDEFINED].map(Some))
                    .then(|| watching(Raw::UNDEFINED, &entries.map(|it| it.watch.get())))
            }
            (Fact::Access(..) | Fact::Instance(_), _) => None,
        }
    }
}

impl Fact {
    /// The shape that it is about, which may not exist yet.
    fn shape(self) -> Option<ShapeKey> {
        match self {
            Fact::Access(_, case) => Some(case.shape),
            Fact::Instance(instance) => Some(instance.shape),
            _ => None,
        }
    }

    /// Whether it finds a cell, which compiled code can [name](super::Recipe::Found).
    pub fn finds_cell(self) -> bool {
        match self {
            Fact::Access(_, case) => match case.plan {
                Plan::Constant(known) => !matches!(known, Known::Immediate(_)),
                plan => matches!(plan, Plan::Inherited(_) | Plan::Accessor(_)),
            },
            Fact::Global(_, plan) => !matches!(plan, GlobalPlan::Constant(Known::Immediate(_))),
            _ => false,
        }
    }
}
