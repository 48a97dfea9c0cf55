//! Generates JavaScript, and checks that every tier runs it alike: the interpreter, the optimizer
//! with and without stress, and code from the cache.

#[rustfmt::skip]
mod generate;

use std::num::{NonZeroU32, NonZeroUsize};
use std::path::Path;

use surmise::Compiler;
use surmise::cache::Store;
use surmise_js::{Data, Engine, Options, Stats, Stress, Tiering};

const PRELUDE: &str = include_str!("prelude.js");

/// The program that some bytes stand for. It runs after the prelude.
pub fn js_text(bytes: &[u8]) -> String {
    generate::program(bytes)
}

/// Checks a program, and gives what the optimizer did in its first run.
///
/// # Panics
/// If the tiers disagree, or a function cannot be compiled.
pub fn check_js_text(text: &str) -> Stats {
    let cache = tempfile::tempdir().expect("there is a place for temporary files");
    let period = NonZeroU32::MIN.saturating_add(20 + text.len() as u32 % 200);
    let mut eager = Options::default();
    eager.tiering = Tiering::Eager;
    let (mut interpreted, mut stressed) = (eager.clone(), eager.clone());
    interpreted.tiering = Tiering::Interpret;
    match text.len() % 3 {
        0 => stressed.stress = Some(Stress::Guards(period)),
        1 => stressed.stress = Some(Stress::Invalidation(period)),
        _ => stressed.stress_collector = true,
    }

    let (expected, _) = run(text, interpreted, None);
    let kept = cache.path().join("cache");
    let runs = [
        ("cold", eager.clone(), Some(&*kept)),
        ("warm", eager, Some(&*kept)),
        ("stressed", stressed, None),
    ];
    let [cold, ..] = runs.map(|(name, options, cache)| {
        let (log, stats) = run(text, options, cache);
        let difference = log.lines().zip(expected.lines()).enumerate().find(|(_, (a, b))| a != b);
        assert!(
            log == expected,
            "the {name} run differs from the interpreter's at {difference:?}:\n{text}"
        );
        assert_eq!(stats.failed_compilations, 0, "in the {name} run of:\n{text}");
        stats
    });
    cold
}

/// What a program has logged.
fn run(text: &str, options: Options, cache: Option<&Path>) -> (String, Stats) {
    let mut compiler = Compiler::new(surmise::Options {
        jobs: NonZeroUsize::MIN,
        verify: true,
        ..Default::default()
    });
    if let Some(folder) = cache {
        compiler = Store::open(folder)
            .and_then(|store| compiler.with_cache(store))
            .expect("the cache opens");
    }
    let mut engine = Engine::with_options(options);
    engine.set_compiler(compiler);
    let outcome = engine.eval("prelude.js", PRELUDE).and_then(|_| engine.eval("case.js", text));
    let log = match outcome.and_then(|_| engine.eval("log.js", "log.join('\\n')")) {
        Ok(Data::String(log)) => log,
        other => format!("{other:?}"),
    };
    (log, engine.stats())
}
