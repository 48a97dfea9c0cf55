//! What the command shows to a browser, a profiler and a debugger.
//!
//! The tests that need one of those are ignored by plain `cargo test`. `tools/test-tools.sh` installs
//! the programs and runs them.

use std::fs;
use std::process::Command;

use crate::{Folder, example};

const SURMISE: &str = env!("CARGO_BIN_EXE_surmise");

/// `@between` pops some of its arguments, and `@deepest` calls C in the `CONVENTION`.
const NESTED: &str = "fn @main(x: i32) -> i32 {
    y = call @between(x, x, x, x, x, x, x, x, x, x, x, x): (i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32, i32) -> i32
    z = add x, y
    return z
}
fn @between(a: i32, b: i32, c: i32, d: i32, e: i32, f: i32, g: i32, h: i32, i: i32, j: i32, k: i32, l: i32) -> i32 {
    y = call @deepest(l): (i32) -> i32
    z = add k, y
    return z
}
fn @deepest(x: i32) -> i32 {
    y = call @toascii(x): (i32) -> i32 CONVENTION
    z = add x, y
    return z
}";

const HOSTILE: &str = r#"fn @"</pre><script>document.title='v1'</script>\u{a}"(x: i32) -> i32 {
    y = add x, x
    return y
}"#;

fn output_of(folder: &Folder, program: &str, arguments: &[&str]) -> String {
    let finished = folder.finish(Command::new(program).args(arguments));
    assert_eq!(finished.status, Some(0), "{}{}", finished.stdout, finished.stderr);
    finished.stdout
}

fn words(line: &str) -> Vec<&str> {
    line.split(' ').collect()
}

#[test]
fn a_page_shows_each_target() {
    let folder = Folder::with("primes.wat", example("primes.wat"));
    for target in ["x86_64", "aarch64", "armv7"] {
        folder.succeeds(&format!("compile --verify --emit html --target {target} primes.wat"));
        let page = fs::read_to_string(folder.path("primes.html")).unwrap();
        assert!(page.contains("<h2>input</h2>") && page.contains("<h2>dead_code</h2>"));
        let listing = folder.succeeds(&format!("compile --emit asm --target {target} primes.wat"));
        for line in listing.lines().filter(|line| !line.contains('"')) {
            assert!(page.contains(line), "the page lacks {line:?}");
        }
    }
}

#[test]
fn functions_are_chosen_by_name() {
    let folder = Folder::with("a.sir", NESTED.replace("CONVENTION", "c"));
    for emit in ["asm", "ir", "html"] {
        let text = folder.succeeds(&format!("compile --emit {emit} --only deep -o - a.sir"));
        assert!(text.contains("toascii") && !text.contains("between"), "{text}");
    }
    folder.fails("compile --emit asm --only outer a.sir", 1, "no function's name holds `outer`");
    folder.fails("compile --only deep a.sir", 2, "--only");
}

#[test]
fn a_name_is_text_in_a_page_and_in_a_symbol_map() {
    let folder = Folder::with("a.sir", format!("{HOSTILE}\nfn @main() {{\nreturn\n}}"));
    let page = folder.succeeds("compile --emit html -o - a.sir");
    assert_eq!(page.matches("<script>").count(), 1);
    folder.succeeds("run --tool jitdump a.sir");
    let mut files = fs::read_dir(folder.path("")).unwrap().map(|entry| entry.unwrap().path());
    let dump = fs::read(files.find(|path| path.extension().is_some_and(|e| e == "dump")).unwrap());
    assert!(String::from_utf8_lossy(&dump.unwrap()).contains("</script>\u{fffd}\0"));
}

#[test]
fn the_time_report_names_each_pass() {
    let folder = Folder::with("primes.wat", example("primes.wat"));
    let report = folder.surmise("compile --time-passes primes.wat").stderr;
    for phase in ["build", "simplify", "allocate", "emit", "total"] {
        assert!(
            report.lines().any(|line| line.starts_with(phase) && line.ends_with('%')),
            "{report}"
        );
    }
}

#[test]
fn completions_know_the_options() {
    for shell in ["bash", "zsh", "fish"] {
        assert!(
            Folder::with("a", "").succeeds(&format!("completions {shell}")).contains("cache-dir")
        );
    }
}

#[test]
#[ignore = "needs chromium"]
fn a_click_follows_a_value_through_the_page() {
    let folder = Folder::with("a.sir", HOSTILE);
    let click = r#"<script>document.querySelector("span[data-name=v0]").click()</script>"#;
    let page = folder.succeeds("compile --emit html -o - a.sir") + click;
    fs::write(folder.path("a.html"), page).unwrap();
    let mut arguments = words(
        "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
         --disable-component-update --disable-sync --user-data-dir=profile --dump-dom a.html",
    );
    if output_of(&folder, "id", &["-u"]) == "0\n" {
        arguments.insert(0, "--no-sandbox");
    }
    let shown = output_of(&folder, "chromium", &arguments);
    assert!(shown.contains("<title>Surmise: "), "a name has run as a script");
    let (ir, code) = shown.split_once("live ranges and code").unwrap();
    assert_eq!(ir.matches(r#"<span data-name="v0" class="marked">"#).count(), 3);
    assert!(code.contains(r#"class="range marked" data-name="v0""#));
    assert!(!shown.contains(r#"data-name="v1" class="marked""#));
}

#[test]
#[ignore = "needs gdb"]
fn gdb_shows_a_backtrace_through_compiled_code() {
    for convention in ["c", "helper"] {
        let folder = Folder::with("a.sir", NESTED.replace("CONVENTION", convention));
        for stop in ["toascii", "deepest"] {
            let stop = format!("break {stop}");
            let commands = ["set breakpoint pending on", &stop, "run", "backtrace"];
            let mut arguments: Vec<_> =
                commands.into_iter().flat_map(|line| ["-ex", line]).collect();
            arguments.extend(["-nx", "-batch", "--args", SURMISE]);
            arguments.extend(words("run --tool gdb a.sir 7"));
            let shown = output_of(&folder, "gdb", &arguments);
            let frames: Vec<_> = shown.lines().filter(|line| line.starts_with('#')).collect();
            let compiled =
                frames.iter().filter_map(|line| line.strip_suffix(" ()")?.rsplit(' ').next());
            assert!(
                compiled.collect::<Vec<_>>().join(" ").contains("deepest between main"),
                "{shown}"
            );
            assert!(frames.iter().any(|line| line.contains("lang_start")), "{shown}");
        }
    }
}

#[test]
#[ignore = "needs perf, and leave to use it"]
fn perf_names_compiled_functions() {
    let folder = Folder::with("primes.wat", example("primes.wat"));
    let perf = |line: &str| {
        output_of(&folder, "perf", &[&["--buildid-dir", "ids"], &words(line)[..]].concat())
    };
    for tool in ["perf-map", "jitdump"] {
        perf(&format!(
            "record -k mono -e cpu-clock:u -o recorded {SURMISE} run --tool {tool} primes.wat"
        ));
        perf("inject --jit -i recorded -o perf.data");
        let report = perf("report --stdio --sort symbol");
        assert!(report.contains("[.] count"), "{report}");
    }
}
