//! The fast paths of arithmetic and comparisons.

use surmise_js_bytecode::Reg;

use super::{Flow, Interpreter};
use crate::feedback::Operands;
use crate::heap::Kind;
use crate::operations::{self, Binary, Relation, Unary};
use crate::raw::Raw;
use crate::string::StringCell;
use crate::tier::seen;
use crate::vm::Vm;

/// Joins two strings. Returns the hole for other operands, or if the result would be too long.
#[inline(never)]
fn concatenate(vm: &Vm, left: Raw, right: Raw, feedback: &Operands) -> Raw {
    let joined = || left.downcast::<StringCell>()?.concat(vm, right.downcast()?);
    joined().inspect(|_| feedback.note(seen::STRING)).map_or(Raw::HOLE, |string| string.raw())
}

/// Equality of two values that are not both numbers, if that needs no conversion.
#[inline(always)]
fn plain_equality(
    vm: &Vm,
    relation: Relation,
    left: Raw,
    right: Raw,
    feedback: &Operands,
) -> Option<bool> {
    let kind = |value: Raw| value.as_cell().map(|cell| cell.kind());
    match (kind(left), kind(right)) {
        (Some(Kind::Object), Some(Kind::Object)) => feedback.note(seen::OBJECT),
        (Some(Kind::String), Some(Kind::String)) => {
            feedback.note(seen::STRING);
            return Some(left == right || equal_strings(vm, left, right));
        }
        _ if relation == Relation::Equal => return None,
        (Some(Kind::BigInt), _) | (_, Some(Kind::BigInt)) => return None,
        // Whatever else these are, they are only equal if their bits are.
        _ => {
            feedback.record(left);
            feedback.record(right);
        }
    }
    Some(left == right)
}

#[inline(never)]
fn equal_strings(vm: &Vm, left: Raw, right: Raw) -> bool {
    left.cast::<StringCell>().equals(vm, right.cast())
}

impl Interpreter<'_> {
    #[inline(always)]
    fn binary(&mut self, operator: Binary, left: Raw, right: Raw, slot: u32) -> Flow {
        let feedback = self.slot::<Operands>(slot);
        if let Some(result) =
            left.both_ints(right).and_then(|(left, right)| operator.on_ints(left, right))
        {
            feedback.note(seen::NUMBER);
            self.acc = Raw::int(result);
        } else if let (Some(x), Some(y)) = (left.as_number(), right.as_number()) {
            feedback.note_numbers(left, right);
            self.acc = feedback.note_result(operator.on_doubles(x, y));
        } else {
            self.acc = if operator == Binary::Add {
                concatenate(self.vm, left, right, feedback)
            } else {
                Raw::HOLE
            };
            if self.acc == Raw::HOLE {
                return self.produce(|vm| operations::binary(vm, operator, left, right, feedback));
            }
        }
        self.store_ahead();
        Ok(())
    }

    /// `acc = left op acc`
    #[inline(always)]
    pub(super) fn with_register(&mut self, operator: Binary, (left, slot): (Reg, u32)) -> Flow {
        self.binary(operator, self.get(left), self.acc, slot)
    }

    /// `acc = acc op right`
    #[inline(always)]
    pub(super) fn with_int(&mut self, operator: Binary, (right, slot): (i32, u32)) -> Flow {
        self.binary(operator, self.acc, Raw::int(right), slot)
    }

    #[inline(always)]
    pub(super) fn unary(&mut self, operator: Unary, operand: Raw, slot: u32) -> Flow {
        let feedback = self.slot::<Operands>(slot);
        if let Some(result) = operand.as_int().and_then(|int| operator.on_int(int)) {
            feedback.note(seen::NUMBER);
            self.acc = Raw::int(result);
        } else if let Some(number) = operand.as_number() {
            feedback.note_numbers(operand, operand);
            self.acc = feedback.note_result(operator.on_double(number));
        } else {
            self.produce(|vm| operations::unary(vm, operator, operand, feedback))?;
        }
        Ok(())
    }

    /// `acc = ++variable`, or the same with `--`.
    #[inline(always)]
    pub(super) fn update(&mut self, operator: Unary, (variable, slot): (Reg, u32)) -> Flow {
        self.unary(operator, self.get(variable), slot)?;
        self.register(variable).set(self.acc);
        Ok(())
    }

    /// `acc = variable++`, or the same with `--`.
    #[inline(always)]
    pub(super) fn update_after(&mut self, operator: Unary, (variable, slot): (Reg, u32)) -> Flow {
        if !self.get(variable).is_number() {
            self.update(Unary::ToNumeric, (variable, slot))?;
        }
        // A numeric operand runs no JavaScript, but the register is what keeps it rooted.
        self.unary(operator, self.get(variable), slot)?;
        self.acc = self.register(variable).replace(self.acc);
        Ok(())
    }

    /// Jumps if whether `left` and the accumulator are in a relation is `when`.
    #[inline(always)]
    pub(super) fn branch(
        &mut self,
        relation: Relation,
        when: bool,
        (left, slot, target): (Reg, u32, i32),
    ) -> Flow {
        let (left, right, feedback) = (self.get(left), self.acc, self.slot::<Operands>(slot));
        if let Some((left, right)) = left.both_ints(right) {
            feedback.note(seen::NUMBER);
            self.jump_if(relation.holds(left, right) == when, target);
            return Ok(());
        }
        let holds = if let (Some(x), Some(y)) = (left.as_number(), right.as_number()) {
            feedback.note_numbers(left, right);
            relation.holds(x, y)
        } else if matches!(relation, Relation::Equal | Relation::Identical)
            && let Some(is_equal) = plain_equality(self.vm, relation, left, right, feedback)
        {
            is_equal
        } else {
            self.produce(|vm| operations::compare(vm, relation, left, right, feedback))?;
            self.acc == Raw::TRUE
        };
        self.jump_if(holds == when, target);
        Ok(())
    }

    #[inline(always)]
    pub(super) fn is_truthy(&self) -> bool {
        self.acc == Raw::TRUE || self.acc != Raw::FALSE && self.acc.is_truthy()
    }

    /// Jumps if the truth of the accumulator is `when`.
    #[inline(always)]
    pub(super) fn test(&mut self, when: bool, (slot, target): (u32, i32)) -> Flow {
        if !self.acc.is_boolean() {
            self.slot::<Operands>(slot).record(self.acc);
        }
        self.jump_if(self.is_truthy() == when, target);
        Ok(())
    }

    #[inline(always)]
    pub(super) fn switch(&mut self, table: u32) {
        let table =
            &self.code().pinned().function().linked().bytecode.switch_tables[table as usize];
        let value = self
            .acc
            .as_int()
            .or_else(|| self.acc.as_number().and_then(|number| Raw::number(number + 0.0).as_int()));
        let target = value.and_then(|value| {
            table.targets.get(value.wrapping_sub(table.first).cast_unsigned() as usize)
        });
        self.go_to(target.copied().unwrap_or(table.default));
    }
}
