//! All that one compilation may know, copied on the VM's thread, and the compiler's questions to it.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use surmise::ir::{Builder, Declarations, Reason, Symbol, Type};
use surmise::jit::{Advice, Runtime};
use surmise::tiers::{self, Root};
use surmise::vm::{Callee, Description, Feedback, OnlyMethod, Pattern, Seen, Slot, Term};

use super::description::{Recipe, World};
use super::graph::{self, Start};
use crate::bytecode::{ClassId, Field, Kind, MethodId, Op, SelectorId};
use crate::feedback::{FAILED, OTHER, Profile};
use crate::vm::{Method, Vm};

/// The most methods whose feedback is copied, and so the most that can be inlined.
const METHOD_LIMIT: usize = 64;

pub struct Snapshot {
    pub world: Arc<World>,
    root: MethodId,
    start: Start,
    pub profiles: HashMap<MethodId, Vec<Profile>>,
    pub loaded: Vec<ClassId>,
    pub speculates: bool,
    inlines: bool,
}

/// The feedback of `method`, with the places where its guards have failed.
pub fn profile(method: &Method, runtime: &Runtime) -> Vec<Profile> {
    let failures = runtime.failures(method.address()).into_iter();
    for failure in failures.filter(|failure| failure.reason != Reason::UNVISITED) {
        method.sites[failure.offset as usize].note(FAILED);
    }
    method.sites.iter().map(|site| site.profile()).collect()
}

impl Snapshot {
    /// Gives nothing for a method that has failed too often to be compiled again.
    pub fn take(vm: &Vm, root: MethodId, start: Start) -> Option<Self> {
        let (world, runtime) = (Arc::clone(&vm.jit().world), vm.jit().tiers.runtime());
        let advice = Some(runtime.advice(vm.methods[root as usize].address()));
        let speculates = advice.filter(|&it| it != Advice::Interpret)? == Advice::Speculate;
        let (mut profiles, mut queue) = (HashMap::new(), VecDeque::from([root]));
        while let Some(id) = queue.pop_front().filter(|_| profiles.len() < METHOD_LIMIT) {
            profiles.entry(id).or_insert_with(|| {
                let sites = profile(&vm.methods[id as usize], runtime);
                for (&op, site) in vm.program.method(id).ops.iter().zip(&sites) {
                    queue.extend(site.targets().map(|(target, _)| match op {
                        Op::Invoke(selector) => vm.program.class(target).methods[&selector],
                        _ => target,
                    }));
                }
                sites
            });
        }
        let loaded = vm.loaded_classes().map(|class| class.id).collect();
        Some(Self { world, root, start, profiles, loaded, speculates, inlines: vm.config.inlines })
    }

    fn selector(&self, class: Symbol, slot: Slot) -> Option<&SelectorId> {
        let (owner, kind, index) = match slot {
            Slot::Virtual(index) => (class, Kind::Instance, index),
            Slot::Interface(interface, index) => (interface, Kind::Interface, index),
        };
        // That a class implements an interface tells nothing about its virtual slots.
        let owner = self.world.program.class(self.world.id(owner));
        owner.slots.get(index as usize).filter(|_| owner.kind == kind)
    }

    /// The body of `method`, if it only stores arguments in fields and gives a field or a constant.
    fn pattern(&self, method: MethodId) -> Option<Pattern> {
        let (world, code) = (&self.world, self.world.program.method(method));
        let own = |field: Field| {
            world.program.is_subclass(code.receiver?, field.owner).then(|| world.field(field))
        };
        let (mut ops, mut stores) = (&code.ops[..], Vec::new());
        while let &[Op::Local(0), Op::Local(value @ 1..), Op::SetField(field), ..] = ops {
            stores.push((1, own(field)?, Term::Argument(1 + value)));
            ops = &ops[3..];
        }
        let result = match *ops {
            [Op::Local(0), Op::GetField(it), Op::Return, ..] => {
                Term::Field(1, Type::Tagged, own(it)?)
            }
            [Op::Const(value), Op::Return] => Term::Constant(Type::Tagged, value.0),
            _ => return None,
        };
        Some(Pattern { stores, result: Some(result) })
    }
}

impl tiers::Snapshot for Snapshot {
    fn declarations(&self) -> &Arc<Declarations> {
        &self.world.declarations
    }

    fn root(&self) -> Root {
        let (world, locals) = (&self.world, self.world.program.method(self.root).locals);
        let is_called = self.start == Start::Called;
        let signature = if is_called { world.signature_of(self.root) } else { world.enter_loop };
        Root { symbol: world.symbol(Recipe::Method(self.root)), signature, locals }
    }

    fn build_root(&self, builder: &mut Builder<'_>) {
        graph::build(self, self.root, self.start, builder);
    }
}

impl surmise::vm::Vm for Snapshot {
    fn description(&self) -> &Description {
        &self.world.description
    }

    fn are_distinct(&self, _: Symbol, _: Symbol) -> bool {
        true
    }

    fn is_subclass(&self, class: Symbol, target: Symbol) -> Option<bool> {
        Some(self.world.program.is_subclass(self.world.id(class), self.world.id(target)))
    }

    fn method(&self, class: Symbol, slot: Slot) -> Option<Symbol> {
        let methods = &self.world.program.class(self.world.id(class)).methods;
        Some(self.world.symbol(Recipe::Method(*methods.get(self.selector(class, slot)?)?)))
    }

    fn only_method(&self, class: Symbol, slot: Slot) -> Option<OnlyMethod> {
        let (world, selector) = (&self.world, self.selector(class, slot)?);
        let mut all =
            self.loaded.iter().filter_map(|&it| world.program.class(it).methods.get(selector));
        let only = *all.next().filter(|&first| all.all(|other| other == first))?;
        let assumption = Some(world.symbol(Recipe::Only(only)));
        Some(OnlyMethod { method: world.symbol(Recipe::Method(only)), assumption })
    }

    fn feedback(&self, function: Symbol, position: u32) -> Feedback {
        let (id, offset) = (self.world.id(function), position as usize);
        let (kind, recipe): (_, fn(u32) -> Recipe) = match self.world.program.method(id).ops[offset]
        {
            Op::Invoke(_) => (Seen::Classes, Recipe::Class),
            _ => (Seen::Methods, Recipe::Method),
        };
        let site = self.profiles[&id][offset];
        let counts = site.targets().map(|(id, count)| (self.world.symbol(recipe(id)), count));
        Feedback { kind, counts: counts.collect(), is_partial: site.has(OTHER | FAILED) }
    }

    fn callee(&self, method: Symbol) -> Callee<'_> {
        let id = self.world.id(method);
        match self.pattern(id) {
            _ if !self.inlines => Callee::Refused("inlining is off"),
            Some(pattern) => Callee::Pattern(pattern),
            None if !self.profiles.contains_key(&id) => {
                Callee::Refused("it has not been called from here")
            }
            None => Callee::Built { locals: self.world.program.method(id).locals },
        }
    }

    fn build(&self, method: Symbol, builder: &mut Builder<'_>) {
        graph::build(self, self.world.id(method), Start::Inlined, builder);
    }

    fn can_recompile(&self) -> bool {
        self.speculates
    }
}
