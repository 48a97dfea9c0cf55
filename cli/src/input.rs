//! Reads a program in any of the accepted forms.

use std::ffi::OsStr;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail};
use surmise::{Target, ir};
use surmise_wasm::{Program, wat_to_binary};

pub enum Input {
    Wasm(Box<Program>),
    Ir(Box<ir::Module>),
}

impl Input {
    pub fn read(path: &Path, target: Target) -> Result<Self> {
        let wasm = |bytes: Vec<u8>| Ok(Self::Wasm(Program::parse(bytes, target)?.into()));
        match path.extension().and_then(OsStr::to_str).map(str::to_ascii_lowercase).as_deref() {
            Some("wasm") => wasm(fs::read(path)?),
            Some("wat") => wasm(wat_to_binary(&read_text(path)?, None)?),
            Some("sir") => Ok(Self::Ir(ir::Module::parse_verified(&read_text(path)?)?.into())),
            Some("sira") => Ok(Self::Ir(ir::Module::from_archive(&fs::read(path)?)?.into())),
            _ => bail!("unknown kind of file: its name must end in .wasm, .wat, .sir or .sira"),
        }
    }
}

pub fn read_text(path: &Path) -> Result<String> {
    String::from_utf8(fs::read(path)?).context("the file is not UTF-8 text")
}
