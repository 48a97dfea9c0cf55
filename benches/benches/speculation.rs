//! What speculation costs: from the builder to callable code, one deoptimization, and the memory
//! after a million cycles of compiling, invalidating and freeing.

#![allow(unsafe_code, reason = "this runs generated code")]

use std::fs;
use std::time::Duration;

use criterion::Criterion;
use surmise::code::CompiledFunction;
use surmise::ir::{Access, Builder, Heap, Liveness, Loop, Module, NegativeZero, Op, Resume, Type};
use surmise::jit::Binding;
use surmise::{Compiler, Error, Options, Session};
use surmise_test_vm::{Machine, Program, ReadBarriers};

const MODULE: &str = "heap field
    fn @built(object: tagged, count: tagged) -> tagged {
        return count
    }
    fn @exits(object: tagged, count: tagged) -> tagged {
        sum = unbox.i32 count
        boxed = box sum
        outer = state pc=1 resume=push [object, _, count, boxed, 0:tagged]
        inner = state pc=2 [outer, object, boxed, sum, _, _]
        is_negative = lt_s sum, 0
        guard is_negative, inner, stress
        return boxed
    }";
const LOCALS: u32 = 4;

/// What a front end of a dynamic language makes of statements such as `a = b + object.field`.
/// A third of them are in a loop.
fn statements(builder: &mut Builder<'_>, program: &Program, count: u32) {
    let declarations = &program.module.declarations;
    let class = declarations.find_symbol("Square").expect("a class");
    let heap = declarations
        .heaps
        .keys()
        .find(|&heap| declarations.heaps.name(heap) == "field")
        .expect("a heap");
    let (object, start) = (builder.param(0), builder.param(1));
    (0..LOCALS).for_each(|local| builder.set_local(local, if local == 0 { object } else { start }));
    let statement = |builder: &mut Builder<'_>, offset: u32| {
        let state = builder.checkpoint(offset, Resume::Before, Liveness::Debuggable, None);
        let (tagged, left) = (builder.local(0), builder.local(1 + offset % 3));
        let object = builder.guard_unbox(Type::Ref, tagged, state);
        let object = builder.guard_class(object, Access::new(Heap::IMMUTABLE, 0), class, state);
        let field = Access::new(heap, 16 + 8 * (offset % 6) as i32);
        let right = builder.load_field(Type::Tagged, object, field);
        let operands = [left, right].map(|operand| builder.guard_unbox(Type::I32, operand, state));
        let sum = builder.checked(
            [Op::Add, Op::Sub][offset as usize % 2],
            operands,
            NegativeZero::Ignored,
            state,
        );
        let boxed = builder.unary(Op::Box, sum);
        builder.set_local(1 + (offset + 1) % 3, boxed);
        if offset % 4 == 3 {
            builder.store_field(object, boxed, field);
        }
        sum
    };
    let looped = count / 3;
    (looped..count).for_each(|offset| _ = statement(builder, offset));
    if looped > 0 {
        let repeated = builder.begin_loop(Loop::Assigning(&[1, 2, 3]));
        let last =
            (0..looped).map(|offset| statement(builder, offset)).last().expect("a statement");
        builder.begin_if(last);
        builder.break_(repeated);
        builder.end();
        builder.end();
    }
    let result = builder.local(1);
    builder.return_(&[result]);
}

/// Gives the code, and the number of nodes that were built.
fn compile(session: &mut Session<'_>, program: &Program, count: u32) -> (CompiledFunction, usize) {
    let (Module { declarations, functions }, stable) =
        (&program.module, program.module.declarations.find_symbol("hierarchy"));
    let unit = session.build(
        declarations,
        functions[0].symbol,
        functions[0].signature,
        LOCALS,
        |builder| {
            builder.assume(stable.expect("an assumption"));
            statements(builder, program, count);
            Ok::<_, Error>(())
        },
    );
    let unit = unit.expect("a valid function").with_vm(program);
    let nodes = unit.function().nodes.len();
    (unit.optimize().and_then(|unit| unit.compile()).expect("code"), nodes)
}

fn resident_kib() -> u64 {
    let status = fs::read_to_string("/proc/self/status").expect("Linux");
    let line =
        status.lines().find_map(|line| line.strip_prefix("VmRSS:")).expect("a resident size");
    line.trim_end_matches("kB").trim().parse().expect("a number")
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let program = Program::new(Module::parse_verified(MODULE)?, ReadBarriers::None)?;
    let compiler = Compiler::new(Options { verify: false, ..Options::default() });
    let (mut session, mut machine) = (compiler.session(), Machine::new(&program, &compiler)?);
    let mut criterion = Criterion::default()
        .warm_up_time(Duration::from_millis(200))
        .measurement_time(Duration::from_secs(1))
        .configure_from_args();

    let count =
        (1..).find(|&count| compile(&mut session, &program, count).1 >= 200).expect("a size");
    let name = format!("builder to callable, {} nodes", compile(&mut session, &program, count).1);
    criterion.bench_function(&name, |bencher| {
        bencher.iter(|| machine.install(&compile(&mut session, &program, count).0))
    });

    // An image is not discarded when its guard fails, so it can fail again.
    let (Module { declarations, functions }, code) =
        (&program.module, program.compile(&compiler, true)?.0);
    let bound = |symbol| match machine.binding(declarations.symbol_name(symbol))? {
        Binding::Address(address) => Some(address),
        _ => None,
    };
    let (image, signature) =
        (compiler.link(declarations, code, bound)?, declarations.signature(functions[1].signature));
    let (entry, exits) =
        (compiler.entry(signature, 1)?, image.address(functions[1].symbol).expect("a function"));
    machine.resume = Box::new(|_, _| Ok(vec![0]));
    for (name, argument) in
        [("a call that returns", u32::MAX), ("a call that deoptimizes two frames", 1)]
    {
        criterion.bench_function(name, |bencher| {
            // SAFETY: the entry has the function's signature, and that touches no memory.
            bencher.iter(|| unsafe {
                machine.runtime.call(&*machine, &entry, exits, &mut [0, 2, argument.into()])
            });
        });
    }
    criterion.final_summary();

    // A filter that names something else skips this.
    if std::env::args().skip(1).all(|argument| argument == "--bench" || argument == "cycles") {
        for cycle in 1..=1_000_000 {
            machine.install(&compile(&mut session, &program, 1).0)?;
            machine.invalidate();
            if [1000, 100_000, 1_000_000].contains(&cycle) {
                println!("resident after {cycle} cycles: {} KiB", resident_kib());
            }
        }
    }
    Ok(())
}
