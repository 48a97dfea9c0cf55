//! The report of `--stats`.

use std::time::{Duration, Instant};

use serde_json::{Map, Value, json};
use surmise::code::CompiledFunction;
use surmise::{Compiler, Timings};

pub struct Stats {
    started: Instant,
    compile_time: Duration,
    functions: usize,
    cache_hits: usize,
    code_bytes: usize,
    pub timings: Timings,
}

impl Default for Stats {
    fn default() -> Self {
        let (compile_time, timings) = Default::default();
        Self {
            started: Instant::now(),
            compile_time,
            functions: 0,
            cache_hits: 0,
            code_bytes: 0,
            timings,
        }
    }
}

impl Stats {
    /// Notes that compiling has ended. It began with reading the file, and `functions` includes
    /// those from the cache.
    pub fn record(&mut self, compiler: &Compiler, functions: usize, code_bytes: usize) {
        let (compile_time, timings) = (self.started.elapsed(), compiler.timings());
        let cache_hits = compiler.cache_hits();
        *self = Self { compile_time, functions, cache_hits, code_bytes, timings, ..*self };
    }

    pub fn record_code(&mut self, compiler: &Compiler, functions: &[CompiledFunction]) {
        self.record(compiler, functions.len(), functions.iter().map(|f| f.code.len()).sum());
    }

    pub fn to_json(&self) -> Value {
        let milliseconds = |time: Duration| time.as_micros() as f64 / 1000.0;
        let phases = self.timings.phases().iter();
        let phases: Map<_, _> =
            phases.map(|&(name, time)| (name.into(), milliseconds(time).into())).collect();
        // No language of this command speculates or inlines.
        json!({
            "functions_compiled": self.functions.saturating_sub(self.cache_hits),
            "cache_hits": self.cache_hits,
            "code_bytes": self.code_bytes,
            "compile_ms": milliseconds(self.compile_time),
            "inlined_calls": 0,
            "diamonds": 0,
            "osr_entries": 0,
            "deopts": 0,
            "phases_ms": phases,
        })
    }
}
