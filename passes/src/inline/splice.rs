//! Copies a callee's graph into its caller, chaining its frame states and routing its exceptions.

use smallvec::SmallVec;
use surmise_ir::{
    Block, CallInfo, Column, Declarations, Function, ImmediateKind, InlinedCall, Inst, Node, Op,
    Origin, SignatureId, Table, Type,
};

use crate::edges::add_edge;

/// A call that has been taken out of its block.
#[derive(Debug)]
pub(super) struct Call {
    pub(super) args: SmallVec<[Node; 8]>,
    pub(super) state: Option<Node>,
    pub(super) origin: Origin,
    pub(super) signature: SignatureId,
    pub(super) returned: Merge,
    pub(super) thrown: Option<Merge>,
}

/// A block that received a call's results or exception, and now merges those of several bodies.
#[derive(Debug)]
pub(super) struct Merge {
    block: Block,
    /// Each phi, with the number of the value that it takes.
    phis: SmallVec<[(Node, usize); 2]>,
}

impl Merge {
    pub(super) fn open(function: &mut Function, block: Block) -> Self {
        let Function { nodes, graph, order, phis, .. } = function;
        let receivers = order[block]
            .iter()
            .take_while(|&&node| matches!(nodes.ops[node], Op::Result | Op::Caught));
        let merge = Self {
            block,
            phis: receivers.map(|&node| (node, nodes.immediates[node] as usize)).collect(),
        };
        for &(phi, _) in &merge.phis {
            nodes.replace(phi, Inst::new(Op::Phi, nodes.types[phi], &[]));
            phis.push(block, phi);
        }
        order.retain(block, |node| nodes.ops[node] != Op::Phi);
        graph.predecessors.truncate(block, 0);
        merge
    }

    /// Ends `from` with a jump here that brings `values`.
    pub(super) fn enter(
        &self,
        function: &mut Function,
        from: Block,
        values: &[Node],
        origin: Origin,
    ) {
        function.append(from, Inst::new(Op::Jump, Type::Void, &[]), origin);
        add_edge(function, from, self.block);
        self.phis.iter().for_each(|&(phi, number)| function.nodes.args.push(phi, values[number]));
    }
}

impl Call {
    /// Sends what `inner`, the call at the end of `block`, throws to where this call would have.
    /// Gives the block in which to go on.
    pub(super) fn catch(&self, function: &mut Function, block: Block, inner: Node) -> Block {
        let Some(merge) = &self.thrown else { return block };
        function.nodes.ops[inner] = Op::Invoke;
        let [returned, thrown] = [function.cold[block], true].map(|is_cold| {
            let successor = function.add_block();
            function.cold[successor] = is_cold;
            add_edge(function, block, successor);
            successor
        });
        let caught = merge.phis.first().map(|&(phi, _)| {
            function.append(
                thrown,
                Inst::new(Op::Caught, function.nodes.types[phi], &[]),
                self.origin,
            )
        });
        merge.enter(function, thrown, caught.as_slice(), self.origin);
        returned
    }
}

#[derive(Debug, Default)]
pub(super) struct Splicer {
    copies: Column<Node, Node>,
    /// Where each block's copy starts and ends.
    blocks: Column<Block, [Block; 2]>,
    /// The blocks that leave the callee, with their terminators.
    leaving: Vec<(Block, Node)>,
    args: Vec<Node>,
}

impl Splicer {
    /// Appends `callee` to `entrance`, for `call` with these arguments.
    pub(super) fn run(
        &mut self,
        function: &mut Function,
        declarations: &Declarations,
        entrance: Block,
        call: &Call,
        args: &[Node],
        callee: &Function,
    ) {
        function.inlined.push(InlinedCall { callee: callee.symbol, site: call.origin });
        let own = function.inlined.len() as u16;
        let moved = |origin: Origin| Origin { inlining: own + origin.inlining, ..origin };
        function
            .inlined
            .extend(callee.inlined.iter().map(|it| InlinedCall { site: moved(it.site), ..*it }));

        // Operands come later, since a phi's may not have been copied yet.
        let nodes = &callee.nodes;
        self.copies.reset(nodes.len(), Node::NONE);
        self.blocks.reset(callee.graph.len(), [Block::NONE; 2]);
        for old in callee.blocks() {
            let start = if old == Block::ENTRY { entrance } else { function.add_block() };
            function.cold[start] = function.cold[entrance] || callee.cold[old];
            let mut block = start;
            for &node in callee.phis[old].iter().chain(&callee.order[old]) {
                let mut inst = Inst { args: &[], ..nodes.inst(node) };
                match inst.op {
                    Op::Param => self.copies[node] = args[inst.immediate as usize],
                    Op::Return => self.leaving.push((block, node)),
                    Op::Throw if call.thrown.is_some() => self.leaving.push((block, node)),
                    op => {
                        if op.info().immediate == ImmediateKind::Table {
                            inst = inst.with(function.tables.add(
                                callee.tables[nodes.immediate::<Table>(node)].iter().copied(),
                            ));
                        }
                        self.copies[node] = function.append(block, inst, moved(nodes.origin(node)));
                        if op == Op::Call && may_throw(declarations, nodes.immediate(node)) {
                            block = call.catch(function, block, self.copies[node]);
                        }
                    }
                }
            }
            self.blocks[old] = [start, block];
        }
        self.connect(function, call, callee);
    }

    fn connect(&mut self, function: &mut Function, call: &Call, callee: &Function) {
        let (nodes, graph) = (&callee.nodes, &callee.graph);
        for old in callee.blocks() {
            let ([start, end], blocks) = (self.blocks[old], &self.blocks);
            function
                .graph
                .successors
                .set(end, graph.successors[old].iter().map(|&to| blocks[to][0]));
            if old != Block::ENTRY {
                function
                    .graph
                    .predecessors
                    .set(start, graph.predecessors[old].iter().map(|&from| blocks[from][1]));
            }
            for &node in callee.phis[old].iter().chain(&callee.order[old]) {
                if let Some(copy) =
                    self.copies[node].some().filter(|_| nodes.ops[node] != Op::Param)
                {
                    self.translate(function, callee, node);
                    let is_outermost = nodes.ops[node] == Op::State
                        && nodes.split_caller(&nodes.args[node]).0.is_none();
                    let caller = call.state.filter(|_| is_outermost);
                    function
                        .nodes
                        .args
                        .set(copy, caller.into_iter().chain(self.args.iter().copied()));
                }
            }
        }
        while let Some((block, node)) = self.leaving.pop() {
            self.translate(function, callee, node);
            let merge = call.thrown.as_ref().filter(|_| nodes.ops[node] == Op::Throw);
            merge.unwrap_or(&call.returned).enter(function, block, &self.args, call.origin);
        }
    }

    /// Puts the copies of the operands of `node` in `args`. Floating ones are copied on first use.
    fn translate(&mut self, function: &mut Function, callee: &Function, node: Node) {
        self.args.clear();
        for &arg in &callee.nodes.args[node] {
            if self.copies[arg] == Node::NONE {
                self.copies[arg] =
                    function.append(Block::ENTRY, callee.nodes.inst(arg), Origin::default());
            }
            self.args.push(self.copies[arg]);
        }
    }
}

/// Exceptions never unwind through a C function.
fn may_throw(declarations: &Declarations, call: CallInfo) -> bool {
    let signature = declarations.signature(call.signature);
    signature.exits && !signature.convention.is_native()
}
