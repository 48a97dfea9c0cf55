//! Splits 64-bit values into halves, for a target with 32-bit registers.
//!
//! Afterwards a wide value is made only by a `pair` directly before its user, or taken apart by
//! `low` and `high` directly after its definition. The wide nodes that remain are those which a
//! target does better as a whole:
//!
//! | Nodes | Note |
//! |---|---|
//! | Parameters, results, calls, returns, throws, frame states | Every throw is wide |
//! | `add`, `sub`, orderings | They need the carry |
//! | `mul` | Both upper halves are zero |
//! | Shifts by a variable, atomic accesses | |
//! | Divisions | They cannot trap |
//! | Conversions and bitcasts to and from floats | |
//!
//! The result is still valid IR with the same meaning. Linear in nodes and operands.

use surmise_ir::{
    Access, Block, Column, Cursor, Function, Immediate, Inst, Node, Op, Origin, Simplifier, Type,
    Width,
};

use crate::fold::Folder;
use crate::wide::Halves;
use crate::{ControlFlow, Reducer};

/// The pass.
#[derive(Debug, Default)]
pub struct Split {
    /// For the lower half of each `tagged` value, the upper half: a collector needs both.
    /// It is empty if the function had no wide value.
    pub tags: Column<Node, Node>,
    /// What replaces each node: its halves, or one narrow node and [`Node::NONE`].
    replacements: Column<Node, Halves>,
    reducer: Reducer,
    pending: Vec<Node>,
    wide_phis: Vec<Node>,
    /// Wide parameters or results whose halves are yet to be taken.
    arrived: Vec<Node>,
}

impl Split {
    /// Splits `function`, and tells whether there was anything to do.
    pub fn run(&mut self, function: &mut Function, flow: &ControlFlow) -> bool {
        self.tags.clear();
        let nodes = &function.nodes;
        if !nodes.types.values().iter().any(|ty| ty.is_wide())
            && !nodes.ops.values().contains(&Op::Throw)
        {
            return false;
        }
        self.replacements.reset(nodes.len(), [Node::NONE; 2]);
        self.reducer.reset();
        let (dominators, origin) = (&flow.dominators, Origin::default());
        let mut cursor = Cursor { function, dominators, block: Block::ENTRY, origin };
        for &block in &flow.order {
            cursor.block = block;
            self.split_phis(&mut cursor);
            self.visit(&mut cursor);
        }
        self.connect_phis(&mut cursor, flow);
        true
    }

    /// Replaces each wide phi by two that have no operands yet.
    fn split_phis(&mut self, cursor: &mut Cursor<'_>) {
        let (Function { nodes, phis, .. }, first) = (&mut *cursor.function, self.wide_phis.len());
        self.wide_phis.extend(phis[cursor.block].iter().filter(|&&phi| nodes.types[phi].is_wide()));
        phis.retain(cursor.block, |phi| !nodes.types[phi].is_wide());
        for index in first..self.wide_phis.len() {
            let phi = self.wide_phis[index];
            let halves = half_types(cursor.function.nodes.types[phi])
                .map(|ty| cursor.append(Inst::new(Op::Phi, ty, &[])));
            self.replace(cursor, phi, halves);
        }
    }

    fn connect_phis(&mut self, cursor: &mut Cursor<'_>, flow: &ControlFlow) {
        let Function { nodes, phis, .. } = &mut *cursor.function;
        for &phi in flow.order.iter().flat_map(|&block| &phis[block]) {
            self.forward(&mut nodes.args[phi]);
        }
        while let Some(phi) = self.wide_phis.pop() {
            for (side, half) in self.replacements[phi].into_iter().enumerate() {
                for index in 0..cursor.function.nodes.args[phi].len() {
                    let operand = self.halves(cursor, cursor.function.nodes.args[phi][index])[side];
                    cursor.function.nodes.args.push(half, operand);
                }
            }
        }
    }

    fn visit(&mut self, cursor: &mut Cursor<'_>) {
        self.pending.clear();
        self.pending.extend(&cursor.function.order[cursor.block]);
        cursor.function.order.truncate(cursor.block, 0);
        for index in 0..self.pending.len() {
            let (node, nodes) = (self.pending[index], &mut cursor.function.nodes);
            let (op, is_wide) = (nodes.ops[node], nodes.types[node].is_wide());
            if matches!(op, Op::Param | Op::Result | Op::Caught) {
                // Nothing may come between these.
                self.arrived.extend(is_wide.then_some(node));
                cursor.function.order.push(cursor.block, node);
                continue;
            }
            self.forward(&mut nodes.args[node]);
            let touches_wide = is_wide
                || op == Op::Throw
                || nodes.args[node].iter().any(|&arg| nodes.types[arg].is_wide());
            while let Some(arrived) = self.arrived.pop() {
                self.take_apart(cursor, arrived);
            }
            if touches_wide && op != Op::Boxed {
                cursor.origin = cursor.function.nodes.origin(node);
                self.split(cursor, node);
            } else {
                cursor.function.order.push(cursor.block, node);
            }
        }
    }

    #[inline]
    fn forward(&self, args: &mut [Node]) {
        for arg in args {
            if let [narrow, Node::NONE] = self.replacements[*arg] {
                *arg = narrow.some().unwrap_or(*arg);
            }
        }
    }

    fn split(&mut self, cursor: &mut Cursor<'_>, node: Node) {
        let nodes = &cursor.function.nodes;
        let Inst { op, ty, args, .. } = nodes.inst(node);
        let [x, y, z] = [0, 1, 2].map(|index| args.get(index).copied().unwrap_or_default());
        let from = x.some().map_or(Type::Void, |x| nodes.types[x]);
        let replacement = match op {
            Op::Load if !from.is_wide() => self.load(cursor, ty, x, nodes.immediate(node)),
            Op::Store if !from.is_wide() => return self.store(cursor, x, y, nodes.immediate(node)),
            Op::Load | Op::Store => {
                // The address is the lower half of a tagged value.
                cursor.function.nodes.args[node][0] = self.unboxed(cursor, x, Type::Ref);
                if ty.is_wide()
                    || y.some().is_some_and(|y| cursor.function.nodes.types[y].is_wide())
                {
                    return self.split(cursor, node);
                }
                return cursor.function.order.push(cursor.block, node);
            }
            Op::Select => {
                let (then, otherwise) = (self.halves(cursor, y), self.halves(cursor, z));
                // Each payload belongs to one tag, so it is not shared with an equal node.
                let low = Inst::new(op, half_types(ty)[0], &[]);
                let low = cursor.append(Inst { args: &[x, then[0], otherwise[0]], ..low });
                // Nor is the choice of tags, which keeps them alive for as long as the payloads.
                let high = if ty == Type::Tagged && then[1] != otherwise[1] {
                    cursor.append(Inst::new(op, Type::I32, &[x, then[1], otherwise[1]]))
                } else {
                    self.folder(cursor).choose(x, then[1], otherwise[1])
                };
                [low, high]
            }
            Op::Throw => {
                let bits = self.bits(cursor, x);
                cursor.function.nodes.args[node][0] = self.folder(cursor).pair(bits);
                return cursor.function.order.push(cursor.block, node);
            }
            Op::Bitcast if !from.is_float() && !ty.is_float() => self.bitcast(cursor, ty, x),
            Op::Zext => self.bits(cursor, x),
            Op::Sext => self.folder(cursor).sign_extend(x),
            Op::Trunc => [self.halves(cursor, x)[0], Node::NONE],
            _ if ty.is_int() && !from.is_float() && !op.is_atomic() => {
                let (x, y) = (self.bits(cursor, x), y.some().map(|y| self.bits(cursor, y)));
                self.folder(cursor).wide(op, x, y.unwrap_or(x))
            }
            _ => return self.keep_whole(cursor, node),
        };
        self.replace(cursor, node, replacement);
    }

    /// Leaves `node` wide, between pairs and its halves.
    fn keep_whole(&mut self, cursor: &mut Cursor<'_>, node: Node) {
        for index in 0..cursor.function.nodes.args[node].len() {
            let arg = cursor.function.nodes.args[node][index];
            let nodes = &cursor.function.nodes;
            if nodes.types[arg].is_wide() && nodes.ops[arg] != Op::Boxed {
                let halves = self.halves(cursor, arg);
                cursor.function.nodes.args[node][index] = self.folder(cursor).pair(halves);
            }
        }
        cursor.function.order.push(cursor.block, node);
        if cursor.function.nodes.types[node].is_wide() {
            self.take_apart(cursor, node);
        }
    }

    fn take_apart(&mut self, cursor: &mut Cursor<'_>, node: Node) {
        let halves = self.folder(cursor).take_apart(node);
        self.replace(cursor, node, halves);
    }

    fn replace(&mut self, cursor: &Cursor<'_>, node: Node, halves: Halves) {
        self.replacements[node] = halves;
        if cursor.function.nodes.types[node] == Type::Tagged {
            self.tags.grow(cursor.function.nodes.len(), Node::NONE);
            self.tags[halves[0]] = halves[1];
        }
    }

    fn halves(&mut self, cursor: &mut Cursor<'_>, value: Node) -> Halves {
        let Some(bits) = cursor.function.nodes.constant(value) else {
            return self.replacements[value];
        };
        let [low, high] = half_types(cursor.function.nodes.types[value]);
        [Inst::constant(low, bits), Inst::constant(high, bits >> 32)]
            .map(|half| self.reducer.emit(cursor, half))
    }

    /// The bits of any value but a float, as two `i32`.
    fn bits(&mut self, cursor: &mut Cursor<'_>, value: Node) -> Halves {
        let mut low = value;
        match cursor.function.nodes.types[value] {
            Type::I64 => return self.halves(cursor, value),
            Type::Tagged => {
                return [self.unboxed(cursor, value, Type::I32), self.halves(cursor, value)[1]];
            }
            Type::I32 => {}
            ty => {
                if ty == Type::Ref {
                    low = cursor.append(Inst::new(Op::Bitcast, Type::Ptr, &[low]));
                }
                low = cursor.append(Inst::new(Op::Trunc, Type::I32, &[low]));
            }
        }
        [low, self.folder(cursor).constant(Type::I32, 0)]
    }

    /// A copy of a tagged value's lower half. Going through a pair keeps the upper half alive for
    /// as long as the lower.
    fn unboxed(&mut self, cursor: &mut Cursor<'_>, tagged: Node, ty: Type) -> Node {
        let halves = self.halves(cursor, tagged);
        let pair = self.folder(cursor).pair(halves);
        cursor.append(Inst::new(Op::Low, ty, &[pair]))
    }

    fn bitcast(&mut self, cursor: &mut Cursor<'_>, to: Type, value: Node) -> Halves {
        if cursor.function.nodes.types[value] == Type::Tagged && to == Type::Ref {
            return [self.unboxed(cursor, value, to), Node::NONE];
        }
        let [low, high] = self.bits(cursor, value);
        match to {
            Type::I64 => [low, high],
            Type::Tagged => [cursor.append(Inst::new(Op::Bitcast, Type::Payload, &[low])), high],
            _ => {
                let address = cursor.append(Inst::new(Op::Zext, Type::Ptr, &[low]));
                let reference = (to == Type::Ref)
                    .then(|| cursor.append(Inst::new(Op::Bitcast, to, &[address])));
                [reference.unwrap_or(address), Node::NONE]
            }
        }
    }

    fn load(&mut self, cursor: &mut Cursor<'_>, ty: Type, address: Node, access: Access) -> Halves {
        let [low_access, high_access] = half_accesses(access);
        let mut load = |ty, access: Access| {
            cursor.append(Inst { op: Op::Load, ty, args: &[address], immediate: access.pack() })
        };
        let low = load(half_types(ty)[0], low_access);
        match access.width {
            Width::Full => [low, load(Type::I32, high_access)],
            width if width.is_signed() => self.folder(cursor).sign_extend(low),
            _ => self.bits(cursor, low),
        }
    }

    /// The upper half goes first: if the store runs past the end of memory, it writes nothing.
    fn store(&mut self, cursor: &mut Cursor<'_>, address: Node, value: Node, access: Access) {
        let stores = self.halves(cursor, value).into_iter().zip(half_accesses(access));
        for (half, access) in stores.take(if access.width == Width::Full { 2 } else { 1 }).rev() {
            cursor.append(Inst::new(Op::Store, Type::Void, &[address, half]).with(access));
        }
    }

    fn folder<'a, 'b>(&'a mut self, cursor: &'a mut Cursor<'b>) -> Folder<'a, 'b> {
        Folder { reducer: &mut self.reducer, cursor }
    }
}

pub(crate) fn half_types(wide: Type) -> [Type; 2] {
    [if wide == Type::Tagged { Type::Payload } else { Type::I32 }, Type::I32]
}

fn half_accesses(access: Access) -> [Access; 2] {
    let width =
        if matches!(access.width, Width::U32 | Width::S32) { Width::Full } else { access.width };
    [Access { width, ..access }, Access { offset: access.offset.wrapping_add(4), ..access }]
}
