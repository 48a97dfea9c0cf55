//! Keeps feedback, optimized IR and code between runs.
//!
//! Entries are keyed by the source and a method's number, never by feedback. The source also fixes
//! the numbers of all symbols, signatures and heaps, so an entry needs no notes.

use std::sync::Arc;

use rkyv::{Archive, Deserialize, Serialize, rancor};
use surmise::Compiler;
use surmise::cache::{self, Key, ProgramCache, Store};
use surmise::code::CompiledFunction;
use surmise::ir::Function;

use super::description::World;
use super::snapshot::profile;
use super::tiering::{Tiers, Unit};
use crate::feedback::Profile;
use crate::vm::{Config, Stress, Vm};

/// What had been hot still runs this often before it is compiled, and so loads its classes.
const REHEARSALS: u32 = 16;

/// What is kept beside the feedback.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Layer {
    /// Nothing
    Profile,
    /// Optimized IR
    Ir,
    /// Machine code
    Code,
}

/// What earlier runs have learned about a method.
#[derive(Archive, Serialize, Deserialize)]
struct Record {
    sites: Vec<Profile>,
    /// The headers of its units that were hot.
    hot: Vec<Option<u32>>,
}

pub struct Cache {
    entries: ProgramCache,
    layer: Layer,
}

fn key(unit: Unit) -> Key {
    Key::new(format!("{unit:?}"))
}

impl Cache {
    /// Opens the cache that the VM is told to use. One that cannot be used is only a warning.
    pub fn open(vm: &Vm, new_compiler: impl Fn() -> Compiler) -> (Compiler, Option<Arc<Self>>) {
        let Config { cache: Some((folder, layer)), inlines, stress, .. } = &vm.config else {
            return (new_compiler(), None);
        };
        let opened = Store::open(folder).and_then(|store| new_compiler().with_cache(store));
        let compiler = opened.unwrap_or_else(|error| {
            eprintln!("warning: {error}");
            new_compiler()
        });
        let counts_guards = matches!(stress, Some(Stress::Guard(_)));
        let program = Key::new(&vm.program.source).with([*inlines, counts_guards].map(u8::from));
        let cache = compiler.open_cache(program).map(|entries| Self { entries, layer: *layer });
        (compiler, cache.map(Arc::new))
    }

    pub fn put_ir(&self, unit: Unit, world: &World, ir: &Function) {
        if self.layer == Layer::Ir {
            self.entries.put_ir(key(unit), &world.declarations, ir, &[]);
        }
    }

    pub fn put_code(&self, unit: Unit, code: &CompiledFunction) {
        if self.layer == Layer::Code {
            self.entries.put_code(key(unit), code, &[]);
        }
    }

    /// Drops code whose guess or assumption has failed.
    pub fn remove(&self, unit: Unit) {
        self.entries.remove(cache::Layer::Ir, key(unit));
        self.entries.remove(cache::Layer::Code, key(unit));
    }

    fn record(&self, method: u32) -> Option<Record> {
        let bytes = self.entries.profile(key(Unit { method, header: None }))?;
        rkyv::from_bytes::<_, rancor::Failure>(&bytes).ok()
    }
}

impl Tiers {
    /// Restores the feedback and installs the code of earlier runs, before their classes exist.
    pub fn warm_up(&self, vm: &Vm) {
        let Some((cache, threshold)) = self.cache.as_ref().zip(vm.config.threshold) else { return };
        let mut session = self.compiler.session();
        for method in &vm.methods {
            let Some(Record { sites, hot }) = cache.record(method.id) else { continue };
            method.sites.iter().zip(sites).for_each(|(site, profile)| site.restore(profile));
            for header in hot {
                let unit = Unit { method: method.id, header };
                let code = match cache.layer {
                    Layer::Profile => None,
                    Layer::Ir => cache.entries.ir(key(unit)).and_then(|ir| {
                        let loaded = session.load(&self.world.declarations, &ir.function).ok()?;
                        loaded.with_vm(&self.world.description).compile().ok()
                    }),
                    Layer::Code => cache.entries.code(key(unit)).map(|code| code.function),
                };
                if let Some(code) = code {
                    self.report.borrow_mut().cache_hits += 1;
                    self.install(vm, unit, code);
                } else {
                    method.heat_of(header).set(threshold.saturating_sub(REHEARSALS));
                }
            }
        }
    }

    /// Stores the feedback of this run, unless the cache has served it all.
    pub(super) fn save(&self, vm: &Vm) {
        let Some(cache) = &self.cache else { return };
        let units: Vec<_> = self.versions.borrow().keys().copied().collect();
        let discarded = units.iter().filter(|&&unit| self.forget_discarded(unit)).count();
        if discarded == 0 && self.report.borrow().functions_compiled == 0 {
            return;
        }
        for method in &vm.methods {
            let mut hot = cache.record(method.id).map(|record| record.hot).unwrap_or_default();
            let first = units.partition_point(|unit| unit.method < method.id);
            let own = units[first..].iter().take_while(|unit| unit.method == method.id);
            hot.extend(own.map(|unit| unit.header));
            hot.sort_unstable();
            hot.dedup();
            let record = Record { sites: profile(method, &self.runtime), hot };
            if let Ok(bytes) = rkyv::to_bytes::<rancor::Failure>(&record) {
                cache.entries.put_profile(key(Unit { method: method.id, header: None }), &bytes);
            }
        }
    }
}
