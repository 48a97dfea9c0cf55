//! Contexts, global variables and the cells of modules.

use surmise::ir::Type::Tagged;
use surmise::ir::{Access, Reason, Value};
use surmise_js_runtime::layout::{cells, value};
use surmise_js_runtime::tier::{Fact, GlobalPlan, Helper, Known, Recipe, Site, local};

use super::{Form, Graph, Hint};
use crate::cells::{Cells, fixed};
use crate::emit::Emit;
use crate::symbols::MAX_INLINE_CONTEXT;

impl Graph<'_, '_> {
    /// The context that lies `depth` links up the chain.
    pub(super) fn context(&mut self, depth: u32) -> Value {
        let Some(outside) = depth.checked_sub(self.at.contexts) else {
            return self.b.context(depth);
        };
        let callee = self.b.local(local::CALLEE);
        let callee = self.b.as_cell(callee);
        (0..outside).fold(self.b.context_of(callee), |inner, _| {
            let inner = self.b.as_cell(inner);
            self.b.load_field(Tagged, inner, fixed(cells::STORE_VALUES))
        })
    }

    /// The first value of a context is its parent.
    fn context_slot(&self, index: u32) -> Access {
        Access::new(self.symbols.context_slot(index), cells::STORE_VALUES + 8 * (index as i32 + 1))
    }

    pub(super) fn load_captured(&mut self, depth: u32, index: u32) -> Value {
        let context = self.context(depth);
        let context = self.b.as_cell(context);
        self.b.load_field(Tagged, context, self.context_slot(index))
    }

    pub(super) fn store_captured(&mut self, depth: u32, index: u32) {
        let (context, acc) = (self.context(depth), self.acc());
        let context = self.b.as_cell(context);
        self.store(context, acc, self.context_slot(index));
    }

    pub(super) fn push_context(&mut self, size: u32) {
        let (parent, undefined) = (self.context(0), self.b.undefined());
        let context = if size <= MAX_INLINE_CONTEXT {
            let slots = (0..size).map(|index| (undefined, self.context_slot(index).heap));
            let values: Vec<_> =
                [(parent, surmise::ir::Heap::IMMUTABLE)].into_iter().chain(slots).collect();
            self.new_context(&values)
        } else {
            let size = self.b.i32(size as i32);
            self.help(Helper::NewContext, &[parent, size])
        };
        self.b.push_context(context);
    }

    pub(super) fn clone_context(&mut self) {
        let context = self.b.context(0);
        let copy = self.help(Helper::CloneContext, &[context]);
        self.b.pop_context();
        self.b.push_context(copy);
    }

    pub(super) fn load_cell(&mut self) -> Value {
        let acc = self.acc();
        let cell = self.b.as_cell(acc);
        self.b.load_field(Tagged, cell, Access::new(self.heaps.variable, cells::VARIABLE_VALUE))
    }

    /// Loads a value that must not be the hole.
    pub(super) fn check_initialized(&mut self, value: Value) -> Form {
        let is_initialized = self.b.is_not(value, value::HOLE);
        self.check(is_initialized, Reason::CONDITION);
        self.set_acc(value);
        Form::Special
    }

    /// The constant that a fact finds.
    pub(super) fn found(&mut self, fact: Fact, known: Known) -> Value {
        let value = match known {
            Known::Immediate(bits) => self.b.immediate(bits),
            _ => self.constant_cell(Recipe::Found(fact)),
        };
        if let Known::Function(callee) = known {
            self.hints.insert(value, Hint::Function(callee));
        }
        value
    }

    /// Builds an access to a global variable from the fact about it, and the place of its value.
    fn global(
        &mut self,
        slot: u32,
        build: impl FnOnce(&mut Self, Fact, GlobalPlan, Access),
    ) -> Form {
        match self.site(slot) {
            None => Form::Unvisited,
            Some(&Site::Global(Some(plan))) => {
                let named = self.symbols.site(self.site_key(slot));
                let fact = Fact::Global(named.like, plan);
                self.assume(fact);
                build(self, fact, plan, Access::new(named.heap, cells::VARIABLE_VALUE));
                Form::Special
            }
            Some(_) => Form::Generic,
        }
    }

    pub(super) fn load_global(&mut self, slot: u32) -> Form {
        self.global(slot, |this, fact, plan, access| {
            let value = match plan {
                GlobalPlan::Constant(known) => this.found(fact, known),
                GlobalPlan::Variable => {
                    let variable = this.b.object(this.symbols.get(Recipe::Found(fact)));
                    this.b.load_field(Tagged, variable, access)
                }
            };
            this.set_acc(value);
        })
    }

    pub(super) fn store_global(&mut self, slot: u32) -> Form {
        self.global(slot, |this, fact, _, access| {
            let (variable, acc) =
                (this.b.object(this.symbols.get(Recipe::Found(fact))), this.acc());
            this.store(variable, acc, access);
        })
    }
}
