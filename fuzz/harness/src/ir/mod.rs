//! Generated IR, with the reference interpreter as its oracle.

mod accesses;
mod body;
mod bounds;
mod calls;
mod case;
mod control;
mod encoding;
mod expressions;
mod host;
mod machine;
mod operations;
mod program;
mod registers;

use surmise::code::CompiledFunction;
use surmise::ir::{Function, Module, RunError};
use surmise::{Compiler, Error, Pass};

use crate::choices::Choices;
use crate::{Checked, Report, Scope};
use body::Body;
pub(crate) use case::Case;
use machine::{Input, Machine, Output};
pub use operations::Operation;
use program::Program;

/// Each module runs on this many inputs.
const INPUTS: usize = 3;
/// Nested loops and calls multiply, so a run that takes more steps is dropped.
const FUEL: u64 = 200_000;

/// The ways from a program to the IR that is compiled.
#[derive(Clone, Copy, Debug)]
enum Route {
    Unoptimized,
    Optimized,
    FoldedAndOptimized,
}

impl Route {
    /// A parsed case cannot be built again with folding, and does not say which route has failed.
    fn of(case: &Case<'_>, scope: Scope) -> Vec<Self> {
        let all = [Self::Unoptimized, Self::Optimized, Self::FoldedAndOptimized];
        match case.program {
            Some(_) => scope.narrow(&all, case.choices.get(1).copied().unwrap_or(0)),
            None => all[..2].to_vec(),
        }
    }

    /// The IR at the end of the route, and its code.
    fn follow(self, compiler: &Compiler, case: &Case<'_>) -> (Module, Vec<CompiledFunction>) {
        let (mut session, module) = (compiler.session(), &case.module);
        let declarations = &module.declarations;
        let mut routed = Module { declarations: declarations.clone(), functions: vec![] };
        let compile = |(index, function): (usize, &Function)| {
            let Function { symbol, signature, .. } = *function;
            let unit = match (self, &case.program) {
                (Self::FoldedAndOptimized, Some(program)) => {
                    session.build(declarations, symbol, signature, Body::LOCALS, |builder| {
                        program.build(index, builder);
                        Ok::<_, Error>(())
                    })
                }
                _ => session.load(declarations, function),
            };
            let unit = unit?.with_vm(&case.description);
            let unit = if let Self::Unoptimized = self { unit } else { unit.optimize()? };
            routed.functions.push(unit.function().clone());
            unit.compile()
        };
        let code: Result<_, _> = module.functions.iter().enumerate().map(compile).collect();
        let target = compiler.options().target;
        let code = code.unwrap_or_else(|e| panic!("{self:?}, {target}: {e}\n{routed:#}"));
        (routed, code)
    }
}

/// What a module does where addresses have `pointer_bits`, on the inputs for which it ends in time.
struct Reference<'a> {
    pointer_bits: u32,
    inputs: Vec<&'a Input>,
    outputs: Vec<Output>,
}

impl<'a> Reference<'a> {
    fn new(machine: &Machine<'_>, module: &Module, inputs: &'a [Input], pointer_bits: u32) -> Self {
        let inputs = Vec::from_iter(inputs);
        let outputs = machine.interpret(module, &inputs, pointer_bits, FUEL);
        let (inputs, outputs) = (inputs.into_iter().zip(outputs))
            .filter(|(_, output)| !matches!(output, Err(RunError::OutOfFuel)))
            .map(|(input, output)| (input, output.unwrap()))
            .unzip();
        Self { pointer_bits, inputs, outputs }
    }

    fn checked(&self) -> Checked {
        if self.inputs.is_empty() { Checked::Compiled } else { Checked::Compared }
    }

    fn compare(&self, found: &[Output], context: impl Fn() -> String) {
        for (expected, found) in self.outputs.iter().zip(found) {
            assert_eq!(found.outcome, expected.outcome, "{}", context());
            let difference = found.memory.iter().zip(&expected.memory).position(|(a, b)| a != b);
            assert_eq!(difference, None, "memory differs at this offset; {}", context());
        }
    }

    fn interpret(&self, machine: &Machine<'_>, module: &Module, stage: &str) {
        let bits = self.pointer_bits;
        let context = || format!("{stage}, interpreted with {bits}-bit addresses:\n{module}");
        let found: Result<Vec<_>, _> =
            machine.interpret(module, &self.inputs, bits, 64 * FUEL).into_iter().collect();
        self.compare(&found.unwrap_or_else(|error| panic!("{error}; {}", context())), context);
    }
}

/// The module that [`check_ir`] makes of `bytes`.
pub fn ir_text(bytes: &[u8]) -> String {
    Program::new(bytes, &[]).verbatim().to_string()
}

/// Generates a module, and checks that the passes and the back ends keep its meaning.
///
/// # Panics
/// If an outcome or the final memory differs from the interpreter's, or a verifier objects.
pub fn check_ir(bytes: &[u8], scope: Scope) -> Checked {
    check_operations(bytes, &[], scope)
}

/// Like [`check_ir`], with a VM's own operations among the generated ones.
///
/// # Panics
/// Also if the expansion or the folding of an operation differs from its meaning.
pub fn check_operations(bytes: &[u8], operations: &[Operation], scope: Scope) -> Checked {
    Case::generate(bytes, operations).check_pipeline(scope)
}

/// Runs passes in an order of the fuzzer's choosing, and checks that each keeps the meaning.
///
/// # Panics
/// As [`check_ir`].
pub fn check_passes(bytes: &[u8], scope: Scope) -> Checked {
    Case::generate(bytes, &[]).check_passes(scope)
}

/// Compiles a generated module for machines that have lost most of their registers.
///
/// # Panics
/// If the allocation checker objects, or code that can run here differs from the interpreter.
pub fn check_registers(bytes: &[u8], scope: Scope) -> Checked {
    Case::generate(bytes, &[]).check_registers(scope)
}

/// Has Capstone decode the code of a generated module, for each target.
///
/// # Panics
/// If what it reads disagrees with the code's tables, the target or the convention, or if an
/// immediate has the wrong value.
pub fn check_encoding(bytes: &[u8], scope: Scope) -> Checked {
    Case::generate(bytes, &[]).check_encoding(scope)
}

impl Case<'_> {
    pub(crate) fn check_pipeline(&self, scope: Scope) -> Checked {
        let _report = Report::new(|| self.to_string());
        let (mut machine, mut choices) = (Machine::new(self), Choices::new(&self.choices));
        let inputs = [(); INPUTS].map(|()| machine.input(&mut choices));
        let here = Reference::new(&machine, &self.module, &inputs, usize::BITS);
        let other_bits = if usize::BITS == 64 { 32 } else { 64 };
        let elsewhere = (scope != Scope::Execution)
            .then(|| Reference::new(&machine, &self.module, &inputs, other_bits));

        for route in Route::of(self, scope) {
            for (index, compiler) in self.compilers(scope).enumerate() {
                let (routed, code) = route.follow(&compiler, self);
                let target = compiler.options().target;
                // Passes know no target, so one interpretation at each width serves for all.
                if let Some(elsewhere) = elsewhere.as_ref().filter(|_| index == 0) {
                    for reference in [&here, elsewhere] {
                        reference.interpret(&machine, &routed, &format!("{route:?}"));
                        if reference.pointer_bits == 32 {
                            let split = self.run(&[&Pass::LOWER, &Pass::SPLIT], &compiler, &routed);
                            reference.interpret(&machine, &split, &format!("{route:?} and split"));
                        }
                    }
                }
                if target.runs_here() {
                    let entry = self.entry(&compiler);
                    let found = machine.execute(&compiler, code, &entry, &here.inputs);
                    here.compare(&found, || format!("{route:?}, on {target}:\n{routed}"));
                }
            }
        }
        here.checked()
    }

    pub(crate) fn check_passes(&self, scope: Scope) -> Checked {
        let _report = Report::new(|| self.to_string());
        let (mut machine, mut choices) = (Machine::new(self), Choices::new(&self.choices));
        let order = [(); 6].map(|()| choices.below(Pass::OPTIMIZATIONS.len() as u32));
        let inputs = [machine.input(&mut choices)];
        let mut module = self.module.clone();
        let reference = Reference::new(&machine, &module, &inputs, usize::BITS);
        let compiler = self.compilers(scope).next().expect("a target runs here");
        for pass in order.map(|index| &Pass::OPTIMIZATIONS[index as usize]) {
            module = self.run(&[pass], &compiler, &module);
            reference.interpret(&machine, &module, pass.name);
        }
        let code = compiler.for_each(module.functions.len(), |session, (), index| {
            session.load(&module.declarations, &module.functions[index])?.compile()
        });
        let entry = self.entry(&compiler);
        let found = machine.execute(&compiler, code.unwrap(), &entry, &reference.inputs);
        reference.compare(&found, || module.to_string());
        reference.checked()
    }

    fn run(&self, passes: &[&Pass], compiler: &Compiler, module: &Module) -> Module {
        let Module { declarations, functions } = module;
        let functions = compiler.for_each(functions.len(), |session, (), index| {
            let unit = session.load(declarations, &functions[index])?.with_vm(&self.description);
            let unit = passes.iter().try_fold(unit, |unit, pass| unit.run(pass))?;
            Ok::<_, Error>(unit.function().clone())
        });
        let functions = functions.unwrap_or_else(|error| panic!("{error}"));
        Module { declarations: declarations.clone(), functions }
    }
}
