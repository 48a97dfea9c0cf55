//! `surmise run` and `surmise compile` for JavaScript.

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow};
use surmise_js::bytecode::{Goal, Source, Unit};
use surmise_js::{Engine, FileLoader};

use crate::input::read_text;

/// Whether a file is a module, if it is JavaScript at all.
fn is_module(file: &Path) -> Option<bool> {
    match file.extension()?.to_ascii_lowercase().to_str()? {
        "js" => Some(false),
        "mjs" => Some(true),
        _ => None,
    }
}

pub fn is_javascript(file: &Path) -> bool {
    is_module(file).is_some()
}

fn read(file: &Path) -> Result<String> {
    read_text(file).with_context(|| file.display().to_string())
}

pub fn run(file: &Path) -> Result<ExitCode> {
    let source = read(file)?;
    let mut engine = Engine::new();
    engine.add_console(io::stdout(), io::stderr());
    engine.set_module_loader(FileLoader);
    let outcome = if is_module(file) == Some(true) {
        // A module that imports this one must find it under the same name.
        engine.eval_module(&file.canonicalize()?.to_string_lossy(), source)
    } else {
        engine.eval(&file.to_string_lossy(), source)
    };
    // The process is about to end, which frees the heap sooner than sweeping it would.
    std::mem::forget(engine);
    outcome.map(|_| ExitCode::SUCCESS).map_err(|error| anyhow!("{error}"))
}

/// Parses a file, and returns what writes the bytecode of all its functions.
pub fn bytecode(file: &Path) -> Result<impl FnOnce(&mut dyn Write) -> io::Result<()>> {
    let goal = if is_module(file) == Some(true) { Goal::Module } else { Goal::Script };
    let unit = Unit::parse(Source::new(file.to_string_lossy(), read(file)?), goal)?;
    Ok(move |output: &mut dyn Write| write!(output, "{unit}"))
}
