//! Pairs each snippet in `golden/` with its bytecode, frame size, constants and slots.
//!
//! With `UPDATE_GOLDEN=1`, the tests rewrite the expected files instead.

use std::fs;
use std::path::Path;

use surmise_js_bytecode::{FunctionId, Goal, Source, SyntaxError, Unit};

fn parse(text: impl Into<String>) -> Result<Unit, SyntaxError> {
    Unit::parse(Source::new("test.js", text), Goal::Script)
}

#[test]
fn snippets_have_their_bytecode() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/golden");
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    for path in paths.filter(|path| path.extension().is_some_and(|it| it == "js")) {
        let actual = parse(fs::read_to_string(&path).unwrap()).unwrap().to_string();
        let expected = path.with_extension("txt");
        if std::env::var_os("UPDATE_GOLDEN").is_some() {
            fs::write(&expected, &actual).unwrap();
        }
        assert_eq!(actual, fs::read_to_string(expected).unwrap(), "{}", path.display());
    }
}

#[test]
fn operands_widen_once_they_outgrow_a_byte() {
    let source: String = (0..257).map(|index| format!("{index}.5;")).collect();
    let listing = parse(source).unwrap().generate(FunctionId::TOP_LEVEL).to_string();
    assert!(listing.contains("  LoadConstant k255\n"));
    assert!(listing.contains("  Wide LoadConstant k256\n"));
}

#[test]
fn a_syntax_error_shows_its_line() {
    let error = parse("\u{feff}let a;\r\nlet é = ;").unwrap_err().to_string();
    assert!(error.ends_with("at test.js:2:9\n    let é = ;\n            ^"), "{error}");
}

#[test]
fn deep_nesting_of_each_kind_is_refused() {
    for opening in ["[", "(", "{", "!", "a=", "a?b:", "a+", "if(a)", "x=>", "new ", "`${", "a:"] {
        let error = parse(opening.repeat(60_000) + "a").unwrap_err();
        assert!(error.message.contains("nested too deeply"), "{opening}: {error}");
    }
}
