//! Writes a few generated modules, of both kinds, into the folder that its argument names.

use std::path::PathBuf;
use std::{env, fs, io};

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

fn main() -> io::Result<()> {
    let folder = PathBuf::from(env::args_os().nth(1).expect("a folder"));
    for seed in 0..6 {
        let mut bytes = [0; 6000];
        SmallRng::seed_from_u64(seed).fill(&mut bytes[..]);
        fs::write(folder.join(format!("{seed}.sir")), surmise_fuzz::ir_text(&bytes))?;
        if let Some(text) = surmise_fuzz::wasm_text(&bytes) {
            fs::write(folder.join(format!("{seed}.wat")), text)?;
        }
    }
    Ok(())
}
