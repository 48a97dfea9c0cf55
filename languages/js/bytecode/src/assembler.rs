//! Encodes instructions, and collects the tables that they refer to.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use crate::bytecode::{Bytecode, Constant, Handler, SlotKind, SwitchTable};
use crate::instruction::{Instruction, Opcode};
use crate::operand::{Accumulator, Reg, Width};
use crate::text::Text;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Label(u32);

#[derive(Clone, Copy, Default)]
struct LabelState {
    offset: u32,
    is_used: bool,
}

/// Builds one [`Bytecode`]. It drops code that cannot be reached, and loads of what the
/// accumulator already holds.
#[derive(Default)]
pub(crate) struct Assembler {
    output: Bytecode,
    constants: IndexSet<Constant, FxBuildHasher>,
    names: IndexSet<Text, FxBuildHasher>,
    feedback_words: u32,
    labels: Vec<LabelState>,
    /// The end of each jump, and where it goes.
    jumps: Vec<(u32, Label)>,
    is_unreachable: bool,
    /// A register whose value the accumulator is known to hold.
    mirrored: Option<Reg>,
}

impl Assembler {
    pub fn offset(&self) -> u32 {
        self.output.code.len() as u32
    }

    pub fn emit(&mut self, instruction: Instruction) {
        use Instruction::*;
        let is_redundant = matches!(instruction, Load(source) if self.mirrored == Some(source));
        if self.is_unreachable || is_redundant {
            return;
        }
        let opcode = self.encode(instruction);
        self.mirrored = match instruction {
            Load(register) | Store(register) => Some(register),
            Increment(register, _) | Decrement(register, _) => Some(register),
            JumpIfTrue(..) | JumpIfFalse(..) | CheckInitialized(_) => self.mirrored,
            _ => None,
        };
        debug_assert!(self.mirrored.is_none() || opcode.accumulator() != Accumulator::Ignores);
        self.is_unreachable = opcode.ends_path();
    }

    fn encode(&mut self, instruction: Instruction) -> Opcode {
        let (opcode, bits) = instruction.to_parts();
        let operands = || opcode.operands().iter().zip(bits);
        let fits =
            operands().all(|(kind, bits)| u64::from(bits) >> (8 * kind.size(Width::Narrow)) == 0);
        let width = if fits { Width::Narrow } else { Width::Wide };
        let code = &mut self.output.code;
        if width == Width::Wide {
            code.push(Opcode::Wide as u8);
        }
        code.push(opcode as u8);
        for (kind, bits) in operands() {
            code.extend_from_slice(&bits.to_le_bytes()[..kind.size(width)]);
        }
        opcode
    }

    /// Attributes the next instructions to a source position.
    pub fn at(&mut self, position: u32) {
        let offset = self.offset();
        match self.output.positions.last_mut() {
            Some(last) if last.0 == offset || last.1 == position => last.1 = position,
            _ => self.output.positions.push((offset, position)),
        }
    }

    pub fn label(&mut self) -> Label {
        self.labels.push(LabelState::default());
        Label(self.labels.len() as u32 - 1)
    }

    pub fn bind(&mut self, label: Label) {
        let offset = self.offset();
        let state = &mut self.labels[label.0 as usize];
        state.offset = offset;
        self.is_unreachable &= !state.is_used;
        self.mirrored = None;
    }

    /// A label at the current offset, for a loop to jump back to.
    pub fn label_here(&mut self) -> Label {
        let label = self.label();
        self.bind(label);
        label
    }

    /// Emits the jump that `make` builds from a distance.
    pub fn jump(&mut self, make: impl FnOnce(i32) -> Instruction, target: Label) {
        if !self.is_unreachable {
            self.emit(make(0));
            self.labels[target.0 as usize].is_used = true;
            self.jumps.push((self.offset(), target));
        }
    }

    /// Emits a jump through a table whose first target is for the value `first`.
    pub fn switch(&mut self, first: i32, targets: &[Label], default: Label) {
        if self.is_unreachable {
            return;
        }
        for label in targets.iter().chain([&default]) {
            self.labels[label.0 as usize].is_used = true;
        }
        self.emit(Instruction::Switch(self.output.switch_tables.len() as u32));
        // The table holds labels until `finish` knows their offsets.
        let targets = targets.iter().map(|label| label.0).collect();
        self.output.switch_tables.push(SwitchTable { first, targets, default: default.0 });
    }

    /// Starts, at the current offset, the handler for the code from `start` to `end`.
    pub fn handler(&mut self, start: u32, end: u32, context_depth: u32) {
        if start < end {
            let target = self.offset();
            self.output.handlers.push(Handler { range: start..end, target, context_depth });
            self.is_unreachable = false;
            self.mirrored = None;
        }
    }

    pub fn constant(&mut self, constant: Constant) -> u32 {
        self.constants.insert_full(constant).0 as u32
    }

    pub fn string(&mut self, text: impl Into<Text>) -> u32 {
        self.constant(Constant::String(text.into()))
    }

    /// The index by which a slot refers to a name.
    pub fn name(&mut self, text: impl Into<Text>) -> u32 {
        self.names.insert_full(text.into()).0 as u32
    }

    pub fn slot(&mut self, kind: SlotKind) -> u32 {
        let offset = self.feedback_words;
        self.feedback_words += kind.words();
        self.output.slots.push(kind);
        offset
    }

    pub fn finish(self) -> Bytecode {
        assert!(self.is_unreachable, "the code runs off its end");
        let mut output = self.output;
        let offset_of = |label: u32| self.labels[label as usize].offset;
        for (end, target) in self.jumps {
            let distance = offset_of(target.0).wrapping_sub(end);
            output.code[end as usize - 4..end as usize].copy_from_slice(&distance.to_le_bytes());
        }
        for table in &mut output.switch_tables {
            for target in table.targets.iter_mut().chain([&mut table.default]) {
                *target = offset_of(*target);
            }
        }
        output.constants = self.constants.into_iter().collect();
        output.names = self.names.into_iter().collect();
        output
    }
}
