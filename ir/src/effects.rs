//! The one query that tells optimizations what a node reads, writes and defines.

use std::hash::{Hash, Hasher};

use crate::{Access, CallInfo, Declarations, Entity, Heap, HeapRange, Node, Nodes, Type, Width};

/// A place in memory, together with the way that it is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HeapLocation {
    /// The address operand.
    pub base: Node,
    /// The distance from it.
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
        state.write_u64((self.base.index() as u64) << 32 | u64::from(self.offset as u32));
    }
}

impl HeapLocation {
    /// Whether the two are known to share no byte, on any target, whatever their heaps.
    #[inline]
    pub fn is_beside(self, other: Self) -> bool {
        let end =
            |place: Self| i64::from(place.offset) + i64::from(place.width.bytes(place.ty, 64));
        self.base == other.base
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
            depends_on_control: !op.is_pure(),
            defines: if op.is_anchored() { Defines::Nothing } else { Defines::Value },
        };
        if op.reads() || op.writes() {
            let access: Access = nodes.immediate(node);
            let args = &nodes.args[node];
            let value = if op.writes() { args[1] } else { node };
            let Access { offset, heap, width, .. } = access;
            let place = HeapLocation { base: args[0], offset, heap, width, ty: nodes.types[value] };
            effects.exits = access.trap.is_some();
            effects.defines = Defines::Location(place, value);
            if op.reads() {
                effects.reads = declarations.heaps.range(heap);
                effects.depends_on_control = !access.movable || effects.exits;
            } else {
                effects.writes = declarations.heaps.range(heap);
                effects.overwrites = Some(place);
                // Memory then holds only a part of the value.
                if width != Width::Full {
                    effects.defines = Defines::Nothing;
                }
            }
        } else if op.is_call() {
            let signature = declarations.signature(nodes.immediate::<CallInfo>(node).signature);
            effects.reads = declarations.heaps.range(signature.reads);
            effects.writes = declarations.heaps.range(signature.writes);
            effects.exits |= signature.exits;
            effects.defines = Defines::Nothing;
        }
        effects
    }

    /// The memory whose contents matter when the node runs. Whoever takes over after an exit may
    /// read anything.
    #[inline]
    pub fn observes(&self) -> HeapRange {
        if self.exits { HeapRange::WORLD } else { self.reads }
    }

    /// Whether the node has to run even if nothing uses its value.
    #[inline]
    pub fn must_run(&self) -> bool {
        self.exits || !self.writes.is_empty()
    }
}
