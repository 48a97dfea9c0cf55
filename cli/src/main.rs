//! The `surmise` command.

mod arguments;
mod cache;
mod compile;
mod input;
mod run;
mod run_ir;
mod stats;
mod wast;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;

use arguments::{Arguments, Command};
use stats::Stats;

fn main() -> ExitCode {
    let mut stats = Stats::default();
    let (outcome, wants_stats) = match Arguments::parse().command {
        Command::Run(run) => (run::run(&run, &mut stats), run.compiling.stats),
        Command::Compile(compile) => (compile::run(&compile, &mut stats), compile.compiling.stats),
        Command::Wast(wast) => (wast::run(&wast), false),
        Command::Cache(cache) => (cache::run(&cache), false),
    };
    // If standard error is closed, there is nobody left to tell.
    let status = outcome.unwrap_or_else(|error| {
        let _ = writeln!(io::stderr(), "error: {error:#}");
        ExitCode::FAILURE
    });
    if wants_stats {
        let _ = writeln!(io::stderr(), "{}", stats.to_json());
    }
    status
}
