//! The cache and IR archives. Whatever happens to the cache, a run gives the same result.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::thread;

use crate::{Finished, Folder, example, native};

const SURMISE: &str = env!("CARGO_BIN_EXE_surmise");
const FUNCTIONS: u64 = 41;

/// A command whose exit status depends on each of its functions.
fn program(last_term: u32) -> String {
    let terms = || (1..FUNCTIONS as u32 - 1).chain([last_term]);
    let functions: String = terms()
        .map(|term| format!("(func (param i32) (result i32) local.get 0 i32.const {term} i32.add)"))
        .collect();
    let calls: String = (1..FUNCTIONS).map(|index| format!("call {index} ")).collect();
    format!(
        r#"(import "wasi_snapshot_preview1" "proc_exit" (func (param i32))) {functions}
           (func (export "_start") i32.const -780 {calls} call 0)"#
    )
}

fn folder() -> Folder {
    Folder::with("a.wat", program(40))
}

/// Has `large.wat` too, whose pack takes long enough to write for its draft to be seen.
fn folder_with_long_code() -> Folder {
    let store =
        |offset| format!("(i64.store offset={offset} (local.get 0) (i64.load (local.get 0)))");
    let stores: String = (1..100).map(store).collect();
    let large = format!("(memory 1) {}", format!("(func (param i32) {stores})").repeat(100));
    let folder = folder();
    fs::write(folder.path("large.wat"), large).unwrap();
    folder
}

impl Finished {
    /// The number of functions compiled, which with the hits must be all of them.
    #[track_caller]
    fn compiled(&self, status: i32) -> u64 {
        assert_eq!(self.status, Some(status), "{}", self.stderr);
        let stats: serde_json::Value =
            serde_json::from_str(self.stderr.lines().last().unwrap()).unwrap();
        let count = |name| stats[name].as_u64().unwrap();
        assert_eq!(count("functions_compiled") + count("cache_hits"), FUNCTIONS);
        count("functions_compiled")
    }
}

impl Folder {
    /// Runs the program, which must work and warn of nothing.
    #[track_caller]
    fn compiled(&self, options: &str) -> u64 {
        let finished = self.surmise(&format!("run --stats{options} a.wat"));
        assert_eq!(finished.stderr.lines().count(), 1, "{}", finished.stderr);
        finished.compiled(40)
    }

    fn cache_files(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.path("caches/surmise")).into_iter().flatten();
        entries.map(|entry| entry.unwrap().path()).collect()
    }

    fn start(&self, line: &str) -> std::process::Child {
        let mut command = native(SURMISE);
        self.prepare(&mut command).args(line.split(' ')).stderr(Stdio::null()).spawn().unwrap()
    }
}

#[test]
fn a_second_run_compiles_only_what_changed() {
    let folder = folder();
    assert_eq!(
        (folder.compiled(" --no-cache"), folder.path("caches").exists()),
        (FUNCTIONS, false)
    );
    assert_eq!([""; 2].map(|options| folder.compiled(options)), [FUNCTIONS, 0]);
    assert_eq!(folder.compiled(" --no-cache"), FUNCTIONS);
    assert_eq!([" --cache-dir other"; 2].map(|options| folder.compiled(options)), [FUNCTIONS, 0]);
    fs::write(folder.path("b.wat"), program(41)).unwrap();
    assert_eq!(folder.surmise("run --stats b.wat").compiled(41), 1);
    assert_eq!(folder.compiled(""), 0);
}

#[test]
fn a_trap_in_cached_code_names_its_place() {
    let text = |name, padding| {
        format!(
            r#"(func {padding}) (func ${name} (export "_start") (drop (i32.const 1)) unreachable)"#
        )
    };
    let folder = Folder::with("a.wat", text("old", ""));
    fs::write(folder.path("b.wat"), text("new", "nop nop")).unwrap();
    folder.fails("run a.wat", 1, "old.1");
    assert_eq!(folder.surmise("run b.wat").stderr, folder.surmise("run --no-cache b.wat").stderr);
}

#[test]
fn flipped_bits_and_truncation_are_repaired() {
    let folder = folder();
    folder.compiled("");
    let pack = folder.cache_files().remove(0);
    let sound = fs::read(&pack).unwrap();
    for at in [0, sound.len() / 3, sound.len() - 100, sound.len() - 1] {
        let mut flipped = sound.clone();
        flipped[at] ^= 0x10;
        for damaged in [&flipped, &sound[..at]] {
            fs::write(&pack, damaged).unwrap();
            let verified = folder.surmise("cache verify");
            assert!(
                verified.status == Some(1) && verified.stdout.ends_with("0 sound, 1 damaged\n")
            );
            assert!(folder.compiled("") > 0);
            assert_eq!(folder.compiled(""), 0);
        }
    }
    assert_eq!(folder.succeeds("cache verify"), "1 sound, 0 damaged\n");
}

#[test]
fn a_writer_that_is_killed_leaves_nothing_behind() {
    let folder = folder_with_long_code();
    let drafts = || {
        let files = folder.cache_files();
        files.iter().filter(|file| file.extension().is_some_and(|it| it == "surmise-draft")).count()
    };
    let kill_in_mid_write = |_| {
        folder.succeeds("cache clear");
        let mut writer = folder.start("compile -o killed.o large.wat");
        while drafts() == 0 && writer.try_wait().unwrap().is_none() {}
        writer.kill().and_then(|()| writer.wait()).unwrap();
        drafts() == 1
    };
    assert!((0..200).any(kill_in_mid_write));
    folder.succeeds("compile -o after.o large.wat");
    folder.succeeds("compile --no-cache large.wat");
    assert!(fs::read(folder.path("after.o")).unwrap() == fs::read(folder.path("large.o")).unwrap());
    assert_eq!((drafts(), folder.succeeds("cache verify").as_str()), (0, "1 sound, 0 damaged\n"));
}

#[test]
fn eight_processes_race() {
    let folder = &folder();
    thread::scope(|scope| {
        for term in 40..48 {
            // The eight programs share one pack, and all but one of its functions.
            fs::write(folder.path(&format!("{term}.wat")), program(term)).unwrap();
            scope.spawn(move || {
                for _ in 0..3 {
                    folder.surmise(&format!("run --stats {term}.wat")).compiled(term as i32);
                }
            });
        }
    });
    assert!(folder.compiled("") <= 1);
    assert_eq!(folder.succeeds("cache verify"), "1 sound, 0 damaged\n");
    assert_eq!(folder.cache_files().len(), 1);
}

#[test]
fn another_build_shares_nothing() {
    let folder = folder();
    folder.compiled("");
    // The name's size, the ID's size and the type of an ELF note that holds a build ID.
    let note = b"\x04\0\0\0\x14\0\0\0\x03\0\0\0GNU\0";
    let mut binary = fs::read(SURMISE).unwrap();
    let id = binary.windows(note.len()).position(|window| window == note).unwrap() + note.len();
    binary[id] ^= 1;
    fs::write(folder.path("rebuilt.bin"), binary).unwrap();
    // A file that this process has open for writing, in any thread's child, cannot be run.
    folder.finish(Command::new("install").args(["rebuilt.bin", "rebuilt"]));
    let run = || folder.finish(native(folder.path("rebuilt")).args(["run", "--stats", "a.wat"]));
    assert_eq!([run().compiled(40), run().compiled(40), folder.compiled("")], [FUNCTIONS, 0, 0]);
}

#[test]
fn other_options_and_cpu_features_have_code_of_their_own() {
    let folder = folder();
    assert_eq!(["", " --verify", " --jobs 3"].map(|it| folder.compiled(it)), [41, 41, 0]);
    let variants = ["x86_64", "x86_64_v3", "armv7", "armv7ve", "armv7ve --emit asm"];
    folder.succeeds("cache clear");
    for expected in [FUNCTIONS, 0] {
        for variant in variants {
            let compile = |options: &str| {
                let line = format!("compile --stats --target {variant} -o out{options} a.wat");
                (folder.surmise(&line).compiled(0), fs::read(folder.path("out")).unwrap())
            };
            assert_eq!(compile(""), (expected, compile(" --no-cache").1), "{variant}");
        }
    }
}

#[test]
fn a_folder_that_others_can_write_to_gets_one_warning() {
    let folder = folder();
    folder.compiled("");
    fs::set_permissions(folder.path("caches/surmise"), Permissions::from_mode(0o777)).unwrap();
    let finished = folder.surmise("run --stats a.wat");
    assert_eq!((finished.compiled(40), finished.stderr.lines().count()), (FUNCTIONS, 2));
    assert!(finished.stderr.starts_with("warning: the cache folder"));
    folder.fails("cache clear", 1, "others can write");
}

#[test]
fn a_cache_that_cannot_be_written_does_not_fail_the_run() {
    let folder = folder_with_long_code();
    let finished = folder.surmise("run --stats --cache-dir a.wat/below a.wat");
    assert!(finished.compiled(40) == FUNCTIONS && finished.stderr.starts_with("warning: "));

    let surmise = native(SURMISE);
    let mut limited = Command::new("sh");
    limited.args(["-c", r#"ulimit -f 128 && exec "$@""#, "sh"]).arg(surmise.get_program());
    limited.args(surmise.get_args()).args(["compile", "-o", "/dev/null", "large.wat"]);
    assert_eq!(folder.finish(&mut limited).status, Some(0));
    assert!(fs::metadata(&folder.cache_files()[0]).unwrap().len() > 60 << 10);

    let set_mode = |mode| {
        fs::set_permissions(folder.path("caches/surmise"), Permissions::from_mode(mode)).unwrap();
    };
    set_mode(0o500);
    assert!(folder.compiled("") > 0);
    set_mode(0o700);
}

#[test]
fn the_cache_is_counted_limited_and_cleared() {
    let folder = folder();
    assert_eq!([" --cache-limit 0"; 2].map(|options| folder.compiled(options)), [FUNCTIONS; 2]);
    folder.compiled(" --cache-dir .");
    assert!(folder.succeeds("cache stats --cache-dir .").contains("packs: 1\nentries: 41\n"));
    assert!(folder.succeeds("cache --cache-dir . clear").starts_with("removed 1 pack"));
    assert_eq!(folder.compiled(" --cache-dir ."), FUNCTIONS);
}

#[test]
fn archives_are_written_run_and_compiled() {
    let folder = Folder::with("collatz.sir", example("collatz.sir"));
    folder.succeeds("compile --emit archive collatz.sir");
    for tier in ["auto", "auto", "interp"] {
        assert_eq!(folder.succeeds(&format!("run --tier {tier} collatz.sira 27")), "111\n");
    }
    folder.succeeds("compile --verify --target armv7 collatz.sira");
    folder.fails("compile --emit archive collatz.sira", 1, "would overwrite");
    let archive = fs::read(folder.path("collatz.sira")).unwrap();
    Folder::with("a.sira", &archive[..archive.len() - 1]).fails("run a.sira", 1, "archive");
    Folder::with("a.sira", "fn @main").fails("run a.sira", 1, "not an IR archive");

    let folder = Folder::with("primes.wat", example("primes.wat"));
    folder.succeeds("compile --emit archive primes.wat");
    folder.succeeds("compile --verify primes.sira");
}
