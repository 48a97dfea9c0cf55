//! What each layer of the cache costs to write and saves when read, on the module that
//! `WASM_MODULE` names or else on a generated one.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Instant;
use std::{env, fs};

use surmise::cache::{Key, Store};
use surmise::{Compiler, Options};
use surmise_benches::Shape;
use surmise_wasm::Program;

const RUNS: usize = 7;
const STEPS: [&str; 5] =
    ["No cache", "Cold, writing IR", "From IR", "Cold, writing code", "From code"];

fn main() {
    let module: Arc<[u8]> = match env::var_os("WASM_MODULE") {
        Some(path) => fs::read(path).expect("WASM_MODULE names a file").into(),
        None => Shape::ALL[1].module(2000),
    };
    let runs: Vec<_> = (0..RUNS).map(|_| run_steps(&module)).collect();
    let best = |step: usize| runs.iter().map(|run| run[step]).fold(f64::INFINITY, f64::min);
    println!("| Step | Time, ms | Ratio |\n|---|---:|---:|");
    for (step, name) in STEPS.iter().enumerate() {
        println!("| {name} | {:.1} | {:.2} |", best(step), best(step) / best(0));
    }
}

/// The milliseconds that each step takes to give every function's code.
fn run_steps(module: &Arc<[u8]>) -> [f64; STEPS.len()] {
    let folder = tempfile::tempdir().unwrap();
    let compiler = || Compiler::new(Options { jobs: NonZeroUsize::MIN, ..Options::default() });
    let cached = compiler().with_cache(Store::open(folder.path().join("cache")).unwrap()).unwrap();
    let program = Program::parse(Arc::clone(module), cached.options().target).unwrap();
    let declarations = program.declarations();
    let symbols = program.map_ir(&cached, |unit| Ok(unit.function().symbol)).unwrap();
    let key = |symbol| Key::new(declarations.symbol_name(symbol));
    let open = || cached.open_cache(Key::new("IR")).unwrap();

    let write_ir = || {
        let cache = open();
        let compiled = program.map_ir(&cached, |unit| {
            let unit = unit.optimize()?;
            cache.put_ir(key(unit.function().symbol), declarations, unit.function(), &[]);
            unit.compile()
        });
        compiled.unwrap()
    };
    let read_ir = || {
        let cache = open();
        let compiled = cached.for_each(symbols.len(), |session, (), index| {
            session.load(declarations, &cache.ir(key(symbols[index])).unwrap().function)?.compile()
        });
        compiled.unwrap()
    };
    let with_code = || program.compile(&cached).unwrap();
    let steps: [&dyn Fn() -> _; _] =
        [&|| program.compile(&compiler()).unwrap(), &write_ir, &read_ir, &with_code, &with_code];
    steps.map(|step| {
        let (start, _code) = (Instant::now(), step());
        start.elapsed().as_secs_f64() * 1000.0
    })
}
