//! The forms that cope with any operands: an attempt by a helper, and then the interpreter.

use surmise::ir::Type::{I32, Ptr, Tagged};
use surmise::ir::{Access, Op, Reason, Resume, TrapCode, Value};
use surmise::jit::SourceFrame;
use surmise_js_bytecode::Instruction::*;
use surmise_js_bytecode::{Accumulator, Reg};
use surmise_js_runtime::layout::{context, frame, value};
use surmise_js_runtime::tier::{Binary, Helper, Recipe, Relation, Unvisited, local};

use super::Graph;
use super::dispatch::{arithmetic, comparison};
use crate::analysis::local_of;
use crate::emit::Emit;

impl Graph<'_, '_> {
    pub(super) fn generic(&mut self) {
        (self.guesses, self.expects_misses) = (false, false);
        match self.attempt() {
            Some(()) => self.otherwise(|this| this.interpret(Helper::Step)),
            None => self.interpret(Helper::Step),
        }
    }

    pub(super) fn unvisited(&mut self) {
        match self.snapshot.input.unvisited {
            Unvisited::Pruned => self.b.deoptimize(self.before, Reason::UNVISITED),
            Unvisited::Profiled => {
                let rest = self.b.label();
                self.b.mark_cold(rest);
                self.b.bind(rest);
                self.interpret(Helper::StepUnvisited);
            }
            Unvisited::Generic => self.generic(),
        }
    }

    /// The result of a helper that gives the hole if it has done nothing.
    pub(super) fn attempt_value(&mut self, helper: Helper, args: &[Value]) -> Value {
        let result = self.help(helper, args);
        let is_done = self.b.is_not(result, value::HOLE);
        self.check(is_done, Reason::HELPER);
        result
    }

    /// Calls a helper that has an effect, unless it gives zero.
    pub(super) fn attempt_effect(&mut self, helper: Helper, args: &[Value]) {
        let is_done = self.help(helper, args);
        // After an effect there may be no guard, which a test could make fail.
        let guesses = std::mem::replace(&mut self.guesses, false);
        self.check(is_done, Reason::HELPER);
        (self.guesses, self.is_repeatable) = (guesses, false);
    }

    /// Builds an attempt at the instruction, if a helper can make one.
    fn attempt(&mut self) -> Option<()> {
        let (instruction, acc) = (self.at.instruction, self.acc());
        let registers: smallvec::SmallVec<[Value; 2]> =
            instruction.reads().take(2).map(|it| self.get(it)).collect();
        let mut cache = |slot| self.address(Recipe::Slot(self.site_key(slot)));
        let (helper, args) = match instruction {
            GetNamed(_, slot) => (Helper::LoadNamed, vec![registers[0], cache(slot)]),
            GetChained(slot) => (Helper::LoadNamed, vec![acc, cache(slot)]),
            SetNamed(_, slot) => (Helper::StoreNamed, vec![registers[0], acc, cache(slot)]),
            DefineNamed(_, slot) => {
                let cache = cache(slot);
                (Helper::StoreOwn, vec![registers[0], self.b.undefined(), acc, cache])
            }
            GetPrivate(_, slot) => (Helper::LoadPrivate, vec![registers[0], acc, cache(slot)]),
            SetPrivate(.., slot) => {
                (Helper::StoreOwn, vec![registers[0], registers[1], acc, cache(slot)])
            }
            GetKeyed(..) => (Helper::LoadKeyed, vec![registers[0], acc]),
            SetKeyed(..) => (Helper::StoreKeyed, vec![registers[0], registers[1], acc]),
            HasProperty(_) => (Helper::HasProperty, vec![acc, registers[0]]),
            InstanceOf(_) => (Helper::InstanceOf, vec![registers[0], acc]),
            _ => return self.attempt_branch(&registers),
        };
        if helper.signature().results == [Tagged] {
            let result = self.attempt_value(helper, &args);
            self.set_acc(result);
        } else {
            self.attempt_effect(helper, &args);
        }
        Some(())
    }

    fn attempt_branch(&mut self, registers: &[Value]) -> Option<()> {
        let (instruction, acc) = (self.at.instruction, self.acc());
        if let Some((Binary::Add, operands, _)) = arithmetic(instruction) {
            let operands = self.operands(operands);
            let sum = self.attempt_value(Helper::Add, &operands);
            self.set_acc(sum);
            return Some(());
        }
        let (condition, when) = match (instruction, comparison(instruction)) {
            (JumpIfTrue(..), _) => (self.help(Helper::IsTruthy, &[acc]), true),
            (JumpIfFalse(..), _) => (self.help(Helper::IsTruthy, &[acc]), false),
            (NextKey(..), _) => {
                let key = self.attempt_value(Helper::NextKey, registers);
                self.set_acc(key);
                (self.b.is(key, value::UNDEFINED), true)
            }
            (_, Some((Relation::Identical, when, ..))) => (
                self.b.operation(self.snapshot.world.operations.identical, &[registers[0], acc]),
                when,
            ),
            (_, Some((relation, when, ..))) => {
                let relation = self.b.i32(relation as i32);
                let truth = self.attempt_value(Helper::Compare, &[relation, registers[0], acc]);
                (self.b.is(truth, value::TRUE), when)
            }
            _ => return None,
        };
        self.jump_when(condition, when, self.target());
        Some(())
    }

    /// Has the interpreter run the instruction.
    fn interpret(&mut self, helper: Helper) {
        let (at, vm, opcode) = (self.at, self.b.pinned(0), self.at.instruction.to_parts().0);
        self.hand_over();
        let reads = matches!(opcode.accumulator(), Accumulator::Reads | Accumulator::Updates);
        let acc = if reads { self.acc() } else { self.b.undefined() };
        let mut args = vec![
            acc,
            self.address(Recipe::Function(self.function.key)),
            self.b.i32(at.offset as i32),
        ];
        if helper == Helper::StepUnvisited {
            let unit = self.snapshot.input.unit;
            args.extend([
                self.address(Recipe::Function(unit.function)),
                self.b.i32(unit.entry.map_or(-1, u32::cast_signed)),
            ]);
        }
        args.push(self.state(Resume::Push));
        // In a stack trace, the interpreter's frame stands for this one.
        self.b.set_position(SourceFrame::HIDDEN);
        let status = self.help(helper, &args);
        self.b.set_position(at.offset);
        self.is_repeatable = false;

        // An iteration that throws has finished, so registers come back even then.
        for register in at.instruction.writes().filter(|_| !opcode.suspends()) {
            let top = self.b.load(Ptr, vm, Access::new(self.heaps.machine, context::STACK_TOP));
            let value = self.b.load(
                Tagged,
                top,
                Access::new(self.heaps.machine, frame::REGISTERS + 8 * register.0 as i32),
            );
            self.set(register, value);
        }
        self.throw_if_thrown(status);
        if opcode.suspends() {
            return self.b.return_(&[status]);
        } else if opcode.ends_path() {
            return self.b.trap(TrapCode::UNREACHABLE);
        } else if matches!(opcode.accumulator(), Accumulator::Writes | Accumulator::Updates) {
            self.set_acc(status);
        }
        if let Some(target) = at.instruction.target(at.end) {
            let stopped_at =
                self.b.load(I32, vm, Access::new(self.heaps.machine, context::STOPPED_AT));
            let has_jumped = self.b.binary_with(Op::Eq, stopped_at, target.into());
            self.jump_when(has_jumped, true, target);
        }
    }

    /// Puts all that the instruction reads in the exchange.
    fn hand_over(&mut self) {
        let (at, flow) = (self.at, &self.analysis.flow);
        let saved = if at.instruction.to_parts().0.suspends() {
            self.function.bytecode.register_count
        } else {
            0
        };
        let saved = (0..saved).map(Reg).filter(|&it| flow.is_live(at.offset, local_of(it)));
        let locals = at.instruction.reads().chain(saved).map(local_of).chain(at.hidden_reads());
        let mut values: Vec<_> = locals.map(|local| (local, self.b.local(local))).collect();
        values.extend(at.context_depth().map(|_| (local::CONTEXT, self.context(0))));
        let vm = self.b.pinned(0);
        for (local, value) in values {
            // As a constant, its address would be kept in a register for the sake of rare paths.
            let exchange =
                self.b.load(Ptr, vm, Access::new(self.heaps.exchange, context::EXCHANGE));
            self.b.store(exchange, value, Access::new(self.heaps.machine, 8 * local as i32));
        }
    }

    fn throw_if_thrown(&mut self, status: Value) {
        let has_thrown = self.b.is(status, value::THROWN);
        if self.function.bytecode.handler_at(self.at.offset).is_none() {
            return self.b.jump_if(has_thrown, self.rethrow);
        }
        self.b.begin_unlikely(has_thrown);
        self.throw_pending();
        self.b.end();
    }
}
