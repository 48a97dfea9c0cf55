//! `--timeout`.

use std::io::{self, Write};
use std::time::Duration;
use std::{process, thread};

/// Ends the process after `limit`, whether it is compiling, looping or waiting for input. Code
/// needs no polls for this, and the cache's writes are atomic.
pub fn start(limit: Duration) -> io::Result<()> {
    let wait = move || {
        thread::sleep(limit);
        let _ = writeln!(io::stderr(), "error: timed out after {limit:?}");
        process::exit(1)
    };
    thread::Builder::new().spawn(wait).map(drop)
}

pub fn parse_seconds(text: &str) -> anyhow::Result<Duration> {
    Ok(Duration::try_from_secs_f64(text.parse()?)?)
}
