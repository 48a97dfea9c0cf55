//! Runs a text file of managed IR in the test VM. Beside the comments of any file test, it has:
//!
//! | Comment | Meaning |
//! |---|---|
//! | `; vm: generic, baker, call_barrier, small_budget` | Settings of the VM |
//! | `; seen: Square 9, Circle 2, others` | The feedback of the line's call: classes or methods |
//! | `; run: f(1, 2.5, Square, null) -> int 3 / poll` | A class stands for a new object. Helpers that run may follow. |
//! | `; run optimized: …` | Likewise, only after the last pass |
//!
//! Each run is made before and after each pass, and again with a collection at every safepoint.

use surmise::code::CompiledFunction;
use surmise::ir::{Module, Type};
use surmise::jit::Abort;
use surmise::vm::{Budget, Feedback, NanBoxing, Seen};
use surmise::{Compiler, Target};
use surmise_test_vm::{Machine, Program, ReadBarriers};

use crate::filetest::{bits, directives, load, transform};
use crate::harness::{compiler, runnable_targets};

/// The program of `text`, with its settings and feedback.
pub fn program(text: &str) -> Program {
    program_of(text, load(text).0)
}

fn program_of(text: &str, module: Module) -> Program {
    let has =
        |setting| directives(text, "; vm:").any(|(_, all)| all.split(", ").any(|it| it == setting));
    let kinds = [("baker", ReadBarriers::Baker), ("call_barrier", ReadBarriers::Call)];
    let barriers =
        kinds.into_iter().find(|kind| has(kind.0)).map_or(ReadBarriers::None, |kind| kind.1);
    let mut program = Program::new(module, barriers).unwrap();
    program.can_recompile = !has("generic");
    if has("small_budget") {
        program.description.budget =
            Budget { tiny: 2, callee: 6, total: 9, depth: 2, state_values: 6, ..Budget::default() };
    }
    for (line, seen) in directives(text, "; seen:") {
        let mut feedback = Feedback { is_partial: seen.ends_with("others"), ..Feedback::default() };
        for (name, count) in seen.split(", ").filter_map(|item| item.split_once(' ')) {
            feedback
                .counts
                .push((program.module.declarations.declare_symbol(name), count.parse().unwrap()));
            feedback.kind =
                if program.module.function(name).is_some() { Seen::Methods } else { Seen::Classes };
        }
        program.feedback.extend(
            program.module.functions.iter().map(|it| ((it.symbol, line), feedback.clone())),
        );
    }
    program
}

/// A machine with all of `code` installed.
pub fn start<'a>(program: &'a Program, code: &[CompiledFunction]) -> Box<Machine<'a>> {
    let machine = Machine::new(program, &compiler(Target::host())).unwrap();
    code.iter().for_each(|function| _ = machine.install(function).unwrap());
    machine
}

pub fn compile(program: &Program, compiler: &Compiler, optimizes: bool) -> Vec<CompiledFunction> {
    program.compile(compiler, optimizes).unwrap_or_else(|error| panic!("{error}")).0
}

pub fn optimized(program: &Program) -> Vec<CompiledFunction> {
    compile(program, &compiler(Target::host()), true)
}

/// Makes a call such as `f(1, Square)`, and describes how it ends.
pub fn run(program: &Program, machine: &Machine<'_>, call: &str) -> String {
    let (name, args) = call.trim().trim_end_matches(')').split_once('(').expect("arguments");
    let signature =
        program.module.declarations.signature(program.module.function(name).unwrap().signature);
    let argument = |(text, &ty): (&str, &Type)| match (text.trim(), ty) {
        ("null", _) => {
            if ty == Type::Tagged {
                NanBoxing::OTHER
            } else {
                0
            }
        }
        (name, Type::Ptr)
            if let Some(surmise::jit::Binding::Address(address)) = machine.binding(name) =>
        {
            address as u64
        }
        (class, _) if machine.class(class).is_some() => machine.new_object(class),
        (number, Type::Tagged) => {
            let held = if number.contains('.') { Type::F64 } else { Type::I32 };
            NanBoxing::encode(held, bits(number, held, 0))
        }
        (number, _) => bits(number, ty, 0),
    };
    let args: Vec<_> = args.split(',').zip(&signature.params).map(argument).collect();
    let entry = compiler(Target::host()).entry(signature, 1).unwrap();
    let seen = &mut Vec::new();
    // SAFETY: the entry has the function's signature, and tests keep to the VM's layout.
    match unsafe { machine.call(&entry, signature, machine.code_of(name), &args) } {
        Ok(results) => {
            let show = |(bits, &ty)| match ty {
                Type::F64 => format!("{:?}", f64::from_bits(bits)),
                Type::I64 => (bits as i64).to_string(),
                _ => machine.show(bits, seen),
            };
            results.into_iter().zip(&signature.results).map(show).collect::<Vec<_>>().join(", ")
        }
        Err(Abort::Deoptimized(frames)) => machine.show_frames(&frames),
        Err(Abort::Exception(bits)) => format!("throw {}", machine.show(bits, seen)),
        Err(abort) => abort.to_string(),
    }
}

pub fn check(text: &str) {
    let (module, maps) = load(text);
    let original = program_of(text, module);
    let mut stages = transform(text, &original.module, &maps, &original);
    stages.dedup_by_key(|stage| stage.to_string());
    let (count, mut runs) = (stages.len(), 0);
    for (stage, place) in stages.into_iter().zip(1..) {
        let (program, is_last) = (program_of(text, stage), place == count);
        let late = directives(text, "; run optimized:").filter(|_| is_last);
        let lines: Vec<_> = directives(text, "; run:").chain(late).collect();
        for &target in Target::ALL.iter().filter(|target| is_last && !target.runs_here()) {
            compile(&program, &compiler(target), false);
        }
        for code in runnable_targets().map(|target| compile(&program, &compiler(target), false)) {
            for (&(line, directive), is_stressed) in
                lines.iter().flat_map(|line| [(line, false), (line, true)])
            {
                let (call, expected) = directive.split_once("->").expect("an expected outcome");
                let (outcome, events) =
                    expected.split_once('/').map_or((expected, None), |(a, b)| (a, Some(b)));
                let machine = start(&program, &code);
                if is_stressed {
                    machine.collect_always();
                }
                assert_eq!(
                    run(&program, &machine, call),
                    outcome.trim(),
                    "line {line}, in\n{}",
                    program.module
                );
                if let Some(events) = events.filter(|_| is_last && !is_stressed) {
                    assert_eq!(machine.events().join(" "), events.trim(), "line {line}");
                }
                runs += 1;
            }
        }
    }
    assert!(runs > 0, "the file runs nothing");
}
