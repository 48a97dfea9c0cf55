//! Running and compiling JavaScript.

use super::{Folder, example};

#[test]
fn a_script_runs_and_has_bytecode() {
    let folder = Folder::with("shapes.js", example("shapes.js"));
    assert!(folder.succeeds("run shapes.js").starts_with("3 classes, total area: 441625196\n"));
    assert!(folder.succeeds("compile --emit bytecode shapes.js").contains("CallMethodEmpty"));
    folder.fails("compile shapes.js", 2, "`--emit asm`");
}

const HOT: &str = "function twice(x) { return x + x }
let sum = 0;
for (let i = 0; i < 30000; i++) sum += twice(i % 2);
print(sum, twice('a'))";

#[test]
fn every_tier_and_stress_mode_prints_the_same() {
    let folder = Folder::with("a.js", HOT);
    for option in ["--tier interp", "--tier eager", "--stress guards", "--stress invalidation"] {
        assert_eq!(folder.succeeds(&format!("run --no-cache {option} a.js")), "30000 aa\n");
    }
}

#[test]
fn decisions_and_exits_are_traced_with_their_places() {
    let trace = Folder::with("a.js", HOT).surmise("run --jobs 1 --trace a.js").stderr;
    assert!(trace.contains("a.js:3:40: twice: inlined"), "{trace}");
    assert!(trace.contains("twice: deoptimized"), "{trace}");
}

#[test]
fn code_is_shown_for_any_target_from_the_profile_of_a_run() {
    let folder = Folder::with("a.js", HOT.replace("'a'", "1"));
    let show = "compile --target aarch64 --emit asm --only twice a.js";
    let generic = folder.succeeds(show);
    folder.succeeds("run --jobs 1 a.js");
    let specialized = folder.succeeds(show);
    assert!(specialized.contains("adds") && !generic.contains("30000"), "{specialized}");
    assert_ne!(generic, specialized);
}

#[test]
fn errors_name_their_place() {
    Folder::with("a.js", "\nnull.x").fails("run a.js", 1, "at a.js:2:6");
    Folder::with("a.mjs", "await 1; let 2").fails("run a.mjs", 1, "    await 1; let 2\n");
    Folder::with("a.mjs", "import '/dev/null'").fails("run a.mjs", 1, "a .js or .mjs file");
}
