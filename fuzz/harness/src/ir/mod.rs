//! Generated IR, with the reference interpreter as its oracle.

mod accesses;
mod body;
mod calls;
mod choices;
mod control;
mod expressions;
mod host;
mod machine;
mod program;

use surmise::ir::{Module, RunError};
use surmise::{Error, Target};

use crate::{Checked, Report, verifying_compiler};
use body::Body;
use choices::Choices;
use machine::{Machine, Output};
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

/// Generates a module, and checks that the passes and every back end keep its meaning.
///
/// # Panics
/// If an outcome or the final memory differs from the interpreter's, or a verifier objects.
pub fn check_ir(bytes: &[u8]) -> Checked {
    let program = Program::new(bytes);
    let module = program.verbatim();
    let _report = Report::new(|| module.to_string());
    let mut machine = Machine::new(&program);
    let reversed: Vec<_> = bytes.iter().rev().copied().collect();
    let mut choices = Choices::new(&reversed);
    let (inputs, expected): (Vec<_>, Vec<_>) = (0..INPUTS)
        .map(|_| machine.input(&mut choices))
        .filter_map(|input| match machine.interpret(&module, &input, FUEL) {
            Err(RunError::OutOfFuel) => None,
            output => Some((input, output.unwrap())),
        })
        .unzip();

    for route in [Route::Unoptimized, Route::Optimized, Route::FoldedAndOptimized] {
        for &target in Target::ALL {
            let compiler = verifying_compiler(target);
            let mut session = compiler.session();
            let mut routed =
                Module { declarations: module.declarations.clone(), functions: vec![] };
            let compile = |(index, function): (usize, &surmise::ir::Function)| {
                let (declarations, symbol) = (&module.declarations, function.symbol);
                let unit = match route {
                    Route::Unoptimized => session.load(declarations, function)?,
                    Route::Optimized => session.load(declarations, function)?.optimize()?,
                    Route::FoldedAndOptimized => session
                        .build(declarations, symbol, function.signature, Body::LOCALS, |builder| {
                            program.build(index, builder);
                            Ok::<_, Error>(())
                        })?
                        .optimize()?,
                };
                routed.functions.push(unit.function().clone());
                unit.compile()
            };
            let code: Result<_, _> = module.functions.iter().enumerate().map(compile).collect();
            let code = code.unwrap_or_else(|e| panic!("{route:?}, {target}: {e}\n{routed:#}"));

            // Passes know no target, so one interpretation serves for all.
            if target == Target::ALL[0] {
                let run = |input| machine.interpret(&routed, input, 16 * FUEL).unwrap();
                let found: Vec<_> = inputs.iter().map(run).collect();
                compare(&expected, &found, || format!("{route:?}, interpreted:\n{routed}"));
            }
            if target.runs_here() {
                let found = machine.execute(&compiler, code, &inputs);
                compare(&expected, &found, || format!("{route:?}, on {target}:\n{routed}"));
            }
        }
    }
    if inputs.is_empty() { Checked::Compiled } else { Checked::Compared }
}

fn compare(expected: &[Output], found: &[Output], context: impl Fn() -> String) {
    for (expected, found) in expected.iter().zip(found) {
        assert_eq!(found.outcome, expected.outcome, "{}", context());
        let difference = found.memory.iter().zip(&expected.memory).position(|(a, b)| a != b);
        assert_eq!(difference, None, "memory differs at this offset; {}", context());
    }
}
