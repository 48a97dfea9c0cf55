//! Generates the bytecode of one function from its syntax tree.
//!
//! An expression leaves its value in the accumulator. Registers are allocated like a stack: each
//! expression and statement frees those that it took.

mod call;
mod class;
mod condition;
mod control;
mod coroutine;
mod expression;
mod literal;
mod loops;
mod operator;
mod pattern;
mod place;
mod prologue;
mod statement;
mod variable;

use rustc_hash::FxHashMap;

use crate::assembler::{Assembler, Label};
use crate::bytecode::{Bytecode, Constant, SlotKind};
use crate::function::{FunctionId, FunctionInfo, FunctionKind, Syntax};
use crate::instruction::Instruction;
use crate::operand::Reg;
use crate::parse::descend;
use crate::scope::{Analysis, ScopeId};
use crate::source::Source;
use crate::text::Text;
use control::Control;

struct Generator<'g, 'a: 'g> {
    analysis: &'g Analysis,
    source: &'g Source,
    info: &'g FunctionInfo,
    code: Assembler,
    scope: ScopeId,
    is_strict: bool,
    /// The first register of each scope that has been entered.
    scope_registers: FxHashMap<ScopeId, Reg>,
    next_register: u32,
    register_count: u32,
    reads_arguments: bool,
    /// The constructs that a jump out of the current position would leave, outermost first.
    controls: Vec<Control<'a>>,
    /// Holds the value of a script or of `eval` code.
    completion: Option<Reg>,
    /// Where the optional chain being generated goes when it is cut short.
    chain_exit: Option<Label>,
    depth: usize,
}

pub(crate) fn function(
    analysis: &Analysis,
    source: &Source,
    id: FunctionId,
    syntax: Syntax<'_>,
) -> Bytecode {
    let entry = &analysis.functions[id.0 as usize];
    let parameter_count = prologue::parameters_of(syntax).map_or(0, |it| it.items.len() as u32);
    let mut generator = Generator {
        analysis,
        source,
        info: &entry.info,
        code: Assembler::default(),
        scope: entry.scope,
        is_strict: entry.info.is_strict,
        scope_registers: FxHashMap::default(),
        next_register: parameter_count + 1,
        register_count: parameter_count + 1,
        reads_arguments: false,
        controls: Vec::new(),
        completion: None,
        chain_exit: None,
        depth: 0,
    };
    generator.code.at(entry.info.span.start);
    descend(|| generator.body(syntax, entry.scope));
    let Generator { code, register_count, reads_arguments, .. } = generator;
    Bytecode { parameter_count, register_count, reads_arguments, ..code.finish() }
}

impl Generator<'_, '_> {
    fn emit(&mut self, instruction: Instruction) {
        self.code.emit(instruction);
    }

    /// Emits an instruction that needs a new feedback slot.
    fn emit_with(&mut self, kind: SlotKind, make: impl FnOnce(u32) -> Instruction) {
        let slot = self.code.slot(kind);
        self.emit(make(slot));
    }

    /// Emits an instruction that refers to a constant.
    fn emit_constant(&mut self, constant: Constant, make: impl FnOnce(u32) -> Instruction) {
        let index = self.code.constant(constant);
        self.emit(make(index));
    }

    fn emit_string(&mut self, text: impl Into<Text>, make: impl FnOnce(u32) -> Instruction) {
        self.emit_constant(Constant::String(text.into()), make);
    }

    fn registers(&mut self, count: u32) -> Reg {
        let first = Reg(self.next_register);
        self.next_register += count;
        self.register_count = self.register_count.max(self.next_register);
        first
    }

    /// Stores the accumulator in a new register.
    fn save(&mut self) -> Reg {
        let register = self.registers(1);
        self.emit(Instruction::Store(register));
        register
    }

    /// Generates one level of syntax, and frees the registers that it took.
    fn nested(&mut self, generate: impl FnOnce(&mut Self)) {
        let mark = self.next_register;
        self.depth += 1;
        if self.depth.is_multiple_of(8) {
            descend(|| generate(self))
        } else {
            generate(self)
        }
        self.depth -= 1;
        self.next_register = mark;
    }

    /// The constant for the inner function that starts at a position.
    fn function_constant(&self, position: u32, kind: FunctionKind, name: Text) -> Constant {
        Constant::Function(self.analysis.function_at[&(position, kind)], name)
    }

    fn closure(&mut self, position: u32, kind: FunctionKind, name: Text) {
        self.emit_constant(
            self.function_constant(position, kind, name),
            Instruction::CreateClosure,
        );
    }
}
