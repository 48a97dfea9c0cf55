//! Algebraic rules. Each looks a fixed distance from one node, whose operands are folded already
//! and whose constant, if it commutes, stands second.

use surmise_ir::{Access, Cursor, Inst, Node, Nodes, Op, Simplifier, Type, Width, evaluate};

use crate::Reducer;
use crate::fold_managed::exact_integer;

/// Makes the nodes that a fold replaces another by. Each is folded and numbered in turn.
pub struct Folder<'a, 'b> {
    pub(crate) reducer: &'a mut Reducer,
    pub(crate) cursor: &'a mut Cursor<'b>,
}

impl Folder<'_, '_> {
    /// A simpler node with the outcome of `inst`. A check that cannot fail gives its condition.
    #[inline(always)]
    pub(crate) fn fold(&mut self, inst: Inst<'_>) -> Option<Node> {
        let Inst { op, ty, args, .. } = inst;
        let nodes = self.nodes();
        match (op, args) {
            (Op::State, _) => None,
            (Op::TrapIf, &[condition]) => (nodes.constant(condition)? == 0).then_some(condition),
            (Op::Bound, &[x, limit]) => (nodes.constant(x)? < nodes.constant(limit)?).then_some(x),
            _ if op.is_speculative() => self.speculative(inst),
            (Op::Select, &[condition, a, b]) => self.select(ty, condition, a, b),
            (_, &[x]) => match nodes.constant(x) {
                Some(bits) => self.constants(op, nodes.types[x], ty, bits, 0),
                None => self.unary(op, ty, x),
            },
            (_, &[x, y]) => match (nodes.constant(x), nodes.constant(y), nodes.types[x]) {
                (Some(a), Some(b), from) => self.constants(op, from, ty, a, b),
                (_, _, from) if from.is_float() => self.as_integers(op, x, y),
                (_, _, from) if from.is_traced() => self.identity(op, x, y),
                (_, Some(bits), from) => self.with_constant(op, from, x, from.signed(bits)),
                (_, _, from) => self.binary(op, from, x, y),
            },
            _ => None,
        }
    }

    /// The function's nodes.
    #[inline]
    pub fn nodes(&self) -> &Nodes {
        &self.cursor.function.nodes
    }

    /// Emits `inst`, which must be well typed and have no effect.
    pub fn emit(&mut self, inst: Inst<'_>) -> Node {
        self.reducer.emit(self.cursor, inst)
    }

    /// Emits a constant.
    pub fn constant(&mut self, ty: Type, value: i64) -> Node {
        self.reducer.emit(self.cursor, Inst::constant(ty, value as u64))
    }

    /// Emits an opcode whose result type follows from its operands.
    pub fn apply(&mut self, op: Op, x: Node, y: Node) -> Node {
        let ty = if op.is_comparison() { Type::I32 } else { self.nodes().types[x] };
        self.reducer.emit(self.cursor, Inst::new(op, ty, &[x, y]))
    }

    pub(crate) fn apply_constant(&mut self, op: Op, x: Node, value: i64) -> Node {
        let constant = self.constant(self.nodes().types[x], value);
        self.apply(op, x, constant)
    }

    fn constants(&mut self, op: Op, from: Type, to: Type, a: u64, b: u64) -> Option<Node> {
        use Op::{Add, And, Mul, Or, Sext, Sub, Trunc, Xor, Zext};
        // The width of a pointer is not known here; these give the same low bits at any width.
        let any_width = matches!(op, Add | Sub | Mul | And | Or | Xor | Zext | Sext | Trunc);
        let is_identity = matches!(op, Op::Eq | Op::Ne) && from.is_traced();
        if !any_width && !is_identity {
            from.fixed_bits().and(to.fixed_bits())?;
        }
        let bits = evaluate(op, from, to, a, b)?.ok()?;
        Some(self.constant(to, bits as i64))
    }

    fn unary(&mut self, op: Op, ty: Type, x: Node) -> Option<Node> {
        let nodes = self.nodes();
        let operand = || nodes.args[x][0];
        match (op, nodes.ops[x]) {
            (Op::Trunc, Op::Zext | Op::Sext) | (Op::FNeg, Op::FNeg) => Some(operand()),
            (Op::ToSigned, Op::FromSigned) if ty == Type::I32 => exact_integer(nodes, x),
            (Op::Sext8, Op::Sext8) | (Op::Sext16, Op::Sext8 | Op::Sext16) => Some(x),
            // Through a reference or a narrower type, the bits may not come back as they went.
            (Op::Bitcast, Op::Bitcast)
                if nodes.types[x].fixed_bits().and(ty.fixed_bits()).is_some()
                    || (nodes.types[x], ty) == (Type::I64, Type::Ptr) =>
            {
                Some(operand()).filter(|&original| nodes.types[original] == ty)
            }
            _ => None,
        }
    }

    fn binary(&mut self, op: Op, ty: Type, x: Node, y: Node) -> Option<Node> {
        Some(match op {
            Op::And | Op::Or if x == y => x,
            Op::Sub | Op::Xor if x == y => self.constant(ty, 0),
            Op::Eq | Op::LeS | Op::LeU if x == y => self.constant(Type::I32, 1),
            Op::Ne | Op::LtS | Op::LtU if x == y => self.constant(Type::I32, 0),
            Op::Shl | Op::ShrS | Op::ShrU | Op::RotL | Op::RotR => {
                let (count, mask) = self.nodes().matches_constant(y, Op::And)?;
                let used = i64::from(ty.fixed_bits()?) - 1;
                (mask & used == used).then(|| self.apply(op, x, count))?
            }
            _ => return None,
        })
    }

    fn with_constant(&mut self, op: Op, ty: Type, x: Node, k: i64) -> Option<Node> {
        let nodes = self.nodes();
        let is_bool = nodes.ops[x].is_comparison();
        Some(match (op, k) {
            (Op::Add | Op::Or | Op::Xor, 0) | (Op::Mul, 1) | (Op::And, -1) => x,
            (Op::Mul | Op::And, 0) | (Op::Or, -1) => self.constant(ty, k),
            (Op::LtU, 0) => self.constant(Type::I32, 0),
            (Op::Sub, _) => self.apply_constant(Op::Add, x, k.wrapping_neg()),
            (Op::Ne, 0) | (Op::Eq, 1) if is_bool => x,
            (Op::Eq, 0) | (Op::Ne | Op::Xor, 1) if is_bool => self.negate(x)?,
            (Op::Eq | Op::Ne, 0) if matches!(nodes.ops[x], Op::Zext | Op::Sext) => {
                self.apply_constant(op, nodes.args[x][0], 0)
            }
            (Op::And, _) if possible_bits(nodes, x) & !k == 0 => x,
            (Op::Mul, _) if ty.wrap(k as u64).is_power_of_two() && ty != Type::Ptr => {
                self.apply_constant(Op::Shl, x, k.trailing_zeros().into())
            }
            (Op::Add | Op::Mul | Op::And | Op::Or | Op::Xor, _) => {
                let (inner, j) = nodes.matches_constant(x, op)?;
                let both = evaluate(op, Type::I64, Type::I64, j as u64, k as u64)?.ok()?;
                self.apply_constant(op, inner, both as i64)
            }
            (Op::Shl | Op::ShrS | Op::ShrU | Op::RotL | Op::RotR, _) => self.shift(op, ty, x, k)?,
            (Op::DivS | Op::DivU | Op::RemS | Op::RemU, _) => self.divide(op, ty, x, k)?,
            _ => return None,
        })
    }

    /// Leaves a count between 1 and the width − 1, and no left rotation.
    fn shift(&mut self, op: Op, ty: Type, x: Node, k: i64) -> Option<Node> {
        let width = i64::from(ty.fixed_bits()?);
        let count = k & (width - 1);
        let pair = self.nodes().matches_constant(x, Op::Shl).filter(|&(_, left)| left == count);
        Some(match (op, pair, width - count) {
            _ if count == 0 => x,
            (Op::RotL, ..) => self.apply_constant(Op::RotR, x, width - count),
            (Op::ShrS, Some((inner, _)), kept @ (8 | 16)) => {
                let extend = if kept == 8 { Op::Sext8 } else { Op::Sext16 };
                self.reducer.emit(self.cursor, Inst::new(extend, ty, &[inner]))
            }
            _ if count != k => self.apply_constant(op, x, count),
            _ => return None,
        })
    }

    /// The opposite of a comparison. An ordering of floats has none, because of NaN.
    fn negate(&mut self, comparison: Node) -> Option<Node> {
        let op = self.nodes().ops[comparison];
        let [x, y] = self.nodes().matches(comparison, op)?;
        let opposite = match op {
            Op::Eq => Op::Ne,
            Op::Ne => Op::Eq,
            Op::FEq => Op::FNe,
            Op::FNe => Op::FEq,
            Op::LtS => Op::LeS,
            Op::LeS => Op::LtS,
            Op::LtU => Op::LeU,
            Op::LeU => Op::LtU,
            _ => return None,
        };
        Some(self.apply(opposite, y, x))
    }

    fn select(&mut self, ty: Type, condition: Node, a: Node, b: Node) -> Option<Node> {
        let nodes = self.nodes();
        if let Some(known) = nodes.constant(condition) {
            return Some(if known != 0 { a } else { b });
        }
        let is_flag = ty == Type::I32 && nodes.ops[condition].is_comparison();
        match (nodes.constant(a), nodes.constant(b)) {
            _ if a == b => Some(a),
            (Some(1), Some(0)) if is_flag => Some(condition),
            (Some(0), Some(1)) if is_flag => self.negate(condition),
            _ if ty == Type::Tagged => self.chosen_box(condition, a, b),
            _ => None,
        }
    }
}

/// The bits of `node` that its own opcode does not rule out.
fn possible_bits(nodes: &Nodes, node: Node) -> i64 {
    match nodes.ops[node] {
        op if op.is_comparison() => 1,
        Op::Load => match nodes.immediate::<Access>(node).width {
            Width::U8 => 0xff,
            Width::U16 => 0xffff,
            Width::U32 => 0xffff_ffff,
            _ => -1,
        },
        Op::Zext => 0xffff_ffff,
        _ => -1,
    }
}
