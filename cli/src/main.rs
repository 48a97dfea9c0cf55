//! The `surmise` command.

mod arguments;
mod cache;
mod compile;
mod input;
mod javascript;
mod progress;
mod run;
mod run_ir;
mod stats;
mod timeout;
mod wast;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser};
use clap_complete::Shell;

use arguments::{Arguments, Command};
use stats::Stats;

fn main() -> ExitCode {
    let mut stats = Stats::default();
    let Arguments { command } = Arguments::parse();
    let (outcome, compiling) = match &command {
        Command::Run(run) => (run::run(run, &mut stats), Some(&run.compiling)),
        Command::Compile(compile) => (compile::run(compile, &mut stats), Some(&compile.compiling)),
        Command::Wast(wast) => (wast::run(wast), None),
        Command::Cache(cache) => (cache::run(cache), None),
        Command::Completions { shell } => (write_completions(*shell), None),
    };
    // If standard error is closed, there is nobody left to tell.
    let status = outcome.unwrap_or_else(|error| {
        let _ = writeln!(io::stderr(), "error: {error:#}");
        ExitCode::FAILURE
    });
    if compiling.is_some_and(|compiling| compiling.time_passes) {
        let _ = write!(io::stderr(), "{}", stats.timings);
    }
    if compiling.is_some_and(|compiling| compiling.stats) {
        let _ = writeln!(io::stderr(), "{}", stats.to_json());
    }
    status
}

fn write_completions(shell: Shell) -> Result<ExitCode> {
    // The generator panics if it cannot write.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "surmise", &mut script);
    io::stdout().write_all(&script)?;
    Ok(ExitCode::SUCCESS)
}
