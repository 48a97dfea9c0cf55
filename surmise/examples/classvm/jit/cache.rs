//! Keeps feedback, optimized IR and code between runs.
//!
//! Entries are keyed by the source and a method's number, never by feedback. The source also fixes
//! the numbers of all symbols, signatures and heaps.

use rkyv::{Archive, Deserialize, Serialize, rancor};
use surmise::cache::{self, Key, ProgramCache, Store};
use surmise::tiers::Tiers;
use surmise::{Compiler, Error, Options};

use super::description::World;
use super::snapshot::profile;
use super::tiering::{Jit, Unit};
use crate::bytecode::MethodId;
use crate::feedback::Profile;
use crate::vm::{Config, Vm};

/// What had been hot but has no code yet still runs this often, and so loads its classes.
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

fn key(unit: Unit) -> Key {
    Key::new(format!("{unit:?}"))
}

fn record(cache: &ProgramCache, method: MethodId) -> Option<Record> {
    rkyv::from_bytes::<_, rancor::Failure>(&cache.profile(Key::new(method.to_le_bytes()))?).ok()
}

/// Tiers with the cache that the VM is told to use. One that cannot be used is only a warning.
pub fn open_tiers(vm: &Vm, world: &World) -> Result<Tiers<Unit>, Error> {
    let (Config { cache, inlines, .. }, plain) = (&vm.config, || Compiler::new(Options::default()));
    let caching = cache.as_ref().and_then(|(folder, _)| {
        let opened = Store::open(folder).and_then(|store| plain().with_cache(store));
        opened.inspect_err(|error| eprintln!("warning: {error}")).ok()
    });
    let mut tiers = Tiers::new(caching.unwrap_or_else(plain), world.declarations.clone())?;
    if let Some((_, layer)) = cache {
        let switches = [*inlines, world.description.guard_countdown.is_some()].map(u8::from);
        let layer = match layer {
            Layer::Profile => cache::Layer::Profile,
            Layer::Ir => cache::Layer::Ir,
            Layer::Code => cache::Layer::Code,
        };
        if let Some(cache) =
            tiers.compiler().open_cache(Key::new(&vm.program.source).with(switches))
        {
            tiers.use_cache(cache, layer, key);
        }
    }
    Ok(tiers)
}

impl Jit {
    /// Restores the feedback and installs the code of earlier runs, before their classes exist.
    pub fn warm_up(&self, vm: &Vm) {
        let Some((cache, threshold)) = self.tiers.cache().zip(vm.config.threshold) else { return };
        for method in &vm.methods {
            let Some(Record { sites, hot }) = record(cache, method.id) else { continue };
            method.sites.iter().zip(sites).for_each(|(site, profile)| site.restore(profile));
            for header in hot {
                let unit = Unit { method: method.id, header };
                self.tiers.restore(unit, &self.world.description, vm);
                let rehearsals = self.tiers.code(unit).map_or(REHEARSALS, |_| 0);
                method.heat_of(header).set(threshold.saturating_sub(rehearsals));
            }
        }
    }

    /// Stores the feedback of this run, unless the cache has served it all.
    pub fn save(&self, vm: &Vm) {
        let (Some(cache), units) = (self.tiers.cache(), self.tiers.units()) else { return };
        if !self.tiers.forget_discarded() && self.tiers.stats().functions_compiled == 0 {
            return;
        }
        for method in &vm.methods {
            let mut hot = record(cache, method.id).map(|record| record.hot).unwrap_or_default();
            let first = units.partition_point(|unit| unit.method < method.id);
            let own = units[first..].iter().take_while(|unit| unit.method == method.id);
            hot.extend(own.map(|unit| unit.header));
            hot.sort_unstable();
            hot.dedup();
            let record = Record { sites: profile(method, self.tiers.runtime()), hot };
            if let Ok(bytes) = rkyv::to_bytes::<rancor::Failure>(&record) {
                cache.put_profile(Key::new(method.id.to_le_bytes()), &bytes);
            }
        }
    }
}
