//! The allocator's model of the registers at one point of its walk.

use surmise_ir::{Column, Node, Nodes, Op};

use super::NextUse;
use crate::location::Location;
use crate::{Machine, Reg, RegSet};

/// A value in a register, at the edge of a block.
#[derive(Clone, Copy, Debug)]
pub(super) struct Held {
    pub(super) value: Node,
    pub(super) reg: Reg,
    pub(super) is_dirty: bool,
}

/// A live value is in at most one register. If it is in none, or is not dirty, its slot holds it.
#[derive(Debug)]
pub(super) struct RegisterFile {
    values: [Node; Reg::COUNT],
    next: [NextUse; Reg::COUNT],
    pub(super) occupied: RegSet,
    /// Registers whose value would be lost unless it were stored.
    pub(super) dirty: RegSet,
    /// Every register that has held anything.
    pub(super) used: RegSet,
    /// The register that each value is in or was last in, or that a phi's operands have agreed on.
    pub(super) homes: Column<Node, Option<Reg>>,
}

impl Default for RegisterFile {
    fn default() -> Self {
        let (occupied, dirty, used, homes) = Default::default();
        let (values, next) = ([Node::NONE; _], [NextUse::NEVER; _]);
        Self { values, next, occupied, dirty, used, homes }
    }
}

impl RegisterFile {
    pub(super) fn reset(&mut self, nodes: usize) {
        self.release(self.occupied);
        self.used = RegSet::EMPTY;
        self.homes.reset(nodes, None);
    }

    #[inline]
    pub(super) fn value(&self, reg: Reg) -> Node {
        self.values[reg.index()]
    }

    #[inline]
    pub(super) fn next(&self, reg: Reg) -> NextUse {
        self.next[reg.index()]
    }

    #[inline]
    pub(super) fn set_next(&mut self, reg: Reg, next: NextUse) {
        self.next[reg.index()] = next;
    }

    #[inline]
    pub(super) fn find(&self, value: Node) -> Option<Reg> {
        self.homes[value].filter(|&reg| self.value(reg) == value && self.occupied.contains(reg))
    }

    #[inline]
    pub(super) fn occupy(&mut self, reg: Reg, value: Node, next: NextUse, is_dirty: bool) {
        self.values[reg.index()] = value;
        self.next[reg.index()] = next;
        self.homes[value] = Some(reg);
        self.occupied |= reg;
        self.used |= reg;
        if is_dirty {
            self.dirty |= reg;
        }
    }

    #[inline]
    pub(super) fn release(&mut self, registers: impl Into<RegSet> + Copy) {
        self.occupied -= registers;
        self.dirty -= registers;
    }

    pub(super) fn contents(&self) -> impl Iterator<Item = Held> {
        let held = |reg| Held { value: self.value(reg), reg, is_dirty: self.dirty.contains(reg) };
        self.occupied.into_iter().map(held)
    }

    /// Starts over with `contents`, whose next uses are the caller's to set.
    pub(super) fn restore(&mut self, contents: &[Held]) {
        self.release(self.occupied);
        for &Held { value, reg, is_dirty } in contents {
            self.occupy(reg, value, NextUse::NEVER, is_dirty);
        }
    }

    /// The best place to read `value` from.
    #[inline]
    pub(super) fn locate(&self, machine: &Machine, nodes: &Nodes, value: Node) -> Location {
        self.find(value).map_or_else(
            || match nodes.ops[value] {
                Op::Pinned => Location::Reg(machine.pinned[nodes.immediates[value] as usize]),
                op if op.floats() => Location::Constant(value),
                _ => Location::Slot(value),
            },
            Location::Reg,
        )
    }
}
