//! Where compile time goes.

use std::time::{Duration, Instant};

/// The time spent in each phase, summed over functions and threads.
#[derive(Clone, Debug, Default)]
pub struct Timings(Vec<(&'static str, Duration)>);

impl Timings {
    /// Each phase with its time, in the order in which they first ran.
    pub fn phases(&self) -> &[(&'static str, Duration)] {
        &self.0
    }

    pub(crate) fn add(&mut self, phase: &'static str, time: Duration) {
        match self.0.iter_mut().find(|(name, _)| *name == phase) {
            Some((_, total)) => *total += time,
            None => self.0.push((phase, time)),
        }
    }
}

/// Charges the time since its last reading to a phase, at one reading of the clock for each.
#[derive(Debug)]
pub(crate) struct Stopwatch {
    last: Option<Instant>,
    pub(crate) timings: Timings,
}

impl Stopwatch {
    pub(crate) fn new(is_running: bool) -> Self {
        Self { last: is_running.then(Instant::now), timings: Timings::default() }
    }

    pub(crate) fn restart(&mut self) {
        self.last = self.last.map(|_| Instant::now());
    }

    #[inline]
    pub(crate) fn charge(&mut self, phase: &'static str) {
        if let Some(last) = &mut self.last {
            let start = std::mem::replace(last, Instant::now());
            self.timings.add(phase, *last - start);
        }
    }
}
