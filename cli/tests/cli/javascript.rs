//! Running and compiling JavaScript.

use super::{Folder, example};

#[test]
fn a_script_runs_and_has_bytecode() {
    let folder = Folder::with("shapes.js", example("shapes.js"));
    assert!(folder.succeeds("run --tier interp shapes.js").starts_with("total area: 44"));
    assert!(folder.succeeds("compile --emit bytecode shapes.js").contains("CallMethodEmpty"));
    folder.fails("compile shapes.js", 2, "--emit bytecode");
}

#[test]
fn errors_name_their_place() {
    Folder::with("a.js", "\nnull.x").fails("run a.js", 1, "at a.js:2:6");
    Folder::with("a.mjs", "await 1; let 2").fails("run a.mjs", 1, "    await 1; let 2\n");
    Folder::with("a.mjs", "import '/dev/null'").fails("run a.mjs", 1, "a .js or .mjs file");
}
