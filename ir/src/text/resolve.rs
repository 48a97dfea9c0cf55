//! Turns syntax into functions: binds names, which may be used before their line, and infers types.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::implied::{alike_operands, operand_type};
use super::lexer::Token;
use super::syntax::{BLANK, FunctionSyntax, Line, Operand};
use super::{Parsed, Position, SourceMap};
use crate::{
    Block, CallInfo, Declarations, Entity, Function, Immediate, Inst, Kind, Node, Nodes, Op,
    Origin, SignatureId, Symbol, Type,
};

pub(super) fn resolve(
    declarations: &Declarations,
    functions: &[FunctionSyntax<'_>],
) -> Parsed<(Vec<Function>, Vec<SourceMap>)> {
    let mut defined = FxHashMap::default();
    for syntax in functions {
        if defined.insert(syntax.symbol, syntax.signature).is_some() {
            return Err(syntax.position.error("a function of this name is already defined"));
        }
    }
    let resolved = functions.iter().map(|syntax| {
        let mut resolver = Resolver {
            declarations,
            defined: &defined,
            function: Function::new(syntax.symbol, syntax.signature),
            map: SourceMap { header: syntax.position, ..SourceMap::default() },
            blocks: Scope::default(),
            values: Scope::default(),
            lines: Vec::new(),
            untyped: FxHashMap::default(),
            floating: FxHashMap::default(),
        };
        resolver.function.inlined.clone_from(&syntax.inlined);
        resolver.add_blocks(syntax)?;
        resolver.add_nodes(syntax)?;
        resolver.infer_types()?;
        resolver.add_operands()?;
        Ok((resolver.function, resolver.map))
    });
    resolved.collect()
}

#[derive(Default)]
struct Scope<'a, K>(std::collections::HashMap<&'a str, K>);

impl<'a, K: Copy> Scope<'a, K> {
    fn define(&mut self, name: Token<'a>, entity: K) -> Parsed {
        match self.0.insert(name.text, entity) {
            Some(_) => Err(name.position.error(format!("`{}` is already defined", name.text))),
            None => Ok(()),
        }
    }

    fn find(&self, name: Token<'_>) -> Parsed<K> {
        let entity = self.0.get(name.text).copied();
        entity.ok_or_else(|| name.position.error(format!("`{}` is not defined", name.text)))
    }
}

struct Resolver<'a> {
    declarations: &'a Declarations,
    /// The signature of each function of the module.
    defined: &'a FxHashMap<Symbol, SignatureId>,
    function: Function,
    map: SourceMap,
    blocks: Scope<'a, Block>,
    values: Scope<'a, Node>,
    lines: Vec<(Node, &'a Line<'a>)>,
    /// The nodes that will take their type from an operand.
    untyped: FxHashMap<Node, &'a Line<'a>>,
    /// Equal inline operands are one node.
    floating: FxHashMap<Inst<'static>, Node>,
}

impl<'a> Resolver<'a> {
    fn add_blocks(&mut self, syntax: &FunctionSyntax<'a>) -> Parsed {
        for (index, source) in syntax.blocks.iter().enumerate() {
            let block = if index == 0 { Block::ENTRY } else { self.function.add_block() };
            self.function.cold[block] = source.cold;
            self.map.blocks.push(source.label.map_or(syntax.position, |label| label.position));
            source.label.map_or(Ok(()), |label| self.blocks.define(label, block))?;
        }
        Ok(())
    }

    /// Adds every line's node, without its operands.
    fn add_nodes(&mut self, syntax: &'a FunctionSyntax<'a>) -> Parsed {
        let params = &self.declarations.signature(syntax.signature).params;
        let param = Inst::new(Op::Param, Type::Void, &[]);
        self.add_received(Block::ENTRY, param, Origin::default(), &syntax.params, params)?;
        for (index, source) in syntax.blocks.iter().enumerate() {
            source.lines.iter().try_for_each(|line| self.add_line(Block::new(index), line))?;
        }
        // An invoke may stand after the block that its results open.
        let Function { nodes, order, .. } = &mut self.function;
        for block in order.keys() {
            order[block].sort_by_key(|&node| match nodes.args[node] {
                [call] => nodes.ops[call] != Op::Invoke,
                _ => true,
            });
        }
        Ok(())
    }

    fn add_line(&mut self, block: Block, line: &'a Line<'a>) -> Parsed {
        let (op, result) = (line.op, line.op.info().result);
        let declared = (result == Kind::Declared).then(|| self.result_type(line)).transpose()?;
        let ty = line.ty.or(declared).or(result.only_type(Type::Void));
        let ty = ty.ok_or_else(|| line.lacks_type())?;
        let mut inst = Inst { op, ty, args: &[], immediate: line.immediate };
        let targets = line.blocks.iter().filter(|_| op.is_terminator());
        let mut targets =
            targets.map(|&name| self.blocks.find(name)).collect::<Parsed<Vec<_>>>()?;
        if op.successor_count().is_none() {
            let mut distinct = IndexSet::<_, FxBuildHasher>::default();
            let table = targets.iter().map(|&target| distinct.insert_full(target).0 as u32);
            inst = inst.with(self.function.tables.add(table));
            targets = distinct.into_iter().collect();
        }
        for &target in &targets {
            self.function.graph.successors.push(block, target);
            self.function.graph.predecessors.push(target, block);
        }
        let call = op.is_call().then(|| self.call_info(line)).transpose()?;
        let inst = call.map_or(inst, |call| inst.with(call));

        let node = self.append(block, inst, line.origin, line.position)?;
        self.lines.push((node, line));
        if result == Kind::Same && line.ty.is_none() {
            self.untyped.insert(node, line);
        }
        match (call, &line.names[..]) {
            (_, []) => Ok(()),
            (Some(call), names) => {
                let types = &self.declarations.signature(call.signature).results;
                if names.len() > types.len() || op == Op::TailCall {
                    return Err(line.position.error("there are more names than results"));
                }
                let args = [node];
                let block = targets.first().copied().unwrap_or(block);
                let result = Inst::new(Op::Result, Type::Void, &args);
                self.add_received(block, result, line.origin, names, types)
            }
            (None, [name]) if name.text == BLANK => Ok(()),
            (None, &[name]) => self.values.define(name, node),
            (None, _) => Err(line.position.error("only a call has several results")),
        }
    }

    fn result_type(&self, line: &Line<'_>) -> Parsed<Type> {
        let signature = CallInfo::unpack(line.immediate).signature.some();
        let signature = signature.ok_or_else(|| line.position.error("give the signature"))?;
        Ok(self.declarations.signature(signature).results.first().copied().unwrap_or_default())
    }

    /// A call that states no signature has that of the function which it names.
    fn call_info(&self, line: &Line<'_>) -> Parsed<CallInfo> {
        let call = CallInfo::unpack(line.immediate);
        let signature = call.signature.some().or_else(|| match line.operands[0] {
            Operand::Floating(Op::Symbol, name) => self.defined.get(&Symbol::unpack(name)).copied(),
            _ => None,
        });
        let missing = || line.position.error("the callee is not defined here: give its signature");
        Ok(CallInfo { signature: signature.ok_or_else(missing)?, ..call })
    }

    /// Adds a numbered copy of `inst` for each parameter or result that has a name.
    fn add_received(
        &mut self,
        block: Block,
        inst: Inst<'_>,
        origin: Origin,
        names: &[Token<'a>],
        types: &[Type],
    ) -> Parsed {
        for ((&name, &ty), immediate) in names.iter().zip(types).zip(0..) {
            if name.text != BLANK {
                let inst = Inst { ty, immediate, ..inst };
                let node = self.append(block, inst, origin, name.position)?;
                self.values.define(name, node)?;
            }
        }
        Ok(())
    }

    fn append(
        &mut self,
        block: Block,
        inst: Inst<'_>,
        origin: Origin,
        at: Position,
    ) -> Parsed<Node> {
        if self.function.nodes.len() == Nodes::LIMIT {
            return Err(at.error(Nodes::TOO_MANY));
        }
        self.map.nodes.push(at);
        Ok(self.function.append(block, inst, origin))
    }

    /// Follows each chain of untyped nodes to a known type. No node is on two chains.
    fn infer_types(&mut self) -> Parsed {
        let mut chain = Vec::new();
        for &(mut node, start) in &self.lines {
            let mut ty = None;
            while let Some(line) = self.untyped.remove(&node) {
                chain.push(node);
                let mut alike = line.operands[alike_operands(line.op)].iter();
                match alike.find(|operand| !matches!(operand, Operand::Number(_, None))) {
                    Some(&Operand::Named(name)) => node = self.values.find(name)?,
                    Some(&inline) => ty = self.stated_type(inline),
                    None => return Err(line.lacks_type()),
                }
            }
            if chain.contains(&node) && ty.is_none() {
                return Err(start.position.error("the type of this value depends on itself"));
            }
            let ty = ty.unwrap_or(self.function.nodes.types[node]);
            chain.drain(..).for_each(|node| self.function.nodes.types[node] = ty);
        }
        Ok(())
    }

    fn stated_type(&self, operand: Operand<'_>) -> Option<Type> {
        match operand {
            Operand::Named(name) => Some(self.function.nodes.types[self.values.find(name).ok()?]),
            Operand::Number(_, ty) => ty,
            Operand::Floating(op, _) => op.info().result.only_type(Type::Void),
        }
    }

    fn add_operands(&mut self) -> Parsed {
        for (node, line) in std::mem::take(&mut self.lines) {
            // Names come first, so that an undefined one is not reported as an unknown type.
            for &operand in &line.operands {
                if let Operand::Named(name) = operand {
                    self.values.find(name)?;
                }
            }
            let operands = (0..line.operands.len()).map(|index| self.operand(node, line, index));
            let mut args = operands.collect::<Parsed<Vec<_>>>()?;
            if line.op == Op::Phi {
                args = self.in_predecessor_order(node, line, &args)?;
            }
            self.function.nodes.args.set(node, args);
        }
        Ok(())
    }

    fn operand(&mut self, user: Node, line: &Line<'_>, index: usize) -> Parsed<Node> {
        let operand = line.operands[index];
        let inst = match operand {
            Operand::Named(name) => return self.values.find(name),
            Operand::Floating(op, immediate) => {
                Inst { op, ty: self.stated_type(operand).unwrap_or_default(), args: &[], immediate }
            }
            Operand::Number(number, ty) => {
                let (function, user) = (&self.function, self.function.nodes.inst(user));
                let stated = |index: usize| self.stated_type(line.operands[index]);
                let ty = ty
                    .or_else(|| operand_type(function, self.declarations, user, index, stated))
                    .or(line.ty.filter(|_| line.op.info().result == Kind::Same))
                    .filter(|ty| ty.is_value())
                    .ok_or_else(|| number.unexpected("a number with its type, as in `1:i32`"))?;
                Inst::constant(ty, number.constant(ty)?)
            }
        };
        if let Some(&node) = self.floating.get(&inst) {
            return Ok(node);
        }
        let node = self.append(Block::ENTRY, inst, Origin::default(), line.position)?;
        self.floating.insert(inst, node);
        Ok(node)
    }

    fn in_predecessor_order(&self, phi: Node, line: &Line<'_>, args: &[Node]) -> Parsed<Vec<Node>> {
        let sources = line.blocks.iter().map(|&name| self.blocks.find(name));
        let mut by_source = sources
            .zip(args)
            .map(|(source, &arg)| Ok((source?, arg)))
            .collect::<Parsed<FxHashMap<_, _>>>()?;
        let predecessors = &self.function.graph.predecessors[self.function.nodes.blocks[phi]];
        let ordered: Option<Vec<_>> =
            predecessors.iter().map(|source| by_source.remove(source)).collect();
        ordered
            .filter(|ordered| ordered.len() == args.len())
            .ok_or_else(|| line.position.error("a phi must name each predecessor once"))
    }
}
