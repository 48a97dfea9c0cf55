//! `surmise wast`.

use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Result;
use surmise::{Compiler, Options};
use surmise_wasm::script;

use crate::arguments::Wast;
use crate::input::read_text;

pub fn run(Wast { verify, files }: &Wast) -> Result<ExitCode> {
    let compiler = Arc::new(Compiler::new(Options { verify: *verify, ..Options::default() }));
    let (mut passed, mut failed) = (0, 0);
    for file in files {
        let report =
            read_text(file).and_then(|text| Ok(script::run(Arc::clone(&compiler), file, &text)?));
        // A script that cannot be read is one failure, and the others still run.
        let failures = match report {
            Ok(report) => {
                passed += report.passed;
                report.failures
            }
            Err(error) => vec![format!("{}: {error:#}", file.display())],
        };
        failed += failures.len();
        failures.iter().try_for_each(|failure| writeln!(io::stderr(), "{failure}"))?;
    }
    writeln!(io::stdout(), "{passed} passed, {failed} failed")?;
    Ok(if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
