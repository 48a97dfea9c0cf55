//! Counts what the tier does, and tells it to whoever traces.

use std::time::Duration;

use rustc_hash::FxHashSet;
use surmise::Timings;
use surmise::ir::{Entity, Reason};
use surmise::tiers::Compiled;

use super::link::read_notes;
use super::{FunctionKey, Jit, Recipe, Unit};
use crate::function::Code;
use crate::heap::Gc;
use crate::string::StringCell;
use crate::vm::Vm;

/// What the optimizing tier has done so far.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Stats {
    /// The compilations. A function may be compiled more than once, and for several entries.
    pub functions_compiled: usize,
    /// The functions that those were for.
    pub functions_optimized: usize,
    /// The functions that an earlier run optimized, and that have run as code from the cache: on
    /// their own, or inlined in one that did.
    pub cache_hits: usize,
    /// The compilations that ended in an error, and left their function to the interpreter.
    pub failed_compilations: usize,
    /// The bytes of all code that was installed.
    pub code_bytes: usize,
    /// The time of all compilations, on whichever thread.
    pub compile_time: Duration,
    /// That time by phase, if the compiler keeps it.
    pub timings: Timings,
    /// The callees that were inlined.
    pub inlined_calls: usize,
    /// Those of them that are in a diamond.
    pub diamonds: usize,
    /// How often compiled code has taken over a frame.
    pub osr_entries: usize,
    /// The frames that went back to the interpreter.
    pub deopts: usize,
    /// The most versions of one function that a guess has failed in.
    pub most_deopts: u32,
    /// The sources that are still in use, and had to be parsed.
    pub scripts_parsed: usize,
}

#[derive(Default)]
pub(super) struct Counts {
    optimized: FxHashSet<FunctionKey>,
    from_cache: FxHashSet<FunctionKey>,
    failed_compilations: usize,
    most_exits: u32,
}

impl Gc<Code> {
    /// The file, line and column of a position in its source.
    fn place(self, position: u32) -> String {
        let source = self.function().script.unit.source();
        let location = source.locate(position);
        format!("{}:{}:{}", source.name(), location.line, location.column)
    }

    fn place_of_offset(self, vm: &Vm, offset: u32) -> String {
        self.place(self.link(vm).bytecode.position_at(offset))
    }

    /// Its name, for people.
    pub(super) fn describe(self, vm: &Vm) -> String {
        let name = self.name.get().cast::<StringCell>().chars(vm).to_rust();
        match self.function().id.0 {
            0 => "the top level".into(),
            id if name.is_empty() => format!("function {id}"),
            _ => name,
        }
    }
}

impl Jit {
    pub(super) fn report_compiled(&self, vm: &Vm, unit: Unit, compiled: &Compiled) {
        self.counts.borrow_mut().failed_compilations += usize::from(compiled.code.is_err());
        self.counts.borrow_mut().optimized.insert(unit.function);
        let Some((tracer, code)) = vm.tier.tracer.get().zip(self.code(vm, unit.function)) else {
            return;
        };
        let place = unit.entry.map_or_else(
            || code.place(code.function().info.span.start),
            |it| code.place_of_offset(vm, it),
        );
        let what = format!(
            "{place}: {}{}",
            code.describe(vm),
            if unit.entry.is_some() { ", from here" } else { "" }
        );
        match &compiled.code {
            Ok(code) => tracer(&format!("{what}: compiled to {} bytes", code.code.len())),
            Err(error) => tracer(&format!("{what}: not compiled: {error}")),
        }
        let notes = read_notes(&compiled.notes).unwrap_or_default();
        for remark in &compiled.remarks {
            let caller = notes.iter().find(|it| it.0 as usize == remark.function.index());
            if let (Some(&(_, Recipe::Function(caller))), Some(callee)) = (caller, remark.callee)
                && let Some(caller) = self.code(vm, caller)
            {
                let (place, callee) = (
                    caller.place_of_offset(vm, remark.position),
                    compiled.declarations.symbol_name(callee),
                );
                tracer(&format!("  {place}: {callee}: {}", remark.decision));
            }
        }
    }

    /// Notes that code from the cache is about to be entered, which holds these functions.
    pub(super) fn report_cached(&self, functions: impl Iterator<Item = Gc<Code>>) {
        let was_hot =
            |code: &Gc<Code>| !code.function().linked().history.borrow().earlier.hot.is_empty();
        self.counts
            .borrow_mut()
            .from_cache
            .extend(functions.filter(was_hot).map(|code| code.function().key()));
    }

    /// Notes that the code of `root` has given up at an offset of `code`.
    pub(super) fn report_exit(
        &self,
        vm: &Vm,
        root: Gc<Code>,
        code: Gc<Code>,
        offset: u32,
        reason: Reason,
    ) {
        if reason != Reason::INVALIDATED {
            let exits = root.count_exit(vm, self);
            let most = &mut self.counts.borrow_mut().most_exits;
            *most = exits.max(*most);
        }
        let why = match reason {
            Reason::OVERFLOW => "a result is no 32-bit integer",
            Reason::TYPE => "a value has another type",
            Reason::CLASS => "an object has another shape",
            Reason::TARGET => "a call has another target",
            Reason::BOUNDS => "an index is out of bounds or a hole",
            Reason::UNVISITED => "this had never run",
            Reason::INVALIDATED => "the code was invalidated",
            Reason::STRESS => "a test asked for it",
            _ => "a check has failed",
        };
        if let Some(tracer) = vm.tier.tracer.get() {
            tracer(&format!(
                "{}: {}: deoptimized: {why}",
                code.place_of_offset(vm, offset),
                root.describe(vm)
            ));
        }
    }
}

impl Vm {
    pub fn tier_stats(&self) -> Stats {
        let parsed = Stats { scripts_parsed: self.scripts.parsed(), ..Stats::default() };
        let Some(Some(jit)) = self.tier.jit.get() else { return parsed };
        let (tiers, runtime, counts) =
            (jit.tiers.stats(), jit.tiers.runtime().stats(), jit.counts.borrow());
        Stats {
            functions_compiled: tiers.functions_compiled,
            cache_hits: counts.from_cache.len(),
            functions_optimized: counts.optimized.len(),
            failed_compilations: counts.failed_compilations,
            code_bytes: runtime.code_bytes,
            compile_time: tiers.compile_time,
            timings: jit.tiers.compiler().timings(),
            inlined_calls: tiers.inlined_calls,
            diamonds: tiers.diamonds,
            osr_entries: runtime.osr_entries,
            deopts: runtime.deopts,
            most_deopts: counts.most_exits,
            ..parsed
        }
    }
}
