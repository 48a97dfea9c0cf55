//! Trees of arithmetic, drawn from the opcode table and from the shapes that get fused.

use std::sync::LazyLock;

use surmise::ir::{Helper, Kind, Module, Op, Type, Value, evaluate};

use super::body::Body;
use crate::choices::Choices;

const SHIFTS: [Op; 3] = [Op::Shl, Op::ShrU, Op::ShrS];
const COMBINERS: [Op; 6] = [Op::Add, Op::Sub, Op::And, Op::Or, Op::Xor, Op::Mul];

/// Every arithmetic opcode with each of its operand types, by result as in [`Type::VALUES`].
static OPERATIONS: LazyLock<[Vec<(Op, Type)>; 7]> = LazyLock::new(|| {
    let all = || Op::ALL.iter().flat_map(|&op| Type::VALUES.map(|from| (op, from)));
    Type::VALUES.map(|to| all().filter(|&(op, from)| is_operation(op, from, to)).collect())
});

fn operations(result: Type) -> &'static [(Op, Type)] {
    &OPERATIONS[Type::VALUES.iter().position(|&ty| ty == result).expect("the type of a value")]
}

fn is_unary(op: Op) -> bool {
    op.info().operands.last() != Some(&Kind::Same)
}

/// Whether `op` is arithmetic, and the verifier accepts it at these types.
fn is_operation(op: Op, from: Type, to: Type) -> bool {
    let operands = vec!["x"; op.info().operands.len()].join(", ");
    let text = format!("fn @f(x: {from}) {{\nr = {op}.{to} {operands}\nreturn\n}}");
    evaluate(op, from, to, 1, 1).is_some() && Module::parse_verified(&text).is_ok()
}

/// Whether the bits of a NaN operand show in the result.
fn keeps_bits(op: Op) -> bool {
    matches!(op, Op::Bitcast | Op::FCopysign | Op::FAbs | Op::FNeg)
}

impl Body<'_, '_> {
    /// A value whose bits are the same on every target.
    pub(super) fn expression(&mut self, ty: Type) -> Value {
        let depth = self.choices.pick(&[0, 1, 1, 2, 2, 3]);
        self.remembered(ty, depth, |body| body.tree(ty, depth))
    }

    pub(super) fn condition(&mut self) -> Value {
        if self.choices.one_in(4) {
            return self.expression(Type::I32);
        }
        self.remembered(Type::Void, 1, |body| body.comparison(1))
    }

    /// Runs `generate`, at times on the choices of an earlier run, to give numbering some work.
    fn remembered(&mut self, ty: Type, depth: u32, generate: impl Fn(&mut Self) -> Value) -> Value {
        let earlier = self.history.iter().rev().filter(|old| (old.0, old.1) == (ty, depth));
        match earlier.copied().nth(self.choices.below(8) as usize * 2 % 15) {
            Some((.., bytes)) if self.choices.one_in(2) => {
                let choices = std::mem::replace(&mut self.choices, Choices::new(bytes));
                let value = generate(self);
                self.choices = choices;
                value
            }
            _ => {
                self.history.truncate(self.history.len() % 32);
                self.history.push((ty, depth, self.choices.rest()));
                generate(self)
            }
        }
    }

    pub(super) fn tree(&mut self, ty: Type, depth: u32) -> Value {
        let (value, may_vary) = self.loose_tree(ty, depth);
        if !may_vary {
            return value;
        }
        let is_nan = self.builder.binary(Op::FNe, value, value);
        let nan = self.builder.constant(ty, u64::MAX);
        self.builder.select(is_nan, nan, value)
    }

    /// A value, and whether it may be a NaN whose bits the target chooses.
    fn loose_tree(&mut self, ty: Type, depth: u32) -> (Value, bool) {
        let Some(below) = depth.checked_sub(1) else { return (self.leaf(ty), false) };
        let value = match self.choices.below(12) {
            0 | 7 | 8 if let Some(applied) = self.apply(ty, below) => {
                return (applied, ty.is_float());
            }
            0 => self.leaf(ty),
            1 => self.load(ty, below),
            2 => {
                let condition = self.comparison(below);
                let (a, b) = (self.tree(ty, below), self.tree(ty, below));
                self.builder.select(condition, a, b)
            }
            3..=6 if ty.is_int() => self.idiom(ty, below),
            _ => {
                let (op, from) = self.choices.pick(operations(ty));
                return (self.operation(op, from, ty, below), ty.is_float() && !keeps_bits(op));
            }
        };
        (value, false)
    }

    fn operation(&mut self, op: Op, from: Type, to: Type, depth: u32) -> Value {
        let operand = |body: &mut Self| match keeps_bits(op) {
            true => body.tree(from, depth),
            false => body.loose_tree(from, depth).0,
        };
        if is_unary(op) {
            // Many rules are about one conversion or extension of another.
            let inner = operations(from).iter().copied().filter(|&(op, _)| is_unary(op));
            let inner: Vec<_> = inner.filter(|_| from.is_int()).collect();
            let x = if !inner.is_empty() && self.choices.one_in(3) {
                let (inner, source) = self.choices.pick(&inner);
                self.operation(inner, source, from, 0)
            } else {
                operand(self)
            };
            return self.builder.convert(op, to, x);
        }
        if from.is_int() && self.choices.one_in(10) {
            let [x, y] = [(); 2].map(|()| self.extreme(from));
            return self.builder.binary(op, x, y);
        }
        let x = operand(self);
        let mut y = if self.choices.one_in(3) { self.constant(from) } else { operand(self) };
        let divides = matches!(op, Op::DivS | Op::DivU | Op::RemS | Op::RemU);
        if divides && !self.choices.one_in(16) {
            let bit = self.choices.pick(&[1, 2, 4]);
            y = self.with_constant(Op::Or, from, y, bit);
        }
        self.builder.binary(op, x, y)
    }

    /// One of the user's operations, if any has a result of type `ty`.
    fn apply(&mut self, ty: Type, depth: u32) -> Option<Value> {
        let signature = |it: Helper| self.program.declarations.signature(it.signature);
        let operations = self.program.operations.iter().copied();
        let fitting: Vec<_> = operations.filter(|&it| signature(it).results == [ty]).collect();
        let operation = (!fitting.is_empty()).then(|| self.choices.pick(&fitting))?;
        let params = signature(operation).params.clone();
        let args: Vec<_> = params.into_iter().map(|ty| self.tree(ty, depth)).collect();
        Some(self.builder.operation(operation, &args))
    }

    fn comparison(&mut self, depth: u32) -> Value {
        let mut test = if self.choices.one_in(4) {
            let ty = self.choices.fixed();
            let (x, mask) = (self.tree(ty, depth), self.leaf(ty));
            let masked = self.builder.binary(Op::And, x, mask);
            self.with_constant(Op::Ne, ty, masked, 0)
        } else {
            let comparisons =
                operations(Type::I32).iter().copied().filter(|(op, _)| op.is_comparison());
            let (op, from) = self.choices.pick(&comparisons.collect::<Vec<_>>());
            self.operation(op, from, Type::I32, depth)
        };
        for _ in 0..self.choices.pick(&[0, 0, 0, 1, 2]) {
            let (op, bit) = (self.choices.pick(&[Op::Eq, Op::Ne, Op::Xor]), self.choices.below(2));
            test = self.with_constant(op, Type::I32, test, bit.into());
        }
        test
    }

    /// A shape that folding or some instruction covers, or that just misses one.
    fn idiom(&mut self, ty: Type, depth: u32) -> Value {
        let width = i64::from(ty.bits(64));
        let x = self.tree(ty, depth);
        let y = if self.choices.one_in(3) { x } else { self.tree(ty, depth) };
        let (shift, combine) = (self.choices.pick(&SHIFTS), self.choices.pick(&COMBINERS));
        let count =
            self.choices.pick(&[1, 2, 3, 4, 0, 13, width - 16, width - 8, 32, width - 1, width]);
        let (op, a, b) = match self.choices.below(11) {
            0 => (combine, x, self.with_constant(shift, ty, y, count)),
            1 => {
                let left = self.with_constant(Op::Shl, ty, x, count);
                (combine, left, self.with_constant(Op::ShrU, ty, y, width - count))
            }
            2 => {
                let (first, mask) =
                    (self.with_constant(shift, ty, x, count), self.choices.below(64));
                return self.with_constant(Op::And, ty, first, (u64::MAX >> mask) as i64);
            }
            3 => {
                let first = self.with_constant(Op::Shl, ty, x, count);
                let second = self.choices.pick(&[count, count, 1, width - 1]);
                return self.with_constant(shift, ty, first, second);
            }
            4 => {
                let mask = self.choices.pick(&[15, 31, 63, 255]);
                (shift, x, self.with_constant(Op::And, ty, y, mask))
            }
            5 => {
                let inner = self.choices.pick(&[Op::Xor, Op::Add, Op::Mul]);
                (combine, x, self.with_constant(inner, ty, y, -1))
            }
            6 => {
                let (inner, z) = (self.choices.pick(&COMBINERS), self.leaf(ty));
                (combine, z, self.builder.binary(inner, x, y))
            }
            7 => {
                let (inner, k) = (self.choices.pick(&[combine, Op::Add]), self.constant(ty));
                (combine, self.builder.binary(inner, x, k), self.constant(ty))
            }
            8 if ty != Type::I32 => {
                let (op, narrow) =
                    (self.choices.pick(&[Op::Zext, Op::Sext]), self.tree(Type::I32, depth));
                let wide = self.builder.convert(op, ty, narrow);
                (combine, x, self.with_constant(Op::Shl, ty, wide, count % 5))
            }
            9 => (combine, x, self.load(ty, 0)),
            _ => (Op::Sub, self.builder.constant(ty, 0), x),
        };
        let is_swapped = self.choices.one_in(4);
        if is_swapped { self.builder.binary(op, b, a) } else { self.builder.binary(op, a, b) }
    }

    fn leaf(&mut self, ty: Type) -> Value {
        match self.choices.below(12) {
            8 | 9 => self.constant(ty),
            10 => self.load(ty, 0),
            11 if ty == Type::Ptr => self.base(),
            11 if ty == Type::Ref => self.builder.object(self.program.memory),
            11 if ty == Type::I32 => self.frame_fact(),
            _ => self.variable(ty),
        }
    }

    /// What holds of addresses in the frame and in code, wherever those are.
    fn frame_fact(&mut self) -> Value {
        let zero = match self.areas.last() {
            Some(&area) => self.with_constant(Op::And, Type::Ptr, area, 7),
            None => self.builder.return_address(),
        };
        self.with_constant(Op::Eq, Type::Ptr, zero, 0)
    }

    pub(super) fn constant(&mut self, ty: Type) -> Value {
        let bits = if ty == Type::Ref { 0 } else { self.choices.bits(ty) };
        self.builder.constant(ty, bits)
    }

    /// An integer at an end of its range, which the passes may or may not know.
    fn extreme(&mut self, ty: Type) -> Value {
        let sign = 1 << (ty.bits(64) - 1);
        let bits = self.choices.pick(&[1, u64::MAX, u64::MAX, sign, sign, sign - 1]);
        let constant = self.builder.constant(ty, bits);
        if self.choices.one_in(2) {
            return constant;
        }
        let zero = self.opaque_zero(ty);
        self.builder.binary(Op::Add, constant, zero)
    }

    pub(super) fn with_constant(&mut self, op: Op, ty: Type, x: Value, constant: i64) -> Value {
        let constant = self.builder.constant(ty, constant as u64);
        self.builder.binary(op, x, constant)
    }
}
