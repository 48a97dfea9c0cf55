//! Replays and shrinks the cases of the fuzzers, without libFuzzer and so on any target.

mod shrink;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs, io};

use surmise_fuzz::{Fuzzer, Scope};

const USAGE: &str = "\
Usage: cases replay FILE|FOLDER...   Checks each case
       cases shrink FILE             Writes a smaller case that fails alike, and prints its path
A case lies in a folder that is named after its fuzzer.";

fn fuzzer_of(file: &Path) -> io::Result<&'static Fuzzer> {
    let unknown = || io::Error::other(format!("{} is in no fuzzer's folder", file.display()));
    Fuzzer::of(&std::path::absolute(file)?).ok_or_else(unknown)
}

/// Prints each case's path first, so that the last one tells which has ended the process.
fn replay(path: &Path) -> io::Result<()> {
    if path.is_dir() {
        return fs::read_dir(path)?.try_for_each(|entry| replay(&entry?.path()));
    }
    println!("{}", path.display());
    fuzzer_of(path)?.replay(path, Scope::Sample.or_as_set())
}

fn main() -> ExitCode {
    let paths: Vec<_> = env::args_os().skip(2).map(PathBuf::from).collect();
    let ended = match (env::args().nth(1).as_deref(), &paths[..]) {
        (Some("replay"), [_, ..]) => paths.iter().try_for_each(|path| replay(path)),
        (Some("shrink"), [file]) => fuzzer_of(file)
            .and_then(|fuzzer| shrink::shrink(fuzzer, file))
            .map(|small| println!("{}", small.display())),
        _ => Err(io::Error::other(USAGE)),
    };
    ended
        .inspect_err(|error| eprintln!("{error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
