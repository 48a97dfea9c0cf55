//! Generated IR, with the reference interpreter as its oracle.

mod accesses;
mod body;
mod bounds;
mod calls;
mod control;
mod expressions;
mod host;
mod machine;
mod program;

use surmise::code::CompiledFunction;
use surmise::ir::{Function, Module, RunError};
use surmise::{Compiler, Error, Pass, Target};

use crate::choices::Choices;
use crate::{Checked, Report, Scope};
use body::Body;
use machine::{Input, Machine, Output};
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
    const ALL: [Self; 3] = [Self::Unoptimized, Self::Optimized, Self::FoldedAndOptimized];

    /// The IR at the end of the route, and its code. `module` is `program` with nothing folded.
    fn follow(
        self,
        compiler: &Compiler,
        program: &Program<'_>,
        module: &Module,
    ) -> (Module, Vec<CompiledFunction>) {
        let (mut session, declarations) = (compiler.session(), &module.declarations);
        let mut routed = Module { declarations: declarations.clone(), functions: vec![] };
        let compile = |(index, function): (usize, &Function)| {
            let unit = match self {
                Self::Unoptimized => session.load(declarations, function)?,
                Self::Optimized => session.load(declarations, function)?.optimize()?,
                Self::FoldedAndOptimized => session
                    .build(
                        declarations,
                        function.symbol,
                        function.signature,
                        Body::LOCALS,
                        |builder| {
                            program.build(index, builder);
                            Ok::<_, Error>(())
                        },
                    )?
                    .optimize()?,
            };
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
    Program::new(bytes).verbatim().to_string()
}

/// Generates a module, and checks that the passes and the back ends keep its meaning.
///
/// # Panics
/// If an outcome or the final memory differs from the interpreter's, or a verifier objects.
pub fn check_ir(bytes: &[u8], scope: Scope) -> Checked {
    let program = Program::new(bytes);
    let module = program.verbatim();
    let _report = Report::new(|| module.to_string());
    let mut machine = Machine::new(&program);
    let reversed: Vec<_> = bytes.iter().rev().copied().collect();
    let mut choices = Choices::new(&reversed);
    let inputs = [(); INPUTS].map(|()| machine.input(&mut choices));
    let here = Reference::new(&machine, &module, &inputs, usize::BITS);
    let other_bits = if usize::BITS == 64 { 32 } else { 64 };
    let elsewhere = (scope == Scope::Everything)
        .then(|| Reference::new(&machine, &module, &inputs, other_bits));

    for route in scope.narrow(&Route::ALL, reversed.get(1)) {
        for compiler in scope.compilers(bytes) {
            let (routed, code) = route.follow(&compiler, &program, &module);
            let target = compiler.options().target;
            // Passes know no target, so one interpretation at each width serves for all.
            if let Some(elsewhere) = elsewhere.as_ref().filter(|_| target == Target::ALL[0]) {
                for reference in [&here, elsewhere] {
                    reference.interpret(&machine, &routed, &format!("{route:?}"));
                    if reference.pointer_bits == 32 {
                        let split = run(&Pass::SPLIT, &compiler, &routed);
                        reference.interpret(&machine, &split, &format!("{route:?} and split"));
                    }
                }
            }
            if target.runs_here() {
                let found = machine.execute(&compiler, code, &here.inputs);
                here.compare(&found, || format!("{route:?}, on {target}:\n{routed}"));
            }
        }
    }
    if here.inputs.is_empty() { Checked::Compiled } else { Checked::Compared }
}

/// Runs passes in an order of the fuzzer's choosing, and checks that each keeps the meaning.
///
/// # Panics
/// As [`check_ir`].
pub fn check_passes(bytes: &[u8], scope: Scope) -> Checked {
    let (order, program) = bytes.split_at(bytes.len().min(6));
    let program = Program::new(program);
    let mut module = program.verbatim();
    let original = module.to_string();
    let _report = Report::new(|| original.clone());
    let mut machine = Machine::new(&program);
    let inputs = [machine.input(&mut Choices::new(bytes))];
    let reference = Reference::new(&machine, &module, &inputs, usize::BITS);
    let compiler = scope.compilers(bytes).find(|compiler| compiler.options().target.runs_here());
    let compiler = compiler.expect("a target runs here");
    for &byte in order {
        let pass = &Pass::OPTIMIZATIONS[usize::from(byte) % Pass::OPTIMIZATIONS.len()];
        module = run(pass, &compiler, &module);
        reference.interpret(&machine, &module, pass.name);
    }
    let code = compiler.for_each(module.functions.len(), |session, (), index| {
        session.load(&module.declarations, &module.functions[index])?.compile()
    });
    let found = machine.execute(&compiler, code.unwrap(), &reference.inputs);
    reference.compare(&found, || module.to_string());
    if reference.inputs.is_empty() { Checked::Compiled } else { Checked::Compared }
}

fn run(pass: &Pass, compiler: &Compiler, module: &Module) -> Module {
    let Module { declarations, functions } = module;
    let functions = compiler.for_each(functions.len(), |session, (), index| {
        let unit = session.load(declarations, &functions[index])?.run(pass)?;
        Ok::<_, Error>(unit.function().clone())
    });
    let functions = functions.unwrap_or_else(|error| panic!("{error}"));
    Module { declarations: declarations.clone(), functions }
}
