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
    /// Only JavaScript speculates and inlines.
    javascript: surmise_js::Stats,
    pub timings: Timings,
}

impl Default for Stats {
    fn default() -> Self {
        let (compile_time, javascript, timings) = Default::default();
        Self {
            started: Instant::now(),
            compile_time,
            functions: 0,
            cache_hits: 0,
            code_bytes: 0,
            javascript,
            timings,
        }
    }
}

impl Stats {
    /// Notes that compiling has ended. It began with reading the file, and `functions` includes
    /// those from the cache.
    pub fn record(&mut self, compiler: &Compiler, functions: usize, code_bytes: usize) {
        (self.compile_time, self.timings) = (self.started.elapsed(), compiler.timings());
        (self.functions, self.cache_hits, self.code_bytes) =
            (functions, compiler.cache_hits(), code_bytes);
    }

    pub fn record_javascript(&mut self, stats: surmise_js::Stats) {
        (self.compile_time, self.timings) = (stats.compile_time, stats.timings.clone());
        (self.functions, self.cache_hits) =
            (stats.functions_compiled + stats.cache_hits, stats.cache_hits);
        (self.code_bytes, self.javascript) = (stats.code_bytes, stats);
    }

    pub fn record_code(&mut self, compiler: &Compiler, functions: &[CompiledFunction]) {
        self.record(compiler, functions.len(), functions.iter().map(|f| f.code.len()).sum());
    }

    pub fn to_json(&self) -> Value {
        let milliseconds = |time: Duration| time.as_micros() as f64 / 1000.0;
        let phases = self.timings.phases().iter();
        let phases: Map<_, _> =
            phases.map(|&(name, time)| (name.into(), milliseconds(time).into())).collect();
        let javascript = &self.javascript;
        json!({
            "functions_compiled": self.functions.saturating_sub(self.cache_hits),
            "cache_hits": self.cache_hits,
            "code_bytes": self.code_bytes,
            "compile_ms": milliseconds(self.compile_time),
            "functions_optimized": javascript.functions_optimized,
            "inlined_calls": javascript.inlined_calls,
            "diamonds": javascript.diamonds,
            "osr_entries": javascript.osr_entries,
            "deopts": javascript.deopts,
            "most_deopts": javascript.most_deopts,
            "failed_compilations": javascript.failed_compilations,
            "scripts_parsed": javascript.scripts_parsed,
            "phases_ms": phases,
        })
    }
}
