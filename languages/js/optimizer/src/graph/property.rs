//! Named loads and stores, by the shapes that their sites have met.

use surmise::ir::Type::{I32, Tagged};
use surmise::ir::{Access, Heap, Op, Reason, Resume, Value};
use surmise_js_bytecode::Instruction;
use surmise_js_runtime::layout::{cells, header, objects};
use surmise_js_runtime::tier::{
    Case, Fact, Helper, Known, Location, Plan, Recipe, ShapeKey, Shapes, Site, local,
};

use super::call::Invocation;
use super::{Form, Graph};
use crate::cells::{Cells, fixed};
use crate::emit::Emit;
use crate::symbols::NamedSite;

/// A site that has met this many shapes and more goes straight to the shared cache.
const MEGAMORPHIC_CASES: usize = 4;

/// Whether one body serves two cases.
fn are_alike(a: &Case, b: &Case) -> bool {
    a.plan == b.plan
        && matches!(a.plan, Plan::Own(_) | Plan::ArrayLength | Plan::Constant(Known::Immediate(_)))
}

impl Graph<'_, '_> {
    pub(super) fn shape_id(&mut self, shape: ShapeKey) -> Value {
        self.b.id(self.symbols.get(Recipe::Shape(shape)))
    }

    pub(super) fn has_shape(&mut self, cell: Value, shape: ShapeKey) -> Value {
        let own = self.b.load_field(I32, cell, Access::new(self.heaps.shape, header::SHAPE));
        let expected = self.shape_id(shape);
        self.b.binary(Op::Eq, own, expected)
    }

    pub(super) fn named(&mut self, receiver: Value, slot: u32) -> Form {
        let Some(Site::Named(Shapes { cases, is_partial })) = self.site(slot) else {
            return Form::Unvisited;
        };
        if cases.is_empty() || *is_partial && cases.len() >= MEGAMORPHIC_CASES {
            return Form::Generic;
        } else if *is_partial {
            self.expect_misses();
        }
        let mut groups: Vec<Vec<Case>> = Vec::new();
        for case in cases {
            match groups.iter_mut().find(|group| are_alike(&group[0], case)) {
                Some(group) => group.push(*case),
                None => groups.push(vec![*case]),
            }
        }
        let (site, cell) = (self.symbols.site(self.site_key(slot)), self.cell(receiver));
        let is_load =
            matches!(self.at.instruction, Instruction::GetNamed(..) | Instruction::GetChained(_));
        self.choose(&groups, |this, group, next| {
            let matched = this.b.label();
            for (case, place) in group.iter().zip(1..) {
                this.assume(Fact::Access(site.like, *case));
                let has_shape = this.has_shape(cell, case.shape);
                match place < group.len() {
                    true => this.b.jump_if(has_shape, matched),
                    false => this.check_or(has_shape, next, Reason::CLASS),
                }
            }
            this.b.bind(matched);
            if is_load {
                this.load_case(receiver, site, group[0])
            } else {
                this.store_case(receiver, site, group[0])
            }
        });
        Form::Special
    }

    fn overflow_of(&mut self, object: Value) -> Value {
        self.b.load_field(Tagged, object, Access::new(self.heaps.overflow, objects::OVERFLOW))
    }

    /// The cell that holds a property of an object, and where.
    fn place(&mut self, object: Value, location: Location, heap: Heap) -> (Value, Access) {
        match location {
            Location::Inline(index) => {
                (object, Access::new(heap, objects::INLINE_SLOTS + 8 * index as i32))
            }
            Location::Overflow(index) => {
                let store = self.overflow_of(object);
                (self.b.as_cell(store), Access::new(heap, cells::STORE_VALUES + 8 * index as i32))
            }
        }
    }

    fn load_case(&mut self, receiver: Value, site: NamedSite, case: Case) {
        let (cell, fact) = (self.b.as_cell(receiver), Fact::Access(site.like, case));
        let value = match case.plan {
            Plan::Own(location) | Plan::Inherited(location) | Plan::Add(location, _) => {
                let holder = if fact.finds_cell() {
                    self.b.object(self.symbols.get(Recipe::Found(fact)))
                } else {
                    cell
                };
                let (holder, access) = self.place(holder, location, site.heap);
                self.b.load_field(Tagged, holder, access)
            }
            Plan::Constant(known) => self.found(fact, known),
            Plan::Accessor(callee) => {
                let getter = self.found(fact, Known::Function(callee));
                self.call_accessor(
                    Invocation::call(getter, receiver, Vec::new()),
                    callee,
                    Resume::Local(local::ACCUMULATOR as u16),
                )
            }
            Plan::ArrayLength => {
                let elements = self.elements_of(cell);
                self.length_of(elements)
            }
            Plan::StringLength => self.b.string_length(cell),
        };
        self.set_acc(value);
    }

    fn store_case(&mut self, receiver: Value, site: NamedSite, case: Case) {
        let (object, value) = (self.b.as_cell(receiver), self.acc());
        match case.plan {
            Plan::Accessor(callee) => {
                let setter = self.found(Fact::Access(site.like, case), Known::Function(callee));
                self.call_accessor(
                    Invocation::call(setter, receiver, vec![value]),
                    callee,
                    Resume::Ignore,
                );
            }
            Plan::Own(location) | Plan::Add(location, _) => {
                if let Plan::Add(Location::Overflow(index), _) = case.plan {
                    self.reserve_overflow(object, index);
                }
                let (holder, access) = self.place(object, location, site.heap);
                self.store(holder, value, access);
                if let Plan::Add(_, next) = case.plan {
                    let next = self.shape_id(next);
                    self.store(object, next, Access::new(self.heaps.shape, header::SHAPE));
                }
            }
            plan => unreachable!("a store has no plan such as {plan:?}"),
        }
    }

    fn reserve_overflow(&mut self, object: Value, index: u32) {
        let (store, index) = (self.overflow_of(object), self.b.i32(index as i32));
        let has_room = self.is_cell_that(store, |b, store| {
            let length = b.load_field(I32, store, fixed(cells::STORE_LENGTH));
            b.binary(Op::LtU, index, length)
        });
        let is_full = self.b.not(has_room);
        self.b.begin_unlikely(is_full);
        self.help(Helper::GrowOverflow, &[object, index]);
        self.b.end();
    }
}
