//! What guards and branches have shown about values, during a walk in dominator order.
//!
//! Each value has a list of facts, each with the block from which on it holds. A question looks at
//! a bounded number of them.

use surmise_ir::{Block, Column, Dominators, Entity, Node, Nodes, Op, Symbol, Type};

use crate::fold_managed::passes;
use crate::vm::Vm;

/// The most facts that one question looks at.
const BUDGET: usize = 16;

surmise_ir::entity! {
    struct Link = "fact";
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Fact {
    /// As a condition, it has this outcome.
    Outcome(bool),
    /// It equals this floating node.
    Is(Node),
    /// It does not.
    IsNot(Node),
    /// It passes this test of tagged values.
    Passes(Op),
    /// As a class it is this one or a subclass; as an object, null or an instance of such a class.
    Within(Symbol),
}

#[derive(Debug, Default)]
pub(crate) struct Knowledge {
    latest: Column<Node, Link>,
    links: Column<Link, (Link, Block, Fact)>,
}

/// Where a question is asked.
#[derive(Clone, Copy)]
pub(crate) struct Here<'a> {
    pub(crate) nodes: &'a Nodes,
    pub(crate) dominators: &'a Dominators,
    pub(crate) block: Block,
    pub(crate) vm: &'a dyn Vm,
}

impl Knowledge {
    pub(crate) fn reset(&mut self) {
        self.latest.clear();
        self.links.clear();
    }

    /// Learns that `condition` has this outcome from `block` on.
    pub(crate) fn learn(&mut self, nodes: &Nodes, block: Block, condition: Node, outcome: bool) {
        let (op, args) = (nodes.ops[condition], &nodes.args[condition]);
        let (about, fact) = match (op, args) {
            (Op::Eq | Op::Ne, &[x, y]) if is_fixed(nodes, x) != is_fixed(nodes, y) => {
                let (x, y) = if is_fixed(nodes, x) { (y, x) } else { (x, y) };
                (x, if outcome == (op == Op::Eq) { Fact::Is(y) } else { Fact::IsNot(y) })
            }
            (Op::IsInt | Op::IsNumber | Op::IsRef, &[tagged]) if outcome => {
                (tagged, Fact::Passes(op))
            }
            (Op::IsSubclass, &[class, target]) if outcome && nodes.ops[target] == Op::Symbol => {
                (class, Fact::Within(nodes.immediate(target)))
            }
            _ => (condition, Fact::Outcome(outcome)),
        };
        self.add(nodes.unrefined(about), block, fact);
    }

    /// Learns what a `refine` says, or what all operands of a phi have in common.
    pub(crate) fn learn_class(&mut self, here: Here<'_>, node: Node) {
        let nodes = here.nodes;
        let stated =
            |&value: &Node| (nodes.ops[value] == Op::Refine).then(|| nodes.immediate(value));
        let mut sources =
            nodes.args[node].iter().filter(|&&arg| arg != node && nodes.ops[arg] != Op::Const);
        let wider = |a: Symbol, b: Symbol| {
            [(a, b), (b, a)].into_iter().find(|&(a, b)| is_subclass(here.vm, a, b)).map(|it| it.1)
        };
        let common = || {
            let first = stated(sources.next()?)?;
            sources.try_fold(first, |class, arg| wider(class, stated(arg)?))
        };
        if let Some(class) = stated(&node).or_else(common) {
            self.add(nodes.unrefined(node), here.block, Fact::Within(class));
        }
    }

    /// The floating node that `value` is known to equal.
    #[inline]
    pub(crate) fn constant(&self, here: Here<'_>, value: Node) -> Option<Node> {
        self.about(here, value)
            .find_map(|fact| if let Fact::Is(known) = fact { Some(known) } else { None })
    }

    /// The classes that `class` is known to be or to extend.
    pub(crate) fn bounds<'a>(
        &'a self,
        here: Here<'a>,
        class: Node,
    ) -> impl Iterator<Item = Symbol> + 'a {
        let (nodes, field) = (here.nodes, here.vm.description().classes.field);
        let object =
            nodes.matches(class, Op::LoadField).filter(|_| Some(nodes.immediate(class)) == field);
        let of_object =
            object.into_iter().flat_map(move |[object]| self.about(here, nodes.unrefined(object)));
        let facts = self.about(here, class).chain(of_object);
        facts.filter_map(|fact| if let Fact::Within(bound) = fact { Some(bound) } else { None })
    }

    /// The outcome that `condition` is known to have.
    pub(crate) fn decide(&self, here: Here<'_>, condition: Node) -> Option<bool> {
        let Here { nodes, vm, .. } = here;
        let recalled = self.about(here, condition).find_map(|fact| match fact {
            Fact::Outcome(outcome) => Some(outcome),
            _ => None,
        });
        let known = |value| self.constant(here, value).unwrap_or(value);
        recalled.or_else(|| match (nodes.ops[condition], &nodes.args[condition]) {
            (op @ (Op::Eq | Op::Ne), &[x, y]) => {
                Some(self.are_equal(here, known(x), known(y))? == (op == Op::Eq))
            }
            (test @ (Op::IsInt | Op::IsNumber | Op::IsRef), &[tagged]) => {
                self.passes(here, test, known(tagged))
            }
            (Op::IsSubclass, &[class, target]) => {
                let target = symbol(nodes, known(target))?;
                match symbol(nodes, known(class)) {
                    Some(exact) => vm.is_subclass(exact, target),
                    None => self
                        .bounds(here, class)
                        .any(|bound| is_subclass(vm, bound, target))
                        .then_some(true),
                }
            }
            _ => None,
        })
    }

    fn are_equal(&self, here: Here<'_>, x: Node, y: Node) -> Option<bool> {
        let Here { nodes, vm, .. } = here;
        let excludes = |a, b| {
            let held = nodes.matches(a, Op::Box).map(|[held]| nodes.types[held]);
            let holds_other =
                || Some(vm.description().tagging.as_ref()?.held(nodes.constant(b)?) != held);
            self.about(here, a).any(|fact| fact == Fact::IsNot(b))
                || (held.is_some() && holds_other() == Some(true))
        };
        match (nodes.ops[x], nodes.ops[y]) {
            _ if x == y => Some(true),
            // Two addresses that differ may not on 32 bits.
            (Op::Const, Op::Const) if nodes.types[x] != Type::Ptr => {
                Some(nodes.constant(x) == nodes.constant(y))
            }
            (Op::Symbol, Op::Symbol) | (Op::Object, Op::Object) | (Op::Id, Op::Id) => {
                vm.are_distinct(nodes.immediate(x), nodes.immediate(y)).then_some(false)
            }
            _ => (excludes(x, y) || excludes(y, x)).then_some(false),
        }
    }

    fn passes(&self, here: Here<'_>, test: Op, tagged: Node) -> Option<bool> {
        if let Some(bits) = here.nodes.constant(tagged) {
            return Some(passes(test, here.vm.description().tagging.as_ref()?.held(bits)));
        }
        self.about(here, tagged).find_map(|fact| match (fact, test) {
            (Fact::Passes(Op::IsNumber), Op::IsInt) => None,
            (Fact::Passes(passed), _) => Some((passed == Op::IsRef) == (test == Op::IsRef)),
            _ => None,
        })
    }

    fn add(&mut self, value: Node, block: Block, fact: Fact) {
        self.latest.grow(value.index() + 1, Link::NONE);
        self.latest[value] = self.links.push((self.latest[value], block, fact));
    }

    #[inline]
    fn about<'a>(&'a self, here: Here<'a>, value: Node) -> impl Iterator<Item = Fact> + 'a {
        let first = self.latest.get(value).and_then(|link| link.some());
        let links = std::iter::successors(first, |&link| self.links[link].0.some()).take(BUDGET);
        links.map(|link| self.links[link]).filter_map(move |(_, block, fact)| {
            here.dominators.dominates(block, here.block).then_some(fact)
        })
    }
}

/// The symbol that `node` is the address of.
pub(crate) fn symbol(nodes: &Nodes, node: Node) -> Option<Symbol> {
    (nodes.ops[node] == Op::Symbol).then(|| nodes.immediate(node))
}

fn is_subclass(vm: &dyn Vm, class: Symbol, target: Symbol) -> bool {
    class == target || vm.is_subclass(class, target) == Some(true)
}

/// Whether `node` has one value throughout the program.
pub(crate) fn is_fixed(nodes: &Nodes, node: Node) -> bool {
    matches!(nodes.ops[node], Op::Const | Op::Symbol | Op::Object | Op::Id)
}
