//! A bar on the terminal, while a long compilation runs.

use std::io::{self, IsTerminal};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget};
use surmise::Compiler;

/// A shorter compilation shows nothing.
const PATIENCE: Duration = Duration::from_millis(500);

pub fn show(compiler: Compiler) -> Compiler {
    if !io::stderr().is_terminal() {
        return compiler;
    }
    compiler.with_progress(reporter(PATIENCE, ProgressDrawTarget::stderr))
}

fn reporter(patience: Duration, target: impl Fn() -> ProgressDrawTarget) -> impl Fn(usize, usize) {
    let state = Mutex::new((None, None));
    move |done, count| {
        let (started, bar) = &mut *state.lock().unwrap_or_else(PoisonError::into_inner);
        if done == count {
            // A bar clears itself when it is dropped.
            (*started, *bar) = (None, None);
        } else if started.get_or_insert_with(Instant::now).elapsed() >= patience {
            let new = || ProgressBar::with_draw_target(Some(count as u64), target());
            bar.get_or_insert_with(new).set_position(done as u64);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::num::NonZeroUsize;

    use indicatif::InMemoryTerm;
    use surmise::Options;

    use super::*;

    /// What a terminal shows during each of three jobs, the last of which fails, and afterwards.
    fn screens(patience: Duration) -> Vec<String> {
        let (terminal, screens) = (InMemoryTerm::new(2, 20), Mutex::new(Vec::new()));
        let drawn = terminal.clone();
        let target = move || ProgressDrawTarget::term_like(Box::new(drawn.clone()));
        let options = Options { jobs: NonZeroUsize::MIN, ..Options::default() };
        let compiler = Compiler::new(options).with_progress(reporter(patience, target));
        let look = || screens.lock().unwrap().push(terminal.contents());
        let outcome = compiler.for_each(3, |_, (), index| {
            look();
            if index < 2 { Ok(()) } else { Err(index) }
        });
        assert_eq!(outcome, Err(2));
        look();
        screens.into_inner().unwrap()
    }

    #[test]
    fn a_long_compilation_shows_a_bar_and_then_clears_it() {
        let screens = screens(Duration::ZERO);
        let counts: Vec<_> = screens.iter().map(|screen| screen.rsplit(' ').next()).collect();
        assert_eq!(counts, ["0/3", "1/3", "2/3", ""].map(Some));
    }

    #[test]
    fn a_short_compilation_shows_nothing() {
        assert_eq!(screens(Duration::MAX), [""; 4]);
    }
}
