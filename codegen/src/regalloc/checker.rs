//! Proves an allocation right by running it on names instead of values.
//!
//! It tracks which values each place is sure to hold, and checks every operand against that. It
//! uses none of the allocator's analyses: only the demands of selection, and the moves and places
//! that the emitter will see.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use surmise_ir::{Block, Column, Node, Nodes, Op};
use surmise_passes::Edge;

use super::Allocation;
use crate::moves::Move;
use crate::select::{Constraint, Demand, Operand, Output, Selection};
use crate::{Class, Error, Input, Machine, Place, RegSet};

type Names = SmallVec<[Node; 2]>;

/// The values that each place is sure to hold.
#[derive(Clone, Debug, Default)]
struct Contents(FxHashMap<Place, Names>);

impl Contents {
    fn holds(&self, place: Place, value: Node) -> bool {
        place == Place::Constant(value)
            || self.0.get(&place).is_some_and(|names| names.contains(&value))
    }

    fn retain(&mut self, mut keep: impl FnMut(Place, Node) -> bool) {
        self.0.retain(|&place, names| {
            names.retain(|&mut value| keep(place, value));
            !names.is_empty()
        });
    }

    /// Keeps what `other` holds too, and tells whether anything was lost.
    fn meet(&mut self, other: &Self) -> bool {
        let mut changed = false;
        self.retain(|place, value| {
            changed |= !other.holds(place, value);
            other.holds(place, value)
        });
        changed
    }
}

struct Checker<'a> {
    machine: &'a Machine,
    input: Input<'a>,
    nodes: &'a Nodes,
    selection: &'a Selection,
    allocation: &'a Allocation,
    pinned: Contents,
    /// The registers that the function may change.
    writable: RegSet,
}

pub(crate) fn check(
    machine: &Machine,
    input: Input<'_>,
    selection: &Selection,
    allocation: &Allocation,
) -> Result<(), Error> {
    let Input { function, declarations, flow, layout, .. } = input;
    let nodes = &function.nodes;
    let mut pinned = Contents::default();
    for node in nodes.ops.keys().filter(|&node| nodes.ops[node] == Op::Pinned) {
        let reg = machine.pinned[nodes.immediates[node] as usize];
        pinned.0.entry(Place::Reg(reg)).or_default().push(node);
    }
    let preserved = machine.abi(declarations.signature(function.signature).convention).preserved;
    let unsaved = (preserved | RegSet::of(machine.link.as_slice())) - allocation.frame.layout.saved;
    let writable = machine.available(declarations) - unsaved;
    let checker = Checker { machine, input, nodes, selection, allocation, pinned, writable };

    // Knowledge only shrinks, so an operand that fails on the way would also fail at the end.
    let mut entries = Column::<Block, Option<Contents>>::default();
    entries.reset(function.graph.len(), None);
    entries[Block::ENTRY] = Some(checker.pinned.clone());
    let mut work = BTreeSet::from([0]);
    while let Some(rank) = work.pop_first() {
        let block = flow.order[rank as usize];
        let has_one_way_in = function.graph.predecessors[block].len() < 2;
        let entry = if has_one_way_in { entries[block].take() } else { entries[block].clone() };
        let exit = checker.block(block, entry.unwrap_or_default())?;
        for &edge in &layout.edges[block] {
            let arriving = checker.edge(edge, exit.clone());
            let changed = match &mut entries[edge.to] {
                Some(known) => known.meet(&arriving),
                unknown => unknown.replace(arriving).is_none(),
            };
            if changed {
                work.insert(flow.ranks[edge.to]);
            }
        }
    }
    Ok(())
}

impl Checker<'_> {
    fn block(&self, block: Block, mut contents: Contents) -> Result<Contents, Error> {
        for &phi in &self.input.function.phis[block] {
            self.allocation
                .store_after(self.nodes, phi)
                .into_iter()
                .for_each(|s| self.copy(&mut contents, s));
        }
        for &node in &self.selection.order[block] {
            self.allocation.moves_before(node).for_each(|step| self.copy(&mut contents, step));
            self.node(node, &mut contents)
                .map_err(|problem| Error::Allocation { node, problem })?;
            let results = self.selection.shapes[node].results();
            results
                .filter_map(|v| self.allocation.store_after(self.nodes, v))
                .for_each(|s| self.copy(&mut contents, s));
        }
        Ok(contents)
    }

    fn edge(&self, edge: Edge, mut contents: Contents) -> Contents {
        self.allocation.moves_on(edge).iter().for_each(|&step| self.copy(&mut contents, step));
        let phis = &self.input.function.phis[edge.to];
        let receives = |&phi: &Node| {
            let place = self.allocation.result(phi);
            contents.holds(place, self.nodes.args[phi][edge.index as usize]).then_some((place, phi))
        };
        let received: Vec<_> = phis.iter().filter_map(receives).collect();
        if !phis.is_empty() {
            let is_redefined =
                |value| self.nodes.ops[value] == Op::Phi && self.nodes.blocks[value] == edge.to;
            contents.retain(|_, value| !is_redefined(value));
        }
        received
            .into_iter()
            .for_each(|(place, phi)| contents.0.entry(place).or_default().push(phi));
        contents
    }

    fn copy(&self, contents: &mut Contents, Move { ty, from, to }: Move<Place>) {
        let mut names = match from {
            Place::Constant(node) => smallvec![node],
            _ => contents.0.get(&from).cloned().unwrap_or_default(),
        };
        names.retain(|&mut value| self.nodes.types[value] == ty);
        if let Place::Stack(offset) = to {
            // A slot of eight bytes overlaps two of four.
            let is_wide = |ty: surmise_ir::Type| ty.bits(self.machine.pointer_bits) == 64;
            if is_wide(ty) {
                contents.0.remove(&Place::Stack(offset + 4));
            }
            if let Some(below) = contents.0.get_mut(&Place::Stack(offset.wrapping_sub(4))) {
                below.retain(|&mut value| !is_wide(self.nodes.types[value]));
            }
        }
        contents.0.insert(to, names);
    }

    fn node(&self, node: Node, contents: &mut Contents) -> Result<(), String> {
        let (shape, operands) = (self.selection.shapes[node], &self.selection.operands[node]);
        let result = (shape.output != Output::None).then(|| self.allocation.result(shape.result));
        let place = |operand: &Operand| self.allocation.place(operand.location);
        let holds = |contents: &Contents, operand: &Operand| {
            let Operand { value, .. } = operand;
            let problem = || format!("{:?} does not hold {value}", place(operand));
            contents.holds(place(operand), *value).then_some(()).ok_or_else(problem)
        };
        for (index, operand) in operands.iter().enumerate() {
            let shares =
                |(other, o): (usize, &Operand)| other != index && place(o) == place(operand);
            let is_alone = || !operands.iter().enumerate().any(shares);
            if !self.meets_demand(operand, result, shape.clobbers, is_alone) {
                return Err(format!("{:?} does not meet {:?}", place(operand), operand.demand));
            }
            if operand.value != Node::NONE {
                holds(contents, operand)?;
            }
        }

        let temps = operands.iter().filter(|operand| operand.value == Node::NONE).map(place);
        for destroyed in shape.clobbers.into_iter().map(Place::Reg).chain(temps) {
            contents.0.remove(&destroyed);
        }
        if shape.is_call {
            self.collect_garbage(node, contents)?;
        }
        operands
            .iter()
            .filter(|o| o.demand == Demand::State)
            .try_for_each(|o| holds(contents, o))?;
        let Some(result) = result else { return Ok(()) };
        let is_right = match shape.output {
            Output::Fixed(reg) => result == Place::Reg(reg),
            Output::Tied | Output::TiedToEither => result == place(&operands[0]),
            _ => true,
        };
        let class = Class::of(self.nodes.types[shape.result]).registers();
        let is_arrival = matches!(shape.output, Output::Fixed(_));
        if !is_right || !(is_arrival || is_in(result, self.writable & class)) {
            return Err(format!("the result in {result:?} does not meet {:?}", shape.output));
        }
        contents.0.insert(result, smallvec![shape.result]);
        if let Some(high) = shape.high.some() {
            let place = self.allocation.result(high);
            let allowed = match shape.output {
                Output::Fixed(low) => low.next().into(),
                _ => self.writable & class,
            };
            if place == result || !is_in(place, allowed) {
                return Err(format!("the upper half may not be in {place:?}"));
            }
            contents.0.insert(place, smallvec![high]);
        }
        Ok(())
    }

    fn meets_demand(
        &self,
        operand: &Operand,
        result: Option<Place>,
        clobbers: RegSet,
        is_alone: impl Fn() -> bool,
    ) -> bool {
        let place = self.allocation.place(operand.location);
        let in_register =
            || is_in(place, Class::of(self.nodes.types[operand.value]).registers() - clobbers);
        match operand.demand {
            Demand::Operand(Constraint::Reg) => in_register(),
            Demand::Operand(Constraint::Late) => in_register() && result != Some(place),
            Demand::Operand(Constraint::Any) => in_register() || matches!(place, Place::Stack(_)),
            Demand::Operand(Constraint::Fixed(reg)) => place == Place::Reg(reg),
            Demand::Stack(word) => place == Place::Stack(self.allocation.frame.offset_of(word)),
            Demand::State => true,
            Demand::Temp(class) => {
                is_in(place, (self.writable & class.registers()) - clobbers)
                    && result != Some(place)
                    && is_alone()
            }
        }
    }

    /// Acts as a callee that overwrites its arguments and moves every object.
    fn collect_garbage(&self, call: Node, contents: &mut Contents) -> Result<(), String> {
        let roots: BTreeSet<_> = self.allocation.roots(call).map(|(_, place, _)| place).collect();
        for (value, _, tag) in self.allocation.roots(call) {
            if tag.is_some_and(|tag| !contents.holds(tag, self.input.tags[value])) {
                return Err(format!("the stack map loses the upper half of {value}"));
            }
        }
        let is_traced = |value: Node| self.nodes.types[value].is_traced();
        let holds_traced =
            |place| contents.0.get(place).is_some_and(|names| names.iter().any(|&v| is_traced(v)));
        if let Some(place) = roots.iter().find(|place| !holds_traced(place)) {
            return Err(format!("the stack map lists {place:?}, which holds no reference"));
        }
        let outgoing = self.selection.frame.outgoing_bytes(self.machine);
        if outgoing > 0 || self.selection.has_traced_values {
            contents.retain(|place, value| {
                let is_stale = is_traced(value)
                    && self.nodes.ops[value] != Op::Const
                    && !roots.contains(&place);
                !is_stale && !matches!(place, Place::Stack(offset) if offset < outgoing)
            });
        }
        contents.0.extend(self.pinned.0.iter().map(|(&place, names)| (place, names.clone())));
        Ok(())
    }
}

fn is_in(place: Place, registers: RegSet) -> bool {
    matches!(place, Place::Reg(reg) if registers.contains(reg))
}
