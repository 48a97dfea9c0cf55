//! The two files from which `perf` learns of code, as Linux's `tools/perf/Documentation` gives them
//! in `jit-interface.txt` and `jitdump-specification.txt`.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::process;
use std::sync::{Mutex, MutexGuard, PoisonError};

use memmap2::{Mmap, MmapOptions};
use surmise_ir::Declarations;

use super::{ELF_MACHINE, name};
use crate::image::{Loaded, Placed};

const MAGIC: u32 = u32::from_be_bytes(*b"JiTD");
const VERSION: u32 = 1;
const HEADER_SIZE: u32 = 40;
const CODE_LOAD: u32 = 0;
const CODE_LOAD_SIZE: usize = 56;

struct Files {
    map: Option<File>,
    dump: Option<Dump>,
}

struct Dump {
    file: File,
    /// `perf` finds the file by seeing it mapped as code.
    _marker: Mmap,
    functions: u64,
}

fn files() -> MutexGuard<'static, Files> {
    static FILES: Mutex<Files> = Mutex::new(Files { map: None, dump: None });
    FILES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The name can be guessed, so a file that another user has put there must not be written through.
fn create(path: PathBuf) -> io::Result<File> {
    let _ = fs::remove_file(&path);
    let file = OpenOptions::new().read(true).append(true).create_new(true).mode(0o600).open(&path);
    file.map_err(|error| io::Error::new(error.kind(), format!("{}: {error}", path.display())))
}

pub(super) fn open_map() -> io::Result<()> {
    if let map @ None = &mut files().map {
        *map = Some(create(format!("/tmp/perf-{}.map", process::id()).into())?);
    }
    Ok(())
}

pub(super) fn open_dump(folder: &Path) -> io::Result<()> {
    if let dump @ None = &mut files().dump {
        let mut file = create(folder.join(format!("jit-{}.dump", process::id())))?;
        let words = [MAGIC, VERSION, HEADER_SIZE, ELF_MACHINE.into(), 0, process::id()];
        file.write_all(words.map(u32::to_ne_bytes).as_flattened())?;
        file.write_all([now(), 0].map(u64::to_ne_bytes).as_flattened())?;
        // SAFETY: nothing reads the mapping.
        let _marker = unsafe { MmapOptions::new().map_exec(&file) }?;
        *dump = Some(Dump { file, _marker, functions: 0 });
    }
    Ok(())
}

/// A full disk costs the profile its names, and does not stop the program.
pub(super) fn announce(code: &Loaded, declarations: &Declarations) {
    let Files { map, dump } = &mut *files();
    if let Some(map) = map {
        let line = |f: &Placed| format!("{:x} {:x} {}\n", f.start, f.len, name(f, declarations));
        let _ = map.write_all(code.functions.iter().map(line).collect::<String>().as_bytes());
    }
    if let Some(dump) = dump {
        let _ = code.functions.iter().try_for_each(|function| {
            dump.load(function.start, &name(function, declarations), code.bytes_of(function))
        });
    }
}

impl Dump {
    fn load(&mut self, start: usize, name: &str, code: &[u8]) -> io::Result<()> {
        self.functions += 1;
        let size = CODE_LOAD_SIZE + name.len() + 1 + code.len();
        // SAFETY: the call has no preconditions.
        let thread = unsafe { libc::gettid() }.cast_unsigned();
        let place = [start as u64, start as u64, code.len() as u64, self.functions];
        self.file.write_all(
            &[
                [CODE_LOAD, size as u32].map(u32::to_ne_bytes).as_flattened(),
                &now().to_ne_bytes(),
                [process::id(), thread].map(u32::to_ne_bytes).as_flattened(),
                place.map(u64::to_ne_bytes).as_flattened(),
                name.as_bytes(),
                &[0],
                code,
            ]
            .concat(),
        )
    }
}

/// Nanoseconds on the clock of `perf record -k mono`.
fn now() -> u64 {
    let mut time = libc::timespec::default();
    // SAFETY: the pointer is to a `timespec`.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &raw mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}
