//! `surmise run`.

use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result};
use surmise::{Compiler, jit};
use surmise_wasm::{Module, Program, Store, Wasi, run_wasi};

use crate::arguments::{Mount, Run, Tier, Tool, refuse};
use crate::input::Input;
use crate::stats::Stats;
use crate::{cache, javascript, progress, run_ir, timeout};

pub fn run(arguments: &Run, stats: &mut Stats) -> Result<ExitCode> {
    arguments.timeout.map(timeout::start).transpose()?;
    for tool in &arguments.tools {
        let tool = match tool {
            Tool::PerfMap => jit::Tool::PerfMap,
            Tool::Jitdump => jit::Tool::Jitdump(Path::new(".")),
            Tool::Gdb => jit::Tool::Gdb,
        };
        tool.enable().context("cannot make the profiler's file")?;
    }
    let file = Path::new(&arguments.command[0]);
    if javascript::is_javascript(file) {
        return javascript::run(file, arguments, stats);
    }
    let compiler = cache::compiler(&arguments.compiling, arguments.compiling.options());
    let compiler = progress::show(compiler);
    let status = Input::read(file, compiler.options().target).and_then(|input| match input {
        Input::Wasm(program) => run_wasm(arguments, compiler, *program, stats),
        Input::Ir(module) => run_ir::run(arguments, &compiler, &module, stats),
    });
    status.with_context(|| file.display().to_string())
}

fn run_wasm(
    arguments: &Run,
    compiler: Compiler,
    program: Program,
    stats: &mut Stats,
) -> Result<ExitCode> {
    if arguments.tier == Tier::Interp {
        refuse("WebAssembly is always compiled: `--tier interp` is for JavaScript and IR");
    }
    let mut wasi = Wasi::new(arguments.command.clone());
    for Mount { host, guest } in &arguments.mounts {
        wasi.preopen(host, guest)
            .with_context(|| format!("cannot open the folder {}", host.display()))?;
    }
    let module = Module::new(program, &compiler)?;
    stats.record(&compiler, module.function_count(), module.code_bytes());
    let status = run_wasi(&mut Store::new(Arc::new(compiler)), &module, wasi)?;
    // Cut to eight bits, a failure such as 256 would look like success.
    Ok(u8::try_from(status).unwrap_or(u8::MAX).into())
}
