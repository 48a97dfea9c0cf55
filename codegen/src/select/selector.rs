//! A target's view of the node being selected.

use surmise_ir::{Access, Block, Node, Nodes, Op, Type, Width};

use super::{Constraint, Demand, Operand, Output, Selection, Shape};
use crate::location::Location;
use crate::regalloc::NextUse;
use crate::{Class, Input, Machine, RegSet};

/// What a condition asks.
#[derive(Clone, Copy, Debug)]
pub enum Test {
    /// Whether the comparison with this opcode holds for the two values.
    Compare(Op, Node, Node),
    /// Whether a value that is not a float has any bit set.
    NonZero(Node),
}

/// A condition, with the nodes that only restate it taken off.
#[derive(Clone, Copy, Debug)]
pub struct Condition {
    /// The question.
    pub test: Test,
    /// Whether the condition holds when the answer is no.
    pub negated: bool,
    /// Whether nothing else asks this question, so that its operands may be folded in turn.
    pub is_exclusive: bool,
}

/// Takes a target's declarations about one node.
///
/// Operands and temporaries are numbered in the order in which they are declared.
pub struct Selector<'a> {
    /// The function's nodes.
    pub nodes: &'a Nodes,
    pub(super) machine: &'a Machine,
    pub(super) input: Input<'a>,
    pub(super) selection: &'a mut Selection,
    pub(super) node: Node,
    pub(super) shape: Shape,
}

impl<'a> Selector<'a> {
    pub(super) fn new(
        machine: &'a Machine,
        input: Input<'a>,
        selection: &'a mut Selection,
    ) -> Self {
        let nodes = &input.function.nodes;
        Self { nodes, machine, input, selection, node: Node::NONE, shape: Shape::default() }
    }

    #[inline]
    pub(super) fn start(&mut self, node: Node) {
        let [low, high] = self.selection.halves.get(node).copied().unwrap_or_default();
        (self.node, self.shape) =
            (node, Shape { result: low.some().unwrap_or(node), high, ..Shape::default() });
    }

    #[inline]
    pub(super) fn finish(&mut self, block: Block) {
        self.selection.shapes[self.node] = self.shape;
        self.selection.order.push(block, self.node);
        if self.shape.is_call {
            self.selection.calling.insert(block);
        }
    }

    /// If `node` is a half that its wide operand defines, notes that it is wanted.
    #[inline]
    pub(super) fn is_defined_by_whole(&mut self, node: Node) -> bool {
        let op = self.nodes.ops[node];
        let is_half = matches!(op, Op::Low | Op::High)
            && self.nodes.ops[self.nodes.args[node][0]] != Op::Pair;
        if is_half {
            let whole = self.nodes.args[node][0];
            self.selection.halves[whole][usize::from(op == Op::High)] = node;
            self.want(whole);
        }
        is_half
    }

    /// The lower and upper half of a wide operand, on a target that splits them.
    #[inline]
    pub fn pair(&self, wide: Node) -> [Node; 2] {
        self.nodes.matches(wide, Op::Pair).expect("splitting leaves wide operands only as pairs")
    }

    /// Whether anything uses the upper half of this wide node. If not, it gets no register.
    #[inline]
    pub fn wants_high(&self) -> bool {
        self.shape.high != Node::NONE
    }

    /// Declares the next operand.
    #[inline]
    pub fn operand(&mut self, value: Node, constraint: Constraint) {
        if let Constraint::Fixed(reg) = constraint {
            self.clobber(reg.into());
        }
        self.demand(value, Demand::Operand(constraint));
    }

    /// Declares a temporary register, which differs from all operands and the result.
    pub fn temp(&mut self, class: Class) {
        self.add(Node::NONE, Demand::Temp(class));
    }

    /// Declares that the node destroys `registers`. Operands that are not fixed stay out of them.
    #[inline]
    pub fn clobber(&mut self, registers: RegSet) {
        self.shape.clobbers |= registers;
        self.shape.is_constrained = true;
    }

    /// Declares where the result goes. A fixed register must be declared as destroyed too.
    #[inline]
    pub fn output(&mut self, output: Output) {
        self.shape.output = output;
    }

    /// Whether `value` has one user and is in the same block, so folding it repeats no work.
    #[inline]
    pub fn is_exclusive(&self, value: Node) -> bool {
        self.selection.usage[value].users == 1
            && self.nodes.blocks[value] == self.nodes.blocks[self.node]
    }

    /// The operands of `value`, if it is an exclusive `op`.
    #[inline]
    pub fn exclusive<const N: usize>(&self, value: Node, op: Op) -> Option<[Node; N]> {
        self.nodes.matches(value, op).filter(|_| self.is_exclusive(value))
    }

    /// The address and access of `value`, if it is a load that could be done as part of this node:
    /// it has no other user, and no write, exit or call comes between.
    ///
    /// Any folded node between the two must be exclusive.
    #[inline]
    pub fn foldable_load(&self, value: Node) -> Option<(Node, Access)> {
        let [address] = self.nodes.matches(value, Op::Load)?;
        let (load, user) = (self.selection.usage[value], self.selection.usage[self.node]);
        (load.users == 1 && load.epoch + u32::from(load.must_run) == user.epoch)
            .then(|| (address, self.nodes.immediate(value)))
    }

    /// Like [`foldable_load`](Self::foldable_load), for a load of the whole value.
    #[inline]
    pub fn foldable_full_load(&self, value: Node) -> Option<(Node, Access)> {
        self.foldable_load(value).filter(|(_, access)| access.width == Width::Full)
    }

    /// Declares that this node does the foldable `load`, and raises its trap.
    #[inline]
    pub fn absorb(&mut self, load: Node) {
        let usage = &mut self.selection.usage[load];
        usage.is_wanted = false;
        if usage.must_run {
            self.shape.faults_as = load;
        }
    }

    /// What the `i32` operand `value` asks when it is used as a condition.
    #[inline]
    pub fn condition(&self, value: Node) -> Condition {
        let is_exclusive = self.is_exclusive(value);
        let mut condition = Condition { test: Test::NonZero(value), negated: false, is_exclusive };
        // Folding leaves no more than a comparison with zero around another comparison.
        for _ in 0..2 {
            match condition.test {
                Test::NonZero(value) if self.nodes.ops[value].is_comparison() => {
                    let inner = self.comparison(value);
                    condition.is_exclusive &= self.is_exclusive(value);
                    condition.negated ^= inner.negated;
                    condition.test = inner.test;
                }
                _ => break,
            }
        }
        condition
    }

    /// What the comparison node `value` asks.
    #[inline]
    pub fn comparison(&self, value: Node) -> Condition {
        let (op, args) = (self.nodes.ops[value], &self.nodes.args[value]);
        let (test, negated) = match op {
            Op::Eq | Op::Ne if self.nodes.constant(args[1]) == Some(0) => {
                (Test::NonZero(args[0]), op == Op::Eq)
            }
            _ => (Test::Compare(op, args[0], args[1]), false),
        };
        Condition { test, negated, is_exclusive: true }
    }

    /// Parts a `ptr` into a value and a constant, which is added to `offset` if the sum fits.
    #[inline]
    pub fn base_and_offset(&self, address: Node, offset: i32) -> (Node, i32) {
        let folded = self.nodes.matches_constant(address, Op::Add).and_then(|(base, constant)| {
            Some((base, offset.checked_add(constant.try_into().ok()?)?))
        });
        folded.unwrap_or((address, offset))
    }

    /// The terms of `address`, if it is a sum that is worth folding into an access.
    #[inline]
    pub fn address_terms(&self, address: Node) -> Option<[Node; 2]> {
        // Folding a shared sum keeps two values alive instead of one, unless one costs no register.
        self.nodes.matches(address, Op::Add).filter(|terms| {
            self.is_exclusive(address)
                || terms.iter().any(|&term| self.nodes.ops[term] == Op::Pinned)
        })
    }

    /// The operand of `value` if a register holds the same bits for both, else `value`.
    #[inline]
    pub fn unextended(&self, value: Node) -> Node {
        match (self.nodes.ops[value], &self.nodes.args[value]) {
            (Op::Zext, &[narrow]) => narrow,
            (Op::Bitcast, &[from])
                if [from, value].iter().all(|&it| self.nodes.types[it].is_traced()) =>
            {
                from
            }
            _ => self.holder(value),
        }
    }

    /// The traced value whose bits `value` is, if it still has them here, else `value`.
    #[inline]
    pub fn holder(&self, value: Node) -> Node {
        let (types, usage) = (&self.nodes.types, &self.selection.usage);
        // After a call, the traced value may have other bits than it had.
        let is_current = |&[traced]: &[Node; 1]| {
            types[traced].is_traced()
                && !types[value].is_traced()
                && usage[value].epoch == usage[self.node].epoch
        };
        self.nodes.matches(value, Op::Bitcast).filter(is_current).map_or(value, |[traced]| traced)
    }

    /// The operand of `value`, if it is an exclusive complement.
    #[inline]
    pub fn inverted(&self, value: Node) -> Option<Node> {
        let (operand, mask) = self.nodes.matches_constant(value, Op::Xor)?;
        (mask == -1 && self.is_exclusive(value)).then_some(operand)
    }

    /// Whether values of type `ty` are 64 bits wide.
    #[inline]
    pub fn is_wide(&self, ty: Type) -> bool {
        ty.bits(self.machine.pointer_bits) == 64
    }

    /// Declares the values of a frame state: those of fields, then those of frames, innermost first.
    pub(super) fn state(&mut self, state: Node) {
        let nodes = self.nodes;
        let fields = nodes.wrappers(state).filter(|&node| nodes.ops[node] == Op::RebuildField);
        let frames = nodes.frames(state).map(|frame| nodes.split_caller(&nodes.args[frame]).1);
        for value in fields.map(|field| &nodes.args[field][2..]).chain(frames).flatten() {
            for &part in parts(nodes, value).iter().filter(|&&part| !is_spelled_out(nodes, part)) {
                self.demand(part, Demand::State);
            }
        }
        self.selection.frame.needs_link = true;
    }

    #[inline]
    pub(super) fn demand(&mut self, value: Node, demand: Demand) {
        self.want(value);
        self.add(value, demand);
    }

    #[inline]
    pub(super) fn want(&mut self, value: Node) {
        // This node may have reached `value` through a shared one, which must not absorb it now.
        let usage = &mut self.selection.usage[value];
        (usage.is_wanted, usage.users) = (true, u8::MAX);
    }

    #[inline]
    fn add(&mut self, value: Node, demand: Demand) {
        let operand = Operand { value, demand, next: NextUse::NEVER, location: Location::Nowhere };
        self.selection.operands.push(self.node, operand);
    }
}

/// The values that stand for `value` in registers: itself, its halves, or what it would box.
#[inline]
pub(crate) fn parts<'a>(nodes: &'a Nodes, value: &'a Node) -> &'a [Node] {
    match nodes.ops[*value] {
        Op::Pair | Op::Boxed => &nodes.args[*value],
        _ => std::slice::from_ref(value),
    }
}

/// Whether a table can tell what `value` is, so that a state need not keep it anywhere.
#[inline]
pub(crate) fn is_spelled_out(nodes: &Nodes, value: Node) -> bool {
    nodes.ops[value].floats() && nodes.ops[value] != Op::Pinned
}
