//! `surmise run` and `surmise compile` for JavaScript.

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, ensure};
use surmise::{Compiler, Options};
use surmise_js::bytecode::{Goal, Source, Unit};
use surmise_js::{Engine, Error, FileLoader, Tiering};

use crate::arguments::{Compile, Emit, Run, Stress, Tier, refuse};
use crate::cache;
use crate::input::read_text;
use crate::stats::Stats;

/// How many guards, or calls into the VM, pass between two that a stress mode upsets.
const STRESS_PERIOD: u32 = 1009;

/// How a file is parsed, if it is JavaScript at all.
fn goal(file: &Path) -> Option<Goal<'static>> {
    match file.extension()?.to_ascii_lowercase().to_str()? {
        "js" => Some(Goal::Script),
        "mjs" => Some(Goal::Module),
        _ => None,
    }
}

pub fn is_javascript(file: &Path) -> bool {
    goal(file).is_some()
}

fn read(file: &Path) -> Result<String> {
    read_text(file).with_context(|| file.display().to_string())
}

pub fn run(file: &Path, arguments: &Run, stats: &mut Stats) -> Result<ExitCode> {
    let source = read(file)?;
    let mut options = surmise_js::Options::default();
    options.tiering = match arguments.tier {
        Tier::Auto => Tiering::Auto,
        Tier::Interp => Tiering::Interpret,
        Tier::Eager => Tiering::Eager,
    };
    match arguments.stress {
        Some(Stress::Guards) => {
            options.stress = Some(surmise_js::Stress::Guards(STRESS_PERIOD.try_into()?))
        }
        Some(Stress::Invalidation) => {
            options.stress = Some(surmise_js::Stress::Invalidation(STRESS_PERIOD.try_into()?))
        }
        stress => options.stress_collector = stress == Some(Stress::Collection),
    }
    let mut engine = Engine::with_options(options);
    engine.set_compiler(cache::compiler(&arguments.compiling, arguments.compiling.options()));
    if arguments.trace {
        engine.set_tracer(|line| _ = writeln!(io::stderr(), "{line}"));
    }
    engine.add_console(io::stdout(), io::stderr());
    engine.set_module_loader(FileLoader);
    let outcome = if let Some(Goal::Module) = goal(file) {
        // A module that imports this one must find it under the same name.
        engine.eval_module(&file.canonicalize()?.to_string_lossy(), source)
    } else {
        engine.eval(&file.to_string_lossy(), source)
    };
    engine.save_cache();
    stats.record_javascript(engine.stats());
    // The process is about to end, which frees the heap sooner than sweeping it would.
    std::mem::forget(engine);
    outcome.map(|_| ExitCode::SUCCESS).map_err(|error| anyhow!("{error}"))
}

/// The text that `compile` writes for a file, which does not run.
pub fn show(arguments: &Compile, stats: &mut Stats) -> Result<Vec<u8>> {
    let (file, goal) = (&arguments.file, goal(&arguments.file).unwrap_or(Goal::Script));
    let (name, source) = (file.to_string_lossy(), read(file)?);
    match arguments.emit {
        Emit::Bytecode => {
            return Ok(Unit::parse(Source::new(name, source), goal)?.to_string().into());
        }
        Emit::Asm | Emit::Ir => {}
        _ => refuse("JavaScript compiles to `--emit asm`, `ir` or `bytecode`"),
    }
    // Profiles serve every target, so the engine opens the cache as a run on this machine does.
    let options = arguments.compiling.options();
    let compiler = Compiler::new(Options {
        target: arguments.target.unwrap_or(options.target),
        ..options.clone()
    });
    let mut engine = Engine::new();
    engine.set_compiler(cache::compiler(&arguments.compiling, options));
    let mut snapshots = engine
        .enter(|cx| {
            cx.snapshots(&name, source, goal).map_err(|thrown| Error::from_thrown(cx, thrown))
        })
        .map_err(|error| anyhow!("{error}"))?;
    if let Some(text) = &arguments.only {
        snapshots.retain(|it| it.declarations().symbol_name(it.root().symbol).contains(text));
        ensure!(!snapshots.is_empty(), "no function's name holds `{text}`");
    }

    let (mut session, mut output, mut code_bytes) = (compiler.session(), Vec::new(), 0);
    for snapshot in &snapshots {
        let unit = snapshot.build_in(&mut session)?.optimize()?;
        if arguments.emit == Emit::Ir {
            writeln!(output, "{unit}")?;
        } else {
            let code = unit.compile()?;
            code_bytes += code.code.len();
            compiler.write_listing(snapshot.declarations(), &[code], &mut output)?;
        }
    }
    drop(session);
    stats.record(&compiler, snapshots.len(), code_bytes);
    Ok(output)
}
