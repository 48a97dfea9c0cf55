//! Counts and explains what the compiler has done.

use std::fmt::Write;
use std::time::{Duration, Instant};

use serde_json::json;
use surmise::code::CompiledFunction;
use surmise::ir::{Declarations, Reason, Symbol};
use surmise::jit::{Deoptimization, Stats};
use surmise::{Compiler, Decision, Entrance, Error, Remark, Unit};

use crate::bytecode::{MethodId, Program};
use crate::vm::Vm;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Show {
    /// What became of each call, and why
    Remarks,
    /// Each deoptimization
    Exits,
    /// The optimized IR
    Ir,
    /// The machine code
    Asm,
}

/// The report of one compilation, which may run on another thread.
pub struct Log {
    show: Vec<Show>,
    started: Instant,
    report: Report,
}

impl Log {
    pub fn new(show: &[Show]) -> Self {
        Self { show: show.into(), started: Instant::now(), report: Report::default() }
    }

    pub fn start(&mut self) {
        self.started = Instant::now();
    }

    pub fn stop(&mut self) {
        self.report.compile_time = self.started.elapsed();
    }

    pub fn note_optimized(
        &mut self,
        program: &Program,
        id: impl Fn(Symbol) -> MethodId,
        unit: &Unit<'_, '_>,
    ) {
        let report = &mut self.report;
        for &Remark { function, position, callee, decision } in unit.remarks() {
            report.inlined_calls += usize::from(matches!(decision, Decision::Inlined(_)));
            report.diamonds += usize::from(decision == Decision::Inlined(Entrance::Diamond));
            if self.show.contains(&Show::Remarks) {
                let callee = callee.map_or("the call", |it| &program.method(id(it)).name);
                let place = program.locate(id(function), position);
                _ = writeln!(report.text, "{place}: {callee}: {decision}");
            }
        }
        if self.show.contains(&Show::Ir) {
            _ = writeln!(report.text, "{unit}");
        }
    }
}

/// The report of one or more runs.
#[derive(Default)]
pub struct Report {
    pub functions_compiled: usize,
    pub cache_hits: usize,
    pub compile_time: Duration,
    pub inlined_calls: usize,
    pub diamonds: usize,
    pub collections: usize,
    pub runtime: Stats,
    /// All that was asked to be shown.
    pub text: String,
    /// The first compilation that has failed. Its method stays interpreted.
    error: Option<Error>,
}

impl Report {
    pub fn note_compiled(
        &mut self,
        Log { show, report, .. }: Log,
        compiler: &Compiler,
        declarations: &Declarations,
        code: Result<CompiledFunction, Error>,
    ) -> Option<CompiledFunction> {
        self.add(&report);
        let code = code.map_err(|error| self.fail(error)).ok()?;
        self.functions_compiled += 1;
        if show.contains(&Show::Asm) {
            let mut listing = Vec::new();
            _ = compiler.write_listing(declarations, std::slice::from_ref(&code), &mut listing);
            self.text += &String::from_utf8_lossy(&listing);
        }
        Some(code)
    }

    pub fn note_exit(&mut self, vm: &Vm, exit: &Deoptimization) {
        if !vm.config.show.contains(&Show::Exits) {
            return;
        }
        let reason = match exit.reason {
            Reason::OVERFLOW => "the result is no small integer",
            Reason::TYPE => "a value has another type",
            Reason::CLASS => "the receiver has another class",
            Reason::TARGET => "the call has another target",
            Reason::BOUNDS => "an index is out of bounds",
            Reason::UNVISITED => "this had never run",
            Reason::HELPER => "the heap is full",
            Reason::INVALIDATED => "the code was invalidated",
            _ => "a guard has failed",
        };
        let places = exit.frames.iter().rev().map(|frame| {
            vm.program.locate(vm.method_at(frame.function).id, frame.checkpoint.offset)
        });
        _ = writeln!(self.text, "exit in {}: {reason}", places.collect::<Vec<_>>().join(", "));
    }

    pub fn fail(&mut self, error: Error) {
        self.error.get_or_insert(error);
    }

    pub fn finish(mut self, runtime: Stats) -> Result<Self, Error> {
        self.error.take().map_or(Ok(Self { runtime, ..self }), Err)
    }

    pub fn add(&mut self, other: &Self) {
        self.functions_compiled += other.functions_compiled;
        self.cache_hits += other.cache_hits;
        self.compile_time += other.compile_time;
        self.inlined_calls += other.inlined_calls;
        self.diamonds += other.diamonds;
        self.collections += other.collections;
        self.runtime.code_bytes += other.runtime.code_bytes;
        self.runtime.osr_entries += other.runtime.osr_entries;
        self.runtime.deopts += other.runtime.deopts;
        self.text += &other.text;
    }

    pub fn to_json(&self) -> serde_json::Value {
        json!({
            "functions_compiled": self.functions_compiled,
            "cache_hits": self.cache_hits,
            "code_bytes": self.runtime.code_bytes,
            "compile_ms": self.compile_time.as_micros() as f64 / 1000.0,
            "inlined_calls": self.inlined_calls,
            "diamonds": self.diamonds,
            "osr_entries": self.runtime.osr_entries,
            "deopts": self.runtime.deopts,
            "collections": self.collections,
        })
    }
}
