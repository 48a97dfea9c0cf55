//! The algebra of boxes, objects and checked arithmetic. It holds for every VM.

use surmise_ir::{Inst, Node, Nodes, Op, Type, evaluate};

use crate::Folder;

impl Folder<'_, '_> {
    /// Folds a managed operation or a guard. A guard that cannot fail gives its condition.
    #[inline(never)]
    pub(crate) fn speculative(&mut self, inst: Inst<'_>) -> Option<Node> {
        let (nodes, x) = (self.nodes(), inst.args[0]);
        let held = nodes.matches(x, Op::Box).map(|[held]| (held, nodes.types[held]));
        match (inst.op, held) {
            (Op::Guard, _) => (nodes.constant(x)? != 0).then_some(x),
            (Op::CheckedAdd | Op::CheckedSub | Op::CheckedMul, _) => self.checked(inst),
            (Op::IsInt | Op::IsNumber | Op::IsRef, Some((_, ty))) => {
                Some(self.constant(Type::I32, passes(inst.op, Some(ty)).into()))
            }
            (Op::Unbox, Some((held, ty))) if ty == inst.ty => Some(held),
            (Op::Unbox, Some((held, Type::I32))) if inst.ty == Type::F64 => {
                Some(self.emit(Inst::new(Op::FromSigned, Type::F64, &[held])))
            }
            // A double may have been an integer.
            (Op::Box, _) if nodes.types[x] != Type::F64 => {
                nodes.matches(nodes.unrefined(x), Op::Unbox).map(|[tagged]| tagged)
            }
            (Op::Refine, _) => {
                let is_repeated =
                    nodes.ops[x] == Op::Refine && nodes.immediates[x] == inst.immediate;
                (is_repeated || nodes.ops[x] == Op::Const).then_some(x)
            }
            (Op::IsSubclass, _) if x == inst.args[1] => Some(self.constant(Type::I32, 1)),
            _ => None,
        }
    }

    fn checked(&mut self, inst: Inst<'_>) -> Option<Node> {
        let (&[x, y, state], op) = (inst.args.first_chunk()?, inst.op.unchecked()?);
        match (op, self.nodes().signed_constant(x), self.nodes().signed_constant(y)) {
            (_, Some(a), Some(b)) => {
                let exact = evaluate(op, Type::I64, Type::I64, a as u64, b as u64)?.ok()? as i64;
                i32::try_from(exact).is_ok().then(|| self.constant(Type::I32, exact))
            }
            (Op::Add | Op::Mul, Some(_), None) => {
                Some(self.emit(Inst { args: &[y, x, state], ..inst }))
            }
            (Op::Add | Op::Sub, _, Some(0)) | (Op::Mul, _, Some(1)) => Some(x),
            (Op::Mul, _, Some(0)) => Some(y),
            _ => None,
        }
    }

    /// Folds `eq` or `ne` of two references or tagged values, which are not both constant.
    #[inline(never)]
    pub(crate) fn identity(&mut self, op: Op, x: Node, y: Node) -> Option<Node> {
        let nodes = self.nodes();
        let (bare_x, bare_y) = (nodes.unrefined(x), nodes.unrefined(y));
        let are_equal = match (nodes.matches(x, Op::Box), nodes.matches(y, Op::Box)) {
            (Some([a]), Some([b])) if nodes.types[a] != nodes.types[b] => false,
            (Some([a]), Some([b])) if nodes.types[a] != Type::F64 => {
                return Some(self.apply(op, a, b));
            }
            _ if bare_x == bare_y => true,
            _ if differs(nodes, bare_x, bare_y) || differs(nodes, bare_y, bare_x) => false,
            _ if (bare_x, bare_y) != (x, y) => return Some(self.apply(op, bare_x, bare_y)),
            _ => return self.chosen_constant(op, x, y),
        };
        Some(self.constant(Type::I32, (are_equal == (op == Op::Eq)).into()))
    }

    /// Folds the comparison of a choice between two constants, such as a boxed truth, with a third.
    fn chosen_constant(&mut self, op: Op, x: Node, y: Node) -> Option<Node> {
        let nodes = self.nodes();
        let [condition, then, otherwise] = nodes.matches(x, Op::Select)?;
        let answer = |arm| Some((nodes.constant(arm)? == nodes.constant(y)?) == (op == Op::Eq));
        let [then, otherwise] =
            [answer(then)?, answer(otherwise)?].map(|it| self.constant(Type::I32, it.into()));
        Some(self.emit(Inst::new(Op::Select, Type::I32, &[condition, then, otherwise])))
    }

    /// Chooses before boxing, so that the box can meet its `unbox`.
    #[inline(never)]
    pub(crate) fn chosen_box(&mut self, condition: Node, a: Node, b: Node) -> Option<Node> {
        let nodes = self.nodes();
        let ([a], [b]) = (nodes.matches(a, Op::Box)?, nodes.matches(b, Op::Box)?);
        let ty = Some(nodes.types[a]).filter(|&ty| ty == nodes.types[b])?;
        let chosen = self.emit(Inst::new(Op::Select, ty, &[condition, a, b]));
        Some(self.emit(Inst::new(Op::Box, Type::Tagged, &[chosen])))
    }

    /// Compares two doubles as the integers that they were made from.
    pub(crate) fn as_integers(&mut self, op: Op, x: Node, y: Node) -> Option<Node> {
        let op = match op {
            Op::FEq => Op::Eq,
            Op::FNe => Op::Ne,
            Op::FLt => Op::LtS,
            Op::FLe => Op::LeS,
            _ => return None,
        };
        let (x, y) = (exact_integer(self.nodes(), x)?, exact_integer(self.nodes(), y)?);
        Some(self.apply(op, x, y))
    }
}

/// The `i32` that the double `node` was made from.
pub(crate) fn exact_integer(nodes: &Nodes, node: Node) -> Option<Node> {
    let [int] = nodes.matches(node, Op::FromSigned)?;
    ((nodes.types[int], nodes.types[node]) == (Type::I32, Type::F64)).then_some(int)
}

/// Whether a tagged value passes `test`, if it is the box of a `held` or else of nothing.
pub(crate) fn passes(test: Op, held: Option<Type>) -> bool {
    held.is_some_and(|ty| Op::testing(ty) == test || (test, ty) == (Op::IsNumber, Type::I32))
}

/// Whether the reference `a` is sure to be another than `b`, which is another node.
fn differs(nodes: &Nodes, a: Node, b: Node) -> bool {
    match nodes.ops[a] {
        Op::Allocate => matches!(nodes.ops[b], Op::Allocate | Op::Object | Op::Param | Op::Const),
        Op::Object | Op::Unbox => nodes.ops[b] == Op::Const,
        _ => false,
    }
}
