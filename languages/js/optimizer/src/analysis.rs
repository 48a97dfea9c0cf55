//! What is worked out about a function's bytecode before any of it is built.

use surmise::ir::{BytecodeFlow, Step};
use surmise_js_bytecode::{Accumulator, Bytecode, Instruction, Reg};
use surmise_js_runtime::tier::local;

/// An instruction in its place.
#[derive(Clone, Copy)]
pub struct Placed {
    pub instruction: Instruction,
    pub offset: u32,
    pub end: u32,
    /// How many contexts the function has pushed before it.
    pub contexts: u32,
    /// Whether an exception handler starts here.
    pub catches: bool,
    /// Whether control can get here other than from the instruction before.
    pub is_target: bool,
}

pub struct Analysis {
    pub instructions: Vec<Placed>,
    pub flow: BytecodeFlow,
}

pub fn local_of(register: Reg) -> u32 {
    local::REGISTERS + register.0
}

pub fn local_count(bytecode: &Bytecode) -> u32 {
    local::REGISTERS + bytecode.register_count
}

impl Placed {
    pub fn targets(self, bytecode: &Bytecode) -> impl Iterator<Item = u32> {
        let table = match self.instruction {
            Instruction::Switch(table) => Some(&bytecode.switch_tables[table as usize]),
            _ => None,
        };
        let cases =
            table.into_iter().flat_map(|table| table.targets.iter().chain([&table.default]));
        self.instruction.target(self.end).into_iter().chain(cases.copied())
    }

    /// How many links up the chain the context lies that it uses, if it uses one.
    pub fn context_depth(self) -> Option<u32> {
        use Instruction::*;
        match self.instruction {
            LoadCaptured(depth, _) | LoadCapturedChecked(depth, ..) | StoreCaptured(depth, _) => {
                Some(depth)
            }
            PushContext(_)
            | CreateClosure(_)
            | CreateClass(..)
            | CallEval(..)
            | CreateMappedArguments(_) => Some(0),
            instruction => instruction.to_parts().0.suspends().then_some(0),
        }
    }

    /// The locals that it reads beside the accumulator and its registers.
    pub fn hidden_reads(self) -> impl Iterator<Item = u32> {
        use Instruction::*;
        let (instruction, suspends) = (self.instruction, self.instruction.to_parts().0.suspends());
        // The contexts around the function are found through its closure.
        let looks_outside = self.context_depth().is_some_and(|depth| depth >= self.contexts);
        let makes_arguments = matches!(instruction, CreateArguments | CreateMappedArguments(_));
        [
            (
                local::CALLEE,
                looks_outside || suspends || makes_arguments || instruction == LoadCallee,
            ),
            (local::NEW_TARGET, suspends || matches!(instruction, LoadNewTarget | CheckNew)),
            (local::ARGUMENTS, makes_arguments || matches!(instruction, CreateRest(_))),
        ]
        .into_iter()
        .filter_map(|(local, is_read)| is_read.then_some(local))
    }

    fn describe(self, bytecode: &Bytecode, step: &mut Step) {
        let opcode = self.instruction.to_parts().0;
        (step.next, step.ends) = (self.end, opcode.ends_path());
        step.handler = bytecode.handler_at(self.offset).map(|handler| handler.target);
        step.targets.extend(self.targets(bytecode));
        step.reads.extend(self.instruction.reads().map(local_of).chain(self.hidden_reads()));
        step.writes.extend(self.instruction.writes().map(local_of));
        let accumulator = opcode.accumulator();
        if matches!(accumulator, Accumulator::Reads | Accumulator::Updates) {
            step.reads.push(local::ACCUMULATOR);
        }
        if matches!(accumulator, Accumulator::Writes | Accumulator::Updates) {
            step.writes.push(local::ACCUMULATOR);
        }
    }
}

fn index_of(instructions: &[Placed], offset: u32) -> usize {
    instructions.partition_point(|placed| placed.offset < offset)
}

impl Analysis {
    pub fn of(bytecode: &Bytecode) -> Analysis {
        let place = |(range, instruction): (std::ops::Range<u32>, _)| Placed {
            instruction,
            offset: range.start,
            end: range.end,
            contexts: 0,
            catches: false,
            is_target: false,
        };
        let mut instructions: Vec<_> = bytecode.instructions().map(place).collect();
        for handler in &bytecode.handlers {
            let index = index_of(&instructions, handler.target);
            instructions.get_mut(index).into_iter().for_each(|it| {
                (it.contexts, it.catches, it.is_target) = (handler.context_depth, true, true)
            });
        }
        // Each instruction is first reached from an earlier one, or as a handler.
        for index in 0..instructions.len() {
            let placed = instructions[index];
            let contexts = match placed.instruction {
                Instruction::PushContext(_) => placed.contexts + 1,
                Instruction::PopContext => placed.contexts.saturating_sub(1),
                _ => placed.contexts,
            };
            let next =
                (!placed.instruction.to_parts().0.ends_path()).then_some((placed.end, false));
            for (offset, jumps) in placed.targets(bytecode).map(|to| (to, true)).chain(next) {
                let place = if jumps { index_of(&instructions, offset) } else { index + 1 };
                let Some(successor) = instructions.get_mut(place) else { continue };
                successor.is_target |= jumps;
                if place > index && !successor.catches {
                    successor.contexts = successor.contexts.max(contexts);
                }
            }
        }
        let mut remaining = instructions.iter();
        let flow =
            BytecodeFlow::new(bytecode.code.len() as u32, local_count(bytecode), |_, step| {
                remaining.next().into_iter().for_each(|placed| placed.describe(bytecode, step));
            });
        Analysis { instructions, flow }
    }

    /// The instruction that starts at an offset.
    pub fn at(&self, offset: u32) -> Placed {
        self.instructions[index_of(&self.instructions, offset)]
    }
}
