//! The command, as a user runs it.

mod cache;
mod console;
mod javascript;
mod tools;

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use tempfile::TempDir;

struct Finished {
    status: Option<i32>,
    stdout: String,
    stderr: String,
}

/// A folder to run in.
struct Folder(TempDir);

/// What cargo has been told about the target that these tests are built for.
fn target_setting(name: &str) -> Option<String> {
    let triple = cfg_select! {
        target_arch = "arm" => "ARMV7_UNKNOWN_LINUX_GNUEABIHF",
        target_arch = "aarch64" => "AARCH64_UNKNOWN_LINUX_GNU",
        _ => "X86_64_UNKNOWN_LINUX_GNU",
    };
    env::var(format!("CARGO_TARGET_{triple}_{name}")).ok()
}

/// Runs `program` through the emulator that runs these tests, if there is one.
fn native(program: impl AsRef<Path>) -> Command {
    let runner = target_setting("RUNNER").unwrap_or_default();
    let mut words = runner.split_whitespace().map(Path::new).chain([program.as_ref()]);
    let mut command = Command::new(words.next().unwrap());
    command.args(words);
    command
}

fn example(name: &str) -> Vec<u8> {
    fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("../examples").join(name)).unwrap()
}

impl Folder {
    fn with(name: &str, contents: impl AsRef<[u8]>) -> Self {
        let private = Permissions::from_mode(0o700);
        let folder = Self(tempfile::Builder::new().permissions(private).tempdir().unwrap());
        fs::write(folder.path(name), contents).unwrap();
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Makes `command` run here, and keep its cache here.
    fn prepare<'c>(&self, command: &'c mut Command) -> &'c mut Command {
        command.current_dir(&self.0).env("XDG_CACHE_HOME", self.path("caches"))
    }

    fn finish(&self, command: &mut Command) -> Finished {
        let output = self.prepare(command).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Finished {
            status: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    fn surmise(&self, line: &str) -> Finished {
        self.finish(native(env!("CARGO_BIN_EXE_surmise")).args(line.split(' ')))
    }

    #[track_caller]
    fn succeeds(&self, line: &str) -> String {
        let finished = self.surmise(line);
        assert_eq!(finished.status, Some(0), "{}", finished.stderr);
        finished.stdout
    }

    #[track_caller]
    fn fails(&self, line: &str, status: i32, cause: &str) {
        let finished = self.surmise(line);
        assert_eq!(finished.status, Some(status), "{}", finished.stderr);
        assert!(finished.stderr.contains(cause), "no {cause:?} in {:?}", finished.stderr);
    }
}

fn start(body: &str) -> String {
    format!(r#"(module (memory 1) (func $start (export "_start") {body}))"#)
}

#[test]
fn the_examples_run() {
    let folder = Folder::with("primes.wat", example("primes.wat"));
    assert_eq!(folder.succeeds("run primes.wat"), "664579 primes below 10,000,000\n");
    let folder = Folder::with("collatz.sir", example("collatz.sir"));
    for tier in ["auto", "interp", "eager"] {
        assert_eq!(folder.succeeds(&format!("run --verify --tier {tier} collatz.sir 27")), "111\n");
    }
    folder.fails("run collatz.sir", 1, "takes 1 argument");
    folder.fails("run collatz.sir many", 1, "not a valid i64");
}

#[test]
fn text_files_work_as_people_save_them() {
    for (name, args) in [("primes.wat", ""), ("collatz.sir", " 27")] {
        let clean = String::from_utf8(example(name)).unwrap();
        let line = format!("run {name}{args}");
        let expected = Folder::with(name, &clean).succeeds(&line);
        for text in [
            format!("\u{feff}{}", clean.replace('\n', "\r\n")),
            format!("#!/bin/surmise run\n{clean}"),
            format!("#!/bin/surmise run\n{clean}").replace('\n', "\r"),
        ] {
            assert_eq!(Folder::with(name, text).succeeds(&line), expected);
        }
        let utf16: Vec<_> =
            [0xfeff].into_iter().chain(clean.encode_utf16()).flat_map(u16::to_le_bytes).collect();
        Folder::with(name, utf16).fails(&line, 1, "not UTF-8");
    }
}

#[test]
fn failures_name_their_cause() {
    let wat = |body, cause| Folder::with("a.wat", start(body)).fails("run a.wat", 1, cause);
    wat("unreachable", "unreachable");
    wat("call $start", "call stack exhausted");
    wat("(drop (i32.load (i32.const 65533)))", "out of bounds memory access");
    wat("(drop (i32.div_u (i32.const 1) (i32.const 0)))", "integer divide by zero");
    wat("i32.add", "type mismatch");
    wat("(drop (v128.const i64x2 0 0))", "SIMD");
    wat("\n nonsense", "line 2, column 2");
    Folder::with("a.wasm", b"\0asm\x01\0\0\0\x01\x7f").fails("run a.wasm", 1, "offset");
    Folder::with("a.wasm", b"").fails("compile a.wasm", 1, "a.wasm");
    Folder::with("a.txt", "").fails("run a.txt", 1, "unknown kind of file");
    Folder::with("a.txt", "").fails("run b.wat", 1, "No such file");

    let sir = |body, cause| {
        Folder::with("a.sir", format!("fn @main() {{\n{body}\n}}")).fails("run a.sir", 1, cause)
    };
    sir("call @main()\nreturn", "call stack exhausted");
    sir("call @no_such_function(): () c\nreturn", "undefined symbol `no_such_function`");
    sir("throw 7:i32", "uncaught exception: 7");
    sir("frobnicate", "line 2");
}

#[test]
fn a_timeout_stops_a_loop() {
    let folder = Folder::with("a.wat", start("(loop (br 0))"));
    folder.fails("run --timeout 0.2 a.wat", 1, "timed out after 200ms");
    Folder::with("a.js", "for (;;);").fails("run --timeout 0.2 a.js", 1, "timed out");
    folder.fails("run --timeout=-1 a.wat", 2, "negative");
    Folder::with("a.wat", start("")).succeeds("run --timeout 1000 a.wat");
}

#[test]
fn bad_usage_has_status_two() {
    let folder = Folder::with("a.wat", start(""));
    for line in [
        "run",
        "run --jobs 0 a.wat",
        "run --bogus a.wat",
        "compile --target z80 a.wat",
        "run --tier interp a.wat",
    ] {
        folder.fails(line, 2, "error");
    }
}

#[test]
fn the_program_gets_its_own_arguments_and_status() {
    let folder = Folder::with(
        "a.wat",
        r#"(module
            (import "wasi_snapshot_preview1" "args_sizes_get" (func $sizes (param i32 i32) (result i32)))
            (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
            (memory (export "memory") 1)
            (func (export "_start")
                (drop (call $sizes (i32.const 0) (i32.const 4)))
                (call $exit (i32.mul (i32.load (i32.const 0)) (i32.const 64)))))"#,
    );
    assert_eq!(folder.surmise("run a.wat --verify --help").status, Some(192));
    assert_eq!(folder.surmise("run a.wat 1 2 3").status, Some(255));
    folder.fails("run --dir missing a.wat", 1, "cannot open the folder missing");
}

#[test]
fn stats_end_standard_error_even_after_a_trap() {
    let finished =
        Folder::with("a.wat", start("unreachable")).surmise("run --no-cache --stats a.wat");
    let stats: serde_json::Value =
        serde_json::from_str(finished.stderr.lines().last().unwrap()).unwrap();
    assert_eq!(stats["functions_compiled"], 1);
    assert!(stats["code_bytes"].as_u64() > Some(0) && stats["compile_ms"].as_f64() > Some(0.0));
    assert!(
        ["cache_hits", "inlined_calls", "diamonds", "osr_entries", "deopts"]
            .iter()
            .all(|&key| stats[key] == 0)
    );
}

#[test]
fn every_target_is_compiled_from_any_host_and_thread_count() {
    let folder = Folder::with("a.wat", example("primes.wat"));
    for (target, machine, instruction) in
        [("aarch64", 183, "strb"), ("armv7", 40, "strb"), ("x86_64", 62, "byte ptr")]
    {
        folder.succeeds(&format!("compile --target {target} --jobs 1 a.wat"));
        folder.succeeds(&format!("compile --target {target} --jobs 3 --verify -o b.o a.wat"));
        let object = fs::read(folder.path("a.o")).unwrap();
        assert_eq!((&object[..4], object[18]), (&b"\x7fELF"[..], machine));
        assert_eq!(object, fs::read(folder.path("b.o")).unwrap());
        assert!(
            folder
                .succeeds(&format!("compile --target {target} --emit asm a.wat"))
                .contains(instruction)
        );
    }
    folder.succeeds("compile --emit ir -o a.sir a.wat");
    folder.succeeds("compile --verify a.sir");
    folder.fails("compile --emit ir -o ./a.sir a.sir", 1, "would overwrite");
}

#[test]
fn names_stay_text() {
    let folder =
        Folder::with("a.sir", r#"fn @"a\u{a}.evil\u{0}\""() {"#.to_owned() + "\nreturn\n}");
    assert!(folder.succeeds("compile --emit asm a.sir").starts_with(r#""a\n.evil\0\"":"#));
    folder.succeeds("compile a.sir");
}

#[test]
fn an_object_links_with_c() {
    let folder = Folder::with(
        "a.sir",
        "fn @scale(x: i32, by: f64) -> f64 c {
             offset = load.i32 @offset
             doubled = call @twice(x): (i32) -> i32 c
             sum = add doubled, offset
             float = from_signed.f64 sum
             scaled = fmul float, by
             return scaled
         }",
    );
    let main = "#include <stdio.h>\ndouble scale(int, double); int offset = 2;\n\
                int twice(int x) { return 2 * x; }\nint main(void) { printf(\"%g\", scale(-20, 0.25)); }";
    fs::write(folder.path("main.c"), main).unwrap();
    folder.succeeds("compile a.sir");
    let linked = folder.finish(
        Command::new(target_setting("LINKER").unwrap_or("cc".into())).args(["main.c", "a.o"]),
    );
    assert_eq!((linked.status, linked.stderr.as_str()), (Some(0), ""));
    assert_eq!(folder.finish(&mut native(folder.path("a.out"))).stdout, "-9.5");
}

#[test]
fn wast_counts_assertions() {
    let script = r#"(module (func (export "one") (result i32) i32.const 1))
        (assert_return (invoke "one") (i32.const 1))
        (assert_return (invoke "one") (i32.const 2))"#;
    let finished = Folder::with("a.wast", script).surmise("wast a.wast missing.wast");
    assert_eq!((finished.status, finished.stdout.as_str()), (Some(1), "1 passed, 2 failed\n"));
    assert!(finished.stderr.contains("a.wast:3:") && finished.stderr.contains("missing.wast"));
}

#[test]
fn a_file_past_the_limit_is_refused_unread() {
    for name in ["a.wasm", "a.wat", "a.sir", "a.sira", "a.js"] {
        let folder = Folder::with(name, "");
        let file = fs::File::options().write(true).open(folder.path(name)).unwrap();
        file.set_len((2 << 30) + 1).unwrap();
        folder.fails(&format!("run {name}"), 1, "the file is too large");
    }
}

#[test]
fn an_error_gives_its_cause_once() {
    let stderr = Folder::with("a.wat", start("unreachable")).surmise("run a.wat").stderr;
    assert_eq!(stderr.matches("unreachable").count(), 1, "{stderr}");
}
