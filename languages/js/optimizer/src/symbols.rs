//! Declares all the symbols and heaps that one compilation may use, since a builder cannot add any.

use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use surmise::ir::{Declarations, Entity, Heap, Symbol};
use surmise_js_bytecode::{Constant, Instruction, SlotKind, Text};
use surmise_js_runtime::tier::{
    Callee, Fact, Function, FunctionKey, GlobalPlan, Helper, Input, Known, Plan, Recipe, Shapes,
    Site, SiteKey,
};

use crate::world::World;

/// The most slots of a context that is allocated inline.
pub const MAX_INLINE_CONTEXT: u32 = 16;

/// A site that names a property or a variable.
#[derive(Clone, Copy)]
pub struct NamedSite {
    /// The first site that does the same with the same name. Sharing its facts shares their values.
    pub like: SiteKey,
    pub heap: Heap,
}

pub struct Symbols {
    pub declarations: Arc<Declarations>,
    /// The recipes of the symbols after those of the world, in order.
    recipes: IndexSet<Recipe, FxBuildHasher>,
    first: usize,
    sites: FxHashMap<SiteKey, NamedSite>,
    properties: FxHashMap<Text, Heap>,
    context_slots: FxHashMap<u32, Heap>,
}

struct Declaring<'a> {
    world: &'a World,
    declarations: Declarations,
    symbols: Symbols,
    likes: FxHashMap<(&'a Text, std::mem::Discriminant<SlotKind>), NamedSite>,
}

impl Symbols {
    pub fn declare(world: &World, input: &Input) -> Symbols {
        let (recipes, sites, properties, context_slots) = Default::default();
        let (declarations, first) =
            (Arc::clone(&world.declarations), world.declarations.symbols().len());
        let symbols = Symbols { declarations, recipes, first, sites, properties, context_slots };
        let mut this = Declaring {
            world,
            declarations: (*world.declarations).clone(),
            symbols,
            likes: FxHashMap::default(),
        };
        input
            .functions
            .iter()
            .for_each(|function| this.add(Recipe::Function(function.key), &function.name));
        this.add(Recipe::EmptyElements, "no elements");
        this.add(Recipe::ArgumentsIterator, "values");
        this.add(Recipe::ArgumentsCallee, "throwers");
        this.fact(Fact::PlainIndices, "plain indices");
        this.fact(Fact::PlainIteration, "plain iteration");
        for &(which, key) in &input.common_shapes {
            this.add(Recipe::Shape(key), &format!("{which:?} shape"));
            this.fact(Fact::Common(which, key), "common shape");
        }
        input.functions.iter().for_each(|function| this.function(function));
        Symbols { declarations: this.declarations.into(), ..this.symbols }
    }

    pub fn get(&self, recipe: Recipe) -> Symbol {
        Symbol::new(
            self.first
                + self
                    .recipes
                    .get_index_of(&recipe)
                    .expect("each recipe is declared before the build"),
        )
    }

    pub fn recipe(&self, symbol: Symbol) -> Option<Recipe> {
        match symbol.index().checked_sub(self.first) {
            Some(index) => self.recipes.get_index(index).copied(),
            None => Helper::ALL.get(symbol.index()).copied().map(Recipe::Helper),
        }
    }

    pub fn site(&self, site: SiteKey) -> NamedSite {
        self.sites[&site]
    }

    pub fn property(&self, name: &Text) -> Heap {
        self.properties[name]
    }

    pub fn context_slot(&self, index: u32) -> Heap {
        self.context_slots[&index]
    }
}

impl<'a> Declaring<'a> {
    /// Declares a symbol, whose name is only for people.
    fn add(&mut self, recipe: Recipe, name: &str) {
        let (index, is_new) = self.symbols.recipes.insert_full(recipe);
        let mut name = is_new.then(|| name.to_owned());
        while let Some(mut taken) = name.take() {
            match self.declarations.find_symbol(&taken) {
                None => _ = self.declarations.declare_symbol(taken),
                Some(_) => {
                    taken.push_str(&format!(" #{index}"));
                    name = Some(taken);
                }
            }
        }
    }

    fn fact(&mut self, fact: Fact, name: &str) {
        if fact.finds_cell() {
            self.add(Recipe::Found(fact), name);
        }
        self.add(Recipe::Holds(fact), name);
    }

    fn callee(&mut self, callee: Callee, name: &str) {
        if let Callee::Script(key) = callee {
            self.add(Recipe::Function(key), name);
        }
    }

    /// The heap with a name under a kind. The kind itself serves if the tree is full.
    fn heap(&mut self, kind: Heap, name: &str) -> Heap {
        self.declarations.heaps.child(kind, name).unwrap_or(kind)
    }

    fn property(&mut self, name: &Text) -> Heap {
        self.symbols.properties.get(name).copied().unwrap_or_else(|| {
            let heap = self.heap(self.world.heaps.property, &name.to_string());
            self.symbols.properties.insert(name.clone(), heap);
            heap
        })
    }

    fn context_slot(&mut self, index: u32) {
        if !self.symbols.context_slots.contains_key(&index) {
            let heap = self.heap(self.world.heaps.context, &format!("slot{index}"));
            self.symbols.context_slots.insert(index, heap);
        }
    }

    fn function(&mut self, function: &'a Function) {
        let (bytecode, key) = (&*function.bytecode, function.key);
        for (_, instruction) in bytecode.instructions() {
            match instruction {
                Instruction::LoadCaptured(_, index)
                | Instruction::LoadCapturedChecked(_, index, _)
                | Instruction::StoreCaptured(_, index) => self.context_slot(index),
                Instruction::PushContext(size) => {
                    (0..size.min(MAX_INLINE_CONTEXT)).for_each(|index| self.context_slot(index))
                }
                Instruction::CreateArguments => _ = self.property(&"length".into()),
                Instruction::LoadConstant(index) | Instruction::CreateClosure(index) => {
                    match &bytecode.constants[index as usize] {
                        Constant::String(_) => self.add(Recipe::Constant(key, index), "string"),
                        Constant::Function(id, name) => self.add(
                            Recipe::Function(FunctionKey { id: id.0, ..key }),
                            &name.to_string(),
                        ),
                        _ => {}
                    }
                }
                Instruction::CreateLiteral(keys, _, _, slot) => {
                    if let (Some(&Site::Literal(shape)), Constant::Keys(names)) =
                        (function.profile.site(slot), &bytecode.constants[keys as usize])
                    {
                        names.iter().for_each(|name| _ = self.property(name));
                        self.add(Recipe::Shape(shape), "shape");
                        self.fact(Fact::Literal(key, keys, shape), "literal");
                    }
                }
                _ => {}
            }
        }
        for (slot, kind) in bytecode.slot_offsets() {
            let site = SiteKey { function: key, slot };
            let name = match kind {
                SlotKind::LoadNamed { name }
                | SlotKind::StoreNamed { name, .. }
                | SlotKind::DefineNamed { name } => {
                    self.add(Recipe::Slot(site), "cache");
                    Some(name)
                }
                SlotKind::LoadGlobal { name, .. } | SlotKind::StoreGlobal { name, .. } => {
                    Some(name)
                }
                SlotKind::Private => {
                    self.add(Recipe::Slot(site), "cache");
                    None
                }
                _ => None,
            };
            match (function.profile.site(slot), name) {
                (Some(Site::Call(calls)), _) => {
                    calls.targets.iter().for_each(|&(callee, _)| self.callee(callee, "callee"));
                    if let Some(instance) = calls.instance {
                        self.add(Recipe::Shape(instance.shape), "shape");
                        self.fact(Fact::Instance(instance), "instance");
                    }
                }
                (Some(seen), Some(name)) => {
                    self.named(site, kind, &bytecode.names[name as usize], seen)
                }
                _ => {}
            }
        }
    }

    fn named(&mut self, site: SiteKey, kind: SlotKind, name: &'a Text, seen: &Site) {
        let (text, role) = (name.to_string(), (name, std::mem::discriminant(&kind)));
        let named = self.likes.get(&role).copied().unwrap_or_else(|| {
            let is_global = matches!(seen, Site::Global(_));
            NamedSite {
                like: site,
                heap: if is_global {
                    self.heap(self.world.heaps.variable, &text)
                } else {
                    self.property(name)
                },
            }
        });
        self.likes.insert(role, named);
        self.symbols.sites.insert(site, named);
        match *seen {
            Site::Global(Some(plan)) => {
                self.fact(Fact::Global(named.like, plan), &text);
                if let GlobalPlan::Constant(Known::Function(callee)) = plan {
                    self.callee(callee, &text);
                }
            }
            Site::Named(Shapes { ref cases, .. }) => {
                for &case in cases {
                    self.add(Recipe::Shape(case.shape), "shape");
                    self.fact(Fact::Access(named.like, case), &text);
                    match case.plan {
                        Plan::Constant(Known::Function(callee)) | Plan::Accessor(callee) => {
                            self.callee(callee, &text)
                        }
                        Plan::Add(_, next) => self.add(Recipe::Shape(next), "shape"),
                        _ => {}
                    }
                }
            }
            _ => {}
        }
    }
}
