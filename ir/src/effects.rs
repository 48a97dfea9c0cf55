//! The one query that tells optimizations what a node reads, writes and defines.

use std::hash::{Hash, Hasher};

use crate::{
    Access, CallInfo, Convention, Declarations, Entity, Heap, HeapRange, Node, Nodes, Op, Type,
    Width,
};

/// A place in memory, together with the way that it is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HeapLocation {
    /// The address operand.
    pub base: Node,
    /// The index of an element, or [`Node::NONE`].
    pub index: Node,
    /// The distance from the two.
    pub offset: i32,
    /// The heap that holds the place.
    pub heap: Heap,
    /// How much is accessed, and how it is widened.
    pub width: Width,
    /// The type of the value.
    pub ty: Type,
}

impl Hash for HeapLocation {
    /// Locations seldom differ in anything but their address.
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        let within = self.offset as u32 ^ (self.index.index() as u32).rotate_left(16);
        state.write_u64((self.base.index() as u64) << 32 | u64::from(within));
    }
}

impl HeapLocation {
    /// Whether the two are known to share no byte, on any target, whatever their heaps.
    #[inline]
    pub fn is_beside(self, other: Self) -> bool {
        let end =
            |place: Self| i64::from(place.offset) + i64::from(place.width.bytes(place.ty, 64));
        // Equal indices lead equally far only among elements of one size.
        let has_same_stride = || (self.width, self.ty) == (other.width, other.ty);
        (self.base, self.index) == (other.base, other.index)
            && (self.index == Node::NONE || has_same_stride())
            && (end(self) <= other.offset.into() || end(other) <= self.offset.into())
    }
}

/// What is known once a node has run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Defines {
    /// Nothing that another node could reuse.
    Nothing,
    /// The outcome of its opcode, type, operands and immediate: an equal node would add nothing.
    Value,
    /// That a load of the location gives this value.
    Location(HeapLocation, Node),
}

/// Everything that a node does, beside giving its value.
///
/// Two pseudo-heaps stand for what no load can see: where objects lie and which of them need
/// barriers, and which assumptions hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Effects {
    /// The memory that its value depends on.
    pub reads: HeapRange,
    /// The memory that it may change.
    pub writes: HeapRange,
    /// The one location that it writes, if that is known.
    pub overwrites: Option<HeapLocation>,
    /// It may leave the function, by a trap, a throw, a return or a deoptimization.
    pub exits: bool,
    /// It writes the collector's pseudo-heap: objects may move, and none is fresh afterwards.
    pub collects: bool,
    /// It writes the assumptions' pseudo-heap, so the code may be invalid afterwards.
    pub invalidates: bool,
    /// It has to run although it neither writes nor exits.
    pub is_kept: bool,
    /// It is valid only under the branches and checks that lead to it.
    pub depends_on_control: bool,
    /// What it makes known.
    pub defines: Defines,
}

impl Effects {
    /// The effects of `node`.
    #[inline(always)]
    pub fn of(nodes: &Nodes, declarations: &Declarations, node: Node) -> Self {
        let op = nodes.ops[node];
        let mut effects = Self {
            reads: HeapRange::EMPTY,
            writes: HeapRange::EMPTY,
            overwrites: None,
            exits: op.exits(),
            collects: false,
            invalidates: false,
            is_kept: false,
            depends_on_control: !op.is_pure(),
            defines: if op.is_anchored() { Defines::Nothing } else { Defines::Value },
        };
        if op.has_rare_effects() {
            return effects.managed(nodes, declarations, node);
        } else if op.reads() || op.writes() {
            effects.access(nodes, declarations, node, nodes.args[node][0], Node::NONE);
        } else if op.is_call() {
            effects.declared(declarations, nodes.immediate(node));
        } else if op.is_pure() && nodes.reveals_address(nodes.inst(node)) {
            // It reads the collector's pseudo-heap, in which nothing is ever known.
            effects.defines = Defines::Nothing;
        }
        effects
    }

    fn managed(mut self, nodes: &Nodes, declarations: &Declarations, node: Node) -> Self {
        let (op, args) = (nodes.ops[node], &nodes.args[node]);
        (self.collects, self.invalidates, self.is_kept) =
            (op.collects(), op.invalidates(), op.is_kept());
        if op.fences() {
            (self.reads, self.writes) = (HeapRange::WORLD, HeapRange::WORLD);
        } else if op.reads() || op.writes() {
            let index = if op.is_indexed() { args[1] } else { Node::NONE };
            self.access(nodes, declarations, node, nodes.unrefined(args[0]), index);
            // What initializes an immutable field writes no heap.
            self.is_kept = op.writes();
        } else if op.applies() {
            self.declared(declarations, nodes.immediate(node));
            if self.reads.is_empty() && self.writes.is_empty() && !self.collects {
                self.defines = Defines::Value;
            }
        }
        self
    }

    #[inline(always)]
    fn access(
        &mut self,
        nodes: &Nodes,
        declarations: &Declarations,
        node: Node,
        base: Node,
        index: Node,
    ) {
        let Access { offset, heap, width, trap, movable } = nodes.immediate(node);
        let value = match nodes.args[node] {
            [.., stored] if nodes.ops[node].writes() => stored,
            _ => node,
        };
        let place = HeapLocation { base, index, offset, heap, width, ty: nodes.types[value] };
        self.exits = trap.is_some();
        self.defines = Defines::Location(place, value);
        if value == node {
            self.reads = declarations.heaps.range(heap);
            self.depends_on_control = !movable || self.exits;
        } else {
            self.writes = declarations.heaps.range(heap);
            self.overwrites = Some(place);
            // Memory then holds only a part of the value.
            if width != Width::Full {
                self.defines = Defines::Nothing;
            }
        }
    }

    #[inline(always)]
    fn declared(&mut self, declarations: &Declarations, call: CallInfo) {
        let signature = declarations.signature(call.signature);
        self.reads = declarations.heaps.range(signature.reads);
        self.writes = declarations.heaps.range(signature.writes);
        self.exits |= signature.exits;
        self.collects = signature.convention != Convention::C;
        self.invalidates = self.collects && signature.writes == Heap::WORLD;
        self.defines = Defines::Nothing;
    }

    /// A quick test that holds for every node that [`overwrites`](Self::overwrites) a location.
    #[inline]
    pub fn may_overwrite(nodes: &Nodes, node: Node) -> bool {
        nodes.ops[node].writes()
    }

    /// Whether `node` is a call that may break assumptions, and has no state to leave the code by.
    pub fn is_stateless_break(nodes: &Nodes, declarations: &Declarations, node: Node) -> bool {
        matches!(nodes.ops[node], Op::Call | Op::Invoke)
            && nodes.split_state(&nodes.args[node]).1.is_none()
            && Self::of(nodes, declarations, node).invalidates
    }

    /// The memory whose contents matter when the node runs. A collector, and whoever takes over
    /// after an exit, may read anything.
    #[inline]
    pub fn observes(&self) -> HeapRange {
        if self.exits || self.collects { HeapRange::WORLD } else { self.reads }
    }

    /// Whether the node has to run even if nothing uses its value.
    #[inline]
    pub fn must_run(&self) -> bool {
        self.exits || self.is_kept || !self.writes.is_empty()
    }
}
