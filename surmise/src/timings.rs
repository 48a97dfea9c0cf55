//! Where compile time goes.

use std::fmt;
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

/// A table with a line for each phase.
impl fmt::Display for Timings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let total: Duration = self.0.iter().map(|&(_, time)| time).sum();
        self.0.iter().chain(&[("total", total)]).try_for_each(|&(phase, time)| {
            let share = 100.0 * time.div_duration_f64(total.max(Duration::from_nanos(1)));
            writeln!(f, "{phase:12} {:10.3} ms {share:5.1}%", time.as_secs_f64() * 1e3)
        })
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
