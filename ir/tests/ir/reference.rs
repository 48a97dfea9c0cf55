//! The page of opcodes is made from their table. `UPDATE_DOCS=1 cargo test` writes it.

use std::fmt::Write;
use std::{env, fs};

use surmise_ir::{ImmediateKind, Op, OpInfo};

const OPENING: &str = "# Opcodes

This page is generated from the table in `ir/src/op.rs`. [The IR](ir.md) gives the types and the text form; the rustdoc of `Kind` and `ImmediateKind` explains the last three columns.

| Opcode | Is | Operands | Result | Immediate |
|---|---|---|---|---|
";

#[test]
fn the_page_of_opcodes_is_current() {
    let mut page = OPENING.to_owned();
    for op in Op::ALL {
        let OpInfo { name, operands, result, immediate } = op.info();
        let operands: Vec<_> = operands.iter().map(|kind| format!("{kind:?}")).collect();
        let immediate =
            if *immediate == ImmediateKind::None { "" } else { &format!("{immediate:?}") };
        let description =
            op.description().replace("[`", "`").replace("`]", "`").replace('|', "\\|");
        let (description, operands) = (description.trim(), operands.join(", "));
        writeln!(page, "| `{name}` | {description} | {operands} | {result:?} | {immediate} |")
            .unwrap();
    }
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/opcodes.md");
    if env::var_os("UPDATE_DOCS").is_some() {
        fs::write(path, &page).unwrap();
    }
    assert!(fs::read_to_string(path).unwrap() == page, "run the tests with UPDATE_DOCS=1");
}
