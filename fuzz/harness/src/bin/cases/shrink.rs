//! Shrinks a finding: first the generator's bytes, then the lines of the text that they make.
//!
//! Each try runs in a process of its own, since wrong code may end that.

use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::{env, fs, io};

use surmise_fuzz::{CASE_FILE, Fuzzer, TextForm};
use tempfile::TempDir;

/// The most tries for the bytes, and again for the lines.
const TRIES: u32 = 2000;
/// A try that takes more seconds than this hangs.
const TRY_SECONDS: &str = "20";

/// How a process ended, and where it first panicked.
type Failure = (ExitStatus, Option<String>);

struct Bench<'a> {
    fuzzer: &'a Fuzzer,
    scratch: TempDir,
    tries: Cell<u32>,
}

impl Bench<'_> {
    /// Where the latest try has written its case as text.
    fn written(&self) -> PathBuf {
        self.scratch.path().join("written")
    }

    fn failure(&self, case: &[u8], extension: &str) -> io::Result<Option<Failure>> {
        self.tries.update(|tries| tries + 1);
        let folder = self.scratch.path().join(self.fuzzer.name);
        let file = folder.join("case").with_extension(extension);
        fs::create_dir_all(folder)?;
        fs::write(&file, case)?;
        let mut command = Command::new("timeout");
        command.arg(TRY_SECONDS).arg(env::current_exe()?).arg("replay").arg(file);
        command.env(CASE_FILE, self.written()).env_remove("RUST_BACKTRACE");
        let output = command.stdout(Stdio::null()).output()?;
        let messages = String::from_utf8_lossy(&output.stderr);
        let place = messages.lines().find_map(|line| line.split_once(" panicked at "));
        Ok((!output.status.success()).then(|| (output.status, place.map(|it| it.1.to_owned()))))
    }

    /// `None` if the text does not fail, as when only the builder's folding is wrong.
    fn shrink_text(&self, text: &str, form: TextForm) -> io::Result<Option<String>> {
        self.tries.set(0);
        let Some(failure) = self.failure(text.as_bytes(), form.extension)? else { return Ok(None) };
        let lines = reduce(text.split_inclusive('\n').collect(), None, |kept, removed| {
            let text = kept.concat();
            Ok(self.tries.get() < TRIES
                && (form.survives)(&text, removed)
                && self.failure(text.as_bytes(), form.extension)?.as_ref() == Some(&failure))
        })?;
        Ok(Some(lines.concat()))
    }
}

/// Deletes runs of items, or overwrites them with `blank`, for as long as `fails` holds of what is
/// kept and what is removed.
fn reduce<T: Copy + PartialEq>(
    mut items: Vec<T>,
    blank: Option<T>,
    mut fails: impl FnMut(&[T], &[T]) -> io::Result<bool>,
) -> io::Result<Vec<T>> {
    let mut before = Vec::new();
    while before != items {
        before = items.clone();
        // Short runs of every length and place take out an instruction with its operands.
        let halves = (1..usize::BITS).map(|shift| before.len() >> shift).take_while(|&it| it > 8);
        for length in halves.chain((1..=8).rev()) {
            let stride = if blank.is_none() && length <= 8 { 1 } else { length };
            // From the end, so that uses go before their definitions.
            for first in (0..items.len()).step_by(stride).rev() {
                for filler in [None].into_iter().chain(blank.map(Some)) {
                    let run = first.min(items.len())..(first + length).min(items.len());
                    let (mut candidate, fill) = (items.clone(), run.clone().filter_map(|_| filler));
                    let removed: Vec<_> = candidate.splice(run, fill).collect();
                    if candidate != items && fails(&candidate, &removed)? {
                        items = candidate;
                        break;
                    }
                }
            }
        }
    }
    Ok(items)
}

/// Writes the smallest bytes beside `file`, and also their text. Gives the path of the text if that
/// fails by itself, and else that of the bytes.
pub fn shrink(fuzzer: &Fuzzer, file: &Path) -> io::Result<PathBuf> {
    let (bench, bytes) =
        (Bench { fuzzer, scratch: TempDir::new()?, tries: 0.into() }, fs::read(file)?);
    let failure = bench.failure(&bytes, "")?.ok_or(io::Error::other("the case does not fail"))?;
    let fails = |bytes: &[u8]| io::Result::Ok(bench.failure(bytes, "")?.as_ref() == Some(&failure));
    let bytes = reduce(bytes, Some(0), |kept, _| Ok(bench.tries.get() < TRIES && fails(kept)?))?;
    let write = |extension, contents: &[u8]| {
        let path = file.with_extension(extension);
        fs::write(&path, contents).map(|()| path)
    };
    let small = write("bytes", &bytes)?;

    fails(&bytes)?;
    let Ok(text) = fs::read_to_string(bench.written()) else { return Ok(small) };
    if let Some(form) = fuzzer.text
        && let Some(shrunk) = bench.shrink_text(&text, form)?
    {
        return write(form.extension, shrunk.as_bytes());
    }
    write("txt", text.as_bytes()).and(Ok(small))
}
