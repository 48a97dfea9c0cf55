//! Reads a program in any of the accepted forms.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail};
use memmap2::{Advice, MmapMut};
use surmise::{Target, ir};
use surmise_wasm::{Program, wat_to_binary};

/// No kind of input may be as large, so a larger file is refused unread.
const FILE_LIMIT: u64 = 2 << 30;

pub enum Input {
    Wasm(Box<Program>),
    Ir(Box<ir::Module>),
}

impl Input {
    pub fn read(path: &Path, target: Target) -> Result<Self> {
        match path.extension().and_then(OsStr::to_str).map(str::to_ascii_lowercase).as_deref() {
            Some("wasm") => match read_large(path)? {
                Some(bytes) => Self::wasm(bytes, target),
                None => Self::wasm(read(path)?, target),
            },
            Some("wat") => Self::wasm(wat_to_binary(&read_text(path)?, None)?, target),
            Some("sir") => Ok(Self::Ir(ir::Module::parse_verified(&read_text(path)?)?.into())),
            Some("sira") => Ok(Self::Ir(ir::Module::from_archive(&read(path)?)?.into())),
            _ => bail!(
                "unknown kind of file: its name must end in .js, .mjs, .wasm, .wat, .sir or .sira"
            ),
        }
    }

    pub fn declarations(&self) -> &ir::Declarations {
        match self {
            Self::Wasm(program) => program.declarations(),
            Self::Ir(module) => &module.declarations,
        }
    }

    fn wasm(bytes: impl AsRef<[u8]> + Send + Sync + 'static, target: Target) -> Result<Self> {
        Ok(Self::Wasm(Program::parse(bytes, target)?.into()))
    }
}

/// Copies a large file into memory without a page fault for each 4 KiB, which would be much of a
/// warm start. A mapping of the file itself could change after it was hashed or validated.
fn read_large(path: &Path) -> Result<Option<MmapMut>> {
    let len = fs::metadata(path)?.len();
    if !(64 << 10..=Program::SIZE_LIMIT as u64).contains(&len) {
        return Ok(None);
    }
    let mut bytes = MmapMut::map_anon(len as usize)?;
    let _ = [Advice::HugePage, Advice::PopulateWrite].map(|advice| bytes.advise(advice));
    File::open(path)?.read_exact(&mut bytes)?;
    Ok(Some(bytes))
}

fn read(path: &Path) -> Result<Vec<u8>> {
    if fs::metadata(path)?.len() > FILE_LIMIT {
        bail!("the file is too large: the limit is {FILE_LIMIT} bytes");
    }
    Ok(fs::read(path)?)
}

pub fn read_text(path: &Path) -> Result<String> {
    String::from_utf8(read(path)?).context("the file is not UTF-8 text")
}
