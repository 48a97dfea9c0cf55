//! Writes the code: each node in its form, with the allocator's moves between them.

mod branches;
mod calls;
mod exits;

use surmise_ir::{Block, Column, Node, Nodes, Op, Symbol, Type};
use surmise_passes::Edge;

use crate::buffer::Mark;
use crate::moves::Move;
use crate::regalloc::Allocation;
use crate::select::{Operand, Selection, Shape};
use crate::{
    CallSite, CodeBuffer, CompiledFunction, Error, ExitSite, Frame, Input, Label, Metadata, Place,
    Reg, Target, Writer,
};

/// A target's view of the node being emitted.
pub struct Emitter<'a> {
    /// The code so far.
    pub code: &'a mut CodeBuffer,
    /// The function's nodes.
    pub nodes: &'a Nodes,
    /// The function's frame.
    pub frame: &'a Frame,
    /// The node.
    pub node: Node,
    /// Whether C functions may be called only once there is known to be stack for them.
    pub guards_host_stack: bool,
    operands: &'a [Operand],
    shape: Shape,
    allocation: &'a Allocation,
}

impl Emitter<'_> {
    /// The node's opcode.
    #[inline]
    pub fn op(&self) -> Op {
        self.nodes.ops[self.node]
    }

    /// The type of the node's result.
    #[inline]
    pub fn ty(&self) -> Type {
        self.nodes.types[self.node]
    }

    /// The type of the node's first argument in the IR.
    #[inline]
    pub fn argument_type(&self) -> Type {
        self.nodes.types[self.nodes.args[self.node][0]]
    }

    /// Where the operand or temporary with this number is.
    #[inline]
    pub fn place(&self, index: usize) -> Place {
        self.allocation.place(self.operands[index].location)
    }

    /// The register of an operand or temporary that was declared to need one.
    #[inline]
    pub fn reg(&self, index: usize) -> Reg {
        self.operands[index].location.reg().expect("the operand was declared to need a register")
    }

    /// The register of the result, or of the lower half of a wide one.
    #[inline]
    pub fn result(&self) -> Reg {
        self.register_of(self.shape.result)
    }

    /// The register of the upper half of a wide result, if anything uses that.
    #[inline]
    pub fn high(&self) -> Option<Reg> {
        self.shape.high.some().map(|high| self.register_of(high))
    }

    #[inline]
    fn register_of(&self, value: Node) -> Reg {
        match self.allocation.result(value) {
            Place::Reg(reg) => reg,
            _ => unreachable!("only a phi is defined outside the registers"),
        }
    }
}

/// The memory that emission keeps between functions.
#[derive(Debug, Default)]
pub(crate) struct EmitterMemory {
    code: CodeBuffer,
    sites: Sites,
}

/// What is noted on the way, to be emitted or placed at the end.
#[derive(Debug, Default)]
struct Sites {
    /// Where jumps to each block go: to itself, unless it would hold nothing but a jump.
    destinations: Column<Block, Block>,
    placement: Vec<Block>,
    /// Edges whose moves lie out of line.
    detours: Vec<(Label, Edge)>,
    calls: Vec<(Mark, Option<Label>, CallSite)>,
    exits: Vec<(Label, ExitSite)>,
    records: Writer,
    assumptions: Vec<Symbol>,
    successor_labels: Vec<Label>,
    case_labels: Vec<Label>,
    /// Where the code of each node starts, if a trace is wanted.
    starts: Option<Vec<(Block, Node, Mark)>>,
}

struct Driver<'a, T: Target> {
    target: &'a T,
    input: Input<'a>,
    forms: &'a Column<Node, T::Form>,
    selection: &'a Selection,
    emitter: Emitter<'a>,
    sites: &'a mut Sites,
    /// The block being emitted, and the one that follows it.
    block: Block,
    next: Block,
}

impl EmitterMemory {
    pub(crate) fn note_starts(&mut self, is_wanted: bool) {
        self.sites.starts = is_wanted.then(Vec::new);
    }

    pub(crate) fn starts(&self) -> impl Iterator<Item = (Block, Node, u32)> {
        let starts = self.sites.starts.iter().flatten();
        starts.map(|&(block, node, mark)| (block, node, self.code.offset(mark)))
    }

    pub(crate) fn run<T: Target>(
        &mut self,
        target: &T,
        input: Input<'_>,
        forms: &Column<Node, T::Form>,
        selection: &Selection,
        allocation: &Allocation,
    ) -> Result<CompiledFunction, Error> {
        let Self { code, sites } = self;
        let (function, frame) = (input.function, &allocation.frame);
        code.clear();
        // Each block's label has the block's own number.
        function.order.keys().for_each(|_| _ = code.label());
        let emitter = Emitter {
            code,
            nodes: &function.nodes,
            frame,
            node: Node::NONE,
            guards_host_stack: input.guards_host_stack,
            operands: &[],
            shape: Shape::default(),
            allocation,
        };
        let (block, next) = (Block::NONE, Block::NONE);
        let mut driver = Driver { target, input, forms, selection, emitter, sites, block, next };
        driver.function();

        let bytes = driver.emitter.code.finish(target);
        let speculation = driver.speculation();
        let calls = sites.calls.drain(..).map(|(mark, handler, site)| {
            let handler = handler.map(|label| code.label_offset(label));
            CallSite { offset: code.offset(mark), handler, ..site }
        });
        let (traps, calls) = (code.trap_sites(), calls.collect());
        let metadata = Metadata { frame: frame.layout, traps, calls, speculation: speculation? };
        let (data, relocations) = (code.data_ranges(), code.relocations());
        Ok(CompiledFunction { symbol: function.symbol, code: bytes?, data, relocations, metadata })
    }
}

impl<T: Target> Driver<'_, T> {
    fn function(&mut self) {
        self.place_blocks();
        self.target.prologue(&mut self.emitter);
        self.stage_parameters();
        for index in 0..self.sites.placement.len() {
            self.block = self.sites.placement[index];
            self.next = self.sites.placement.get(index + 1).copied().unwrap_or(Block::NONE);
            self.start_block();
            for &node in &self.selection.order[self.block] {
                self.note_start(node);
                self.node(node);
            }
        }
        self.next = Block::NONE;
        for index in 0..self.sites.detours.len() {
            let (label, edge) = self.sites.detours[index];
            self.emitter.code.bind(label);
            self.follow(edge);
        }
        self.sites.detours.clear();
        for &(label, _) in &self.sites.exits {
            self.emitter.code.bind(label);
            self.target.exit(self.emitter.code);
        }
    }

    fn start_block(&mut self) {
        let Input { function, flow, .. } = self.input;
        let alignment = self.target.machine().loop_alignment;
        let is_innermost = |id| flow.body(id).iter().all(|&block| flow.loop_of(block) == Some(id));
        if alignment > 1
            && !function.cold[self.block]
            && flow.headed_by(self.block).is_some_and(is_innermost)
        {
            self.emitter.code.align(alignment);
        }
        self.emitter.code.bind(self.label(self.block));
        for &phi in &function.phis[self.block] {
            self.note_start(phi);
            self.copy_all(self.emitter.allocation.store_after(&function.nodes, phi));
        }
    }

    #[inline]
    fn note_start(&mut self, node: Node) {
        if let Some(starts) = &mut self.sites.starts {
            starts.push((self.block, node, self.emitter.code.mark()));
        }
    }

    #[inline]
    fn node(&mut self, node: Node) {
        let Emitter { nodes, allocation, frame, .. } = self.emitter;
        self.emitter.node = node;
        self.emitter.operands = &self.selection.operands[node];
        self.emitter.shape = self.selection.shapes[node];
        let faults_as = self.emitter.shape.faults_as.some();
        self.emitter.code.origin = nodes.origin(faults_as.unwrap_or(node));
        self.copy_all(allocation.moves_before(node));
        match nodes.ops[node] {
            Op::Param | Op::Result => self.receive(node),
            Op::Caught | Op::Low => {}
            Op::StackArea => {
                let (offset, to) =
                    (frame.areas + self.selection.areas[&node], self.emitter.result());
                self.target.stack_address(self.emitter.code, offset, to);
            }
            Op::ReturnAddress => self.load_result(Place::Stack(frame.layout.return_address)),
            Op::Call | Op::Invoke => self.call(node),
            Op::TailCall => self.tail_call(node),
            Op::Return => self.target.epilogue(&mut self.emitter, crate::Exit::Return),
            Op::Throw => self.throw(),
            Op::Trap => {
                self.emitter.code.may_trap(Some(nodes.immediate(node)));
                self.target.trap(self.emitter.code);
            }
            // A `bound`'s immediate starts with its trap code too.
            Op::TrapIf | Op::Bound => {
                let jump = self.target.emit_condition(&mut self.emitter, self.forms[node]);
                self.emitter.code.origin = nodes.origin(node);
                self.emitter.code.trap_if(jump, nodes.immediate(node));
            }
            Op::Guard | Op::CheckedAdd | Op::CheckedSub | Op::CheckedMul => {
                let holds = self.target.emit_condition(&mut self.emitter, self.forms[node]);
                self.exit_if(T::invert(holds), node);
            }
            Op::Deoptimize => self.exit_if(T::ALWAYS, node),
            Op::Assume => self.sites.assumptions.push(nodes.immediate(node)),
            Op::Jump => self.follow(self.input.layout.edges[self.block][0]),
            Op::Branch => self.branch(node),
            Op::Switch => self.switch(node),
            _ => self.target.emit(&mut self.emitter, self.forms[node]),
        }
        self.copy_all(
            self.emitter.shape.results().filter_map(|value| allocation.store_after(nodes, value)),
        );
    }

    fn load_result(&mut self, from: Place) {
        let (ty, to) = (self.emitter.ty(), Place::Reg(self.emitter.result()));
        let ty = if self.target.machine().splits(ty) { Type::I32 } else { ty };
        self.target.copy(&mut self.emitter, ty, from, to);
        if let (Some(high), Place::Stack(offset)) = (self.emitter.high(), from) {
            self.target.copy(&mut self.emitter, ty, Place::Stack(offset + 4), Place::Reg(high));
        }
    }

    #[inline]
    fn copy_all(&mut self, moves: impl IntoIterator<Item = Move<Place>>) {
        for Move { ty, from, to } in moves {
            self.target.copy(&mut self.emitter, ty, from, to);
        }
    }
}
