//! Instruction selection: each node that must be emitted gets a form, and says where its operands
//! and result have to be.
//!
//! The walk goes backward, so a user is selected before its operands. It may fold them into its
//! own form; a node that no selected user asks for is never selected. Linear in nodes.

mod calls;
mod selector;

use std::collections::BTreeMap;

use surmise_ir::{Block, Column, Effects, Lists, Node, Op, Set, Type};

pub(crate) use calls::direct_callee;
pub use selector::{Condition, Selector, Test};
pub(crate) use selector::{is_spelled_out, parts};

use crate::frame::FrameNeeds;
use crate::location::{Location, StackWord};
use crate::regalloc::NextUse;
use crate::{Class, Input, Reg, RegSet, Target};

/// Where an operand has to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Constraint {
    /// In a register, which the result may overwrite.
    Reg,
    /// In a register that stays intact until the node's last instruction.
    Late,
    /// In a register or a spill slot, read before the result is written.
    Any,
    /// In this register, which the node may destroy.
    Fixed(Reg),
}

/// A [`Constraint`], or one of the demands that only shared code makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Demand {
    Operand(Constraint),
    Stack(StackWord),
    /// Anywhere that outlasts the node: part of a frame state.
    State,
    /// No value, but a register apart from all operands and the result.
    Temp(Class),
}

/// Where a result goes. For a wide value that is split, this is about its lower half. The upper
/// half follows a fixed register in the next one, and may otherwise overwrite any operand, even a
/// late one, so it has to be written last.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Output {
    /// There is none.
    #[default]
    None,
    /// To a register.
    Reg,
    /// To the register of operand 0, which is copied first if it is needed later.
    Tied,
    /// Like [`Tied`](Self::Tied), but operands 0 and 1 may be exchanged.
    TiedToEither,
    /// To this register.
    Fixed(Reg),
}

/// One demand of a node, and what the allocator makes of it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Operand {
    /// [`Node::NONE`] for a temporary.
    pub(crate) value: Node,
    pub(crate) demand: Demand,
    pub(crate) next: NextUse,
    pub(crate) location: Location,
}

/// What a node does to registers, beside reading its operands.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Shape {
    pub(crate) output: Output,
    /// The value that goes there: the node itself, or the `low` of a wide one.
    pub(crate) result: Node,
    /// The `high` of a wide node, or [`Node::NONE`]. It is written last.
    pub(crate) high: Node,
    /// The registers that it destroys, its fixed operands included.
    pub(crate) clobbers: RegSet,
    /// Whether it has clobbers or operands on the stack.
    pub(crate) is_constrained: bool,
    /// Whether it is a call that comes back.
    pub(crate) is_call: bool,
    /// For a parameter or result that arrives on the stack, where.
    pub(crate) arrives_in: Option<StackWord>,
    /// The load whose trap it raises, or [`Node::NONE`].
    pub(crate) faults_as: Node,
}

impl Shape {
    /// The values that the node defines.
    #[inline]
    pub(crate) fn results(&self) -> impl Iterator<Item = Node> + use<> {
        (self.output != Output::None).then_some(self.result).into_iter().chain(self.high.some())
    }
}

/// The columns that selection adds, beside the target's forms.
#[derive(Debug, Default)]
pub(crate) struct Selection {
    /// The nodes to emit.
    pub(crate) order: Lists<Block, Node>,
    pub(crate) operands: Lists<Node, Operand>,
    pub(crate) shapes: Column<Node, Shape>,
    pub(crate) calling: Set<Block>,
    pub(crate) frame: FrameNeeds,
    /// The offset of each `stack_area` among the areas.
    pub(crate) areas: BTreeMap<Node, u32>,
    pub(crate) has_traced_values: bool,
    usage: Column<Node, Usage>,
    /// The `low` and `high` of each wide node, where they are wanted.
    halves: Column<Node, [Node; 2]>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Usage {
    /// Nodes with equal epochs are in one block, with no write or exit between them.
    epoch: u32,
    /// How many operands name the node, up to a small limit.
    users: u8,
    must_run: bool,
    /// Whether the node has to be selected.
    is_wanted: bool,
}

impl Selection {
    pub(crate) fn run<T: Target>(
        &mut self,
        target: &T,
        input: Input<'_>,
        forms: &mut Column<Node, T::Form>,
    ) {
        let Input { function, declarations, flow, .. } = input;
        let (nodes, machine) = (&function.nodes, target.machine());
        self.order.reset(function.graph.len());
        self.calling.reset(function.graph.len());
        self.operands.reset(nodes.len());
        // Only the entries of selected nodes are read, so old ones can stay.
        self.shapes.grow(nodes.len(), Shape::default());
        forms.grow(nodes.len(), T::Form::default());
        let own = machine.stack_use(declarations.signature(function.signature), 0);
        let (popped_words, outgoing_words) = (own.popped, own.staging);
        self.frame = FrameNeeds {
            popped_words,
            outgoing_words,
            changed: machine.scratch,
            ..FrameNeeds::default()
        };
        self.areas.clear();
        self.halves.reset(if machine.splits(Type::I64) { nodes.len() } else { 0 }, [Node::NONE; 2]);
        self.has_traced_values = nodes.types.values().iter().any(|ty| ty.is_traced());
        self.count_users(input);

        let mut selector = Selector::new(machine, input, self);
        for &block in flow.order.iter().rev() {
            for &node in function.order[block].iter().rev() {
                if selector.selection.usage[node].is_wanted && !selector.is_defined_by_whole(node) {
                    selector.start(node);
                    forms[node] = select_node(target, &mut selector, node);
                    selector.finish(block);
                }
            }
            selector.selection.order[block].reverse();
        }
        selector.load_stack_parameters_last();
    }

    fn count_users(&mut self, Input { function, declarations, flow, .. }: Input<'_>) {
        let nodes = &function.nodes;
        self.usage.reset(nodes.len(), Usage::default());
        let mut epoch = 0;
        for &block in &flow.order {
            for &arg in function.phis[block].iter().flat_map(|&phi| &nodes.args[phi]) {
                self.usage[arg].users = u8::MAX;
                self.usage[arg].is_wanted = true;
            }
            for &node in &function.order[block] {
                for &arg in &nodes.args[node] {
                    self.usage[arg].users = self.usage[arg].users.saturating_add(1);
                }
                let op = nodes.ops[node];
                let must_run = !op.is_pure()
                    && (op.is_terminator() || Effects::of(nodes, declarations, node).must_run());
                let usage = &mut self.usage[node];
                (usage.epoch, usage.must_run) = (epoch, must_run);
                usage.is_wanted |= must_run;
                epoch += u32::from(must_run || op.is_call());
            }
        }
    }
}

#[inline]
fn select_node<T: Target>(target: &T, selector: &mut Selector<'_>, node: Node) -> T::Form {
    let nodes = selector.nodes;
    let args = &nodes.args[node];
    match nodes.ops[node] {
        op @ (Op::Branch | Op::TrapIf | Op::Guard) => {
            let condition = selector.condition(args[0]);
            let form = target.select_condition(selector, condition);
            if op == Op::Guard {
                selector.state(args[1]);
            }
            return form;
        }
        Op::Bound => {
            let test = Test::Compare(Op::LtU, args[0], args[1]);
            let condition = Condition { test, negated: true, is_exclusive: true };
            return target.select_condition(selector, condition);
        }
        Op::Jump | Op::Trap | Op::Assume => {}
        Op::Deoptimize => selector.state(args[0]),
        op if op.is_guard() => {
            let form = target.select(selector, node);
            selector.state(args[2]);
            return form;
        }
        Op::Switch => {
            selector.operand(args[0], Constraint::Late);
            (0..target.machine().jump_table_temps).for_each(|_| selector.temp(Class::Int));
        }
        Op::StackArea => {
            let Selection { areas, frame, .. } = selector.selection;
            areas.insert(node, frame.area_bytes);
            let bytes = (nodes.immediates[node] as u32)
                .max(1)
                .next_multiple_of(target.machine().stack_alignment);
            frame.area_bytes = frame.area_bytes.saturating_add(bytes);
            selector.output(Output::Reg);
        }
        Op::ReturnAddress => {
            selector.selection.frame.needs_link = true;
            selector.output(Output::Reg);
        }
        Op::Caught => selector.output(Output::Fixed(target.machine().exception)),
        Op::Low => {
            // The upper half must stay known for as long as a collector may move the lower.
            let [low, high] = selector.pair(args[0]);
            selector.operand(low, Constraint::Reg);
            selector.demand(high, Demand::State);
            selector.output(Output::Tied);
        }
        Op::Param => selector.param(),
        Op::Result => selector.result(),
        Op::Call | Op::Invoke | Op::TailCall => selector.call(),
        Op::Return => selector.return_(),
        Op::Throw => selector.throw(),
        _ => return target.select(selector, node),
    }
    T::Form::default()
}
