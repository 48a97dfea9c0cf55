//! Runs the tests of a test262 checkout, and compares the failures with the known ones.
//!
//! ```sh
//! cargo run --release -p surmise-js --example test262 -- CHECKOUT [--eager] [--stress] [PREFIX]...
//! ```
//!
//! It fails if a test fails that `known-failures.txt` does not list, or if a listed one passes.

mod host;
mod metadata;

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Mutex;

use surmise_js::{Options, Tiering};

const KNOWN_FAILURES: &str = include_str!("known-failures.txt");
const SUITES: [&str; 3] = ["annexB", "built-ins", "language"];

enum Outcome {
    Excluded,
    Passed,
    Failed(String),
    Panicked,
}

fn find_tests(folder: &Path, tests: &mut Vec<PathBuf>) -> io::Result<()> {
    for entry in folder.read_dir()? {
        let path = entry?.path();
        if path.is_dir() {
            find_tests(&path, tests)?;
        } else if path
            .to_str()
            .is_some_and(|name| name.ends_with(".js") && !name.contains("_FIXTURE"))
        {
            tests.push(path);
        }
    }
    Ok(())
}

fn run(checkout: &Path, path: &Path, options: &Options) -> Outcome {
    match std::fs::read_to_string(path) {
        Ok(source) if metadata::Metadata::of(&source).is_excluded() => Outcome::Excluded,
        Ok(source) => {
            match std::panic::catch_unwind(|| host::run(checkout, path, &source, options)) {
                Ok(result) => result.map_or_else(Outcome::Failed, |()| Outcome::Passed),
                Err(_) => Outcome::Panicked,
            }
        }
        Err(error) => Outcome::Failed(error.to_string()),
    }
}

/// Prints each surprise and the totals, and says whether there was no surprise.
fn report(outcomes: &BTreeMap<String, Outcome>, tiering: Tiering) -> bool {
    let known: BTreeSet<&str> = KNOWN_FAILURES.lines().collect();
    let surprises = outcomes.iter().filter_map(|(name, outcome)| {
        match (outcome, known.contains(name.as_str())) {
            (Outcome::Panicked, _) => Some(format!("PANIC {name}")),
            (Outcome::Failed(why), false) => {
                Some(format!("FAIL {name}: {}", why.lines().next().unwrap_or("")))
            }
            // Compiled frames are small enough for the tests of tail calls to pass without any.
            (Outcome::Passed | Outcome::Excluded, true) if tiering != Tiering::Eager => {
                Some(format!("FIXED {name}: remove it from the known failures"))
            }
            _ => None,
        }
    });
    let surprise_count = surprises.inspect(|surprise| println!("{surprise}")).count();
    for suite in SUITES {
        let count = |selects: fn(&Outcome) -> bool| {
            outcomes.iter().filter(|(name, it)| name.starts_with(suite) && selects(it)).count()
        };
        let (passed, excluded) = (
            count(|it| matches!(it, Outcome::Passed)),
            count(|it| matches!(it, Outcome::Excluded)),
        );
        println!("{suite}: {passed} of {} passed, {excluded} excluded", count(|_| true) - excluded);
    }
    surprise_count == 0
}

fn main() -> io::Result<ExitCode> {
    let mut arguments = std::env::args().skip(1);
    let checkout = Path::new(
        &arguments.next().ok_or_else(|| io::Error::other("expected the path of a checkout"))?,
    )
    .canonicalize()?;
    let (flags, prefixes): (Vec<_>, Vec<_>) = arguments.partition(|it| it.starts_with("--"));
    let mut options = Options::default();
    for flag in flags {
        match flag.as_str() {
            "--eager" => options.tiering = Tiering::Eager,
            "--stress" => options.stress_collector = true,
            _ => return Err(io::Error::other(format!("there is no option {flag}"))),
        }
    }

    let (root, mut tests) = (checkout.join("test"), Vec::new());
    SUITES.iter().try_for_each(|suite| find_tests(&root.join(suite), &mut tests))?;
    let name_of =
        |path: &Path| path.strip_prefix(&root).unwrap_or(path).to_string_lossy().into_owned();
    tests.retain(|path| {
        prefixes.is_empty() || prefixes.iter().any(|prefix| name_of(path).starts_with(prefix))
    });

    let (pending, outcomes) = (Mutex::new(tests), Mutex::new(BTreeMap::new()));
    let next = || pending.lock().expect("no worker panics").pop();
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(|| {
                while let Some(path) = next() {
                    let outcome = run(&checkout, &path, &options);
                    outcomes.lock().expect("no worker panics").insert(name_of(&path), outcome);
                }
            });
        }
    });
    Ok(if report(&outcomes.into_inner().expect("no worker panics"), options.tiering) {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}
