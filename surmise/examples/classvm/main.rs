//! A small class-based language on Surmise, written to be read and copied.
//!
//! `syntax` makes bytecode, `interpreter` runs it and collects feedback, and `jit` is all the glue
//! to the compiler. `docs/example-vm.md` describes the language and the files.

#![allow(unsafe_code, reason = "this is a language runtime")]

mod bytecode;
mod classes;
mod feedback;
mod heap;
mod interpreter;
mod jit;
mod object;
mod operations;
mod programs;
mod report;
mod syntax;
#[cfg(test)]
mod tests;
mod value;
mod vm;

use std::io::{Write, stdout};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow, bail, ensure};
use clap::{Parser, ValueEnum};

use crate::bytecode::Program;
use crate::jit::Layer;
use crate::report::{Report, Show};
use crate::vm::{Config, Outcome, Stress};

/// The calls or iterations after which code is compiled.
const THRESHOLD: u32 = 500;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Tier {
    /// Compile hot code in the background
    Auto,
    /// Only interpret
    Interp,
    /// Compile all code before it runs, for testing
    Eager,
}

/// Runs a program. Without one, runs the bundled programs in both tiers and compares them.
#[derive(Parser)]
struct Arguments {
    /// A source file
    file: Option<PathBuf>,
    /// The argument of `main`; by default 0, or a bundled program's own
    #[arg(long)]
    size: Option<i32>,
    #[arg(long, value_enum, default_value_t = Tier::Auto)]
    tier: Tier,
    /// Compile on the program's thread, so that each run does the same
    #[arg(long)]
    foreground: bool,
    /// Inline no call
    #[arg(long)]
    no_inlining: bool,
    /// Write these to standard error, with their source positions
    #[arg(long, value_enum, value_delimiter = ',')]
    show: Vec<Show>,
    /// Fail the Nth guard
    #[arg(long, value_name = "N", group = "stress")]
    fail_guard: Option<i32>,
    /// Discard all code during the Nth call from compiled code to the VM
    #[arg(long, value_name = "N", group = "stress")]
    invalidate_at: Option<i32>,
    /// Move every object at every safepoint
    #[arg(long, group = "stress")]
    move_objects: bool,
    /// Keep feedback and code in this folder between runs
    #[arg(long, value_name = "DIR")]
    cache_dir: Option<PathBuf>,
    /// What the cache keeps beside the feedback
    #[arg(long, value_enum, default_value_t = Layer::Code, requires = "cache_dir")]
    cache_layer: Layer,
    /// Time each bundled program this often, and take the best
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
}

impl Arguments {
    fn config(&self) -> Config {
        let stress =
            self.fail_guard.map(Stress::Guard).or(self.invalidate_at.map(Stress::Invalidate));
        Config {
            threshold: match self.tier {
                Tier::Auto => Some(THRESHOLD),
                Tier::Interp => None,
                Tier::Eager => Some(0),
            },
            in_background: self.tier == Tier::Auto && !self.foreground,
            inlines: !self.no_inlining,
            stress: stress.or(self.move_objects.then_some(Stress::Move)),
            cache: self.cache_dir.clone().map(|folder| (folder, self.cache_layer)),
            show: self.show.clone(),
        }
    }
}

fn main() -> ExitCode {
    let (arguments, mut reports) = (Arguments::parse(), Vec::new());
    let ended = match &arguments.file {
        Some(file) => run_file(&arguments, file, &mut reports),
        None => run_bundled(&arguments, &mut reports),
    };
    reports.iter().for_each(|report| eprint!("{}", report.text));
    if let Err(error) = &ended {
        eprintln!("error: {error:#}");
    }
    eprintln!("{}", report::to_json(&reports));
    if ended.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn run_file(arguments: &Arguments, file: &Path, reports: &mut Vec<Report>) -> anyhow::Result<()> {
    let source = std::fs::read_to_string(file).with_context(|| file.display().to_string())?;
    let program = syntax::parse(&source).map_err(|error| anyhow!("{}:{error}", file.display()))?;
    let outcome = vm::run(&Arc::new(program), arguments.size.unwrap_or(0), &arguments.config())?;
    reports.push(outcome.report);
    stdout().write_all(outcome.output.as_bytes())?;
    if let Some(thrown) = outcome.uncaught {
        bail!("uncaught exception: {thrown}");
    }
    Ok(())
}

fn run_bundled(arguments: &Arguments, reports: &mut Vec<Report>) -> anyhow::Result<()> {
    let mut ratios = Vec::new();
    writeln!(
        stdout(),
        "{:12} {:>16} {:>13} {:>7}",
        "program",
        "interpreted, ms",
        "compiled, ms",
        "gain"
    )?;
    for &programs::Bundled { name, source, size } in programs::ALL {
        let (program, size) = (Arc::new(syntax::parse(source)?), arguments.size.unwrap_or(size));
        let (slow, expected) = best_of(arguments.runs, &program, size, &Config::default())?;
        let (fast, found) = best_of(arguments.runs, &program, size, &arguments.config())?;
        let agree = (&expected.output, &expected.uncaught) == (&found.output, &found.uncaught);
        ensure!(agree, "the tiers disagree on {name}:\n{}\n{}", expected.output, found.output);
        reports.push(found.report);
        let [slow, fast] = [slow, fast].map(|time| time.as_secs_f64() * 1000.0);
        writeln!(stdout(), "{name:12} {slow:16.1} {fast:13.1} {:7.1}", slow / fast)?;
        ratios.push(slow / fast);
    }
    let mean = ratios.iter().product::<f64>().powf(1.0 / ratios.len() as f64);
    Ok(writeln!(stdout(), "{:43} {mean:7.1}", "geometric mean")?)
}

fn best_of(
    runs: u32,
    program: &Arc<Program>,
    size: i32,
    config: &Config,
) -> anyhow::Result<(Duration, Outcome)> {
    let timed = (0..runs).map(|_| {
        let started = Instant::now();
        vm::run(program, size, config).map(|outcome| (started.elapsed(), outcome))
    });
    let timed = timed.collect::<Result<Vec<_>, _>>()?;
    timed.into_iter().min_by_key(|(time, _)| *time).context("there was no run")
}
