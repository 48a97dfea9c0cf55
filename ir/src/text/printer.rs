//! Writes the text form. It trusts nothing about a function, so that an invalid one can be shown.

use std::fmt::{self, Display, Formatter, from_fn};

use super::implied::{alike_operands, operand_type};
use super::spelling::{
    CLASS_TESTS, CONVENTIONS, Name, ROOT_HEAPS, TRAP_CODES, WIDTHS, write_constant,
};
use super::syntax::BLANK;
use crate::{
    Access, Block, CallInfo, Checkpoint, ClassTest, Declarations, Entity, Function, Heap,
    Immediate, ImmediateKind, Inst, Kind, Module, Node, Op, Origin, Reason, Resume, Set, Signature,
    Slack, Symbol, Table, TrapCode, Type, verify,
};

/// Valid functions are numbered as [`Function::compact`] would, so the text is a fixed point of
/// parsing and printing. Invalid ones keep the numbers that the verifier names.
impl Display for Module {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let declarations = self.declarations.to_string();
        f.write_str(&declarations)?;
        for (index, function) in self.functions.iter().enumerate() {
            if index > 0 || !declarations.is_empty() {
                writeln!(f)?;
            }
            function.canonical(&self.declarations).display(&self.declarations).fmt(f)?;
        }
        Ok(())
    }
}

/// The lines that must precede the text of any function.
impl Display for Declarations {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.pinned() > 0 {
            writeln!(f, "pinned {}", self.pinned())?;
        }
        let mut named = self.heaps.keys().filter(|&heap| self.heaps.parent(heap).is_some());
        named.try_for_each(|heap| writeln!(f, "heap {}", heap_path(self, heap)))
    }
}

impl Function {
    /// The text form, with nodes and blocks named by their indices.
    ///
    /// A node without a value shows its index in a comment if the function is invalid, or if the
    /// format is `{:#}`.
    pub fn display<'a>(&'a self, declarations: &'a Declarations) -> impl Display + 'a {
        from_fn(move |f| {
            if !self.has_whole_columns() {
                return writeln!(
                    f,
                    "; {} has incomplete columns",
                    symbol(declarations, self.symbol)
                );
            }
            let shows_indices = f.alternate() || verify(self, declarations).is_err();
            let mut named = Set::default();
            named.reset(self.nodes.len());
            let mut printer = Printer { function: self, declarations, named, shows_indices };
            printer.name_received();
            printer.function(f)
        })
    }
}

struct Printer<'a> {
    function: &'a Function,
    declarations: &'a Declarations,
    /// The parameters and results that the header or a call names, which need no line.
    named: Set<Node>,
    shows_indices: bool,
}

impl<'a> Printer<'a> {
    fn inst(&self, node: Node) -> Option<Inst<'a>> {
        (node.index() < self.function.nodes.len()).then(|| self.function.nodes.inst(node))
    }

    /// For each of `types`, the node among the first of `list` that receives it.
    fn received(&self, list: &[Node], op: Op, args: &[Node], types: &[Type]) -> Vec<Option<Node>> {
        let mut list = list.iter().copied().peekable();
        let receiver = |(&ty, immediate)| {
            list.next_if(|&node| self.inst(node) == Some(Inst { op, ty, args, immediate }))
        };
        types.iter().zip(0..).map(receiver).collect()
    }

    fn params(&self) -> Vec<Option<Node>> {
        let signature = self.declarations.find_signature(self.function.signature);
        let types = signature.map_or(&[][..], |signature| &signature.params);
        self.received(&self.function.order[Block::ENTRY], Op::Param, &[], types)
    }

    /// The results of the node at `position` in the order of `block`, if it is a call.
    fn results(&self, block: Block, position: usize) -> Option<Vec<Option<Node>>> {
        let Function { order, graph, .. } = self.function;
        let node = order[block][position];
        let inst = self.inst(node)?;
        let list = match inst.op {
            Op::Call => &order[block][position + 1..],
            Op::Invoke => {
                &order[*graph.successors[block].first().filter(|to| to.index() < order.len())?]
            }
            _ => return None,
        };
        let callee =
            self.declarations.find_signature(CallInfo::unpack(inst.immediate).signature)?;
        Some(self.received(list, Op::Result, &[node], &callee.results))
    }

    fn name_received(&mut self) {
        let mut received = self.params();
        for block in self.function.blocks() {
            let positions = 0..self.function.order[block].len();
            received.extend(positions.filter_map(|at| self.results(block, at)).flatten());
        }
        received.into_iter().flatten().for_each(|node| _ = self.named.insert(node));
    }

    fn function(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self { function, declarations, .. } = *self;
        write!(f, "fn {}", symbol(declarations, function.symbol))?;
        match declarations.find_signature(function.signature) {
            Some(signature) => {
                let params = self.params().into_iter().zip(&signature.params);
                let params = params.map(|(node, ty)| format!("{}: {ty}", name_or_blank(node)));
                write!(f, "({}){}", separated(params), signature_tail(declarations, signature))?;
            }
            None => write!(f, " {}", function.signature)?,
        }
        writeln!(f, " {{")?;
        for (call, id) in function.inlined.iter().zip(1..) {
            let callee = symbol(declarations, call.callee);
            writeln!(f, "    inlined {id} = {callee}{}", origin(call.site))?;
        }
        function.order.keys().try_for_each(|block| self.block(f, block))?;
        writeln!(f, "}}")
    }

    fn block(&self, f: &mut Formatter<'_>, block: Block) -> fmt::Result {
        let Function { phis, order, graph, cold, .. } = self.function;
        let is_dead = phis[block].is_empty() && order[block].is_empty();
        if is_dead && graph.predecessors[block].is_empty() && block != Block::ENTRY {
            return Ok(());
        }
        writeln!(f, "{block}:{}", if cold[block] { " cold" } else { "" })?;
        phis[block].iter().try_for_each(|&phi| self.line(f, block, phi, None))?;
        for (position, &node) in order[block].iter().enumerate() {
            if !self.named.contains(node) {
                self.line(f, block, node, self.results(block, position))?;
            }
        }
        Ok(())
    }

    fn line(
        &self,
        f: &mut Formatter<'_>,
        block: Block,
        node: Node,
        results: Option<Vec<Option<Node>>>,
    ) -> fmt::Result {
        let Some(inst) = self.inst(node) else { return writeln!(f, "    ; {node} does not exist") };
        f.write_str("    ")?;
        if let Some(results) = results.filter(|results| results.iter().any(Option::is_some)) {
            write!(f, "{} = ", separated(results.into_iter().map(name_or_blank)))?;
        } else if inst.ty != Type::Void {
            write!(f, "{node} = ")?;
        }
        write!(f, "{}", inst.op)?;
        let alike = inst.args.get(alike_operands(inst.op).start).and_then(|&arg| self.inst(arg));
        let result = inst.op.info().result;
        let implied = result.only_type(alike.map_or(Type::Void, |arg| arg.ty));
        if implied != Some(inst.ty) && result != Kind::Declared {
            write!(f, ".{}", inst.ty)?;
        }
        let items = self.items(block, inst);
        if !items.is_empty() {
            write!(f, " {}", separated(items))?;
        }
        origin(self.function.nodes.origin(node)).fmt(f)?;
        if self.shows_indices && inst.ty == Type::Void {
            write!(f, "  ; {node}")?;
        }
        writeln!(f)
    }

    /// What follows the opcode, between commas: operands, the immediate, then successors.
    fn items(&self, block: Block, inst: Inst<'_>) -> Vec<String> {
        let Function { graph, tables, .. } = self.function;
        let (declarations, immediate) = (self.declarations, inst.immediate);
        let mut items: Vec<_> = (0..inst.args.len()).map(|at| self.operand(inst, at)).collect();
        let mut successors =
            if inst.op.is_terminator() { &graph.successors[block] } else { &[][..] };
        match inst.op.info().immediate {
            ImmediateKind::None if inst.op == Op::Phi => {
                // Sorted, because the text does not record the order of predecessors.
                let sources = graph.predecessors[block].iter().copied();
                let mut edges: Vec<_> =
                    sources.chain(std::iter::repeat(Block::NONE)).zip(items).collect();
                edges.sort();
                let edges = edges.iter().map(|(source, operand)| format!("{source}: {operand}"));
                items = vec![format!("[{}]", separated(edges))];
            }
            ImmediateKind::None => {}
            ImmediateKind::Bits => items.push(constant(inst).to_string()),
            ImmediateKind::Number => items.push(immediate.to_string()),
            ImmediateKind::Symbol => items.push(symbol(declarations, Symbol::unpack(immediate))),
            ImmediateKind::TrapCode => items.push(trap_code(TrapCode::unpack(immediate))),
            ImmediateKind::Reason if immediate == Reason::CONDITION.pack() => {}
            ImmediateKind::Reason => items.push(Reason::unpack(immediate).to_string()),
            ImmediateKind::ClassTest => {
                items.extend(CLASS_TESTS.word(ClassTest::unpack(immediate)).map(str::to_owned));
            }
            ImmediateKind::Slack => {
                let Slack { trap, below, above } = Slack::unpack(immediate);
                items.push(format!("{} below={below} above={above}", trap_code(trap)));
            }
            ImmediateKind::Access => items.extend(access(declarations, Access::unpack(immediate))),
            ImmediateKind::CallInfo => {
                let mut operands = items.into_iter();
                let callee = operands.next().unwrap_or_default();
                let call = call_info(declarations, CallInfo::unpack(immediate));
                items = vec![format!("{callee}({}): {call}", separated(operands))];
            }
            ImmediateKind::Checkpoint => {
                let checkpoint = checkpoint(Checkpoint::unpack(immediate));
                items = vec![format!("{checkpoint} [{}]", separated(items))];
            }
            ImmediateKind::Table => {
                let table = Table::unpack(immediate);
                let entries = if table.index() < tables.len() { &tables[table] } else { &[][..] };
                if let Some((&default, cases)) = entries.split_last() {
                    let all = std::mem::take(&mut successors);
                    let target = |entry: u32| all.get(entry as usize).copied().unwrap_or_default();
                    items.push(format!("[{}]", separated(cases.iter().copied().map(target))));
                    items.push(target(default).to_string());
                }
            }
        }
        items.extend(successors.iter().map(Block::to_string));
        items
    }

    fn operand(&self, user: Inst<'_>, index: usize) -> String {
        let node = user.args[index];
        let Some(inst) = self.inst(node) else { return node.to_string() };
        match inst.op {
            Op::Const => {
                let stated = |index: usize| {
                    let other = self.inst(*user.args.get(index)?)?;
                    (other.op != Op::Const).then_some(other.ty)
                };
                match operand_type(self.function, self.declarations, user, index, stated) {
                    Some(ty) if ty == inst.ty => constant(inst).to_string(),
                    _ => format!("{}:{}", constant(inst), inst.ty),
                }
            }
            Op::Symbol => symbol(self.declarations, Symbol::unpack(inst.immediate)),
            Op::Object | Op::Id => {
                format!("{} {}", inst.op, symbol(self.declarations, Symbol::unpack(inst.immediate)))
            }
            Op::Pinned | Op::Virtual => format!("{} {}", inst.op, inst.immediate),
            Op::Dead => BLANK.to_owned(),
            _ => node.to_string(),
        }
    }
}

fn separated(items: impl IntoIterator<Item: ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

fn name_or_blank(node: Option<Node>) -> String {
    node.map_or_else(|| BLANK.to_owned(), |node| node.to_string())
}

fn origin(origin: Origin) -> impl Display {
    from_fn(move |f| match origin {
        Origin { position: 0, inlining: 0 } => Ok(()),
        Origin { position, inlining: 0 } => write!(f, " at {position}"),
        Origin { position, inlining } => write!(f, " at {position} in {inlining}"),
    })
}

fn constant(inst: Inst<'_>) -> impl Display {
    from_fn(move |f| write_constant(f, inst.immediate, inst.ty))
}

fn symbol(declarations: &Declarations, symbol: Symbol) -> String {
    match symbol.index() < declarations.symbols().len() {
        true => format!("@{}", Name(declarations.symbol_name(symbol))),
        false => symbol.to_string(),
    }
}

fn heap_path(declarations: &Declarations, heap: Heap) -> String {
    let heaps = &declarations.heaps;
    if let Some(root) = ROOT_HEAPS.word(heap) {
        return root.to_owned();
    }
    if !heaps.contains(heap) {
        return heap.to_string();
    }
    let upward = std::iter::successors(Some(heap), |&heap| heaps.parent(heap));
    let below_world = upward.take_while(|&heap| heap != Heap::WORLD);
    let mut path: Vec<_> = below_world.map(|heap| Name(heaps.name(heap)).to_string()).collect();
    path.reverse();
    path.join(".")
}

fn trap_code(code: TrapCode) -> String {
    TRAP_CODES.word(code).map_or_else(|| code.number().to_string(), str::to_owned)
}

fn access(declarations: &Declarations, access: Access) -> impl Iterator<Item = String> {
    let Access { offset, heap, width, trap, movable } = access;
    let settings = [
        (offset != 0).then(|| format!("offset={offset}")),
        (heap != Heap::WORLD).then(|| format!("heap={}", heap_path(declarations, heap))),
        WIDTHS.word(width).map(|width| format!("width={width}")),
        trap.map(|code| format!("trap={}", trap_code(code))),
        movable.then(|| "movable".to_owned()),
    ];
    settings.into_iter().flatten()
}

/// What follows a signature's parameters.
fn signature_tail(declarations: &Declarations, signature: &Signature) -> impl Display {
    from_fn(move |f| {
        match &signature.results[..] {
            [] => {}
            [result] => write!(f, " -> {result}")?,
            results => write!(f, " -> ({})", separated(results))?,
        }
        if let Some(convention) = CONVENTIONS.word(signature.convention) {
            write!(f, " {convention}")?;
        }
        for (key, heap) in [("reads", signature.reads), ("writes", signature.writes)] {
            if heap != Heap::WORLD {
                write!(f, " {key}={}", heap_path(declarations, heap))?;
            }
        }
        f.write_str(if signature.exits { "" } else { " no_exit" })
    })
}

fn call_info(declarations: &Declarations, call: CallInfo) -> String {
    let mut text = declarations.find_signature(call.signature).map_or_else(
        || call.signature.to_string(),
        |callee| format!("({}){}", separated(&callee.params), signature_tail(declarations, callee)),
    );
    if call.repins {
        text += " repins";
    }
    if call.spread > 0 {
        text += &format!(" spread={}", call.spread);
    }
    text
}

fn checkpoint(Checkpoint { offset, resume, contexts }: Checkpoint) -> impl Display {
    from_fn(move |f| {
        write!(f, "pc={offset}")?;
        match resume {
            Resume::Before => {}
            Resume::Ignore => f.write_str(" resume=ignore")?,
            Resume::Push => f.write_str(" resume=push")?,
            Resume::Poke(depth) => write!(f, " resume=poke {depth}")?,
            Resume::Local(index) => write!(f, " resume=local {index}")?,
        }
        if contexts > 0 { write!(f, " contexts={contexts}") } else { Ok(()) }
    })
}
