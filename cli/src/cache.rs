//! `surmise cache`, and the cache of `run` and `compile`.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use surmise::cache::{Error, Store, Summary};
use surmise::{Compiler, Options};

use crate::arguments::{Cache, CacheAction, CacheLocation, Compiling};

/// A compiler with the cache that the command line asks for, if that can be used.
pub fn compiler(arguments: &Compiling, options: Options) -> Compiler {
    if arguments.no_cache {
        return Compiler::new(options);
    }
    let cached = |store| Compiler::new(options.clone()).with_cache(store);
    open(&arguments.cache).and_then(cached).unwrap_or_else(|error| {
        // Having nowhere to write is normal for a service or in a container.
        let is_homeless = matches!(error, Error::NoHome | Error::Io { .. });
        if !is_homeless || arguments.cache.folder.is_some() {
            let _ = writeln!(io::stderr(), "warning: {error}; going on without a cache");
        }
        Compiler::new(options)
    })
}

fn open(CacheLocation { folder, limit }: &CacheLocation) -> Result<Store, Error> {
    let store = folder.as_ref().map_or_else(Store::open_default, Store::open)?;
    Ok(store.with_limit(limit.saturating_mul(1 << 20)))
}

pub fn run(Cache { action, location }: &Cache) -> Result<ExitCode> {
    let (store, mut output) = (open(location)?, io::stdout());
    match action {
        CacheAction::Stats => {
            let Summary { packs, entries, bytes, .. } = store.summarize()?;
            let (folder, limit) = (store.folder().display(), store.limit());
            writeln!(output, "folder: {folder}\npacks: {packs}\nentries: {entries}")?;
            writeln!(output, "bytes: {bytes}\nlimit: {limit}")?;
        }
        CacheAction::Verify => {
            let Summary { packs, damaged, .. } = store.verify()?;
            damaged.iter().try_for_each(|path| writeln!(output, "damaged: {}", path.display()))?;
            writeln!(output, "{} sound, {} damaged", packs - damaged.len(), damaged.len())?;
            if !damaged.is_empty() {
                return Ok(ExitCode::FAILURE);
            }
        }
        CacheAction::Clear => {
            let Summary { packs, bytes, .. } = store.clear()?;
            writeln!(output, "removed {packs} pack(s), {bytes} bytes")?;
        }
    }
    Ok(ExitCode::SUCCESS)
}
