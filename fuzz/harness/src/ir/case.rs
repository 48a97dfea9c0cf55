//! A module together with the choices of how it is compiled and run. Its text holds both.

use std::fmt;

use surmise::Compiler;
use surmise::ir::{Function, Module, Signature};
use surmise::jit::Entry;
use surmise::vm::Description;

use super::Operation;
use super::program::Program;
use crate::Scope;

/// Starts a comment with some of the choices.
const CHOICES: &str = "; choices:";
/// Enough for the inputs of most modules.
const CHOICE_LIMIT: usize = 400;

pub(crate) struct Case<'a> {
    /// What has generated the module, unless that was parsed.
    pub(super) program: Option<Program<'a>>,
    pub(super) module: Module,
    pub(super) choices: Vec<u8>,
    pub(super) operations: &'a [Operation],
    pub(super) description: Description,
}

impl<'a> Case<'a> {
    /// The function that is run.
    pub(super) const MAIN: &'static str = "f0";

    pub(super) fn generate(bytes: &'a [u8], operations: &'a [Operation]) -> Self {
        let (program, mut description) = (Program::new(bytes, operations), Description::default());
        for (declared, operation) in program.operations.iter().zip(operations) {
            description.operations.insert(declared.symbol, (operation.implementation)());
        }
        let choices = bytes.iter().rev().take(CHOICE_LIMIT).copied().collect();
        Self {
            module: program.verbatim(),
            program: Some(program),
            choices,
            operations,
            description,
        }
    }

    pub(crate) fn parse(text: &str) -> Self {
        let module = Module::parse_verified(text).unwrap();
        let numbers = text.lines().filter_map(|line| line.strip_prefix(CHOICES));
        let choices =
            numbers.flat_map(str::split_whitespace).map(|it| it.parse().unwrap()).collect();
        Self {
            program: None,
            module,
            choices,
            operations: &[],
            description: Description::default(),
        }
    }

    /// Whether `text` is valid without the `removed` lines, and reads no stack that they wrote.
    pub(crate) fn survives(text: &str, removed: &[&str]) -> bool {
        let touches_stack = |line: &str, op| line.contains(op) && line.contains("heap=stack");
        let is_unset = removed.iter().any(|line| touches_stack(line, "store"))
            && text.lines().any(|line| touches_stack(line, "load"));
        !is_unset && Module::parse_verified(text).is_ok()
    }

    pub(super) fn main(&self) -> &Function {
        self.module.function(Self::MAIN).expect("a function to run")
    }

    pub(super) fn signature(&self) -> &Signature {
        self.module.declarations.signature(self.main().signature)
    }

    pub(super) fn entry(&self, compiler: &Compiler) -> Entry {
        compiler.entry(self.signature(), self.module.declarations.pinned()).unwrap()
    }

    pub(super) fn compilers(&self, scope: Scope) -> impl Iterator<Item = Compiler> + use<> {
        scope.compilers(self.choices.first())
    }
}

impl fmt::Display for Case<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for line in self.choices.chunks(20) {
            f.write_str(CHOICES)?;
            line.iter().try_for_each(|byte| write!(f, " {byte}"))?;
            writeln!(f)?;
        }
        self.module.fmt(f)
    }
}
