//! Keeps outlines, bytecode and profiles between runs. The library keeps the compiled code.

use std::sync::Arc;

use rkyv::rancor::Failure;
use surmise::cache::{Key, ProgramCache};
use surmise::tiers::Snapshot;
use surmise_js_bytecode::{Bytecode, FunctionId, Outline};

use super::{FunctionKey, History, Jit, Profile, Unit, Unvisited, observe};
use crate::script::Script;
use crate::vm::Vm;

/// A shorter source is parsed sooner than it is read from the cache.
const MIN_KEPT_SOURCE: usize = 4 << 10;

impl FunctionKey {
    fn cache_key(self) -> Key {
        Key::new([self.script, self.id.into()].map(u64::to_le_bytes).as_flattened())
    }
}

impl Unit {
    pub(super) fn cache_key(self) -> Key {
        self.function.cache_key().with(self.entry.map_or(u64::MAX, u64::from).to_le_bytes())
    }
}

fn outline_key(script: u64) -> Key {
    Key::new(script.to_le_bytes())
}

impl Vm {
    fn cache(&self) -> Option<&ProgramCache> {
        self.tier.jit.get()?.as_ref()?.tiers.cache()
    }

    /// What an earlier run has learned by parsing a script.
    pub fn cached_outline(&self, script: u64) -> Option<Outline> {
        rkyv::from_bytes::<_, Failure>(&self.cache()?.data(outline_key(script))?).ok()
    }

    /// Keeps the outline of a script that has been parsed, and tells whether that is worth it.
    pub fn keep_outline(&self, script: u64, unit: &surmise_js_bytecode::Unit) -> bool {
        let keep = || {
            let cache = self.cache().filter(|_| unit.source().text().len() >= MIN_KEPT_SOURCE)?;
            cache.put_data(outline_key(script), &rkyv::to_bytes::<Failure>(unit.outline()).ok()?);
            Some(())
        };
        keep().is_some()
    }

    /// The bytecode of a function, from the cache if that has it.
    pub fn bytecode(&self, script: &Script, id: FunctionId) -> Arc<Bytecode> {
        let Some(cache) = self.cache().filter(|_| script.is_kept) else {
            return script.unit.generate(id).into();
        };
        let key = FunctionKey { script: script.key, id: id.0 }.cache_key();
        let kept =
            cache.data(key).and_then(|bytes| rkyv::from_bytes::<Bytecode, Failure>(&bytes).ok());
        Arc::new(kept.unwrap_or_else(|| {
            let bytecode = script.unit.generate(id);
            rkyv::to_bytes::<Failure>(&bytecode)
                .into_iter()
                .for_each(|bytes| cache.put_data(key, &bytes));
            bytecode
        }))
    }

    /// What earlier runs have seen of a function.
    pub fn history(&self, function: FunctionKey) -> History {
        let read = || {
            rkyv::from_bytes::<Profile, Failure>(&self.cache()?.profile(function.cache_key())?).ok()
        };
        History::after(read().unwrap_or_default())
    }

    /// Writes the profiles of this run, and all else that is new, to the cache.
    pub fn save_cache(&self) {
        let Some(cache) = self.cache() else { return };
        let jit = self.active_jit();
        jit.tiers.install_finished(&super::link::Link::new(self, jit));
        // Code that gave up and was never wanted again stays: the next run will get as far with it.
        for function in jit.observed.take() {
            let profile = jit.code(self, function).map(|code| observe::profile(self, code));
            let bytes = profile.and_then(|profile| rkyv::to_bytes::<Failure>(&profile).ok());
            bytes.inspect(|bytes| cache.put_profile(function.cache_key(), bytes));
        }
        // A cache that cannot be written only makes the next run slower.
        drop(cache.save());
    }
}

impl Jit {
    /// What to compile for a script that has not run: the units that earlier runs found hot, or else
    /// every function.
    pub(super) fn snapshots(&self, vm: &Vm, script: &Script) -> Vec<Box<dyn Snapshot>> {
        let functions =
            (0..script.unit.function_count()).map(|id| FunctionKey { script: script.key, id });
        let hot = |function| {
            vm.history(function).cached.into_iter().map(move |entry| Unit { function, entry })
        };
        let mut units: Vec<_> = functions.clone().flat_map(hot).collect();
        let unvisited = if units.is_empty() { Unvisited::Generic } else { Unvisited::Pruned };
        if units.is_empty() {
            units.extend(functions.clone().map(|function| Unit { function, entry: None }));
        }
        // A function is named when the one around it gets its bytecode.
        functions.filter_map(|function| self.code(vm, function)).for_each(|code| _ = code.link(vm));
        let input = |unit: Unit| {
            let code = self.code(vm, unit.function).filter(|code| code.fits_optimizer())?;
            Some(self.input(vm, code, unit, unvisited))
        };
        let snapshots =
            units.into_iter().filter_map(input).map(|it| self.frontend.snapshot(it)).collect();
        self.observed.take();
        snapshots
    }
}
