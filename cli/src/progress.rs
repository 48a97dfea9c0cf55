//! A bar on the terminal, while a long compilation runs.

use std::io::{self, IsTerminal};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use indicatif::ProgressBar;
use surmise::Compiler;

/// A shorter compilation shows nothing.
const PATIENCE: Duration = Duration::from_millis(500);

pub fn show(compiler: Compiler) -> Compiler {
    if !io::stderr().is_terminal() {
        return compiler;
    }
    let state = Mutex::new((None, None));
    compiler.with_progress(move |done, count| {
        let (started, bar) = &mut *state.lock().unwrap_or_else(PoisonError::into_inner);
        if done == count {
            // A bar clears itself when it is dropped.
            (*started, *bar) = (None, None);
        } else if started.get_or_insert_with(Instant::now).elapsed() > PATIENCE {
            bar.get_or_insert_with(|| ProgressBar::new(count as u64)).set_position(done as u64);
        }
    })
}
