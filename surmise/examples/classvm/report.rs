//! Counts and explains what the compiler has done.

use std::fmt::Write;

use serde_json::json;
use surmise::ir::Reason;
use surmise::jit::{self, Deoptimization};
use surmise::tiers::{self, Compiled};
use surmise::{Error, Remark};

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

impl Vm {
    pub fn show_compiled(&self, Compiled { declarations, remarks, ir, code, .. }: &Compiled) {
        let (jit, shows) = (self.jit(), |what| self.config.show.contains(&what));
        let (text, id) = (&mut *self.shown.borrow_mut(), |symbol| jit.world.id(symbol));
        for &Remark { function, position, callee, decision } in remarks {
            if shows(Show::Remarks) {
                let callee = callee.map_or("the call", |it| &self.program.method(id(it)).name);
                let place = self.program.locate(id(function), position);
                _ = writeln!(text, "{place}: {callee}: {decision}");
            }
        }
        if let Some(mut ir) = ir.as_ref().filter(|_| shows(Show::Ir)).cloned() {
            ir.compact();
            _ = writeln!(text, "{}", ir.display(declarations));
        }
        if let Some(code) = code.as_ref().ok().filter(|_| shows(Show::Asm)) {
            let (compiler, mut listing) = (jit.tiers.compiler(), Vec::new());
            _ = compiler.write_listing(declarations, std::slice::from_ref(code), &mut listing);
            *text += &String::from_utf8_lossy(&listing);
        }
    }

    pub fn show_exit(&self, exit: &Deoptimization) {
        if !self.config.show.contains(&Show::Exits) {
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
            self.program.locate(self.method_at(frame.function).id, frame.checkpoint.offset)
        });
        let places = places.collect::<Vec<_>>().join(", ");
        _ = writeln!(self.shown.borrow_mut(), "exit in {places}: {reason}");
    }
}

/// How a run went.
#[derive(Default)]
pub struct Report {
    pub compiler: tiers::Stats,
    pub runtime: jit::Stats,
    pub collections: usize,
    /// All that was asked to be shown.
    pub text: String,
}

impl Report {
    /// The report of a run that has ended, unless a compilation has failed.
    pub fn of(vm: &Vm) -> Result<Self, Error> {
        let tiers = vm.jit.get().map(|jit| &jit.tiers);
        tiers.and_then(|tiers| tiers.take_error()).map_or(Ok(()), Err)?;
        let stats = tiers.map(|tiers| (tiers.stats(), tiers.runtime().stats()));
        let (compiler, runtime) = stats.unwrap_or_default();
        Ok(Self {
            compiler,
            runtime,
            collections: vm.heap.collections.get(),
            text: vm.shown.take(),
        })
    }
}

/// The sums of `reports`.
pub fn to_json(reports: &[Report]) -> serde_json::Value {
    let sum = |count: fn(&Report) -> usize| reports.iter().map(count).sum::<usize>();
    json!({
        "functions_compiled": sum(|it| it.compiler.functions_compiled),
        "cache_hits": sum(|it| it.compiler.cache_hits),
        "code_bytes": sum(|it| it.runtime.code_bytes),
        "compile_ms": sum(|it| it.compiler.compile_time.as_micros() as usize) as f64 / 1000.0,
        "inlined_calls": sum(|it| it.compiler.inlined_calls),
        "diamonds": sum(|it| it.compiler.diamonds),
        "osr_entries": sum(|it| it.runtime.osr_entries),
        "deopts": sum(|it| it.runtime.deopts),
        "collections": sum(|it| it.collections),
    })
}
